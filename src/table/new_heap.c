/*
 * new_heap.c
 *	  Gives a table a new heap, in which each row keeps its history.
 *
 * Snapshots that were taken before will read the new heap too.  To those, rows that we inserted in
 * the usual way would be invisible.  So we fill the heap as CLUSTER does, with the ids of the
 * transactions that inserted and deleted each row.
 */
#include "postgres.h"

#include "compat.h"

#include "access/heaptoast.h"
#include "access/multixact.h"
#include "access/table.h"
#include "access/visibilitymap.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/index.h"
#include "catalog/indexing.h"
#include "commands/cluster.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "storage/predicate.h"
#include "storage/procarray.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "catalog/archives.h"
#include "expr/attempt.h"
#include "store/patch.h"
#include "table/callbacks.h"
#include "table/new_heap.h"
#include "table/new_indexes.h"

/* A rewrite keeps a row's command id, but forgets that it has moved.  No real row has this one. */
#define MOVED_COMMAND InvalidCommandId

NewHeap
new_heap_create(Relation relation, Oid method)
{
	FormData_pg_class form = *RelationGetForm(relation);
	Oid new = make_new_heap(RelationGetRelid(relation), form.reltablespace, method,
							form.relpersistence, ShareUpdateExclusiveLock);

	/* A VACUUM there could remove the values of rows that we take for recently dead. */
	if (OidIsValid(form.reltoastrelid))
		LockRelationOid(form.reltoastrelid, ShareUpdateExclusiveLock);
	return (NewHeap){relation, table_open(new, AccessExclusiveLock)};
}

/* The one that it was made with stays empty, and is dropped with it. */
void
new_heap_share_toast(NewHeap *heap)
{
	Relation catalog = table_open(RelationRelationId, RowExclusiveLock);
	HeapTuple row = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(RelationGetRelid(heap->new)));

	((Form_pg_class) GETSTRUCT(row))->reltoastrelid = RelationGetForm(heap->old)->reltoastrelid;
	CatalogTupleUpdate(catalog, &row->t_self, row);
	table_close(catalog, RowExclusiveLock);
	CommandCounterIncrement();
	heap->shares_toast = true;
}

void
new_heap_advance_horizon(NewHeap *heap)
{
	heap->horizon = GetOldestNonRemovableTransactionId(heap->old);
}

void
new_heap_begin_rows(NewHeap *heap)
{
	Form_pg_class form = RelationGetForm(heap->old);

	new_heap_advance_horizon(heap);
	if (!TransactionIdIsValid(heap->frozen))
		heap->frozen = TransactionIdFollows(form->relfrozenxid, heap->horizon) ? form->relfrozenxid
																			   : heap->horizon;
	heap->first_block = RelationGetNumberOfBlocks(heap->new);
	heap->needs_mending = false;
	heap->rewrite =
		begin_heap_rewrite(heap->old, heap->new, heap->horizon, heap->frozen, form->relminmxid);
}

void
new_heap_build_indexes(NewHeap *heap)
{
	heap->index_copies =
		build_index_copies(heap->old, heap->new, !has_archive(heap->new) || heap->has_all_files);
}

void
new_heap_begin_last_rows(NewHeap *heap)
{
	TransferPredicateLocksToHeapRelation(heap->old);
	new_heap_begin_rows(heap);
}

bool
is_long_past(NewHeap *heap, TransactionId xid)
{
	if (!TransactionIdPrecedes(xid, heap->horizon))
		return false;
	if (TransactionIdFollows(xid, heap->unseen))
		heap->unseen = xid;
	return true;
}

/* Returns the transaction that has deleted or updated a row, unless it has been rolled back. */
static TransactionId
deleter_of(HeapTupleHeader row)
{
	TransactionId xid;

	if ((row->t_infomask & HEAP_XMAX_INVALID) || HEAP_XMAX_IS_LOCKED_ONLY(row->t_infomask))
		return InvalidTransactionId;
	xid = HeapTupleHeaderGetUpdateXid(row);
	return TransactionIdIsCurrentTransactionId(xid) || TransactionIdDidCommit(xid)
			   ? xid
			   : InvalidTransactionId;
}

