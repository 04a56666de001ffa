-- Who may make and read a stored table, and what our functions tell to whom.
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

-- An ordinary user can make, fill, archive and restore.
SET ROLE regress_owner;
CREATE TABLE pay (person text, salary int) PARTITION BY LIST (person);
CREATE TABLE pay_all PARTITION OF pay DEFAULT;
INSERT INTO pay VALUES ('regress_reader', 1), ('boss', 987654);
INSERT INTO pay SELECT 'clerk ' || n, n FROM generate_series(1, 98) n;
ALTER TABLE pay ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON pay USING (person = current_user);
GRANT ALL ON pay TO regress_reader;
SELECT rows FROM zoned_archive('pay_all');
SELECT rows FROM zoned_restore('pay_all');
SELECT rows FROM zoned_archive('pay_all');

-- What each function that shows values or counts does for the present role: 'ok', or its SQLSTATE.
CREATE FUNCTION looks() RETURNS text LANGUAGE sql AS $$
    SELECT string_agg(split_part(call, '(', 1) || ':' || left(outcome, 5), ' ')
           || ' tables:' || (SELECT num_nonnulls(rows, deleted_rows, files, hot_rows, needs_compaction) FROM zoned_tables WHERE zoned_table = 'pay_all'::regclass)
    FROM unnest(ARRAY['files(''pay_all'')', 'check(''pay_all'')', 'layout(%L)', 'maps(%L)', 'zones(%L, ''fine'', ''salary'')', 'verify(%L)']) call,
         attempt('SELECT * FROM zoned_' || format(call, 'stored://shared.pay_all/1')) outcome
$$;
SELECT looks();

-- Others read and insert through the parent, under its policy, and get at nothing else.
SET ROLE regress_reader;
INSERT INTO pay VALUES ('regress_reader', 2);
SELECT * FROM pay ORDER BY salary;
SELECT looks();
SELECT attempt($$SELECT zoned_files('pay')$$, $$SELECT zoned_check('pay')$$, $$SELECT _zoned.hot_rows('pay_all')$$);
SELECT attempt('SELECT ' || call) FROM unnest(ARRAY[
    $$zoned_archive('pay')$$, $$zoned_archive('pay_all', dry_run => true)$$, $$zoned_archive('pay_all', target => 'mine')$$,
    $$zoned_set('pay_all', order_by => 'salary')$$, $$zoned_compact('pay_all')$$, $$zoned_restore('pay_all')$$,
    $$zoned_recall('pay_all')$$, $$zoned_claim('pay_all')$$, $$_zoned.raise_barrier('pay_all')$$]) call;

-- Nor can they move rows into another's table.
CREATE TABLE mine (person text, salary int);
SELECT attempt($$SELECT zoned_archive('mine', target => 'pay_all')$$, $$SELECT _zoned.copy_to_target('mine', 'pay_all', false)$$);

-- SELECT is enough to look, but not into zones that may have the values of deleted rows.
SET ROLE regress_owner;
GRANT SELECT ON pay_all TO regress_reader;
SET ROLE regress_reader;
SELECT looks();
SET ROLE regress_owner;
DELETE FROM pay WHERE person = 'boss';
SET ROLE regress_reader;
SELECT looks();

-- A policy ends that, whatever row_security is, for pg_monitor too, and under FORCE for the owner.
SET ROLE regress_owner;
ALTER TABLE pay_all ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON pay_all USING (person = current_user);
SELECT looks();
ALTER TABLE pay_all FORCE ROW LEVEL SECURITY;
SELECT looks();
RESET ROLE;
GRANT pg_monitor TO regress_reader;
SET ROLE regress_reader;
SET row_security = off;
SELECT looks();
RESET row_security;
RESET ROLE;
SELECT looks();

-- Upkeep sees every row all the same.
SET ROLE regress_owner;
SELECT count(*) FROM pay_all;
SELECT rows FROM zoned_archive('pay_all');
SELECT rows_removed FROM zoned_compact('pay_all');
SELECT rows FROM zoned_restore('pay_all');

CREATE TABLE visits (day date, person text) PARTITION BY RANGE (day);
CREATE TABLE visits_1 PARTITION OF visits FOR VALUES FROM ('2000-01-01') TO ('2001-01-01');
CREATE TABLE old_visits (day date, person text) USING zoned;
INSERT INTO visits VALUES ('2000-01-01', 'boss'), ('2000-01-02', 'regress_reader');
INSERT INTO old_visits VALUES ('1900-01-01', 'boss');
SELECT format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY', name),
       format('CREATE POLICY own ON %s USING (person = current_user)', name), format('GRANT SELECT ON %s TO PUBLIC', name)
FROM unnest('{visits,visits_1,old_visits}'::text[]) name \gexec
SET client_min_messages = notice;
CALL zoned_maintain('visits', archive_after => '1 year', drop_after => '100 years', target => 'old_visits');
SET client_min_messages = warning;
SET ROLE regress_reader;
SELECT person FROM old_visits;
RESET ROLE;
SELECT count(*), (SELECT count(*) FROM pay) FROM old_visits;

-- A table's code runs as its owner, whoever looks after it.
SET ROLE regress_owner;
CREATE FUNCTION is_owner(int) RETURNS bool IMMUTABLE LANGUAGE plpgsql AS $$
BEGIN
    IF current_user <> 'regress_owner' THEN
        RAISE 'run as %', current_user;
    END IF;
    RETURN true;
END $$;
CREATE TABLE coded (id int CHECK (is_owner(id))) USING zoned;
CREATE UNIQUE INDEX ON coded (id) WHERE is_owner(id);
INSERT INTO coded VALUES (1), (2);
RESET ROLE;
CREATE TABLE more AS SELECT 3 AS id;
SELECT rows FROM zoned_archive('more', target => 'coded');
DELETE FROM coded WHERE id = 1;
SELECT rows_removed FROM zoned_compact('coded');
SELECT count(*) FROM zoned_check('coded');
SELECT rows FROM zoned_restore('coded');

DROP SCHEMA shared CASCADE;
DROP ROLE regress_owner, regress_reader;
