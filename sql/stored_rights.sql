-- Who may make and read a stored table, and what its storage gives away or lets be broken.
\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on
\pset fieldsep ' | '
SET client_min_messages = warning;
CREATE ROLE regress_owner;
CREATE ROLE regress_reader;
CREATE SCHEMA shared;
GRANT ALL ON SCHEMA shared TO regress_owner, regress_reader;
SET search_path = shared, public;

-- An ordinary user can make, fill, archive and restore.  Default privileges do not reach a storage.
SET ROLE regress_owner;
ALTER DEFAULT PRIVILEGES IN SCHEMA shared GRANT ALL ON TABLES TO PUBLIC;
CREATE TABLE pay (person text, salary int) PARTITION BY LIST (person);
CREATE TABLE pay_all PARTITION OF pay DEFAULT;
INSERT INTO pay VALUES ('regress_reader', 1), ('boss', 987654);
ALTER TABLE pay ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON pay USING (person = current_user);
REVOKE ALL ON pay_all FROM PUBLIC;
SELECT rows FROM zoned_archive('pay_all');
SELECT rows FROM zoned_restore('pay_all');
SELECT rows FROM zoned_archive('pay_all');
SELECT file AS pay_file FROM zoned_files('pay_all') \gset
ALTER DEFAULT PRIVILEGES IN SCHEMA shared REVOKE ALL ON TABLES FROM PUBLIC;

-- Others read and insert through the parent, under its policy, and get at nothing else.
SET ROLE regress_reader;
INSERT INTO pay VALUES ('regress_reader', 2);
TABLE pay;
SELECT attempt($$INSERT INTO pay VALUES ('boss', 0)$$, 'TABLE pay_all', 'TABLE pay_all_zoned',
               $$SELECT zoned_files('pay_all')$$, format($$SELECT zoned_zones(%L, 'fine', 'salary')$$, :'pay_file'),
               format('SELECT zoned_layout(%L)', :'pay_file'), $$SELECT zoned_restore('pay_all')$$,
               $$SELECT _zoned.raise_barrier('pay_all')$$);

-- Nor does a GRANT, whether it names the storage or takes all tables of the schema.
SET ROLE regress_owner;
GRANT SELECT ON pay_all_zoned TO regress_reader;
GRANT SELECT (data) ON pay_all_zoned TO PUBLIC;
GRANT ALL ON ALL TABLES IN SCHEMA shared TO regress_reader WITH GRANT OPTION;
REVOKE ALL ON pay_all FROM regress_reader;
SELECT has_any_column_privilege('regress_reader', 'pay_all_zoned', 'SELECT');

-- A table cannot be pointed at another's storage, or at anything else.
SET ROLE regress_reader;
CREATE FOREIGN TABLE mine (person text, salary int) SERVER zoned;
CREATE FOREIGN TABLE nosy (person text OPTIONS (stored_as 'person')) SERVER zoned OPTIONS (storage 'later');
CREATE FOREIGN TABLE odd (person text OPTIONS (stored_as 'person')) SERVER zoned OPTIONS (storage 'mine');
SELECT attempt($$ALTER FOREIGN TABLE mine OPTIONS (SET storage 'pay_all_zoned')$$,
               'ALTER FOREIGN TABLE mine OPTIONS (DROP storage)',
               $$ALTER FOREIGN TABLE mine ALTER person OPTIONS (SET stored_as 'salary')$$,
               $$CREATE FOREIGN TABLE thief (k int) SERVER zoned OPTIONS (storage 'pay_all_zoned')$$,
               'TABLE nosy', $$INSERT INTO nosy VALUES ('x')$$, 'TABLE odd');
SET ROLE regress_owner;
CREATE TABLE later (LIKE pay_all_zoned INCLUDING ALL);
INSERT INTO later TABLE pay_all_zoned;
SET ROLE regress_reader;
SELECT attempt('TABLE nosy', $$INSERT INTO nosy VALUES ('x')$$);
DROP FOREIGN TABLE nosy, odd;
SELECT to_regclass('later');

