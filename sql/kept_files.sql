-- What makes a small query cheap: files that stay open between statements, generic plans, and
-- comparisons that read few rows.
\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on
\pset fieldsep ' | '
CALL drop_twins();
SET max_parallel_workers_per_gather = 0;
SET client_min_messages = warning;

-- The archives that the session keeps, and the files that are open in them.
CREATE VIEW kept AS
SELECT count(*) FILTER (WHERE name = 'zoned archive') AS archives, count(*) FILTER (WHERE name = 'zoned file') AS files
FROM pg_backend_memory_contexts;

-- Compares a query's answer with the heap's twice, so that the second run finds the files open.
-- Unlike ask(), it runs no EXPLAIN ANALYZE, which does without them.
CREATE FUNCTION heap.twice(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    answers text[] := ARRAY[on_zoned(query), on_zoned(query)];
BEGIN
    IF NOT on_heap(query) = ALL (answers) THEN
        RAISE '%: heap "%", zoned %', query, on_heap(query), answers;
    END IF;
    RETURN answers[1];
END $$;

-- Runs each statement on both twins while the files are open, and then looks some rows up.
CREATE FUNCTION heap.after(VARIADIC statements text[])
RETURNS TABLE (statement text, outcome text, answer text) LANGUAGE plpgsql AS $$
DECLARE
    query text := 'SELECT * FROM items WHERE code IN (7, 8)';
BEGIN
    FOREACH statement IN ARRAY statements LOOP
        PERFORM twice(query);
        outcome := run_in('zoned', statement);
        IF statement !~ 'zoned_' THEN
            ASSERT outcome = run_in('heap', statement), statement;
        END IF;
        answer := twice(query);
        RETURN NEXT;
    END LOOP;
END $$;

CREATE TYPE heap.grade AS ENUM ('poor', 'fair', 'good');
CALL stored_twin('items', 'id int PRIMARY KEY, code int, name text, grade heap.grade, doc jsonb');
CREATE INDEX ON zoned.items (code);
SELECT run_in(schema, $$
    INSERT INTO items
    SELECT n, n * 7919 % 3000, 'n' || n, (enum_range(NULL::heap.grade))[n % 3 + 1], jsonb_build_object('a', n, 'b', -n)
    FROM generate_series(0, 2999) n$$)
FROM unnest('{heap,zoned}'::text[]) schema;
SELECT rows FROM zoned_archive('zoned.items');

-- Nothing is kept when it is switched off.  Otherwise one archive serves query after query.
\c
SET max_parallel_workers_per_gather = 0;
SET client_min_messages = warning;
SET zoned_fdw.enable_kept_files = off;
SELECT twice('SELECT * FROM items WHERE code = 7');
TABLE kept;
RESET zoned_fdw.enable_kept_files;
SELECT twice('SELECT * FROM items WHERE code = 7');
TABLE kept;
SELECT count(twice('SELECT name FROM items WHERE code = ' || k)) FROM generate_series(1, 50) k;
TABLE kept;

-- It does not grow with use.
CREATE VIEW kept_bytes AS SELECT sum(total_bytes) FROM pg_backend_memory_contexts WHERE name LIKE 'zoned%';
SELECT sum AS before FROM kept_bytes \gset
SELECT count(twice('SELECT name FROM items WHERE code = ' || k)) FROM generate_series(1, 300) k;
SELECT sum - :before < 16384 FROM kept_bytes;

-- Each query may ask for other paths of a document.
SELECT twice(query) FROM unnest(ARRAY[
    $$SELECT doc -> 'a' FROM items WHERE code = 7$$, $$SELECT doc ->> 'b', doc -> 'c' FROM items WHERE code = 7$$,
    $$SELECT id FROM items WHERE doc ->> 'b' = '-5'$$, $$SELECT doc FROM items WHERE (doc ->> 'a')::int = 5$$]) query;
SELECT count(twice(format($$SELECT doc -> 'k%s', doc -> 'a' FROM items WHERE code = 7$$, k))) FROM generate_series(1, 150) k;

-- Deleted rows, new files and rewritten ones are seen at once.
SELECT * FROM after(
    'DELETE FROM items WHERE code = 7',
    $$UPDATE items SET name = 'changed' WHERE code = 8$$,
    $$INSERT INTO items VALUES (3000, 7, 'new', 'good', '{}')$$,
    $$SELECT zoned_archive('items')$$,
    'DELETE FROM items WHERE id % 2 = 1',
    $$SELECT zoned_compact('items')$$,
    'CREATE INDEX ON items (lower(name))',
    'CLUSTER items USING items_pkey');
SELECT twice($$SELECT id FROM items WHERE lower(name) = 'n10'$$);

-- So is a change of the columns.
SELECT * FROM after(
    'ALTER TABLE items ADD extra int DEFAULT 5',
    'ALTER TABLE items RENAME name TO title',
    'ALTER TABLE items DROP doc',
    $$ALTER TABLE items ADD doc text DEFAULT 'other'$$,
    'ALTER TABLE items ALTER code TYPE int8',
    'ALTER TABLE items ALTER extra TYPE text USING extra * 2',
    $$SELECT zoned_compact('items')$$);

-- The table hears nothing of a change to an enum.
SELECT twice($$SELECT grade, count(*) FROM items WHERE grade IN ('poor', 'good') GROUP BY 1$$);
ALTER TYPE grade RENAME VALUE 'good' TO 'fine';
SELECT twice($$SELECT grade, count(*) FROM items WHERE grade IN ('poor', 'fine') GROUP BY 1$$);
ALTER TYPE grade RENAME VALUE 'poor' TO 'good';
ALTER TYPE grade ADD VALUE 'poor' BEFORE 'good';
SELECT twice($$SELECT grade, count(*) FROM items WHERE grade IN ('poor', 'good') GROUP BY 1$$);
SELECT twice($$SELECT min(grade), max(grade) FROM items WHERE grade > 'poor'$$);

-- What is rolled back is forgotten.
BEGIN;
SAVEPOINT start;
SELECT * FROM after('DELETE FROM items WHERE code = 7');
ROLLBACK TO start;
SELECT * FROM after($$INSERT INTO items (id, code) VALUES (3001, 8)$$, $$SELECT zoned_archive('items')$$);
ROLLBACK TO start;
SELECT * FROM after('ALTER TABLE items DROP title');
ROLLBACK TO start;
SELECT * FROM after('TRUNCATE items', 'INSERT INTO items (id, code) VALUES (1, 8)', $$SELECT zoned_archive('items')$$);
ROLLBACK;
SELECT twice('SELECT * FROM items WHERE code IN (7, 8)');

-- An error in the middle of a scan leaves nothing behind.
SELECT DISTINCT attempt('SELECT 1 / (id - id + code - 8) FROM zoned.items WHERE code IN (7, 8)') FROM generate_series(1, 20);
SELECT archives <= 1 FROM kept;
SELECT twice('SELECT * FROM items WHERE code IN (7, 8)');

-- Scans that run at the same time each have their own.
SELECT twice('SELECT a.id, b.title FROM items a JOIN items b ON b.code = a.id WHERE a.code IN (7, 8, 10)');
SELECT twice('SELECT id, (SELECT title FROM items b WHERE b.code = a.id) FROM items a WHERE code IN (7, 8, 10)');
SELECT archives BETWEEN 1 AND 2 FROM kept;

-- A cursor keeps its rows while other statements change them, and outlives a savepoint that used it.
BEGIN;
DECLARE early CURSOR FOR SELECT id FROM zoned.items WHERE id BETWEEN 10 AND 18;
DECLARE held CURSOR WITH HOLD FOR SELECT id FROM zoned.items WHERE id BETWEEN 10 AND 14;
SAVEPOINT start;
FETCH 1 FROM early;
DECLARE lost CURSOR FOR SELECT id FROM zoned.items WHERE id BETWEEN 10 AND 18;
FETCH 1 FROM lost;
ROLLBACK TO start;
SELECT run_in('heap', delete), run_in('zoned', delete) FROM format('DELETE FROM items WHERE id = 14') delete;
SELECT twice('SELECT id FROM items WHERE id BETWEEN 10 AND 18');
FETCH ALL FROM early;
COMMIT;
FETCH ALL FROM held;
CLOSE held;
SELECT twice('SELECT id FROM items WHERE id BETWEEN 10 AND 18');

-- An emptied table starts afresh, and a dropped one is let go.
SELECT * FROM after('TRUNCATE items', 'INSERT INTO items (id, code) VALUES (1, 7)', $$SELECT zoned_archive('items')$$);
DROP TABLE heap.items, zoned.items;
DROP TYPE grade;
TABLE kept;

-- The session keeps no more than 64 tables.
DO $$
BEGIN
    FOR i IN 1..70 LOOP
        EXECUTE format('CREATE TABLE zoned.t%s USING zoned AS SELECT %1$s AS n', i);
        PERFORM zoned_archive(format('zoned.t%s', i));
    END LOOP;
END $$;
SELECT sum(on_zoned('TABLE t' || i % 70 + 1)::int) FROM generate_series(1, 140) i;
SELECT archives BETWEEN 1 AND 64 FROM kept;

-- After five runs with plans of their own, prepared lookups keep to the generic plan.
SELECT run_in(schema, $$
    CREATE TABLE sales (id int8 PRIMARY KEY, customer int, ref text UNIQUE, email text, day int, note text);
    CREATE INDEX ON sales (customer);
    CREATE INDEX ON sales (lower(email));
    INSERT INTO sales
    SELECT n * 3, n * 7919 % 5000, md5(n::text), 'User' || n * 31 % 10000, n / 100, 'n' || n FROM generate_series(0, 29999) n$$)
FROM unnest('{heap,zoned}'::text[]) schema;
SELECT rows FROM zoned_archive('zoned.sales');
ANALYZE heap.sales, zoned.sales;
CREATE FUNCTION heap.prepared(query text, argument text) RETURNS bigint LANGUAGE plpgsql
SET search_path = zoned, heap, public AS $$
DECLARE
    value text;
    generic bigint;
BEGIN
    EXECUTE 'PREPARE lookup AS ' || query;
    FOR value IN EXECUTE format('SELECT quote_literal(%s) FROM heap.sales WHERE id %% 7503 = 0', argument) LOOP
        ASSERT rows_of(format('EXECUTE lookup (%s)', value)) = on_heap(replace(query, '$1', value)), value;
    END LOOP;
    SELECT generic_plans INTO generic FROM pg_prepared_statements WHERE name = 'lookup';
    DEALLOCATE lookup;
    RETURN generic;
END $$;
SELECT query, prepared(query, argument) FROM (VALUES
    ('SELECT * FROM sales WHERE id = $1', 'id'),
    ('SELECT * FROM sales WHERE customer = $1', 'customer'),
    ('SELECT * FROM sales WHERE ref = $1', 'ref'),
    ('SELECT * FROM sales WHERE lower(email) = $1', 'lower(email)'),
    ('SELECT count(*), max(id) FROM sales WHERE customer = $1', 'customer')) v(query, argument);

-- A generic plan takes a null, and sees later changes.
SET plan_cache_mode = force_generic_plan;
PREPARE by_customer AS SELECT count(*) FROM zoned.sales WHERE customer = $1;
EXECUTE by_customer (7);
EXECUTE by_customer (NULL);
BEGIN;
DELETE FROM zoned.sales WHERE customer = 7 AND id < 45000;
EXECUTE by_customer (7);
ROLLBACK;
EXECUTE by_customer (7);
RESET plan_cache_mode;

-- Paging by key.  A comparison of rows is decided by the first fields that differ, and is null if it meets a null before.
CREATE TABLE pages AS
SELECT nullif(n / 100, 19) AS a, nullif(n / 10 % 10, 9) AS b, nullif('c' || n % 10, 'c9') AS c FROM generate_series(0, 1999) n;
CALL twin('pages', one_map(100, 'min', 'max', 'null_count'), chunk_rows => 500);
SELECT * FROM count_where('pages',
    '(a, b) > (17, 5)', '(a, b) >= (17, 5)', '(a, b) < (1, 5)', '(a, b) <= (1, 5)', '(17, 5) < (a, b)',
    $$(a, b, c) > (17, 5, 'c3')$$, $$(a, b, c) <= (1, 5, 'c3')$$, '(a, b) > (17::int8, 5::int2)', '(a, b) > (17, 5.5)',
    '(a, b) > (17, NULL)', '(a, b) >= (NULL, 5)', $$(a, b, c) > (17, NULL, 'c3')$$, '(a, 5) > (17, b)', '(a, b) < (b, a)',
    'NOT (a, b) > (17, 5)', '((a, b) > (17, 5)) IS NULL', '(a, b) > (17, 5) OR b IS NULL', '(a, b + 1) > (17, 5)');
SELECT * FROM ask($$SELECT * FROM pages WHERE (a, b, c) > (17, 8, 'c6') ORDER BY a, b, c LIMIT 4$$,
                  $$SELECT * FROM pages WHERE (a, b, c) < (17, 0, 'c2') ORDER BY a DESC, b DESC, c DESC LIMIT 4$$);

-- A later field is not computed where an earlier one decides.
SELECT * FROM count_where('pages', '(a, 1 / (a - 18)) > (17, -5)');

-- Rising integers are looked up by the line that they lie near.  No map helps here.
CREATE TABLE rising AS
SELECT n, n * 3 AS even, n * 10 + n * 7919 % 25 AS rough, n / 7 AS repeated, -n AS falling, nullif(n, 77) AS holed,
       9223372036854775807 - 9999 + n AS highest, -9223372036854775808 + n AS lowest, (n - 5000) * 1000000000000000 AS steep,
       timestamp '2026-01-01' + n * interval '1 minute' AS moment
FROM generate_series(0, 9999) n;
CALL twin('rising', '[]');
SELECT condition, count FROM count_where('rising',
    'even = 0', 'even = 301', 'even = 29997', 'even IN (3, 24573, 24576)', 'even BETWEEN 299 AND 310', 'even <> 3', 'even > 29990',
    'even < 4.5', 'even = 300 OR n = 9000', 'rough BETWEEN 5000 AND 5100', 'repeated = 0', 'repeated = 1170', 'repeated = 1428',
    'repeated = 100 AND even > 2105', 'falling = -77', 'holed = 78', 'highest = 9223372036854775807', 'highest > 0',
    'lowest = -9223372036854775808', 'lowest < -9223372036854775800', 'steep = 0',
    $$moment = '2026-01-02'$$, $$moment < date '2026-01-02'$$, $$moment = timestamptz '2026-01-02'$$);
SELECT name, twice(format('SELECT count(*), sum((SELECT sum(n) FROM rising WHERE %I = k.%1$I)) FROM heap.rising k WHERE n %% 199 = 0', name))
FROM unnest('{even,rough,repeated,highest,lowest,steep,moment}'::text[]) name;

-- Such a lookup reads less than one that has to decode the whole chunk.
SELECT counter('Bytes Read', 'SELECT n FROM rising WHERE rough = 40000') <
       counter('Bytes Read', 'SELECT n FROM rising WHERE rough + 0 * n = 40000');
CALL drop_twins();
