/*
 * plan.h
 *	  A scan's plan node, as the planner makes it and the executor reads it.
 */
#ifndef ZONED_PLAN_H
#define ZONED_PLAN_H

#include "nodes/pathnodes.h"
#include "nodes/plannodes.h"

#include "maps/predicate.h"
#include "scan/sort_key.h"
#include "types/schema.h"

/* The fdw_private of a path that sorts or aggregates.  That of a plain scan is NIL. */
extern List *path_private(bool aggregating, const SortKey *keys, int nkeys, List *limits);

/* Fills in all of a key but its column.  Returns false unless the order is the type's default. */
extern bool sort_key_from(const PathKey *pathkey, Oid type, SortKey *key);

/* A GetForeignPlan function. */
extern ForeignScan *plan_create(PlannerInfo *root, RelOptInfo *rel, Oid table, ForeignPath *path,
								List *tlist, List *clauses, Plan *outer_plan);

#define NO_KEY_SOURCE (-1)

typedef struct ScanPlan
{
	Quals *quals;
	Bitmapset *attributes; /* as pull_varattnos() gives them */

	/* The order in which to return the rows, or the groups if the scan aggregates. */
	int nkeys;
	SortKey *keys;

	/* A count and perhaps an offset, as int8 expressions.  They only hint at the rows to expect. */
	List *limits;

	/* Of an aggregating scan: see aggregate_create(). */
	List *outputs;
	List *filters;

	/* The keys of DISTINCT ON.  The one sort key then says which rows to keep, and orders none. */
	List *first_of;

	/*
	 * The parameter that leads to the node with a join's keys, and how many of the last quals use
	 * them.
	 */
	int key_source;
	int key_quals;

	int handover; /* see take_over_files() */

	/* The query may have all that it wants before it comes to this scan. */
	bool may_be_left_out;
} ScanPlan;

extern ScanPlan plan_read(const ForeignScan *node, const Schema *schema);

/* Does it neither order nor aggregate its rows?  This is much quicker than to read the plan. */
extern bool plan_is_plain(const ForeignScan *node);

/* The fdw_private of a path that keeps only the rows which may come first in their groups. */
extern List *first_rows_private(SortKey order, List *keys);

/* The fdw_private of a path that also applies some quals for a join's keys. */
extern List *join_keys_private(int source, List *quals, Index varno);

#endif
