/*
 * partial.h
 *	  One zoned relation's partial aggregation: can it be done, and at what cost?
 */
#ifndef ZONED_PARTIAL_H
#define ZONED_PARTIAL_H

#include "nodes/pathnodes.h"

/* Takes a target of group keys and partial aggregates. */
extern bool can_aggregate_in_scan(RelOptInfo *rel, PathTarget *target);

/* If "workers" is not zero, the result is a partial path. */
extern Path *make_aggregating_path(PlannerInfo *root, RelOptInfo *rel, PathTarget *target,
								   double groups, int workers);

/* Makes a non-parallel aggregating path return sorted groups.  Returns false if it cannot. */
extern bool sort_aggregating_path(Path *path, List *pathkeys, double groups);

#endif
