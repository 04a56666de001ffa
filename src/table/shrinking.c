/*
 * shrinking.c
 *	  Gives back the disk space of a stored table's heap and indexes, once most of it is empty.
 *
 * Archiving empties the front of the heap, and VACUUM can cut off only its end.  So the table gets
 * a new heap and new indexes, from heap_copy.c.  It keeps its TOAST relation, so the archive stays
 * where it is.
 *
 * But that relation may be largely empty too, if the archived rows had toasted values, or many
 * files have just been merged.  Then it is replaced as well.  The files' parts never change, so we
 * copy those while the table is in use, and only the small items under the lock.
 */
#include "postgres.h"

#include "compat.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/indexing.h"
#include "storage/bufmgr.h"
#include "storage/procarray.h"
#include "utils/fmgrprotos.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "catalog/archives.h"
#include "catalog/owner.h"
#include "store/file_list.h"
#include "store/item_copy.h"
#include "store/marking.h"
#include "store/offload_item.h"
#include "table/heap_copy.h"
#include "table/heap_sample.h"
#include "table/shrinking.h"

/* Somewhat less than half, so that a table which is half emptied each night keeps its heap. */
#define MOSTLY_EMPTY 0.45
#define LEAST_FREED_BLOCKS THRESHOLD("least_freed_blocks", 16)

/* A TOAST relation is replaced if the files take less than this share, and leave so many bytes. */
#define SPARSE_ARCHIVE 0.6
#define LEAST_FREED_TOAST_BYTES THRESHOLD("least_freed_toast_bytes", 1 << 20)

struct Shrinking
{
	NewHeap heap;
	Snapshot snapshot;
	HeapCopy *copy;
	bool replaces_toast;
	Cutoffs cutoffs; /* for its items */
};

bool
is_worth_shrinking(const HeapSample *sample)
{
	return sample->needed_blocks < MOSTLY_EMPTY * sample->blocks &&
		   sample->blocks - sample->needed_blocks >= LEAST_FREED_BLOCKS;
}

static bool
is_mostly_empty(Relation relation, Snapshot snapshot)
{
	HeapSample sample;

	if (RelationGetNumberOfBlocks(relation) < LEAST_FREED_BLOCKS)
		return false;
	sample = sample_heap(relation, snapshot);
	return is_worth_shrinking(&sample);
}

static Storage *
history_of(Relation relation)
{
	Storage *storage = storage_of_archive(relation, NULL);

	storage->snapshot = storage_whole_history(storage);
	return storage;
}

bool
needs_shrinking(Relation relation)
{
	return is_mostly_empty(relation, history_of(relation)->snapshot);
}

bool
shrinking_is_early(Relation relation)
{
	ListCell *cell;

	if (!is_mostly_empty(relation, SnapshotSelf))
		return false;
	foreach(cell, file_list_history(history_of(relation)))
		if (TransactionIdIsValid(((FileEntry *) lfirst(cell))->stored->xmax))
			return true;
	return sample_heap(relation, history_of(relation)->snapshot).staying.rows >
		   1.1 * sample_heap(relation, SnapshotSelf).staying.rows;
}

/* A bulk load would add parts that we have not copied. */
static bool
should_replace_toast(Relation relation)
{
	Storage *storage = history_of(relation);
	Relation toast = storage_open(storage, AccessShareLock);
	double size = (double) RelationGetNumberOfBlocks(toast) * BLCKSZ;
	double used = 0;
	ListCell *cell;

	table_close(toast, NoLock);
	foreach(cell, file_list_history(storage))
		used += (double) bytes_in_database(lfirst(cell));
	return used < SPARSE_ARCHIVE * size && size - used >= LEAST_FREED_TOAST_BYTES &&
		   can_resume_rewrite() && storage_try_lock(storage, STORAGE_LOADING, ExclusiveLock);
}

