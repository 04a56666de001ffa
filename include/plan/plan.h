/*
 * plan.h
 *	  A scan's plan node, as the planner makes it and the executor reads it.
 */
#ifndef ZONED_PLAN_H
#define ZONED_PLAN_H

#include "nodes/pathnodes.h"
#include "nodes/plannodes.h"

#include "scan/ordered.h"

/* These make the fdw_private of a path.  That of a plain scan is NIL. */
extern List *ordered_path_private(const SortKey *keys, int nkeys, int expected_rows);
extern List *aggregating_path_private(void);

/* A GetForeignPlan function. */
extern ForeignScan *plan_create(PlannerInfo *root, RelOptInfo *rel, Oid table, ForeignPath *path,
								List *tlist, List *clauses, Plan *outer_plan);

typedef struct ScanPlan
{
	Conditions *conditions;
	Bitmapset *attributes; /* as pull_varattnos() gives them */

	/* Of an ordered scan. */
	int nkeys;
	SortKey *keys;
	int expected_rows;

	/* Of an aggregating scan: see aggregate_create(). */
	List *outputs;
	List *filters;
} ScanPlan;

extern ScanPlan plan_read(const ForeignScan *node, const Schema *schema);

#endif
