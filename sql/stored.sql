-- Stored tables: creating, filling, reading and dropping them, and their options.
\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on
\pset fieldsep ' | '
CALL drop_twins();

-- A table without the option "file" gets a storage, and each column a name for life.
CALL stored_twin('log', 'id int NOT NULL, ts timestamptz, note text CHECK (note <> ''bad'')',
                 format('maps %L', one_map(2000, 'min', 'max', 'null_count', 'bloom')));
SELECT ftoptions[2:] FROM pg_foreign_table WHERE ftrelid = 'zoned.log'::regclass;
SELECT attname, attfdwoptions FROM pg_attribute WHERE attrelid = 'zoned.log'::regclass AND attnum > 0;
SELECT * FROM ask('SELECT count(*) FROM log');

-- Each statement that has rows adds one file.  Constraints hold as on a heap.
SELECT * FROM on_both('log',
    $$INSERT INTO log SELECT n, timestamptz '2026-01-01 00:00+00' + n * interval '1 s', md5(n::text)
      FROM generate_series(1, 20000) n$$,
    'INSERT INTO log SELECT * FROM log WHERE false',
    'INSERT INTO log VALUES (0, NULL, NULL)',
    'INSERT INTO log VALUES (1, NULL, NULL), (NULL, NULL, NULL)',
    $$INSERT INTO log VALUES (1, NULL, 'bad')$$,
    $$COPY log (id) FROM PROGRAM 'seq 200001 200003'$$);
SELECT rows FROM zoned_files('zoned.log');
SELECT * FROM count_where('log', 'id = 7000', $$note = md5('5')$$, 'ts IS NULL', 'id > 200000');
SELECT * FROM ask('SELECT id FROM log ORDER BY id DESC LIMIT 2', 'SELECT min(id), max(id), count(ts) FROM log');
ANALYZE zoned.log;
SELECT reltuples FROM pg_class WHERE oid = 'zoned.log'::regclass;

-- The storage is hardly larger than the files.
SELECT pg_total_relation_size('zoned.log_zoned') < 1.05 * sum(bytes) + 65536 FROM zoned_files('zoned.log');

-- The inspection functions take its files.
SELECT file AS first FROM zoned_files('zoned.log') LIMIT 1 \gset
SELECT :'first' ~ '^stored://zoned.log/\d+$';
SELECT count(zoned_verify(file)) FROM zoned_files('zoned.log');
SELECT name, zones, columns FROM zoned_maps(:'first');
SELECT zone, min, max FROM zoned_zones(:'first', 'map1', 'id') LIMIT 2;
SELECT count(*) > 5 FROM zoned_layout(:'first');
SELECT attempt($$SELECT zoned_verify('stored://zoned.log/1')$$, $$SELECT zoned_verify('stored://zoned.log')$$,
               $$SELECT zoned_verify('stored://heap.log/1')$$);

-- A statement does not see its own rows.  A loop, and a cursor, keep the rows that they began with.
CALL stored_twin('few', 'k int');
SELECT * FROM on_both('few',
    'INSERT INTO few VALUES (1), (2)',
    'INSERT INTO few SELECT k + 10 FROM few',
    'WITH more AS (INSERT INTO few VALUES (20) RETURNING k) INSERT INTO few SELECT count(*) + 100 FROM few, more',
    $$DO 'DECLARE r record; BEGIN FOR r IN TABLE few LOOP INSERT INTO few VALUES (-r.k); END LOOP; END'$$);
BEGIN;
DECLARE early CURSOR FOR SELECT count(*) FROM zoned.few;
INSERT INTO zoned.few VALUES (7);
DECLARE later CURSOR FOR SELECT count(*) FROM zoned.few;
SAVEPOINT undone;
INSERT INTO zoned.few VALUES (8), (9);
SELECT count(*) FROM zoned.few;
ROLLBACK TO undone;
FETCH early;
FETCH later;
SELECT count(*) FROM zoned.few;
ROLLBACK;
SELECT * FROM ask('SELECT count(*) FROM few');

-- Triggers see what they would on a heap.  Each notes the count of rows in the table "seen".
CREATE TABLE heap.seen (k int, event text, rows bigint);
CREATE TABLE zoned.seen (k int, event text, rows bigint);
CALL stored_twin('watched', 'k int');
CREATE FUNCTION public.note_count() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    rows bigint;
BEGIN
    -- The count is taken in a subtransaction that is rolled back.  That must not lose the rows.
    BEGIN
        EXECUTE 'SELECT count(*) FROM watched' INTO rows;
        RAISE division_by_zero;
    EXCEPTION WHEN division_by_zero THEN
    END;
    EXECUTE 'INSERT INTO seen VALUES ($1, $2, $3)' USING NEW.k, TG_WHEN || ' ' || TG_LEVEL, rows;
    RETURN NEW;
