-- Estimates, joins, rescans and the rest of the executor's demands.
CREATE TABLE p AS
SELECT k, timestamp '2026-01-01' + k * interval '1 second' AS ts, md5((k / 4)::text)::uuid AS trace, k * 7919::int8 % 100003 AS scattered,
       CASE WHEN k % 50000 = 7 THEN 'FATAL' ELSE 'INFO' END AS level, lpad(k::text, 8, '0') AS padded, nullif(k % 10, 0) AS digit,
       k * interval '1 second' AS span
FROM generate_series(0, 499999) k;
CALL twin('p', '[{"zone_len": 8192, "aggregates": ["min", "max"]}, {"zone_len": 65536, "aggregates": ["bloom"], "columns": ["trace"]}]');
SET max_parallel_workers_per_gather = 0;

-- Without ANALYZE.
CREATE FUNCTION within(factor int, VARIADIC conditions text[]) RETURNS TABLE (condition text, close bool) LANGUAGE sql AS $$
    SELECT c, estimate BETWEEN actual / factor AND actual * factor
    FROM unnest(conditions) c, explain_json('SELECT * FROM p WHERE ' || c) plan,
         LATERAL (SELECT (plan -> 'Plan Rows')::float8, (plan -> 'Actual Rows')::float8) r(estimate, actual) $$;
SELECT * FROM within(2, 'true', 'k < 100', 'k BETWEEN 8000 AND 9000', $$ts >= '2026-01-03 12:00' AND ts < '2026-01-03 12:01'$$,
    $$ts > '2026-01-05'$$, 'k < 50 OR k > 499950', $$padded BETWEEN '00100000' AND '00100500'$$, $$level = 'FATAL'$$,
    'digit IS NULL', 'k < 1000 AND digit = 3', 'k >= 8200 AND scattered >= 0 AND k < 8300', $$padded LIKE '001000%'$$,
    $$span BETWEEN '100000 s' AND '100100 s'$$);
SELECT * FROM within(10, 'k = 5', $$trace = md5('5')::uuid$$, 'scattered IN (5, 6, 7)', $$trace = (SELECT md5('5')::uuid)$$);

-- A few outer rows get a scan each, which reads only their zones if a map helps.  Many get one scan.
CREATE TABLE few AS SELECT k, md5(k::text)::uuid AS trace FROM unnest('{5,100000,120000}'::int[]) k;
CREATE TABLE lots AS SELECT k FROM generate_series(1, 100000) k;
ANALYZE few, lots;
SELECT * FROM plans('SELECT * FROM few JOIN p USING (k)', 'SELECT * FROM few JOIN p USING (trace)',
    'SELECT * FROM few LEFT JOIN p ON p.k = few.k + 1', 'SELECT * FROM lots JOIN p USING (k)',
    'SELECT * FROM few JOIN p ON p.scattered = few.k', 'SELECT * FROM few JOIN p ON p.k BETWEEN few.k AND few.k + 9');
SELECT query, answer, 3 * 500000 - pruned AS rows_read FROM ask('SELECT p.k FROM few JOIN p USING (k)', 'SELECT count(*) FROM few JOIN p USING (trace)',
    'SELECT count(*) FROM few JOIN p ON p.k BETWEEN few.k AND few.k + 9');
SELECT line FROM explain_text('SELECT * FROM few JOIN p USING (k)', 'ANALYZE OFF') line WHERE line ~ 'Cond' AND line ~ 'few.k';

-- A partitioned parent borrows the counts of its zoned partitions.
CREATE TABLE zoned.p_parent (k int, scattered int8) PARTITION BY RANGE (k);
CREATE FOREIGN TABLE zoned.p_part PARTITION OF zoned.p_parent DEFAULT SERVER zoned OPTIONS (file 'p.zoned');
SELECT (plan -> 'Plan Rows')::float8 BETWEEN 400000 AND 600000 AS close, plan ->> 'Node Type' AS join
FROM explain_json('SELECT * FROM p_parent a JOIN p_parent b USING (k)', 'COSTS') plan;
SELECT plan ~ 'Aggregating' AS pushed FROM plans('SELECT scattered, count(*) FROM p_parent GROUP BY 1');

