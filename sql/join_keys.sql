-- Scans that look for the keys of a join's other side.
\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on
\pset fieldsep ' | '
CALL drop_twins();
SET jit = off;
SET max_parallel_workers_per_gather = 0;

-- A stored partition with deleted rows, a heap with its columns in another order, and a file.
SELECT run_in(schema, $$
    CREATE TABLE visits (id int, guest int8, code varchar(20), token uuid, fee numeric(6,2))
        PARTITION BY RANGE (id);
    CREATE TABLE visits_1 PARTITION OF visits FOR VALUES FROM (0) TO (50000);
    CREATE TABLE visits_2 (fee numeric(6,2), token uuid, code varchar(20), guest int8, id int);
    ALTER TABLE visits ATTACH PARTITION visits_2 FOR VALUES FROM (50000) TO (51000);
    CREATE TABLE visits_3 PARTITION OF visits FOR VALUES FROM (51000) TO (MAXVALUE);
    INSERT INTO visits
    SELECT n, nullif(n / 10, 7), 'code ' || n % 4001, md5((n % 20011)::text)::uuid, n % 997 / 4.0
    FROM generate_series(1, 100000) n$$)
FROM unnest('{heap,zoned}'::text[]) schema;
SELECT rows FROM zoned_archive('zoned.visits_1');
SELECT rows FROM zoned_archive('zoned.visits_3', 'join_keys.zoned');
SELECT outcome FROM on_both('visits', 'DELETE FROM visits WHERE id < 50000 AND id % 97 = 0');

-- Guest 7 has no visits, guest 3 is there twice, and one is null.
CREATE TABLE guests AS
SELECT n AS guest, 'code ' || n AS code, n / 4.0 AS fee FROM generate_series(1, 100) n
UNION ALL VALUES (3, 'code 3', 0.750), (5050, 'none', -1), (NULL, NULL, NULL);
ANALYZE zoned.visits, guests;

-- Other plans are made dear.
SET enable_nestloop = off;
SET zoned_fdw.enable_aggregate_below_join = off;

CREATE FUNCTION keyed(VARIADIC queries text[]) RETURNS TABLE (answer text, pruned bigint, keys jsonb)
LANGUAGE sql AS $$
    SELECT answer, pruned, jsonb_path_query_first(explain_json(query, 'COSTS OFF'), '$.**."Keys"')
    FROM ask(VARIADIC queries) $$;
CREATE TABLE keyed_queries AS SELECT ARRAY[
    'SELECT count(*), sum(id) FROM visits JOIN guests USING (guest)',
    'SELECT count(*), sum(id) FROM guests LEFT JOIN visits USING (guest)',
    'SELECT count(*), sum(id) FROM visits WHERE code IN (SELECT code FROM guests)',
    'SELECT guest FROM guests g WHERE NOT EXISTS (SELECT FROM visits WHERE guest = g.guest)',
    'SELECT count(*), sum(id) FROM visits v JOIN guests g ON g.guest * 2 = v.guest',
    'SELECT count(*), sum(id) FROM visits JOIN guests USING (fee, code)',
    'SELECT count(*) FROM visits WHERE token IN (SELECT token FROM visits WHERE guest = 9)',
    $$SELECT count(*) FROM visits JOIN guests g USING (guest) WHERE g.code LIKE '%x'$$] AS list;
SELECT k.* FROM keyed_queries, keyed(VARIADIC list) k;
SELECT line FROM explain_text('SELECT id FROM visits_3 JOIN guests USING (guest)') line
WHERE line ~ 'Keys|Rows';

-- By merging, and in parallel.
SET enable_hashjoin = off;
SELECT count(keys) FROM keyed_queries, keyed(VARIADIC list);
RESET enable_hashjoin;
SET max_parallel_workers_per_gather = 2;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SELECT count(keys) FROM keyed_queries, keyed(VARIADIC list);
SET max_parallel_workers_per_gather = 0;

-- Not if the join keeps rows without a partner, or if the keys depend on an outer query's row.
SELECT * FROM keyed(
    'SELECT count(*), count(g.fee) FROM visits LEFT JOIN guests g USING (guest)',
    'SELECT count(*), count(id) FROM visits FULL JOIN guests USING (guest)',
    'SELECT count(*) FROM visits v WHERE NOT EXISTS (SELECT FROM guests WHERE guest = v.guest)',
    'SELECT (SELECT sum(id) FROM visits JOIN guests g USING (guest) WHERE g.fee > n)
     FROM generate_series(1, 3) n');

-- The small side runs once, so the keys are those of the rows that are joined.
CREATE SEQUENCE draws;
CREATE VIEW drawn AS SELECT nextval('draws') * 100 AS guest FROM generate_series(1, 5);
SELECT count(*), max(guest) FROM zoned.visits JOIN drawn USING (guest);
SELECT plan FROM plans('SELECT count(*) FROM visits_1 JOIN drawn USING (guest)');

-- Each run of a generic plan has its own keys.
SET plan_cache_mode = force_generic_plan;
PREPARE of_fee(numeric) AS
SELECT count(*), min(id) FROM zoned.visits JOIN guests g USING (guest) WHERE g.fee = $1;
EXECUTE of_fee(0.5);
EXECUTE of_fee(0.75);
RESET plan_cache_mode;

-- Far more keys than the planner expects, and than memory holds.
SET work_mem = '64kB';
CREATE FUNCTION surprise() RETURNS SETOF int ROWS 10 STABLE LANGUAGE plpgsql
AS $$ BEGIN RETURN QUERY SELECT generate_series(1, 9000); END $$;
SELECT * FROM keyed('SELECT count(*) FROM visits JOIN surprise() s ON s = guest');
SELECT line FROM explain_text('SELECT count(*) FROM visits JOIN surprise() s ON s = guest') line
WHERE line ~ 'Not Used';

-- The planner must not count on keys that only just fit.
SELECT count(*) AS in_vain
FROM explain_text('SELECT count(*) FROM visits JOIN generate_series(1, 950) s ON s = guest') line WHERE line ~ 'Not Used';
RESET work_mem;

SET zoned_fdw.enable_join_keys = off;
SELECT count(keys) FROM keyed_queries, keyed(VARIADIC list);
CALL drop_twins();
