-- Expressions on vectors: each must give the heap's values and errors, row for row.
\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on
\pset fieldsep ' | '
CALL drop_twins();
SET TimeZone = 'America/New_York';

-- "plain" has only values that kernels take.  Each chunk of "odd" has one that they may not.
CREATE TABLE plain AS
SELECT n AS id, (n % 41 - 20)::int2 AS s, nullif(n * 37 % 201 - 100, 3) AS i, (n::int8 * 7919 % 100003 - 50000) * 1000 AS b,
       nullif(n * 13 % 801 - 400, 7) / 8::float8 AS f, (nullif(n * 53 % 2001 - 1000, 9) / 40.0)::numeric(8,3) AS m,
       CASE WHEN n % 3 > 0 THEN (n % 50 / 4.0)::numeric(6,2) END AS price, nullif(n % 3, 2)::bool AS flag,
       timestamptz '2025-10-25 00:00+00' + nullif(n, 11) * interval '2:23:07.654321' AS tz,
       timestamp '1969-11-01' + n * interval '11:13:17.000501' AS ts, date '1999-11-20' + n AS d,
       (ARRAY['/api/v1/Orders/', 'a//b', '', 'Cache MISS ', NULL, 'aaaa', 'x_%y'])[1 + n % 7] || n % 500 AS t,
       (ARRAY['', 'INFO', 'Warn', NULL])[1 + n % 4]::varchar(9) AS level
FROM generate_series(1, 1500) n;
CREATE TABLE odd AS TABLE plain;
UPDATE odd SET s = -32768, i = -2147483648, b = -9223372036854775808 WHERE id = 150;
UPDATE odd SET f = (ARRAY['NaN', 'Infinity', '-0', '1e300', '2147483647.5']::float8[])[id / 100 - 1] WHERE id IN (250, 350, 450, 550, 650);
UPDATE odd SET m = 'NaN' WHERE id = 750;
UPDATE odd SET tz = 'infinity', ts = '-infinity', d = 'infinity' WHERE id = 850;
UPDATE odd SET tz = '4713-01-01 BC', ts = '294276-12-31', d = '5000000-01-01' WHERE id = 950;
UPDATE odd SET tz = '1883-11-18 16:59:59+00', ts = '0100-01-01', d = '0200-01-01' WHERE id = 1050;
UPDATE odd SET t = U&'\00c4/\212a\00df/\0130 cache mi\017fs/\4e2d' WHERE id = 1150;
CREATE TABLE ordered AS SELECT * FROM odd ORDER BY id;
DROP TABLE odd;
ALTER TABLE ordered RENAME TO odd;
CALL twin('plain', '[]', 400);
CALL twin('odd', '[]', 100);

CREATE FUNCTION outcome(schema text, query text) RETURNS text LANGUAGE plpgsql SET search_path = heap, public AS $$
BEGIN
    RETURN CASE schema WHEN 'heap' THEN on_heap(query) ELSE on_zoned(query) END;
EXCEPTION WHEN data_exception OR feature_not_supported THEN
    RETURN 'fails';
END $$;

-- Returns the expressions that fail on "plain" or need the executor there.  A mismatch is an error.
CREATE FUNCTION try(VARIADIC expressions text[]) RETURNS TABLE (expression text, remark text) LANGUAGE plpgsql AS $$
DECLARE
    query text;
BEGIN
    FOREACH expression IN ARRAY expressions LOOP
        FOR query IN SELECT format('SELECT id, %s FROM odd WHERE id BETWEEN %s AND %s GROUP BY 1, 2', expression, n + 1, n + 100)
                     FROM generate_series(100, 1100, 100) n
                     UNION ALL SELECT format('SELECT id, %s FROM plain GROUP BY 1, 2', expression) LOOP
            IF outcome('heap', query) <> outcome('zoned', query) THEN
                RAISE '%: heap "%", zoned "%"', query, left(outcome('heap', query), 200), left(outcome('zoned', query), 200);
            END IF;
        END LOOP;
        remark := CASE WHEN outcome('heap', query) = 'fails' THEN 'fails'
                       WHEN shape(explain_json(query, 'COSTS OFF')) NOT LIKE '%Aggregating%' THEN 'not in the scan'
                       WHEN counter('Evaluated Singly', query) > 0 THEN 'by row' END;
        IF remark IS NOT NULL THEN RETURN NEXT; END IF;
    END LOOP;
