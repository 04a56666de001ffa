-- Aggregates that the scan computes itself.  The table has 10,000 rows, in 100 zones of 100.
CREATE TABLE a AS
SELECT k,
       (k % 7)::int2 AS small,
       k * 922337203685477::int8 AS big,
       nullif(k % 5, 0) AS holed,
       (k / 8.0)::numeric(10,3) AS n,
       round(k / 3.0, k % 4) AS ragged,
       k / 4.0::float8 AS f,
       (k % 16 / 2.0)::float4 AS r,
       k % 3 > 0 AS flag,
       's' || k % 4 AS s,
       date '2024-01-01' + k / 100 AS day,
       timestamptz '2024-03-01 00:00+00' + k * interval '37 minutes' AS ts,
       k * interval '1 minute' AS span,
       md5((k % 3)::text)::uuid AS id
FROM generate_series(0, 9999) k;
CALL twin('a', one_map(100, 'min', 'max', 'null_count', 'sum'), chunk_rows => 256);
SET DateStyle = ISO;
SET IntervalStyle = postgres;

-- A query's answer, checked against the heap, and whether its aggregation was pushed into the scan.
CREATE FUNCTION pushed(query text, OUT answer text, OUT pushed bool) LANGUAGE sql AS $$
    SELECT answer, plan ~ 'Aggregating' FROM ask(query), plans(query)
$$;

-- Counts, sums and averages of integers.  The sum of "big" does not fit in a bigint.
SELECT * FROM pushed($$
    SELECT count(*), count(holed), sum(small), sum(k), sum(big) FROM a WHERE k % 2 = 0
$$);
SELECT * FROM pushed($$SELECT avg(small), avg(holed), avg(big) FROM a WHERE flag$$);

-- Numerics, with one scale and with a scale that varies from row to row.
SELECT * FROM pushed($$SELECT sum(n), avg(n), sum(ragged), avg(ragged) FROM a WHERE flag$$);

-- Large integers whose sum still fits in a bigint.
SELECT * FROM pushed($$SELECT sum(big), avg(big) FROM a WHERE k < 3$$);

-- Floats and intervals.
SELECT * FROM pushed($$SELECT sum(f), avg(f), sum(r), avg(r), sum(span), avg(span) FROM a$$);

-- Minima, maxima and the Boolean aggregates.
SELECT * FROM pushed($$
    SELECT min(ragged), max(ragged), min(f), max(s), min(day), max(ts) FROM a WHERE flag
$$);
SELECT * FROM pushed($$SELECT bool_and(flag), bool_or(flag), every(k >= 0) FROM a$$);

-- Over no rows, the count is 0 and the others are null.
SELECT * FROM pushed($$
    SELECT count(*), sum(k), avg(n), avg(f), min(s), bool_or(flag) FROM a WHERE k % 2 = 2
$$);

-- FILTER clauses, and expressions as arguments.
SELECT * FROM pushed($$
    SELECT count(*) FILTER (WHERE flag), sum(k) FILTER (WHERE s = 's1' AND k % 3 = 0) FROM a
$$);
SELECT * FROM pushed($$
    SELECT sum(k * 2 + small), sum(n * small - 1), max(f / 2), min(-k), sum(length(s)) FROM a
$$);

-- A condition with a sub-select and a volatile function.
SELECT * FROM pushed($$SELECT sum(k) FROM a WHERE k IN (SELECT 5 UNION SELECT 7) OR random() < 0$$);

-- GROUP BY, on keys of several types.  "holed" has nulls.
SELECT * FROM pushed($$SELECT s, count(*), avg(k) FROM a GROUP BY s$$);
SELECT * FROM pushed($$SELECT holed, flag, sum(n) FROM a GROUP BY 1, 2$$);
SELECT * FROM pushed($$SELECT id, r, count(*) FROM a GROUP BY 1, 2$$);

