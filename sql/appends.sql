-- INSERT and COPY into a writable table, which is a directory of files.
\pset format unaligned
\pset tuples_only on
CALL shell('mkdir inbox routed');

-- The table has constraints, a dropped column, a renamed one, a default and a generated column.
CREATE FOREIGN TABLE inbox (
    k int NOT NULL CHECK (k > 0),
    gone int,
    note text OPTIONS (column_name 'Note') DEFAULT 'none',
    twice int GENERATED ALWAYS AS (k * 2) STORED)
    SERVER zoned OPTIONS (
        file 'inbox',
        writable 'true',
        maps '[{"name": "mine", "zone_len": 2, "aggregates": ["min", "max"]}]');
ALTER FOREIGN TABLE inbox DROP gone;

-- A writable table may have no files yet.
SELECT count(*) FROM inbox;

-- Each statement that has rows adds one file.  Files are read in the order that they were written.
INSERT INTO inbox VALUES (1, 'one'), (2, DEFAULT) RETURNING *;
INSERT INTO inbox SELECT 1 WHERE false;
COPY inbox (k, note) FROM STDIN;
3	three
\.
INSERT INTO inbox SELECT k + 10 FROM inbox;
TABLE inbox;

-- The three files have the table's map, and call the column by its column_name.
SELECT rows, name, columns FROM zoned_files('inbox'), zoned_maps(file);

-- A rollback, a broken constraint and an EXPLAIN add nothing: 6 rows in 3 files remain.
BEGIN;
INSERT INTO inbox VALUES (99);
SELECT count(*) FROM inbox;
ROLLBACK;
INSERT INTO inbox VALUES (5), (NULL);
\echo :SQLSTATE
INSERT INTO inbox VALUES (5), (-1);
\echo :SQLSTATE
EXPLAIN (COSTS OFF) INSERT INTO inbox VALUES (5);
SELECT count(*), cardinality(string_to_array(ls('inbox'), ' ')) FROM inbox;

-- Rows cannot be changed or removed.
UPDATE inbox SET k = 1;
\echo :SQLSTATE
DELETE FROM inbox;
\echo :SQLSTATE
TRUNCATE inbox;
\echo :SQLSTATE

-- A table takes rows only if it is writable and names a directory.
SELECT rows FROM zoned_write('single.zoned', 'SELECT 1 AS k');
CREATE FOREIGN TABLE single (k int) SERVER zoned OPTIONS (file 'single.zoned');
INSERT INTO single VALUES (1);
\echo :SQLSTATE
SELECT attempt($$ALTER FOREIGN TABLE single OPTIONS (writable 'true')$$,
               $$ALTER FOREIGN TABLE single OPTIONS (writable 'true', SET file 'inbox/*.zoned')$$);

-- A missing directory is an error, not an empty table.  The new file's name, which varies, is
-- masked.
ALTER FOREIGN TABLE single OPTIONS (writable 'true', SET file 'lost_mount');
SELECT regexp_replace(attempt($$INSERT INTO single VALUES (1)$$), '\d{8}T[^"]*', 'NAME');
SELECT regexp_replace(attempt($$TABLE single$$), '\d{8}T[^"]*', 'NAME');

-- Rows are routed through a partitioned parent, to a partition with another order of columns.
CREATE TABLE routed (k int, s text) PARTITION BY RANGE (k);
CREATE FOREIGN TABLE routed_old (s text, k int)
    SERVER zoned OPTIONS (file 'routed', writable 'true');
ALTER TABLE routed ATTACH PARTITION routed_old FOR VALUES FROM (0) TO (10);
CREATE TABLE routed_new PARTITION OF routed FOR VALUES FROM (10) TO (20);
INSERT INTO routed VALUES (1, 'a'), (11, 'b'), (2, 'c');
COPY routed FROM STDIN;
3	d
12	e
\.

-- A direct insert must respect the partition's bounds.
INSERT INTO routed_old VALUES ('f', 15);
\echo :SQLSTATE

-- An UPDATE can move a row from a heap partition into the zoned one.
UPDATE routed SET k = 4 WHERE k = 12;
SELECT tableoid::regclass, * FROM routed ORDER BY k;

-- The INSERT, the COPY and the UPDATE each added a file.
SELECT string_agg(rows::text, ' ') FROM zoned_files('routed_old');
