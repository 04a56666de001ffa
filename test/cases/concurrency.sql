-- concurrency/two updates of one row
CREATE TABLE t (id int, v int) PARTITION BY RANGE (id); CREATE TABLE t1 PARTITION OF t DEFAULT
INSERT INTO t SELECT n, 0 FROM generate_series(1, 100) n
z: SELECT zoned_archive('t1')
A: BEGIN; UPDATE t SET v = v + 1 WHERE id = 5
B&: UPDATE t SET v = v + 10 WHERE id = 5 RETURNING v
A: COMMIT
B: SELECT v FROM t WHERE id = 5

-- concurrency/shared locks do not exclude each other
CREATE TABLE t (id int, v int) PARTITION BY RANGE (id); CREATE TABLE t1 PARTITION OF t DEFAULT
INSERT INTO t SELECT n, 0 FROM generate_series(1, 100) n
z: SELECT zoned_archive('t1')
A: BEGIN; SELECT id FROM t WHERE id = 5 FOR KEY SHARE
B: BEGIN; SELECT id FROM t WHERE id = 5 FOR SHARE NOWAIT
SELECT id FROM t WHERE id BETWEEN 4 AND 6 FOR UPDATE SKIP LOCKED

-- concurrency/write skew across a compaction
CREATE TABLE t (id int, on_call bool) PARTITION BY RANGE (id); CREATE TABLE t1 PARTITION OF t DEFAULT
INSERT INTO t SELECT n, n < 3 FROM generate_series(1, 100) n
z: SELECT zoned_archive('t1')
DELETE FROM t WHERE id = 50
A: BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT count(*) FROM t WHERE on_call
z: SELECT zoned_compact('t1')
B: BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT count(*) FROM t WHERE on_call
B: DELETE FROM t WHERE id = 2; COMMIT
A: INSERT INTO t VALUES (0, true); COMMIT
SELECT count(*) FROM t WHERE on_call

-- concurrency/a merge waits for an update and looks again
CREATE TABLE t (id int PRIMARY KEY, state text, paid int, history text)
INSERT INTO t SELECT n, 'open', 0, 'made' FROM generate_series(1, 3000) n
z: SELECT zoned_archive('t')
A: BEGIN; UPDATE t SET paid = 30, history = history || ',paid' WHERE id = 10; UPDATE t SET state = 'void' WHERE id = 11; DELETE FROM t WHERE id = 12
B&: MERGE INTO t USING generate_series(10, 13) k ON id = k WHEN MATCHED AND state = 'open' THEN UPDATE SET state = 'sent', history = history || ',sent' WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN INSERT VALUES (k, 'new', 0, 'merged')
A: COMMIT
B: SELECT * FROM t WHERE id BETWEEN 9 AND 14
MERGE INTO t USING (VALUES (20), (20)) v(k) ON id = k WHEN MATCHED THEN UPDATE SET paid = paid + 1
SELECT count(*), sum(paid) FROM t

-- concurrency/a foreign key's check does not wait for an update that keeps the key
CREATE TABLE p (id int PRIMARY KEY, v int); INSERT INTO p SELECT n, 0 FROM generate_series(1, 100) n; CREATE TABLE c (p int REFERENCES p)
z: SELECT zoned_archive('p')
A: BEGIN; UPDATE p SET v = 1 WHERE id = 1; SAVEPOINT s; UPDATE p SET v = 2 WHERE id = 1; SET lock_timeout = '50ms'
B: BEGIN; SET lock_timeout = '10s'; INSERT INTO c VALUES (1)
A: DELETE FROM p WHERE id = 1
A: ROLLBACK TO s; COMMIT
SELECT v FROM p WHERE id = 1 FOR UPDATE NOWAIT
SELECT v FROM p WHERE id = 1 FOR NO KEY UPDATE NOWAIT
B: COMMIT
A: BEGIN; UPDATE p SET v = 1 WHERE id = 2; DELETE FROM p WHERE id = 2
B&: INSERT INTO c VALUES (2)
A: COMMIT
A: BEGIN; UPDATE p SET v = 1 WHERE id = 3; UPDATE p SET id = -3 WHERE id = 3
B&: BEGIN; INSERT INTO c VALUES (3)
A: ROLLBACK
B: SELECT 1
SELECT v FROM p WHERE id = 3 FOR UPDATE NOWAIT
B: COMMIT; TABLE c

