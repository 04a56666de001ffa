-- The statistic "locate", which lists the zones of each value or key.
\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on
\pset fieldsep ' | '
CALL drop_twins();
SET max_parallel_workers_per_gather = 0;

-- A map of locators.  Its rate of false positives is so low that the counts below are exact.
CREATE FUNCTION heap.locating(zone_len int, columns text[], key text DEFAULT NULL, max_share float8 DEFAULT 1)
RETURNS jsonb LANGUAGE sql
RETURN jsonb_build_array(jsonb_strip_nulls(jsonb_build_object(
    'zone_len', zone_len, 'columns', columns, 'key', key,
    'aggregates', jsonb_build_array(jsonb_build_object('fn', 'locate', 'fpp', 0.000001, 'max_share', max_share)))));

-- Each kind of type.  Multiplying by a prime scatters the values.  A null must not be taken for a zero.
CREATE TYPE heap.colour AS ENUM ('red', 'green', 'blue', 'unused');
CREATE TABLE kinds AS
SELECT n,
       nullif(k % 1000, 999) - 500 AS dense,
       CASE k WHEN 1 THEN -9223372036854775808 WHEN 2 THEN -9223372036854775807 WHEN 3 THEN 9223372036854775807
              WHEN 4 THEN NULL ELSE k * 1000000000000 END AS sparse,
       -9223372036854775808 + k AS lowest,
       -9223372036854775807 + k AS low,
       9223372036854775807 - k AS highest,
       CASE k WHEN 1 THEN '-0' WHEN 2 THEN 'NaN' WHEN 3 THEN -'NaN'::float8 WHEN 4 THEN 'Infinity'
              WHEN 5 THEN NULL ELSE k / 4::float8 END AS double,
       CASE k WHEN 1 THEN '-0' WHEN 2 THEN 'NaN' ELSE k / 4.0 END::float4 AS single,
       CASE k WHEN 1 THEN 10.00 WHEN 2 THEN 'NaN' WHEN 3 THEN 1e30 ELSE k END AS number,
       (k / 100.0)::numeric(8, 2) AS price,
       CASE k WHEN 1 THEN '' WHEN 2 THEN NULL WHEN 3 THEN repeat('long', 999) ELSE 'w' || k END AS word,
       ('c' || k)::char(8) AS padded,
       md5(k::text)::uuid AS trace,
       CASE k WHEN 7 THEN 'blue' WHEN 8 THEN 'green' WHEN 9 THEN NULL ELSE 'red' END::colour AS colour,
       date '2000-01-01' + k AS day,
       CASE k WHEN 1 THEN '{}' ELSE jsonb_build_object('user', 'u' || k) END AS doc,
       NULL::int AS nothing
FROM generate_series(0, 1999) n, CAST(n * 7919 % 2000 AS int) k;
SELECT ARRAY['dense', 'sparse', 'lowest', 'low', 'highest', 'double', 'single', 'number', 'price', 'word', 'padded',
             'trace', 'colour', 'day', $$doc->>'user'$$, 'nothing'] AS columns \gset
CALL twin('kinds', locating(1, :'columns'), chunk_rows => 500);
SELECT * FROM count_where('kinds',
    'dense = -500', 'dense = 498', 'dense = 499', 'dense = -501', 'dense = 4294967296', 'dense = 7::int2', 'dense = 0',
    'sparse = 5000000000000', 'sparse = 5000000000001', 'sparse = 9223372036854775807', 'sparse = 0',
    $$double = 0$$, $$double = '-0'$$, $$double = 'NaN'$$, $$double = 'Infinity'$$, 'double = 2.5', 'double = 2.6',
    'single = 0', $$single = 'NaN'$$, 'single = 2.5::float8', 'single = 2.5000000001::float8',
    'number = 10', 'number = 10.0000', $$number = 'NaN'$$, 'number = 1e30', 'price = 1.5', 'price = 1.505',
    $$word = 'w77'$$, $$word = 'W77'$$, $$word = ''$$, $$word = repeat('long', 999)$$,
    $$padded = 'c77'$$, $$padded = 'c77           '$$, $$trace = md5('77')::uuid$$, $$trace = md5('x')::uuid$$,
    $$colour = 'blue'$$, $$colour = 'unused'$$, $$day = '2000-02-01'$$, $$day = timestamp '2000-02-01'$$,
    $$doc ->> 'user' = 'u77'$$, $$doc @> '{"user": "u77"}'$$, 'nothing = 1');