-- A zoned partition does not take index scans away from its siblings, though its maps are of no help.
CREATE TABLE mixed (k int, scattered int8) PARTITION BY RANGE (k);
CREATE TABLE mixed_heap PARTITION OF mixed FOR VALUES FROM (10) TO (MAXVALUE);
INSERT INTO mixed SELECT k, k FROM generate_series(10, 100000) k;
CREATE INDEX ON mixed_heap (scattered);
ANALYZE mixed_heap;
SELECT rows FROM zoned_write('mixed.zoned', 'SELECT 1 AS k, 5::int8 AS scattered', '[]');
CREATE FOREIGN TABLE mixed_zoned PARTITION OF mixed FOR VALUES FROM (0) TO (10) SERVER zoned OPTIONS (file 'mixed.zoned');
SET enable_bitmapscan = off;
SELECT plan FROM plans('SELECT * FROM few JOIN mixed ON mixed.scattered = few.k');

-- One account is looked up in each partition, though no map helps: a kernel is far cheaper than a hash join.
-- Ids that only one partition can have are looked up too, up to many more of them.
CREATE TABLE zoned.months (month int, account int, id int) PARTITION BY LIST (month);
SELECT sum(rows)
FROM generate_series(1, 20) month,
     zoned_write(format('month%s.zoned', month),
                 format('SELECT %s AS month, abs(hashint4(k) %% 2000) AS account, hashint4(k) AS id '
                        'FROM generate_series(%1$s * 20000, %1$s * 20000 + 19999) k', month),
                 '[{"zone_len": 5000, "aggregates": [{"fn": "bloom", "fpp": 0.001}], "columns": ["id"]}]');
SELECT string_agg(format('CREATE FOREIGN TABLE zoned.month%s PARTITION OF zoned.months FOR VALUES IN (%1$s) '
                         'SERVER zoned OPTIONS (file ''month%1$s.zoned'')', month), ';') AS command
FROM generate_series(1, 20) month \gset
:command;
CREATE TABLE accounts AS SELECT id, 'account ' || id AS name FROM generate_series(0, 1999) id;
ANALYZE accounts;
CREATE FUNCTION top_node(query text) RETURNS text LANGUAGE sql RETURN explain_json(query, 'COSTS OFF') ->> 'Node Type';
SELECT top_node($$SELECT * FROM accounts a JOIN months m ON m.account = a.id WHERE name = 'account 7'$$) AS one,
       top_node('SELECT * FROM accounts a JOIN months m ON m.account = a.id') AS every,
       top_node('SELECT * FROM accounts a JOIN months m ON m.id = a.id WHERE a.id < 100') AS ids;

-- Each partition has nearly as many values as rows, but together they have no more than fit between their bounds.
CREATE TABLE zoned.stays (month int, guest int) PARTITION BY LIST (month);
SELECT rows FROM zoned_write('stays.zoned', 'SELECT 0 AS month, abs(hashint4(k) % 2000) AS guest FROM generate_series(1, 3000) k');
SELECT string_agg(format('CREATE FOREIGN TABLE zoned.stays%s PARTITION OF zoned.stays FOR VALUES IN (%1$s) '
                         'SERVER zoned OPTIONS (file ''stays.zoned'')', month), ';') AS command
FROM generate_series(1, 20) month \gset
:command;
SELECT (plan -> 'Plan Rows')::float8 < 100 AS few
FROM explain_json('SELECT * FROM stays WHERE NOT EXISTS (SELECT FROM accounts WHERE id = guest)', 'COSTS') plan;

-- PostgreSQL would ignore TABLESAMPLE for a zoned partition, and return all of its rows.
SELECT attempt('SELECT count(*) FROM mixed TABLESAMPLE BERNOULLI (1)');
SELECT attempt('SELECT count(*) FROM mixed TABLESAMPLE SYSTEM (1) WHERE k > 10');

