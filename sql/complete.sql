-- The Zoned Aggregate node, which groups and aggregates to the end.
\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on
\pset fieldsep ' | '
CALL drop_twins();
SET jit = off;

-- A stored partition with deleted rows, a heap with its columns in another order, and a file.
SELECT run_in(schema, $$
    CREATE TABLE log (id int, g int, u int8, f float8, price numeric(6,2), t text, day date) PARTITION BY RANGE (id);
    CREATE TABLE log_1 PARTITION OF log FOR VALUES FROM (0) TO (50000);
    CREATE TABLE log_2 (day date, t text, price numeric(6,2), f float8, u int8, g int, id int);
    ALTER TABLE log ATTACH PARTITION log_2 FOR VALUES FROM (50000) TO (52000);
    CREATE TABLE log_3 PARTITION OF log FOR VALUES FROM (52000) TO (MAXVALUE);
    INSERT INTO log SELECT n, nullif(n % 4, 3), nullif(n * 7919::int8 % 60013, 5), (n * 31 % 1001 - 500) / 4::float8 * (n % 2 * 2 - 1),
                           nullif(n % 700, 1) / 4.0, 'page ' || nullif(n % 45007, 9), date '2026-01-01' + n / 10000
                    FROM generate_series(1, 100000) n$$)
FROM unnest('{heap,zoned}'::text[]) schema;
SELECT rows FROM zoned_archive('zoned.log_1') UNION ALL SELECT rows FROM zoned_archive('zoned.log_3', 'complete.zoned');
SELECT outcome FROM on_both('log', 'DELETE FROM log WHERE id < 50000 AND id % 97 = 0');
ANALYZE zoned.log;

-- Aggregates that we do not know: a strict one, and one that sees nulls.
CREATE AGGREGATE heap.total(int) (sfunc = int4pl, stype = int);
CREATE FUNCTION heap.add_nulls(int, anyelement, numeric) RETURNS int IMMUTABLE LANGUAGE plpgsql
AS $$ BEGIN RETURN $1 + num_nulls($2, $3); END $$;
CREATE AGGREGATE heap.nulls(anyelement, numeric) (sfunc = heap.add_nulls, stype = int, initcond = 0);

CREATE TABLE queries AS SELECT * FROM unnest(ARRAY[
    'SELECT count(DISTINCT u), count(DISTINCT t), count(DISTINCT f), sum(DISTINCT price), count(*) FROM log',
    'SELECT g, count(DISTINCT t) FILTER (WHERE f > 0), avg(DISTINCT u), avg(price), max(t) FROM log GROUP BY 1 HAVING count(DISTINCT day) > 1',
    'SELECT count(DISTINCT u), percentile_cont(0.5) WITHIN GROUP (ORDER BY f), sum(u), avg(price) FROM log WHERE length(t) > 99',
    'SELECT g, percentile_cont(0.333) WITHIN GROUP (ORDER BY u), percentile_disc(0.9) WITHIN GROUP (ORDER BY day DESC) FILTER (WHERE g > 0) FROM log GROUP BY 1 ORDER BY 1',
    'SELECT percentile_cont(0) WITHIN GROUP (ORDER BY f), percentile_disc(1) WITHIN GROUP (ORDER BY u), percentile_cont(0.25) WITHIN GROUP (ORDER BY price DESC) FROM log',
    'SELECT g, day, grouping(day, g), count(*), sum(price) FROM log GROUP BY CUBE (g, day)',
    'SELECT g, g + 1, count(DISTINCT u) FROM log GROUP BY GROUPING SETS (g, g + 1, (), ()) HAVING grouping(g) = 1 OR g > 0',
    'SELECT extract(dow FROM day), price, count(*) FROM log WHERE length(t) > 99 GROUP BY ROLLUP (1, 2)',
    'SELECT u, g, count(*), sum(price), min(t) FROM log GROUP BY 1, 2',
    'SELECT t, count(DISTINCT g), percentile_disc(0.5) WITHIN GROUP (ORDER BY id) FROM log GROUP BY 1 ORDER BY 2 DESC, 3, 1 LIMIT 3',
    'SELECT n, (SELECT count(DISTINCT u % n) FROM log WHERE id < n * 20000) FROM generate_series(1, 3) n',
    $$SELECT g, percentile_cont('{0.9,NULL,0.1,0.1}'::float8[]) WITHIN GROUP (ORDER BY f), percentile_disc(0.6) WITHIN GROUP (ORDER BY f) FROM log GROUP BY 1 ORDER BY 1$$,
    $$SELECT percentile_disc('{{1,0},{0.5,0.2}}'::float8[]) WITHIN GROUP (ORDER BY day DESC), percentile_cont('{}'::float8[]) WITHIN GROUP (ORDER BY f) FROM log$$,
    'SELECT n, (SELECT percentile_disc(nullif(n, 2) / 4.0) WITHIN GROUP (ORDER BY u) FROM log) FROM generate_series(1, 3) n',
    'SELECT abs(round(f / 100)), count(DISTINCT u) FROM log GROUP BY ROLLUP (round(f / 100))',
    'SELECT round(f / 1000), count(DISTINCT u) FROM log WHERE f < 0 GROUP BY 1',
    'SELECT floor(price / 50) * 50 + 0.5, count(DISTINCT u) FROM log GROUP BY 1',
    'SELECT g, cardinality(array_agg(u) FILTER (WHERE f > 0)), length(string_agg(t, ''+'')), jsonb_array_length(jsonb_agg(price)), sum(u) FROM log GROUP BY 1',
    'SELECT u, total(id), total(g), nulls(t, price), count(*) FROM log GROUP BY 1',
    'SELECT total(g), nulls(t, price), array_agg(id) FROM log WHERE length(t) > 99',
    $$SELECT g, array_agg(DISTINCT day ORDER BY day DESC), md5(string_agg(t, '+' ORDER BY f DESC NULLS LAST, id)), total(DISTINCT g) FROM log GROUP BY 1 ORDER BY 1$$,
    'SELECT day, array_agg(DISTINCT g), mode() WITHIN GROUP (ORDER BY price DESC), percentile_disc(0.3) WITHIN GROUP (ORDER BY t) FROM log GROUP BY 1 HAVING min(id) % 3 <> 0 ORDER BY 1',
    'SELECT u, array_agg(g ORDER BY g) FILTER (WHERE f > 0), mode() WITHIN GROUP (ORDER BY day) FROM log GROUP BY 1 ORDER BY 1',
    'SELECT count(DISTINCT CASE WHEN g = 1 THEN price * 1.0 ELSE price END), regr_count(DISTINCT g, f) FROM log',
    'SELECT DISTINCT u, t FROM log',
    'SELECT DISTINCT u, g FROM log ORDER BY 2 DESC, 1 LIMIT 3']) WITH ORDINALITY q(query, n);

