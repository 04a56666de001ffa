-- For ORDER BY ... LIMIT, an "ordered scan" visits zones in the order of their bounds, and stops
-- when no other zone can have a better row.  The table has 10,000 rows, in 100 zones of 100.
CREATE TABLE o AS
SELECT k,
       k * 7919 % 10007 AS shuffled,
       k / 1000 AS ties,
       nullif(k, 5000) AS holed,
       md5(k::text) AS s,
       k % 10 AS digit,
       (k % 997)::numeric / 8 AS n
FROM generate_series(0, 9999) k;
CALL twin('o', one_map(100, 'min', 'max', 'null_count'), chunk_rows => 250);

-- A query's answer, checked against the heap, and how many of the 100 zones it read.
CREATE FUNCTION top_rows(query text, OUT answer text, OUT zones_read bigint) LANGUAGE sql AS $$
    SELECT answer, 100 - counter('Zones Skipped', query) - counter('Zones Pruned', query)
    FROM ask(query)
$$;

-- The first or last rows are in one zone.  An offset of 250 reaches into a third.
SELECT * FROM top_rows($$SELECT k FROM o ORDER BY k LIMIT 3$$);
SELECT * FROM top_rows($$SELECT k FROM o ORDER BY k DESC LIMIT 3$$);
SELECT * FROM top_rows($$SELECT k FROM o ORDER BY k LIMIT 2 OFFSET 250$$);

-- Zones whose bounds overlap.
SELECT * FROM top_rows($$SELECT shuffled FROM o ORDER BY shuffled DESC LIMIT 3$$);

-- With a condition, the scan reads on until enough rows have passed it.
SELECT * FROM top_rows($$SELECT k FROM o WHERE digit = 7 ORDER BY k DESC LIMIT 15$$);
SELECT * FROM top_rows($$SELECT k FROM o WHERE k % 500 = 0 AND k < 7000 ORDER BY k DESC LIMIT 2$$);

-- Ten zones tie on the first key, so all ten are read.
SELECT * FROM top_rows($$SELECT k FROM o ORDER BY ties DESC, shuffled LIMIT 3$$);

-- "holed" has one null.  Its zone is read only if nulls come first.
SELECT * FROM top_rows($$SELECT holed FROM o ORDER BY holed DESC LIMIT 2$$);
SELECT * FROM top_rows($$SELECT holed FROM o ORDER BY holed DESC NULLS LAST LIMIT 2$$);
SELECT * FROM top_rows($$SELECT holed FROM o ORDER BY holed NULLS FIRST LIMIT 2$$);

-- Text and numeric keys.
SELECT * FROM top_rows($$SELECT k FROM o ORDER BY s LIMIT 2$$);
SELECT * FROM top_rows($$SELECT k FROM o ORDER BY n DESC, k LIMIT 2$$);

-- A limit that is a sub-select, and a second key that is an expression.
SELECT * FROM top_rows($$SELECT k FROM o ORDER BY k DESC LIMIT (SELECT 2)$$);
SELECT * FROM top_rows($$SELECT k FROM o ORDER BY k DESC, upper(s) LIMIT 2$$);

-- EXPLAIN shows the order, and the zones that were not needed.
SELECT explain_text('SELECT k FROM o WHERE digit = 7 ORDER BY ties DESC, s NULLS FIRST LIMIT 3');

-- The scan sorts only by keys that are its own columns.  A sort above it handles the other keys.
CREATE TABLE labels AS SELECT digit, -digit AS label FROM generate_series(0, 9) digit;
ANALYZE labels;
SELECT answer, pruned FROM ask($$SELECT k FROM o ORDER BY ties, -k LIMIT 3$$);
SELECT answer, pruned FROM ask($$SELECT k FROM o ORDER BY ties DESC, k % 7, k LIMIT 3$$);
SELECT answer, pruned
FROM ask($$SELECT k FROM o JOIN labels USING (digit) ORDER BY ties, label, k LIMIT 3$$);
SELECT plan FROM plans($$SELECT k FROM o ORDER BY k, -digit LIMIT 3$$);

-- The limit is only a hint to the scan, which must return more rows if they are asked for.
CREATE FUNCTION ordered(query text, OUT answer text, OUT ordered_scan bool) LANGUAGE sql AS $$
    SELECT answer, plan ~ 'Ordered' FROM ask(query), plans(query)