-- The least bigint shares its code with the next one.  Neither may be taken for the other, or for a null.
SELECT * FROM count_where('kinds',
    'sparse = -9223372036854775808', 'sparse = -9223372036854775807',
    'lowest = -9223372036854775808', 'lowest = -9223372036854775807', 'lowest <> -9223372036854775807',
    'low = -9223372036854775808', 'low = -9223372036854775807',
    'highest = 9223372036854775807', 'highest = -9223372036854775808');

-- A row that is not listed is either different or null, which a negation must tell apart.
CREATE FUNCTION heap.connectives() RETURNS TABLE (condition text, count bigint, pruned bigint) LANGUAGE sql AS $f$
    SELECT * FROM count_where('kinds',
        'dense = 7', 'dense IN (7, 8, 7, 9999)', 'dense IN (7, NULL)', 'dense NOT IN (7, 8)', 'dense NOT IN (7, NULL)',
        'dense <> 7', '(dense = 7) IS NOT TRUE', '(dense = 7) IS NULL', 'dense IS NULL', 'dense BETWEEN 7 AND 9',
        $$word IN ('w7', 'w8', 'x')$$, $$word NOT IN ('w7', 'w8')$$, $$word <> 'w7'$$,
        $$dense = 7 OR word = 'w9'$$, $$dense = 7 OR word IS NULL$$, $$dense = 7 AND word = 'w507'$$,
        $$dense = 7 AND word = 'w8'$$, $$NOT (dense = 7 OR word = 'w9')$$, $$NOT (dense <> 7 AND word <> 'w9')$$)
$f$;
SELECT * FROM connectives();
CALL twin('kinds', locating(64, :'columns'), chunk_rows => 500);
SELECT * FROM connectives();
CALL twin('kinds', locating(NULL, :'columns'), chunk_by => 'n * n / 500000');
SELECT zone_len, zones FROM zoned_maps('kinds.zoned');
SELECT * FROM connectives() WHERE pruned > 0;

-- The same in a stored table, with deleted and hot rows.
CREATE TABLE zoned.stored_kinds (LIKE kinds) USING zoned;
CREATE TABLE stored_kinds AS TABLE kinds;
INSERT INTO zoned.stored_kinds TABLE kinds;
SELECT rows FROM zoned_archive('zoned.stored_kinds', maps => locating(1, :'columns'));
SELECT outcome FROM on_both('stored_kinds',
    $$DELETE FROM stored_kinds WHERE word = 'w507'$$, $$UPDATE stored_kinds SET dense = 8 WHERE dense = 9$$);
SELECT * FROM count_where('stored_kinds',
    'dense = 7', 'dense = 8', 'dense = 9', 'dense <> 7', $$double = 'NaN'$$, $$word IN ('w507', 'w509')$$,
    $$colour = 'blue'$$, $$doc ->> 'user' = 'u77'$$);
SELECT zoned_verify(file) FROM zoned_files('zoned.stored_kinds');

-- The keys of a hash join, and those of each round of a nested loop.
CALL twin('kinds', locating(1, :'columns'), chunk_rows => 500);
CREATE TABLE wanted AS SELECT v, 'w' || v AS w FROM unnest('{7, 8, 8, NULL, 9999, 400}'::int[]) v;
ANALYZE wanted;
SET enable_nestloop = off;
SET enable_mergejoin = off;
SELECT * FROM ask('SELECT v, n FROM wanted JOIN kinds ON dense = v', 'SELECT v, n FROM wanted JOIN kinds ON word = w');
RESET enable_nestloop;
SET enable_hashjoin = off;
SET enable_material = off;
SET enable_memoize = off;
SELECT * FROM ask('SELECT v, n FROM wanted LEFT JOIN kinds ON dense = v',
                  'SELECT v, n FROM wanted LEFT JOIN stored_kinds ON word = w',
                  'SELECT v, (SELECT count(*) FROM kinds WHERE dense = v OR word = w) FROM wanted');
RESET enable_hashjoin;
RESET enable_mergejoin;
RESET enable_material;
RESET enable_memoize;

