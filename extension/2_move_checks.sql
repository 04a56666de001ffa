
-- Some moves put another table in the place of the old one, and share their steps.  Those run under the
-- settings of _zoned.move(), and are not for calling directly.  Their argument "how" says where the rows
-- go: from a heap to a 'file' table or to a 'target', or from a file table to a 'heap'.
--
-- A command that can run a table's own code goes through _zoned.as_owner().

CREATE FUNCTION _zoned.unload(source regclass, heap regclass) RETURNS bigint
AS 'MODULE_PATHNAME', 'zoned_unload' LANGUAGE C STRICT;

-- zoned_write(), with the caller's rights to the file.  The query runs as the heap's owner.
CREATE FUNCTION _zoned.write_heap(
    file text, query text, maps jsonb, chunk_rows int, chunk_by text, overwrite boolean, heap regclass,
    OUT rows bigint, OUT bytes bigint, OUT map_bytes bigint)
AS 'MODULE_PATHNAME', 'zoned_write' LANGUAGE C;

CREATE FUNCTION _zoned.verify_table(regclass) RETURNS void
AS 'MODULE_PATHNAME', 'zoned_verify_table' LANGUAGE C STRICT;

CREATE FUNCTION _zoned.lock(regclass, is_stored boolean) RETURNS void
AS 'MODULE_PATHNAME', 'zoned_lock' LANGUAGE C STRICT;

CREATE FUNCTION _zoned.claim(regclass) RETURNS void
AS 'MODULE_PATHNAME', 'zoned_claim_table' LANGUAGE C STRICT;

CREATE FUNCTION _zoned.raise_barrier(regclass) RETURNS void
AS 'MODULE_PATHNAME', 'zoned_raise_barrier' LANGUAGE C STRICT;

CREATE FUNCTION _zoned.qualify(text) RETURNS text
AS 'MODULE_PATHNAME', 'zoned_qualify' LANGUAGE C STRICT;

CREATE FUNCTION _zoned.order_by(text, regclass) RETURNS text
AS 'MODULE_PATHNAME', 'zoned_order_by' LANGUAGE C STRICT;

CREATE FUNCTION _zoned.index_maps(heap regclass) RETURNS jsonb
AS 'MODULE_PATHNAME', 'zoned_index_maps' LANGUAGE C STRICT;

CREATE FUNCTION _zoned.advise(heap regclass, archive regclass) RETURNS void
AS 'MODULE_PATHNAME', 'zoned_advise' LANGUAGE C STRICT;

-- A free name, in the partition's schema, for its heap.
CREATE FUNCTION _zoned.archive_name(partition regclass) RETURNS name
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT name
    FROM pg_class c, generate_series(0, 99) attempt, generate_series(1, length(relname)) kept,
         concat(left(relname, kept), '_heap', nullif(attempt, 0)) name
    WHERE oid = partition AND (kept = length(relname) OR octet_length(name) > 59) AND octet_length(name) < 64
      AND NOT EXISTS (SELECT FROM pg_class WHERE relname = name AND relnamespace = c.relnamespace)
      AND NOT EXISTS (SELECT FROM pg_type WHERE typname = name AND typnamespace = c.relnamespace)
    ORDER BY attempt, kept DESC LIMIT 1
$$;

-- What keeps a file table from taking a partition's place.  The heap stays, with all that belongs to it.
CREATE FUNCTION _zoned.obstacles_to_file(old regclass) RETURNS TABLE (obstacle text, way_out text)
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT reason, 'Leave out the file, to archive it in place.' FROM (
        SELECT format('%s has the unique index %s', indrelid::regclass, indexrelid::regclass)
        FROM pg_inherits JOIN pg_index ON indrelid = inhparent WHERE inhrelid = old AND indisunique
        UNION ALL
        SELECT format('it has the foreign key %I', conname) FROM pg_constraint WHERE conrelid = old AND contype = 'f'
        UNION ALL
        -- A new partition is taken to satisfy it, and queries would miss the rows that do not.
        SELECT format('its constraint %I is NOT VALID', conname) FROM pg_constraint c
        WHERE conrelid = old AND coninhcount > 0 AND NOT convalidated AND NOT to_jsonb(c) @> '{"conenforced": false}'
        UNION ALL
        SELECT 'it has row-level security of its own' FROM pg_class WHERE oid = old AND relrowsecurity
    ) reasons(reason)
