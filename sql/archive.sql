-- zoned_archive() swaps a heap partition for a file.
\pset format unaligned
\pset tuples_only on
\set SHOW_CONTEXT never
CALL shell('mkdir archive');
CREATE ROLE regress_zoned_owner;
CREATE ROLE regress_zoned_reader;

-- The partition to archive has a name that needs quoting, and 720 of the 1,000 rows.
CREATE TABLE orders (
    at timestamptz NOT NULL,
    gone int,
    amount numeric(8,2) CHECK (amount > 0),
    note text COLLATE "C" DEFAULT '')
    PARTITION BY RANGE (at);
ALTER TABLE orders DROP gone;
CREATE INDEX ON orders (at);
CREATE TABLE "Orders; 1" PARTITION OF orders
    FOR VALUES FROM ('2026-01-02 00:00+00') TO ('2026-02-01 00:00+00');
CREATE TABLE orders_rest PARTITION OF orders DEFAULT;
INSERT INTO orders
SELECT timestamptz '2026-01-02 00:00+00' + k * interval '1 hour', k + 0.5, 'n' || k
FROM generate_series(0, 999) k;
CREATE TABLE orders_copy AS TABLE orders;

-- Its owner, privileges and comment must carry over.  Default privileges must not be added.
ALTER TABLE "Orders; 1" OWNER TO regress_zoned_owner;
SELECT attempt($$SELECT zoned_archive('"Orders; 1"', 'archive/unreachable.zoned')$$);
GRANT USAGE ON SCHEMA heap TO regress_zoned_owner;
GRANT SELECT ON "Orders; 1" TO regress_zoned_reader WITH GRANT OPTION;
GRANT SELECT (note) ON "Orders; 1" TO PUBLIC;
COMMENT ON TABLE "Orders; 1" IS 'January';
ALTER DEFAULT PRIVILEGES GRANT INSERT ON TABLES TO PUBLIC;

-- Obstacles are found before anything is written.  Only a heap partition can be archived.
SELECT zoned_archive('orders', 'archive/a.zoned');
\echo :SQLSTATE
SELECT zoned_archive('orders_copy', 'archive/a.zoned');
\echo :SQLSTATE

-- The maps must be valid.
SELECT zoned_archive('orders_rest', 'archive/a.zoned', '[{"aggregates": ["mean"]}]');
\echo :SQLSTATE

-- A parent with a unique index can have no foreign partition.
BEGIN;
CREATE UNIQUE INDEX ON orders (at);
SELECT zoned_archive('"Orders; 1"', $$archive/it's.zoned$$);
\echo :SQLSTATE
ROLLBACK;

-- Nor can a parent with a foreign key.
BEGIN;
CREATE TABLE notes AS SELECT DISTINCT note FROM orders;
ALTER TABLE notes ADD PRIMARY KEY (note);
ALTER TABLE orders ADD FOREIGN KEY (note) REFERENCES notes;
SELECT zoned_archive('"Orders; 1"', $$archive/it's.zoned$$);
\echo :SQLSTATE
ROLLBACK;

-- The partition's own row security would be lost.
BEGIN;
ALTER TABLE "Orders; 1" ENABLE ROW LEVEL SECURITY;
SELECT zoned_archive('"Orders; 1"', $$archive/it's.zoned$$);
\echo :SQLSTATE
ROLLBACK;

-- Some rows break a NOT VALID constraint, which the new partition would be assumed to satisfy.
BEGIN;
ALTER TABLE orders ADD CONSTRAINT large CHECK (amount > 100) NOT VALID;
SELECT zoned_archive('"Orders; 1"', $$archive/it's.zoned$$);
\echo :SQLSTATE
ROLLBACK;

-- An old snapshot could miss rows.
BEGIN ISOLATION LEVEL REPEATABLE READ;
SELECT zoned_archive('"Orders; 1"', $$archive/it's.zoned$$);
\echo :SQLSTATE
ROLLBACK;

-- An archive that is rolled back leaves no file, and the partition is still a heap.
BEGIN;
SELECT rows FROM zoned_archive('"Orders; 1"', $$archive/it's.zoned$$);
ROLLBACK;
SELECT ls('archive'), relkind FROM pg_class WHERE relname = 'Orders; 1';

-- The partition's bounds survive, even under settings that print them ambiguously.
SET DateStyle = 'SQL, DMY';
SET TimeZone = 'Asia/Kolkata';
SELECT rows, heap FROM zoned_archive('"Orders; 1"', $$archive/it's.zoned$$);
SET DateStyle = ISO;
SET TimeZone = UTC;

-- The foreign table takes the name and the bounds, and the heap stays under a new name.  The
-- privilege MAINTAIN ("m") is masked, since it is new in PostgreSQL 17.
SELECT relname,
       relkind,
       pg_get_expr(relpartbound, oid),
       relowner::regrole,
       obj_description(oid, 'pg_class'),
       regexp_replace(relacl::text, 'm/', '/'),
       (SELECT attacl FROM pg_attribute WHERE attrelid = c.oid AND attname = 'note')
FROM pg_class c
WHERE relname LIKE 'Orders; 1%' AND relkind <> 'i'
ORDER BY 1;

-- The parent still has all 1,000 rows, and the old heap keeps its 720.
SELECT count(*), (SELECT count(*) FROM "Orders; 1_heap"), ls('archive')
FROM (TABLE orders INTERSECT ALL TABLE orders_copy) q;

-- A default partition can be archived too.  If the name for its heap is taken, a number is added.
CREATE TABLE orders_rest_heap ();
SELECT rows, heap
FROM zoned_archive('orders_rest', 'archive/rest.zoned', one_map(10, 'min', 'max'));
SELECT count(*) FROM orders;

-- Clean up.
ALTER DEFAULT PRIVILEGES REVOKE INSERT ON TABLES FROM PUBLIC;
DROP OWNED BY regress_zoned_owner, regress_zoned_reader;
DROP ROLE regress_zoned_owner, regress_zoned_reader;
