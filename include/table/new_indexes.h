/*
 * new_indexes.h
 *	  Builds the indexes of a table's new heap while the table is still in use.
 */
#ifndef ZONED_NEW_INDEXES_H
#define ZONED_NEW_INDEXES_H

#include "nodes/pg_list.h"
#include "storage/block.h"
#include "utils/relcache.h"

/*
 * Builds on the new heap a copy of each index that allows it.  The list is for the next two.
 * "has_all_rows" is false if files have yet to be put in its archive.
 */
extern List *build_index_copies(Relation old, Relation new, bool has_all_rows);

/*
 * Adds the rows from a block on, and gives the copies' files to the indexes.  The table must be
 * locked against everyone.  It then seems to lack those indexes, until they are revealed.
 */
extern void swap_index_copies(List *copies, Relation new, BlockNumber first_block);
extern void reveal_indexes(List *copies);

/* Of an index or a heap, and a copy of it that this transaction has made. */
extern void swap_files(Relation relation, Relation copy);

#endif
