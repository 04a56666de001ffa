-- The statistics "set", a zone's distinct values, and "tokens", a Bloom filter of their GIN keys.
-- The table has 2,000 rows in zones of 100.  Most rare values are in one row, so a lookup that
-- prunes 1900 rows has read only that row's zone.
CREATE TABLE s AS
SELECT k,
       CASE WHEN k = 150 THEN 'FATAL'
            WHEN k = 250 THEN NULL
            WHEN k >= 1900 THEN 'DEBUG'
            WHEN k % 2 = 0 THEN 'INFO'
            ELSE 'WARN' END AS level,
       CASE WHEN k = 350 THEN 503 WHEN k < 100 THEN k ELSE 200 END AS status,
       CASE k
            WHEN 450 THEN 'Segmentation fault in libimage'
            WHEN 550 THEN 'größe überschritten'
            WHEN 650 THEN NULL
            ELSE 'request ' || k % 10 || ' done' END AS message,
       jsonb_build_object('user', CASE k WHEN 750 THEN 'rare' ELSE 'common' END, 'n', k / 100)
           || CASE k WHEN 850 THEN '{"error": {"code": 7}}' ELSE '{}' END::jsonb AS j,
       CASE k
            WHEN 950 THEN '{rare,a}'
            WHEN 1050 THEN '{}'
            WHEN 1150 THEN '{NULL}'
            ELSE '{a,b}' END::text[] AS tags,
       to_tsvector(
           'simple',
           CASE k WHEN 1250 THEN 'quick brown fox' WHEN 1350 THEN '' ELSE 'lazy dog' END) AS words
FROM generate_series(0, 1999) k;

-- A set lists a zone's values, nulls included.  Zone 0 has no set of statuses, because it has more
-- of them than max_values.
CALL twin('s', '[{"zone_len": 100, "aggregates": [{"fn": "set", "max_values": 8}],
                  "columns": ["level", "status"]}]');
SELECT zone, set FROM zoned_zones('s.zoned', 'map1', 'level') WHERE zone IN (1, 2, 19)
UNION ALL SELECT zone, set FROM zoned_zones('s.zoned', 'map1', 'status') WHERE zone IN (0, 3);

-- Comparisons prune by sets.
SELECT * FROM count_where('s',
    $$level = 'FATAL'$$,
    $$level = 'ERROR'$$,
    $$level <> 'DEBUG'$$,
    $$level IN ('FATAL', 'DEBUG')$$,
    $$level NOT IN ('INFO', 'WARN')$$,
    'level IS NULL');

-- So does any expression of one column, since it can be tried on each value.
SELECT * FROM count_where('s',
    $$level LIKE '%AT%'$$,
    $$lower(level) = 'fatal'$$,
    $$level ~* '^f'$$,
    $$coalesce(level, '') = ''$$);

-- Zone 0 has no set of statuses, so it is always read.  A division that could fail prunes nothing.
SELECT * FROM count_where('s',
    'status >= 500',
    'status / 100 = 5',
    $$status::text LIKE '5__'$$,
    'status <> 0 AND 1000 / status = 1');

-- A set can also prove that every row matches.  All but 3 of the 20 zones are counted unread.
SELECT answer, counter('Zones Answered', query)
FROM ask($$SELECT count(*) FROM s WHERE level IN ('INFO', 'WARN')$$);

-- Tokens suit text, jsonb, arrays and tsvector.
CALL twin('s', '[{"zone_len": 100, "aggregates": [{"fn": "tokens", "fpp": 0.00001}]}]');
SELECT columns FROM zoned_maps('s.zoned');

-- Text, by trigrams.  A pattern without a trigram, a negation and a similarity prune nothing.
SELECT * FROM count_where('s',
    $$message LIKE '%tion fault%'$$,
    $$message ILIKE '%SEGMENTATION%'$$,
    $$message ~ 'fault in (lib|bin)'$$,
    $$message ~* 'überSCHR'$$,
    $$message LIKE '%ß%'$$,
    $$message LIKE '%'$$,
    $$message NOT LIKE '%fault%'$$,
    $$message LIKE '%no such%'$$,
    $$message ILIKE ANY ('{%fault%,%größe%}')$$,
    $$message % 'Segmentation fault'$$);

-- jsonb, by its keys and values.
SELECT * FROM count_where('s',
    $$j @> '{"user": "rare"}'$$,
    $$j @> '{"n": 3.0}'$$,
    $$j ? 'error'$$,
    $$j ?| '{error,other}'$$,
    $$j ?& '{}'$$,
    $$j @> '{}'$$,
    $$j @? '$.error.code ? (@ == 7)'$$,
    $$j @@ '$.user == "rare"'$$,
    $$NOT j @> '{"user": "common"}'$$,
    $$j ->> 'user' = 'rare'$$);

