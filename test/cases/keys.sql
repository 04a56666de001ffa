-- keys/an application's table
CREATE TABLE customers (id int PRIMARY KEY); INSERT INTO customers SELECT generate_series(0, 9)
CREATE TABLE orders (id int PRIMARY KEY, customer int REFERENCES customers ON DELETE CASCADE, code text UNIQUE, total int)
INSERT INTO orders SELECT n, n % 10, 'c' || n, n FROM generate_series(1, 20000) n
CREATE TABLE notes (order_id int REFERENCES orders ON DELETE SET NULL); INSERT INTO notes VALUES (13)
CREATE VIEW large AS SELECT id FROM orders WHERE total > 19995
z: SELECT zoned_archive('orders')
INSERT INTO orders VALUES (7, 1, 'new', 0)
INSERT INTO orders VALUES (-1, 1, 'c7', 0)
INSERT INTO orders VALUES (7, 1, 'c7', 5), (-2, 1, 'x', 1) ON CONFLICT (id) DO UPDATE SET total = orders.total + excluded.total RETURNING id, total, xmax = 0
MERGE INTO orders o USING (VALUES (8), (-3)) v(id) ON o.id = v.id WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN INSERT VALUES (v.id, 2, 'm', 2)
INSERT INTO notes VALUES (14)
INSERT INTO notes VALUES (8)
DELETE FROM customers WHERE id = 3
CREATE UNIQUE INDEX ON orders (customer)
SELECT count(*), sum(total), (SELECT count(order_id) FROM notes), (SELECT count(*) FROM large) FROM orders

-- keys/a null that counts as a value
CREATE TABLE t (day int, shop int, till text, sold int, UNIQUE NULLS NOT DISTINCT (day, shop, till), UNIQUE (sold))
INSERT INTO t SELECT n / 10, n % 10, 'till' || n % 3, n FROM generate_series(0, 19999) n
INSERT INTO t VALUES (700, NULL, 'till1', NULL), (1500, 4, NULL, NULL), (NULL, NULL, NULL, NULL)
z: SELECT zoned_archive('t')
INSERT INTO t VALUES (700, NULL, 'till1', -1) ON CONFLICT DO NOTHING RETURNING sold
INSERT INTO t VALUES (NULL, NULL, NULL, -2)
INSERT INTO t VALUES (701, NULL, 'till1', NULL), (1500, 4, '', NULL) RETURNING day
UPDATE t SET till = NULL WHERE sold = 15004
INSERT INTO t VALUES (1500, 4, NULL, -3) ON CONFLICT (day, shop, till) DO UPDATE SET sold = excluded.sold RETURNING day, sold
SELECT count(*), count(day), count(shop), count(till), count(sold), min(sold) FROM t

-- keys/two foreign keys lead to the same archived rows
CREATE TABLE t (line int, stop int, name text, PRIMARY KEY (line, stop)) PARTITION BY RANGE (line)
CREATE TABLE t1 PARTITION OF t FOR VALUES FROM (0) TO (50); CREATE TABLE t2 PARTITION OF t FOR VALUES FROM (50) TO (100)
INSERT INTO t SELECT n / 100, n % 100, 's' || n FROM generate_series(0, 9999) n
CREATE TABLE trips (id int PRIMARY KEY, l1 int, s1 int, l2 int, s2 int, FOREIGN KEY (l1, s1) REFERENCES t ON DELETE CASCADE ON UPDATE CASCADE, FOREIGN KEY (l2, s2) REFERENCES t ON DELETE SET NULL)
INSERT INTO trips SELECT n, n, 1, n, 2 FROM generate_series(1, 9) n
z: SELECT zoned_archive('t1')
DELETE FROM t WHERE (line, stop) IN ((1, 1), (2, 2))
DELETE FROM t1 WHERE line = 3
UPDATE t SET stop = 500 WHERE line = 4 AND stop = 1
UPDATE t SET stop = 500 WHERE line = 5 AND stop = 2
UPDATE t SET line = 60, stop = 600 WHERE line = 6 AND stop = 1
INSERT INTO trips VALUES (10, 7, 7, 2, 2)
A: BEGIN; INSERT INTO trips VALUES (11, 20, 1, 20, 2)
UPDATE t SET name = 'renamed' WHERE line = 20 AND stop = 1 RETURNING name
B&: DELETE FROM t WHERE line = 20 AND stop = 2 RETURNING name
A: COMMIT
B: TABLE trips
ALTER TABLE t DETACH PARTITION t1
SELECT count(*) FROM t

-- keys/an index still finds rows after much churn that is undone
CREATE TABLE t (id int PRIMARY KEY, team int, score int, note text); CREATE INDEX ON t (team); CREATE INDEX ON t (score)
INSERT INTO t SELECT n, n % 4, 0, 'n' || n FROM generate_series(1, 2400) n
z: SELECT zoned_archive('t')
VACUUM ANALYZE t
A: SET enable_seqscan = off; SET enable_bitmapscan = off; BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM t WHERE team = 2
BEGIN; DO $$BEGIN FOR i IN 1..8 LOOP UPDATE t SET score = score + 1 WHERE team = 2; END LOOP; END$$; ROLLBACK
DO $$BEGIN FOR i IN 1..8 LOOP UPDATE t SET score = score + 1 WHERE team = 3; COMMIT; END LOOP; END$$
DELETE FROM t WHERE id % 100 = 2; INSERT INTO t VALUES (0, 2, 0, 'late')
VACUUM t
A: SELECT count(*), (SELECT count(*) FROM t WHERE score = 0), (SELECT sum(id) FROM t WHERE id < 300) FROM t WHERE team = 2
A: COMMIT
SET enable_seqscan = off; SET enable_bitmapscan = off
SELECT k, (SELECT count(*) FROM t WHERE team = k), (SELECT count(note) FROM t WHERE team = k) FROM generate_series(0, 3) k
VACUUM t
SELECT count(*), (SELECT count(*) FROM t WHERE score = 8), (SELECT sum(id) FROM t WHERE id < 300) FROM t WHERE team = 2
