-- Which conditions prune.  The table has 10,000 rows in zones of 100, and its columns rise with k.
-- So 9900 rows pruned means that one zone was read, and 0 that the maps were of no use.
CREATE DOMAIN label AS text;
CREATE TYPE stage AS ENUM ('new', 'paid', 'done');
CREATE TABLE c AS
SELECT k,
       k::int8 AS big,
       (k / 4.0)::numeric(10,2) AS n,
       k / 4.0::float8 AS f,
       k > 9000 AS flag,
       nullif(k / 100, 3) AS holes,
       p::varchar(8) AS v,
       p::char(8) AS ch,
       p::label AS d,
       p COLLATE libc AS l,
       p COLLATE icu AS i,
       p || repeat('x', 200) COLLATE "C" AS long,
       date '2000-01-01' + k AS day,
       timestamp '2024-01-01' + k * interval '1 hour' AS local,
       timestamptz '2024-01-01 00:00+00' + k * interval '1 hour' AS ts,
       (enum_range(NULL::stage))[1 + k / 4000] AS stage,
       '10.0.0.0'::inet + k AS address
FROM generate_series(0, 9999) k, lpad(k::text, 5, '0') p;
CALL twin('c', '[{"zone_len": 100, "aggregates": ["min", "max", "null_count"]},
                 {"zone_len": 100, "aggregates": ["bloom"], "columns": ["stage"]}]',
          chunk_rows => 1000);

-- Comparisons and ranges.
SELECT * FROM count_where('c',
    'k = 5',
    '5 > k',
    'k BETWEEN 150 AND 249',
    'k NOT BETWEEN 100 AND 9899',
    'k <> 5');

-- Lists and arrays.  The planner drops the scan for "k = NULL", so nothing is left to prune.
SELECT * FROM count_where('c',
    'k IN (5, 9000)',
    'k IN (5, NULL)',
    'k = NULL::int',
    $$k < ALL ('{150,250}')$$,
    $$k >= ANY ('{9950,20000}')$$);

-- "holes" is the number of the zone, but null in zone 3.
SELECT * FROM count_where('c',
    'holes NOT IN (0, 1, 2)',
    'holes IS NULL',
    'holes IS NOT DISTINCT FROM 4',
    'holes IS DISTINCT FROM 4');

-- NOT, AND, OR and a row comparison.
SELECT * FROM count_where('c',
    'NOT (k >= 100 AND k < 9900)',
    '(k < 100 OR k > 9900) AND n < 10',
    '(k, big) > (9950, 0)');

-- A Boolean column, which is true only in the last 10 zones.
SELECT * FROM count_where('c',
    'flag',
    'NOT flag',
    'flag IS TRUE',
    'flag IS NOT FALSE',
    'flag IS UNKNOWN');

-- Bounds say nothing about arithmetic on a column, or about two columns compared.
SELECT * FROM count_where('c',
    'k + 1 = 5',
    'k = big');

-- Numbers compared with numbers of another type.
SELECT * FROM count_where('c',
    'k = 5::int8',
    'big = 5::int2',
    'k < 5.5',
    'big > 9950::float8',
    'k::int8 = 5',
    'n = 1.25',
    'n < 2',
    'n > 2499.123456789',
    'f = 1.25',
    'f < 2');

-- Dates and times compared with another type.
SELECT * FROM count_where('c',
    $$day < timestamp '2000-01-03 12:00'$$,
    $$ts >= date '2025-02-20'$$,
    $$ts::date = '2024-02-01'$$,
    $$local < timestamptz '2024-01-02 00:00+00'$$);

-- An enum has no bounds, so only equality prunes, by the Bloom filter.  An inet has bounds.
SELECT * FROM count_where('c',
    $$stage = 'done'$$,
    $$stage > 'paid'$$,
    $$address = '10.0.1.1'$$);

-- Clock changes.  Two local times map to the first instant, and the second day has 25 hours.
SET TimeZone = 'America/New_York';
SELECT * FROM count_where('c',
    $$local = timestamptz '2024-03-10 07:00+00'$$,
    $$ts::date = '2024-11-03'$$);
RESET TimeZone;

-- Strings: varchar, char(n), a domain, and the collations libc and icu.
SELECT * FROM count_where('c',
    $$v = '00005'$$,
    $$v IN ('00005', '09000')$$,
    $$ch = '00005'$$,
    $$ch < '00100'$$,
    $$d = '00005'$$,
    $$l = '00005'$$,
    $$l < '00100'$$,
    $$i = '00005'$$,
    $$i >= '09900'$$,
    $$v = '00005'::name$$,
    $$i ~<~ '00100'$$);

-- Values so long that their bounds are cut short.
SELECT * FROM count_where('c',
    $$long < '00100'$$,
    $$long = '00005' || repeat('x', 200)$$);

