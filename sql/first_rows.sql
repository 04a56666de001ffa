-- DISTINCT ON, with scans that keep only the rows which may come first.
\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on
\pset fieldsep ' | '
CALL drop_twins();
SET max_parallel_workers_per_gather = 0;

SELECT run_in(schema, $$
    CREATE TABLE log (id int, g int, t text, n int8, f float8) PARTITION BY RANGE (id);
    CREATE TABLE log_1 PARTITION OF log FOR VALUES FROM (0) TO (30000);
    CREATE TABLE log_2 (f float8, n int8, t text, g int, id int);
    ALTER TABLE log ATTACH PARTITION log_2 FOR VALUES FROM (30000) TO (MAXVALUE);
    INSERT INTO log SELECT i, nullif(i % 5, 4), 't' || i % 3, nullif(i * 7919 % 10007, 12), CASE i % 4 WHEN 0 THEN '-0'::float8 WHEN 1 THEN 0 ELSE i END
                    FROM generate_series(1, 30100) i$$)
FROM unnest('{heap,zoned}'::text[]) schema;
SELECT rows FROM zoned_archive('zoned.log_1');
SELECT outcome FROM on_both('log', 'DELETE FROM log WHERE id % 97 = 0');
ANALYZE zoned.log;

-- The last column is the number of rows that the zoned scan returned.
SELECT answer, counter('Actual Rows', query) FROM ask(
    'SELECT DISTINCT ON (g) g, id FROM log ORDER BY g, id DESC',
    'SELECT DISTINCT ON (g) g, n, id FROM log ORDER BY g, n DESC, id',
    'SELECT DISTINCT ON (g) g, n, id FROM log ORDER BY g DESC, n DESC NULLS LAST, id',
    'SELECT DISTINCT ON (t, g % 2) id FROM log WHERE md5(id::text) < ''8'' ORDER BY g % 2, t, n, id LIMIT 4',
    'SELECT DISTINCT ON (t) id FROM log WHERE id > 4 ORDER BY t, f, id DESC',
    'SELECT k, (SELECT DISTINCT ON (t) id FROM log WHERE g = k ORDER BY t, id DESC LIMIT 1) FROM generate_series(0, 1) k',
    'SELECT DISTINCT ON (g) g, t FROM log ORDER BY g, t');
SELECT * FROM explain_text('SELECT DISTINCT ON (g) * FROM log_1 ORDER BY g, n DESC', 'COSTS OFF');

-- With more groups than memory, every row is returned.
PREPARE many AS SELECT count(*), sum(id) FROM (SELECT DISTINCT ON (n) id FROM zoned.log ORDER BY n, id DESC) firsts;
EXECUTE many;
SET work_mem = '64kB';
EXECUTE many;
SELECT count(*), sum(id) FROM (SELECT DISTINCT ON (n) id FROM heap.log ORDER BY n, id DESC) firsts;
CALL drop_twins();
