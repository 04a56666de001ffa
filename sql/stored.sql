-- Tables that are USING zoned: creating, loading, reading and dropping them.
\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on
\pset fieldsep ' | '
CALL drop_twins();

-- A statement for on_both(), which archives the zoned twin's hot rows.
CREATE FUNCTION pg_temp.archive(name text) RETURNS text LANGUAGE sql
RETURN format($$SELECT zoned_archive(%L) WHERE current_schema = 'zoned'$$, name);

CALL stored_twin('log', 'id int NOT NULL, ts timestamptz, note text CHECK (note <> ''bad'')',
                 format('maps => %L', one_map(2000, 'min', 'max', 'null_count', 'bloom')));
SELECT * FROM ask('SELECT count(*) FROM log');

-- A large load adds a file, and the rows of a small one stay hot.  Constraints hold as on a heap.
SELECT * FROM on_both('log',
    $$INSERT INTO log SELECT n, timestamptz '2026-01-01 00:00+00' + n * interval '1 s', md5(n::text)
      FROM generate_series(1, 20000) n$$,
    'INSERT INTO log SELECT * FROM log WHERE false',
    'INSERT INTO log VALUES (0, NULL, NULL)',
    'INSERT INTO log VALUES (1, NULL, NULL), (NULL, NULL, NULL)',
    $$INSERT INTO log VALUES (1, NULL, 'bad')$$,
    $$COPY log (id) FROM PROGRAM 'seq 200001 200003'$$);
SELECT rows, hot_rows, files FROM zoned_tables WHERE zoned_table = 'zoned.log'::regclass;
SELECT * FROM count_where('log', 'id = 7000', $$note = md5('5')$$, 'ts IS NULL', 'id > 200000');
SELECT * FROM ask('SELECT id FROM log ORDER BY id DESC LIMIT 2', 'SELECT min(id), max(id), count(ts) FROM log');
ANALYZE zoned.log;
SELECT reltuples FROM pg_class WHERE oid = 'zoned.log'::regclass;

-- The table is hardly larger than its files.
SELECT pg_total_relation_size('zoned.log') BETWEEN sum(bytes) AND 1.05 * sum(bytes) + 131072 FROM zoned_files('zoned.log');

-- The inspection functions take its files.
SELECT file AS first FROM zoned_files('zoned.log') LIMIT 1 \gset
SELECT :'first' ~ '^stored://zoned.log/\d+$';
SELECT count(zoned_verify(file)) FROM zoned_files('zoned.log');
SELECT name, zones, columns FROM zoned_maps(:'first');
SELECT zone, min, max FROM zoned_zones(:'first', 'map1', 'id') LIMIT 2;
SELECT count(*) > 5 FROM zoned_layout(:'first');
SELECT attempt($$SELECT zoned_verify('stored://zoned.log/99')$$, $$SELECT zoned_verify('stored://zoned.log')$$,
               $$SELECT zoned_verify('stored://heap.log/1')$$);

-- A statement does not see its own rows.  A loop, and a cursor, keep the rows that they began with.
CALL stored_twin('few', 'k int');
SELECT * FROM on_both('few',
    'INSERT INTO few VALUES (1), (2)', pg_temp.archive('few'),
    'INSERT INTO few SELECT k + 10 FROM few',
    'WITH more AS (INSERT INTO few VALUES (20) RETURNING k) INSERT INTO few SELECT count(*) + 100 FROM few, more',
    $$DO 'DECLARE r record; BEGIN FOR r IN TABLE few LOOP INSERT INTO few VALUES (-r.k); END LOOP; END'$$);
BEGIN;
DECLARE early CURSOR FOR SELECT count(*) FROM zoned.few;
INSERT INTO zoned.few SELECT generate_series(1, 10000);
DECLARE later CURSOR FOR SELECT count(*) FROM zoned.few;
SAVEPOINT undone;
INSERT INTO zoned.few SELECT generate_series(1, 20000);
SELECT count(*), (SELECT count(*) FROM zoned_files('zoned.few')) FROM zoned.few;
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
    'INSERT INTO watched VALUES (1), (2)', pg_temp.archive('watched'),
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
SELECT statement, outcome, new_files FROM on_both('log', 'INSERT INTO log SELECT id + 300000, ts, note FROM log');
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
CREATE TABLE zoned.parts_old PARTITION OF zoned.parts FOR VALUES FROM (0) TO (100) USING zoned;
SELECT * FROM on_both('parts',
    'CREATE TABLE parts_new PARTITION OF parts FOR VALUES FROM (100) TO (200)',
    $$INSERT INTO parts VALUES (101, 'new'), (1, 'late'), (102, 'new')$$,
    $$INSERT INTO parts_old VALUES (103, 'outside')$$,
    $$INSERT INTO parts SELECT 3, 'bulk' FROM generate_series(1, 9000)$$,
    'UPDATE parts SET k = 2 WHERE k = 102',
    'UPDATE parts SET k = 103 WHERE k = 3');
