/*
 * agg_sorted.c
 *	  Aggregates that need their rows in order, and that no faster kind computes.
 *
 * There are two kinds.  One calls an aggregate's own functions, for string_agg(x, ',' ORDER BY y),
 * array_agg(DISTINCT x) and the like.  The other picks one value, for mode() and for a
 * percentile_disc() of any type.
 */
#include "postgres.h"

#include "compat.h"

#include "catalog/pg_aggregate.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "utils/datum.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "aggregate/kind.h"
#include "aggregate/sorted_rows.h"

typedef struct Sorted
{
	const Aggref *aggref;
	SortedRows *rows; /* starts afresh with the states */
	MemoryContext row_memory;
	ExprState *fraction;
} Sorted;

static void
sorted_setup(GroupStates *states, const Aggref *aggref)
{
	Sorted *sorted = states->own = palloc0(sizeof(Sorted));

	sorted->aggref = aggref;
	if (aggref->aggkind != AGGKIND_NORMAL)
		return;
	sorted->row_memory =
		AllocSetContextCreate(CurrentMemoryContext, "zoned row", ALLOCSET_DEFAULT_SIZES);
	states->transition = transition_create(aggref);
	transition_describe_calls(states->transition, aggref);
}

static void
sorted_add(GroupStates *states, const Vector *values, Grouping grouping)
{
	Sorted *sorted = states->own;

	if (sorted->rows == NULL)
		sorted->rows = sorted_rows_create(states, sorted->aggref);
	sorted_rows_add(sorted->rows, values, grouping);
	states_count_rows(states, values->count, grouping);
}

static bool
next_rows(const GroupStates *states, uint32 group, Repeated *next)
{
	return states_counts(states)[group] > 0 &&
		   sorted_rows_next(((Sorted *) states->own)->rows, group, next);
}

static void
sorted_end(GroupStates *states)
{
	Sorted *sorted = states->own;

	if (sorted->rows != NULL)
		sorted_rows_end(sorted->rows);
	sorted->rows = NULL;
}

static bool
sorted_accepts(const Aggref *aggref)
{
	return (aggref->aggorder != NIL || aggref->aggdistinct != NIL) && transition_can_call(aggref);
}

static NullableDatum
sorted_result(GroupStates *states, uint32 group)
{
	const Sorted *sorted = states->own;
	MemoryContext caller = CurrentMemoryContext;
	NullableDatum state;
	bool has_taken_row = false;
	Repeated next;

	transition_set_memory(states->transition, caller);
	state = transition_start(states->transition);
	MemoryContextSwitchTo(sorted->row_memory);
	while (next_rows(states, group, &next))
		for (int64 left = sorted->aggref->aggdistinct != NIL ? !next.ties : next.count; left > 0;
			 left--)
		{
			has_taken_row |=
				transition_add_row(states->transition, &state, next.values, !has_taken_row);
			MemoryContextReset(sorted->row_memory);
		}
	MemoryContextSwitchTo(caller);
	return transition_finish(states->transition, state);
}

static bool
picking_accepts(const Aggref *aggref)
{
	return aggref->aggfnoid == F_MODE || (aggref->aggfnoid == F_PERCENTILE_DISC_FLOAT8_ANYELEMENT &&
										  !contain_var_clause((Node *) aggref->aggdirectargs));
}

/* Replaces a value that this has made before with a copy of another. */
static void
replace_copy(const Aggref *aggref, NullableDatum *copy, Datum value)
{
	int16 len;
	bool byval;

	get_typlenbyval(aggref->aggtype, &len, &byval);
	if (!copy->isnull && !byval)
		pfree(DatumGetPointer(copy->value));
	*copy = (NullableDatum){datumCopy(value, byval, len)};
}

/* Of several values that are as common, the first in order wins. */
static NullableDatum
pick_mode(const GroupStates *states, uint32 group)
{
	NullableDatum best = {0, true};
	int64 best_count = 0;
	int64 count = 0;
	Repeated next;

	while (next_rows(states, group, &next))
	{
		count = (next.ties ? count : 0) + next.count;
		if (count > best_count)
			replace_copy(((Sorted *) states->own)->aggref, &best, next.values[0].value);
		best_count = Max(best_count, count);
	}
	return best;
}

static NullableDatum
pick_percentile(const GroupStates *states, uint32 group)
{
	Sorted *sorted = states->own;
	NullableDatum found = {0, true};
	bool isnull;
	Datum fraction = evaluate_fixed(states->context, &sorted->fraction,
									linitial(sorted->aggref->aggdirectargs), &isnull);
	int64 rank =
		isnull ? -1 : discrete_rank(DatumGetFloat8(fraction), states_counts(states)[group]);
	Repeated next;

	while (rank >= 0 && next_rows(states, group, &next))
		if ((rank -= next.count) < 0)
			replace_copy(sorted->aggref, &found, next.values[0].value);
	return found;
}

static NullableDatum
picking_result(GroupStates *states, uint32 group)
{
	return (((Sorted *) states->own)->aggref->aggfnoid == F_MODE ? pick_mode
																 : pick_percentile)(states, group);
}

const AggregateKind sorted_aggregate = {
	.accepts = sorted_accepts,
	.is_final = true,
	.sorts_rows = true,
	.takes_nulls = true,
	.setup = sorted_setup,
	.end = sorted_end,
	.add = sorted_add,
	.result = sorted_result,
};

const AggregateKind picking_aggregate = {
	.accepts = picking_accepts,
	.is_final = true,
	.sorts_rows = true,
	.setup = sorted_setup,
	.end = sorted_end,
	.add = sorted_add,
	.result = picking_result,
};
