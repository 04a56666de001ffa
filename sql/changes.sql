-- UPDATE, DELETE and TRUNCATE on stored tables.  Each statement runs on a heap twin too.
\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on
\pset fieldsep ' | '
CALL drop_twins();

-- Runs a statement that has RETURNING on both twins, and gives its rows if they agree.
CREATE FUNCTION public.returned(statement text) RETURNS text LANGUAGE sql
RETURN (SELECT CASE WHEN h = z THEN z ELSE format('DIFFERENT: %s and %s', h, z) END
        FROM on_heap(statement) h, on_zoned(statement) z);

-- The column "n" is each row's number in the file, which has two stretches.
CALL stored_twin('big', 'n int, scattered int, kind text, price numeric',
                 format('maps %L', one_map(1000, 'min', 'max', 'null_count', 'sum')));
INSERT INTO heap.big SELECT n, n * 7919 % 1000, 'kind ' || n % 5, nullif(n % 9, 0) * 0.25 FROM generate_series(0, 39999) n;
INSERT INTO zoned.big TABLE heap.big;
SELECT counter('Zones Answered', 'SELECT sum(n), min(n), count(price) FROM big');

-- A DELETE finds its rows by the maps, and writes no file.  These touch 15 of the 40 zones.
BEGIN;
SELECT * FROM explain_text('DELETE FROM big WHERE n = 3000');
ROLLBACK;
SELECT statement, outcome, new_files FROM on_both('big',
    'DELETE FROM big WHERE n IN (0, 3000, 39999)',
    'DELETE FROM big WHERE n BETWEEN 5000 AND 5999 AND n % 7 = 0',
    'DELETE FROM big WHERE n BETWEEN 8192 AND 16383',
    'DELETE FROM big WHERE n BETWEEN 32700 AND 33100 AND random() < 2',
    'DELETE FROM big WHERE n = 3000');
SELECT rows, deleted_rows, files FROM zoned_tables WHERE zoned_table = 'zoned.big'::regclass;

-- Plain scans leave them out, and a qual that would fail for one never sees it.
SELECT * FROM ask(
    'SELECT n FROM big WHERE n BETWEEN 2998 AND 3002',
    'SELECT n FROM big WHERE n BETWEEN 8190 AND 16385',
    'SELECT n FROM big WHERE n BETWEEN 32699 AND 33101',
    'SELECT n FROM big WHERE n BETWEEN 5000 AND 5020 AND n % 5 < length(kind) - 4',
    'SELECT count(*) FROM big WHERE 100000 / (n - 3000) > 50');

-- So do ordered scans, whose bounds still name them.
SELECT * FROM plans('SELECT n FROM big ORDER BY n LIMIT 3');
SELECT * FROM ask(
    'SELECT n FROM big ORDER BY n LIMIT 3',
    'SELECT n FROM big ORDER BY n DESC LIMIT 3',
    'SELECT n FROM big WHERE n > 8189 ORDER BY n LIMIT 4',
    $$SELECT n FROM (SELECT * FROM big WHERE kind LIKE '%1' ORDER BY scattered, n LIMIT 900) s
      WHERE n BETWEEN 5000 AND 5099 ORDER BY n$$);

-- Statistics answer only for the zones that have lost no row.  count(*) needs none.
SELECT * FROM ask(
    'SELECT sum(n), min(n), max(n), count(price), sum(price) FROM big',
    'SELECT count(*) FROM big',
    'SELECT count(*) FROM big WHERE n >= 3000',
    'SELECT kind, count(*), max(n) FROM big GROUP BY kind');
SELECT counter('Zones Answered', 'SELECT sum(n), min(n), count(price) FROM big'),
       counter('Bytes Read', 'SELECT count(*) FROM big');

