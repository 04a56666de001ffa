/*
 * objects.c
 *	  Decides which offloaded files are this database's, and which of those can go.
 *
 * A file is deleted only if the ledger and the tables agree.  The ledger must say that it is ours,
 * and has not been needed for long enough.  And no storage may name it, for any snapshot that is
 * still alive: a dump that is restored with triggers off makes a table that the ledger has never
 * heard of.
 *
 * We look at the files first, then at the ledger, and at the tables last.  An offload goes in the
 * opposite order, so we cannot take a file that is being written for a stray.
 */
#include "postgres.h"

#include "compat.h"

#include "access/table.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/hsearch.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "catalog/archives.h"
#include "catalog/declaration.h"
#include "catalog/table.h"
#include "commands/objects.h"
#include "s3/fetch.h"
#include "s3/url.h"
#include "store/ledger.h"
#include "store/location.h"
#include "store/offload_item.h"

/* Longer than the name of any offloaded file. */
#define NAME_BYTES 80

/* All that we know of one file. */
typedef struct Object
{
	char name[NAME_BYTES];
	const FileEntry *file;
	List *entries; /* of LedgerEntry */
	List *users;   /* the storage_identity() of each table that names it */
} Object;

static Object *
find_object(HTAB *objects, const char *location)
{
	return strlen(last_part(location)) < NAME_BYTES
			   ? hash_search(objects, last_part(location), HASH_FIND, NULL)
			   : NULL;
}

/* The locations that a storage has for its files. */
static List *
locations_in(const Storage *storage, Snapshot snapshot)
{
	List *locations = NIL;
	ItemScan scan;

	items_of_kinds(&scan, storage, snapshot, ITEM_COPY, ITEM_COPY);
	while (items_next(&scan))
		locations = lappend(locations, unconstify(char *, offload_item_read(&scan)->location));
	items_end(&scan);
	return locations;
}

/* We let go of each lock, since there may be more tables than there is room for locks. */
static void
note_user(HTAB *objects, Oid table)
{
	Relation relation = get_rel_persistence(table) != RELPERSISTENCE_TEMP
							? try_table_open(table, AccessShareLock)
							: NULL;
	Storage *storage;
	ListCell *cell;

	if (relation == NULL)
		return;

	/* It may have been restored while we waited. */
	storage = has_zoned_files(table) ? table_storage(relation, NULL) : NULL;
	foreach(cell, storage != NULL ? locations_in(storage, storage_whole_history(storage)) : NIL)
	{
		Object *object = find_object(objects, lfirst(cell));

		if (object != NULL)
			object->users = list_append_unique_oid(object->users, storage_identity(storage));
	}
	table_close(relation, AccessShareLock);
}

static HTAB *
survey_objects(List *files, const Storage *ledger)
{
	HTAB *objects = hash_create("zoned objects", list_length(files),
								&(HASHCTL){.keysize = NAME_BYTES,
										   .entrysize = sizeof(Object),
										   .hcxt = CurrentMemoryContext},
								HASH_ELEM | HASH_STRINGS | HASH_CONTEXT);
	ListCell *cell;

	foreach(cell, files)
	{
		Object *object =
			hash_search(objects, last_part(((FileEntry *) lfirst(cell))->name), HASH_ENTER, NULL);

		object->file = lfirst(cell);
		object->entries = object->users = NIL;
	}
	foreach(cell, ledger_read(ledger, InvalidOid))
	{
		Object *object = find_object(objects, ((LedgerEntry *) lfirst(cell))->location);

		if (object != NULL)
			object->entries = lappend(object->entries, lfirst(cell));
	}

	/* Those of release 1.1 come first, since zoned_upgrade() may be moving their files. */
	foreach(cell, all_zoned_tables())
		if (is_stored_table(lfirst_oid(cell)))
			note_user(objects, lfirst_oid(cell));
	foreach(cell, all_archive_tables())
		note_user(objects, lfirst_oid(cell));
	return objects;
}

/* One that has no entry was never committed, and only its name says whose it is. */
static bool
is_ours(const Object *object, uint64 identity)
{
	uint64 maker;
	ListCell *cell;

	foreach(cell, object->entries)
		if (((LedgerEntry *) lfirst(cell))->owner == identity)
			return true;
	return object->entries == NIL && parse_object_name(object->name, &maker, &(TimestampTz){0}) &&
		   maker == identity;
}

/* Those were restored with triggers off.  We shall want to know when they are done with it. */
static void
enter_unknown_users(const Object *object, const Storage *ledger)
{
	ListCell *cell;

	foreach(cell, object->entries != NIL ? object->users : NIL)
		if (ledger_find(ledger, lfirst_oid(cell), object->file->name) == NULL)
			ledger_add(ledger, &(LedgerEntry){lfirst_oid(cell), object->file->name});
}

