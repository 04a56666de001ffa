/*
 * transition.c
 *	  Runs an aggregate's own support functions, outside an Agg node.
 *
 * Some states are private structs that differ between releases.  We never look
 * inside: we make them with PostgreSQL's functions, under a stub of the AggState
 * that those ask for their memory.
 */
#include "postgres.h"

#include "compat.h"

#include "catalog/pg_aggregate.h"
#include "catalog/pg_type.h"
#include "port/pg_bitutils.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "aggregate/transition.h"
#include "types/decimal.h"

struct Transition
{
	FmgrInfo add;
	FmgrInfo combine;
	FmgrInfo serialize;
	FmgrInfo finish;
	Oid collation;
	int16 len;
	bool byval;
	NullableDatum initial;
	AggState *stub;
};

Transition *
transition_create(const Aggref *aggref)
{
	Transition *transition = palloc0(sizeof(Transition));
	HeapTuple tuple = SearchSysCache1(AGGFNOID, ObjectIdGetDatum(aggref->aggfnoid));
	Form_pg_aggregate form;
	Datum literal;
	Oid input;
	Oid param;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for aggregate %u", aggref->aggfnoid);
	form = (Form_pg_aggregate) GETSTRUCT(tuple);
	fmgr_info(form->aggtransfn, &transition->add);
	fmgr_info(form->aggcombinefn, &transition->combine);
	if (OidIsValid(form->aggserialfn))
		fmgr_info(form->aggserialfn, &transition->serialize);
	if (OidIsValid(form->aggfinalfn))
		fmgr_info(form->aggfinalfn, &transition->finish);

	literal =
		SysCacheGetAttr(AGGFNOID, tuple, Anum_pg_aggregate_agginitval, &transition->initial.isnull);
	if (!transition->initial.isnull)
	{
		getTypeInputInfo(aggref->aggtranstype, &input, &param);
		transition->initial.value =
			OidInputFunctionCall(input, TextDatumGetCString(literal), param, -1);
	}
	ReleaseSysCache(tuple);

	get_typlenbyval(aggref->aggtranstype, &transition->len, &transition->byval);
	transition->collation = aggref->inputcollid;
	transition->stub = makeNode(AggState);
	transition->stub->curaggcontext = makeNode(ExprContext);
	return transition;
}

void
transition_set_memory(Transition *transition, MemoryContext memory)
{
	transition->stub->curaggcontext->ecxt_per_tuple_memory = memory;
}

static Datum
keep(Transition *transition, Datum value)
{
	MemoryContext caller =
		MemoryContextSwitchTo(transition->stub->curaggcontext->ecxt_per_tuple_memory);

	value = datumCopy(value, transition->byval, transition->len);
	MemoryContextSwitchTo(caller);
	return value;
}

NullableDatum
transition_start(Transition *transition)
{
	NullableDatum state = transition->initial;

	if (!state.isnull)
		state.value = keep(transition, state.value);
	return state;
}

static NullableDatum
call(Transition *transition, FmgrInfo *function, NullableDatum state, Datum value)
{
	LOCAL_FCINFO(fcinfo, 2);
	Datum result;

	InitFunctionCallInfoData(*fcinfo, function, function->fn_nargs, transition->collation,
							 (Node *) transition->stub, NULL);
	fcinfo->args[0] = state;
	fcinfo->args[1] = (NullableDatum){value};
	result = FunctionCallInvoke(fcinfo);
	return (NullableDatum){result, fcinfo->isnull};
}

/* As in nodeAgg.c, a strict function takes its first input as its state. */
static void
advance(Transition *transition, FmgrInfo *function, NullableDatum *state, Datum value)
{
	NullableDatum next = state->isnull && function->fn_strict
							 ? (NullableDatum){value}
							 : call(transition, function, *state, value);

	if (!transition->byval && !next.isnull && (state->isnull || next.value != state->value))
	{
		next.value = keep(transition, next.value);
		if (!state->isnull)
			pfree(DatumGetPointer(state->value));
	}
	*state = next;
}

void
transition_add(Transition *transition, NullableDatum *state, Datum value)
{
	advance(transition, &transition->add, state, value);
}

/* The aggregates of two floats change their state in place. */
void
transition_add_pair(Transition *transition, NullableDatum *state, Datum first, Datum second)
{
	LOCAL_FCINFO(fcinfo, 3);

	InitFunctionCallInfoData(*fcinfo, &transition->add, 3, InvalidOid, (Node *) transition->stub,
							 NULL);
	fcinfo->args[0] = *state;
	fcinfo->args[1] = (NullableDatum){first};
	fcinfo->args[2] = (NullableDatum){second};
	state->value = FunctionCallInvoke(fcinfo);
}

void
transition_combine(Transition *transition, NullableDatum *state, NullableDatum other)
{
	if (!other.isnull)
		advance(transition, &transition->combine, state, other.value);
}

/* By doubling, so that a million rows take twenty steps. */
static void
add_copies(Transition *transition, NullableDatum *state, Datum value, int64 copies)
{
	NullableDatum sum = {0, true};

	if (copies == 1)
		transition_add(transition, state, value);
	if (copies <= 1)
		return;

	for (int bit = pg_leftmost_one_pos64(copies); bit >= 0; bit--)
	{
		transition_combine(transition, &sum, sum);
		if ((copies >> bit) & 1)
			transition_add(transition, &sum, value);
	}
	transition_combine(transition, state, sum);
}

NullableDatum
transition_from_total(Transition *transition, Oid input_type, const Total *total, int64 count)
{
	NullableDatum state = {0, true};
	int64 mean;
	int64 rest;

	if (input_type == NUMERICOID)
	{
		transition_add(transition, &state, total_value(total));
		add_copies(transition, &state, decimal_to_numeric(0, 0), count - 1);
		return state;
	}

	/*
	 * We cannot set the private state, so we feed it "count" values that add up to the total.  The
	 * total may not fit an int8, so we use the mean, and its neighbour to make up the remainder.
	 */
	mean = (int64) (total->scaled / count);
	rest = (int64) (total->scaled % count);
	add_copies(transition, &state, Int64GetDatum(mean), count - (rest < 0 ? -rest : rest));
	if (rest != 0)
		add_copies(transition, &state, Int64GetDatum(rest < 0 ? mean - 1 : mean + 1),
				   rest < 0 ? -rest : rest);
	return state;
}

NullableDatum
transition_export(Transition *transition, NullableDatum state)
{
	if (state.isnull || !OidIsValid(transition->serialize.fn_oid))
		return state;
	return call(transition, &transition->serialize, state, 0);
}

NullableDatum
transition_finish(Transition *transition, NullableDatum state)
{
	if (!OidIsValid(transition->finish.fn_oid) || (state.isnull && transition->finish.fn_strict))
		return state;
	return call(transition, &transition->finish, state, 0);
}
