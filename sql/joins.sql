-- Aggregating a zoned table before it is joined.
\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on
\pset fieldsep ' | '
CALL drop_twins();
SET jit = off;
SET TimeZone = UTC;
SET max_parallel_workers_per_gather = 0;

SELECT run_in(schema, $$
    CREATE TABLE sales (id int, shop int, item text, qty int, price numeric(6,2), ts timestamptz) PARTITION BY RANGE (id);
    CREATE TABLE sales_1 PARTITION OF sales FOR VALUES FROM (0) TO (40000);
    CREATE TABLE sales_2 (ts timestamptz, price numeric(6,2), qty int, item text, shop int, id int);
    ALTER TABLE sales ATTACH PARTITION sales_2 FOR VALUES FROM (40000) TO (MAXVALUE);
    INSERT INTO sales SELECT n, nullif(n % 23, 4), 'item ' || n % 7, CASE WHEN n % 23 = 22 THEN 0 ELSE 1 + n % 5 END, nullif(n % 90, 3) / 4.0,
                             timestamptz '2026-01-01' + n * interval '5 s'
                      FROM generate_series(1, 41000) n$$)
FROM unnest('{heap,zoned}'::text[]) schema;
SELECT rows FROM zoned_archive('zoned.sales_1');
SELECT outcome FROM on_both('sales', 'DELETE FROM sales WHERE id % 97 = 0');

-- Shops 21 and 22 are missing, 30 has no sales, and 1 is there twice.
CREATE TABLE shops AS SELECT n AS shop, 'region ' || n % 3 AS region FROM generate_series(0, 20) n UNION ALL VALUES (1, 'region 2'), (30, 'region 9');
CREATE TABLE items AS SELECT 'item ' || n AS item, n % 2 AS kind FROM generate_series(0, 5) n;
ANALYZE zoned.sales, shops, items;

CREATE FUNCTION early(VARIADIC queries text[]) RETURNS TABLE (answer text, is_early bool) LANGUAGE sql
    AS $$ SELECT answer, shape(explain_json(query, 'COSTS OFF')) LIKE '%Aggregating%' FROM ask(VARIADIC queries) $$;
CREATE TABLE queries AS SELECT ARRAY[
    'SELECT region, count(*), sum(price), avg(qty), max(item) FROM sales JOIN shops USING (shop) GROUP BY 1',
    'SELECT region, kind, avg(price) FILTER (WHERE qty > 2) FROM sales JOIN shops USING (shop) JOIN items USING (item) WHERE kind = 1 GROUP BY 1, 2 HAVING count(*) > 9',
    'SELECT region, count(*) FROM sales LEFT JOIN shops USING (shop) GROUP BY 1',
    $$SELECT count(*), sum(qty) FROM sales WHERE shop IN (SELECT shop FROM shops WHERE region = 'region 2')$$,
    'SELECT item, count(*) FROM sales s WHERE NOT EXISTS (SELECT FROM shops WHERE shop = s.shop) GROUP BY 1',
    $$SELECT date_trunc('day', ts), region || item, count(*) FROM sales JOIN shops USING (shop) GROUP BY 1, 2$$,
    'SELECT region, count(*) FROM sales s JOIN shops h ON s.shop < h.shop AND s.qty <> h.shop GROUP BY 1',
    $$SELECT count(*), sum(price) FROM sales JOIN shops USING (shop) WHERE region LIKE '%x'$$,
    'SELECT region, sum(price * 1.2), avg(qty / 4::float8), sum(CASE WHEN qty > 2 THEN round(price, 1) END) FROM sales JOIN shops USING (shop) GROUP BY 1',
    'SELECT region, item, count(id), sum(price), avg(qty), max(ts), var_pop(qty) FROM shops LEFT JOIN sales USING (shop) GROUP BY 1, 2',
    $$SELECT region, coalesce(item, 'none'), count(id) FROM shops h LEFT JOIN sales s ON s.shop = h.shop AND qty = 2 WHERE item IS DISTINCT FROM 'item 1' GROUP BY 1, 2$$,
    'SELECT 10 / qty, count(*) FROM sales JOIN shops USING (shop) GROUP BY 1'] AS list;
SELECT e.* FROM queries, early(VARIADIC list) e;
SELECT ltrim(line) FROM explain_text('SELECT region, sum(price) FROM sales_1 JOIN shops USING (shop) GROUP BY 1', 'COSTS OFF') line WHERE line ~ 'Partial.*:';
SELECT * FROM explain_text('SELECT region FROM shops LEFT JOIN sales USING (shop) GROUP BY 1 HAVING count(id) = 0', 'VERBOSE') line WHERE line ~ 'Filter';

-- The table is within a join that is known to be empty.
SELECT answer FROM ask('SELECT sum(id + 1::int8), avg(id * 2.0) FROM shops h LEFT JOIN (items JOIN sales s ON false) ON h.shop = s.shop');

-- With each method of joining, and in parallel.
SET enable_hashjoin = off;
SELECT count(*) FILTER (WHERE is_early) FROM queries, early(VARIADIC list);
SET enable_mergejoin = off;
SELECT count(*) FILTER (WHERE is_early) FROM queries, early(VARIADIC list);
RESET enable_hashjoin;
SET max_parallel_workers_per_gather = 2;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SELECT count(*) FILTER (WHERE is_early) FROM queries, early(VARIADIC list);

-- Not if a row that the join drops could fail, if rows that the join makes up would count, or if
-- both sides are aggregated.
SELECT * FROM early(
    'SELECT sum(10 / qty) FROM sales JOIN shops USING (shop)',
    $$SELECT count(*) FILTER (WHERE item || '!' LIKE 'item 6\') FROM sales JOIN items USING (item)$$,
    'SELECT region, count(*) FROM shops LEFT JOIN sales USING (shop) GROUP BY 1',
    'SELECT region, sum(coalesce(qty, 1)) FROM shops LEFT JOIN sales USING (shop) GROUP BY 1',
    'SELECT count(*), sum(qty), max(region) FROM sales JOIN shops USING (shop)');
SET zoned_fdw.enable_aggregate_below_join = off;
SELECT count(*) FILTER (WHERE is_early) FROM queries, early(VARIADIC list);
CALL drop_twins();
