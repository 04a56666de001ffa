
-- Moving rows: the new table, and what it takes over from the old one.

-- Does an object name any in these catalogs that is not built in?  Reading a constant of a user's type
-- may run a domain's constraint.
CREATE FUNCTION _zoned.names_own_code(class regclass, object oid, catalogs regclass[]) RETURNS boolean
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT EXISTS (SELECT FROM pg_depend WHERE classid = class AND objid = object AND refclassid = ANY (catalogs)
                     AND NOT EXISTS (SELECT FROM pg_type WHERE (tableoid, oid) = (refclassid, refobjid) AND typtype = 'e'))
$$;

-- Runs a command that creates an object for a table.  Its owner may lack the right to do that, so the
-- caller does it unless code of the owner's could run.
CREATE FUNCTION _zoned.create_for(owned regclass, command text, has_own_code boolean) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF has_own_code THEN
        PERFORM _zoned.as_owner(owned, command);
    ELSE
        EXECUTE command;
    END IF;
END
$$;

-- Each column, for CREATE TABLE: as a target needs it, and what else a copy needs besides a default.
CREATE FUNCTION _zoned.columns(old regclass) RETURNS TABLE (number smallint, name name, bare text, rest text, has_own_code boolean)
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT attnum, attname,
           concat_ws(' ', quote_ident(attname), format_type(atttypid, atttypmod),
                     'COLLATE ' || nullif(attcollation, typcollation)::regcollation),
           concat(' GENERATED ALWAYS AS (' || pg_get_expr(adbin, adrelid) || ') '
                  || CASE attgenerated WHEN 's' THEN 'STORED' WHEN 'v' THEN 'VIRTUAL' END,
                  -- From 18 this is a constraint with a name.
                  CASE WHEN attnotnull AND NOT EXISTS (SELECT FROM pg_constraint WHERE conrelid = old AND contype = 'n')
                       THEN ' NOT NULL' END),
           attgenerated <> '' AND _zoned.names_own_code(d.tableoid, d.oid, '{pg_proc,pg_operator,pg_type}')
    FROM pg_attribute JOIN pg_type t ON t.oid = atttypid LEFT JOIN pg_attrdef d ON (adrelid, adnum) = (attrelid, attnum)
    WHERE attrelid = old AND attnum > 0 AND NOT attisdropped
    ORDER BY attnum
$$;

-- Those that are not valid must wait until the rows are there.
CREATE FUNCTION _zoned.copy_constraints(old regclass, new regclass, valid boolean) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM _zoned.as_owner(new, format('ALTER TABLE %s ADD CONSTRAINT %I %s', new, conname, pg_get_constraintdef(oid)))
    FROM pg_constraint WHERE conrelid = old AND contype IN ('c', 'n') AND convalidated = valid ORDER BY oid;
END
$$;

-- Gives a table the owner of another.
CREATE FUNCTION _zoned.copy_owner(old regclass, new regclass) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    EXECUTE format('ALTER TABLE %s OWNER TO %s', new, (SELECT relowner::regrole FROM pg_class WHERE oid = old));
END
$$;

-- The owner, the grants and the comments.
CREATE FUNCTION _zoned.copy_rights(old regclass, new regclass) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    class pg_class := (SELECT c FROM pg_class c WHERE oid = old);
    command text;
