/*
 * node.c
 *	  What every node of a compiled expression does alike.
 */
#include "postgres.h"

#include "compat.h"

#include "miscadmin.h"

#include "expr/node.h"
#include "types/decimal.h"

void *
node_create(Size size, const NodeMethods *methods, EvalContext *context, Expr *expr, List *inputs)
{
	VectorExpr *node = palloc0(size);

	*node = (VectorExpr){.methods = methods,
						 .context = context,
						 .expr = expr,
						 .column = NO_COLUMN,
						 .ninputs = list_length(inputs),
						 .inputs = palloc(list_length(inputs) * sizeof(VectorExpr *)),
						 .is_safe = methods->evaluate != NULL};
	for (int i = 0; i < node->ninputs; i++)
	{
		node->inputs[i] = list_nth(inputs, i);
		node->is_safe &= node->inputs[i]->is_safe;
	}
	context->nodes = lappend(context->nodes, node);
	return node;
}

void
node_release(VectorExpr *node)
{
	node->latest_for = (BatchStamp){0};
	owned_release(&node->flat);
	if (node->digits != NULL)
		builder_release(node->digits);
	if (node->by_row != NULL)
		by_row_release(node);
	if (node->methods->release != NULL)
		node->methods->release(node);
}

/* Parameters and the time zone may differ from one scan to the next. */
bool
node_prepare(VectorExpr *node)
{
	MemoryContext caller;

	if (node->prepared_for == node->context->scan_number)
		return node->is_ready;

	check_stack_depth();
	node->is_ready = node->methods->evaluate != NULL;
	if (node->methods->prepare != NULL)
	{
		caller = MemoryContextSwitchTo(per_scan_memory(node->context));
		node->is_ready = node->methods->prepare(node);
		MemoryContextSwitchTo(caller);
	}

	/* A safe node does without the executor, so it is ready only if its inputs are. */
	for (int i = 0; node->is_safe && i < node->ninputs; i++)
		node->is_ready &= node_prepare(node->inputs[i]);
	node->prepared_for = node->context->scan_number;
	return node->is_ready;
}

static const Vector *
flatten(VectorExpr *node, const Vector *values)
{
	return vector_flatten(&node->flat, node->context->memory, values);
}

/*
 * Several nodes may share an input, as the tests of "CASE x WHEN" share x, and one node may ask for
 * its input twice.  If each asked anew, every level of nesting would multiply the work.
 */
static const Vector *
run_kernels(VectorExpr *node, const uint64 *skip, bool may_be_coded)
{
	bool is_reusable = node->is_safe && node->ninputs > 0;

	if (is_reusable && is_present_batch(node->context, node->latest_for) &&
		(node->latest != NULL || skip == NULL))
		return node->latest;
	node->latest = node_prepare(node) ? node->methods->evaluate(node, skip, may_be_coded) : NULL;
	node->latest_for = skip == NULL ? present_batch(node->context) : (BatchStamp){0};
	return node->latest;
}

static const Vector *
compute(VectorExpr *node, const uint64 *skip, bool may_be_coded, bool may_give_up)
{
	const Vector *values;

	Assert(node->type != NULL && node->context->input->count > 0);
	check_stack_depth();
	values = run_kernels(node, skip, may_be_coded);
	if (values == NULL && may_give_up)
		return NULL;
	if (values == NULL)
		values = by_row_evaluate(node, skip);

	Assert(values->count == node->context->input->count);
	return may_be_coded ? values : flatten(node, values);
}

const Vector *
node_input(VectorExpr *node, int input, const uint64 *skip, bool may_be_coded)
{
	return compute(node->inputs[input], skip, may_be_coded, node->is_safe);
}

const Vector *
node_even_scales(VectorExpr *node, const Vector *values)
{
	if (values->row_scales == NULL)
		return values;
	if (node->digits == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(node->context->memory);

		node->digits = builder_create(node->type);
		MemoryContextSwitchTo(caller);
	}
	builder_reset(node->digits);
	for (uint32 row = 0; row < values->count; row++)
	{
		int64 value;
		Vector alone = decimal_alone(values, row, &value);

		if (vector_is_null(values, row))
			builder_add_null(node->digits);
		else
			builder_add_row(node->digits, &alone, 0);
	}
	return builder_finish(node->digits);
}

const Vector *
vector_expr_evaluate(VectorExpr *expr, const uint64 *skip, bool may_be_coded)
{
	return node_even_scales(expr, compute(expr, skip, may_be_coded, false));
}

const Vector *
vector_expr_evaluate_to_sum(VectorExpr *expr, const uint64 *skip)
{
	return compute(expr, skip, false, false);
}

bool
vector_expr_is_safe(const VectorExpr *expr)
{
	return expr->is_safe;
}

bool
vector_expr_can_select(VectorExpr *expr)
{
	return expr->is_safe && node_prepare(expr);
}

bool
vector_expr_select(VectorExpr *expr, uint64 *bits)
{
	Assert(expr->is_safe && expr->is_ready && expr->prepared_for == expr->context->scan_number);
	return expr->methods->select(expr, CAN_BE_TRUE, bits);
}

const ValueType *
vector_expr_type(const VectorExpr *expr)
{
	return expr->type;
}

int
vector_expr_column(const VectorExpr *expr)
{
	return expr->column;
}

void
eval_context_release(EvalContext *context)
{
	ListCell *cell;

	foreach(cell, context->nodes)
		node_release(lfirst(cell));
}
