/*
 * cleanup.c
 *	  zoned_cleanup(): what crashes and dropped tables have left in a directory or a bucket.
 *
 * The store removes the temporary files of dead writers.  We tell it which version of a file is the
 * right one, if an overwrite was interrupted.  objects.c sees to offloaded files.  And we report
 * the files that this database has written for a file table and that none uses now.  Those are
 * never removed, since others may read them.
 */
#include "postgres.h"

#include "compat.h"

#include "access/table.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/fmgrprotos.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "catalog/outside_files.h"
#include "catalog/guards.h"
#include "commands/objects.h"
#include "commands/sql.h"
#include "s3/url.h"
#include "store/file.h"
#include "store/identity.h"
#include "store/location.h"
#include "store/offload_item.h"

SQL_FUNCTION(zoned_cleanup);

/* As long as the backups that some clouds keep at most. */
#define DEFAULT_KEEP_DAYS 35

typedef struct Report
{
	Cleanup cleanup; /* must be first */
	FunctionCallInfo call;
} Report;

typedef struct Probe
{
	FileEntry *entry;
	uint64 origin;
} Probe;

static void
report_file(Cleanup *cleanup, const char *file, const char *action)
{
	return_row(((Report *) cleanup)->call,
			   (Datum[]){CStringGetTextDatum(file), CStringGetTextDatum(action)}, NULL);
}

static void
read_origin(void *probe)
{
	((Probe *) probe)->origin = file_open(((Probe *) probe)->entry, OPEN_NOW)->footer->origin;
}

/* Also fixes the entry's stamp.  If the file cannot be read, both stay zero. */
static uint64
origin_of(FileEntry *entry)
{
	MemoryContext caller = MemoryContextSwitchTo(
		AllocSetContextCreate(CurrentMemoryContext, "zoned file", ALLOCSET_DEFAULT_SIZES));
	Probe probe = {entry};

	CHECK_FOR_INTERRUPTS();
	(void) try_reading(read_origin, &probe);
	MemoryContextDelete(MemoryContextSwitchTo(caller));
	return probe.origin;
}

static uint64
stamp_of(const char *location)
{
	FileEntry entry = {pstrdup(location), pstrdup(location), .role = GetUserId()};

	(void) origin_of(&entry);
	return entry.stamp;
}

/*
 * Zero unless a table that we have claimed has the file in its record.  No one can overwrite it
 * then.
 */
static uint64
recorded_stamp(const char *location)
{
	uint64 stamp = 0;
	ListCell *table;
	ListCell *cell;

	foreach(table, tables_reading(location, false, AccessShareLock))
	{
		Relation relation = table_open(lfirst_oid(table), NoLock);

		if (is_claimed(relation))
		{
			storage_lock(table_record(relation, NULL), STORAGE_MARKING, ExclusiveLock);
			foreach(cell, record_read(table_record(relation, SnapshotSelf)))
				if (strcmp(((FileEntry *) lfirst(cell))->name, last_part(location)) == 0)
					stamp = ((FileEntry *) lfirst(cell))->stamp;
		}
		table_close(relation, NoLock);
	}
	return stamp;
}

static OldVersionFate
judge_old_version(const char *file, const char *old_version)
{
	uint64 recorded = recorded_stamp(file);

	if (recorded != 0 && recorded == stamp_of(file))
		return OLD_VERSION_UNWANTED;
	return recorded != 0 && recorded == stamp_of(old_version) ? OLD_VERSION_RIGHT
															  : OLD_VERSION_UNKNOWN;
}

static int
compare_strings(const void *a, const void *b)
{
	return strcmp(((const ListCell *) a)->ptr_value, ((const ListCell *) b)->ptr_value);
}

/* The canonical locations, sorted, of the files that are being published or that some table has. */
static List *
files_in_use(const char *directory, List *busy)
{
	List *used = NIL;
	ListCell *table;
	ListCell *cell;

	foreach(cell, busy)
		used = lappend(used, canonical_location(lfirst(cell)));
	foreach(table, tables_reading(directory, true, AccessShareLock))
	{
		Relation relation = table_open(lfirst_oid(table), NoLock);

		foreach(cell, list_outside_files(relation, NULL))
			used = lappend(used, canonical_location(((FileEntry *) lfirst(cell))->name));
		table_close(relation, NoLock);
	}
	if (used != NIL)
		qsort(used->elements, list_length(used), sizeof(ListCell), compare_strings);
	return used;
}

/* The function of release 1.0 has no such argument. */
static Interval *
keep_argument(FunctionCallInfo fcinfo)
{
	Interval *keep = palloc0(sizeof(Interval));

	if (PG_NARGS() < 2)
		keep->day = DEFAULT_KEEP_DAYS;
	else if (DatumGetBool(
				 DirectFunctionCall2(interval_ge, PG_GETARG_DATUM(1), IntervalPGetDatum(keep))))
		keep = PG_GETARG_INTERVAL_P(1);
	else
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("keep must not be negative"),
				errhint("Write an age without \"ago\", such as '35 days'."));
	return keep;
}

/* A file that was there at first is later still being published, or else in its table if ever. */
Datum
zoned_cleanup(PG_FUNCTION_ARGS)
{
	Report report = {{report_file, judge_old_version}, fcinfo};
	char *directory;
	Interval *keep = keep_argument(fcinfo);
	List *present;
	List *offloaded = NIL;
	List *used;
	ListCell *cell;

	if (!is_s3_url(text_argument(fcinfo, 0)))
		require_write_role("clean up zoned files");

	/* This also refuses a standby, which cannot see which of the primary's writers are alive. */
	PreventCommandIfReadOnly("zoned_cleanup()");
	InitMaterializedSRF(fcinfo, 0);

	directory = resolve_location(text_argument(fcinfo, 0));
	present = list_files(join_path(directory, "*"), GetUserId());
	store_for(directory)->clean_up(directory, GetUserId(), &report.cleanup);
	used = files_in_use(directory, report.cleanup.busy);

	foreach(cell, present)
	{
		FileEntry *file = lfirst(cell);
		ListCell key = {canonical_location(file->name)};

		if (parse_object_name(last_part(file->name), &(uint64){0}, &(TimestampTz){0}))
			offloaded = lappend(offloaded, file);
		else if ((used == NIL || bsearch(&key, used->elements, list_length(used), sizeof(ListCell),
										 compare_strings) == NULL) &&
				 origin_of(file) == database_lineage())
			report_file(&report.cleanup, file->name,
						"kept: no table of this database uses it any more");
	}
	clean_up_objects(offloaded, keep, &report.cleanup);
	PG_RETURN_VOID();
}