-- concurrency/a large DELETE meets locks and updates
CREATE TABLE t (id int, v int); INSERT INTO t SELECT n, 0 FROM generate_series(1, 1000) n
z: SELECT zoned_archive('t')
A: BEGIN; SELECT FROM t WHERE id = 500 FOR KEY SHARE; UPDATE t SET v = 1 WHERE id = 600; UPDATE t SET id = 2000 WHERE id = 700
B&: BEGIN; WITH gone AS (DELETE FROM t WHERE id <= 900 RETURNING *) SELECT count(*), sum(v) FROM gone
SELECT count(*), min(id) FROM (SELECT id FROM t WHERE id <= 520 FOR SHARE SKIP LOCKED) free
A: COMMIT
B: SELECT count(*) FROM t
SELECT id FROM t WHERE id = 800 FOR KEY SHARE NOWAIT
A&: UPDATE t SET v = 5 WHERE id IN (800, 950) RETURNING id
B: COMMIT
A: SELECT count(*), sum(id), sum(v) FROM t

-- concurrency/a row goes to another partition
CREATE TABLE t (id int, v int) PARTITION BY RANGE (id); CREATE TABLE t1 PARTITION OF t FOR VALUES FROM (0) TO (100); CREATE TABLE t2 PARTITION OF t DEFAULT
INSERT INTO t SELECT n, 0 FROM generate_series(1, 150) n
z: SELECT zoned_archive('t')
A: BEGIN; UPDATE t SET id = id + 1000 WHERE id < 80
B&: UPDATE t SET v = 1 WHERE id = 70
A: COMMIT
B: SELECT count(*), sum(id), sum(v) FROM t

-- concurrency/serializable transactions on different rows both commit
CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t SELECT n, 0 FROM generate_series(1, 20000) n
z: SELECT zoned_archive('t')
ANALYZE t
ALTER TABLE t SET (autovacuum_enabled = off)
A: BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT v FROM t WHERE id = 1
B: BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT v FROM t WHERE id = 10000
A: UPDATE t SET v = v + 1 WHERE id = 1
B: UPDATE t SET v = v + 1 WHERE id = 10000
A: COMMIT
B: COMMIT
A: BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT v FROM t WHERE id = 3000
B: BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT v FROM t WHERE id = 6000
A: UPDATE t SET v = v + 1 WHERE id = 6000; COMMIT
B: UPDATE t SET v = v + 1 WHERE id = 3000; COMMIT
B: ROLLBACK
A: BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT id FROM t WHERE id = 4000 AND v = 1
B: BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT id FROM t WHERE id = 7000 AND v = 1
A: UPDATE t SET v = 1 WHERE id = 7000; COMMIT
B: UPDATE t SET v = 1 WHERE id = 4000; COMMIT
B: ROLLBACK
SELECT id FROM t WHERE v > 0

