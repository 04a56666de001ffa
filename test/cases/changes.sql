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
