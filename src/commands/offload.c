/*
 * offload.c
 *	  zoned_offload() and zoned_recall(): move a stored table's bytes out of the database, and back.
 *
 * Neither changes a file's entry or its marks, so all rows stay as they are for every snapshot.
 * Files are uploaded while others read and write.  Our lock keeps out only DDL and other upkeep, so
 * no file can leave the table meanwhile.  For a parent we upload all partitions before any gives up
 * its bytes, since the lock that this takes lasts until commit.
 */
#include "postgres.h"

#include "compat.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_type.h"
#include "commands/tablecmds.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "tcop/utility.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "catalog/declaration.h"
#include "catalog/table.h"
#include "codec/layout.h"
#include "commands/sql.h"
#include "s3/fetch.h"
#include "s3/url.h"
#include "store/file_list.h"
#include "store/location.h"
#include "store/numbering.h"
#include "store/offload_item.h"
#include "store/storage_shrink.h"
#include "types/value.h"
#include "write/key_spec.h"
#include "write/offload.h"

SQL_FUNCTION(zoned_offload);
SQL_FUNCTION(zoned_offload_older);
SQL_FUNCTION(zoned_check_location);
SQL_FUNCTION(zoned_recall);
SQL_FUNCTION(zoned_drop_cache);

/* The files of one table that are being moved. */
typedef struct Move
{
	Relation relation;
	Storage *storage;
	List *files; /* of FileEntry */
} Move;

static Move *
begin_move(Oid table, const char *command)
{
	Move *move = palloc(sizeof(Move));
	Relation relation = open_own_stored_table(table, ShareUpdateExclusiveLock);

	PreventCommandIfReadOnly(command);
	CheckTableNotInUse(relation, command);
	if (RelationGetForm(relation)->relpersistence == RELPERSISTENCE_TEMP)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot use %s on a temporary table", command));
	CommandCounterIncrement();
	*move = (Move){relation, table_storage(relation, RegisterSnapshot(GetLatestSnapshot()))};
	return move;
}

/* The stored tables at or below a table, as a list of Move. */
static List *
begin_moves(Oid top, const char *command)
{
	List *moves = NIL;
	ListCell *cell;

	foreach(cell, lock_stored_members(top))
		moves = lappend(moves, begin_move(lfirst_oid(cell), command));
	return moves;
}

/* Closes the table.  The values are the rows, files and bytes that were moved. */
static void
end_move(Move *move, Datum *values)
{
	uint64 rows = 0;
	uint64 bytes = 0;
	ListCell *cell;

	foreach(cell, move->files)
	{
		rows += ((FileEntry *) lfirst(cell))->rows;
		bytes += ((FileEntry *) lfirst(cell))->bytes;
	}
	values[0] = UInt64GetDatum(rows);
	values[1] = Int64GetDatum(list_length(move->files));
	values[2] = UInt64GetDatum(bytes);
	UnregisterSnapshot(move->storage->snapshot);
	table_close(move->relation, NoLock);
}

static void
return_move(FunctionCallInfo fcinfo, Move *move)
{
	Datum values[4] = {ObjectIdGetDatum(RelationGetRelid(move->relation))};

	end_move(move, values + 1);
	return_row(fcinfo, values, NULL);
}

/* A relative path stays so, for servers that have it mounted elsewhere. */
static char *
check_directory(const char *given)
{
	char *location = resolve_location(given);

	if (is_s3_url(given))
		return canonical_location(location);
	require_write_role("offload to a directory");
	if (location_kind(location, GetUserId()) != LOCATION_DIRECTORY)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_FILE),
				errmsg("\"%s\" is not a directory", location),
				errhint("It must exist, on the machine where the server runs."));
	return pstrdup(given);
}

static bool
is_in_directory(const FileEntry *file, const char *directory)
{
	return file->stored->offloaded != NULL &&
		   lies_in_directory(file->stored->offloaded->location, directory);
}

