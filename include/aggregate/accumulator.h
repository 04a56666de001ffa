/*
 * accumulator.h
 *	  One aggregate of a query: its argument, its FILTER clause and its states.
 */
#ifndef ZONED_ACCUMULATOR_H
#define ZONED_ACCUMULATOR_H

#include "aggregate/deferral.h"
#include "aggregate/distinct.h"
#include "aggregate/kind.h"
#include "scan/filter.h"

typedef struct Accumulator
{
	const AggregateKind *kind;
	int nargs;
	VectorExpr *arguments[MAX_ARGUMENTS];
	Filter *filter;		   /* NULL without a FILTER clause */
	VectorExpr *condition; /* the same, where the rows are not a scan's */
	GroupStates states;
	Deferral *deferral; /* NULL if errors are raised at once */

	/* Only where we finish the aggregate ourselves. */
	bool is_distinct;
	Distinct *distinct; /* made for the first values */
	Transition *final;
} Accumulator;

/*
 * The states keep a count if "needs_count", as they must when an average shares them.  The filter
 * may be NULL even if the aggregate has a FILTER clause, which then prunes nothing.
 */
extern Accumulator *accumulator_create(EvalContext *context, const Aggref *aggref, bool needs_count,
									   Filter *filter);

/* One that gives final values.  It may use so many bytes for values that it has to hold on to. */
extern Accumulator *accumulator_create_complete(EvalContext *context, const Aggref *aggref,
												bool has_keys, Size most_held);

/* Makes room for group numbers below this one. */
extern void accumulator_grow(Accumulator *accumulator, uint32 groups);

/* Takes all of a query's, among which may be NULLs.  Returns their Deferral, if they have one. */
extern Deferral *accumulators_share_deferral(List *accumulators);

/* Groups the context's rows, and adds them to each.  May leave garbage in the current context. */
extern void accumulate_batch(Grouper *grouper, List *accumulators, Deferral *deferral,
							 uint32 count);

extern void accumulator_prefetch(const Accumulator *accumulator, uint32 group);

/* What a partial aggregate returns.  Allocates in the current context, and uses the state up. */
extern NullableDatum accumulator_result(Accumulator *accumulator, uint32 group);

/* For a complete one: after the last batch, and then at most once for each group. */
extern void accumulator_finish(Accumulator *accumulator);
extern NullableDatum accumulator_final_value(Accumulator *accumulator, uint32 group);

/* Must be called before the memory of its states is reset. */
extern void accumulator_end(Accumulator *accumulator);

#endif
