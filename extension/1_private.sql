
-- What is not for calling directly lies in a schema of our own, where users can add no overload.
-- Every function that is not in C has a search_path of its own.
CREATE SCHEMA _zoned;
GRANT USAGE ON SCHEMA _zoned TO PUBLIC;
COMMENT ON SCHEMA _zoned IS 'Private to the extension zoned_fdw';

-- The records of writable file tables lie there too: see src/ddl/record_table.c.  Whoever may declare
-- such a table must be able to restore one.  That role can overwrite any file of the server as it is.
GRANT CREATE ON SCHEMA _zoned TO pg_write_server_files;

-- The ledger: see src/store/ledger.c.  It is not dumped, since a restored dump must own no object.
ALTER TABLE @extschema@._zoned_objects SET SCHEMA _zoned;
ALTER TABLE _zoned._zoned_objects RENAME TO objects;
ALTER INDEX _zoned._zoned_objects_pkey RENAME TO objects_pkey;

-- Runs a command as a table's owner, whose rights the caller must have.  Returns its count of rows.
CREATE FUNCTION _zoned.as_owner(regclass, command text) RETURNS bigint
AS 'MODULE_PATHNAME', 'zoned_as_owner' LANGUAGE C STRICT;

-- pg_get_partition_constraintdef(), which may run the code of an ancestor's key, as that one's owner.
CREATE FUNCTION _zoned.partition_constraint(regclass) RETURNS text
AS 'MODULE_PATHNAME', 'zoned_partition_constraint' LANGUAGE C STRICT;

CREATE FUNCTION _zoned.kind(regclass) RETURNS text
AS 'MODULE_PATHNAME', 'zoned_table_kind' LANGUAGE C STRICT STABLE;

-- Plans call these: see src/aggregate/deferral.c and src/plan/table_sample.c.

CREATE FUNCTION _zoned.raise_deferred(text) RETURNS text
AS 'MODULE_PATHNAME', 'zoned_raise_deferred' LANGUAGE C STRICT STABLE PARALLEL SAFE;

CREATE AGGREGATE _zoned.deferred_error(*) (SFUNC = _zoned.raise_deferred, STYPE = text, INITCOND = '', PARALLEL = SAFE);

CREATE FUNCTION _zoned.is_sampled(ctid tid, percent real, is_repeatable boolean, seed float8) RETURNS boolean
AS 'MODULE_PATHNAME', 'zoned_is_sampled' LANGUAGE C VOLATILE PARALLEL RESTRICTED;

-- The table access method: see src/table/handler.c.
CREATE FUNCTION _zoned.table_handler(internal) RETURNS table_am_handler
AS 'MODULE_PATHNAME', 'zoned_table_handler' LANGUAGE C STRICT;

CREATE ACCESS METHOD zoned TYPE TABLE HANDLER _zoned.table_handler;
COMMENT ON ACCESS METHOD zoned IS 'a heap whose old rows can be archived in zoned files';
