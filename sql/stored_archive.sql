-- zoned_archive() in place or to a target, and zoned_restore().
\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on
\pset fieldsep ' | '
CALL drop_twins();
SET DateStyle = ISO;
SET TimeZone = 'UTC';
SET client_min_messages = warning;
CREATE ROLE regress_clerk;

-- All that a table is made of, but its access method.
CREATE FUNCTION public.definition(name regclass) RETURNS SETOF text LANGUAGE sql AS $$
    SELECT concat_ws(' ', oid, relowner::regrole = current_user::regrole, array_to_string(relacl[2:], ' ') ~ 'clerk=r/',
                     pg_get_expr(relpartbound, oid), obj_description(oid))
    FROM pg_class WHERE oid = name
    UNION ALL
    SELECT concat_ws(' ', attname, format_type(atttypid, atttypmod), attcollation::regcollation, attnotnull, attgenerated,
                     pg_get_expr(adbin, adrelid), attislocal, attacl IS NOT NULL, col_description(name, attnum))
    FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
    WHERE attrelid = name AND attnum > 0 AND NOT attisdropped
    UNION ALL
    SELECT concat_ws(' ', conname, pg_get_constraintdef(oid), coninhcount) FROM pg_constraint
    WHERE conrelid = name AND contype = 'c'
    UNION ALL
    SELECT pg_get_statisticsobjdef(oid) FROM pg_statistic_ext WHERE stxrelid = name
    UNION ALL
    SELECT attname || attstattarget FROM pg_attribute WHERE attrelid = name AND attnum > 0 AND attstattarget > 0
    UNION ALL
    SELECT tgname FROM pg_trigger WHERE tgrelid = name
    UNION ALL
    SELECT pg_get_indexdef(indexrelid) FROM pg_index WHERE indrelid = name
$$;
CREATE FUNCTION public.ignore_row() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';

CREATE TABLE zoned.events (
    gone int, ts timestamptz NOT NULL, account int CHECK (account >= 0), note varchar(40) COLLATE "C" DEFAULT 'none',
    twice int GENERATED ALWAYS AS (account * 2) STORED) PARTITION BY RANGE (ts);
CREATE INDEX ON zoned.events (account) WHERE account > 0;
CREATE TRIGGER ignore_row BEFORE INSERT ON zoned.events FOR EACH ROW EXECUTE FUNCTION ignore_row();
CREATE TABLE zoned.events_01 PARTITION OF zoned.events FOR VALUES FROM ('2026-01-01') TO ('2026-02-01');
CREATE TABLE zoned.events_02 PARTITION OF zoned.events FOR VALUES FROM ('2026-02-01') TO ('2026-03-01');
CREATE TABLE zoned.events_03 PARTITION OF zoned.events FOR VALUES FROM ('2026-03-01') TO ('2026-04-01');
ALTER TABLE zoned.events DROP gone;
INSERT INTO zoned.events SELECT timestamptz '2026-01-01' + n * interval '4 min', n % 100, md5(n::text)
FROM generate_series(0, 20000) n;
CREATE TABLE heap.events AS TABLE zoned.events;
ALTER TABLE zoned.events ADD CONSTRAINT few CHECK (account < 50) NOT VALID;
ALTER TABLE zoned.events_01 ADD CONSTRAINT own CHECK (note <> ''), ALTER account SET DEFAULT 7;
CREATE STATISTICS zoned.together ON account, note FROM zoned.events_01;
ALTER TABLE zoned.events_01 ALTER note SET STATISTICS 7;
GRANT SELECT, UPDATE (note) ON zoned.events_01 TO regress_clerk;
COMMENT ON TABLE zoned.events_01 IS 'January';
COMMENT ON COLUMN zoned.events_01.ts IS 'When';
CREATE TABLE before AS SELECT definition('zoned.events_01');
CREATE VIEW differences AS
(TABLE before EXCEPT SELECT definition(to_regclass('zoned.events_01')))
UNION (SELECT definition(to_regclass('zoned.events_01')) EXCEPT TABLE before);
CREATE VIEW relations AS
SELECT string_agg(relname || ':' || amname, ' ' ORDER BY relname) FROM pg_class JOIN pg_am a ON a.oid = relam
WHERE relnamespace = 'zoned'::regnamespace AND relname ~ '^(events|history)' AND relkind = 'r';