$$;
SELECT * FROM ordered($$
    SELECT count(*), sum(k) FROM (SELECT k FROM o ORDER BY ties FETCH FIRST 2 ROWS WITH TIES) q
$$);
SELECT * FROM ordered($$
    SELECT k FROM o WHERE s IN (SELECT md5(x::text) FROM generate_series(9990, 9999) x) OR k < 0
    ORDER BY k LIMIT 2
$$);
SELECT * FROM ordered($$
    SELECT md5(string_agg(s, '')) FROM (SELECT s FROM o ORDER BY shuffled LIMIT (SELECT 9000)) q
$$);

-- The same queries, with so little memory that a sort must go to disk.
SET work_mem = '64kB';
SELECT answer FROM ask($$
    SELECT count(*), sum(k) FROM (SELECT k FROM o ORDER BY ties FETCH FIRST 2 ROWS WITH TIES) q
$$);
SELECT answer FROM ask($$
    SELECT k FROM o WHERE s IN (SELECT md5(x::text) FROM generate_series(9990, 9999) x) OR k < 0
    ORDER BY k LIMIT 2
$$);
SELECT answer FROM ask($$
    SELECT md5(string_agg(s, '')) FROM (SELECT s FROM o ORDER BY shuffled LIMIT (SELECT 9000)) q
$$);
RESET work_mem;

-- When more rows are asked for than it expected, an ordered scan goes through the file again.  Each
-- such round adds one to "Files Read", which rounds() shows as "readings".
CREATE TABLE scattered AS
SELECT k, hashint4(k) AS hash, abs(hashint4(k) % 20) AS level, md5(k::text) COLLATE icu AS name,
       lpad(k::text, 6, '0') || md5(k::text) COLLATE "C" AS ascending
FROM generate_series(1, 100000) k;
CALL twin('scattered', one_map(500, 'min', 'max'), chunk_rows => 500);
CREATE FUNCTION rounds(query text)
RETURNS TABLE (answer text, readings bigint, removed bigint, bytes bigint)
LANGUAGE sql SET enable_sort = off SET max_parallel_workers_per_gather = 0 AS $$
    SELECT answer,
           counter('Files Read', query),
           counter('Rows Removed by Scan', query),
           counter('Bytes Read', query)
    FROM ask(query)
$$;

-- Builds a query that discards the first "rows" rows of an ordered scan and returns the next.  The
-- scan expects to return only one row.  The inner LIMIT is null, but the planner cannot know that.
CREATE FUNCTION after_skipping(rows int, sort text, condition text DEFAULT 'true')
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    sorted text := format('SELECT k FROM scattered WHERE %s ORDER BY %s', condition, sort);
    wanted text := on_heap(format('%s OFFSET %s LIMIT 1', sorted, rows));
BEGIN
    RETURN format('SELECT k FROM (%s LIMIT nullif(random() * 0, 0)::int) q WHERE k = %s LIMIT 1',
                  sorted, wanted);
END $$;

-- Where the bounds do not help, rounds soon give way to one sort.
SELECT answer, readings FROM rounds(after_skipping(1, 'hash, k'));
SELECT answer, readings <= 3 AS few FROM rounds(after_skipping(60000, 'level, k'));
SELECT answer, readings <= 5 AS few FROM rounds(after_skipping(60000, 'hash, k'));
SELECT answer, readings <= 4 AS few FROM rounds(after_skipping(60000, 'name'));

-- A row that fails a condition is removed once, however many rounds there are.  The first condition
-- runs on vectors, and the second row by row.
SELECT answer,
       readings > 1 AS came_back,
       removed = (SELECT count(*) FROM scattered WHERE level <> 3) AS once
FROM rounds(after_skipping(4000, 'hash, k', 'level = 3'));
SELECT answer, readings > 1 AS came_back, removed = 99000 AS once
FROM rounds(after_skipping(900, 'hash, k', 'k % 100 = 0'));

-- Where the bounds do help, no round reads again what an earlier one has used up.
SET work_mem = '128kB';
SELECT answer,
       readings > 5 AS many,
       bytes < counter('Bytes Read', 'SELECT ascending FROM scattered') / 2 AS little
FROM rounds(after_skipping(10000, 'ascending DESC'));
RESET work_mem;

-- A condition with a sub-select runs inside the scan, so the rows that it rejects are never sorted.
SELECT answer, readings, removed FROM rounds($$
    SELECT k FROM scattered WHERE k IN (SELECT digit FROM labels) OR k = 77 ORDER BY hash LIMIT 20
$$);

