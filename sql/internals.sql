-- What we rely on in PostgreSQL and glibc beyond their documented interfaces.  Each test names the
-- code that relies on it.  If one fails on a new release, read that code before the expected file.
-- t/010_internals.pl has the test that needs a server of its own.
\set SHOW_CONTEXT never

CREATE TABLE inner_rows AS
SELECT k,
       k % 3 AS g,
       nullif(k % 100, 7)::int2 AS small,
       k * 3000000000000007 AS huge,
       (k / 8.0)::numeric(10, 3) AS exact,
       k / 4.0::float8 AS f,
       k * interval '1 hour' AS span,
       'row ' || k AS label
FROM generate_series(1, 3000) k;
CALL twin('inner_rows', one_map(100, 'min', 'max'), chunk_rows => 1000);

-- The answer to a query, checked against the heap, and whether the scan did the aggregating.
CREATE FUNCTION aggregated(query text, OUT answer text, OUT in_scan bool) LANGUAGE sql AS $$
    SELECT answer, plan LIKE '%Aggregating%' FROM ask(query) asked, plans(query) planned
$$;

-- The stub AggState (aggregate/transition.c).  These transition, combine and serial functions
-- refuse to run outside an aggregate, and must need nothing of the node but its memory context.
-- The averages also combine a state with itself.
SELECT * FROM aggregated('SELECT sum(huge), avg(huge) FROM inner_rows');
SELECT * FROM aggregated('SELECT g, avg(exact) FROM inner_rows GROUP BY g');
SELECT * FROM aggregated('SELECT sum(span), avg(span) FROM inner_rows');

-- The hand-made state of avg(int) is {count, sum} (aggregate/agg_int_sum.c).
SELECT int4_avg_accum('{2,10}', 5), int2_avg_accum('{2,10}', 5::int2), int8_avg('{4,10}');
SELECT * FROM aggregated('SELECT avg(k), avg(small) FROM inner_rows');
SELECT * FROM aggregated('SELECT avg(k) FILTER (WHERE g = 9) FROM inner_rows');

-- That of avg(float) is {count, sum, squares}, and the average ignores the last
-- (aggregate/agg_float_sum.c).
SELECT float8_accum('{1,2,0}', 4), float8_avg('{4,10,0}'), float8_avg('{4,10,99}');
SELECT * FROM aggregated('SELECT g, avg(f), avg(f::float4) FROM inner_rows GROUP BY g');

-- A variance shares that state and does read the squares, so it must be the one to make it.
SELECT * FROM aggregated('SELECT avg(f), round(var_pop(f)) FROM inner_rows');

-- Aggregates with one aggtransno share a state (aggregate/aggregate_scan.c).  The state of a sum
-- alone has a false count, which an average must never be given, whichever comes first.
SELECT * FROM aggregated('SELECT sum(exact), avg(exact) FROM inner_rows');
SELECT * FROM aggregated('SELECT avg(k::int8), sum(k::int8) FROM inner_rows');
SELECT * FROM aggregated('SELECT sum(exact) FROM inner_rows HAVING avg(exact) < 200');

