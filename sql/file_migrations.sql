-- Migrations on a parent whose partitions are file tables: one archived, and one writable.
\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on
\pset fieldsep ' | '
CALL drop_twins();
CALL shell('mkdir moved moved/late');
CREATE TYPE public.action AS ENUM ('view', 'export', 'unused');
CREATE TYPE public.couple AS (x int, y int);
CREATE DOMAIN public.quantity AS int;

SELECT run_in(schema, $$
    CREATE TABLE log (id int, qty quantity, email text, n numeric(4,1), act action, pos couple) PARTITION BY RANGE (id);
    CREATE TABLE log_old PARTITION OF log FOR VALUES FROM (0) TO (10);
    CREATE TABLE log_new PARTITION OF log FOR VALUES FROM (20) TO (30);
    INSERT INTO log VALUES (1, -1, 'a@x', 1.5, 'export', (1, 2)), (21, 2, 'b@x', 2, 'view', NULL)$$)
FROM unnest('{heap,zoned}'::text[]) schema;
SELECT rows FROM zoned_archive('zoned.log_old', 'moved/old.zoned');
DROP TABLE zoned.log_old_heap;
CREATE TABLE heap.log_late PARTITION OF heap.log FOR VALUES FROM (10) TO (20);
CREATE FOREIGN TABLE zoned.log_late PARTITION OF zoned.log FOR VALUES FROM (10) TO (20) SERVER zoned
    OPTIONS (file 'moved/late', writable 'true', maps '{"aggregates": ["min", "max"], "columns": ["qty", "email"]}');

-- What would have to change stored values is refused.
SELECT attempt('ALTER TABLE zoned.log ALTER n TYPE float8',
               'ALTER TABLE zoned.log ALTER n TYPE numeric(4,0)',
               'ALTER TABLE zoned.log ADD r float8 DEFAULT random()',
               'ALTER TABLE zoned.log ADD g int GENERATED ALWAYS AS (id * 2) STORED',
               $$ALTER TYPE action RENAME VALUE 'export' TO 'export_v1'$$,
               'ALTER TYPE couple ADD ATTRIBUTE w int');

-- A label that no file has can be renamed, and so can a type.
ALTER TYPE action RENAME VALUE 'unused' TO 'spare';
ALTER TYPE action RENAME TO deed;
SELECT * FROM ask('SELECT act FROM log');

-- Constraints are tested.
SELECT * FROM on_both('log',
    'ALTER TABLE log DROP act, DROP pos',
    $$INSERT INTO log VALUES (11, 3, NULL, 3)$$,
    'ALTER TABLE log ADD CHECK (qty >= 0)',
    'ALTER TABLE log ALTER email SET NOT NULL',
    'ALTER TABLE log ADD required int NOT NULL',
    'ALTER TABLE log ADD CONSTRAINT fine CHECK (qty >= -1), ALTER qty SET NOT NULL');
DROP TABLE heap.log;
SELECT attempt('ALTER DOMAIN quantity ADD CHECK (VALUE >= 0)');
CREATE TABLE heap.log (LIKE zoned.log);
INSERT INTO heap.log TABLE zoned.log;

-- Columns are added, renamed, dropped and widened, with no follow-up and no new file.  A name that
-- is used again does not bring back the old values.
SELECT * FROM on_both('log',
    $$ALTER TABLE log ADD c text, ADD region text DEFAULT 'north'$$,
    'ALTER TABLE log RENAME email TO mail',
    $$INSERT INTO log VALUES (12, 4, 'c@x', 4, 'c', 'south')$$,
    'ALTER TABLE log DROP mail, DROP c, DROP CONSTRAINT IF EXISTS fine',
    'ALTER TABLE log ADD email text, ADD mail int DEFAULT 7',
    $$INSERT INTO log VALUES (13, 5, 5, 'west', 'new@x', 8)$$,
    'ALTER TABLE log RENAME mail TO t; ALTER TABLE log RENAME qty TO mail; ALTER TABLE log RENAME t TO qty',
    $$INSERT INTO log VALUES (14, 6, 6, 'east', NULL, 9)$$,
    'ALTER TABLE log ALTER qty TYPE bigint, ALTER n TYPE numeric(6,2), ALTER region TYPE varchar(5)',
    'ALTER TABLE log ALTER qty TYPE numeric(3,1)',
    'ALTER TABLE log ALTER mail TYPE numeric(1,1)');
