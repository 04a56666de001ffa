/*
 * storage_writer.c
 *	  Adds items to a stored table's storage, and removes them.
 *
 * Items are hidden from logical decoding.  A publication FOR ALL TABLES includes every storage, and
 *a subscriber that lacks such a table would stop at its first row.  Inserts have a flag for that,
 *and deletions are not sent because a storage has no replica identity.
 *
 * A statement's rows may have to be written out early, because one of its triggers reads the table.
 * If the trigger has begun a subtransaction, as an EXCEPTION clause does, the items become part of
 * that one, and would be lost if it were rolled back.  So we keep copies of them, to write again.
 */
#include "postgres.h"

#include "compat.h"

#include "access/heapam.h"
#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "store/storage_writer.h"

/* After so many, a write is taken for a long one.  Those may extend the storage too far. */
#define BULK_ITEMS 2048

/* The copy of an item that was written by an inner subtransaction. */
typedef struct Copy
{
	StorageItem item;
	TransactionId xid;
} Copy;

struct StorageWriter
{
	const Storage *storage;
	MemoryContext memory;
	TransactionId xid;
	CommandId command;
	int64 items;		  /* written so far */
	BulkInsertState bulk; /* keeps a long write from filling shared buffers */
	List *copies;
	bool is_first;
};

static void
fill_slot(TupleTableSlot *slot, const StorageItem *item)
{
	bytea *data = palloc(VARHDRSZ + item->len);

	SET_VARSIZE(data, VARHDRSZ + item->len);
	if (item->len > 0)
		memcpy(VARDATA(data), item->data, item->len);
	ExecClearTuple(slot);
	slot->tts_values[ITEM_KIND - 1] = CharGetDatum(item->kind);
	slot->tts_values[ITEM_FILE - 1] = Int64GetDatum(item->file);
	slot->tts_values[ITEM_NUMBER - 1] = Int64GetDatum(item->number);
	slot->tts_values[ITEM_DATA - 1] = PointerGetDatum(data);
	memset(slot->tts_isnull, false, ITEM_COLUMNS);
	ExecStoreVirtualTuple(slot);
}

static void
insert_items(StorageWriter *writer, const StorageItem *items, int count)
{
	Relation heap = storage_open(writer->storage, RowExclusiveLock);
	EState *estate = CreateExecutorState();
	MemoryContext caller = MemoryContextSwitchTo(estate->es_query_cxt);
	TupleTableSlot *slot = MakeSingleTupleTableSlot(RelationGetDescr(heap), &TTSOpsVirtual);
	ResultRelInfo *target = makeNode(ResultRelInfo);
	BulkInsertState bulk = count > 1 ? writer->bulk : NULL;

	InitResultRelInfo(target, heap, 0, NULL, 0);
	ExecOpenIndices(target, false);
	for (int i = 0; i < count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		MemoryContextSwitchTo(GetPerTupleMemoryContext(estate));
		fill_slot(slot, &items[i]);
		table_tuple_insert(heap, slot, writer->command, TABLE_INSERT_NO_LOGICAL, bulk);
		(void) insert_index_entries(target, slot, estate);
		ResetPerTupleExprContext(estate);
	}
	if (bulk != NULL)
		ReleaseBulkInsertStatePin(bulk);
	ExecCloseIndices(target);
	ExecDropSingleTupleTableSlot(slot);
	MemoryContextSwitchTo(caller);
	FreeExecutorState(estate);
	table_close(heap, NoLock);
}

static void
keep_copy(StorageWriter *writer, const StorageItem *item)
{
	MemoryContext caller = MemoryContextSwitchTo(writer->memory);
	Copy *copy = palloc(sizeof(Copy) + item->len);

	*copy = (Copy){*item, GetCurrentTransactionId()};
	copy->item.data = memcpy(copy + 1, item->data, item->len);
	writer->copies = lappend(writer->copies, copy);
	MemoryContextSwitchTo(caller);
}

