/*
 * arguments.c
 *	  Gives the leaves of a scan's predicates the present values of their arguments.
 *
 * In "ts > now() - $1", the argument is known only when the scan starts, and may be another at
 * each rescan.  As an index scan does, we evaluate it before reading any row.  We stop where
 * the executor would, though: in "$1 = 0 OR x > 1 / $1" the division may never be meant to run.
 */
#include "postgres.h"

#include "compat.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "optimizer/clauses.h"

#include "expr/column_function.h"
#include "scan/arguments.h"

typedef struct LeafState
{
	ExprState *argument;
	bool argument_was_null;
	bool is_set;	 /* the matcher has an argument, perhaps an earlier scan's */
	bool is_reached; /* by the present evaluation */

	/* Of a condition that can be tried on any value. */
	ColumnFunction *function;
	bool has_params;
} LeafState;

struct Arguments
{
	EvalContext *context;
	const Quals *quals;
	LeafState leaves[FLEXIBLE_ARRAY_MEMBER];
};

Arguments *
arguments_create(EvalContext *context, const Quals *quals)
{
	Arguments *arguments =
		palloc0(offsetof(Arguments, leaves) + list_length(quals->leaves) * sizeof(LeafState));

	arguments->context = context;
	arguments->quals = quals;
	return arguments;
}

/* A ValueTrial.  A set can have more members than the evaluator takes at once. */
static RowKinds
try_values(void *function, const Vector *values)
{
	RowKinds kinds = 0;

	for (uint32 start = 0; start < values->count; start += BATCH_ROWS)
	{
		Vector part = vector_view(values, start, Min(values->count - start, BATCH_ROWS));
		const Vector *results =
			column_function_apply(function, values->count <= BATCH_ROWS ? values : &part);

		for (uint32 i = 0; i < results->count; i++)
			kinds |= vector_is_null(results, i) ? MAY_BE_UNKNOWN
					 : results->ints[i]			? MAY_MATCH
												: MAY_MISS;
	}
	return kinds;
}

static void
prepare_trial(const EvalContext *context, const Leaf *leaf, LeafState *state)
{
	MemoryContext caller = MemoryContextSwitchTo(context->memory);

	if (state->function == NULL)
	{
		state->function =
			column_function_create(leaf->condition->expr, leaf->condition->type, context->parent);
		state->has_params = !bms_is_empty(pull_paramids(leaf->condition->expr));
		leaf->matcher->trial = (ValueTrial){try_values, state->function};
	}
	column_function_restart(state->function);
	MemoryContextSwitchTo(caller);
}

/*
 * The node's chgParam cannot tell us which arguments to keep, because the recheck of a locked
 * row changes parameters without setting it.  So we evaluate each again, and compare.  If the
 * value is the same, the matcher stays as it is, and so does what the maps found out about it.
 */
static void
set_argument(Arguments *arguments, const Leaf *leaf)
{
	LeafState *state = &arguments->leaves[leaf->id];
	Expr *argument = leaf->condition->argument;
	ExprContext *executor = NULL;
	MemoryContext caller = CurrentMemoryContext;
	Datum value = 0;
	bool isnull = false;
	bool is_same;

	if (leaf->condition->cannot_fail)
		prepare_trial(arguments->context, leaf, state);
	is_same = state->is_set && !state->has_params;

	if (argument != NULL && !IsA(argument, Const))
	{
		executor = eval_context_executor(arguments->context);
		MemoryContextSwitchTo(executor->ecxt_per_tuple_memory);
	}
	if (argument != NULL)
		value = evaluate_fixed(arguments->context, &state->argument, argument, &isnull);
	if (executor != NULL)
		is_same = is_same && isnull == state->argument_was_null &&
				  (isnull || matcher_has_argument(leaf->matcher, value));
	MemoryContextSwitchTo(caller);

	if (!is_same)
		matcher_set_argument(leaf->matcher, value, isnull);
	if (executor != NULL)
		ResetExprContext(executor);
	state->argument_was_null = isnull;
	state->is_reached = true;
}

/* Returns the outcomes that the predicate can have with these arguments, whatever the row. */
static Outcomes
set_arguments(Arguments *arguments, const Predicate *predicate)
{
	bool is_and = predicate->kind == PREDICATE_AND;
	Outcomes decisive = is_and ? CAN_BE_FALSE : CAN_BE_TRUE;
	Outcomes outcomes = is_and ? CAN_BE_TRUE : CAN_BE_FALSE;
	ListCell *cell;

	check_stack_depth();
	if (predicate->kind == PREDICATE_LEAF)
	{
		set_argument(arguments, predicate->leaf);
		return matcher_outcomes(predicate->leaf->matcher, ANY_ROW_KIND);
	}
	if (predicate->kind == PREDICATE_TRUTH_TEST)
		return truth_table_results(&predicate->table,
								   set_arguments(arguments, linitial(predicate->args)));

	foreach(cell, predicate->args)
		if (outcomes != decisive)
			outcomes = (is_and ? outcomes_and
							   : outcomes_or)(outcomes, set_arguments(arguments, lfirst(cell)));
	return outcomes;
}

void
arguments_evaluate(Arguments *arguments)
{
	ListCell *cell;

	/* After a qual that no row can pass, the executor would evaluate no other. */
	foreach(cell, arguments->quals->predicates)
		if (!(set_arguments(arguments, lfirst(cell)) & CAN_BE_TRUE))
			break;

	/* A leaf that was not reached must not keep the argument of an earlier scan. */
	foreach(cell, arguments->quals->leaves)
	{
		const Leaf *leaf = lfirst(cell);
		LeafState *state = &arguments->leaves[leaf->id];

		if (state->is_set && !state->is_reached)
			matcher_forget_argument(leaf->matcher);
		state->is_set = state->is_reached;
		state->is_reached = false;
	}
}
