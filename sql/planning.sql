-- Row estimates, the choice of joins, and what else the planner and executor ask of a scan.
CREATE TABLE p AS
SELECT k,
       timestamp '2026-01-01' + k * interval '1 second' AS ts,
       md5((k / 4)::text)::uuid AS trace,
       k * 7919::int8 % 100003 AS scattered,
       CASE WHEN k % 50000 = 7 THEN 'FATAL' ELSE 'INFO' END AS level,
       lpad(k::text, 8, '0') AS padded,
       nullif(k % 10, 0) AS digit,
       k * interval '1 second' AS span
FROM generate_series(0, 499999) k;
CALL twin('p', '[{"zone_len": 8192, "aggregates": ["min", "max"]},
                 {"zone_len": 65536, "aggregates": ["bloom"], "columns": ["trace"]}]');
SET max_parallel_workers_per_gather = 0;
SET zoned_fdw.enable_join_keys = off; -- so that the choice is between lookups and a plain join

-- For each condition, is the estimate of rows within the given factor of the truth?
CREATE FUNCTION within(factor int, VARIADIC conditions text[])
RETURNS TABLE (condition text, close bool) LANGUAGE sql AS $$
    SELECT c, estimate BETWEEN actual / factor AND actual * factor
    FROM unnest(conditions) c,
         explain_json('SELECT * FROM p WHERE ' || c) plan,
         CAST(plan -> 'Plan Rows' AS float8) estimate,
         CAST(plan -> 'Actual Rows' AS float8) actual
$$;

-- Without ANALYZE, estimates come from the file itself.
SELECT * FROM within(2,
    'true',
    'k < 100',
    'k BETWEEN 8000 AND 9000',
    $$ts >= '2026-01-03 12:00' AND ts < '2026-01-03 12:01'$$,
    $$ts > '2026-01-05'$$,
    'k < 50 OR k > 499950',
    $$padded BETWEEN '00100000' AND '00100500'$$,
    $$level = 'FATAL'$$,
    'digit IS NULL',
    'k < 1000 AND digit = 3',
    'k >= 8200 AND scattered >= 0 AND k < 8300',
    $$padded LIKE '001000%'$$,
    $$span BETWEEN '100000 s' AND '100100 s'$$);

-- Lookups of a few rows are allowed a wider margin.
SELECT * FROM within(10,
    'k = 5',
    $$trace = md5('5')::uuid$$,
    'scattered IN (5, 6, 7)',
    $$trace = (SELECT md5('5')::uuid)$$);

-- Joins.  A few outer rows get a scan each, in a nested loop.  Many get one scan, and a hash join.
CREATE TABLE few AS SELECT k, md5(k::text)::uuid AS trace FROM unnest('{5,100000,120000}'::int[]) k;
CREATE TABLE lots AS SELECT k FROM generate_series(1, 100000) k;
ANALYZE few, lots;
SELECT plan FROM plans($$SELECT * FROM few JOIN p USING (k)$$);
SELECT plan FROM plans($$SELECT * FROM few JOIN p USING (trace)$$);
SELECT plan FROM plans($$SELECT * FROM few LEFT JOIN p ON p.k = few.k + 1$$);
SELECT plan FROM plans($$SELECT * FROM lots JOIN p USING (k)$$);
SELECT plan FROM plans($$SELECT * FROM few JOIN p ON p.scattered = few.k$$);
SELECT plan FROM plans($$SELECT * FROM few JOIN p ON p.k BETWEEN few.k AND few.k + 9$$);

-- Each of the three scans reads only the zone that it needs: 8,192 rows by k, and up to 65,536 by
-- trace.
SELECT answer, 3 * 500000 - pruned AS rows_read FROM ask($$SELECT p.k FROM few JOIN p USING (k)$$);
SELECT answer, 3 * 500000 - pruned AS rows_read
FROM ask($$SELECT count(*) FROM few JOIN p USING (trace)$$);
SELECT answer, 3 * 500000 - pruned AS rows_read
FROM ask($$SELECT count(*) FROM few JOIN p ON p.k BETWEEN few.k AND few.k + 9$$);

-- EXPLAIN shows the join's condition as one that prunes.
SELECT line
FROM explain_text('SELECT * FROM few JOIN p USING (k)', 'ANALYZE OFF') line
WHERE line ~ 'Cond' AND line ~ 'few.k';

-- A partitioned parent that was never analyzed takes its estimates from its zoned partitions.
CREATE TABLE zoned.p_parent (k int, scattered int8) PARTITION BY RANGE (k);
CREATE FOREIGN TABLE zoned.p_part PARTITION OF zoned.p_parent DEFAULT
    SERVER zoned OPTIONS (file 'p.zoned');
