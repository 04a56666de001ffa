/*
 * leaf.c
 *	  A condition on one column, and what its argument makes of it.
 *
 * A plan outlives time zones and parameters, so a leaf is bound to the value of
 * its argument only when a scan starts, and again when that value may have changed.
 */
#include "postgres.h"

#include "compat.h"

#include "access/nbtree.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"

#include "maps/leaf.h"

/* A sieve of so many bits lets through under 1% of the values that miss so many keys. */
#define SIEVE_BITS 13
#define FEW_KEYS 64

typedef struct Memo
{
	const char *basis;
	void *contents;
} Memo;

typedef struct KeyOrder
{
	FmgrInfo compare;
	Oid collation;
} KeyOrder;

void
leaf_unbind(Leaf *leaf)
{
	if (leaf->memory != NULL)
		MemoryContextReset(leaf->memory);
	leaf->generation++;
	leaf->bound = (Bound){.possible = ANY_FACT,
						  .on_match = ANY_OUTCOME,
						  .on_miss = ANY_OUTCOME,
						  .on_null = ANY_OUTCOME,
						  .blind = true};
}

/* No value matches, so only nullness can matter. */
static void
bind_no_match(Bound *bound, Outcomes on_value, Outcomes on_null)
{
	bound->possible = on_value == on_null ? MAY_MISS : MAY_MISS | MAY_BE_NULL;
	bound->on_miss = on_value;
	bound->on_null = on_null;
}

static Outcomes
outcome_of(Datum value, bool isnull)
{
	return isnull ? CAN_BE_NULL : DatumGetBool(value) ? CAN_BE_TRUE : CAN_BE_FALSE;
}

static int
compare_datums(const void *a, const void *b, void *arg)
{
	KeyOrder *order = arg;

	return DatumGetInt32(FunctionCall2Coll(&order->compare, order->collation, *(const Datum *) a,
										   *(const Datum *) b));
}

static int
compare_byte_keys(const void *a, const void *b, void *unused)
{
	return bytes_qsort_compare(a, b);
}

/* Of sorted keys, an inequality with ANY needs only the one that most values pass. */
static int
keep_loosest_key(Leaf *leaf)
{
	int loosest = leaf->strategy < BTEqualStrategyNumber ? leaf->bound.nkeys - 1 : 0;

	if (leaf->strategy != BTEqualStrategyNumber)
		leaf->bound.nkeys = 1;
	return loosest;
}

static void
bind_byte_keys(Leaf *leaf)
{
	Bound *bound = &leaf->bound;

	bound->key_bytes = palloc_extended(bound->nkeys * sizeof(Bytes), MCXT_ALLOC_HUGE);
	for (int i = 0; i < bound->nkeys; i++)
	{
		Bytes key = datum_to_bytes(leaf->type, bound->keys[i]);

		CHECK_FOR_INTERRUPTS();

		/* A char(n) cast to text loses its padding, and the text beside it does not. */
		bound->key_bytes[i] = OidIsValid(leaf->cast) ? key : order_key(leaf->order, key);
	}
	qsort_interruptible(bound->key_bytes, bound->nkeys, sizeof(Bytes), compare_byte_keys, NULL);
	bound->key_bytes += keep_loosest_key(leaf);

	if (bound->nkeys > FEW_KEYS)
	{
		bound->key_set = interner_create(CurrentMemoryContext);
		for (int i = 0; i < bound->nkeys; i++)
			(void) intern_bytes(bound->key_set, bound->key_bytes[i]);
	}
}

static void
bind_called_keys(Leaf *leaf, Oid key_type)
{
	Bound *bound = &leaf->bound;
	KeyOrder order = {.collation = leaf->collation};

	fmgr_info(get_opfamily_proc(leaf->family, leaf->left_type, key_type, BTORDER_PROC),
			  &leaf->compare);
	if (bound->nkeys > 1)
	{
		fmgr_info(get_opfamily_proc(leaf->family, key_type, key_type, BTORDER_PROC),
				  &order.compare);
		qsort_interruptible(bound->keys, bound->nkeys, sizeof(Datum), compare_datums, &order);
	}
	bound->keys += keep_loosest_key(leaf);
}

