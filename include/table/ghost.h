/*
 * ghost.h
 *	  Has heapam update or delete an archived row.
 */
#ifndef ZONED_GHOST_H
#define ZONED_GHOST_H

#include "access/tableam.h"

#include "store/row_marks.h"

/* Would an update change a column that a foreign key can use? */
extern bool changes_key(Relation relation, const TupleTableSlot *old, TupleTableSlot *new);

/* Puts the new version in the heap, with the old one's locks, and gives the slot its ctid. */
extern void update_ghost(Relation relation, const TupleTableSlot *old, RowLocks locks,
						 TupleTableSlot *new, CommandId command);

/* Does nothing but tell logical decoding of the deletion. */
extern void delete_ghost(Relation relation, const TupleTableSlot *old);

#endif
