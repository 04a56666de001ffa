-- The vector evaluator, which computes quals, group keys and the arguments of aggregates.  Its
-- answers must be the heap's, and it must raise no error for a row that the heap would pass over.
\set SHOW_CONTEXT never

-- b is zero in every seventh row.  big overflows when doubled in row 2500 alone, so only one chunk
-- makes a kernel give up.  p and q go through all pairs of true, false and null.
CREATE TABLE operands AS
SELECT k,
       nullif(k % 11, 10) AS a,
       CASE WHEN k % 13 <> 0 THEN k % 7 END AS b,
       CASE WHEN k = 2500 THEN 2147483647 ELSE k END AS big,
       (k % 50 / 4.0)::numeric(6, 2) AS price,
       CASE WHEN k = 1500 THEN float8 'NaN' ELSE k % 9 - 4 END AS f,
       (ARRAY[true, false, NULL])[k % 3 + 1] AS p,
       (ARRAY[true, false, NULL])[k / 3 % 3 + 1] AS q,
       (ARRAY['1', '22', '333', 'none', NULL])[k % 5 + 1] AS word,
       timestamptz '2024-03-09 00:00+00' + k * interval '1 minute' AS at
FROM generate_series(1, 4000) k;
CALL twin('operands', '[]', chunk_rows => 1000);

-- The error that a query raises on each twin, or 'ok'.
CREATE FUNCTION errors_of(query text, OUT heap text, OUT zoned text) LANGUAGE sql AS $$
    SELECT attempt(format('SELECT on_heap(%L)', query)),
           attempt(format('SELECT on_zoned(%L)', query))
$$;

-- Quals of several columns.
SELECT * FROM count_where('operands',
    'a + b > 5',
    'a * b - k % 4 = 6',
    'a + b IN (1, 7, NULL)',
    'a + b NOT IN (1, 7)',
    'a + b NOT IN (1, 7, NULL)',
    'a + b IS NULL',
    'a + b IS DISTINCT FROM 4',
    'a + b > 5.5',
    '(a + b)::float8 <= 2.5',
    'a + b < 5000000000',
    'price * a >= 20.125',
    'price * price - a = 0.25',
    'f * a = 0',
    'f + a > 1e300',
    'a + b > 5 OR word = ''none''',
    'a > b');

-- Operands of types that no kernel computes.
SELECT * FROM count_where('operands',
    'ROW(a, b) IS NULL',
    'ROW(a, b) IS NOT NULL',
    'ARRAY[a, b] = ''{1,1}''',
    'CASE WHEN p THEN ROW(a, b) END IS NULL',
    'CASE WHEN p THEN ARRAY[ROW(a, b)] END IS NULL',
    'textout(word) IS NULL',
    'point(a, b) IS NULL',
    '(a + b)::oid > 5',
    'word::bpchar = ''22  ''',
    'word || a = ''221''');

-- An earlier qual, or an earlier part of the same one, keeps the bad rows away.
SELECT * FROM count_where('operands',
    'b <> 0 AND a / b > 1',
    'b = 0 OR a % b = 1',
    'NOT (b <> 0 AND a / b > 1)',
    'CASE WHEN b <> 0 THEN a / b > 1 END',
    'f <> 0 AND a / f > 1',
    'k <> 2500 AND big + big > 7000',
    'k = 2500 OR big * 2 > 7000',
    'word <> ''none'' AND word::int + a > 25');

-- The guard has no kernel here, so the kernel of the second qual does see the bad rows.
SELECT * FROM count_where('operands',
    'abs(b) > 0 AND a / b + 0 > 1',
    'abs(big) < 5000 AND big + big + 0 > 7000');

-- WHERE and FILTER guard keys and arguments, and a LIMIT guards the rows after it.
SELECT answer FROM ask('SELECT a / b, count(*) FROM operands WHERE b > 0 GROUP BY 1');
SELECT answer FROM ask('SELECT sum(a / b) FILTER (WHERE b <> 0), count(*) FROM operands');
SELECT answer FROM ask('SELECT max(big + big) FILTER (WHERE k <> 2500) FROM operands');
SELECT answer FROM ask('SELECT bool_or(a / b > 8) FILTER (WHERE b <> 0) FROM operands');
SELECT answer FROM ask($$SELECT sum(word::int) FILTER (WHERE word <> 'none') FROM operands$$);
SELECT answer FROM ask('SELECT k FROM operands WHERE big + big > 4990 LIMIT 4');

-- With no guard, both twins fail alike.
SELECT * FROM errors_of('SELECT k FROM operands WHERE a / b > 1');
SELECT * FROM errors_of('SELECT count(*) FROM operands WHERE a % b IS NULL');
SELECT * FROM errors_of('SELECT count(*) FROM operands WHERE a / f > 1');
SELECT * FROM errors_of('SELECT count(*) FROM operands WHERE a / b > 1 OR b = 0');
SELECT * FROM errors_of('SELECT count(*) FROM operands WHERE big + big > 0');
SELECT * FROM errors_of('SELECT k FROM operands WHERE big + big > 4990 LIMIT 5');
SELECT * FROM errors_of('SELECT count(*) FROM operands WHERE f * 1e308 > 0');
SELECT * FROM errors_of('SELECT count(*) FROM operands GROUP BY a / b');
SELECT * FROM errors_of('SELECT count(big * 2) FROM operands');
SELECT * FROM errors_of('SELECT bool_and(a / b > 1) FROM operands');
SELECT * FROM errors_of('SELECT count(*) FILTER (WHERE a / b > 1) FROM operands');

