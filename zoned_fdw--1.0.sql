\echo Use "CREATE EXTENSION zoned_fdw" to load this file. \quit

CREATE FUNCTION zoned_fdw_handler() RETURNS fdw_handler
AS 'MODULE_PATHNAME' LANGUAGE C STRICT;

CREATE FUNCTION zoned_fdw_validator(text[], oid) RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE C STRICT;

CREATE FOREIGN DATA WRAPPER zoned_fdw HANDLER zoned_fdw_handler VALIDATOR zoned_fdw_validator;

-- The server gives nothing away: naming a file takes pg_read_server_files.
CREATE SERVER zoned FOREIGN DATA WRAPPER zoned_fdw;
GRANT USAGE ON FOREIGN SERVER zoned TO PUBLIC;

CREATE FUNCTION zoned_write(
    file text, query text, maps jsonb DEFAULT NULL, chunk_rows int DEFAULT NULL,
    chunk_by text DEFAULT NULL, overwrite boolean DEFAULT false,
    OUT rows bigint, OUT bytes bigint, OUT map_bytes bigint)
AS 'MODULE_PATHNAME' LANGUAGE C;

CREATE FUNCTION zoned_cleanup(directory text) RETURNS TABLE (file text, action text)
AS 'MODULE_PATHNAME' LANGUAGE C STRICT;

CREATE FUNCTION zoned_layout(file text) RETURNS SETOF text
AS 'MODULE_PATHNAME' LANGUAGE C STRICT;

CREATE FUNCTION zoned_maps(file text)
RETURNS TABLE ("position" int, name text, zone_len bigint, zones bigint, columns text[],
               aggregates jsonb, bytes bigint, spec jsonb)
AS 'MODULE_PATHNAME' LANGUAGE C STRICT ROWS 3;

-- From the fourth on, a column shows the kind of statistic that it is named after.
CREATE FUNCTION zoned_zones(file text, map_name text, column_name text)
RETURNS TABLE (zone bigint, row_start bigint, row_count bigint, min text, max text,
               null_count bigint, sum numeric, set text[], bloom text, tokens text)
AS 'MODULE_PATHNAME' LANGUAGE C STRICT;

CREATE FUNCTION zoned_verify(file text) RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE C STRICT;

CREATE FUNCTION zoned_files(zoned_table regclass) RETURNS TABLE (file text, rows bigint, bytes bigint)
AS 'MODULE_PATHNAME' LANGUAGE C STRICT;

-- The settings make the text of a bound, and of a row, exact.
CREATE FUNCTION zoned_archive(
    partition regclass, file text, maps jsonb DEFAULT NULL,
    OUT rows bigint, OUT bytes bigint, OUT map_bytes bigint, OUT heap regclass)
LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp
SET DateStyle = ISO SET IntervalStyle = postgres SET extra_float_digits = 1 SET row_security = off
AS $$
DECLARE
    old pg_class;
    parent regclass;
    ancestor regclass;
    obstacle text;
    heap_name name;
    attempt int := 0;
    swap text;
    digest CONSTANT text :=
        'SELECT count(*) || '' '' || coalesce(sum(hashtextextended(ROW(t.*)::text COLLATE "C", 0)), 0) FROM ONLY %s t';
    scratch text;
    expected text;
    found text;
    command text;
