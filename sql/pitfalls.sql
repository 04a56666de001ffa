-- Values that have made other stores skip the wrong zone.  Each case makes a tiny table t.

-- Compares a query on t with the heap under each kind of map alone: bounds, Bloom filters and sets.
-- It tries zones of 4, 2 and 1 rows, and shows the rows that each kind pruned with zones of 1.
CREATE FUNCTION under_each_map(query text)
RETURNS TABLE (answer text, bounds bigint, bloom bigint, set bigint) LANGUAGE plpgsql AS $$
DECLARE
    zone_len int;
BEGIN
    FOREACH zone_len IN ARRAY '{4,2,1}'::int[] LOOP
        CALL twin('t', one_map(zone_len, 'min', 'max', 'null_count', 'sum'));
        SELECT a.answer, pruned INTO answer, bounds FROM ask(query) a;
        CALL twin('t', one_map(zone_len, 'bloom'));
        SELECT pruned INTO bloom FROM ask(query);
        CALL twin('t', one_map(zone_len, 'set'));
        SELECT pruned INTO set FROM ask(query);
    END LOOP;
    RETURN NEXT;
END $$;

-- The same for the count of the rows that match each condition.
CREATE FUNCTION count_under_each_map(VARIADIC conditions text[])
RETURNS TABLE (condition text, count text, bounds bigint, bloom bigint, set bigint)
LANGUAGE sql AS $$
    SELECT c, u.* FROM unnest(conditions) c, under_each_map('SELECT count(*) FROM t WHERE ' || c) u
$$;

-- NaN is greater than every number, and equal to itself.
CREATE TABLE t AS
SELECT v::float8 AS x, v::float4 AS r, v::numeric AS n FROM unnest('{4,NaN,4,NULL}'::text[]) v;
SELECT * FROM count_under_each_map(
    'n > 9',
    'n <> 4',
    'n <= 4',
    'NOT (n < 9)',
    $$n = 'NaN'$$,
    'r > 9',
    'r <> 4',
    'r <= 4',
    'NOT (r < 9)',
    $$r = 'NaN'$$,
    'x > 9',
    'x <> 4',
    'x <= 4',
    'NOT (x < 9)',
    $$x = 'NaN'$$);
DROP TABLE t;

-- Equal values with different bytes.
CREATE TABLE t (f float8, n numeric, i interval, c bpchar, b bytea, j jsonb, a numeric[]);
INSERT INTO t VALUES
    ('-0', 2.50, '2 days', 'k  ', '\xfe00', '1.0', '{1.0}'),
    (-7, 1, '1 hour', 'a', '\x01', '0', '{0}'),
    (7, 9, '9 days', 'z', '\xff', '2', '{2}');
SELECT * FROM count_under_each_map(
    'f = 0',
    'f < 0',
    'n = 2.5',
    $$i = '48 hours'$$,
    $$c = 'k'$$,
    $$c = 'k'::text$$,
    $$c = 'k '::text$$,
    $$c LIKE 'k %'$$,
    $$b = '\xfe00'$$,
    $$j = '1'$$,
    $$a = '{1.00}'$$);
DROP TABLE t;

-- Bounds that were computed under "C" say nothing about the order of another collation.
CREATE TABLE t (s text COLLATE "C");
INSERT INTO t VALUES ('Mango'), ('Zebra'), ('apple');
SELECT * FROM count_under_each_map(
    $$s < 'a'$$,
    $$s < 'b' COLLATE icu$$,
    $$s < 'b' COLLATE libc$$,
    $$s = 'apple' COLLATE icu$$);
SELECT * FROM under_each_map($$SELECT min(s), min(s COLLATE icu) FROM t$$);
SELECT * FROM under_each_map($$SELECT s FROM t ORDER BY s COLLATE icu LIMIT 1$$);
DROP TABLE t;

-- The same file, which now has sets, read through a column that is declared with another collation.
CREATE TABLE t AS SELECT s COLLATE icu FROM zoned.t;
CALL declare_twin('t', 't.zoned');
SELECT answer, pruned FROM ask($$SELECT count(*) FROM t WHERE s < 'b'$$);
SELECT answer, pruned FROM ask($$SELECT min(s), max(s) FROM t$$);
DROP TABLE t;

-- An argument of another type, which the column's type may be unable to hold.
CREATE TABLE t (k int2, r float4);
INSERT INTO t VALUES (-9, 0.1), (-3, 0.5), (12, 0.9);
SELECT * FROM count_under_each_map(
    'k = -3',
    'k = (-3)::int8',
    'k = 65548',
    'k < 65536',
    'k = -3.0',
    'k > -3.5',
    'k = 12::float8',
    'r = 0.5::float8',
    'r = 0.1::float8',
    'r = 0.1::float4',
    'k::oid = 12',
    'k::oid > 12');
DROP TABLE t;

-- Nulls.  ALL over an empty array is true even for a null, and NOT IN with a null is never true.
CREATE TABLE t AS SELECT unnest('{NULL,NULL,8,NULL}'::int[]) AS v;
SELECT * FROM count_under_each_map(
    'v IS NULL',
    'v IS NOT NULL',
    $$v = ALL ('{}')$$,
    $$v <> ALL ('{}')$$,
    'v NOT IN (1, NULL)');
