-- queries/days and hours in one interval, over a change of clocks
CREATE TABLE t (ts timestamptz) PARTITION BY RANGE (ts); CREATE TABLE t1 PARTITION OF t DEFAULT
INSERT INTO t SELECT generate_series(timestamptz '2025-02-27 05:00+00', '2025-02-27 11:00+00', '1 second')
z: SELECT zoned_archive('t1', maps => '[{"zone_len": 3600, "aggregates": ["min", "max"]}]')
SET timezone = 'America/New_York'
SELECT count(*) FROM t WHERE ts + interval '10 days 120 hours' < '2025-03-14 07:10+00'
SELECT count(*) FROM t WHERE ts + interval '10 days 120 hours' < '2025-03-14 07:50+00'

-- queries/an aggregate overflows only on rows that the join drops
CREATE TABLE t (k int, a bigint, b bigint) PARTITION BY RANGE (k); CREATE TABLE t1 PARTITION OF t DEFAULT
INSERT INTO t SELECT n % 10, CASE WHEN n % 10 = 0 THEN 4e18 ELSE n END, 3 FROM generate_series(1, 200000) n
CREATE TABLE d AS SELECT k, k % 2 g FROM generate_series(1, 9) k; ANALYZE
z: SELECT zoned_archive('t1')
SELECT g, sum(a * b) FROM t JOIN d USING (k) GROUP BY g

-- queries/months, days and hours with either sign, in zones that skip or repeat an hour
CREATE TABLE t (ts timestamptz) PARTITION BY RANGE (ts); CREATE TABLE t1 PARTITION OF t DEFAULT
INSERT INTO t SELECT generate_series(timestamptz '2025-09-26 00:00+00', '2025-11-04 00:00+00', '3 minutes')
z: SELECT zoned_archive('t1', maps => '[{"zone_len": 8, "aggregates": ["min", "max"]}]')
CREATE TABLE steps AS SELECT step::interval FROM unnest('{1 day,1 mon -3 hours,-2 days 90 minutes,1 mon 1 day 1 hour,5 days 120 hours}'::text[]) step
CREATE VIEW counts AS SELECT step, m, (SELECT count(*) FROM t WHERE ts + step < m), (SELECT count(*) FROM t WHERE ts - step >= m) AS later FROM steps, unnest('{2025-10-04 15:20+00,2025-10-26 00:40+00,2025-10-26 01:40+00,2025-11-02 05:30+00,2025-11-02 06:30+00}'::timestamptz[]) m
SET timezone = 'America/New_York'; TABLE counts
SET timezone = 'Europe/Berlin'; TABLE counts
SET timezone = 'Australia/Lord_Howe'; TABLE counts

-- queries/an error on rows that a join drops is raised only if they are kept
CREATE TABLE t (k int, a bigint, b int, s text, f float8) PARTITION BY RANGE (k); CREATE TABLE t1 PARTITION OF t DEFAULT
INSERT INTO t SELECT n % 10, CASE WHEN n % 10 = 0 THEN 9e18 ELSE n END, n % 10, CASE WHEN n % 10 = 0 THEN 'x' ELSE n::text END, CASE WHEN n % 10 = 0 THEN 1e308 ELSE 1 END FROM generate_series(1, 100000) n
CREATE TABLE d AS SELECT k, k % 2 g FROM generate_series(1, 9) k; ANALYZE
z: SELECT zoned_archive('t1')
SELECT g, sum(a + a), max(a * 2), count(*) FILTER (WHERE a * 3 > 5) FROM t JOIN d USING (k) GROUP BY g
SELECT g, sum(100 / b), sum(s::int) FROM t JOIN d USING (k) GROUP BY g
SELECT g, sum(f), avg(f), var_pop(f) FROM t JOIN d USING (k) GROUP BY g
SELECT g, sum(a::int) FROM d LEFT JOIN t USING (k) GROUP BY g
SELECT sum(a * 3) FROM t WHERE k IN (SELECT k FROM d)
INSERT INTO d VALUES (0, 0)
SELECT g, sum(a + a) FROM t JOIN d USING (k) GROUP BY g
SELECT g, sum(f) FROM t JOIN d USING (k) GROUP BY g
SELECT g, sum(100 / b) FROM t JOIN d USING (k) GROUP BY g

