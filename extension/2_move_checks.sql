
-- zoned_archive() and zoned_restore() both move a table's rows, and share their steps.  Those run
-- under the settings of _zoned.move(), and are not for calling directly.  Their argument "how"
-- says where the rows go: to a 'file', a 'stored' table or a 'heap' that takes the old table's
-- place, or to a 'target' that lies elsewhere.
--
-- A command that can run a table's own code goes through _zoned.as_owner().

CREATE FUNCTION _zoned.load(
    target regclass, source regclass, maps text, order_by text, is_unique boolean,
    OUT rows bigint, OUT bytes bigint, OUT map_bytes bigint)
AS 'MODULE_PATHNAME', 'zoned_load' LANGUAGE C;

CREATE FUNCTION _zoned.unload(source regclass, heap regclass) RETURNS bigint
AS 'MODULE_PATHNAME', 'zoned_unload' LANGUAGE C STRICT;

-- zoned_write(), with the caller's rights to the file.  The query runs as the heap's owner.
CREATE FUNCTION _zoned.write_heap(
    file text, query text, maps jsonb, chunk_rows int, chunk_by text, overwrite boolean, heap regclass,
    OUT rows bigint, OUT bytes bigint, OUT map_bytes bigint)
AS 'MODULE_PATHNAME', 'zoned_write' LANGUAGE C;

CREATE FUNCTION _zoned.verify_table(regclass) RETURNS void
AS 'MODULE_PATHNAME', 'zoned_verify_table' LANGUAGE C STRICT;

CREATE FUNCTION _zoned.lock(regclass, must_be_stored boolean) RETURNS void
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

CREATE FUNCTION _zoned.unique_keys(regclass) RETURNS TABLE (columns text, not_null boolean)
AS 'MODULE_PATHNAME', 'zoned_unique_keys' LANGUAGE C STRICT ROWS 1;

-- A table's unique indexes, each with its columns if "unique_key" can say the same.  The primary
-- key comes first.  "is_global" says that the index holds across the table's siblings too.
CREATE FUNCTION _zoned.unique_indexes(heap regclass) RETURNS TABLE (index regclass, columns text, is_global boolean)
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT indexrelid,
           (SELECT string_agg(quote_ident(attname), ', ' ORDER BY n)
            FROM generate_series(0, indnkeyatts - 1) n
            LEFT JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[n]
            JOIN pg_opclass ON pg_opclass.oid = indclass[n]
            HAVING indpred IS NULL AND indimmediate AND NOT indnullsnotdistinct AND NOT indisexclusion
               AND bool_and(attnum IS NOT NULL AND opcdefault AND attcollation = indcollation[n] AND attgenerated <> 'v')),
           i.relispartition = t.relispartition
    FROM pg_index JOIN pg_class i ON i.oid = indexrelid JOIN pg_class t ON t.oid = indrelid
    WHERE indrelid = heap AND indisvalid AND (indisunique OR indisexclusion)
    ORDER BY indisprimary DESC, indexrelid
$$;

CREATE FUNCTION _zoned.archive_check(partition regclass) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    old pg_class := (SELECT c FROM pg_class c WHERE oid = partition);
    obstacle text;
BEGIN
    IF old.relkind IS DISTINCT FROM 'r' OR NOT old.relispartition THEN
        RAISE wrong_object_type USING MESSAGE = format('%s is not a heap partition', partition),
            HINT = 'Archive each leaf partition on its own. Other tables can be copied with zoned_write().';
    END IF;

    SELECT format('%s has the unique index %s', indrelid::regclass, indexrelid::regclass) INTO obstacle
    FROM pg_inherits JOIN pg_index ON indrelid = inhparent WHERE inhrelid = partition AND indisunique;
    IF FOUND THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('cannot archive %s, because %s', partition, obstacle),
            DETAIL = 'A table with a primary key or unique index cannot have foreign partitions.',
            HINT = 'Drop it from the parent, and create it on each heap partition instead.';
    END IF;

    SELECT conname INTO obstacle FROM pg_constraint c
    WHERE conrelid = partition AND coninhcount > 0 AND NOT convalidated AND NOT to_jsonb(c) @> '{"conenforced": false}';
    IF FOUND THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('cannot archive %s, because its constraint %I is NOT VALID', partition, obstacle),
            DETAIL = 'A new partition is taken to satisfy it, and queries would miss the rows that do not.',
            HINT = 'Validate the constraint, or drop it.';
    END IF;

    IF old.relrowsecurity THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('cannot archive %s, because it has row-level security of its own', partition),
            DETAIL = 'A foreign table cannot have policies. Those of the parent still apply.';
    END IF;
END
$$;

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

