/*
 * deferral.c
 *	  Keeps the errors of groups that a join may yet drop.
 *
 * A table that is aggregated before it is joined (see plan/below_join.c) has rows that the query
 * would never have computed anything for.  If those overflow, that must not be an error.  All rows
 * of a group fare alike in the joins, so we keep the error with the group.  It travels as the state
 * of one more aggregate, _zoned.deferred_error(*), and _zoned.raise_deferred() raises it if the
 * group comes out of the joins.
 *
 * The state is a text: the SQLSTATE, and then the message.
 */
#include "postgres.h"

#include "compat.h"

#include "executor/executor.h"
#include "utils/builtins.h"

#include "aggregate/deferral.h"
#include "aggregate/kind.h"

SQL_FUNCTION(zoned_raise_deferred);

#define SQLSTATE_LENGTH 5

/* An error is known by its number among the distinct ones, plus one.  Zero is no error. */
struct Deferral
{
	RowGuard guard; /* must be first */
	GroupStates *states;
	Interner *errors;

	/* Of the present batch. */
	MemoryContext batch_memory;
	bool has_groups;
	Grouping grouping;
	int64 *row_errors; /* of the keys; NULL while there are none */
};

typedef struct RowEvaluation
{
	ExprState *state;
	ExprContext *executor;
	NullableDatum result;
} RowEvaluation;

static int64
attempt_step(Deferral *deferral, AttemptStep step, void *arg)
{
	ErrorData *error = attempt_computation(step, arg);
	char *text;

	if (error == NULL)
		return 0;
	text = psprintf("%s%s", unpack_sql_state(error->sqlerrcode), error->message);
	return (int64) intern_bytes(deferral->errors, (Bytes){text, strlen(text)}) + 1;
}

static int64 *
group_errors(Deferral *deferral)
{
	return states_extra(deferral->states, 1);
}

static bool
has_error(Deferral *deferral, uint32 group)
{
	return deferral->states->extra.len > 0 && group_errors(deferral)[group] != 0;
}

/* A group that has failed is given no more work, which might fail as well. */
bool
deferral_attempt(Deferral *deferral, uint32 group, AttemptStep step, void *arg)
{
	int64 error;

	if (has_error(deferral, group))
		return false;
	error = attempt_step(deferral, step, arg);
	if (error != 0)
		group_errors(deferral)[group] = error;
	return error == 0;
}

static void
evaluate_row(void *arg)
{
	RowEvaluation *evaluation = arg;
	bool isnull;
	Datum value = ExecEvalExpr(evaluation->state, evaluation->executor, &isnull);

	evaluation->result = (NullableDatum){value, isnull};
}

static void
evaluate_key(Deferral *deferral, uint32 row, RowEvaluation *evaluation)
{
	int64 error = attempt_step(deferral, evaluate_row, evaluation);

	if (error == 0)
		return;
	if (deferral->row_errors == NULL)
		deferral->row_errors = MemoryContextAllocZero(
			deferral->batch_memory, deferral->states->context->input->count * sizeof(int64));
	deferral->row_errors[row] = error;
}

static Datum
evaluate_guarded(RowGuard *guard, uint32 row, ExprState *state, ExprContext *executor, bool *isnull)
{
	Deferral *deferral = (Deferral *) guard;
	RowEvaluation evaluation = {state, executor, {.isnull = true}};

	if (deferral->has_groups)
		(void) deferral_attempt(deferral, group_of(deferral->grouping, row), evaluate_row,
								&evaluation);
	else
		evaluate_key(deferral, row, &evaluation);
	*isnull = evaluation.result.isnull;
	return evaluation.result.value;
}

void
deferral_begin_batch(Deferral *deferral)
{
	deferral->states->context->guard = &deferral->guard;
	deferral->batch_memory = CurrentMemoryContext;
	deferral->has_groups = false;
	deferral->row_errors = NULL;
}

void
deferral_set_groups(Deferral *deferral, Grouping grouping)
{
	deferral->has_groups = true;
	deferral->grouping = grouping;
	for (uint32 row = 0; deferral->row_errors && row < deferral->states->context->input->count;
		 row++)
		if (deferral->row_errors[row] != 0)
			group_errors(deferral)[group_of(grouping, row)] = deferral->row_errors[row];
}

void
deferral_end_batch(Deferral *deferral)
{
	deferral->states->context->guard = NULL;
}

static void
deferral_setup(GroupStates *states, const Aggref *aggref)
{
	Deferral *deferral = states->own = palloc(sizeof(Deferral));

	*deferral = (Deferral){{evaluate_guarded}, states, interner_create(CurrentMemoryContext)};
}

static void
add_nothing(GroupStates *states, const Vector *values, Grouping grouping)
{
}

static NullableDatum
deferred_error_of(GroupStates *states, uint32 group)
{
	Deferral *deferral = states->own;
	Bytes text;

	if (!has_error(deferral, group))
		return (NullableDatum){0, true};
	text = interner_bytes(deferral->errors, (uint32) group_errors(deferral)[group] - 1);
	return (NullableDatum){PointerGetDatum(cstring_to_text_with_len(text.data, (int) text.len))};
}

const AggregateKind deferred_error_aggregate = {
	.setup = deferral_setup,
	.add = add_nothing,
	.result = deferred_error_of,
};

Datum
zoned_raise_deferred(PG_FUNCTION_ARGS)
{
	const char *state = text_to_cstring(PG_GETARG_TEXT_PP(0));

	if (strspn(state, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ") < SQLSTATE_LENGTH)
		elog(ERROR, "invalid deferred error");
	ereport(ERROR, errcode(MAKE_SQLSTATE(state[0], state[1], state[2], state[3], state[4])),
			errmsg_internal("%s", state + SQLSTATE_LENGTH));
}