-- Three-valued logic.  Each expression is used as a qual, as a group key and as an argument.
CREATE TABLE connectives (expression text);
INSERT INTO connectives VALUES
    ('p AND q'),
    ('p OR q'),
    ('NOT p'),
    ('NOT (p AND NOT q)'),
    ('(p AND q) IS TRUE'),
    ('(p OR q) IS NOT TRUE'),
    ('(p AND q) IS FALSE'),
    ('(p OR q) IS NOT FALSE'),
    ('(p AND q) IS UNKNOWN'),
    ('(p OR q) IS NOT NULL'),
    ('(p IS TRUE) IS NULL'),
    ('(p AND NULL) OR q'),
    ('(p OR q) IS DISTINCT FROM true'),
    ('(a + b > 5 OR p) AND word <> ''22'''),
    ('(a IN (1, NULL) OR a - b = 2) IS UNKNOWN');
SELECT expression, qual.count AS passing, keyed.answer AS groups
FROM connectives,
     count_where('operands', expression) qual,
     ask(format('SELECT %s, count(*) FROM operands GROUP BY 1', expression)) keyed;
SELECT expression, answer
FROM connectives,
     ask(format('SELECT bool_and(%1$s), bool_or(%1$s), count(%1$s)
                 FROM operands GROUP BY p, q', expression));

-- It is the scan that computes such keys and arguments.
SELECT plan FROM plans('SELECT p AND q, count(*) FROM operands GROUP BY 1');
SELECT plan FROM plans('SELECT bool_and(p AND q) FROM operands GROUP BY p, q');

-- An expression of one column is computed once for each entry of a chunk's dictionary, and once
-- for null.  There are four chunks, and each has four words.
CREATE SEQUENCE calls;
CREATE FUNCTION counted_length(word text) RETURNS int LANGUAGE plpgsql STABLE AS $$
BEGIN
    PERFORM nextval('heap.calls');
    RETURN length(word);
END $$;
CREATE FUNCTION calls_of(query text, OUT answer text, OUT calls bigint) LANGUAGE plpgsql AS $$
BEGIN
    PERFORM setval('heap.calls', 1);
    answer := on_zoned(query);
    calls := currval('heap.calls') - 1;
    ASSERT answer = on_heap(query), query;
END $$;
SELECT * FROM calls_of('SELECT count(*) FROM operands WHERE counted_length(word) > 2');
SELECT * FROM calls_of('SELECT sum(counted_length(word)) FROM operands');
SELECT * FROM calls_of('SELECT counted_length(word), count(*) FROM operands GROUP BY 1');

-- An entry is not computed if all its rows were rejected.
SELECT * FROM calls_of($$SELECT sum(counted_length(word)) FROM operands WHERE word < 'none'$$);

-- An expression of two columns, or a volatile one, is computed for every row.
SELECT * FROM calls_of('SELECT count(*) FROM operands WHERE counted_length(word) > a');
ALTER FUNCTION counted_length VOLATILE;
SELECT * FROM calls_of('SELECT count(*) FROM operands WHERE counted_length(word) > 2');

-- Rescans.  The parameter changes, repeats, becomes null and comes back.  Each answer has the
-- parameter and then its result.
CREATE TABLE parameters AS SELECT * FROM unnest('{1, 3, 3, NULL, 0, 1}'::int[]) n;
CREATE FUNCTION each_round(subquery text) RETURNS text LANGUAGE sql
RETURN (SELECT answer FROM ask(format('SELECT n, (%s) FROM parameters', subquery)));
SELECT each_round('SELECT count(*) FROM operands WHERE a = n');
SELECT each_round('SELECT count(*) FROM operands WHERE a + b > n');
SELECT each_round('SELECT count(*) FROM operands WHERE price * a > 1.5 AND k > n * 900');
SELECT each_round('SELECT sum(a * n + length(word) * n) FROM operands');
SELECT each_round($$SELECT count(*) FROM operands
                    GROUP BY date_trunc((ARRAY['hour', 'day', 'month'])[n], at)
                    ORDER BY 1 DESC LIMIT 1$$);

-- This scan stops in the chunk where the next one starts, which must not reuse the results for
-- that chunk's dictionary.
SELECT each_round('SELECT k FROM operands WHERE length(word) > n LIMIT 1');

-- No row reaches these divisions when the parameter is zero.
SELECT each_round('SELECT count(*) FROM operands WHERE n = 0 OR a > 6 / n');
SELECT each_round('SELECT sum(a + 6 / n) FILTER (WHERE b < n) FROM operands');

-- The parameters of a generic plan, and the time zone, change from one execution to the next.
SET plan_cache_mode = force_generic_plan;
PREPARE twins(int, int) AS
SELECT (SELECT count(*) FROM heap.operands WHERE $2 IS NULL OR a * $1 + b > $2) AS heap,
       (SELECT count(*) FROM zoned.operands WHERE $2 IS NULL OR a * $1 + b > $2) AS zoned;
EXECUTE twins(1, 5);
EXECUTE twins(2, 5);
EXECUTE twins(NULL, 5);
EXECUTE twins(2147483647, NULL);
PREPARE days AS
SELECT (SELECT sum(at::date - '2024-03-08') FROM heap.operands) AS heap,
       (SELECT sum(at::date - '2024-03-08') FROM zoned.operands) AS zoned,
       (SELECT count(*) FROM zoned.operands WHERE at::date = '2024-03-08' AND a + b > 5) AS eighth;
SET timezone = 'UTC';
EXECUTE days;
SET timezone = 'America/New_York';
EXECUTE days;
RESET timezone;

-- A parameter can be a row, which is null if all its fields are.
CREATE TYPE two_ints AS (x int, y int);
PREPARE row_is_null(two_ints) AS
SELECT (SELECT count(*) FROM heap.operands WHERE $1 IS NULL OR a = 1) AS heap,
       (SELECT count(*) FROM zoned.operands WHERE $1 IS NULL OR a = 1) AS zoned;
EXECUTE row_is_null('(,)');
EXECUTE row_is_null('(1,)');
RESET plan_cache_mode;

-- Files of one table that store its columns as different types, or lack one.
CALL shell('mkdir eras');
SELECT FROM zoned_write('eras/1.zoned', $$
    SELECT a::int2 AS n, b::int2 AS x, a::int2 AS f, at::date AS at, word::char(4) AS word
    FROM operands$$);
SELECT FROM zoned_write('eras/2.zoned', $$
    SELECT big::int8 AS n, price AS x, f::float4, at::timestamp, word::char(6), b AS late
    FROM operands$$);
SELECT FROM zoned_write('eras/3.zoned', $$
    SELECT price AS n, a AS x, b AS f, at::date AS at, word::char(5) FROM operands$$);
CREATE TABLE eras (n numeric, x numeric(12, 3), f float8, at timestamp, word char(6), late int);
INSERT INTO eras SELECT a, b, a, at::date, word, 2 FROM operands;
INSERT INTO eras SELECT big, price, f, at, word, b FROM operands;
INSERT INTO eras SELECT price, a, b, at::date, word, 2 FROM operands;
CALL declare_twin('eras', 'eras');
ALTER FOREIGN TABLE zoned.eras ALTER late OPTIONS (missing_value '2');
SELECT * FROM count_where('eras',
    'n + x > 9.5',
    'n * x = 6',
    'f * late > 6',
    'late <> 0 AND 6 / late = 3',
    'abs(late) = 2',
    'octet_length(word) = 6',
    'at::date = ''2024-03-09'' OR n - f = 0');
SELECT answer FROM ask('SELECT sum(n), sum(n * x), min(x), max(n + late), max(f) FROM eras');
SELECT answer FROM ask($$SELECT date_trunc('day', at), word, sum(x) FROM eras GROUP BY 1, 2$$);

-- A policy whose kernel gives up on the chunk with row 2500, and hides the rows where b is zero.
-- Those must not reach a division in a qual, a FILTER, an argument or a key.
CREATE TABLE screened (LIKE operands) PARTITION BY RANGE (k);
CREATE FOREIGN TABLE screened_file PARTITION OF screened DEFAULT
SERVER zoned OPTIONS (file 'operands.zoned');
ALTER TABLE screened ENABLE ROW LEVEL SECURITY;
CREATE POLICY nonzero ON screened USING (k = 2500 OR (big + big) * b > 0);
CREATE ROLE regress_zoned_screened;
GRANT USAGE ON SCHEMA heap TO regress_zoned_screened;
GRANT SELECT ON screened TO regress_zoned_screened;
SET ROLE regress_zoned_screened;
SELECT count(*) FROM screened WHERE a / b > 1;
SELECT count(*) FILTER (WHERE a / b > 1), sum(a / b) FROM screened;
SELECT a / b > 1 AS key, count(*) FROM screened GROUP BY 1 ORDER BY 1;
RESET ROLE;
DROP OWNED BY regress_zoned_screened;
DROP ROLE regress_zoned_screened;

-- Memory does not grow with the number of rescans.
SELECT max(used) - min(used) < 200000 AS is_steady
FROM generate_series(1, 3000) n,
     LATERAL (SELECT sum(price * 1.5 + n), max(date_trunc('day', at)), max(word || n)
              FROM zoned.operands WHERE k < 20 AND a + b IN (1, 2, 3) AND big > -n) rescanned,
     LATERAL (SELECT CASE WHEN n % 500 = 0 AND rescanned IS NOT NULL
                          THEN memory_used() END AS used) measured;