SELECT * FROM count_where('log', 'qty = 7', 'mail = 3', 'email IS NULL');
SELECT attname, regexp_replace(attfdwoptions::text, '\d{9,}', 'TIME', 'g')
FROM pg_attribute WHERE attrelid = 'zoned.log_late'::regclass AND attnum > 0 AND NOT attisdropped;
SELECT option_value FROM pg_foreign_table, pg_options_to_table(ftoptions)
WHERE ftrelid = 'zoned.log_late'::regclass AND option_name = 'maps';

-- A file that is written again has the present names, and is read by them.
UPDATE heap.log SET email = 'again', qty = 1 WHERE id = 1;
SELECT rows FROM zoned_write('moved/old.zoned', 'SELECT * FROM log WHERE id < 10', overwrite => true);
SELECT rows FROM zoned_write('moved/merged.zoned', 'TABLE zoned.log_late');
ALTER FOREIGN TABLE zoned.log_late OPTIONS (DROP writable, SET file 'moved/merged.zoned');
SELECT * FROM count_where('log', 'true');

-- A missing_value goes through the cast, as a default does.
SET TimeZone = 'Asia/Tokyo';
SET DateStyle = ISO;
ALTER TABLE zoned.log ADD at timestamp;
ALTER FOREIGN TABLE zoned.log_old ALTER at OPTIONS (missing_value '2026-01-01');
ALTER TABLE zoned.log ALTER at TYPE timestamptz;
SELECT at FROM zoned.log_old;

-- With many labels, the footer does not list them, and the file is read.
SELECT format('CREATE TYPE public.many AS ENUM (%s)', string_agg(quote_literal(n), ', ')) AS sql FROM generate_series(0, 100) n \gset
:sql;
CREATE TABLE labelled AS SELECT (n % 100)::text::many AS c FROM generate_series(1, 1000) n;
CALL twin('labelled');
SELECT attempt($$ALTER TYPE many RENAME VALUE '99' TO 'last'$$, $$ALTER TYPE many RENAME VALUE '100' TO 'last'$$);

-- A file without rows is no obstacle.
CREATE TABLE zoned.log_none PARTITION OF zoned.log FOR VALUES FROM (30) TO (40);
SELECT rows FROM zoned_archive('zoned.log_none', 'moved/none.zoned');

-- A bound is tested when a file gets one, if the file is there.  So is a DEFAULT partition's.
CREATE TABLE zoned.bounded (id int) PARTITION BY RANGE (id);
SELECT attempt(
    $$CREATE FOREIGN TABLE zoned.b1 PARTITION OF zoned.bounded FOR VALUES FROM (0) TO (12) SERVER zoned OPTIONS (file 'moved/merged.zoned')$$,
    $$CREATE FOREIGN TABLE zoned.b1 PARTITION OF zoned.bounded FOR VALUES FROM (0) TO (5) SERVER zoned OPTIONS (file 'moved/soon.zoned')$$,
    $$SELECT zoned_write('moved/soon.zoned', 'SELECT 5 AS id')$$,
    $$ALTER FOREIGN TABLE zoned.b1 OPTIONS (SET file 'moved/merged.zoned')$$,
    $$CREATE FOREIGN TABLE zoned.b2 PARTITION OF zoned.bounded DEFAULT SERVER zoned OPTIONS (file 'moved/merged.zoned')$$,
    'CREATE TABLE zoned.b3 PARTITION OF zoned.bounded FOR VALUES FROM (14) TO (20)',
    'CREATE TABLE zoned.b3 PARTITION OF zoned.bounded FOR VALUES FROM (15) TO (20)');

-- A table that only declares files is still read by name.
CREATE FOREIGN TABLE zoned.declared (id int) SERVER zoned OPTIONS (file 'moved/old.zoned');
ALTER TABLE zoned.declared ADD email text;
TABLE zoned.declared;
ALTER TABLE zoned.declared RENAME email TO region;
TABLE zoned.declared;