-- Keys of several columns.  Each part is null in some rows.
CREATE TABLE pairs AS
SELECT n, nullif(n % 50, 49) AS a, nullif(n / 50 % 40, 39) AS b, 'User' || n % 1000 AS login FROM generate_series(0, 3999) n;
CALL twin('pairs', locating(1, '{a,b}', '$1, $2'));
SELECT * FROM count_where('pairs',
    'a = 3 AND b = 4', 'b = 4 AND a = 3', 'a = 4 AND b = 3 AND n > 1000', 'a IN (3, 4) AND b IN (5, 6, NULL)',
    '(a, b) IN ((3, 4), (5, 6))', '(a = 3 AND b = 4) OR (a = 5 AND b IN (6, 7))', 'a = 3 AND b = 39');

-- These lack a part, or need to tell false from null.
SELECT * FROM count_where('pairs',
    'a = 3', 'b = 4', 'a = 3 OR b = 4', 'a = 3 AND b <> 4', 'a = 3 AND b IS NULL', 'a = 3 AND (b = 4 OR n = 3)',
    '(a = 3 AND b = 4) OR a = 5', 'NOT (a = 3 AND b = 4)', '(a = 3 AND b = 4) IS NULL', '(a = 3 AND b = 4) IS FALSE',
    '(a = 3 AND b = 4) IS NOT TRUE', '(a, b) NOT IN ((3, 4), (5, 6))');

-- Only the second part changes from round to round.
SELECT * FROM ask('SELECT v, (SELECT sum(n) FROM pairs WHERE a = 3 AND b = v) FROM wanted');

-- Where a set proves the first part true and the key rules it out, the row fails.
CALL twin('pairs', '[{"zone_len": 1, "aggregates": ["set", "min", "max"], "columns": ["a"]}]' || locating(1, '{a,b}', '$1, $2'));
SELECT * FROM count_where('pairs', 'a = 3 AND b = 4', '(a = 3 AND b = 4) OR (a = 3 AND n < 100)');

-- An expression serves only that very expression.
CALL twin('pairs', locating(1, '{login}', 'lower($1)') || locating(1, '{n}', '$1 % 1000') ||
                   locating(64, '{b,login}', 'coalesce($1, -1), upper($2)'));
SELECT * FROM count_where('pairs',
    $$lower(login) = 'user7'$$, $$lower(login) IN ('user7', 'user8', NULL)$$, $$lower(login) = 'User7'$$,
    $$lower(login) <> 'user7'$$, $$login = 'User7'$$, $$upper(login) = 'USER7'$$, $$lower(login COLLATE icu) = 'user7'$$,
    'n % 1000 = 7', 'n % 1000 = 7::int8', 'n % 100 = 7', 'n = 7', 'a % 1000 = 7',
    $$coalesce(b, -1) = 19 AND upper(login) = 'USER960'$$, $$coalesce(b, -2) = 19 AND upper(login) = 'USER960'$$);

-- An expression can have a value where its column is null.
SELECT condition, count FROM count_where('pairs',
    $$coalesce(b, -1) = -1 AND upper(login) = 'USER960'$$, $$upper(login) = 'USER960' AND coalesce(b, -1) IN (-1, 19)$$);

-- "spec" gives the same maps again.
SELECT spec FROM zoned_maps('pairs.zoned');
SELECT rows FROM zoned_write('pairs_again.zoned', 'TABLE pairs',
                             (SELECT jsonb_agg(spec ORDER BY position) FROM zoned_maps('pairs.zoned')));
SELECT count(*) FROM zoned_maps('pairs.zoned') a JOIN zoned_maps('pairs_again.zoned') b USING (position, spec, bytes);

-- If the expression fails for a row, the file is written and verified, and the map says nothing.
CALL twin('pairs', locating(1, '{n}', '8000 / ($1 - 3999)') || locating(1, '{login}', '$1::int'));
SELECT * FROM count_where('pairs', 'n < 3999 AND 8000 / (n - 3999) = -8000');
SELECT attempt('SELECT FROM zoned.pairs WHERE 8000 / (n - 3999) = -8000', 'SELECT FROM zoned.pairs WHERE login::int = 1');

-- A null does not make it fail, as a zero would.
CREATE TABLE shares AS SELECT nullif(n, 0) AS n FROM generate_series(0, 99) n;
CALL twin('shares', locating(1, '{n}', '100 / $1'));
SELECT * FROM count_where('shares', '100 / n = 50');

