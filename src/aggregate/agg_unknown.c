/*
 * agg_unknown.c
 *	  Aggregates that no other kind knows, such as array_agg() or a user's own.
 *
 * We call their transition function for each row, as an Agg node would.  That is no faster for
 * them, but the query's keys and its other aggregates can stay on vectors.
 */
#include "postgres.h"

#include "compat.h"

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/memutils.h"

#include "aggregate/kind.h"

typedef struct Unknown
{
	int nargs;
	const ValueType *types[MAX_ARGUMENTS];
	MemoryContext row_memory;
} Unknown;

static bool
unknown_accepts(const Aggref *aggref)
{
	return aggref->aggorder == NIL && aggref->aggdistinct == NIL && transition_can_call(aggref);
}

static void
unknown_setup(GroupStates *states, const Aggref *aggref)
{
	Unknown *unknown = states->own = palloc0(sizeof(Unknown));
	ListCell *cell;

	foreach(cell, aggref->args)
		unknown->types[unknown->nargs++] = value_type_create(
			exprType((Node *) lfirst_node(TargetEntry, cell)->expr), -1, InvalidOid);
	unknown->row_memory =
		AllocSetContextCreate(CurrentMemoryContext, "zoned row", ALLOCSET_DEFAULT_SIZES);
	states->transition = transition_create(aggref);
	transition_describe_calls(states->transition, aggref);
}

/* A group's count is that of the rows which its state has taken in. */
static void
unknown_add(GroupStates *states, const Vector *values, Grouping grouping)
{
	const Unknown *unknown = states->own;
	MemoryContext caller = MemoryContextSwitchTo(unknown->row_memory);
	NullableDatum arguments[MAX_ARGUMENTS];

	for (uint32 row = 0; row < values->count; row++)
	{
		uint32 group = group_of(grouping, row);
		int64 *count = &states_counts(states)[group];

		CHECK_FOR_INTERRUPTS();
		for (int i = 0; i < unknown->nargs; i++)
			arguments[i] = vector_is_null(&values[i], row)
							   ? (NullableDatum){0, true}
							   : (NullableDatum){vector_datum(unknown->types[i], &values[i], row)};
		*count += transition_add_row(states->transition, &states_need_slow(states, group)->state,
									 arguments, *count == 0);
		MemoryContextReset(unknown->row_memory);
	}
	MemoryContextSwitchTo(caller);
}

static NullableDatum
unknown_result(GroupStates *states, uint32 group)
{
	transition_set_memory(states->transition, CurrentMemoryContext);
	return transition_finish(states->transition, states_slow_result(states, group));
}

const AggregateKind unknown_aggregate = {
	.accepts = unknown_accepts,
	.is_final = true,
	.takes_nulls = true,
	.setup = unknown_setup,
	.add = unknown_add,
	.result = unknown_result,
};
