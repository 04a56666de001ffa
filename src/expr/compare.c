/*
 * compare.c
 *	  The node for a comparison whose two sides both vary, such as "a < b".
 *
 * It serves the types whose values sort as the integers or the bytes of their vectors do.
 */
#include "postgres.h"

#include "compat.h"

#include "access/stratnum.h"
#include "access/transam.h"
#include "catalog/pg_opfamily.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "expr/node.h"
#include "types/decimal.h"

typedef struct Comparison
{
	int strategy; /* zero if it has no kernel */
	bool is_negated;
} Comparison;

typedef struct ComparisonNode
{
	BooleanNode boolean;
	Comparison comparison;
} ComparisonNode;

static bool
compares_as_stored(const ValueType *a, const ValueType *b, Oid family, Oid collation, int strategy)
{
	if (family == INTEGER_BTREE_FAM_OID || (a->form == FORM_FLOAT && b->form == FORM_FLOAT))
		return true;
	if (a->oid != b->oid || a->oid == BPCHAROID)
		return false;
	if (a->form == FORM_INT || a->form == FORM_NUMERIC)
		return true;
	if (a->form == FORM_STRING && !OidIsValid(collation))
		return false;
	return (strategy == BTEqualStrategyNumber ? order_for_equality : order_create)(a, collation)
			   ->kind == ORDER_BYTES;
}

static Comparison
comparison_of(const OpExpr *call)
{
	Comparison comparison = {0};
	ValueType *a;
	ValueType *b;
	Oid family;

	if (list_length(call->args) != 2 || call->opno >= FirstGenbkiObjectId)
		return comparison;
	a = value_type_create(exprType(linitial(call->args)), -1, call->inputcollid);
	b = value_type_create(exprType(lsecond(call->args)), -1, call->inputcollid);
	family = lookup_type_cache(a->oid, TYPECACHE_BTREE_OPFAMILY)->btree_opf;
	if (!OidIsValid(family) || a->form == FORM_TEXT)
		return comparison;

	comparison.strategy = get_op_opfamily_strategy(call->opno, family);
	comparison.is_negated = comparison.strategy == 0;
	if (comparison.is_negated)
		comparison.strategy = get_op_opfamily_strategy(get_negator(call->opno), family);
	if (!compares_as_stored(a, b, family, call->inputcollid, comparison.strategy))
		comparison.strategy = 0;
	return comparison;
}

bool
can_compare_vectors(const OpExpr *call)
{
	return comparison_of(call).strategy != 0;
}

/* The two zeros of a float are equal. */
static inline int64
float_rank(int64 key)
{
	return key + (key == float_to_key(-0.0));
}

static pg_attribute_always_inline bool
is_less(const Vector *a, const Vector *b, uint32 row, Lane lane)
{
	if (lane == LANE_BYTES)
		return bytes_compare(a->bytes[row], b->bytes[row]) < 0;
	if (lane == LANE_FLOAT)
		return float_rank(a->ints[row]) < float_rank(b->ints[row]);
	if (lane == LANE_INT)
		return a->ints[row] < b->ints[row];
	return (int128) a->ints[row] * powers_of_ten[b->scale] <
		   (int128) b->ints[row] * powers_of_ten[a->scale];
}

static pg_attribute_always_inline void
mark_in_lane(const Vector *a, const Vector *b, uint64 *bits, Lane lane)
{
	for (uint32 start = 0, count = a->count; start < count; start += 64)
	{
		uint64 word = 0;

		for (uint32 row = Min(start + 64, count); row-- > start;)
			word = word << 1 | is_less(a, b, row, lane);
		bits[start / 64] = word;
	}
}

bool
mark_lesser_rows(const ValueType *type, const Vector *a, const Vector *b, uint64 *bits)
{
	if (type->form == FORM_NUMERIC && (a->lane == LANE_BYTES || b->lane == LANE_BYTES))
		return false;
	if (a->lane == LANE_BYTES)
		mark_in_lane(a, b, bits, LANE_BYTES);
	else if (a->lane == LANE_FLOAT)
		mark_in_lane(a, b, bits, LANE_FLOAT);
	else if (a->scale == b->scale)
		mark_in_lane(a, b, bits, LANE_INT);
	else
		mark_in_lane(a, b, bits, LANE_DECIMAL);
	return true;
}

/* Each strategy is "less", "greater" or either, or else the opposite of one of those. */
static bool
select_comparison(VectorExpr *node, Outcomes wanted, uint64 *bits)
{
	Comparison comparison = ((ComparisonNode *) node)->comparison;
	int strategy = comparison.strategy;
	const ValueType *type = node->inputs[0]->type;
	const Vector *a = node_input(node, 0, NULL, false);
	const Vector *b = a != NULL ? node_input(node, 1, NULL, false) : NULL;
	bool is_greater = strategy == BTGreaterStrategyNumber || strategy == BTLessEqualStrategyNumber;
	bool is_strict = strategy == BTLessStrategyNumber || strategy == BTGreaterStrategyNumber;
	uint64 room[BATCH_WORDS];

	if (b == NULL || !mark_lesser_rows(type, is_greater ? b : a, is_greater ? a : b, bits))
		return false;
	if (strategy == BTEqualStrategyNumber && mark_lesser_rows(type, b, a, room))
		(void) bitmap_union(bits, room, a->count, bits);
	if (is_strict == comparison.is_negated)
		bitmap_invert(bits, a->count);
	select_outcomes(bits, bitmap_union(a->nulls, b->nulls, a->count, room), a->count, wanted);
	return true;
}

VectorExpr *
make_comparison_node(EvalContext *context, OpExpr *call, List *inputs)
{
	static const NodeMethods methods = {NULL, evaluate_boolean, select_comparison, release_boolean};
	ComparisonNode *node =
		node_create(sizeof(ComparisonNode), &methods, context, (Expr *) call, inputs);

	Assert(node->boolean.base.is_safe);
	node->comparison = comparison_of(call);
	return &node->boolean.base;
}
