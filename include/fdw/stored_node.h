/*
 * stored_node.h
 *	  The executor's callbacks for the Zoned Scan node.
 */
#ifndef ZONED_STORED_NODE_H
#define ZONED_STORED_NODE_H

#include "fdw/execute.h"

extern void stored_node_init(void);

/* NULL unless it is such a node. */
extern Execution *stored_execution(PlanState *node);

#endif
