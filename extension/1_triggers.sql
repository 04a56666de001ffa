\echo Use "ALTER EXTENSION zoned_fdw UPDATE" to load this file. \quit

CREATE FUNCTION _zoned_fix_missing_values() RETURNS event_trigger
AS 'MODULE_PATHNAME', 'zoned_fix_missing_values' LANGUAGE C;

CREATE EVENT TRIGGER zoned_fix_missing_values ON ddl_command_end
WHEN TAG IN ('CREATE FOREIGN TABLE', 'ALTER FOREIGN TABLE', 'ALTER TABLE')
EXECUTE FUNCTION _zoned_fix_missing_values();

-- Also under session_replication_role = replica, which some migration tools set.
ALTER EVENT TRIGGER zoned_fix_missing_values ENABLE ALWAYS;

-- Version 1.0 read a missing_value under each reader's settings.  Declaring each one again gives
-- it, for good, the meaning that it has for the session that runs the update.
SET LOCAL check_function_bodies = on;
DO $$
DECLARE
    declared record;
BEGIN
    FOR declared IN
        SELECT attrelid::regclass AS zoned_table, attname, option_value
        FROM pg_foreign_data_wrapper wrapper
        JOIN pg_foreign_server server ON srvfdw = wrapper.oid
        JOIN pg_foreign_table ON ftserver = server.oid
        JOIN pg_attribute ON attrelid = ftrelid AND NOT attisdropped,
        pg_options_to_table(attfdwoptions)
        WHERE fdwhandler = '@extschema@.zoned_fdw_handler'::regproc AND option_name = 'missing_value'
    LOOP
        BEGIN
            EXECUTE format('ALTER FOREIGN TABLE %s ALTER %I OPTIONS (SET missing_value %L)',
                           declared.zoned_table, declared.attname, declared.option_value);
        EXCEPTION WHEN data_exception OR syntax_error_or_access_rule_violation THEN
            RAISE WARNING 'could not read the missing_value of column "%" of %: %',
                declared.attname, declared.zoned_table, SQLERRM
                USING HINT = 'Set it again with ALTER FOREIGN TABLE.';
        END;
    END LOOP;
END
$$;

-- Stored tables follow DDL: see src/ddl/events.c.

CREATE FUNCTION _zoned_ddl_start() RETURNS event_trigger
AS 'MODULE_PATHNAME', 'zoned_ddl_start' LANGUAGE C;

CREATE FUNCTION _zoned_ddl_end() RETURNS event_trigger
AS 'MODULE_PATHNAME', 'zoned_ddl_end' LANGUAGE C;

CREATE FUNCTION _zoned_guard_storage() RETURNS trigger
AS 'MODULE_PATHNAME', 'zoned_guard_storage' LANGUAGE C;

CREATE EVENT TRIGGER zoned_ddl_start ON ddl_command_start EXECUTE FUNCTION _zoned_ddl_start();
CREATE EVENT TRIGGER zoned_ddl_end ON ddl_command_end EXECUTE FUNCTION _zoned_ddl_end();
ALTER EVENT TRIGGER zoned_ddl_start ENABLE ALWAYS;
ALTER EVENT TRIGGER zoned_ddl_end ENABLE ALWAYS;
