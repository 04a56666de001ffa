\echo Use "ALTER EXTENSION zoned_fdw UPDATE" to load this file. \quit

CREATE FUNCTION _zoned_fix_missing_values() RETURNS event_trigger
AS 'MODULE_PATHNAME', 'zoned_fix_missing_values' LANGUAGE C;

CREATE EVENT TRIGGER zoned_fix_missing_values ON ddl_command_end
WHEN TAG IN ('CREATE FOREIGN TABLE', 'ALTER FOREIGN TABLE', 'ALTER TABLE')
EXECUTE FUNCTION _zoned_fix_missing_values();

-- Also under session_replication_role = replica, which some migration tools set.
ALTER EVENT TRIGGER zoned_fix_missing_values ENABLE ALWAYS;

-- Version 1.0 read a missing_value under each reader's settings.  Declaring each one again gives
-- it, for good, the meaning that it has for the session that runs the update.
SET LOCAL check_function_bodies = on;
DO $$
DECLARE
    declared record;
BEGIN
    FOR declared IN
        SELECT attrelid::regclass AS zoned_table, attname, option_value
        FROM pg_foreign_data_wrapper wrapper
        JOIN pg_foreign_server server ON srvfdw = wrapper.oid
        JOIN pg_foreign_table ON ftserver = server.oid
        JOIN pg_attribute ON attrelid = ftrelid AND NOT attisdropped,
        pg_options_to_table(attfdwoptions)
        WHERE fdwhandler = '@extschema@.zoned_fdw_handler'::regproc AND option_name = 'missing_value'
    LOOP
        BEGIN
            EXECUTE format('ALTER FOREIGN TABLE %s ALTER %I OPTIONS (SET missing_value %L)',
                           declared.zoned_table, declared.attname, declared.option_value);
        EXCEPTION WHEN data_exception OR syntax_error_or_access_rule_violation THEN
            RAISE WARNING 'could not read the missing_value of column "%" of %: %',
                declared.attname, declared.zoned_table, SQLERRM
                USING HINT = 'Set it again with ALTER FOREIGN TABLE.';
        END;
    END LOOP;
END
$$;

-- Stored tables follow DDL: see src/ddl/events.c.

CREATE FUNCTION _zoned_ddl_start() RETURNS event_trigger
AS 'MODULE_PATHNAME', 'zoned_ddl_start' LANGUAGE C;

CREATE FUNCTION _zoned_ddl_end() RETURNS event_trigger
AS 'MODULE_PATHNAME', 'zoned_ddl_end' LANGUAGE C;

CREATE FUNCTION _zoned_guard_storage() RETURNS trigger
AS 'MODULE_PATHNAME', 'zoned_guard_storage' LANGUAGE C;

CREATE EVENT TRIGGER zoned_ddl_start ON ddl_command_start EXECUTE FUNCTION _zoned_ddl_start();
CREATE EVENT TRIGGER zoned_ddl_end ON ddl_command_end EXECUTE FUNCTION _zoned_ddl_end();
ALTER EVENT TRIGGER zoned_ddl_start ENABLE ALWAYS;
ALTER EVENT TRIGGER zoned_ddl_end ENABLE ALWAYS;

-- zoned_archive() and zoned_restore() both move a table's rows, and share their steps.  Those run
-- under the settings of _zoned_move(), and are not for calling directly.  Their argument "how"
-- says where the rows go: to a 'file', a 'stored' table or a 'heap' that takes the old table's
-- place, or to a 'target' that lies elsewhere.

DROP FUNCTION zoned_archive(regclass, text, jsonb);
DROP FUNCTION _zoned_archive_swap(regclass, text, int);
DROP FUNCTION _zoned_archive_would_deadlock(regclass);
DROP FUNCTION _zoned_archive_compare(regclass, text);

CREATE FUNCTION _zoned_load(
    target regclass, source regclass, maps text, order_by text, is_unique boolean,
    OUT rows bigint, OUT bytes bigint, OUT map_bytes bigint)
AS 'MODULE_PATHNAME', 'zoned_load' LANGUAGE C;

CREATE FUNCTION _zoned_unload(source regclass, heap regclass) RETURNS bigint
AS 'MODULE_PATHNAME', 'zoned_unload' LANGUAGE C STRICT;

CREATE FUNCTION _zoned_lock(regclass, must_be_stored boolean) RETURNS void
AS 'MODULE_PATHNAME', 'zoned_lock' LANGUAGE C STRICT;

CREATE FUNCTION _zoned_claim(regclass) RETURNS void
AS 'MODULE_PATHNAME', 'zoned_claim_table' LANGUAGE C STRICT;

CREATE FUNCTION _zoned_raise_barrier(regclass) RETURNS void
AS 'MODULE_PATHNAME', 'zoned_raise_barrier' LANGUAGE C STRICT;

CREATE FUNCTION _zoned_qualify(text) RETURNS text
AS 'MODULE_PATHNAME', 'zoned_qualify' LANGUAGE C STRICT;

CREATE FUNCTION _zoned_order_by(text, regclass) RETURNS text
AS 'MODULE_PATHNAME', 'zoned_order_by' LANGUAGE C STRICT;

CREATE FUNCTION _zoned_index_maps(heap regclass) RETURNS jsonb
AS 'MODULE_PATHNAME', 'zoned_index_maps' LANGUAGE C STRICT;

CREATE FUNCTION _zoned_advise(heap regclass, archive regclass) RETURNS void
AS 'MODULE_PATHNAME', 'zoned_advise' LANGUAGE C STRICT;

CREATE FUNCTION _zoned_unique_keys(regclass) RETURNS TABLE (columns text, not_null boolean)
AS 'MODULE_PATHNAME', 'zoned_unique_keys' LANGUAGE C STRICT ROWS 1;

-- A table's unique indexes, each with its columns if "unique_key" can say the same.  The primary
-- key comes first.  "is_global" says that the index holds across the table's siblings too.
CREATE FUNCTION _zoned_unique_indexes(heap regclass) RETURNS TABLE (index regclass, columns text, is_global boolean)
LANGUAGE sql AS $$
    SELECT indexrelid,
           (SELECT string_agg(quote_ident(attname), ', ' ORDER BY n)
            FROM generate_series(0, indnkeyatts - 1) n
            LEFT JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[n]
            JOIN pg_opclass ON pg_opclass.oid = indclass[n]
            HAVING indpred IS NULL AND indimmediate AND NOT indnullsnotdistinct AND NOT indisexclusion
               AND bool_and(attnum IS NOT NULL AND opcdefault AND attcollation = indcollation[n] AND attgenerated <> 'v')),
           i.relispartition = t.relispartition
    FROM pg_index JOIN pg_class i ON i.oid = indexrelid JOIN pg_class t ON t.oid = indrelid
    WHERE indrelid = heap AND indisvalid AND (indisunique OR indisexclusion)
    ORDER BY indisprimary DESC, indexrelid
$$;