SELECT (plan -> 'Plan Rows')::float8 BETWEEN 400000 AND 600000 AS close,
       plan ->> 'Node Type' AS join
FROM explain_json('SELECT * FROM p_parent a JOIN p_parent b USING (k)', 'COSTS') plan;
SELECT plan ~ 'Aggregating|Zoned Aggregate' AS pushed
FROM plans($$SELECT scattered, count(*) FROM p_parent GROUP BY 1$$);

-- A zoned partition whose maps do not help must not cost its heap sibling an index scan.
CREATE TABLE mixed (k int, scattered int8) PARTITION BY RANGE (k);
CREATE TABLE mixed_heap PARTITION OF mixed FOR VALUES FROM (10) TO (MAXVALUE);
INSERT INTO mixed SELECT k, k FROM generate_series(10, 100000) k;
CREATE INDEX ON mixed_heap (scattered);
ANALYZE mixed_heap;
SELECT rows FROM zoned_write('mixed.zoned', 'SELECT 1 AS k, 5::int8 AS scattered', '[]');
CREATE FOREIGN TABLE mixed_zoned PARTITION OF mixed FOR VALUES FROM (0) TO (10)
    SERVER zoned OPTIONS (file 'mixed.zoned');
SET enable_bitmapscan = off;
SELECT plan FROM plans($$SELECT * FROM few JOIN mixed ON mixed.scattered = few.k$$);

