
-- zoned_archive() with a target: what must hold, and how the target is made ready.

CREATE FUNCTION _zoned.copy_to_target(source regclass, target regclass, is_rehearsal boolean) RETURNS bigint
AS 'MODULE_PATHNAME', 'zoned_copy_to_target' LANGUAGE C STRICT;

-- "maps" and "order_by", as zoned_set() has noted them.
CREATE FUNCTION _zoned.tuning(stored regclass) RETURNS jsonb
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT label::jsonb FROM pg_seclabel
    WHERE (classoid, objoid, objsubid, provider) = ('pg_class'::regclass, stored, 0, 'zoned_fdw')
$$;

-- A table, and all that it is a partition or a child of.
CREATE FUNCTION _zoned.tables_above(bottom regclass) RETURNS SETOF regclass
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    WITH RECURSIVE above(member) AS (SELECT bottom::oid UNION SELECT inhparent FROM pg_inherits JOIN above ON inhrelid = member)
    TABLE above
$$;

-- A table's row security, in a form that can be compared with another's.  Null if it has none.
CREATE FUNCTION _zoned.row_security(guarded regclass) RETURNS text[]
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT relforcerowsecurity::text || ARRAY(
        SELECT ROW(polcmd, polpermissive, ARRAY(SELECT unnest(polroles) ORDER BY 1),
                   pg_get_expr(polqual, polrelid), pg_get_expr(polwithcheck, polrelid))::text
        FROM pg_policy WHERE polrelid = guarded ORDER BY 1)
    FROM pg_class WHERE oid = guarded AND relrowsecurity
$$;

-- A name does not tell whether a column is still the one whose values a target has, since it may have
-- been dropped and added again.  So each of the target's columns is labelled with the number that it
-- has in the source's topmost parent.  That label goes when the target's column is dropped too.  A
-- dump renumbers the columns, but also gives new OIDs, so then the label counts for nothing.
CREATE FUNCTION _zoned.origins(old regclass, target regclass) RETURNS TABLE (name name, prefix text, number smallint)
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT attname, format('moved from %s to %s, column ', attrelid, target::oid), attnum
    FROM pg_attribute WHERE attrelid = coalesce(pg_partition_root(old), old) AND attnum > 0 AND NOT attisdropped
$$;

-- The changes to the source's columns that the target has not followed, and that would show in its rows.
CREATE FUNCTION _zoned.unfollowed_columns(old regclass, target regclass) RETURNS SETOF text
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    WITH columns AS (
        SELECT attrelid, attnum, attname, CASE WHEN attgenerated <> '' THEN pg_get_expr(adbin, adrelid) END AS generated,
               atthasdef OR atthasmissing OR attnotnull OR typdefault IS NOT NULL OR typnotnull AS is_filled
        FROM pg_attribute JOIN pg_type t ON t.oid = atttypid LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
        WHERE attrelid IN (old, target) AND attnum > 0 AND NOT attisdropped
    ), pairs AS (
        SELECT attname, s.attnum IS NULL AS is_lost, t.attnum IS NULL AS is_new, s.is_filled,
               t.generated IS NOT NULL AND t.generated IS DISTINCT FROM s.generated AS is_computed_otherwise,
               (SELECT label FROM pg_seclabel
                WHERE (classoid, objoid, objsubid, provider) = ('pg_class'::regclass, target, t.attnum, 'zoned_fdw')
                  AND starts_with(label, (SELECT min(prefix) FROM _zoned.origins(old, target)))) AS label
        FROM (SELECT * FROM columns WHERE attrelid = old) s FULL JOIN (SELECT * FROM columns WHERE attrelid = target) t USING (attname)
    )
    SELECT format(problem, attname, target)
    FROM pairs, LATERAL (SELECT CASE
        WHEN is_lost AND (label IS NOT NULL OR EXISTS (SELECT FROM pairs WHERE is_new))
            THEN 'it lacks the column %I of %s'
        WHEN label <> (SELECT prefix || number FROM _zoned.origins(old, target) WHERE name = attname)
            THEN 'its column %I is no longer the one whose values %s has'
        WHEN is_new AND is_filled THEN 'its column %I would be null in the older rows of %s'
        WHEN is_computed_otherwise AND NOT is_lost THEN 'its column %I is not generated as in %s' END) p(problem)
    WHERE problem IS NOT NULL
    ORDER BY is_lost DESC, attname
$$;

