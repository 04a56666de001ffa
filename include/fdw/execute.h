/*
 * execute.h
 *	  What other nodes may ask of a scan's node.
 */
#ifndef ZONED_EXECUTE_H
#define ZONED_EXECUTE_H

#include "aggregate/feed.h"

/* NULL unless the node is a zoned scan. */
extern Table *table_of_scan(PlanState *node);

/* If the node is a zoned scan that returns just columns, has it put them in the feed instead. */
extern void divert_scan(PlanState *node, Feed *feed);

#endif
