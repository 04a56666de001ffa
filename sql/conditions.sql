-- Pruning for the SQL that people and drivers send.  Zones have 100 of the 10,000 rows.
CREATE DOMAIN label AS text;
CREATE TYPE stage AS ENUM ('new', 'paid', 'done');
CREATE TABLE c AS
SELECT k, k::int8 AS big, (k / 4.0)::numeric(10,2) AS n, k / 4.0::float8 AS f, k > 9000 AS flag, nullif(k / 100, 3) AS holes,
       p::varchar(8) AS v, p::char(8) AS ch, p::label AS d, p COLLATE libc AS l, p COLLATE icu AS i, p || repeat('x', 200) COLLATE "C" AS long,
       date '2000-01-01' + k AS day, timestamp '2024-01-01' + k * interval '1 hour' AS local,
       timestamptz '2024-01-01 00:00+00' + k * interval '1 hour' AS ts,
       (enum_range(NULL::stage))[1 + k / 4000] AS stage, '10.0.0.0'::inet + k AS address
FROM generate_series(0, 9999) k, lpad(k::text, 5, '0') p;
CALL twin('c', '[{"zone_len": 100, "aggregates": ["min", "max", "null_count"]},
                 {"zone_len": 100, "aggregates": ["bloom"], "columns": ["stage"]}]', 1000);

SELECT * FROM count_where('c', 'k = 5', '5 > k', 'k BETWEEN 150 AND 249', 'k NOT BETWEEN 100 AND 9899', 'k <> 5',
    'k IN (5, 9000)', 'k IN (5, NULL)', 'k = NULL::int', $$k < ALL ('{150,250}')$$, $$k >= ANY ('{9950,20000}')$$,
    'holes NOT IN (0, 1, 2)', 'holes IS NULL', 'holes IS NOT DISTINCT FROM 4', 'holes IS DISTINCT FROM 4',
    'NOT (k >= 100 AND k < 9900)', '(k < 100 OR k > 9900) AND n < 10', '(k, big) > (9950, 0)',
    'flag', 'NOT flag', 'flag IS TRUE', 'flag IS NOT FALSE', 'flag IS UNKNOWN', 'k + 1 = 5', 'k = big');

-- Across types.
SELECT * FROM count_where('c', 'k = 5::int8', 'big = 5::int2', 'k < 5.5', 'big > 9950::float8', 'k::int8 = 5', 'n = 1.25', 'n < 2',
    'n > 2499.123456789', 'f = 1.25', 'f < 2', $$day < timestamp '2000-01-03 12:00'$$, $$ts >= date '2025-02-20'$$,
    $$ts::date = '2024-02-01'$$, $$local < timestamptz '2024-01-02 00:00+00'$$, $$stage = 'done'$$, $$stage > 'paid'$$,
    $$address = '10.0.1.1'$$);
SET TimeZone = 'America/New_York';
SELECT * FROM count_where('c', $$local = timestamptz '2024-03-10 07:00+00'$$, $$ts::date = '2024-11-03'$$);
RESET TimeZone;

-- Strings.
SELECT * FROM count_where('c', $$v = '00005'$$, $$v IN ('00005', '09000')$$, $$ch = '00005'$$, $$ch < '00100'$$, $$d = '00005'$$,
    $$l = '00005'$$, $$l < '00100'$$, $$i = '00005'$$, $$i >= '09900'$$, $$v = '00005'::name$$, $$i ~<~ '00100'$$,
    $$long < '00100'$$, $$long = '00005' || repeat('x', 200)$$, $$v LIKE '001%'$$, $$i LIKE '001_5'$$, $$v NOT LIKE '00%'$$,
    $$starts_with(l, '0012')$$, $$d ^@ '0012'$$, $$v LIKE ANY ('{001%,099%}')$$, $$v LIKE '%001'$$);

-- Arguments that only the executor knows.
SELECT * FROM count_where('c', 'k = (SELECT 5)', 'k = ANY (ARRAY(SELECT generate_series(5, 7)))',
    $$ts > now() - (now() - '2025-02-20 00:00+00') + interval '0'$$, $$k = length(current_setting('block_size'))$$,
    'k < 100 AND k IN (SELECT 5 UNION SELECT 7)', 'k < 100 AND k NOT IN (SELECT 5 UNION SELECT 7)', 'k < 100 AND random() >= 0');
SET plan_cache_mode = force_generic_plan;
PREPARE by_key (int) AS SELECT k FROM zoned.c WHERE k = $1;
PREPARE by_text (varchar) AS SELECT k FROM zoned.c WHERE v = $1;
PREPARE by_list (int[]) AS SELECT k FROM zoned.c WHERE k = ANY ($1);
PREPARE optional (int) AS SELECT k FROM zoned.c WHERE $1 = 0 OR k = 1000 / $1;
SELECT q, 100 - counter('Rows Pruned', q) / 100 AS zones_read, explain_json(q) ->> 'Actual Rows' ~ '^0' AS empty
FROM unnest(ARRAY['EXECUTE by_key(5)', 'EXECUTE by_key(NULL)', $$EXECUTE by_text('00005')$$, $$EXECUTE by_list('{5,9000}')$$,
                  'EXECUTE optional(0)', 'EXECUTE optional(2)']) q;
RESET plan_cache_mode;

-- Long lists.
SELECT count, pruned FROM count_where('c', (SELECT format('k IN (%s)', string_agg((i * 3 - 29000)::text, ',')) FROM generate_series(1, 10000) i),
                                           (SELECT format('v NOT IN (%s)', string_agg(quote_literal(lpad(i::text, 5, '0')), ',')) FROM generate_series(5, 10004) i));

-- Through a view and a partitioned parent.
CREATE VIEW zoned.c_view AS SELECT k AS key, v FROM zoned.c;
CREATE TABLE zoned.c_parent (k int) PARTITION BY RANGE (k);
CREATE FOREIGN TABLE zoned.c_part PARTITION OF zoned.c_parent FOR VALUES FROM (0) TO (10000) SERVER zoned OPTIONS (file 'c.zoned');
SELECT on_zoned(q), counter('Zones Pruned', q) FROM unnest(ARRAY['SELECT * FROM c_view WHERE key = 5', 'SELECT * FROM c_parent WHERE k = 5']) q;

-- Under a collation that makes unlike strings equal, bytes prove nothing.  Not every build has one.
SET client_min_messages = warning;
DO $$
BEGIN
    CREATE COLLATION any_case (provider = icu, locale = 'und@colStrength=secondary', deterministic = false);
    CREATE TABLE folded AS SELECT s COLLATE any_case, s AS plain FROM unnest('{abc,ABC,abd,Zed}'::text[]) s;
    CALL twin('folded', one_map(1, 'min', 'max', 'bloom', 'set'));
    ASSERT ARRAY(SELECT count || '/' || pruned FROM count_where('folded', $q$s = 'Abc'$q$, $q$plain = 'Abc' COLLATE any_case$q$)) = '{2/2,2/2}';
    ASSERT (SELECT answer FROM ask('SELECT count(*) FROM folded GROUP BY s')) = '1; 1; 2';
EXCEPTION WHEN feature_not_supported THEN
END $$;
