-- Every type comes back exactly, whatever the settings of writer and reader.
\set SHOW_CONTEXT never
CREATE TYPE mood AS ENUM ('sad', 'ok', 'happy');
CREATE TYPE pair AS (at timestamptz, x float8, tags text[]);
CREATE DOMAIN positive AS int CHECK (VALUE > 0);
CREATE DOMAIN code AS varchar(5);
CREATE EXTENSION citext SCHEMA public;
CREATE EXTENSION hstore SCHEMA public;

-- Each type, with its awkward values.
CREATE TABLE samples (type text, literals text[]);
INSERT INTO samples VALUES
    ('bool', '{t,f}'),
    ('int2', '{-32768,0,32767}'),
    ('int4', '{-2147483648,2147483647}'),
    ('int8', '{-9223372036854775808,0,9223372036854775807}'),
    ('oid', '{0,4294967295}'),
    ('float4', '{NaN,Infinity,-Infinity,-0,0,0.1,1e-45,3.4028235e38}'),
    ('float8',
     '{NaN,Infinity,-Infinity,-0,0,0.1,5e-324,1.7976931348623157e308,0.30000000000000004}'),
    ('numeric', '{NaN,Infinity,-Infinity,0,0.000,2.50,2.5,-1e-30,1e100,9223372036854775808}'),
    ('numeric(12,2)', '{0,-0.01,9999999999.99}'),
    ('numeric(3,-2)', '{100,-99900}'),
    ('money', '{-1.25,92233720368547758.07}'),
    ('date', '{infinity,-infinity,4713-01-01 BC,2024-02-29,5874897-12-31}'),
    ('time', '{00:00,24:00,12:00:00.000001}'),
    ('timetz', '{12:00+05:30,12:00-08,24:00-15:59}'),
    ('timestamp', '{infinity,-infinity,294276-12-31 23:59:59.999999}'),
    ('timestamptz', '{infinity,1850-01-01 00:00+00,2024-11-03 05:30+00}'),
    ('interval', '{2 days,48 hours,-1 mon +1 day -00:00:00.000001,178000000 years}'),
    ('uuid', '{00000000-0000-0000-0000-000000000000,ffffffff-ffff-ffff-ffff-ffffffffffff}'),
    ('text', ARRAY['', ' ', 'ünï😀', E'a\nb\\', repeat('xy', 5000)]),
    ('varchar(3)', '{"",a,"é  "}'),
    ('char(4)', '{"",a,éééé}'),
    ('bpchar', '{k,"k  "}'),
    ('name', '{"",pg_class}'),
    ('"char"', '{a,"\\200"}'),
    ('bytea', '{"","\\x00ff00"}'),
    ('jsonb', ARRAY['null', '1.50', '"é"', '{"a": [1, {"b": null}], "": true}', '[]']),
    ('json', ARRAY['{ "a" :1,"a":2}']),
    ('jsonpath', '{"$.a[*] ? (@ > 1)"}'),
    ('bit(3)', '{101}'),
    ('varbit', '{"",0110}'),
    ('int[]', ARRAY['{}', '{1,NULL}', '[0:1][2:3]={{1,2},{3,4}}']),
    ('text[]', ARRAY['{"NULL",NULL,"","a,b"}']),
    ('float8[]', ARRAY['{0.1,-0,NaN,0.30000000000000004}']),
    ('timestamptz[]', ARRAY['{2024-03-04 05:06+00}']),
    ('interval[]', ARRAY['{-1 day -2 hours}']),
    ('bytea[]', ARRAY['{"\\x00"}']),
    ('mood', '{happy,sad}'),
    ('mood[]', ARRAY['{ok,sad}']),
    ('positive', '{1}'),
    ('positive[]', ARRAY['{1,2}']),
    ('code', '{abc}'),
    ('pair', ARRAY['(,,)', '("2024-01-02 03:04+00",0.30000000000000004,"{a,NULL}")']),
    ('int4range', ARRAY['empty', '[1,5)', '(,)']),
    ('daterange', ARRAY['[2024-01-02,2024-03-04)']),
    ('nummultirange', ARRAY['{}', '{[1.0,2),[3,)}']),
    ('point', ARRAY['(0.1,-0)']),
    ('box', ARRAY['(1,2),(0.30000000000000004,0)']),
    ('polygon', ARRAY['((0,0),(1,1),(2,0))']),
    ('circle', ARRAY['<(1,2),3>']),
    ('inet', '{10.0.0.1/8,::1}'),
    ('cidr', '{10.0.0.0/8}'),
    ('macaddr', '{08:00:2b:01:02:03}'),
    ('tsvector', ARRAY['a:1A b', '']),
    ('tsquery', ARRAY['a & !b:*']),
    ('pg_lsn', '{0/1,FFFFFFFF/FFFFFFFF}'),
    ('xid', '{7}'),
    ('tid', ARRAY['(1,2)']),
    ('regclass', '{pg_class,samples}'),
    ('citext', '{Ab,aB}'),
    ('hstore', ARRAY['a=>1,b=>NULL']);