-- queries/grouping sets of expressions that are folded
CREATE TABLE t (g int, h int, v int) PARTITION BY RANGE (v); CREATE TABLE t1 PARTITION OF t DEFAULT
INSERT INTO t SELECT n % 4, n % 3, n FROM generate_series(1, 50000) n
z: SELECT zoned_archive('t1')
ANALYZE
SELECT g + (0 + 1), count(*) FROM t GROUP BY ROLLUP (g + (0 + 1))
SELECT g + (0 + 1), g + 1, sum(v) FROM t1 GROUP BY ROLLUP (g + (0 + 1), g + 1)
SELECT g + (0 + 1), g, grouping(g + (0 + 1)), sum(v) FROM t1 GROUP BY ROLLUP (g, g + (0 + 1))
SELECT g + (0 + 1), g + 1, g, count(*) FROM t1 GROUP BY g, ROLLUP (g + (0 + 1))
SELECT (g + (0 + 1)) * 2, h, count(*) FROM t1 GROUP BY CUBE (g + (0 + 1), h) HAVING g + (0 + 1) > 1 OR h IS NULL
SELECT 1 + 1 AS two, g, count(*) FROM t1 GROUP BY GROUPING SETS ((1), (2), (1, 2))

-- queries/a regression on a constant
CREATE TABLE t (g int, x float8, c float8) PARTITION BY RANGE (g); CREATE TABLE t1 PARTITION OF t DEFAULT
INSERT INTO t SELECT n % 4, n % 16, 2 FROM generate_series(1, 32768) n
z: SELECT zoned_archive('t1')
SELECT corr(x, 2), corr(c, x), regr_slope(x, c), regr_r2(c, x), covar_pop(x, 2) FROM t
SELECT g, corr(x, 0.1) IS NULL, corr(0.1, x) IS NULL, regr_intercept(x, 0.1) IS NULL FROM t GROUP BY g

