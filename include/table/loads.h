/*
 * loads.h
 *	  Sends the rows of a bulk load straight to files.
 */
#ifndef ZONED_LOADS_H
#define ZONED_LOADS_H

#include "executor/tuptable.h"
#include "utils/relcache.h"

/* Takes the row, unless something needs to see it in the heap.  "options" are heapam's. */
extern bool load_row(Relation relation, TupleTableSlot *slot, CommandId command, int options);

/* Puts the rows that have been taken in the table, if there are any. */
extern void finish_load(Relation relation);

/* Before a scan without a plan: ends the table's loads whose rows the snapshot must see. */
extern void reveal_loads(Relation relation, Snapshot snapshot);

/* The heap that a rewrite is filling has none, if the old one had none. */
extern void ensure_toast_relation(Relation relation);

extern void loads_init(void);

#endif
