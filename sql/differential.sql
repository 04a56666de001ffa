-- Random tables, maps and queries.  Each query must give the same rows on the heap, on the zoned
-- twin, and on the zoned twin with pruning, vector filters and aggregation in the scan turned off.
-- The main loop is compare(), near the end.
--
-- In the environment, ZONED_PREDICATES sets the number of queries and ZONED_SEED the random seed.
\set predicates 6000
\set seed 0.25
\getenv predicates ZONED_PREDICATES
\getenv seed ZONED_SEED
SET DateStyle = ISO;
CREATE TYPE grade AS ENUM ('z', 'a', 'm');

-- Each row is a column that a table may have, with the values that it may hold.  A condition
-- compares a column with a value from its own pool, or from another pool of its family.
CREATE TABLE pools (name text, type text, family text, literals text[]);
INSERT INTO pools VALUES
    ('i2', 'int2', 'number', '{-32768,-3,-1,0,1,2,5,7,32767}'),
    ('i4', 'int4', 'number', '{-2147483648,-3,0,1,5,7,100,65541,16777217,2147483647}'),
    ('i8', 'int8', 'number',
     '{-9223372036854775808,-1,0,5,4294967301,9007199254740993,9223372036854775807}'),
    ('f4', 'float4', 'number', '{-Infinity,-3,-0,0,0.1,0.5,5,16777216,Infinity,NaN}'),
    ('f8', 'float8', 'number',
     '{-Infinity,-3,-0,0,1e-300,0.1,0.5,5,9007199254740992,Infinity,NaN}'),
    ('n', 'numeric', 'number', '{-Infinity,-3,0,0.00,0.1,0.5,0.50,5,5.000,1e25,Infinity,NaN}'),
    ('d2', 'numeric(9,2)', 'number', '{-3,-0.01,0,0.1,0.5,5,7.25,9999999.99}'),
    ('b', 'bool', 'bool', '{f,t}'),
    ('d', 'date', 'time', '{-infinity,1999-12-31,2024-03-10,2024-03-11,2024-11-03,infinity}'),
    ('ts', 'timestamp', 'time',
     ARRAY['-infinity', '1999-12-31 23:59:59.999999', '2024-03-10', '2024-03-10 02:30',
           '2024-03-10 03:00', '2024-11-03 01:30', 'infinity']),
    ('tz', 'timestamptz', 'time',
     ARRAY['-infinity', '2024-03-10 05:00+00', '2024-03-10 07:00+00', '2024-03-10 07:30+00',
           '2024-11-03 05:30+00', '2024-11-03 06:30+00', 'infinity']),
    ('iv', 'interval', 'interval', '{-1 day,0,24 hours,1 day,30 days,1 mon}'),
    ('u', 'uuid', 'uuid',
     ARRAY['00000000-0000-0000-0000-000000000000', '00000000-0000-0000-0000-000000000001',
           '80000000-0000-0000-0000-000000000000', 'ffffffff-ffff-ffff-ffff-ffffffffffff']),
    ('y', 'bytea', 'bytea',
     ARRAY['', '\x00', '\x0000', '\x7f', '\xff',
           '\x' || repeat('ff', 140), '\x' || repeat('ff', 140) || '00']),
    ('e', 'grade', 'enum', '{z,a,m}'),
    ('ip', 'inet', 'inet', '{10.0.0.0/8,10.0.0.1,10.0.0.1/8,::1}'),
    ('j', 'jsonb', 'jsonb',
     ARRAY['null', '1', '1.0', '"a"', '[]', '{}', '["a", 1]', '{"a": 1}', '{"a": {"b": "c"}}',
           '{"b": [1, "a"]}']),
    ('ar', 'text[]', 'array',
     ARRAY['{}', '{NULL}', '{a}', '{a,b}', '{b,a,NULL}', '{{c},{a}}', '{A}']),
    ('v', 'tsvector', 'tsvector', ARRAY['', 'a', 'a:1 b:2', 'ab:1A c:2', 'c']);

