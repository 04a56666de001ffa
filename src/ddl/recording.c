/*
 * recording.c
 *	  Begins a file table's record, and keeps it true when the table's files are replaced.
 *
 * An INSERT adds its own entry, in write/table_writer.c.  This file makes those for files that have
 * been written already: by zoned_write(), or by release 1.0, which kept no record.
 */
#include "postgres.h"

#include "compat.h"

#include "access/xact.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "catalog/guards.h"
#include "catalog/outside_files.h"
#include "ddl/record_table.h"
#include "ddl/recording.h"
#include "fdw/row_checks.h"
#include "store/location.h"
#include "write/listed_bounds.h"

static void
replace_entry(const Storage *storage, const FileEntry *entry)
{
	CommandCounterIncrement();
	(void) record_remove(storage, entry->name);
	record_add(storage_writer_create(storage, GetCurrentCommandId(true)), entry);
	CommandCounterIncrement();
}

void
record_file(Relation relation, const char *name, FileEntry *file)
{
	MemoryContext caller = MemoryContextSwitchTo(
		AllocSetContextCreate(CurrentMemoryContext, "zoned record", ALLOCSET_DEFAULT_SIZES));
	StoredFile recorded = {0};

	read_listed_bounds(&recorded, file_open(file, OPEN_NOW));
	replace_entry(
		table_record(relation, NULL),
		&(FileEntry){pstrdup(name), NULL, file->stamp, file->rows, file->bytes, NULL, &recorded});
	MemoryContextDelete(MemoryContextSwitchTo(caller));
}

void
forget_file(Relation relation, const char *name)
{
	replace_entry(table_record(relation, NULL),
				  &(FileEntry){pstrdup(name), .recorded = &(StoredFile){0}});
}

static char *
location_of(Relation relation)
{
	return resolve_location(table_options(RelationGetRelid(relation)).file);
}

/* The files at a table's location, whatever its record says. */
typedef struct Listing
{
	Relation relation;
	List *files;
	FileEntry *file; /* the one that is being looked at */
} Listing;

static void
list_present_files(void *arg)
{
	Listing *listing = arg;
	char *location = location_of(listing->relation);
	Oid owner = RelationGetForm(listing->relation)->relowner;

	if (location_kind(location, owner) != LOCATION_GLOB)
		listing->files = list_files(location, owner);
}

static void
record_listed_file(void *arg)
{
	Listing *listing = arg;
	MemoryContext caller = MemoryContextSwitchTo(
		AllocSetContextCreate(CurrentMemoryContext, "zoned file", ALLOCSET_DEFAULT_SIZES));

	/* Scans trust a recorded file. */
	vet_file(table_create(listing->relation, NULL), file_open(listing->file, OPEN_NOW));
	MemoryContextDelete(MemoryContextSwitchTo(caller));
	record_file(listing->relation, last_part(listing->file->name), listing->file);
}

/* Those are the one file that the option names, or with "made_too" any that an INSERT has named. */
static void
record_present_files(Relation relation, bool made_too)
{
	Listing listing = {relation};
	ListCell *cell;

	(void) try_reading(list_present_files, &listing);
	foreach(cell, listing.files)
	{
		listing.file = lfirst(cell);
		if ((strcmp(listing.file->name, location_of(relation)) == 0 ||
			 (made_too && file_name_is_made(last_part(listing.file->name)))) &&
			!try_reading(record_listed_file, &listing) &&
			location_kind(listing.file->name, listing.file->role) != LOCATION_ABSENT)
			ereport(
				WARNING,
				errmsg(
					"zoned file \"%s\" is unreadable or does not fit its table, so it is not recorded",
					listing.file->name));
	}
}

void
claim_files(Relation relation)
{
	Claim claim;

	if (table_record(relation, NULL) == NULL)
		create_record(relation);
	claim = record_claim(table_record(relation, NULL));
	if (!claim.is_ours)
		record_set_claim(table_record(relation, NULL), claim.tag);
	if (claim.tag == 0)
		record_present_files(relation, true);
}

/* A dump of release 1.0 declares its writable tables as a user would, but it makes a copy. */
void
start_record(Relation relation)
{
	create_record(relation);
	if (!is_restoring_dump())
		record_set_claim(table_record(relation, NULL), 0);
}

static void
open_recorded_files(void *relation)
{
	MemoryContext caller = MemoryContextSwitchTo(
		AllocSetContextCreate(CurrentMemoryContext, "zoned record", ALLOCSET_DEFAULT_SIZES));
	List *files = list_outside_files(relation, NULL);
	MemoryContext per_file =
		AllocSetContextCreate(CurrentMemoryContext, "zoned file", ALLOCSET_DEFAULT_SIZES);
	MemoryContext whole = MemoryContextSwitchTo(per_file);
	ListCell *cell;

	foreach(cell, files)
		if (((FileEntry *) lfirst(cell))->recorded != NULL)
		{
			(void) file_open(lfirst(cell), OPEN_NOW);
			MemoryContextReset(per_file);
		}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(whole);
}

static void
open_first_file(void *listing)
{
	(void) file_open(linitial(((Listing *) listing)->files), OPEN_NOW);
}

/* Rows would go missing without a word if only some of a directory's files had been copied. */
static void
check_none_has_moved(Relation relation, List *recorded)
{
	Listing listing = {relation};
	Storage *storage = table_record(relation, SnapshotSelf);
	ListCell *cell;

	(void) try_reading(list_present_files, &listing);
	foreach(cell, listing.files)
	{
		const char *path = ((FileEntry *) lfirst(cell))->name;

		if (file_name_is_made(last_part(path)) && record_has_file(storage, last_part(path)) &&
			strcmp(path, location_of(relation)) != 0)
			open_recorded_files(relation);
	}
	if (recorded != NIL && (listing.files == NIL || !try_reading(open_first_file, &listing)))
		ereport(
			WARNING,
			errmsg("zoned table \"%s\" gives up its recorded files, since they are not in \"%s\"",
				   RelationGetRelationName(relation),
				   table_options(RelationGetRelid(relation)).file),
			errdetail("It will read whatever is put there."),
			errhint("To keep the record, move the files before you change the option."));
}

/* The new files were made from the rows that this transaction sees, so it must see them all. */
static void
check_all_were_seen(const Storage *storage, List *recorded)
{
	ListCell *cell;

	foreach(cell, recorded)
		if (IsolationUsesXactSnapshot() &&
			record_has_changed(storage, ((FileEntry *) lfirst(cell))->name,
							   GetTransactionSnapshot()))
			ereport(
				ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("could not serialize access due to concurrent update"),
				errdetail("Table %s has got a file since this transaction began.", storage->table));
}

/*
 * If the recorded files have been moved there, nothing changes.  Otherwise the table starts afresh.
 * It gets a new tag, so that its old files are read like any others if they do arrive later.
 */
void
follow_new_location(Relation relation)
{
	Storage *storage = table_record(relation, SnapshotSelf);
	List *recorded = record_read(storage);
	ListCell *cell;

	if (recorded != NIL && try_reading(open_recorded_files, relation))
		return;
	check_all_were_seen(storage, recorded);
	check_none_has_moved(relation, recorded);
	foreach(cell, recorded)
		(void) record_remove(storage, ((FileEntry *) lfirst(cell))->name);
	if (is_claimed(relation))
		record_set_claim(storage, 0);
	else
		record_drop_claim(storage);
	storage_raise_barrier(storage, false);
	if (is_claimed(relation))
		record_present_files(relation, false);
}
