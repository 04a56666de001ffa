/*
 * context.c
 *	  What all expressions of a scan share.
 *
 * Most scans never need the executor, and a plan may have thousands of scans.  So each part
 * of the context is made only when it is first needed.
 */
#include "postgres.h"

#include "compat.h"

#include "executor/executor.h"
#include "utils/memutils.h"

#include "expr/node.h"

EvalContext *
eval_context_create(Scope scope, VectorInput *input, PlanState *parent)
{
	EvalContext *context = palloc(sizeof(EvalContext));

	*context = (EvalContext){.memory = CurrentMemoryContext,
							 .scope = scope,
							 .input = input,
							 .parent = parent,
							 .scan_number = 1};
	return context;
}

void
eval_context_restart(EvalContext *context)
{
	context->scan_number++;
	if (context->per_scan != NULL)
		MemoryContextReset(context->per_scan);
}

ExprContext *
eval_context_executor(EvalContext *context)
{
	if (context->executor == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(context->memory);

		context->executor = context->parent != NULL ? CreateExprContext(context->parent->state)
													: CreateStandaloneExprContext();
		MemoryContextSwitchTo(caller);
	}
	return context->executor;
}

MemoryContext
per_scan_memory(EvalContext *context)
{
	if (context->per_scan == NULL)
		context->per_scan =
			AllocSetContextCreate(context->memory, "zoned constants", ALLOCSET_SMALL_SIZES);
	return context->per_scan;
}

/* The state is kept from scan to scan, since JIT would compile each new one. */
Datum
evaluate_fixed(EvalContext *context, ExprState **state, Expr *expr, bool *isnull)
{
	if (IsA(expr, Const))
	{
		*isnull = ((Const *) expr)->constisnull;
		return ((Const *) expr)->constvalue;
	}
	if (*state == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(context->memory);

		*state = ExecInitExpr(expr, context->parent);
		MemoryContextSwitchTo(caller);
	}
	return ExecEvalExpr(*state, eval_context_executor(context), isnull);
}