END $$;
SELECT * FROM on_both('watched',
    'CREATE TRIGGER after_row AFTER INSERT ON watched FOR EACH ROW EXECUTE FUNCTION note_count()',
    'CREATE TRIGGER after_all AFTER INSERT ON watched EXECUTE FUNCTION note_count()',
    'INSERT INTO watched VALUES (1), (2)',
    $$COPY watched FROM PROGRAM 'seq 3 4'$$,
    'CREATE TRIGGER before_row BEFORE INSERT ON watched FOR EACH ROW EXECUTE FUNCTION note_count()',
    'INSERT INTO watched VALUES (5), (6)',
    $$COPY watched FROM PROGRAM 'seq 7 8'$$,
    'INSERT INTO watched SELECT 1 / (10 - n) FROM generate_series(8, 10) n');
SELECT on_zoned('TABLE seen') = on_heap('TABLE seen');
SELECT * FROM zoned.seen WHERE k IN (2, 4, 8) OR k IS NULL;

-- So do parallel workers, in the transaction that wrote the rows and in a trigger of the statement.
BEGIN;
SET LOCAL parallel_setup_cost = 0;
SET LOCAL parallel_tuple_cost = 0;
SET LOCAL min_parallel_table_scan_size = 0;
SET LOCAL parallel_leader_participation = off;
SELECT statement, outcome FROM on_both('log', 'INSERT INTO log SELECT id + 300000, ts, note FROM log');
SELECT * FROM plans('SELECT sum(id % 7) FROM log');
SELECT * FROM ask('SELECT sum(id % 7) FROM log');
CREATE FUNCTION public.sum_of_log() RETURNS bigint LANGUAGE sql PARALLEL SAFE STABLE
AS 'SELECT sum(id % 7) FROM zoned.log';
CREATE FUNCTION public.raise_sum() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    total bigint;
BEGIN
    total := max(sum_of_log()) FROM heap.few WHERE k = 1;
    RAISE NOTICE 'sum %', total;
    RETURN NULL;
END $$;
CREATE TRIGGER after_all AFTER INSERT ON zoned.log EXECUTE FUNCTION raise_sum();
INSERT INTO zoned.log VALUES (5);
ROLLBACK;

-- Rows are routed to stored partitions, also by an UPDATE, and a partition keeps to its bound.
CREATE TABLE heap.parts (k int, v text) PARTITION BY RANGE (k);
CREATE TABLE heap.parts_old PARTITION OF heap.parts FOR VALUES FROM (0) TO (100);
CREATE TABLE zoned.parts (k int, v text) PARTITION BY RANGE (k);
CREATE FOREIGN TABLE zoned.parts_old PARTITION OF zoned.parts FOR VALUES FROM (0) TO (100) SERVER zoned;
SELECT * FROM on_both('parts',
    'CREATE TABLE parts_new PARTITION OF parts FOR VALUES FROM (100) TO (200)',
    $$INSERT INTO parts VALUES (101, 'new'), (1, 'late'), (102, 'new')$$,
    $$INSERT INTO parts_old VALUES (103, 'outside')$$,
    'UPDATE parts SET k = 2 WHERE k = 102');
DROP TABLE heap.parts, zoned.parts;

-- order_by sorts each file.  Its names may be typed in any case.
CALL stored_twin('sorted', '"Account" int, ts int', $$order_by ' account , TS desc ',
    maps '{"name": "fine", "zone_len": 100, "aggregates": ["min", "max"], "columns": "account"}'$$);
SELECT statement, outcome FROM on_both('sorted', 'INSERT INTO sorted SELECT n % 10, n FROM generate_series(1, 1000) n');
SELECT * FROM zoned.sorted LIMIT 2;
SELECT * FROM count_where('sorted', '"Account" = 3');

-- Bad options are found when they are set.
SELECT attempt(VARIADIC ARRAY(SELECT format('CREATE FOREIGN TABLE zoned.bad (k int, j json) SERVER zoned OPTIONS (%s)', o)
FROM unnest(ARRAY[$$order_by 'nope'$$, $$order_by 'j'$$, $$order_by 'k + 1'$$, $$order_by ''$$,
                  $$order_by 'k; DROP TABLE heap.log'$$, $$order_by 'k LIMIT 1'$$,
                  $$maps '{"aggregates": "min", "columns": "nope"}'$$, $$maps '{"aggregates": "sum", "columns": "j"}'$$,
                  $$tablespace 'nowhere'$$, $$replicate 'maybe'$$, $$file 'a.zoned', order_by 'k'$$,
                  $$storage 'log_zoned'$$]) o));
SELECT attempt($$ALTER FOREIGN TABLE zoned.sorted OPTIONS (SET order_by 'nope')$$,
               'CREATE FOREIGN TABLE zoned.bad (k regclass[]) SERVER zoned');

