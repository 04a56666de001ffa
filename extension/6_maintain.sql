
-- zoned_maintain() and its steps.

CREATE FUNCTION _zoned.offload_older(
    zoned_table regclass, location text, time_column name, before timestamptz, dry_run boolean,
    OUT rows bigint, OUT files bigint, OUT bytes bigint)
AS 'MODULE_PATHNAME', 'zoned_offload_older' LANGUAGE C;

CREATE FUNCTION _zoned.check_location(regclass, location text) RETURNS void
AS 'MODULE_PATHNAME', 'zoned_check_location' LANGUAGE C STRICT;

CREATE FUNCTION _zoned.compact(regclass)
RETURNS TABLE (member regclass, files_before bigint, files_after bigint, rows_removed bigint, bytes_freed bigint)
AS 'MODULE_PATHNAME', 'zoned_compact' LANGUAGE C STRICT;

-- The column of a table that is partitioned by a range of time, or null if that is an expression.
CREATE FUNCTION _zoned.time_column(parent regclass) RETURNS name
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
CREATE FUNCTION _zoned.partitions_older(parent regclass, age interval) RETURNS SETOF regclass
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET DateStyle = ISO AS $$
    SELECT partition
    FROM (SELECT oid, substring(pg_get_expr(relpartbound, oid) FROM $r$\) TO \('([^']*)'$r$)::timestamptz
          FROM pg_inherits JOIN pg_class ON oid = inhrelid WHERE inhparent = parent OFFSET 0) bounds(partition, upper_bound)
    WHERE upper_bound <= now() - age
    ORDER BY upper_bound
$$;

-- The tables that zoned_maintain() has to look at in one of its phases, as things are now.
CREATE FUNCTION _zoned.due(phase text, parent regclass, archive_after interval, offload_after interval, drop_after interval, target text)
RETURNS SETOF regclass
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    CASE phase
    WHEN 'drop' THEN
        RETURN QUERY SELECT _zoned.partitions_older(parent, drop_after);
    WHEN 'archive' THEN
        RETURN QUERY
        SELECT relid
        FROM _zoned.partitions_older(parent, archive_after) WITH ORDINALITY o(old, n), pg_partition_tree(old)
        JOIN pg_class ON oid = relid
        WHERE relkind = 'r' AND (target IS NULL OR _zoned.kind(oid) IS NULL)
          AND old NOT IN (SELECT _zoned.partitions_older(parent, drop_after))
        ORDER BY n;
    WHEN 'expire' THEN
        RETURN QUERY
        SELECT member FROM to_regclass(target) member WHERE drop_after IS NOT NULL AND _zoned.kind(member) = 'stored';
    WHEN 'compact' THEN
        RETURN QUERY
        SELECT member FROM (SELECT _zoned.tables_below(parent) UNION ALL SELECT to_regclass(target)) m(member)
        WHERE _zoned.kind(member) = 'stored';
    WHEN 'offload' THEN
        RETURN QUERY
        SELECT member
        FROM (SELECT relid FROM _zoned.partitions_older(parent, offload_after) old, pg_partition_tree(old)
              WHERE old NOT IN (SELECT _zoned.partitions_older(parent, drop_after))
              UNION ALL
              SELECT to_regclass(target) WHERE offload_after IS NOT NULL) m(member)
        WHERE _zoned.kind(member) = 'stored'
           -- In a dry run, these are still heaps.
           OR target IS NULL AND member IN (SELECT _zoned.due('archive', parent, archive_after, NULL, drop_after, NULL));
    END CASE;
END
$$;

-- Is a query on a table true?  It is asked as the owner, to whom no policy then applies.
CREATE FUNCTION _zoned.holds(member regclass, condition text) RETURNS boolean
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT _zoned.as_owner(member, 'SELECT WHERE ' || condition) > 0
$$;

-- A dry run takes the same steps and undoes them, but waits for no lock.
CREATE FUNCTION _zoned.drop_partition(parent regclass, member regclass, dry_run boolean) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF dry_run THEN
        SET LOCAL lock_timeout = 1;
    END IF;
    PERFORM _zoned.as_owner(parent, format('ALTER TABLE %s DETACH PARTITION %s', parent, member));
    EXECUTE format('DROP %s TABLE %s', (SELECT 'FOREIGN' FROM pg_foreign_table WHERE ftrelid = member), member);
    IF dry_run THEN
        RAISE lock_not_available;
    END IF;
EXCEPTION WHEN lock_not_available THEN
    IF NOT dry_run THEN
        RAISE;
    END IF;
END
$$;

-- Takes one step, or in a dry run makes its checks.  Returns what to report, or null if there was nothing
-- to do.  "name" is the member's, as the caller would write it.
CREATE FUNCTION _zoned.step(
    phase text, parent regclass, member regclass, name text, archive_after interval, offload_after interval,
    drop_after interval, target text, location text, maps jsonb, order_by text, dry_run boolean)
RETURNS text LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET DateStyle = ISO AS $$
DECLARE
    old_rows text := format('FROM %s WHERE %I < %L::timestamptz', member, coalesce(_zoned.time_column(parent), ''),
                            now() - drop_after);
    is_heap boolean := _zoned.kind(member) IS NULL;
    report text;
    done record;
