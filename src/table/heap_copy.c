/*
 * heap_copy.c
 *	  Fills a table's new heap with the rows that stay hot, mostly while the table is in use.
 *
 * A table gets a new heap when most of the old one would be empty: at a first archive of most rows,
 * and when a compaction gives space back.  Each row that our snapshot sees goes either to a new
 * file or to the new heap.  Both are frozen, since every snapshot must find its rows there.  That
 * is right for nearly all rows.  Once the table is locked, the others get special care:
 *
 * - A row that was inserted after we began is copied to the new heap.
 * - So is one that has been updated or deleted, with its history.  Its frozen copy is taken back.
 * - So is one that stays hot, and is so young that some snapshots must not see it.
 * - A "newcomer" is as young, but in the files.  We hide it from all snapshots that are older than
 *   this transaction, and give those a copy in the heap to judge by.
 */
#include "postgres.h"

#include "compat.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/index.h"
#include "catalog/indexing.h"
#include "miscadmin.h"
#include "storage/buffile.h"
#include "storage/bufmgr.h"
#include "utils/guc.h"
#include "utils/hsearch.h"
#include "utils/syscache.h"

#include "store/marks.h"
#include "table/analyze.h"
#include "table/heap_copy.h"

#define PAGE_WORDS BITMAP_WORDS(MaxHeapTuplesPerPage + 1)

/* The rows of a page of the old heap that need such care, by their offsets. */
typedef struct SpecialRows
{
	BlockNumber block;		 /* must be first */
	uint64 gone[PAGE_WORDS]; /* their frozen copies must not count */
	uint64 newcomers[PAGE_WORDS];
} SpecialRows;

typedef struct CopiedRow
{
	ItemPointerData old;
	ItemPointerData new;
} CopiedRow;

struct HeapCopy
{
	NewHeap *heap;
	Snapshot snapshot;
	ChosenRows *leaving;
	bool waits_for_lock; /* this server lets us copy no row before then */
	BufFile *copied;	 /* of CopiedRow */
	uint64 hot_rows;
	HTAB *pages; /* of SpecialRows */
};

static void
copy_frozen(void *arg, TupleTableSlot *row)
{
	HeapCopy *copy = arg;
	HeapTupleHeader header = ExecFetchSlotHeapTuple(row, false, NULL)->t_data;
	RowHistory history = {HeapTupleHeaderGetRawXmin(header), .is_frozen = true};
	CopiedRow copied = {row->tts_tid, new_heap_add_row(copy->heap, row, history)};

	BufFileWrite(copy->copied, &copied, sizeof(copied));
	copy->hot_rows++;
}