-- concurrency/write skew on single rows, across each kind of move
CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t SELECT n, 0 FROM generate_series(1, 20000) n; ANALYZE t; CREATE TABLE u (n int)
A: BEGIN ISOLATION LEVEL SERIALIZABLE; TABLE u
z: SELECT zoned_archive('t')
B: BEGIN ISOLATION LEVEL SERIALIZABLE; TABLE u; DELETE FROM t WHERE id = 1; COMMIT
A: SELECT v FROM t WHERE id = 1; INSERT INTO u VALUES (1); COMMIT
A: ROLLBACK; UPDATE t SET v = 1 WHERE id = 2
A: BEGIN ISOLATION LEVEL SERIALIZABLE; TABLE u
z: SELECT zoned_archive('t')
A: SELECT v FROM t WHERE id = 2
B: BEGIN ISOLATION LEVEL SERIALIZABLE; TABLE u; DELETE FROM t WHERE id = 2; COMMIT
A: INSERT INTO u VALUES (2); COMMIT
A: ROLLBACK; BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT v FROM t WHERE id = 3
z: SELECT zoned_compact('t')
B: BEGIN ISOLATION LEVEL SERIALIZABLE; TABLE u; DELETE FROM t WHERE id = 3; COMMIT
A: INSERT INTO u VALUES (3); COMMIT
A: ROLLBACK; BEGIN ISOLATION LEVEL SERIALIZABLE; TABLE u
z: SELECT zoned_compact('t')
B: BEGIN ISOLATION LEVEL SERIALIZABLE; TABLE u; DELETE FROM t WHERE id = 4; COMMIT
A: SELECT v FROM t WHERE id = 4; INSERT INTO u VALUES (4); COMMIT
A: ROLLBACK; BEGIN ISOLATION LEVEL SERIALIZABLE; TABLE u
B: BEGIN ISOLATION LEVEL SERIALIZABLE; TABLE u; DELETE FROM t WHERE id = 5; COMMIT
z: SELECT zoned_restore('t')
A: SELECT v FROM t WHERE id = 5; INSERT INTO u VALUES (5); COMMIT
A: ROLLBACK; TABLE u

-- concurrency/rows are deleted while the TOAST relation's index is rebuilt
CREATE TABLE t (id int, note text); INSERT INTO t SELECT generate_series(1, 100); CREATE TABLE other (n int)
z: SELECT zoned_archive('t')
A: BEGIN ISOLATION LEVEL REPEATABLE READ; TABLE other
B&: REINDEX TABLE CONCURRENTLY t
DELETE FROM t WHERE id <= 50
A: COMMIT
B: SELECT count(*) FROM t

-- concurrency/a queue takes its first rows that nobody has locked
CREATE TABLE q (id int PRIMARY KEY, rank int, done bool DEFAULT false); INSERT INTO q SELECT n, 2 * n FROM generate_series(1, 40000) n
z: SELECT zoned_archive('q')
INSERT INTO q SELECT -n, 2 * n + 1 FROM generate_series(1, 20) n; ANALYZE q
z: DO $$DECLARE plan text; BEGIN EXECUTE 'EXPLAIN (FORMAT JSON) SELECT id FROM q ORDER BY rank LIMIT 2 FOR UPDATE' INTO plan; ASSERT plan ~ 'Zone Order'; END$$
A: BEGIN; SELECT id FROM q ORDER BY rank LIMIT 9 FOR UPDATE
B: BEGIN; SELECT id FROM q ORDER BY rank LIMIT 2 FOR UPDATE SKIP LOCKED
SELECT id FROM q ORDER BY rank LIMIT 1 FOR UPDATE NOWAIT
B: DELETE FROM q WHERE id IN (SELECT id FROM q ORDER BY rank LIMIT 3 FOR UPDATE SKIP LOCKED) RETURNING id; COMMIT
B&: SELECT id, rank FROM q WHERE NOT done ORDER BY rank LIMIT 4 FOR UPDATE
A: UPDATE q SET done = id <> 2, rank = rank + (id = 2)::int WHERE rank <= 9; DELETE FROM q WHERE id = 5; COMMIT
B: BEGIN; DECLARE c CURSOR FOR SELECT id FROM q ORDER BY rank DESC LIMIT 30000 FOR UPDATE; MOVE 20000 IN c; DELETE FROM q WHERE CURRENT OF c RETURNING id; COMMIT
A: BEGIN; SELECT count(*) FROM (SELECT FROM q ORDER BY rank LIMIT 25000 FOR KEY SHARE) s
B: SELECT id FROM q ORDER BY rank LIMIT 2 FOR UPDATE SKIP LOCKED
SELECT count(*) FROM (SELECT ctid AS c, id FROM q ORDER BY rank LIMIT 50) s JOIN q ON q.ctid = c AND q.id = s.id