/* Gives the entry its new place. */
static void
upload_file(FileEntry *entry, const char *directory)
{
	MemoryContext caller = MemoryContextSwitchTo(
		AllocSetContextCreate(CurrentMemoryContext, "zoned offload", ALLOCSET_DEFAULT_SIZES));
	ZonedFile *file = file_open(entry, OPEN_UNCACHED);
	Offloading *offloading = offloading_begin(entry->stored->storage, directory, GetUserId());
	StoredFile *moved =
		memcpy(MemoryContextAlloc(caller, sizeof(StoredFile)), entry->stored, sizeof(StoredFile));
	const Offloaded *checked;
	Offloaded *copy = MemoryContextAlloc(caller, sizeof(Offloaded));
	size_t len;

	offloading_copy(offloading, file);
	checked = offloading_check(offloading, moved->footer_offset);
	len = checked->nkept * sizeof(Range);
	*copy =
		(Offloaded){MemoryContextStrdup(caller, checked->location), checked->nkept,
					len > 0 ? memcpy(MemoryContextAlloc(caller, len), checked->kept, len) : NULL};
	moved->offloaded = copy;
	MemoryContextDelete(MemoryContextSwitchTo(caller));
	entry->stored = moved;
}

/* The owner is the one who will read the files, so we learn early if it cannot. */
static void
check_mappings(const char *directory, Relation relation)
{
	if (!is_s3_url(directory))
		return;
	(void) place_find(directory, GetUserId());
	(void) place_find(directory, RelationGetForm(relation)->relowner);
}

static void
upload_files(const Move *move, const char *directory)
{
	ListCell *cell;

	check_mappings(directory, move->relation);
	foreach(cell, move->files)
		upload_file(lfirst(cell), directory);
}

static void
give_up_bytes(Move *move, bool frees_disk)
{
	List *files = NIL;
	ListCell *cell;

	foreach(cell, move->files)
	{
		const StoredFile *file = ((FileEntry *) lfirst(cell))->stored;

		file_list_give_up_copy(move->storage, file->id, GetCurrentCommandId(true));
		files = lappend(files, unconstify(StoredFile *, file));
	}
	CommandCounterIncrement();
	if (files != NIL && !storage_give_up_bytes(move->storage, files, frees_disk) && frees_disk)
		ereport(NOTICE,
				errmsg("the space of %s is not free yet, because others are using it",
					   move->storage->table),
				errhint("VACUUM will make it reusable, and VACUUM FULL will free it."));
	if (files != NIL)
		note_listing(move->storage);
}

Datum
zoned_offload(PG_FUNCTION_ARGS)
{
	char *directory = check_directory(text_argument(fcinfo, 1));
	List *moves = begin_moves(PG_GETARG_OID(0), "zoned_offload()");
	ListCell *cell;
	ListCell *file;

	InitMaterializedSRF(fcinfo, 0);
	foreach(cell, moves)
	{
		Move *move = lfirst(cell);

		foreach(file, file_list_read(move->storage))
			if (!is_in_directory(lfirst(file), directory))
				move->files = lappend(move->files, lfirst(file));
		upload_files(move, directory);
	}
	foreach(cell, moves)
	{
		give_up_bytes(lfirst(cell), true);
		return_move(fcinfo, lfirst(cell));
	}
	PG_RETURN_VOID();
}

/* A timestamp or a date is taken to be in the session's time zone. */
static ListedBounds
bound_for_age(Relation relation, const char *name, TimestampTz before)
{
	AttrNumber number = find_attribute(RelationGetDescr(relation), name);
	const TableColumn *column = &schema_from_relation(relation)->columns[number - 1];
	Datum value = TimestampTzGetDatum(before);

	if (column->type->oid != TIMESTAMPTZOID)
		value = DirectFunctionCall1(
			column->type->oid == DATEOID ? timestamptz_date : timestamptz_timestamp, value);
	return (ListedBounds){listed_column_key(column->stored_name, column->type->name),
						  .greatest = datum_to_int(column->type->oid, value)};
}

static bool
lies_before(const StoredFile *file, ListedBounds limit)
{
	const ListedBounds *bounds = find_listed_bounds(file, limit.column);

	return bounds != NULL && bounds->greatest < limit.greatest;
}

