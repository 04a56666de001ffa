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

-- migrations/a column comes, is renamed and goes, and no file is touched
CREATE TABLE t (id int PRIMARY KEY, a text, b int); INSERT INTO t SELECT n, 'a' || n, n % 7 FROM generate_series(1, 500) n
z: SELECT zoned_archive('t'); CREATE TABLE before AS SELECT file, bytes, pg_relation_filenode('t') FROM zoned_files('t')
ALTER TABLE t ADD c text NOT NULL DEFAULT 'old', ADD d int[] DEFAULT '{1,NULL}', ADD e jsonb DEFAULT '{"k": 1}'
ALTER TABLE t ALTER c SET DEFAULT 'new', ALTER d DROP DEFAULT; INSERT INTO t (id) VALUES (501); UPDATE t SET b = -1 WHERE id = 3
ALTER TABLE t RENAME a TO x; ALTER TABLE t RENAME b TO a; ALTER TABLE t RENAME x TO b; TABLE t
ALTER TABLE t DROP b; ALTER TABLE t ADD b text; TABLE t
SELECT c, count(*), min(a), max(d), count(b) FROM t WHERE e ->> 'k' = '1' GROUP BY c
ALTER TABLE t RENAME TO u; CREATE SCHEMA s; ALTER TABLE u SET SCHEMA s; ALTER TABLE s.u OWNER TO pg_monitor; SELECT * FROM s.u WHERE id IN (3, 4, 501)
ALTER TABLE s.u SET SCHEMA public; ALTER TABLE u RENAME TO t
ALTER TABLE t ALTER c SET STORAGE PLAIN, ALTER e SET COMPRESSION pglz, ALTER a SET STATISTICS 5, ALTER a SET (n_distinct = 8), SET (fillfactor = 50, toast.autovacuum_enabled = off), REPLICA IDENTITY FULL, CLUSTER ON t_pkey; TABLE t
z: DO $$ BEGIN ASSERT NOT EXISTS (SELECT file, bytes, pg_relation_filenode('t') FROM zoned_files('t') EXCEPT TABLE before); END $$

-- migrations/an added column keeps its value through each kind of upkeep
CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t SELECT generate_series(1, 10)
z: SELECT zoned_archive('t')
ALTER TABLE t ADD a int DEFAULT 1, ADD long text DEFAULT repeat('long', 9000); ALTER TABLE t ALTER a SET DEFAULT 2; INSERT INTO t VALUES (11)
VACUUM FULL t
SELECT id, a, md5(long) FROM t
z: SELECT zoned_archive('t')
ALTER TABLE t ADD b varchar(5) DEFAULT 'b', ADD c int
CLUSTER t USING t_pkey
ALTER TABLE t ALTER b TYPE text, ALTER c SET DEFAULT 3; SELECT id, a, b, c, md5(long) FROM t
BEGIN; ALTER TABLE t ADD d int DEFAULT 4; CLUSTER t; SELECT sum(d) FROM t; ROLLBACK
ALTER TABLE t ADD d text DEFAULT 'd'; SELECT id, a, b, c, d FROM t
VACUUM FULL t
ALTER TABLE t ALTER a TYPE bigint USING a + id, ALTER d DROP DEFAULT, ALTER d TYPE int USING length(d); SELECT id, a, b, c, d, md5(long) FROM t
ALTER TABLE t ADD e int DEFAULT 5
z: SELECT zoned_compact('t'); SELECT zoned_restore('t')
SELECT id, a, b, c, d, e, md5(long) FROM t

