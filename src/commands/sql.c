/*
 * sql.c
 *	  What the SQL functions have in common.
 */
#include "postgres.h"

#include "compat.h"

#include "utils/builtins.h"

#include "commands/sql.h"
#include "store/location.h"

ZonedFile *
open_for_inspection(FunctionCallInfo fcinfo, OpenMode mode)
{
	char *location;

	require_read_role("inspect a zoned file");
	location = resolve_location(text_to_cstring(PG_GETARG_TEXT_PP(0)));
	return file_open(store_for(location)->find(location), mode);
}

void
return_row(FunctionCallInfo fcinfo, Datum *values, bool *nulls)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	bool none[MAX_RESULT_COLUMNS] = {0};

	Assert(result->setResult != NULL && result->setDesc->natts <= MAX_RESULT_COLUMNS);
	tuplestore_putvalues(result->setResult, result->setDesc, values, nulls ? nulls : none);
}