static ItemPointerData
write_row(NewHeap *heap, HeapTuple history, Datum *values, bool *nulls)
{
	TupleDesc descriptor = RelationGetDescr(heap->new);
	HeapTupleHeader header = history->t_data;
	ItemPointerData place;
	HeapTuple copy;

	for (int i = 0; i < descriptor->natts; i++)
		nulls[i] |= TupleDescAttr(descriptor, i)->attisdropped;
	copy = heap_form_tuple(descriptor, values, nulls);
	heap->has_toasted_values |= HeapTupleHasExternal(copy);
	if (TransactionIdIsValid(deleter_of(header)))
	{
		bool has_moved = HeapTupleHeaderIndicatesMovedPartitions(header);

		if (has_moved)
			HeapTupleHeaderSetCmax(header, MOVED_COMMAND, false);
		heap->needs_mending |=
			has_moved || HeapTupleHasExternal(copy) || copy->t_len > TOAST_TUPLE_THRESHOLD;
	}
	rewrite_heap_tuple(heap->rewrite, history, copy);
	place = copy->t_self;
	heap_freetuple(copy);
	return place;
}

ItemPointerData
new_heap_add_row(NewHeap *heap, const TupleTableSlot *slot, RowHistory history)
{
	HeapTupleHeaderData header = {.t_infomask =
									  TransactionIdIsValid(history.xmax) ? 0 : HEAP_XMAX_INVALID};
	HeapTupleData row = {.t_data = &header};

	/* A row that points at itself has no newer version.  No heap has this block. */
	ItemPointerSet(&row.t_self, MaxBlockNumber, FirstOffsetNumber);
	header.t_ctid = ItemPointerIsValid(&history.successor) ? history.successor : row.t_self;
	HeapTupleHeaderSetXmin(&header, history.xmin);
	HeapTupleHeaderSetXmax(&header, history.xmax);
	HeapTupleHeaderSetCmin(&header, FirstCommandId);
	if (history.is_frozen)
		HeapTupleHeaderSetXminFrozen(&header);
	return write_row(heap, &row, slot->tts_values, slot->tts_isnull);
}

static void
patch_page(const NewHeap *heap, const Patch *patches, int count)
{
	LockBuffer(patches->buffer, BUFFER_LOCK_EXCLUSIVE);
	apply_patches(heap->new, patches, count);
	LockBuffer(patches->buffer, BUFFER_LOCK_UNLOCK);
}

void
new_heap_remove_row(NewHeap *heap, ItemPointer place)
{
	Buffer buffer = ReadBuffer(heap->new, ItemPointerGetBlockNumber(place));
	HeapTupleData row = heap_row_at(heap->new, buffer, place->ip_posid);
	ItemIdData dead;

	if (HeapTupleHasExternal(&row))
		heap_toast_delete(heap->new, &row, false);
	ItemIdSetDead(&dead);
	patch_page(heap,
			   &(Patch){buffer, PageGetItemId(BufferGetPage(buffer), place->ip_posid), &dead,
						sizeof(dead)},
			   1);
	ReleaseBuffer(buffer);
}

/*
 * An old snapshot that would change a row which has moved must get an error, and not pass over it.
 * And a rewrite stores a deleted row's long values as live ones, which nothing would ever remove.
 */