-- migrations/types change with no rewrite
CREATE DOMAIN label AS text; CREATE DOMAIN plain AS int; SET TimeZone = 'UTC'
CREATE TABLE t (v varchar(9), n numeric(6,2), ts timestamp(0), c cidr, i int, x xml, b varbit(4), iv interval day, t text COLLATE "C", d int); CREATE INDEX ON t (v); CREATE INDEX ON t (ts); CREATE INDEX ON t (i); CREATE INDEX ON t (t)
INSERT INTO t SELECT 'v' || n, n / 8.0, timestamp '2026-01-01' + n * interval '1 h', '10.0.0.0/8', n - 100, '<a/>', '101', '3 days', (array['a', 'B', 'c'])[n % 3 + 1], n FROM generate_series(1, 3000) n
z: SELECT zoned_archive('t')
ALTER TABLE t ALTER v TYPE varchar(20), ALTER n TYPE numeric(9,2), ALTER ts TYPE timestamp(3), ALTER b TYPE varbit, ALTER iv TYPE interval; TABLE t
ALTER TABLE t ALTER v TYPE label, ALTER n TYPE numeric, ALTER ts TYPE timestamptz, ALTER c TYPE inet, ALTER i TYPE oid, ALTER x TYPE text, ALTER t TYPE text COLLATE "en-x-icu", ALTER d TYPE plain; TABLE t
SET TimeZone = 'Asia/Tokyo'; SELECT min(ts), max(i), min(i), max(t), min(t), sum(n), max(v), sum(d) FROM t
SELECT count(*) FILTER (WHERE i > 4000000000), count(*) FILTER (WHERE c << '0.0.0.0/0') FROM t
SELECT v FROM t WHERE i > 4000000000
SELECT count(*) FROM t WHERE t > 'a' AND t < 'c'
SELECT v FROM t WHERE ts = '2026-01-02 09:00' OR v = 'v77' OR x <> '<a/>'
SELECT i FROM t ORDER BY i DESC LIMIT 3
ALTER TABLE t ALTER v TYPE bpchar, ALTER i TYPE int, ALTER d TYPE int; DROP DOMAIN label, plain; SELECT * FROM t WHERE v = 'v5  ' OR i < -97
z: SELECT zoned_compact('t')
TABLE t

-- migrations/a rewrite goes to files, and its failure changes nothing
CREATE TABLE t (id int PRIMARY KEY, v text, doc text); INSERT INTO t SELECT n, n::text FROM generate_series(1, 20000) n
z: SELECT zoned_archive('t')
DELETE FROM t WHERE id % 10 = 0; UPDATE t SET v = 'bad' WHERE id = 19999; INSERT INTO t SELECT 0, '0', string_agg(md5(n::text), '') FROM generate_series(1, 9000) n
ALTER TABLE t ALTER v TYPE int USING v::int
ALTER TABLE t ALTER id TYPE int USING id / 2
ALTER TABLE t ALTER id TYPE int2 USING id * 2
ALTER TABLE t ALTER v TYPE int USING nullif(v, 'bad')::int, ALTER v SET NOT NULL
ALTER TABLE t ALTER v TYPE int USING nullif(v, 'bad')::int, ALTER id TYPE bigint; SELECT count(*), sum(id), sum(v), md5(max(doc)) FROM t
z: DO $$ BEGIN ASSERT pg_relation_size('t') = 0 AND (SELECT rows FROM zoned_tables) = 18001; END $$
INSERT INTO t VALUES (7)
ALTER TABLE t ADD s serial, ADD g bigint GENERATED ALWAYS AS (id * 2) STORED, ADD i int GENERATED ALWAYS AS IDENTITY, ADD r float8 DEFAULT random(); SELECT count(DISTINCT s), sum(g), max(i), count(DISTINCT r) FROM t
ALTER TABLE t ALTER g DROP EXPRESSION, ALTER i DROP IDENTITY; UPDATE t SET id = -id WHERE id = 5 RETURNING g
ALTER TABLE t ADD k int NOT NULL, ALTER k ADD GENERATED ALWAYS AS IDENTITY

