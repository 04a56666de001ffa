-- Tables of many files, and importing them.
CALL shell('mkdir -p lake/days lake/empty "lake/it''s [odd]" deep/2025 deep/2026 && touch lake/days/notes.txt lake/days/.hidden.zoned');
CREATE TABLE days AS SELECT k / 100 AS day, k, 'v' || k AS s FROM generate_series(0, 399) k;
SELECT rows FROM (VALUES (0, 'day, k::int2, s::varchar(4)', '[]'), (1, 's, k, day', one_map(10, 'min', 'max')),
                         (2, '*, true AS added', '[{"name": "other", "aggregates": ["bloom"]}]'), (3, '*', one_map(50, 'min', 'max'))) v(day, columns, maps),
    zoned_write(format('lake/days/%s.zoned', day), format('SELECT %s FROM days WHERE day = %s', columns, day), maps);
CALL declare_twin('days', 'lake/days');

SELECT query, answer, pruned, counter('Files Read', query) AS read, counter('Files Pruned', query) AS skipped FROM ask(
    'SELECT count(*), sum(k), max(s) FROM days', 'SELECT s FROM days WHERE k IN (5, 105, 305)', 'SELECT day, count(*) FROM days WHERE day >= 2 GROUP BY 1');
SELECT * FROM maps_of('SELECT s FROM days WHERE k IN (5, 105, 205, 305)');
SELECT regexp_replace(file, '.*/', '') AS file, rows, bytes = (pg_stat_file(file)).size AS sized FROM zoned_files('zoned.days');

-- Globs, in the name and in directories.
CALL shell('cp lake/days/0.zoned deep/2025/a.zoned && cp lake/days/1.zoned deep/2026/b.zoned && cp lake/days/2.zoned "lake/it''s [odd]/c.zoned"');
CREATE FUNCTION days_in(file text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    CALL declare_twin('days', file);
    RETURN coalesce(nullif((SELECT attempt('TABLE zoned.days')), 'ok'), on_zoned('SELECT DISTINCT day FROM days'));
END $$;
\pset format unaligned
\pset tuples_only on
SELECT file, days_in(file) FROM unnest(ARRAY['lake/days/', 'lake/days/[02].zoned', 'deep/*/*.zoned', 'deep/202?/', 'lake/it''s [odd]',
    'lake/empty', 'lake/days/9*.zoned', 'lake/missing', 'lake/days/*']) file;

-- Each thing that is no zoned file has its own error.
CALL shell('mkfifo fifo.zoned && touch empty.zoned && seq 100 >text.zoned && head -c 500 lake/days/0.zoned >cut_short.zoned && mkdir -p nested/inner.zoned');
SELECT days_in(file) FROM unnest('{fifo.zoned,empty.zoned,text.zoned,cut_short.zoned,nested}'::text[]) file;

-- A replaced file is noticed, and DROP deletes none.
SELECT days_in('deep/2025/a.zoned');
CALL shell('cp lake/days/3.zoned deep/2025/a.zoned');
SELECT on_zoned('SELECT DISTINCT day FROM days');
DROP FOREIGN TABLE zoned.days;
SELECT ls('deep/2025');

-- A table for each file and each subdirectory.
SELECT rows FROM zoned_write('lake/Single.zoned', 'SELECT ctid, s COLLATE "C", 1.5::numeric(4,1) AS "N" FROM days LIMIT 2');
CREATE SCHEMA lake;
BEGIN;
SELECT rows FROM zoned_write('lake/days.zoned', 'SELECT k FROM days');
IMPORT FOREIGN SCHEMA lake FROM SERVER zoned INTO lake;
COMMIT;
SELECT relname, ftoptions, string_agg(concat_ws(' ', attname, format_type(atttypid, atttypmod), nullif(nullif(attcollation, 0), 100)::regcollation, attfdwoptions), ', ' ORDER BY attnum)
FROM pg_foreign_table JOIN pg_class c ON c.oid = ftrelid JOIN pg_attribute ON attrelid = ftrelid AND attnum > 0
WHERE relnamespace = 'lake'::regnamespace GROUP BY 1, 2 ORDER BY relname COLLATE "C";
SELECT count(*), count(added), (SELECT max(ctid_) FROM lake."Single"), (SELECT count(*) FROM lake."it's [odd]") FROM lake.days;

CREATE SCHEMA lake2;
IMPORT FOREIGN SCHEMA anything LIMIT TO ("Single") FROM SERVER zoned INTO lake2 OPTIONS (directory 'lake');
SELECT string_agg(relname, ' ') FROM pg_class WHERE relnamespace = 'lake2'::regnamespace;
SELECT attempt('IMPORT FOREIGN SCHEMA "lake/empty" FROM SERVER zoned INTO lake2', 'IMPORT FOREIGN SCHEMA nowhere FROM SERVER zoned INTO lake2',
               $$SELECT zoned_files('days')$$);
