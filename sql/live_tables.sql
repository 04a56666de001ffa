-- Archiving by a condition, giving the heap's space back, and zoned_maintain() by a time column.
\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on
\pset fieldsep ' | '
CALL drop_twins();

-- Order n was placed (count - n) hours ago, less half an hour.  Every 500th has a toasted note.
CREATE PROCEDURE make_orders(count int, more text DEFAULT '') LANGUAGE plpgsql SET client_min_messages = warning AS $$
BEGIN
    DROP TABLE IF EXISTS heap.orders, zoned.orders CASCADE;
    EXECUTE format('CREATE TABLE heap.orders (id int PRIMARY KEY, token uuid UNIQUE, placed timestamptz, note text %s)', more);
    CREATE TABLE zoned.orders (LIKE heap.orders INCLUDING ALL) WITH (autovacuum_enabled = off);
    INSERT INTO heap.orders
    SELECT n, md5(n::text)::uuid, now() - (count - n + 0.5) * interval '1 hour',
           CASE WHEN n % 500 = 0 THEN (SELECT string_agg(md5(n || '/' || i), '') FROM generate_series(1, 200) i) ELSE 'note ' || n % 7 END
    FROM generate_series(1, count) n;
    INSERT INTO zoned.orders TABLE heap.orders;
END $$;
SET check_function_bodies = off;
CREATE FUNCTION state(OUT hot bigint, OUT archived bigint, OUT files bigint, OUT same bool, OUT problems bigint) LANGUAGE sql AS $$
    SELECT hot_rows, rows, files, on_heap('TABLE orders') = on_zoned('TABLE orders'), (SELECT count(*) FROM zoned_check('zoned.orders'))
    FROM zoned_tables WHERE zoned_table = 'zoned.orders'::regclass $$;
CREATE FUNCTION heap_share() RETURNS numeric LANGUAGE sql AS $$
    SELECT round((pg_relation_size('zoned.orders') + pg_indexes_size('zoned.orders'))::numeric
                 / (pg_relation_size('heap.orders') + pg_indexes_size('heap.orders')), 1) $$;
CREATE FUNCTION toast_file() RETURNS oid LANGUAGE sql AS $$
    SELECT pg_relation_filenode(reltoastrelid) FROM pg_class WHERE oid = 'zoned.orders'::regclass $$;

-- A first archive of most rows makes a new heap.  A row for which the condition is null stays hot.
CALL make_orders(20000);
SELECT rows FROM zoned_archive('zoned.orders', condition => 'nullif(id, 7) <= 18000');
SELECT *, heap_share() FROM state();
SELECT statement, outcome FROM on_both('orders',
    'INSERT INTO orders (id) VALUES (5)', 'INSERT INTO orders (id) VALUES (19000)', $$INSERT INTO orders VALUES (0, md5('9')::uuid)$$,
    'UPDATE orders SET id = -id WHERE id IN (500, 19500)');

-- One of few rows leaves the heap where it is.  A rollback leaves a plain heap.
CALL make_orders(20000);
SELECT pg_relation_filenode('zoned.orders') AS heap_file \gset
BEGIN;
SELECT rows FROM zoned_archive('zoned.orders', condition => 'id <= 1000');
ROLLBACK;
SELECT _zoned.kind('zoned.orders') IS NULL, on_heap('TABLE orders') = on_zoned('TABLE orders');
SELECT rows FROM zoned_archive('zoned.orders', condition => 'id <= 1000');
SELECT *, pg_relation_filenode('zoned.orders') = :heap_file FROM state();
SELECT outcome FROM on_both('orders', 'INSERT INTO orders (id) VALUES (5)');

-- A condition is written as in WHERE, and finds names by the caller's path.
CREATE TABLE closed AS SELECT generate_series(990, 1010) AS id;
SELECT condition, (SELECT rows FROM zoned_archive('zoned.orders', condition => condition))
FROM unnest(ARRAY['false', 'id IN (SELECT id FROM closed)', E' Orders.ID = 2000 -- one\n', $$"note" = ';' OR id = 3000 -- )$$]) condition;
SELECT attempt(format($$SELECT zoned_archive('zoned.orders', condition => %L)$$, condition))
FROM unnest(ARRAY['', 'id', 'missing > 1', 'count(*) > 1', 'true; DROP TABLE closed', 'false) OR (true', 'true ORDER BY 1', 'true, false',
                  '1 / (id - 15000) > 0']) condition;