-- The kinds of string share their values.  The long ones straddle the 128 bytes of an exact bound.
INSERT INTO pools
SELECT name, type, 'text',
       ARRAY['', ' ', 'A', 'Mango', 'a', 'a ', 'a%', 'a_b', 'ab', 'abc def', 'ABC DEF', 'apple',
             'é', 'Éclair', 'straße', '😀', repeat('q', 128), repeat('q', 129),
             repeat('q', 127) || 'é1', repeat('q', 200) || '1', repeat('q', 200) || '2']
FROM (VALUES ('t', 'text'),
             ('tc', 'text COLLATE "C"'),
             ('tl', 'text COLLATE libc'),
             ('ti', 'varchar COLLATE icu'),
             ('ch', 'bpchar')) v(name, type);

-- One of its arguments, at random.  An argument is repeated to make it likelier.
CREATE FUNCTION pick(VARIADIC choices anyarray) RETURNS anyelement LANGUAGE sql VOLATILE
AS 'SELECT choices[1 + floor(random() * cardinality(choices))]';

-- A constant to compare a column with.  It is sometimes null, and sometimes of a related type.
CREATE FUNCTION literal_for(of pools, own_type bool DEFAULT false)
RETURNS text LANGUAGE sql VOLATILE AS $$
    SELECT CASE WHEN random() < 0.04 THEN 'NULL' ELSE quote_literal(pick(VARIADIC literals)) END
           || '::' || regexp_replace(type, ' COLLATE.*', '')
    FROM pools
    WHERE family = of.family AND (name = of.name OR NOT own_type AND random() < 0.15)
    ORDER BY random() LIMIT 1
$$;

-- A condition that only the column's family has, such as LIKE for text.  Null if it has none.
CREATE FUNCTION family_condition(c pools, operator text, value text)
RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    CASE c.family
    WHEN 'text' THEN
        RETURN pick(
            format('%s %s %L', c.name, pick('LIKE', 'NOT LIKE', 'ILIKE'::text),
                   pick('', '%', 'a%', 'a\%', 'a_', '%a', '%bc d%', '%ppl%', 'a%e', 'É%', '%CLAIR',
                        '%ße', repeat('q', 129) || '%'::text)),
            format('%s %s %L', c.name, pick('~', '~*', '!~'::text),
                   pick('', '^a', 'abc|ngo', 'a.*def$', 'éclair'::text)),
            format('starts_with(%s, %s)', c.name, literal_for(c, true)),
            format('length(%s) %s 1', c.name, operator),
            format('%s %s %s COLLATE %s', c.name, operator, value,
                   pick('"C"', 'icu', 'libc'::text)),
            format('%s LIKE ANY (%L)', c.name, '{ab%,%ngo}'));
    WHEN 'jsonb' THEN
        RETURN pick(
            format('j %s %s', pick('@>', '<@'::text), value),
            format('j %s %L', pick('?|', '?&'::text), pick('{}', '{a}', '{a,b}', '{NULL}'::text)),
            $q$j ? 'a'$q$,
            format('j %s %L', pick('@?', '@@'::text),
                   pick('$.a', '$.a == 1', '$.a.b == "c"', '!($.a == 1)',
                        '$.b[*] ? (@ == "a")'::text)));
    WHEN 'array' THEN
        RETURN pick(
            format('ar %s %s', pick('@>', '<@', '&&'::text), value),
            format('%L = %s (ar)', pick('a', 'c', 'x', NULL::text), pick('ANY', 'ALL'::text)));
    WHEN 'tsvector' THEN
        RETURN format('v @@ %L::tsquery',
            pick('a', '!a', 'a & b', 'a <-> b', 'a:*', 'ab:B', 'c | !b', '!a & c'::text));
    WHEN 'time' THEN
        RETURN format('%s::date %s %s', c.name, operator, value);
    WHEN 'number' THEN
        RETURN format('%s::%s %s %s', c.name, pick('numeric', 'float8'::text), operator, value);
    WHEN 'bool' THEN
        RETURN 'b';
    ELSE
        RETURN NULL;
    END CASE;
