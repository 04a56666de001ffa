-- How declared columns match stored ones.
\pset format unaligned
\pset tuples_only on
CALL shell('mkdir grown');

-- A file of two rows, each a zone of its own.
SELECT rows FROM zoned_write('stored.zoned', $$
    SELECT 41 AS v, 7::int2 AS small, 0.5::float4 AS r, 'abc'::varchar(9) AS s, 1.25 AS n,
           timestamp '2026-01-01 00:00:00.25' AS ts, date '2026-01-02' AS d, 'x'::char(3) AS c,
           1 AS "Tag"
    UNION ALL
    SELECT NULL, '-8', '2.5', 'é', 10.5, '2026-01-02', '2026-01-03', 'yz', -1
$$, one_map(1, 'min', 'max', 'null_count', 'bloom'));

-- Reads that file through a table with the given columns, and returns the rows or the error.
CREATE FUNCTION declared_as(columns text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    outcome text;
BEGIN
    EXECUTE format('CREATE FOREIGN TABLE f (%s) SERVER zoned OPTIONS (file %L)',
                   columns, 'stored.zoned');
    outcome := attempt('TABLE f');
    IF outcome = 'ok' THEN
        outcome := rows_of('TABLE f');
    END IF;
    DROP FOREIGN TABLE f;
    RETURN outcome;
END $$;
CREATE DOMAIN above_zero AS int CHECK (VALUE > 0);
CREATE DOMAIN required AS int NOT NULL;
SET DateStyle = ISO;

-- A table may declare any of the columns, in any order and under any name.
SELECT declared_as('s varchar(9), v int');
SELECT declared_as($$renamed int OPTIONS (column_name 'v')$$);

-- A type may be wider than the stored one.
SELECT declared_as('v int8, small int4, r float8, s text');
SELECT declared_as('v numeric, small float8, d timestamp');

-- A length, a scale or a constraint is accepted if the values fit it.
SELECT declared_as('s varchar(3)');
SELECT declared_as('n numeric(6,3)');
SELECT declared_as('ts timestamp(2)');
SELECT declared_as('c char(5)');
SELECT declared_as('small int2 NOT NULL');
SELECT declared_as('v above_zero');

-- A type that would lose or invent something is refused.
SELECT declared_as('v date');
SELECT declared_as('v float4');
SELECT declared_as('v int2');
SELECT declared_as('v text');
SELECT declared_as('ts timestamptz');

-- So is a length, a scale or a constraint that some value breaks.
SELECT declared_as('s varchar(2)');
SELECT declared_as('n numeric(6,1)');
SELECT declared_as('n numeric(3,2)');
SELECT declared_as('ts timestamp(0)');
SELECT declared_as('c char(1)');
SELECT declared_as('v int NOT NULL');
SELECT declared_as('v required');
SELECT declared_as('"Tag" above_zero');

-- A column that the file lacks is an error.  The hint points out a difference of case.
SELECT declared_as('tag int');
SELECT declared_as('w int');

-- A mismatch is an error even for a query that the statistics alone could answer.
CREATE FOREIGN TABLE f (v date, small int2 NOT NULL) SERVER zoned OPTIONS (file 'stored.zoned');
SELECT attempt($$SELECT count(*) FROM f WHERE v IS NOT NULL$$);
DROP FOREIGN TABLE f;
CREATE FOREIGN TABLE f (v int NOT NULL, small int2 NOT NULL) SERVER zoned OPTIONS (file 'stored.zoned');
SELECT attempt($$SELECT count(*) FROM f WHERE v IS NULL$$);
DROP FOREIGN TABLE f;

-- A widened column still prunes.
CREATE FOREIGN TABLE zoned.widened (small int8, r float8, s text)
    SERVER zoned OPTIONS (file 'stored.zoned');
CREATE FUNCTION on_widened(query text, OUT answer text, OUT pruned bigint) LANGUAGE sql
AS $$ SELECT on_zoned(query), counter('Rows Pruned', query) $$;
SELECT * FROM on_widened($$SELECT * FROM widened WHERE small = -8$$);
SELECT * FROM on_widened($$SELECT * FROM widened WHERE r = 0.5$$);
SELECT * FROM on_widened($$SELECT * FROM widened WHERE s = 'é'$$);

-- The older of two files lacks the column "Tag".  By default that is an error, not a null.
SELECT rows FROM zoned_write('grown/1.zoned', 'SELECT 1 AS id');
SELECT rows
FROM zoned_write('grown/2.zoned', 'SELECT * FROM (VALUES (NULL, 2), (5, 3)) v("Tag", id)');
CREATE TABLE grown AS SELECT * FROM (VALUES (1, 5), (2, NULL), (3, 5)) v(id, "Tag");
CALL declare_twin('grown', 'grown');
SELECT attempt($$TABLE zoned.grown$$);

-- With missing_value, the older file's row reads as 5 in conditions, aggregates and sorts.
ALTER FOREIGN TABLE zoned.grown ALTER "Tag" OPTIONS (missing_value '5');
SELECT answer, pruned FROM ask($$TABLE grown$$);
SELECT answer, pruned FROM ask($$SELECT id FROM grown WHERE "Tag" IS NULL$$);
SELECT answer, pruned FROM ask($$SELECT id FROM grown WHERE "Tag" = 5$$);
SELECT answer, pruned FROM ask($$SELECT id FROM grown WHERE "Tag" % 2 = 0 OR "Tag" <> 5$$);
SELECT answer, pruned FROM ask($$SELECT count("Tag"), sum("Tag"), min("Tag") FROM grown$$);
SELECT answer, pruned FROM ask($$SELECT "Tag", count(*) FROM grown GROUP BY 1$$);
SELECT answer, pruned FROM ask($$SELECT * FROM grown ORDER BY "Tag" DESC, id LIMIT 2$$);

-- With missing_null, it reads as null.
ALTER FOREIGN TABLE zoned.grown ALTER "Tag" OPTIONS (DROP missing_value, ADD missing_null 'true');
UPDATE grown SET "Tag" = NULL WHERE id = 1;
SELECT answer, pruned FROM ask($$TABLE grown$$);
SELECT answer, pruned FROM ask($$SELECT id FROM grown WHERE "Tag" IS NULL$$);
SELECT answer, pruned FROM ask($$SELECT id FROM grown WHERE "Tag" = 5$$);
SELECT answer, pruned FROM ask($$SELECT id FROM grown WHERE "Tag" % 2 = 0 OR "Tag" <> 5$$);
SELECT answer, pruned FROM ask($$SELECT count("Tag"), sum("Tag"), min("Tag") FROM grown$$);
SELECT answer, pruned FROM ask($$SELECT "Tag", count(*) FROM grown GROUP BY 1$$);
SELECT answer, pruned FROM ask($$SELECT * FROM grown ORDER BY "Tag" DESC, id LIMIT 2$$);

-- A missing_value must be valid for the column's type.
ALTER FOREIGN TABLE zoned.grown ALTER "Tag" OPTIONS (DROP missing_null, ADD missing_value 'five');
SELECT attempt($$TABLE zoned.grown$$);

-- Each file is checked.  Here only the second one has the wrong type.
ALTER FOREIGN TABLE zoned.grown DROP "Tag";
SELECT rows FROM zoned_write('grown/2.zoned', 'SELECT current_date AS id', overwrite => true);
SELECT attempt($$TABLE zoned.grown$$);

-- A stored enum label that has since been renamed is an error, not a value that matches nothing.
CREATE TYPE size AS ENUM ('S', 'L');
CREATE TABLE sizes AS SELECT 'S'::size;
SELECT rows FROM zoned_write('sizes.zoned', 'TABLE sizes');
ALTER TYPE size RENAME VALUE 'S' TO 'small';
CALL declare_twin('sizes', 'sizes.zoned');
SELECT attempt($$SELECT count(*) FROM zoned.sizes WHERE size = 'small'$$);

-- A whole-row reference leaves out dropped columns, even if that is all of them.
CREATE TABLE dropped AS SELECT 1 AS a, 'gone' AS b, 3 AS c;
CALL twin('dropped');
ALTER TABLE heap.dropped DROP b;
ALTER TABLE zoned.dropped DROP b;
SELECT answer FROM ask($$SELECT t FROM dropped t WHERE c = 3$$);
SELECT answer FROM ask($$SELECT count(t) FROM dropped t WHERE t IS NOT NULL$$);
ALTER TABLE zoned.dropped DROP a, DROP c;
SELECT count(*), min(t::text) FROM zoned.dropped t;