HeapCopy *
heap_copy_begin(NewHeap *heap, Snapshot snapshot, ChosenRows *leaving)
{
	HASHCTL layout = {.keysize = sizeof(BlockNumber),
					  .entrysize = sizeof(SpecialRows),
					  .hcxt = CurrentMemoryContext};
	HeapCopy *copy = palloc(sizeof(HeapCopy));

	*copy = (HeapCopy){heap, snapshot, leaving, leaving != NULL && !can_resume_rewrite()};
	copy->pages =
		hash_create("zoned special rows", 8, &layout, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	if (leaving == NULL || copy->waits_for_lock)
		return copy;

	copy->copied = BufFileCreateTemp(false);
	new_heap_begin_rows(heap);
	visit_other_rows(heap->old, snapshot, leaving, copy_frozen, copy);
	new_heap_end_rows(heap);
	new_heap_build_indexes(heap);
	return copy;
}

static SpecialRows *
special_rows_of(const HeapCopy *copy, BlockNumber block)
{
	bool found;
	SpecialRows *rows = hash_search(copy->pages, &block, HASH_ENTER, &found);

	if (!found)
		*rows = (SpecialRows){block};
	return rows;
}

static HotFate
judge_row(void *arg, HeapTuple row, Buffer buffer, HTSV_Result state)
{
	HeapCopy *copy = arg;
	OffsetNumber offset = ItemPointerGetOffsetNumber(&row->t_self);
	bool is_unchanged = state == HEAPTUPLE_LIVE || state == HEAPTUPLE_INSERT_IN_PROGRESS;

	if (!HeapTupleSatisfiesVisibility(row, copy->snapshot, buffer) ||
		(copy->waits_for_lock && !is_chosen(copy->leaving, &row->t_self)))
	{
		copy->hot_rows += is_unchanged;
		return KEEP_ROW;
	}
	if (is_unchanged && is_long_past(copy->heap, HeapTupleHeaderGetXmin(row->t_data)))
		return DROP_ROW;
	if (!is_unchanged || !is_chosen(copy->leaving, &row->t_self))
	{
		bit_set(special_rows_of(copy, BufferGetBlockNumber(buffer))->gone, offset);
		return KEEP_ROW;
	}
	bit_set(special_rows_of(copy, BufferGetBlockNumber(buffer))->newcomers, offset);

	/* The new version of a row keeps its copy, which the old one's points to. */
	return state == HEAPTUPLE_INSERT_IN_PROGRESS && !(row->t_data->t_infomask & HEAP_UPDATED)
			   ? DROP_ROW
			   : KEEP_FOR_OLD_SNAPSHOTS;
}

static Original
fate_of(const HeapCopy *copy, ItemPointerData tid)
{
	const SpecialRows *rows =
		hash_search(copy->pages, &(BlockNumber){ItemPointerGetBlockNumber(&tid)}, HASH_FIND, NULL);

	if (rows != NULL && bit_test(rows->gone, tid.ip_posid))
		return ORIGINAL_GONE;
	return rows != NULL && bit_test(rows->newcomers, tid.ip_posid) ? ORIGINAL_RECENT
																   : ORIGINAL_MOVED;
}

Original
heap_copy_find_original(void *copy, uint64 origin)
{
	ItemPointerData tid;

	itemptr_decode(&tid, (int64) origin);
	return fate_of(copy, tid);
}

static void
take_back_copies(const HeapCopy *copy)
{
	CopiedRow row;

	if (BufFileSeek(copy->copied, 0, 0, SEEK_SET) != 0)
		ereport(ERROR, errcode_for_file_access(), errmsg("could not rewind temporary file"));
	while (hash_get_num_entries(copy->pages) > 0 &&
		   BufFileRead(copy->copied, &row, sizeof(row)) == sizeof(row))
	{
		CHECK_FOR_INTERRUPTS();
		if (fate_of(copy, row.old) == ORIGINAL_GONE)
			new_heap_remove_row(copy->heap, &row.new);
	}
	BufFileClose(copy->copied);
}

void
heap_copy_catch_up(HeapCopy *copy)
{
	new_heap_begin_last_rows(copy->heap);
	new_heap_copy_hot_rows(copy->heap, judge_row, copy, !copy->waits_for_lock);
	if (copy->copied != NULL)
		take_back_copies(copy);
}

/* Autovacuum and the planner go by this, and no index build may have counted the rows. */
static void
record_row_count(Oid table, uint64 hot_rows)
{
	Relation relation = table_open(table, NoLock);
	Relation catalog = table_open(RelationRelationId, RowExclusiveLock);
	double rows = (double) hot_rows + count_archived_rows(relation, true);
	HeapTuple tuple = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(table));
	Form_pg_class form = (Form_pg_class) GETSTRUCT(tuple);

	form->reltuples = (float4) rows;
	form->relpages = (int32) RelationGetNumberOfBlocks(relation);
	form->relallvisible = 0;
	CatalogTupleUpdate(catalog, &tuple->t_self, tuple);
	table_close(catalog, RowExclusiveLock);
	table_close(relation, NoLock);
	CommandCounterIncrement();
}

void
heap_copy_finish(HeapCopy *copy)
{
	Oid table = RelationGetRelid(copy->heap->old);

	hash_destroy(copy->pages);
	new_heap_finish(copy->heap);
	record_row_count(table, copy->hot_rows);
}