-- What would be lost, or stop working, when the table is dropped.  With a target it is meant to go,
-- so there only the things of others count.
CREATE FUNCTION _zoned_obstacles_to_dropping(old regclass, how text) RETURNS TABLE (obstacle text, way_out text)
LANGUAGE sql AS $$
    SELECT format('%s depends on it', coalesce((SELECT pg_describe_object('pg_class'::regclass, ev_class, 0)
                                                FROM pg_rewrite WHERE oid = objid AND classid = tableoid),
                                               pg_describe_object(classid, objid, objsubid))),
           'Drop that, or point it at the parent. It can be made again afterwards.'
    FROM pg_depend d, pg_class c JOIN pg_type t ON t.oid = reltype
    WHERE c.oid = old AND deptype = 'n'
      AND (refclassid, refobjid) IN ((c.tableoid, c.oid), (t.tableoid, t.oid), (t.tableoid, typarray))
      AND NOT EXISTS (SELECT FROM pg_depend own WHERE (own.classid, own.objid) = (d.classid, d.objid)
                        AND (own.refclassid, own.refobjid) = (c.tableoid, c.oid) AND own.deptype IN ('a', 'i'))
      -- DETACH sees to a foreign key that refers to the parent.
      AND NOT EXISTS (SELECT FROM pg_constraint WHERE (tableoid, oid) = (classid, objid) AND conparentid <> 0)
    UNION ALL
    SELECT format('it is the storage of %s', refobjid::regclass), 'Its rows are archived already.'
    FROM pg_depend JOIN pg_foreign_table ON ftrelid = refobjid
    WHERE classid = refclassid AND classid = 'pg_class'::regclass AND objid = old AND deptype = 'a'
    UNION ALL
    SELECT 'it has row-level security of its own',
           'A foreign table cannot have policies. Move them to the parent, or to a view.'
    FROM pg_class WHERE oid = old AND (relrowsecurity OR oid IN (SELECT polrelid FROM pg_policy))
    UNION ALL
    SELECT * FROM (
        SELECT format('it has the trigger %I of its own', tgname), 'Drop it, and create it again afterwards.'
        FROM pg_trigger WHERE tgrelid = old AND NOT tgisinternal AND tgparentid = 0
        UNION ALL
        SELECT format('its trigger %I is not enabled as the parent''s is', t.tgname),
               'Give it the parent''s setting, and change it again afterwards.'
        FROM pg_trigger t JOIN pg_trigger p ON p.oid = t.tgparentid WHERE t.tgrelid = old AND t.tgenabled <> p.tgenabled
        UNION ALL
        SELECT format('it has the rule %I', rulename), 'Drop it, and create it again afterwards.'
        FROM pg_rewrite WHERE ev_class = old
        UNION ALL
        SELECT format('publication %I names it', pubname), 'Take it out of the publication, or publish its parent.'
        FROM pg_publication_rel JOIN pg_publication p ON p.oid = prpubid WHERE prrelid = old
        UNION ALL
        SELECT 'a subscription writes to it', 'Take it out of the publication, and refresh the subscription.'
        FROM pg_subscription_rel WHERE srrelid = old
        UNION ALL
        SELECT format('"unique_key" cannot stand in for its index %s', index), 'Drop the index, or archive to a target.'
        FROM @extschema@._zoned_unique_indexes(old) WHERE columns IS NULL
        UNION ALL
        SELECT format('its column %I has an identity of its own', attname), 'Drop the identity, and add it again afterwards.'
        FROM pg_depend JOIN pg_attribute ON (attrelid, attnum) = (refobjid, refobjsubid)
        WHERE classid = refclassid AND refclassid = 'pg_class'::regclass AND refobjid = old AND deptype = 'i'
        UNION ALL
        SELECT format('it inherits from %s', inhparent::regclass), 'Use NO INHERIT first, and INHERIT afterwards.'
        FROM pg_inherits JOIN pg_class ON oid = inhrelid WHERE inhrelid = old AND NOT relispartition
    ) own WHERE how <> 'target'
$$;

-- An archive to a file keeps the heap, and all that belongs to it.
CREATE FUNCTION _zoned_obstacles(old regclass, how text) RETURNS TABLE (obstacle text, way_out text)
LANGUAGE sql AS $$
    SELECT format('%s has the unique index %s', indrelid::regclass, indexrelid::regclass),
           'A table with a primary key or unique index cannot have foreign partitions. Archive to a target instead.'
    FROM pg_inherits JOIN pg_index ON indrelid = inhparent WHERE inhrelid = old AND indisunique AND how = 'stored'
    UNION ALL
    SELECT format('it has the foreign key %I', conname),
           'A foreign table can have none. Drop it, or archive to a target, whose rows it will not cover.'
    FROM pg_constraint WHERE conrelid = old AND contype = 'f' AND how <> 'target'
    UNION ALL
    SELECT * FROM @extschema@._zoned_obstacles_to_dropping(old, how) WHERE how <> 'file'
$$;

CREATE FUNCTION _zoned_check_move(old regclass, how text) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    class pg_class := (SELECT c FROM pg_class c WHERE oid = old);
    found_one record;
BEGIN
    IF how = 'file' THEN
        PERFORM @extschema@._zoned_archive_check(old);
    ELSIF how = 'heap' THEN
        PERFORM @extschema@._zoned_lock(old, false);
    ELSIF class.relkind IS DISTINCT FROM 'r' THEN
        RAISE wrong_object_type USING MESSAGE = format('%s is not a heap table', old),
            HINT = CASE class.relkind WHEN 'p' THEN 'Archive each leaf partition on its own.'
                                      WHEN 'f' THEN 'It is a foreign table, and may be archived already.'
                                      ELSE 'Copy its rows to a stored table with INSERT.' END;
    ELSIF how = 'stored' AND NOT class.relispartition THEN
        RAISE wrong_object_type USING MESSAGE = format('%s is not a partition', old),
            HINT = 'Give a target to move its rows to.';
    END IF;

    SELECT * INTO found_one FROM @extschema@._zoned_obstacles(old, how);
    IF FOUND THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('cannot %s %s, because %s', CASE how WHEN 'heap' THEN 'restore' ELSE 'archive' END,
                             old, found_one.obstacle),
            HINT = found_one.way_out;
    END IF;
END
$$;

-- Each column, for CREATE TABLE: as a target needs it, and what else a copy needs.
CREATE FUNCTION _zoned_columns(old regclass) RETURNS TABLE (number smallint, name name, bare text, rest text)
LANGUAGE sql AS $$
    SELECT attnum, attname,
           concat_ws(' ', quote_ident(attname), format_type(atttypid, atttypmod),
                     'COLLATE ' || nullif(attcollation, typcollation)::regcollation),
           concat(CASE attgenerated WHEN '' THEN ' DEFAULT ' || pg_get_expr(adbin, adrelid)
                       ELSE format(' GENERATED ALWAYS AS (%s) %s', pg_get_expr(adbin, adrelid),
                                   CASE attgenerated WHEN 's' THEN 'STORED' ELSE 'VIRTUAL' END) END,
                  -- From 18 this is a constraint with a name.
                  CASE WHEN attnotnull AND NOT EXISTS (SELECT FROM pg_constraint WHERE conrelid = old AND contype = 'n')
                       THEN ' NOT NULL' END)
    FROM pg_attribute JOIN pg_type t ON t.oid = atttypid LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
    WHERE attrelid = old AND attnum > 0 AND NOT attisdropped
    ORDER BY attnum
$$;