static IntSet *
make_intset(Leaf *leaf, int scale)
{
	IntComparison comparison = {
		.column_type = leaf->type->oid,
		.scale = scale,
		.cast = leaf->cast,
		.compare = get_opfamily_proc(leaf->family, leaf->left_type, leaf->right_type, BTORDER_PROC),
		.strategy = leaf->strategy,
		.key_type = leaf->right_type,
		.keys = leaf->bound.keys,
		.nkeys = leaf->bound.nkeys};

	return intset_create(&comparison);
}

/* Returns whether the list has a null. */
static bool
unpack_list(Bound *bound)
{
	ArrayType *list = DatumGetArrayTypeP(bound->value);
	int16 len;
	bool byval;
	char align;
	bool *nulls;
	int count;

	get_typlenbyvalalign(ARR_ELEMTYPE(list), &len, &byval, &align);
	deconstruct_array(list, ARR_ELEMTYPE(list), len, byval, align, &bound->keys, &nulls, &count);
	for (int i = 0; i < count; i++)
		if (!nulls[i])
			bound->keys[bound->nkeys++] = bound->keys[i];
	return bound->nkeys < count;
}

static void
bind_comparison(Leaf *leaf)
{
	Bound *bound = &leaf->bound;
	Oid key_type = leaf->right_type;

	if (!leaf->is_list)
	{
		bound->nkeys = 1;
		bound->keys = palloc(sizeof(Datum));
		bound->keys[0] = bound->value;
	}
	else if (unpack_list(bound))
		bound->on_miss = CAN_BE_NULL;

	if (bound->nkeys == 0)
	{
		bind_no_match(bound, bound->on_miss, bound->on_miss);
		return;
	}

	if (leaf->type->form == FORM_STRING && key_type == NAMEOID)
	{
		for (int i = 0; i < bound->nkeys; i++)
			bound->keys[i] = CStringGetTextDatum(NameStr(*DatumGetName(bound->keys[i])));
		key_type = TEXTOID;
	}

	if (leaf->order->kind == ORDER_INTS)
	{
		bound->ints = make_intset(leaf, 0);
		bound->blind = bound->ints == NULL;
		if (bound->ints != NULL && bound->ints->count == 0)
			bind_no_match(bound, bound->on_miss, bound->on_null);
	}
	else if (leaf->order->kind == ORDER_BYTES)
		bind_byte_keys(leaf);
	else if (leaf->order->kind == ORDER_CALL)
		bind_called_keys(leaf, key_type);
}

static void
bind_other(Leaf *leaf, bool isnull)
{
	Bound *bound = &leaf->bound;

	bound->possible = ANY_FACT;
	if (leaf->state != NULL)
	{
		Facts fact = leaf_evaluate(leaf, 0, true);

		bound->on_null = leaf_outcomes(leaf, fact);
	}
	else if (!leaf->strict)
		bound->on_null = ANY_OUTCOME;

	/* Only strict operators are given an argument. */
	if (leaf->argument != NULL && isnull)
		bind_no_match(bound, CAN_BE_NULL, CAN_BE_NULL);
}

static Outcomes
swap_truth(Outcomes outcome)
{
	return outcome == CAN_BE_NULL ? outcome : outcome ^ (CAN_BE_TRUE | CAN_BE_FALSE);
}

static void
bind_value(Leaf *leaf, Datum value, bool isnull)
{
	Bound *bound = &leaf->bound;
	int16 len;
	bool byval;

	if (leaf->argument != NULL && !isnull)
	{
		get_typlenbyval(exprType((Node *) leaf->argument), &len, &byval);
		bound->value = len == -1 ? PointerGetDatum(PG_DETOAST_DATUM_COPY(value))
								 : datumCopy(value, byval, len);
	}
	if (leaf->is_distinct)
		bound->on_null = isnull ? CAN_BE_TRUE : CAN_BE_FALSE;

	if (leaf->kind == LEAF_CONSTANT)
		bind_no_match(bound, outcome_of(value, isnull), outcome_of(value, isnull));
	else if (leaf->kind == LEAF_NULL_TEST)
		bind_no_match(bound, CAN_BE_FALSE, CAN_BE_TRUE);
	else if (leaf->kind == LEAF_OTHER)
		bind_other(leaf, isnull);
	else if (isnull)
		bind_no_match(bound, leaf->is_distinct ? CAN_BE_FALSE : CAN_BE_NULL, bound->on_null);
	else if (leaf->kind == LEAF_COMPARE)
		bind_comparison(leaf);
	else
	{
		bound->pattern = leaf->kind == LEAF_LIKE ? pattern_from_like(bound->value, leaf->collation)
												 : pattern_from_prefix(bound->value);
		bound->blind = bound->pattern == NULL;
	}
}