SELECT attempt($$SELECT zoned_archive('zoned.orders', condition => 'true', target => 'zoned.other')$$,
               $$SELECT zoned_archive('zoned.orders', 'live.zoned', condition => 'true')$$,
               $$SELECT zoned_archive('zoned.orders', condition => '1 / (id - 15000) > 0', dry_run => true)$$);
SELECT * FROM state();

-- It runs with the caller's rights.
CREATE ROLE regress_live_owner;
GRANT USAGE ON SCHEMA zoned, heap TO regress_live_owner;
ALTER TABLE zoned.orders OWNER TO regress_live_owner;
SET ROLE regress_live_owner;
SELECT attempt($$SELECT zoned_archive('zoned.orders', condition => 'id IN (TABLE closed)')$$);

-- A forced policy hides none of the table's own rows from it.  But it opens no other table, nor does our other SQL.
RESET ROLE;
CREATE ROLE regress_live_other;
CREATE TABLE secrets AS SELECT 'secret' AS word;
ALTER TABLE secrets OWNER TO regress_live_other, ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE VIEW shown AS TABLE secrets;
ALTER VIEW shown OWNER TO regress_live_other;
GRANT SELECT ON shown TO regress_live_owner;
ALTER TABLE zoned.orders ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
SET ROLE regress_live_owner;
SELECT rows FROM zoned_archive('zoned.orders', condition => 'id = 4000');
SELECT rows FROM zoned_archive('zoned.orders', condition => 'EXISTS (TABLE shown)');
SELECT _zoned.as_owner('zoned.orders', 'TABLE heap.shown');
RESET ROLE;
DROP OWNED BY regress_live_other;
DROP ROLE regress_live_other;
REASSIGN OWNED BY regress_live_owner TO CURRENT_USER;
DROP OWNED BY regress_live_owner;
DROP ROLE regress_live_owner;

-- A heap that is half full keeps its size.  One that is mostly empty is shrunk.
SELECT rows FROM zoned_archive('zoned.orders', condition => 'id <= 9000');
SELECT files_after FROM zoned_compact('zoned.orders');
SELECT heap_share();
SELECT rows FROM zoned_archive('zoned.orders', condition => 'id <= 18000');
SELECT needs_compaction FROM zoned_tables WHERE zoned_table = 'zoned.orders'::regclass;
SELECT files_after, bytes_freed > 1e6 FROM zoned_compact('zoned.orders');
SELECT *, heap_share() FROM state();
SELECT needs_compaction FROM zoned_tables WHERE zoned_table = 'zoned.orders'::regclass;

-- That copies no archived row.
CALL make_orders(20000);
SELECT rows FROM zoned_archive('zoned.orders', condition => 'id = 1');
SELECT rows FROM zoned_archive('zoned.orders', condition => 'id <= 18000');
SELECT heap_share(), toast_file(), (SELECT ctid FROM zoned.orders WHERE id = 5) AS place \gset
SELECT _zoned.shrink('zoned.orders') > 0;
SELECT *, :heap_share, heap_share(), toast_file() = :toast_file, (SELECT ctid = :'place' FROM zoned.orders WHERE id = 5) FROM state();

-- If the archived rows were mostly toasted values, the TOAST relation shrinks too.
CALL make_orders(2000);
SELECT outcome FROM on_both('orders', 'ALTER TABLE orders ALTER note SET STORAGE EXTERNAL', $$UPDATE orders SET note = repeat(md5(id::text), 200)$$);
SELECT rows FROM zoned_archive('zoned.orders', condition => 'id <= 10');
SELECT rows FROM zoned_archive('zoned.orders', condition => 'id <= 1900');
SELECT files_after FROM zoned_compact('zoned.orders');
SELECT *, pg_total_relation_size('zoned.orders') < pg_total_relation_size('heap.orders') / 5 FROM state();

-- An index with an entry for every row keeps them all, through a first archive and through shrinking.
CALL make_orders(20000, $$, EXCLUDE USING gist (int4range(id, id, '[]') WITH &&)$$);
SET client_min_messages = warning;
SELECT rows FROM zoned_archive('zoned.orders', condition => 'id <= 1000');
SELECT rows FROM zoned_archive('zoned.orders', condition => 'id <= 18000');
SELECT files_after FROM zoned_compact('zoned.orders');
SELECT statement, outcome FROM on_both('orders', 'ALTER TABLE orders DROP CONSTRAINT orders_pkey',
    'INSERT INTO orders (id) VALUES (5)', 'INSERT INTO orders (id) VALUES (17000)', 'INSERT INTO orders (id) VALUES (19000)');
SELECT *, pg_relation_size('zoned.orders') < pg_relation_size('heap.orders') / 5 FROM state();
RESET client_min_messages;

