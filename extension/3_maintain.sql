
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
