-- zoned_archive() chooses maps from a table's indexes, and a later index adds its own.
\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on
\pset fieldsep ' | '
CALL drop_twins();
SET jit = off;
SET max_parallel_workers_per_gather = 0;

-- By itself, the writer would give no filter to a subject with spaces, nor to a rare path.
SELECT run_in(schema, $$
    CREATE TABLE mail (id int, tenant int, subject text, sent timestamptz, body text, labels text[], doc jsonb, place point)
        PARTITION BY RANGE (id);
    CREATE TABLE mail_1 PARTITION OF mail FOR VALUES FROM (0) TO (140000);
    CREATE TABLE mail_2 PARTITION OF mail FOR VALUES FROM (140000) TO (142000);
    CREATE TABLE mail_3 PARTITION OF mail FOR VALUES FROM (142000) TO (144000);
    CREATE TABLE mail_4 PARTITION OF mail FOR VALUES FROM (144000) TO (146000);
    INSERT INTO mail
    SELECT n, n % 500, 're: ' || md5(n::text), timestamptz '2026-01-01' + n * 7919::int8 % 146000 * interval '1 s',
           CASE WHEN n = 777 THEN 'a needle' ELSE 'hay' END, ARRAY['l' || n / 10000],
           CASE WHEN n % 1000 = 1 THEN jsonb_build_object('ticket', md5(n::text)) ELSE '{"a": 1}' END, point(n, n)
    FROM generate_series(1, 145999) n$$)
FROM unnest('{heap,zoned}'::text[]) schema;
CREATE INDEX ON zoned.mail (id);
CREATE INDEX ON zoned.mail (tenant, id DESC);
CREATE INDEX ON zoned.mail USING hash (subject);
CREATE INDEX ON zoned.mail USING brin (sent);
CREATE INDEX ON zoned.mail USING gin (body gin_trgm_ops);
CREATE INDEX ON zoned.mail USING gin (labels);
CREATE INDEX ON zoned.mail ((doc ->> 'ticket')) WHERE doc ? 'ticket';
CREATE INDEX ON zoned.mail (lower(subject));
CREATE INDEX ON zoned.mail USING gist (place);

SELECT rows FROM zoned_archive('zoned.mail_1');
SELECT name, columns FROM zoned_files('zoned.mail_1') f, zoned_maps(f.file) WHERE name <> 'fine';
SELECT * FROM count_where('mail_1',
    $$subject = 're: ' || md5('5')$$, $$body LIKE '%needle%'$$, $$labels @> '{l13}'$$, $$doc ->> 'ticket' = md5('70001')$$, 'id = 5');

-- The maps last through a migration and a compaction.
SELECT outcome FROM on_both('mail', 'ALTER TABLE mail RENAME subject TO title');
SELECT outcome FROM on_both('mail', 'DELETE FROM mail WHERE id = 6');
SELECT rows_removed FROM zoned_compact('zoned.mail_1');
SELECT * FROM count_where('mail_1', $$title = 're: ' || md5('5')$$, $$body LIKE '%needle%'$$);

-- A file and a new target get them too.  Maps that are given, or that a target has, come first.
SET client_min_messages = warning;
SELECT rows FROM zoned_archive('zoned.mail_2', 'index_maps.zoned');
SELECT name FROM zoned_maps('index_maps.zoned');
SELECT rows FROM zoned_archive('zoned.mail_3', target => 'zoned.old_mail', maps => '{"aggregates": "auto"}');
SELECT rows FROM zoned_archive('zoned.mail_4', target => 'zoned.old_mail');
SELECT _zoned.tuning('zoned.old_mail');
SELECT DISTINCT name FROM zoned_files('zoned.old_mail') f, zoned_maps(f.file) ORDER BY 1;

