/*
 * logic.c
 *	  The nodes that give Booleans: a condition with a matcher, AND, OR, NOT and its kin.
 *
 * These work on bitmaps, a bit for each row.  One bitmap cannot hold three outcomes, so the
 * caller says which it wants to have marked.  A qual wants "true".  NOT then asks its input for
 * "false", IS NOT TRUE asks for "false or null", and so on down the tree.
 *
 * Every input is evaluated for every row, without the short cuts of the executor.  That is
 * sound because these nodes are made only over inputs that cannot raise an error.
 */
#include "postgres.h"

#include "compat.h"

#include "miscadmin.h"

#include "codec/kernels.h"
#include "expr/node.h"

typedef struct MatchNode
{
	BooleanNode boolean;
	Matcher *matcher;
	bool is_shared;
	ExprState *argument_state;

	/* Which entries of the column's dictionary match, and when that was found. */
	ByteBuffer entry_bits;
	uint32 entries_matched;
	uint64 dictionary_serial;
	uint64 generation;
} MatchNode;

typedef struct ConnectiveNode
{
	BooleanNode boolean;
	bool is_and;

	/* Once it has been asked for nulls: the rows that are false, and then those that are true. */
	uint64 (*known)[BATCH_WORDS];
	BatchStamp known_for;
} ConnectiveNode;

typedef struct TruthTestNode
{
	BooleanNode boolean;
	TruthTable table;
} TruthTestNode;

static inline bool
select_rows(VectorExpr *node, Outcomes wanted, uint64 *bits)
{
	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	return node->methods->select(node, wanted, bits);
}

const Vector *
evaluate_boolean(VectorExpr *node, const uint64 *skip, bool may_be_coded)
{
	OwnedVector *owned = &((BooleanNode *) node)->values;
	uint32 count = node->context->input->count;
	int64 *values = owned_start(owned, node->context->memory, LANE_INT, count);
	uint64 true_bits[BATCH_WORDS];

	if (!select_rows(node, CAN_BE_TRUE, true_bits) ||
		!select_rows(node, CAN_BE_NULL, owned_nulls(owned)))
		return NULL;
	for (uint32 i = 0; i < count; i++)
		values[i] = bit_test(true_bits, i);
	if (kernels->count_bits(owned->vector.nulls, count) == 0)
		owned->vector.nulls = NULL;
	return &owned->vector;
}

void
release_boolean(VectorExpr *node)
{
	owned_release(&((BooleanNode *) node)->values);
}

static bool
prepare_match(VectorExpr *base)
{
	MatchNode *node = (MatchNode *) base;
	Expr *argument = node->matcher->condition->argument;
	Datum value = 0;
	bool isnull = false;

	if (!node->is_shared)
	{
		if (argument != NULL)
			value = evaluate_fixed(base->context, &node->argument_state, argument, &isnull);
		if (isnull || argument == NULL || !matcher_has_argument(node->matcher, value))
			matcher_set_argument(node->matcher, value, isnull);
	}
	return matcher_has_kernel(node->matcher);
}

static void
match_dictionary(MatchNode *node, const Vector *dictionary)
{
	const VectorInput *input = node->boolean.base.context->input;
	uint64 *bits;

	if (node->dictionary_serial == input->dictionary_serial &&
		node->generation == node->matcher->generation)
		return;
	bits = buffer_scratch(&node->entry_bits, BITMAP_WORDS(dictionary->count) * sizeof(uint64));
	matcher_match(node->matcher, dictionary, bits);
	node->entries_matched = kernels->count_bits(bits, dictionary->count);
	node->dictionary_serial = input->dictionary_serial;
	node->generation = node->matcher->generation;
}

/*
 * Sets the bits of the rows whose values match.  If the dictionary shows that all values do,
 * or none, it returns only that kind, and neither reads the codes nor sets any bits.
 */
