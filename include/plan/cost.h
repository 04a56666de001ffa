/*
 * cost.h
 *	  The costs of a scan's parts, in the planner's units.
 */
#ifndef ZONED_COST_H
#define ZONED_COST_H

#include "optimizer/cost.h"

#include "plan/estimate.h"

/* Opening the files and running their maps: the average over "loops" runs of the scan. */
extern Cost cost_opening(const RelOptInfo *rel, double loops);

/* What a scan saves of that, if it goes through only a share of its rows. */
extern Cost cost_spared_maps(const RelOptInfo *rel, double share_visited);

/* Evaluating the quals, including reading their columns, for each row scanned. */
extern Cost cost_filter(PlannerInfo *root, const RelOptInfo *rel, const Quals *quals);

/* Reading the columns that the plan needs, for "rows" out of "scanned". */
extern Cost cost_reading(const RelOptInfo *rel, double scanned, double rows);

/* Making tuples of those columns. */
extern Cost cost_returning(const RelOptInfo *rel, double rows);

/* Testing a column of the rows scanned against a list of so many keys. */
extern Cost cost_join_keys(const RelOptInfo *rel, int column, double keys, double scanned);

/* Per row that an aggregating scan takes in, besides evaluating expressions. */
extern Cost cost_accumulating(int keys, int aggregates, double groups);

/* Finding the best "wanted" among "rows" out of "scanned", and reading their columns. */
extern Cost cost_ranking(const RelOptInfo *rel, int key_column, double scanned, double rows,
						 double wanted);

/* How many parallel workers to plan.  Zero if a parallel scan is not worthwhile. */
extern int workers_for(RelOptInfo *rel);

/* Turns a path into a partial path, dividing its rows and run cost among the processes. */
extern void share_among_workers(Path *path, int workers);

#endif
