-- The record of the files that the database puts under a file table.
\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on
\pset fieldsep ' | '
CALL drop_twins();
CALL shell('mkdir kept kept/days');
SET DateStyle = ISO;

-- The names that INSERT makes up differ from run to run.
CREATE FUNCTION public.plainly(message text) RETURNS text LANGUAGE sql
RETURN regexp_replace(replace(message, current_setting('zoned_fdw.directory') || '/', ''), '\d{8}T[\w.-]*', 'NAME', 'g');

-- The table that holds a file table's record.
CREATE FUNCTION pg_temp.record_of(file_table regclass) RETURNS regclass LANGUAGE sql
RETURN (SELECT to_regclass(option_value) FROM pg_foreign_table, pg_options_to_table(ftoptions)
        WHERE ftrelid = file_table AND option_name = 'storage');

SELECT run_in(schema, $$
    CREATE TABLE sales (day date, id int) PARTITION BY RANGE (day);
    CREATE TABLE sales_old PARTITION OF sales FOR VALUES FROM ('2001-01-01') TO ('2002-01-01');
    CREATE TABLE sales_new PARTITION OF sales FOR VALUES FROM ('2003-01-01') TO (MAXVALUE);
    INSERT INTO sales VALUES ('2001-01-01', 1), ('2001-01-02', 2), ('2003-01-01', 3), ('infinity', 4)$$)
FROM unnest('{heap,zoned}'::text[]) schema;
SELECT attempt($$SELECT zoned_write('kept/taken.zoned', 'SELECT 1')$$, $$SELECT zoned_archive('zoned.sales_old', 'kept/taken.zoned')$$);
SELECT rows FROM zoned_archive('zoned.sales_old', 'kept/old.zoned', '{"name": "given", "zone_len": 1, "aggregates": ["min", "max"]}');
CREATE TABLE heap.sales_days PARTITION OF heap.sales FOR VALUES FROM ('2002-01-01') TO ('2003-01-01');
CREATE FOREIGN TABLE zoned.sales_days PARTITION OF zoned.sales FOR VALUES FROM ('2002-01-01') TO ('2003-01-01')
    SERVER zoned OPTIONS (file 'kept/days', writable 'true');

-- A statement does not see its own rows, but its triggers and later statements do.
CREATE FUNCTION public.count_sales() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    count int;
BEGIN
    EXECUTE 'SELECT count(*) FROM sales' INTO count;
    RAISE NOTICE 'the trigger sees % rows', count;
    RETURN NULL;
END $$;
SELECT * FROM on_both('sales',
    $$DO 'DECLARE r record; BEGIN FOR r IN TABLE sales LOOP INSERT INTO sales VALUES (''2002-01-01'', -r.id); END LOOP; END'$$,
    $$UPDATE sales SET day = '2002-02-02' WHERE id = 3$$,
    'CREATE TRIGGER count AFTER INSERT ON sales FOR EACH ROW EXECUTE FUNCTION count_sales()',
    $$INSERT INTO sales VALUES ('2002-03-03', 5)$$,
    'DROP TRIGGER count ON sales');
BEGIN;
DECLARE early CURSOR FOR SELECT count(*) FROM zoned.sales;
INSERT INTO zoned.sales VALUES ('2002-04-04', 6);
FETCH early;
ROLLBACK;

-- UPDATE and DELETE fail only for a row of a file, also with a generic plan.
SET plan_cache_mode = force_generic_plan;
SELECT statement, outcome FROM on_both('sales',
    $$DO 'DECLARE d date := ''infinity''; BEGIN UPDATE sales SET id = 7 WHERE id = 4 AND day = d; END'$$,
    'UPDATE sales SET id = 8 WHERE id = 7',
    $$DELETE FROM sales WHERE day > now() - interval '1 day'$$);
RESET plan_cache_mode;
SELECT attempt('DELETE FROM zoned.sales WHERE id = 1', 'UPDATE zoned.sales SET id = 0 WHERE id = 5');