-- A table of 300 rows with a column for each type.  A column cycles through its values and a null,
-- in runs that get longer every 100 rows, so that the chunks get different encodings.
SELECT string_agg(format('((%L::text[])[1 + k / (1 + k / 100 * 7) %% %s])::%s AS %I',
                         literals, cardinality(literals) + 1, type, 'a ' || type), ', ') AS columns
FROM samples \gset
CREATE TABLE everything AS SELECT k, :columns FROM generate_series(0, 299) k;

-- Write it under one set of odd settings, and read it under another.
SET DateStyle = 'SQL, DMY';
SET IntervalStyle = sql_standard;
SET TimeZone = 'Asia/Kolkata';
SET extra_float_digits = -5;
SET bytea_output = escape;
SET client_encoding = LATIN1;
SET array_nulls = off;
CALL twin(
    'everything',
    one_map(37, 'min', 'max', 'null_count', 'sum', 'bloom', 'set'),
    chunk_rows => 100);
RESET ALL;
SET DateStyle = German;
SET IntervalStyle = iso_8601;
SET TimeZone = 'America/St_Johns';
SELECT count(*), count(*) FILTER (WHERE h::text = z::text) AS same
FROM heap.everything h JOIN zoned.everything z USING (k);
RESET ALL;

-- The same with default settings, and the maps that the writer chooses.
CALL twin('everything');
SELECT count(*), count(*) FILTER (WHERE h::text = z::text) AS same
FROM heap.everything h JOIN zoned.everything z USING (k);

-- Looks up every sample value with "=", and lists the types for which nothing was ever pruned.
CREATE FUNCTION never_pruned() RETURNS text LANGUAGE sql AS $$
    SELECT string_agg(type, ' ') FROM samples
    WHERE type NOT IN ('json', 'jsonpath', 'point', 'polygon', 'name')
      AND (SELECT sum(pruned)
           FROM unnest(literals) l,
                ask(format('SELECT k FROM everything WHERE %I = %L::%s', 'a ' || type, l, type))
          ) <= 0
$$;

-- Bounds prune, unless a type has no B-tree class or its order belongs to one database.
CALL twin('everything', one_map(5, 'min', 'max'));
SELECT never_pruned();

-- Bloom filters prune, unless a type has no hash class or its hash belongs to one database.
CALL twin('everything', one_map(5, 'bloom'));
SELECT never_pruned();

-- IMPORT FOREIGN SCHEMA declares every column with its original type.
CALL shell('mkdir all_types && cp everything.zoned all_types');
CREATE SCHEMA imported;
IMPORT FOREIGN SCHEMA all_types FROM SERVER zoned INTO imported;
SELECT attname, atttypid, atttypmod FROM pg_attribute
WHERE attrelid = 'heap.everything'::regclass
EXCEPT
SELECT attname, atttypid, atttypmod FROM pg_attribute
WHERE attrelid = 'imported.everything'::regclass;

-- A value whose text would not read back is refused.  As a regproc, abs(int4) prints as just "abs".
SELECT zoned_write('ambiguous.zoned', $$
    SELECT unnest('{now(),abs(int4),now()}'::regprocedure[])::regproc
$$);
\echo :SQLSTATE

