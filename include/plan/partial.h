/*
 * partial.h
 *	  One zoned relation's partial aggregation: can it be done, and at what cost?
 */
#ifndef ZONED_PARTIAL_H
#define ZONED_PARTIAL_H

#include "nodes/pathnodes.h"

/* Takes a target of group keys and partial aggregates. */
extern bool can_aggregate_in_scan(RelOptInfo *rel, PathTarget *target);

/* Works for any relation. */
extern double count_groups(PlannerInfo *root, RelOptInfo *rel, PathTarget *target);

/* With workers, it is one process's share. */
extern Path *make_aggregating_path(PlannerInfo *root, RelOptInfo *rel, PathTarget *target,
								   double groups, int workers);

/* Makes such a path, without workers, return its groups in order, if that comes cheap. */
extern bool sort_aggregating_path(Path *path, List *pathkeys, double groups);

#endif
