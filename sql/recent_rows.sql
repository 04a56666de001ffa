-- A statement that can only concern hot rows does without the archive.
\pset format unaligned
\pset tuples_only on
\pset fieldsep ' | '
CALL drop_twins();
CREATE TABLE heap.orders (id int PRIMARY KEY, token uuid UNIQUE, placed timestamptz, customer int);
CREATE INDEX ON heap.orders (placed);
CREATE TABLE zoned.orders (LIKE heap.orders INCLUDING ALL);
INSERT INTO heap.orders SELECT n, md5(n::text)::uuid, timestamptz '2026-01-01 00:00+00' + n * interval '1 s', n % 100 FROM generate_series(1, 50000) n;
INSERT INTO zoned.orders TABLE heap.orders;
SELECT rows FROM zoned_archive('zoned.orders', condition => 'id <= 40000');
VACUUM ANALYZE heap.orders, zoned.orders;

-- EXPLAIN counts the runs that a hot row has decided.  Where bounds decide, it shows them as pruning.
CREATE FUNCTION skips(VARIADIC queries text[]) RETURNS TABLE (query text, answer text, pruned bigint, skipped bigint) LANGUAGE sql
AS $$ SELECT query, answer, pruned, counter('Archive Skipped', query) FROM ask(VARIADIC queries) $$;

SELECT * FROM skips(
    'SELECT id FROM orders WHERE id = 40000',
    'SELECT id FROM orders WHERE id = 40001',
    'SELECT id FROM orders WHERE id = 60000',
    'SELECT id FROM orders WHERE id = 40001::int8',
    'SELECT id FROM orders WHERE id IN (40001, 40002)',
    'SELECT id FROM orders WHERE id IN (40000, 40002)',
    'SELECT id FROM orders WHERE id > 39999 AND id < 40003',
    'SELECT id FROM orders WHERE id > 40000 AND id < 40003',
    'SELECT id FROM orders WHERE id >= 40000 AND id < 40003',
    $$SELECT id FROM orders WHERE placed > '2026-01-01 13:53:18+00'$$,
    $$SELECT id FROM orders WHERE token = md5('45000')::uuid$$,
    $$SELECT id FROM orders WHERE token = md5('45000')::uuid AND customer = 1$$,
    $$SELECT id FROM orders WHERE token = md5('5')::uuid$$,
    'SELECT id FROM orders ORDER BY id DESC LIMIT 2',
    'SELECT id FROM orders WHERE id < 40003 ORDER BY id DESC LIMIT 4',
    'SELECT (SELECT customer FROM orders WHERE id = n) FROM generate_series(39999, 40003) n');
SET zoned_fdw.enable_archive_skipping = off;
SELECT * FROM skips('SELECT id FROM orders WHERE id = 40001');
RESET zoned_fdw.enable_archive_skipping;

-- The pages of the archive that a statement reads, once the session has met the table.
CREATE FUNCTION archive_reads(statement text) RETURNS bigint LANGUAGE plpgsql SET search_path = zoned AS $$
DECLARE
    toast CONSTANT oid := reltoastrelid FROM pg_class WHERE oid = 'zoned.orders'::regclass;
    before CONSTANT bigint := pg_stat_get_xact_blocks_fetched(toast);
BEGIN
    EXECUTE statement;
    RETURN pg_stat_get_xact_blocks_fetched(toast) - before;
END $$;
INSERT INTO zoned.orders VALUES (50001, md5('50001')::uuid);
SELECT archive_reads('INSERT INTO zoned.orders (id) SELECT generate_series(50002, 50101)') <= 2;
SELECT archive_reads('INSERT INTO zoned.orders SELECT n, md5(n::text)::uuid FROM generate_series(50102, 50201) n') <= 200;
SELECT archive_reads('UPDATE zoned.orders SET customer = 0 WHERE id = 50001') <= 2;
DELETE FROM zoned.orders WHERE id > 50000;

-- A plan outlives the bounds: those of a move, and of one that is rolled back.
SET plan_cache_mode = force_generic_plan;
PREPARE recent (int) AS SELECT count(*) FROM zoned.orders WHERE id BETWEEN $1 AND $1 + 9;
EXECUTE recent(41000);
BEGIN;
SELECT rows FROM zoned_archive('zoned.orders', condition => 'id <= 41004');
EXECUTE recent(41000);
SAVEPOINT before_more;
SELECT rows FROM zoned_archive('zoned.orders', condition => 'id <= 42004');
EXECUTE recent(42000);
ROLLBACK TO before_more;
EXECUTE recent(42000);
COMMIT;
EXECUTE recent(41000);
SELECT statement, outcome FROM on_both('orders', 'INSERT INTO orders (id) VALUES (41004)');

-- Bounds say nothing of nulls, nor of a column that the files lack.
SELECT outcome FROM on_both('orders', 'UPDATE orders SET placed = NULL WHERE id = 1');
SELECT rows FROM zoned_archive('zoned.orders', condition => 'id = 1');
SELECT outcome FROM on_both('orders', 'ALTER TABLE orders ADD rank int DEFAULT 7', 'CREATE INDEX ON orders (rank, id)', 'ANALYZE orders');
SELECT * FROM skips(
    'SELECT id FROM orders WHERE placed IS NULL',
    'SELECT id FROM orders ORDER BY placed DESC LIMIT 2',
    'SELECT id FROM orders WHERE rank = 7 AND id < 3');
CALL drop_twins();
