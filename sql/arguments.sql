-- Bad arguments and options get an error that names the cause, before any row is read.
\pset format unaligned
\pset tuples_only on
CALL shell('mkdir arguments');

-- The error that zoned_write() gives for a "maps" argument.  The query divides by zero in its first
-- row, so any other error was raised before a row was read.
CREATE FUNCTION with_maps(maps text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    query text := 'SELECT 1 / (k - k) AS k, point(k, k) AS p, 1 AS "Ab", 2 AS "aB"
                   FROM generate_series(1, 2) k';
BEGIN
    RETURN attempt(format('SELECT zoned_write(%L, %L, %L)', 'arguments/a.zoned', query, maps));
END $$;

-- An unknown key, and an unknown aggregate.
SELECT with_maps('[{"zone_length": 5, "aggregates": ["min"]}]');
SELECT with_maps('[{"aggregates": ["median"]}]');

-- Columns that are unknown, ambiguous, of a type without an order, or missing.
SELECT with_maps('[{"aggregates": ["min"], "columns": ["kk"]}]');
SELECT with_maps('[{"aggregates": ["min"], "columns": ["ab"]}]');
SELECT with_maps('[{"aggregates": ["min"], "columns": ["p"]}]');
SELECT with_maps('[{"aggregates": ["min"], "columns": []}]');

-- zone_len must be a positive whole number.
SELECT with_maps('[{"aggregates": ["min"], "zone_len": 0}]');
SELECT with_maps('[{"aggregates": ["min"], "zone_len": 1.5}]');
SELECT with_maps('[{"aggregates": ["min"], "zone_len": "many"}]');

-- A map needs aggregates, each with a name and valid options.
SELECT with_maps('[{"aggregates": []}]');
SELECT with_maps('[{"aggregates": [{"fpp": 0.1}]}]');
SELECT with_maps('[{"aggregates": [{"fn": "bloom", "fpp": 1}]}]');
SELECT with_maps('[{"aggregates": [{"fn": "min", "fpp": 0.1}]}]');
SELECT with_maps('[{"aggregates": [{"fn": "set", "max_values": 0}]}]');
SELECT with_maps('[{"aggregates": [{"fn": "tokens", "opclass": "int4_ops"}]}]');

-- Names must be unique and not empty.
SELECT with_maps('[{"name": "a", "aggregates": ["min"]}, {"name": "a", "aggregates": ["max"]}]');
SELECT with_maps('[{"name": "", "aggregates": ["min"]}]');

-- A map must be an object.
SELECT with_maps('["min"]');
SELECT with_maps('null');

-- The file needs a name, in a directory that exists.
SELECT zoned_write(NULL, 'SELECT 1');
\echo :SQLSTATE
SELECT zoned_write('', 'SELECT 1');
\echo :SQLSTATE
SELECT attempt($$SELECT zoned_write('arguments', 'SELECT 1')$$);
SELECT attempt($$SELECT zoned_write('nowhere/a.zoned', 'SELECT 1')$$);

-- The query must be one SELECT that changes nothing.
SELECT zoned_write('arguments/a.zoned', '');
\echo :SQLSTATE
SELECT zoned_write('arguments/a.zoned', 'SELECT 1; SELECT 2');
\echo :SQLSTATE
SELECT zoned_write('arguments/a.zoned', 'SELECT 1 INTO other');
\echo :SQLSTATE
SELECT zoned_write('arguments/a.zoned', 'DROP SCHEMA zoned');
\echo :SQLSTATE

-- Its columns need distinct names, and types that can be read back.
SELECT zoned_write('arguments/a.zoned', 'SELECT 1 AS a, 2 AS a');
\echo :SQLSTATE
SELECT zoned_write('arguments/a.zoned', 'SELECT ROW(1, 2)');
\echo :SQLSTATE

-- chunk_rows must be positive.
SELECT zoned_write('arguments/a.zoned', 'SELECT 1 AS a', chunk_rows => 0);
\echo :SQLSTATE

-- chunk_by must be one expression over the query's columns.
SELECT zoned_write('arguments/a.zoned', 'SELECT 1 AS a', chunk_by => 'b');
\echo :SQLSTATE
SELECT zoned_write('arguments/a.zoned', 'SELECT 1 AS a', chunk_by => 'a, a');
\echo :SQLSTATE
SELECT zoned_write('arguments/a.zoned', 'SELECT 1 AS a', chunk_by => '*');
\echo :SQLSTATE
SELECT zoned_write('arguments/a.zoned', 'SELECT 1 AS a', chunk_by => '');
\echo :SQLSTATE
SELECT zoned_write('arguments/a.zoned', 'SELECT 1 AS a', chunk_by => 'a FROM pg_class');
\echo :SQLSTATE
SELECT zoned_write('arguments/a.zoned', 'SELECT 1 AS a', chunk_by => 'a); DROP SCHEMA zoned; --');
\echo :SQLSTATE

-- None of these left a file behind.
SELECT ls('arguments');

-- Harmless variations are accepted: letter case, spaces, a quoted number, one item without
-- brackets, and a semicolon after the query.
SELECT rows FROM zoned_write('arguments/typed.zoned', ' select 1 as k; ',
    '{"Name": " fine ", " ZONE_LEN": "10", "Aggregates": [" MIN", {"FN": "Bloom", "fpp": "0.1"}],
      "columns": " K"}');
SELECT spec FROM zoned_maps('arguments/typed.zoned');

-- Bad options of a table.
CREATE FOREIGN TABLE f (k int) SERVER zoned OPTIONS (writable 'true');
\echo :SQLSTATE
CREATE FOREIGN TABLE f (k int) SERVER zoned OPTIONS (filename 'a');
\echo :SQLSTATE
CREATE FOREIGN TABLE f (k int) SERVER zoned OPTIONS (file '');
\echo :SQLSTATE
CREATE FOREIGN TABLE f (k int) SERVER zoned OPTIONS (file 'a', writable 'perhaps');
\echo :SQLSTATE
CREATE FOREIGN TABLE f (k int) SERVER zoned OPTIONS (file 'a', writable ' Yes ', maps '[{}]');
\echo :SQLSTATE

-- Bad options of a column.
CREATE FOREIGN TABLE f (k int OPTIONS (file 'a')) SERVER zoned OPTIONS (file 'a');
\echo :SQLSTATE
CREATE FOREIGN TABLE f (k int OPTIONS (missing_null 'on', missing_value '1'))
    SERVER zoned OPTIONS (file 'a');
\echo :SQLSTATE

-- The extension's own server takes no options, since a dump would lose them.
ALTER SERVER zoned OPTIONS (scope 's3://bucket', endpoint 'http://localhost');
\echo :SQLSTATE
ALTER SERVER zoned OPTIONS (directory '/');
\echo :SQLSTATE

-- zoned_fdw.directory must be absolute, and a relative path needs it to be set.
SET zoned_fdw.directory = 'relative';
\echo :SQLSTATE

SET zoned_fdw.directory = '';
SELECT zoned_write('a.zoned', 'SELECT 1');
