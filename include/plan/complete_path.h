/*
 * complete_path.h
 *	  Paths and plans for the node that groups and aggregates to the end.
 */
#ifndef ZONED_COMPLETE_PATH_H
#define ZONED_COMPLETE_PATH_H

#include "nodes/extensible.h"

#include "aggregate/complete.h"

/* The executor's side of the node passes in its methods once, when the library is loaded. */
extern void complete_path_init(const CustomScanMethods *methods);

/* "tables" are the input, or what it appends. */
extern void add_complete_paths(PlannerInfo *root, RelOptInfo *input, RelOptInfo *output,
							   List *tables, const GroupPathExtraData *extra);

extern CompletePlan complete_plan_read(const CustomScan *node);

#endif
