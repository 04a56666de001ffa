/*
 * agg_unknown.c
 *	  Aggregates that no other kind knows, such as array_agg() or a user's own.
 *
 * We call their transition function for each row, as an Agg node would.  That is no faster for
 *them, but the query's keys and its other aggregates can stay on vectors.
 */
#include "postgres.h"

#include "compat.h"

#include "access/htup_details.h"
#include "access/transam.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

#include "aggregate/kind.h"

typedef struct Unknown
{
	int nargs;
	const ValueType *types[MAX_ARGUMENTS];
	MemoryContext row_memory;
} Unknown;

static bool
is_written_in_c(Oid function)
{
	HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
	Oid language;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for function %u", function);
	language = ((Form_pg_proc) GETSTRUCT(tuple))->prolang;
	ReleaseSysCache(tuple);
	return language == ClanguageId || language == INTERNALlanguageId;
}

/*
 * An extension's C function may ask more of its Agg node than our stub has.  A volatile function
 * would notice that rows are read again when groups spill.  And array_append() and array_prepend()
 * keep each state in a memory context of its own, which we do not manage.
 */
static bool
can_call(Oid function)
{
	return !OidIsValid(function) ||
		   ((function < FirstGenbkiObjectId || !is_written_in_c(function)) &&
			func_volatile(function) != PROVOLATILE_VOLATILE && function != F_ARRAY_APPEND &&
			function != F_ARRAY_PREPEND);
}

static bool
unknown_accepts(const Aggref *aggref)
{
	HeapTuple tuple = SearchSysCache1(AGGFNOID, ObjectIdGetDatum(aggref->aggfnoid));
	FormData_pg_aggregate *form;
	bool can_call_both;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for aggregate %u", aggref->aggfnoid);
	form = (Form_pg_aggregate) GETSTRUCT(tuple);
	can_call_both = can_call(form->aggtransfn) && can_call(form->aggfinalfn);
	ReleaseSysCache(tuple);
	return can_call_both && aggref->aggkind == AGGKIND_NORMAL && aggref->aggdistinct == NIL &&
		   aggref->args != NIL && list_length(aggref->args) <= MAX_ARGUMENTS;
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