-- A dry run changes nothing.
SELECT * FROM zoned_archive('zoned.events', order_by => 'account', dry_run => true);
TABLE relations;
SELECT _zoned.tuning('zoned.events_01');

-- In place.  The partition is what it was.
SELECT rows, bytes > map_bytes, heap IS NULL FROM zoned_archive('zoned.events_01', order_by => 'account, ts');
TABLE relations;
TABLE differences;
SELECT _zoned.tuning('zoned.events_01');
SELECT * FROM count_where('events', 'true', $$ts < '2026-02-01' AND account = 7$$);

-- An empty partition, with maps.
SELECT rows, bytes FROM zoned_archive('zoned.events_03', maps => one_map(100, 'min', 'max'));

-- It takes late rows, which the next call archives.  The way back gives a heap.
SELECT statement, outcome, new_files FROM on_both('events', $$ALTER TABLE events ADD tag text DEFAULT 'old'$$);
INSERT INTO zoned.events (ts, note, account) VALUES ('2026-01-15', 'late', 1);
INSERT INTO heap.events SELECT * FROM zoned.events WHERE note = 'late';
SELECT rows FROM zoned_archive('zoned.events_01');
TRUNCATE before;
INSERT INTO before SELECT definition('zoned.events_01');
SELECT rows, bytes > 0, heap FROM zoned_restore('zoned.events_01');
TABLE relations;
TABLE differences;
SELECT _zoned.tuning('zoned.events_01');
SET enable_seqscan = off;
SELECT * FROM ask($$SELECT count(*) FROM events WHERE account = 7 AND ts < '2026-02-01'$$);
RESET enable_seqscan;

-- A parent stands for its partitions.  There and back in one transaction, and undone.
BEGIN;
SELECT rows FROM zoned_archive('zoned.events');
TABLE relations;
SELECT rows FROM zoned_restore('zoned.events');
SELECT * FROM count_where('events', 'true');
SELECT rows FROM zoned_archive('zoned.events_01');
ROLLBACK;
TABLE relations;
SELECT rows FROM zoned_restore('zoned.events');

-- Runs a setup and then zoned_archive(), and rolls both back.  A dry run must have the same outcome.
CREATE FUNCTION public.refusal(setup text, arguments text DEFAULT $$'zoned.events_02', target => 'zoned.history'$$)
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    dry text;
    real text;
BEGIN
    EXECUTE setup;
    dry := attempt(format('SELECT zoned_archive(%s, dry_run => true)', arguments));
    real := attempt(format('SELECT zoned_archive(%s)', arguments));
    RAISE SQLSTATE 'ZZ000';
EXCEPTION WHEN SQLSTATE 'ZZ000' THEN
    RETURN CASE WHEN dry = real THEN real ELSE format('dry run: %s; real run: %s', dry, real) END;
END $$;
CREATE TABLE accounts AS SELECT generate_series(0, 99) AS id;
ALTER TABLE accounts ADD PRIMARY KEY (id);
SELECT refusal('', arguments) FROM unnest(ARRAY[
    'NULL', $$'relations'$$, $$'zoned.events_01', 'a.zoned', target => 'b'$$, $$'zoned.events', order_by => 'nope'$$,
    $$'zoned.events', maps => '{"aggregates": "sum", "columns": "note"}'$$, $$'zoned.events', target => 'history'$$,
    $$'zoned.events_01', target => 'accounts'$$, $$'zoned.events_01', target => 'nowhere.history'$$,
    $$'zoned.events_01', target => 'history', order_by => 'nope'$$, $$'accounts', target => 'zoned.events'$$]) arguments;
