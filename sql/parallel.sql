-- Parallel scans: when they are chosen, and that their answers and counters are right.
CREATE TABLE big AS
SELECT k, k % 100 AS g, md5(k::text)::uuid AS trace FROM generate_series(1, 600000) k;
CALL twin('big', '[
    {"name": "fine", "zone_len": 1000, "aggregates": ["min", "max"]},
    {"name": "ids", "zone_len": 50000, "aggregates": [{"fn": "bloom", "fpp": 0.00001}],
     "columns": ["trace"]}]');
CREATE TABLE cfg AS SELECT 599990 AS lim;

-- By default a lookup gets no workers, and a long scan does.
SELECT plan FROM plans($$SELECT * FROM big WHERE trace = md5('7')::uuid$$);
SELECT plan FROM plans($$SELECT * FROM big WHERE k BETWEEN 5 AND 900$$);
SELECT plan FROM plans($$SELECT * FROM big WHERE k < 900 OR trace = md5('7')::uuid$$);
SELECT plan FROM plans($$SELECT count(*) FROM big WHERE trace::text LIKE '%abc%'$$);

-- From here on, workers cost nothing.
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SET max_parallel_workers_per_gather = 2;

-- A query's answer, checked against the heap, with the rows pruned and the plan.  It runs the query
-- by CREATE TABLE AS, because the loop in ask() never gets workers.
CREATE FUNCTION in_parallel(query text, OUT answer text, OUT pruned bigint, OUT plan text)
LANGUAGE plpgsql SET search_path = zoned, heap, public AS $$
BEGIN
    EXECUTE 'CREATE TEMP TABLE result AS ' || query;
    answer := rows_of('TABLE result');
    DROP TABLE result;
    ASSERT answer = on_heap(query), query;
    answer := left(answer, 30);
    pruned := counter('Rows Pruned', query);
    plan := shape(explain_json(query, 'COSTS OFF'));
END $$;

-- A parameter from the leader, plain rows, groups, and an aggregate that the scan cannot compute.
SELECT * FROM in_parallel($$SELECT count(*), sum(k) FROM big WHERE k > (SELECT lim FROM cfg)$$);
SELECT * FROM in_parallel($$SELECT k FROM big WHERE k % 200000 = 0 AND k > 1000$$);
SELECT * FROM in_parallel($$SELECT g, count(*), avg(k) FROM big WHERE k > 2500 GROUP BY g$$);
SELECT * FROM in_parallel($$SELECT bit_or(g::bit(8))::int FROM big WHERE k > 300000$$);

-- The same, when only the workers scan.
SET parallel_leader_participation = off;
SELECT answer, pruned
FROM in_parallel($$SELECT count(*), sum(k) FROM big WHERE k > (SELECT lim FROM cfg)$$);
SELECT answer, pruned FROM in_parallel($$SELECT k FROM big WHERE k % 200000 = 0 AND k > 1000$$);
SELECT answer, pruned
FROM in_parallel($$SELECT g, count(*), avg(k) FROM big WHERE k > 2500 GROUP BY g$$);
SELECT answer, pruned FROM in_parallel($$SELECT bit_or(g::bit(8))::int FROM big WHERE k > 300000$$);
RESET parallel_leader_participation;

-- The same, when no worker can be started.
SET max_parallel_workers = 0;
SELECT answer, pruned
FROM in_parallel($$SELECT count(*), sum(k) FROM big WHERE k > (SELECT lim FROM cfg)$$);
SELECT answer, pruned FROM in_parallel($$SELECT k FROM big WHERE k % 200000 = 0 AND k > 1000$$);
SELECT answer, pruned
FROM in_parallel($$SELECT g, count(*), avg(k) FROM big WHERE k > 2500 GROUP BY g$$);
SELECT answer, pruned FROM in_parallel($$SELECT bit_or(g::bit(8))::int FROM big WHERE k > 300000$$);
RESET max_parallel_workers;

-- Workers share the pruning.  Their counts add up to those of the serial scan that follows.
SELECT $$
    SELECT * FROM big
    WHERE (k % 7 = 9 AND k BETWEEN 100500 AND 400000) OR trace = md5('555555')::uuid
$$ AS query \gset
SELECT plan FROM plans(:'query');
SELECT *, counter('Rows Pruned', :'query') AS rows_pruned, counter('Files Read', :'query') AS files
FROM maps_of(:'query');
SET max_parallel_workers_per_gather = 0;
SELECT *, counter('Rows Pruned', :'query') AS rows_pruned, counter('Files Read', :'query') AS files
FROM maps_of(:'query');
SET max_parallel_workers_per_gather = 2;

-- The workers' counts reach EXPLAIN even when a LIMIT stops the leader early.
SET parallel_leader_participation = off;
SELECT plan, counter('Bytes Read', query) > 0 AS counted
FROM plans($$SELECT * FROM big WHERE k % 100000 = 0 LIMIT 5$$);
RESET parallel_leader_participation;

-- A rescanned Gather starts again.
SET enable_material = off;
SET enable_hashjoin = off;
SET enable_mergejoin = off;
SELECT answer, plan ~ 'Nested Loop.*Gather' AS rescanned
FROM in_parallel($$
    SELECT x, n
    FROM (VALUES (1), (2)) v(x) LEFT JOIN (SELECT count(*) AS n FROM big WHERE k % 3 = 0) c ON true
$$);
RESET enable_hashjoin;

-- Workers see the files that their own transaction has written and not yet committed.
BEGIN;
SELECT sum(rows)
FROM generate_series(0, 4) i,
     zoned_write(format('big_%s.zoned', i), format('SELECT * FROM big WHERE k %% 5 = %s', i));
CALL declare_twin('big', 'big_*.zoned');
SET LOCAL parallel_leader_participation = off;
SELECT * FROM in_parallel($$SELECT count(*), sum(k) FROM big WHERE g < 50$$);
SELECT * FROM in_parallel($$SELECT count(*) FROM big a JOIN big b USING (k) WHERE b.k < 10$$);
ROLLBACK;
