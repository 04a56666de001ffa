-- Parallel scans.
CREATE TABLE big AS SELECT k, k % 100 AS g, md5(k::text)::uuid AS trace FROM generate_series(1, 600000) k;
CALL twin('big', '[{"name": "fine", "zone_len": 1000, "aggregates": ["min", "max"]},
                   {"name": "ids", "zone_len": 50000, "aggregates": [{"fn": "bloom", "fpp": 0.00001}], "columns": ["trace"]}]');
CREATE TABLE cfg AS SELECT 599990 AS lim;

-- By default a lookup gets no workers, and a long scan does.
SELECT * FROM plans($$SELECT * FROM big WHERE trace = md5('7')::uuid$$, 'SELECT * FROM big WHERE k BETWEEN 5 AND 900',
                    $$SELECT * FROM big WHERE k < 900 OR trace = md5('7')::uuid$$,
                    $$SELECT count(*) FROM big WHERE trace::text LIKE '%abc%'$$);

SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SET max_parallel_workers_per_gather = 2;

-- CREATE TABLE AS may use workers, where the loop in ask() may not.
CREATE FUNCTION in_parallel(VARIADIC queries text[]) RETURNS TABLE (answer text, pruned bigint, plan text) LANGUAGE plpgsql
SET search_path = zoned, heap, public AS $$
DECLARE
    query text;
BEGIN
    FOREACH query IN ARRAY queries LOOP
        EXECUTE 'CREATE TEMP TABLE result AS ' || query;
        answer := rows_of('TABLE result');
        DROP TABLE result;
        ASSERT answer = on_heap(query), query;
        RETURN QUERY SELECT left(answer, 30), counter('Rows Pruned', query), shape(explain_json(query, 'COSTS OFF'));
    END LOOP;
END $$;
\set queries '''SELECT count(*), sum(k) FROM big WHERE k > (SELECT lim FROM cfg)'', ''SELECT k FROM big WHERE k % 200000 = 0 AND k > 1000'', ''SELECT g, count(*), avg(k) FROM big WHERE k > 2500 GROUP BY g'', ''SELECT bit_or(g) FROM big WHERE k > 300000'''
SELECT * FROM in_parallel(:queries);
SET parallel_leader_participation = off;
SELECT answer, pruned FROM in_parallel(:queries);
RESET parallel_leader_participation;
SET max_parallel_workers = 0;
SELECT answer, pruned FROM in_parallel(:queries);
RESET max_parallel_workers;

-- Workers share the pruning, and their counts add up to those of one process.
\set query 'SELECT * FROM big WHERE (k % 7 = 9 AND k BETWEEN 100500 AND 400000) OR trace = md5(''555555'')::uuid'
SELECT plan FROM plans(:'query');
SELECT *, counter('Rows Pruned', :'query'), counter('Files Read', :'query') FROM maps_of(:'query');
SET max_parallel_workers_per_gather = 0;
SELECT *, counter('Rows Pruned', :'query'), counter('Files Read', :'query') FROM maps_of(:'query');
SET max_parallel_workers_per_gather = 2;

-- Also when a LIMIT stops the leader early.
SET parallel_leader_participation = off;
SELECT plan, counter('Bytes Read', query) > 0 AS counted FROM plans('SELECT * FROM big WHERE k % 100000 = 0 LIMIT 5');
RESET parallel_leader_participation;

-- A rescanned Gather starts again.
SET enable_material = off;
SET enable_hashjoin = off;
SET enable_mergejoin = off;
SELECT answer, plan ~ 'Nested Loop.*Gather' AS rescanned
FROM in_parallel('SELECT x, n FROM (VALUES (1), (2)) v(x) LEFT JOIN (SELECT count(*) AS n FROM big WHERE k % 3 = 0) c ON true');
RESET enable_hashjoin;

-- Workers see the files of their own transaction, among many.
BEGIN;
SELECT sum(rows) FROM generate_series(0, 4) i, zoned_write(format('big_%s.zoned', i), format('SELECT * FROM big WHERE k %% 5 = %s', i));
CALL declare_twin('big', 'big_*.zoned');
SET LOCAL parallel_leader_participation = off;
SELECT * FROM in_parallel('SELECT count(*), sum(k) FROM big WHERE g < 50', 'SELECT count(*) FROM big a JOIN big b USING (k) WHERE b.k < 10');
ROLLBACK;