/*
 * _zoned.offload_older(table, location, time_column, before, dry_run, frees_disk), for
 * zoned_maintain().  It takes the files that are in the database, and given a column, only those
 * whose rows are all so old.
 */
Datum
zoned_offload_older(PG_FUNCTION_ARGS)
{
	char *directory;
	Move *move;
	ListedBounds limit = {0};
	Datum values[3];
	ListCell *cell;

	if (PG_ARGISNULL(0) || PG_ARGISNULL(1) || PG_ARGISNULL(3) || PG_ARGISNULL(4) || PG_ARGISNULL(5))
		PG_RETURN_NULL();
	directory = check_directory(text_argument(fcinfo, 1));
	move = begin_move(PG_GETARG_OID(0), "zoned_offload()");
	if (!PG_ARGISNULL(2))
		limit =
			bound_for_age(move->relation, NameStr(*PG_GETARG_NAME(2)), PG_GETARG_TIMESTAMPTZ(3));
	foreach(cell, file_list_read(move->storage))
	{
		const StoredFile *file = ((FileEntry *) lfirst(cell))->stored;

		if (file->offloaded == NULL && (PG_ARGISNULL(2) || lies_before(file, limit)))
			move->files = lappend(move->files, lfirst(cell));
	}
	if (!PG_GETARG_BOOL(4))
	{
		upload_files(move, directory);
		give_up_bytes(move, PG_GETARG_BOOL(5));
	}
	end_move(move, values);
	return make_result(fcinfo, values);
}

/*
 * _zoned.check_location(table, location), for a dry run.  The table need not be a stored one yet.
 */
Datum
zoned_check_location(PG_FUNCTION_ARGS)
{
	Relation relation = open_own_table(PG_GETARG_OID(0), AccessShareLock);

	check_mappings(check_directory(text_argument(fcinfo, 1)), relation);
	table_close(relation, NoLock);
	PG_RETURN_VOID();
}

/* The parts are checked where they are to stay. */
static void
recall_file(FileEntry *entry)
{
	MemoryContext caller = MemoryContextSwitchTo(
		AllocSetContextCreate(CurrentMemoryContext, "zoned recall", ALLOCSET_DEFAULT_SIZES));
	const Offloaded *offloaded = entry->stored->offloaded;
	Storage storage = *entry->stored->storage;
	StorageWriter *writer = storage_writer_create(&storage, GetCurrentCommandId(true));
	ZonedFile *file = file_open(entry, OPEN_UNCACHED);
	StoredFile stored = *entry->stored;
	FileEntry inside = *entry;

	for (int i = 0; i <= offloaded->nkept; i++)
		store_parts(writer, &stored, file,
					(Range){i > 0 ? offloaded->kept[i - 1].end : 0,
							i < offloaded->nkept ? offloaded->kept[i].start
												 : stored.footer_offset / PART_BYTES + 1});

	storage.snapshot = SnapshotSelf;
	stored.storage = &storage;
	stored.offloaded = NULL;
	inside.stored = &stored;
	inside.name = resolve_location(offloaded->location);
	file = file_open(&inside, OPEN_UNCACHED);
	layout_check(&file->source, file->footer, CurrentMemoryContext);
	file_list_give_up_copy(&storage, stored.id, GetCurrentCommandId(true));
	MemoryContextDelete(MemoryContextSwitchTo(caller));
}

Datum
zoned_recall(PG_FUNCTION_ARGS)
{
	ListCell *cell;
	ListCell *file;

	InitMaterializedSRF(fcinfo, 0);
	foreach(cell, begin_moves(PG_GETARG_OID(0), "zoned_recall()"))
	{
		Move *move = lfirst(cell);

		foreach(file, file_list_read(move->storage))
			if (((FileEntry *) lfirst(file))->stored->offloaded != NULL)
				move->files = lappend(move->files, lfirst(file));
		foreach(file, move->files)
			recall_file(lfirst(file));
		CommandCounterIncrement();
		return_move(fcinfo, move);
	}
	PG_RETURN_VOID();
}

Datum
zoned_drop_cache(PG_FUNCTION_ARGS)
{
	remote_drop_cache();
	PG_RETURN_VOID();
}