END $$;

-- One condition on one of the columns.
CREATE FUNCTION random_leaf(columns pools[]) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    c pools := pick(VARIADIC columns);
    operator text := pick('=', '=', '=', '<>', '<', '<=', '>', '>='::text);
    value text := literal_for(c);
    list text := (SELECT string_agg(literal_for(c, true), ', ')
                  FROM generate_series(0, pick(0, 1, 2, 15)));
    special text := family_condition(c, operator, value);
    special_share float8 := CASE WHEN c.family IN ('number', 'time') THEN 0.1 ELSE 0.5 END;
BEGIN
    IF special IS NOT NULL AND random() < special_share THEN
        RETURN special;
    END IF;
    RETURN pick(
        format('%s %s %s', c.name, operator, value),
        format('%s %s %s', c.name, operator, value),
        format('%s %s %s', value, operator, c.name),
        format('%s %s (SELECT %s)', c.name, operator, value),
        format('%s BETWEEN %s AND %s', c.name, value, literal_for(c)),
        format('%s %s (%s)', c.name, pick('IN', 'NOT IN'::text), list),
        format('%s IS %s', c.name, pick('NULL', 'NOT NULL'::text)),
        CASE WHEN c.family = 'array' THEN 'id < 9'
             ELSE format('%s %s %s (ARRAY[%s])', c.name, operator, pick('ANY', 'ALL'::text), list)
        END,
        format('%s IS %s DISTINCT FROM %s', c.name, pick('', 'NOT'::text), value),
        format('(%s, id) %s (%s, 50)', c.name, operator, value));
END $$;

-- Conditions combined by AND, OR, NOT and IS, up to the given depth.
CREATE FUNCTION random_predicate(columns pools[], depth int) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    IF depth = 0 OR random() < 0.3 THEN
        RETURN random_leaf(columns);
    ELSIF random() < 0.75 THEN
        RETURN format('(%s) %s (%s)', random_predicate(columns, depth - 1),
                      pick('AND', 'AND', 'OR'::text), random_predicate(columns, depth - 1));
    END IF;
    RETURN format(pick('NOT (%s)', 'NOT (%s)', '(%s) IS TRUE', '(%s) IS NOT TRUE',
                       '(%s) IS NOT FALSE', '(%s) IS NULL'::text),
                  random_predicate(columns, depth - 1));
END $$;

-- An aggregate that suits one of the columns, sometimes with a FILTER.  Sums of floats depend on
-- the order of addition, so they are left to aggregates.sql.
CREATE FUNCTION random_aggregate(columns pools[]) RETURNS text LANGUAGE sql AS $$
    SELECT format(
        CASE WHEN c.name IN ('i2', 'i4', 'i8', 'n', 'd2')
             THEN pick('sum(%s)%s::text', 'avg(%s)%s::text', 'sum(%s * id)%s::text',
                       'max(%s + 1)%s', 'min(%s)%s'::text)
             WHEN c.name = 'b'
             THEN pick('bool_and(%s)%s', 'bool_or(%s)%s'::text)
             WHEN c.family IN ('number', 'time', 'text', 'interval', 'enum')
             THEN pick('min(%s)%s', 'max(%s)%s', 'count(%s)%s'::text)
             ELSE 'count(%s)%s' END,
        c.name,
        CASE WHEN random() < 0.2 THEN format(' FILTER (WHERE %s)', random_leaf(columns)) END)
    FROM pick(VARIADIC columns) c
$$;

