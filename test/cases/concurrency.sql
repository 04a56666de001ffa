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
