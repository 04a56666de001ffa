\echo Use "CREATE EXTENSION zoned_fdw" or "ALTER EXTENSION zoned_fdw UPDATE" to load this file. \quit

-- Others may have put functions or operators in the extension's schema, so we look for none there.
SET LOCAL search_path = pg_catalog, pg_temp;
