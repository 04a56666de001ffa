/*
 * heap_copy.h
 *	  Fills a table's new heap with the rows that stay hot, mostly while the table is in use.
 */
#ifndef ZONED_HEAP_COPY_H
#define ZONED_HEAP_COPY_H

#include "table/chosen_rows.h"
#include "table/moves.h"
#include "table/new_heap.h"

typedef struct HeapCopy HeapCopy;

/*
 * Copies and indexes the rows that the snapshot sees, except those that are leaving for frozen
 * files in the new heap's archive.  The snapshot must stay registered until the copy is finished.
 */
extern HeapCopy *heap_copy_begin(NewHeap *heap, Snapshot snapshot, ChosenRows *leaving);

/* Brings the copy up to date.  From here on, the table must be locked against everyone. */
extern void heap_copy_catch_up(HeapCopy *copy);

/* After that, for settle_rows(): what has become of a row that was leaving, by its ctid. */
extern Original heap_copy_find_original(void *copy, uint64 origin);

/* Swaps the heap in, and closes both relations. */
extern void heap_copy_finish(HeapCopy *copy);

#endif
