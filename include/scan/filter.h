/*
 * filter.h
 *	  Applies conditions to a batch: by kernels where it can, else row by row.
 */
#ifndef ZONED_FILTER_H
#define ZONED_FILTER_H

#include "scan/batch.h"

typedef struct Filter Filter;

/* Its quals name columns by the table's attribute numbers.  Evaluates nothing. */
extern Filter *filter_create(const Conditions *conditions, Batch *batch, Relation relation,
							 PlanState *parent);

/* Evaluates the conditions' arguments, unless that has been done since filter_restart(). */
extern void filter_bind(Filter *filter);
extern void filter_restart(Filter *filter);

/*
 * Narrows the batch by the quals that have kernels, other than those that a pruner
 * has proved.  Returns whether others are left for filter_row().
 */
extern bool filter_vectors(Filter *filter, const Pruner *pruner);
extern bool filter_row(Filter *filter, uint32 i);

/* In place of filter_vectors(), for rows that are known to have passed the kernels. */
extern bool filter_skip_kernels(Filter *filter);

/* Sets the bits of the selected rows that pass all quals, and leaves the batch as it is. */
extern void filter_mark(Filter *filter, uint64 *bits);

#endif