-- Those that are not valid must wait until the rows are there.
CREATE FUNCTION _zoned_copy_constraints(old regclass, new regclass, valid boolean) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    command text;
BEGIN
    FOR command IN
        SELECT format('ALTER TABLE %s ADD CONSTRAINT %I %s', new, conname, pg_get_constraintdef(oid))
        FROM pg_constraint WHERE conrelid = old AND contype IN ('c', 'n') AND convalidated = valid ORDER BY oid
    LOOP
        EXECUTE command;
    END LOOP;
END
$$;

-- The owner, the grants and the comments.
CREATE FUNCTION _zoned_copy_rights(old regclass, new regclass) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    class pg_class := (SELECT c FROM pg_class c WHERE oid = old);
    command text;
BEGIN
    EXECUTE format('ALTER TABLE %1$s OWNER TO %2$s; COMMENT ON %3$s TABLE %1$s IS %4$L', new, class.relowner::regrole,
                   (SELECT 'FOREIGN' FROM pg_class WHERE oid = new AND relkind = 'f'), obj_description(old, 'pg_class'));

    -- Default privileges may have given the new table grants that the old one lacked.
    FOR command IN
        SELECT format('%s %s%s ON %s %s %s%s', verb, privilege_type, ' (' || quote_ident(attname) || ')', new, preposition,
                      CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END,
                      CASE WHEN verb = 'GRANT' AND is_grantable THEN ' WITH GRANT OPTION' END)
        FROM (SELECT 'REVOKE', 'FROM', NULL::name, coalesce(relacl, acldefault('r', relowner))
              FROM pg_class WHERE oid = new AND (relacl IS NOT NULL OR class.relacl IS NOT NULL)
              UNION ALL
              SELECT 'GRANT', 'TO', NULL, coalesce(class.relacl, acldefault('r', relowner))
              FROM pg_class WHERE oid = new AND (relacl IS NOT NULL OR class.relacl IS NOT NULL)
              UNION ALL
              SELECT 'GRANT', 'TO', attname, attacl FROM pg_attribute WHERE attrelid = old AND attnum > 0 AND NOT attisdropped
             ) s(verb, preposition, attname, acl), aclexplode(acl)
        ORDER BY verb DESC
    LOOP
        EXECUTE command;
    END LOOP;

    FOR command IN
        SELECT format('COMMENT ON COLUMN %s.%I IS %L', new, attname, comment)
        FROM pg_attribute, col_description(old, attnum) comment WHERE attrelid = old AND attnum > 0 AND comment IS NOT NULL
    LOOP
        EXECUTE command;
    END LOOP;
END
$$;

-- Creates a stored table for a heap's rows.
CREATE FUNCTION _zoned_create_stored(old regclass, name text, columns text, maps jsonb, order_by text, unique_key text)
RETURNS regclass LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('CREATE FOREIGN TABLE %s (%s) SERVER zoned %s', name, columns,
                   (SELECT 'OPTIONS (' || string_agg(format('%I %L', option, value), ', ') || ')'
                    FROM (VALUES ('maps', maps::text), ('order_by', order_by), ('unique_key', unique_key),
                                 ('tablespace', (SELECT spcname FROM pg_class c JOIN pg_tablespace t ON t.oid = reltablespace
                                                 WHERE c.oid = old))) o(option, value)
                    WHERE value IS NOT NULL));
    RETURN name;
END
$$;

-- Creates an empty table that is to take another's place, under a name of its own for now.
CREATE FUNCTION _zoned_create_copy(old regclass, how text, file text, maps jsonb, order_by text) RETURNS regclass
LANGUAGE plpgsql AS $$
DECLARE
    name text := format('%s.%I', (SELECT relnamespace::regnamespace FROM pg_class WHERE oid = old),
                        @extschema@._zoned_archive_name(old));
    columns text := (SELECT string_agg(bare || rest, ', ' ORDER BY number) FROM @extschema@._zoned_columns(old));
BEGIN
    IF how = 'stored' THEN
        PERFORM @extschema@._zoned_create_stored(old, name, columns, maps, order_by,
            (SELECT string_agg(u.columns, '; ') FROM @extschema@._zoned_unique_indexes(old) u));
    ELSIF how = 'file' THEN
        EXECUTE format('CREATE FOREIGN TABLE %s (%s) SERVER zoned OPTIONS (file %L)', name, columns, file);
    ELSE
        -- The heap goes where the storage is.
        EXECUTE format('CREATE TABLE %s (%s) USING heap %s', name, columns,
                       (SELECT 'TABLESPACE ' || quote_ident(spcname)
                        FROM pg_depend JOIN pg_class c ON (c.tableoid, c.oid) = (classid, objid)
                        JOIN pg_tablespace t ON t.oid = reltablespace
                        WHERE refclassid = classid AND refobjid = old AND relkind = 'r' AND deptype = 'a'));
    END IF;
    PERFORM @extschema@._zoned_copy_constraints(old, name, true);

    -- With this, ATTACH need not read the rows while it has the parent locked.
    IF pg_get_partition_constraintdef(old) IS NOT NULL THEN
        EXECUTE format('ALTER TABLE %s ADD CONSTRAINT _zoned_bound CHECK (%s)', name, pg_get_partition_constraintdef(old));
    END IF;
    RETURN name;
END
$$;

-- Creates the target, or adds the columns that it lacks.  It outlives the checks and defaults of any
-- one source, so it takes none of them.
CREATE FUNCTION _zoned_prepare_target(old regclass, target text, maps jsonb, order_by text) RETURNS regclass
LANGUAGE plpgsql AS $$
DECLARE
    columns text;
    options text;
BEGIN
    IF to_regclass(target) IS NULL THEN
        SELECT string_agg(bare, ', ' ORDER BY number) INTO columns FROM @extschema@._zoned_columns(old);
        PERFORM @extschema@._zoned_copy_rights(old, @extschema@._zoned_create_stored(old, target, columns, maps, order_by,
            (SELECT string_agg(u.columns, '; ') FROM @extschema@._zoned_unique_indexes(old) u WHERE is_global)));
    END IF;
    PERFORM @extschema@._zoned_lock(target, true);

    SELECT string_agg('ADD ' || bare, ', ' ORDER BY number) INTO columns FROM @extschema@._zoned_columns(old)
    WHERE name NOT IN (SELECT name FROM @extschema@._zoned_columns(target));
    IF columns IS NOT NULL THEN
        EXECUTE format('ALTER TABLE %s %s', target, columns);
    END IF;

    -- Compaction goes by the options.
    SELECT string_agg(format('%I %L', option, value), ', ') INTO options
    FROM (VALUES ('maps', maps::text), ('order_by', order_by)) o(option, value)
    WHERE value IS NOT NULL AND option NOT IN (
        SELECT option_name FROM pg_foreign_table, pg_options_to_table(ftoptions) WHERE ftrelid = target::regclass);
    IF options IS NOT NULL THEN
        EXECUTE format('ALTER FOREIGN TABLE %s OPTIONS (%s)', target, options);
    END IF;
    RETURN target;
END
$$;

