/*
 * heap_sample.h
 *	  How full a table's heap is, by a sample of its pages.
 */
#ifndef ZONED_HEAP_SAMPLE_H
#define ZONED_HEAP_SAMPLE_H

#include "table/chosen_rows.h"

typedef struct RowTotals
{
	double rows;
	double bytes; /* in the heap */
	double toasted_bytes;
} RowTotals;

/* Estimates for the whole heap. */
typedef struct HeapSample
{
	BlockNumber blocks;
	RowTotals staying;
	double needed_blocks; /* that those would take in a new heap */
	RowTotals leaving;
	List *leaving_blocks; /* the sampled ones that have any such row */
} HeapSample;

/* At most so many, as a list of integers.  They are spread over the heap, and always the same. */
extern List *spread_blocks(BlockNumber blocks, int count);

/* Counts the hot rows that the snapshot sees on such blocks.  It may be of any kind. */
extern HeapSample sample_blocks(Relation relation, Snapshot snapshot, List *blocks,
								ChosenRows *leaving);

/* The same for a few blocks, where all rows are staying. */
extern HeapSample sample_heap(Relation relation, Snapshot snapshot);

/* Of the values of a heap's row that lie in the TOAST relation. */
extern uint64 toasted_bytes_of(HeapTuple row, TupleDesc descriptor);

#endif
