-- What keys cost on archived rows, and each way in which PostgreSQL reads an index by itself.
-- test/cases/keys.sql compares their results with a heap's.
\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on
\pset fieldsep ' | '
CALL drop_twins();
CREATE EXTENSION amcheck SCHEMA zoned;

CREATE TABLE zoned.orders (
    shop int, id int, token uuid UNIQUE, doc jsonb UNIQUE, mail text, stay int4range, total int,
    PRIMARY KEY (shop, id), EXCLUDE USING gist (stay WITH &&));
CREATE UNIQUE INDEX ON zoned.orders (lower(mail));
CREATE UNIQUE INDEX ON zoned.orders (initcap(mail));
CREATE INDEX ON zoned.orders (total);
INSERT INTO zoned.orders
SELECT n % 20, n / 20, md5(n::text)::uuid, to_jsonb(n), 'M' || n, int4range(n, n + 1), n FROM generate_series(1, 20000) n;
CREATE TABLE heap.orders (LIKE zoned.orders INCLUDING ALL);
INSERT INTO heap.orders TABLE zoned.orders;
SELECT rows FROM zoned_archive('zoned.orders');

-- An index holds the archived rows only where no map can stand in for it.
SELECT indexrelid::regclass, pg_relation_size(indexrelid) > 8192 FROM pg_index
WHERE indrelid = 'zoned.orders'::regclass ORDER BY indexrelid::regclass::text COLLATE "C";

-- The error is a B-tree's, and hides the key from one who may not read it.
SELECT attempt('INSERT INTO zoned.orders VALUES (1, 2)');
GRANT USAGE ON SCHEMA zoned TO pg_monitor;
GRANT INSERT ON zoned.orders TO pg_monitor;
SET ROLE pg_monitor;
INSERT INTO zoned.orders VALUES (1, 2);
RESET ROLE;

-- The search for a key reads few of the archive's pages, and those of a whole index none.  A new
-- session has none of them in its cache.
CREATE FUNCTION zoned.pages_read(statement text, name regclass DEFAULT 'zoned.orders') RETURNS bigint LANGUAGE plpgsql
SET max_parallel_workers_per_gather = 0 AS $$
DECLARE
    archive oid := (SELECT reltoastrelid FROM pg_class WHERE oid = name);
    before bigint := pg_stat_get_xact_blocks_fetched(archive);
BEGIN
    EXECUTE statement;
    RETURN pg_stat_get_xact_blocks_fetched(archive) - before;
END $$;
\connect
BEGIN;
SELECT zoned.pages_read($$INSERT INTO zoned.orders VALUES (-1, 0, md5('new')::uuid)$$) < 25,
       zoned.pages_read($$INSERT INTO zoned.orders (shop, id, doc) SELECT -2, n, to_jsonb(-n) FROM generate_series(1, 1000) n$$) < 25,
       zoned.pages_read('INSERT INTO zoned.orders SELECT n % 20, n / 20 FROM generate_series(1, 1000) n ON CONFLICT (shop, id) DO NOTHING') < 3000,
       zoned.pages_read('SELECT max(o::text) FROM zoned.orders o') > 50;
ROLLBACK;

-- An update that keeps a key does not look for it in the archive.  One that changes it does, and so
-- does a row that comes into a partial index, or takes the ctid of one that was updated.
SELECT run_in(schema, $$
    CREATE TABLE users (id int, mail text UNIQUE, nick text, visits int);
    CREATE UNIQUE INDEX ON users (nick) WHERE visits > 5;
    CREATE INDEX ON users (visits);
    INSERT INTO users SELECT n, md5(n::text), 'n' || n % 69999, CASE WHEN n = 1 THEN 9 ELSE 0 END FROM generate_series(1, 70000) n$$)