-- migrations/constraints are checked against archived rows
CREATE DOMAIN amount AS int; CREATE TABLE p (id int PRIMARY KEY); INSERT INTO p SELECT generate_series(1, 9)
CREATE TABLE t (id int, p int, a amount, r int4range); INSERT INTO t SELECT n, n, nullif(n, 5), int4range(n, n + 2) FROM generate_series(1, 10) n
z: SELECT zoned_archive('t'), zoned_archive('p')
ALTER TABLE t ADD CHECK (id < 10)
ALTER TABLE t ALTER a SET NOT NULL
ALTER TABLE t ADD PRIMARY KEY (a)
ALTER TABLE t ADD FOREIGN KEY (p) REFERENCES p
ALTER TABLE t ADD EXCLUDE USING gist (r WITH &&)
ALTER TABLE t ADD n int DEFAULT 1 UNIQUE
ALTER TABLE t ADD n int DEFAULT 77 REFERENCES p
ALTER DOMAIN amount SET NOT NULL
ALTER DOMAIN amount ADD CHECK (VALUE < 10)
CREATE INDEX ON t ((1 / (id - 10)))
CREATE INDEX ON t (id) WHERE 1 / (id - 10) = 0
ALTER TABLE t ADD CONSTRAINT c CHECK (id < 10) NOT VALID, ADD CONSTRAINT f FOREIGN KEY (p) REFERENCES p NOT VALID; ALTER DOMAIN amount ADD CONSTRAINT d CHECK (VALUE < 10) NOT VALID
ALTER TABLE t VALIDATE CONSTRAINT c
ALTER TABLE t VALIDATE CONSTRAINT f
ALTER DOMAIN amount VALIDATE CONSTRAINT d
TABLE t
DELETE FROM t WHERE id IN (5, 10) OR id % 2 = 0
ALTER TABLE t VALIDATE CONSTRAINT c, VALIDATE CONSTRAINT f, ADD PRIMARY KEY (a), ADD EXCLUDE USING gist (r WITH &&); ALTER DOMAIN amount VALIDATE CONSTRAINT d; ALTER DOMAIN amount SET NOT NULL
CREATE INDEX ON t ((1 / (id - 10))); TABLE t

-- migrations/an archived value is too long for a new index
CREATE TABLE t (id int, v text); INSERT INTO t VALUES (1, repeat('short once compressed', 900)), (2, (SELECT string_agg(md5(n::text), '') FROM generate_series(1, 100) n))
z: SELECT zoned_archive('t')
CREATE INDEX ON t (v)
ALTER TABLE t ADD UNIQUE (id) INCLUDE (v)
CREATE INDEX ON t (left(v, 2693)) WHERE id = 2
CREATE INDEX ON t (left(v, 2692)); CREATE INDEX ON t (v) WHERE id = 1; CREATE INDEX ON t USING hash (v); UPDATE t SET id = id RETURNING id

-- migrations/a domain's constraint is not asked of values that are there already
CREATE DOMAIN small AS int; CREATE TABLE t (id int, s small, many small[]); INSERT INTO t VALUES (1, 50, '{50}'), (2, NULL, NULL)
z: SELECT zoned_archive('t')
DELETE FROM t WHERE id = 1; ALTER TABLE t DROP many; ALTER DOMAIN small ADD CONSTRAINT c CHECK (VALUE < 10); TABLE t
ALTER DOMAIN small DROP CONSTRAINT c; INSERT INTO t VALUES (3, 60); ALTER DOMAIN small ADD CHECK (VALUE < 10) NOT VALID
z: SELECT zoned_archive('t'); SELECT zoned_compact('t')
TABLE t

