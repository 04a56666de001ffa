/*
 * storage_writer.c
 *	  Adds items to a storage, and removes them.
 *
 * Items are hidden from logical decoding.  A publication FOR ALL TABLES includes every record, and
 * a subscriber that lacks such a table would stop at its first row.  Inserts have a flag for that,
 * and deletions are not sent because a record has no replica identity.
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
#include "storage/bufmgr.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "store/patch.h"
#include "store/storage_writer.h"
#include "store/toast_keys.h"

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
	int options;
	bool freezes_late; /* only once a row is in the index, lest a failure leave it alive and lost */
	int64 items;	   /* written so far */
	BulkInsertState bulk; /* keeps a long write from filling shared buffers */
	List *copies;
	ItemPointerData latest; /* in an archive, the row that was inserted last */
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

/* It has a second index during REINDEX CONCURRENTLY. */
void
index_toast_row(Relation toast, HeapTuple row)
{
	List *indexes = RelationGetIndexList(toast);
	Datum values[3];
	bool nulls[3];
	ListCell *cell;

	heap_deform_tuple(row, RelationGetDescr(toast), values, nulls);
	foreach(cell, indexes)
	{
		Relation index = index_open(lfirst_oid(cell), RowExclusiveLock);

		/* Our own locks keep keys apart.  A check would wait for one who deletes an old item. */
		if (index->rd_index->indisready)
			(void) index_insert(index, values, nulls, &row->t_self, toast, UNIQUE_CHECK_NO, false,
								NULL);
		index_close(index, NoLock);
	}
	list_free(indexes);
}

static void
freeze_row(Relation toast, ItemPointer place)
{
	Buffer buffer = lock_page_of(toast, place);
	HeapTupleHeaderData header;
	Patch patch = edit_header(buffer, place, &header);

	HeapTupleHeaderSetXminFrozen(&header);
	apply_patches(toast, &patch, 1);
	UnlockReleaseBuffer(buffer);
}

static void
insert_toast_row(StorageWriter *writer, Relation toast, const StorageItem *item,
				 BulkInsertState bulk)
{
	ToastKey key = toast_key(item->kind, item->file, item->number);
	bytea *data = palloc(VARHDRSZ + item->len);
	HeapTuple row;

	SET_VARSIZE(data, VARHDRSZ + item->len);
	if (item->len > 0)
		memcpy(VARDATA(data), item->data, item->len);
	row = heap_form_tuple(RelationGetDescr(toast),
						  (Datum[]){ObjectIdGetDatum(chunk_id_of(key)),
									Int32GetDatum(chunk_seq_of(key)), PointerGetDatum(data)},
						  (bool[3]){0});
	heap_insert(toast, row, writer->command, HEAP_INSERT_NO_LOGICAL | writer->options, bulk);
	index_toast_row(toast, row);
	if (writer->freezes_late)
		freeze_row(toast, &row->t_self);
	writer->latest = row->t_self;
	heap_freetuple(row);
	pfree(data);
}

static void
insert_toast_items(StorageWriter *writer, const StorageItem *items, int count)
{
	Relation toast = storage_open(writer->storage, RowExclusiveLock);
	BulkInsertState bulk = count > 1 ? writer->bulk : NULL;

	for (const StorageItem *item = items; item < items + count; item++)
	{
		CHECK_FOR_INTERRUPTS();
		if (!may_be_long(item->kind))
			insert_toast_row(writer, toast, item, bulk);
		for (size_t done = 0; may_be_long(item->kind) && done <= item->len; done += PART_BYTES)
			insert_toast_row(writer, toast,
							 &(StorageItem){item->kind, item->file, (int64) (done / PART_BYTES),
											item->data + done, Min(item->len - done, PART_BYTES)},
							 bulk);
	}
	if (bulk != NULL)
		ReleaseBulkInsertStatePin(bulk);
	table_close(toast, NoLock);
}

static void
insert_table_items(StorageWriter *writer, const StorageItem *items, int count)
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
		table_tuple_insert(heap, slot, writer->command, TABLE_INSERT_NO_LOGICAL | writer->options,
						   bulk);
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
insert_items(StorageWriter *writer, const StorageItem *items, int count)
{
	(is_archive(writer->storage) ? insert_toast_items : insert_table_items)(writer, items, count);
}

ItemPointerData
storage_insert_now(const Storage *storage, const StorageItem *item, CommandId command)
{
	StorageWriter writer = {.storage = storage, .command = command};

	insert_items(&writer, item, 1);
	return writer.latest;
}

ItemPointerData
storage_insert_frozen(const Storage *storage, const StorageItem *item)
{
	StorageWriter writer = {
		.storage = storage, .command = GetCurrentCommandId(true), .freezes_late = true};

	Assert(is_archive(storage));
	insert_items(&writer, item, 1);
	return writer.latest;
}

StorageWriter *
storage_frozen_writer(const Storage *storage)
{
	StorageWriter *writer = storage_writer_create(storage, GetCurrentCommandId(true));

	writer->options = TABLE_INSERT_FROZEN;
	return writer;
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

	Assert(TransactionIdIsCurrentTransactionId(writer->xid));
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
 * The first writer adds the version, so that a new storage is empty and a dump's rows can be loaded
 * into it.  Two must not both try, or one would wait for the other's commit.  If it rolls back, the
 * next writer adds the version.
 */
static void
record_version(StorageWriter *writer)
{
	if (has_version(writer->storage))
		return;
	storage_lock(writer->storage, STORAGE_MUTEX, ExclusiveLock);
	if (!has_version(writer->storage))
		insert_items(writer, &(StorageItem){ITEM_VERSION, .number = STORAGE_VERSION}, 1);
	storage_unlock(writer->storage, STORAGE_MUTEX, ExclusiveLock);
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
	if (!is_archive(storage))
		record_version(writer);
	table_close(heap, NoLock);
	return writer;
}

const Storage *
storage_of_writer(const StorageWriter *writer)
{
	return writer->storage;
}

bool
storage_delete(const Storage *storage, ItemPointer item, CommandId command, bool wait)
{
	Relation heap = storage_open(storage, RowExclusiveLock);
	TM_FailureData failure;
	TM_Result result = table_tuple_delete(heap, item, command, SnapshotSelf, InvalidSnapshot, wait,
										  &failure, false);

	table_close(heap, NoLock);
	return result == TM_Ok;
}

bool
storage_delete_items(const Storage *storage, ItemKind kind, int64 file, CommandId command,
					 bool wait)
{
	bool any = false;
	ItemScan scan;

	items_of_file(&scan, storage, SnapshotSelf, kind, file, PG_INT64_MIN, PG_INT64_MAX);
	scan.shows_pieces = true;
	while (items_next(&scan))
		any |= storage_delete(storage, &scan.tuple->t_self, command, wait);
	items_end(&scan);
	return any;
}

/* Whoever sees the new barrier sees the old one too, if we do.  So one is enough. */
void
storage_raise_barrier(const Storage *storage, bool even_if_new)
{
	if (!even_if_new && storage_is_empty(storage))
		return;
	if (IsolationUsesXactSnapshot())
		storage_check_snapshot(&(Storage){storage->oid, storage->table, GetTransactionSnapshot(),
										  .archive_of = storage->archive_of});
	(void) storage_delete_items(storage, ITEM_BARRIER, 0, GetCurrentCommandId(true), true);
	storage_insert_now(storage, &(StorageItem){ITEM_BARRIER}, GetCurrentCommandId(true));
	CommandCounterIncrement();
}