static void
mend_deleted_row(const NewHeap *heap, Buffer buffer, HeapTuple row)
{
	HeapTupleHeader header = row->t_data;
	ItemPointerData moved;

	ItemPointerSetMovedPartitions(&moved);
	if (HeapTupleHeaderGetRawCommandId(header) == MOVED_COMMAND)
		patch_page(heap,
				   (Patch[]){{buffer, &header->t_choice.t_heap.t_field3,
							  &(CommandId){FirstCommandId}, sizeof(CommandId)},
							 {buffer, &header->t_ctid, &moved, sizeof(moved)}},
				   2);
	if (HeapTupleHasExternal(row))
		heap_toast_delete(heap->new, row, false);
}

static void
mend_deleted_rows(void *arg)
{
	const NewHeap *heap = arg;
	BufferAccessStrategy strategy = GetAccessStrategy(BAS_VACUUM);
	BlockNumber blocks = RelationGetNumberOfBlocks(heap->new);

	for (BlockNumber block = heap->first_block; block < blocks; block++)
	{
		Buffer buffer = ReadBufferExtended(heap->new, MAIN_FORKNUM, block, RBM_NORMAL, strategy);

		CHECK_FOR_INTERRUPTS();
		for (OffsetNumber offset = PageGetMaxOffsetNumber(BufferGetPage(buffer)); offset > 0;
			 offset--)
		{
			HeapTupleData row = heap_row_at(heap->new, buffer, offset);

			if (TransactionIdIsValid(deleter_of(row.t_data)))
				mend_deleted_row(heap, buffer, &row);
		}
		ReleaseBuffer(buffer);
	}
	FreeAccessStrategy(strategy);
}

/* A subtransaction's id is later than any deleter's, so no long value goes before its row. */
void
new_heap_end_rows(NewHeap *heap)
{
	ErrorData *error;

	end_heap_rewrite(heap->rewrite);
	CommandCounterIncrement();
	if (heap->needs_mending && (error = attempt_in_subtransaction(mend_deleted_rows, heap)) != NULL)
		ReThrowError(error);
}

static void
move_copy(HeapTuple row)
{
	row->t_data->t_infomask &= ~HEAP_XMAX_BITS;
	HeapTupleHeaderSetMovedPartitions(row->t_data);
	HeapTupleHeaderSetXmax(row->t_data, GetCurrentTransactionId());
}

/*
 * No snapshot sees a first version that its own transaction has replaced.  The ghost of an archived
 * row is one, and would claim the same successor as that row: see row_changes.c.
 */
static bool
is_useless(NewHeap *heap, HeapTuple row, HTSV_Result state)
{
	TransactionId xmin = HeapTupleHeaderGetXmin(row->t_data);
	TransactionId deleter;

	if (HeapTupleHeaderXminInvalid(row->t_data) || !TransactionIdIsValid(xmin))
		return true;
	deleter = deleter_of(row->t_data);

	/* Standbys' snapshots must see all that we are about to freeze or leave out. */
	(void) is_long_past(heap, xmin);
	(void) is_long_past(heap, deleter);
	return state == HEAPTUPLE_DEAD ||
		   (deleter == xmin && !(row->t_data->t_infomask & HEAP_UPDATED));
}

/* Returns copies of the rows that are to be kept. */
static List *
judge_page(NewHeap *heap, Buffer buffer, HotJudge judge, void *arg)
{
	Page page = BufferGetPage(buffer);
	List *kept = NIL;

	for (Size offset = FirstOffsetNumber; offset <= PageGetMaxOffsetNumber(page); offset++)
	{
		HeapTupleData row = heap_row_at(heap->old, buffer, offset);
		HTSV_Result state;
		HotFate fate;

		if (row.t_data == NULL)
			continue;
		state = HeapTupleSatisfiesVacuum(&row, heap->horizon, buffer);
		if (is_useless(heap, &row, state))
		{
			(void) rewrite_heap_dead_tuple(heap->rewrite, &row);
			continue;
		}
		fate = judge != NULL ? judge(arg, &row, buffer, state) : KEEP_ROW;
		if (fate != DROP_ROW)
			kept = lappend(kept, heap_copytuple(&row));
		if (fate == KEEP_FOR_OLD_SNAPSHOTS)
			move_copy(llast(kept));
	}
	return kept;
}

