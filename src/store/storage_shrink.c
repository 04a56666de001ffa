/*
 * storage_shrink.c
 *	  Takes the bytes of offloaded files out of a storage.
 *
 * Deleting their parts would free no disk, since the parts that stay are spread among them.  So if
 * we can have the storage to ourselves, we copy what stays to a new heap, as VACUUM FULL would.
 * That is little, and the old heap goes at commit.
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
#include "commands/tablecmds.h"
#include "miscadmin.h"
#include "storage/latch.h"
#include "storage/lmgr.h"
#include "storage/predicate.h"
#include "storage/procarray.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/wait_event.h"

#include "store/offload_item.h"
#include "store/storage_shrink.h"
#include "store/storage_writer.h"

/* We do not queue for the lock, since new readers would have to wait behind us. */
#define LOCK_ATTEMPTS 100
#define LOCK_PAUSE_MS 20

typedef struct Rewriting
{
	const Storage *storage;
	Snapshot history;
	RewriteState state;
	List *offloaded; /* of StoredFile, by id */
} Rewriting;

static bool
lock_out_readers(const Storage *storage)
{
	for (int i = 0; i < LOCK_ATTEMPTS; i++)
	{
		if (ConditionalLockRelationOid(storage->oid, AccessExclusiveLock))
			return true;
		(void) WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, LOCK_PAUSE_MS,
						 PG_WAIT_EXTENSION);
		ResetLatch(MyLatch);
		CHECK_FOR_INTERRUPTS();
	}
	return false;
}

static int
compare_id(const void *id, const void *cell)
{
	int64 other = ((StoredFile *) lfirst((const ListCell *) cell))->id;

	return (*(const int64 *) id > other) - (*(const int64 *) id < other);
}

/* NULL unless the file is one of those being offloaded. */
static const Offloaded *
new_place_of(const Rewriting *rewriting, int64 id)
{
	const ListCell *cell = bsearch(&id, rewriting->offloaded->elements,
								   list_length(rewriting->offloaded), sizeof(ListCell), compare_id);

	return cell != NULL ? ((StoredFile *) lfirst(cell))->offloaded : NULL;
}

static void
copy_item(const Rewriting *rewriting, const ItemScan *scan)
{
	HeapTuple copy = heap_copytuple(scan->tuple);

	rewrite_heap_tuple(rewriting->state, scan->tuple, copy);
	heap_freetuple(copy);
}

static void
copy_parts(const Rewriting *rewriting, int64 file, Range parts)
{
	ItemScan scan;

	items_of_file(&scan, rewriting->storage, rewriting->history, ITEM_PART, file,
				  (int64) parts.start, (int64) parts.end - 1);
	while (items_next(&scan))
		copy_item(rewriting, &scan);
	items_end(&scan);
}

/*
 * Each file has a footer, and one that was recalled may still have the item of an earlier offload.
 */
static void
copy_items(const Rewriting *rewriting)
{
	int64 latest = PG_INT64_MIN;
	ItemScan scan;

	items_of_kinds(&scan, rewriting->storage, rewriting->history, ITEM_BARRIER, ITEM_PART - 1);
	while (items_next(&scan))
	{
		const Offloaded *offloaded = new_place_of(rewriting, scan.item.file);

		if (scan.item.kind != ITEM_COPY || offloaded == NULL)
			copy_item(rewriting, &scan);
		if (scan.item.kind != ITEM_FOOTER || scan.item.file == latest)
			continue;
		latest = scan.item.file;
		if (offloaded == NULL)
			copy_parts(rewriting, latest, (Range){0, PG_INT64_MAX});
		for (int i = 0; offloaded != NULL && i < offloaded->nkept; i++)
			copy_parts(rewriting, latest, offloaded->kept[i]);
	}
	items_end(&scan);
}

/* It freezes no row, so the heap keeps its oldest transactions. */
static void
rewrite_storage(const Storage *storage, List *offloaded)
{
	Relation old = storage_open(storage, NoLock);
	FormData_pg_class form = *RelationGetForm(old);
	Oid new_oid = make_new_heap(storage->oid, form.reltablespace, form.relam, form.relpersistence,
								AccessExclusiveLock);
	Relation new = table_open(new_oid, AccessExclusiveLock);
	Rewriting rewriting = {storage, storage_whole_history(storage), .offloaded = offloaded};

	CheckTableNotInUse(old, "zoned_offload()");
	if (OidIsValid(form.reltoastrelid))
		LockRelationOid(form.reltoastrelid, AccessExclusiveLock);
	TransferPredicateLocksToHeapRelation(old);
	rewriting.state = begin_heap_rewrite(old, new, GetOldestNonRemovableTransactionId(old),
										 form.relfrozenxid, form.relminmxid);
	copy_items(&rewriting);
	end_heap_rewrite(rewriting.state);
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
storage_give_up_bytes(const Storage *storage, List *files)
{
	bool is_alone = lock_out_readers(storage);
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
