/*
 * outside_files.c
 *	  Which files a file table has.
 *
 * It has whatever its option "file" stands for, except where its record knows better (see
 * store/file_record.c).  A file in the record must be there, in that version.  One with the table's
 * tag that is not in the record is not yet, or will never be, the table's.
 */
#include "postgres.h"

#include "compat.h"

#include <fnmatch.h>

#include "miscadmin.h"
#include "foreign/foreign.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "catalog/outside_files.h"
#include "expr/attempt.h"
#include "s3/url.h"
#include "store/location.h"

/*
 * A dump of the table alone lacks it.  The table then reads whatever is there, as a new one would.
 */
Storage *
table_record(Relation relation, Snapshot snapshot)
{
	const char *name = table_options(RelationGetRelid(relation)).storage;

	if (name == NULL || !OidIsValid(storage_named(name, RelationGetNamespace(relation))))
		return NULL;
	return storage_find(relation, name, snapshot);
}

static List *
read_record(Storage *storage)
{
	List *entries;

	if (storage->snapshot != NULL)
		return record_read(storage);
	storage->snapshot = RegisterSnapshot(GetCatalogSnapshot(storage->oid));
	entries = record_read(storage);
	UnregisterSnapshot(storage->snapshot);
	storage->snapshot = NULL;
	return entries;
}

bool
is_remote_partition(Relation relation)
{
	const char *file =
		RelationGetForm(relation)->relispartition &&
				RelationGetForm(relation)->relkind == RELKIND_FOREIGN_TABLE
			? option_value(GetForeignTable(RelationGetRelid(relation))->options, "file")
			: NULL;

	return file != NULL && is_s3_url(file);
}

uint64
count_recorded_rows(Relation relation)
{
	Storage *storage = table_record(relation, NULL);
	uint64 rows = 0;
	ListCell *cell;

	foreach(cell, storage != NULL ? read_record(storage) : NIL)
		rows += ((FileEntry *) lfirst(cell))->rows;
	return rows;
}

void
check_may_be_writable(Relation relation, const char *location)
{
	LocationKind kind = location_kind(location, RelationGetForm(relation)->relowner);

	if (kind == LOCATION_FILE || kind == LOCATION_GLOB)
		ereport(
			ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
			errmsg("zoned table \"%s\" cannot be writable, because \"%s\" is not a directory",
				   RelationGetRelationName(relation), location),
			errhint(
				"Each statement adds a file. Move the files into a directory, and make that the table's option file."));
}

/*
 * Gives a file the version that is recorded for it.  If it was not found, it must still be opened.
 */
static FileEntry *
with_record(FileEntry *found, FileEntry *recorded, const char *directory)
{
	if (recorded->stamp == 0)
		return found;
	recorded->name = found != NULL ? found->name : join_path(directory, recorded->name);
	recorded->location = found != NULL ? found->location : recorded->name;
	recorded->object = found != NULL ? found->object : NULL;
	return recorded;
}

/* Both lists are sorted by name.  An entry must not give access to a file that no listing would. */
static List *
merge_with_record(List *found, List *recorded, const char *directory, uint64 tag)
{
	List *files = NIL;
	int i = 0;
	int k = 0;

	while (i < list_length(found) || k < list_length(recorded))
	{
		FileEntry *file = i < list_length(found) ? list_nth(found, i) : NULL;
		FileEntry *entry = k < list_length(recorded) ? list_nth(recorded, k) : NULL;
		int order = !file ? 1 : !entry ? -1 : strcmp(last_part(file->name), entry->name);

		i += order <= 0;
		k += order >= 0;
		if (order < 0)
			file = file_name_has_tag(last_part(file->name), tag) ? NULL : file;
		else if (order == 0 || fnmatch("*" ZONED_SUFFIX, entry->name, FNM_PERIOD) == 0)
			file = with_record(order == 0 ? file : NULL, entry, directory);
		else
			file = NULL;
		if (file != NULL)
			files = lappend(files, file);
	}
	return files;
}

