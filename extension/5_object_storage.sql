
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
