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

#include "access/transam.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "parser/parse_agg.h"
#include "port/pg_bitutils.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/expandeddatum.h"
#include "utils/fmgroids.h"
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
	int nargs;
	int final_nargs; /* the state, and for some aggregates a null for each argument */
	Oid collation;
	int16 len;
	bool byval;
	int16 result_len;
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
	if (OidIsValid(form->aggcombinefn))
		fmgr_info(form->aggcombinefn, &transition->combine);
	if (OidIsValid(form->aggserialfn))
		fmgr_info(form->aggserialfn, &transition->serialize);
	if (OidIsValid(form->aggfinalfn))
		fmgr_info(form->aggfinalfn, &transition->finish);
	transition->nargs = list_length(aggref->aggargtypes);
	transition->final_nargs = 1 + (form->aggfinalextra ? transition->nargs : 0);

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
	transition->result_len = get_typlen(aggref->aggtype);
	transition->collation = aggref->inputcollid;
	transition->stub = makeNode(AggState);
	transition->stub->curaggcontext = makeNode(ExprContext);
	return transition;
}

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

bool
transition_can_call(const Aggref *aggref)
{
	HeapTuple tuple = SearchSysCache1(AGGFNOID, ObjectIdGetDatum(aggref->aggfnoid));
	FormData_pg_aggregate *form;
	bool can_call_both;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for aggregate %u", aggref->aggfnoid);
	form = (Form_pg_aggregate) GETSTRUCT(tuple);
	can_call_both = can_call(form->aggtransfn) && can_call(form->aggfinalfn);
	ReleaseSysCache(tuple);
	return can_call_both && aggref->aggkind == AGGKIND_NORMAL && aggref->args != NIL &&
		   list_length(aggref->args) <= MAX_ARGUMENTS;
}

/* As in an Agg node, it is the aggregate's owner who must have the right to call it. */
static void
check_right_to_call(Oid function, Oid aggregate)
{
	HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(aggregate));

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for function %u", aggregate);
	if (!role_may_execute(((Form_pg_proc) GETSTRUCT(tuple))->proowner, function))
		aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_FUNCTION, get_func_name(function));
	ReleaseSysCache(tuple);
	InvokeFunctionExecuteHook(function);
}

void
transition_describe_calls(Transition *transition, const Aggref *aggref)
{
	Oid types[FUNC_MAX_ARGS];
	int count = get_aggregate_argtypes((Aggref *) aggref, types);
	Expr *call;

	check_right_to_call(transition->add.fn_oid, aggref->aggfnoid);
	build_aggregate_transfn_expr(types, count, 0, aggref->aggvariadic, aggref->aggtranstype,
								 aggref->inputcollid, transition->add.fn_oid, InvalidOid, &call,
								 NULL);
	fmgr_info_set_expr((Node *) call, &transition->add);
	if (!OidIsValid(transition->finish.fn_oid))
		return;

	check_right_to_call(transition->finish.fn_oid, aggref->aggfnoid);
	build_aggregate_finalfn_expr(types, transition->final_nargs, aggref->aggtranstype,
								 aggref->aggtype, aggref->inputcollid, transition->finish.fn_oid,
								 &call);
	fmgr_info_set_expr((Node *) call, &transition->finish);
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
call_with(Transition *transition, FmgrInfo *function, NullableDatum state,
		  const NullableDatum *arguments, int count)
{
	LOCAL_FCINFO(fcinfo, 1 + MAX_ARGUMENTS);
	Datum result;

	InitFunctionCallInfoData(*fcinfo, function, (short) (1 + count), transition->collation,
							 (Node *) transition->stub, NULL);
	fcinfo->args[0] = state;
	for (int i = 0; i < count; i++)
		fcinfo->args[1 + i] = arguments != NULL ? arguments[i] : (NullableDatum){0, true};
	result = FunctionCallInvoke(fcinfo);
	return (NullableDatum){result, fcinfo->isnull};
}

static void
replace_state(Transition *transition, NullableDatum *state, NullableDatum next)
{
	if (!transition->byval && (next.isnull || state->isnull || next.value != state->value))
	{
		if (!next.isnull)
			next.value = keep(transition, next.value);
		if (!state->isnull)
			pfree(DatumGetPointer(state->value));
	}
	*state = next;
}

/* As in nodeAgg.c, a strict function takes its first input as its state. */
static void
advance(Transition *transition, FmgrInfo *function, NullableDatum *state, Datum value)
{
	NullableDatum input = {value};

	replace_state(transition, state,
				  state->isnull && function->fn_strict
					  ? input
					  : call_with(transition, function, *state, &input, 1));
}

bool
transition_add_row(Transition *transition, NullableDatum *state, const NullableDatum *arguments,
				   bool is_first)
{
	for (int i = 0; transition->add.fn_strict && i < transition->nargs; i++)
		if (arguments[i].isnull)
			return false;

	/* Once a strict function has returned a null, that stays the state. */
	if (!state->isnull || !transition->add.fn_strict)
		replace_state(
			transition, state,
			call_with(transition, &transition->add, *state, arguments, transition->nargs));
	else if (is_first)
		replace_state(transition, state, arguments[0]);
	return true;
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
	*state =
		call_with(transition, &transition->add, *state, (NullableDatum[]){{first}, {second}}, 2);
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
	return call_with(transition, &transition->serialize, state, NULL, 0);
}

NullableDatum
transition_finish(Transition *transition, NullableDatum state)
{
	NullableDatum result;

	if (!OidIsValid(transition->finish.fn_oid))
		return state;
	if (transition->finish.fn_strict && (state.isnull || transition->final_nargs > 1))
		return (NullableDatum){0, true};
	result = call_with(transition, &transition->finish, state, NULL, transition->final_nargs - 1);
	result.value = MakeExpandedObjectReadOnly(result.value, result.isnull, transition->result_len);
	return result;
}
