-- Pruning through functions that keep order.
\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on
\pset fieldsep ' | '
CALL drop_twins();
SET TimeZone = UTC;

-- A row for each quarter of an hour in 100 days, and a zone for each day.
CREATE TABLE log AS
SELECT n AS id, n / 4::float8 AS f, t AS tz, t::timestamp AS ts, t::date AS d
FROM generate_series(0, 9599) n, LATERAL (SELECT timestamptz '2010-09-01' + n * interval '15 min') v(t);
CALL twin('log', one_map(96, 'min', 'max'));

SELECT * FROM count_where('log',
    $$date_trunc('day', tz) = '2010-09-17'$$, $$date_trunc('day', tz) = '2010-09-17 12:00'$$, $$date_trunc('month', ts) > '2010-11-01'$$,
    $$date_trunc('week', tz) IN ('2010-09-06', '2010-10-04', NULL)$$, $$date_trunc('day', tz) = date '2010-09-17'$$, $$'2010-09-02' >= date_trunc('day', tz)$$,
    $$date_trunc('day', tz) = (SELECT timestamptz '2010-09-17')$$, $$NOT date_trunc('day', tz) = '2010-09-17'$$,
    $$date_bin('6 hours', tz, '2000-01-01') = '2010-09-17 06:00'$$, 'extract(epoch FROM tz) BETWEEN 1284681600 AND 1284685200',
    $$date_part('epoch', ts) < 1283299201$$, 'floor(extract(epoch FROM tz) / 3600) * 3600 = 1284685200',
    $$tz + interval '2 days' < '2010-09-04'$$, $$ts - interval '1 hour' >= '2010-12-09'$$, $$d + 7 = '2010-09-08'$$,
    'id + 5 = 100', '5 + id < 100', 'id - 9000 > 500', 'floor(f) = 30', 'f + 0.5 <= 1');

-- These do not keep order, or not for certain.
SELECT * FROM count_where('log', '100 - id > 50', 'extract(hour FROM tz) = 3', $$tz + interval '1 month' < '2010-10-02'$$, $$date_trunc('day', tz) <> '2010-09-17'$$);

-- In St. John's the clocks went back at 00:01 on November 7, so that two days were interleaved.
SET TimeZone = 'America/St_Johns';
SELECT * FROM count_where('log',
    $$date_trunc('day', tz) = '2010-09-17'$$, $$date_trunc('day', tz) = '2010-11-06'$$, $$date_trunc('day', tz) >= '2010-11-07 00:00-02:30'$$,
    $$tz + interval '30 days' = '2010-11-06 23:30'$$, $$(tz AT TIME ZONE 'America/St_Johns')::date = '2010-11-07'$$,
    $$date_trunc('day', tz, 'Asia/Tokyo') = '2010-09-17 00:00+09'$$);

-- A row that would raise an error is not pruned, nor is an infinite one.
CALL drop_twins();
CREATE TABLE log AS SELECT n AS id, timestamptz '2010-09-01' + n * interval '1 day' AS tz FROM generate_series(1, 30) n UNION ALL SELECT 2147483647, 'infinity';
CALL twin('log', one_map(1, 'min', 'max'));
SELECT attempt('SELECT * FROM zoned.log WHERE id + 1 = 5');
SELECT * FROM count_where('log', 'id - 1 = 5', $$date_trunc('day', tz) = 'infinity'$$);
CALL drop_twins();
