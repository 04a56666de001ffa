-- ORDER BY ... LIMIT visits zones in the order of their bounds.  Zones have 100 of the 10,000 rows.
CREATE TABLE o AS SELECT k, k * 7919 % 10007 AS shuffled, k / 1000 AS ties, nullif(k, 5000) AS holed, md5(k::text) AS s, k % 10 AS digit,
                         (k % 997)::numeric / 8 AS n
FROM generate_series(0, 9999) k;
CALL twin('o', one_map(100, 'min', 'max', 'null_count'), 250);

SELECT query, answer, 100 - counter('Zones Skipped', query) - counter('Zones Pruned', query) AS zones_read FROM ask(
    'SELECT k FROM o ORDER BY k LIMIT 3', 'SELECT k FROM o ORDER BY k DESC LIMIT 3', 'SELECT k FROM o ORDER BY k LIMIT 2 OFFSET 250',
    'SELECT shuffled FROM o ORDER BY shuffled DESC LIMIT 3', 'SELECT k FROM o WHERE digit = 7 ORDER BY k DESC LIMIT 15',
    'SELECT k FROM o WHERE k % 500 = 0 AND k < 7000 ORDER BY k DESC LIMIT 2', 'SELECT k FROM o ORDER BY ties DESC, shuffled LIMIT 3',
    'SELECT holed FROM o ORDER BY holed DESC LIMIT 2', 'SELECT holed FROM o ORDER BY holed DESC NULLS LAST LIMIT 2',
    'SELECT holed FROM o ORDER BY holed NULLS FIRST LIMIT 2', 'SELECT k FROM o ORDER BY s LIMIT 2', 'SELECT k FROM o ORDER BY n DESC, k LIMIT 2',
    'SELECT k FROM o ORDER BY k DESC LIMIT (SELECT 2)', 'SELECT k FROM o ORDER BY k DESC, upper(s) LIMIT 2');
SELECT explain_text('SELECT k FROM o WHERE digit = 7 ORDER BY ties DESC, s NULLS FIRST LIMIT 3');

-- The scan sorts by the keys that are its own columns.  A sort above it must see to the others.
CREATE TABLE labels AS SELECT digit, -digit AS label FROM generate_series(0, 9) digit;
ANALYZE labels;
SELECT * FROM ask('SELECT k FROM o ORDER BY ties, -k LIMIT 3');
SELECT * FROM ask('SELECT k FROM o ORDER BY ties DESC, k % 7, k LIMIT 3');
SELECT * FROM ask('SELECT k FROM o JOIN labels USING (digit) ORDER BY ties, label, k LIMIT 3');
SELECT plan FROM plans('SELECT k FROM o ORDER BY k, -digit LIMIT 3');

-- The limit is only a hint: every row can still be had, in memory or through a sort on disk.
\set more '''SELECT count(*), sum(k) FROM (SELECT k FROM o ORDER BY ties FETCH FIRST 2 ROWS WITH TIES) q'', ''SELECT k FROM o WHERE s IN (SELECT md5(x::text) FROM generate_series(9990, 9999) x) OR k < 0 ORDER BY k LIMIT 2'', ''SELECT md5(string_agg(s, '''''''')) FROM (SELECT s FROM o ORDER BY shuffled LIMIT (SELECT 9000)) q'''
SELECT answer, plan FROM ask(:more), LATERAL (SELECT plan ~ 'Ordered' AS plan FROM plans(query)) p;
SET work_mem = '64kB';
SELECT answer FROM ask(:more);
RESET work_mem;

-- An ordered scan looks for more rows in rounds, and each counts as a reading of the file.
CREATE TABLE scattered AS
SELECT k, hashint4(k) AS hash, abs(hashint4(k) % 20) AS level, md5(k::text) COLLATE icu AS name,
       lpad(k::text, 6, '0') || md5(k::text) COLLATE "C" AS ascending
FROM generate_series(1, 100000) k;
CALL twin('scattered', one_map(500, 'min', 'max'), 500);
CREATE FUNCTION rounds(query text, OUT answer text, OUT readings bigint, OUT removed bigint, OUT bytes bigint)
LANGUAGE sql SET enable_sort = off SET max_parallel_workers_per_gather = 0 AS $$
    SELECT answer, counter('Files Read', query), counter('Rows Removed by Scan', query), counter('Bytes Read', query)
    FROM ask(query) $$;

-- A query that throws away so many rows of the scan, which expects to return only one, and returns the next.
CREATE FUNCTION after_skipping(rows int, sort text, condition text DEFAULT 'true') RETURNS text LANGUAGE sql
RETURN format('SELECT k FROM (SELECT k FROM scattered WHERE %s ORDER BY %s LIMIT nullif(random() * 0, 0)::int) q '
              'WHERE k = %s LIMIT 1', condition, sort,
              on_heap(format('SELECT k FROM scattered WHERE %s ORDER BY %s OFFSET %s LIMIT 1', condition, sort, rows)));

-- Where the bounds do not help, rounds soon give way to one sort.
SELECT answer, readings FROM rounds(after_skipping(1, 'hash, k'));
SELECT answer, readings <= 3 AS few FROM rounds(after_skipping(60000, 'level, k'));
SELECT answer, readings <= 5 AS few FROM rounds(after_skipping(60000, 'hash, k'));
SELECT answer, readings <= 4 AS few FROM rounds(after_skipping(60000, 'name'));

