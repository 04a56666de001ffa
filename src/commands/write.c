/*
 * write.c
 *	  zoned_write() and zoned_cleanup(): the functions that change a directory.
 */
#include "postgres.h"

#include "compat.h"

#include "miscadmin.h"
#include "utils/builtins.h"

#include "commands/sql.h"
#include "store/location.h"
#include "write/query.h"

SQL_FUNCTION(zoned_write);
SQL_FUNCTION(zoned_cleanup);

enum
{
	ARG_FILE,
	ARG_QUERY,
	ARG_MAPS,
	ARG_CHUNK_ROWS,
	ARG_CHUNK_BY,
	ARG_OVERWRITE
};

Datum
zoned_write(PG_FUNCTION_ARGS)
{
	bool overwrite = !PG_ARGISNULL(ARG_OVERWRITE) && PG_GETARG_BOOL(ARG_OVERWRITE);
	WriteOptions options = {.mode = overwrite ? PUBLISH_OVERWRITE : PUBLISH_NEW,
							.choose_maps = PG_ARGISNULL(ARG_MAPS)};
	WriteResult result;

	require_write_role("write a zoned file");
	if (PG_ARGISNULL(ARG_FILE) || PG_ARGISNULL(ARG_QUERY))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("%s must not be null", PG_ARGISNULL(ARG_FILE) ? "file" : "query"));
	if (!PG_ARGISNULL(ARG_CHUNK_ROWS) && PG_GETARG_INT32(ARG_CHUNK_ROWS) < 1)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("invalid chunk_rows: %d", PG_GETARG_INT32(ARG_CHUNK_ROWS)),
				errhint("It must be a positive number of rows."));

	options.location = resolve_location(text_argument(fcinfo, ARG_FILE));
	options.maps = options.choose_maps ? NIL : parse_maps(PG_GETARG_JSONB_P(ARG_MAPS));
	options.chunk_rows = PG_ARGISNULL(ARG_CHUNK_ROWS) ? 0 : PG_GETARG_INT32(ARG_CHUNK_ROWS);
	result = write_query(&options, text_argument(fcinfo, ARG_QUERY),
						 text_argument(fcinfo, ARG_CHUNK_BY));

	return make_result(fcinfo, (Datum[]){UInt64GetDatum(result.rows), UInt64GetDatum(result.bytes),
										 UInt64GetDatum(result.map_bytes)});
}

static void
return_cleaned_file(void *fcinfo, const char *file, const char *action)
{
	return_row(fcinfo, (Datum[]){CStringGetTextDatum(file), CStringGetTextDatum(action)}, NULL);
}

Datum
zoned_cleanup(PG_FUNCTION_ARGS)
{
	char *location;

	require_write_role("clean up zoned files");

	/* This also refuses a standby, which cannot see which of the primary's writers are alive. */
	PreventCommandIfReadOnly("zoned_cleanup()");
	InitMaterializedSRF(fcinfo, 0);

	location = resolve_location(text_argument(fcinfo, 0));
	store_for(location)->clean_up(location, return_cleaned_file, fcinfo);
	PG_RETURN_VOID();
}
