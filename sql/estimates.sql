-- zoned_estimate() beside what zoned_archive() then does.
\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on
\pset fieldsep ' | '
CALL drop_twins();

-- Estimates, archives, and tells whether each figure was within a fifth of the truth.
CREATE FUNCTION try(name regclass, condition text DEFAULT NULL, order_by text DEFAULT NULL, OUT rows bool, OUT now bool, OUT after bool)
LANGUAGE plpgsql SET client_min_messages = warning AS $$
DECLARE
    estimate record;
BEGIN
    SELECT * INTO estimate FROM zoned_estimate(name, condition => condition, order_by => order_by);
    now := estimate.bytes_now = pg_total_relation_size(name);
    SELECT estimate.rows::numeric / a.rows BETWEEN 0.8 AND 1.2 INTO rows FROM zoned_archive(name, condition => condition, order_by => order_by) a;
    after := estimate.bytes_after::numeric / pg_total_relation_size(name) BETWEEN 0.8 AND 1.2;
END $$;

-- Autovacuum would add to a table's size between the estimate and the comparison.
CREATE TABLE orders (id bigint PRIMARY KEY, token uuid UNIQUE, placed timestamptz, customer int, note text) WITH (autovacuum_enabled = off);
INSERT INTO orders
SELECT n, md5(n::text)::uuid, timestamptz '2026-01-01' + n * interval '3 s', abs(hashint4(n)) % 5000, 'door ' || abs(hashint4(-n)) % 900
FROM generate_series(1, 200000) n;
CREATE TABLE readings WITH (autovacuum_enabled = off) AS SELECT abs(hashint4(n)) % 1000 AS sensor, md5((abs(hashint4(n)) % 1000)::text) AS place, n FROM generate_series(1, 200000) n;
CREATE TABLE letters WITH (autovacuum_enabled = off) AS SELECT n, (SELECT string_agg(md5(n || '/' || i), ' ') FROM generate_series(1, 200) i) AS body FROM generate_series(1, 1000) n;

-- This waits for other sessions' snapshots that are older than the rows, and would keep them in the heap.
CREATE INDEX CONCURRENTLY ON orders (customer);

-- It changes nothing, and each map names the indexes that it stands in for.
BEGIN READ ONLY;
SELECT map ->> 'name', map -> 'columns', map -> 'indexes' FROM zoned_estimate('orders'), jsonb_array_elements(maps) map;
SELECT unnest(notes) FROM zoned_estimate('orders');
SELECT rows, bytes_after = bytes_now FROM zoned_estimate('orders', condition => 'false');
SELECT txid_current_if_assigned() IS NULL, _zoned.kind('orders') IS NULL;
COMMIT;

SELECT * FROM try('orders', 'id <= 180000');
SELECT * FROM try('readings', order_by => 'sensor');
SELECT * FROM try('letters', 'n <= 900');
CREATE TABLE few WITH (autovacuum_enabled = off) AS SELECT n, md5(n::text)::uuid AS token FROM generate_series(1, 20000) n;
CREATE INDEX ON few (token);
SELECT * FROM try('few', 'heap.few.n <= 6000');

-- Of a stored table it takes the hot rows.  Its maps can be given as they are.
SELECT rows FROM zoned_estimate('orders');
SELECT a.rows FROM zoned_estimate('orders') e, zoned_archive('orders', maps => e.maps) a;

-- The notes have what would be slower, and what a dry run and the real one fail on.
CREATE TABLE odd (name text, place point);
CREATE UNIQUE INDEX ON odd (initcap(name));
CREATE INDEX odd_both ON odd ((name || place[0]::text));
CREATE INDEX ON odd USING gist (place);
INSERT INTO odd VALUES ('a', point(1, 1));
SELECT unnest(notes) FROM zoned_estimate('odd');
ALTER TABLE odd ADD source regclass;
SELECT notes[1] FROM zoned_estimate('odd');
SELECT attempt($$SELECT zoned_archive('odd', dry_run => true)$$, $$SELECT zoned_archive('odd')$$);
CREATE TABLE lines (id bigint REFERENCES orders);
SELECT notes[1] FROM zoned_estimate('orders', target => 'old_orders');

-- A parent has a row for each partition.
CREATE TABLE log (n int) PARTITION BY RANGE (n);
CREATE TABLE log_1 PARTITION OF log FOR VALUES FROM (0) TO (100);
CREATE TABLE log_2 PARTITION OF log DEFAULT;
INSERT INTO log SELECT generate_series(0, 999);
SELECT member, rows FROM zoned_estimate('log', condition => 'n < 150');

-- It shows no more than a query would.
CREATE ROLE regress_estimator;
GRANT USAGE ON SCHEMA heap TO regress_estimator;
GRANT SELECT ON readings, letters TO regress_estimator;
ALTER TABLE letters ENABLE ROW LEVEL SECURITY;
SET ROLE regress_estimator;
SELECT attempt(format('SELECT zoned_estimate(%L)', name)) FROM unnest('{readings,orders,letters}'::text[]) name;
RESET ROLE;
DROP OWNED BY regress_estimator;
DROP ROLE regress_estimator;
CALL drop_twins();