static RowKinds
match_column(MatchNode *node, uint64 *bits)
{
	VectorInput *input = node->boolean.base.context->input;
	int column = node->matcher->condition->column;
	const Vector *dictionary = input->dictionary(input, column);
	const Vector *values;

	if (dictionary != NULL)
	{
		match_dictionary(node, dictionary);
		if (node->entries_matched == 0 || node->entries_matched == dictionary->count)
			return node->entries_matched == 0 ? MAY_MISS : MAY_MATCH;
		if (input->find_entries != NULL &&
			input->find_entries(input, column, (const uint64 *) node->entry_bits.data, bits))
			return MAY_MATCH | MAY_MISS;
	}

	values = input->column(input, column, dictionary != NULL);
	if (values->codes != NULL)
		kernels->match_codes(values->codes, values->count, (const uint64 *) node->entry_bits.data,
							 dictionary->count, bits);
	else
		matcher_match(node->matcher, values, bits);
	return MAY_MATCH | MAY_MISS;
}

static void
match_operand(MatchNode *node, const Vector *values, uint64 *bits)
{
	uint64 *entry_bits;

	if (values->codes == NULL)
	{
		matcher_match(node->matcher, values, bits);
		return;
	}
	entry_bits =
		buffer_scratch(&node->entry_bits, BITMAP_WORDS(values->dictionary->count) * sizeof(uint64));
	matcher_match(node->matcher, values->dictionary, entry_bits);
	kernels->match_codes(values->codes, values->count, entry_bits, values->dictionary->count, bits);
}

static const uint64 *
column_nulls(VectorInput *input, int column)
{
	return input->may_have_nulls(input, column) ? input->column(input, column, true)->nulls : NULL;
}

static bool
select_match(VectorExpr *base, Outcomes wanted, uint64 *bits)
{
	MatchNode *node = (MatchNode *) base;
	Matcher *matcher = node->matcher;
	VectorInput *input = base->context->input;
	const Vector *operand = base->ninputs > 0 ? node_input(base, 0, NULL, true) : NULL;
	bool wants_match = (matcher->on_match & wanted) != 0;
	bool wants_miss = (matcher->on_miss & wanted) != 0;
	bool wants_null = (matcher->on_null & wanted) != 0;
	RowKinds found = MAY_MATCH | MAY_MISS;
	const uint64 *nulls;

	if (base->ninputs > 0 && operand == NULL)
		return false;

	/* First the rows that have a value. */
	if (!(matcher->possible & MAY_MATCH) || wants_match == wants_miss)
		found = MAY_MISS;
	else if (operand != NULL)
		match_operand(node, operand, bits);
	else
		found = match_column(node, bits);

	if (found != (MAY_MATCH | MAY_MISS))
	{
		bool wants_values = found == MAY_MATCH ? wants_match : wants_miss;

		bitmap_fill(bits, input->count, wants_values);
		if (wants_values == wants_null)
			return true;
	}
	else if (wants_miss)
		bitmap_invert(bits, input->count);

	/* Then those that have none. */
	nulls = operand != NULL ? operand->nulls : column_nulls(input, matcher->condition->column);
	for (size_t i = 0; nulls != NULL && i < BITMAP_WORDS(input->count); i++)
		bits[i] = wants_null ? bits[i] | nulls[i] : bits[i] & ~nulls[i];
	return true;
}

VectorExpr *
make_match_node(EvalContext *context, Matcher *matcher, bool is_shared, VectorExpr *operand)
{
	static const NodeMethods methods = {prepare_match, evaluate_boolean, select_match,
										release_boolean};
	MatchNode *node = node_create(sizeof(MatchNode), &methods, context, matcher->condition->expr,
								  operand != NULL ? list_make1(operand) : NIL);

	node->matcher = matcher;
	node->is_shared = is_shared;
	node->entry_bits = BUFFER_IN(context->memory);
	return &node->boolean.base;
}

/* AND is true where all its inputs are, and false where any is.  OR is the other way round. */
static bool
select_true_or_false(VectorExpr *node, Outcomes wanted, uint64 *bits)
{
	uint32 count = node->context->input->count;
	bool needs_all = ((ConnectiveNode *) node)->is_and == (wanted == CAN_BE_TRUE);
	uint64 other[BATCH_WORDS];

	bitmap_fill(bits, count, needs_all);
	for (int k = 0; k < node->ninputs; k++)
	{
		if (!select_rows(node->inputs[k], wanted, other))
			return false;
		for (size_t i = 0; i < BITMAP_WORDS(count); i++)
			bits[i] = needs_all ? bits[i] & other[i] : bits[i] | other[i];
	}
	return true;
}

