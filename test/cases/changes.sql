-- changes/a ctid stays with its row
CREATE TABLE t (n int) PARTITION BY RANGE (n); CREATE TABLE t1 PARTITION OF t DEFAULT
z: SELECT zoned_archive('t1')
INSERT INTO t VALUES (1)
INSERT INTO t VALUES (2), (3), (4)
BEGIN; CREATE TEMP TABLE found AS SELECT n, ctid AS place FROM t1 WHERE n < 3
DELETE FROM t1 WHERE ctid = (SELECT place FROM found WHERE n = 1)
DELETE FROM t1 WHERE ctid = (SELECT place FROM found WHERE n = 2); COMMIT
TABLE t

-- changes/a whole row in a joined UPDATE
CREATE TABLE t (id int, v int) PARTITION BY RANGE (id); CREATE TABLE t1 PARTITION OF t DEFAULT
INSERT INTO t SELECT n, 0 FROM generate_series(1, 100) n; CREATE TABLE u AS SELECT 5 id
z: SELECT zoned_archive('t1')
UPDATE t SET v = 1 FROM u WHERE length(t::text) = u.id RETURNING t.id
DELETE FROM t1 USING u WHERE length(t1::text) = u.id RETURNING t1.id

-- changes/emptying and filling again in one transaction
CREATE TABLE t (id int PRIMARY KEY, load text)
INSERT INTO t SELECT n, 'first' FROM generate_series(1, 5000) n
z: SELECT zoned_archive('t')
BEGIN; DELETE FROM t WHERE id <= 10; SAVEPOINT s; TRUNCATE t; INSERT INTO t SELECT n, 'undone' FROM generate_series(1, 70) n; SELECT count(*) FROM t
ROLLBACK TO s; INSERT INTO t VALUES (5, 'kept'); COMMIT
A: SELECT load, count(*), sum(id) FROM t GROUP BY 1
INSERT INTO t VALUES (50, 'twice')
BEGIN; INSERT INTO t VALUES (6000, 'gone'); TRUNCATE t; INSERT INTO t VALUES (50, 'gone'); TRUNCATE t; INSERT INTO t VALUES (50, 'second'), (6000, 'second'); COMMIT
A: TABLE t
BEGIN; CREATE TABLE u (id int PRIMARY KEY); INSERT INTO u SELECT generate_series(1, 500)
z: SELECT zoned_archive('u')
TRUNCATE u; INSERT INTO u VALUES (7), (8); COMMIT
A: TABLE u

-- changes/the row under a cursor
CREATE TABLE t (id int, qty int) PARTITION BY RANGE (id); CREATE TABLE t1 PARTITION OF t FOR VALUES FROM (0) TO (9000); CREATE TABLE t2 PARTITION OF t DEFAULT
INSERT INTO t SELECT n, 1 FROM generate_series(1, 10000) n
z: SELECT zoned_archive('t1')
BEGIN; DECLARE c CURSOR FOR SELECT id FROM t1 WHERE id = 8500; FETCH c
UPDATE t1 SET qty = qty + 10 WHERE CURRENT OF c RETURNING *
UPDATE t1 SET qty = qty + 100 WHERE CURRENT OF c RETURNING *
DELETE FROM t1 WHERE CURRENT OF c RETURNING *
DELETE FROM t1 WHERE CURRENT OF c RETURNING *
COMMIT
DO $$DECLARE c CURSOR FOR SELECT id FROM t WHERE id % 500 = 1 FOR UPDATE; BEGIN FOR r IN c LOOP IF r.id % 1000 = 1 THEN DELETE FROM t WHERE CURRENT OF c; ELSE UPDATE t SET qty = r.id WHERE CURRENT OF c; END IF; END LOOP; END$$
SELECT count(*), sum(id), sum(qty) FROM t

-- changes/system columns
CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t SELECT n, 0 FROM generate_series(1, 100) n
z: SELECT zoned_archive('t')
CREATE TABLE seen AS SELECT id, ctid AS place, xmin::text AS version FROM t
SELECT count(DISTINCT place), count(*) FILTER (WHERE version = '2') FROM seen
UPDATE t SET v = 1 WHERE id = 1 RETURNING xmax = 0, xmin = pg_current_xact_id()::xid
INSERT INTO t VALUES (2, 1), (101, 1) ON CONFLICT (id) DO UPDATE SET v = 2 RETURNING id, xmax = 0
UPDATE t SET v = 3 FROM seen WHERE t.id = seen.id AND t.id < 5 AND t.xmin::text = version RETURNING t.id
UPDATE t SET v = 4 WHERE ctid = ANY (ARRAY(SELECT place FROM seen WHERE id < 8)) RETURNING id
DELETE FROM t USING seen WHERE t.ctid = place AND seen.id < 10 RETURNING t.id, t.ctid = place, t.tableoid::regclass
DELETE FROM t WHERE ctid IN (SELECT ctid FROM t ORDER BY id DESC LIMIT 3 FOR UPDATE SKIP LOCKED) RETURNING id
z: SELECT zoned_compact('t')
SELECT count(*) FROM t JOIN seen ON t.ctid = place AND t.id <> seen.id AND seen.id > 10
SELECT count(*) FROM t WHERE ctid IN ('(2147483648,0)', '(2147483648,300)', '(4000000000,1)', '(4294967295,65535)')
SELECT count(*), sum(v) FROM t