-- migrations/a table changes its access method, its persistence and its tablespace
SET allow_in_place_tablespaces = on
CREATE TABLE t (id int PRIMARY KEY, k int); INSERT INTO t SELECT n, n FROM generate_series(1, 10000) n
z: ALTER TABLE t SET ACCESS METHOD zoned
z: DO $$ BEGIN ASSERT pg_relation_size('t') = 0 AND (SELECT rows FROM zoned_tables) = 10000; END $$
DELETE FROM t WHERE id = 1; UPDATE t SET k = 0 WHERE id = 2
CREATE TABLESPACE regress_other LOCATION ''
ALTER TABLE t SET TABLESPACE regress_other; SELECT count(*), sum(k) FROM t
SELECT count(*), sum(k) FROM t
ALTER TABLE t SET UNLOGGED; DELETE FROM t WHERE id = 3; SELECT count(*), sum(k) FROM t
INSERT INTO t VALUES (4, 0)
ALTER TABLE t SET LOGGED; ALTER TABLE t SET TABLESPACE pg_default; SELECT count(*), sum(k) FROM t
BEGIN; ALTER TABLE t SET ACCESS METHOD heap; DELETE FROM t; ROLLBACK
ALTER TABLE t SET ACCESS METHOD heap; SET enable_seqscan = off; SELECT * FROM t WHERE id < 6
z: DO $$ BEGIN ASSERT NOT EXISTS (TABLE zoned_tables); END $$
DROP TABLESPACE regress_other

-- migrations/an empty table without a TOAST relation changes its access method
CREATE TABLE t (id int); CREATE MATERIALIZED VIEW m AS SELECT 1 AS one WITH NO DATA
z: ALTER TABLE t SET ACCESS METHOD zoned; ALTER MATERIALIZED VIEW m SET ACCESS METHOD zoned
INSERT INTO t SELECT generate_series(1, 10000); REFRESH MATERIALIZED VIEW m; SELECT sum(id) FROM t, m
TRUNCATE t; REFRESH MATERIALIZED VIEW m WITH NO DATA
VACUUM FULL t, m

-- migrations/partitions are attached, detached and split off from the default
CREATE TABLE p (id int PRIMARY KEY, v text) PARTITION BY RANGE (id); CREATE TABLE a (gone int, v text, id int NOT NULL); CREATE TABLE d PARTITION OF p DEFAULT
INSERT INTO a SELECT 0, 'a', generate_series(1, 100); INSERT INTO p SELECT generate_series(200, 300), 'd'
z: SELECT zoned_archive('a'), zoned_archive('d')
ALTER TABLE a DROP gone
ALTER TABLE p ATTACH PARTITION a FOR VALUES FROM (1) TO (100)
ALTER TABLE p ATTACH PARTITION a FOR VALUES FROM (1) TO (201)
ALTER TABLE p ATTACH PARTITION a FOR VALUES FROM (1) TO (200)
CREATE TABLE late PARTITION OF p FOR VALUES FROM (300) TO (400)
UPDATE p SET id = 150 WHERE id = 300; CREATE TABLE late PARTITION OF p FOR VALUES FROM (300) TO (400); SELECT tableoid::regclass, * FROM p
INSERT INTO p VALUES (50, 'twice')
ALTER TABLE p ADD w int DEFAULT 3, ALTER v TYPE bytea USING v::bytea; TABLE p
ALTER TABLE p DETACH PARTITION d
ALTER TABLE p DETACH PARTITION a CONCURRENTLY
SELECT (SELECT count(*) FROM p), (SELECT sum(id) FROM a), (SELECT sum(id) FROM d)

-- migrations/children inherit and stop inheriting
CREATE TABLE p (id int, v text); CREATE TABLE c (extra int) INHERITS (p); CREATE TABLE o (v text, id int)
INSERT INTO p VALUES (1, 'p'); INSERT INTO c VALUES (2, 'c', 9); INSERT INTO o VALUES ('o', 3)
z: SELECT zoned_archive('p'), zoned_archive('o')
ALTER TABLE o INHERIT p; SELECT tableoid::regclass, p FROM p; TABLE ONLY p
ALTER TABLE p ADD w int DEFAULT 5, ALTER id TYPE numeric; UPDATE p SET w = id WHERE id > 1 RETURNING *
z: SELECT zoned_archive('p')
ALTER TABLE p ADD CHECK (w <> 3)
ALTER TABLE ONLY p DROP v; ALTER TABLE c NO INHERIT p; DELETE FROM ONLY p; TABLE p; TABLE c; TABLE o
CREATE TYPE shape AS (v text, id numeric, w int); ALTER TABLE o NO INHERIT p; ALTER TABLE o OF shape; ALTER TYPE shape ADD ATTRIBUTE z int CASCADE; ALTER TYPE shape ALTER ATTRIBUTE w TYPE text CASCADE; TABLE o