/*
 * The rows for which it is null are found as those for which it is neither true nor false.  That
 * asks each input twice, so we keep the answers, or nested tests for nulls would double the work at
 * every level.
 */
static bool
select_connective(VectorExpr *base, Outcomes wanted, uint64 *bits)
{
	ConnectiveNode *node = (ConnectiveNode *) base;
	uint32 count = base->context->input->count;
	bool wants_null = (wanted & CAN_BE_NULL) != 0;
	Outcomes marked = wants_null ? wanted ^ ANY_OUTCOME : wanted;

	if (marked != CAN_BE_TRUE && marked != CAN_BE_FALSE &&
		!is_present_batch(base->context, node->known_for))
	{
		if (node->known == NULL)
			node->known = MemoryContextAlloc(base->context->memory, 2 * sizeof(*node->known));
		if (!select_true_or_false(base, CAN_BE_FALSE, node->known[false]) ||
			!select_true_or_false(base, CAN_BE_TRUE, node->known[true]))
			return false;
		node->known_for = present_batch(base->context);
	}

	if (is_present_batch(base->context, node->known_for))
		for (size_t i = 0; i < BITMAP_WORDS(count); i++)
			bits[i] = (marked & CAN_BE_TRUE ? node->known[true][i] : 0) |
					  (marked & CAN_BE_FALSE ? node->known[false][i] : 0);
	else if (!select_true_or_false(base, marked, bits))
		return false;
	if (wants_null)
		bitmap_invert(bits, count);
	return true;
}

VectorExpr *
make_connective_node(EvalContext *context, Expr *expr, bool is_and, List *inputs)
{
	static const NodeMethods methods = {NULL, evaluate_boolean, select_connective, release_boolean};
	ConnectiveNode *node = node_create(sizeof(ConnectiveNode), &methods, context, expr, inputs);

	Assert(node->boolean.base.is_safe);
	node->is_and = is_and;
	return &node->boolean.base;
}

static bool
select_truth_test(VectorExpr *node, Outcomes wanted, uint64 *bits)
{
	return select_rows(node->inputs[0],
					   truth_table_causes(&((TruthTestNode *) node)->table, wanted), bits);
}

VectorExpr *
make_truth_test_node(EvalContext *context, Expr *expr, TruthTable table, VectorExpr *input)
{
	static const NodeMethods methods = {NULL, evaluate_boolean, select_truth_test, release_boolean};
	TruthTestNode *node =
		node_create(sizeof(TruthTestNode), &methods, context, expr, list_make1(input));

	Assert(node->boolean.base.is_safe);
	node->table = table;
	return &node->boolean.base;
}

void
select_outcomes(uint64 *bits, const uint64 *nulls, uint32 count, Outcomes wanted)
{
	for (size_t i = 0; i < BITMAP_WORDS(count); i++)
	{
		uint64 unknown = nulls != NULL ? nulls[i] : 0;

		bits[i] = (wanted & CAN_BE_TRUE ? bits[i] & ~unknown : 0) |
				  (wanted & CAN_BE_FALSE ? ~bits[i] & ~unknown : 0) |
				  (wanted & CAN_BE_NULL ? unknown : 0);
	}
	bitmap_trim(bits, count);
}

static bool
select_flag(VectorExpr *node, Outcomes wanted, uint64 *bits)
{
	const Vector *values = node_input(node, 0, NULL, false);

	if (values == NULL)
		return false;
	kernels->match_range(values->ints, values->count, 1, 1, bits);
	select_outcomes(bits, values->nulls, values->count, wanted);
	return true;
}

/* A condition whose operand gives its Booleans as values. */
VectorExpr *
make_flag_node(EvalContext *context, VectorExpr *operand)
{
	static const NodeMethods methods = {NULL, evaluate_boolean, select_flag, release_boolean};

	Assert(operand->is_safe);
	return node_create(sizeof(BooleanNode), &methods, context, operand->expr, list_make1(operand));
}
