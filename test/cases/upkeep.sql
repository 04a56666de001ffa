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

-- upkeep/each command keeps deleted rows deleted and keys unique
CREATE TABLE t (id int PRIMARY KEY, k int, doc text); CREATE INDEX ON t (k); CREATE UNIQUE INDEX ON t ((id + 1)); INSERT INTO t SELECT n, n % 50 FROM generate_series(1, 5000) n
z: SELECT zoned_archive('t')
CREATE PROCEDURE churn(n int) LANGUAGE sql AS $$ DELETE FROM t WHERE id % 97 = n; UPDATE t SET doc = (SELECT string_agg(md5(i::text), '') FROM generate_series(n, 500) i) WHERE id = 4000 + n; INSERT INTO t SELECT i, -n FROM generate_series(1, 100) i ON CONFLICT DO NOTHING $$
CREATE VIEW state AS SELECT count(*), sum(id), sum(k) AS ks, sum(hashtext(doc)) AS docs, (SELECT count(*) FROM t WHERE k = 7) AS sevens FROM t; CALL churn(1)
VACUUM (FREEZE, DISABLE_PAGE_SKIPPING) t
CALL churn(2); TABLE state
VACUUM FULL t
CALL churn(3); TABLE state
CLUSTER t USING t_k_idx
CALL churn(4); TABLE state
SET enable_sort = off; CLUSTER t USING t_pkey; RESET enable_sort; CALL churn(5); TABLE state
REINDEX TABLE t
CALL churn(6); TABLE state
REINDEX TABLE CONCURRENTLY t
CALL churn(7); TABLE state
BEGIN; CALL churn(8); CLUSTER t; CALL churn(9); TABLE state; ROLLBACK; TABLE state
BEGIN; CALL churn(10); SAVEPOINT s; CALL churn(11); CLUSTER t; ROLLBACK TO s; CLUSTER t; COMMIT; TABLE state
VACUUM (FULL, ANALYZE)
REINDEX SCHEMA public
CALL churn(12); TABLE state
z: DO $$ BEGIN ASSERT (SELECT rows FROM zoned_tables) > 4000; END $$

-- upkeep/a table is emptied and gets other rows under the same numbers
CREATE TABLE t (id int PRIMARY KEY, v text); CREATE TABLE r (id int REFERENCES t); INSERT INTO t SELECT n, 'first' FROM generate_series(1, 100) n; INSERT INTO r VALUES (1)
z: SELECT zoned_archive('t'), zoned_archive('r')
A: SELECT min(v), count(*) FROM t
BEGIN; TRUNCATE t CASCADE; INSERT INTO t SELECT n, 'other' FROM generate_series(1, 100) n
z: SELECT zoned_archive('t')
SELECT min(v), count(*) FROM t; TRUNCATE t, r; INSERT INTO t SELECT n, 'third' FROM generate_series(1, 100) n
z: SELECT zoned_archive('t')
SELECT min(v), count(*) FROM t; ROLLBACK
SELECT min(v), count(*), (SELECT count(*) FROM r) FROM t
TRUNCATE t, r; INSERT INTO t SELECT n, 'final' FROM generate_series(1, 100) n
z: SELECT zoned_archive('t')
A: SELECT min(v), count(*), (SELECT count(*) FROM r) FROM t

-- upkeep/a temporary table is emptied at each commit
z: SET default_table_access_method = zoned
CREATE TEMP TABLE t (id int, v text) ON COMMIT DELETE ROWS
INSERT INTO t SELECT n, 'aaa' FROM generate_series(1, 10000) n; DELETE FROM t WHERE id = 5; SELECT min(v), count(*) FROM t
SELECT count(*) FROM t
BEGIN; INSERT INTO t SELECT n, 'bbb' FROM generate_series(1, 10000) n; ANALYZE t; SELECT min(v), count(*) FROM t WHERE v = 'bbb'
z: DO $$ BEGIN ASSERT pg_relation_size('t') = 0; END $$
COMMIT
CREATE TEMP TABLE k (id int PRIMARY KEY); INSERT INTO k SELECT generate_series(1, 100)
z: SELECT zoned_archive('k')
UPDATE k SET id = 0 WHERE id = 1; INSERT INTO k VALUES (1), (2) ON CONFLICT DO NOTHING RETURNING id
VACUUM FULL k
SET parallel_setup_cost = 0; SET min_parallel_table_scan_size = 0; SELECT sum(id) FROM k
A: VACUUM ANALYZE
DISCARD TEMP