-- migrations/every type that the catalog lists is taken, or refused before anything moves
CREATE TABLE samples (type regtype, value text)
DO $$ DECLARE type regtype; value text; BEGIN FOR type IN SELECT oid FROM pg_type WHERE oid < 10000 AND typtype IN ('b', 'r', 'm') AND (typelem = 0 OR typelem NOT IN (SELECT reltype FROM pg_class)) LOOP FOREACH value IN ARRAY array['1', '(1,2)', '((1,2),(3,4))', '<(1,2),3>', '2026-01-02 03:04:05', '08:00:2b:01:02:03', '10.0.0.1', 'empty', '{1,2,3}', '{}', '1:2:', '0/1', 'a0eebc999c0b4ef8bb6d6bb9bd380a11', '=r/postgres', NULL] LOOP BEGIN EXECUTE format('CREATE TABLE t%s (v %s); INSERT INTO t%1$s VALUES (%3$L), (NULL)', type::oid, type, value); INSERT INTO samples VALUES (type, value); EXIT; EXCEPTION WHEN OTHERS THEN END; END LOOP; END LOOP; END $$
z: DO $$ DECLARE t regtype; BEGIN FOR t IN SELECT type FROM samples LOOP BEGIN PERFORM zoned_archive(('t' || t::oid)::regclass); EXCEPTION WHEN feature_not_supported THEN ASSERT SQLERRM LIKE '%column "v"%' AND t::text ~ '^(reg|aclitem|gtsvector|pg_(node|ndist|depend|mcv|brin))', t; END; END LOOP; ASSERT (SELECT count(*) FROM zoned_tables WHERE rows = 2) > 120; END $$
SELECT type, query_to_xml(format('SELECT v::text FROM t%s', type::oid), true, true, '') FROM samples

-- migrations/a table whose columns no file can hold takes rows all the same
CREATE TABLE t (id int, r regclass); CREATE TABLE bare ()
z: ALTER TABLE t SET ACCESS METHOD zoned; ALTER TABLE bare SET ACCESS METHOD zoned
INSERT INTO t SELECT n, 'pg_class' FROM generate_series(1, 10000) n; INSERT INTO bare SELECT FROM t; SELECT count(*), min(r::text), (SELECT count(*) FROM bare) FROM t
ALTER TABLE t DROP r
z: SELECT zoned_archive('t')
ALTER TABLE t DROP id; SELECT count(*) FROM t
VACUUM (FULL, ANALYZE) t
z: SELECT zoned_compact('t')
ALTER TABLE t ADD s serial; SELECT sum(s) FROM t

-- migrations/an added column keeps its value when other files are written
CREATE TABLE t (id int); INSERT INTO t SELECT generate_series(1, 50000)
z: SELECT zoned_archive('t')
ALTER TABLE t ADD a int DEFAULT 1; INSERT INTO t SELECT generate_series(1, 500), 2
z: SELECT zoned_archive('t'); SELECT zoned_compact('t')
SELECT a, count(*) FROM t GROUP BY a
ALTER TABLE t ADD b numeric(5,1) DEFAULT 1.25, ADD CHECK (b > 0); CREATE INDEX ON t (b); SELECT a, b, count(*) FROM t WHERE b = 1.3 GROUP BY a, b
ALTER TABLE t ALTER b TYPE numeric(7,1); ALTER TABLE t ALTER a TYPE text, ADD c int DEFAULT 3; SELECT a, b, c, count(*) FROM t GROUP BY a, b, c