-- The commands that give a restored heap its indexes.  ATTACH would build the parent's too, but while
-- it has the parent locked.  The first key is taken for the primary one, if it can be.
CREATE FUNCTION _zoned_index_commands(old regclass, heap regclass) RETURNS SETOF text
LANGUAGE sql AS $$
    SELECT format('ALTER TABLE %s ADD %s (%s)', heap, CASE WHEN n = 1 AND not_null THEN 'PRIMARY KEY' ELSE 'UNIQUE' END, columns)
    FROM @extschema@._zoned_unique_keys(old) WITH ORDINALITY k(columns, not_null, n)
    UNION ALL
    SELECT format('CREATE INDEX ON %s %s', heap,
                  substr(pg_get_indexdef(indexrelid), length(format('CREATE INDEX %I ON ONLY %s ', relname, inhparent::regclass))))
    FROM pg_inherits JOIN pg_index ON indrelid = inhparent JOIN pg_class ON oid = indexrelid
    WHERE inhrelid = old AND reltablespace = 0
    UNION ALL
    SELECT format('ALTER TABLE %s REPLICA IDENTITY FULL', heap)
    FROM pg_inherits JOIN pg_class ON oid = inhparent WHERE inhrelid = old AND relreplident = 'f'
$$;

-- Drops a table, which has been detached, and gives its name, sequences and statistics to the copy.
-- One that is to be kept gets the copy's name instead, and keeps its statistics.
CREATE FUNCTION _zoned_replace(old regclass, new regclass, is_kept boolean) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    class pg_class := (SELECT c FROM pg_class c WHERE oid = old);
    passing_name name := (SELECT relname FROM pg_class WHERE oid = new);
    statistics text[] := ARRAY(
        SELECT format('%s; ALTER STATISTICS %s.%I OWNER TO %s', pg_get_statisticsobjdef(oid), stxnamespace::regnamespace,
                      stxname, stxowner::regrole)
        FROM pg_statistic_ext WHERE stxrelid = old AND NOT is_kept
        UNION ALL
        SELECT format('ALTER TABLE %s ALTER %I SET STATISTICS %s', old, attname, attstattarget)
        FROM pg_attribute WHERE attrelid = old AND attnum > 0 AND NOT attisdropped AND attstattarget >= 0);
    command text;
BEGIN
    PERFORM @extschema@._zoned_copy_rights(old, new);
    FOR command IN
        SELECT format('ALTER SEQUENCE %s OWNED BY %s.%I', objid::regclass, new, attname)
        FROM pg_depend JOIN pg_class c ON (c.tableoid, c.oid) = (classid, objid)
        JOIN pg_attribute ON (attrelid, attnum) = (refobjid, refobjsubid)
        WHERE refclassid = classid AND refobjid = old AND relkind = 'S'
    LOOP
        EXECUTE command;
    END LOOP;

    IF is_kept THEN
        EXECUTE format('ALTER TABLE %s RENAME TO %I', new, @extschema@._zoned_archive_name(old));
        EXECUTE format('ALTER TABLE %s RENAME TO %I', old, passing_name);
    ELSE
        EXECUTE format('DROP %s TABLE %s', CASE class.relkind WHEN 'f' THEN 'FOREIGN' END, old);
    END IF;
    EXECUTE format('ALTER TABLE %s RENAME TO %I', new, class.relname);
    FOREACH command IN ARRAY statistics LOOP
        EXECUTE command;
    END LOOP;

    FOR command IN
        SELECT format('ALTER INDEX %s RENAME TO %I', indexrelid::regclass, name)
        FROM pg_index JOIN pg_class ON oid = indexrelid, concat(class.relname, substr(relname, length(passing_name) + 1)) name
        WHERE indrelid = new AND starts_with(relname, passing_name) AND octet_length(name) < 64
          AND NOT EXISTS (SELECT FROM pg_class WHERE relname = name AND relnamespace = class.relnamespace)
    LOOP
        EXECUTE command;
    END LOOP;
END
$$;

-- The step that locks out readers.  Returns false after so many milliseconds of waiting for a
-- lock.  The SET clause keeps that local.
CREATE FUNCTION _zoned_swap(old regclass, new regclass, how text, patience int) RETURNS boolean
LANGUAGE plpgsql SET lock_timeout = 0 AS $$
DECLARE
    class pg_class := (SELECT c FROM pg_class c WHERE oid = old);
    parent regclass := (SELECT inhparent FROM pg_inherits WHERE inhrelid = old AND class.relispartition);
    bound text := pg_get_expr(class.relpartbound, old);
BEGIN
    PERFORM set_config('lock_timeout', patience::text, true);
    IF parent IS NOT NULL THEN
        EXECUTE format('ALTER TABLE %s DETACH PARTITION %s', parent, old);
    END IF;

    IF how = 'target' THEN
        EXECUTE format('DROP TABLE %s', old);
    ELSE
        PERFORM @extschema@._zoned_replace(old, new, how = 'file');
        IF parent IS NOT NULL THEN
            EXECUTE format('ALTER TABLE %s ATTACH PARTITION %s %s', parent, new, bound);
        END IF;
        IF EXISTS (SELECT FROM pg_constraint WHERE conrelid = new AND conname = '_zoned_bound') THEN
            EXECUTE format('ALTER TABLE %s DROP CONSTRAINT _zoned_bound', new);
        END IF;
    END IF;

    IF how <> 'heap' THEN
        PERFORM @extschema@._zoned_raise_barrier(new);
    END IF;
    RETURN true;
EXCEPTION WHEN lock_not_available THEN
    RETURN false;
END
$$;

-- Is a session that waits for us holding a lock that the swap needs?
CREATE FUNCTION _zoned_swap_would_deadlock(old regclass, new regclass) RETURNS boolean
LANGUAGE sql AS $$
    WITH RECURSIVE waiting AS (
        SELECT pg_backend_pid() AS pid
        UNION
        SELECT l.pid FROM pg_locks l, waiting w WHERE NOT l.granted AND w.pid = ANY (pg_blocking_pids(l.pid)))
    SELECT EXISTS (
        SELECT FROM pg_locks JOIN waiting USING (pid)
        WHERE granted AND pid <> pg_backend_pid()
          AND (relation IN (old, new) OR relation IN (SELECT inhparent FROM pg_inherits WHERE inhrelid = old)))
$$;

CREATE FUNCTION _zoned_compare(old regclass, new regclass, file text) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    digest CONSTANT text := 'SELECT ARRAY[count(*), sum(hashtextextended(ROW(t.*)::text COLLATE "C", 0))] FROM ONLY %s t';
    written numeric[];
    read_back numeric[];
BEGIN
    PERFORM @extschema@.zoned_verify(file);
    EXECUTE format(digest, old) INTO written;
    EXECUTE format(digest, new) INTO read_back;
    IF read_back <> written THEN
        RAISE data_corrupted USING MESSAGE = format('file "%s" does not read back as the rows of %s', file, old);
    END IF;
END
$$;

-- The long step, during which only the old table's writers wait.  "path" is the caller's search_path,
-- which the functions in constraints and indexes may rely on.  A rehearsal has none, and copies no rows.
CREATE FUNCTION _zoned_copy(
    old regclass, how text, place text, maps jsonb, order_by text, path text,
    OUT rows bigint, OUT bytes bigint, OUT map_bytes bigint, OUT new regclass)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    is_unique boolean := CASE how WHEN 'target' THEN to_regclass(place) IS NULL ELSE true END;
    wider_path text := 'pg_catalog, ' || coalesce(nullif(path, ''), 'pg_temp');
    indexes text[];
    command text;