-- upkeep/a materialized view is refreshed in both ways
z: SET default_table_access_method = zoned
CREATE TABLE t (id int, v text); INSERT INTO t SELECT n, 'v' FROM generate_series(1, 10000) n
CREATE MATERIALIZED VIEW m AS TABLE t; CREATE UNIQUE INDEX ON m (id)
z: DO $$ BEGIN ASSERT pg_relation_size('m') = 0; END $$
DELETE FROM t WHERE id % 3 = 0; UPDATE t SET v = 'w' WHERE id % 100 = 1; INSERT INTO t VALUES (0, 'new'), (NULL, NULL)
A: BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM m
REFRESH MATERIALIZED VIEW CONCURRENTLY m; SELECT v, count(*), sum(id) FROM m GROUP BY v
A: SELECT v, count(*), sum(id) FROM m GROUP BY v; COMMIT
z: SELECT zoned_archive('m'); SELECT zoned_compact('m')
INSERT INTO t VALUES (2, 'twice')
REFRESH MATERIALIZED VIEW CONCURRENTLY m
REFRESH MATERIALIZED VIEW m
DELETE FROM t WHERE v = 'twice'; REFRESH MATERIALIZED VIEW m; SELECT v, count(*), sum(id) FROM m GROUP BY v
z: DO $$ BEGIN ASSERT pg_relation_size('m') = 0; END $$
REFRESH MATERIALIZED VIEW m WITH NO DATA
TABLE m
REFRESH MATERIALIZED VIEW m; SELECT * FROM m WHERE id = 101

-- upkeep/statistics are a heap's, of a table and of its parent
CREATE TABLE p (id int, kind text, half int) PARTITION BY RANGE (id); CREATE TABLE p1 PARTITION OF p FOR VALUES FROM (1) TO (120001); CREATE TABLE p2 PARTITION OF p FOR VALUES FROM (120001) TO (160001); CREATE TABLE p3 PARTITION OF p DEFAULT
CREATE PROCEDURE fill(first int, last int) LANGUAGE sql AS $$ INSERT INTO p SELECT n, 'k' || (n - 1) / 40000, CASE WHEN n % 2 = 0 THEN n / 2 % 10 END FROM generate_series(first, last) n $$; CALL fill(1, 80000); CALL fill(120001, 160000)
z: SELECT zoned_archive('p1'), zoned_archive('p2')
CREATE INDEX ON p1 (half)
CALL fill(80001, 120000); CALL fill(160001, 200000); DELETE FROM p WHERE id BETWEEN 1 AND 40000
CREATE VIEW counts AS SELECT relname, round(reltuples / 10000) FROM pg_class WHERE relname ~ '^p\d?$'
CREATE VIEW stats AS SELECT tablename, attname, round(null_frac::numeric, 1) AS nulls, round(n_distinct) AS kinds, CASE WHEN attname = 'id' THEN round(correlation::numeric, 1) END AS sorted, (SELECT array_agg(v || round(f * 4) ORDER BY v) FROM unnest(most_common_vals::text::text[], most_common_freqs) u(v, f) WHERE attname = 'kind' AND abs(f * 4 - round(f * 4)) < 0.12) FROM pg_stats WHERE schemaname = 'public' AND (tablename, attname) <> ('p', 'id')
VACUUM FULL p
ANALYZE p; TABLE counts; TABLE stats
SELECT round(n_distinct), (SELECT array_agg(round(b / 20000.0)) FROM unnest(histogram_bounds::text::int[]) WITH ORDINALITY u(b, i) WHERE i % 25 = 1) FROM pg_stats WHERE (tablename, attname) = ('p', 'id')
VACUUM p
TABLE counts
VACUUM p
TABLE counts
VACUUM FULL p
TABLE counts
SET track_activities = off; SET default_statistics_target = 30; ANALYZE p; TABLE counts; TABLE stats