-- The planner and ANALYZE count those that are left.
SELECT explain_json('TABLE big', 'COSTS') -> 'Plan Rows', count(*) FROM heap.big;
SET default_statistics_target = 200;
ANALYZE zoned.big;
SELECT reltuples FROM pg_class WHERE oid = 'zoned.big'::regclass;
SELECT bounds[1], bounds[cardinality(bounds)] FROM pg_stats, CAST(histogram_bounds::text AS int[]) bounds
WHERE schemaname = 'zoned' AND tablename = 'big' AND attname = 'n';

-- Many marks in one stretch are gathered into few.
SELECT run_in(schema, 'DO $$BEGIN FOR k IN 100..299 LOOP DELETE FROM big WHERE n = k; END LOOP; END$$')
FROM unnest('{heap,zoned}'::text[]) schema;
SELECT count(*) < 20 FROM zoned.big_zoned WHERE kind = 'd';
SELECT * FROM ask('SELECT count(*), sum(n) FROM big');

-- A DELETE that covers a file reads only a map's directory, and takes the file off the list.
SELECT counter('Bytes Read', 'DELETE FROM big WHERE n >= 0');
SELECT rows, deleted_rows, files FROM zoned_tables WHERE zoned_table = 'zoned.big'::regclass;
SELECT count(*) FROM zoned.big;

-- UPDATE, with joins and RETURNING.  A row that a join meets twice is changed once.
CALL stored_twin('stock', 'id int NOT NULL, gone int, qty int CHECK (qty >= 0), twice int GENERATED ALWAYS AS (qty * 2) STORED');
CREATE TABLE public.deliveries AS VALUES (1, 5), (1, 5), (3, 7);
SELECT * FROM on_both('stock',
    'ALTER TABLE stock DROP gone',
    'INSERT INTO stock SELECT n, 10 FROM generate_series(1, 4) n',
    'UPDATE stock SET qty = qty + 1 WHERE id < 3',
    'UPDATE stock SET qty = qty + column2 FROM deliveries WHERE id = column1',
    'UPDATE stock SET qty = qty - 11',
    'UPDATE stock SET id = NULL WHERE id = 2',
    'UPDATE stock SET qty = (SELECT max(qty) FROM stock) + id',
    'UPDATE stock s SET qty = o.qty FROM stock o WHERE o.id = s.id + 1',
    'DELETE FROM stock USING deliveries WHERE id = column1 AND column2 = 5',
    'DELETE FROM stock WHERE ctid IN (SELECT ctid FROM stock ORDER BY id LIMIT 1)',
    'WITH first AS (DELETE FROM stock WHERE id = 3 RETURNING id) UPDATE stock SET qty = (SELECT count(*) FROM first)');
SELECT returned('INSERT INTO stock VALUES (5, 1), (6, 2), (7, 3) RETURNING *');
SELECT returned('UPDATE stock SET qty = qty + 1 WHERE id > 5 RETURNING stock, twice, tableoid::regclass');
SELECT returned('DELETE FROM stock WHERE id IN (5, 6) RETURNING *, tableoid::regclass');
SELECT * FROM on_both('stock',
    'WITH moved AS (DELETE FROM stock RETURNING id, qty) INSERT INTO stock SELECT id * 10, qty FROM moved',
    'WITH done AS (DELETE FROM stock WHERE id = 40) SELECT');

-- Savepoints, and a cursor that keeps its rows.
BEGIN;
DECLARE early CURSOR FOR TABLE zoned.stock;
UPDATE zoned.stock SET qty = 0;
SAVEPOINT undone;
DELETE FROM zoned.stock;
ROLLBACK TO undone;
TABLE zoned.stock;
FETCH ALL early;
ROLLBACK;

-- Row triggers get the old and the new row, may change or skip it, and see the statement's changes.
CALL stored_twin('watched', 'k int, v int');
CREATE TABLE heap.seen (event text);
CREATE TABLE zoned.seen (event text);
CREATE FUNCTION public.watch() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    total text;
BEGIN
    -- The subtransaction is rolled back, which must not undo what the statement has done so far.
    BEGIN
        EXECUTE 'SELECT count(*) || ''/'' || sum(v) FROM watched' INTO total;
        RAISE division_by_zero;
    EXCEPTION WHEN division_by_zero THEN
    END;
    EXECUTE 'INSERT INTO seen VALUES ($1)' USING concat_ws(' ', TG_WHEN, TG_OP, OLD, NEW, total);
    NEW.v := NEW.v + 100;
    RETURN CASE WHEN OLD.k = 2 THEN NULL WHEN TG_OP = 'DELETE' THEN OLD ELSE NEW END;
