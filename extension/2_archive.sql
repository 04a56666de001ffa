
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