-- upkeep/autovacuum analyzes a table whose rows are all in files
z: SET default_table_access_method = zoned
CREATE TABLE t (id int, k int); INSERT INTO t SELECT n, n % 5 FROM generate_series(1, 10000) n; SELECT pg_stat_force_next_flush()
ALTER SYSTEM SET autovacuum_naptime = 1
SELECT pg_reload_conf()
DO $$ BEGIN WHILE NOT EXISTS (SELECT FROM pg_stats WHERE tablename = 't') LOOP PERFORM pg_sleep(0.05); COMMIT; END LOOP; END $$
ALTER SYSTEM RESET autovacuum_naptime
SELECT pg_reload_conf()
SELECT attname, n_distinct, correlation, histogram_bounds, most_common_freqs, (SELECT reltuples FROM pg_class WHERE relname = 't') FROM pg_stats WHERE tablename = 't'

-- upkeep/the counts of inserted and deleted rows leave out our own moves
CREATE TABLE t (id int PRIMARY KEY) WITH (autovacuum_enabled = off); INSERT INTO t SELECT generate_series(1, 100)
z: SELECT zoned_archive('t')
INSERT INTO t SELECT generate_series(101, 150); DELETE FROM t WHERE id <= 10; UPDATE t SET id = -id WHERE id = 20
z: SELECT zoned_archive('t')
CREATE VIEW counts AS SELECT n_tup_ins, n_tup_upd, n_tup_del, n_live_tup FROM pg_stat_user_tables WHERE relname = 't'; SELECT pg_stat_force_next_flush()
TABLE counts
VACUUM t
SELECT pg_stat_force_next_flush()
TABLE counts; SELECT reltuples FROM pg_class WHERE relname = 't'

-- upkeep/a sample has its share of both kinds of row
CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t SELECT generate_series(1, 60000)
z: SELECT zoned_archive('t')
INSERT INTO t SELECT generate_series(60001, 80000); DELETE FROM t WHERE id <= 20000
SELECT count(*), sum(id) FROM t TABLESAMPLE SYSTEM (100); SELECT count(*), sum(id) FROM t TABLESAMPLE BERNOULLI (100); SELECT count(*) FROM t TABLESAMPLE BERNOULLI (0)
SELECT (id - 1) / 20000, round(count(*) / 1000.0) FROM t TABLESAMPLE BERNOULLI (10) REPEATABLE (1) GROUP BY 1
SELECT (id - 1) / 20000, round(count(*) / 10000.0) FROM t TABLESAMPLE SYSTEM (50) REPEATABLE (1) GROUP BY 1
SELECT count(DISTINCT (SELECT sum(id) FROM t TABLESAMPLE BERNOULLI (1) REPEATABLE (7 + n * 0))) FROM generate_series(1, 3) n
CREATE EXTENSION tsm_system_rows; SELECT count(DISTINCT id) FROM t TABLESAMPLE system_rows (50000)

-- upkeep/ranges of ctids find each row once
CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t SELECT generate_series(1, 1000)
z: SELECT zoned_archive('t')
INSERT INTO t SELECT generate_series(1001, 1300)
z: SELECT zoned_archive('t')
INSERT INTO t SELECT generate_series(1301, 1500); DELETE FROM t WHERE id % 7 = 0; SET enable_seqscan = off
CREATE TABLE cuts AS SELECT ctid AS cut FROM t WHERE id IN (1, 256, 257, 1000, 1001, 1300, 1301, 1500) UNION ALL VALUES ('(0,0)'::tid), ('(2147483648,0)'), ('(2147483649,300)'), ('(4294967295,65535)')
SELECT (SELECT sum(id) FROM (SELECT id FROM t WHERE ctid < cut UNION ALL SELECT id FROM t WHERE ctid = cut UNION ALL SELECT id FROM t WHERE ctid > cut) s), (SELECT count(*) FROM t WHERE ctid <= cut) + (SELECT count(*) FROM t WHERE ctid > cut) FROM cuts
SELECT count(*) FROM t WHERE ctid = ANY (ARRAY(SELECT ctid FROM t))
DELETE FROM t WHERE ctid IN (SELECT ctid FROM t ORDER BY id LIMIT 5) RETURNING id

