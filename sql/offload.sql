-- Which offloaded files a stored table needs after each command, and which zoned_cleanup() deletes.
\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on
\pset fieldsep ' | '
CALL drop_twins();
CALL shell('mkdir cold');
SET client_min_messages = warning;

-- A table with two offloaded files, a deleted row, and a hot row with a toasted value.
CREATE PROCEDURE start_again() LANGUAGE plpgsql AS $$
BEGIN
    DROP TABLE IF EXISTS heap.t, zoned.t;
    CALL stored_twin('t', 'id int PRIMARY KEY, note text');
    INSERT INTO heap.t SELECT n, md5(n::text) FROM generate_series(1, 6000) n;
    FOR part IN 0..1 LOOP
        INSERT INTO zoned.t SELECT * FROM heap.t WHERE id % 2 = part;
        PERFORM zoned_archive('zoned.t');
    END LOOP;
    COMMIT;
    PERFORM on_both('t', 'DELETE FROM t WHERE id = 7',
                    $q$INSERT INTO t SELECT 0, string_agg(md5(n::text), '') FROM generate_series(1, 500) n$q$);
    PERFORM zoned_offload('zoned.t', 'cold');
    COMMIT;
    PERFORM zoned_cleanup('cold', '0');
END $$;

-- The files that a cleanup removes, those that are left, and those that the table has outside.
CREATE FUNCTION clean_up() RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    removed int := (SELECT count(*) FROM zoned_cleanup('cold', '0') WHERE action = 'removed');
BEGIN
    RETURN format('%s removed, %s left, %s in use', removed, regexp_count(ls('cold'), 'offload-'),
                  (SELECT coalesce(sum(files), 0) FROM zoned_tables WHERE zoned_table = to_regclass('zoned.t') AND bytes_outside > 0));
END $$;

CALL start_again();
SELECT clean_up();
SELECT bytes_in_database < bytes_outside / 2, pg_relation_size(reltoastrelid) < bytes_outside, rows, deleted_rows, hot_rows
FROM zoned_tables JOIN pg_class ON oid = zoned_table WHERE oid = 'zoned.t'::regclass;
SELECT outcome FROM on_both('t', 'INSERT INTO t VALUES (8)', 'INSERT INTO t VALUES (7)', 'UPDATE t SET note = id WHERE id = 9');
SELECT count(*) FROM zoned_check('zoned.t');

-- These keep the files where they are.
VACUUM FULL zoned.t;
CLUSTER zoned.t USING t_pkey;
REINDEX TABLE zoned.t;
ALTER TABLE zoned.t SET ACCESS METHOD zoned;
SELECT outcome, new_files FROM on_both('t', 'ALTER TABLE t ADD extra int DEFAULT 1');
SELECT clean_up();
SELECT * FROM count_where('t', 'true');

-- So does a rollback, even if a cleanup ran before it.
CALL start_again();
\set ECHO none
SELECT 'BEGIN', command, $$SELECT count(*) FROM zoned_cleanup('cold', '0') WHERE action = 'removed'$$, 'ROLLBACK',
       format('SELECT %L, clean_up(), count FROM count_where(''t'', ''true'')', command)
FROM unnest(ARRAY['TRUNCATE zoned.t', 'DROP TABLE zoned.t', 'CLUSTER zoned.t USING t_pkey', 'ALTER TABLE zoned.t ALTER id TYPE bigint',
                  'ALTER TABLE zoned.t SET ACCESS METHOD heap', $$SELECT FROM zoned_compact('zoned.t')$$,
                  $$SELECT FROM zoned_recall('zoned.t')$$, $$SELECT FROM zoned_restore('zoned.t')$$]) command \gexec
\set ECHO all

-- After a commit the old files go.  New ones that take their place are offloaded too.
\set ECHO none
SELECT 'CALL start_again()', command, format('SELECT %L, clean_up(), count FROM count_where(''t'', ''true'')', command)
FROM unnest(ARRAY['TRUNCATE heap.t, zoned.t', 'ALTER TABLE zoned.t ALTER id TYPE bigint', 'ALTER TABLE zoned.t SET UNLOGGED',
                  'ALTER TABLE zoned.t SET ACCESS METHOD heap', $$SELECT FROM zoned_compact('zoned.t')$$,
                  $$SELECT FROM zoned_recall('zoned.t')$$, $$SELECT FROM zoned_restore('zoned.t')$$]) command \gexec
\set ECHO all

-- A file that a rewrite has made is the table's, until that is dropped.
CALL start_again();
ALTER TABLE zoned.t ALTER id TYPE bigint;
VACUUM FULL zoned.t;
SELECT clean_up();
DROP TABLE zoned.t;
SELECT action ~ '^kept: until' FROM zoned_cleanup('cold', '1 hour');
SELECT clean_up();

-- A table that is new in its transaction is truncated in place.
BEGIN;
CREATE TABLE zoned.t USING zoned AS TABLE heap.t;
SELECT files FROM zoned_offload('zoned.t', 'cold');
TRUNCATE zoned.t;
COMMIT;
SELECT clean_up();

-- A materialized view stays offloaded through a refresh.
DROP TABLE zoned.t;
CREATE MATERIALIZED VIEW zoned.t USING zoned AS TABLE heap.t;
SELECT files FROM zoned_offload('zoned.t', 'cold');
REFRESH MATERIALIZED VIEW zoned.t;
SELECT clean_up();
REFRESH MATERIALIZED VIEW zoned.t WITH NO DATA;
SELECT clean_up();
DROP MATERIALIZED VIEW zoned.t;

-- The index of an offloaded table gets its maps from the next compaction.
CALL start_again();
RESET client_min_messages;
CREATE INDEX ON zoned.t USING gin (note gin_trgm_ops);
SELECT clean_up();

CREATE TEMPORARY TABLE passing (id int) USING zoned;
SELECT attempt($$SELECT zoned_offload('passing', 'cold')$$, $$SELECT zoned_offload('heap.t', 'cold')$$);
CALL drop_twins();
