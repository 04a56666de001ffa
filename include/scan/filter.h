/*
 * filter.h
 *	  Applies quals to a batch: by kernels where it can, and else row by row.
 */
#ifndef ZONED_FILTER_H
#define ZONED_FILTER_H

#include "expr/evaluator.h"
#include "scan/batch.h"

typedef struct Filter Filter;

/* A VectorExpr for each qual.  The planner asks too, to learn which have kernels. */
extern List *filter_compile(const Quals *quals, EvalContext *context);

/* The context's input must be the batch.  Evaluates nothing. */
extern Filter *filter_create(const Quals *quals, Batch *batch, EvalContext *context);

/* Evaluates the quals' arguments, unless that has been done since the context's last restart. */
extern void filter_start(Filter *filter);

/* Until that is called, all quals then run row by row. */
extern void filter_start_without_arguments(Filter *filter);

/*
 * Narrows the batch by the quals that have kernels, other than those that the pruner, if there
 * is one, has proved.  Returns whether any quals are left for filter_row().
 */
extern bool filter_by_kernels(Filter *filter, const Pruner *pruner);

/* In place of that, for rows that have passed it before in this scan. */
extern bool filter_skip_kernels(Filter *filter);

extern bool filter_row(Filter *filter, uint32 i);

/* Sets the bits of the rows that pass all quals, and leaves the batch as it is. */
extern void filter_mark(Filter *filter, uint64 *bits);

/* Takes the result of batch_rows_in_chunk(), and leaves out rows at its ends that surely fail. */
extern Range filter_bound_rows(Filter *filter, const Pruner *pruner, Range rows);

#endif