$$;

-- The things of others that would stop working when the table is dropped.
CREATE FUNCTION _zoned.obstacles_to_dropping(old regclass) RETURNS TABLE (obstacle text, way_out text)
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('%s depends on it', coalesce((SELECT pg_describe_object('pg_class'::regclass, ev_class, 0)
                                                FROM pg_rewrite WHERE oid = objid AND classid = tableoid),
                                               pg_describe_object(classid, objid, objsubid))),
           'Drop that, or point it at the parent. It can be made again afterwards.'
    FROM pg_depend d, pg_class c JOIN pg_type t ON t.oid = reltype
    WHERE c.oid = old AND deptype = 'n'
      AND (refclassid, refobjid) IN ((c.tableoid, c.oid), (t.tableoid, t.oid), (t.tableoid, typarray))
      AND NOT EXISTS (SELECT FROM pg_depend own WHERE (own.classid, own.objid) = (d.classid, d.objid)
                        AND (own.refclassid, own.refobjid) = (c.tableoid, c.oid) AND own.deptype IN ('a', 'i'))
$$;

-- What a file table has, and the heap that takes its place would not.
CREATE FUNCTION _zoned.obstacles_to_heap(old regclass) RETURNS TABLE (obstacle text, way_out text)
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('it has the trigger %I of its own', tgname), 'Drop it, and create it again afterwards.'
    FROM pg_trigger WHERE tgrelid = old AND NOT tgisinternal AND tgparentid = 0
    UNION ALL
    SELECT format('its trigger %I is not enabled as the parent''s is', t.tgname),
           'Give it the parent''s setting, and change it again afterwards.'
    FROM pg_trigger t JOIN pg_trigger p ON p.oid = t.tgparentid WHERE t.tgrelid = old AND t.tgenabled <> p.tgenabled
    UNION ALL
    SELECT format('its column %I has an identity of its own', attname), 'Drop the identity, and add it again afterwards.'
    FROM pg_depend JOIN pg_attribute ON (attrelid, attnum) = (refobjid, refobjsubid)
    WHERE classid = refclassid AND refclassid = 'pg_class'::regclass AND refobjid = old AND deptype = 'i'
    UNION ALL
    SELECT format('it inherits from %s', inhparent::regclass), 'Use NO INHERIT first, and INHERIT afterwards.'
    FROM pg_inherits JOIN pg_class ON oid = inhrelid WHERE inhrelid = old AND NOT relispartition
$$;

-- "place" is the file or the target.
CREATE FUNCTION _zoned.check_move(old regclass, how text, place text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    class pg_class := (SELECT c FROM pg_class c WHERE oid = old);
    found_one record;
BEGIN
    CASE how
    WHEN 'file' THEN
        IF class.relkind IS DISTINCT FROM 'r' OR NOT class.relispartition THEN
            RAISE wrong_object_type USING MESSAGE = format('%s is not a heap partition', old),
                HINT = 'Archive each leaf partition on its own. Other tables can be copied with zoned_write().';
        END IF;
        SELECT * INTO found_one FROM _zoned.obstacles_to_file(old);
    WHEN 'target' THEN
        IF class.relkind IS DISTINCT FROM 'r' THEN
            RAISE wrong_object_type USING MESSAGE = format('%s is not a heap table', old),
                HINT = 'Move each leaf partition on its own. Copy other rows to the target with INSERT.';
        END IF;
        PERFORM _zoned.lock(to_regclass(place), true);
        SELECT * INTO found_one FROM _zoned.obstacles_to_target(old, to_regclass(place))
        UNION ALL SELECT * FROM _zoned.obstacles_to_dropping(old);
    WHEN 'heap' THEN
        PERFORM _zoned.lock(old, false);
        SELECT * INTO found_one FROM _zoned.obstacles_to_dropping(old) UNION ALL SELECT * FROM _zoned.obstacles_to_heap(old);
    END CASE;
    IF FOUND THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('cannot %s %s, because %s', CASE how WHEN 'heap' THEN 'restore' ELSE 'archive' END,
                             old, found_one.obstacle),
            HINT = found_one.way_out;
    END IF;
END
$$;