-- Numerics that are equal are one group, whatever their scales.
SELECT * FROM pushed($$SELECT trim_scale(ragged), count(*) FROM a WHERE k < 9 GROUP BY ragged$$);

-- HAVING, an expression as the key, and groups without aggregates.
SELECT * FROM pushed($$
    SELECT small, count(*) FROM a GROUP BY 1 HAVING sum(k) > 7142000 ORDER BY 1 DESC
$$);
SELECT * FROM pushed($$SELECT k % 3 + 1, max(k) FROM a GROUP BY k % 3$$);
SELECT * FROM pushed($$SELECT holed FROM a GROUP BY 1 ORDER BY 1 NULLS FIRST$$);

-- No rows make no groups.
SELECT * FROM pushed($$SELECT s, count(*) FROM a WHERE k < 0 GROUP BY s$$);

-- DISTINCT is grouping too.
SELECT * FROM pushed($$SELECT DISTINCT holed, flag FROM a$$);
SELECT * FROM pushed($$SELECT DISTINCT day FROM a WHERE k < 250 ORDER BY 1 DESC$$);

-- A rescan starts afresh, with the new values of its parameters.
SELECT * FROM pushed($$
    SELECT (SELECT sum(k * x) FROM a WHERE k < x) FROM generate_series(0, 4) x
$$);
SELECT * FROM pushed($$
    SELECT x, q.*
    FROM generate_series(1, 2) x,
         LATERAL (SELECT small, count(*) FILTER (WHERE k < 9 * x)
                  FROM a
                  WHERE small < x
                  GROUP BY 1) q
$$);

-- What the scan cannot aggregate takes the ordinary plan, so "pushed" is false.
SELECT * FROM pushed($$SELECT count(DISTINCT s), count(*) FROM a$$);
SELECT * FROM pushed($$SELECT cardinality(array_agg(k)), sum(k) FROM a$$);
SELECT * FROM pushed($$SELECT flag, count(*) FROM a GROUP BY ROLLUP (flag)$$);
SELECT * FROM pushed($$SELECT count(random()) FROM a$$);
SELECT * FROM pushed($$SELECT DISTINCT ON (flag) k FROM a ORDER BY flag, k$$);