-- upkeep/a cursor turns back without having said SCROLL
CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t SELECT n, repeat('v', n) FROM generate_series(1, 6) n
z: SELECT zoned_archive('t')
INSERT INTO t VALUES (7, 'hot'), (8, 'hot')
BEGIN; DECLARE c CURSOR FOR TABLE t; FETCH 3 c; FETCH PRIOR c; UPDATE t SET v = 'here' WHERE CURRENT OF c RETURNING id; FETCH 5 c; FETCH BACKWARD 2 c; DELETE FROM t WHERE CURRENT OF c RETURNING id
FETCH LAST c; DELETE FROM t WHERE CURRENT OF c RETURNING id; FETCH BACKWARD ALL c; FETCH NEXT c; FETCH ALL c; FETCH PRIOR c; ROLLBACK
BEGIN; DECLARE c CURSOR WITH HOLD FOR SELECT id * 2 FROM t WHERE id > 2; FETCH ALL c; FETCH PRIOR c; FETCH PRIOR c; COMMIT; FETCH PRIOR c

-- upkeep/bulk loads go to files
z: SET default_table_access_method = zoned
CREATE TABLE copied (id int, v text DEFAULT 'v'); COPY copied (id) FROM PROGRAM 'seq 20000'; COPY copied (id) FROM PROGRAM 'seq 20000'
CREATE TABLE made AS SELECT id, md5(id::text) FROM copied; CREATE TABLE inserted (LIKE made); INSERT INTO inserted TABLE made; INSERT INTO inserted TABLE inserted
CREATE TABLE frozen (id int); COPY frozen FROM PROGRAM 'seq 5' (FREEZE)
CREATE TABLE p (id int) PARTITION BY HASH (id); DO $$ BEGIN FOR i IN 0..5 LOOP EXECUTE format('CREATE TABLE p%s PARTITION OF p FOR VALUES WITH (MODULUS 6, REMAINDER %1$s)', i); END LOOP; END $$
A: INSERT INTO p SELECT generate_series(1, 60000)
B: COPY p FROM PROGRAM 'seq 60000'
SELECT count(*), sum(id), count(DISTINCT md5), (SELECT sum(id) FROM frozen), (SELECT sum(id) FROM p) FROM inserted
z: DO $$ BEGIN ASSERT (SELECT (count(*), sum(rows), sum(hot_rows)) = (10, 280005, 0) FROM zoned_tables); END $$
INSERT INTO copied SELECT 1 / (20000 - n) FROM generate_series(1, 20000) n
BEGIN; SAVEPOINT s; INSERT INTO copied TABLE copied; ROLLBACK TO s; INSERT INTO copied SELECT generate_series(1, 9000); COMMIT; SELECT count(*) FROM copied

-- upkeep/a load into many partitions gives up rows to stay within its memory
z: SET default_table_access_method = zoned; SET zoned_test.held_bytes = 20000; SET zoned_test.least_loaded_rows = 100
CREATE TABLE p (id int, k int) PARTITION BY LIST (k); DO $$ BEGIN FOR i IN 0..39 LOOP EXECUTE format('CREATE TABLE p%s PARTITION OF p FOR VALUES IN (%1$s)', i); END LOOP; END $$
INSERT INTO p SELECT n, n / 500 FROM generate_series(0, 19999) n
INSERT INTO p SELECT n, n % 5 FROM generate_series(0, 19999) n
INSERT INTO p SELECT n, n % 40 FROM generate_series(0, 19999) n
SELECT k, count(*), sum(id) FROM p GROUP BY k