END $$;
CREATE FUNCTION public.meddle() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF pg_trigger_depth() = 1 THEN
        EXECUTE 'DELETE FROM watched';
    END IF;
    RETURN OLD;
END $$;
SELECT * FROM on_both('watched',
    'INSERT INTO watched VALUES (1, 1), (2, 2), (3, 3), (4, 4)',
    'CREATE TRIGGER before BEFORE UPDATE OR DELETE ON watched FOR EACH ROW EXECUTE FUNCTION watch()',
    'CREATE TRIGGER after AFTER UPDATE OR DELETE ON watched FOR EACH ROW EXECUTE FUNCTION watch()',
    'DELETE FROM watched WHERE k <> 3',
    'UPDATE watched SET v = 0',
    'DROP TRIGGER before ON watched; DROP TRIGGER after ON watched; INSERT INTO watched VALUES (2, 2)',
    'CREATE TRIGGER meddle BEFORE UPDATE ON watched FOR EACH ROW EXECUTE FUNCTION meddle()');
SELECT on_zoned('TABLE seen') = on_heap('TABLE seen');
TABLE zoned.seen;
SELECT run_in('heap', 'UPDATE watched SET v = 1'), run_in('zoned', 'UPDATE watched SET v = 1') IN ('27000', '40001');

-- A trigger's subtransaction may also be kept, with changes of its own to the table.
CALL stored_twin('tree', 'id int, parent int');
CREATE FUNCTION public.cascade() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE 'DELETE FROM tree WHERE parent = $1' USING OLD.id;
    RETURN NULL;
EXCEPTION WHEN division_by_zero THEN
END $$;
SELECT * FROM on_both('tree',
    'CREATE TRIGGER cascade AFTER DELETE ON tree FOR EACH ROW EXECUTE FUNCTION cascade()',
    'INSERT INTO tree VALUES (1, NULL), (2, 1), (3, 1)',
    'DELETE FROM tree WHERE id = 1',
    'INSERT INTO tree SELECT n, n - 50 FROM generate_series(1, 100) n',
    'DELETE FROM tree WHERE id <= 48');

-- A statement may lock the rows that it changes, as one does that takes jobs from a queue.
CALL stored_twin('jobs', 'id int, state text');
SELECT * FROM on_both('jobs',
    $$INSERT INTO jobs SELECT n, 'new' FROM generate_series(1, 3) n$$,
    $$UPDATE jobs SET state = 'done' WHERE id IN (SELECT id FROM jobs WHERE id = 1 FOR UPDATE)$$,
    'INSERT INTO jobs SELECT id + 10, state FROM jobs WHERE id = 2 FOR SHARE',
    'DELETE FROM jobs WHERE id IN (SELECT id FROM jobs ORDER BY id LIMIT 2 FOR UPDATE SKIP LOCKED)');

-- A cursor that locks keeps its transaction from merging its files, and skips what that has deleted.
BEGIN;
INSERT INTO zoned.jobs VALUES (20);
DECLARE locking CURSOR FOR SELECT id FROM zoned.jobs WHERE id >= 20 OR id = 3 FOR UPDATE;
DO 'BEGIN FOR n IN 1..20 LOOP INSERT INTO zoned.jobs VALUES (-n); END LOOP; END';
DELETE FROM zoned.jobs WHERE id = 3;
FETCH ALL locking;
ROLLBACK;

