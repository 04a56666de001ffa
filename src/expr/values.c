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
	OwnedVector flat; /* the same, kept from batch to batch */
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
	int lone_input;	   /* the only one that has columns, or -1 */
	Vector *shortened; /* by input: the others, cut to the length of its dictionary */
	OwnedVector entries;
	Vector coded;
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
	node->flat.vector.count = 0;
	return true;
}

static const Vector *
evaluate_fixed_node(VectorExpr *base, const uint64 *skip, bool may_be_coded)
{
	FixedNode *node = (FixedNode *) base;
	MemoryContext memory = base->context->memory;
	const Vector *coded =
		vector_repeat(&node->repeated, memory, node->value, base->context->input->count);

	if (may_be_coded || coded->nulls != NULL)
		return coded;
	if (node->flat.vector.count != coded->count)
		(void) vector_flatten(&node->flat, memory, coded);
	return &node->flat.vector;
}

static void
release_fixed(VectorExpr *base)
{
	owned_release(&((FixedNode *) base)->repeated);
	owned_release(&((FixedNode *) base)->flat);
}

VectorExpr *
make_fixed_node(EvalContext *context, Expr *expr)
{
	static const NodeMethods methods = {
		.prepare = prepare_fixed, .evaluate = evaluate_fixed_node, .release = release_fixed};
	VectorExpr *node = node_create(sizeof(FixedNode), &methods, context, expr, NIL);

	node->is_fixed = true;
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

/*
 * Applies the kernel to the dictionary of the one input that varies.  That may hold values which no
 * row has, but at worst the kernel gives up for one, and we return NULL.
 */
static const Vector *
apply_to_entries(CallNode *node, const Vector *coded)
{
	const Vector *results;

	for (int i = 0; i < node->base.ninputs; i++)
	{
		const Vector *input =
			i == node->lone_input ? coded->dictionary : node_input(&node->base, i, NULL, false);

		if (input == NULL || input->nulls != NULL)
			return NULL;
		node->shortened[i] = *input;
		node->shortened[i].count = coded->dictionary->count;
		node->shortened[i].source = coded->source;
		node->vectors[i] = &node->shortened[i];
	}
	results = node->kernel->apply(&node->call, node->vectors, NULL);
	if (results == NULL || results->row_scales != NULL)
		return NULL;

	node->coded = *coded;
	node->coded.dictionary = vector_flatten(&node->entries, node->call.memory, results);
	node->coded.lane = results->lane;
	node->coded.scale = results->scale;
	return &node->coded;
}

static const Vector *
evaluate_call(VectorExpr *base, const uint64 *skip, bool may_be_coded)
{
	CallNode *node = (CallNode *) base;
	const Vector *lone = NULL;
	const uint64 *nulls = skip;

	if (node->lone_input >= 0)
	{
		const Vector *results;

		lone = node_input(base, node->lone_input, skip, true);
		if (lone == NULL)
			return NULL;
		if (lone->codes != NULL && lone->dictionary->count <= lone->count &&
			(results = apply_to_entries(node, lone)) != NULL)
			return results;
		lone = vector_flatten(&base->inputs[node->lone_input]->flat, node->call.memory, lone);
	}

	for (int i = 0; i < base->ninputs; i++)
	{
		const Vector *input = i == node->lone_input ? lone : node_input(base, i, skip, false);

		if (input == NULL)
			return NULL;
		node->vectors[i] = input;
		nulls = bitmap_union(nulls, input->nulls, input->count, node->nulls);
	}
	return node->kernel->apply(&node->call, node->vectors, nulls);
}

static void
release_call(VectorExpr *base)
{
	CallNode *node = (CallNode *) base;

	owned_release(&node->call.result);
	buffer_free(&node->call.scratch);
	owned_release(&node->entries);
}

static int
find_lone_input(const VectorExpr *node)
{
	int lone = -1;

	for (int i = 0; i < node->ninputs; i++)
	{
		if (node->inputs[i]->is_fixed)
			continue;
		if (lone >= 0)
			return -1;
		lone = i;
	}
	return lone;
}

VectorExpr *
make_call_node(EvalContext *context, Expr *expr, Call call, List *inputs)
{
	static const NodeMethods methods = {
		.prepare = prepare_call, .evaluate = evaluate_call, .release = release_call};
	CallNode *node = node_create(sizeof(CallNode), &methods, context, expr, inputs);
	int varying = call.known.kernel->varying_argument;
	ListCell *cell;

	/* Evaluating the arguments that do not vary could raise an error too. */
	foreach(cell, call.arguments)
		if (varying != EVERY_ARGUMENT && varying != foreach_current_index(cell))
			node->base.is_safe &= is_const_or_extern_param(lfirst(cell));

	node->kernel = call.known.kernel;
	node->call = (KernelCall){.function = call.known.oid,
							  .variant = call.known.variant,
							  .result_type = exprType((Node *) expr),
							  .collation = exprInputCollation((Node *) expr),
							  .nargs = list_length(call.arguments),
							  .memory = context->memory,
							  .scratch = BUFFER_IN(context->memory)};
	node->arguments = call.arguments;
	node->fixed_states = palloc0(list_length(call.arguments) * sizeof(ExprState *));
	node->vectors = palloc(list_length(inputs) * sizeof(Vector *));
	node->shortened = palloc(list_length(inputs) * sizeof(Vector));
	node->lone_input = find_lone_input(&node->base);
	return &node->base;
}
