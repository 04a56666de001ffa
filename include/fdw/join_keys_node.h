/*
 * join_keys_node.h
 *	  The node that collects a join's keys for the scans on its other side.
 */
#ifndef ZONED_JOIN_KEYS_NODE_H
#define ZONED_JOIN_KEYS_NODE_H

#include "nodes/execnodes.h"

extern void join_keys_node_init(void);

/* Has a node set the parameters with its keys, if it has not yet.  See KEYS_SOURCE. */
extern void collect_join_keys(EState *estate, int source);

#endif
