-- What the code can do, though no command asks for it yet: hide deleted rows, scan without a plan,
-- and write vectors.  The functions are in test/seams, so this runs only with CHECKS=1.
CREATE FUNCTION delete_rows(numbers bigint[]) RETURNS void
LANGUAGE c STRICT AS 'zoned_fdw', 'seams_delete_rows';
CREATE FUNCTION copy_table(source regclass, condition text, file text) RETURNS bigint
LANGUAGE c STRICT AS 'zoned_fdw', 'seams_copy_table';
SET max_parallel_workers_per_gather = 0;

-- The column "n" is each row's number in the file.
CREATE TABLE seams AS
SELECT n,
       n * 7919 % 1000 AS scattered,
       'kind ' || n % 5 AS kind,
       CASE WHEN n % 9 <> 0 THEN n * 0.25 END AS price,
       md5(n::text) AS digest
FROM generate_series(0, 29999) n;
CALL twin('seams', one_map(1000, 'min', 'max', 'null_count', 'sum'));

-- A scan without a plan applies quals of both sorts, those with kernels and those without.
-- The file that is written from its vectors is like one that is written from a query.
ALTER TABLE seams ADD CONSTRAINT wanted
    CHECK (n >= 4500 AND n + scattered < 25000 AND upper(kind) <> 'KIND 3') NOT VALID;
SELECT copy_table('zoned.seams', conbin::text, 'from_vectors.zoned')
FROM pg_constraint WHERE conname = 'wanted';
SELECT rows FROM zoned_write('from_slots.zoned', $$
    SELECT * FROM heap.seams WHERE n >= 4500 AND n + scattered < 25000 AND upper(kind) <> 'KIND 3'
$$);
SELECT count(*) AS files, count(DISTINCT (pg_stat_file(path)).size) AS sizes
FROM unnest('{from_vectors.zoned, from_slots.zoned}'::text[]) name,
     concat(current_setting('zoned_fdw.directory'), '/', name) path;
CREATE TABLE copied AS
SELECT * FROM seams WHERE n >= 4500 AND n + scattered < 25000 AND upper(kind) <> 'KIND 3';
CALL declare_twin('copied', 'from_vectors.zoned');
SELECT answer, pruned FROM ask('SELECT md5(string_agg(c::text, '''' ORDER BY n)) FROM copied c');
SELECT * FROM ask('SELECT n, kind, price FROM copied WHERE n = 20001');

-- With no deleted rows, statistics answer for every zone.
SELECT counter('Zones Answered', 'SELECT sum(n), min(n), count(price) FROM seams');

-- Delete the first and the last row, a zone's least value, some scattered rows of one zone, and
-- the whole of the second chunk.  That touches 13 of the 30 zones.
CREATE TABLE gone AS
SELECT n FROM seams
WHERE n IN (0, 3000, 29999) OR (n BETWEEN 5000 AND 5999 AND n % 7 = 0) OR n BETWEEN 8192 AND 16383;
SELECT delete_rows(array_agg(n::bigint ORDER BY n)) FROM gone;
DELETE FROM seams WHERE n IN (TABLE gone);
SELECT count(DISTINCT n / 1000) AS zones_touched FROM gone;

-- Plain scans, with and without quals.
SELECT * FROM ask('SELECT md5(string_agg(digest, '''' ORDER BY n)) FROM seams');
SELECT * FROM ask('SELECT n FROM seams WHERE n BETWEEN 2998 AND 3002');
SELECT * FROM ask('SELECT n FROM seams WHERE n BETWEEN 8190 AND 16385');
SELECT * FROM ask('SELECT n FROM seams WHERE n = 10000');
SELECT * FROM ask('SELECT n FROM seams WHERE n BETWEEN 5000 AND 5020 AND n % 5 < length(kind) - 4');

-- A qual that would fail for a deleted row never sees it.
SELECT * FROM ask('SELECT count(*) FROM seams WHERE 100000 / (n - 3000) > 50');

-- Ordered scans, whose bounds still name the deleted rows.
SELECT * FROM plans('SELECT n FROM seams ORDER BY n LIMIT 3');
SELECT * FROM ask('SELECT n FROM seams ORDER BY n LIMIT 3');
SELECT * FROM ask('SELECT n FROM seams ORDER BY n DESC LIMIT 3');
SELECT * FROM ask('SELECT n FROM seams WHERE n > 8189 ORDER BY n LIMIT 4');

-- One that is asked for more than it expected goes over the batches that it remembers.
SELECT answer FROM ask($$
    SELECT n FROM (SELECT * FROM seams WHERE digest LIKE '_a%' ORDER BY scattered, n LIMIT 900) s
    WHERE n BETWEEN 5000 AND 5199 ORDER BY n $$);

-- Statistics answer only for the zones that have lost no row.  count(*) needs none.
SELECT * FROM ask('SELECT sum(n), min(n), max(n), count(price), sum(price) FROM seams');
SELECT counter('Zones Answered', 'SELECT sum(n), min(n), count(price) FROM seams');
SELECT * FROM ask('SELECT count(*) FROM seams');
SELECT counter('Bytes Read', 'SELECT count(*) FROM seams') < 1000 AS reads_no_rows;
SELECT * FROM ask('SELECT count(*) FROM seams WHERE n >= 3000');
SELECT * FROM ask('SELECT kind, count(*), max(n) FROM seams GROUP BY kind');

-- ANALYZE samples all rows of so small a table, and finds just those that are left.
ANALYZE zoned.seams;
SELECT reltuples, (SELECT count(*) FROM seams) AS left_in_heap
FROM pg_class WHERE oid = 'zoned.seams'::regclass;
SELECT bounds[1] AS least, bounds[cardinality(bounds)] AS greatest
FROM pg_stats, CAST(histogram_bounds::text AS int[]) bounds
WHERE schemaname = 'zoned' AND tablename = 'seams' AND attname = 'n';