DROP TABLE heap.parts, zoned.parts;

-- order_by sorts each file.  Its names may be typed in any case.
CALL stored_twin('sorted', '"Account" int, ts int', $$order_by => ' account , TS desc ',
    maps => '{"name": "fine", "zone_len": 100, "aggregates": ["min", "max"], "columns": "account"}'$$);
SELECT statement, outcome FROM on_both('sorted', 'INSERT INTO sorted SELECT n % 10, n FROM generate_series(1, 10000) n');
SELECT * FROM zoned.sorted LIMIT 2;
SELECT * FROM count_where('sorted', '"Account" = 3');

-- Bad tuning is found when it is set.
CREATE TABLE zoned.bad (k int, j json) USING zoned;
SELECT attempt(VARIADIC ARRAY(SELECT format($$SELECT zoned_set('zoned.bad', %s)$$, o)
FROM unnest(ARRAY[$$order_by => 'nope'$$, $$order_by => 'j'$$, $$order_by => 'k + 1'$$,
                  $$order_by => 'k; DROP TABLE heap.log'$$, $$order_by => 'k LIMIT 1'$$,
                  $$maps => '{"aggregates": "min", "columns": "nope"}'$$,
                  $$maps => '{"aggregates": "sum", "columns": "j"}'$$]) o));

-- A column that no file can hold is refused by name, and the table stays a heap.
CREATE TABLE heap.unfit (k int, names regclass[]);
SELECT attempt($$SELECT zoned_archive('heap.unfit')$$);
SELECT amname FROM pg_class c JOIN pg_am a ON a.oid = relam WHERE c.oid = 'heap.unfit'::regclass;

-- The files lie in the table's tablespace, and follow it.
SET allow_in_place_tablespaces = on;
CREATE TABLESPACE regress_cold LOCATION '';
ALTER TABLE zoned.log SET TABLESPACE regress_cold;
SELECT pg_tablespace_size('regress_cold') > sum(bytes) FROM zoned_files('zoned.log');
ALTER TABLE zoned.log SET TABLESPACE pg_default;
DROP TABLESPACE regress_cold;
SELECT * FROM ask('SELECT count(*), max(note) FROM log');

-- A load stays hot if an index or a trigger must see each row.
CREATE TABLE zoned.watched_load (k int) USING zoned;
CREATE FUNCTION pg_temp.load_after(preparation text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE preparation;
    INSERT INTO zoned.watched_load SELECT generate_series(1, 9000);
    RAISE '% files', (SELECT count(*) FROM zoned_files('zoned.watched_load'));
EXCEPTION WHEN raise_exception THEN
    RETURN SQLERRM;
END $$;
SELECT p, pg_temp.load_after(p) FROM unnest(ARRAY[
    'SELECT', 'CREATE INDEX ON zoned.watched_load (k)',
    'CREATE TABLE heap.keys AS SELECT generate_series(1, 9000) k; ALTER TABLE heap.keys ADD UNIQUE (k); '
    'ALTER TABLE zoned.watched_load ADD FOREIGN KEY (k) REFERENCES heap.keys (k)']) p;

-- With many files, the list alone rules most out: no footer is fetched and no byte is read.
CALL stored_twin('many', 'day date, k int2');
DO $$
BEGIN
    FOR n IN 1..100 LOOP
        INSERT INTO heap.many SELECT date '2026-01-01' + n, nullif(k, 1) FROM generate_series(n, n + 2) k;
        INSERT INTO zoned.many SELECT * FROM heap.many WHERE day = date '2026-01-01' + n;
        PERFORM zoned_archive('zoned.many');
    END LOOP;
END $$;
SELECT * FROM count_where('many', $$day = '2026-02-01'$$, 'k IN (3, 50)', 'k < 5 OR k > 101', 'k <> 50', 'NOT k < 100',
                          'k IS NULL', 'k IS DISTINCT FROM 2', $$day > timestamp '2026-04-10 12:00'$$, 'k = NULL::int');
SELECT * FROM ask('SELECT k FROM many WHERE k < 9 ORDER BY k DESC LIMIT 2');
SELECT counter('Files Pruned', 'SELECT * FROM many WHERE k = 500'), counter('Bytes Read', 'SELECT * FROM many WHERE k = 500');

-- A rollback brings a dropped table back with its files.
BEGIN;
DROP TABLE zoned.log;
ROLLBACK;
SELECT * FROM ask('SELECT count(*) FROM log');

-- The access method cannot go while a table needs it.
SELECT attempt('DROP EXTENSION zoned_fdw') ~ '^2BP01 .*table zoned.log depends on access method zoned';
CALL drop_twins();
