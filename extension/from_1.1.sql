
-- These have more arguments now.
DROP FUNCTION @extschema@.zoned_archive(regclass, text, jsonb, text, text);
DROP PROCEDURE @extschema@.zoned_maintain(regclass, interval, interval, text, jsonb, text, boolean, interval, text);

-- Version 1.1 had its private functions beside the public ones.  An overload of one that a user has
-- made is not ours to drop.
DO $$
BEGIN
    EXECUTE (SELECT 'DROP FUNCTION ' || string_agg(p.oid::regprocedure::text, ', ')
             FROM pg_extension e JOIN pg_depend ON (refclassid, refobjid, deptype) = (e.tableoid, e.oid, 'e')
             JOIN pg_proc p ON (p.tableoid, p.oid) = (classid, objid)
             WHERE extname = 'zoned_fdw' AND pronamespace = extnamespace AND starts_with(proname, '_zoned_')
               AND prorettype NOT IN ('trigger'::regtype, 'event_trigger'::regtype));
END
$$;

-- It has an internal trigger on each storage.
DROP FUNCTION @extschema@._zoned_item_restored() CASCADE;

-- The records of file tables leave the users' schemas.
CREATE FUNCTION _zoned.place_records() RETURNS void
AS 'MODULE_PATHNAME', 'zoned_place_records' LANGUAGE C;
SELECT _zoned.place_records();
DROP FUNCTION _zoned.place_records();