-- "target" is null if it has yet to be created.
CREATE FUNCTION _zoned.obstacles_to_target(old regclass, target regclass) RETURNS TABLE (obstacle text, way_out text)
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT 'it is the target itself', 'Leave out the target.' WHERE old = target
    UNION ALL
    SELECT format('the row-level security of %s would no longer reach its rows', guarded),
           'Archive it in place, or first give the target the same policies.'
    FROM _zoned.tables_above(old) guarded
    WHERE _zoned.row_security(guarded) <> coalesce(_zoned.row_security(target), '{}')
    UNION ALL
    SELECT format('the foreign key %I would no longer reach its rows', conname),
           'Archive it in place, or first give the target the same foreign key.'
    FROM pg_constraint c
    WHERE conrelid = old AND contype = 'f' AND NOT EXISTS (SELECT FROM pg_constraint WHERE oid = c.conparentid AND conrelid = old)
      AND replace(pg_get_constraintdef(oid), ' NOT VALID', '') NOT IN (
          SELECT replace(pg_get_constraintdef(oid), ' NOT VALID', '') FROM pg_constraint WHERE conrelid = target)
    UNION ALL
    SELECT format('the foreign key %I of %s would no longer find its rows', conname, conrelid::regclass), 'Archive it in place.'
    FROM pg_constraint
    WHERE contype = 'f' AND conparentid = 0 AND (confrelid = old OR confrelid IN (SELECT pg_partition_ancestors(old)))
    UNION ALL
    SELECT change, 'Make the same change to the columns of the target first.'
    FROM _zoned.unfollowed_columns(old, target) change WHERE target IS NOT NULL
$$;

-- The unique keys that held across the table and its siblings, as far as a constraint can say them.
CREATE FUNCTION _zoned.global_keys(old regclass) RETURNS SETOF text
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT pg_get_constraintdef(c.oid)
    FROM pg_constraint c JOIN pg_class t ON t.oid = conrelid
    WHERE conrelid = old AND contype IN ('p', 'u') AND (conparentid <> 0) = relispartition
    UNION ALL
    SELECT format('UNIQUE (%s)', string_agg(pg_get_indexdef(indexrelid, n, false), ', ' ORDER BY n))
    FROM pg_index JOIN pg_class i ON i.oid = indexrelid JOIN pg_class t ON t.oid = indrelid, generate_series(1, indnkeyatts) n
    WHERE indrelid = old AND indisunique AND indisvalid AND indpred IS NULL AND indexprs IS NULL
      AND i.relispartition = t.relispartition AND indexrelid NOT IN (SELECT conindid FROM pg_constraint WHERE conrelid = old)
    GROUP BY indexrelid
$$;

-- Creates the target, or adds the columns that it lacks.  It outlives the checks and defaults of any
-- one source, so it takes none of them.
CREATE FUNCTION _zoned.prepare_target(old regclass, target text) RETURNS regclass
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    is_new boolean := to_regclass(target) IS NULL;
    command text;
BEGIN
    IF is_new THEN
        EXECUTE format('CREATE TABLE %s (%s) USING zoned %s', target,
                       (SELECT string_agg(bare, ', ' ORDER BY number) FROM _zoned.columns(old)),
                       (SELECT 'TABLESPACE ' || quote_ident(spcname)
                        FROM pg_class c JOIN pg_tablespace t ON t.oid = reltablespace WHERE c.oid = old));
        FOR command IN SELECT format('ALTER TABLE %s ADD %s', target, key) FROM _zoned.global_keys(old) key LOOP
            EXECUTE command;
        END LOOP;
        PERFORM _zoned.copy_rights(old, target);
    END IF;
    PERFORM _zoned.as_owner(target, format('ALTER TABLE %s ', target) || string_agg('ADD ' || bare, ', ' ORDER BY number))
    FROM _zoned.columns(old) WHERE name NOT IN (SELECT name FROM _zoned.columns(target));

    FOR command IN
        SELECT format('SECURITY LABEL FOR zoned_fdw ON COLUMN %s.%I IS %L', target, name, prefix || number)
        FROM _zoned.origins(old, target)
        UNION ALL
        -- The rows cannot be archived while checks of them are pending.
        SELECT format('SET CONSTRAINTS %s.%I IMMEDIATE', connamespace::regnamespace, conname)
        FROM pg_constraint WHERE conrelid = target::regclass AND condeferred
    LOOP
        EXECUTE command;
    END LOOP;
    RETURN target;
END
$$;

-- A target that has maps or an order of its own keeps them, and those given apply only to the new files.
CREATE FUNCTION _zoned.fill_target(
    old regclass, target regclass, maps jsonb, order_by text, is_rehearsal boolean,
    OUT rows bigint, OUT bytes bigint, OUT map_bytes bigint)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    own jsonb := _zoned.tuning(target);
BEGIN
    IF maps IS NULL AND own -> 'maps' IS NULL THEN
        maps := _zoned.index_maps(old);
    END IF;
    rows := _zoned.copy_to_target(old, target, is_rehearsal);
    SELECT a.bytes, a.map_bytes INTO bytes, map_bytes FROM _zoned.archive_in_place(target, maps, order_by, is_rehearsal) a;
    PERFORM _zoned.set(target, own -> 'maps', own ->> 'order_by');
END
$$;