-- upkeep/a load's rows are seen by whatever looks at them meanwhile
z: SET default_table_access_method = zoned
CREATE TABLE t (id int, seen bigint); CREATE FUNCTION so_far(n int) RETURNS bigint LANGUAGE plpgsql AS $$ BEGIN IF n % 9000 <> 0 THEN RETURN NULL; END IF; RETURN (SELECT count(*) FROM t); END $$
INSERT INTO t SELECT n, so_far(n) FROM generate_series(1, 20000) n; SELECT count(*), sum(seen) FROM t
WITH new AS (INSERT INTO t SELECT generate_series(1, 9000) RETURNING ctid) SELECT count(DISTINCT ctid) FROM new
CREATE FUNCTION tell() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN UPDATE t SET seen = (SELECT count(*) FROM added) WHERE id = 1; RETURN NULL; END $$; CREATE TRIGGER tell AFTER INSERT ON t REFERENCING NEW TABLE AS added EXECUTE FUNCTION tell()
COPY t (id) FROM PROGRAM 'seq 9001'; SELECT * FROM t WHERE id = 1
DROP TRIGGER tell ON t
A: BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM t
B: BEGIN; INSERT INTO t SELECT generate_series(1, 9000)
INSERT INTO t SELECT generate_series(1, 10000); SELECT count(*) FROM t
B: COMMIT
A: SELECT count(*) FROM t; COMMIT; SELECT count(*) FROM t

-- upkeep/rows are not moved from under a deferred trigger
CREATE TABLE p (id int PRIMARY KEY) PARTITION BY RANGE (id); CREATE TABLE low PARTITION OF p FOR VALUES FROM (0) TO (10); CREATE TABLE high PARTITION OF p DEFAULT
CREATE TABLE r (id int REFERENCES p INITIALLY DEFERRED); INSERT INTO p VALUES (1); INSERT INTO r VALUES (1)
BEGIN; UPDATE p SET id = 11
z: DO $$ BEGIN PERFORM zoned_archive('high'); ASSERT false; EXCEPTION WHEN object_in_use THEN END $$
COMMIT

-- upkeep/a parallel query fills a new table
z: SET default_table_access_method = zoned
CREATE TYPE mood AS ENUM ('sad', 'glad'); CREATE TABLE s AS SELECT n AS id, n::money AS m, 'glad'::mood AS e, jsonb_build_object('k', n) AS j, point(n, n) AS p FROM generate_series(1, 20000) n
SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0; SET min_parallel_table_scan_size = 0; SET lc_monetary = 'en_US.UTF-8'
CREATE TABLE t AS SELECT * FROM s WHERE id > 5; CREATE MATERIALIZED VIEW m AS TABLE t; CREATE INDEX ON m (id)
z: SELECT zoned_set('m', order_by => 'id DESC')
REFRESH MATERIALIZED VIEW m; SELECT count(*), sum(m), min(e), max(j ->> 'k'), sum(p[0]) FROM m
z: DO $$ BEGIN ASSERT (SELECT sum(hot_rows) FROM zoned_tables) = 0; END $$

-- upkeep/every kind of index is built and rebuilt, concurrently too
CREATE TABLE t (id int, a int[], p point, v text); INSERT INTO t SELECT n, array[n % 9], point(n, n), 'v' || n FROM generate_series(1, 3000) n
z: SELECT zoned_archive('t')
INSERT INTO t SELECT id + 3000, a, p, v FROM t; SET min_parallel_table_scan_size = 0; SET maintenance_work_mem = '256MB'
CREATE INDEX CONCURRENTLY ON t USING gin (a)
CREATE INDEX CONCURRENTLY ON t USING gist (p)
CREATE INDEX CONCURRENTLY ON t USING spgist (v)
CREATE INDEX CONCURRENTLY ON t USING brin (id)
CREATE INDEX CONCURRENTLY ON t USING hash (v)
CREATE UNIQUE INDEX CONCURRENTLY ON t (id) INCLUDE (v)
A: BEGIN; SELECT count(*) FROM t WHERE id = 5
B&: REINDEX TABLE CONCURRENTLY t
A: DELETE FROM t WHERE id IN (5, 3005); SELECT count(*) FROM t; COMMIT
B: REINDEX TABLE t
CLUSTER t USING t_p_idx
SET enable_seqscan = off; SELECT (SELECT count(*) FROM t WHERE a @> '{5}'), (SELECT count(*) FROM t WHERE p <@ box '(0,0),(9,9)'), (SELECT count(*) FROM t WHERE v ^@ 'v12'), (SELECT count(*) FROM t WHERE v = 'v6'), (SELECT count(*) FROM t WHERE id BETWEEN 2990 AND 3010)
SELECT id FROM t ORDER BY p <-> point '(7.1,7.1)' LIMIT 4