-- No row is filtered twice, by a kernel or otherwise.
SELECT answer, readings > 1 AS came_back, removed = (SELECT count(*) FROM scattered WHERE level <> 3) AS once
FROM rounds(after_skipping(4000, 'hash, k', 'level = 3'));
SELECT answer, readings > 1 AS came_back, removed = 99000 AS once
FROM rounds(after_skipping(900, 'hash, k', 'k % 100 = 0'));

-- Where the bounds do help, no round reads again what an earlier one has used up.
SET work_mem = '128kB';
SELECT answer, readings > 5 AS many, bytes < counter('Bytes Read', 'SELECT ascending FROM scattered') / 2 AS little
FROM rounds(after_skipping(10000, 'ascending DESC'));
RESET work_mem;

-- A condition with a sub-select runs in the scan, so that the rows that it rejects are not ranked or sorted.
-- A volatile one must run only once for a row, so it gets no ordered scan.
SELECT answer, readings, removed
FROM rounds('SELECT k FROM scattered WHERE k IN (SELECT digit FROM labels) OR k = 77 ORDER BY hash LIMIT 20');
SELECT plan FROM plans('SELECT k FROM scattered WHERE random() < 0.01 ORDER BY k LIMIT 1');

-- A limit that is a parameter is known before the first round.
SELECT answer, readings
FROM rounds('SELECT max(k) FROM (SELECT k FROM scattered ORDER BY level, k LIMIT (SELECT 3000) OFFSET (SELECT 1000)) q');
SELECT answer, readings
FROM rounds('SELECT count(*) FROM (SELECT k FROM scattered ORDER BY hash LIMIT (SELECT NULL::int)) q');

-- Zones much shorter than chunks, in no order, are swept from start to end once jumping has cost too much.
CALL twin('scattered', one_map(50, 'min', 'max'), 5000);
SELECT answer, counter('Bytes Read', query) < 3 * counter('Bytes Read', 'SELECT k, hash, level FROM scattered') AS little
FROM ask('SELECT k FROM scattered WHERE level + k % 2000 = 0 ORDER BY hash LIMIT 5');

-- Numerics whose scale changes from chunk to chunk, and floats with both zeros.
CREATE TABLE scales AS
SELECT k, round((hashint4(k) % 1000) / 8.0, k / 100 % 4) AS n, (ARRAY['-0', '0', 'NaN', NULL])[1 + k % 4]::float8 AS f
FROM generate_series(1, 2000) k;
CALL twin('scales', one_map(100, 'min', 'max'), 100);
SELECT answer FROM ask('SELECT k FROM scales ORDER BY n DESC, k LIMIT 8', 'SELECT k FROM scales ORDER BY f, k DESC LIMIT 4');

-- Long keys count towards work_mem too.
CREATE TABLE long_keys AS SELECT k, md5(k::text) || repeat('x', 4000) AS s FROM generate_series(1, 20000) k;
CALL twin('long_keys', one_map(100, 'min', 'max'), 100);
SELECT memory_used() AS before \gset
SELECT max(k), max(used) - :before < 20 * 1024 * 1024 AS bounded
FROM (SELECT k, CASE WHEN k % 1000 = 0 THEN memory_used() END AS used FROM (SELECT k FROM zoned.long_keys ORDER BY s LIMIT 15000) q) q;

-- So do long rows, which make a round settle for fewer.
SET work_mem = '64kB';
SELECT answer FROM ask('SELECT md5(string_agg(s, '''')) FROM (SELECT s FROM long_keys ORDER BY k DESC LIMIT 100) q');
RESET work_mem;

-- Across files that overlap, and under Append and MergeAppend.
SELECT sum(rows) FROM generate_series(0, 3) i,
    zoned_write(format('o_%s.zoned', 3 - i), format('SELECT * FROM o WHERE k / 2500 = %s', i), one_map(100, 'min', 'max'));
CALL declare_twin('o', 'o_*.zoned');
SELECT query, answer, counter('Files Read', query) AS files_read FROM ask('SELECT k FROM o ORDER BY k LIMIT 3',
    'SELECT k FROM o ORDER BY k DESC LIMIT 2 OFFSET 2499', 'SELECT k FROM o ORDER BY shuffled LIMIT 5');
DROP FOREIGN TABLE zoned.o;
CREATE TABLE zoned.o (LIKE heap.o) PARTITION BY RANGE (k);
CREATE FOREIGN TABLE zoned.o_low PARTITION OF zoned.o FOR VALUES FROM (0) TO (5000) SERVER zoned OPTIONS (file 'o_[23].zoned');
CREATE FOREIGN TABLE zoned.o_high PARTITION OF zoned.o FOR VALUES FROM (5000) TO (10000) SERVER zoned OPTIONS (file 'o_[01].zoned');
SELECT answer, plan FROM ask('SELECT k FROM o ORDER BY k DESC LIMIT 3', 'SELECT k FROM o ORDER BY shuffled LIMIT 5'), LATERAL (SELECT plan FROM plans(query)) p;