-- changes/savepoints, and a cursor that keeps its rows
CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t SELECT n, 0 FROM generate_series(1, 200) n
z: SELECT zoned_archive('t')
BEGIN; DECLARE early CURSOR FOR TABLE t; DECLARE locking CURSOR FOR SELECT id FROM t WHERE id < 10 FOR UPDATE
UPDATE t SET v = 1 WHERE id % 2 = 0; SAVEPOINT s; DELETE FROM t; SELECT count(*) FROM t
ROLLBACK TO s; DELETE FROM t WHERE id % 3 = 0; SAVEPOINT s; UPDATE t SET id = -id; ROLLBACK TO s
FETCH ALL early; FETCH ALL locking; COMMIT
TABLE t

-- changes/a statement meets a row twice
CREATE TABLE t (id int, v int); INSERT INTO t SELECT n, 0 FROM generate_series(1, 200) n
z: SELECT zoned_archive('t')
UPDATE t SET v = v + 1 FROM generate_series(1, 3) WHERE id <= 50 RETURNING t.*
DELETE FROM t USING generate_series(1, 3) WHERE id > 120 RETURNING id
WITH gone AS (DELETE FROM t WHERE id BETWEEN 60 AND 70 RETURNING id) UPDATE t SET v = (SELECT count(*) FROM gone) WHERE id BETWEEN 65 AND 75 RETURNING id
CREATE FUNCTION total() RETURNS bigint LANGUAGE plpgsql AS 'BEGIN RETURN (SELECT count(*) * 1000 + sum(v) FROM t); END'
UPDATE t SET v = total() WHERE id = 80 RETURNING v, total()
CREATE FUNCTION meddle() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN IF pg_trigger_depth() = 1 THEN DELETE FROM t WHERE id = OLD.id + TG_ARGV[0]::int; END IF; RETURN OLD; END$$
CREATE TRIGGER own BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION meddle(0); CREATE TRIGGER next BEFORE DELETE ON t FOR EACH ROW EXECUTE FUNCTION meddle(1)
UPDATE t SET v = 1 WHERE id = 90
DELETE FROM t WHERE id IN (91, 92)
TABLE t

-- changes/a recheck meets what its own statement has changed
CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t VALUES (1, 0), (2, 0), (3, 0)
CREATE FUNCTION bump(k int) RETURNS int LANGUAGE sql AS 'UPDATE t SET v = v + 1 WHERE id = k RETURNING v'
z: SELECT zoned_archive('t')
A: BEGIN; UPDATE t SET v = 10 WHERE id = 1
B&: WITH first AS (UPDATE t SET v = v + 100 WHERE id = 1 RETURNING id, bump(1)) UPDATE t SET v = -1 FROM first WHERE t.id = first.id
A: COMMIT
A: BEGIN; UPDATE t SET v = 10 WHERE id = 2
B&: WITH first AS (UPDATE t SET v = v + 100 WHERE id = 2 RETURNING id) UPDATE t SET v = -1 FROM first WHERE t.id = first.id
A: COMMIT
B: TABLE t

-- changes/triggers, generated columns and long values
CREATE TABLE t (id int PRIMARY KEY, gone int, qty int CHECK (qty >= 0), twice int GENERATED ALWAYS AS (qty * 2) STORED, long text UNIQUE, longer text); CREATE TABLE log (event text)
INSERT INTO t (id, qty, long, longer) SELECT n, 10, repeat('k' || n, 2000), (SELECT string_agg(md5(n || '.' || i), '') FROM generate_series(1, 400) i) FROM generate_series(1, 60) n
z: SELECT zoned_archive('t')
ALTER TABLE t DROP gone, ADD late text DEFAULT 'late'
CREATE FUNCTION each_row() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN BEGIN PERFORM count(*) / 0 FROM t; EXCEPTION WHEN division_by_zero THEN END; INSERT INTO log VALUES (concat_ws(' ', TG_WHEN, TG_OP, md5(OLD::text), NEW.qty)); RETURN CASE WHEN OLD.id = 2 THEN NULL ELSE coalesce(NEW, OLD) END; END$$
CREATE FUNCTION all_rows() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN INSERT INTO log SELECT TG_OP || md5(before::text) FROM before; RETURN NULL; END$$
CREATE TRIGGER a AFTER UPDATE OR DELETE ON t FOR EACH ROW EXECUTE FUNCTION each_row(); CREATE TRIGGER d AFTER DELETE ON t REFERENCING OLD TABLE before EXECUTE FUNCTION all_rows(); CREATE TRIGGER u AFTER UPDATE ON t REFERENCING OLD TABLE before EXECUTE FUNCTION all_rows()
DELETE FROM t WHERE id > 15
UPDATE t SET qty = qty + 1 WHERE id > 10 RETURNING id, twice, late, md5(long), md5(longer)
CREATE TRIGGER b BEFORE UPDATE OR DELETE ON t FOR EACH ROW EXECUTE FUNCTION each_row()
UPDATE t SET qty = qty - 11
UPDATE t SET long = long || 'x' WHERE id < 5
DELETE FROM t WHERE id < 7
VACUUM t
SELECT id, md5(t::text) FROM t
TABLE log