-- Not even a superuser changes a storage by accident, or the kind of a table.
RESET ROLE;
SELECT attempt('DELETE FROM pay_all_zoned', $$UPDATE pay_all_zoned SET data = ''$$, 'TRUNCATE pay_all_zoned',
               'ALTER TABLE pay_all_zoned RENAME TO other', 'ALTER TABLE pay_all_zoned OWNER TO regress_reader',
               'ALTER TABLE pay_all_zoned SET SCHEMA public', 'ALTER TABLE pay_all_zoned SET UNLOGGED',
               'ALTER TABLE pay_all_zoned DROP data', 'ALTER TABLE pay_all_zoned ALTER file TYPE text',
               $$ALTER FOREIGN TABLE mine OPTIONS (DROP storage, ADD file 'a.zoned')$$);

-- Its maintenance is allowed.
VACUUM FULL pay_all_zoned;
REINDEX TABLE CONCURRENTLY pay_all_zoned;
ANALYZE pay_all_zoned;
SELECT count(*) FROM pg_stats WHERE tablename = 'pay_all_zoned' AND attname = 'data';
SELECT count(*) FROM pay;

-- An owner who gets past the guard gets errors.  Each edit is tried and rolled back.
SET ROLE regress_owner;
CREATE FOREIGN TABLE victim (k int, t text) SERVER zoned;
INSERT INTO victim SELECT n, md5(n::text) FROM generate_series(1, 5000) n;
ALTER TABLE victim_zoned DISABLE TRIGGER zoned_guard;
CREATE FUNCTION after_edit(edit text) RETURNS text LANGUAGE plpgsql SET zoned_fdw.footer_cache_size = 0 AS $$
DECLARE
    result text;
BEGIN
    EXECUTE edit;
    result := attempt('SELECT max(v::text) FROM victim v');
    RAISE SQLSTATE 'ZZ000';
EXCEPTION WHEN SQLSTATE 'ZZ000' THEN
    RETURN regexp_replace(result, 'offset \d+', 'offset N');
END $$;
SELECT after_edit(edit) FROM unnest(ARRAY[
    $$UPDATE victim_zoned SET data = substr(data, 1, 9) WHERE kind = 'f'$$,
    $$UPDATE victim_zoned SET data = set_byte(data, 9, get_byte(data, 9) # 1) WHERE kind = 'f'$$,
    $$DELETE FROM victim_zoned WHERE kind = 'f'$$,
    $$UPDATE victim_zoned SET data = set_byte(data, 16, 0) WHERE kind = 'e'$$,
    $$UPDATE victim_zoned SET data = data || repeat('x', 99999)::bytea WHERE kind = 'e'$$,
    $$INSERT INTO victim_zoned SELECT kind, 1, 0, data FROM victim_zoned WHERE kind = 'e'$$,
    $$UPDATE victim_zoned SET data = set_byte(data, 99, get_byte(data, 99) # 1) WHERE kind = 'p' AND number = 2$$,
    $$UPDATE victim_zoned SET data = '' WHERE kind = 'p' AND number = 2$$,
    $$DELETE FROM victim_zoned WHERE kind = 'p' AND number = 2$$,
    $$ALTER TABLE victim_zoned ALTER data DROP NOT NULL; UPDATE victim_zoned SET data = NULL WHERE kind = 'p'$$,
    $$UPDATE victim_zoned SET number = 2 WHERE kind = 'V'$$,
    'ALTER TABLE victim_zoned DROP CONSTRAINT victim_zoned_pkey',
    'ALTER TABLE victim_zoned DROP CONSTRAINT victim_zoned_pkey, ADD PRIMARY KEY (number, file, kind)',
    'DROP TABLE victim_zoned']) edit;

-- So does one who drops the storage under a cursor.
BEGIN;
DECLARE rows CURSOR FOR SELECT k FROM victim;
DROP TABLE victim_zoned;
FETCH rows;
ROLLBACK;

-- The owner of a type may rename a label that another's table holds.
SET ROLE regress_reader;
CREATE TYPE mood AS ENUM ('sad');
SET ROLE regress_owner;
CREATE FOREIGN TABLE moods (m mood) SERVER zoned;
INSERT INTO moods VALUES ('sad');
SET ROLE regress_reader;
ALTER TYPE mood RENAME VALUE 'sad' TO 'glad';
RESET ROLE;
TABLE moods;

DROP SCHEMA shared CASCADE;
DROP OWNED BY regress_owner;
DROP ROLE regress_owner, regress_reader;