/* We freeze no item, so the new relation must allow for transactions as old as the old one did. */
static Cutoffs
inherit_cutoffs(const NewHeap *heap)
{
	Relation catalog = table_open(RelationRelationId, RowExclusiveLock);
	HeapTuple old = SearchSysCacheCopy1(RELOID, RelationGetForm(heap->old)->reltoastrelid);
	HeapTuple new = SearchSysCacheCopy1(RELOID, RelationGetForm(heap->new)->reltoastrelid);
	Cutoffs cutoffs = {GetOldestNonRemovableTransactionId(heap->old),
					   ((Form_pg_class) GETSTRUCT(old))->relfrozenxid,
					   ((Form_pg_class) GETSTRUCT(old))->relminmxid};

	((Form_pg_class) GETSTRUCT(new))->relfrozenxid = cutoffs.frozen;
	((Form_pg_class) GETSTRUCT(new))->relminmxid = cutoffs.oldest_multi;
	CatalogTupleUpdate(catalog, &new->t_self, new);
	table_close(catalog, RowExclusiveLock);
	CommandCounterIncrement();
	return cutoffs;
}

/*
 * PostgreSQL takes a relation that this transaction has created for one that nobody else will read
 * with an older snapshot.  Any scan of it would then discard the items that those still need.  So
 * we make it look like an old relation that has got a new file.
 */
static void
guard_history(const NewHeap *heap)
{
	Relation toast = table_open(RelationGetForm(heap->new)->reltoastrelid, AccessExclusiveLock);

	assume_new_file(toast);
	toast->rd_createSubid = InvalidSubTransactionId;
	table_close(toast, NoLock);
}

static void
copy_archive(Shrinking *shrinking, ItemKind first, ItemKind last)
{
	copy_items(storage_of_archive(shrinking->heap.old, NULL),
			   storage_of_archive(shrinking->heap.new, NULL), first, last, &shrinking->cutoffs);
}

Shrinking *
shrinking_begin(Oid table, bool has_all_files)
{
	Shrinking *shrinking = palloc0(sizeof(Shrinking));
	Relation relation = table_open(table, NoLock);
	Caller caller = become_owner(relation);

	shrinking->heap = new_heap_create(relation, RelationGetForm(relation)->relam);
	CommandCounterIncrement();
	shrinking->snapshot = RegisterSnapshot(GetLatestSnapshot());
	if ((shrinking->replaces_toast = should_replace_toast(relation)))
	{
		shrinking->cutoffs = inherit_cutoffs(&shrinking->heap);
		guard_history(&shrinking->heap);
		copy_archive(shrinking, ITEM_PART, ITEM_PART);
	}
	else
	{
		new_heap_share_toast(&shrinking->heap);
		shrinking->heap.has_all_files = has_all_files;
	}
	shrinking->copy =
		heap_copy_begin(&shrinking->heap, shrinking->snapshot, palloc0(sizeof(ChosenRows)));
	resume_as(caller);
	return shrinking;
}

static int64
total_size(Oid table)
{
	return DatumGetInt64(DirectFunctionCall1(pg_total_relation_size, ObjectIdGetDatum(table)));
}

int64
shrinking_finish(Shrinking *shrinking)
{
	NewHeap *heap = &shrinking->heap;
	Oid table = RelationGetRelid(heap->old);
	Caller caller = become_owner(heap->old);
	int64 size = total_size(table);

	heap_copy_catch_up(shrinking->copy);
	if (shrinking->replaces_toast)
	{
		copy_archive(shrinking, ITEM_BARRIER, ITEM_NEWCOMERS);
		keep_backfills(RelationGetDescr(heap->old), storage_of_archive(heap->new, NULL));
		(void) is_long_past(heap, shrinking->cutoffs.unseen);
	}
	else
		lose_successors(storage_of_archive(heap->old, NULL));
	heap_copy_finish(shrinking->copy);
	UnregisterSnapshot(shrinking->snapshot);
	resume_as(caller);
	return size - total_size(table);
}