BEGIN
    -- The rehearsal's table would read a file that is there already.
    IF how = 'file' AND path IS NULL THEN
        BEGIN
            PERFORM @extschema@.zoned_write(place, 'SELECT 1');
            RAISE SQLSTATE 'ZD001';
        EXCEPTION
            WHEN SQLSTATE 'ZD001' THEN
            WHEN duplicate_file THEN
                RAISE duplicate_file USING MESSAGE = SQLERRM, HINT = 'Choose another name, or remove that file.';
        END;
    END IF;

    -- A target that has maps of its own keeps them.
    IF maps IS NULL AND how <> 'heap' AND NOT EXISTS (
        SELECT FROM pg_foreign_table, pg_options_to_table(ftoptions)
        WHERE ftrelid = CASE how WHEN 'target' THEN to_regclass(place) END AND option_name = 'maps')
    THEN
        maps := @extschema@._zoned_index_maps(old);
    END IF;

    IF how = 'target' THEN
        new := @extschema@._zoned_prepare_target(old, place, maps, order_by);
    ELSE
        new := @extschema@._zoned_create_copy(old, how, place, maps, order_by);
    END IF;

    -- The file that zoned_write() then writes for it is recorded.
    IF how = 'file' THEN
        PERFORM @extschema@._zoned_claim(new);
    END IF;

    IF path IS NULL THEN
        NULL;
    ELSIF how = 'file' THEN
        command := concat('TABLE ONLY ', old, ' ORDER BY ' || @extschema@._zoned_order_by(order_by, old));
        PERFORM set_config('search_path', wider_path, true);
        SELECT w.* INTO rows, bytes, map_bytes FROM @extschema@.zoned_write(place, command, maps) w;
        SET LOCAL search_path = pg_catalog, pg_temp;
        PERFORM @extschema@._zoned_compare(old, new, place);
    ELSIF how = 'heap' THEN
        indexes := ARRAY(SELECT @extschema@._zoned_index_commands(old, new));
        PERFORM set_config('search_path', wider_path, true);
        rows := @extschema@._zoned_unload(old, new);
        FOREACH command IN ARRAY indexes LOOP
            EXECUTE command;
        END LOOP;
        bytes := pg_total_relation_size(new);
    ELSE
        PERFORM set_config('search_path', wider_path, true);
        SELECT l.* INTO rows, bytes, map_bytes FROM @extschema@._zoned_load(new, old, maps::text, order_by, is_unique) l;
    END IF;

    SET LOCAL search_path = pg_catalog, pg_temp;
    IF how <> 'target' THEN
        PERFORM @extschema@._zoned_copy_constraints(old, new, false);
    END IF;
    IF how <> 'heap' AND path IS NOT NULL THEN
        PERFORM @extschema@._zoned_advise(old, new);
    END IF;
END
$$;

-- Nothing can keep a storage out of these publications.
CREATE FUNCTION _zoned_warn_of_publications(stored regclass) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    found_one record;
BEGIN
    SELECT pubname, c.oid::regclass AS storage INTO found_one
    FROM pg_depend JOIN pg_class c ON (c.tableoid, c.oid) = (classid, objid), pg_publication p
    WHERE refclassid = classid AND refobjid = stored AND relkind = 'r' AND deptype = 'a'
      AND (puballtables OR (p.oid, relnamespace) IN (SELECT pnpubid, pnnspid FROM pg_publication_namespace));
    IF FOUND THEN
        RAISE WARNING 'publication % includes the storage %', found_one.pubname, found_one.storage USING
            DETAIL = 'Its changes are not sent, but a subscriber that lacks such a table cannot refresh.',
            HINT = 'Create a table like it on each subscriber, or publish a list of tables.';
    END IF;
END
$$;

-- "place" is the file or the target.  The settings make the text of a bound, and of a row, exact.
CREATE FUNCTION _zoned_move(
    old regclass, how text, place text, maps jsonb, order_by text, path text,
    OUT rows bigint, OUT bytes bigint, OUT map_bytes bigint, OUT new regclass)
LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp
SET DateStyle = ISO SET IntervalStyle = postgres SET extra_float_digits = 1 SET row_security = off
AS $$
DECLARE
    own_timeout CONSTANT int := (SELECT setting FROM pg_settings WHERE name = 'lock_timeout');
    patience int := (SELECT greatest(setting::int / 2, 1) FROM pg_settings WHERE name = 'deadlock_timeout');
    parent_mode text;
    ancestor regclass;
BEGIN
    IF old IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'partition must not be null';
    END IF;
    IF how IS NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = 'file and target cannot be used together';
    END IF;
    IF how = 'file' AND NOT (pg_has_role('pg_write_server_files', 'USAGE') AND pg_has_role('pg_read_server_files', 'USAGE')) THEN
        RAISE insufficient_privilege USING MESSAGE = 'permission denied to archive a partition',
            DETAIL = 'Only roles with privileges of both "pg_write_server_files" and "pg_read_server_files" may do this.';
    END IF;
    IF current_setting('transaction_isolation') NOT IN ('read committed', 'read uncommitted') THEN
        RAISE invalid_transaction_state USING
            MESSAGE = format('cannot %s a partition at isolation level %s', CASE how WHEN 'heap' THEN 'restore' ELSE 'archive' END,
                             current_setting('transaction_isolation')),
            DETAIL = 'The transaction''s snapshot could lack rows that have been committed since.',
            HINT = 'Use READ COMMITTED.';
    END IF;

    -- A rehearsal finds every other obstacle, such as a missing right, before the long part.
    PERFORM @extschema@._zoned_check_move(old, how);
    BEGIN
        PERFORM @extschema@._zoned_swap(old, c.new, how, patience)
        FROM @extschema@._zoned_copy(old, how, place, maps, order_by, NULL) c;
        RAISE SQLSTATE 'ZD000';
    EXCEPTION WHEN SQLSTATE 'ZD000' THEN
    END;

    -- At first only this partition's writers wait.  If one of them holds the parent, which the swap
    -- needs, we step back rather than have it fail, and start again with the parent locked too.
    FOREACH parent_mode IN ARRAY ARRAY[NULL, 'SHARE ROW EXCLUSIVE', 'ACCESS EXCLUSIVE'] LOOP
        BEGIN
            FOR ancestor IN SELECT relid FROM pg_partition_ancestors(old) WITH ORDINALITY a(relid, n)
                            WHERE n > 1 AND parent_mode IS NOT NULL ORDER BY n DESC
            LOOP
                EXECUTE format('LOCK TABLE ONLY %s IN %s MODE', ancestor, parent_mode);
            END LOOP;
            IF how <> 'heap' THEN
                EXECUTE format('LOCK TABLE ONLY %s IN %s MODE', old, coalesce(parent_mode, 'SHARE ROW EXCLUSIVE'));
            END IF;
            PERFORM @extschema@._zoned_check_move(old, how);

            SELECT c.* INTO rows, bytes, map_bytes, new FROM @extschema@._zoned_copy(old, how, place, maps, order_by, path) c;

            -- Short waits, since new readers queue behind us.
            LOOP
                IF @extschema@._zoned_swap_would_deadlock(old, new) THEN
                    RAISE deadlock_detected;
                END IF;
                PERFORM @extschema@._zoned_check_move(old, how);
                EXIT WHEN @extschema@._zoned_swap(old, new, how, coalesce(nullif(own_timeout, 0), patience));
                IF own_timeout > 0 THEN
                    RAISE lock_not_available USING MESSAGE = 'canceling statement due to lock timeout';
                END IF;
                patience := patience + patience / 4;
            END LOOP;
            PERFORM @extschema@._zoned_warn_of_publications(new);
            RETURN;
        EXCEPTION WHEN deadlock_detected THEN
            IF parent_mode = 'ACCESS EXCLUSIVE' THEN
                RAISE;
            END IF;
        END;
    END LOOP;
