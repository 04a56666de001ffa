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

#include "access/multixact.h"
#include "access/table.h"
#include "access/visibilitymap.h"
#include "access/xact.h"
#include "commands/cluster.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "storage/predicate.h"
#include "storage/procarray.h"
#include "utils/memutils.h"

#include "store/patch.h"
#include "table/new_heap.h"

NewHeap
new_heap_create(Relation relation, Oid method)
{
	Form_pg_class form = RelationGetForm(relation);
	Oid new = make_new_heap(RelationGetRelid(relation), form->reltablespace, method,
							form->relpersistence, ShareUpdateExclusiveLock);

	return (NewHeap){relation, table_open(new, AccessExclusiveLock)};
}

static TransactionId
frozen_xid(const NewHeap *heap)
{
	TransactionId before = RelationGetForm(heap->old)->relfrozenxid;

	return TransactionIdFollows(before, heap->horizon) ? before : heap->horizon;
}

/* A VACUUM of the TOAST relation could remove the values of rows that we take for recently dead. */
void
new_heap_begin_rows(NewHeap *heap)
{
	if (OidIsValid(RelationGetForm(heap->old)->reltoastrelid))
		LockRelationOid(RelationGetForm(heap->old)->reltoastrelid, AccessExclusiveLock);
	TransferPredicateLocksToHeapRelation(heap->old);
	heap->horizon = GetOldestNonRemovableTransactionId(heap->old);
	heap->rewrite = begin_heap_rewrite(heap->old, heap->new, heap->horizon, frozen_xid(heap),
									   RelationGetForm(heap->old)->relminmxid);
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

static void
write_row(const NewHeap *heap, HeapTuple history, Datum *values, bool *nulls)
{
	TupleDesc descriptor = RelationGetDescr(heap->new);
	HeapTuple copy;

	for (int i = 0; i < descriptor->natts; i++)
		nulls[i] |= TupleDescAttr(descriptor, i)->attisdropped;
	copy = heap_form_tuple(descriptor, values, nulls);
	rewrite_heap_tuple(heap->rewrite, history, copy);
	heap_freetuple(copy);
}

void
new_heap_add_row(NewHeap *heap, const TupleTableSlot *slot, TransactionId xmin, TransactionId xmax)
{
	HeapTupleHeaderData header = {.t_infomask = TransactionIdIsValid(xmax) ? 0 : HEAP_XMAX_INVALID};
	HeapTupleData history = {.t_data = &header};

	/* A row that points at itself has no newer version. */
	ItemPointerSet(&history.t_self, 0, FirstOffsetNumber);
	header.t_ctid = history.t_self;
	HeapTupleHeaderSetXmin(&header, xmin);
	HeapTupleHeaderSetXmax(&header, xmax);
	HeapTupleHeaderSetCmin(&header, FirstCommandId);
	if (xmin == FrozenTransactionId)
		HeapTupleHeaderSetXminFrozen(&header);
	write_row(heap, &history, slot->tts_values, slot->tts_isnull);
}

static void
delete_copy(HeapTuple row)
{
	row->t_data->t_infomask &= ~(HEAP_XMAX_BITS | HEAP_COMBOCID);
	row->t_data->t_infomask2 |= HEAP_KEYS_UPDATED;
	row->t_data->t_ctid = row->t_self;
	HeapTupleHeaderSetXmax(row->t_data, GetCurrentTransactionId());
	HeapTupleHeaderSetCmax(row->t_data, FirstCommandId, false);
}

/* Returns copies of the rows that are to be kept. */
static List *
judge_page(NewHeap *heap, Buffer buffer, HotJudge judge, void *arg)
{
	Page page = BufferGetPage(buffer);
	List *kept = NIL;

	for (OffsetNumber offset = FirstOffsetNumber; offset <= PageGetMaxOffsetNumber(page); offset++)
	{
		ItemId line = PageGetItemId(page, offset);
		HeapTupleData row = {ItemIdGetLength(line), .t_tableOid = RelationGetRelid(heap->old)};
		HTSV_Result state;
		HotFate fate;

		if (!ItemIdIsNormal(line))
			continue;
		row.t_data = (HeapTupleHeader) PageGetItem(page, line);
		ItemPointerSet(&row.t_self, BufferGetBlockNumber(buffer), offset);
		state = HeapTupleSatisfiesVacuum(&row, heap->horizon, buffer);
		if (state == HEAPTUPLE_DEAD)
		{
			(void) rewrite_heap_dead_tuple(heap->rewrite, &row);
			continue;
		}
		fate = judge != NULL ? judge(arg, &row, buffer, state) : KEEP_ROW;
		if (fate != DROP_ROW)
			kept = lappend(kept, heap_copytuple(&row));
		if (fate == KEEP_FOR_OLD_SNAPSHOTS)
			delete_copy(llast(kept));
	}
	return kept;
}

void
new_heap_copy_hot_rows(NewHeap *heap, HotJudge judge, void *arg)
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
		if (judge != NULL && VM_ALL_VISIBLE(heap->old, block, &visibility))
			continue;
		buffer = ReadBufferExtended(heap->old, MAIN_FORKNUM, block, RBM_NORMAL, strategy);
		LockBuffer(buffer, BUFFER_LOCK_SHARE);
		kept = judge_page(heap, buffer, judge, arg);
		UnlockReleaseBuffer(buffer);
		foreach(cell, kept)
		{
			heap_deform_tuple(lfirst(cell), descriptor, values, nulls);
			write_row(heap, lfirst(cell), values, nulls);
		}
		MemoryContextReset(CurrentMemoryContext);
	}
	if (BufferIsValid(visibility))
		ReleaseBuffer(visibility);
	MemoryContextDelete(MemoryContextSwitchTo(caller));
}

void
new_heap_finish(NewHeap *heap)
{
	FormData_pg_class form = *RelationGetForm(heap->old);
	TransactionId frozen = frozen_xid(heap);
	Oid old = RelationGetRelid(heap->old);
	Oid new = RelationGetRelid(heap->new);

	end_heap_rewrite(heap->rewrite);
	cancel_standby_snapshots(heap->new, heap->unseen);
	table_close(heap->new, NoLock);
	table_close(heap->old, NoLock);
	CommandCounterIncrement();
	finish_heap_swap(old, new, false, false, false, true, frozen, form.relminmxid,
					 form.relpersistence);
	CommandCounterIncrement();
}
