/*
 * choice.c
 *	  The node for CASE, COALESCE, GREATEST and LEAST, which take each row from one input.
 *
 * As in the executor, an input is evaluated only for the rows that reach it, so it raises no error
 * for the others.
 *
 * Numerics from different inputs may differ in scale, as in coalesce(price, 0).  They are brought
 * to the greatest, and the result's row_scales say how many digits each row displays.
 */
#include "postgres.h"

#include "compat.h"

#include "common/int.h"
#include "miscadmin.h"

#include "codec/kernels.h"
#include "expr/node.h"
#include "types/decimal.h"

typedef struct ChoiceNode
{
	VectorExpr base;
	ChoiceKind kind;
	OwnedVector result;
	bool has_rows; /* some row of the result has a value */
	ByteBuffer row_scales;
	uint64 decided[BATCH_WORDS]; /* the rows that no later input need be evaluated for */
} ChoiceNode;

static void
start_result(ChoiceNode *node)
{
	Lane lane = LANE_INT;
	uint32 count = node->base.context->input->count;
	void *values;

	while (!value_type_has_lane(node->base.type, lane))
		lane++;
	values = owned_start(&node->result, node->base.context->memory, lane, count);
	for (uint32 row = 0; lane == LANE_BYTES && row < count; row++)
		((Bytes *) values)[row] = (Bytes){"", 0};
	if (lane != LANE_BYTES)
		memset(values, 0, count * sizeof(int64));
	bitmap_fill(owned_nulls(&node->result), count, true);
	node->has_rows = false;
}

/* Readies the result for decimals of another scale.  Returns false if its own overflow. */
static bool
make_room_for_scale(ChoiceNode *node, const Vector *values)
{
	Vector *result = &node->result.vector;
	int64 *ints = (int64 *) result->ints;

	if (!node->has_rows)
		result->scale = Max(result->scale, values->scale);
	if (result->row_scales == NULL &&
		(values->scale != result->scale || values->row_scales != NULL))
		result->row_scales =
			memset(buffer_scratch(&node->row_scales, result->count), result->scale, result->count);

	for (uint32 row = 0; values->scale > result->scale && row < result->count; row++)
		if (pg_mul_s64_overflow(ints[row], powers_of_ten[values->scale - result->scale],
								&ints[row]))
			return false;
	result->scale = Max(result->scale, values->scale);
	return true;
}

static bool
copy_decimals(Vector *result, const Vector *values, const uint16 *rows, uint32 count)
{
	int64 factor = powers_of_ten[result->scale - values->scale];

	for (uint32 i = 0; i < count; i++)
	{
		if (pg_mul_s64_overflow(values->ints[rows[i]], factor, (int64 *) &result->ints[rows[i]]))
			return false;
		((uint8 *) result->row_scales)[rows[i]] = row_scale(values, rows[i]);
	}
	return true;
}

/* Copies some rows of a flat vector to the result, unless they are null.  May give up. */
static bool
take_rows(ChoiceNode *node, const Vector *values, const uint64 *wanted)
{
	static uint16 rows[BATCH_ROWS + BUFFER_SLACK];
	Vector *result = &node->result.vector;
	uint64 taken[BATCH_WORDS];
	uint32 count;

	for (size_t i = 0; i < BITMAP_WORDS(values->count); i++)
	{
		taken[i] = wanted[i] & ~(values->nulls != NULL ? values->nulls[i] : 0);
		((uint64 *) result->nulls)[i] &= ~taken[i];
	}
	count = kernels->bits_to_rows(taken, values->count, rows);
	if (values->lane != result->lane)
		return count == 0;
	if (values->lane == LANE_DECIMAL && !make_room_for_scale(node, values))
		return false;
	node->has_rows |= count > 0;
	if (values->source != NULL)
		result->source = values->source;

	if (result->row_scales != NULL)
		return copy_decimals(result, values, rows, count);
	for (uint32 i = 0; values->lane == LANE_BYTES && i < count; i++)
		((Bytes *) result->bytes)[rows[i]] = values->bytes[rows[i]];
	for (uint32 i = 0; values->lane != LANE_BYTES && i < count; i++)
		((int64 *) result->ints)[rows[i]] = values->ints[rows[i]];
	return true;
}

