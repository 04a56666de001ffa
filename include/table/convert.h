/*
 * convert.h
 *	  Gives a table its first archive, and a new heap.
 */
#ifndef ZONED_CONVERT_H
#define ZONED_CONVERT_H

#include "table/new_heap.h"
#include "write/archive_writer.h"

/*
 * The writer has put in the new heap's archive the rows that the snapshot sees, with their ctids as
 * origins.  Returns how many of those are still there.  Closes both relations.
 */
extern uint64 convert_table(NewHeap *heap, Snapshot snapshot, ArchiveWriter *writer, List *files);

#endif
