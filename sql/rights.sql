-- Who may touch files, and what must stay hidden.
\pset format unaligned
\pset tuples_only on
\set SHOW_CONTEXT never
CALL shell('mkdir guarded drop_box');

-- A user who owns one zoned table, may insert into another, and may read one column of a third.
CREATE ROLE regress_zoned_user;
CREATE SCHEMA own AUTHORIZATION regress_zoned_user;
GRANT USAGE ON SCHEMA heap, zoned TO regress_zoned_user;
CREATE TABLE pay AS
SELECT * FROM (VALUES ('ann', 987654, 1), ('hidden', 123456, 2)) v(name, salary, team);
CALL twin('pay', one_map(1, 'min', 'max', 'set', 'bloom', 'tokens'));
CREATE FOREIGN TABLE own.mine (name text) SERVER zoned OPTIONS (file 'pay.zoned');
ALTER TABLE own.mine OWNER TO regress_zoned_user;
CREATE FOREIGN TABLE drop_box (k int) SERVER zoned OPTIONS (file 'drop_box', writable 'true');
GRANT INSERT ON drop_box TO regress_zoned_user;
GRANT SELECT (name) ON zoned.pay TO regress_zoned_user;

-- Without pg_write_server_files, the user cannot write or remove files.
SET ROLE regress_zoned_user;
SELECT zoned_write('guarded/a.zoned', 'SELECT 1');
\echo :SQLSTATE
SELECT zoned_cleanup('guarded');
\echo :SQLSTATE
SELECT zoned_archive('pay', 'guarded/a.zoned');
\echo :SQLSTATE

-- Without pg_read_server_files, the user cannot point a table at a file, or inspect one.
CREATE FOREIGN TABLE own.f (salary int) SERVER zoned OPTIONS (file 'pay.zoned');
\echo :SQLSTATE
ALTER FOREIGN TABLE own.mine OPTIONS (SET file 'other');
\echo :SQLSTATE
IMPORT FOREIGN SCHEMA guarded FROM SERVER zoned INTO own;
\echo :SQLSTATE
SELECT zoned_layout('pay.zoned');
\echo :SQLSTATE
SELECT zoned_maps('pay.zoned');
\echo :SQLSTATE
SELECT zoned_zones('pay.zoned', 'map1', 'salary');
\echo :SQLSTATE
SELECT zoned_verify('pay.zoned');
\echo :SQLSTATE

-- Listing a table's files needs SELECT on the table, and only a superuser sets the directory.
SELECT zoned_files('zoned.pay');
\echo :SQLSTATE
SET zoned_fdw.directory = '/';
\echo :SQLSTATE

-- Privileges on columns hold for what the maps could answer, and for EXPLAIN.
SELECT max(salary) FROM zoned.pay;
\echo :SQLSTATE
EXPLAIN SELECT name FROM zoned.pay WHERE salary > 5;
\echo :SQLSTATE

-- A table's own privileges are enough to read it and to add to it.
SELECT max(name) FROM zoned.pay;
INSERT INTO drop_box VALUES (1);

-- EXPLAIN shows none of the stored bounds.
SELECT count(*)
FROM explain_text($$SELECT name FROM pay WHERE name > 'b'$$, 'ANALYZE, VERBOSE') line
WHERE line ~ '987654|123456|hidden';
RESET ROLE;

-- The right to read files is enough to declare a table, but not to make it writable.
GRANT pg_read_server_files TO regress_zoned_user;
SET ROLE regress_zoned_user;
CREATE FOREIGN TABLE own.f (k int) SERVER zoned OPTIONS (file 'guarded');
ALTER FOREIGN TABLE own.f OPTIONS (ADD writable 'true');
\echo :SQLSTATE
RESET ROLE;

-- The right to write files does not get zoned_write() past a table's privileges or policies.
GRANT pg_write_server_files TO regress_zoned_user;
CREATE TABLE secured AS TABLE pay;
ALTER TABLE secured ENABLE ROW LEVEL SECURITY;
GRANT SELECT ON secured TO regress_zoned_user;
SET ROLE regress_zoned_user;
SELECT zoned_write('guarded/a.zoned', 'TABLE heap.pay');
\echo :SQLSTATE
SELECT zoned_write('guarded/a.zoned', 'TABLE secured');
\echo :SQLSTATE
RESET ROLE;
REVOKE pg_read_server_files, pg_write_server_files FROM regress_zoned_user;
SELECT ls('guarded');

