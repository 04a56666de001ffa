/*
 * sorted_runs.h
 *	  Keeps rows that come in order out of a sort.
 */
#ifndef ZONED_SORTED_RUNS_H
#define ZONED_SORTED_RUNS_H

#include "nodes/pg_list.h"
#include "utils/tuplesort.h"

typedef struct SortedRuns SortedRuns;

/* Gets the rows of the long runs. */
typedef void (*RunWriter)(void *arg, TupleTableSlot *row, bool begins_run);

/* Takes a list of OrderKey, and the sort that is to get all other rows. */
extern SortedRuns *sorted_runs_create(List *order, TupleDesc descriptor, Tuplesortstate *sort,
									  RunWriter write, void *arg);
extern void sorted_runs_add(SortedRuns *runs, TupleTableSlot *row);

/* Must be called after the last row. */
extern void sorted_runs_end_run(SortedRuns *runs);

#endif
