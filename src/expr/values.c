/*
 * values.c
 *	  The nodes that give values: a column, a constant, and a call of a function with a kernel.
 */
#include "postgres.h"

#include "compat.h"

#include "nodes/nodeFuncs.h"

#include "expr/functions.h"
#include "expr/node.h"
#include "types/builder.h"

/* An expression without columns, which is evaluated once for each scan. */
typedef struct FixedNode
{
	VectorExpr base;
	ExprState *state;
	const Vector *value;
	OwnedVector repeated;
} FixedNode;

typedef struct CallNode
{
	VectorExpr base;
	const Kernel *kernel;
	KernelCall call;
	List *arguments;
	ExprState **fixed_states; /* by argument, for those that do not vary */
	const Vector **vectors;	  /* by input */
	uint64 nulls[BATCH_WORDS];
} CallNode;

static const Vector *
evaluate_column(VectorExpr *node, const uint64 *skip, bool may_be_coded)
{
	return node->context->input->column(node->context->input, node->column, may_be_coded);
}

VectorExpr *
make_column_node(EvalContext *context, Expr *expr, int column)
{
	static const NodeMethods methods = {.evaluate = evaluate_column};
	VectorExpr *node = node_create(sizeof(VectorExpr), &methods, context, expr, NIL);

	node->column = column;
	return node;
}

bool
is_const_or_extern_param(Expr *expr)
{
	return IsA(expr, Const) || (IsA(expr, Param) && ((Param *) expr)->paramkind == PARAM_EXTERN);
}

static bool
prepare_fixed(VectorExpr *base)
{
	FixedNode *node = (FixedNode *) base;
	Builder *builder = builder_create(base->type);
	bool isnull;
	Datum value = evaluate_fixed(base->context, &node->state, base->expr, &isnull);

	if (isnull)
		builder_add_null(builder);
	else
		builder_add(builder, value);
	node->value = builder_finish(builder);
	return true;
}

static const Vector *
evaluate_fixed_node(VectorExpr *base, const uint64 *skip, bool may_be_coded)
{
	FixedNode *node = (FixedNode *) base;

	return vector_repeat(&node->repeated, base->context->memory, node->value,
						 base->context->input->count);
}

VectorExpr *
make_fixed_node(EvalContext *context, Expr *expr)
{
	static const NodeMethods methods = {.prepare = prepare_fixed, .evaluate = evaluate_fixed_node};
	VectorExpr *node = node_create(sizeof(FixedNode), &methods, context, expr, NIL);

	node->is_safe = is_const_or_extern_param(expr);
	return node;
}

static bool
prepare_call(VectorExpr *base)
{
	CallNode *node = (CallNode *) base;
	Datum *values;
	bool isnull = false;

	if (node->kernel->varying_argument == EVERY_ARGUMENT)
		return true;
	values = palloc0(node->call.nargs * sizeof(Datum));
	for (int i = 0; i < node->call.nargs && !isnull; i++)
		if (i != node->kernel->varying_argument)
			values[i] = evaluate_fixed(base->context, &node->fixed_states[i],
									   list_nth(node->arguments, i), &isnull);
	return !isnull && node->kernel->prepare(&node->call, values);
}

static const Vector *
evaluate_call(VectorExpr *base, const uint64 *skip, bool may_be_coded)
{
	CallNode *node = (CallNode *) base;
	const uint64 *nulls = skip;

	for (int i = 0; i < base->ninputs; i++)
	{
		const Vector *input = base->is_safe ? node_try_values(base->inputs[i], skip)
											: vector_expr_evaluate(base->inputs[i], skip, false);

		if (input == NULL)
			return NULL;
		node->vectors[i] = input;
		nulls = bitmap_union(nulls, input->nulls, input->count, node->nulls);
	}
	return node->kernel->apply(&node->call, node->vectors, nulls);
}

VectorExpr *
make_call_node(EvalContext *context, Expr *expr, Oid function, Oid collation, List *arguments,
			   List *inputs)
{
	static const NodeMethods methods = {.prepare = prepare_call, .evaluate = evaluate_call};
	const KnownFunction *known = known_function(function);
	CallNode *node = node_create(sizeof(CallNode), &methods, context, expr, inputs);

	/* Evaluating the arguments that do not vary could raise an error too. */
	node->base.is_safe &=
		!known->kernel->may_raise && known->kernel->varying_argument == EVERY_ARGUMENT;
	node->kernel = known->kernel;
	node->call = (KernelCall){.function = function,
							  .variant = known->variant,
							  .result_type = exprType((Node *) expr),
							  .collation = collation,
							  .nargs = list_length(arguments),
							  .memory = context->memory};
	node->arguments = arguments;
	node->fixed_states = palloc0(list_length(arguments) * sizeof(ExprState *));
	node->vectors = palloc(list_length(inputs) * sizeof(Vector *));
	return &node->base;
}