SELECT refusal('ALTER TABLE zoned.events ADD source regclass', arguments)
FROM unnest(ARRAY[$$'zoned.events'$$, $$'zoned.events_01', target => 'history'$$]) arguments;
SELECT refusal('ALTER TABLE zoned.events DROP CONSTRAINT few', $$'zoned.events_01', 'a.zoned', order_by => 'nope'$$);
SELECT attempt($$SELECT zoned_restore('zoned.events_01')$$, $$SELECT zoned_restore(NULL)$$, $$SELECT zoned_set('accounts')$$);
BEGIN ISOLATION LEVEL REPEATABLE READ;
SELECT refusal('', $$'zoned.events_01'$$);
ROLLBACK;

-- A target is created, along the caller's search path, with the grants and the keys that held across partitions.
ALTER TABLE zoned.events ADD UNIQUE (ts, note);
SET search_path = zoned, heap, public;
SELECT rows, heap IS NULL FROM zoned_archive('events_01', target => ' History ', order_by => 'ts');
RESET search_path;
TABLE relations;
SELECT has_table_privilege('regress_clerk', 'zoned.history', 'SELECT'), rows, hot_rows
FROM zoned_tables WHERE zoned_table = 'zoned.history'::regclass;
SELECT attempt('INSERT INTO zoned.history SELECT * FROM zoned.history LIMIT 1');