END $$;

-- Groups are dear without the scan's help, so that it always gives it.
SET cpu_operator_cost = 0.5;
SET cpu_tuple_cost = 0;
SET jit = off;

-- Choices.  A branch that no row takes raises no error.
SELECT * FROM try('CASE WHEN i > 0 THEN s WHEN f < 0 THEN i END', $$CASE level WHEN 'INFO' THEN t WHEN '' THEN 'none' ELSE level END$$,
    'CASE s WHEN 1::int8 THEN 1.5 WHEN 2 THEN m ELSE price END', 'CASE WHEN s <> 0 THEN i / s ELSE -1 END', 'CASE WHEN s >= 0 THEN i / s END',
    'CASE WHEN flag THEN i > 0 ELSE f > 0 END', $$CASE WHEN id < 0 THEN t::int ELSE 0 END$$, 'CASE WHEN s = 0 THEN 0 WHEN 100 / s > 9 THEN 1 END',
    'coalesce(i, s, 0)', 'coalesce(price, 0)', 'coalesce(price, m, 0) * 1.2 + 1', '-coalesce(price, 0.5)', 'coalesce(id, i / 0)', $$coalesce(t, level, '')$$,
    'nullif(s, 0)', $$nullif(level, '')$$, 'nullif(f, 0)', 'nullif(price, 1)', 'i / nullif(s, 0)',
    'greatest(i, s, 0)', 'least(f, 0, -f)', 'greatest(price, m, 1)', $$least(tz, '2026-01-01')$$, 'greatest(t, level)');

-- Comparisons between columns.
SELECT * FROM try(VARIADIC ARRAY(SELECT format(pair, operator) FROM unnest('{<,<=,=,<>,>=,>}'::text[]) operator,
    unnest(ARRAY['s %s i', 'f %s -f', 'f %s s', 'price %s m', 'coalesce(price, 0) %s s', '(left(t, 0) COLLATE "C") %s level', 'flag %s (i > 0)']) pair));
SELECT * FROM try('t = level', 'd < ts', 'NOT (s < i OR f > s)');

-- Signs, rounding and casts.
SELECT * FROM try(VARIADIC ARRAY(SELECT format(call, x) FROM unnest('{s,i,b,f,m}'::text[]) x,
    unnest(ARRAY['-%s', 'abs(%s)', 'sign(%s)', 'floor(%s)', 'ceil(%s)', 'round(%s)', 'trunc(%s)', '%s::int4', '%s::int8', '%s::float8']) call));
SELECT * FROM try('i::int2', 'b::int2', 'round(m, 1)', 'round(m, 5)', 'trunc(m, 2)', 'round(m, -1)', 'm::numeric(3,1)', 'm::numeric(2,1)', 'm % 0.7', 'flag::int',
    'floor(m / 0.7)', 'ceil(m / 5)', 'round(m / 0.05)', 'trunc(m / 3)', 'floor(m / -3)', 'floor(m / s)', 'floor(f / 50) * 50', 'b * 10000000000000', 'f::numeric');

-- A float that is rounded as a numeric: on a half that it holds exactly or not, and next to one.
SELECT * FROM try('round(f::numeric, 2)', 'round((i / 200::float8)::numeric, 2)', 'trunc((i / 100::float8)::numeric, 2)', 'round(f::numeric, -1)',
    'round((f / 7)::numeric, 6)', 'f::numeric(4,1)', 'f::numeric(2,1)', 'round((i * 0.005::float8)::numeric, 2)', 'trunc((i * 0.1::float8)::numeric, 1)');

-- Times.
SELECT * FROM try(VARIADIC ARRAY(SELECT format(call, unit) FROM unnest(ARRAY['extract(%s FROM tz)', 'extract(%s FROM ts)', $$date_part('%s', tz)$$]) call,
    unnest('{epoch,microseconds,milliseconds,second,minute,hour,day,dow,isodow,doy,week,month,quarter,year,isoyear,decade,century,millennium}'::text[]) unit));
