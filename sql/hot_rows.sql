-- Queries on a table that has both hot and archived rows.  Its indexes hold only the hot ones, so
-- each plan that would use an index on a heap must have a Zoned Scan above that.
CALL drop_twins();
CREATE TABLE heap.orders (id int PRIMARY KEY, customer int, total numeric(8, 2), note text);
CREATE INDEX ON heap.orders (customer);
CREATE TABLE zoned.orders (LIKE heap.orders INCLUDING ALL);
INSERT INTO heap.orders SELECT g, g / 10, g % 997 / 4.0, 'old ' || g % 7 FROM generate_series(1, 40000) g;
INSERT INTO zoned.orders TABLE heap.orders;
SELECT rows FROM zoned_archive('zoned.orders');
SELECT statement, outcome FROM on_both('orders',
    $$INSERT INTO orders SELECT g, g / 10, g % 997 / 4.0, 'new ' || g % 7 FROM generate_series(40001, 50000) g$$,
    $$UPDATE orders SET note = NULL, total = total + 0.01 WHERE id % 1000 = 2$$,
    $$DELETE FROM orders WHERE id % 1000 = 3 OR id = 1$$);
CREATE TABLE customers AS SELECT g * 250 AS id, 'customer ' || g AS name FROM generate_series(0, 19) g;
VACUUM ANALYZE heap.orders, zoned.orders, customers;

CREATE TABLE queries (query text);
INSERT INTO queries VALUES
    ('SELECT * FROM orders WHERE id = 20000'),
    ('SELECT * FROM orders WHERE id = 20002'),
    ('SELECT * FROM orders WHERE id = 20003'),
    ('SELECT * FROM orders WHERE id = 45000'),
    ('SELECT id FROM orders WHERE id BETWEEN 39999 AND 40004'),
    ('SELECT id, note FROM orders WHERE customer = 100 OR id = 49999'),
    ('SELECT id FROM orders ORDER BY id LIMIT 4'),
    ('SELECT id FROM orders WHERE id < 40002 ORDER BY id DESC LIMIT 4'),
    ('SELECT id FROM orders ORDER BY total DESC, id LIMIT 3 OFFSET 38'),
    ('SELECT min(id), max(id) FROM orders'),
    ('SELECT count(*), sum(total) FROM orders'),
    ('SELECT note, count(*) FROM orders GROUP BY note'),
    ('SELECT customer, count(*) FROM orders GROUP BY 1 ORDER BY 1'),
    ('SELECT count(DISTINCT note) FROM orders'),
    ('SELECT DISTINCT ON (note) note, id FROM orders ORDER BY note, id DESC'),
    ('SELECT o.id, note FROM customers c JOIN orders o ON o.id = c.id * 10 + 2'),
    ('SELECT count(*) FROM customers c WHERE EXISTS (SELECT FROM orders WHERE customer = c.id)');
SELECT a.* FROM queries, ask(query) a;
SELECT p.plan FROM queries, plans(query) p;

SELECT line FROM explain_text('SELECT * FROM orders WHERE id = 20003') line WHERE line !~ 'Searches';

-- Every zone has deleted rows, so its bounds may be theirs.  Only the first and the last are read.
SELECT answer, counter('Zones Answered', query) FROM ask(
    'SELECT count(*), min(id), max(id) FROM orders WHERE id <= 40000',
    'SELECT count(*), max(id), sum(id) FROM orders WHERE id <= 40000');

-- Each hot row is read by one process of a parallel scan, whether they share the heap or not.
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SELECT answer, plan FROM unnest(ARRAY[
    'SELECT count(*), sum(total) FROM orders WHERE total > 1',
    'SELECT count(*), sum(total) FROM orders WHERE total > 1 AND id < 40010',
    $$SELECT id FROM orders WHERE md5(id::text) LIKE '000%'$$]) q, ask(q), plans(q);
RESET ALL;

