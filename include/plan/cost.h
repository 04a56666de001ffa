/*
 * cost.h
 *	  The costs of a scan's parts, in the planner's units.
 */
#ifndef ZONED_COST_H
#define ZONED_COST_H

#include "optimizer/cost.h"

#include "plan/estimate.h"

/* Decoding one value and passing it through a kernel. */
#define VECTOR_COST (0.1 * cpu_operator_cost)

/* Opening the files, and running their maps. */
extern Cost cost_opening(const RelOptInfo *rel);

/* Per row scanned. */
extern Cost cost_filter(PlannerInfo *root, const RelOptInfo *rel, const Conditions *conditions);

/* Reading the columns that the plan needs, for "rows" out of "scanned". */
extern Cost cost_reading(const RelOptInfo *rel, double scanned, double rows);

/* Turning them into tuples. */
extern Cost cost_returning(const RelOptInfo *rel, double rows);

/* Zero unless the scan is worth sharing. */
extern int workers_for(RelOptInfo *rel);

/* Makes a path one process's share of itself. */
extern void share_among_workers(Path *path, int workers);

#endif