-- Each case starts with a table whose one partition is a file.
CREATE PROCEDURE pg_temp.start_over() LANGUAGE plpgsql SET client_min_messages = error AS $$
BEGIN
    DROP TABLE IF EXISTS zoned.t, zoned.t1_heap;
    CALL shell('rm -f moved/t1.zoned moved/t2.zoned');
    CREATE TABLE zoned.t (k int, a text, b text NOT NULL) PARTITION BY RANGE (k);
    CREATE TABLE zoned.t1 PARTITION OF zoned.t FOR VALUES FROM (0) TO (10);
    INSERT INTO zoned.t VALUES (1, 'A', 'B');
END $$;
CREATE FUNCTION pg_temp.overwrite(columns text) RETURNS text
    RETURN format($$SELECT zoned_write('moved/t1.zoned', %L, overwrite => true)$$, 'SELECT ' || columns || ' FROM zoned.t1');
\set fresh 'CALL pg_temp.start_over(); SELECT rows FROM zoned_archive(''zoned.t1'', ''moved/t1.zoned'')'

-- An overwrite that would lose a column, or that the table could never read, is refused.
:fresh;
SELECT attempt(pg_temp.overwrite('k, a'), pg_temp.overwrite('k, a, NULL::text AS b'), pg_temp.overwrite('25::bigint AS k, a, b'),
               'ALTER TABLE zoned.t RENAME a TO a_old', 'ALTER TABLE zoned.t RENAME b TO a', pg_temp.overwrite('k, a'));
TABLE zoned.t;

-- So is a file that has a column under its own name, where column_name gives it another.
:fresh;
ALTER FOREIGN TABLE zoned.t1 ALTER a OPTIONS (column_name 'a2', missing_null 'true');
SELECT rows FROM zoned_write('moved/t2.zoned', 'TABLE zoned.t1');
SELECT attempt(pg_temp.overwrite('*'), $$ALTER FOREIGN TABLE zoned.t1 OPTIONS (SET file 'moved/t2.zoned')$$, pg_temp.overwrite('k, a AS a2, b'));

-- Release 1.0's follow-up to a rename does no harm when the old name is used again, or has been.
:fresh;
ALTER TABLE zoned.t RENAME b TO body;
ALTER FOREIGN TABLE zoned.t1 ALTER body OPTIONS (column_name 'b');
ALTER TABLE zoned.t ADD b text, DROP a;
ALTER TABLE zoned.t ADD a text;
ALTER TABLE zoned.t RENAME a TO mail;
ALTER FOREIGN TABLE zoned.t1 ALTER mail OPTIONS (column_name 'a');
TABLE zoned.t;
SELECT attempt(pg_temp.overwrite('*'));
TABLE zoned.t;

-- A file may get a column's new name before the table does.
:fresh;
ALTER TABLE zoned.t ADD r text DEFAULT 'north';
SELECT attempt(pg_temp.overwrite($$k, a AS first, b, 'south' AS region$$));
ALTER TABLE zoned.t RENAME r TO region;
ALTER TABLE zoned.t RENAME a TO first;
TABLE zoned.t;

-- Dropped values do not come back with a file that the table gets later, unless they are asked for.
:fresh;
SELECT rows FROM zoned_write('moved/t2.zoned', 'TABLE zoned.t1');
ALTER TABLE zoned.t DROP a, ADD a text;
ALTER FOREIGN TABLE zoned.t1 OPTIONS (SET file 'moved/t2.zoned');
TABLE zoned.t;
ALTER FOREIGN TABLE zoned.t1 ALTER a OPTIONS (column_name 'a');
ALTER TABLE zoned.t RENAME a TO wanted;
TABLE zoned.t;

-- As a stored table it can take any migration, and become a file table again.
ALTER TABLE zoned.log DROP at;
SELECT rows FROM zoned_restore('zoned.log_old') UNION ALL SELECT rows FROM zoned_restore('zoned.log_late');
SELECT rows FROM zoned_archive('zoned.log_old');
SELECT * FROM on_both('log', 'ALTER TABLE log ALTER n TYPE float8');
SELECT rows FROM zoned_restore('zoned.log_old');
SELECT rows, heap FROM zoned_archive('zoned.log_old', 'moved/again.zoned');
SELECT * FROM count_where('log', 'true');
CALL drop_twins();