CREATE FUNCTION run_all() RETURNS TABLE (n bigint, answer text, node text, spilled bool) LANGUAGE sql AS $$
    SELECT n, answer, substring(shape(plan) FROM '(?:Parallel )?Zoned Aggregate'), jsonb_path_exists(plan, '$.**."Rows Spilled"')
    FROM queries q, ask(q.query), explain_json(q.query) plan ORDER BY n $$;

-- Other plans are made dear.
SET enable_hashagg = off;
SET enable_sort = off;
SET work_mem = '64MB';
SET max_parallel_workers_per_gather = 0;
SELECT * FROM run_all();
SELECT * FROM explain_text('SELECT g, count(DISTINCT u) FROM log WHERE id > 50500 GROUP BY ROLLUP (g)', 'COSTS OFF');
SELECT counter('Actual Rows', 'SELECT count(DISTINCT u) FROM log_3');

-- A plan that was made for more memory than it gets.  Both runs must give the heap's answer.
PREPARE held AS SELECT count(DISTINCT u), count(DISTINCT t), sum(DISTINCT price), percentile_cont(0.25) WITHIN GROUP (ORDER BY f DESC) FROM zoned.log;
EXECUTE held;
SET work_mem = '64kB';
EXECUTE held;
SELECT count(DISTINCT u), count(DISTINCT t), sum(DISTINCT price), percentile_cont(0.25) WITHIN GROUP (ORDER BY f DESC) FROM heap.log;

-- Without memory, groups go to files and held values to a sort.
SELECT n FROM run_all() WHERE spilled;

-- Processes share the groups, or the grouping sets.
SET max_parallel_workers_per_gather = 2;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SET work_mem = '4MB';
SELECT n FROM run_all() WHERE node LIKE 'Parallel%';
SET work_mem = '64kB';
SELECT node FROM run_all() WHERE n = 9;

-- A file that arrives once the leader has listed the directory is read by no process.  The leader
-- then waits, so that the workers take the other shares.
CALL shell('mkdir arriving');
SELECT rows FROM zoned_write('arriving/a.zoned', 'SELECT n, n % 16 AS g FROM generate_series(1, 16000) n');
CREATE FOREIGN TABLE zoned.arriving (n int, g int) SERVER zoned OPTIONS (file 'arriving');
CREATE FUNCTION add_file() RETURNS void LANGUAGE plpgsql PARALLEL SAFE AS $$
BEGIN
    CALL shell('cd arriving && ln -f a.zoned b.zoned');
    PERFORM pg_sleep(0.3);