-- An overwrite is recorded, keeps the file's maps, and keeps to the partition's bound.
SELECT attempt($$SELECT zoned_write('kept/old.zoned', 'SELECT * FROM zoned.sales WHERE id <> 1', overwrite => true)$$);
SELECT rows FROM zoned_write('kept/days/../old.zoned', 'SELECT * FROM zoned.sales_old WHERE id <> 1', overwrite => true);
DELETE FROM heap.sales WHERE id = 1;
SELECT name, zone_len, columns FROM zoned_maps('kept/old.zoned');
SELECT max(file) AS last FROM zoned_files('zoned.sales_days') \gset
SELECT rows FROM zoned_write(:'last', $$SELECT date '2002-03-03' AS day, 9 AS id$$, overwrite => true);
UPDATE heap.sales SET id = 9 WHERE id = 5;
SELECT * FROM count_where('sales', 'true');

-- Files that others put in the directory come and go freely.
CALL shell(format('cp %s kept/days/theirs.zoned', :'last'));
SELECT count(*) FROM zoned.sales WHERE id = 9;
CALL shell('rm kept/days/theirs.zoned');
SELECT count(*) FROM zoned.sales WHERE id = 9;

-- A recorded file that is missing or damaged fails just the queries that need it.
CALL shell(format('mv %s kept/aside && cp kept/old.zoned kept/old.copy && truncate -s 100 kept/old.zoned', :'last'));
CREATE VIEW spared AS
SELECT query, on_zoned(query), on_zoned(query) = on_heap(query) AS is_right
FROM unnest(ARRAY[$$SELECT count(*) FROM sales WHERE day > now() - interval '1 hour'$$, 'SELECT count(*) FROM sales WHERE id < 0',
                  $$SELECT id FROM sales WHERE day = (SELECT date '2002-02-02')$$]) query;
TABLE spared;
SET parallel_setup_cost = 0;
SET min_parallel_table_scan_size = 0;
TABLE spared;
RESET parallel_setup_cost;
SELECT plainly(attempt('EXPLAIN TABLE zoned.sales', 'TABLE zoned.sales_days', 'TABLE zoned.sales_old'));
SELECT member, plainly(file) FROM zoned_check('zoned.sales') WHERE file IS NOT NULL;

-- So does one that is another version.  zoned_forget() accepts whatever is there.
CALL shell(format('mv kept/old.copy kept/old.zoned && cp $(ls kept/days/* | head -n 1) %s', :'last'));
SELECT plainly(attempt('TABLE zoned.sales_days', $$SELECT zoned_forget('zoned.sales_days', 'none.zoned')$$));
SELECT zoned_forget('zoned.sales_days', :'last');
SELECT count(*) FROM zoned.sales_days;
CALL shell(format('rm %s', :'last'));
SELECT count(*) FROM zoned.sales_days;
DELETE FROM heap.sales WHERE id = 9;

-- A table whose files have no record is spared too, by the planner.
CREATE FOREIGN TABLE zoned.sales_lost PARTITION OF zoned.sales FOR VALUES FROM ('2000-01-01') TO ('2001-01-01')
    SERVER zoned OPTIONS (file 'kept/lost.zoned');
SELECT * FROM count_where('sales', $$day > now() - interval '1 hour'$$);
SELECT attempt('TABLE zoned.sales');

-- That holds while a parallel query runs, too.
CREATE FUNCTION zoned.sold_on(d date) RETURNS bigint LANGUAGE plpgsql STABLE PARALLEL SAFE
    AS $$ BEGIN RETURN (SELECT count(*) FROM zoned.sales WHERE day = (SELECT d)); END $$;
SELECT set_config(name, 'on', false) FROM pg_settings WHERE name IN ('force_parallel_mode', 'debug_parallel_query');
SELECT zoned.sold_on('1990-01-01');
SELECT set_config(name, 'off', false) FROM pg_settings WHERE name IN ('force_parallel_mode', 'debug_parallel_query');
DROP FUNCTION zoned.sold_on;
DROP TABLE zoned.sales_lost;

