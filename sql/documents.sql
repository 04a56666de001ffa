-- jsonb columns, which are stored by field: see document/splice.c.
\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on
\pset fieldsep ' | '
CALL drop_twins();
SET jit = off;
SET max_parallel_workers_per_gather = 0;

-- From row 20,001 on, "n" is an object and there is a new key.  One row in 100 is no object at all.
CREATE TABLE docs AS
SELECT id,
       CASE WHEN id % 100 = 0
            THEN (ARRAY[NULL, 'null', '7', '"kind"', '["kind", {"kind": "login"}]', '{}']::jsonb[])[id / 100 % 6 + 1]
            ELSE jsonb_build_object(
                     'kind', CASE WHEN id = 12345 THEN 'alarm' WHEN id % 3 = 0 THEN 'login' ELSE 'request' END,
                     'request_id', md5((id / 2)::text),
                     'seq', id,
                     'actor', jsonb_build_object('user', CASE WHEN id % 97 = 0 THEN '"anonymous"' ELSE to_jsonb(id * 7919 % 30011) END,
                                                 'deep', jsonb_build_object('', jsonb_build_object('it''s', id % 2 = 0))),
                     'price', (id % 500 / 4.0)::numeric(6,2),
                     'ms', CASE id % 211 WHEN 1 THEN 1.50 WHEN 2 THEN 1e40 WHEN 3 THEN -1e-30 ELSE trim_scale(round(id % 1000 / 8.0, 3)) END,
                     'maybe', CASE id % 4 WHEN 0 THEN 'null' WHEN 1 THEN '""' WHEN 2 THEN 'false' ELSE '0'::jsonb END,
                     'n', CASE WHEN id <= 20000 THEN to_jsonb(id % 7) ELSE jsonb_build_object('inner', id % 5) END,
                     'tags', jsonb_build_array('t' || id % 3, id % 2))
                 - CASE WHEN id % 5 = 0 THEN 'maybe' ELSE '-' END
                 || CASE WHEN id > 20000 THEN jsonb_build_object('late', 'v' || id % 9) ELSE '{}' END
                 || CASE WHEN id % 7 = 0 THEN jsonb_build_object('x_' || id, id) ELSE '{}' END
       END AS doc
FROM generate_series(1, 40000) id;
CALL twin('docs', NULL);
SELECT regexp_replace(line, ': \d+ bytes.*', '') FROM zoned_layout('docs.zoned') line WHERE line ~ '^    \S+ (jsonb|text|numeric)';
SELECT name, columns FROM zoned_maps('docs.zoned');
SELECT zoned_verify('docs.zoned');

-- Documents come back with the very bytes that they had.
SELECT count(*), count(*) FILTER (WHERE ROW(h.doc)::record *= ROW(z.doc)::record)
FROM heap.docs h JOIN zoned.docs z USING (id);

-- Every way of reading a path, for paths that are fields, lie above or below one, or are not there.
CREATE TABLE steps AS
SELECT * FROM unnest(ARRAY['{kind}', '{actor}', '{actor,user}', '{actor,deep,"",it''s}', '{price}', '{ms}', '{maybe}', '{n}',
                           '{n,inner}', '{late}', '{tags}', '{x_707}', '{kind,below}', '{none}']) path;
SELECT count(answer)
FROM steps, format('doc -> %s', (SELECT string_agg(quote_literal(key), ' -> ') FROM unnest(path::text[]) key)) AS arrows,
     unnest(ARRAY[arrows, format('doc #>> %L', path), format('jsonb_typeof(%s)', arrows), arrows || ' IS NULL',
                  arrows || ' ? ''user''', arrows || ' ? ''login''', arrows || ' -> 0', arrows || ' #>> ''{}''']) AS expr,
     ask(format('SELECT sum(id::int8 * hashtext((%1$s)::text)), count(%1$s) FROM docs WHERE id < 800 OR id BETWEEN 24000 AND 25000', expr));

