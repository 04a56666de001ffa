-- Writes follow the transaction.
\pset format unaligned
\pset tuples_only on
CALL shell('mkdir tx');
CREATE FUNCTION put(rows int, overwrite bool DEFAULT false, name text DEFAULT 'a') RETURNS bigint LANGUAGE sql AS $$
    SELECT w.rows FROM zoned_write('tx/' || name || '.zoned', format('SELECT generate_series(1, %s) AS k', rows), overwrite => overwrite) w $$;
CREATE FOREIGN TABLE tx (k int) SERVER zoned OPTIONS (file 'tx', writable 'true');

-- The writer reads its own file, which has no final name before commit and is gone after a rollback.
BEGIN;
SELECT put(10);
SELECT count(*), ls('tx') ~ '^\.a\.zoned\.[^ ]*\.pending$' FROM tx;
SELECT attempt('SELECT put(20)');
ROLLBACK;
SELECT count(*), ls('tx') FROM tx;

BEGIN;
SELECT put(100);
SAVEPOINT s;
SELECT put(5, true), put(7, name => 'b');
SELECT count(*) FROM tx;
ROLLBACK TO s;
SELECT count(*) FROM tx;
COMMIT;
SELECT count(*), ls('tx') FROM tx;

-- A failed overwrite leaves the old file, and nothing else.
SELECT attempt('SELECT put(1)', $$SELECT zoned_write('tx/a.zoned', 'SELECT 1 / (k - 60) AS k FROM generate_series(1, 100) k', chunk_rows => 10, overwrite => true)$$);
SET statement_timeout = '100ms';
SELECT attempt($$SELECT zoned_write('tx/a.zoned', 'SELECT generate_series(1, 2000000000) AS k', overwrite => true)$$);
RESET statement_timeout;
BEGIN;
SELECT put(3, true);
ROLLBACK;
SELECT count(*), ls('tx') FROM tx;

-- A file can be rewritten from itself, more than once.
BEGIN;
SELECT rows FROM zoned_write('tx/a.zoned', 'SELECT * FROM tx WHERE k > 10', overwrite => true);
SELECT rows FROM zoned_write('tx/a.zoned', 'SELECT * FROM tx WHERE k <= 50', overwrite => true);
COMMIT;
SELECT count(*), ls('tx') FROM tx;

-- Only a zoned file is ever replaced.
CALL shell('echo precious >tx/text && ln -s a.zoned tx/link');
SELECT attempt($$SELECT zoned_write('tx/text', 'SELECT 1', overwrite => true)$$, $$SELECT zoned_write('tx/link', 'SELECT 1', overwrite => true)$$);
CALL shell('grep -q precious tx/text && rm tx/text tx/link');

BEGIN READ ONLY;
SELECT attempt($$SELECT put(1, name => 'c')$$, $$SELECT zoned_cleanup('tx')$$);
ROLLBACK;
BEGIN;
SELECT put(1, name => 'c');
PREPARE TRANSACTION 'zoned';
SELECT ls('tx');

-- Cleaning up spares a living writer, even this one.
BEGIN;
SELECT put(1, name => 'c');
SELECT count(*) FROM zoned_cleanup('tx');
COMMIT;
SELECT ls('tx');
