-- A constraint that old rows need not satisfy must not make them unreadable.
\pset format unaligned
\pset tuples_only on
\set SHOW_CONTEXT never

-- A domain, alone and inside another domain, an array, a composite type, a range and a multirange.
CREATE DOMAIN quantity AS int;
CREATE DOMAIN batch_size AS quantity;
CREATE TYPE order_line AS (item text, gone int, quantity quantity, parts quantity[]);
ALTER TYPE order_line DROP ATTRIBUTE gone;
CREATE TYPE quantities AS RANGE (subtype = quantity, multirange_type_name = many_quantities);
CREATE TABLE stock (q quantity, b batch_size, list quantity[], line order_line, lines order_line[],
                    span quantities, spans many_quantities);
INSERT INTO stock VALUES (
    -1,
    -1,
    '[0:1][1:1]={{-1},{NULL}}',
    '("a,""b",-1,{-1})',
    '{"(,-1,{})",NULL}',
    '[-1,3)',
    '{(,-5],[-1,3)}'),
(2, 2, '{}', '(,,)', '{}', 'empty', '{}'),
(NULL, NULL, NULL, NULL, NULL, '(,)', NULL);
CALL twin('stock', one_map(1, 'min', 'max', 'bloom', 'set'));

-- The stored -1 breaks this new constraint.  Every way of reading the table must still work.
ALTER DOMAIN quantity ADD CONSTRAINT positive CHECK (VALUE > 0) NOT VALID;
SELECT on_zoned('TABLE stock');
SELECT count FROM count_where('stock',
    'true',
    'q < 0',
    'b % 2 <> 0',
    'list[0][1] < 0',
    '(line).quantity < 0');
SELECT answer FROM ask($$SELECT q, count(*) FROM stock GROUP BY q$$);
SELECT answer FROM ask($$SELECT b FROM stock ORDER BY q LIMIT 1$$);
SELECT zoned_verify('stock.zoned');
ANALYZE zoned.stock;

-- The same for an array of boxes, whose elements are separated by semicolons.
CREATE DOMAIN plot AS box;
CREATE TABLE plots AS SELECT '{(1,1),(0,0);(9,9),(0,0)}'::plot[] AS plots;
CALL twin('plots');
ALTER DOMAIN plot ADD CHECK (area(VALUE) > 5) NOT VALID;
SELECT answer FROM ask($$TABLE plots$$);

-- A constraint that is not immutable held when the row was stored, but need not hold now.
SET regress.least = 0;
CREATE DOMAIN recent AS int CHECK (VALUE >= current_setting('regress.least')::int);
CREATE TABLE visits AS SELECT 5::recent AS day, ARRAY[5::recent] AS days;
CALL twin('visits');
SET regress.least = 10;
SELECT answer FROM ask($$TABLE visits$$);

-- A valid, immutable constraint holds for every value of its domain.  A stored value that breaks it
-- is an error, also as the key of a group that the scan makes.
CREATE DOMAIN even AS int CHECK (VALUE % 2 = 0);
CREATE DOMAIN small_even AS even CHECK (VALUE < 100);
SELECT rows FROM zoned_write('odd_numbers.zoned', 'SELECT 1 AS k FROM generate_series(1, 1000)');
CREATE FOREIGN TABLE zoned.evens (k small_even) SERVER zoned OPTIONS (file 'odd_numbers.zoned');
TABLE zoned.evens;
\echo :SQLSTATE
SELECT k, count(*) FROM zoned.evens GROUP BY k;
\echo :SQLSTATE
SELECT plan FROM plans($$SELECT k, count(*) FROM evens GROUP BY k$$);

-- From PostgreSQL 18, NOT NULL can be NOT VALID too.
CREATE TABLE readings AS SELECT k, nullif(k, 2) AS v FROM generate_series(1, 3) k;
SELECT rows FROM zoned_write('readings.zoned', 'TABLE readings');
CREATE TABLE zoned.readings (k int, v int) PARTITION BY RANGE (k);
CREATE FOREIGN TABLE zoned.old_readings PARTITION OF zoned.readings DEFAULT
    SERVER zoned OPTIONS (file 'readings.zoned');
SELECT current_setting('server_version_num')::int >= 180000 AS can_be_not_valid \gset
\if :can_be_not_valid
ALTER TABLE zoned.readings ADD CONSTRAINT filled NOT NULL v NOT VALID;
\endif
SELECT * FROM count_where('readings',
    'true',
    'v IS NULL');
