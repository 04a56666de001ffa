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

-- The steps of zoned_archive(), which run under its settings and are not for calling directly.

CREATE FUNCTION _zoned_archive_check(partition regclass) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    old pg_class := (SELECT c FROM pg_class c WHERE oid = partition);
    obstacle text;
BEGIN
    IF old.relkind IS DISTINCT FROM 'r' OR NOT old.relispartition THEN
        RAISE wrong_object_type USING MESSAGE = format('%s is not a heap partition', partition),
            HINT = 'Archive each leaf partition on its own. Other tables can be copied with zoned_write().';
    END IF;

    SELECT format('%s has the unique index %s', indrelid::regclass, indexrelid::regclass) INTO obstacle
    FROM pg_inherits JOIN pg_index ON indrelid = inhparent WHERE inhrelid = partition AND indisunique;
    IF FOUND THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('cannot archive %s, because %s', partition, obstacle),
            DETAIL = 'A table with a primary key or unique index cannot have foreign partitions.',
            HINT = 'Drop it from the parent, and create it on each heap partition instead.';
    END IF;

    SELECT conname INTO obstacle FROM pg_constraint c
    WHERE conrelid = partition AND coninhcount > 0 AND NOT convalidated AND NOT to_jsonb(c) @> '{"conenforced": false}';
    IF FOUND THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('cannot archive %s, because its constraint %I is NOT VALID', partition, obstacle),
            DETAIL = 'A new partition is taken to satisfy it, and queries would miss the rows that do not.',
            HINT = 'Validate the constraint, or drop it.';
    END IF;

    IF old.relrowsecurity THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('cannot archive %s, because it has row-level security of its own', partition),
            DETAIL = 'A foreign table cannot have policies. Those of the parent still apply.';
    END IF;
END
$$;

-- A free name, in the partition's schema, for its heap.
CREATE FUNCTION _zoned_archive_name(partition regclass) RETURNS name
LANGUAGE sql AS $$
    SELECT name
    FROM pg_class c, generate_series(0, 99) attempt, generate_series(1, length(relname)) kept,
         concat(left(relname, kept), '_heap', nullif(attempt, 0)) name
    WHERE oid = partition AND (kept = length(relname) OR octet_length(name) > 59) AND octet_length(name) < 64
      AND NOT EXISTS (SELECT FROM pg_class WHERE relname = name AND relnamespace = c.relnamespace)
      AND NOT EXISTS (SELECT FROM pg_type WHERE typname = name AND typnamespace = c.relnamespace)
    ORDER BY attempt, kept DESC LIMIT 1
$$;

CREATE FUNCTION _zoned_archive_compare(partition regclass, file text) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    digest CONSTANT text := 'SELECT ARRAY[count(*), sum(hashtextextended(ROW(t.*)::text COLLATE "C", 0))] FROM ONLY %s t';
    copy text := format('%s.%I', (SELECT relnamespace::regnamespace FROM pg_class WHERE oid = partition),
                        @extschema@._zoned_archive_name(partition));
    written numeric[];
    read_back numeric[];
BEGIN
    PERFORM @extschema@.zoned_verify(file);
    EXECUTE format('CREATE FOREIGN TABLE %s (%s) SERVER zoned OPTIONS (file %L)', copy,
                   (SELECT string_agg(format('%I %s', attname, format_type(atttypid, atttypmod)), ', ' ORDER BY attnum)
                    FROM pg_attribute WHERE attrelid = partition AND attnum > 0 AND NOT attisdropped),
                   file);
    EXECUTE format(digest, partition) INTO written;
    EXECUTE format(digest, copy) INTO read_back;
    IF read_back <> written THEN
        RAISE data_corrupted USING MESSAGE = format('file "%s" does not read back as the rows of %s', file, partition);
    END IF;
    EXECUTE format('DROP FOREIGN TABLE %s', copy);
END
$$;

-- Returns false after so many milliseconds of waiting for a lock.  The SET clause keeps that local.
CREATE FUNCTION _zoned_archive_swap(heap regclass, file text, patience int) RETURNS boolean
LANGUAGE plpgsql SET lock_timeout = 0 AS $$
DECLARE
    old pg_class := (SELECT c FROM pg_class c WHERE oid = heap);
    name text := format('%s.%I', old.relnamespace::regnamespace, old.relname);
    command text;