void
storage_insert(StorageWriter *writer, const StorageItem *items, int count)
{
	bool is_inner = GetCurrentTransactionId() != writer->xid;

	Assert(storage_writer_is_alive(writer));
	writer->items += count;
	if (writer->items > BULK_ITEMS && writer->bulk == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(writer->memory);

		writer->bulk = GetBulkInsertState();
		MemoryContextSwitchTo(caller);
	}
	if (!is_inner)
		insert_items(writer, items, count);

	/* One at a time, so that an error cannot leave the bulk state holding a buffer. */
	for (int i = 0; is_inner && i < count; i++)
	{
		keep_copy(writer, &items[i]);
		insert_items(writer, &items[i], 1);
	}
}

void
storage_writer_recover(StorageWriter *writer)
{
	ListCell *cell;

	foreach(cell, writer->copies)
	{
		Copy *copy = lfirst(cell);

		if (TransactionIdIsCurrentTransactionId(copy->xid))
			continue;
		copy->xid = GetCurrentTransactionId();
		insert_items(writer, &copy->item, 1);
	}

	/* Back in our own subtransaction, the items share its fate. */
	if (writer->copies != NIL && GetCurrentTransactionId() == writer->xid)
	{
		list_free_deep(writer->copies);
		writer->copies = NIL;
	}
}

bool
storage_writer_is_first(const StorageWriter *writer)
{
	return writer->is_first;
}

bool
storage_writer_is_alive(const StorageWriter *writer)
{
	return TransactionIdIsCurrentTransactionId(writer->xid);
}

/* Even one that another transaction has yet to commit counts. */
static bool
has_version(const Storage *storage)
{
	SnapshotData dirty;
	ItemScan scan;
	bool found;

	InitDirtySnapshot(dirty);
	items_of_kinds(&scan, storage, &dirty, ITEM_VERSION, ITEM_VERSION);
	found = items_next(&scan);
	items_end(&scan);
	return found;
}

/*
 * The first writer adds the version, so that a new storage is empty and a dump's rows can be
 * loaded into it.  Two must not both try, or one would wait for the other's commit.  The lock is
 * on a page that stands for the item, and is held only for this moment.
 */
static void
record_version(StorageWriter *writer, Relation heap)
{
	if (has_version(writer->storage))
		return;
	LockPage(heap, 0, ExclusiveLock);
	writer->is_first = !has_version(writer->storage);
	if (writer->is_first)
		insert_items(writer, &(StorageItem){ITEM_VERSION, .number = STORAGE_VERSION}, 1);
	UnlockPage(heap, 0, ExclusiveLock);
}

StorageWriter *
storage_writer_create(const Storage *storage, CommandId command)
{
	StorageWriter *writer = palloc(sizeof(StorageWriter));
	Relation heap = storage_open(storage, RowExclusiveLock);

	if (!storage_has_key(heap))
		report_storage_damage(storage,
							  "It lacks its primary key, as it does until a restore is complete.");
	*writer = (StorageWriter){storage, CurrentMemoryContext, GetCurrentTransactionId(), command};
	record_version(writer, heap);
	table_close(heap, NoLock);
	return writer;
}

static void
delete_items(const Storage *storage, ItemKind kind, int64 file)
{
	ItemScan scan;

	LockRelationOid(storage->oid, RowExclusiveLock);
	items_of_file(&scan, storage, SnapshotSelf, kind, file, PG_INT64_MIN, PG_INT64_MAX);
	while (items_next(&scan))
		simple_heap_delete(scan.heap, &scan.tuple->t_self);
	items_end(&scan);
}

void
storage_delete_file(const Storage *storage, int64 file)
{
	delete_items(storage, ITEM_ENTRY, file);
	delete_items(storage, ITEM_FOOTER, file);
	delete_items(storage, ITEM_PART, file);
}

/* A snapshot that sees the new barrier sees the old one too, so one is enough. */
void
storage_raise_barrier(const Storage *storage)
{
	/* Nothing has ever been in it, and it must stay empty for a dump's rows to be loaded. */
	if (!has_version(storage))
		return;
	delete_items(storage, ITEM_BARRIER, 0);
	storage_insert(storage_writer_create(storage, GetCurrentCommandId(true)),
				   &(StorageItem){ITEM_BARRIER}, 1);
	CommandCounterIncrement();
}