-- Those with other arguments or filters have other numbers.
SELECT * FROM aggregated('SELECT sum(exact), sum(exact) FILTER (WHERE g = 1), sum(exact * 2)
                          FROM inner_rows');

-- A virtual slot keeps its arrays when it is cleared (reclaim_slot() in expr/input.h).  An insert
-- into a partitioned table materializes the scan's own slot, so each row needs it cleared.
CREATE TABLE reinserted (LIKE inner_rows) PARTITION BY RANGE (k);
CREATE TABLE reinserted_rest PARTITION OF reinserted DEFAULT;
INSERT INTO reinserted SELECT * FROM zoned.inner_rows;
SELECT count(*) FROM (TABLE reinserted INTERSECT ALL TABLE inner_rows) same;

-- An ordered scan unpacks its rows into such a slot (scan/packed_row.c).
SELECT plan FROM plans('SELECT * FROM inner_rows ORDER BY k DESC LIMIT 150');
TRUNCATE reinserted;
INSERT INTO reinserted SELECT * FROM zoned.inner_rows ORDER BY k DESC LIMIT 150;
SELECT count(*), min(k) FROM (TABLE reinserted INTERSECT ALL TABLE inner_rows) same;

-- MemoryContext->isReset turns false with any allocation, so a context that is reset only when the
-- flag says so does not grow.  Each row here leaves 10 kB behind, which would add up to 30 MB.
CREATE FUNCTION note_memory(k int) RETURNS bool LANGUAGE plpgsql AS $$
BEGIN
    IF k % 500 = 0 THEN
        PERFORM set_config('test.peak',
                           greatest(memory_used(), current_setting('test.peak')::numeric)::text,
                           false);
    END IF;
    RETURN true;
END $$;
CREATE FUNCTION stays_small(query text) RETURNS bool LANGUAGE plpgsql AS $$
DECLARE
    before numeric := memory_used();
BEGIN
    PERFORM set_config('test.peak', '0', false);
    PERFORM on_zoned(query);
    RETURN current_setting('test.peak')::numeric BETWEEN 1 AND before + 8000000;
END $$;

-- This scan returns no row until it has seen them all, so only expr/by_row.c can free that memory.
SELECT stays_small($$SELECT count(*) FROM inner_rows
                     WHERE rpad(label, 10000) <> '' AND note_memory(k)$$);

-- A binaryheap's members are the first bh_size of bh_nodes (scan/zone_queue.c).  Each of the 30
-- zones must be either read or skipped, and counted once.
SELECT answer, counter('Zones Skipped', query) AS skipped
FROM ask('SELECT k FROM inner_rows ORDER BY k DESC LIMIT 2',
         'SELECT k FROM inner_rows ORDER BY k LIMIT 1 OFFSET 250');

-- A context's allocated bytes are what a cached footer costs (store/footer_cache.c).  So the cache
-- fills up to its limit, and no further.
CALL shell('mkdir footers && for i in $(seq 100); do cp inner_rows.zoned footers/$i.zoned; done');
CREATE FOREIGN TABLE zoned.footers (k int) SERVER zoned OPTIONS (file 'footers');
SET zoned_fdw.footer_cache_size = '128kB';
SELECT count(*) FROM zoned.footers;
SELECT count(*) BETWEEN 2 AND 99 AS holds_some,
       sum(total_bytes) BETWEEN 64 * 1024 AND 128 * 1024 AS fills_limit,
       sum(free_bytes) < sum(total_bytes) / 4 AS wastes_little
FROM pg_backend_memory_contexts WHERE name = 'zoned footer';
RESET zoned_fdw.footer_cache_size;

-- When a query starts to send rows, the top error context is SPI's (write/query.c).  Popping it
-- must hide the query and nothing else, and it must be back for the query's own errors.
CREATE FUNCTION context_of(query text, chunk_by text) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    context text;
BEGIN
    PERFORM zoned_write('context.zoned', query, chunk_by => chunk_by);
EXCEPTION WHEN OTHERS THEN
    GET STACKED DIAGNOSTICS context = PG_EXCEPTION_CONTEXT;
    RETURN QUERY SELECT string_to_table(context, E'\n');
END $$;
SELECT context_of('SELECT k FROM inner_rows', 'nonesuch');
SELECT context_of('SELECT 1 / g AS k FROM inner_rows', 'k');

-- A backend has one progress slot, which a write borrows if it is free (write/writer.c).
CREATE FUNCTION copy_progress() RETURNS text LANGUAGE sql AS $$
    SELECT pg_stat_clear_snapshot();
    SELECT command || ' ' || type FROM pg_stat_progress_copy WHERE pid = pg_backend_pid();
$$;
SELECT FROM zoned_write('progress.zoned', 'SELECT copy_progress() AS seen');
CREATE FOREIGN TABLE zoned.progress (seen text) SERVER zoned OPTIONS (file 'progress.zoned');
SELECT seen, copy_progress() AS afterwards FROM zoned.progress;

-- A COPY that feeds the writer keeps its own report, from its first row to its last.
CALL shell('mkdir copied');
CREATE FOREIGN TABLE zoned.copied (k int, seen text DEFAULT copy_progress())
SERVER zoned OPTIONS (file 'copied', writable 'true');
COPY zoned.copied (k) FROM PROGRAM 'seq 3';
TABLE zoned.copied;

-- Some collations are taken to sort as bytes do (types/traits.c).  For each of them that this
-- server has, the scan must agree with PostgreSQL on characters from all over Unicode.
CREATE TABLE letters AS
SELECT chr(code) || suffix AS letter
FROM (SELECT generate_series(1, 300) UNION SELECT generate_series(301, 1114111, 997)) codes(code),
     unnest('{"", a, B}'::text[]) suffix
WHERE code NOT BETWEEN 55296 AND 57343
ORDER BY code, suffix COLLATE "C";
CALL twin('letters', one_map(64, 'min', 'max'));
SELECT count(DISTINCT collname) >= 3 AS tried_some
FROM pg_collation,
     unnest(ARRAY['B', 'a', chr(233), chr(2048), chr(65533), chr(70000)]) bound,
     ask(format('SELECT count(*), min(letter COLLATE %1$I), max(letter COLLATE %1$I)
                 FROM letters WHERE letter COLLATE %1$I < %2$L', collname, bound))
WHERE collname IN ('default', 'C', 'POSIX', 'ucs_basic', 'C.utf8', 'C.UTF-8', 'pg_c_utf8',
                   'pg_unicode_fast')
  AND answer <> '';

-- The stored form of numeric (types/decimal.c): short and long headers, both signs, weights on
-- either side of the point, and the special values.  With one row to a chunk, each value that fits
-- is taken apart into an integer and built again.  The operator *= compares the bytes.
CREATE TABLE numerals AS
SELECT row_number() OVER () AS k, n
FROM unnest('{0, 0.000, 1, -1, 9999, 10000, -12345.678, 0.0001, -0.00000001, 1.50,
              0.123456789012345678, 9223372036854775807, -9223372036854775808,
              9223372036854775808, 1e-63, 1e-64, 1e255, 1e256, -1e300,
              NaN, Infinity, -Infinity}'::numeric[]) n;
CALL twin('numerals', one_map(1, 'min', 'max', 'sum'), chunk_rows => 1);
SELECT count(*) AS numerals, count(*) FILTER (WHERE ROW(h.n)::record *= ROW(z.n)::record) AS same
FROM heap.numerals h JOIN zoned.numerals z USING (k);

-- A round trip would hide a mistake made both ways.  Comparisons and sums do not.
SELECT * FROM count_where('numerals', 'n < 0', 'n BETWEEN 0.0001 AND 10000', 'n * 2 = 3');
SELECT answer FROM ask('SELECT sum(n) FROM numerals WHERE k <= 11');

-- The typmod of numeric holds the precision above bit 16 and a signed scale in 11 bits
-- (catalog/binding.c).  The file's values go up to 375.000.
SELECT declared, numerictypmodin(declared::cstring[]) - 4 = (p << 16) + (s & 2047) AS as_decoded
FROM (VALUES (6, 3), (1000, 1000), (3, -2), (1, -1000)) v(p, s), format('{%s,%s}', p, s) declared;
CREATE FUNCTION read_exact_as(type text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('ALTER FOREIGN TABLE zoned.inner_rows ALTER exact TYPE %s', type);
    RETURN (SELECT max(exact) FROM zoned.inner_rows);
EXCEPTION WHEN numeric_value_out_of_range THEN
    RETURN 'refused';
END $$;
SELECT type, read_exact_as(type)
FROM unnest(ARRAY['numeric(6,3)', 'numeric(5,3)', 'numeric(6,2)', 'numeric(8,5)', 'numeric(7,5)',
                  'numeric(9,-3)', 'numeric(1000,4)']) type;