END $$;
CREATE FUNCTION zero(leader int) RETURNS int LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
BEGIN
    IF pg_backend_pid() = leader AND current_setting('regress.is_armed', true) = 'on' THEN PERFORM add_file(); END IF;
    RETURN 0;
END $$;
SELECT pg_backend_pid() AS leader \gset
SET work_mem = '4MB';
SET search_path = zoned, heap, public;
PREPARE counts AS SELECT min(c), max(c), max(d) FROM (SELECT count(*) AS c, count(DISTINCT n) AS d FROM zoned.arriving WHERE n > zero(:leader) GROUP BY g) groups;
SELECT shape(explain_json('EXECUTE counts', 'COSTS OFF')), ls('arriving');
SET regress.is_armed = on;
EXECUTE counts;
SELECT ls('arriving');
RESET ALL;

-- A few groups spill too if they are wide.
CREATE TABLE wide_keys AS SELECT n, repeat(md5(n::text), 300) AS t FROM generate_series(1, 2000) n;
CALL twin('wide_keys');
SET enable_sort = off;
SET enable_hashagg = off;
SELECT answer, jsonb_path_exists(explain_json(query), '$.**."Rows Spilled"')
FROM ask('SELECT count(*), sum(c)
          FROM (SELECT t, count(*) AS c FROM wide_keys GROUP BY ROLLUP (t)) groups');

-- With a LIMIT, few groups reach the Sort, but all that tie for the last place do.
SET max_parallel_workers_per_gather = 0;
SELECT answer, plan #> '{Plans,0,Plans,0,Top Groups}', (plan #> '{Plans,0,Plans,0,Actual Rows}')::float8 < 2000
FROM ask('SELECT u, sum(price) FROM log GROUP BY 1 HAVING count(*) > 1 ORDER BY 2 DESC NULLS LAST, 1 LIMIT 3 OFFSET 2',
         'SELECT t, min(f) FROM log GROUP BY ROLLUP (1) ORDER BY 1 NULLS FIRST, 2 LIMIT 4',
         'SELECT max(price) FROM log GROUP BY ROLLUP (u) ORDER BY 1 FETCH FIRST 2 ROWS WITH TIES',
         'SELECT u, count(*) FROM log GROUP BY ROLLUP (1) ORDER BY 2 DESC, -u LIMIT 3') a,
     explain_json(a.query) plan;

-- A Julian day is a quotient, so its scale varies.
SELECT answer FROM ask($$SELECT count(DISTINCT extract(julian FROM day + 1 + g * interval '6 h') - extract(julian FROM day + g * interval '6 h')) FROM log$$);

-- An unknown aggregate's states outgrow memory only after all groups have come up.
SET work_mem = '1MB';
SELECT answer, jsonb_path_exists(explain_json(query), '$.**."Rows Spilled"')
FROM ask($$SELECT sum(length(s)) FROM (SELECT string_agg(repeat(t, 30), '') AS s FROM log GROUP BY ROLLUP (id % 50)) groups$$);

-- A bad fraction is PostgreSQL's error.
SELECT outcome FROM on_both('log', 'SELECT percentile_cont(2) WITHIN GROUP (ORDER BY f) FROM log');

-- Two keys turn out to be the same column.
SELECT answer FROM ask('SELECT g, count(*) FROM log GROUP BY ROLLUP (g), CASE WHEN true THEN g END');

-- The right to call an aggregate is checked.
BEGIN;
CREATE ROLE regress_zoned_counter;
GRANT USAGE ON SCHEMA zoned TO regress_zoned_counter;
GRANT SELECT ON zoned.log TO regress_zoned_counter;
REVOKE EXECUTE ON FUNCTION percentile_cont(float8, float8) FROM public;
SET ROLE regress_zoned_counter;
SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY f) FROM zoned.log;
ROLLBACK;
RESET ALL;

-- PostgreSQL must do all but the first: equal keys may differ in form, a second scan in its rows,
-- or an aggregate needs more than we can give it.
SET enable_sort = off;
SELECT query, plan LIKE '%Zoned Aggregate%' FROM plans(
    'SELECT count(DISTINCT u) FROM log', 'SELECT price / g, count(DISTINCT u) FROM log GROUP BY 1', 'SELECT rank(5) WITHIN GROUP (ORDER BY u) FROM log',
    'SELECT count(DISTINCT u) FROM log WHERE random() < 0.5', 'SELECT count(DISTINCT u), array_agg(log) FROM log');
SET zoned_fdw.enable_complete_aggregate = off;
SELECT plan LIKE '%Zoned Aggregate%' FROM plans('SELECT count(DISTINCT u) FROM log');
CALL drop_twins();