-- A query for rows, aggregates, groups, distinct values or the first rows in some order.  "@."
-- stands for the schema of a twin.
CREATE FUNCTION random_query(columns pools[], predicate text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    first pools := pick(VARIADIC columns);
    keys text := concat_ws(', ',
        CASE WHEN first.name IN ('ts', 'tz')
             THEN format(pick('%s', '%s::date', $q$date_trunc('hour', %s)$q$,
                              $q$date_trunc('day', %s)$q$::text), first.name)
             ELSE first.name END,
        CASE WHEN random() < 0.4 THEN (pick(VARIADIC columns)).name END);
    aggregates text := concat_ws(', ', 'count(*)',
                                 random_aggregate(columns), random_aggregate(columns));
    source text := 'FROM @.random WHERE ' || predicate;
BEGIN
    RETURN CASE pick(1, 1, 1, 1, 1, 2, 2, 3, 3, 4, 5)
        WHEN 1 THEN format('SELECT id, %s::text %s', first.name, source)
        WHEN 2 THEN format('SELECT %s %s', aggregates, source)
        WHEN 3 THEN format('SELECT %s, %s %s GROUP BY %1$s', keys, aggregates, source)
        WHEN 4 THEN format('SELECT DISTINCT %s %s', keys, source)
        ELSE format('SELECT id %s ORDER BY %s %s NULLS %s, id LIMIT %s', source, first.name,
                    pick('ASC', 'DESC'::text), pick('FIRST', 'LAST'::text), pick(1, 3, 40)) END;
END $$;

-- The values of a column, in runs of random length.  The runs either go through the pool in order,
-- which gives tight bounds, or jump about in it.
CREATE FUNCTION random_column(c pools, rows int) RETURNS text[] LANGUAGE plpgsql AS $$
DECLARE
    longest int := pick(1, 5, 40, 200);
    nulls float8 := pick(0.0, 0.0, 0.1, 0.6);
    in_order bool := random() < 0.5;
    value text;
    result text[] := '{}';
BEGIN
    WHILE cardinality(result) < rows LOOP
        value := CASE
            WHEN random() < nulls THEN NULL
            WHEN in_order THEN c.literals[1 + cardinality(result) * cardinality(c.literals) / rows]
            ELSE pick(VARIADIC c.literals) END;
        result := result || array_fill(value, ARRAY[1 + floor(random() * longest)::int]);
    END LOOP;
    RETURN result;
END $$;

-- One to three maps.
CREATE FUNCTION random_maps() RETURNS jsonb LANGUAGE sql AS $$
    SELECT jsonb_agg(jsonb_build_object(
        'zone_len', pick(NULL, 1, 2, 7, 16, 50, 128),
        'aggregates', pick('["min", "max", "null_count", "sum"]',
                           '["min", "max", "null_count", "sum"]',
                           '["min", "max"]',
                           '["min"]',
                           '["max", "null_count"]',
                           '["bloom"]',
                           '[{"fn": "set", "max_values": 4}]',
                           '["tokens"]',
                           '[{"fn": "tokens", "opclass": "jsonb_path_ops"}, "bloom"]'::jsonb)))
    FROM generate_series(1, pick(1, 2, 3))
$$;

-- Creates the twins "random", with an id and four columns, and returns those columns.  The zoned
-- twin has one file or three, each with its own maps and chunks.
CREATE FUNCTION random_table() RETURNS pools[] LANGUAGE plpgsql AS $$
DECLARE
    columns pools[] := ARRAY(SELECT p FROM pools p ORDER BY random() LIMIT 4);
    rows int := pick(1, 30, 150, 150, 400);
    files int := pick(1, 1, 3);
    select_list text;
BEGIN
    SELECT string_agg(format('(%L::text[])[id]::%s AS %s', random_column(c, rows), type, name),
                      ', ')
    INTO select_list FROM unnest(columns) c;
    EXECUTE format('CREATE TABLE heap.random AS SELECT id, %s FROM generate_series(1, %s) id',
                   select_list, rows);
    CALL shell('rm -f random_*.zoned');
    FOR file IN 0..files - 1 LOOP
        PERFORM zoned_write(
            format('random_%s.zoned', file),
            format('SELECT * FROM heap.random WHERE (id - 1) * %s / %s = %s', files, rows, file),
            maps => CASE WHEN random() < 0.9 THEN random_maps() END,
            chunk_rows => pick(NULL, 1, 10, 64, 100),
            chunk_by => pick(NULL, NULL, 'id * id / 5000'::text));
        PERFORM zoned_verify(format('random_%s.zoned', file));
    END LOOP;
    CALL declare_twin('random', 'random_*.zoned');
    RETURN columns;
END $$;

-- 'ok', or the SQLSTATE with which a query fails on one twin.
CREATE FUNCTION error_of(query text, schema text) RETURNS text LANGUAGE sql
RETURN left(attempt(replace(query, '@.', schema || '.')), 5);

-- Do the twins return the same rows?  Null if the query fails on both.  Rows are compared by "="
-- and not as text, because either of 0.5 and 0.50 may stand for their group.
CREATE FUNCTION agrees(query text) RETURNS bool LANGUAGE plpgsql AS $$
DECLARE
    same bool;
BEGIN
    EXECUTE format('WITH h AS MATERIALIZED (%s), z AS MATERIALIZED (%s)
                    SELECT NOT EXISTS ((TABLE h EXCEPT ALL TABLE z)
                                       UNION ALL (TABLE z EXCEPT ALL TABLE h))',
                   replace(query, '@.', 'heap.'), replace(query, '@.', 'zoned.')) INTO same;
    RETURN same;
EXCEPTION WHEN OTHERS THEN
    IF error_of(query, 'heap') <> 'ok' AND error_of(query, 'zoned') <> 'ok' THEN
        RETURN NULL;
    END IF;
    RETURN false;
END $$;

-- The same, with pruning, vector filters and aggregation in the scan turned off.
CREATE FUNCTION agrees_plainly(query text) RETURNS bool LANGUAGE sql
SET zoned_fdw.enable_pruning = off
SET zoned_fdw.enable_vector_filter = off
SET zoned_fdw.enable_aggregate = off
AS 'SELECT agrees(query)';

-- A row for each query.  Its text is kept only if the twins disagreed.
CREATE TABLE outcomes (query text, agreed bool, pruned bool, pushed bool, ordered bool);

-- Each round picks settings and a table, and runs 50 queries on it.
CREATE PROCEDURE compare(predicates int) LANGUAGE plpgsql AS $$
DECLARE
    columns pools[];
    query text;
    agreed bool;
    scan jsonb;
BEGIN
    FOR round IN 1..predicates / 50 LOOP
        PERFORM set_config('TimeZone',
                           pick('UTC', 'America/New_York', 'Asia/Kathmandu'::text), true),
                set_config('zoned_fdw.kernels', pick('portable', 'avx2', 'avx512'::text), true),
                set_config('cpu_tuple_cost', pick('0.01', '10'::text), true);
        columns := random_table();
        FOR i IN 1..50 LOOP
            query := random_query(columns, random_predicate(columns, pick(0, 0, 1, 2, 4)));
            agreed := agrees(query) AND agrees_plainly(query);
            scan := (SELECT s FROM scans(replace(query, '@.', 'zoned.')) s WHERE agreed LIMIT 1);
            INSERT INTO outcomes VALUES (
                CASE WHEN NOT agreed THEN format('round %s: %s', round, query) END,
                agreed,
                (scan -> 'Rows Pruned')::int > 0,
                scan ? 'Partial Aggregates',
                scan ? 'Zone Order');
        END LOOP;
        DROP TABLE heap.random;
        COMMIT;
    END LOOP;
END $$;

SET client_min_messages = warning;
SELECT FROM setseed(:seed);
CALL compare(:predicates);

-- No query may disagree.
SELECT query FROM outcomes WHERE NOT agreed LIMIT 20;

-- Enough of the queries must have had an answer, and have used each optimization.
SELECT count(*) = :predicates AS all_ran,
       count(agreed) > 0.9 * count(*) AS most_had_answers,
       count(*) FILTER (WHERE pruned) > 0.35 * count(*) AS many_pruned,
       count(*) FILTER (WHERE pushed) > 0.2 * count(*) AS many_aggregated,
       count(*) FILTER (WHERE ordered) > 0.02 * count(*) AS some_ordered
FROM outcomes;