-- Bad keys.
CREATE FUNCTION heap.own(int) RETURNS int LANGUAGE sql IMMUTABLE RETURN $1;
CREATE FUNCTION heap.try_maps(maps jsonb) RETURNS text LANGUAGE sql
RETURN (SELECT attempt(format($$SELECT zoned_write('bad_key.zoned', 'SELECT 1 a, 2 b', %L, overwrite => true)$$, maps)));
SELECT key, try_maps(locating(1, '{a,b}', key))
FROM unnest(ARRAY['', '$1', '$1, $2, $2', '$2, $1', '$1, $1 + $2', '$1, 5', '$1, b', '$1, $2 +', '$1, $2 FROM pairs',
                  '$1, $2; SELECT 1', '$1, $2 + random()', '$1, heap.own($2)', '$1, $2::text::heap.colour',
                  '$1, (SELECT $2)', '$1, sum($2)', '$1, generate_series(1, $2)', '$1, point($2, 1)',
                  '$1, CASE WHEN $2 > 0 THEN 1 END', '$1, *']) key;
SELECT try_maps(maps) FROM unnest(ARRAY[
    locating(1, NULL, '$1'), locating(1, '{c}', '$1'), locating(1, '{a}', max_share => 0), locating(1, '{a}', max_share => 1.5),
    '{"aggregates": ["bloom"], "columns": ["a"], "key": "$1"}', '{"aggregates": ["locate", "min"], "columns": ["a"], "key": "$1"}',
    '{"aggregates": ["locate"], "columns": ["a"], "key": 1}']) maps;

-- Parsing a literal of this type would run the check, as whoever verifies the file.
CREATE FUNCTION heap.tell(int) RETURNS bool LANGUAGE plpgsql AS $$BEGIN RAISE NOTICE 'the check ran'; RETURN true; END$$;
CREATE DOMAIN heap.checked AS int CHECK (heap.tell(VALUE));
SELECT try_maps(locating(1, '{a}', $$$1 / cardinality(heap._checked('{1}'))$$));

-- A value with more than max_share of the rows is left out, and may then be anywhere.
CREATE TABLE jobs AS
SELECT n, CASE WHEN n % 1000 = 7 THEN n / 1000 + 2 ELSE n % 2 END AS code,
       CASE WHEN n % 1000 = 7 THEN 'failed' WHEN n % 3 = 0 THEN 'queued' ELSE 'done' END AS state
FROM generate_series(0, 5999) n;
CALL twin('jobs', locating(1, '{code,state}'));
SELECT bytes AS with_all FROM zoned_maps('jobs.zoned') \gset
SELECT * FROM count_where('jobs', 'code = 0', $$state = 'queued'$$);
CALL twin('jobs', locating(1, '{code,state}', max_share => 0.01));
SELECT bytes < :with_all FROM zoned_maps('jobs.zoned');
SELECT * FROM count_where('jobs', 'code = 0', 'code = 3', 'code IN (1, 3)', 'code <> 1', 'code NOT IN (0, 3)',
    $$state = 'queued'$$, $$state = 'failed'$$, $$state IN ('failed', 'done')$$, $$state = 'lost'$$);

-- A sort that fits in memory and one that does not make the same map.
CREATE TABLE many AS
SELECT n, (n::int8 * 7919 % 150000)::int AS dense, hashint8extended(n, 0) AS sparse FROM generate_series(0, 149999) n;
SELECT rows FROM zoned_write('many_in_memory.zoned', 'TABLE many', locating(1, '{dense,sparse}'));
SET maintenance_work_mem = '1MB';
CALL twin('many', locating(1, '{dense,sparse}'));
RESET maintenance_work_mem;
SELECT bytes > 400 * 2048 FROM zoned_maps('many.zoned') a JOIN zoned_maps('many_in_memory.zoned') b USING (bytes);

-- Among those hundreds of pages, a search reads at most three.
SELECT name, count(*), min((scan ->> 'Rows Pruned')::int), max((scan -> 'Zone Maps' -> 0 ->> 'Bytes Read')::int) BETWEEN 1 AND 3 * 2056
FROM many, LATERAL (VALUES ('dense', dense), ('sparse', sparse)) v(name, value),
     scans(format('SELECT n FROM many WHERE %I = %s', name, value)) scan
WHERE n % 3000 = 0 GROUP BY 1 ORDER BY 1;