/* Sets the bits of the undecided rows for which a condition is true. */
static bool
test_condition(ChoiceNode *node, int input, uint64 *bits)
{
	VectorExpr *condition = node->base.inputs[input];
	uint32 count = node->base.context->input->count;

	if (condition->methods->select == NULL || !vector_expr_can_select(condition) ||
		!vector_expr_select(condition, bits))
	{
		const Vector *values = node_input(&node->base, input, node->decided, false);

		if (values == NULL)
			return false;
		kernels->match_range(values->ints, count, 1, 1, bits);
		select_outcomes(bits, values->nulls, count, CAN_BE_TRUE);
	}
	for (size_t i = 0; i < BITMAP_WORDS(count); i++)
		bits[i] &= ~node->decided[i];
	return true;
}

/* Evaluates an input for these rows alone, and takes what it gives. */
static bool
take_input(ChoiceNode *node, int input, const uint64 *rows)
{
	uint32 count = node->base.context->input->count;
	uint64 skip[BATCH_WORDS];
	const Vector *values;

	if (kernels->count_bits(rows, count) == 0)
		return true;
	memcpy(skip, rows, BITMAP_WORDS(count) * sizeof(uint64));
	bitmap_invert(skip, count);
	values = node_input(&node->base, input, skip, false);
	return values != NULL && take_rows(node, values, rows);
}

static bool
choose_first(ChoiceNode *node, const uint64 *skip)
{
	uint32 count = node->base.context->input->count;
	uint64 rows[BATCH_WORDS];

	bitmap_fill(node->decided, count, false);
	(void) bitmap_union(node->decided, skip, count, node->decided);
	for (int i = 0; i < node->base.ninputs && kernels->count_bits(node->decided, count) < count;
		 i++)
	{
		CHECK_FOR_INTERRUPTS();
		memcpy(rows, node->decided, sizeof(rows));
		bitmap_invert(rows, count);
		if (node->kind == CHOICE_CASE && i + 1 < node->base.ninputs &&
			!test_condition(node, i++, rows))
			return false;
		if (!take_input(node, i, rows))
			return false;

		/* COALESCE goes on with a row that is still null. */
		for (size_t k = 0; k < BITMAP_WORDS(count); k++)
			node->decided[k] |= node->kind == CHOICE_CASE ? rows[k] : ~node->result.vector.nulls[k];
		bitmap_trim(node->decided, count);
	}
	return true;
}

/* Nulls are ignored, and the first of equal values is kept. */
static bool
choose_extreme(ChoiceNode *node, const uint64 *skip)
{
	const Vector *best = &node->result.vector;
	bool is_least = node->kind == CHOICE_LEAST;
	uint64 rows[BATCH_WORDS];

	for (int i = 0; i < node->base.ninputs; i++)
	{
		const Vector *values = node_input(&node->base, i, skip, false);

		if (values == NULL ||
			!mark_lesser_rows(node->base.type, is_least ? values : best, is_least ? best : values,
							  rows) ||
			!take_rows(node, values, bitmap_union(rows, best->nulls, best->count, rows)))
			return false;
	}
	return true;
}

static const Vector *
evaluate_choice(VectorExpr *base, const uint64 *skip, bool may_be_coded)
{
	ChoiceNode *node = (ChoiceNode *) base;
	Vector *result = &node->result.vector;

	start_result(node);
	if (!(node->kind <= CHOICE_COALESCE ? choose_first : choose_extreme)(node, skip))
		return NULL;
	if (kernels->count_bits(result->nulls, result->count) == 0)
		result->nulls = NULL;
	return result;
}

static void
release_choice(VectorExpr *base)
{
	owned_release(&((ChoiceNode *) base)->result);
	buffer_free(&((ChoiceNode *) base)->row_scales);
}

VectorExpr *
make_choice_node(EvalContext *context, Expr *expr, ChoiceKind kind, List *inputs)
{
	static const NodeMethods methods = {.evaluate = evaluate_choice, .release = release_choice};
	ChoiceNode *node = node_create(sizeof(ChoiceNode), &methods, context, expr, inputs);

	node->kind = kind;
	node->row_scales = BUFFER_IN(context->memory);
	return &node->base;
}
