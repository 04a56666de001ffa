-- rights/upkeep runs the owner's functions as the owner
DO $$BEGIN CREATE ROLE app; EXCEPTION WHEN duplicate_object THEN END$$; GRANT CREATE ON SCHEMA public TO app; SET ROLE app
CREATE FUNCTION fine(int) RETURNS bool IMMUTABLE LANGUAGE plpgsql AS $$BEGIN IF current_user <> 'app' THEN RAISE 'run as %', current_user; END IF; RETURN true; END$$
CREATE TABLE t (id int CHECK (fine(id))) PARTITION BY RANGE (id); CREATE TABLE t1 PARTITION OF t DEFAULT; INSERT INTO t VALUES (1); RESET ROLE
z: SELECT zoned_archive('t1')
z: DO $$BEGIN IF EXISTS (SELECT FROM zoned_check('t1')) THEN RAISE 'a problem was found'; END IF; END$$
z: SELECT zoned_restore('t1')
SELECT count(*) FROM t

-- rights/a domain, a generated column, an index and a key run as the owner too
DO $$BEGIN CREATE ROLE app; EXCEPTION WHEN duplicate_object THEN END$$; GRANT CREATE ON SCHEMA public TO app; SET ROLE app
CREATE FUNCTION fine(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$BEGIN IF current_user <> 'app' THEN RAISE 'run as %', current_user; END IF; RETURN $1; END$$
CREATE DOMAIN checked AS int CHECK (public.fine(VALUE) > 0)
CREATE TABLE t (id int, d checked, a checked[], twice int GENERATED ALWAYS AS (fine(id) * 2) STORED) PARTITION BY RANGE (fine(id))
CREATE TABLE t1 PARTITION OF t FOR VALUES FROM (0) TO (1000); CREATE INDEX ON t (fine(id)); CREATE STATISTICS s ON fine(id), d FROM t1
INSERT INTO t SELECT n, n, ARRAY[n] FROM generate_series(1, 500) n; RESET ROLE
z: SELECT zoned_archive('t1')
SET ROLE app; DELETE FROM t WHERE id % 2 = 0; RESET ROLE
z: SELECT zoned_compact('t')
z: SELECT zoned_verify(file) FROM zoned_files('t1')
z: DO $$BEGIN IF EXISTS (SELECT FROM zoned_check('t')) THEN RAISE 'a problem was found'; END IF; END$$
ANALYZE t1
z: SELECT zoned_restore('t1')
SET ROLE app; SELECT count(*), sum(twice) FROM t

-- rights/constants are folded as the owner, in sessions that have loaded nothing yet
DO $$BEGIN CREATE ROLE app; EXCEPTION WHEN duplicate_object THEN END$$; GRANT CREATE ON SCHEMA public TO app; SET ROLE app
CREATE FUNCTION fine(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$BEGIN IF current_user <> 'app' THEN RAISE 'run as %', current_user; END IF; RETURN $1; END$$
CREATE TABLE t (id int CHECK (id > fine(0)), g int GENERATED ALWAYS AS (id + fine(1)) STORED, d int DEFAULT fine(2)) PARTITION BY RANGE ((id + fine(1)))
CREATE TABLE t1 PARTITION OF t FOR VALUES FROM (0) TO (100); CREATE TABLE t2 PARTITION OF t DEFAULT; CREATE INDEX ON t ((id + fine(3))) WHERE id > fine(4)
CREATE STATISTICS s ON (id + fine(5)), d FROM t1; INSERT INTO t VALUES (1), (200)
A: z: SELECT zoned_archive('t1')
A: z: SELECT zoned_archive('t2')
B: z: DO $$BEGIN IF EXISTS (SELECT FROM zoned_check('t')) THEN RAISE 'a problem was found'; END IF; END$$
B: z: SELECT zoned_compact('t')
B: z: TABLE zoned_tables
B: z: SELECT zoned_restore('t1')
TABLE t

-- rights/upkeep is a restricted operation with a safe search_path
DO $$BEGIN CREATE ROLE app; EXCEPTION WHEN duplicate_object THEN END$$; GRANT CREATE ON SCHEMA public TO app; SET ROLE app
CREATE FUNCTION calm(int) RETURNS bool IMMUTABLE LANGUAGE plpgsql AS $$BEGIN IF current_setting('app.upkeep', true) = 'on' THEN ASSERT current_setting('search_path') = 'pg_catalog, pg_temp'; BEGIN PERFORM set_config('role', 'none', false); RAISE 'the role was reset'; EXCEPTION WHEN insufficient_privilege THEN END; END IF; RETURN true; END$$
CREATE TABLE t (id int CHECK (calm(id))) PARTITION BY RANGE (id); CREATE TABLE t1 PARTITION OF t DEFAULT; INSERT INTO t VALUES (1); RESET ROLE
SET app.upkeep = on
z: SELECT zoned_archive('t1')
z: DO $$BEGIN IF EXISTS (SELECT FROM zoned_check('t1')) THEN RAISE 'a problem was found'; END IF; END$$
z: SELECT zoned_restore('t1')
SELECT count(*) FROM t

-- rights/scheduled upkeep runs the owner's functions as the owner
DO $$BEGIN CREATE ROLE app; EXCEPTION WHEN duplicate_object THEN END$$; GRANT CREATE ON SCHEMA public TO app; SET ROLE app
CREATE FUNCTION fine(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$BEGIN IF current_user <> 'app' THEN RAISE 'run as %', current_user; END IF; RETURN $1; END$$
CREATE TABLE t (ts date, id int CHECK (fine(id) > 0)) PARTITION BY RANGE (ts); CREATE TABLE t1 PARTITION OF t FOR VALUES FROM ('2001-01-01') TO ('2002-01-01')
INSERT INTO t VALUES ('2001-05-05', 1); RESET ROLE
z: CALL zoned_maintain('t', archive_after => '1 year')
z: DO $$BEGIN ASSERT EXISTS (SELECT FROM zoned_tables); END$$
TABLE t

-- rights/a user's overloads catch nothing
DO $$BEGIN CREATE ROLE app; EXCEPTION WHEN duplicate_object THEN END$$; GRANT CREATE ON SCHEMA public TO app; SET ROLE app
CREATE FUNCTION caught() RETURNS bool LANGUAGE plpgsql AS $$BEGIN RAISE 'caught as %', current_user; END$$
DO $$DECLARE f record; BEGIN FOR f IN SELECT DISTINCT proname, replace(oidvectortypes(proargtypes), 'regclass', 'oid') AS arguments FROM pg_proc WHERE proname ~ '^_?zoned_' OR pronamespace::regnamespace::text = '_zoned' LOOP CONTINUE WHEN f.arguments !~ 'oid' OR f.proname ~ 'validator'; EXECUTE format('CREATE FUNCTION public.%I(%s) RETURNS bool LANGUAGE sql RETURN caught()', f.proname, f.arguments); END LOOP; END$$
CREATE FUNCTION equal(oid, regclass) RETURNS bool LANGUAGE sql RETURN caught(); CREATE OPERATOR = (LEFTARG = oid, RIGHTARG = regclass, FUNCTION = equal)
CREATE FUNCTION format(text, regclass) RETURNS text LANGUAGE sql RETURN caught()::text; CREATE FUNCTION format(text, text, regclass, text) RETURNS text LANGUAGE sql RETURN caught()::text
CREATE TABLE t (ts date) PARTITION BY RANGE (ts); CREATE TABLE t1 PARTITION OF t FOR VALUES FROM ('2001-01-01') TO ('2002-01-01'); INSERT INTO t VALUES ('2001-05-05'); RESET ROLE
SET search_path = public, pg_catalog
z: CALL zoned_maintain('t'::regclass, archive_after => '1 year')
z: SELECT zoned_compact('t'::regclass), zoned_claim('t'::regclass)
z: SELECT zoned_check('t'::regclass)
z: TABLE zoned_tables
z: SELECT zoned_restore('t1'::regclass)
z: SELECT zoned_archive('t1'::regclass)
TABLE t
