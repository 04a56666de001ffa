-- zoned_set(), zoned_compact(), zoned_maintain(), zoned_tables and zoned_check().
\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on
\pset fieldsep ' | '
CALL drop_twins();
CREATE VIEW sizes AS
SELECT zoned_table, kind, rows, deleted_rows, files, bytes_in_database > 0, bytes_outside > 0 AS outside, hot_rows, needs_compaction
FROM zoned_tables WHERE zoned_table::text LIKE 'zoned.%' ORDER BY zoned_table::text;

-- Each archive makes a file.  Compaction leaves one, in order, and then has nothing to do.
CALL stored_twin('drip', 'k int, t text', $$order_by => 'k DESC'$$);
INSERT INTO heap.drip SELECT n, md5(n::text) FROM generate_series(0, 299) n;
SELECT 'INSERT INTO zoned.drip SELECT * FROM heap.drip WHERE k / 100 = ' || n, $$SELECT rows FROM zoned_archive('zoned.drip')$$
FROM generate_series(0, 2) n \gexec
SELECT outcome FROM on_both('drip', 'DELETE FROM drip WHERE k % 10 = 0', $$UPDATE drip SET t = 'new' WHERE k < 5$$);
TABLE sizes;
SELECT member, files_before, files_after, rows_removed, bytes_freed > 0 FROM zoned_compact('zoned.drip');
SELECT k FROM zoned.drip WHERE t <> 'new' LIMIT 2;
SELECT * FROM zoned_compact('zoned.drip');
SELECT * FROM count_where('drip', 'true');
TABLE sizes;

-- It brings the files in line with new maps or a new order.  A null leaves a setting as it is.
SELECT zoned_set('zoned.drip', maps => '{"name": "given", "zone_len": 10, "aggregates": ["min", "max"]}');
SELECT needs_compaction FROM sizes;
SELECT files_after FROM zoned_compact('zoned.drip');
SELECT name, zone_len FROM zoned_files('zoned.drip'), zoned_maps(file);
SELECT zoned_set('zoned.drip', order_by => 'k');
SELECT files_after FROM zoned_compact('zoned.drip');
SELECT k FROM zoned.drip WHERE t <> 'new' LIMIT 2;

-- A rename needs none, and the inspection functions go by the new name.
SELECT outcome FROM on_both('drip', 'ALTER TABLE drip RENAME k TO key');
SELECT needs_compaction FROM sizes;
SELECT columns, min, max FROM zoned_files('zoned.drip'), zoned_maps(file), zoned_zones(file, 'given', 'key') WHERE zone = 0;
SELECT zoned_verify(file), (SELECT count(*) > 0 FROM zoned_layout(file) line WHERE line ~ 'key') FROM zoned_files('zoned.drip');

-- JSON's null and an empty order go back to the defaults.
SELECT zoned_set('zoned.drip', maps => 'null', order_by => '');
SELECT files_after, _zoned.tuning(member) FROM zoned_compact('zoned.drip');
SELECT name FROM zoned_files('zoned.drip'), zoned_maps(file);
SELECT attempt($$SELECT zoned_set('zoned.drip', order_by => 'nope')$$, $$SELECT zoned_set('zoned.drip', maps => '{"columns": "nope", "aggregates": "min"}')$$,
               'SELECT zoned_set(NULL)');

-- After a compaction and a VACUUM, an erased value is in no file, index or hidden copy, nor is a dropped
-- column's.  Keys that were looked for, and rows that were updated, have left copies.
SET client_min_messages = warning;
CREATE EXTENSION pageinspect SCHEMA heap;
CALL stored_twin('people', 'id int, name text UNIQUE, email text, EXCLUDE (name WITH =)',
                 format('maps => %L', one_map(100, 'min', 'max', 'set')));
CREATE VIEW pages AS
SELECT relkind, oid::regclass::text AS name, block::int
FROM pg_class, generate_series(0, pg_relation_size(oid) / 8192 - 1) block
WHERE oid IN (SELECT unnest(ARRAY[c.oid, reltoastrelid, indexrelid])
              FROM pg_class c JOIN pg_index ON indrelid = c.oid WHERE c.oid = 'zoned.people'::regclass);
CREATE FUNCTION traces(word bytea) RETURNS bigint LANGUAGE sql
RETURN (SELECT count(*) FROM (SELECT * FROM pages WHERE relkind <> 'i' OFFSET 0) p, heap_page_items(get_raw_page(name, block))
        WHERE position(word IN t_data) > 0)
     + (SELECT count(*) FROM (SELECT * FROM pages WHERE relkind = 'i' AND block > 0 OFFSET 0) p, bt_page_items(name, block)
        WHERE position(word IN decode(replace(data, ' ', ''), 'hex')) > 0);