SELECT * FROM try('extract(dow FROM d)', 'extract(epoch FROM d)', 'extract(hour FROM d)', 'extract(timezone FROM tz)', $$date_part('HOURS', ts)$$, $$date_part('moon', ts)$$,
    $$extract(hour FROM tz AT TIME ZONE 'Asia/Kathmandu')$$, $$tz AT TIME ZONE 'EST'$$, 'floor(extract(epoch FROM tz) / 300) * 300',
    $$date_trunc('week', tz)$$, $$date_trunc('millennium', ts)$$, $$date_trunc('moon', tz)$$, $$date_bin('7 min', tz, '2001-01-01')$$, 'tz::date');

-- Strings.
SELECT * FROM try(VARIADIC ARRAY(SELECT format(call, n) FROM unnest('{-99,-2,0,1,3,2147483647}'::int[]) n,
    unnest(ARRAY['left(t, %s)', 'right(t, %s)', 'substr(t, %s)', 'substring(t FROM %s FOR 4)', 'substr(t, -1, %s)', $$split_part(t, '/', %s)$$, $$split_part(t, 'aa', %s)$$]) call));
SELECT * FROM try('length(t)', 'octet_length(t)', 'length(level)', $$position('/' IN t)$$, $$strpos(t, 'cache')$$, $$strpos(t, '')$$, 'lower(t)', 'upper(t)', 'lower(left(t, 3))',
    $$t ILIKE '%cache miss%'$$, $$t NOT ILIKE '/API%s/1_'$$, $$t ILIKE 'X\_\%%'$$, $$t ILIKE '%k%'$$, $$level ILIKE 'warn'$$, $$t ILIKE 'a\'$$, $$lower(t COLLATE "C")$$);

-- A sum displays the digits of its longest term.
SELECT query, answer FROM ask('SELECT sum(coalesce(price, 0) * 1.2), avg(coalesce(price, 1)) FROM plain',
    'SELECT id % 3, sum(coalesce(price, 0)), max(coalesce(price, 99)) FROM plain GROUP BY 1',
    'SELECT id % 3, sum(CASE WHEN id % 3 = 1 THEN m WHEN id > 700 THEN 0.5 ELSE 1 END) FROM odd GROUP BY 1');

-- As conditions, they run on vectors too.
SELECT c, count, counter('Evaluated Singly', 'SELECT * FROM plain WHERE ' || c)
FROM unnest(ARRAY['f * 2 > s', 'coalesce(flag, true)', $$lower(level) = 'info'$$, $$NOT t ILIKE '%MISS%'$$, 'extract(hour FROM tz) IN (1, 2)',
                  'greatest(s, i) IS DISTINCT FROM 5', $$md5(level) < '8'$$]) c, count_where('plain', c);

-- The variance and its kin are computed in the scan.  Only their last digits may differ.
SELECT call, answer, shape(explain_json(query, 'COSTS OFF'))
FROM unnest(ARRAY['stddev(f)', 'var_pop(f::float4)', 'avg(f) + variance(f)', 'stddev_pop(f + 1e9)', 'var_samp(i)', 'stddev(m)', 'corr(f, s)', 'covar_samp(i, f)', 'regr_slope(f, id)',
                  'regr_intercept(f, id)', 'regr_count(f, i)', 'regr_avgx(f, i) FILTER (WHERE flag)', 'corr(f, 1)', 'bit_xor(b)']) call,
     format('SELECT id %% 2, round((%s)::numeric, 5) FROM plain GROUP BY 1', call) AS q(query), ask(q.query) AS a(asked, answer);
SELECT answer FROM ask('SELECT id / 100, round(stddev(f)::numeric, 5), round(corr(s, f)::numeric, 5) FROM odd WHERE id BETWEEN 200 AND 499 GROUP BY 1',
    'SELECT stddev(f), corr(f, s), regr_count(f, s) FROM odd WHERE id < 0');
SELECT outcome('zoned', 'SELECT stddev(f) FROM odd WHERE id BETWEEN 500 AND 599'), outcome('heap', 'SELECT stddev(f) FROM odd WHERE id BETWEEN 500 AND 599');
CALL drop_twins();
