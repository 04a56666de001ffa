/*
 * aggregate_node.h
 *	  The executor's callbacks for the Zoned Aggregate node.
 */
#ifndef ZONED_AGGREGATE_NODE_H
#define ZONED_AGGREGATE_NODE_H

extern void aggregate_node_init(void);

#endif
