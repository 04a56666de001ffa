-- What UPDATE and DELETE of archived rows cost, and how scans pass over the rows that they leave.
-- test/cases/changes.sql and test/specs compare their results with a heap's.
\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on
\pset fieldsep ' | '
CALL drop_twins();

-- The column "n" is each row's number in the file, which has two stretches.
CALL stored_twin('big', 'n int, scattered int, kind text, price numeric',
                 format('maps => %L', one_map(1000, 'min', 'max', 'null_count', 'sum')));
INSERT INTO heap.big SELECT n, n * 7919 % 1000, 'kind ' || n % 5, nullif(n % 9, 0) * 0.25 FROM generate_series(0, 39999) n;
INSERT INTO zoned.big TABLE heap.big;
SELECT counter('Zones Answered', 'SELECT sum(n), min(n), count(price) FROM big');

-- A DELETE finds its rows by the maps, and writes no file.  These touch 15 of the 40 zones.
BEGIN;
SELECT counter('Zones Pruned', 'DELETE FROM big WHERE n = 3000');
ROLLBACK;
SELECT statement, outcome, new_files FROM on_both('big',
    'DELETE FROM big WHERE n IN (0, 3000, 39999)',
    'DELETE FROM big WHERE n BETWEEN 5000 AND 5999 AND n % 7 = 0',
    'DELETE FROM big WHERE n BETWEEN 8192 AND 16383',
    'DELETE FROM big WHERE n BETWEEN 32700 AND 33100 AND random() < 2',
    'DELETE FROM big WHERE n = 3000');
SELECT rows, deleted_rows, files FROM zoned_tables WHERE zoned_table = 'zoned.big'::regclass;

-- Plain scans leave them out, and a qual that would fail for one never sees it.
SELECT * FROM ask(
    'SELECT n FROM big WHERE n BETWEEN 2998 AND 3002',
    'SELECT n FROM big WHERE n BETWEEN 8190 AND 16385',
    'SELECT n FROM big WHERE n BETWEEN 32699 AND 33101',
    'SELECT n FROM big WHERE n BETWEEN 5000 AND 5020 AND n % 5 < length(kind) - 4',
    'SELECT count(*) FROM big WHERE 100000 / (n - 3000) > 50');

-- So do ordered scans, whose bounds still name them.
SELECT * FROM plans('SELECT n FROM big ORDER BY n LIMIT 3');
SELECT * FROM ask(
    'SELECT n FROM big ORDER BY n LIMIT 3',
    'SELECT n FROM big ORDER BY n DESC LIMIT 3',
    'SELECT n FROM big WHERE n > 8189 ORDER BY n LIMIT 4',
    $$SELECT n FROM (SELECT * FROM big WHERE kind LIKE '%1' ORDER BY scattered, n LIMIT 900) s
      WHERE n BETWEEN 5000 AND 5099 ORDER BY n$$);

-- Statistics answer only for the zones that have lost no row.  count(*) needs none.
SELECT * FROM ask(
    'SELECT sum(n), min(n), max(n), count(price), sum(price) FROM big',
    'SELECT count(*) FROM big',
    'SELECT count(*) FROM big WHERE n >= 3000',
    'SELECT kind, count(*), max(n) FROM big GROUP BY kind');
SELECT counter('Zones Answered', 'SELECT sum(n), min(n), count(price) FROM big'),
       counter('Bytes Read', 'SELECT count(*) FROM big');

-- The planner and ANALYZE count those that are left.
SELECT explain_json('TABLE big', 'COSTS') -> 'Plan Rows', count(*) FROM heap.big;
SET default_statistics_target = 200;
ANALYZE zoned.big;
SELECT reltuples FROM pg_class WHERE oid = 'zoned.big'::regclass;
SELECT bounds[1], bounds[cardinality(bounds)] FROM pg_stats, CAST(histogram_bounds::text AS int[]) bounds
WHERE schemaname = 'zoned' AND tablename = 'big' AND attname = 'n';

-- The items of an archive that lock or delete single rows, and those that delete many.
CREATE FUNCTION public.marks(t regclass, OUT anchors bigint, OUT single bigint, OUT bulk bigint) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('SELECT count(*) FILTER (WHERE chunk_id = 384), count(*) FILTER (WHERE chunk_id = 512),
                           count(*) FILTER (WHERE chunk_id = 640) FROM %s',
                   (SELECT reltoastrelid::regclass FROM pg_class WHERE oid = t)) INTO anchors, single, bulk;
END $$;

-- A large DELETE makes few.  Those of small ones are folded away as more come.  The tables are
-- temporary, so that no other session's snapshot can delay that.
CREATE TEMP TABLE large USING zoned AS SELECT generate_series(1, 60000) n;
CREATE TEMP TABLE small USING zoned AS SELECT generate_series(1, 20000) n;
DELETE FROM large WHERE n % 10 = 0;
DO 'BEGIN FOR k IN 1..500 LOOP DELETE FROM small WHERE n = k * 7; COMMIT; END LOOP; END';
SELECT count(*), marks('large') FROM large UNION ALL SELECT count(*), marks('small') FROM small;

-- It makes no more if the same rows have been deleted before, and that was rolled back.
BEGIN;
DELETE FROM large WHERE n % 10 = 1;
ROLLBACK;
DELETE FROM large WHERE n % 10 < 2;
SELECT count(*), (marks('large')).single < 100 FROM large;