-- The same value works as the key of a group, where it is only computed and never becomes text.
CREATE TABLE oids AS SELECT 'abs(int4)'::regprocedure::oid AS o FROM generate_series(1, 1000);
CALL twin('oids');
SELECT answer FROM ask($$SELECT count(*) FROM oids GROUP BY o::regproc$$);

-- The output functions of tsquery and xml lose information, so the files use a text form of their
-- own.  That holds inside arrays, composite types and ranges too.
CREATE TYPE search AS (query tsquery, page xml, at date);
CREATE TYPE tsquery_range AS RANGE (subtype = tsquery);
CREATE TABLE lossy AS
SELECT k, query, page, ARRAY[query, NULL] AS queries, ARRAY[page] AS pages,
       (query, page, '2026-01-02')::search AS search, tsquery_range(query, NULL) AS onwards,
       tsquery_multirange(tsquery_range(NULL, query, '(]')) AS up_to
FROM (VALUES (1, 'a & (b & c)'::tsquery, '<?xml version="1.0"?><a/>'::xml),
             (2, '(a & b) & c',
              E'<?xml version="1.0" encoding="LATIN1" standalone="yes"?>\n<a>é</a>'),
             (3, $$a | (!(b | 'it''s \\':*AB) | !!c <2> (d <-> e))$$, 'text'),
             (4, 'a <-> b <3> c & !(d & e)', ''),
             (5, '', NULL)) v(k, query, page);
CALL twin('lossy', one_map(1, 'min', 'max', 'set'));
SELECT k,
       h.query = z.query AS query,
       h.page::text = z.page::text AS page,
       h.queries = z.queries AS queries,
       h.pages[1]::text = z.pages[1]::text AS pages,
       h.search *= z.search AS search,
       h.onwards = z.onwards AS onwards,
       h.up_to = z.up_to AS up_to
FROM heap.lossy h JOIN zoned.lossy z USING (k)
ORDER BY k;
SELECT answer, pruned FROM ask($$SELECT k FROM lossy WHERE query = 'a & (b & c)'$$);

-- The text of a jsonpath can lose parentheses too.  Such a value is refused, alone or in an array.
SELECT zoned_write('paths.zoned', $$
    SELECT unnest(ARRAY['$.a', '($.a * $.b).floor() + 1'])::jsonpath
$$);
\echo :SQLSTATE
SELECT zoned_write('paths.zoned', $$SELECT ARRAY['$.a', '($.a * $.b).floor() + 1']::jsonpath[]$$);
\echo :SQLSTATE

-- Values of 100 MB, and empty ones.
CREATE TABLE huge AS
SELECT k, repeat(md5(k::text), size / 32) AS s, convert_to(repeat('b', size), 'UTF8') AS b
FROM (VALUES (1, 0), (2, 100 * 1024 * 1024), (3, 32)) v(k, size);
CALL twin('huge');
SELECT answer, pruned FROM ask($$SELECT k, length(s), hashtext(s), length(b) FROM huge$$);
DROP TABLE huge;

-- A table without rows.
CREATE TABLE no_rows (k int, s text);
CALL twin('no_rows');
SELECT answer, pruned FROM ask($$TABLE no_rows$$);
SELECT answer, pruned FROM ask($$SELECT count(*), max(s) FROM no_rows WHERE k > 0$$);

-- A table without columns.
CREATE TABLE no_columns AS SELECT FROM generate_series(1, 3);
CALL twin('no_columns');
SELECT answer, pruned FROM ask($$SELECT count(*) FROM no_columns$$);

-- A table with the most columns that PostgreSQL allows.
SELECT string_agg(format('(k + %1$s)::int2 AS c%1$s', i), ', ') AS columns
FROM generate_series(1, 1600) i \gset
CREATE TABLE most_columns AS SELECT :columns FROM generate_series(1, 20) k;
CALL twin('most_columns');
SELECT answer, pruned FROM ask($$SELECT md5(t::text) FROM most_columns t WHERE c1600 = 1607$$);

-- Columns whose names need quoting, or differ only in case.
CREATE TABLE odd AS SELECT 1 AS "Tag", 2 AS tag, 3 AS "a ""b""", 4 AS "größe", 5 AS "select";
CALL twin('odd');
SELECT answer, pruned FROM ask($$TABLE odd$$);
