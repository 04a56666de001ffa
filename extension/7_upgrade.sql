
-- The stored tables of version 1.1: see src/commands/upgrade.c.

CREATE PROCEDURE @extschema@.zoned_upgrade()
AS 'MODULE_PATHNAME' LANGUAGE C;

-- A foreign partition had none of its parent's indexes.
CREATE FUNCTION _zoned.add_parents_indexes(partition regclass) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET default_tablespace = '' AS $$
DECLARE
    parents record;
BEGIN
    FOR parents IN
        SELECT indexrelid::regclass AS index, coalesce(spcname, '') AS tablespace,
               substr(pg_get_indexdef(indexrelid),
                      length(format('CREATE INDEX %I ON ONLY %s ', relname, inhparent::regclass))) AS definition
        FROM pg_inherits JOIN pg_index ON indrelid = inhparent JOIN pg_class c ON c.oid = indexrelid
        LEFT JOIN pg_tablespace t ON t.oid = reltablespace
        WHERE inhrelid = partition AND relkind = 'I' AND NOT indisunique AND NOT indisexclusion
        ORDER BY indexrelid
    LOOP
        PERFORM set_config('default_tablespace', parents.tablespace, true);
        EXECUTE format('CREATE INDEX ON %s %s', partition, parents.definition);
        EXECUTE format('ALTER INDEX %s ATTACH PARTITION %s', parents.index,
                       (SELECT oid::regclass FROM pg_index JOIN pg_class ON oid = indexrelid
                        WHERE indrelid = partition AND NOT relispartition));
    END LOOP;
END
$$;
