
-- The stored tables of version 1.1: see src/commands/upgrade.c.

CREATE PROCEDURE @extschema@.zoned_upgrade()
AS 'MODULE_PATHNAME' LANGUAGE C;
