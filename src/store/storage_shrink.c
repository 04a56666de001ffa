/*
 * storage_shrink.c
 *	  Takes the bytes of offloaded files out of an archive.
 *
 * Deleting their parts would free no disk, since the parts that stay are spread among them.  So if
 * we can have the table to ourselves, we copy what stays to a new file, as VACUUM FULL of the TOAST
 * relation would.  That is little, and the old file goes at commit.  The heap is not touched.
 *
 * Every row that is copied keeps its transactions, so old snapshots see what they saw.  But they no
 * longer find the parts.  So we freeze the items that say where those have gone.  The bytes are the
 * same there, and no snapshot can tell the difference.
 */
#include "postgres.h"

#include "compat.h"

#include "access/heapam.h"
#include "access/multixact.h"
#include "access/rewriteheap.h"
#include "access/table.h"
#include "access/xact.h"
#include "commands/cluster.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "storage/latch.h"
#include "storage/lmgr.h"
#include "storage/procarray.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/wait_event.h"

#include "store/item_copy.h"
#include "store/offload_item.h"
#include "store/patch.h"
#include "store/storage_shrink.h"
#include "store/storage_writer.h"
#include "store/toast_keys.h"

/* We do not queue for the lock, since new readers would have to wait behind us. */
#define LOCK_ATTEMPTS 100
#define LOCK_PAUSE_MS 20

typedef struct Rewriting
{
	Relation old;
	List *offloaded; /* of StoredFile, by id */
	TransactionId horizon;
	TransactionId unseen; /* the latest whose deletions we have made final */
	RewriteState state;
} Rewriting;

static bool
lock_out_readers(const Storage *storage)
{
	for (int i = 0; i < LOCK_ATTEMPTS; i++)
	{
		if (ConditionalLockRelationOid(storage->archive_of, AccessExclusiveLock))
			return true;
		(void) WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, LOCK_PAUSE_MS,
						 PG_WAIT_EXTENSION);
		ResetLatch(MyLatch);
		CHECK_FOR_INTERRUPTS();
	}
	return false;
}

static int
compare_files(const void *a, const void *b)
{
	int64 x = ((StoredFile *) lfirst((const ListCell *) a))->id;
	int64 y = ((StoredFile *) lfirst((const ListCell *) b))->id;

	return (x > y) - (x < y);
}

/* Is it a part that is to lie only outside, or the item of an earlier offload of such a file? */
static bool
is_given_up(const Rewriting *rewriting, IndexScanDesc scan)
{
	Datum key[2];
	StorageItem item;
	const ListCell *cell;

	index_deform_tuple(scan->xs_itup, scan->xs_itupdesc, key, (bool[2]){0});
	if (!item_of_toast_key(make_toast_key(DatumGetObjectId(key[0]), DatumGetInt32(key[1])),
						   &item) ||
		(item.kind != ITEM_PART && item.kind != ITEM_COPY))
		return false;
	cell = bsearch(&(ListCell){&(StoredFile){.id = item.file}}, rewriting->offloaded->elements,
				   list_length(rewriting->offloaded), sizeof(ListCell), compare_files);
	return cell != NULL &&
		   (item.kind == ITEM_COPY || !keeps_parts(((StoredFile *) lfirst(cell))->offloaded,
												   (Range){item.number, item.number + 1}));
}

static void
copy_row(Rewriting *rewriting, BufferHeapTupleTableSlot *slot)
{
	HeapTuple row = slot->base.tuple;

	if (!is_left_behind(row, slot->buffer, rewriting->horizon, &rewriting->unseen))
	{
		HeapTuple copy = heap_copytuple(row);

		rewrite_heap_tuple(rewriting->state, row, copy);
		heap_freetuple(copy);
	}
}

/* The key tells which rows stay, so we read no page of the others.  Hot rows' values stay too. */
static void
copy_rows(Rewriting *rewriting)
{
	Relation index = index_open(primary_key_index(rewriting->old), AccessExclusiveLock);
	TupleTableSlot *slot = table_slot_create(rewriting->old, NULL);
	IndexScanDesc scan = begin_whole_index_scan(rewriting->old, index, SnapshotAny);

	scan->xs_want_itup = true;
	index_rescan(scan, NULL, 0, NULL, 0);
	while (index_getnext_tid(scan, ForwardScanDirection) != NULL)
	{
		CHECK_FOR_INTERRUPTS();
		if (!is_given_up(rewriting, scan) && index_fetch_heap(scan, slot))
			copy_row(rewriting, (BufferHeapTupleTableSlot *) slot);
	}
	index_endscan(scan);
	ExecDropSingleTupleTableSlot(slot);
	index_close(index, NoLock);
}

/*
 * It freezes no row, so the relation keeps its oldest transactions.  A standby may have snapshots
 * that need the dead rows which we leave behind, and must cancel those as it would for a VACUUM.
 */
static void
rewrite_storage(const Storage *storage, List *files)
{
	Relation old = storage_open(storage, AccessExclusiveLock);
	FormData_pg_class form = *RelationGetForm(old);
	Oid new_oid = make_new_heap(storage->oid, form.reltablespace, form.relam, form.relpersistence,
								AccessExclusiveLock);
	Relation new = table_open(new_oid, AccessExclusiveLock);
	Rewriting rewriting = {old, list_copy(files), GetOldestNonRemovableTransactionId(old)};

	qsort(rewriting.offloaded->elements, list_length(files), sizeof(ListCell), compare_files);
	rewriting.state =
		begin_heap_rewrite(old, new, rewriting.horizon, form.relfrozenxid, form.relminmxid);
	copy_rows(&rewriting);
	end_heap_rewrite(rewriting.state);
	cancel_standby_snapshots(old, rewriting.unseen);
	table_close(new, NoLock);
	table_close(old, NoLock);
	finish_heap_swap(storage->oid, new_oid, false, false, false, true, form.relfrozenxid,
					 form.relminmxid, form.relpersistence);
	CommandCounterIncrement();
}

static void
delete_parts(const Storage *storage, const StoredFile *file)
{
	const Offloaded *offloaded = file->offloaded;

	for (int i = 0; i <= offloaded->nkept; i++)
	{
		ItemScan scan;

		items_of_file(&scan, storage, SnapshotSelf, ITEM_PART, file->id,
					  i > 0 ? (int64) offloaded->kept[i - 1].end : 0,
					  i < offloaded->nkept ? (int64) offloaded->kept[i].start - 1 : PG_INT64_MAX);
		while (items_next(&scan))
			(void) storage_delete(storage, &scan.tuple->t_self, GetCurrentCommandId(true), true);
		items_end(&scan);
	}
}

bool
storage_give_up_bytes(const Storage *storage, List *files, bool may_lock)
{
	bool is_alone = may_lock && lock_out_readers(storage);
	ListCell *cell;

	Assert(files != NIL);
	if (is_alone)
		rewrite_storage(storage, files);
	foreach(cell, files)
	{
		const StoredFile *file = lfirst(cell);
		StorageItem item = offload_item_create(file->id, file->offloaded);

		if (is_alone)
			storage_insert_frozen(storage, &item);
		else
		{
			storage_insert_now(storage, &item, GetCurrentCommandId(true));
			delete_parts(storage, file);
		}
	}
	CommandCounterIncrement();
	return is_alone;
}