-- changes/policies, views and constraints
CREATE TABLE t (id int, owner text); INSERT INTO t VALUES (1, 'me'), (2, 'you'), (NULL, 'too long'), (4, 'me')
z: SELECT zoned_archive('t')
CREATE VIEW mine AS SELECT * FROM t WHERE owner = 'me' WITH CHECK OPTION
UPDATE mine SET owner = 'you'
ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON t USING (owner = 'me'); GRANT ALL ON t TO pg_monitor; SET ROLE pg_monitor
UPDATE t SET owner = 'you'
DELETE FROM t WHERE id < 4 RETURNING *
RESET ROLE
ALTER TABLE t ALTER id SET NOT NULL
DELETE FROM t WHERE id IS NULL
ALTER TABLE t ALTER id SET NOT NULL, ADD CHECK (length(owner) < 4)
TABLE t

-- changes/temporary and unlogged tables
CREATE TEMP TABLE t (id int PRIMARY KEY, v int); CREATE UNLOGGED TABLE u (LIKE t INCLUDING ALL); INSERT INTO t SELECT n, 0 FROM generate_series(1, 500) n; INSERT INTO u TABLE t
z: SELECT zoned_archive('t'), zoned_archive('u')
DO $$BEGIN FOR n IN 1..100 LOOP UPDATE t SET v = 1 WHERE id = n; DELETE FROM u WHERE id = n; COMMIT; END LOOP; END$$
DELETE FROM t WHERE id > 300; INSERT INTO u TABLE t ON CONFLICT (id) DO UPDATE SET v = 7
VACUUM t, u
INSERT INTO t VALUES (200, 0)
SELECT count(*), sum(v) FROM t UNION ALL SELECT count(*), sum(v) FROM u

-- changes/a load calls functions that read its table
CREATE TABLE t (n int, seen bigint)
z: ALTER TABLE t SET ACCESS METHOD zoned
CREATE FUNCTION twice(int) RETURNS int LANGUAGE plpgsql AS $$BEGIN RETURN 2 * $1; EXCEPTION WHEN OTHERS THEN RETURN 0; END$$
CREATE FUNCTION before(int) RETURNS bigint STABLE LANGUAGE plpgsql AS $$BEGIN RETURN CASE WHEN $1 % 5000 = 0 THEN (SELECT count(*) FROM t) END; EXCEPTION WHEN OTHERS THEN RETURN -1; END$$
INSERT INTO t SELECT twice(n), before(n) FROM generate_series(1, 20000) n
z: DO $$BEGIN ASSERT (SELECT hot_rows = 0 AND rows = 20000 FROM zoned_tables); END$$
CREATE FUNCTION so_far(n int) RETURNS bigint LANGUAGE plpgsql AS $$DECLARE c bigint; BEGIN IF n % 100 > 0 THEN RETURN NULL; END IF; BEGIN SELECT count(*) INTO c FROM t; PERFORM 1 / (n % 300 - 100); EXCEPTION WHEN division_by_zero THEN END; RETURN c; END$$
INSERT INTO t SELECT -n, so_far(n) FROM generate_series(1, 150) n
INSERT INTO t SELECT -n, so_far(n) FROM generate_series(1, 700) n
CREATE FUNCTION export(n int) RETURNS bigint LANGUAGE plpgsql AS $$DECLARE c bigint; BEGIN IF n = 9000 THEN COPY t TO '/dev/null'; GET DIAGNOSTICS c = ROW_COUNT; END IF; RETURN c; END$$
INSERT INTO t SELECT 0, export(n) FROM generate_series(1, 10000) n
SELECT count(*), sum(n), array_agg(seen ORDER BY seen) FILTER (WHERE seen IS NOT NULL) FROM t
