-- The option unique_key.  The heap twins have unique indexes.
\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on
\pset fieldsep ' | '
CALL drop_twins();

CALL stored_twin('orders', 'shop int, id int, token text, note text', $$unique_key ' Shop , id ; "token"'$$);
ALTER TABLE heap.orders ADD UNIQUE (shop, id), ADD UNIQUE (token);
SELECT * FROM on_both('orders',
    $$INSERT INTO orders VALUES (1, 1, 'a'), (1, 2, 'b'), (2, 1, 'c')$$,
    $$INSERT INTO orders VALUES (2, 2, 'd')$$,
    $$INSERT INTO orders VALUES (1, 2, 'e')$$,
    $$INSERT INTO orders VALUES (3, 1, 'a')$$,
    $$INSERT INTO orders VALUES (3, 1, 'e'), (3, 1, 'f')$$,
    $$COPY orders (shop, id) FROM PROGRAM 'echo 2,1' (FORMAT csv)$$,
    'INSERT INTO orders VALUES (1, NULL), (1, NULL)',
    'DELETE FROM orders WHERE id IS NULL OR shop = 2');
SELECT attempt($$INSERT INTO zoned.orders VALUES (1, 2, 'e')$$);

-- A deleted row's key is free again, and an updated row keeps its own.
SELECT * FROM on_both('orders',
    $$INSERT INTO orders VALUES (2, 1, 'd')$$,
    $$UPDATE orders SET note = 'x' WHERE shop = 1$$,
    'UPDATE orders SET id = 1 WHERE id = 2',
    $$UPDATE orders SET token = 'same'$$,
    'WITH gone AS (DELETE FROM orders WHERE shop = 2 RETURNING *) INSERT INTO orders TABLE gone');

-- ON CONFLICT DO NOTHING skips the table's keys and the statement's own.
SELECT * FROM on_both('orders',
    $$INSERT INTO orders VALUES (1, 1, 'z'), (5, 5, 'a'), (5, 5, 'y'), (5, 5, 'x'), (6, 6, 'z') ON CONFLICT DO NOTHING$$,
    'INSERT INTO orders TABLE orders ON CONFLICT DO NOTHING',
    'WITH gone AS (DELETE FROM orders WHERE shop > 4 RETURNING *) INSERT INTO orders TABLE gone ON CONFLICT DO NOTHING');

-- Keys that do not fit in memory are checked a part at a time, each of which makes a file.
SET maintenance_work_mem = '1MB';
SET zoned_fdw.enable_merge = off;
SELECT statement, outcome, new_files > 1 FROM on_both('orders',
    'INSERT INTO orders SELECT 9, n % 19999 FROM generate_series(1, 20000) n',
    'INSERT INTO orders SELECT 9, n, md5(n::text) FROM generate_series(1, 20000) n',
    'INSERT INTO orders SELECT 9, n FROM generate_series(19000, 21000) n ON CONFLICT DO NOTHING');
RESET maintenance_work_mem;
RESET zoned_fdw.enable_merge;

-- The search goes by the maps: it reads few of the storage's pages.
CREATE FUNCTION public.pages_read(statement text) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    before bigint := pg_stat_get_xact_blocks_fetched('zoned.wide_zoned'::regclass);
BEGIN
    EXECUTE statement;
    RETURN pg_stat_get_xact_blocks_fetched('zoned.wide_zoned'::regclass) - before;
END $$;
CREATE FOREIGN TABLE zoned.wide (id uuid) SERVER zoned OPTIONS (unique_key 'id');
INSERT INTO zoned.wide SELECT md5(n::text)::uuid FROM generate_series(1, 200000) n;
SELECT pages_read($$INSERT INTO zoned.wide VALUES (md5('new')::uuid)$$) < 40,
       pages_read($$SELECT max(id::text) FROM zoned.wide$$) > 300;

