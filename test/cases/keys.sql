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

-- keys/partial, on an expression, and on types that maps cannot search
CREATE TABLE t (id int, live bool, mail text, doc jsonb, span interval, price numeric, code char(8), ratio float8)
CREATE UNIQUE INDEX ON t (id) WHERE live; CREATE UNIQUE INDEX ON t (lower(mail)); CREATE UNIQUE INDEX ON t (doc)
INSERT INTO t SELECT n, n % 2 = 0, 'M' || n, jsonb_build_object('n', n), n * interval '1 day', n, 'c' || n, nullif(n - 1, 5) FROM generate_series(1, 3000) n
UPDATE t SET ratio = 'NaN' WHERE id = 9
z: SELECT zoned_archive('t')
CREATE UNIQUE INDEX ON t (span); CREATE UNIQUE INDEX ON t (price) INCLUDE (id); CREATE UNIQUE INDEX ON t (code DESC); CREATE UNIQUE INDEX ON t (ratio)
INSERT INTO t (id, live) VALUES (2, true)
INSERT INTO t (id, live) VALUES (2, false), (3, true)
UPDATE t SET live = true WHERE id = 3 AND NOT live
INSERT INTO t (mail) VALUES ('m7')
INSERT INTO t (doc) VALUES ('{"n": 7.0}')
INSERT INTO t (span) VALUES ('48 hours')
INSERT INTO t (price) VALUES (7.000)
INSERT INTO t (code) VALUES ('c7  ')
INSERT INTO t (ratio) VALUES ('-0')
INSERT INTO t (ratio) VALUES ('NaN')
INSERT INTO t (id, live) VALUES (4, true), (5, true) ON CONFLICT (id) WHERE live DO UPDATE SET mail = 'hit' RETURNING id, mail
INSERT INTO t (mail) VALUES ('m8') ON CONFLICT (lower(mail)) DO UPDATE SET doc = '0' RETURNING id
INSERT INTO t (doc) VALUES ('{"n": 8}'), ('{"n": 10}') ON CONFLICT (doc) DO NOTHING RETURNING doc
DELETE FROM t WHERE id BETWEEN 100 AND 200
z: SELECT zoned_compact('t')
INSERT INTO t (mail) VALUES ('m100')
INSERT INTO t (mail) VALUES ('m201')
z: SELECT zoned_archive('t')
VACUUM t
INSERT INTO t (mail) VALUES ('M100')
INSERT INTO t (span) VALUES ('201 days')
VACUUM FULL t
INSERT INTO t (doc) VALUES ('{"n": 202}')
SET enable_seqscan = off
SELECT id FROM t WHERE lower(mail) IN ('m7', 'm8', 'm100', 'm101')
SELECT doc FROM t WHERE doc BETWEEN '{"n": 6}' AND '{"n": 11}'
SELECT count(*), count(mail), count(doc) FROM t

-- keys/on a function that is inlined only for a while
CREATE FUNCTION folded(text) RETURNS text IMMUTABLE LANGUAGE sql AS 'SELECT lower($1)'
CREATE TABLE t (mail text); CREATE UNIQUE INDEX ON t (folded(mail))
INSERT INTO t SELECT 'Key' || n FROM generate_series(1, 1000) n
z: SELECT zoned_archive('t')
INSERT INTO t VALUES ('KEY1')
ALTER FUNCTION folded SET search_path = pg_catalog
A: INSERT INTO t VALUES ('KEY1')
A: INSERT INTO t VALUES ('KEY2'), ('KEY0') ON CONFLICT DO NOTHING RETURNING mail