-- tablespace says where the storage lies.
SET allow_in_place_tablespaces = on;
CREATE TABLESPACE regress_cold LOCATION '';
CREATE FOREIGN TABLE zoned.cold (k int) SERVER zoned OPTIONS (tablespace 'Regress_Cold');
INSERT INTO zoned.cold VALUES (1);
CREATE VIEW in_cold AS
SELECT string_agg(relname, ' ' ORDER BY relname)
FROM pg_class JOIN pg_tablespace t ON t.oid = reltablespace WHERE spcname = 'regress_cold' AND relname !~ '^pg_toast';
TABLE in_cold;
ALTER FOREIGN TABLE zoned.cold OPTIONS (DROP tablespace);
TABLE in_cold;
TABLE zoned.cold;
DROP VIEW in_cold;
DROP TABLESPACE regress_cold;

-- A change that a publication would miss is refused, unless the option allows it.
CREATE TABLE zoned.published (k int) PARTITION BY RANGE (k);
CREATE FOREIGN TABLE zoned.published_old PARTITION OF zoned.published DEFAULT SERVER zoned;
SET client_min_messages = error;
CREATE PUBLICATION regress_parent FOR TABLE zoned.published;
SELECT attempt('INSERT INTO zoned.published VALUES (1)', 'INSERT INTO zoned.published_old VALUES (1)',
               'INSERT INTO zoned.cold VALUES (2)');
ALTER FOREIGN TABLE zoned.published_old OPTIONS (replicate 'false');
SELECT attempt('INSERT INTO zoned.published VALUES (1)');
CREATE PUBLICATION regress_all FOR ALL TABLES;
SELECT attempt('INSERT INTO zoned.cold VALUES (3)');
DROP PUBLICATION regress_parent, regress_all;
RESET client_min_messages;

-- With many files, the list alone rules most out: no footer is fetched and no byte is read.
CALL stored_twin('many', 'day date, k int2');
SET zoned_fdw.enable_merge = off;
DO $$
BEGIN
    FOR n IN 1..100 LOOP
        INSERT INTO heap.many SELECT date '2026-01-01' + n, nullif(k, 1) FROM generate_series(n, n + 2) k;
        INSERT INTO zoned.many SELECT * FROM heap.many WHERE day = date '2026-01-01' + n;
    END LOOP;
END $$;
SELECT outcome FROM on_both('many', 'ALTER TABLE many ALTER k TYPE bigint');
SELECT * FROM count_where('many', $$day = '2026-02-01'$$, 'k IN (3, 50)', 'k < 5 OR k > 101', 'k <> 50', 'NOT k < 100',
                          'k IS NULL', 'k IS DISTINCT FROM 2', $$day > timestamp '2026-04-10 12:00'$$, 'k = NULL::int');
SELECT * FROM ask('SELECT k FROM many WHERE k < 9 ORDER BY k DESC LIMIT 2');
SELECT counter('Files Pruned', 'SELECT * FROM many WHERE k = 500'), counter('Bytes Read', 'SELECT * FROM many WHERE k = 500');

-- Another event trigger may give new tables an owner.
CREATE FUNCTION give_away() RETURNS event_trigger LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE (SELECT format('ALTER TABLE %s OWNER TO pg_monitor', object_identity)
             FROM pg_event_trigger_ddl_commands() WHERE object_type = 'table');
END $$;
BEGIN;
CREATE EVENT TRIGGER give_away ON ddl_command_end WHEN TAG IN ('CREATE TABLE') EXECUTE FUNCTION give_away();
CREATE FOREIGN TABLE zoned.kept (k int) SERVER zoned;
INSERT INTO zoned.kept VALUES (1) RETURNING k;
ROLLBACK;

-- A temporary table has a temporary storage.
CREATE FOREIGN TABLE pg_temp.passing (k int) SERVER zoned;
INSERT INTO passing VALUES (1);
TABLE passing;
DISCARD TEMP;

-- DROP takes the storage along, and a rollback brings both back.
BEGIN;
DROP FOREIGN TABLE zoned.log;
SELECT to_regclass('zoned.log_zoned') IS NULL;
ROLLBACK;
SELECT * FROM ask('SELECT count(*) FROM log');

-- DROP TABLE does too.  The same plan then still drops a heap.
CREATE FUNCTION drop_passing() RETURNS void LANGUAGE plpgsql AS 'BEGIN DROP TABLE IF EXISTS passing, absent; END';
CREATE FOREIGN TABLE passing (k int) SERVER zoned;
SELECT drop_passing();
CREATE TABLE passing (k int);
SELECT drop_passing();
SELECT to_regclass('passing') IS NULL;
CALL drop_twins();
SELECT count(*) FROM pg_class WHERE relname LIKE '%\_zoned';