void
leaf_bind(Leaf *leaf, Datum value, bool isnull)
{
	Bound *bound = &leaf->bound;
	MemoryContext caller;

	leaf_unbind(leaf);
	if (leaf->kind == LEAF_BLIND)
		return;
	if (leaf->memory == NULL)
		leaf->memory =
			AllocSetContextCreate(GetMemoryChunkContext(leaf), "zoned leaf", ALLOCSET_SMALL_SIZES);

	*bound = (Bound){.possible = MAY_MATCH | MAY_MISS | MAY_BE_NULL,
					 .on_match = CAN_BE_TRUE,
					 .on_miss = CAN_BE_FALSE,
					 .on_null = CAN_BE_NULL};
	caller = MemoryContextSwitchTo(leaf->memory);
	bind_value(leaf, value, isnull);
	MemoryContextSwitchTo(caller);

	if (bound->blind)
		leaf_unbind(leaf);
	else if (leaf->negated)
	{
		bound->on_match = swap_truth(bound->on_match);
		bound->on_miss = swap_truth(bound->on_miss);
		bound->on_null = swap_truth(bound->on_null);
	}
}

bool
leaf_is_bound_to(const Leaf *leaf, Datum value)
{
	int16 len;
	bool byval;

	if (leaf->bound.blind)
		return false;
	get_typlenbyval(exprType((Node *) leaf->argument), &len, &byval);
	return datum_image_eq(leaf->bound.value, value, byval, len);
}

Outcomes
leaf_outcomes(const Leaf *leaf, Facts facts)
{
	const Bound *bound = &leaf->bound;

	if (bound->blind)
		return ANY_OUTCOME;
	facts &= bound->possible;
	return (facts & MAY_MATCH ? bound->on_match : 0) | (facts & MAY_MISS ? bound->on_miss : 0) |
		   (facts & MAY_BE_UNKNOWN ? CAN_BE_NULL : 0) | (facts & MAY_BE_NULL ? bound->on_null : 0);
}

bool
leaf_can_match(const Leaf *leaf)
{
	const Bound *bound = &leaf->bound;

	if (bound->blind)
		return false;
	if (!(bound->possible & MAY_MATCH) || bound->pattern != NULL)
		return true;
	return leaf->kind == LEAF_COMPARE && leaf->order->kind != ORDER_NONE &&
		   (bound->ints == NULL || bound->ints->slack == 0);
}

bool
leaf_has_kernel(const Leaf *leaf)
{
	if (!leaf_can_match(leaf))
		return false;
	return !(leaf->bound.possible & MAY_MATCH) || leaf->order->kind != ORDER_CALL ||
		   (leaf->type->form != FORM_TEXT && leaf->type->form != FORM_JSONB);
}

int
leaf_compare(Leaf *leaf, Datum value, int key)
{
	return DatumGetInt32(
		FunctionCall2Coll(&leaf->compare, leaf->collation, value, leaf->bound.keys[key]));
}

const IntSet *
leaf_intset(Leaf *leaf, const Vector *values)
{
	IntSet **set = &leaf->bound.decimals[values->scale];

	if (values->lane != LANE_DECIMAL)
		return leaf->bound.ints;
	if (*set == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(leaf->memory);

		*set = make_intset(leaf, values->scale);
		MemoryContextSwitchTo(caller);
	}
	return *set;
}

static inline bool
satisfies(int strategy, int order)
{
	if (order == 0)
		return strategy != BTLessStrategyNumber && strategy != BTGreaterStrategyNumber;
	return order < 0 ? strategy < BTEqualStrategyNumber : strategy > BTEqualStrategyNumber;
}

static bool
match_by_calling(Leaf *leaf, Datum value)
{
	int low = 0;
	int high = leaf->bound.nkeys - 1;

	for (;;)
	{
		int middle = low + (high - low) / 2;
		int order = leaf_compare(leaf, value, middle);

		if (order < 0)
			high = middle - 1;
		else
			low = middle + 1;
		if (order == 0 || low > high)
			return satisfies(leaf->strategy, order);
	}
}

/* The commonest lookup of all.  Ids differ early, so the first word nearly always decides. */
static void
match_one_id(Bytes key, const Vector *values, uint64 *bits)
{
	uint64 lead = load_u64(key.data);

	for (uint32 row = 0; row < values->count; row++)
	{
		Bytes value = values->bytes[row];

		if (value.len == key.len && load_u64(value.data) == lead && bytes_equal(value, key))
			bit_set(bits, row);
	}
}

