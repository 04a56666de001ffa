-- How declared columns match stored ones.
\pset format unaligned
\pset tuples_only on
CALL shell('mkdir grown');
SELECT rows FROM zoned_write('stored.zoned', $$
    SELECT * FROM (VALUES (41, 7::int2, 0.5::float4, 'abc'::varchar(9), 1.25, timestamp '2026-01-01 00:00:00.25', date '2026-01-02', 'x'::char(3), 1),
                          (NULL, '-8', '2.5', 'é', 10.5, '2026-01-02', '2026-01-03', 'yz', -1)) v(v, small, r, s, n, ts, d, c, "Tag") $$,
    one_map(1, 'min', 'max', 'null_count', 'bloom'));

CREATE FUNCTION declared_as(VARIADIC declarations text[]) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    declaration text;
    outcome text;
BEGIN
    FOREACH declaration IN ARRAY declarations LOOP
        EXECUTE format('CREATE FOREIGN TABLE f (%s) SERVER zoned OPTIONS (file ''stored.zoned'')', declaration);
        outcome := attempt('TABLE f');
        RETURN NEXT declaration || ': ' || CASE outcome WHEN 'ok' THEN rows_of('TABLE f') ELSE outcome END;
        DROP FOREIGN TABLE f;
    END LOOP;
END $$;
CREATE DOMAIN above_zero AS int CHECK (VALUE > 0);
CREATE DOMAIN required AS int NOT NULL;
SET DateStyle = ISO;

-- Any subset, in any order, under any name, and wider.
SELECT declared_as('s varchar(9), v int', $$renamed int OPTIONS (column_name 'v')$$, 'v int8, small int4, r float8, s text',
                   'v numeric, small float8, d timestamp', 's varchar(3)', 'n numeric(6,3)', 'ts timestamp(2)', 'c char(5)',
                   'small int2 NOT NULL', 'v above_zero');

-- Anything that would lose or invent something is refused.
SELECT declared_as('v date', 'v float4', 'v int2', 'v text', 'ts timestamptz', 's varchar(2)', 'n numeric(6,1)', 'n numeric(3,2)',
                   'ts timestamp(0)', 'c char(1)', 'v int NOT NULL', 'v required', '"Tag" above_zero', 'tag int', 'w int');

-- Even by a query that would not need the values.
CREATE FOREIGN TABLE f (v date, small int2 NOT NULL) SERVER zoned OPTIONS (file 'stored.zoned');
SELECT attempt('SELECT count(*) FROM f WHERE v IS NOT NULL');
ALTER FOREIGN TABLE f ALTER v TYPE int, ALTER v SET NOT NULL;
SELECT attempt('SELECT count(*) FROM f WHERE v IS NULL');
DROP FOREIGN TABLE f;

-- A widened column still prunes.
CREATE FOREIGN TABLE zoned.widened (small int8, r float8, s text) SERVER zoned OPTIONS (file 'stored.zoned');
SELECT on_zoned(q), counter('Rows Pruned', q) FROM unnest(ARRAY['SELECT * FROM widened WHERE small = -8',
    'SELECT * FROM widened WHERE r = 0.5', $$SELECT * FROM widened WHERE s = 'é'$$]) q;

-- A column that an older file lacks is not confused with NULL.
SELECT rows FROM zoned_write('grown/1.zoned', 'SELECT 1 AS id');
SELECT rows FROM zoned_write('grown/2.zoned', 'SELECT * FROM (VALUES (NULL, 2), (5, 3)) v("Tag", id)');
CREATE TABLE grown AS SELECT * FROM (VALUES (1, 5), (2, NULL), (3, 5)) v(id, "Tag");
CALL declare_twin('grown', 'grown');
SELECT attempt('TABLE zoned.grown');
ALTER FOREIGN TABLE zoned.grown ALTER "Tag" OPTIONS (missing_value '5');
\set queries '''TABLE grown'', ''SELECT id FROM grown WHERE "Tag" IS NULL'', ''SELECT id FROM grown WHERE "Tag" = 5'', ''SELECT id FROM grown WHERE "Tag" % 2 = 0 OR "Tag" <> 5'', ''SELECT count("Tag"), sum("Tag"), min("Tag") FROM grown'', ''SELECT "Tag", count(*) FROM grown GROUP BY 1'', ''SELECT * FROM grown ORDER BY "Tag" DESC, id LIMIT 2'''
SELECT * FROM ask(:queries);
ALTER FOREIGN TABLE zoned.grown ALTER "Tag" OPTIONS (DROP missing_value, ADD missing_null 'true');
UPDATE grown SET "Tag" = NULL WHERE id = 1;
SELECT * FROM ask(:queries);
ALTER FOREIGN TABLE zoned.grown ALTER "Tag" OPTIONS (DROP missing_null, ADD missing_value 'five');
SELECT attempt('TABLE zoned.grown');

-- Only the second file mismatches.
ALTER FOREIGN TABLE zoned.grown DROP "Tag";
SELECT rows FROM zoned_write('grown/2.zoned', 'SELECT current_date AS id', overwrite => true);
SELECT attempt('TABLE zoned.grown');

-- A renamed label is an error, not a value that matches nothing.
CREATE TYPE size AS ENUM ('S', 'L');
CREATE TABLE sizes AS SELECT 'S'::size;
CALL twin('sizes');
ALTER TYPE size RENAME VALUE 'S' TO 'small';
SELECT attempt($$SELECT count(*) FROM zoned.sizes WHERE size = 'small'$$);

-- Whole rows after DROP COLUMN.
CREATE TABLE dropped AS SELECT 1 AS a, 'gone' AS b, 3 AS c;
CALL twin('dropped');
ALTER TABLE heap.dropped DROP b;
ALTER TABLE zoned.dropped DROP b;
SELECT answer FROM ask('SELECT t FROM dropped t WHERE c = 3', 'SELECT count(t) FROM dropped t WHERE t IS NOT NULL');
ALTER TABLE zoned.dropped DROP a, DROP c;
SELECT count(*), min(t::text) FROM zoned.dropped t;
