
-- zoned_estimate(): see src/commands/estimate.c.

CREATE FUNCTION _zoned.estimate_in_place(regclass, maps jsonb, order_by text, condition text, search_path text)
RETURNS TABLE (member regclass, rows bigint, bytes_now bigint, bytes_after bigint, maps jsonb, notes text[])
AS 'MODULE_PATHNAME', 'zoned_estimate' LANGUAGE C;

-- What stands in the way of a move to a file or a target is what its dry run fails on.
CREATE FUNCTION _zoned.obstacles(partition regclass, file text, maps jsonb, order_by text, target text, condition text)
RETURNS text[] LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    detail text;
    hint text;
BEGIN
    PERFORM _zoned.check_destination(partition, file, target, condition);
    BEGIN
        PERFORM _zoned.archive(partition, file, maps, order_by, target, true) WHERE coalesce(file, target) IS NOT NULL;
        RETURN '{}';
    EXCEPTION WHEN OTHERS THEN
        GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL, hint = PG_EXCEPTION_HINT;
        RETURN ARRAY[concat_ws(' ', upper(left(SQLERRM, 1)) || substr(SQLERRM, 2) || '.', nullif(detail, ''), nullif(hint, ''))];
    END;
END
$$;

-- It has no search_path of its own, for the same reason as zoned_archive().  It has "dry_run" only so that it
-- takes any call of that.
CREATE FUNCTION @extschema@.zoned_estimate(
    partition regclass, file text DEFAULT NULL, maps jsonb DEFAULT NULL, order_by text DEFAULT NULL,
    target text DEFAULT NULL, dry_run boolean DEFAULT false, condition text DEFAULT NULL)
RETURNS TABLE (member regclass, rows bigint, bytes_now bigint, bytes_after bigint, maps jsonb, notes text[])
LANGUAGE sql
BEGIN ATOMIC
    SELECT e.member, e.rows, e.bytes_now, e.bytes_after, e.maps, array_cat(obstacles, e.notes)
    FROM _zoned.obstacles(partition, file, zoned_estimate.maps, order_by, _zoned.qualify(target), condition) obstacles,
         _zoned.estimate_in_place(partition, zoned_estimate.maps, order_by, condition, current_setting('search_path')) e;
END;
