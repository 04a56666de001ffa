-- zoned_archive() to a stored table or a target, and zoned_restore().
\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on
\pset fieldsep ' | '
CALL drop_twins();
SET DateStyle = ISO;
SET TimeZone = 'UTC';
SET client_min_messages = warning;
CREATE ROLE regress_clerk;

-- All that a table is made of, but its kind and its indexes.
CREATE FUNCTION public.definition(name regclass) RETURNS SETOF text LANGUAGE sql AS $$
    SELECT concat_ws(' ', relowner::regrole = current_user::regrole, array_to_string(relacl[2:], ' ') ~ 'clerk=r/',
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
CREATE FUNCTION is_short(note text) RETURNS bool LANGUAGE sql IMMUTABLE AS 'SELECT length(note) < 99';
CREATE FUNCTION is_fine(note text) RETURNS bool LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN is_short(note); END';
ALTER TABLE zoned.events_01 ADD CONSTRAINT needs_search_path CHECK (is_fine(note));

-- The table's functions do not run along the caller's search_path.
SELECT attempt($$SELECT zoned_archive('zoned.events_01')$$);
ALTER FUNCTION is_fine SET search_path = heap;
GRANT SELECT, UPDATE (note) ON zoned.events_01 TO regress_clerk;
COMMENT ON TABLE zoned.events_01 IS 'January';
COMMENT ON COLUMN zoned.events_01.ts IS 'When';
CREATE TABLE before AS SELECT definition('zoned.events_01');
CREATE VIEW differences AS
(TABLE before EXCEPT SELECT definition(to_regclass('zoned.events_01')))
UNION (SELECT definition(to_regclass('zoned.events_01')) EXCEPT TABLE before);
CREATE VIEW relations AS
SELECT string_agg(relname || ':' || relkind::text, ' ' ORDER BY relname) FROM pg_class
WHERE relnamespace = 'zoned'::regnamespace AND relname ~ '^(events_01|history)';

-- In place.  The heap is gone, and the partition is otherwise what it was.
SELECT rows, bytes > map_bytes, heap IS NULL FROM zoned_archive('zoned.events_01', order_by => 'account, ts');
TABLE relations;
TABLE differences;
SELECT ftoptions FROM pg_foreign_table WHERE ftrelid = 'zoned.events_01'::regclass;
SELECT * FROM count_where('events', 'true', $$ts < '2026-02-01' AND account = 7$$);

-- An empty partition, with maps.
SELECT rows, bytes FROM zoned_archive('zoned.events_03', maps => one_map(100, 'min', 'max'));

-- It takes late rows.  The way back gives a heap with the parent's indexes.
SELECT statement, outcome, new_files FROM on_both('events', $$ALTER TABLE events ADD tag text DEFAULT 'old'$$);
INSERT INTO zoned.events (ts, note) VALUES ('2026-01-15', 'late');
INSERT INTO heap.events (ts, note) VALUES ('2026-01-15', 'late');
TRUNCATE before;
INSERT INTO before SELECT definition('zoned.events_01');
SELECT rows, bytes > 0, heap FROM zoned_restore('zoned.events_01');
TABLE relations;
TABLE differences;
SELECT * FROM count_where('events', 'true');
SELECT indisvalid FROM pg_index WHERE indrelid = 'zoned.events'::regclass;
SET enable_seqscan = off;
SELECT * FROM ask($$SELECT count(*) FROM events WHERE account = 7 AND ts < '2026-02-01'$$);
RESET enable_seqscan;
VACUUM FREEZE zoned.events_01;

-- There and back in one transaction, and undone.
BEGIN;
SELECT rows FROM zoned_archive('zoned.events_01');
SELECT rows FROM zoned_restore('zoned.events_01');
SELECT * FROM count_where('events', 'true');
SELECT rows FROM zoned_archive('zoned.events_01');
ROLLBACK;
TABLE relations;

-- What would be lost or stop working is named, with the way out.  Each is tried and rolled back.
CREATE FUNCTION public.refusal(setup text, call text DEFAULT $$zoned_archive('zoned.events_01')$$)
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    result text;
BEGIN
    EXECUTE setup;
    result := attempt('SELECT ' || call);
    RAISE SQLSTATE 'ZZ000';
EXCEPTION WHEN SQLSTATE 'ZZ000' THEN
    RETURN result;
END $$;
CREATE TABLE accounts AS SELECT generate_series(0, 99) AS id;
ALTER TABLE accounts ADD PRIMARY KEY (id);
SET client_min_messages = error;
SELECT refusal(setup) FROM unnest(ARRAY[
    'ALTER TABLE zoned.events_01 ADD FOREIGN KEY (account) REFERENCES accounts ON DELETE CASCADE',
    'ALTER TABLE zoned.events_01 ADD UNIQUE (note); CREATE TABLE notes (note text REFERENCES zoned.events_01 (note))',
    'CREATE TRIGGER own AFTER INSERT ON zoned.events_01 EXECUTE FUNCTION ignore_row()',
    'ALTER TABLE zoned.events_01 DISABLE TRIGGER ignore_row',
    'CREATE VIEW january AS TABLE zoned.events_01',
    'CREATE TABLE copies (event zoned.events_01[])',
    'CREATE RULE never AS ON DELETE TO zoned.events_01 DO INSTEAD NOTHING',
    'ALTER TABLE zoned.events_01 ENABLE ROW LEVEL SECURITY',
    'CREATE PUBLICATION regress_january FOR TABLE zoned.events_01',
    'CREATE UNIQUE INDEX ON zoned.events_01 (lower(note))',
    'DROP FOREIGN TABLE zoned.events_03; ALTER TABLE zoned.events ADD UNIQUE (ts, note)']) setup;
SELECT refusal('CREATE VIEW march AS TABLE zoned.events_03', $$zoned_restore('zoned.events_03')$$);
SELECT attempt('SELECT ' || call) FROM unnest(ARRAY[
    $$zoned_archive('zoned.events')$$, $$zoned_archive('zoned.events_03')$$, $$zoned_archive('accounts')$$,
    $$zoned_archive(NULL)$$, $$zoned_archive('zoned.events_01', 'a.zoned', target => 'b')$$,
    $$zoned_archive('zoned.events_01', order_by => 'nope')$$, $$zoned_archive('zoned.events_01', target => 'accounts')$$,
    $$zoned_archive('zoned.events_01', target => 'nowhere.history')$$, $$zoned_restore('zoned.events_01')$$,
    $$zoned_archive('zoned.events_03_zoned', target => 'history')$$, $$_zoned.unload('zoned.events_03', 'accounts')$$]) call;
BEGIN ISOLATION LEVEL REPEATABLE READ;
SELECT attempt($$SELECT zoned_archive('zoned.events_01')$$, $$SELECT zoned_restore('zoned.events_03')$$);
ROLLBACK;

-- A publication of all tables gets a warning.
BEGIN;
CREATE PUBLICATION regress_all FOR ALL TABLES;
SET LOCAL client_min_messages = warning;
SELECT rows FROM zoned_archive('zoned.events_01');
ROLLBACK;

-- A unique index of the partition's own becomes an option, and comes back.
ALTER TABLE zoned.events_02 ADD PRIMARY KEY (ts, account);
SELECT rows FROM zoned_archive('zoned.events_02');
SELECT ftoptions FROM pg_foreign_table WHERE ftrelid = 'zoned.events_02'::regclass;
SELECT rows FROM zoned_restore('zoned.events_02');
SELECT pg_get_indexdef(indexrelid) FROM pg_index WHERE indrelid = 'zoned.events_02'::regclass AND indisunique;

-- A target is for a parent with keys.  It is created, along the caller's search path.
SELECT rows FROM zoned_restore('zoned.events_03');
ALTER TABLE zoned.events ADD UNIQUE (ts, note), ADD FOREIGN KEY (account) REFERENCES accounts;
SET search_path = zoned, heap, public;
SELECT rows, heap IS NULL FROM zoned_archive('events_01', target => ' History ', order_by => 'ts');
RESET search_path;
TABLE relations;
SELECT has_table_privilege('regress_clerk', 'zoned.history', 'SELECT');

-- It gets the columns that it lacks, and keeps those that the source has lost.
ALTER TABLE zoned.events ADD extra bigint DEFAULT 5, DROP tag;
SELECT refusal('ALTER TABLE zoned.events ALTER note TYPE text', $$zoned_archive('zoned.events_02', target => 'zoned.history')$$);
ALTER TABLE zoned.history ALTER note TYPE text, ALTER twice TYPE bigint;
SELECT rows FROM zoned_archive('zoned.events_02', target => 'zoned.history');
SELECT tag, extra, count(*) FROM zoned.history GROUP BY 1, 2 ORDER BY 1;
SELECT count(*) FROM (SELECT ts, account, note, twice FROM heap.events
                      EXCEPT ALL SELECT ts, account, note, twice FROM zoned.history) lost;

-- The source may be any heap table.  The target's constraints hold.
CREATE TABLE loose (id serial, ts timestamptz);
INSERT INTO loose (ts) VALUES ('2025-01-01');
SELECT refusal($$ALTER TABLE zoned.history ADD CHECK (ts >= '2026-01-01')$$, $$zoned_archive('loose', target => 'zoned.history')$$);
SELECT rows, to_regclass('loose') FROM zoned_archive('loose', target => 'zoned.history');
SELECT rows, heap FROM zoned_restore('zoned.history');
SELECT count(*), count(id) FROM zoned.history;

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

CALL drop_twins();
DROP ROLE regress_clerk;