-- Time buckets, across clock changes and in time zones with odd offsets.  This groups by one key in
-- each of six time zones, and shows the number of groups.  The hash compares them all with the
-- heap.
CREATE FUNCTION buckets(key text) RETURNS TABLE (zone text, pushed bool, groups text)
LANGUAGE plpgsql AS $$
DECLARE
    query text := format('SELECT count(*), sum(hashtext(q::text))
                          FROM (SELECT %s, count(*) FROM a WHERE k %% 2 < 2 GROUP BY 1) q', key);
BEGIN
    FOREACH zone IN ARRAY ARRAY['UTC', 'America/New_York', 'Australia/Lord_Howe',
                                'Asia/Kathmandu', 'America/Havana', 'America/Santiago'] LOOP
        PERFORM set_config('TimeZone', zone, true);
        SELECT p.pushed, split_part(answer, ',', 1) INTO pushed, groups FROM pushed(query) p;
        RETURN NEXT;
    END LOOP;
END $$;

-- Rows are made costly, so that the planner groups in the scan even when groups are many.
SET cpu_tuple_cost = 1;
SELECT * FROM buckets($$ts::date$$);
SELECT * FROM buckets($$date_trunc('hour', ts)$$);
SELECT * FROM buckets($$date_trunc('day', ts)$$);
SELECT * FROM buckets($$date_trunc('week', ts)$$);
SELECT * FROM buckets($$date_trunc('month', ts::timestamp)$$);
SELECT * FROM buckets($$date_trunc('day', ts, 'Europe/London')$$);
SELECT * FROM buckets($$date_bin('90 minutes', ts, '2024-01-01')$$);
RESET cpu_tuple_cost;

-- NaN, the infinities, negative zero and nulls give what they give on a heap.
CREATE TABLE special AS
SELECT g, v::float8 AS f, v::numeric AS n
FROM (
         VALUES (1, 'NaN'),
         (1, '1'),
         (2, 'Infinity'),
         (2, '-Infinity'),
         (3, '-0'),
         (4, NULL),
         (5, '1e308'),
         (5, '1e308')) v(g, v),
     generate_series(1, 50);
CALL twin('special');
SELECT * FROM pushed($$SELECT g, sum(f), avg(f), max(f) FROM special WHERE g < 5 GROUP BY g$$);
SELECT * FROM pushed($$SELECT g, sum(n), avg(n), min(n) FROM special WHERE g < 5 GROUP BY g$$);

-- Overflow and division by zero raise PostgreSQL's own errors.
SELECT sum(f) FROM zoned.special WHERE g = 5;
\echo :SQLSTATE
SELECT sum(k * 1000000) FROM zoned.a;
\echo :SQLSTATE
SELECT sum(big + big) FROM zoned.a;
\echo :SQLSTATE
SELECT max(1 / small) FROM zoned.a;
\echo :SQLSTATE
SELECT sum(f / small) FROM zoned.a;
\echo :SQLSTATE

-- A zone in which every row matches is answered from its statistics, without being read.
SELECT answer, counter('Zones Answered', query) AS answered
FROM ask($$SELECT count(*), min(k), max(ts) FROM a$$);

-- The range touches 90 zones.  The two at its ends are read, and the other 88 are answered.
SELECT answer, counter('Zones Answered', query) AS answered
FROM ask($$SELECT count(*) FROM a WHERE k BETWEEN 150 AND 9049$$);
SELECT answer, counter('Zones Answered', query) AS answered
FROM ask($$SELECT count(holed), sum(k), avg(n), max(s) FROM a WHERE k BETWEEN 150 AND 9049$$);

-- All but the first two zones match.
SELECT answer, counter('Zones Answered', query) AS answered
FROM ask($$SELECT sum(ragged), min(f) FROM a WHERE k >= 200$$);

-- No map keeps sums of floats, so no zone is answered.
SELECT answer, counter('Zones Answered', query) AS answered
FROM ask($$SELECT sum(f) FROM a WHERE k >= 200$$);

-- Every zone has nulls, which do not match, so no zone is answered.
SELECT answer, counter('Zones Answered', query) AS answered
FROM ask($$SELECT count(*) FROM a WHERE holed > 0$$);

-- What EXPLAIN shows of aggregation, with ANALYZE and without.
SELECT explain_text('SELECT count(*), sum(n) FROM a WHERE k BETWEEN 150 AND 9049');
SELECT explain_text('SELECT s, count(*) FILTER (WHERE flag) FROM a GROUP BY s', 'ANALYZE OFF');

-- A partitioned parent with two zoned partitions and a heap one.  The second zoned partition is a
-- level further down, and has its columns in another order.
CREATE TABLE parent AS SELECT k, s, n FROM a;
CREATE TABLE zoned.parent (k int, s text, n numeric(10,3)) PARTITION BY RANGE (k);
SELECT rows FROM zoned_write('parent0.zoned', 'SELECT * FROM parent WHERE k < 4000');
SELECT rows FROM zoned_write('parent1.zoned', 'SELECT * FROM parent WHERE k BETWEEN 4000 AND 7999');
CREATE FOREIGN TABLE zoned.parent0 PARTITION OF zoned.parent FOR VALUES FROM (0) TO (4000)
    SERVER zoned OPTIONS (file 'parent0.zoned');
CREATE TABLE zoned.parent_rest PARTITION OF zoned.parent DEFAULT PARTITION BY RANGE (k);
CREATE FOREIGN TABLE zoned.parent1 (n numeric(10,3), s text, k int)
    SERVER zoned OPTIONS (file 'parent1.zoned');
ALTER TABLE zoned.parent_rest ATTACH PARTITION zoned.parent1 FOR VALUES FROM (4000) TO (8000);
CREATE TABLE zoned.parent2 PARTITION OF zoned.parent_rest DEFAULT;
INSERT INTO zoned.parent SELECT * FROM heap.parent WHERE k >= 8000;
ANALYZE zoned.parent2;

-- Under default settings, each partition aggregates its own rows below the Append.
CREATE FUNCTION partials(query text, OUT answer text, OUT partials text) LANGUAGE sql AS $$
    SELECT answer, substring(plan FROM 'Append.*Scan') FROM ask(query), plans(query)
$$;
SELECT * FROM partials($$SELECT s, count(*), avg(n) FROM parent GROUP BY s$$);
SELECT * FROM partials($$SELECT count(*), sum(n) FROM parent WHERE k > (SELECT 4500)$$);
SELECT * FROM partials($$SELECT DISTINCT s FROM parent$$);

-- A partition that PostgreSQL prunes at run time is not even opened.
SELECT counter('Files Read', query) AS read, counter('Files Pruned', query) AS opened_in_vain
FROM (VALUES ('SELECT count(*) FROM parent WHERE k > (SELECT 4500)')) v(query);

-- The answers are the same when PostgreSQL plans the aggregation of each partition.
SET enable_partitionwise_aggregate = on;
SELECT answer FROM ask($$SELECT s, count(*), avg(n) FROM parent GROUP BY s$$);
SELECT answer FROM ask($$SELECT count(*), sum(n) FROM parent WHERE k > (SELECT 4500)$$);
SELECT answer FROM ask($$SELECT DISTINCT s FROM parent$$);
SELECT answer FROM ask($$SELECT k, sum(n) FROM parent GROUP BY k HAVING k % 4000 = 1$$);
RESET enable_partitionwise_aggregate;

-- When groups outgrow work_mem, the scan emits them early and the node above merges them.  So it
-- returns more rows than the 100,003 groups.  A false n_distinct makes the planner choose this
-- plan.
CREATE TABLE groups AS SELECT k % 100003 AS key, k FROM generate_series(1, 300000) k;
CALL twin('groups');
ALTER FOREIGN TABLE zoned.groups ALTER key SET (n_distinct = 10);
ANALYZE zoned.groups;
SET work_mem = '1MB';
SET max_parallel_workers_per_gather = 0;
SELECT answer, (SELECT (s -> 'Actual Rows')::float8 > 100003 FROM scans(query) s) AS emitted_early
FROM ask($$
    SELECT count(*), sum(hashtext(q::text)) FROM (SELECT key, sum(k) FROM groups GROUP BY key) q
$$);
SELECT answer, (SELECT (s -> 'Actual Rows')::float8 > 100003 FROM scans(query) s) AS emitted_early
FROM ask($$
    SELECT count(*), sum(hashtext(q::text))
    FROM (SELECT key, key::text, avg(k::int8) FROM groups GROUP BY 1, 2) q
$$);
RESET work_mem;

-- Without rows there are no groups, even if the planner has dropped every key as constant.
SELECT answer
FROM ask($$SELECT 'x', count(*), sum(count(*)) OVER () FROM a WHERE k % 2 < 0 GROUP BY 1$$);
SELECT answer
FROM ask($$SELECT count(*), rank() OVER () FROM a WHERE k = 5 AND k % 2 < 0 GROUP BY k$$);
SELECT answer
FROM ask($$SELECT 'x', count(*), rank() OVER () FROM parent WHERE k % 2 < 0 GROUP BY 1$$);

-- With rows, a constant key makes one group.
SELECT answer, plan ~ 'Aggregating' AS pushed
FROM ask($$SELECT 'x', count(*), sum(count(*)) OVER () FROM a WHERE k >= 5000 GROUP BY 1$$) a,
     plans(a.query);
