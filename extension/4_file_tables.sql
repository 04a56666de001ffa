
-- The record of a file table: see src/store/file_record.c.

CREATE FUNCTION zoned_forget(zoned_table regclass, file text) RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE C STRICT;

-- Of a parent's partitions, it takes those that have a storage or are writable.
CREATE FUNCTION zoned_claim(zoned_table regclass) RETURNS void
LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM @extschema@._zoned_claim(member)
    FROM @extschema@._zoned_tables_below(zoned_table) member JOIN pg_foreign_table ON ftrelid = member
    WHERE EXISTS (SELECT FROM pg_options_to_table(ftoptions) WHERE option_name = 'storage'
                  OR CASE option_name WHEN 'writable' THEN option_value::boolean END);
END
$$;

-- Version 1.0 kept no record.  It cannot be told which partitions it has archived, so we take all
-- that are declared over one file.
CREATE FUNCTION _zoned_has_one_file(regclass) RETURNS boolean
AS 'MODULE_PATHNAME', 'zoned_has_one_file' LANGUAGE C STRICT;

SELECT _zoned_claim(ftrelid), _zoned_warn_of_publications(ftrelid)
FROM (SELECT ftrelid
      FROM pg_foreign_table JOIN pg_class c ON c.oid = ftrelid
      WHERE CASE WHEN _zoned_kind(ftrelid) = 'file' AND relpersistence = 'p'
                 THEN (relispartition AND _zoned_has_one_file(ftrelid))
                      OR (SELECT option_value::boolean FROM pg_options_to_table(ftoptions) WHERE option_name = 'writable') END
      OFFSET 0) unrecorded;

DROP FUNCTION _zoned_has_one_file(regclass);