-- Values are equal as an index would have it, whatever their type.
CREATE TYPE public.size AS ENUM ('s', 'm');
CREATE TYPE public.point2 AS (x int, y int);
CREATE DOMAIN public.code AS varchar(5);
CREATE FUNCTION public.second_insert(type text, first text, second text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    CALL stored_twin('typed', 'k ' || type, $o$unique_key 'k'$o$);
    ALTER TABLE heap.typed ADD UNIQUE (k);
    RETURN string_agg(outcome, ' ') FROM on_both('typed', format('INSERT INTO typed VALUES (%L)', first),
        format('INSERT INTO typed VALUES (%L)', second), format('INSERT INTO typed VALUES (%L) ON CONFLICT DO NOTHING', second),
        'ALTER TABLE typed DROP k');
END $$;
SELECT format('SELECT %L, second_insert(%1$L, %L, %L)', VARIADIC c), 'DROP TABLE heap.typed', 'DROP FOREIGN TABLE zoned.typed'
FROM (VALUES (ARRAY['numeric', '1.0', '1.00']), ('{float8,0,-0}'), ('{float8,NaN,NaN}'), ('{interval,1 day,24 hours}'),
             ('{bpchar,a,"a "}'), ('{code,a,a}'), ('{code,a,A}'), ('{size,s,s}'), ('{size,s,m}'), ('{inet,::1,::1/128}'),
             ('{bit(2),01,01}'), ('{int[],"{1}","{1}"}'), ('{point2,"(1,)","(1,)"}'), ('{jsonb,1.0,1}')) v(c) \gexec

-- The option is checked against the rows when it is set, and when its columns' values change.
CALL stored_twin('prices', 'p numeric, j json');
INSERT INTO zoned.prices VALUES (1.2), (1.4), (2), (2), (NULL), (NULL);
SELECT attempt($$ALTER FOREIGN TABLE zoned.prices OPTIONS (unique_key 'p')$$,
               'DELETE FROM zoned.prices WHERE p = 2',
               $$ALTER FOREIGN TABLE zoned.prices OPTIONS (unique_key 'p')$$,
               'ALTER TABLE zoned.prices ALTER p TYPE int',
               $$ALTER FOREIGN TABLE zoned.prices OPTIONS (SET unique_key 'j')$$,
               $$ALTER FOREIGN TABLE zoned.prices OPTIONS (SET unique_key 'p,')$$,
               'ALTER TABLE zoned.prices RENAME p TO price',
               'INSERT INTO zoned.prices VALUES (1.20)');

-- A row that is sent again to an archived partition is stored once.
CREATE TABLE zoned.events (id int, day int, PRIMARY KEY (id, day)) PARTITION BY RANGE (day);
CREATE TABLE zoned.events_1 PARTITION OF zoned.events FOR VALUES FROM (1) TO (2);
CREATE TABLE zoned.events_2 PARTITION OF zoned.events FOR VALUES FROM (2) TO (3);
CREATE TABLE zoned.events_3 PARTITION OF zoned.events FOR VALUES FROM (3) TO (4);
INSERT INTO zoned.events VALUES (1, 1), (1, 2), (1, 3);

-- A target takes the parent's keys, and later archives must keep to them.
SELECT rows FROM zoned_archive('zoned.events_1', target => 'zoned.history');
INSERT INTO zoned.history VALUES (1, 2);
SELECT attempt('INSERT INTO zoned.history VALUES (1, 1)', $$SELECT zoned_archive('zoned.events_2', target => 'zoned.history')$$);
DELETE FROM zoned.history WHERE day = 2;
SELECT rows FROM zoned_archive('zoned.events_2', target => 'zoned.history');

ALTER TABLE zoned.events DROP CONSTRAINT events_pkey;
ALTER TABLE zoned.events_3 ADD PRIMARY KEY (id);
SELECT rows FROM zoned_archive('zoned.events_3');
INSERT INTO zoned.events VALUES (1, 3), (2, 3) ON CONFLICT DO NOTHING RETURNING id;
TABLE zoned.events;
CALL drop_twins();
