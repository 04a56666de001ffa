
-- The objects that an update from version 1.1 finds in place.

CREATE FUNCTION @extschema@.zoned_fdw_handler() RETURNS fdw_handler
AS 'MODULE_PATHNAME' LANGUAGE C STRICT;

CREATE FUNCTION @extschema@.zoned_fdw_validator(text[], oid) RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE C STRICT;

CREATE FOREIGN DATA WRAPPER zoned_fdw
HANDLER @extschema@.zoned_fdw_handler VALIDATOR @extschema@.zoned_fdw_validator;

-- The server gives nothing away: naming a file takes pg_read_server_files.
CREATE SERVER zoned FOREIGN DATA WRAPPER zoned_fdw;
GRANT USAGE ON FOREIGN SERVER zoned TO PUBLIC;

CREATE FUNCTION @extschema@.zoned_write(
    file text, query text, maps jsonb DEFAULT NULL, chunk_rows int DEFAULT NULL,
    chunk_by text DEFAULT NULL, overwrite boolean DEFAULT false,
    OUT rows bigint, OUT bytes bigint, OUT map_bytes bigint)
AS 'MODULE_PATHNAME' LANGUAGE C;

CREATE FUNCTION @extschema@.zoned_cleanup(directory text) RETURNS TABLE (file text, action text)
AS 'MODULE_PATHNAME' LANGUAGE C STRICT;

CREATE FUNCTION @extschema@.zoned_layout(file text) RETURNS SETOF text
AS 'MODULE_PATHNAME' LANGUAGE C STRICT;

CREATE FUNCTION @extschema@.zoned_maps(file text)
RETURNS TABLE ("position" int, name text, zone_len bigint, zones bigint, columns text[],
               aggregates jsonb, bytes bigint, spec jsonb)
AS 'MODULE_PATHNAME' LANGUAGE C STRICT ROWS 3;

-- From the fourth on, a column shows the kind of statistic that it is named after.
CREATE FUNCTION @extschema@.zoned_zones(file text, map_name text, column_name text)
RETURNS TABLE (zone bigint, row_start bigint, row_count bigint, min text, max text,
               null_count bigint, sum numeric, set text[], bloom text, tokens text)
AS 'MODULE_PATHNAME' LANGUAGE C STRICT;

CREATE FUNCTION @extschema@.zoned_verify(file text) RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE C STRICT;

CREATE FUNCTION @extschema@.zoned_files(zoned_table regclass) RETURNS TABLE (file text, rows bigint, bytes bigint)
AS 'MODULE_PATHNAME' LANGUAGE C STRICT;

CREATE FUNCTION @extschema@.zoned_forget(zoned_table regclass, file text) RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE C STRICT;

CREATE FUNCTION @extschema@.zoned_offload(zoned_table regclass, location text)
RETURNS TABLE (member regclass, rows bigint, files bigint, bytes bigint)
AS 'MODULE_PATHNAME' LANGUAGE C STRICT;

CREATE FUNCTION @extschema@.zoned_recall(zoned_table regclass)
RETURNS TABLE (member regclass, rows bigint, files bigint, bytes bigint)
AS 'MODULE_PATHNAME' LANGUAGE C STRICT;

-- Without "keep", the function above is called, whose argument has another name.
CREATE FUNCTION @extschema@.zoned_cleanup(location text, keep interval) RETURNS TABLE (file text, action text)
AS 'MODULE_PATHNAME' LANGUAGE C STRICT;

CREATE FUNCTION @extschema@.zoned_drop_cache() RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE C;
REVOKE EXECUTE ON FUNCTION @extschema@.zoned_drop_cache() FROM PUBLIC;

-- Tables follow DDL: see src/ddl/events.c.

CREATE FUNCTION @extschema@._zoned_fix_missing_values() RETURNS event_trigger
AS 'MODULE_PATHNAME', 'zoned_fix_missing_values' LANGUAGE C;

CREATE EVENT TRIGGER zoned_fix_missing_values ON ddl_command_end
WHEN TAG IN ('CREATE FOREIGN TABLE', 'ALTER FOREIGN TABLE', 'ALTER TABLE')
EXECUTE FUNCTION @extschema@._zoned_fix_missing_values();

-- Also under session_replication_role = replica, which some migration tools set.
ALTER EVENT TRIGGER zoned_fix_missing_values ENABLE ALWAYS;

CREATE FUNCTION @extschema@._zoned_ddl_start() RETURNS event_trigger
AS 'MODULE_PATHNAME', 'zoned_ddl_start' LANGUAGE C;

CREATE FUNCTION @extschema@._zoned_ddl_end() RETURNS event_trigger
AS 'MODULE_PATHNAME', 'zoned_ddl_end' LANGUAGE C;

CREATE FUNCTION @extschema@._zoned_guard_storage() RETURNS trigger
AS 'MODULE_PATHNAME', 'zoned_guard_storage' LANGUAGE C;

CREATE EVENT TRIGGER zoned_ddl_start ON ddl_command_start EXECUTE FUNCTION @extschema@._zoned_ddl_start();
CREATE EVENT TRIGGER zoned_ddl_end ON ddl_command_end EXECUTE FUNCTION @extschema@._zoned_ddl_end();
ALTER EVENT TRIGGER zoned_ddl_start ENABLE ALWAYS;
ALTER EVENT TRIGGER zoned_ddl_end ENABLE ALWAYS;

-- It becomes the ledger, as that of version 1.1 does.
CREATE TABLE @extschema@._zoned_objects (kind "char", file bigint, number bigint, data bytea NOT NULL, PRIMARY KEY (kind, file, number)) USING heap;
ALTER TABLE @extschema@._zoned_objects REPLICA IDENTITY NOTHING;
COMMENT ON TABLE @extschema@._zoned_objects IS 'The files that zoned_offload() has written. Do not change it.';

-- Default privileges, or a grant on all tables, must not let anyone decide what is deleted.
ALTER TABLE @extschema@._zoned_objects ENABLE ROW LEVEL SECURITY;
GRANT SELECT ON @extschema@._zoned_objects TO PUBLIC;  -- it shows no rows, but pg_dump may need to lock it
CREATE TRIGGER zoned_guard BEFORE TRUNCATE ON @extschema@._zoned_objects EXECUTE FUNCTION @extschema@._zoned_guard_storage();

CREATE FUNCTION @extschema@._zoned_sql_drop() RETURNS event_trigger
AS 'MODULE_PATHNAME', 'zoned_sql_drop' LANGUAGE C;

CREATE EVENT TRIGGER zoned_sql_drop ON sql_drop EXECUTE FUNCTION @extschema@._zoned_sql_drop();
ALTER EVENT TRIGGER zoned_sql_drop ENABLE ALWAYS;