-- The pages and rows that a statement reads, of the table, its archive and their indexes.
CREATE FUNCTION public.work_of(t regclass, statement text) RETURNS bigint LANGUAGE plpgsql
SET max_parallel_workers_per_gather = 0 AS $$
DECLARE
    parts oid[] := (SELECT ARRAY[oid, reltoastrelid] FROM pg_class WHERE oid = t);
    before bigint;
BEGIN
    parts := parts || ARRAY(SELECT indexrelid FROM pg_index WHERE indrelid = ANY (parts));
    before := (SELECT sum(pg_stat_get_xact_blocks_fetched(part) + pg_stat_get_xact_tuples_returned(part)) FROM unnest(parts) part);
    EXECUTE statement;
    RETURN (SELECT sum(pg_stat_get_xact_blocks_fetched(part) + pg_stat_get_xact_tuples_returned(part)) FROM unnest(parts) part) - before;
END $$;

-- The last changes of a long transaction cost about what its first did, though an index gets deeper.
-- Each kind has a stretch of its own.
CREATE TABLE zoned.long (id int PRIMARY KEY, v int);
INSERT INTO zoned.long SELECT n, 0 FROM generate_series(1, 170000) n;
SELECT rows FROM zoned_archive('zoned.long');
ANALYZE zoned.long;
CREATE TABLE zoned.child (id int REFERENCES zoned.long);
CREATE FUNCTION public.read_own(k int) RETURNS int LANGUAGE plpgsql AS
    'BEGIN RETURN (SELECT v FROM zoned.long WHERE id = k + 1); END';
CREATE FUNCTION public.grows(change text) RETURNS bool LANGUAGE plpgsql AS $$
DECLARE
    work bigint[];
BEGIN
    FOR round IN 0..7 LOOP
        work := work || work_of('zoned.long', format(
            'DO $d$BEGIN FOR k IN %s..%s LOOP %s; END LOOP; END$d$', round * 200 + 1, round * 200 + 200, change));
    END LOOP;
    RETURN work[8] > 2 * work[2] OR work[2] = 0;
END $$;
SELECT change, grows(change) FROM unnest(ARRAY[
    'INSERT INTO zoned.long VALUES (-k, 0)',
    'UPDATE zoned.long SET v = read_own(k) WHERE id = k',
    'PERFORM FROM zoned.long WHERE id = 35000 + k FOR UPDATE',
    'DELETE FROM zoned.long WHERE id = 70000 + k; PERFORM count(*) FROM zoned.long WHERE id = 70001 + k',
    'INSERT INTO zoned.long VALUES (100000 + k, 0) ON CONFLICT (id) DO UPDATE SET v = 1']) change;
BEGIN ISOLATION LEVEL SERIALIZABLE;
SELECT grows('UPDATE zoned.long SET v = 1 WHERE id = 135000 + k; PERFORM count(*) FROM zoned.long WHERE id = 135001 + k');
COMMIT;

-- A row is found by its ctid, without a scan.
SELECT shape(explain_json($$SELECT * FROM long WHERE ctid = ANY ('{"(2147483748,1)"}')$$));

-- Numbers for rows and files, and blocks for hot rows, run out with an error.  Only a build with
-- checks can lower those limits, which we tell by whether another threshold has any effect.
SET zoned_test.rows_before_bulk = 1;
DELETE FROM small WHERE n = 1;
RESET zoned_test.rows_before_bulk;
CREATE TABLE zoned.full (n int PRIMARY KEY, pad char(500) DEFAULT '');
INSERT INTO zoned.full SELECT generate_series(1, 300);
SELECT rows FROM zoned_archive('zoned.full');
INSERT INTO zoned.full SELECT generate_series(301, 600);
CREATE FUNCTION public.stops_at(name text, value int, statement text) RETURNS bool LANGUAGE plpgsql AS $$
BEGIN
    PERFORM set_config('zoned_test.limit_of_' || name, value::text, true);
    EXECUTE statement;
    RAISE division_by_zero;
EXCEPTION
    WHEN program_limit_exceeded THEN RETURN true;
    WHEN division_by_zero THEN RETURN (marks('small')).bulk = 0;
END $$;
SELECT name, statement, stops_at(name, value, statement) FROM (VALUES
    ('archive_blocks', 3, $$SELECT zoned_archive('zoned.full')$$),
    ('files', 1, $$SELECT zoned_archive('zoned.full')$$),
    ('hot_blocks', 25, 'INSERT INTO zoned.full SELECT generate_series(1001, 2000)'),
    ('hot_blocks', 25, 'INSERT INTO zoned.full SELECT generate_series(1001, 2000) ON CONFLICT DO NOTHING'),
    ('hot_blocks', 25, $$COPY zoned.full (n) FROM PROGRAM 'seq 1001 2000'$$),
    ('hot_blocks', 25, 'UPDATE zoned.full SET n = -n WHERE n <= 300'),
    ('hot_blocks', 25, 'UPDATE zoned.full SET n = -n WHERE n > 300')) v(name, value, statement);
SELECT count(*), count(DISTINCT ctid), sum(n) FROM zoned.full;

DROP FUNCTION marks, read_own, grows, stops_at, work_of;
CALL drop_twins();
