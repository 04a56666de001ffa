/*
 * ledger.c
 *	  The files that this database has offloaded, and since when it has not needed them.
 *
 * An offloaded file must outlast its table, since a backup or a standby may still want it.  So we
 * need a record that outlasts the table too.  That is the extension's table _zoned.objects.  It has
 * the shape of a storage, so that we can read and write it in the same way.  An item's "file" is
 * the OID of a table, and its "number" a hash of the file's name.
 *
 * pg_dump leaves it out, so a restored dump owns nothing.  Other copies have it, but find another
 * database's identity in each entry.
 */
#include "postgres.h"

#include "compat.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "format/segment.h"
#include "store/identity.h"
#include "store/ledger.h"
#include "store/location.h"
#include "store/storage_writer.h"

/* The data of an item.  The location follows. */
typedef struct EntryHeader
{
	uint64 owner;
	int64 released_at;
	uint64 is_abandoned;
} EntryHeader;

Storage *
ledger_open(void)
{
	Storage *ledger = palloc(sizeof(Storage));

	*ledger = (Storage){get_relname_relid("objects", private_schema()), PRIVATE_SCHEMA ".objects"};

	/* Until ALTER EXTENSION has moved it, it is where version 1.1 had it. */
	if (!OidIsValid(ledger->oid))
		ledger->oid = get_relname_relid("_zoned_objects", extension_schema());
	if (!OidIsValid(ledger->oid))
		return NULL;
	LockRelationOid(ledger->oid, AccessShareLock);
	return ledger;
}

bool
ledger_is_empty(void)
{
	Storage *ledger = ledger_open();

	return ledger == NULL || storage_is_empty(ledger);
}

/* If the extension is dropped and made again, the new ledger must not take old files for strays. */
uint64
ledger_owner(const Storage *ledger)
{
	return checksum(&ledger->oid, sizeof(ledger->oid), object_owner_identity());
}

static int64
name_key(const char *location)
{
	return (int64) checksum(last_part(location), strlen(last_part(location)), 0);
}

static List *
read_entries(ItemScan *scan, const SnapshotData *dirty)
{
	List *entries = NIL;

	while (items_next(scan))
	{
		LedgerEntry *entry = palloc(sizeof(LedgerEntry));
		EntryHeader header;

		if (scan->item.len <= sizeof(header) ||
			memchr(scan->item.data + sizeof(header), '/',
				   strnlen(scan->item.data + sizeof(header), scan->item.len - sizeof(header))) ==
				NULL)
			report_storage_damage(scan->storage, "An entry is invalid.");
		memcpy(&header, scan->item.data, sizeof(header));
		*entry = (LedgerEntry){
			(Oid) scan->item.file,
			pnstrdup(scan->item.data + sizeof(header), scan->item.len - sizeof(header)),
			header.owner,
			header.released_at,
			header.is_abandoned != 0,
			TransactionIdIsValid(dirty->xmin) || TransactionIdIsValid(dirty->xmax) ||
				TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetXmin(scan->tuple->t_data)),
			scan->tuple->t_self};
		entries = lappend(entries, entry);
	}
	items_end(scan);
	return entries;
}

List *
ledger_read(const Storage *ledger, Oid storage)
{
	SnapshotData dirty;
	ItemScan scan;

	InitDirtySnapshot(dirty);
	if (OidIsValid(storage))
		items_of_file(&scan, ledger, &dirty, ITEM_COPY, storage, PG_INT64_MIN, PG_INT64_MAX);
	else
		items_of_kinds(&scan, ledger, &dirty, ITEM_COPY, ITEM_COPY);
	return read_entries(&scan, &dirty);
}

LedgerEntry *
ledger_find(const Storage *ledger, Oid storage, const char *location)
{
	SnapshotData dirty;
	ItemScan scan;
	List *entries;

	InitDirtySnapshot(dirty);
	items_of_file(&scan, ledger, &dirty, ITEM_COPY, storage, name_key(location),
				  name_key(location));
	entries = read_entries(&scan, &dirty);
	return entries != NIL ? linitial(entries) : NULL;
}

void
ledger_add(const Storage *ledger, const LedgerEntry *entry)
{
	EntryHeader header = {entry->owner, entry->released_at, entry->is_abandoned};
	StringInfo data = makeStringInfo();

	appendBinaryStringInfo(data, (char *) &header, sizeof(header));
	appendStringInfoString(data, entry->location);
	storage_insert_now(
		ledger,
		&(StorageItem){ITEM_COPY, entry->storage, name_key(entry->location), data->data, data->len},
		GetCurrentCommandId(true));
}

static bool
delete_entry(const Storage *ledger, LedgerEntry *entry)
{
	/* This very command may have added it. */
	if (entry->is_in_doubt)
		CommandCounterIncrement();
	return storage_delete(ledger, &entry->row, GetCurrentCommandId(true), false);
}

void
ledger_remove(const Storage *ledger, LedgerEntry *entry)
{
	(void) delete_entry(ledger, entry);
}

void
ledger_update(const Storage *ledger, LedgerEntry *entry)
{
	if (delete_entry(ledger, entry))
		ledger_add(ledger, entry);
}

void
ledger_release(const Storage *ledger, LedgerEntry *entry)
{
	if (entry->released_at != 0)
		return;
	entry->released_at = GetCurrentTimestamp();
	entry->is_abandoned = entry->owner == ledger_owner(ledger);
	ledger_update(ledger, entry);
}

void
ledger_note_use(const Storage *ledger, Oid storage, const char *location)
{
	LedgerEntry *entry = ledger_find(ledger, storage, location);

	if (entry == NULL)
		ledger_add(ledger, &(LedgerEntry){storage, location});
	else if (entry->released_at != 0)
	{
		entry->released_at = 0;
		entry->is_abandoned = false;
		ledger_update(ledger, entry);
	}
}

void
release_object(Oid storage, const char *location)
{
	Storage *ledger = ledger_open();
	LedgerEntry *entry = ledger != NULL ? ledger_find(ledger, storage, location) : NULL;

	if (entry == NULL)
		return;
	entry->released_at = 0;
	ledger_release(ledger, entry);
}

void
release_all_objects(Oid storage)
{
	Storage *ledger = ledger_open();
	ListCell *cell;

	foreach(cell, ledger != NULL ? ledger_read(ledger, storage) : NIL)
		ledger_release(ledger, lfirst(cell));
}