BEGIN
    PERFORM _zoned.copy_owner(old, new);
    EXECUTE format('COMMENT ON %2$s TABLE %1$s IS %3$L', new,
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

-- Creates an empty table that is to take another's place, under a name of its own for now.  Without a
-- file it is a heap.
CREATE FUNCTION _zoned.create_copy(old regclass, file text) RETURNS regclass
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    name text := format('%s.%I', (SELECT relnamespace::regnamespace FROM pg_class WHERE oid = old),
                        _zoned.archive_name(old));
    columns text := (SELECT string_agg(bare || rest, ', ' ORDER BY number) FROM _zoned.columns(old));
    command text := CASE WHEN file IS NULL THEN format('CREATE TABLE %s (%s) USING heap', name, columns)
                         ELSE format('CREATE FOREIGN TABLE %s (%s) SERVER zoned OPTIONS (file %L)', name, columns, file) END;
BEGIN
    PERFORM _zoned.create_for(old, command, (SELECT bool_or(has_own_code) FROM _zoned.columns(old)));
    PERFORM _zoned.copy_owner(old, name);

    PERFORM _zoned.as_owner(name, format('ALTER TABLE %s ALTER %I SET DEFAULT %s', name, attname, pg_get_expr(adbin, adrelid)))
    FROM pg_attrdef JOIN pg_attribute ON (adrelid, adnum) = (attrelid, attnum) WHERE adrelid = old AND attgenerated = '';
    PERFORM _zoned.copy_constraints(old, name, true);

    -- With this, ATTACH need not read the rows while it has the parent locked.
    PERFORM _zoned.as_owner(name, format('ALTER TABLE %s ADD CONSTRAINT _zoned_bound CHECK (%s)', name, bound))
    FROM _zoned.partition_constraint(old) bound WHERE bound IS NOT NULL;
    RETURN name;
END
$$;

-- The commands that give a restored heap its indexes.  ATTACH would build the parent's too, but while
-- it has the parent locked.
CREATE FUNCTION _zoned.index_commands(old regclass, heap regclass) RETURNS TABLE (command text, has_own_code boolean)
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('CREATE INDEX ON %s %s', heap,
                  substr(pg_get_indexdef(indexrelid), length(format('CREATE INDEX %I ON ONLY %s ', relname, inhparent::regclass)))),
           _zoned.names_own_code('pg_class', indexrelid, '{pg_type}')
    FROM pg_inherits JOIN pg_index ON indrelid = inhparent JOIN pg_class ON oid = indexrelid
    WHERE inhrelid = old AND reltablespace = 0
    UNION ALL
    SELECT format('ALTER TABLE %s REPLICA IDENTITY FULL', heap), false
    FROM pg_inherits JOIN pg_class ON oid = inhparent WHERE inhrelid = old AND relreplident = 'f'
$$;

-- Drops a table, which has been detached, and gives its name, sequences and statistics to the copy.
-- One that is to be kept gets the copy's name instead, and keeps its statistics.
CREATE FUNCTION _zoned.replace(old regclass, new regclass, is_kept boolean) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    class pg_class := (SELECT c FROM pg_class c WHERE oid = old);
    passing_name name := (SELECT relname FROM pg_class WHERE oid = new);
    definitions text[];
    have_own_code boolean[];
    statistics text[] := ARRAY(
        SELECT format('ALTER STATISTICS %s.%I OWNER TO %s', stxnamespace::regnamespace, stxname, stxowner::regrole)
        FROM pg_statistic_ext WHERE stxrelid = old AND NOT is_kept
        UNION ALL
        SELECT format('ALTER TABLE %s ALTER %I SET STATISTICS %s', old, attname, attstattarget)
        FROM pg_attribute WHERE attrelid = old AND attnum > 0 AND NOT attisdropped AND attstattarget >= 0);
    command text;
BEGIN
    SELECT array_agg(pg_get_statisticsobjdef(oid)), array_agg(_zoned.names_own_code(tableoid, oid, '{pg_type}'))
    INTO definitions, have_own_code FROM pg_statistic_ext WHERE stxrelid = old AND NOT is_kept;

    PERFORM _zoned.copy_rights(old, new);
    FOR command IN
        SELECT format('ALTER SEQUENCE %s OWNED BY %s.%I', objid::regclass, new, attname)
        FROM pg_depend JOIN pg_class c ON (c.tableoid, c.oid) = (classid, objid)
        JOIN pg_attribute ON (attrelid, attnum) = (refobjid, refobjsubid)
        WHERE refclassid = classid AND refobjid = old AND relkind = 'S'
    LOOP
        EXECUTE command;
    END LOOP;

    IF is_kept THEN
        EXECUTE format('ALTER TABLE %s RENAME TO %I', new, _zoned.archive_name(old));
        EXECUTE format('ALTER TABLE %s RENAME TO %I', old, passing_name);
    ELSE
        EXECUTE format('DROP %s TABLE %s', CASE class.relkind WHEN 'f' THEN 'FOREIGN' END, old);
    END IF;
    EXECUTE format('ALTER TABLE %s RENAME TO %I', new, class.relname);
    PERFORM _zoned.create_for(new, definition, has_own_code) FROM unnest(definitions, have_own_code) s(definition, has_own_code);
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