-- Prefixes prune.  A pattern that starts with a wildcard does not.
SELECT * FROM count_where('c',
    $$v LIKE '001%'$$,
    $$i LIKE '001_5'$$,
    $$v NOT LIKE '00%'$$,
    $$starts_with(l, '0012')$$,
    $$d ^@ '0012'$$,
    $$v LIKE ANY ('{001%,099%}')$$,
    $$v LIKE '%001'$$);

-- Arguments that are known only when the query runs.
SELECT * FROM count_where('c',
    'k = (SELECT 5)',
    'k = ANY (ARRAY(SELECT generate_series(5, 7)))',
    $$ts > now() - (now() - '2025-02-20 00:00+00') + interval '0'$$,
    $$k = length(current_setting('block_size'))$$);

-- A condition still prunes beside one that cannot.  The first becomes a join that scans the table
-- twice, and so prunes 9900 rows twice.
SELECT * FROM count_where('c',
    'k < 100 AND k IN (SELECT 5 UNION SELECT 7)',
    'k < 100 AND k NOT IN (SELECT 5 UNION SELECT 7)',
    'k < 100 AND random() >= 0');

-- The parameters of a generic plan.
SET plan_cache_mode = force_generic_plan;
PREPARE by_key (int) AS SELECT k FROM zoned.c WHERE k = $1;
PREPARE by_text (varchar) AS SELECT k FROM zoned.c WHERE v = $1;
PREPARE by_list (int[]) AS SELECT k FROM zoned.c WHERE k = ANY ($1);
PREPARE optional (int) AS SELECT k FROM zoned.c WHERE $1 = 0 OR k = 1000 / $1;
CREATE FUNCTION executed(command text, OUT zones_read bigint, OUT empty bool) LANGUAGE sql AS $$
    SELECT 100 - counter('Rows Pruned', command) / 100,
           explain_json(command) ->> 'Actual Rows' ~ '^0'
$$;
SELECT * FROM executed($$EXECUTE by_key(5)$$);
SELECT * FROM executed($$EXECUTE by_key(NULL)$$);
SELECT * FROM executed($$EXECUTE by_text('00005')$$);
SELECT * FROM executed($$EXECUTE by_list('{5,9000}')$$);

-- With 0, every row matches, and the division by zero must not be raised.
SELECT * FROM executed($$EXECUTE optional(0)$$);
SELECT * FROM executed($$EXECUTE optional(2)$$);
RESET plan_cache_mode;

-- Lists of 10,000 values.  Those of the first end at 1000, which is in the eleventh zone.
SELECT count, pruned
FROM count_where('c', (SELECT format('k IN (%s)', string_agg((i * 3 - 29000)::text, ','))
                       FROM generate_series(1, 10000) i));
SELECT count, pruned
FROM count_where('c', (SELECT format('v NOT IN (%s)', string_agg(quote_literal(padded), ','))
                       FROM generate_series(5, 10004) i, lpad(i::text, 5, '0') padded));

-- Conditions reach the scan through a view, and through a partitioned parent.
CREATE VIEW zoned.c_view AS SELECT k AS key, v FROM zoned.c;
CREATE TABLE zoned.c_parent (k int) PARTITION BY RANGE (k);
CREATE FOREIGN TABLE zoned.c_part PARTITION OF zoned.c_parent FOR VALUES FROM (0) TO (10000)
    SERVER zoned OPTIONS (file 'c.zoned');
SELECT on_zoned(query) AS answer, counter('Zones Pruned', query) AS zones_pruned
FROM (VALUES ('SELECT * FROM c_view WHERE key = 5')) v(query);
SELECT on_zoned(query) AS answer, counter('Zones Pruned', query) AS zones_pruned
FROM (VALUES ('SELECT * FROM c_parent WHERE k = 5')) v(query);

-- Under a case-insensitive collation, strings with different bytes can be equal.  "abc" and "ABC"
-- must both match, and be one group.  The block is skipped on a build without ICU.
SET client_min_messages = warning;
DO $$
BEGIN
    CREATE COLLATION any_case
        (provider = icu, locale = 'und@colStrength=secondary', deterministic = false);
    CREATE TABLE folded AS
    SELECT s COLLATE any_case, s AS plain FROM unnest('{abc,ABC,abd,Zed}'::text[]) s;
    CALL twin('folded', one_map(1, 'min', 'max', 'bloom', 'set'));

    ASSERT (SELECT count = 2 AND pruned = 2 FROM count_where('folded', $q$s = 'Abc'$q$));
    ASSERT (SELECT count = 2 AND pruned = 2
            FROM count_where('folded', $q$plain = 'Abc' COLLATE any_case$q$));
    ASSERT (SELECT answer FROM ask('SELECT count(*) FROM folded GROUP BY s')) = '1; 1; 2';
EXCEPTION WHEN feature_not_supported THEN
END $$;