static inline uint32
sieve_bit(Bytes value)
{
	uint64 ends = value.len >= sizeof(uint64)
					  ? load_u64(value.data) + 3 * load_u64(value.data + value.len - sizeof(uint64))
					  : leading_bytes(value);

	return (ends * UINT64CONST(0x9E3779B97F4A7C15)) >> (64 - SIEVE_BITS);
}

/* Nearly every value misses a short list, and its two ends show that sooner than a hash would. */
static void
match_few_keys(const Bound *bound, const Vector *values, uint64 *bits)
{
	uint64 sieve[BITMAP_WORDS(1 << SIEVE_BITS)] = {0};

	for (int i = 0; i < bound->nkeys; i++)
		bit_set(sieve, sieve_bit(bound->key_bytes[i]));
	for (uint32 row = 0; row < values->count; row++)
		if (unlikely(bit_test(sieve, sieve_bit(values->bytes[row]))) &&
			bsearch(&values->bytes[row], bound->key_bytes, bound->nkeys, sizeof(Bytes),
					bytes_qsort_compare))
			bit_set(bits, row);
}

static void
match_bytes(Leaf *leaf, const Vector *values, uint64 *bits)
{
	Bytes key = leaf->bound.key_bytes[0];
	Vector trimmed;

	if (leaf->order->trim)
	{
		Bytes *bytes = palloc(values->count * sizeof(Bytes));

		for (uint32 row = 0; row < values->count; row++)
			bytes[row] = order_key(leaf->order, values->bytes[row]);
		trimmed = (Vector){.count = values->count, .lane = LANE_BYTES, .bytes = bytes};
		values = &trimmed;
	}

	if (leaf->bound.key_set != NULL)
		interner_match(leaf->bound.key_set, values, bits);
	else if (leaf->bound.nkeys > 1)
		match_few_keys(&leaf->bound, values, bits);
	else if (leaf->strategy == BTEqualStrategyNumber && key.len >= sizeof(uint64))
		match_one_id(key, values, bits);
	else
		for (uint32 row = 0; row < values->count; row++)
			if (satisfies(leaf->strategy, bytes_compare(values->bytes[row], key)))
				bit_set(bits, row);
}

void
leaf_match(Leaf *leaf, const Vector *values, uint64 *bits)
{
	memset(bits, 0, BITMAP_WORDS(values->count) * sizeof(uint64));

	if (!(leaf->bound.possible & MAY_MATCH))
		return;
	if (leaf->bound.pattern != NULL)
		pattern_match(leaf->bound.pattern, leaf->type, values, bits);
	else if (values->lane != LANE_BYTES)
		intset_match(leaf_intset(leaf, values), values, bits);
	else if (leaf->order->kind == ORDER_BYTES)
		match_bytes(leaf, values, bits);
	else
		for (uint32 row = 0; row < values->count; row++)
		{
			CHECK_FOR_INTERRUPTS();
			if (!vector_is_null(values, row) &&
				match_by_calling(leaf, vector_datum(leaf->type, values, row)))
				bit_set(bits, row);
		}
}

Facts
leaf_evaluate(Leaf *leaf, Datum value, bool isnull)
{
	TupleTableSlot *slot = leaf->context->ecxt_scantuple;
	Datum result;

	slot->tts_values[leaf->column] = value;
	slot->tts_isnull[leaf->column] = isnull;
	result = ExecEvalExprSwitchContext(leaf->state, leaf->context, &isnull);
	ResetExprContext(leaf->context);
	return isnull ? MAY_BE_UNKNOWN : DatumGetBool(result) ? MAY_MATCH : MAY_MISS;
}

void **
leaf_memo(Leaf *leaf, const char *basis)
{
	MemoryContext caller;
	ListCell *cell;
	Memo *memo;

	foreach(cell, leaf->bound.memos)
		if (strcmp(((Memo *) lfirst(cell))->basis, basis) == 0)
			return &((Memo *) lfirst(cell))->contents;

	caller = MemoryContextSwitchTo(leaf->memory);
	memo = palloc(sizeof(Memo));
	*memo = (Memo){pstrdup(basis), NULL};
	leaf->bound.memos = lappend(leaf->bound.memos, memo);
	MemoryContextSwitchTo(caller);
	return &memo->contents;
}
