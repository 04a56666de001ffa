-- Merging of small files, zoned_compact(), zoned_maintain(), zoned_tables and zoned_check().
\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on
\pset fieldsep ' | '
CALL drop_twins();
CREATE VIEW sizes AS
SELECT zoned_table, kind, rows, deleted_rows, files, bytes_in_database > 0, bytes_outside > 0 AS outside
FROM zoned_tables WHERE zoned_table::text LIKE 'zoned.%' ORDER BY zoned_table::text;

-- Small inserts leave few files, whether each is a transaction or all are one.
CALL stored_twin('drip', 'k int, t text', $$order_by 'k DESC'$$);
DO $$
BEGIN
    FOR n IN 1..500 LOOP
        INSERT INTO zoned.drip VALUES (n, md5(n::text));
        DELETE FROM zoned.drip WHERE k = n - 3 AND k % 10 = 0;
        COMMIT;
    END LOOP;
END $$;
SELECT sum(rows), count(*) < 12 FROM zoned_files('zoned.drip');
BEGIN;
DECLARE early CURSOR FOR SELECT count(*) FROM zoned.drip;
DO $$
BEGIN
    FOR n IN 501..1000 LOOP
        BEGIN
            INSERT INTO zoned.drip VALUES (n, md5(n::text));
            PERFORM 1 / (n % 10);
        EXCEPTION WHEN division_by_zero THEN
        END;
    END LOOP;
END $$;
SELECT sum(rows), count(*) < 24 FROM zoned_files('zoned.drip');
FETCH early;
COMMIT;
INSERT INTO heap.drip SELECT n, md5(n::text) FROM generate_series(1, 1000) n WHERE n % 10 > 0 OR n = 500;
SELECT * FROM count_where('drip', 'true');

-- An UPDATE keeps its rows where it found them, although its trigger inserts others.
CREATE FUNCTION public.insert_another() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE 'INSERT INTO drip VALUES ($1)' USING -OLD.k;
    RETURN NEW;
END $$;
SELECT outcome FROM on_both('drip', $$
    INSERT INTO drip SELECT generate_series(2001, 2020);
    CREATE TRIGGER another BEFORE UPDATE ON drip FOR EACH ROW EXECUTE FUNCTION insert_another();
    UPDATE drip SET t = 'new' WHERE k > 2000$$);

-- Compaction leaves one file, in order, and then has nothing to do.
SELECT member, files_after FROM zoned_compact('zoned.drip');
SELECT k FROM zoned.drip LIMIT 2;
SELECT * FROM zoned_compact('zoned.drip');
SELECT * FROM count_where('drip', 'true');

-- After it and a VACUUM, an erased value is nowhere in the storage, nor is a dropped column's.
CALL stored_twin('people', 'id int, name text, email text', format('maps %L', one_map(100, 'min', 'max', 'set')));
CREATE FUNCTION public.traces(word bytea) RETURNS bigint LANGUAGE sql
RETURN (SELECT count(*) FROM zoned.people_zoned WHERE position(word IN data) > 0);
SELECT outcome FROM on_both('people',
    $$INSERT INTO people SELECT n, CASE n WHEN 7 THEN 'zzSECRET' ELSE md5(n::text) END, 'x@MAIL' FROM generate_series(1, 20000) n$$,
    $$INSERT INTO people SELECT n, md5(n::text) || 'WHOLE' FROM generate_series(-20000, -1) n$$,
    $$INSERT INTO people VALUES (7, 'zzSECRET'), (0, 'last')$$,
    'DELETE FROM people WHERE id = 7 OR id < 0',
    'ALTER TABLE people DROP email');
SELECT traces('SECRET') > 0, traces('MAIL') > 0, traces('WHOLE') > 0;
SELECT member, files_before, files_after, rows_removed FROM zoned_compact('zoned.people');
SELECT traces('SECRET'), traces('MAIL'), traces('WHOLE');
SELECT name, zone_len, columns FROM zoned_files('zoned.people'), zoned_maps(file);
SELECT * FROM count_where('people', 'id = 5000');
SELECT id FROM zoned.people OFFSET 19998;

-- The space is used again.
SELECT pg_relation_size('zoned.people_zoned') AS size \gset
SELECT 'VACUUM zoned.people_zoned', 'DELETE FROM zoned.people WHERE id = ' || n, $$SELECT FROM zoned_compact('zoned.people')$$
FROM generate_series(11, 14) n \gexec
SELECT pg_relation_size('zoned.people_zoned') <= :size;

BEGIN ISOLATION LEVEL REPEATABLE READ;
SELECT attempt($$SELECT zoned_compact('zoned.people')$$, $$SELECT zoned_compact('heap.people')$$);
ROLLBACK;

-- zoned_check() finds nothing in sound tables, and in others each problem.
SELECT count(*) FROM sizes, zoned_check(zoned_table);
BEGIN;
INSERT INTO zoned.people SELECT n % 50, 'again' FROM generate_series(1, 40) n;
ALTER EVENT TRIGGER zoned_ddl_end DISABLE;
ALTER TABLE zoned.people ADD CONSTRAINT positive CHECK (id > 0), OPTIONS (unique_key 'name');
SELECT * FROM zoned_check('zoned.people');
ALTER TABLE zoned.people_zoned DISABLE TRIGGER zoned_guard;
UPDATE zoned.people_zoned SET data = set_byte(data, 20, get_byte(data, 20) # 1) WHERE kind IN ('p', 'f') AND number = 0;
SET LOCAL zoned_fdw.footer_cache_size = 0;
SELECT count(DISTINCT file) FROM zoned_check('zoned.people');
DROP TABLE zoned.people_zoned CASCADE;
SELECT * FROM zoned_check('zoned.people');
TABLE sizes;
ROLLBACK;
DROP FUNCTION traces;
DROP FOREIGN TABLE zoned.people, zoned.drip;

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
SELECT string_agg(relname || ':' || relkind::text, ' ' ORDER BY relname) FROM pg_class WHERE relname ~ '^events_\d$';
SET DateStyle = 'SQL, DMY';
CALL make_events('timestamptz');

CALL zoned_maintain('zoned.events', archive_after => '1 year', drop_after => '5 years', dry_run => true);
TABLE partitions;

-- It goes on past a step that fails, keeps what it has done, and fails at the end.
CREATE VIEW obstacle AS TABLE zoned.events_4;
CALL zoned_maintain('zoned.events', archive_after => '1 year', drop_after => '5 years', order_by => 'id');
TABLE partitions;
DROP VIEW obstacle;
DELETE FROM zoned.events WHERE id = 1 AND ts < now() - interval '5 years';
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
CALL zoned_maintain('zoned.events', archive_after => '2 years', drop_after => '5 years', target => 'zoned.history');
TABLE partitions;
TABLE sizes;

-- A target without maps or an order of its own takes those that it is given, so compaction keeps them.
CALL zoned_maintain('zoned.events', archive_after => '1 year', target => 'zoned.history', order_by => 'id DESC',
                    maps => '{"name": "given", "aggregates": ["min", "max"]}');
SELECT option_name FROM pg_foreign_table, pg_options_to_table(ftoptions) WHERE ftrelid = 'zoned.history'::regclass ORDER BY 1;
SELECT id FROM zoned.history LIMIT 3;

SELECT attempt($$CALL zoned_maintain('zoned.history')$$, $$CALL zoned_maintain('zoned.events', drop_after => '1 year ago')$$,
               'CALL zoned_maintain(NULL)');
CALL drop_twins();
DROP ROLE regress_watcher;
