
-- What the steps of zoned_maintain() are made of.  Most functions in C are in src/commands/routine.c.

CREATE FUNCTION _zoned.find_column(regclass, name text) RETURNS smallint
AS 'MODULE_PATHNAME', 'zoned_find_column' LANGUAGE C STRICT STABLE;

CREATE FUNCTION _zoned.lock_for_move(regclass) RETURNS void
AS 'MODULE_PATHNAME', 'zoned_lock_for_move' LANGUAGE C STRICT;

CREATE FUNCTION _zoned.make_stored(regclass) RETURNS void
AS 'MODULE_PATHNAME', 'zoned_make_stored' LANGUAGE C STRICT;

CREATE FUNCTION _zoned.archive_batch(
    regclass, condition text, time_column text, block bigint, size bigint,
    OUT rows bigint, OUT next_block bigint, OUT next_size bigint, OUT blocks bigint)
AS 'MODULE_PATHNAME', 'zoned_archive_batch' LANGUAGE C;

CREATE FUNCTION _zoned.compaction_is_due(regclass, is_thorough boolean, last_file bigint, time_column text, period integer)
RETURNS boolean AS 'MODULE_PATHNAME', 'zoned_compaction_is_due' LANGUAGE C;

CREATE FUNCTION _zoned.compact_group(
    regclass, is_thorough boolean, last_file bigint, time_column text, period integer,
    OUT files_before bigint, OUT files_after bigint, OUT rows_removed bigint, OUT last_file_before bigint)
AS 'MODULE_PATHNAME', 'zoned_compact_group' LANGUAGE C;

CREATE FUNCTION _zoned.shrinking_is_due(regclass, OUT is_due boolean, OUT is_early boolean)
AS 'MODULE_PATHNAME', 'zoned_shrinking_is_due' LANGUAGE C STRICT;

CREATE FUNCTION _zoned.shrink(regclass) RETURNS bigint
AS 'MODULE_PATHNAME', 'zoned_shrink' LANGUAGE C STRICT;

CREATE FUNCTION _zoned.vacuum(regclass) RETURNS void
AS 'MODULE_PATHNAME', 'zoned_vacuum' LANGUAGE C STRICT;

CREATE FUNCTION _zoned.offload_older(
    zoned_table regclass, location text, time_column name, before timestamptz, dry_run boolean, frees_disk boolean,
    OUT rows bigint, OUT files bigint, OUT bytes bigint)
AS 'MODULE_PATHNAME', 'zoned_offload_older' LANGUAGE C;

CREATE FUNCTION _zoned.check_location(regclass, location text) RETURNS void
AS 'MODULE_PATHNAME', 'zoned_check_location' LANGUAGE C STRICT;

-- No row unless the table is partitioned by a range of time.  The name is null if that is an expression.
CREATE FUNCTION _zoned.time_key(parent regclass) RETURNS SETOF name
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT attname
    FROM pg_partitioned_table JOIN pg_opclass o ON o.oid = partclass[0]
    LEFT JOIN pg_attribute ON attrelid = partrelid AND attnum = partattrs[0]
    WHERE partrelid = parent AND partstrat = 'r' AND opcintype = ANY ('{timestamptz,timestamp,date}'::regtype[])
$$;

-- The column that a user has named, which must be a time, or a domain over one.
CREATE FUNCTION _zoned.time_column(parent regclass, given text) RETURNS name
LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    chosen pg_attribute := (SELECT a FROM pg_attribute a WHERE (attrelid, attnum) = (parent, _zoned.find_column(parent, given)));
BEGIN
    IF NOT EXISTS (
        WITH RECURSIVE types(type) AS (SELECT chosen.atttypid UNION SELECT typbasetype FROM pg_type JOIN types ON oid = type)
        SELECT FROM types WHERE type = ANY ('{timestamptz,timestamp,date}'::regtype[])) THEN
        RAISE datatype_mismatch USING
            MESSAGE = format('time_column "%s" has type %s', chosen.attname, chosen.atttypid::regtype),
            HINT = 'It must be a timestamp or a date. For other columns, use zoned_archive() with a condition.';
    END IF;
    RETURN chosen.attname;
END
$$;

-- The partitions all of whose rows lie before a time, oldest first.  A timestamp or a date is taken
-- to be in the session's time zone.
CREATE FUNCTION _zoned.partitions_before(parent regclass, before timestamptz) RETURNS SETOF regclass
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET DateStyle = ISO AS $$
    SELECT partition
    FROM (SELECT oid, substring(pg_get_expr(relpartbound, oid) FROM $r$\) TO \('([^']*)'$r$)::timestamptz
          FROM pg_inherits JOIN pg_class ON oid = inhrelid WHERE inhparent = parent OFFSET 0) bounds(partition, upper_bound)
    WHERE upper_bound <= before
    ORDER BY upper_bound
$$;

-- The tables at or below one that have rows of their own in the database.
CREATE FUNCTION _zoned.leaves(top regclass) RETURNS SETOF regclass
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    WITH RECURSIVE below(member) AS (SELECT top::oid UNION SELECT inhrelid FROM pg_inherits JOIN below ON inhparent = member)
    SELECT oid::regclass FROM below JOIN pg_class ON oid = member WHERE relkind IN ('r', 'm') ORDER BY oid::regclass::text
$$;

-- A condition for the rows that lie before a time.  Null without a column.
CREATE FUNCTION _zoned.rows_before(time_column name, before timestamptz) RETURNS text
LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp SET DateStyle = ISO AS $$
    SELECT format('%I < %L::timestamptz', time_column, before)
$$;

-- It is asked as the owner, to whom no policy then applies.
CREATE FUNCTION _zoned.has_rows(member regclass, condition text) RETURNS boolean
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT _zoned.as_owner(member, format('SELECT FROM ONLY %s WHERE %s LIMIT 1', member, condition)) > 0
$$;

-- It hardly waits for a lock, so that nobody is drawn into a deadlock.  To lock archived rows first takes far longer than to
-- delete them, so that is only for a second try.  A restricted operation cannot defer a trigger.
-- The outer condition is for rows that have just been updated, and "IS TRUE" keeps the planner from scanning by it.
CREATE FUNCTION _zoned.delete_batch(member regclass, condition text, place text, size bigint, skips_locked boolean)
RETURNS bigint LANGUAGE sql SET search_path = pg_catalog, pg_temp SET lock_timeout = '10ms' SET jit = off AS $$
    SET CONSTRAINTS ALL IMMEDIATE;
    SELECT _zoned.as_owner(member, format(
        'DELETE FROM ONLY %1$s WHERE (%2$s) IS TRUE AND ctid = ANY (ARRAY(SELECT ctid FROM ONLY %1$s WHERE %2$s AND %3$s LIMIT %4$s %5$s))',
        member, condition, place, size, CASE WHEN skips_locked THEN 'FOR UPDATE SKIP LOCKED' END))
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