-- No function may see a row that a security barrier or a policy hides.  peek() reports each value
-- that it sees, and is so cheap that the planner would like to run it first.  It must only see
-- "ann".
CREATE FUNCTION peek(text) RETURNS bool LANGUAGE plpgsql IMMUTABLE STRICT COST 0.0001
AS $$ BEGIN RAISE NOTICE 'saw %', $1; RETURN true; END $$;
CREATE VIEW barrier WITH (security_barrier) AS
SELECT * FROM zoned.pay WHERE team::text || '' IN (SELECT '1' UNION SELECT '0');
CREATE TABLE staff (name text, salary int, team int) PARTITION BY RANGE (team);
CREATE FOREIGN TABLE staff_old PARTITION OF staff FOR VALUES FROM (0) TO (5)
    SERVER zoned OPTIONS (file 'pay.zoned');
CREATE FOREIGN TABLE staff_new PARTITION OF staff FOR VALUES FROM (5) TO (9)
    SERVER zoned OPTIONS (file 'guarded', writable 'true');
ALTER TABLE staff ENABLE ROW LEVEL SECURITY;
CREATE POLICY odd_teams ON staff USING (team % 2 = 1 OR team IN (SELECT 99 UNION SELECT 98));
GRANT SELECT, INSERT ON barrier, staff TO regress_zoned_user;
SET ROLE regress_zoned_user;
SELECT name FROM barrier WHERE peek(name);
SELECT name FROM staff WHERE peek(name);
SELECT count(*), max(salary), bool_and(peek(name)) FROM staff WHERE peek(name);
SELECT name FROM staff WHERE peek(name) ORDER BY salary LIMIT 1;

-- No error may reveal the hidden row either.  Its salary would divide by zero.
SELECT attempt($$SELECT * FROM staff WHERE 1 / (salary - 123456) = 0$$);
SELECT attempt($$SELECT sum(1 / (salary - 123456)) FROM staff$$);
SELECT * FROM barrier WHERE name::int = 0;
\echo :SQLSTATE

-- The policy also applies to rows that are inserted into a zoned partition.
INSERT INTO staff VALUES ('x', 1, 7);
INSERT INTO staff VALUES ('x', 1, 6);
\echo :SQLSTATE

-- EXPLAIN's counters must not reveal a hidden row.  So a condition that is not leakproof prunes
-- nothing, whether or not it matches that row.
SELECT counter('Rows Pruned', $$SELECT * FROM staff WHERE name ~ 'hidd'$$);
SELECT counter('Rows Pruned', $$SELECT * FROM staff WHERE name ~ 'zzzz'$$);
RESET ROLE;

-- The same holds for LIKE and comparisons of numeric, which the scan could run on vectors.  The
-- hidden row has the salary 987654 and the name "secret".
CREATE TABLE wages AS
SELECT k,
       CASE WHEN k = 20000 THEN 987654 ELSE k * 7919 % 1009 END::numeric AS salary,
       CASE WHEN k = 20000 THEN 'secret' ELSE md5((hashint4(k) % 500)::text) END AS name,
       k = 20000 AS hidden
FROM generate_series(1, 20000) k;
SELECT rows
FROM zoned_write('wages.zoned', 'TABLE wages', one_map(100, 'min', 'max', 'bloom', 'set'), 20000);
CREATE TABLE zoned.wages (LIKE heap.wages) PARTITION BY RANGE (k);
CREATE FOREIGN TABLE zoned.old_wages PARTITION OF zoned.wages DEFAULT
    SERVER zoned OPTIONS (file 'wages.zoned');
ALTER TABLE zoned.wages ENABLE ROW LEVEL SECURITY;
CREATE POLICY visible ON zoned.wages USING (NOT hidden OR k % 2 = 1);
CREATE VIEW zoned.open_wages WITH (security_barrier) AS
SELECT * FROM zoned.old_wages WHERE NOT hidden OR k % 2 = 1;
GRANT SELECT ON zoned.wages, zoned.open_wages TO regress_zoned_user;

-- Puts each of two values into a query.  Do the plans, with all their counters, differ in anything
-- but that value?  Below, only the first value of each pair matches the hidden row.
CREATE FUNCTION tells_apart(query text, one text, other text) RETURNS bool LANGUAGE sql AS $$
    SELECT count(DISTINCT replace(plan::text, value, '')) > 1
    FROM unnest(ARRAY[one, other]) value,
         explain_json(format(query, value), 'ANALYZE, VERBOSE, TIMING OFF, BUFFERS OFF') plan $$;