FROM unnest('{heap,zoned}'::text[]) schema;
SET client_min_messages = warning;
SELECT rows FROM zoned_archive('zoned.users');
SELECT outcome FROM on_both('users', 'UPDATE users SET visits = 1 WHERE id % 8000 = 2');
\connect
SELECT zoned.pages_read('UPDATE zoned.users SET visits = 2 WHERE visits = 1', 'zoned.users') < 60;
UPDATE heap.users SET visits = 2 WHERE visits = 1;
SELECT statement, outcome FROM on_both('users',
    $$UPDATE users SET mail = md5('4') WHERE id = 2$$,
    $$UPDATE users SET mail = md5('4') WHERE id = 3$$,
    'UPDATE users SET visits = 9 WHERE id = 70000',
    $$DO 'BEGIN TRUNCATE users; INSERT INTO users VALUES (1, 1); UPDATE users SET visits = 1;
        TRUNCATE users; INSERT INTO users SELECT 1, 1 FROM generate_series(1, 2); END'$$);

-- Among many files, a key's search does not fetch every footer anew, and a lookup does not ask each
-- file for its marks.
CREATE TABLE zoned.days (id int, token uuid UNIQUE);
SET client_min_messages = warning;
DO $$
BEGIN
    FOR day IN 1..100 LOOP
        INSERT INTO zoned.days SELECT n, md5(n::text)::uuid FROM generate_series(day * 20, day * 20 + 19) n;
        PERFORM zoned_archive('zoned.days');
    END LOOP;
END $$;
RESET client_min_messages;
DELETE FROM zoned.days WHERE id % 20 = 0;
SELECT count(*) FROM zoned_files('zoned.days');
\connect
BEGIN;
SELECT zoned.pages_read($$INSERT INTO zoned.days VALUES (0, md5('a')::uuid)$$, 'zoned.days') > 0;
SELECT zoned.pages_read($$INSERT INTO zoned.days SELECT 0, md5('a' || n)::uuid FROM generate_series(1, 100) n$$, 'zoned.days') < 1000;
SELECT zoned.pages_read('SELECT token FROM zoned.days WHERE id = 777', 'zoned.days') < 250;
SELECT zoned.pages_read('SELECT count((SELECT id FROM zoned.days WHERE token = md5(n::text)::uuid)) FROM generate_series(1, 100) n', 'zoned.days') < 3000;
ROLLBACK;

-- A key has a locator, though the table is too narrow to afford one.
SELECT name, columns FROM zoned_files('zoned.users') f, zoned_maps(f.file) WHERE name = 'near';

-- So it has in a file of a few chunks.
SELECT name, columns FROM zoned_files('zoned.orders') f, zoned_maps(f.file) WHERE name = 'near';

-- Index scans of each kind, and min() and max(), return each row once.
SELECT outcome FROM on_both('orders', 'UPDATE orders SET total = total + 1 WHERE total % 1000 = 0', 'DELETE FROM orders WHERE total = 7');
SET enable_seqscan = off;
CREATE FUNCTION zoned.by_index() RETURNS text LANGUAGE sql RETURN (SELECT string_agg(answer, ' / ') FROM ask(
    'SELECT min(total), max(total) FROM orders',
    'SELECT total FROM orders WHERE total IN (6, 7, 1001) OR (shop, id) = (3, 3)',
    $$SELECT doc FROM orders WHERE doc BETWEEN '999' AND '1001'$$,
    $$SELECT total FROM orders WHERE stay && '[6,9)' OR initcap(mail) = 'M2000'$$));
SELECT zoned.by_index();
SET enable_indexscan = off;
SELECT zoned.by_index();
RESET enable_indexscan;
RESET enable_seqscan;

-- The planner does not take the ends of an index for those of its column.
ANALYZE zoned.orders;
SELECT (explain_json('SELECT * FROM orders WHERE total < 150', 'COSTS') -> 'Plan Rows')::int BETWEEN 100 AND 300;

-- CLUSTER through either kind of index, and VACUUM, lose no row and no key.
SET enable_sort = off;
CLUSTER zoned.orders USING orders_pkey;
CLUSTER zoned.orders USING orders_doc_key;
RESET enable_sort;
VACUUM zoned.orders;
SELECT statement, outcome FROM on_both('orders',
    'INSERT INTO orders VALUES (1, 2)',
    $$INSERT INTO orders (shop, id, doc) VALUES (-1, 0, '8')$$,
    $$INSERT INTO orders (shop, id, doc) VALUES (-1, 0, '7')$$);

-- An index that is short of room asks which of its entries are dead.  Those of archived rows stay.
SELECT outcome FROM on_both('orders', $$DO 'BEGIN FOR n IN 1..40 LOOP UPDATE orders SET total = total + 1 WHERE id < 2; END LOOP; END'$$);
VACUUM zoned.orders;
SELECT count(zoned.bt_index_parent_check(indexrelid, true)) FROM pg_index JOIN pg_class ON oid = indexrelid
WHERE indrelid = 'zoned.orders'::regclass AND relam = 403;

-- A function of an index cannot read its table during the build.
CREATE FUNCTION zoned.nosy(n int) RETURNS bigint IMMUTABLE LANGUAGE plpgsql AS
    'BEGIN RETURN n + (SELECT count(*) FROM zoned.orders); END';
CREATE INDEX ON zoned.orders USING hash (zoned.nosy(id));
\echo :SQLSTATE

CALL drop_twins();
