-- Aggregates inside the scan.  Zones have 100 of the 10,000 rows.
CREATE TABLE a AS
SELECT k, (k % 7)::int2 AS small, k * 922337203685477::int8 AS big, nullif(k % 5, 0) AS holed, (k / 8.0)::numeric(10,3) AS n,
       round(k / 3.0, k % 4) AS ragged, k / 4.0::float8 AS f, (k % 16 / 2.0)::float4 AS r, k % 3 > 0 AS flag, 's' || k % 4 AS s,
       date '2024-01-01' + k / 100 AS day, timestamptz '2024-03-01 00:00+00' + k * interval '37 minutes' AS ts,
       k * interval '1 minute' AS span, md5((k % 3)::text)::uuid AS id
FROM generate_series(0, 9999) k;
CALL twin('a', one_map(100, 'min', 'max', 'null_count', 'sum'), 256);
SET DateStyle = ISO;
SET IntervalStyle = postgres;

CREATE FUNCTION pushed(VARIADIC queries text[]) RETURNS TABLE (query text, answer text, pushed bool) LANGUAGE sql
AS $$ SELECT left(a.query, 90), answer, plan ~ 'Aggregating' FROM ask(VARIADIC queries) a, plans(a.query) $$;

SELECT * FROM pushed('SELECT count(*), count(holed), sum(small), sum(k), sum(big) FROM a WHERE k % 2 = 0',
    'SELECT avg(small), avg(holed), avg(big) FROM a WHERE flag', 'SELECT sum(n), avg(n), sum(ragged), avg(ragged) FROM a WHERE flag',
    'SELECT sum(big), avg(big) FROM a WHERE k < 3', 'SELECT sum(f), avg(f), sum(r), avg(r), sum(span), avg(span) FROM a',
    'SELECT min(ragged), max(ragged), min(f), max(s), min(day), max(ts) FROM a WHERE flag', 'SELECT bool_and(flag), bool_or(flag), every(k >= 0) FROM a',
    'SELECT count(*), sum(k), avg(n), avg(f), min(s), bool_or(flag) FROM a WHERE k % 2 = 2',
    'SELECT count(*) FILTER (WHERE flag), sum(k) FILTER (WHERE s = ''s1'' AND k % 3 = 0) FROM a',
    'SELECT sum(k * 2 + small), sum(n * small - 1), max(f / 2), min(-k), sum(length(s)) FROM a',
    'SELECT sum(k) FROM a WHERE k IN (SELECT 5 UNION SELECT 7) OR random() < 0');

SELECT * FROM pushed('SELECT s, count(*), avg(k) FROM a GROUP BY s', 'SELECT holed, flag, sum(n) FROM a GROUP BY 1, 2',
    'SELECT id, r, count(*) FROM a GROUP BY 1, 2', 'SELECT trim_scale(ragged), count(*) FROM a WHERE k < 9 GROUP BY ragged',
    'SELECT small, count(*) FROM a GROUP BY 1 HAVING sum(k) > 7142000 ORDER BY 1 DESC', 'SELECT k % 3 + 1, max(k) FROM a GROUP BY k % 3',
    'SELECT holed FROM a GROUP BY 1 ORDER BY 1 NULLS FIRST', 'SELECT s, count(*) FROM a WHERE k < 0 GROUP BY s',
    'SELECT DISTINCT holed, flag FROM a', 'SELECT DISTINCT day FROM a WHERE k < 250 ORDER BY 1 DESC',
    'SELECT (SELECT sum(k * x) FROM a WHERE k < x) FROM generate_series(0, 4) x',
    'SELECT x, q.* FROM generate_series(1, 2) x, LATERAL (SELECT small, count(*) FILTER (WHERE k < 9 * x) FROM a WHERE small < x GROUP BY 1) q');

-- What is not supported falls back.
SELECT * FROM pushed('SELECT count(DISTINCT s), count(*) FROM a', 'SELECT round(stddev(k)), sum(k) FROM a',
    'SELECT flag, count(*) FROM a GROUP BY ROLLUP (flag)', 'SELECT count(random()) FROM a', 'SELECT DISTINCT ON (flag) k FROM a ORDER BY flag, k');

-- Time buckets, across clock changes and in zones with odd offsets.
CREATE FUNCTION buckets(zone text) RETURNS TABLE (pushed bool, groups text) LANGUAGE plpgsql AS $$
BEGIN
    PERFORM set_config('TimeZone', zone, true);
    RETURN QUERY SELECT bool_and(p.pushed), string_agg(split_part(answer, ',', 1), ' ')
    FROM unnest(ARRAY['ts::date', 'date_trunc(''hour'', ts)', 'date_trunc(''day'', ts)', 'date_trunc(''week'', ts)', 'date_trunc(''month'', ts::timestamp)',
                      'date_trunc(''day'', ts, ''Europe/London'')', 'date_bin(''90 minutes'', ts, ''2024-01-01'')']) key,
         pushed(format('SELECT count(*), sum(hashtext(q::text)) FROM (SELECT %s, count(*) FROM a WHERE k %% 2 < 2 GROUP BY 1) q', key)) p;
END $$;
SET cpu_tuple_cost = 1;
SELECT zone, b.* FROM unnest('{UTC,America/New_York,Australia/Lord_Howe,Asia/Kathmandu,America/Havana,America/Santiago}'::text[]) zone, buckets(zone) b;
RESET cpu_tuple_cost;