SELECT outcome FROM on_both('people',
    $$INSERT INTO people SELECT n, CASE WHEN n IN (7, 8) THEN '77SECRET' || n ELSE md5(n::text) END, 'x@MAIL' FROM generate_series(1, 3000) n$$);
SELECT rows FROM zoned_archive('zoned.people');
SELECT outcome FROM on_both('people', $$INSERT INTO people SELECT n, md5(n::text) || 'WHOLE' FROM generate_series(-1000, -1) n$$);
SELECT rows FROM zoned_archive('zoned.people');
SELECT outcome FROM on_both('people',
    $$INSERT INTO people VALUES (0, '77SECRET7') ON CONFLICT (name) DO NOTHING$$,
    $$UPDATE people SET email = NULL WHERE id = 8$$,
    'DELETE FROM people WHERE id IN (7, 8) OR id < 0',
    'ALTER TABLE people DROP email');
SELECT traces('SECRET') > 0, traces('MAIL') > 0, traces('WHOLE') > 0;
SELECT member, files_before, files_after, rows_removed FROM zoned_compact('zoned.people');
VACUUM zoned.people;
SELECT traces('SECRET'), traces('MAIL'), traces('WHOLE');
SELECT name, zone_len, columns FROM zoned_files('zoned.people'), zoned_maps(file);
SELECT * FROM count_where('people', 'id = 500');

-- The space is used again.
SELECT pg_table_size('zoned.people') AS size \gset
\set ECHO none
SELECT 'DELETE FROM zoned.people WHERE id = ' || n, $$SELECT FROM zoned_compact('zoned.people')$$, 'VACUUM zoned.people'
FROM generate_series(11, 18) n \gexec
\set ECHO all
SELECT pg_table_size('zoned.people') <= 2 * :size;

-- The old files stay unless the new ones read back as the same rows.  Here a type's output no longer suits its input.
BEGIN;
CREATE TYPE fickle;
CREATE FUNCTION fickle_in(cstring) RETURNS fickle LANGUAGE internal IMMUTABLE STRICT AS 'textin';
CREATE FUNCTION fickle_out(fickle) RETURNS cstring LANGUAGE internal IMMUTABLE STRICT AS 'textout';
CREATE TYPE fickle (INPUT = fickle_in, OUTPUT = fickle_out, LIKE = text);
CREATE TABLE zoned.fickles USING zoned AS SELECT n, 'a'::fickle AS value FROM generate_series(1, 9) n;
SELECT zoned_set('zoned.fickles', order_by => 'n DESC');
CREATE OR REPLACE FUNCTION fickle_out(fickle) RETURNS cstring LANGUAGE internal IMMUTABLE STRICT AS 'byteaout';
SELECT attempt($$SELECT zoned_compact('zoned.fickles')$$);
ROLLBACK;

BEGIN ISOLATION LEVEL REPEATABLE READ;
SELECT attempt($$SELECT zoned_compact('zoned.people')$$, $$SELECT zoned_compact('heap.people')$$);
ROLLBACK;

-- zoned_check() finds nothing in sound tables, and in others each problem.
SELECT count(*) FROM sizes, zoned_check(zoned_table);
BEGIN;
INSERT INTO zoned.people VALUES (NULL, 'nobody'), (0, 'zero');
SELECT rows FROM zoned_archive('zoned.people');
INSERT INTO zoned.people VALUES (500, 'again');
ALTER TABLE zoned.people ADD CONSTRAINT positive CHECK (id > 0) NOT VALID;
CREATE INDEX by_id ON zoned.people (id);
SELECT count(*) FROM zoned_check('zoned.people');
UPDATE pg_constraint SET convalidated = true WHERE conname = 'positive' AND conrelid = 'zoned.people'::regclass;
UPDATE pg_index SET indisunique = true WHERE indexrelid = 'zoned.by_id'::regclass;
UPDATE pg_attribute SET attnotnull = true WHERE attrelid = 'zoned.people'::regclass AND attname = 'id';
SELECT * FROM zoned_check('zoned.people');
ROLLBACK;
DROP TABLE zoned.people, zoned.drip CASCADE;
RESET client_min_messages;

-- A parent with a partition for each of the last six years and this one, and one for the rest.
CREATE PROCEDURE public.make_events(key text, extra text DEFAULT '') LANGUAGE plpgsql AS $$
DECLARE
    start date := date_trunc('year', now());