-- What would be lost, or stop working, when the table is dropped.  With a target it is meant to go,
-- so there only the things of others count.
CREATE FUNCTION _zoned.obstacles_to_dropping(old regclass, how text) RETURNS TABLE (obstacle text, way_out text)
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
      -- DETACH sees to a foreign key that refers to the parent.
      AND NOT EXISTS (SELECT FROM pg_constraint WHERE (tableoid, oid) = (classid, objid) AND conparentid <> 0)
    UNION ALL
    SELECT format('it is the storage of %s', refobjid::regclass), 'Its rows are archived already.'
    FROM pg_depend JOIN pg_foreign_table ON ftrelid = refobjid
    WHERE classid = refclassid AND classid = 'pg_class'::regclass AND objid = old AND deptype = 'a'
    UNION ALL
    SELECT 'it has row-level security of its own',
           'A foreign table cannot have policies. Move them to the parent, or to a view.'
    FROM pg_class WHERE oid = old AND (relrowsecurity OR oid IN (SELECT polrelid FROM pg_policy))
    UNION ALL
    SELECT * FROM (
        SELECT format('it has the trigger %I of its own', tgname), 'Drop it, and create it again afterwards.'
        FROM pg_trigger WHERE tgrelid = old AND NOT tgisinternal AND tgparentid = 0
        UNION ALL
        SELECT format('its trigger %I is not enabled as the parent''s is', t.tgname),
               'Give it the parent''s setting, and change it again afterwards.'
        FROM pg_trigger t JOIN pg_trigger p ON p.oid = t.tgparentid WHERE t.tgrelid = old AND t.tgenabled <> p.tgenabled
        UNION ALL
        SELECT format('it has the rule %I', rulename), 'Drop it, and create it again afterwards.'
        FROM pg_rewrite WHERE ev_class = old
        UNION ALL
        SELECT format('publication %I names it', pubname), 'Take it out of the publication, or publish its parent.'
        FROM pg_publication_rel JOIN pg_publication p ON p.oid = prpubid WHERE prrelid = old
        UNION ALL
        SELECT 'a subscription writes to it', 'Take it out of the publication, and refresh the subscription.'
        FROM pg_subscription_rel WHERE srrelid = old
        UNION ALL
        SELECT format('"unique_key" cannot stand in for its index %s', index), 'Drop the index, or archive to a target.'
        FROM _zoned.unique_indexes(old) WHERE columns IS NULL
        UNION ALL
        SELECT format('its column %I has an identity of its own', attname), 'Drop the identity, and add it again afterwards.'
        FROM pg_depend JOIN pg_attribute ON (attrelid, attnum) = (refobjid, refobjsubid)
        WHERE classid = refclassid AND refclassid = 'pg_class'::regclass AND refobjid = old AND deptype = 'i'
        UNION ALL
        SELECT format('it inherits from %s', inhparent::regclass), 'Use NO INHERIT first, and INHERIT afterwards.'
        FROM pg_inherits JOIN pg_class ON oid = inhrelid WHERE inhrelid = old AND NOT relispartition
    ) own WHERE how <> 'target'
$$;

-- An archive to a file keeps the heap, and all that belongs to it.
CREATE FUNCTION _zoned.obstacles(old regclass, how text) RETURNS TABLE (obstacle text, way_out text)
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('%s has the unique index %s', indrelid::regclass, indexrelid::regclass),
           'A table with a primary key or unique index cannot have foreign partitions. Archive to a target instead.'
    FROM pg_inherits JOIN pg_index ON indrelid = inhparent WHERE inhrelid = old AND indisunique AND how = 'stored'
    UNION ALL
    SELECT format('it has the foreign key %I', conname),
           'A foreign table can have none. Drop it, or archive to a target, whose rows it will not cover.'
    FROM pg_constraint WHERE conrelid = old AND contype = 'f' AND how <> 'target'
    UNION ALL
    SELECT * FROM _zoned.obstacles_to_dropping(old, how) WHERE how <> 'file'
$$;

CREATE FUNCTION _zoned.check_move(old regclass, how text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    class pg_class := (SELECT c FROM pg_class c WHERE oid = old);
    found_one record;
BEGIN
    IF how = 'file' THEN
        PERFORM _zoned.archive_check(old);
    ELSIF how = 'heap' THEN
        PERFORM _zoned.lock(old, false);
    ELSIF class.relkind IS DISTINCT FROM 'r' THEN
        RAISE wrong_object_type USING MESSAGE = format('%s is not a heap table', old),
            HINT = CASE class.relkind WHEN 'p' THEN 'Archive each leaf partition on its own.'
                                      WHEN 'f' THEN 'It is a foreign table, and may be archived already.'
                                      ELSE 'Copy its rows to a stored table with INSERT.' END;
    ELSIF how = 'stored' AND NOT class.relispartition THEN
        RAISE wrong_object_type USING MESSAGE = format('%s is not a partition', old),
            HINT = 'Give a target to move its rows to.';
    END IF;

    SELECT * INTO found_one FROM _zoned.obstacles(old, how);
    IF FOUND THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('cannot %s %s, because %s', CASE how WHEN 'heap' THEN 'restore' ELSE 'archive' END,
                             old, found_one.obstacle),
            HINT = found_one.way_out;
    END IF;
END
$$;