-- Special values and errors are PostgreSQL's.
CREATE TABLE special AS SELECT g, v::float8 AS f, v::numeric AS n
FROM (VALUES (1, 'NaN'), (1, '1'), (2, 'Infinity'), (2, '-Infinity'), (3, '-0'), (4, NULL), (5, '1e308'), (5, '1e308')) v(g, v), generate_series(1, 50);
CALL twin('special');
SELECT * FROM pushed('SELECT g, sum(f), avg(f), max(f) FROM special WHERE g < 5 GROUP BY g', 'SELECT g, sum(n), avg(n), min(n) FROM special WHERE g < 5 GROUP BY g');
SELECT attempt('SELECT sum(f) FROM zoned.special WHERE g = 5', 'SELECT sum(k * 1000000) FROM zoned.a', 'SELECT sum(big + big) FROM zoned.a',
               'SELECT max(1 / small) FROM zoned.a', 'SELECT sum(f / small) FROM zoned.a');

-- Whole zones come from statistics, so a range reads only its two edges.
SELECT query, answer, counter('Zones Answered', query) AS answered FROM ask(
    'SELECT count(*), min(k), max(ts) FROM a', 'SELECT count(*) FROM a WHERE k BETWEEN 150 AND 9049',
    'SELECT count(holed), sum(k), avg(n), max(s) FROM a WHERE k BETWEEN 150 AND 9049', 'SELECT sum(ragged), min(f) FROM a WHERE k >= 200',
    'SELECT sum(f) FROM a WHERE k >= 200', 'SELECT count(*) FROM a WHERE holed > 0');
SELECT explain_text('SELECT count(*), sum(n) FROM a WHERE k BETWEEN 150 AND 9049');
SELECT explain_text('SELECT s, count(*) FILTER (WHERE flag) FROM a GROUP BY s', 'ANALYZE OFF');

-- A partitioned parent under default settings, with heap partitions and run-time pruning.
CREATE TABLE parent AS SELECT k, s, n FROM a;
CREATE TABLE zoned.parent (k int, s text, n numeric(10,3)) PARTITION BY RANGE (k);
SELECT rows FROM zoned_write('parent0.zoned', 'SELECT * FROM parent WHERE k < 4000');
SELECT rows FROM zoned_write('parent1.zoned', 'SELECT * FROM parent WHERE k BETWEEN 4000 AND 7999');
CREATE FOREIGN TABLE zoned.parent0 PARTITION OF zoned.parent FOR VALUES FROM (0) TO (4000) SERVER zoned OPTIONS (file 'parent0.zoned');
CREATE TABLE zoned.parent_rest PARTITION OF zoned.parent DEFAULT PARTITION BY RANGE (k);
CREATE FOREIGN TABLE zoned.parent1 (n numeric(10,3), s text, k int) SERVER zoned OPTIONS (file 'parent1.zoned');
ALTER TABLE zoned.parent_rest ATTACH PARTITION zoned.parent1 FOR VALUES FROM (4000) TO (8000);
CREATE TABLE zoned.parent2 PARTITION OF zoned.parent_rest DEFAULT;
INSERT INTO zoned.parent SELECT * FROM heap.parent WHERE k >= 8000;
ANALYZE zoned.parent2;
\set queries '''SELECT s, count(*), avg(n) FROM parent GROUP BY s'', ''SELECT count(*), sum(n) FROM parent WHERE k > (SELECT 4500)'', ''SELECT DISTINCT s FROM parent'''
SELECT answer, partials FROM ask(:queries), LATERAL (SELECT substring(plan FROM 'Append.*Scan') FROM plans(query)) p(partials);
SELECT counter('Files Read', 'SELECT count(*) FROM parent WHERE k > (SELECT 4500)') AS read,
       counter('Files Pruned', 'SELECT count(*) FROM parent WHERE k > (SELECT 4500)') AS opened_in_vain;
SET enable_partitionwise_aggregate = on;
SELECT answer FROM ask(:queries, 'SELECT k, sum(n) FROM parent GROUP BY k HAVING k % 4000 = 1');
RESET enable_partitionwise_aggregate;

-- Groups that outgrow work_mem are emitted early and merged above.  The footer is made to hide how many there are.
CREATE TABLE groups AS SELECT k % 100003 AS key, k FROM generate_series(1, 300000) k;
CALL twin('groups');
ALTER FOREIGN TABLE zoned.groups ALTER key SET (n_distinct = 10);
ANALYZE zoned.groups;
SET work_mem = '1MB';
SET max_parallel_workers_per_gather = 0;
SELECT answer, (SELECT (s -> 'Actual Rows')::float8 > 100003 FROM scans(query) s) AS emitted_early
FROM ask('SELECT count(*), sum(hashtext(q::text)) FROM (SELECT key, sum(k) FROM groups GROUP BY key) q',
         'SELECT count(*), sum(hashtext(q::text)) FROM (SELECT key, key::text, avg(k::int8) FROM groups GROUP BY 1, 2) q');
RESET work_mem;

-- Without rows there are no groups, even if the planner has dropped every key as constant.
SELECT answer FROM ask($$SELECT 'x', count(*), sum(count(*)) OVER () FROM a WHERE k % 2 < 0 GROUP BY 1$$);
SELECT answer FROM ask('SELECT count(*), rank() OVER () FROM a WHERE k = 5 AND k % 2 < 0 GROUP BY k');
SELECT answer FROM ask($$SELECT 'x', count(*), rank() OVER () FROM parent WHERE k % 2 < 0 GROUP BY 1$$);
SELECT answer, plan ~ 'Aggregating' AS pushed
FROM ask($$SELECT 'x', count(*), sum(count(*)) OVER () FROM a WHERE k >= 5000 GROUP BY 1$$),
     LATERAL (SELECT plan FROM plans(query)) p;