-- With so many keys it is less work to read the column.
SELECT keys, answer, pruned
FROM unnest('{100, 2000}'::int[]) keys,
     ask(format('SELECT sum(n) FROM many WHERE dense = ANY (%L)', ARRAY(SELECT k * 71 FROM generate_series(1, keys) k)));

-- Workers each search for themselves.  CREATE TABLE AS gets them, which the loop in ask() does not.
CREATE TABLE spread AS SELECT n, n % 41 AS kind FROM generate_series(1, 41000) n;
CALL twin('spread', locating(1, '{kind}'), chunk_rows => 1000);
BEGIN;
SET LOCAL parallel_setup_cost = 0;
SET LOCAL parallel_tuple_cost = 0;
SET LOCAL min_parallel_table_scan_size = 0;
SET LOCAL max_parallel_workers_per_gather = 2;
SET LOCAL parallel_leader_participation = off;
\set query 'SELECT n FROM spread WHERE kind IN (7, 8)'
SELECT plan FROM plans(:'query');
SET LOCAL search_path = zoned, heap, public;
CREATE TABLE heap.by_workers AS :query;
SELECT rows_of('TABLE by_workers') = on_heap(:'query'), counter('Rows Pruned', :'query');
COMMIT;

-- What the writer makes of indexes.  "id" lies in order, so bounds serve it.
SELECT run_in(schema, $$
    CREATE TABLE orders (id int PRIMARY KEY, customer int, basket int, ref text UNIQUE, email text, shop int, till int,
                         code int, region int, desk int, note text, UNIQUE (code));
    CREATE INDEX ON orders (customer);
    CREATE INDEX ON orders (basket);
    CREATE INDEX ON orders (lower(email));
    CREATE INDEX ON orders (shop, till);
    INSERT INTO orders
    SELECT n, n * 7919 % 2000, n / 16 * 7919 % 1250, left(md5(n::text), 12), 'User' || n * 7919 % 5000 || '@x', n % 100,
           n * 7919 / 100 % 101, n * 7919 % 20000, n % 97, n % 89, 'Note ' || n * 31 % 20000
    FROM generate_series(0, 19999) n$$)
FROM unnest('{heap,zoned}'::text[]) schema;
SET client_min_messages = warning;
SELECT rows FROM zoned_archive('zoned.orders');
CREATE VIEW locators AS
SELECT name, zone_len, spec -> 'columns', spec ->> 'key' AS key
FROM zoned_files('zoned.orders') f, zoned_maps(f.file) WHERE spec::text LIKE '%locate%';
TABLE locators;
SELECT * FROM count_where('orders', 'customer = 7', 'basket = 7', $$ref = left(md5('7'), 12)$$,
    $$lower(email) = 'user7@x'$$, 'shop = 7 AND till = 49');

-- A later index adds its locator to the same rows.
CREATE TABLE places AS SELECT id, ctid AS place FROM zoned.orders;
CREATE INDEX ON zoned.orders (upper(note));
CREATE INDEX ON zoned.orders (region, desk);
TABLE locators;
SELECT count(*) FROM places JOIN zoned.orders o USING (id) WHERE place = o.ctid;
SELECT * FROM count_where('orders', $$upper(note) = 'NOTE 7'$$, 'region = 7 AND desk = 7');
SELECT zoned_verify(file) FROM zoned_files('zoned.orders');

-- Unique and foreign keys find archived rows, and not deleted ones.
SELECT run_in(schema, 'CREATE TABLE refunds (code int REFERENCES orders (code), ref text REFERENCES orders (ref))')
FROM unnest('{heap,zoned}'::text[]) schema;
SELECT statement, run_in('heap', statement), run_in('zoned', statement) FROM unnest(ARRAY[
    $$INSERT INTO orders (id, code) VALUES (-1, 77)$$,
    $$INSERT INTO orders (id, ref) VALUES (-1, left(md5('7'), 12))$$,
    $$INSERT INTO orders (id, code) VALUES (-1, 77), (-2, 20000) ON CONFLICT DO NOTHING$$,
    $$INSERT INTO refunds VALUES (78, left(md5('7'), 12))$$,
    $$INSERT INTO refunds VALUES (20001, NULL)$$,
    $$INSERT INTO refunds VALUES (NULL, 'absent')$$,
    $$DELETE FROM orders WHERE code = 78$$,
    $$DELETE FROM orders WHERE code = 77$$,
    $$INSERT INTO refunds VALUES (77, NULL)$$,
    $$INSERT INTO orders (id, code) VALUES (-1, 77)$$]) statement;

