/*
 * complete_path.h
 *	  Paths and plans for the node that groups and aggregates to the end.
 */
#ifndef ZONED_COMPLETE_PATH_H
#define ZONED_COMPLETE_PATH_H

#include "nodes/extensible.h"

#include "aggregate/complete.h"
#include "plan/pushdown.h"

/* The executor's side of the node passes in its methods once, when the library is loaded. */
extern void complete_path_init(const CustomScanMethods *methods);

/* The clauses are all those of the query's GROUP BY, or of its DISTINCT. */
extern void add_complete_paths(const Pushdown *pushdown, List *clauses, List *tlist);

extern CompletePlan complete_plan_read(const CustomScan *node);

/*
 * One table's partial aggregation, whose target ends in a deferred error.  NULL if it cannot be
 * made.
 */
extern Path *make_deferring_path(const Pushdown *pushdown, RelOptInfo *table, PathTarget *target);

#endif
