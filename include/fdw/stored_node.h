/*
 * stored_node.h
 *	  The executor's callbacks for the Zoned Scan node.
 */
#ifndef ZONED_STORED_NODE_H
#define ZONED_STORED_NODE_H

#include "fdw/execute.h"

/* The scan of the heap below a Zoned Scan. */
extern ScanState *stored_hot_scan(PlanState *node);

extern void stored_node_init(void);

/* NULL unless it is such a node. */
extern Execution *stored_execution(PlanState *node);

#endif