-- Fields prune as columns do.  Each line has the rows that match, and those that were pruned.
SELECT * FROM count_where('docs',
    $$doc ->> 'kind' = 'alarm'$$,
    $$doc['kind'] #>> '{}' = 'alarm'$$,
    $$doc #>> '{request_id}' = 'absent'$$,
    $$doc @> '{"kind": "alarm"}'$$,
    $$'{"kind": "alarm", "seq": 12345.0}' <@ doc$$,
    $$(doc ->> 'seq')::int BETWEEN 9000 AND 9009$$,
    $$(doc ->> 'seq')::numeric IN (5, 6.0, 7.5)$$,
    $$(doc ->> 'price')::numeric > 200$$,
    $$(doc -> 'seq')::int BETWEEN 9000 AND 9009$$,
    $$doc['seq']::numeric = 9001$$,
    $$(doc ->> 'seq')::float8 = 9001$$,
    $$(doc -> 'seq')::float8 <= 8193::float4$$,
    $$(doc ->> 'price')::float8 >= 124.75$$,
    $$(doc ->> 'price')::float8 > 'Infinity'$$,
    $$(doc ->> 'price')::float8 < 'NaN'$$,
    $$(doc ->> 'price')::float8 < -1e-300$$,
    $$doc ->> 'late' = 'v3'$$,
    $$doc ->> 'x_707' = '707'$$);

