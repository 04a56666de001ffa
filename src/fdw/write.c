/*
 * write.c
 *	  zoned_write() and zoned_cleanup(): the functions that change a directory.
 */
#include "postgres.h"

#include "compat.h"

#include <unistd.h>

#include "access/htup_details.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "miscadmin.h"
#include "storage/lock.h"
#include "utils/builtins.h"

#include "fdw/sql.h"
#include "write/paths.h"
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

static char *
text_argument(FunctionCallInfo fcinfo, int position)
{
	return PG_ARGISNULL(position) ? NULL : text_to_cstring(PG_GETARG_TEXT_PP(position));
}

Datum
zoned_write(PG_FUNCTION_ARGS)
{
	bool overwrite = !PG_ARGISNULL(ARG_OVERWRITE) && PG_GETARG_BOOL(ARG_OVERWRITE);
	WriteOptions options = {.mode = overwrite ? PUBLISH_OVERWRITE : PUBLISH_NEW,
							.choose_maps = PG_ARGISNULL(ARG_MAPS)};
	WriteResult result;
	TupleDesc descriptor;

	require_write_role("write a zoned file");
	if (PG_ARGISNULL(ARG_FILE) || PG_ARGISNULL(ARG_QUERY))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("%s must not be null", PG_ARGISNULL(ARG_FILE) ? "file" : "query"));
	if (!PG_ARGISNULL(ARG_CHUNK_ROWS) && PG_GETARG_INT32(ARG_CHUNK_ROWS) < 1)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("invalid chunk_rows: %d", PG_GETARG_INT32(ARG_CHUNK_ROWS)),
				errhint("It must be a positive number of rows."));

	options.path = resolve_path(text_argument(fcinfo, ARG_FILE));
	options.maps = options.choose_maps ? NIL : parse_maps(PG_GETARG_JSONB_P(ARG_MAPS));
	options.chunk_rows = PG_ARGISNULL(ARG_CHUNK_ROWS) ? 0 : PG_GETARG_INT32(ARG_CHUNK_ROWS);
	result = write_query(&options, text_argument(fcinfo, ARG_QUERY),
						 text_argument(fcinfo, ARG_CHUNK_BY));

	(void) get_call_result_type(fcinfo, NULL, &descriptor);
	PG_RETURN_DATUM(HeapTupleGetDatum(
		heap_form_tuple(BlessTupleDesc(descriptor),
						(Datum[]){UInt64GetDatum(result.rows), UInt64GetDatum(result.bytes),
								  UInt64GetDatum(result.map_bytes)},
						(bool[3]){0})));
}

/* By its lock: after a crash, TransactionIdIsInProgress() takes a lost xid for a running one. */
static bool
writer_is_alive(const TemporaryName *name)
{
	LOCKTAG tag;

	if (name->xid == GetTopTransactionIdIfAny())
		return is_of_this_transaction(name);
	SET_LOCKTAG_TRANSACTION(tag, name->xid);
	if (LockAcquire(&tag, ShareLock, false, true) == LOCKACQUIRE_NOT_AVAIL)
		return true;
	LockRelease(&tag, ShareLock, false);
	return false;
}

/* Returns what to report, or NULL. */
static const char *
clean_up(const char *path, const TemporaryName *name)
{
	if (name->cluster != GetSystemIdentifier())
		return "kept: written by another cluster";
	if (writer_is_alive(name))
		return NULL;
	if (name->stage == STAGE_OLD)
		return access(path, F_OK) == 0 ? "kept: old version from an interrupted overwrite" : NULL;
	if (unlink(path) == 0)
		return "removed";
	if (errno != ENOENT)
		ereport(ERROR, errcode_for_file_access(), errmsg("could not remove file \"%s\": %m", path));
	return NULL;
}

Datum
zoned_cleanup(PG_FUNCTION_ARGS)
{
	char *path;
	struct dirent *item;
	DIR *directory;

	/* A standby cannot see which of the primary's writers are alive. */
	require_write_role("clean up zoned files");
	PreventCommandIfReadOnly("zoned_cleanup()");
	InitMaterializedSRF(fcinfo, 0);

	path = resolve_path(text_argument(fcinfo, 0));
	directory = AllocateDir(path);
	while ((item = ReadDir(directory, path)) != NULL)
	{
		TemporaryName name;
		const char *action;
		char *file;

		CHECK_FOR_INTERRUPTS();
		if (!parse_temporary_name(item->d_name, &name))
			continue;
		file = join_path(path, item->d_name);
		action = clean_up(file, &name);
		if (action != NULL)
			return_row(fcinfo, (Datum[]){CStringGetTextDatum(file), CStringGetTextDatum(action)},
					   NULL);
	}
	FreeDir(directory);
	PG_RETURN_VOID();
}