-- Arrays, by their elements.
SELECT * FROM count_where('s',
    $$tags @> '{rare}'$$,
    $$tags && '{rare,none}'$$,
    $$'rare' = ANY (tags)$$,
    $$NOT 'a' = ANY (tags)$$,
    $$tags <@ '{rare}'$$,
    $$tags @> '{}'$$,
    $$tags = '{}'$$,
    $$tags = '{NULL}'$$,
    $$tags && '{}'$$);

-- tsvector, by its lexemes.  A negation or a prefix alone prunes nothing.
SELECT * FROM count_where('s',
    $$words @@ 'fox'$$,
    $$words @@ 'quick <-> brown'$$,
    $$words @@ '!dog'$$,
    $$words @@ 'fox & !cat'$$,
    $$words @@ 'fo:*'$$,
    $$'fox | cat'::tsquery @@ words$$);

-- jsonb_path_ops serves containment, but not the test for a key.
CALL twin(
    's', '[{"zone_len": 100, "aggregates": [{"fn": "tokens", "opclass": "jsonb_path_ops"}]}]');
SELECT * FROM count_where('s',
    $$j @> '{"error": {"code": 7}}'$$,
    $$j ? 'error'$$);

-- pg_trgm ignores case when it takes trigrams from a regular expression.  That would lose rows if
-- the expression turns case back on, or names letters that must not match.  These must not prune.
CREATE TABLE cased AS SELECT unnest(ARRAY['got FATAL error', 'all is well']) AS t;
CALL twin('cased', one_map(1, 'tokens'));
SELECT * FROM count_where('cased',
    $$t ~ '(?c)(FATAL|panic)'$$,
    $$t ~* '(?xc)(FATAL|panic)'$$,
    $$t ~ '***:(?c)(FATAL|panic)'$$,
    $$t ~ 'FA[^\Wt]AL' COLLATE "C"$$,
    $$t ~ '(?![a-z])FATAL|panic'$$,
    $$t ~ 'F(?<![a-z])ATAL|panic'$$,
    $$t ~ '(?=[^f])FATAL|panic'$$,
    $$t ~ '\m[^a-z0-9_]ATAL|panic' COLLATE "C"$$);

-- These are safe, and prune the other row.
SELECT * FROM count_where('cased',
    $$t ~* '(?![0-9])FATAL|panic'$$,
    $$t ~ '(FATAL|panic)'$$,
    $$t ~ '(?i)(fatal|panic)'$$,
    $$t ~ 'got [^ ]+ error'$$);

-- Without pg_trgm, writing trigrams is an error.  Reading only prunes less, and verifying skips
-- them.
CALL twin('s', '[{"zone_len": 100, "aggregates": ["tokens"], "columns": ["message"]}]');
BEGIN;
DROP EXTENSION pg_trgm;
SELECT * FROM count_where('s', $$message LIKE '%tion fault%'$$);
SELECT attempt($$CALL twin('s', '[{"aggregates": ["tokens"], "columns": ["message"]}]')$$);
SELECT attempt($$SELECT zoned_verify('s.zoned')$$);
ROLLBACK;

-- The rate of false positives is between 0.3 and 1.5 times fpp.  The keys are even and the probes
-- odd, so each zone that is not pruned is a false positive.  200 probes of 200 zones make 40,000.
CREATE TABLE fp AS SELECT k * 2 AS k, ARRAY[k * 2] AS a FROM generate_series(1, 200000) k;
CREATE FUNCTION as_configured(fn text, fpp float8, condition text)
RETURNS bool LANGUAGE plpgsql AS $$
DECLARE
    maps jsonb := format('[{"zone_len": 1000, "aggregates": [{"fn": "%s", "fpp": %s}]}]', fn, fpp);
    probes text := format('SELECT (SELECT count(*) FROM fp WHERE %s)
                           FROM generate_series(1001, 1399, 2) x', condition);
    rate float8;
BEGIN
    CALL twin('fp', maps);
    rate := 1 - counter('Zones Pruned', probes) / 40000.0;
    RETURN rate / fpp BETWEEN 0.3 AND 1.5;
END $$;
SELECT as_configured('bloom', 0.05, 'k = x');
SELECT as_configured('bloom', 0.01, 'k = x');
SELECT as_configured('bloom', 0.002, 'k = x');
SELECT as_configured('tokens', 0.01, 'a @> ARRAY[x]');

-- The first zone has as many tokens as rows, and the later ones have more.
CREATE TABLE heap.growing AS SELECT CASE WHEN n <= 100 THEN ARRAY[n] ELSE ARRAY[n, -n] END AS a FROM generate_series(1, 300) n;
CALL twin('growing', one_map(100, 'tokens'));
SELECT * FROM count_where('growing', 'a @> ARRAY[5]', 'a @> ARRAY[-250]');