BEGIN
    EXECUTE format('CREATE TABLE zoned.events (id int, ts %s %s) PARTITION BY RANGE (ts)', key, extra);
    CREATE TABLE zoned.events_rest PARTITION OF zoned.events DEFAULT;
    FOR age IN 0..6 LOOP
        EXECUTE format('CREATE TABLE zoned.events_%s PARTITION OF zoned.events FOR VALUES FROM (%L) TO (%L)',
                       age, start - age * interval '1 year', start - (age - 1) * interval '1 year');
        INSERT INTO zoned.events SELECT n, start - age * interval '1 year' FROM generate_series(1, 10) n;
    END LOOP;
END $$;
CREATE VIEW partitions AS
SELECT string_agg(relname || ':' || amname, ' ' ORDER BY relname) FROM pg_class JOIN pg_am a ON a.oid = relam WHERE relname ~ '^events_\d$';
SET DateStyle = 'SQL, DMY';
CALL make_events('timestamptz');

CALL zoned_maintain('zoned.events', archive_after => '1 year', drop_after => '5 years', dry_run => true);
TABLE partitions;

-- It goes on past a step that fails, keeps what it has done, and fails at the end.  A dry run fails alike.
CREATE VIEW obstacle AS TABLE zoned.events_6;
SET default_transaction_isolation = serializable;
CALL zoned_maintain('zoned.events', archive_after => '4 years', drop_after => '5 years', order_by => 'nope', dry_run => true);
RESET default_transaction_isolation;
CALL zoned_maintain('zoned.events', archive_after => '4 years', offload_after => '5 years', location => 's3://nowhere/', dry_run => true);
CALL zoned_maintain('zoned.events', archive_after => '1 year', drop_after => '5 years', order_by => 'id');
TABLE partitions;
DROP VIEW obstacle;

-- It compacts what needs it, and archives late rows.
DELETE FROM zoned.events WHERE id = 1 AND ts < now() - interval '5 years';
INSERT INTO zoned.events VALUES (11, date_trunc('year', now()) - interval '3 years');
SET default_transaction_isolation = serializable;
CALL zoned_maintain('zoned.events', archive_after => '1 year', drop_after => '5 years');
RESET default_transaction_isolation;
CALL zoned_maintain('zoned.events', archive_after => '1 year', drop_after => '4 years');
CALL zoned_maintain('zoned.events', archive_after => '1 year', drop_after => '4 years');
SELECT count(*), sum(rows) FROM zoned_files('zoned.events');
SELECT member, files_after FROM zoned_compact('zoned.events');

-- pg_monitor may see counts and sizes, and others those of the tables that they may read.
CREATE ROLE regress_watcher;
GRANT USAGE ON SCHEMA heap, zoned TO regress_watcher;
GRANT SELECT ON sizes, zoned.events_2 TO regress_watcher;
SELECT rows FROM zoned_archive('zoned.events_1', 'maintenance.zoned');
SET ROLE regress_watcher;
TABLE sizes;
SELECT attempt($$SELECT zoned_files('zoned.events')$$, $$SELECT zoned_compact('zoned.events_2')$$,
               $$SELECT zoned_check('zoned.events_3')$$);
RESET ROLE;
GRANT pg_monitor TO regress_watcher;
SET ROLE regress_watcher;
TABLE sizes;
SELECT count(*) FROM zoned_files('zoned.events');
RESET ROLE;
DROP TABLE zoned.events;

-- With a target, drop_after deletes its rows by their own times.
CALL make_events('date', ', PRIMARY KEY (id, ts)');
CALL zoned_maintain('zoned.events', archive_after => '3 years', target => 'zoned.history');
ALTER TABLE zoned.events ENABLE ROW LEVEL SECURITY;
CALL zoned_maintain('zoned.events', archive_after => '2 years', target => 'zoned.history', dry_run => true);
ALTER TABLE zoned.events DISABLE ROW LEVEL SECURITY;
CALL zoned_maintain('zoned.events', archive_after => '2 years', drop_after => '5 years', target => 'zoned.history');
TABLE partitions;
TABLE sizes;

-- A target without an order of its own takes the one that it is given, so compaction keeps it.
CALL zoned_maintain('zoned.events', archive_after => '1 year', target => 'zoned.history', order_by => 'id DESC');
SELECT _zoned.tuning('zoned.history') ->> 'order_by';
SELECT id FROM zoned.history LIMIT 3;

SELECT attempt($$CALL zoned_maintain('zoned.history', archive_after => '1 day')$$, $$CALL zoned_maintain('zoned.events', drop_after => '1 year ago')$$,
               'CALL zoned_maintain(NULL)');
CALL drop_twins();
DROP ROLE regress_watcher;
