-- upkeep/a rewrite waits for a writer and keeps its work
CREATE TABLE t (id int PRIMARY KEY, k int, v text); CREATE INDEX by_k ON t (k)
INSERT INTO t SELECT n, -n, 'old' FROM generate_series(1, 4000) n
z: SELECT zoned_archive('t')
A: BEGIN; INSERT INTO t VALUES (5001, 1, 'one'); DELETE FROM t WHERE id = 1; UPDATE t SET v = 'one' WHERE id = 2
B&: VACUUM FULL t
A: COMMIT
B: SELECT v, count(*), sum(id) FROM t GROUP BY 1
B: BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1
INSERT INTO t VALUES (5002, 2, 'two'); DELETE FROM t WHERE id = 3; UPDATE t SET v = 'two' WHERE id = 4
B: CLUSTER t USING by_k
B: SELECT v, count(*), sum(id) FROM t GROUP BY 1
B: COMMIT
SELECT v, count(*), sum(id) FROM t GROUP BY 1
INSERT INTO t SELECT n, 0, 'again' FROM unnest(array[1, 2, 3, 4, 5, 5001, 5002]) n ON CONFLICT DO NOTHING RETURNING id
