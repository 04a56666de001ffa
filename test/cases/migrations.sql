-- migrations/a type changes as an ORM writes it
CREATE TABLE t (id int, code text) PARTITION BY RANGE (id); CREATE TABLE t1 PARTITION OF t DEFAULT
INSERT INTO t SELECT n, (n * 2)::text FROM generate_series(1, 100) n
z: SELECT zoned_archive('t1')
ALTER TABLE t ALTER code TYPE bigint USING code::bigint
SELECT sum(code) FROM t

-- migrations/introspection finds only the user's tables
CREATE TABLE t (id int) PARTITION BY RANGE (id); CREATE TABLE t1 PARTITION OF t DEFAULT; INSERT INTO t VALUES (1)
z: SELECT zoned_archive('t1')
SELECT table_name, table_type FROM information_schema.tables WHERE table_schema = 'public' AND table_type <> 'VIEW'

-- migrations/a unique index comes over old duplicates
CREATE TABLE t (id int, email text, gone bool) PARTITION BY RANGE (id); CREATE TABLE t1 PARTITION OF t DEFAULT
INSERT INTO t SELECT n, 'u' || n, false FROM generate_series(1, 20000) n; INSERT INTO t VALUES (20001, 'u3', true), (20002, 'U4', false)
z: SELECT zoned_archive('t1')
CREATE UNIQUE INDEX plain ON t1 (email)
CREATE UNIQUE INDEX CONCURRENTLY folded ON t1 (lower(email)) WHERE NOT gone
SELECT indexrelid::regclass, indisvalid FROM pg_index WHERE indexrelid::regclass::text IN ('plain', 'folded')
DROP INDEX CONCURRENTLY folded
UPDATE t SET gone = true WHERE id = 20002
A: BEGIN; INSERT INTO t VALUES (20003, 'during', false); UPDATE t SET email = 'moved' WHERE id = 9
B&: CREATE UNIQUE INDEX CONCURRENTLY folded ON t1 (lower(email)) WHERE NOT gone
A: COMMIT
B: REINDEX INDEX CONCURRENTLY folded
INSERT INTO t VALUES (-1, 'DURING', false), (-2, 'MOVED', false), (-3, 'U19000', false), (-4, 'U9', false), (-5, 'U5', true) ON CONFLICT DO NOTHING RETURNING id
ALTER TABLE t ADD PRIMARY KEY (id)
INSERT INTO t VALUES (12345, 'fresh', false)
SET enable_seqscan = off; SELECT id FROM t WHERE lower(email) IN ('during', 'moved', 'u3', 'u4', 'u9') AND NOT gone