-- A volatile condition must run only once for each row, so it gets no ordered scan.
SELECT plan FROM plans($$SELECT k FROM scattered WHERE random() < 0.01 ORDER BY k LIMIT 1$$);

-- A limit that is a parameter is known before the first round.
SELECT answer, readings FROM rounds($$
    SELECT max(k)
    FROM (SELECT k FROM scattered ORDER BY level, k LIMIT (SELECT 3000) OFFSET (SELECT 1000)) q
$$);
SELECT answer, readings FROM rounds($$
    SELECT count(*) FROM (SELECT k FROM scattered ORDER BY hash LIMIT (SELECT NULL::int)) q
$$);

-- Short zones in no order would have the scan jump about and read each long chunk many times.  Once
-- that has cost too much, it reads the rest of the file from start to end.
CALL twin('scattered', one_map(50, 'min', 'max'), chunk_rows => 5000);
SELECT answer,
       counter('Bytes Read', query) <
       3 * counter('Bytes Read', 'SELECT k, hash, level FROM scattered') AS little
FROM ask($$SELECT k FROM scattered WHERE level + k % 2000 = 0 ORDER BY hash LIMIT 5$$);

-- Numerics whose scale changes from chunk to chunk, and floats with both zeros.
CREATE TABLE scales AS
SELECT k,
       round((hashint4(k) % 1000) / 8.0, k / 100 % 4) AS n,
       (ARRAY['-0', '0', 'NaN', NULL])[1 + k % 4]::float8 AS f
FROM generate_series(1, 2000) k;
CALL twin('scales', one_map(100, 'min', 'max'), chunk_rows => 100);
SELECT answer FROM ask($$SELECT k FROM scales ORDER BY n DESC, k LIMIT 8$$);
SELECT answer FROM ask($$SELECT k FROM scales ORDER BY f, k DESC LIMIT 4$$);

-- Long sort keys count towards work_mem.  These 15,000 keys would take 60 MB.
CREATE TABLE long_keys AS
SELECT k, md5(k::text) || repeat('x', 4000) AS s FROM generate_series(1, 20000) k;
CALL twin('long_keys', one_map(100, 'min', 'max'), chunk_rows => 100);
SELECT memory_used() AS before \gset
SELECT max(k), max(used) - :before < 20 * 1024 * 1024 AS bounded
FROM (SELECT k, CASE WHEN k % 1000 = 0 THEN memory_used() END AS used
      FROM (SELECT k FROM zoned.long_keys ORDER BY s LIMIT 15000) q) q;

-- Long rows count too, so a round keeps fewer of them.
SET work_mem = '64kB';
SELECT answer FROM ask($$
    SELECT md5(string_agg(s, '')) FROM (SELECT s FROM long_keys ORDER BY k DESC LIMIT 100) q
$$);
RESET work_mem;

-- Four files, named in the reverse order of k.  Only those that may have the best rows are read.
SELECT sum(rows)
FROM generate_series(0, 3) i,
     zoned_write(
         format('o_%s.zoned', 3 - i),
         format('SELECT * FROM o WHERE k / 2500 = %s', i),
         one_map(100, 'min', 'max'));
CALL declare_twin('o', 'o_*.zoned');
SELECT answer, counter('Files Read', query) AS files_read
FROM ask($$SELECT k FROM o ORDER BY k LIMIT 3$$);
SELECT answer, counter('Files Read', query) AS files_read
FROM ask($$SELECT k FROM o ORDER BY k DESC LIMIT 2 OFFSET 2499$$);
SELECT answer, counter('Files Read', query) AS files_read
FROM ask($$SELECT k FROM o ORDER BY shuffled LIMIT 5$$);

-- Two partitions.  Ordering by the partition key needs an Append, and by another a Merge Append.
DROP FOREIGN TABLE zoned.o;
CREATE TABLE zoned.o (LIKE heap.o) PARTITION BY RANGE (k);
CREATE FOREIGN TABLE zoned.o_low PARTITION OF zoned.o FOR VALUES FROM (0) TO (5000)
    SERVER zoned OPTIONS (file 'o_[23].zoned');
CREATE FOREIGN TABLE zoned.o_high PARTITION OF zoned.o FOR VALUES FROM (5000) TO (10000)
    SERVER zoned OPTIONS (file 'o_[01].zoned');
SELECT answer, plan
FROM ask($$SELECT k FROM o ORDER BY k DESC LIMIT 3$$) a, plans(a.query);
SELECT answer, plan
FROM ask($$SELECT k FROM o ORDER BY shuffled LIMIT 5$$) a, plans(a.query);
