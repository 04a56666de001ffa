/*
 * arguments.c
 *	  Gives the leaves of a scan's predicates the present values of their arguments.
 *
 * In "ts > now() - $1", the argument is known only when the scan starts, and may be another at
 * each rescan.  The maps need it before any row is read, whereas the executor would evaluate it
 * only for a row that gets that far.  So if it fails we go on without it, and without those that
 * follow.  Their quals then run row by row and in order, and fail if and when a heap's would.
 *
 * We also stop where the executor surely would, as in "$1 = 0 OR x > (SELECT ...)".
 */
#include "postgres.h"

#include "compat.h"

#include "executor/executor.h"
#include "executor/nodeSubplan.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"

#include "expr/attempt.h"
#include "expr/column_function.h"
#include "expr/safety.h"
#include "expr/shared_lists.h"
#include "scan/arguments.h"

typedef struct LeafState
{
	ExprState *argument;
	ErrorData *(*attempt)(AttemptStep step, void *arg); /* NULL if it is evaluated outright */
	Bitmapset *params; /* of the executor: an outer row's values, or the results of sub-selects */
	bool needs_all_params;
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
	bool has_failed; /* in the present evaluation */
	LeafState leaves[FLEXIBLE_ARRAY_MEMBER];
};

typedef struct Evaluation
{
	EvalContext *context;
	LeafState *state;
	Expr *argument;
	NullableDatum result;
} Evaluation;

/* Not pull_paramids(), which in some releases takes the client's parameters too. */
static bool
collect_executor_params(Node *node, Bitmapset **params)
{
	if (node != NULL && IsA(node, Param) && ((Param *) node)->paramkind == PARAM_EXEC)
		*params = bms_add_member(*params, ((Param *) node)->paramid);
	return expression_tree_walker(node, collect_executor_params, params);
}

static void
choose_attempt(LeafState *state, Expr *argument)
{
	if (argument == NULL || expr_cannot_fail((Node *) argument))
		return;
	(void) collect_executor_params((Node *) argument, &state->params);
	state->needs_all_params = !contain_nonstrict_functions((Node *) argument);
	state->attempt =
		expr_only_computes((Node *) argument) ? attempt_computation : attempt_in_subtransaction;
}

Arguments *
arguments_create(EvalContext *context, const Quals *quals)
{
	Arguments *arguments =
		palloc0(offsetof(Arguments, leaves) + list_length(quals->leaves) * sizeof(LeafState));
	ListCell *cell;

	arguments->context = context;
	arguments->quals = quals;
	foreach(cell, quals->leaves)
		choose_attempt(&arguments->leaves[foreach_current_index(cell)],
					   ((Leaf *) lfirst(cell))->condition->argument);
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
prepare_trial(EvalContext *context, const Leaf *leaf, LeafState *state)
{
	MemoryContext caller = MemoryContextSwitchTo(context->memory);

	if (state->function == NULL)
	{
		state->function =
			column_function_create(leaf->condition->expr, leaf->condition->type, context->parent);
		if (context->parent == NULL)
			column_function_share_parameters(state->function, context);
		state->has_params = !bms_is_empty(pull_paramids(leaf->condition->expr));
		leaf->matcher->trial = (ValueTrial){try_values, state->function};
	}
	column_function_restart(state->function);
	MemoryContextSwitchTo(caller);
}

static void
evaluate_argument(void *arg)
{
	Evaluation *evaluation = arg;

	evaluation->result.value = evaluate_fixed(evaluation->context, &evaluation->state->argument,
											  evaluation->argument, &evaluation->result.isnull);
}

static bool
has_pending_subselect(const LeafState *state, EvalContext *context)
{
	for (int id = -1; (id = bms_next_member(state->params, id)) >= 0;)
		if (eval_context_executor(context)->ecxt_param_exec_vals[id].execPlan != NULL)
			return true;
	return false;
}

/*
 * No plan can go on after an error, so a sub-select is run outside the attempt.  If the argument
 * might do without it, as a CASE can, that would be too eager, and we make no attempt.
 */
static bool
try_evaluating(Evaluation *evaluation)
{
	LeafState *state = evaluation->state;

	if (state->attempt == NULL ||
		(!state->needs_all_params && has_pending_subselect(state, evaluation->context)))
	{
		evaluate_argument(evaluation);
		return true;
	}
	ExecSetParamPlanMulti(state->params, eval_context_executor(evaluation->context));
	return state->attempt(evaluate_argument, evaluation) == NULL;
}

static void
give_to_matcher(const EvalContext *context, Matcher *matcher, NullableDatum argument)
{
	if (argument.isnull || context->parent == NULL ||
		!share_long_list(matcher, argument.value, context->parent->state->es_query_cxt))
		matcher_set_argument(matcher, argument.value, argument.isnull);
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
	Evaluation evaluation = {arguments->context, state, argument};
	const NullableDatum *result = &evaluation.result;
	ExprContext *executor = NULL;
	MemoryContext caller = CurrentMemoryContext;
	bool is_same;

	if (leaf->condition->cannot_fail)
		prepare_trial(arguments->context, leaf, state);
	is_same = state->is_set && !state->has_params;

	if (argument != NULL && !IsA(argument, Const))
	{
		executor = eval_context_executor(arguments->context);
		MemoryContextSwitchTo(executor->ecxt_per_tuple_memory);
	}
	state->is_reached = argument == NULL || try_evaluating(&evaluation);
	if (executor != NULL && state->is_reached)
		is_same = is_same && result->isnull == state->argument_was_null &&
				  (result->isnull || matcher_has_argument(leaf->matcher, result->value));
	MemoryContextSwitchTo(caller);

	if (!is_same && state->is_reached)
		give_to_matcher(arguments->context, leaf->matcher, *result);
	if (executor != NULL)
		ResetExprContext(executor);
	state->argument_was_null = result->isnull;
	arguments->has_failed = !state->is_reached;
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
		if (!arguments->has_failed)
			set_argument(arguments, predicate->leaf);
		return arguments->has_failed ? ANY_OUTCOME
									 : matcher_outcomes(predicate->leaf->matcher, ANY_ROW_KIND);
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

	arguments->has_failed = false;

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

void
arguments_forget(Arguments *arguments)
{
	ListCell *cell;

	foreach(cell, arguments->quals->leaves)
	{
		const Leaf *leaf = lfirst(cell);
		LeafState *state = &arguments->leaves[leaf->id];
		Expr *argument = leaf->condition->argument;

		if (state->is_set && (state->has_params || (argument != NULL && !IsA(argument, Const))))
		{
			matcher_forget_argument(leaf->matcher);
			state->is_set = false;
		}
	}
}