-- A parent's condition holds for each partition, whatever the order of its columns.
SELECT run_in(schema, $$
    CREATE TABLE log (at date, kind int) PARTITION BY LIST (kind);
    CREATE TABLE log_0 PARTITION OF log FOR VALUES IN (0);
    CREATE TABLE log_1 (gone int, kind int, at date);
    ALTER TABLE log_1 DROP gone;
    ALTER TABLE log ATTACH PARTITION log_1 FOR VALUES IN (1);
    INSERT INTO log SELECT current_date - n * 10, n % 2 FROM generate_series(1, 100) n;
    INSERT INTO log VALUES (NULL, 0), ('infinity', 0), ('-infinity', 1)$$)
FROM unnest('{heap,zoned}'::text[]) schema;
SELECT rows FROM zoned_archive('zoned.log', condition => 'log.at BETWEEN current_date - 1005 AND current_date - 905');
CALL zoned_maintain('zoned.log', time_column => ' AT ', archive_after => '505 days');
SELECT zoned_table, hot_rows, rows FROM zoned_tables WHERE zoned_table::text LIKE '%log_%' ORDER BY 1;
SELECT on_heap('TABLE log') = on_zoned('TABLE log');

-- zoned_maintain() by rows.
CALL make_orders(20000);
SELECT attempt(format($$CALL zoned_maintain('zoned.orders', archive_after => '1 day', dry_run => true %s)$$, more))
FROM unnest(ARRAY['', $$, time_column => 'missing'$$, $$, time_column => 'note'$$, $$, time_column => 'placed, id'$$,
                  $$, time_column => 'placed', target => 'zoned.other'$$]) more;
CALL zoned_maintain('zoned.orders', time_column => 'placed', archive_after => '2000 hours', drop_after => '19000 hours', dry_run => true);
SELECT _zoned.kind('zoned.orders') IS NULL, count(*) FROM zoned.orders;
SET client_min_messages = warning;
CALL zoned_maintain('zoned.orders', time_column => 'placed', archive_after => '2000 hours');
RESET client_min_messages;
SELECT *, heap_share() FROM state();

-- With nothing due, it does nothing.  Then a day falls due, and so does an old row that has been updated.
CALL zoned_maintain('zoned.orders', time_column => 'placed', archive_after => '2000 hours');
SELECT outcome FROM on_both('orders', $$UPDATE orders SET note = 'late' WHERE id = 5000$$);
CALL zoned_maintain('zoned.orders', time_column => 'placed', archive_after => '1976 hours');
SELECT * FROM state();

-- Rows that are too old are deleted as DELETE would.
CREATE TABLE zoned.lines (id int REFERENCES zoned.orders ON DELETE CASCADE);
CREATE TABLE zoned.refunds (id int REFERENCES zoned.orders DEFERRABLE INITIALLY DEFERRED);
INSERT INTO zoned.lines VALUES (1), (5001);
DELETE FROM heap.orders WHERE id <= 5000;
CALL zoned_maintain('zoned.orders', time_column => 'placed', drop_after => '15000 hours');
SELECT *, (TABLE zoned.lines) FROM state();

-- The statistics count archived rows.
SELECT pg_stat_force_next_flush();
VACUUM ANALYZE zoned.orders;
SELECT pg_stat_force_next_flush();
SELECT reltuples, n_live_tup FROM pg_class JOIN pg_stat_user_tables ON relid = oid WHERE oid = 'zoned.orders'::regclass;

-- So they do when the run's VACUUM has read only the pages that it has emptied.
CALL make_orders(20000);
SELECT pg_stat_force_next_flush();
VACUUM ANALYZE zoned.orders;
CALL zoned_maintain('zoned.orders', time_column => 'placed', archive_after => '14000 hours');
SELECT pg_stat_force_next_flush();
SELECT reltuples BETWEEN 18500 AND 21500, n_live_tup BETWEEN 18500 AND 21500, n_dead_tup
FROM pg_class JOIN pg_stat_user_tables ON relid = oid WHERE oid = 'zoned.orders'::regclass;

-- A file is offloaded only whole, so the oldest rows get one of their own.
CALL make_orders(20000);
CALL shell('mkdir live_cold');
SET client_min_messages = warning;
CALL zoned_maintain('zoned.orders', time_column => 'placed', archive_after => '2000 hours', offload_after => '12000 hours', location => 'live_cold');
RESET client_min_messages;
SELECT * FROM state();
SELECT rows FROM zoned_recall('zoned.orders');
CALL drop_twins();