-- migrations/one statement does several things
CREATE TYPE mood AS ENUM ('sad', 'glad'); CREATE DOMAIN feeling AS mood
CREATE TABLE t (a int PRIMARY KEY, b varchar(5), c mood, d text); CREATE INDEX ON t ((1 / a)); INSERT INTO t SELECT n, n, 'glad', 'd' FROM generate_series(1, 100) n
z: SELECT zoned_archive('t')
ALTER TABLE t ALTER a TYPE int USING a - 1
ALTER TABLE t ALTER b TYPE text, ALTER c TYPE feeling, ADD CHECK (b <> c::text), ADD UNIQUE (b, c), DROP d, ADD d int NOT NULL DEFAULT 4; TABLE t
INSERT INTO t VALUES (-1, '7', 'glad')
ALTER TABLE t DROP b, ALTER d TYPE text USING b || d, ALTER d DROP DEFAULT, ALTER a TYPE bigint, ADD b serial; TABLE t
BEGIN; ALTER TABLE t ALTER d TYPE int USING d::int; UPDATE t SET d = 0 WHERE a = 1; ALTER TABLE t ALTER d TYPE text; SAVEPOINT s; ALTER TABLE t ALTER b TYPE text; ROLLBACK TO s; COMMIT; TABLE t
DROP TYPE mood CASCADE; TABLE t
z: SELECT zoned_compact('t')
UPDATE t SET d = 'x' WHERE a = 2 RETURNING *

-- migrations/an old snapshot reads a table whose columns have changed
CREATE TABLE t (id int, v varchar(5), w int); INSERT INTO t VALUES (1, 'a', 1), (2, 'b', 2)
z: SELECT zoned_archive('t')
A: BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1
DELETE FROM t WHERE id = 1
z: SELECT zoned_compact('t')
ALTER TABLE t ADD x int DEFAULT 7, DROP w, ALTER v TYPE text
VACUUM FULL t
A: TABLE t; COMMIT

-- migrations/what later majors have added
CREATE PROCEDURE since(major int, command text) LANGUAGE plpgsql AS $$ BEGIN IF current_setting('server_version_num')::int >= major * 10000 THEN EXECUTE command; END IF; END $$
CREATE TABLE t (id int, n int, r int4range, s int GENERATED ALWAYS AS (id * 2) STORED); INSERT INTO t SELECT n, nullif(n, 3), int4range(n, n + 1) FROM generate_series(1, 100) n
CALL since(18, 'ALTER TABLE t ADD v int GENERATED ALWAYS AS (id + 1) VIRTUAL')
z: SELECT zoned_archive('t')
CALL since(18, 'ALTER TABLE t ADD CONSTRAINT nn NOT NULL n NOT VALID'); SELECT * FROM t WHERE n IS NULL
CALL since(18, 'ALTER TABLE t VALIDATE CONSTRAINT nn')
CALL since(18, 'ALTER TABLE t ADD w int GENERATED ALWAYS AS (nullif(id, 5)) VIRTUAL NOT NULL')
CALL since(18, 'ALTER TABLE t ALTER v SET EXPRESSION AS (id - 1), ADD q int4range DEFAULT ''[1,2)'', ADD PRIMARY KEY (q, r WITHOUT OVERLAPS)'); TABLE t
INSERT INTO t (id, n, r) VALUES (0, 0, '[50,52)')
CALL since(18, 'CREATE TABLE changed AS WITH u AS (UPDATE t SET id = -id WHERE id = 7 RETURNING old.id AS a, new.id AS b, old.v AS c, new.s) TABLE u'); CALL since(18, 'UPDATE t SET n = (SELECT a + 10 * b + 100 * c + s FROM changed) WHERE id = 8')
CALL since(17, 'ALTER TABLE t ALTER s SET EXPRESSION AS (id * 3)'); ANALYZE t; TABLE t