-- An index that is made later adds its maps, through a parent too.  The files stay, and so does each row's ctid.
RESET client_min_messages;
SELECT run_in(schema, $$
    CREATE TABLE posts (id int, title text, slug text, topic text, tags text[], doc jsonb) PARTITION BY RANGE (id);
    CREATE TABLE posts_1 PARTITION OF posts DEFAULT;
    INSERT INTO posts
    SELECT n, 'on ' || md5(n::text), 'a/' || md5(n::text), 'of ' || md5(n::text), ARRAY['t' || n / 9000],
           CASE WHEN n = 5 THEN '{"a": "x", "b": "y"}'::jsonb END
    FROM generate_series(1, 20000) n$$)
FROM unnest('{heap,zoned}'::text[]) schema;
SELECT rows FROM zoned_archive('zoned.posts');
CREATE VIEW post_maps AS
SELECT name, columns FROM zoned_files('zoned.posts') f, zoned_maps(f.file) WHERE name NOT IN ('fine', 'sets');
CREATE VIEW is_due AS SELECT needs_compaction FROM zoned_tables WHERE zoned_table = 'zoned.posts_1'::regclass;
SELECT * FROM count_where('posts', $$title = 'on ' || md5('0')$$, $$tags @> '{t2}'$$);
CREATE TABLE places AS SELECT id, ctid AS place FROM zoned.posts;
BEGIN;
CREATE INDEX ON zoned.posts (topic);
SELECT count(*) FROM post_maps WHERE 'topic' = ANY (columns);
ROLLBACK;
SELECT count(*) FROM post_maps WHERE 'topic' = ANY (columns);
SELECT statement, outcome, new_files FROM on_both('posts',
    'ALTER TABLE posts ADD PRIMARY KEY (id)', 'CREATE INDEX ON posts (title)', 'CREATE INDEX ON posts (title, id)',
    'CREATE INDEX ON posts USING gin (tags)', $$CREATE INDEX ON posts ((doc ->> 'a'))$$, $$CREATE INDEX ON posts ((doc ->> 'b'))$$,
    'DROP INDEX posts_expr_idx');
CREATE UNIQUE INDEX CONCURRENTLY ON zoned.posts_1 (slug);
TABLE post_maps;
SELECT count(*) FROM zoned.posts JOIN places USING (id) WHERE posts.ctid = place;
SELECT count(*) FROM zoned_check('zoned.posts');
CREATE INDEX ON zoned.posts (lower(title));
SELECT * FROM count_where('posts', $$title = 'on ' || md5('0')$$, $$tags @> '{t2}'$$, $$slug = 'a/' || md5('0')$$);

-- The file has no field for those rare paths, so it must be written again for them.
TABLE is_due;
SELECT files_after FROM zoned_compact('zoned.posts');
TABLE is_due;

-- A transaction that keeps its snapshot may not see every file, and leaves that to a compaction.
BEGIN ISOLATION LEVEL REPEATABLE READ;
CREATE INDEX ON zoned.posts (topic);
COMMIT;
TABLE is_due;
SELECT files_after FROM zoned_compact('zoned.posts');
SELECT * FROM count_where('posts', $$topic = 'of ' || md5('0')$$);
TABLE is_due;

-- "auto" beside a map that has taken a name and a column from it.
SELECT rows FROM zoned_write('with_auto.zoned', 'SELECT id, md5(id::text) AS trace_id, title FROM heap.mail',
    '[{"name": "fine", "aggregates": "bloom", "columns": "trace_id"}, {"aggregates": " Auto", "columns": ["trace_id", "title"]}]');
SELECT name, columns FROM zoned_maps('with_auto.zoned');
SELECT attempt(format($$SELECT zoned_write('bad_auto.zoned', 'SELECT 1 AS id', %L)$$, maps))
FROM unnest(ARRAY['{"aggregates": "auto", "zone_len": 5}', '{"aggregates": "auto", "columns": "none"}', '{"aggregates": ["auto", "min"]}']) maps;
CALL drop_twins();
