\echo Use "CREATE EXTENSION zoned_fdw" or "ALTER EXTENSION zoned_fdw UPDATE" to load this file. \quit

-- The script names the extension's schema, and runs with a superuser's rights.  The schema's owner must not give that name
-- to another schema meanwhile.
DO $$
BEGIN
    PERFORM FROM pg_catalog.pg_namespace WHERE nspname OPERATOR(pg_catalog.=) pg_catalog.current_schema() FOR SHARE;
    IF NOT FOUND THEN
        RAISE object_in_use USING MESSAGE = 'the schema for extension "zoned_fdw" has just been renamed';
    END IF;
END
$$;

-- Others may have put functions or operators in the extension's schema, so we look for none there.
SET LOCAL search_path = pg_catalog, pg_temp;
