/*
 * accumulator.h
 *	  One aggregate of a query: its argument, its FILTER clause and its states.
 */
#ifndef ZONED_ACCUMULATOR_H
#define ZONED_ACCUMULATOR_H

#include "aggregate/distinct.h"
#include "aggregate/kind.h"
#include "scan/filter.h"

typedef struct Accumulator
{
	const AggregateKind *kind;
	int nargs;
	VectorExpr *arguments[MAX_ARGUMENTS];
	Filter *filter; /* NULL without a FILTER clause */
	GroupStates states;

	/* Only where we finish the aggregate ourselves. */
	VectorExpr *condition; /* the FILTER clause, in place of "filter" */
	bool is_distinct;
	Distinct *distinct; /* made for the first values */
	Transition *final;
} Accumulator;

/* The states keep a count if "needs_count", as they must when an average shares them. */
extern Accumulator *accumulator_create(EvalContext *context, const Aggref *aggref, bool needs_count,
									   Filter *filter);

/* One that gives final values.  It may use so many bytes for values that it has to hold on to. */
extern Accumulator *accumulator_create_complete(EvalContext *context, const Aggref *aggref,
												bool has_keys, Size most_held);

/* Makes room for group numbers below this one. */
extern void accumulator_grow(Accumulator *accumulator, uint32 groups);

/* Adds the context's rows.  May leave garbage in the current memory context. */
extern void accumulator_add_batch(Accumulator *accumulator, uint32 count, Grouping grouping);

extern void accumulator_prefetch(const Accumulator *accumulator, uint32 group);

/* What a partial aggregate returns.  Allocates in the current context, and uses the state up. */
extern NullableDatum accumulator_result(Accumulator *accumulator, uint32 group);

/* For a complete one: after the last batch, and then at most once for each group. */
extern void accumulator_finish(Accumulator *accumulator);
extern NullableDatum accumulator_final_value(Accumulator *accumulator, uint32 group);

/* Must be called before the memory of its states is reset. */
extern void accumulator_end(Accumulator *accumulator);

#endif