-- keys/enums, domains, arrays, composites and collations
CREATE TYPE size AS ENUM ('s', 'm', 'l'); CREATE TYPE spot AS (x int, y int); CREATE DOMAIN code AS varchar(5); CREATE DOMAIN fit AS size
-- A build without ICU has no such collations, and tests the types alone.
DO $$BEGIN CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level2', deterministic = false); CREATE COLLATION root (provider = icu, locale = 'und'); EXCEPTION WHEN feature_not_supported THEN CREATE COLLATION blind FROM "C"; CREATE COLLATION root FROM "C"; END$$
CREATE TABLE t (a size UNIQUE, b spot UNIQUE, c code UNIQUE, d int[] UNIQUE, e text COLLATE blind UNIQUE, f inet UNIQUE, g bit(2) UNIQUE, h uuid UNIQUE, i bytea UNIQUE, j timestamptz UNIQUE, k text, l name UNIQUE, m oid UNIQUE, n varchar UNIQUE, o text)
CREATE UNIQUE INDEX ON t (k text_pattern_ops); CREATE UNIQUE INDEX ON t (o COLLATE root)
INSERT INTO t VALUES ('s', '(1,)', 'a', '{1}', 'a', '::1', '01', md5('')::uuid, '\x00', 'infinity', 'a', 'a', 1, 'a', 'a')
z: SELECT zoned_archive('t')
CREATE FUNCTION taken(name text, value text) RETURNS bool LANGUAGE plpgsql AS $$BEGIN EXECUTE format('INSERT INTO t (%I) VALUES (%L)', name, value); RETURN false; EXCEPTION WHEN unique_violation THEN RETURN true; END$$
SELECT key, taken(key, value #>> '{}') FROM json_each('{"a": "s", "b": "(1,)", "c": "a", "d": "{1}", "e": "A", "f": "::1/128", "g": "01", "h": "d41d8cd98f00b204e9800998ecf8427e", "i": "\\x00", "j": "infinity", "k": "a", "l": "a", "m": "1", "n": "a", "o": "a"}')
SELECT key, taken(key, value #>> '{}') FROM json_each('{"a": "m", "b": "(1,1)", "c": "A", "d": "{1,1}", "e": "b", "f": "::1/64", "g": "10", "i": "\\x0000", "j": "-infinity", "k": "A", "l": "A", "m": "2", "n": "a ", "o": "A"}')
ALTER TYPE size RENAME VALUE 's' TO 'xs'; ALTER TYPE size ADD VALUE 's'
SELECT taken('a', 'xs'), taken('a', 's')

-- keys/made after the archive
CREATE TABLE t (id int, a int, b text)
INSERT INTO t SELECT n, n % 1000, 'b' || n FROM generate_series(1, 3000) n
z: SELECT zoned_archive('t')
INSERT INTO t VALUES (7, -1, 'B7')
ALTER TABLE t ADD PRIMARY KEY (id)
CREATE UNIQUE INDEX CONCURRENTLY failed ON t (id)
DROP INDEX failed
CREATE UNIQUE INDEX CONCURRENTLY failed ON t (lower(b))
DROP INDEX failed
CREATE UNIQUE INDEX ON t (a)
CREATE UNIQUE INDEX ON t (a) WHERE id <= 1000 AND a > 0
BEGIN; DELETE FROM t WHERE b = 'b7'; UPDATE t SET a = a WHERE id < 20; ALTER TABLE t ADD PRIMARY KEY (id); COMMIT
CREATE UNIQUE INDEX CONCURRENTLY by_b ON t (b)
CREATE UNIQUE INDEX CONCURRENTLY ON t (lower(b))
ALTER TABLE t ADD UNIQUE USING INDEX by_b
REINDEX TABLE CONCURRENTLY t
INSERT INTO t VALUES (30, 0, 'x')
INSERT INTO t VALUES (-1, 0, 'b30')
INSERT INTO t VALUES (-1, 0, 'B30')
INSERT INTO t VALUES (-1, 30, 'y')
ALTER TABLE t ADD c int DEFAULT 5, ADD d int
CREATE UNIQUE INDEX ON t (c)
CREATE UNIQUE INDEX ON t (d) NULLS NOT DISTINCT
CREATE UNIQUE INDEX ON t (c, a, d) NULLS NOT DISTINCT WHERE id > 2000
INSERT INTO t VALUES (4000, 30, 'z')
ALTER TABLE t ALTER id TYPE bigint
INSERT INTO t VALUES (40, -2, 'z')
SET min_parallel_table_scan_size = 0; ALTER TABLE t SET (parallel_workers = 2)
CREATE UNIQUE INDEX ON t (a, c)
CREATE UNIQUE INDEX ON t ((id + 1))
INSERT INTO t VALUES (41, -2, 'z') ON CONFLICT ((id + 1)) DO NOTHING RETURNING id

-- keys/a duplicate arrives while the index is built concurrently
CREATE TABLE t (id int, note text); INSERT INTO t SELECT generate_series(1, 500)
z: SELECT zoned_archive('t')
A: BEGIN; UPDATE t SET note = 'moved' WHERE id = 5; DELETE FROM t WHERE id = 6; INSERT INTO t VALUES (6)
B&: CREATE UNIQUE INDEX CONCURRENTLY fine ON t (id)
A: COMMIT
B: INSERT INTO t VALUES (5)
DROP INDEX fine
CREATE FUNCTION gate(int) RETURNS bool IMMUTABLE LANGUAGE sql AS 'SELECT pg_advisory_xact_lock_shared(1)::text IS NOT NULL OR $1 > 0'
A: SELECT pg_advisory_lock(1)
B&: CREATE UNIQUE INDEX CONCURRENTLY late ON t (id) WHERE gate(id)
INSERT INTO t VALUES (9)
A: SELECT pg_advisory_unlock(1)
B: SELECT indisvalid FROM pg_index WHERE indrelid = 't'::regclass

-- keys/deferrable
CREATE TABLE t (id int PRIMARY KEY DEFERRABLE, seat int UNIQUE DEFERRABLE INITIALLY DEFERRED, doc jsonb UNIQUE DEFERRABLE)
INSERT INTO t SELECT n, n, to_jsonb(n) FROM generate_series(1, 300) n
z: SELECT zoned_archive('t')
UPDATE t SET id = id + 1, doc = to_jsonb(id + 1) WHERE id > 200
UPDATE t SET id = id + 1 WHERE id < 50
UPDATE t SET doc = '2' WHERE id = 1
BEGIN; UPDATE t SET seat = 2 WHERE id = 1; SELECT id FROM t WHERE seat = 2; UPDATE t SET seat = 1 WHERE id = 2; COMMIT
BEGIN; INSERT INTO t VALUES (0, 10)
COMMIT
BEGIN; INSERT INTO t VALUES (0, 10); UPDATE t SET id = -1 WHERE id = 0; SET CONSTRAINTS ALL IMMEDIATE
ROLLBACK
BEGIN; INSERT INTO t VALUES (0, 10); DELETE FROM t WHERE id = 0; COMMIT
A: BEGIN; DELETE FROM t WHERE id = 11
B: BEGIN; INSERT INTO t VALUES (-11, 11)
B&: COMMIT
A: ROLLBACK
A: BEGIN; DELETE FROM t WHERE id = 11
B: BEGIN; INSERT INTO t VALUES (-11, 11)
B&: COMMIT
A: COMMIT
B: BEGIN; INSERT INTO t VALUES (-12, 12)
UPDATE pg_class SET relpages = relpages WHERE relname = 't_seat_key'
B: COMMIT
SELECT count(*), sum(id), sum(id * seat) FROM t

-- keys/exclusion
CREATE EXTENSION btree_gist; CREATE TABLE t (room int, stay int4range, EXCLUDE USING gist (room WITH =, stay WITH &&))
INSERT INTO t SELECT n % 5, int4range(n, n + 5) FROM generate_series(1, 2000) n
z: SELECT zoned_archive('t')
INSERT INTO t VALUES (1, '[3,4)')
INSERT INTO t VALUES (1, '[3,4)'), (9, '[3,4)') ON CONFLICT DO NOTHING RETURNING room
UPDATE t SET stay = '[1,5)' WHERE stay = '[1,6)'
UPDATE t SET stay = '[6,12)' WHERE stay = '[6,11)'
A: BEGIN; DELETE FROM t WHERE stay = '[11,16)'
B&: INSERT INTO t VALUES (1, '[12,13)')
A: COMMIT
B: ALTER TABLE t ADD EXCLUDE USING gist (stay WITH &&)
ALTER TABLE t ADD EXCLUDE USING hash (stay WITH =) DEFERRABLE
z: SELECT zoned_archive('t')
z: SELECT zoned_compact('t')
VACUUM t
INSERT INTO t VALUES (1, '[12,14)')
INSERT INTO t VALUES (8, '[100,105)')
SET enable_seqscan = off
SELECT * FROM t WHERE room = 1 AND stay && '[0,20)'
SELECT room FROM t ORDER BY room <-> 8 LIMIT 1
CLUSTER t USING t_room_stay_excl
INSERT INTO t VALUES (1, '[102,103)')
SELECT count(*) FROM t

-- keys/every action, with both tables archived
CREATE TABLE p (id int PRIMARY KEY); INSERT INTO p SELECT generate_series(0, 100)
CREATE TABLE c (id int, a int REFERENCES p ON DELETE CASCADE ON UPDATE CASCADE, b int REFERENCES p ON DELETE SET NULL ON UPDATE SET NULL, c int DEFAULT 0 REFERENCES p ON DELETE SET DEFAULT ON UPDATE SET DEFAULT, d int REFERENCES p ON DELETE RESTRICT ON UPDATE RESTRICT, e int REFERENCES p DEFERRABLE INITIALLY DEFERRED)
INSERT INTO c SELECT n, 10 + n % 10, 20 + n % 10, 30 + n % 10, 40 + n % 10, 50 + n % 10 FROM generate_series(1, 1000) n
z: SELECT zoned_archive('p'), zoned_archive('c')
DELETE FROM p WHERE id IN (11, 22, 33)
UPDATE p SET id = -id WHERE id IN (14, 25, 36)
DELETE FROM p WHERE id = 47
UPDATE p SET id = -id WHERE id = 47
UPDATE p SET id = id WHERE id = 47
DELETE FROM p WHERE id = 58
BEGIN; DELETE FROM p WHERE id = 58; INSERT INTO p VALUES (58); COMMIT
BEGIN; UPDATE c SET e = 999 WHERE id = 9; UPDATE c SET id = -9 WHERE id = 9
COMMIT
UPDATE c SET a = 11 WHERE id = 10
DELETE FROM p WHERE id = 0
TRUNCATE p
ALTER TABLE c ADD FOREIGN KEY (id) REFERENCES p
ALTER TABLE c ADD CONSTRAINT later FOREIGN KEY (id) REFERENCES p NOT VALID
ALTER TABLE c VALIDATE CONSTRAINT later
SELECT a, b, c, d, e, count(*) FROM c GROUP BY 1, 2, 3, 4, 5

-- keys/a row that is loaded and changed in one transaction is still checked
CREATE TABLE p (id int PRIMARY KEY); INSERT INTO p VALUES (1)
CREATE TABLE tree (id int PRIMARY KEY, up int REFERENCES tree ON DELETE CASCADE, p int REFERENCES p DEFERRABLE INITIALLY DEFERRED)
BEGIN; INSERT INTO tree SELECT n, nullif(n / 2, 0), 1 FROM generate_series(1, 500) n; SET CONSTRAINTS ALL IMMEDIATE
z: SELECT zoned_archive('tree')
UPDATE tree SET p = p WHERE id < 5; DELETE FROM tree WHERE id = 3; COMMIT
SELECT count(*), sum(id) FROM tree

-- keys/a cascade meets a child that its snapshot cannot see
CREATE TABLE p (id int PRIMARY KEY); INSERT INTO p VALUES (1), (2); CREATE TABLE c (p int REFERENCES p ON DELETE CASCADE); INSERT INTO c VALUES (2)
z: SELECT zoned_archive('p'), zoned_archive('c')
A: BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1
INSERT INTO c VALUES (1)
z: SELECT zoned_archive('c')
A: DELETE FROM p WHERE id = 1
A: ROLLBACK
TABLE c

-- keys/two sessions want one key
CREATE TABLE t (id int PRIMARY KEY, who text); INSERT INTO t SELECT n, 'first' FROM generate_series(1, 100) n
z: SELECT zoned_archive('t')
A: BEGIN; DELETE FROM t WHERE id = 1
B&: INSERT INTO t VALUES (1, 'b')
A: ROLLBACK
A: BEGIN; DELETE FROM t WHERE id <= 60
B&: INSERT INTO t VALUES (55, 'b')
A: COMMIT
A: BEGIN; UPDATE t SET who = 'a' WHERE id = 61
B&: INSERT INTO t VALUES (61, 'b')
A: COMMIT
A: BEGIN; UPDATE t SET id = 2 WHERE id = 62
B&: INSERT INTO t VALUES (62, 'b'), (2, 'b') ON CONFLICT (id) DO UPDATE SET who = t.who || '+b' RETURNING *, xmax = 0
A: COMMIT
A: BEGIN; SELECT FROM t WHERE id = 63 FOR UPDATE
B&: INSERT INTO t VALUES (63, 'b') ON CONFLICT (id) DO UPDATE SET who = t.who || '+b' RETURNING *, xmax = 0
A: UPDATE t SET who = 'a' WHERE id = 63; COMMIT
B: BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1
INSERT INTO t VALUES (200, 'late')
z: SELECT zoned_archive('t')
B: SAVEPOINT s; INSERT INTO t VALUES (200, 'b')
B: ROLLBACK TO s; INSERT INTO t VALUES (200, 'b') ON CONFLICT DO NOTHING
B: ROLLBACK
INSERT INTO t VALUES (70, 'x'), (70, 'y') ON CONFLICT (id) DO UPDATE SET who = excluded.who
WITH gone AS (DELETE FROM t WHERE id > 90 RETURNING *) INSERT INTO t SELECT id, 'again' FROM gone
TABLE t

-- keys/an index whose function cannot take a null
CREATE TABLE t (id int PRIMARY KEY, a int NOT NULL); INSERT INTO t SELECT n, n FROM generate_series(1, 50) n
CREATE FUNCTION picky(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$BEGIN ASSERT $1 IS NOT NULL; RETURN $1; END$$
z: SELECT zoned_archive('t')
BEGIN; UPDATE t SET a = -a WHERE id < 9; CREATE INDEX ON t (picky(a)); COMMIT
SELECT id FROM t WHERE picky(a) IN (-3, 3, 30)

-- keys/indexes are altered before a deferred check
CREATE TABLE t (id int PRIMARY KEY, seat int UNIQUE DEFERRABLE INITIALLY DEFERRED, code text UNIQUE); INSERT INTO t VALUES (1, 1, 'a')
z: SELECT zoned_archive('t')
BEGIN; INSERT INTO t VALUES (2, 1, 'b')
A: ALTER INDEX t_seat_key SET (fillfactor = 50); ALTER INDEX t_code_key SET (fillfactor = 50)
INSERT INTO t VALUES (3, 3, 'a') ON CONFLICT (code) DO NOTHING RETURNING id
COMMIT
TABLE t

-- keys/a key on the text of a column or a path holds through updates, upserts and moves
CREATE TABLE t (id int, mail varchar(40), doc jsonb); INSERT INTO t SELECT n, ' Mail' || n, jsonb_build_object('a', jsonb_build_object('b', n), 'k', n % 7) FROM generate_series(1, 3000) n
INSERT INTO t VALUES (0, NULL, '{}'), (-1, NULL, NULL)
CREATE UNIQUE INDEX folded ON t (lower(trim(mail))); CREATE UNIQUE INDEX pair ON t ((doc ->> 'k'), (doc #>> '{a,b}'))
z: SELECT zoned_archive('t')
INSERT INTO t VALUES (4000, 'MAIL7 ', NULL)
INSERT INTO t VALUES (4000, 'new', '{"k": "1", "a": {"b": 8}}')
INSERT INTO t VALUES (4000, 'new', '{"k": 2, "a": {"b": 8}}'), (4001, NULL, '{"k": 2}'), (4002, NULL, '{"k": 2}')
UPDATE t SET mail = 'mail9' WHERE id = 10
UPDATE t SET doc = '{"k": 2, "a": {"b": 9}}' WHERE id = 10
UPDATE t SET mail = 'MAIL10' WHERE id = 10
INSERT INTO t VALUES (5000, 'mail11', NULL) ON CONFLICT (lower(trim(mail))) DO UPDATE SET doc = '1' RETURNING id
INSERT INTO t VALUES (5000, 'x', '{"k": 5, "a": {"b": 12}}') ON CONFLICT DO NOTHING RETURNING id
DELETE FROM t WHERE id = 13
INSERT INTO t VALUES (5001, 'mail13', NULL)
z: SELECT zoned_archive('t')
CREATE UNIQUE INDEX ON t (upper(doc ->> 'k'))
CREATE UNIQUE INDEX later ON t (upper(mail)) NULLS NOT DISTINCT WHERE id >= 0 AND id <> 4001 AND id <> 4002
INSERT INTO t VALUES (6000, NULL, NULL)
z: SELECT zoned_compact('t')
INSERT INTO t VALUES (6000, 'NEW', NULL)
SELECT id FROM t WHERE lower(trim(mail)) IN ('mail10', 'mail13', 'new')
