-- Files that someone else puts under a table, or takes away.
\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on
\pset fieldsep ' | '
CALL drop_twins();
CALL shell('mkdir theirs theirs/low theirs/high theirs/other');

CREATE TABLE readings (k int, v int) PARTITION BY RANGE (k);
CREATE FOREIGN TABLE low PARTITION OF readings (CONSTRAINT even CHECK (v % 2 = 0)) FOR VALUES FROM (0) TO (100)
    SERVER zoned OPTIONS (file 'theirs/low');
CREATE FOREIGN TABLE high PARTITION OF readings FOR VALUES FROM (100) TO (200)
    SERVER zoned OPTIONS (file 'theirs/high', writable 'true');

-- Puts a file under "low" behind the database's back.
CREATE PROCEDURE deliver(query text) LANGUAGE sql AS $$
    SELECT zoned_write('theirs/other/parcel.zoned', query, overwrite => true);
$$;
\set unpack 'CALL shell(''mv theirs/other/parcel.zoned theirs/low'')'

CALL deliver('SELECT k, 2 AS v FROM generate_series(0, 99) k');
:unpack;
SELECT count(*) FROM readings;

-- A row outside the bound is an error for every kind of query that opens the file.  The last one
-- does not, since PostgreSQL leaves out the partition.
CALL deliver('SELECT k, 2 AS v FROM generate_series(0, 100) k');
:unpack;
SELECT attempt('TABLE readings');
SELECT left(attempt(query), 5), query FROM unnest(ARRAY[
    'SELECT count(*) FROM readings',
    'SELECT max(k) FROM low',
    'SELECT * FROM readings WHERE k = 5',
    'SELECT * FROM readings ORDER BY k LIMIT 1',
    'SELECT v, count(DISTINCT k) FROM readings GROUP BY 1',
    'SELECT * FROM readings WHERE k = 100']) query;
SELECT problem FROM zoned_check('low');

-- So is a null key, a key that the file lacks, and a row that breaks a CHECK.
CALL deliver('SELECT nullif(k, 7) AS k, 2 AS v FROM generate_series(0, 99) k');
:unpack;
SELECT attempt('TABLE readings');
CALL deliver('SELECT 2 AS v');
:unpack;
SELECT left(attempt('TABLE readings'), 5);
CALL deliver('SELECT k, CASE k WHEN 50 THEN 3 ELSE k * 2 END AS v FROM generate_series(0, 99) k');
:unpack;
SELECT attempt('TABLE readings');

-- A file that has passed is tested again against a constraint that has come since.
CALL deliver('SELECT k, 2 AS v FROM generate_series(0, 99) k');
:unpack;
SELECT count(*) FROM readings;
CALL shell('mv theirs/low/parcel.zoned theirs/other');
ALTER TABLE low ADD CONSTRAINT large CHECK (v > 2);
:unpack;
SELECT attempt('TABLE readings');
ALTER TABLE low DROP CONSTRAINT large;

-- And once a column gets its values from elsewhere.
CALL deliver('SELECT k, 2 AS v, k + 1000 AS far FROM generate_series(0, 99) k');
:unpack;
SELECT count(*) FROM readings;
ALTER FOREIGN TABLE low ALTER k OPTIONS (column_name 'far');
SELECT left(attempt('TABLE readings'), 5);
ALTER FOREIGN TABLE low ALTER k OPTIONS (DROP column_name);

-- A user's function has its say, in a parallel plan too.  If it cannot run, the file is read.
CREATE FUNCTION public.is_small(k int) RETURNS bool IMMUTABLE LANGUAGE plpgsql AS
'BEGIN RETURN k < 50; EXCEPTION WHEN data_exception THEN RETURN false; END';
CREATE FUNCTION public.needs_path(k int) RETURNS bool IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN is_small(0); END';
CREATE FOREIGN TABLE lenient (k int CHECK (needs_path(k))) SERVER zoned OPTIONS (file 'theirs/late.zoned');
CREATE FOREIGN TABLE picky (k int CHECK (is_small(k))) SERVER zoned OPTIONS (file 'theirs/late.zoned');
CALL shell('cp theirs/low/parcel.zoned theirs/late.zoned');
SELECT count(set_config(name, 'on', false)) FROM pg_settings WHERE name IN ('force_parallel_mode', 'debug_parallel_query');
SELECT count(*) FROM lenient;
\set VERBOSITY terse
SELECT count(*) FROM picky;
\set VERBOSITY default
SELECT count(set_config(name, 'off', false)) FROM pg_settings WHERE name IN ('force_parallel_mode', 'debug_parallel_query');

-- Relatives cannot share a directory that one of them writes to, however it is spelled.
SELECT attempt($$CREATE FOREIGN TABLE higher PARTITION OF readings FOR VALUES FROM (200) TO (300)
                 SERVER zoned OPTIONS (file 'theirs/high', writable 'true')$$);
CREATE FOREIGN TABLE loose (k int, v int) SERVER zoned OPTIONS (file 'theirs/low/../high/');
SELECT left(attempt(command), 5), command FROM unnest(ARRAY[
    $$ALTER TABLE readings ATTACH PARTITION loose DEFAULT$$,
    $$ALTER FOREIGN TABLE low OPTIONS (SET file 'theirs/high/*.zoned')$$,
    $$ALTER FOREIGN TABLE low OPTIONS (SET file 'theirs/low/')$$]) command;

-- A missing file keeps only its own table from being analyzed, which keeps its statistics.
CREATE FOREIGN TABLE single (k int) SERVER zoned OPTIONS (file 'theirs/low/parcel.zoned');
CREATE TABLE plain AS SELECT generate_series(1, 7) AS k;
ANALYZE single;
CALL shell('rm theirs/low/parcel.zoned');
SET client_min_messages = error;
ANALYZE single, plain;
RESET client_min_messages;
SELECT relname, reltuples, (SELECT count(*) FROM pg_statistic WHERE starelid = oid) FROM pg_class
WHERE oid IN ('single'::regclass, 'plain'::regclass) ORDER BY 1;
