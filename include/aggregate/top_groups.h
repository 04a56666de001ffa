/*
 * top_groups.h
 *	  Tells which groups cannot be among the first few, for ORDER BY with a LIMIT.
 */
#ifndef ZONED_TOP_GROUPS_H
#define ZONED_TOP_GROUPS_H

#include "access/tupdesc.h"
#include "nodes/pg_list.h"

typedef struct TopGroups TopGroups;

/* Gives an output of the group in question. */
typedef NullableDatum (*OutputGetter)(void *arg, int output);

/* Each sort key is a list of OIDs with these. */
typedef enum OrderSlot
{
	ORDER_OUTPUT,
	ORDER_OPERATOR,
	ORDER_COLLATION,
	ORDER_NULLS_FIRST
} OrderSlot;

extern TopGroups *top_groups_create(List *order, int wanted, TupleDesc outputs);

/* Returns false if enough of the groups that were offered before come before this one. */
extern bool top_groups_offer(TopGroups *top, OutputGetter get, void *arg);

extern void top_groups_reset(TopGroups *top);

#endif
