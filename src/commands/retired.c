/*
 * retired.c
 *	  The functions that only the scripts of earlier releases name.
 *
 * A database keeps those scripts' objects until ALTER EXTENSION UPDATE, and pg_upgrade creates them
 * anew.  So their symbols must load.
 */
#include "postgres.h"

#include "compat.h"

#include "fmgr.h"

static _Noreturn void
ask_for_update(void)
{
	ereport(
		ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
		errmsg("this function belongs to an earlier release of zoned_fdw"),
		errhint(
			"Update the extension with ALTER EXTENSION zoned_fdw UPDATE, and then CALL zoned_upgrade()."));
}

#define RETIRED(name)                                                                              \
	SQL_FUNCTION(name);                                                                            \
	Datum name(PG_FUNCTION_ARGS)                                                                   \
	{                                                                                              \
		ask_for_update();                                                                          \
	}                                                                                              \
	extern int no_such_variable

RETIRED(zoned_compact_table);
RETIRED(zoned_item_restored);
RETIRED(zoned_load);
RETIRED(zoned_unique_keys);
RETIRED(zoned_verify_keys);