BEGIN
    PERFORM set_config('lock_timeout', patience::text, true);
    EXECUTE format(
        'ALTER TABLE %1$s DETACH PARTITION %2$s; ALTER TABLE %2$s RENAME TO %3$I; '
        'CREATE FOREIGN TABLE %2$s PARTITION OF %1$s %4$s SERVER zoned OPTIONS (file %5$L); '
        'ALTER FOREIGN TABLE %2$s OWNER TO %6$s; COMMENT ON FOREIGN TABLE %2$s IS %7$L',
        (SELECT inhparent::regclass FROM pg_inherits WHERE inhrelid = heap), name, @extschema@._zoned_archive_name(heap),
        pg_get_expr(old.relpartbound, heap), file, old.relowner::regrole, obj_description(heap, 'pg_class'));

    -- Default privileges may have given the new table grants that the old one lacked.
    FOR command IN
        SELECT format('%s %s%s ON %s %s %s%s', verb, privilege_type, ' (' || quote_ident(attname) || ')', name, preposition,
                      CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END,
                      CASE WHEN verb = 'GRANT' AND is_grantable THEN ' WITH GRANT OPTION' END)
        FROM (SELECT 'REVOKE', 'FROM', NULL::name, coalesce(relacl, acldefault('r', relowner))
              FROM pg_class WHERE oid = name::regclass AND (relacl IS NOT NULL OR old.relacl IS NOT NULL)
              UNION ALL
              SELECT 'GRANT', 'TO', NULL, coalesce(old.relacl, acldefault('r', relowner))
              FROM pg_class WHERE oid = name::regclass AND (relacl IS NOT NULL OR old.relacl IS NOT NULL)
              UNION ALL
              SELECT 'GRANT', 'TO', attname, attacl FROM pg_attribute WHERE attrelid = heap AND attnum > 0 AND NOT attisdropped
             ) s(verb, preposition, attname, acl), aclexplode(acl)
        ORDER BY verb DESC
    LOOP
        EXECUTE command;
    END LOOP;

    FOR command IN
        SELECT format('COMMENT ON COLUMN %s.%I IS %L', name, attname, comment)
        FROM pg_attribute, col_description(heap, attnum) comment WHERE attrelid = heap AND attnum > 0 AND comment IS NOT NULL
    LOOP
        EXECUTE command;
    END LOOP;
    RETURN true;
EXCEPTION WHEN lock_not_available THEN
    RETURN false;
END
$$;

-- Is a session that waits for us holding a lock that the swap needs?
CREATE FUNCTION _zoned_archive_would_deadlock(partition regclass) RETURNS boolean
LANGUAGE sql AS $$
    WITH RECURSIVE waiting AS (
        SELECT pg_backend_pid() AS pid
        UNION
        SELECT l.pid FROM pg_locks l, waiting w WHERE NOT l.granted AND w.pid = ANY (pg_blocking_pids(l.pid)))
    SELECT EXISTS (
        SELECT FROM pg_locks JOIN waiting USING (pid), pg_inherits
        WHERE granted AND pid <> pg_backend_pid() AND inhrelid = partition AND relation IN (inhrelid, inhparent))
$$;

-- The settings make the text of a bound, and of a row, exact.
CREATE FUNCTION zoned_archive(
    partition regclass, file text, maps jsonb DEFAULT NULL,
    OUT rows bigint, OUT bytes bigint, OUT map_bytes bigint, OUT heap regclass)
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
    IF partition IS NULL OR file IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'partition and file must not be null';
    END IF;
    IF NOT pg_has_role('pg_write_server_files', 'USAGE') OR NOT pg_has_role('pg_read_server_files', 'USAGE') THEN
        RAISE insufficient_privilege USING MESSAGE = 'permission denied to archive a partition',
            DETAIL = 'Only roles with privileges of both "pg_write_server_files" and "pg_read_server_files" may do this.';
    END IF;
    IF current_setting('transaction_isolation') NOT IN ('read committed', 'read uncommitted') THEN
        RAISE invalid_transaction_state USING
            MESSAGE = format('cannot archive a partition at isolation level %s', current_setting('transaction_isolation')),
            DETAIL = 'The transaction''s snapshot could lack rows that have been committed since.',
            HINT = 'Use READ COMMITTED.';
    END IF;

    -- A rehearsal finds every other obstacle, such as a foreign key, before the long part.
    PERFORM @extschema@._zoned_archive_check(partition);
    BEGIN
        PERFORM @extschema@._zoned_archive_swap(partition, file, patience);
        RAISE SQLSTATE 'ZD000';
    EXCEPTION WHEN SQLSTATE 'ZD000' THEN
    END;

    -- At first only this partition's writers wait.  If one of them holds the parent, which the swap
    -- needs, we step back rather than have it fail, and start again with the parent locked too.
    FOREACH parent_mode IN ARRAY ARRAY[NULL, 'SHARE ROW EXCLUSIVE', 'ACCESS EXCLUSIVE'] LOOP
        BEGIN
            FOR ancestor IN SELECT relid FROM pg_partition_ancestors(partition) WITH ORDINALITY a(relid, n)
                            WHERE n = 1 OR parent_mode IS NOT NULL ORDER BY n DESC
            LOOP
                EXECUTE format('LOCK TABLE ONLY %s IN %s MODE', ancestor, coalesce(parent_mode, 'SHARE ROW EXCLUSIVE'));
            END LOOP;
            PERFORM @extschema@._zoned_archive_check(partition);

            SELECT w.* INTO rows, bytes, map_bytes FROM @extschema@.zoned_write(file, format('TABLE ONLY %s', partition), maps) w;
            PERFORM @extschema@._zoned_archive_compare(partition, file);

            -- Short waits, since new readers queue behind us.
            LOOP
                IF @extschema@._zoned_archive_would_deadlock(partition) THEN
                    RAISE deadlock_detected;
                END IF;
                EXIT WHEN @extschema@._zoned_archive_swap(partition, file, coalesce(nullif(own_timeout, 0), patience));
                IF own_timeout > 0 THEN
                    RAISE lock_not_available USING MESSAGE = 'canceling statement due to lock timeout';
                END IF;
                patience := patience + patience / 4;
            END LOOP;
            heap := partition;
            RETURN;
        EXCEPTION WHEN deadlock_detected THEN
            IF parent_mode = 'ACCESS EXCLUSIVE' THEN
                RAISE;
            END IF;
        END;
    END LOOP;
END
$$;
