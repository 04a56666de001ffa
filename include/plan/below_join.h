/*
 * below_join.h
 *	  Paths that aggregate a zoned table before it is joined.
 */
#ifndef ZONED_BELOW_JOIN_H
#define ZONED_BELOW_JOIN_H

#include "plan/pushdown.h"

/* Takes the query's grouping, whose input is a join. */
extern void push_below_join(Pushdown *above, List *tlist);

#endif
