-- Bad arguments and options get an error that names the cause, before any row is read.
\pset format unaligned
\pset tuples_only on
CALL shell('mkdir arguments');
CREATE FUNCTION with_maps(VARIADIC maps text[]) RETURNS SETOF text LANGUAGE sql AS $$
    SELECT attempt(format($q$SELECT zoned_write('arguments/a.zoned', 'SELECT 1 / (k - k) AS k, point(k, k) AS p, 1 AS "Ab", 2 AS "aB" FROM generate_series(1, 2) k', %L)$q$, m))
    FROM unnest(maps) m $$;

SELECT with_maps(
    '[{"zone_length": 5, "aggregates": ["min"]}]',
    '[{"aggregates": ["median"]}]',
    '[{"aggregates": ["min"], "columns": ["kk"]}]',
    '[{"aggregates": ["min"], "columns": ["ab"]}]',
    '[{"aggregates": ["min"], "columns": ["p"]}]',
    '[{"aggregates": ["min"], "columns": []}]',
    '[{"aggregates": ["min"], "zone_len": 0}]',
    '[{"aggregates": ["min"], "zone_len": 1.5}]',
    '[{"aggregates": ["min"], "zone_len": "many"}]',
    '[{"aggregates": []}]',
    '[{"aggregates": [{"fpp": 0.1}]}]',
    '[{"aggregates": [{"fn": "bloom", "fpp": 1}]}]',
    '[{"aggregates": [{"fn": "min", "fpp": 0.1}]}]',
    '[{"aggregates": [{"fn": "set", "max_values": 0}]}]',
    '[{"aggregates": [{"fn": "tokens", "opclass": "int4_ops"}]}]',
    '[{"name": "a", "aggregates": ["min"]}, {"name": "a", "aggregates": ["max"]}]',
    '[{"name": "", "aggregates": ["min"]}]',
    '["min"]',
    'null');

SELECT attempt(
    $$SELECT zoned_write(NULL, 'SELECT 1')$$,
    $$SELECT zoned_write('', 'SELECT 1')$$,
    $$SELECT zoned_write('arguments', 'SELECT 1')$$,
    $$SELECT zoned_write('nowhere/a.zoned', 'SELECT 1')$$,
    $$SELECT zoned_write('arguments/a.zoned', '')$$,
    $$SELECT zoned_write('arguments/a.zoned', 'SELECT 1; SELECT 2')$$,
    $$SELECT zoned_write('arguments/a.zoned', 'SELECT 1 INTO other')$$,
    $$SELECT zoned_write('arguments/a.zoned', 'DROP SCHEMA zoned')$$,
    $$SELECT zoned_write('arguments/a.zoned', 'SELECT 1 AS a, 2 AS a')$$,
    $$SELECT zoned_write('arguments/a.zoned', 'SELECT ROW(1, 2)')$$,
    $$SELECT zoned_write('arguments/a.zoned', 'SELECT 1 AS a', chunk_rows => 0)$$,
    $$SELECT zoned_write('arguments/a.zoned', 'SELECT 1 AS a', chunk_by => 'b')$$,
    $$SELECT zoned_write('arguments/a.zoned', 'SELECT 1 AS a', chunk_by => 'a, a')$$,
    $$SELECT zoned_write('arguments/a.zoned', 'SELECT 1 AS a', chunk_by => '*')$$,
    $$SELECT zoned_write('arguments/a.zoned', 'SELECT 1 AS a', chunk_by => '')$$,
    $$SELECT zoned_write('arguments/a.zoned', 'SELECT 1 AS a', chunk_by => 'a FROM pg_class')$$,
    $$SELECT zoned_write('arguments/a.zoned', 'SELECT 1 AS a', chunk_by => 'a); DROP SCHEMA zoned; --')$$);
SELECT ls('arguments');

-- As people type it: letter case, spaces, a quoted number, one item without brackets, a semicolon.
SELECT rows FROM zoned_write('arguments/typed.zoned', ' select 1 as k; ',
    '{"Name": " fine ", " ZONE_LEN": "10", "Aggregates": [" MIN", {"FN": "Bloom", "fpp": "0.1"}], "columns": " K"}');
SELECT spec FROM zoned_maps('arguments/typed.zoned');

SELECT attempt(
    $$CREATE FOREIGN TABLE f (k int) SERVER zoned$$,
    $$CREATE FOREIGN TABLE f (k int) SERVER zoned OPTIONS (filename 'a')$$,
    $$CREATE FOREIGN TABLE f (k int) SERVER zoned OPTIONS (file '')$$,
    $$CREATE FOREIGN TABLE f (k int) SERVER zoned OPTIONS (file 'a', writable 'perhaps')$$,
    $$CREATE FOREIGN TABLE f (k int) SERVER zoned OPTIONS (file 'a', writable ' Yes ', maps '[{}]')$$,
    $$CREATE FOREIGN TABLE f (k int OPTIONS (file 'a')) SERVER zoned OPTIONS (file 'a')$$,
    $$CREATE FOREIGN TABLE f (k int OPTIONS (missing_null 'on', missing_value '1')) SERVER zoned OPTIONS (file 'a')$$,
    $$ALTER SERVER zoned OPTIONS (directory '/')$$,
    $$SET zoned_fdw.directory = 'relative'$$);

SET zoned_fdw.directory = '';
SELECT zoned_write('a.zoned', 'SELECT 1');
