-- set and tokens.  Zones have 100 of the 2,000 rows, and most oddities are in one zone each.
CREATE TABLE s AS
SELECT k, CASE WHEN k = 150 THEN 'FATAL' WHEN k = 250 THEN NULL WHEN k >= 1900 THEN 'DEBUG' WHEN k % 2 = 0 THEN 'INFO' ELSE 'WARN' END AS level,
       CASE WHEN k = 350 THEN 503 WHEN k < 100 THEN k ELSE 200 END AS status,
       CASE k WHEN 450 THEN 'Segmentation fault in libimage' WHEN 550 THEN 'größe überschritten' WHEN 650 THEN NULL ELSE 'request ' || k % 10 || ' done' END AS message,
       jsonb_build_object('user', CASE k WHEN 750 THEN 'rare' ELSE 'common' END, 'n', k / 100) || CASE k WHEN 850 THEN '{"error": {"code": 7}}' ELSE '{}' END::jsonb AS j,
       CASE k WHEN 950 THEN '{rare,a}' WHEN 1050 THEN '{}' WHEN 1150 THEN '{NULL}' ELSE '{a,b}' END::text[] AS tags,
       to_tsvector('simple', CASE k WHEN 1250 THEN 'quick brown fox' WHEN 1350 THEN '' ELSE 'lazy dog' END) AS words
FROM generate_series(0, 1999) k;

CALL twin('s', '[{"zone_len": 100, "aggregates": [{"fn": "set", "max_values": 8}], "columns": ["level", "status"]}]');
SELECT zone, set FROM zoned_zones('s.zoned', 'map1', 'level') WHERE zone IN (1, 2, 19)
UNION ALL SELECT zone, set FROM zoned_zones('s.zoned', 'map1', 'status') WHERE zone IN (0, 3);
SELECT * FROM count_where('s', $$level = 'FATAL'$$, $$level = 'ERROR'$$, $$level <> 'DEBUG'$$, $$level IN ('FATAL', 'DEBUG')$$,
    $$level NOT IN ('INFO', 'WARN')$$, 'level IS NULL', $$level LIKE '%AT%'$$, $$lower(level) = 'fatal'$$, $$level ~* '^f'$$,
    $$coalesce(level, '') = ''$$, 'status >= 500', 'status / 100 = 5', $$status::text LIKE '5__'$$, 'status <> 0 AND 1000 / status = 1');

-- It also proves that every row matches.
SELECT answer, counter('Zones Answered', query) FROM ask($$SELECT count(*) FROM s WHERE level IN ('INFO', 'WARN')$$);

CALL twin('s', '[{"zone_len": 100, "aggregates": [{"fn": "tokens", "fpp": 0.00001}]}]');
SELECT columns FROM zoned_maps('s.zoned');
SELECT * FROM count_where('s', $$message LIKE '%tion fault%'$$, $$message ILIKE '%SEGMENTATION%'$$, $$message ~ 'fault in (lib|bin)'$$,
    $$message ~* 'überSCHR'$$, $$message LIKE '%ß%'$$, $$message LIKE '%'$$, $$message NOT LIKE '%fault%'$$, $$message LIKE '%no such%'$$,
    $$message ILIKE ANY ('{%fault%,%größe%}')$$, $$message % 'Segmentation fault'$$,
    $$j @> '{"user": "rare"}'$$, $$j @> '{"n": 3.0}'$$, $$j ? 'error'$$, $$j ?| '{error,other}'$$, $$j ?& '{}'$$, $$j @> '{}'$$,
    $$j @? '$.error.code ? (@ == 7)'$$, $$j @@ '$.user == "rare"'$$, $$NOT j @> '{"user": "common"}'$$, $$j ->> 'user' = 'rare'$$,
    $$tags @> '{rare}'$$, $$tags && '{rare,none}'$$, $$'rare' = ANY (tags)$$, $$NOT 'a' = ANY (tags)$$, $$tags <@ '{rare}'$$, $$tags @> '{}'$$,
    $$tags = '{}'$$, $$tags = '{NULL}'$$, $$tags && '{}'$$,
    $$words @@ 'fox'$$, $$words @@ 'quick <-> brown'$$, $$words @@ '!dog'$$, $$words @@ 'fox & !cat'$$, $$words @@ 'fo:*'$$, $$'fox | cat'::tsquery @@ words$$);

CALL twin('s', '[{"zone_len": 100, "aggregates": [{"fn": "tokens", "opclass": "jsonb_path_ops"}]}]');
SELECT * FROM count_where('s', $$j @> '{"error": {"code": 7}}'$$, $$j ? 'error'$$);

-- pg_trgm reads a regular expression without regard to case.  That loses rows where the expression
-- turns case back on, or names letters that must not match.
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
    $$t ~ '\m[^a-z0-9_]ATAL|panic' COLLATE "C"$$,
    $$t ~* '(?![0-9])FATAL|panic'$$,
    $$t ~ '(FATAL|panic)'$$,
    $$t ~ '(?i)(fatal|panic)'$$,
    $$t ~ 'got [^ ]+ error'$$);

-- Without pg_trgm, writing is an error and reading only prunes less.
CALL twin('s', '[{"zone_len": 100, "aggregates": ["tokens"], "columns": ["message"]}]');
BEGIN;
DROP EXTENSION pg_trgm;
SELECT * FROM count_where('s', $$message LIKE '%tion fault%'$$);
SELECT attempt($$CALL twin('s', '[{"aggregates": ["tokens"], "columns": ["message"]}]')$$, $$SELECT zoned_verify('s.zoned')$$);
ROLLBACK;

-- False positives stay within 1.5 times fpp.  Every key is absent, and 40,000 zones are probed.
CREATE TABLE fp AS SELECT k * 2 AS k, ARRAY[k * 2] AS a FROM generate_series(1, 200000) k;
CREATE FUNCTION false_positives(fn text, fpp float8, condition text) RETURNS float8 LANGUAGE plpgsql AS $$
BEGIN
    CALL twin('fp', format('[{"zone_len": 1000, "aggregates": [{"fn": "%s", "fpp": %s}]}]', fn, fpp)::jsonb);
    RETURN 1 - counter('Zones Pruned', format('SELECT (SELECT count(*) FROM fp WHERE %s) FROM generate_series(1001, 1399, 2) x', condition)) / 40000.0;
END $$;
SELECT fn, fpp, false_positives(fn, fpp, condition) / fpp BETWEEN 0.3 AND 1.5 AS as_configured
FROM (VALUES ('bloom', 0.05, 'k = x'), ('bloom', 0.01, 'k = x'), ('bloom', 0.002, 'k = x'), ('tokens', 0.01, 'a @> ARRAY[x]')) v(fn, fpp, condition);