-- Twenty partitions of 20,000 rows, with Bloom filters on "id" and no map on "account".
CREATE TABLE zoned.months (month int, account int, id int) PARTITION BY LIST (month);
SELECT sum(rows)
FROM generate_series(1, 20) month,
     zoned_write(
         format('month%s.zoned', month),
         format('SELECT %s AS month, abs(hashint4(k) %% 2000) AS account, hashint4(k) AS id
                 FROM generate_series(%1$s * 20000, %1$s * 20000 + 19999) k', month),
         '[{"zone_len": 5000, "aggregates": [{"fn": "bloom", "fpp": 0.001}], "columns": ["id"]}]');
DO $$
BEGIN
    FOR month IN 1..20 LOOP
        EXECUTE format($q$CREATE FOREIGN TABLE zoned.month%s
                          PARTITION OF zoned.months FOR VALUES IN (%1$s)
                          SERVER zoned OPTIONS (file 'month%1$s.zoned')$q$, month);
    END LOOP;
END $$;
CREATE TABLE accounts AS SELECT id, 'account ' || id AS name FROM generate_series(0, 1999) id;
ANALYZE accounts;
CREATE FUNCTION top_node(query text) RETURNS text LANGUAGE sql
RETURN explain_json(query, 'COSTS OFF') ->> 'Node Type';

-- One account is looked up in each partition, though no map helps.  Filtering on vectors is far
-- cheaper than a hash join.
SELECT top_node($$
    SELECT * FROM accounts a JOIN months m ON m.account = a.id WHERE name = 'account 7'
$$);

-- For all accounts, a hash join is cheaper.
SELECT top_node('SELECT * FROM accounts a JOIN months m ON m.account = a.id');

-- An id is in only one partition, so even 100 lookups are cheaper than a hash join.
SELECT top_node('SELECT * FROM accounts a JOIN months m ON m.id = a.id WHERE a.id < 100');

-- Distinct values are not simply added up over partitions.  Each of these has many guests, but the
-- bounds allow only 2,000 in all.  So the planner expects nearly every guest to have an account.
CREATE TABLE zoned.stays (month int, guest int) PARTITION BY LIST (month);
DO $$
BEGIN
    FOR month IN 1..20 LOOP
        PERFORM zoned_write(
            format('stays%s.zoned', month),
            format('SELECT %s AS month, abs(hashint4(k) %% 2000) AS guest FROM generate_series(1, 3000) k', month));
        EXECUTE format($q$CREATE FOREIGN TABLE zoned.stays%s
                          PARTITION OF zoned.stays FOR VALUES IN (%1$s)
                          SERVER zoned OPTIONS (file 'stays%1$s.zoned')$q$, month);
    END LOOP;
END $$;
SELECT (plan -> 'Plan Rows')::float8 < 100 AS few
FROM explain_json(
    'SELECT * FROM stays WHERE NOT EXISTS (SELECT FROM accounts WHERE id = guest)', 'COSTS') plan;

-- Takes a query that returns samples of memory_used(), and says "flat" if they are within 1 MB.
CREATE FUNCTION growth(query text) RETURNS text
LANGUAGE plpgsql SET search_path = zoned, heap, public AS $$
DECLARE
    grown numeric;
BEGIN
    EXECUTE format('SELECT max(used) - min(used) FROM (%s) q(used)', query) INTO grown;
    RETURN CASE WHEN grown < 1024 * 1024 THEN 'flat' ELSE grown::text END;
END $$;

-- Memory does not grow with rescans: by bounds, by Bloom filters, or of an ordered scan.
SELECT growth($$
    SELECT CASE WHEN k % 1000 = 0 THEN memory_used() END FROM lots
    WHERE k <= 20000 AND (SELECT count(*) FROM p WHERE p.k = lots.k * 20) = 1
$$);
SELECT growth($$
    SELECT CASE WHEN k % 1000 = 0 THEN memory_used() END FROM lots
    WHERE k <= 5000 AND EXISTS (SELECT FROM p WHERE trace = md5(lots.k::text)::uuid OFFSET 0)
$$);
SELECT growth($$
    SELECT CASE WHEN k % 500 = 0 THEN memory_used() END FROM lots
    WHERE k <= 3000 AND (SELECT padded FROM p WHERE p.k > lots.k ORDER BY ts LIMIT 1) > '0'
$$);

-- Nor does it grow with the rows that are read.
SELECT growth($$
    SELECT CASE WHEN k % 20000 = 19999 THEN memory_used() END FROM p
    WHERE padded || level <> '' AND trace IS NOT NULL
$$);

-- With JIT, 200 rescans do not compile their expressions 200 times.
SET jit = on;
SET jit_above_cost = 0;
SELECT coalesce((plan #> '{JIT,Functions}')::int, 0) < 50 AS compiled_once
FROM explain_whole($$
    SELECT (SELECT sum(digit + 1) FROM p WHERE k = x) FROM generate_series(1, 200) x
$$) plan;
RESET jit;

-- Once it holds a full group of chunks, the writer's memory does not grow with rows either.
-- The samples are written to the file.
SELECT rows FROM zoned_write('memory.zoned', $$
    SELECT k,
           repeat(md5(k::text) || md5((-k)::text) || md5((k + 0.5)::text), 3) AS wide,
           CASE WHEN k % 50000 = 0 AND k > 150000 THEN memory_used() END AS used
    FROM generate_series(1, 500000) k
$$);
CREATE FOREIGN TABLE memory (used numeric) SERVER zoned OPTIONS (file 'memory.zoned');
SELECT growth('TABLE memory');

-- A cursor can move backwards, and be held past a commit.
BEGIN;
DECLARE back SCROLL CURSOR WITH HOLD FOR
SELECT k, padded FROM zoned.p WHERE k BETWEEN 8190 AND 8194;
FETCH 3 FROM back;
FETCH BACKWARD 1 FROM back;
COMMIT;
FETCH LAST FROM back;

-- A row lock, a whole-row reference, and an UPDATE that joins a zoned table.
SELECT answer FROM ask($$SELECT few.k, padded FROM few JOIN p USING (k) FOR UPDATE$$);
SELECT answer FROM ask($$SELECT length(p::text) FROM p WHERE k = 5$$);
UPDATE few SET trace = p.trace FROM zoned.p WHERE p.k = few.k RETURNING few.k, padded;

-- System columns.  Each row has a ctid of its own, made from its position.
SELECT tableoid::regclass, ctid, xmin, xmax, cmin, k FROM zoned.p WHERE k IN (0, 2048);
SELECT k FROM zoned.p WHERE ctid = '(1,2)' AND k < 9999 ORDER BY k LIMIT 1;
SELECT tableoid::regclass, count(*), count(DISTINCT ctid) FROM zoned.p WHERE k < 5000 GROUP BY 1;
SELECT tableoid::regclass, count(*) FROM mixed GROUP BY 1 ORDER BY 2;

-- ANALYZE gives sound statistics.
ANALYZE zoned.p;
SELECT reltuples FROM pg_class WHERE oid = 'zoned.p'::regclass;
SELECT attname,
       round(null_frac::numeric, 1) AS nulls,
       n_distinct,
       round(correlation::numeric) AS correlation
FROM pg_stats
WHERE schemaname = 'zoned' AND tablename = 'p' AND attname IN ('k', 'digit')
ORDER BY 1;

-- Estimates are still close after ANALYZE.
SELECT * FROM within(2,
    'k BETWEEN 8000 AND 9000',
    'scattered < 20000',
    $$padded LIKE '000%'$$);

-- ANALYZE of a parent counts the rows of both kinds of partition.
ANALYZE mixed;
SELECT reltuples FROM pg_class WHERE oid = 'mixed'::regclass;
