/*
 * foreign_node.h
 *	  The executor's callbacks for the scan of a foreign table.
 */
#ifndef ZONED_FOREIGN_NODE_H
#define ZONED_FOREIGN_NODE_H

#include "fdw/execute.h"

/* NULL unless the node is a foreign scan of ours. */
extern Execution *foreign_execution(PlanState *node);

#endif