BEGIN
    IF partition IS NULL OR file IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'partition and file must not be null';
    END IF;
    IF NOT pg_has_role('pg_write_server_files', 'USAGE') OR
       NOT pg_has_role('pg_read_server_files', 'USAGE') THEN
        RAISE insufficient_privilege USING MESSAGE = 'permission denied to archive a partition',
            DETAIL = 'Only roles with privileges of both "pg_write_server_files" and "pg_read_server_files" may do this.';
    END IF;
    IF current_setting('transaction_isolation') NOT IN ('read committed', 'read uncommitted') THEN
        RAISE invalid_transaction_state USING
            MESSAGE = format('cannot archive a partition at isolation level %s',
                             current_setting('transaction_isolation')),
            DETAIL = 'The transaction''s snapshot could lack rows that have been committed since.',
            HINT = 'Use READ COMMITTED.';
    END IF;

    SELECT * INTO old FROM pg_class WHERE oid = partition;
    IF old.relkind IS DISTINCT FROM 'r' OR NOT old.relispartition THEN
        RAISE wrong_object_type USING MESSAGE = format('%s is not a heap partition', partition),
            HINT = 'Archive each leaf partition on its own. Other tables can be copied with zoned_write().';
    END IF;
    parent := (SELECT inhparent FROM pg_inherits WHERE inhrelid = partition);

    SELECT indexrelid::regclass INTO obstacle FROM pg_index WHERE indrelid = parent AND indisunique;
    IF obstacle IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('cannot archive %s, because %s has the unique index %s', partition, parent, obstacle),
            DETAIL = 'A table with a primary key or unique index cannot have foreign partitions.',
            HINT = 'Drop it from the parent, and create it on each heap partition instead.';
    END IF;

    -- From the root down, as writers lock: one that held the parent and waited here would deadlock the swap.
    FOR ancestor IN SELECT relid FROM pg_partition_ancestors(partition) WITH ORDINALITY a(relid, n) ORDER BY n DESC
    LOOP
        EXECUTE format('LOCK TABLE ONLY %s IN SHARE ROW EXCLUSIVE MODE', ancestor);
    END LOOP;

    SELECT * INTO old FROM pg_class WHERE oid = partition;
    IF old.relrowsecurity THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('cannot archive %s, because it has row-level security of its own', partition),
            DETAIL = 'A foreign table cannot have policies. Those of the parent still apply.';
    END IF;

    LOOP
        heap_name := old.relname::text;
        WHILE octet_length(heap_name::text) > 52 LOOP
            heap_name := left(heap_name, -1);
        END LOOP;
        heap_name := heap_name || '_heap' || coalesce(nullif(attempt, 0)::text, '');
        scratch := format('%s.%I', old.relnamespace::regnamespace, heap_name);
        EXIT WHEN to_regclass(scratch) IS NULL AND to_regtype(scratch) IS NULL;
        attempt := attempt + 1;
    END LOOP;

    swap := format(
        'ALTER TABLE %1$s DETACH PARTITION %2$s; ALTER TABLE %2$s RENAME TO %3$I; '
        'CREATE FOREIGN TABLE %2$s PARTITION OF %1$s %4$s SERVER zoned OPTIONS (file %5$L); '
        'ALTER FOREIGN TABLE %2$s OWNER TO %6$s; COMMENT ON FOREIGN TABLE %2$s IS %7$L',
        parent, partition, heap_name, pg_get_expr(old.relpartbound, partition), file,
        old.relowner::regrole, obj_description(partition, 'pg_class'));

    -- A rehearsal finds every other obstacle, such as a foreign key, before the long part.
    BEGIN
        EXECUTE swap;
        RAISE SQLSTATE 'ZD000';
    EXCEPTION WHEN SQLSTATE 'ZD000' THEN
    END;

    SELECT w.* INTO rows, bytes, map_bytes
    FROM @extschema@.zoned_write(file, format('TABLE ONLY %s', partition), maps) w;
    PERFORM @extschema@.zoned_verify(file);

    EXECUTE format('CREATE FOREIGN TABLE %s (%s) SERVER zoned OPTIONS (file %L)', scratch,
                   (SELECT string_agg(format('%I %s', attname, format_type(atttypid, atttypmod)), ', ' ORDER BY attnum)
                    FROM pg_attribute WHERE attrelid = partition AND attnum > 0 AND NOT attisdropped),
                   file);
    EXECUTE format(digest, partition) INTO expected;
    EXECUTE format(digest, scratch) INTO found;
    IF found <> expected THEN
        RAISE data_corrupted USING
            MESSAGE = format('file "%s" does not read back as the rows of %s', file, partition);
    END IF;
    EXECUTE format('DROP FOREIGN TABLE %s', scratch);

    EXECUTE swap;
    heap := partition;
    partition := format('%s.%I', old.relnamespace::regnamespace, old.relname)::regclass;

    -- Default privileges may have given the new table grants that the old one lacked.
    FOR command IN
        SELECT format('%s %s%s ON %s %s %s%s', verb, privilege_type, ' (' || quote_ident(attname) || ')',
                      partition, preposition, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END,
                      CASE WHEN verb = 'GRANT' AND is_grantable THEN ' WITH GRANT OPTION' END)
        FROM (SELECT 'REVOKE', 'FROM', NULL::name, coalesce(relacl, acldefault('r', relowner))
              FROM pg_class WHERE oid = partition AND (relacl IS NOT NULL OR old.relacl IS NOT NULL)
              UNION ALL
              SELECT 'GRANT', 'TO', NULL, coalesce(old.relacl, acldefault('r', relowner))
              FROM pg_class WHERE oid = partition AND (relacl IS NOT NULL OR old.relacl IS NOT NULL)
              UNION ALL
              SELECT 'GRANT', 'TO', attname, attacl
              FROM pg_attribute WHERE attrelid = heap AND attnum > 0 AND NOT attisdropped
             ) s(verb, preposition, attname, acl), aclexplode(acl)
        ORDER BY verb DESC
    LOOP
        EXECUTE command;
    END LOOP;
END
$$;