-- upkeep/an erased value leaves an index although an archive of it was rolled back
CREATE EXTENSION pageinspect; CREATE TABLE t (mail text); CREATE UNIQUE INDEX i ON t (initcap(mail)); INSERT INTO t VALUES ('a')
z: SELECT zoned_archive('t')
INSERT INTO t VALUES ('secret')
z: BEGIN; SELECT zoned_archive('t'); ROLLBACK
DELETE FROM t WHERE mail = 'secret'
VACUUM t
SELECT data FROM bt_page_items('i', 1)

-- upkeep/a new index moves no rows from under a cursor
CREATE TABLE p (id int, a int[]) PARTITION BY RANGE (id); CREATE INDEX ON p USING gin (a)
CREATE TABLE t AS SELECT n AS id, array[n] AS a FROM generate_series(1, 20000) n
z: SELECT zoned_archive('t')
BEGIN; DECLARE c CURSOR FOR SELECT * FROM t FOR UPDATE; FETCH 2 FROM c
ALTER TABLE p ATTACH PARTITION t DEFAULT
FETCH 2 FROM c; UPDATE t SET a = '{}' WHERE CURRENT OF c RETURNING *; COMMIT

-- upkeep/a load takes no row that a heap could not hold
CREATE TABLE t (a text, b text); ALTER TABLE t ALTER a SET STORAGE PLAIN
DO $$ BEGIN EXECUTE (SELECT format('CREATE TABLE wide (%s)', string_agg(format('c%s bigint DEFAULT 1', n), ', ')) FROM generate_series(1, 1100) n); END $$
z: ALTER TABLE t SET ACCESS METHOD zoned; ALTER TABLE wide SET ACCESS METHOD zoned
INSERT INTO t SELECT repeat('x', 20000), 'x' FROM generate_series(1, 500)
INSERT INTO wide (c1) SELECT generate_series(1, 1000)
INSERT INTO t SELECT 'x', repeat('x', 20000) FROM generate_series(1, 500)
z: DO $$ BEGIN ASSERT (SELECT sum(rows) FROM zoned_tables) = 500; END $$
z: SELECT zoned_restore('t'), zoned_restore('wide')
SELECT count(*) FROM t; SELECT count(*) FROM wide

-- upkeep/a statement that archives a table does not then read a part of it
CREATE TABLE t AS SELECT generate_series(1, 100) AS id
CREATE FUNCTION rows_of_t() RETURNS bigint STABLE LANGUAGE plpgsql AS 'BEGIN RETURN (SELECT count(*) FROM t); END'
BEGIN; INSERT INTO t VALUES (0)
z: DO $$ BEGIN PERFORM zoned_archive('t'), rows_of_t(); ASSERT false; EXCEPTION WHEN object_in_use THEN END $$
z: SELECT zoned_archive('t')
SELECT rows_of_t(); COMMIT

-- upkeep/compacting erases the default of a dropped column
CREATE TABLE t AS SELECT generate_series(1, 100) n
z: SELECT zoned_archive('t')
ALTER TABLE t ADD s text DEFAULT 'secret'
VACUUM FULL t
ALTER TABLE t DROP s
z: SELECT zoned_compact('t')
z: DO $$DECLARE n int; BEGIN EXECUTE format('SELECT count(*) FROM %s WHERE position(%L IN chunk_data) > 0', (SELECT reltoastrelid::regclass FROM pg_class WHERE relname = 't'), 'secret') INTO n; ASSERT n = 0; END$$
SELECT sum(n) FROM t

-- upkeep/a restore leaves an open cursor the rows that it saw, or is refused
CREATE TABLE t AS SELECT generate_series(1, 100) n
CREATE FUNCTION counted() RETURNS bigint STABLE LANGUAGE plpgsql AS 'BEGIN RETURN (SELECT count(*) FROM t); END'
z: SELECT zoned_archive('t')
BEGIN; INSERT INTO t VALUES (0); DECLARE c CURSOR FOR SELECT counted() FROM generate_series(1, 1); DELETE FROM t WHERE n > 90
z: DO $$BEGIN PERFORM zoned_restore('t'); EXCEPTION WHEN object_in_use THEN END$$
FETCH c; CLOSE c
z: SELECT zoned_restore('t')
SELECT counted(); COMMIT
