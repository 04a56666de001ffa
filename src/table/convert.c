/*
 * convert.c
 *	  Gives a table its first archive, and a new heap.
 *
 * Deleting the archived rows from the old heap would take long, and would free no disk.  So we
 * leave that heap behind.  The new files are frozen, since every snapshot must find its rows in
 * them.  That is right for nearly all rows, and the others get special care:
 *
 * - A row that was inserted after we began is copied to the new heap.
 * - So is one that has been updated or deleted, with its history.  In the files it is marked gone.
 * - A "newcomer" is in the files, but so young that some snapshots must not see it.  We hide it
 *   from all that are older than this transaction, and give those a copy in the heap to judge by.
 */
#include "postgres.h"

#include "compat.h"

#include "access/xact.h"
#include "catalog/index.h"
#include "nodes/tidbitmap.h"
#include "storage/bufmgr.h"
#include "utils/hsearch.h"

#include "store/marks.h"
#include "table/convert.h"
#include "table/moves.h"

#define PAGE_WORDS BITMAP_WORDS(MaxHeapTuplesPerPage + 1)

/* The rows of a page of the old heap that need such care, by their offsets. */
typedef struct SpecialRows
{
	BlockNumber block; /* must be first */
	uint64 gone[PAGE_WORDS];
	uint64 recent[PAGE_WORDS];
} SpecialRows;

typedef struct Converting
{
	NewHeap *heap;
	Snapshot snapshot;
	HTAB *pages; /* of SpecialRows */
} Converting;

static SpecialRows *
special_rows_of(const Converting *converting, BlockNumber block)
{
	bool found;
	SpecialRows *rows = hash_search(converting->pages, &block, HASH_ENTER, &found);

	if (!found)
		*rows = (SpecialRows){block};
	return rows;
}

static HotFate
judge_row(void *arg, HeapTuple row, Buffer buffer, HTSV_Result state)
{
	const Converting *converting = arg;
	TransactionId xmin = HeapTupleHeaderGetXmin(row->t_data);
	OffsetNumber offset = ItemPointerGetOffsetNumber(&row->t_self);

	if (!HeapTupleSatisfiesVisibility(row, converting->snapshot, buffer))
		return KEEP_ROW;
	if (state != HEAPTUPLE_LIVE && state != HEAPTUPLE_INSERT_IN_PROGRESS)
	{
		bit_set(special_rows_of(converting, BufferGetBlockNumber(buffer))->gone, offset);
		return KEEP_ROW;
	}
	if (is_long_past(converting->heap, xmin))
		return DROP_ROW;
	bit_set(special_rows_of(converting, BufferGetBlockNumber(buffer))->recent, offset);

	/* The new version of a row keeps its copy, which the old one's points to. */
	return state == HEAPTUPLE_INSERT_IN_PROGRESS && !(row->t_data->t_infomask & HEAP_UPDATED)
			   ? DROP_ROW
			   : KEEP_FOR_OLD_SNAPSHOTS;
}

static Original
find_original(void *arg, uint64 origin)
{
	const Converting *converting = arg;
	const SpecialRows *rows;
	ItemPointerData tid;

	itemptr_decode(&tid, (int64) origin);
	rows = hash_search(converting->pages, &(BlockNumber){ItemPointerGetBlockNumber(&tid)},
					   HASH_FIND, NULL);
	if (rows != NULL && bit_test(rows->gone, tid.ip_posid))
		return ORIGINAL_GONE;
	return rows != NULL && bit_test(rows->recent, tid.ip_posid) ? ORIGINAL_RECENT : ORIGINAL_MOVED;
}

uint64
convert_table(NewHeap *heap, Snapshot snapshot, ArchiveWriter *writer, List *files)
{
	HASHCTL layout = {.keysize = sizeof(BlockNumber),
					  .entrysize = sizeof(SpecialRows),
					  .hcxt = CurrentMemoryContext};
	Converting converting = {
		heap, snapshot,
		hash_create("zoned special rows", 8, &layout, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT)};
	uint64 rows;

	new_heap_begin_last_rows(heap);
	new_heap_copy_hot_rows(heap, judge_row, &converting);
	rows = settle_rows(writer, files, find_original, &converting);
	archive_writer_list(writer);
	hash_destroy(converting.pages);
	new_heap_finish(heap);
	return rows;
}