-- The system columns of an archived row lead back to it.
SELECT a.id, b.id, a.tableoid::regclass, a.xmax
FROM zoned.orders a JOIN zoned.orders b ON a.ctid = b.ctid WHERE a.id IN (20000, 20002, 45000) ORDER BY 1;

-- To lock the first rows reads only the first zone.
SELECT answer, plan, counter('Zones Skipped', query) AS skipped
FROM ask('SELECT id FROM orders ORDER BY id LIMIT 3 FOR UPDATE') a, LATERAL (SELECT plan FROM plans(a.query)) p;

-- A plan that was made while all rows were hot finds them once they are archived, and the reverse.
CREATE TABLE zoned.later (id int PRIMARY KEY) USING zoned;
INSERT INTO zoned.later SELECT generate_series(1, 1000);
SET plan_cache_mode = force_generic_plan;
PREPARE find(int) AS SELECT count(*), (SELECT max(id) FROM zoned.later) FROM zoned.later WHERE id = $1;
EXECUTE find(7);
SELECT rows FROM zoned_archive('zoned.later');
EXECUTE find(7);
INSERT INTO zoned.later VALUES (1001);
EXECUTE find(1001);
RESET plan_cache_mode;

-- A cursor knows its row in both parts, and can go back if it is declared to.
BEGIN;
DECLARE each CURSOR FOR SELECT id FROM zoned.later WHERE id >= 1000;
FETCH each;
UPDATE zoned.later SET id = -id WHERE CURRENT OF each RETURNING id;
FETCH each;
DELETE FROM zoned.later WHERE CURRENT OF each RETURNING id;
DECLARE back SCROLL CURSOR FOR SELECT id FROM zoned.later WHERE abs(id) >= 999;
FETCH ALL back;
FETCH BACKWARD ALL back;
ROLLBACK;

-- The estimate heeds extended statistics.  200 rows match.
CREATE TABLE zoned.pairs USING zoned AS SELECT g % 100 AS a, g % 100 AS b FROM generate_series(1, 20000) g;
ANALYZE zoned.pairs;
SELECT explain_json('SELECT * FROM pairs WHERE a = 1 AND b = 1', 'COSTS') -> 'Plan Rows' AS rows;
CREATE STATISTICS zoned.together ON a, b FROM zoned.pairs;
ANALYZE zoned.pairs;
SELECT explain_json('SELECT * FROM pairs WHERE a = 1 AND b = 1', 'COSTS') -> 'Plan Rows' AS rows;

-- A parent's partitions are pruned as usual, and each has its own hot rows.
CREATE TABLE heap.parts (LIKE heap.orders INCLUDING ALL) PARTITION BY RANGE (id);
CREATE TABLE heap.parts_all PARTITION OF heap.parts DEFAULT;
CREATE TABLE zoned.parts (LIKE heap.orders INCLUDING ALL) PARTITION BY RANGE (id);
CREATE TABLE zoned.parts_1 PARTITION OF zoned.parts FOR VALUES FROM (0) TO (20000);
CREATE TABLE zoned.parts_2 PARTITION OF zoned.parts FOR VALUES FROM (20000) TO (40000);
INSERT INTO zoned.parts SELECT * FROM heap.orders WHERE id < 40000 AND id % 100 <> 0 ORDER BY id;
SELECT rows FROM zoned_archive('zoned.parts');
CREATE TABLE zoned.parts_3 PARTITION OF zoned.parts FOR VALUES FROM (40000) TO (60000);
INSERT INTO zoned.parts SELECT * FROM heap.orders WHERE id >= 40000 OR id % 100 = 0;
INSERT INTO heap.parts TABLE heap.orders;
ANALYZE heap.parts, zoned.parts;
SELECT count(*) FROM queries, ask(replace(query, 'orders', 'parts'));
SELECT * FROM plans('SELECT * FROM parts WHERE id = 100', 'SELECT id FROM parts ORDER BY id LIMIT 3');