-- Through a parent, also with a generic plan, a condition on now(), and a policy.
CREATE TABLE heap.events (id int, ts date, owner text) PARTITION BY RANGE (ts);
CREATE TABLE zoned.events (id int, ts date, owner text) PARTITION BY RANGE (ts);
CREATE TABLE heap.events_old (owner text, ts date, id int);
CREATE FOREIGN TABLE zoned.events_old (owner text, ts date, id int) SERVER zoned;
SET DateStyle = ISO;
SET plan_cache_mode = force_generic_plan;
SELECT * FROM on_both('events',
    $$ALTER TABLE events ATTACH PARTITION events_old FOR VALUES FROM (MINVALUE) TO ('2020-01-01')$$,
    $$CREATE TABLE events_new PARTITION OF events FOR VALUES FROM ('2020-01-01') TO (MAXVALUE)$$,
    $$INSERT INTO events VALUES (1, '2019-01-01'), (2, '2019-01-02'), (3, '2021-01-01'), (4, 'infinity')$$,
    $$DELETE FROM events WHERE ts > now() - interval '1 day'$$,
    $$DO 'DECLARE d date := ''2021-01-01''; BEGIN UPDATE events SET id = 5 WHERE id = 3 AND ts = d; END'$$,
    $$UPDATE events SET ts = '2019-06-01', owner = 'me' WHERE id IN (1, 5)$$,
    $$UPDATE events_old SET ts = '2021-01-01'$$);
SELECT attempt($$UPDATE zoned.events SET ts = '2021-01-01' WHERE id = 1$$);
SELECT returned('DELETE FROM events WHERE id = 1 RETURNING *');
RESET plan_cache_mode;

CREATE ROLE regress_clerk;
GRANT USAGE ON SCHEMA heap, zoned TO regress_clerk;
GRANT ALL ON heap.events, zoned.events TO regress_clerk;
SELECT outcome FROM on_both('events', $$ALTER TABLE events ENABLE ROW LEVEL SECURITY; CREATE POLICY mine ON events USING (owner = 'me')$$);
SET ROLE regress_clerk;
SELECT run_in('heap', statement), run_in('zoned', statement)
FROM unnest(ARRAY[$$UPDATE events SET owner = 'you'$$, 'UPDATE events SET id = 6', 'DELETE FROM events']) statement;
RESET ROLE;
SELECT * FROM ask('TABLE events');

-- SELECT ... FOR UPDATE returns its rows, which the transaction can then change.
BEGIN;
SELECT * FROM ask('SELECT e.* FROM events e, stock s WHERE s.id > e.id FOR UPDATE');
SELECT * FROM on_both('events', 'UPDATE events SET id = id + 1');
COMMIT;

-- Constraints and types need hold only for the rows that are left.
SELECT * FROM on_both('events',
    $$INSERT INTO events VALUES (NULL, '2019-01-01', 'too long'), (7, '2019-01-01', 'ok')$$,
    'DELETE FROM events WHERE id IS NULL',
    'ALTER TABLE events ALTER id SET NOT NULL, ADD CHECK (length(owner) < 3)',
    'DROP POLICY mine ON events; ALTER TABLE events ALTER owner TYPE varchar(2)');

-- A change that a publication would miss is refused, but only if there is one.
SET client_min_messages = error;
CREATE PUBLICATION regress_events FOR TABLE zoned.events;
SELECT run_in('zoned', statement) FROM unnest(ARRAY[
    'DELETE FROM events_old WHERE id = 0', 'DELETE FROM events_old', 'UPDATE events_old SET id = 0', 'TRUNCATE events']) statement;
DROP PUBLICATION regress_events;

-- TRUNCATE frees the space at once, and can be rolled back.
BEGIN;
TRUNCATE zoned.events;
SELECT count(*), pg_relation_size('zoned.events_old_zoned') FROM zoned.events;
ROLLBACK;
SELECT * FROM on_both('events', 'SELECT', 'TRUNCATE events', $$INSERT INTO events VALUES (8, '2019-01-01')$$);

DROP TABLE public.deliveries;
CALL drop_twins();
DROP ROLE regress_clerk;