-- Nothing may depend on the source, and each policy and foreign key must go on reaching its rows.
SELECT refusal(setup) FROM unnest(ARRAY[
    'CREATE VIEW february AS TABLE zoned.events_02',
    'CREATE TABLE copies (event zoned.events_02[])',
    'ALTER TABLE zoned.events ADD FOREIGN KEY (account) REFERENCES accounts ON DELETE CASCADE',
    'ALTER TABLE zoned.events ADD FOREIGN KEY (account) REFERENCES accounts ON DELETE CASCADE;
     ALTER TABLE zoned.history ADD FOREIGN KEY (account) REFERENCES accounts',
    'CREATE TABLE notes (ts timestamptz, note varchar, FOREIGN KEY (ts, note) REFERENCES zoned.events (ts, note))',
    'ALTER TABLE zoned.events_02 ENABLE ROW LEVEL SECURITY',
    'ALTER TABLE zoned.events ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON zoned.events USING (account = 1);
     ALTER TABLE zoned.history ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON zoned.history USING (true)',
    'ALTER TABLE zoned.events ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON zoned.events USING (account = 1);
     ALTER TABLE zoned.history ENABLE ROW LEVEL SECURITY; CREATE POLICY same ON zoned.history USING (account = 1)']) setup;
SELECT refusal('', $$'zoned.history', target => 'zoned.history'$$);

-- The target must have followed the changes to the source's columns.
SELECT refusal(setup) FROM unnest(ARRAY[
    'ALTER TABLE zoned.events DROP tag',
    'ALTER TABLE zoned.events RENAME tag TO label',
    'ALTER TABLE zoned.events DROP tag, ADD tag text',
    'ALTER TABLE zoned.events RENAME tag TO x; ALTER TABLE zoned.events RENAME note TO tag; ALTER TABLE zoned.events RENAME x TO note',
    'ALTER TABLE zoned.events ADD extra int NOT NULL DEFAULT 5',
    'ALTER TABLE zoned.events ADD extra int DEFAULT 5; ALTER TABLE zoned.events ALTER extra DROP DEFAULT',
    'ALTER TABLE zoned.events ALTER note TYPE text',
    'ALTER TABLE zoned.events ADD extra int; ALTER TABLE zoned.history ADD extra int GENERATED ALWAYS AS (1) STORED']) setup;
SELECT refusal(format('ALTER TABLE zoned.events %1$s; ALTER TABLE zoned.history %1$s', change))
FROM unnest(ARRAY['DROP tag', 'RENAME tag TO label', 'DROP tag, ADD tag text', 'ADD extra int NOT NULL DEFAULT 5']) change;

-- Its constraints and keys judge the rows.
BEGIN;
ALTER TABLE zoned.history ADD CHECK (ts < '2026-02-01');
SELECT left(attempt($$SELECT zoned_archive('zoned.events_02', target => 'zoned.history')$$), 5);
ROLLBACK;
BEGIN;
INSERT INTO zoned.history SELECT * FROM zoned.events_02 ORDER BY ts LIMIT 1;
SELECT rows FROM zoned_archive('zoned.history');
SELECT left(attempt($$SELECT zoned_archive('zoned.events_02', target => 'zoned.history')$$), 5);
ROLLBACK;

-- It gets a plain new column, may have wider types and columns of its own, and fires no trigger.
CREATE FUNCTION public.drop_row() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
CREATE TRIGGER drop_row BEFORE INSERT ON zoned.history FOR EACH ROW EXECUTE FUNCTION drop_row();
ALTER TABLE zoned.events ADD extra bigint, ADD FOREIGN KEY (account) REFERENCES accounts ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED;
ALTER TABLE zoned.history ADD FOREIGN KEY (account) REFERENCES accounts ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED,
    ALTER note TYPE text, ALTER twice TYPE bigint;
SELECT rows FROM zoned_archive('zoned.events_02', target => 'zoned.history');
ALTER TABLE zoned.history ADD moved bool DEFAULT true;
SELECT rows FROM zoned_archive('zoned.events_03', target => 'zoned.history');
DELETE FROM accounts WHERE id = 3;
DELETE FROM heap.events WHERE account = 3;
SELECT count(*), count(extra) FROM zoned.history;
SELECT count(*), (SELECT count(*) FROM heap.events)
FROM (SELECT ts, account, note, twice, tag FROM heap.events INTERSECT ALL SELECT ts, account, note, twice, tag FROM zoned.history) same;

-- The source may be any table.
CREATE TABLE loose (id serial, ts timestamptz) USING zoned;
INSERT INTO loose (ts) SELECT '2025-01-01' FROM generate_series(1, 9000);
INSERT INTO loose (ts) VALUES ('2025-01-02');
SELECT rows, to_regclass('loose') FROM zoned_archive('loose', target => 'zoned.kept');
SELECT rows, heap FROM zoned_restore('zoned.kept');
SELECT count(DISTINCT id), (SELECT count(*) FROM pg_seclabel WHERE objoid = 'zoned.kept'::regclass) FROM zoned.kept;

-- Hash, list and default partitions, and one that has grandparents.
CREATE TABLE zoned.tree (k int, c text) PARTITION BY LIST (c);
CREATE TABLE zoned.tree_a PARTITION OF zoned.tree FOR VALUES IN ('a', NULL) PARTITION BY HASH (k);
CREATE TABLE zoned.tree_a0 PARTITION OF zoned.tree_a FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE zoned.tree_a1 PARTITION OF zoned.tree_a FOR VALUES WITH (MODULUS 2, REMAINDER 1);
CREATE TABLE zoned.tree_rest PARTITION OF zoned.tree DEFAULT;
INSERT INTO zoned.tree SELECT n, (ARRAY['a', 'b', NULL])[1 + n % 3] FROM generate_series(1, 300) n;
CREATE TABLE heap.tree AS TABLE zoned.tree;
SELECT (SELECT rows FROM zoned_archive(name)) FROM unnest('{zoned.tree_a0,zoned.tree_rest}'::regclass[]) name;
SELECT * FROM count_where('tree', 'true', 'c IS NULL AND k = 5');

-- order_by also serves an archive to a file.
SELECT rows FROM zoned_archive('zoned.tree_a1', 'tree_a1.zoned', order_by => 'K desc');
SELECT k = (SELECT max(k) FROM zoned.tree_a1_heap) FROM zoned.tree_a1 LIMIT 1;

-- A file table is restored to a heap, unless something would be lost.
CREATE VIEW over_file AS TABLE zoned.tree_a1;
SELECT attempt($$SELECT zoned_restore('zoned.tree_a1')$$);
DROP VIEW over_file;
SELECT rows = (SELECT count(*) FROM zoned.tree_a1_heap), heap FROM zoned_restore('zoned.tree_a1');
SELECT * FROM count_where('tree', 'true');

CALL drop_twins();
DROP ROLE regress_clerk;