-- Memory does not grow with rescans, or with rows.
CREATE FUNCTION growth(query text) RETURNS text LANGUAGE plpgsql SET search_path = zoned, heap, public AS $$
DECLARE
    grown numeric;
BEGIN
    EXECUTE format('SELECT max(used) - min(used) FROM (%s) q(used)', query) INTO grown;
    RETURN CASE WHEN grown < 1024 * 1024 THEN 'flat' ELSE grown::text END;
END $$;
SELECT growth(q) FROM unnest(ARRAY[
    'SELECT CASE WHEN k % 1000 = 0 THEN memory_used() END FROM lots WHERE k <= 20000 AND (SELECT count(*) FROM p WHERE p.k = lots.k * 20) = 1',
    'SELECT CASE WHEN k % 1000 = 0 THEN memory_used() END FROM lots WHERE k <= 5000 AND EXISTS (SELECT FROM p WHERE trace = md5(lots.k::text)::uuid OFFSET 0)',
    'SELECT CASE WHEN k % 500 = 0 THEN memory_used() END FROM lots WHERE k <= 3000 AND (SELECT padded FROM p WHERE p.k > lots.k ORDER BY ts LIMIT 1) > ''0''',
    'SELECT CASE WHEN k % 20000 = 19999 THEN memory_used() END FROM p WHERE padded || level <> '''' AND trace IS NOT NULL']) q;
SET jit = on;
SET jit_above_cost = 0;
SELECT coalesce((explain_whole('SELECT (SELECT sum(digit + 1) FROM p WHERE k = x) FROM generate_series(1, 200) x') #> '{JIT,Functions}')::int, 0) < 50 AS compiled_once;
RESET jit;
SELECT rows FROM zoned_write('memory.zoned', $$SELECT k, repeat(md5(k::text), 8) AS wide,
    CASE WHEN k % 50000 = 0 AND k > 150000 THEN memory_used() END AS used FROM generate_series(1, 500000) k$$);
CREATE FOREIGN TABLE memory (used numeric) SERVER zoned OPTIONS (file 'memory.zoned');
SELECT growth('TABLE memory');

-- Cursors.
BEGIN;
DECLARE back SCROLL CURSOR WITH HOLD FOR SELECT k, padded FROM zoned.p WHERE k BETWEEN 8190 AND 8194;
FETCH 3 FROM back;
FETCH BACKWARD 1 FROM back;
COMMIT;
FETCH LAST FROM back;

-- Row locks, whole rows and system columns.
SELECT answer FROM ask('SELECT few.k, padded FROM few JOIN p USING (k) FOR UPDATE', 'SELECT length(p::text) FROM p WHERE k = 5');
UPDATE few SET trace = p.trace FROM zoned.p WHERE p.k = few.k RETURNING few.k, padded;
SELECT tableoid::regclass, ctid, xmin, xmax, cmin, k FROM zoned.p WHERE k IN (0, 2048);
SELECT k FROM zoned.p WHERE ctid = '(1,2)' AND k < 9999 ORDER BY k LIMIT 1;
SELECT tableoid::regclass, count(*), count(DISTINCT ctid) FROM zoned.p WHERE k < 5000 GROUP BY 1;
SELECT tableoid::regclass, count(*) FROM mixed GROUP BY 1 ORDER BY 2;

-- ANALYZE gives sound statistics.
ANALYZE zoned.p;
SELECT reltuples FROM pg_class WHERE oid = 'zoned.p'::regclass;
SELECT attname, round(null_frac::numeric, 1) AS nulls, n_distinct, round(correlation::numeric) AS correlation FROM pg_stats
WHERE schemaname = 'zoned' AND tablename = 'p' AND attname IN ('k', 'digit') ORDER BY 1;
SELECT * FROM within(2, 'k BETWEEN 8000 AND 9000', 'scattered < 20000', $$padded LIKE '000%'$$);
ANALYZE mixed;
SELECT reltuples FROM pg_class WHERE oid = 'mixed'::regclass;
