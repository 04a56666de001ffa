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

	/* Set by new_heap_begin_rows(). */
	RewriteState rewrite;
	TransactionId horizon; /* every snapshot on this server sees what is older */
	TransactionId unseen;  /* a standby's snapshots must see this; may be invalid */
} NewHeap;

/* The new one has a TOAST relation if the old one has. */
extern NewHeap new_heap_create(Relation relation, Oid method);

/* From here on, the table must be locked against everyone. */
extern void new_heap_begin_rows(NewHeap *heap);

/* Does every snapshot here see what a transaction did?  Then those on standbys must too. */
extern bool is_long_past(NewHeap *heap, TransactionId xid);

/* Adds a row that one transaction has inserted, and that another may have deleted. */
extern void new_heap_add_row(NewHeap *heap, const TupleTableSlot *slot, TransactionId xmin,
							 TransactionId xmax);

typedef enum HotFate
{
	KEEP_ROW,
	DROP_ROW,
	KEEP_FOR_OLD_SNAPSHOTS /* as one that this transaction has deleted */
} HotFate;

/* It is asked about each row that is not dead, while the row's page is locked. */
typedef HotFate (*HotJudge)(void *arg, HeapTuple row, Buffer buffer, HTSV_Result state);

/* With a judge, the pages whose rows all snapshots see are left out without asking. */
extern void new_heap_copy_hot_rows(NewHeap *heap, HotJudge judge, void *arg);

/* Swaps it in, and builds the indexes.  Closes both relations. */
extern void new_heap_finish(NewHeap *heap);

#endif