/* The record comes first, so that any file in it has been published when we look. */
List *
list_outside_files(Relation relation, Snapshot snapshot)
{
	TableOptions options = table_options(RelationGetRelid(relation));
	char *location = resolve_location(options.file);
	Storage *storage = options.storage != NULL ? table_record(relation, snapshot) : NULL;
	List *recorded = storage != NULL ? read_record(storage) : NIL;
	List *found = list_files(location, RelationGetForm(relation)->relowner);
	bool is_whole =
		list_length(found) == 1 && strcmp(((FileEntry *) linitial(found))->name, location) == 0;

	if (storage == NULL || (is_whole && recorded == NIL))
		return found;
	if (is_whole && strcmp(((FileEntry *) linitial(recorded))->name, last_part(location)) == 0)
		return list_make1(with_record(linitial(found), linitial(recorded), NULL));

	/* It is then a directory, or one that has gone. */
	return merge_with_record(is_whole ? NIL : found, recorded, location, record_claim(storage).tag);
}

static bool
would_read(const char *option, const char *location, bool is_directory)
{
	char *place = canonical_location(resolve_location(option));
	char *directory;
	char *name;

	if (strcmp(place, location) == 0)
		return true;
	split_path(is_directory ? place : location, &directory, &name);
	if (is_directory)
		return fnmatch(directory, location, FNM_PATHNAME) == 0 || strcmp(directory, location) == 0;
	return fnmatch(place, location, FNM_PATHNAME | FNM_PERIOD) == 0 ||
		   (strcmp(place, directory) == 0 && fnmatch("*" ZONED_SUFFIX, name, FNM_PERIOD) == 0);
}

static bool
table_would_read(Oid table, const char *location, bool is_directory)
{
	const char *option = is_zoned_table(table) ? table_options(table).file : NULL;

	return option != NULL && can_resolve_location(option) &&
		   would_read(option, location, is_directory);
}

List *
tables_reading(const char *location, bool is_directory, LOCKMODE mode)
{
	List *tables = NIL;
	ListCell *cell;

	location = canonical_location(location);
	foreach(cell, all_zoned_tables())
	{
		if (!table_would_read(lfirst_oid(cell), location, is_directory))
			continue;

		/* It may change while we wait. */
		LockRelationOid(lfirst_oid(cell), mode);
		if (table_would_read(lfirst_oid(cell), location, is_directory))
			tables = lappend_oid(tables, lfirst_oid(cell));
	}
	return tables;
}

static bool
reads_what_is_written(Oid reader, Oid writer)
{
	TableOptions options = table_options(writer);

	return options.writable && options.file != NULL && can_resolve_location(options.file) &&
		   table_would_read(reader, canonical_location(resolve_location(options.file)), true);
}

void
check_directory_is_not_shared(Oid table, List *family)
{
	ListCell *cell;

	foreach(cell, family)
	{
		Oid other = lfirst_oid(cell);

		CHECK_FOR_INTERRUPTS();
		if (other != table && is_zoned_table(other) &&
			(reads_what_is_written(table, other) || reads_what_is_written(other, table)))
			ereport(
				ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("zoned tables \"%s\" and \"%s\" cannot share a writable directory",
					   get_rel_name(table), get_rel_name(other)),
				errdetail(
					"They have a parent in common, which would return each inserted row twice."),
				errhint("Give each table a directory of its own."));
	}
}

bool
try_reading(void (*step)(void *arg), void *arg)
{
	return attempt_in_subtransaction(step, arg) == NULL;
}

typedef struct Listing
{
	Relation relation;
	List *files;
} Listing;

static void
fill_listing(void *listing)
{
	((Listing *) listing)->files = list_outside_files(((Listing *) listing)->relation, NULL);
}

List *
try_listing_outside_files(Relation relation)
{
	Listing listing = {relation};

	(void) try_reading(fill_listing, &listing);
	return listing.files;
}
