-- zoned_archive() swaps a heap partition for a file.
\pset format unaligned
\pset tuples_only on
CALL shell('mkdir archive');
CREATE ROLE regress_zoned_owner;
CREATE ROLE regress_zoned_reader;
CREATE TABLE orders (at timestamptz NOT NULL, gone int, amount numeric(8,2) CHECK (amount > 0), note text COLLATE "C" DEFAULT '') PARTITION BY RANGE (at);
ALTER TABLE orders DROP gone;
CREATE INDEX ON orders (at);
CREATE TABLE "Orders; 1" PARTITION OF orders FOR VALUES FROM ('2026-01-02 00:00+00') TO ('2026-02-01 00:00+00');
CREATE TABLE orders_rest PARTITION OF orders DEFAULT;
INSERT INTO orders SELECT timestamptz '2026-01-02 00:00+00' + k * interval '1 hour', k + 0.5, 'n' || k FROM generate_series(0, 999) k;
CREATE TABLE orders_copy AS TABLE orders;
ALTER TABLE "Orders; 1" OWNER TO regress_zoned_owner;
GRANT SELECT ON "Orders; 1" TO regress_zoned_reader WITH GRANT OPTION;
GRANT SELECT (note) ON "Orders; 1" TO PUBLIC;
COMMENT ON TABLE "Orders; 1" IS 'January';
ALTER DEFAULT PRIVILEGES GRANT INSERT ON TABLES TO PUBLIC;

-- Obstacles are found before anything is written.
\set archive 'SELECT zoned_archive(''"Orders; 1"'', ''archive/it''''s.zoned'')'
SELECT attempt($$SELECT zoned_archive('orders', 'archive/a.zoned')$$, $$SELECT zoned_archive('orders_copy', 'archive/a.zoned')$$,
               $$SELECT zoned_archive('orders_rest', 'archive/a.zoned', '[{"aggregates": ["mean"]}]')$$);
BEGIN;
CREATE UNIQUE INDEX ON orders (at);
SELECT attempt(:'archive');
ROLLBACK;
BEGIN;
CREATE TABLE notes AS SELECT DISTINCT note FROM orders;
ALTER TABLE notes ADD PRIMARY KEY (note);
ALTER TABLE orders ADD FOREIGN KEY (note) REFERENCES notes;
SELECT attempt(:'archive');
ROLLBACK;
BEGIN;
ALTER TABLE "Orders; 1" ENABLE ROW LEVEL SECURITY;
SELECT attempt(:'archive');
ROLLBACK;
BEGIN;
ALTER TABLE orders ADD CONSTRAINT large CHECK (amount > 100) NOT VALID;
SELECT attempt(:'archive');
ROLLBACK;
BEGIN ISOLATION LEVEL REPEATABLE READ;
SELECT attempt(:'archive');
ROLLBACK;
BEGIN;
SELECT attempt(:'archive');
ROLLBACK;
SELECT ls('archive'), relkind FROM pg_class WHERE relname = 'Orders; 1';

SET DateStyle = 'SQL, DMY';
SET TimeZone = 'Asia/Kolkata';
SELECT rows, heap FROM zoned_archive('"Orders; 1"', 'archive/it''s.zoned');
SET DateStyle = ISO;
SET TimeZone = UTC;
SELECT relname, relkind, pg_get_expr(relpartbound, oid), relowner::regrole, obj_description(oid, 'pg_class'),
       regexp_replace(relacl::text, 'm/', '/'), (SELECT attacl FROM pg_attribute WHERE attrelid = c.oid AND attname = 'note')
FROM pg_class c WHERE relname LIKE 'Orders; 1%' AND relkind <> 'i' ORDER BY 1;
SELECT count(*), (SELECT count(*) FROM "Orders; 1_heap"), ls('archive') FROM (TABLE orders INTERSECT ALL TABLE orders_copy) q;

-- A default partition too, when the name for its heap is taken.
CREATE TABLE orders_rest_heap ();
SELECT rows, heap FROM zoned_archive('orders_rest', 'archive/rest.zoned', one_map(10, 'min', 'max'));
SELECT count(*) FROM orders;

ALTER DEFAULT PRIVILEGES REVOKE INSERT ON TABLES FROM PUBLIC;
DROP OWNED BY regress_zoned_owner, regress_zoned_reader;
DROP ROLE regress_zoned_owner, regress_zoned_reader;
