
-- Looking after tables: zoned_tables, zoned_check(), zoned_set(), zoned_compact() and zoned_claim().

CREATE FUNCTION _zoned.size(
    regclass, OUT rows bigint, OUT deleted_rows bigint, OUT files bigint, OUT bytes_in_database bigint, OUT bytes_outside bigint)
AS 'MODULE_PATHNAME', 'zoned_table_size' LANGUAGE C STRICT STABLE;

CREATE FUNCTION _zoned.check_no_policy(regclass) RETURNS void
AS 'MODULE_PATHNAME', 'zoned_check_no_policy' LANGUAGE C STRICT STABLE;

CREATE FUNCTION _zoned.check_table(regclass) RETURNS TABLE (file text, problem text)
AS 'MODULE_PATHNAME', 'zoned_check_table' LANGUAGE C STRICT STABLE;

CREATE OR REPLACE FUNCTION @extschema@.zoned_compact(zoned_table regclass)
RETURNS TABLE (member regclass, files_before bigint, files_after bigint, rows_removed bigint, bytes_freed bigint)
AS 'MODULE_PATHNAME' LANGUAGE C STRICT;

CREATE FUNCTION @extschema@.zoned_set(zoned_table regclass, maps jsonb DEFAULT NULL, order_by text DEFAULT NULL) RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE C;

CREATE FUNCTION _zoned.needs_compaction(regclass) RETURNS boolean
AS 'MODULE_PATHNAME', 'zoned_needs_compaction' LANGUAGE C STRICT STABLE;

CREATE FUNCTION _zoned.hot_rows(regclass) RETURNS bigint
AS 'MODULE_PATHNAME', 'zoned_hot_rows' LANGUAGE C STRICT STABLE;

-- The zoned tables at or below a table.
CREATE FUNCTION _zoned.tables_below(top regclass) RETURNS SETOF regclass
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF _zoned.kind(top) IS NULL
       AND NOT EXISTS (SELECT FROM pg_class WHERE oid = top AND (relkind = 'p' OR relhassubclass)) THEN
        RAISE wrong_object_type USING MESSAGE = format('%s is neither a zoned table nor a parent', top);
    END IF;
    RETURN QUERY
    WITH RECURSIVE below(member) AS (SELECT top::oid UNION SELECT inhrelid FROM pg_inherits JOIN below ON inhparent = member)
    SELECT member::regclass FROM below WHERE _zoned.kind(member) IS NOT NULL ORDER BY member::regclass::text;
END
$$;

-- One table that cannot be read, or may not be, must not hide the others.  Its figures are null.
CREATE FUNCTION _zoned.size_or_null(
    zoned_table regclass,
    OUT rows bigint, OUT deleted_rows bigint, OUT files bigint, OUT bytes_in_database bigint, OUT bytes_outside bigint)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    SELECT s.* INTO rows, deleted_rows, files, bytes_in_database, bytes_outside FROM _zoned.size(zoned_table) s;
EXCEPTION WHEN OTHERS THEN
END
$$;

CREATE FUNCTION _zoned.needs_compaction_or_null(zoned_table regclass) RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN _zoned.needs_compaction(zoned_table);
EXCEPTION WHEN OTHERS THEN
    RETURN NULL;
END
$$;

CREATE OR REPLACE VIEW @extschema@.zoned_tables AS
SELECT oid::regclass AS zoned_table, _zoned.kind(oid) AS kind, size.*,
       CASE WHEN size.rows IS NOT NULL THEN _zoned.hot_rows(oid) END AS hot_rows,
       _zoned.needs_compaction_or_null(oid) AS needs_compaction
FROM pg_class, _zoned.size_or_null(oid) size
WHERE _zoned.kind(oid) IS NOT NULL;
GRANT SELECT ON @extschema@.zoned_tables TO PUBLIC;

-- It is stable so that all its work shares a snapshot, in which no compaction moves a file.
CREATE OR REPLACE FUNCTION @extschema@.zoned_check(zoned_table regclass) RETURNS TABLE (member regclass, file text, problem text)
LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM _zoned.check_no_policy(zoned_table);
    RETURN QUERY SELECT below, f.* FROM _zoned.tables_below(zoned_table) below, _zoned.check_table(below) f;
END
$$;

-- Of a parent's partitions, it takes those that are stored, have a record or are writable.
CREATE OR REPLACE FUNCTION @extschema@.zoned_claim(zoned_table regclass) RETURNS void
LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM _zoned.claim(member)
    FROM _zoned.tables_below(zoned_table) member LEFT JOIN pg_foreign_table ON ftrelid = member
    WHERE ftrelid IS NULL
       OR EXISTS (SELECT FROM pg_options_to_table(ftoptions) WHERE option_name = 'storage'
                  OR CASE option_name WHEN 'writable' THEN option_value::boolean END);
END
$$;

-- It fires after zoned_ddl_end, since event triggers go by the order of their names.
CREATE FUNCTION _zoned.after_ddl() RETURNS event_trigger
AS 'MODULE_PATHNAME', 'zoned_after_ddl' LANGUAGE C;

CREATE EVENT TRIGGER zoned_upkeep ON ddl_command_end
WHEN TAG IN ('CREATE INDEX', 'ALTER TABLE', 'ALTER MATERIALIZED VIEW', 'REFRESH MATERIALIZED VIEW')
EXECUTE FUNCTION _zoned.after_ddl();
ALTER EVENT TRIGGER zoned_upkeep ENABLE ALWAYS;