/*
 * For a file that no table names.  Returns zero if a transaction that may yet roll back has had to
 * do with it.  A release that we have missed, as while event triggers were off, counts from now.
 */
static TimestampTz
unneeded_since(const Object *object, const Storage *ledger)
{
	TimestampTz since;
	bool is_certain = true;
	ListCell *cell;

	(void) parse_object_name(object->name, &(uint64){0}, &since);
	foreach(cell, object->entries)
	{
		LedgerEntry *entry = lfirst(cell);

		is_certain &= !entry->is_in_doubt && entry->released_at != 0;
		since = Max(since, entry->released_at);
		if (!entry->is_in_doubt)
			ledger_release(ledger, entry);
	}
	return is_certain ? since : 0;
}

/* The commit that released it may have been asynchronous, and a crash must not undo that now. */
static void
remove_object(const Object *object, const Storage *ledger)
{
	ListCell *cell;

	foreach(cell, object->entries)
		ledger_remove(ledger, lfirst(cell));
	XLogFlush(XactLastRecEnd);
	store_of(object->file)->remove(object->file->location, object->file->role);

	/* Its rows may be ones that had to be erased, and the cache cannot erase a part of itself. */
	if (is_s3_url(object->file->location))
		remote_drop_cache();
}

static bool
is_released(const Object *object)
{
	ListCell *cell;

	foreach(cell, object->entries)
		if (((LedgerEntry *) lfirst(cell))->released_at == 0)
			return false;
	return true;
}

/* Someone may have copied a whole directory.  Returns NULL if this is the file that we wrote. */
static const char *
original_of(const Object *object)
{
	const char *original = NULL;
	char *directory;
	ListCell *cell;

	split_path(object->file->name, &directory, &(char *){NULL});
	foreach(cell, object->entries)
	{
		original = ((LedgerEntry *) lfirst(cell))->location;
		if (lies_in_directory(original, directory))
			return NULL;
	}
	return original;
}

/* Returns what to report, or NULL. */
static const char *
clean_up_object(const Object *object, const Storage *ledger, Interval *keep)
{
	const char *original = original_of(object);
	TimestampTz until;

	if (!is_ours(object, ledger_owner(ledger)))
		return object->users == NIL ? "kept: offloaded by another database" : NULL;
	if (original != NULL)
		return psprintf("kept: a copy of %s", original);
	if (object->users != NIL)
	{
		enter_unknown_users(object, ledger);
		return is_released(object)
				   ? "kept: a running transaction or another table may still read it"
				   : NULL;
	}
	until = unneeded_since(object, ledger);
	if (until == 0)
		return "kept: it may have been needed until just now";
	until = DatumGetTimestampTz(DirectFunctionCall2(
		timestamptz_pl_interval, TimestampTzGetDatum(until), IntervalPGetDatum(keep)));
	if (until > GetCurrentTimestamp())
		return psprintf("kept: until %s", timestamptz_to_str(until));
	remove_object(object, ledger);
	return "removed";
}

/* Cleanups and claims take turns, since each adds entries that the other might add too. */
static Storage *
lock_ledger(void)
{
	Storage *ledger = ledger_open();

	if (ledger != NULL)
		storage_lock(ledger, STORAGE_MUTEX, ExclusiveLock);
	return ledger;
}

void
clean_up_objects(List *files, Interval *keep, Cleanup *cleanup)
{
	Storage *ledger = files != NIL ? lock_ledger() : NULL;
	HTAB *objects;
	ListCell *cell;

	if (ledger == NULL)
		return;
	objects = survey_objects(files, ledger);
	foreach(cell, files)
	{
		const char *name = ((FileEntry *) lfirst(cell))->name;
		const char *action = clean_up_object(find_object(objects, name), ledger, keep);

		CHECK_FOR_INTERRUPTS();
		if (action != NULL)
			cleanup->report(cleanup, name, action);
	}
}

/* We also take over what the former owner had done with, since its tables may be gone. */
void
claim_objects(Relation relation)
{
	Storage *storage = table_storage(relation, NULL);
	Storage *ledger = lock_ledger();
	uint64 identity = ledger_owner(ledger);
	ListCell *cell;

	foreach(cell, locations_in(storage, SnapshotSelf))
		ledger_note_use(ledger, storage_identity(storage), lfirst(cell));
	CommandCounterIncrement();
	foreach(cell, ledger_read(ledger, InvalidOid))
	{
		LedgerEntry *entry = lfirst(cell);

		if (entry->owner == identity ||
			(entry->storage != storage_identity(storage) && !entry->is_abandoned))
			continue;
		require_write_role("claim the files of a zoned table");
		entry->owner = identity;
		ledger_update(ledger, entry);
	}
	CommandCounterIncrement();
}