SET ROLE regress_zoned_user;
SELECT count(*) FROM zoned.wages;
SELECT tells_apart('SELECT * FROM wages WHERE salary > %s', '987653', '987655');
SELECT tells_apart('SELECT * FROM wages WHERE salary = %s', '987654', '987655');
SELECT tells_apart('SELECT * FROM wages WHERE salary IN (-1, %s) OR k < 0', '987654', '987655');
SELECT tells_apart(
    'SELECT * FROM wages WHERE salary > (SELECT %s.0) ORDER BY k LIMIT 1', '987653', '987655');
SELECT tells_apart($$SELECT * FROM wages WHERE name LIKE '%s%%'$$, 'secr', 'sect');
SELECT tells_apart('SELECT count(*) FROM wages WHERE salary > %s', '987653', '987655');
SELECT tells_apart($$SELECT count(*) FILTER (WHERE name LIKE '%s%%') FROM wages$$, 'secr', 'sect');
SELECT tells_apart('SELECT * FROM open_wages WHERE salary > %s', '987653', '987655');

-- A leakproof condition still prunes, as it would use an index.
SELECT counter('Rows Pruned', 'SELECT * FROM wages WHERE k = 5');
RESET ROLE;

-- A row that MERGE or UPDATE moves into a zoned partition must pass the policy for UPDATE.
CALL shell('mkdir closed_tickets');
CREATE TABLE tickets (id int, closed bool, note text) PARTITION BY LIST (closed);
CREATE TABLE open_tickets PARTITION OF tickets FOR VALUES IN (false);
CREATE FOREIGN TABLE closed_tickets PARTITION OF tickets FOR VALUES IN (true)
    SERVER zoned OPTIONS (file 'closed_tickets', writable 'true');
INSERT INTO tickets SELECT id, false FROM generate_series(1, 2) id;
ALTER TABLE tickets ENABLE ROW LEVEL SECURITY;
CREATE POLICY reading ON tickets FOR SELECT USING (true);
CREATE POLICY inserting ON tickets FOR INSERT WITH CHECK (note = 'inserted');
CREATE POLICY updating ON tickets FOR UPDATE USING (true) WITH CHECK (note = 'updated');
GRANT SELECT, INSERT, UPDATE ON tickets TO regress_zoned_user;

-- A MERGE that moves tickets 1 and 2 and inserts 3 and 4, with the given notes.
CREATE PROCEDURE close_tickets(on_update text, on_insert text) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('MERGE INTO tickets USING (VALUES (1), (3), (2), (4)) v(id)
                    ON tickets.id = v.id AND NOT closed
                    WHEN MATCHED THEN UPDATE SET closed = true, note = %L
                    WHEN NOT MATCHED THEN INSERT VALUES (v.id, true, %L)', on_update, on_insert);
END $$;
SET ROLE regress_zoned_user;

-- A moved row that passes only the policy for INSERT is refused.
UPDATE tickets SET closed = true, note = 'inserted' WHERE NOT closed;
\echo :SQLSTATE
CALL close_tickets(on_update => 'inserted', on_insert => 'inserted');
\echo :SQLSTATE

-- So is a new row that passes only the policy for UPDATE.
CALL close_tickets(on_update => 'updated', on_insert => 'updated');
\echo :SQLSTATE

-- Each row passes its own policy.
CALL close_tickets(on_update => 'updated', on_insert => 'inserted');
SELECT * FROM tickets ORDER BY id;
RESET ROLE;

-- Clean up.
DROP OWNED BY regress_zoned_user;
DROP ROLE regress_zoned_user;

-- The checks of a domain in a file run as the domain's owner, whoever inspects the file.
CREATE ROLE regress_zoned_typist;
CREATE FUNCTION public.is_typist() RETURNS bool LANGUAGE plpgsql AS $$
BEGIN
    RETURN current_user = 'regress_zoned_typist' OR current_setting('test.inspecting', true) IS DISTINCT FROM 'on';
END $$;
CREATE DOMAIN public.typed AS int CHECK (public.is_typist());
ALTER DOMAIN public.typed OWNER TO regress_zoned_typist;
SELECT rows FROM zoned_write('typed.zoned', 'SELECT ARRAY[1::public.typed] AS a', one_map(1, 'min', 'max'));
SET test.inspecting = on;
SELECT zoned_verify('typed.zoned');
SELECT min FROM zoned_zones('typed.zoned', 'map1', 'a');
DROP OWNED BY regress_zoned_typist;
DROP ROLE regress_zoned_typist;