void
new_heap_copy_hot_rows(NewHeap *heap, HotJudge judge, void *arg, bool skips_settled)
{
	TupleDesc descriptor = RelationGetDescr(heap->old);
	Datum *values = palloc(descriptor->natts * sizeof(Datum));
	bool *nulls = palloc(descriptor->natts);
	BufferAccessStrategy strategy = GetAccessStrategy(BAS_BULKREAD);
	BlockNumber blocks = RelationGetNumberOfBlocks(heap->old);
	MemoryContext caller = MemoryContextSwitchTo(
		AllocSetContextCreate(CurrentMemoryContext, "zoned hot rows", ALLOCSET_DEFAULT_SIZES));
	Buffer visibility = InvalidBuffer;

	for (BlockNumber block = 0; block < blocks; block++)
	{
		Buffer buffer;
		List *kept;
		ListCell *cell;

		CHECK_FOR_INTERRUPTS();
		if (skips_settled && VM_ALL_VISIBLE(heap->old, block, &visibility))
			continue;
		buffer = ReadBufferExtended(heap->old, MAIN_FORKNUM, block, RBM_NORMAL, strategy);
		LockBuffer(buffer, BUFFER_LOCK_SHARE);
		kept = judge_page(heap, buffer, judge, arg);
		UnlockReleaseBuffer(buffer);
		foreach(cell, kept)
		{
			heap_deform_tuple(lfirst(cell), descriptor, values, nulls);
			(void) write_row(heap, lfirst(cell), values, nulls);
		}
		MemoryContextReset(CurrentMemoryContext);
	}
	if (BufferIsValid(visibility))
		ReleaseBuffer(visibility);
	MemoryContextDelete(MemoryContextSwitchTo(caller));
}

/* The new heap's rows have been given toasted values of their own. */
static void
delete_old_toasted_values(Relation old)
{
	TableScanDesc scan =
		heapam->scan_begin(old, SnapshotSelf, 0, NULL, NULL, SO_TYPE_SEQSCAN | SO_ALLOW_STRAT);
	TupleTableSlot *slot = table_slot_create(old, NULL);

	while (heapam->scan_getnextslot(scan, ForwardScanDirection, slot))
	{
		HeapTuple row = ExecFetchSlotHeapTuple(slot, false, NULL);

		CHECK_FOR_INTERRUPTS();
		if (HeapTupleHasExternal(row))
			heap_toast_delete(old, row, false);
	}
	ExecDropSingleTupleTableSlot(slot);
	heapam->scan_end(scan);
}

void
new_heap_finish(NewHeap *heap)
{
	FormData_pg_class form = *RelationGetForm(heap->old);
	Oid old = RelationGetRelid(heap->old);
	Oid new = RelationGetRelid(heap->new);

	new_heap_end_rows(heap);
	swap_index_copies(heap->index_copies, heap->new, heap->first_block);
	cancel_standby_snapshots(heap->new, heap->unseen);
	if (heap->shares_toast && heap->has_toasted_values)
		delete_old_toasted_values(heap->old);

	/* finish_heap_swap() cannot leave a TOAST relation where it is. */
	if (heap->shares_toast)
		swap_files(heap->old, heap->new);
	table_close(heap->new, NoLock);
	table_close(heap->old, NoLock);
	CommandCounterIncrement();
	if (heap->shares_toast)
	{
		performDeletion(&(ObjectAddress){RelationRelationId, new}, DROP_RESTRICT,
						PERFORM_DELETION_INTERNAL);
		(void) rebuild_indexes(old);
	}
	else
		finish_heap_swap(old, new, false, false, false, true, heap->frozen, form.relminmxid,
						 form.relpersistence);
	CommandCounterIncrement();
	reveal_indexes(heap->index_copies);
}
