-- Tables of many files, and importing them.

-- Directories for the tests below.  A table must ignore notes.txt and the hidden file.
CALL shell($$mkdir -p lake/days lake/empty "lake/it's [odd]" deep/2025 deep/2026$$);
CALL shell('touch lake/days/notes.txt lake/days/.hidden.zoned');
CREATE TABLE days AS SELECT k / 100 AS day, k, 'v' || k AS s FROM generate_series(0, 399) k;

-- A file for each of four days.  They differ in their columns' types and order, and in their maps.
SELECT rows FROM zoned_write('lake/days/0.zoned',
    'SELECT day, k::int2, s::varchar(4) FROM days WHERE day = 0', '[]');
SELECT rows FROM zoned_write('lake/days/1.zoned',
    'SELECT s, k, day FROM days WHERE day = 1', one_map(10, 'min', 'max'));
SELECT rows FROM zoned_write('lake/days/2.zoned',
    'SELECT *, true AS added FROM days WHERE day = 2',
    '[{"name": "other", "aggregates": ["bloom"]}]');
SELECT rows FROM zoned_write('lake/days/3.zoned',
    'SELECT * FROM days WHERE day = 3', one_map(50, 'min', 'max'));
CALL declare_twin('days', 'lake/days');

-- A query's answer, checked against the heap, with the rows pruned and the files read and skipped.
CREATE FUNCTION on_files(query text)
RETURNS TABLE (answer text, pruned bigint, read bigint, skipped bigint) LANGUAGE sql AS $$
    SELECT answer, pruned, counter('Files Read', query), counter('Files Pruned', query)
    FROM ask(query)
$$;

-- Without a condition, all four files are read.
SELECT * FROM on_files($$SELECT count(*), sum(k), max(s) FROM days$$);

-- A file is skipped if the bounds in its footer rule it out.  The others use the maps that they
-- have.
SELECT * FROM on_files($$SELECT s FROM days WHERE k IN (5, 105, 305)$$);
SELECT * FROM on_files($$SELECT day, count(*) FROM days WHERE day >= 2 GROUP BY 1$$);

-- EXPLAIN adds up maps by name: map1 has 10 zones in one file and 2 in another.
SELECT * FROM maps_of('SELECT s FROM days WHERE k IN (5, 105, 205, 305)');

-- zoned_files() lists the files with their true sizes.
SELECT regexp_replace(file, '.*/', '') AS file, rows, bytes = (pg_stat_file(file)).size AS sized
FROM zoned_files('zoned.days');

-- What the option "file" may name.  days_in() shows the days that are found there, or the error.
CALL shell('cp lake/days/0.zoned deep/2025/a.zoned');
CALL shell('cp lake/days/1.zoned deep/2026/b.zoned');
CALL shell($$cp lake/days/2.zoned "lake/it's [odd]/c.zoned"$$);
CREATE FUNCTION days_in(file text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    CALL declare_twin('days', file);
    RETURN coalesce(nullif((SELECT attempt('TABLE zoned.days')), 'ok'),
                    on_zoned('SELECT DISTINCT day FROM days'));
END $$;
\pset format unaligned
\pset tuples_only on

-- A directory, and globs in the file's name and in those of directories.
SELECT days_in('lake/days/');
SELECT days_in('lake/days/[02].zoned');
SELECT days_in('deep/*/*.zoned');
SELECT days_in('deep/202?/');

-- A path that exists is not taken for a glob.
SELECT days_in($$lake/it's [odd]$$);

-- Finding no file is an error.
SELECT days_in('lake/empty');
SELECT days_in('lake/days/9*.zoned');
SELECT days_in('lake/missing');

-- A glob takes all that it matches, whatever the name ends in.
SELECT days_in('lake/days/*');

-- Each kind of thing that is not a zoned file has its own error.
CALL shell('mkfifo fifo.zoned');
SELECT days_in('fifo.zoned');
CALL shell('touch empty.zoned');
SELECT days_in('empty.zoned');
CALL shell('seq 100 >text.zoned');
SELECT days_in('text.zoned');
CALL shell('head -c 500 lake/days/0.zoned >cut_short.zoned');
SELECT days_in('cut_short.zoned');
CALL shell('mkdir -p nested/inner.zoned');
SELECT days_in('nested');

-- A file that is replaced is read afresh.
SELECT days_in('deep/2025/a.zoned');
CALL shell('cp lake/days/3.zoned deep/2025/a.zoned');
SELECT on_zoned('SELECT DISTINCT day FROM days');

-- Dropping a table leaves its files.
DROP FOREIGN TABLE zoned.days;
SELECT ls('deep/2025');

-- IMPORT FOREIGN SCHEMA makes a table for each file and each subdirectory, even for a file that is
-- not yet committed.
SELECT rows
FROM zoned_write(
    'lake/Single.zoned', 'SELECT ctid, s COLLATE "C", 1.5::numeric(4,1) AS "N" FROM days LIMIT 2');
CREATE SCHEMA lake;
BEGIN;
SELECT rows FROM zoned_write('lake/days.zoned', 'SELECT k FROM days');
IMPORT FOREIGN SCHEMA lake FROM SERVER zoned INTO lake;
COMMIT;

-- A stored ctid is renamed, and a column that only some files have gets missing_null.  The file
-- days.zoned keeps its suffix, because a directory has the name "days".
SELECT relname,
       ftoptions,
       string_agg(concat_ws(' ', attname, format_type(atttypid, atttypmod),
                            nullif(nullif(attcollation, 0), 100)::regcollation, attfdwoptions),
                  ', ' ORDER BY attnum)
FROM pg_foreign_table
JOIN pg_class c ON c.oid = ftrelid
JOIN pg_attribute ON attrelid = ftrelid AND attnum > 0
WHERE relnamespace = 'lake'::regnamespace
GROUP BY 1, 2
ORDER BY relname COLLATE "C";
SELECT count(*),
       count(added),
       (SELECT max(ctid_) FROM lake."Single"),
       (SELECT count(*) FROM lake."it's [odd]")
FROM lake.days;

-- LIMIT TO picks tables, and the option "directory" takes the place of the schema's name.
CREATE SCHEMA lake2;
IMPORT FOREIGN SCHEMA anything LIMIT TO ("Single")
FROM SERVER zoned INTO lake2 OPTIONS (directory 'lake');
SELECT string_agg(relname, ' ') FROM pg_class WHERE relnamespace = 'lake2'::regnamespace;

-- There must be something to import.
SELECT attempt($$IMPORT FOREIGN SCHEMA "lake/empty" FROM SERVER zoned INTO lake2$$);
SELECT attempt($$IMPORT FOREIGN SCHEMA nowhere FROM SERVER zoned INTO lake2$$);

-- zoned_files() refuses a heap table.
SELECT zoned_files('days');
\echo :SQLSTATE