DROP TABLE t;

-- Conditions that can be true for a null.
CREATE TABLE t AS SELECT unnest('{30,NULL,50}'::int[]) AS v;
SELECT * FROM count_under_each_map(
    '(v < 99) IS NULL',
    '(v > 40) IS NOT TRUE',
    '(v > 40) = false',
    'v IS DISTINCT FROM 30',
    'coalesce(v, 0) = 0');
DROP TABLE t;

-- A zone whose bounds lie inside the range may still have a null, whose row must not be summed.
CREATE TABLE t (v int, w int);
INSERT INTO t VALUES (20, 1), (NULL, 100), (25, 2);
SELECT * FROM under_each_map($$SELECT count(*), sum(w) FROM t WHERE v BETWEEN 10 AND 30$$);
DROP TABLE t;

-- The extreme values of a type, and a sum that exceeds it.
CREATE TABLE t (n int8, ts timestamptz);
INSERT INTO t VALUES (9223372036854775807, '-infinity'), (9223372036854775807, 'infinity');
SELECT * FROM count_under_each_map(
    'n >= 9223372036854775807',
    'n > 9223372036854775807',
    $$ts < '1900-01-01'$$,
    $$ts = date 'infinity'$$);
SELECT * FROM under_each_map($$SELECT sum(n), avg(n) FROM t$$);
DROP TABLE t;

-- The bound of a long value is cut short, so it must not be returned as min() or max().
CREATE TABLE t AS SELECT repeat('q', 300) || k AS s FROM generate_series(1, 2) k;
SELECT * FROM under_each_map($$SELECT length(min(s)), right(max(s), 1) FROM t$$);
SELECT * FROM count_under_each_map(
    $$s > repeat('q', 300) || '1'$$,
    $$s = repeat('q', 300) || '2'$$,
    $$s LIKE repeat('q', 300) || '2%'$$);
DROP TABLE t;

-- Bounds of text are not bounds of that text cast to a number.
CREATE TABLE t AS SELECT unnest('{30,4000,5}'::text[]) AS s;
SELECT * FROM under_each_map($$SELECT min(s::int), max(s::int) FROM t$$);
SELECT * FROM count_under_each_map('s::int > 1000');
DROP TABLE t;

-- No clause of a query is dropped: FILTER, DISTINCT, a condition without columns, or HAVING.
CREATE TABLE t AS SELECT unnest('{1,2,2,9,0}'::int[]) AS v;
SELECT * FROM under_each_map($$
    SELECT count(*) FILTER (WHERE v > 5), count(DISTINCT v), count(*) FROM t
$$);
SELECT * FROM count_under_each_map(
    'v <> 2',
    $$current_user = 'no_such_role'$$);
SELECT * FROM under_each_map($$SELECT count(*) FROM (SELECT max(v) FROM t HAVING count(*) > 9) q$$);

-- A division never runs before the condition that guards it.
SELECT * FROM count_under_each_map(
    'v <> 0 AND 10 / v > 2',
    'v = 0 OR 10 / v > 2');
SELECT * FROM under_each_map($$SELECT sum(10 / v) FILTER (WHERE v <> 0) FROM t$$);

-- With GROUP BY, no rows give no groups rather than a count of 0.
SELECT * FROM under_each_map($$SELECT count(*) FROM t WHERE v = 5 GROUP BY v$$);
DROP TABLE t;

-- A prepared plan follows a change of time zone.  In New York this day has 25 hours.
CREATE TABLE t AS SELECT timestamptz '2024-11-03 12:30+00' AS ts;
CALL twin('t', one_map(1, 'min', 'max'));
SET TimeZone = 'UTC';
PREPARE p AS
SELECT count(*) FROM zoned.t WHERE ts < timestamptz '2024-11-02 12:00+00' + interval '1 day';
EXECUTE p;
SET TimeZone = 'America/New_York';
EXECUTE p;

-- It also follows a change of the file.
SELECT rows FROM zoned_write('t.zoned', $$
    SELECT ts - interval '1 year' AS ts FROM t, generate_series(1, 2)
$$, overwrite => true);
EXECUTE p;
DROP TABLE t;

-- A rescan starts at the first row of the first file.
CREATE TABLE t AS SELECT generate_series(1, 8) AS k;
SELECT rows
FROM generate_series(0, 1) i,
     zoned_write(
         format('halves%s.zoned', i),
         format('SELECT k FROM t WHERE (k - 1) / 4 = %s', i),
         one_map(2, 'min', 'max'));
CALL declare_twin('t', 'halves*.zoned');
SELECT answer, pruned FROM ask($$
    SELECT string_agg((SELECT count(*) FROM t WHERE k <= o.x)::text, ',')
    FROM (VALUES (2), (8), (NULL), (1)) o(x)
$$);
SELECT answer, pruned FROM ask($$
    SELECT count(*)
    FROM (VALUES (7), (1), (4)) o(x), LATERAL (SELECT k FROM t WHERE k >= o.x LIMIT 1) l
$$);
DROP TABLE t;