-- A unique key of two columns and an expression.
SELECT statement, run_in('heap', statement), run_in('zoned', statement) FROM unnest(ARRAY[
    $$CREATE UNIQUE INDEX ON orders (shop, lower(note))$$,
    $$INSERT INTO orders (id, shop, note) VALUES (-3, 1, 'NOTE 31')$$,
    $$INSERT INTO orders (id, shop, note) VALUES (-3, 2, 'NOTE 31')$$]) statement;

-- Each expression on a column has its own locator, whatever the settings of the session that archives.
SELECT run_in(schema, $$
    CREATE TABLE terms AS SELECT n, date '2020-01-01' + n * 7 % 3001 AS day, ARRAY[n, 1] AS pair FROM generate_series(1, 3000) n;
    CREATE INDEX ON terms (abs(day - date '2020-02-03'));
    CREATE INDEX ON terms (num_nonnulls(pair))$$)
FROM unnest('{heap,zoned}'::text[]) schema;
SET DateStyle = 'SQL, DMY';
SELECT rows FROM zoned_archive('zoned.terms');
RESET DateStyle;
SELECT DISTINCT run_in('zoned', format('CREATE INDEX ON terms ((n %% %s))', k)) FROM generate_series(1001, 1014) k;
SELECT count(*) FROM zoned_files('zoned.terms') f, zoned_maps(f.file) WHERE spec ? 'key';
SELECT zoned_verify(file) FROM zoned_files('zoned.terms');
SELECT * FROM count_where('terms', $$abs(day - date '2020-02-03') = 5$$, 'n % 1007 = 5', 'n % 1012 = 5', 'num_nonnulls(VARIADIC pair) = 2');

-- A key follows its columns through migrations, and never serves another column or type.
CALL stored_twin('users', 'n int, tenant int, login text, other text',
                 format('maps => %L', locating(1, '{tenant,login}', '$1, lower($2)') || locating(1, '{n}', '$1 / 2')));
SELECT outcome FROM on_both('users',
    $$INSERT INTO users SELECT n, n % 10, 'U' || n / 10, 'U' || n % 7 FROM generate_series(0, 1999) n$$);
SELECT rows FROM zoned_archive('zoned.users');
SELECT outcome FROM on_both('users', 'ALTER TABLE users RENAME login TO name', 'ALTER TABLE users RENAME other TO login',
                            $$INSERT INTO users VALUES (2000, 3, 'u5', 'x')$$);
SELECT rows FROM zoned_archive('zoned.users');
SELECT * FROM count_where('users', $$tenant = 3 AND lower(name) = 'u5'$$, $$tenant = 3 AND lower(login) = 'u5'$$, 'n / 2 = 7');
SELECT outcome FROM on_both('users', 'ALTER TABLE users ALTER tenant TYPE int8', 'ALTER TABLE users ALTER n TYPE numeric');
SELECT condition, count FROM count_where('users', $$tenant = 3 AND lower(name) = 'u5'$$, 'n / 2 = 7', 'n / 2 = 7.5');
SELECT count(*) FROM zoned_compact('zoned.users');
SELECT * FROM count_where('users', $$tenant = 3 AND lower(name) = 'u5'$$, 'n / 2 = 7.5');

-- The table can still be archived when a key no longer suits its column, or has lost it.
SELECT outcome FROM on_both('users', 'ALTER TABLE users ALTER name TYPE int USING substr(name, 2)::int',
                            $$INSERT INTO users VALUES (2001, 3, 5, 'x')$$);
SELECT attempt($$SELECT zoned_archive('zoned.users')$$);
SELECT outcome FROM on_both('users', 'ALTER TABLE users DROP n', 'ALTER TABLE users ADD n numeric DEFAULT 15',
                            $$INSERT INTO users VALUES (3, 5, 'x', 14)$$);
SELECT attempt($$SELECT zoned_archive('zoned.users')$$, $$SELECT zoned_compact('zoned.users')$$,
               $$SELECT zoned_verify(file) FROM zoned_files('zoned.users')$$);
SELECT condition, count FROM count_where('users', 'tenant = 3 AND name = 5', 'n / 2 = 7.5');
CALL drop_twins();