-- "@>" and "?", also where null differs from false.
SELECT count(answer)
FROM unnest(ARRAY[$$doc @> '{"kind": "login"}'$$, $$doc @> '{"actor": {"user": "anonymous"}}'$$, $$doc @> '{"actor": {"user": 7919}}'$$,
                  $$doc @> '{"actor": {"user": "7919"}}'$$, $$doc @> '{"maybe": null}'$$, $$doc @> '{"maybe": false, "n": {}}'$$,
                  $$doc @> '{"maybe": "false"}'$$, $$doc @> '{"ms": 1.5}'$$, $$doc @> '{"tags": ["t1"]}'$$, $$doc @> '{"tags": "t1"}'$$,
                  $$doc -> 'n' @> '{"inner": 2}'$$, $$doc -> 'tags' @> '1'$$, $$doc @> '{}'$$, $$doc @> '"kind"'$$, $$doc ? 'kind'$$, $$doc ? 'x_707'$$,
                  $$doc ?| '{late,x_7}'$$, $$doc ?& '{maybe,late}'$$, $$doc ?& '{}'$$, $$doc #> '{tags,0}' = '"t1"'$$]) test,
     ask(format('SELECT count(*), sum(id) FROM (SELECT * FROM docs WHERE id < 800 OR id BETWEEN 24000 AND 25000) d WHERE %s', test),
         format('SELECT count(*), sum(id) FROM (SELECT * FROM docs WHERE id < 800 OR id BETWEEN 24000 AND 25000) d WHERE NOT %s OR id < 9', test),
         format('SELECT %s, count(*) FROM (SELECT * FROM docs WHERE id < 800 OR id BETWEEN 24000 AND 25000) d GROUP BY 1', test));

-- A query reads only the paths that it names, and evaluates no value singly.
CREATE FUNCTION share_read(query text) RETURNS numeric LANGUAGE sql
RETURN round(counter('Bytes Read', query) / counter('Bytes Read', 'SELECT max(doc::text) FROM docs')::numeric, 1);
SELECT answer, share_read(query), counter('Evaluated Singly', query)
FROM ask($$SELECT doc ->> 'kind', count(*) FROM docs GROUP BY 1$$,
         $$SELECT sum((doc ->> 'price')::numeric), avg((doc -> 'seq')::int8) FROM docs WHERE doc ->> 'kind' = 'login'$$,
         $$SELECT count(*) FILTER (WHERE (doc #>> '{actor,deep,"",it''s}')::bool), max((doc ->> 'price')::float8) FROM docs$$,
         $$SELECT doc ->> 'kind', count(DISTINCT doc ->> 'late') FROM docs GROUP BY ROLLUP (1)$$);

-- So does a select list, unless the plan needs the document, the whole row or a system column.
SELECT share_read(query), (SELECT answer FROM ask(format('SELECT count(*), sum(hashtext(q::text)) FROM (%s OFFSET 0) q', query)))
FROM unnest(ARRAY[
    $$SELECT id, doc ->> 'kind' AS kind, doc -> 'tags' AS tags, doc -> 'actor' ? 'user' AS hit FROM docs$$,
    $$SELECT upper(doc #>> '{n,inner}') FROM docs WHERE random() < id$$,
    $$SELECT doc ->> 'kind' AS kind FROM docs WHERE random() < length(doc::text)$$,
    $$SELECT doc ->> 'kind' AS kind, doc FROM docs$$,
    $$SELECT doc ->> 'kind' AS kind, docs FROM docs$$,
    $$SELECT doc ->> 'kind' AS kind FROM docs WHERE id > 9 OR random() < length(docs::text)$$,
    $$SELECT doc ->> 'kind' AS kind, tableoid > 0 AS has_oid FROM docs$$,
    $$SELECT doc ->> 'kind' AS kind FROM docs FOR SHARE$$]) query;

-- The text of a path can be far longer than its document, so it is made only for the rows that are returned.
CREATE TABLE swelling AS
SELECT id, jsonb_build_object('a', jsonb_build_array(CASE WHEN id = 1 THEN 1 ELSE 1e100000 END, id)) AS doc FROM generate_series(1, 500) id;
CALL twin('swelling', NULL);
BEGIN;
DECLARE texts CURSOR FOR SELECT doc ->> 'a' FROM zoned.swelling;
SELECT memory_used() AS before \gset
FETCH texts;
SELECT memory_used() - :before < 5e6;
COMMIT;

-- A join in a DELETE gives the planner outputs that belong to no table.
CREATE TABLE parted (id int, doc jsonb) PARTITION BY RANGE (id);
CREATE TABLE parted_all PARTITION OF parted DEFAULT;
INSERT INTO parted SELECT id, '{"a": 1}' FROM generate_series(1, 100) id;
SELECT rows FROM zoned_archive('parted');
DELETE FROM parted USING heap.docs WHERE docs.id = parted.id AND docs.id = 7 RETURNING parted.doc ->> 'a';
DROP TABLE parted;

-- Numbers that differ may be one float.  A JSON null is no number, and before PostgreSQL 18 a cast of it fails.
CREATE TABLE numbers AS
SELECT id, jsonb_build_object('huge', 9007199254740000 * 100 + id, 'gap', nullif(id, 30000)) AS doc FROM generate_series(1, 40000) id;
CALL twin('numbers', $$[{"zone_len": 16, "aggregates": ["min", "max"], "columns": ["doc -> 'huge'", "doc -> 'gap'"]}]$$);
SELECT * FROM count_where('numbers',
    $$(doc ->> 'huge')::float8 = 900719925474001000$$,
    $$(doc ->> 'gap')::int < 17$$);
SELECT (outcome = 'ok') = (current_setting('server_version_num')::int >= 180000)
FROM on_both('numbers', $$SELECT count(*) FROM numbers WHERE (doc -> 'gap')::int < 17$$);

-- A cast fails just where it does on the heap, though bounds could have pruned those rows.
SELECT outcome FROM unnest(ARRAY[
    $$(doc -> 'actor' ->> 'user')::int < 0$$,
    $$doc -> 'actor' ->> 'user' <> 'anonymous' AND (doc -> 'actor' ->> 'user')::int < 5$$,
    $$(doc ->> 'price')::int < 0$$,
    $$(doc ->> 'seq')::int2 < 0$$,
    $$(doc -> 'price')::int < 1$$,
    $$(doc -> 'kind')::int < 0$$,
    $$(doc ->> 'ms')::numeric > 1e39$$,
    $$(doc ->> 'ms')::float8 < 0$$]) test, on_both('docs', 'SELECT count(*) FROM docs WHERE ' || test);
SELECT answer FROM ask($$SELECT sum((doc ->> 'ms')::numeric), max((doc ->> 'ms')::numeric * 2) FROM docs WHERE id % 211 > 3$$);

-- Maps can name a path in any spelling, and a rare one is then a field too.
CREATE TABLE named AS TABLE docs;
CALL twin('named', $$[{"zone_len": 1000, "aggregates": ["min", "max"], "columns": ["DOC -> 'seq'", "(doc ->> 'price'::text)"]},
                      {"zone_len": 1000, "aggregates": ["bloom"], "columns": ["doc['actor']['user']", "doc #>> '{x_707}'"]},
                      {"zone_len": 1000, "aggregates": ["tokens"], "columns": ["doc"]}]$$);
SELECT columns FROM zoned_maps('named.zoned');
SELECT * FROM count_where('named',
    $$doc -> 'actor' ->> 'user' = '7919'$$, $$doc ->> 'x_707' = '707'$$, $$doc ? 'x_714'$$,
    $$(doc ->> 'seq')::int8 = 777$$);
SELECT * FROM explain_text($$SELECT id FROM named WHERE doc ->> 'x_707' = '707' AND doc ->> 'late' > 'v'$$, 'COSTS OFF');
SELECT attempt(format($$SELECT zoned_write('bad_path.zoned', 'TABLE docs', %L)$$, jsonb_build_object('aggregates', 'bloom', 'columns', path)))
FROM unnest(ARRAY[$$doc -> 0$$, $$id ->> 'a'$$, $$dok ->> 'a'$$, $$doc ->> 'a$$, $$doc ->> 'a' FROM docs$$]) path;

-- A file that is written again keeps those maps, and so does one that is given them back.
SELECT rows FROM zoned_write('named.zoned', 'TABLE docs', overwrite => true);
SELECT rows FROM zoned_write('given.zoned', 'TABLE docs', (SELECT jsonb_agg(spec ORDER BY position) FROM zoned_maps('named.zoned')));
SELECT columns FROM zoned_maps('given.zoned');

-- More common paths than a file can have fields, and a text far longer than its jsonb.
CREATE TABLE many_keys AS
SELECT id, (SELECT jsonb_object_agg('k' || k, id % k) FROM generate_series(1, 300) k) AS doc FROM generate_series(1, 200) id;
CALL twin('many_keys', '[]');
SELECT count(*) FROM zoned_layout('many_keys.zoned') line WHERE line ~ '^    doc->';
SELECT count(answer) FROM ask('TABLE many_keys', $$SELECT sum((doc ->> 'k299')::int), sum((doc ->> 'k2')::int) FROM many_keys$$);
CREATE TABLE vast AS
SELECT id, jsonb_build_object('a', id, 'b', CASE WHEN id > 100 THEN 1e100000 ELSE id END) AS doc FROM generate_series(1, 200) id;
CALL twin('vast', $$[{"zone_len": 10, "aggregates": ["min", "max", "null_count"], "columns": ["doc->>'b'"]}]$$, 100);
SELECT zoned_verify('vast.zoned');
SELECT * FROM count_where('vast', $$doc ->> 'b' IS NULL$$, $$(doc ->> 'b')::numeric > 1000$$);

-- In a stored table, the paths of its maps follow their column, and so do its fields.
CREATE TABLE zoned.kept AS TABLE docs;
SELECT rows FROM zoned_archive('zoned.kept', maps => $$[{"zone_len": 1000, "aggregates": ["bloom"], "columns": ["doc->>'request_id'"]}]$$);
CREATE TABLE kept AS TABLE docs;
SELECT outcome FROM on_both('kept', 'ALTER TABLE kept RENAME doc TO "The Doc"');
SELECT outcome FROM on_both('kept', $$DELETE FROM kept WHERE "The Doc" ->> 'kind' = 'login'$$);
SELECT outcome FROM on_both('kept', $$ALTER TABLE kept ADD extra jsonb DEFAULT '{"a": {"b": 1}}'$$);
SELECT label FROM pg_seclabel WHERE objoid = 'zoned.kept'::regclass;
SELECT columns FROM zoned_files('zoned.kept') f, zoned_maps(f.file);
SELECT * FROM count_where('kept', $$"The Doc" ->> 'request_id' = md5('50')$$, $$extra -> 'a' ->> 'b' = '1'$$);
SELECT rows_removed FROM zoned_compact('zoned.kept');
SELECT rows_removed, bytes_freed FROM zoned_compact('zoned.kept');
SELECT * FROM count_where('kept', $$"The Doc" ->> 'request_id' = md5('50')$$, $$extra -> 'a' ->> 'b' = '2'$$);
CALL drop_twins();
