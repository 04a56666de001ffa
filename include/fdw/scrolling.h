/*
 * scrolling.h
 *	  Lets a cursor move backward over a node that can only go forward.
 */
#ifndef ZONED_SCROLLING_H
#define ZONED_SCROLLING_H

#include "nodes/execnodes.h"

typedef struct Scrolling Scrolling;

/* After a restart, the node must give the same rows again, and put their ctids in its scan slot. */
extern Scrolling *scrolling_create(ScanState *node, TupleTableSlot *(*next)(ScanState *node),
								   void (*restart)(ScanState *node));

/* Returns the next row in the executor's direction. */
extern TupleTableSlot *scrolling_fetch(Scrolling *scrolling);

/* For when the node is scanned again, or ends. */
extern void scrolling_reset(Scrolling *scrolling);

#endif
