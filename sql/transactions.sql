-- Files are committed and rolled back with the transaction that writes them.
\pset format unaligned
\pset tuples_only on
\set SHOW_CONTEXT never
CALL shell('mkdir tx');

-- Writes so many rows to tx/a.zoned, or to another name.  The table tx reads the whole directory.
CREATE FUNCTION put(rows int, overwrite bool DEFAULT false, name text DEFAULT 'a')
RETURNS bigint LANGUAGE sql AS $$
    SELECT w.rows
    FROM zoned_write('tx/' || name || '.zoned', format('SELECT generate_series(1, %s) AS k', rows),
                     overwrite => overwrite) w
$$;
CREATE FOREIGN TABLE tx (k int) SERVER zoned OPTIONS (file 'tx', writable 'true');

-- A transaction reads its own file, which has a temporary name until the commit.  A rollback
-- removes it.
BEGIN;
SELECT put(10);
SELECT count(*), ls('tx') ~ '^\.a\.zoned\.[^ ]*\.pending$' FROM tx;
SELECT attempt($$SELECT put(20)$$);
ROLLBACK;
SELECT count(*), ls('tx') FROM tx;

-- Rolling back to a savepoint undoes an overwrite and a new file, and keeps the earlier write.
BEGIN;
SELECT put(100);
SAVEPOINT s;
SELECT put(5, true), put(7, name => 'b');
SELECT count(*) FROM tx;
ROLLBACK TO s;
SELECT count(*) FROM tx;
COMMIT;
SELECT count(*), ls('tx') FROM tx;

-- A write that is refused, fails, is cancelled or is rolled back leaves only the old file.
SELECT attempt($$SELECT put(1)$$);
SELECT zoned_write(
    'tx/a.zoned',
    'SELECT 1 / (k - 60) AS k FROM generate_series(1, 100) k',
    chunk_rows => 10,
    overwrite => true);
\echo :SQLSTATE
SET statement_timeout = '100ms';
SELECT zoned_write('tx/a.zoned', 'SELECT generate_series(1, 2000000000) AS k', overwrite => true);
\echo :SQLSTATE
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

-- Only a zoned file is ever overwritten, not another file or a symbolic link.
CALL shell('echo precious >tx/text && ln -s a.zoned tx/link');
SELECT attempt($$SELECT zoned_write('tx/text', 'SELECT 1', overwrite => true)$$);
SELECT attempt($$SELECT zoned_write('tx/link', 'SELECT 1', overwrite => true)$$);
CALL shell('grep -q precious tx/text && rm tx/text tx/link');

-- A read-only transaction can neither write nor clean up.
BEGIN READ ONLY;
SELECT put(1, name => 'c');
\echo :SQLSTATE
ROLLBACK;
BEGIN READ ONLY;
SELECT zoned_cleanup('tx');
\echo :SQLSTATE
ROLLBACK;

-- A transaction that has written a file cannot be prepared, and its file is removed.
BEGIN;
SELECT put(1, name => 'c');
PREPARE TRANSACTION 'zoned';
SELECT ls('tx');

-- zoned_cleanup() spares the temporary file of a transaction that is running, even its own.
BEGIN;
SELECT put(1, name => 'c');
SELECT count(*) FROM zoned_cleanup('tx');
COMMIT;
SELECT ls('tx');
