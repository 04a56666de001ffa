-- A missing_value means what it meant to the session that declared it, as a column's default does.
\pset format unaligned
\pset tuples_only on
CREATE TABLE added AS SELECT 1 AS id;
CALL twin('added');
CREATE TABLE elsewhere ();

-- Add columns that the file lacks, under settings that change how their values are parsed.  The
-- heap twin gets the same text as a default.
SET TimeZone = 'UTC';
ALTER TABLE heap.added ADD in_utc timestamptz DEFAULT '2026-01-01';
ALTER TABLE zoned.added ADD in_utc timestamptz OPTIONS (missing_value '2026-01-01');

SET TimeZone = 'America/New_York';
SET DateStyle = 'SQL, DMY';
SET IntervalStyle = sql_standard;
SET array_nulls = off;
ALTER TABLE heap.added
    ADD in_new_york timestamptz DEFAULT '2026-01-01',
    ADD day date DEFAULT '01/02/2026',
    ADD days date[] DEFAULT '{31/12/2026}',
    ADD span interval DEFAULT '-1 2:03:04',
    ADD words text[] DEFAULT '{NULL}',
    ADD relation regclass DEFAULT 'elsewhere';
ALTER TABLE zoned.added
    ADD in_new_york timestamptz OPTIONS (missing_value '2026-01-01'),
    ADD day date,
    ADD days date[] OPTIONS (missing_value '{31/12/2026}'),
    ADD span interval OPTIONS (missing_value '-1 2:03:04'),
    ADD words text[] OPTIONS (missing_value '{NULL}'),
    ADD relation regclass OPTIONS (missing_value 'elsewhere');
ALTER FOREIGN TABLE zoned.added ALTER day OPTIONS (missing_value '01/02/2026');
CREATE FOREIGN TABLE zoned.created (at timestamptz OPTIONS (missing_value '2026-01-01'),
                                    moment timestamptz OPTIONS (missing_value 'now'))
    SERVER zoned OPTIONS (file 'added.zoned');

-- Read them under other settings.  The twins must still agree.
SET TimeZone = 'Asia/Tokyo';
SET DateStyle = 'ISO, MDY';
SET IntervalStyle = postgres;
SET array_nulls = on;
SELECT on_zoned('TABLE added');
SELECT count FROM count_where('added',
    'true',
    $$in_utc = '2026-01-01 09:00'$$);

-- 'now' was fixed when the table was created.
SELECT at, moment < now() AS is_fixed FROM zoned.created;

-- A later change to the table leaves those values as they are.
ALTER FOREIGN TABLE zoned.added ALTER in_utc OPTIONS (column_name 'other');
SELECT count FROM count_where('added', 'true');

-- The options were rewritten in a form that no setting affects.
SELECT attname, attfdwoptions
FROM pg_attribute
WHERE attrelid = 'zoned.added'::regclass AND attnum > 1
ORDER BY attnum;

-- A value that cannot be parsed is refused at once.
ALTER FOREIGN TABLE zoned.added ALTER day OPTIONS (SET missing_value 'the 5th');
\echo :SQLSTATE

-- An option of the same name that belongs to another wrapper is left alone.
CREATE FOREIGN DATA WRAPPER other_wrapper;
CREATE SERVER other_server FOREIGN DATA WRAPPER other_wrapper;
CREATE FOREIGN TABLE others (day date OPTIONS (missing_value 'the 5th')) SERVER other_server;
SELECT attfdwoptions FROM pg_attribute WHERE attrelid = 'others'::regclass AND attnum = 1;
DROP FOREIGN DATA WRAPPER other_wrapper CASCADE;