-- queries/a CASE or NULLIF in its own argument
CREATE TABLE t (n int) PARTITION BY RANGE (n); CREATE TABLE t1 PARTITION OF t DEFAULT
INSERT INTO t SELECT n % 50 FROM generate_series(1, 20000) n
z: SELECT zoned_archive('t1')
SELECT sum(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(n, 0), 1), 2), 3), 4), 5), 6), 7), 8), 9), 10), 11), 12), 13), 14), 15), 16), 17), 18), 19), 20), 21), 22), 23), 24), 25), 26), 27), 28), 29)) FROM t
SELECT sum(CASE CASE CASE CASE CASE CASE CASE CASE CASE CASE CASE CASE CASE CASE CASE CASE CASE CASE CASE CASE CASE CASE CASE CASE CASE CASE CASE CASE CASE CASE n % 3 WHEN 0 THEN 1 WHEN 1 THEN 2 ELSE 0 END WHEN 0 THEN 1 WHEN 1 THEN 2 ELSE 0 END WHEN 0 THEN 1 WHEN 1 THEN 2 ELSE 0 END WHEN 0 THEN 1 WHEN 1 THEN 2 ELSE 0 END WHEN 0 THEN 1 WHEN 1 THEN 2 ELSE 0 END WHEN 0 THEN 1 WHEN 1 THEN 2 ELSE 0 END WHEN 0 THEN 1 WHEN 1 THEN 2 ELSE 0 END WHEN 0 THEN 1 WHEN 1 THEN 2 ELSE 0 END WHEN 0 THEN 1 WHEN 1 THEN 2 ELSE 0 END WHEN 0 THEN 1 WHEN 1 THEN 2 ELSE 0 END WHEN 0 THEN 1 WHEN 1 THEN 2 ELSE 0 END WHEN 0 THEN 1 WHEN 1 THEN 2 ELSE 0 END WHEN 0 THEN 1 WHEN 1 THEN 2 ELSE 0 END WHEN 0 THEN 1 WHEN 1 THEN 2 ELSE 0 END WHEN 0 THEN 1 WHEN 1 THEN 2 ELSE 0 END WHEN 0 THEN 1 WHEN 1 THEN 2 ELSE 0 END WHEN 0 THEN 1 WHEN 1 THEN 2 ELSE 0 END WHEN 0 THEN 1 WHEN 1 THEN 2 ELSE 0 END WHEN 0 THEN 1 WHEN 1 THEN 2 ELSE 0 END WHEN 0 THEN 1 WHEN 1 THEN 2 ELSE 0 END WHEN 0 THEN 1 WHEN 1 THEN 2 ELSE 0 END WHEN 0 THEN 1 WHEN 1 THEN 2 ELSE 0 END WHEN 0 THEN 1 WHEN 1 THEN 2 ELSE 0 END WHEN 0 THEN 1 WHEN 1 THEN 2 ELSE 0 END WHEN 0 THEN 1 WHEN 1 THEN 2 ELSE 0 END WHEN 0 THEN 1 WHEN 1 THEN 2 ELSE 0 END WHEN 0 THEN 1 WHEN 1 THEN 2 ELSE 0 END WHEN 0 THEN 1 WHEN 1 THEN 2 ELSE 0 END WHEN 0 THEN 1 WHEN 1 THEN 2 ELSE 0 END WHEN 0 THEN 1 WHEN 1 THEN 2 ELSE 0 END) FROM t

-- queries/the ends of a sample
CREATE TABLE t (n int) PARTITION BY RANGE (n); CREATE TABLE t1 PARTITION OF t DEFAULT
INSERT INTO t SELECT generate_series(1, 20000)
z: SELECT zoned_archive('t1')
SELECT count(*) FROM t TABLESAMPLE BERNOULLI (100)
SELECT count(*) FROM t TABLESAMPLE SYSTEM (0)
SELECT count(*) BETWEEN 1700 AND 2300 FROM t TABLESAMPLE BERNOULLI (10) REPEATABLE (1)
SELECT (SELECT sum(n) FROM t TABLESAMPLE BERNOULLI (10) REPEATABLE (1)) = (SELECT sum(n) FROM t TABLESAMPLE BERNOULLI (10) REPEATABLE (1))
SELECT count(*) FROM t TABLESAMPLE BERNOULLI (101)
SELECT count(*) FROM t TABLESAMPLE BERNOULLI (10) REPEATABLE (NULL)

-- queries/the constant side of a condition fails only if a row comes to it
CREATE TABLE t (k int, x int) PARTITION BY RANGE (k); CREATE TABLE t1 PARTITION OF t DEFAULT
INSERT INTO t SELECT n, n FROM generate_series(1, 1000) n; CREATE TABLE d AS SELECT n, 'timezone' AS unit FROM generate_series(1, 5) n
CREATE FUNCTION f(n int) RETURNS int STABLE LANGUAGE plpgsql AS 'BEGIN RETURN 100 / n; END'
z: SELECT zoned_archive('t1')
SELECT n, (SELECT count(*) FROM t WHERE k = n - 4 AND x > 100 / (n - 4)) FROM d
SELECT n, (SELECT count(*) FROM t WHERE k = n - 4 AND x > coalesce(100 / (n - 4), 0)) FROM d
SELECT n, (SELECT count(*) FROM t WHERE k = n - 4 AND x < f(n - 4)) FROM d
SELECT n, (SELECT count(*) FROM t WHERE k < 0 AND x > extract(epoch FROM date_trunc(unit, timestamp '2020-01-01'))::int) FROM d
SELECT n, (SELECT count(*) FROM t WHERE k = 1 AND x > 100 / (n - 4)) FROM d

