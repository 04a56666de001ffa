/*
 * record.c
 *	  zoned_claim() and zoned_forget(): what a user can do to the record of a file table.
 */
#include "postgres.h"

#include "compat.h"

#include "access/table.h"
#include "commands/extension.h"
#include "miscadmin.h"
#include "utils/rel.h"

#include "catalog/archives.h"
#include "catalog/outside_files.h"
#include "commands/objects.h"
#include "commands/sql.h"
#include "ddl/recording.h"
#include "store/location.h"

SQL_FUNCTION(zoned_claim_table);
SQL_FUNCTION(zoned_forget);
SQL_FUNCTION(zoned_has_one_file);

/* The upgrade script calls it too.  A storage must not become part of the extension there. */
Datum
zoned_claim_table(PG_FUNCTION_ARGS)
{
	bool was_creating = creating_extension;
	Relation relation;

	PreventCommandIfReadOnly("zoned_claim()");
	if (is_archive_table(PG_GETARG_OID(0)) || is_stored_table(PG_GETARG_OID(0)))
	{
		relation = open_own_table(PG_GETARG_OID(0), ShareUpdateExclusiveLock);
		claim_objects(relation);
		table_close(relation, NoLock);
		PG_RETURN_VOID();
	}
	require_write_role("claim the files of a zoned table");
	relation = open_own_file_table(PG_GETARG_OID(0), ShareRowExclusiveLock);

	creating_extension = false;
	PG_TRY();
	{
		claim_files(relation);
	}
	PG_FINALLY();
	{
		creating_extension = was_creating;
	}
	PG_END_TRY();
	table_close(relation, NoLock);
	PG_RETURN_VOID();
}

/* The file may be named with its directory or without. */
Datum
zoned_forget(PG_FUNCTION_ARGS)
{
	char *file = text_argument(fcinfo, 1);
	const char *name = strchr(file, '/') != NULL ? last_part(file) : file;
	Relation relation;
	Storage *record;

	PreventCommandIfReadOnly("zoned_forget()");
	relation = open_own_file_table(PG_GETARG_OID(0), ShareUpdateExclusiveLock);
	record = table_record(relation, NULL);
	if (record != NULL)
		storage_lock(record, STORAGE_MARKING, ExclusiveLock);
	if (record == NULL || !record_has_file(record, name))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("zoned table \"%s\" has no record of file \"%s\"",
					   RelationGetRelationName(relation), file),
				errhint("zoned_files() lists the files of a table."));
	forget_file(relation, name);
	table_close(relation, NoLock);
	PG_RETURN_VOID();
}

typedef struct Located
{
	const char *option;
	LocationKind kind;
} Located;

static void
find_kind(void *arg)
{
	Located *located = arg;
	char *location = resolve_location(located->option);

	located->kind = location_kind(location, GetUserId());
}

/* For the upgrade script: is a file table's option "file" the name of a file that is there? */
Datum
zoned_has_one_file(PG_FUNCTION_ARGS)
{
	Located located = {table_options(PG_GETARG_OID(0)).file, LOCATION_ABSENT};

	(void) try_reading(find_kind, &located);
	PG_RETURN_BOOL(located.kind == LOCATION_FILE);
}