END
$$;

-- It has no search_path of its own, since the target is to be found along the caller's.
CREATE FUNCTION zoned_archive(
    partition regclass, file text DEFAULT NULL, maps jsonb DEFAULT NULL, order_by text DEFAULT NULL,
    target text DEFAULT NULL, OUT rows bigint, OUT bytes bigint, OUT map_bytes bigint, OUT heap regclass)
LANGUAGE sql
BEGIN ATOMIC
    SELECT rows, bytes, map_bytes, CASE WHEN file IS NOT NULL THEN partition END
    FROM _zoned_move(partition,
                     CASE WHEN file IS NULL AND target IS NULL THEN 'stored'
                          WHEN file IS NULL THEN 'target' WHEN target IS NULL THEN 'file' END,
                     coalesce(file, _zoned_qualify(target)), maps, order_by, current_setting('search_path'));
END;

CREATE FUNCTION zoned_restore(partition regclass, OUT rows bigint, OUT bytes bigint, OUT heap regclass)
LANGUAGE sql
BEGIN ATOMIC
    SELECT rows, bytes, new FROM _zoned_move(partition, 'heap', NULL, NULL, NULL, current_setting('search_path'));
END;

-- Looking after tables: zoned_tables, zoned_check(), zoned_compact() and zoned_maintain().

CREATE FUNCTION _zoned_kind(regclass) RETURNS text
AS 'MODULE_PATHNAME', 'zoned_table_kind' LANGUAGE C STRICT STABLE;

CREATE FUNCTION _zoned_size(
    regclass, OUT rows bigint, OUT deleted_rows bigint, OUT files bigint, OUT bytes_in_database bigint, OUT bytes_outside bigint)
AS 'MODULE_PATHNAME', 'zoned_table_size' LANGUAGE C STRICT STABLE;

CREATE FUNCTION _zoned_verify_keys(regclass) RETURNS void
AS 'MODULE_PATHNAME', 'zoned_verify_keys' LANGUAGE C STRICT;

CREATE FUNCTION _zoned_compact(
    regclass, OUT files_before bigint, OUT files_after bigint, OUT rows_removed bigint, OUT bytes_freed bigint)
AS 'MODULE_PATHNAME', 'zoned_compact_table' LANGUAGE C STRICT;

CREATE FUNCTION _zoned_needs_compaction(regclass) RETURNS boolean
AS 'MODULE_PATHNAME', 'zoned_needs_compaction' LANGUAGE C STRICT;

-- The zoned tables at or below a table.
CREATE FUNCTION _zoned_tables_below(top regclass) RETURNS SETOF regclass
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF @extschema@._zoned_kind(top) IS NULL
       AND NOT EXISTS (SELECT FROM pg_class WHERE oid = top AND (relkind = 'p' OR relhassubclass)) THEN
        RAISE wrong_object_type USING MESSAGE = format('%s is neither a zoned table nor a parent', top);
    END IF;
    RETURN QUERY
    WITH RECURSIVE below(member) AS (SELECT top::oid UNION SELECT inhrelid FROM pg_inherits JOIN below ON inhparent = member)
    SELECT member::regclass FROM below WHERE @extschema@._zoned_kind(member) IS NOT NULL ORDER BY member::regclass::text;
END
$$;

-- One table that cannot be read, or may not be, must not hide the others.  Its figures are null.
CREATE FUNCTION _zoned_size_or_null(
    zoned_table regclass,
    OUT rows bigint, OUT deleted_rows bigint, OUT files bigint, OUT bytes_in_database bigint, OUT bytes_outside bigint)
LANGUAGE plpgsql STABLE AS $$
BEGIN
    SELECT s.* INTO rows, deleted_rows, files, bytes_in_database, bytes_outside FROM @extschema@._zoned_size(zoned_table) s;
EXCEPTION WHEN OTHERS THEN
END
$$;

CREATE VIEW zoned_tables AS
SELECT ftrelid::regclass AS zoned_table, _zoned_kind(ftrelid) AS kind, size.*
FROM pg_foreign_table, _zoned_size_or_null(ftrelid) size
WHERE _zoned_kind(ftrelid) IS NOT NULL;
GRANT SELECT ON zoned_tables TO PUBLIC;

-- Runs a query, and returns its first value or its error.  Missing rights are no problem of the table's.
CREATE FUNCTION _zoned_problem(query text) RETURNS text
LANGUAGE plpgsql STABLE AS $$
DECLARE
    problem text;
BEGIN
    EXECUTE query INTO problem;
    RETURN nullif(problem, '');
EXCEPTION
    WHEN insufficient_privilege OR serialization_failure THEN
        RAISE;
    WHEN OTHERS THEN
        GET STACKED DIAGNOSTICS problem = PG_EXCEPTION_DETAIL;
        RETURN concat_ws(': ', SQLERRM, nullif(problem, ''));
END
$$;

-- Each query of zoned_check() on one table, with the file that it is about.
CREATE FUNCTION _zoned_check_queries(zoned_table regclass) RETURNS TABLE (file text, query text)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT file, format($q$SELECT @extschema@.zoned_verify(%L)$q$, file) FROM @extschema@.zoned_files(zoned_table)
    UNION ALL
    SELECT NULL, format('SELECT %L FROM ONLY %s WHERE (%s) IS FALSE LIMIT 1', 'some row breaks ' || what, zoned_table, test)
    FROM (SELECT format('the constraint %I', conname), pg_get_expr(conbin, conrelid)
          FROM pg_constraint WHERE conrelid = zoned_table AND contype = 'c' AND convalidated
          UNION ALL
          SELECT format('NOT NULL on column %I', attname), format('num_nulls(%I) = 0', attname)
          FROM pg_attribute WHERE attrelid = zoned_table AND attnum > 0 AND attnotnull AND NOT EXISTS (
              SELECT FROM pg_constraint WHERE conrelid = attrelid AND conkey = ARRAY[attnum] AND contype = 'n' AND NOT convalidated)
          UNION ALL
          SELECT 'the bound of the partition', bound FROM pg_get_partition_constraintdef(zoned_table) bound WHERE bound IS NOT NULL
         ) tests(what, test)
    UNION ALL
    -- This reads every value as its column's type.
    SELECT NULL, format('SELECT NULL FROM ONLY %s t HAVING sum(pg_column_size(t.*)) < 0', zoned_table)
    UNION ALL
    SELECT NULL, format($q$SELECT @extschema@._zoned_verify_keys(%L)$q$, zoned_table)
$$;

-- It is stable so that all its queries share a snapshot, in which no compaction moves a file.
CREATE FUNCTION zoned_check(zoned_table regclass) RETURNS TABLE (member regclass, file text, problem text)
LANGUAGE plpgsql STABLE STRICT SET constraint_exclusion = off AS $$
DECLARE
    query text;
    reported text[];