-- The record goes with a directory that is moved, and with a table that is renamed.
CALL shell('mv kept/days kept/elsewhere');
SELECT plainly(attempt('TABLE zoned.sales'));
ALTER FOREIGN TABLE zoned.sales_days OPTIONS (SET file 'kept/elsewhere');
ALTER TABLE zoned.sales_days RENAME TO sales_2002;
SELECT pg_temp.record_of('zoned.sales_2002') AS record \gset
SELECT count(*) FROM :record WHERE kind = 'n';

-- It cannot go where only some of its files are.
CALL shell('mkdir kept/some && cp $(ls kept/elsewhere/* | head -n 1) kept/some');
SELECT plainly(attempt($$ALTER FOREIGN TABLE zoned.sales_2002 OPTIONS (SET file 'kept/some')$$));
CALL shell('rm -r kept/some');

-- If the files come only afterwards, they are read as others' are.
ALTER FOREIGN TABLE zoned.sales_2002 OPTIONS (SET file 'kept/days');
CALL shell('mv kept/elsewhere kept/days');
SELECT count(*) FROM :record WHERE kind = 'n';
SELECT * FROM count_where('sales', 'true');

-- Without its record, the table reads what is there, and writes nothing until it is claimed.
DROP TABLE :record;
SELECT attempt($$INSERT INTO zoned.sales VALUES ('2002-05-05', 10)$$, $$SELECT zoned_write('kept/days/new.zoned', 'TABLE zoned.sales_2002')$$);
SELECT zoned_claim('zoned.sales');
SELECT pg_temp.record_of('zoned.sales_2002') AS record \gset
SELECT * FROM on_both('sales', $$INSERT INTO sales VALUES ('2002-05-05', 10)$$);
SELECT count(*) FROM :record WHERE kind = 'n';

-- A record lies in the private schema.  It follows its table's owner, and no one else gets rights to it.
CREATE ROLE regress_heir;
BEGIN;
SELECT relname FROM pg_class WHERE relnamespace = 'zoned'::regnamespace ORDER BY 1;
ALTER TABLE zoned.sales_2002 SET SCHEMA public;
ALTER TABLE public.sales_2002 OWNER TO regress_heir;
GRANT SELECT ON ALL TABLES IN SCHEMA _zoned TO PUBLIC;
SELECT relnamespace::regnamespace, relowner::regrole, has_table_privilege('public', oid, 'SELECT')
FROM pg_class WHERE oid = :'record'::regclass;
SELECT count(*) FROM public.sales_2002;
SELECT replace(attempt(
    'ALTER TABLE ' || :'record' || ' SET SCHEMA public',
    $$ALTER TABLE public.sales_2002 OPTIONS (SET storage 'other')$$,
    format($$CREATE FOREIGN TABLE twice (id int) SERVER zoned OPTIONS (file 'kept/days', storage %L)$$, :'record')), :'record', 'RECORD');
DROP TABLE public.sales_2002;
SELECT to_regclass(:'record') IS NULL;
ROLLBACK;
DROP ROLE regress_heir;

-- An INSERT that a publication would miss is refused.
SET client_min_messages = error;
BEGIN;
CREATE PUBLICATION regress_sales FOR TABLE zoned.sales;
SELECT attempt($$INSERT INTO zoned.sales VALUES ('2002-05-05', 11)$$, $$ALTER FOREIGN TABLE zoned.sales_2002 OPTIONS (replicate 'false')$$,
               $$INSERT INTO zoned.sales VALUES ('2002-05-05', 11)$$);
ROLLBACK;

-- EXPLAIN says of a partition only what it has done.
SELECT * FROM explain_text('SELECT * FROM sales WHERE id = 2');

-- zoned_cleanup() reports the files that were written for a table, and that none has now.
SELECT count(*) FROM zoned_cleanup('kept') UNION ALL SELECT count(*) FROM zoned_cleanup('kept/days');
DROP TABLE zoned.sales;
SELECT plainly(file), action FROM zoned_cleanup('kept');
SELECT count(*) FROM zoned_cleanup('kept/days');
CREATE FOREIGN TABLE zoned.rescued (id int) SERVER zoned OPTIONS (file 'kept/*/*.zoned');
SELECT count(*) FROM zoned_cleanup('kept/days');
CALL drop_twins();
