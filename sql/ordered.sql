-- ORDER BY ... LIMIT visits zones in the order of their bounds.  Zones have 100 of the 10,000 rows.
CREATE TABLE o AS SELECT k, k * 7919 % 10007 AS shuffled, k / 1000 AS ties, nullif(k, 5000) AS holed, md5(k::text) AS s, k % 10 AS digit,
                         (k % 997)::numeric / 8 AS n
FROM generate_series(0, 9999) k;
CALL twin('o', one_map(100, 'min', 'max', 'null_count'), 250);

SELECT query, answer, 100 - counter('Zones Skipped', query) - counter('Zones Pruned', query) AS zones_read FROM ask(
    'SELECT k FROM o ORDER BY k LIMIT 3', 'SELECT k FROM o ORDER BY k DESC LIMIT 3', 'SELECT k FROM o ORDER BY k LIMIT 2 OFFSET 250',
    'SELECT shuffled FROM o ORDER BY shuffled DESC LIMIT 3', 'SELECT k FROM o WHERE digit = 7 ORDER BY k DESC LIMIT 15',
    'SELECT k FROM o WHERE k % 500 = 0 AND k < 7000 ORDER BY k DESC LIMIT 2', 'SELECT k FROM o ORDER BY ties DESC, shuffled LIMIT 3',
    'SELECT holed FROM o ORDER BY holed DESC LIMIT 2', 'SELECT holed FROM o ORDER BY holed DESC NULLS LAST LIMIT 2',
    'SELECT holed FROM o ORDER BY holed NULLS FIRST LIMIT 2', 'SELECT k FROM o ORDER BY s LIMIT 2', 'SELECT k FROM o ORDER BY n DESC, k LIMIT 2',
    'SELECT k FROM o ORDER BY k DESC LIMIT (SELECT 2)', 'SELECT k FROM o ORDER BY k DESC, upper(s) LIMIT 2');
SELECT explain_text('SELECT k FROM o WHERE digit = 7 ORDER BY ties DESC, s NULLS FIRST LIMIT 3');

-- The scan sorts by the keys that are its own columns.  A sort above it must see to the others.
CREATE TABLE labels AS SELECT digit, -digit AS label FROM generate_series(0, 9) digit;
ANALYZE labels;
SELECT * FROM ask('SELECT k FROM o ORDER BY ties, -k LIMIT 3');
SELECT * FROM ask('SELECT k FROM o ORDER BY ties DESC, k % 7, k LIMIT 3');
SELECT * FROM ask('SELECT k FROM o JOIN labels USING (digit) ORDER BY ties, label, k LIMIT 3');
SELECT plan FROM plans('SELECT k FROM o ORDER BY k, -digit LIMIT 3');

-- The limit is only a hint: every row can still be had, in memory or through a sort on disk.
\set more '''SELECT count(*), sum(k) FROM (SELECT k FROM o ORDER BY ties FETCH FIRST 2 ROWS WITH TIES) q'', ''SELECT k FROM o WHERE s IN (SELECT md5(x::text) FROM generate_series(9990, 9999) x) OR random() < 0 ORDER BY k LIMIT 2'', ''SELECT md5(string_agg(s, '''''''')) FROM (SELECT s FROM o ORDER BY shuffled LIMIT (SELECT 9000)) q'''
SELECT answer, plan FROM ask(:more), LATERAL (SELECT plan ~ 'Ordered' AS plan FROM plans(query)) p;
SET work_mem = '64kB';
SELECT answer FROM ask(:more);
RESET work_mem;

-- Long keys count towards work_mem too.
CREATE TABLE long_keys AS SELECT k, md5(k::text) || repeat('x', 4000) AS s FROM generate_series(1, 20000) k;
CALL twin('long_keys', one_map(100, 'min', 'max'), 100);
SELECT memory_used() AS before \gset
SELECT max(k), max(used) - :before < 20 * 1024 * 1024 AS bounded
FROM (SELECT k, CASE WHEN k % 1000 = 0 THEN memory_used() END AS used FROM (SELECT k FROM zoned.long_keys ORDER BY s LIMIT 15000) q) q;

-- Across files that overlap, and under Append and MergeAppend.
SELECT sum(rows) FROM generate_series(0, 3) i,
    zoned_write(format('o_%s.zoned', 3 - i), format('SELECT * FROM o WHERE k / 2500 = %s', i), one_map(100, 'min', 'max'));
CALL declare_twin('o', 'o_*.zoned');
SELECT query, answer, counter('Files Read', query) AS files_read FROM ask('SELECT k FROM o ORDER BY k LIMIT 3',
    'SELECT k FROM o ORDER BY k DESC LIMIT 2 OFFSET 2499', 'SELECT k FROM o ORDER BY shuffled LIMIT 5');
DROP FOREIGN TABLE zoned.o;
CREATE TABLE zoned.o (LIKE heap.o) PARTITION BY RANGE (k);
CREATE FOREIGN TABLE zoned.o_low PARTITION OF zoned.o FOR VALUES FROM (0) TO (5000) SERVER zoned OPTIONS (file 'o_[23].zoned');
CREATE FOREIGN TABLE zoned.o_high PARTITION OF zoned.o FOR VALUES FROM (5000) TO (10000) SERVER zoned OPTIONS (file 'o_[01].zoned');
SELECT answer, plan FROM ask('SELECT k FROM o ORDER BY k DESC LIMIT 3', 'SELECT k FROM o ORDER BY shuffled LIMIT 5'), LATERAL (SELECT plan FROM plans(query)) p;