BEGIN
    FOR member IN SELECT @extschema@._zoned_tables_below(zoned_table) LOOP
        file := NULL;
        problem := @extschema@._zoned_problem(format($q$SELECT NULL FROM @extschema@.zoned_files(%L)$q$, member));
        IF problem IS NOT NULL THEN
            RETURN NEXT;
            CONTINUE;
        END IF;

        -- A damaged file also makes the later queries fail, in the same words.
        reported := '{}';
        FOR file, query IN SELECT q.* FROM @extschema@._zoned_check_queries(member) q LOOP
            problem := @extschema@._zoned_problem(query);
            IF problem IS NOT NULL AND problem <> ALL (reported) THEN
                reported := reported || problem;
                RETURN NEXT;
            END IF;
        END LOOP;
    END LOOP;
END
$$;

CREATE FUNCTION zoned_compact(zoned_table regclass)
RETURNS TABLE (member regclass, files_before bigint, files_after bigint, rows_removed bigint, bytes_freed bigint)
LANGUAGE sql STRICT
BEGIN ATOMIC
    SELECT member, outcome.*
    FROM (SELECT member FROM _zoned_tables_below(zoned_table) member
          WHERE member = zoned_table OR _zoned_kind(member) = 'stored' OFFSET 0) stored,
         _zoned_compact(member) outcome;
END;

-- The column of a table that is partitioned by a range of time, or null if that is an expression.
CREATE FUNCTION _zoned_time_column(parent regclass) RETURNS name
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    name name;
BEGIN
    SELECT attname INTO name
    FROM pg_partitioned_table JOIN pg_opclass o ON o.oid = partclass[0]
    LEFT JOIN pg_attribute ON attrelid = partrelid AND attnum = partattrs[0]
    WHERE partrelid = parent AND partstrat = 'r' AND opcintype = ANY ('{timestamptz,timestamp,date}'::regtype[]);
    IF NOT FOUND THEN
        RAISE wrong_object_type USING MESSAGE = format('%s is not partitioned by a range of time', parent),
            HINT = 'The first column of its key must be a timestamp or a date.';
    END IF;
    RETURN name;
END
$$;

-- The partitions all of whose rows are at least so old, oldest first.  A timestamp or a date is taken
-- to be in the session's time zone.
CREATE FUNCTION _zoned_partitions_older(parent regclass, age interval) RETURNS SETOF regclass
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET DateStyle = ISO AS $$
    SELECT partition
    FROM (SELECT oid, substring(pg_get_expr(relpartbound, oid) FROM $r$\) TO \('([^']*)'$r$)::timestamptz
          FROM pg_inherits JOIN pg_class ON oid = inhrelid WHERE inhparent = parent OFFSET 0) bounds(partition, upper_bound)
    WHERE upper_bound <= now() - age
    ORDER BY upper_bound
$$;

-- The tables that zoned_maintain() has to look at in one of its phases, as things are now.
CREATE FUNCTION _zoned_due(phase text, parent regclass, archive_after interval, offload_after interval, drop_after interval, target text)
RETURNS SETOF regclass
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    CASE phase
    WHEN 'drop' THEN
        RETURN QUERY SELECT @extschema@._zoned_partitions_older(parent, drop_after);
    WHEN 'archive' THEN
        RETURN QUERY
        SELECT relid
        FROM @extschema@._zoned_partitions_older(parent, archive_after) WITH ORDINALITY o(old, n), pg_partition_tree(old)
        JOIN pg_class ON oid = relid
        WHERE relkind = 'r' AND old NOT IN (SELECT @extschema@._zoned_partitions_older(parent, drop_after))
        ORDER BY n;
    WHEN 'expire' THEN
        RETURN QUERY
        SELECT member FROM to_regclass(target) member WHERE drop_after IS NOT NULL AND @extschema@._zoned_kind(member) = 'stored';
    WHEN 'compact' THEN
        RETURN QUERY
        SELECT member FROM (SELECT @extschema@._zoned_tables_below(parent) UNION ALL SELECT to_regclass(target)) m(member)
        WHERE @extschema@._zoned_kind(member) = 'stored';
    WHEN 'offload' THEN
        RETURN QUERY
        SELECT member
        FROM (SELECT relid FROM @extschema@._zoned_partitions_older(parent, offload_after) old, pg_partition_tree(old)
              WHERE old NOT IN (SELECT @extschema@._zoned_partitions_older(parent, drop_after))
              UNION ALL
              SELECT to_regclass(target) WHERE offload_after IS NOT NULL) m(member)
        WHERE @extschema@._zoned_kind(member) = 'stored';
    END CASE;
END
$$;

-- Takes one step, unless it is a dry run.  Returns what to report, or null if there was nothing to do.
CREATE FUNCTION _zoned_step(
    phase text, parent regclass, member regclass, offload_after interval, drop_after interval, target text, location text,
    maps jsonb, order_by text, dry_run boolean)
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    name text := member;
    old_rows text := format('FROM %s WHERE %I < $1', member, coalesce(@extschema@._zoned_time_column(parent), ''));
    is_needed boolean := true;
    rows bigint;
    done record;
BEGIN
    IF phase = 'compact' THEN
        is_needed := @extschema@._zoned_needs_compaction(member);
    ELSIF phase = 'offload' THEN
        -- A target has rows of all ages, so each of its files is judged by itself.
        SELECT * INTO done FROM @extschema@._zoned_offload_older(
            member, location, CASE WHEN member = pg_catalog.to_regclass(target) THEN @extschema@._zoned_time_column(parent) END,
            now() - offload_after, dry_run);
        is_needed := done.files > 0;
    ELSIF phase = 'expire' THEN
        EXECUTE format('SELECT EXISTS (SELECT %s)', old_rows) INTO is_needed USING now() - drop_after;
    END IF;
    IF NOT is_needed THEN
        RETURN NULL;
    ELSIF dry_run THEN
        RETURN format('would %s %s', CASE phase WHEN 'expire' THEN 'delete the old rows of' ELSE phase END, name);
    END IF;

    CASE phase
    WHEN 'drop' THEN
        EXECUTE format('ALTER TABLE %s DETACH PARTITION %2$s; DROP %3$s TABLE %2$s', parent, member,
                       (SELECT 'FOREIGN' FROM pg_catalog.pg_foreign_table WHERE ftrelid = member));
        RETURN format('dropped %s', name);
    WHEN 'archive' THEN
        SELECT a.rows INTO rows FROM @extschema@.zoned_archive(member, NULL, maps, order_by, target) a;
        RETURN format('archived %s: %s rows', name, rows);
    WHEN 'expire' THEN
        EXECUTE 'DELETE ' || old_rows USING now() - drop_after;
        GET DIAGNOSTICS rows = ROW_COUNT;
        RETURN format('deleted the old rows of %s: %s rows', name, rows);
    WHEN 'compact' THEN
        SELECT * INTO done FROM @extschema@._zoned_compact(member);
        RETURN format('compacted %s: %s files to %s, without %s deleted rows', name, done.files_before, done.files_after,
                      done.rows_removed);
    WHEN 'offload' THEN
        RETURN format('offloaded %s: %s files, %s bytes', name, done.files, done.bytes);
    END CASE;
END
$$;