-- queries/partitions share a long list, which changes from one outer row to the next
CREATE TABLE t (k int, s text, m numeric(9, 2), c money) PARTITION BY HASH (k)
DO $$BEGIN FOR i IN 0..3 LOOP EXECUTE format('CREATE TABLE t%s PARTITION OF t FOR VALUES WITH (MODULUS 4, REMAINDER %1$s)', i); END LOOP; END$$
INSERT INTO t SELECT n, md5(n::text), n / 4.0, (n - 2000) * 1234.56 FROM generate_series(1, 4000) n; INSERT INTO t VALUES (0, NULL, NULL, '-92233720368547758.08')
z: SELECT zoned_archive(inhrelid::regclass) FROM pg_inherits
SELECT n, (SELECT count(*) FROM t WHERE s = ANY (ARRAY(SELECT md5(g::text) FROM generate_series(n, 900, n) g))) FROM generate_series(1, 6) n
SELECT n, (SELECT sum(k) FROM t WHERE m = ANY (list) AND k::numeric <> ALL (list[200:])) FROM generate_series(1, 3) n, LATERAL (SELECT ARRAY(SELECT g / 2.0 FROM generate_series(n, 900, n) g) list OFFSET 0) l
SELECT sum(c), min(c), max(c) FROM t

-- queries/a sub-select that mostly stops at one of the first rows
CREATE TABLE t (n int, ts timestamptz, s text) PARTITION BY RANGE (n); CREATE TABLE t1 PARTITION OF t DEFAULT
INSERT INTO t SELECT n, timestamptz '2020-01-01' + n * interval '1 hour', 'v' || n % 70 FROM generate_series(1, 20000) n
z: SELECT zoned_archive('t1')
DELETE FROM t WHERE n IN (1, 2, 64, 65)
SELECT g, EXISTS (SELECT FROM t WHERE n = g % 130 AND s <> 'v9' OFFSET 0) FROM generate_series(1, 400) g
SELECT g, (SELECT n FROM t WHERE date_trunc('day', ts) > timestamptz '2019-12-30' + g % 9 * interval '1 day' LIMIT 1) FROM generate_series(1, 40) g
SELECT g, ARRAY(SELECT n FROM t WHERE s IN ('v' || g % 11, 'v63') AND n > 3 LIMIT g % 5) FROM generate_series(1, 60) g

-- queries/a min without its max does not bound numerics that are too long for a decimal
CREATE TABLE t (n int, x numeric) PARTITION BY RANGE (n); CREATE TABLE t1 PARTITION OF t DEFAULT
INSERT INTO t SELECT n, CASE n WHEN 0 THEN 0.5 WHEN 19998 THEN 1e30 WHEN 19999 THEN 'NaN' ELSE 1.5 END FROM generate_series(0, 19999) n
z: SELECT zoned_archive('t1', maps => '[{"zone_len": 20000, "aggregates": ["min"]}]')
SELECT count(*) FROM t WHERE x > 1e25
SELECT count(*) FROM t WHERE x < 1e25

-- queries/nor does a max without its min
CREATE TABLE t (n int, x numeric) PARTITION BY RANGE (n); CREATE TABLE t1 PARTITION OF t DEFAULT
INSERT INTO t SELECT n, CASE n WHEN 0 THEN 2.5 WHEN 19999 THEN -1e30 ELSE 1.5 END FROM generate_series(0, 19999) n
z: SELECT zoned_archive('t1', maps => '[{"zone_len": 20000, "aggregates": ["max"]}]')
SELECT count(*) FROM t WHERE x < -1e25
SELECT count(*) FROM t WHERE x > -1e25
