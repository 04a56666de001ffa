/*
 * new_heap.h
 *	  Gives a table a new heap, in which each row keeps its history.
 */
#ifndef ZONED_NEW_HEAP_H
#define ZONED_NEW_HEAP_H

#include "access/heapam.h"
#include "access/rewriteheap.h"

typedef struct NewHeap
{
	Relation old;
	Relation new;
	TransactionId unseen; /* a standby's snapshots must see this; may be invalid */
	bool has_all_files;	  /* the new one's archive is already what the table's will be */

	/* Private to new_heap.c. */
	bool shares_toast;
	bool has_toasted_values;
	RewriteState rewrite;
	BlockNumber first_block; /* of the present series of rows */
	bool needs_mending;
	List *index_copies;
	TransactionId horizon; /* every snapshot on this server sees what is older */
	TransactionId frozen;  /* no row has an older transaction's id */
} NewHeap;

/* The new one has a TOAST relation if the old one has. */
extern NewHeap new_heap_create(Relation relation, Oid method);

/* Has the table keep its TOAST relation, and with that its archive.  This must come first. */
extern void new_heap_share_toast(NewHeap *heap);

/* Rows are added in series.  The table may be in use during all but the last. */
extern void new_heap_begin_rows(NewHeap *heap);
extern void new_heap_end_rows(NewHeap *heap);

/* May be called once, before the last series, to save building the indexes under the lock. */
extern void new_heap_build_indexes(NewHeap *heap);

/* From here on, the table must be locked against everyone. */
extern void new_heap_begin_last_rows(NewHeap *heap);

/* Does every snapshot here see what a transaction did?  Then those on standbys must too. */
extern bool is_long_past(NewHeap *heap, TransactionId xid);

/* Asks the server again which snapshots are left. */
extern void new_heap_advance_horizon(NewHeap *heap);

typedef struct RowHistory
{
	TransactionId xmin;
	bool is_frozen;			   /* all snapshots see it, and "xmin" is only for show */
	TransactionId xmax;		   /* invalid unless the row has been deleted, updated or moved */
	ItemPointerData successor; /* in the old heap, or a move to another partition, or invalid */
} RowHistory;

/* Returns where the row is, unless it has a successor.  Only the last series may have such rows. */
extern ItemPointerData new_heap_add_row(NewHeap *heap, const TupleTableSlot *slot,
										RowHistory history);

/* Takes back a row of an earlier series. */
extern void new_heap_remove_row(NewHeap *heap, ItemPointer place);

typedef enum HotFate
{
	KEEP_ROW,
	DROP_ROW,
	KEEP_FOR_OLD_SNAPSHOTS /* as one that this transaction has moved */
} HotFate;

/* It is asked about each row that is not dead, while the row's page is locked. */
typedef HotFate (*HotJudge)(void *arg, HeapTuple row, Buffer buffer, HTSV_Result state);

/* Without a judge it keeps all.  A page is "settled" if every snapshot sees all its rows. */
extern void new_heap_copy_hot_rows(NewHeap *heap, HotJudge judge, void *arg, bool skips_settled);

/* Ends the last series, swaps the heap in, and builds the indexes.  Closes both relations. */
extern void new_heap_finish(NewHeap *heap);

#endif