BEGIN
    IF member NOT IN (SELECT _zoned.due(phase, parent, archive_after, offload_after, drop_after, target)) THEN
        RETURN NULL;
    END IF;

    CASE phase
    WHEN 'drop' THEN
        PERFORM _zoned.drop_partition(parent, member, dry_run);
        report := format('dropped %s', name);
    WHEN 'archive' THEN
        IF NOT is_heap AND NOT _zoned.holds(member, format('_zoned.hot_rows(%L) > 0', member)) THEN
            RETURN NULL;
        END IF;
        SELECT * INTO done FROM _zoned.archive(member, NULL, maps, order_by, target, dry_run);
        report := format('archived %s: %s rows', name, done.rows);
    WHEN 'expire' THEN
        IF NOT _zoned.holds(member, format('EXISTS (SELECT %s)', old_rows)) THEN
            RETURN NULL;
        ELSIF NOT dry_run THEN
            report := format('deleted the old rows of %s: %s rows', name, _zoned.as_owner(member, 'DELETE ' || old_rows));
        END IF;
    WHEN 'compact' THEN
        IF NOT _zoned.holds(member, format('_zoned.needs_compaction(%L)', member)) THEN
            RETURN NULL;
        ELSIF NOT dry_run THEN
            SELECT * INTO done FROM _zoned.compact(member);
            report := format('compacted %s: %s files to %s, without %s deleted rows', name, done.files_before,
                             done.files_after, done.rows_removed);
        END IF;
    WHEN 'offload' THEN
        PERFORM _zoned.check_location(member, location);
        IF is_heap AND NOT dry_run THEN
            RETURN NULL;
        ELSIF NOT is_heap THEN
            -- A target has rows of all ages, so each of its files is judged by itself.
            SELECT * INTO done FROM _zoned.offload_older(
                member, location, CASE WHEN member = to_regclass(target) THEN _zoned.time_column(parent) END,
                now() - offload_after, dry_run);
            IF done.files = 0 THEN
                RETURN NULL;
            END IF;
            report := format('offloaded %s: %s files, %s bytes', name, done.files, done.bytes);
        END IF;
    END CASE;
    RETURN CASE WHEN dry_run THEN format('would %s %s', CASE phase WHEN 'expire' THEN 'delete the old rows of' ELSE phase END, name)
                ELSE report END;
END
$$;

CREATE FUNCTION _zoned.check_maintenance(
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
    IF _zoned.time_column(parent) IS NULL AND target IS NOT NULL AND coalesce(drop_after, offload_after) IS NOT NULL THEN
        RAISE feature_not_supported USING
            MESSAGE = format('cannot tell the age of a target''s rows, since %s is partitioned by an expression', parent),
            HINT = 'Leave out drop_after and offload_after, and use DELETE and zoned_offload().';
    END IF;
END
$$;

-- A procedure that commits can have no search_path of its own, so every name here has its schema.
CREATE OR REPLACE PROCEDURE @extschema@.zoned_maintain(
    parent regclass, archive_after interval DEFAULT NULL, drop_after interval DEFAULT NULL, target text DEFAULT NULL,
    maps jsonb DEFAULT NULL, order_by text DEFAULT NULL, dry_run boolean DEFAULT false,
    offload_after interval DEFAULT NULL, location text DEFAULT NULL)
LANGUAGE plpgsql AS $$
DECLARE
    phase pg_catalog.text;
    member pg_catalog.regclass;
    report pg_catalog.text;
    hint pg_catalog.text;
    failures pg_catalog.text[];
BEGIN
    target := _zoned.qualify(target);
    dry_run := dry_run IS NOT FALSE;
    PERFORM _zoned.check_maintenance(parent, archive_after, offload_after, drop_after, target, location);

    FOREACH phase IN ARRAY ARRAY['drop', 'archive', 'expire', 'compact', 'offload'] LOOP
        FOREACH member IN ARRAY ARRAY(SELECT _zoned.due(phase, parent, archive_after, offload_after, drop_after, target)) LOOP
            -- A dry run may be part of a transaction, as long as that is READ COMMITTED.
            IF NOT dry_run OR pg_catalog.current_setting('transaction_isolation') OPERATOR(pg_catalog.<>) 'read committed' THEN
                COMMIT;
                SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
            END IF;

            -- Two runs take turns, and each looks again once its turn has come.
            IF NOT dry_run THEN
                PERFORM pg_catalog.pg_advisory_xact_lock(pg_catalog.hashtext('zoned_maintain'), parent::pg_catalog.oid::integer);
            END IF;
            BEGIN
                report := _zoned.step(phase, parent, member, member::pg_catalog.text, archive_after, offload_after, drop_after,
                                      target, location, maps, order_by, dry_run);
                IF report IS NOT NULL THEN
                    RAISE NOTICE '%', report;
                END IF;
            EXCEPTION WHEN OTHERS THEN
                GET STACKED DIAGNOSTICS hint = PG_EXCEPTION_HINT;
                report := pg_catalog.format('could not %s %s: %s', phase, member, SQLERRM);
                RAISE WARNING '%', pg_catalog.rtrim(pg_catalog.concat_ws(E'\n', report, hint), E'\n');
                failures := pg_catalog.array_append(failures, report);
            END;
        END LOOP;
    END LOOP;

    IF NOT dry_run THEN
        COMMIT;
    END IF;
    IF failures IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = pg_catalog.format('maintenance of %s is incomplete', parent),
            DETAIL = pg_catalog.array_to_string(failures, E'\n');
    END IF;
END
$$;
