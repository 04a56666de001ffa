-- INSERT and COPY into a directory.
\pset format unaligned
\pset tuples_only on
CALL shell('mkdir inbox routed');
CREATE FOREIGN TABLE inbox (k int NOT NULL CHECK (k > 0), gone int, note text OPTIONS (column_name 'Note') DEFAULT 'none', twice int GENERATED ALWAYS AS (k * 2) STORED)
SERVER zoned OPTIONS (file 'inbox', writable 'true', maps '[{"name": "mine", "zone_len": 2, "aggregates": ["min", "max"]}]');
ALTER FOREIGN TABLE inbox DROP gone;
SELECT count(*) FROM inbox;

-- One file for each statement that has rows, read back in the order written.
INSERT INTO inbox VALUES (1, 'one'), (2, DEFAULT) RETURNING *;
INSERT INTO inbox SELECT 1 WHERE false;
COPY inbox (k, note) FROM STDIN;
3	three
\.
INSERT INTO inbox SELECT k + 10 FROM inbox;
TABLE inbox;
SELECT rows, name, columns FROM zoned_files('inbox'), zoned_maps(file);

BEGIN;
INSERT INTO inbox VALUES (99);
SELECT count(*) FROM inbox;
ROLLBACK;
SELECT attempt('INSERT INTO inbox VALUES (5), (NULL)', 'INSERT INTO inbox VALUES (5), (-1)');
EXPLAIN (COSTS OFF) INSERT INTO inbox VALUES (5);
SELECT count(*), cardinality(string_to_array(ls('inbox'), ' ')) FROM inbox;

SELECT attempt('UPDATE inbox SET k = 1', 'DELETE FROM inbox', 'TRUNCATE inbox');
SELECT rows FROM zoned_write('single.zoned', 'SELECT 1 AS k');
CREATE FOREIGN TABLE single (k int) SERVER zoned OPTIONS (file 'single.zoned');
SELECT attempt('INSERT INTO single VALUES (1)');
ALTER FOREIGN TABLE single OPTIONS (ADD writable 'true');
SELECT attempt('INSERT INTO single VALUES (1)');
ALTER FOREIGN TABLE single OPTIONS (SET file 'inbox/*.zoned');
SELECT attempt('INSERT INTO single VALUES (1)');
ALTER FOREIGN TABLE single OPTIONS (SET file 'lost_mount');
SELECT regexp_replace(attempt('INSERT INTO single VALUES (1)', 'TABLE single'), '\d{8}T[^"]*', 'NAME');

-- Through a partitioned parent, whose bounds hold.
CREATE TABLE routed (k int, s text) PARTITION BY RANGE (k);
CREATE FOREIGN TABLE routed_old (s text, k int) SERVER zoned OPTIONS (file 'routed', writable 'true');
ALTER TABLE routed ATTACH PARTITION routed_old FOR VALUES FROM (0) TO (10);
CREATE TABLE routed_new PARTITION OF routed FOR VALUES FROM (10) TO (20);
INSERT INTO routed VALUES (1, 'a'), (11, 'b'), (2, 'c');
COPY routed FROM STDIN;
3	d
12	e
\.
SELECT attempt($$INSERT INTO routed_old VALUES ('f', 15)$$);
UPDATE routed SET k = 4 WHERE k = 12;
SELECT tableoid::regclass, * FROM routed ORDER BY k;
SELECT string_agg(rows::text, ' ') FROM zoned_files('routed_old');