CREATE FUNCTION _zoned_check_maintenance(
    parent regclass, archive_after interval, offload_after interval, drop_after interval, target text, location text)
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF parent IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'parent must not be null';
    END IF;
    IF least(archive_after, offload_after, drop_after) < '0' THEN
        RAISE invalid_parameter_value USING MESSAGE = 'archive_after, offload_after and drop_after must not be negative',
            HINT = 'Write an age without "ago", such as ''3 months''.';
    END IF;
    IF num_nulls(offload_after, location) = 1 THEN
        RAISE invalid_parameter_value USING MESSAGE = 'offload_after and location must be given together';
    END IF;
    IF @extschema@._zoned_time_column(parent) IS NULL AND target IS NOT NULL AND coalesce(drop_after, offload_after) IS NOT NULL THEN
        RAISE feature_not_supported USING
            MESSAGE = format('cannot tell the age of a target''s rows, since %s is partitioned by an expression', parent),
            HINT = 'Leave out drop_after and offload_after, and use DELETE and zoned_offload().';
    END IF;
END
$$;

CREATE PROCEDURE zoned_maintain(
    parent regclass, archive_after interval DEFAULT NULL, drop_after interval DEFAULT NULL, target text DEFAULT NULL,
    maps jsonb DEFAULT NULL, order_by text DEFAULT NULL, dry_run boolean DEFAULT false,
    offload_after interval DEFAULT NULL, location text DEFAULT NULL)
LANGUAGE plpgsql AS $$
DECLARE
    phase text;
    member regclass;
    report text;
    hint text;
    failures text[];
BEGIN
    target := @extschema@._zoned_qualify(target);
    dry_run := dry_run IS NOT FALSE;
    PERFORM @extschema@._zoned_check_maintenance(parent, archive_after, offload_after, drop_after, target, location);

    FOREACH phase IN ARRAY ARRAY['drop', 'archive', 'expire', 'compact', 'offload'] LOOP
        FOREACH member IN ARRAY ARRAY(SELECT @extschema@._zoned_due(phase, parent, archive_after, offload_after, drop_after, target)) LOOP
            IF NOT dry_run THEN
                COMMIT;
                SET TRANSACTION ISOLATION LEVEL READ COMMITTED;

                -- Two runs take turns, and each looks again once its turn has come.
                PERFORM pg_advisory_xact_lock(hashtext('zoned_maintain'), parent::oid::int);
            END IF;
            BEGIN
                CONTINUE WHEN member NOT IN (SELECT @extschema@._zoned_due(phase, parent, archive_after, offload_after, drop_after, target));
                report := @extschema@._zoned_step(phase, parent, member, offload_after, drop_after, target, location, maps, order_by,
                                                  dry_run);
                IF report IS NOT NULL THEN
                    RAISE NOTICE '%', report;
                END IF;
            EXCEPTION WHEN OTHERS THEN
                GET STACKED DIAGNOSTICS hint = PG_EXCEPTION_HINT;
                report := format('could not %s %s: %s', phase, member, SQLERRM);
                RAISE WARNING '%', concat_ws(E'\n', report, nullif(hint, ''));
                failures := failures || report;
            END;
        END LOOP;
    END LOOP;

    IF NOT dry_run THEN
        COMMIT;
    END IF;
    IF failures IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('maintenance of %s is incomplete', parent), DETAIL = array_to_string(failures, E'\n');
    END IF;
END
$$;

-- The record of a file table: see src/store/file_record.c.

CREATE FUNCTION zoned_forget(zoned_table regclass, file text) RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE C STRICT;

-- Of a parent's partitions, it takes those that have a storage or are writable.
CREATE FUNCTION zoned_claim(zoned_table regclass) RETURNS void
LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM @extschema@._zoned_claim(member)
    FROM @extschema@._zoned_tables_below(zoned_table) member JOIN pg_foreign_table ON ftrelid = member
    WHERE EXISTS (SELECT FROM pg_options_to_table(ftoptions) WHERE option_name = 'storage'
                  OR CASE option_name WHEN 'writable' THEN option_value::boolean END);
END
$$;

-- Version 1.0 kept no record.  It cannot be told which partitions it has archived, so we take all
-- that are declared over one file.
CREATE FUNCTION _zoned_has_one_file(regclass) RETURNS boolean
AS 'MODULE_PATHNAME', 'zoned_has_one_file' LANGUAGE C STRICT;

SELECT _zoned_claim(ftrelid), _zoned_warn_of_publications(ftrelid)
FROM (SELECT ftrelid
      FROM pg_foreign_table JOIN pg_class c ON c.oid = ftrelid
      WHERE CASE WHEN _zoned_kind(ftrelid) = 'file' AND relpersistence = 'p'
                 THEN (relispartition AND _zoned_has_one_file(ftrelid))
                      OR (SELECT option_value::boolean FROM pg_options_to_table(ftoptions) WHERE option_name = 'writable') END
      OFFSET 0) unrecorded;

DROP FUNCTION _zoned_has_one_file(regclass);

-- Object storage: see src/commands/offload.c.

-- src/store/ledger.c reads and writes it.  It is not dumped, since a restored dump must own no object.
CREATE TABLE _zoned_objects (kind "char", file bigint, number bigint, data bytea NOT NULL, PRIMARY KEY (kind, file, number)) USING heap;
ALTER TABLE _zoned_objects REPLICA IDENTITY NOTHING;
COMMENT ON TABLE _zoned_objects IS 'The files that zoned_offload() has written. Do not change it.';

-- Default privileges, or a grant on all tables, must not let anyone decide what is deleted.
ALTER TABLE _zoned_objects ENABLE ROW LEVEL SECURITY;
GRANT SELECT ON _zoned_objects TO PUBLIC;  -- it shows no rows, but pg_dump may need to lock it
CREATE TRIGGER zoned_guard BEFORE TRUNCATE ON _zoned_objects EXECUTE FUNCTION _zoned_guard_storage();

CREATE FUNCTION _zoned_item_restored() RETURNS trigger
AS 'MODULE_PATHNAME', 'zoned_item_restored' LANGUAGE C;

CREATE FUNCTION _zoned_sql_drop() RETURNS event_trigger
AS 'MODULE_PATHNAME', 'zoned_sql_drop' LANGUAGE C;

CREATE EVENT TRIGGER zoned_sql_drop ON sql_drop EXECUTE FUNCTION _zoned_sql_drop();
ALTER EVENT TRIGGER zoned_sql_drop ENABLE ALWAYS;

CREATE FUNCTION zoned_offload(zoned_table regclass, location text)
RETURNS TABLE (member regclass, rows bigint, files bigint, bytes bigint)
AS 'MODULE_PATHNAME' LANGUAGE C STRICT;

CREATE FUNCTION _zoned_offload_older(
    zoned_table regclass, location text, time_column name, before timestamptz, dry_run boolean,
    OUT rows bigint, OUT files bigint, OUT bytes bigint)
AS 'MODULE_PATHNAME', 'zoned_offload_older' LANGUAGE C;

CREATE FUNCTION zoned_recall(zoned_table regclass)
RETURNS TABLE (member regclass, rows bigint, files bigint, bytes bigint)
AS 'MODULE_PATHNAME' LANGUAGE C STRICT;

-- Without "keep", the function of version 1.0 is called, whose argument has another name.
CREATE FUNCTION zoned_cleanup(location text, keep interval) RETURNS TABLE (file text, action text)
AS 'MODULE_PATHNAME' LANGUAGE C STRICT;

CREATE FUNCTION zoned_drop_cache() RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE C;
REVOKE EXECUTE ON FUNCTION zoned_drop_cache() FROM PUBLIC;
