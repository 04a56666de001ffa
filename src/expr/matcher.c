/*
 * matcher.c
 *	  A condition together with the present value of its argument.
 *
 * A plan outlives time zones and parameters, so an argument gets its value only when a scan
 * starts.  The matcher then does, once, all that does not depend on the row.  It sorts a list,
 * turns a comparison into intervals of integers, or takes a LIKE pattern apart.  Statistics and
 * kernels both work from what it has made.
 */
#include "postgres.h"

#include "compat.h"

#include "access/nbtree.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "expr/known_sets.h"
#include "expr/matcher.h"
#include "types/builder.h"

/*
 * Up to FEW_KEYS strings are looked for through a "sieve": a bitmap with a bit for a cheap hash
 * of each.  At this size it lets through under 1% of the values that are not among them.
 */
#define SIEVE_BITS 13
#define FEW_KEYS 64

typedef struct Attachment
{
	const char *name;
	void *contents;
} Attachment;

typedef struct KeyOrder
{
	FmgrInfo compare;
	Oid collation;
} KeyOrder;

Matcher *
matcher_create(const Condition *condition)
{
	Matcher *matcher = palloc0(sizeof(Matcher));

	matcher->condition = condition;
	matcher_forget_argument(matcher);
	return matcher;
}

void
matcher_forget_argument(Matcher *matcher)
{
	if (matcher->own_memory != NULL)
		MemoryContextReset(matcher->own_memory);
	if (matcher->lender != NULL)
		matcher->lender->borrowers--;
	*matcher = (Matcher){.condition = matcher->condition,
						 .trial = matcher->trial,
						 .own_memory = matcher->own_memory,
						 .generation = matcher->generation + 1,
						 .possible = ANY_ROW_KIND,
						 .on_match = ANY_OUTCOME,
						 .on_miss = ANY_OUTCOME,
						 .on_null = ANY_OUTCOME};
}

/* For an argument that no value matches.  The outcome then depends at most on being null. */
static void
match_nothing(Matcher *matcher, Outcomes on_value, Outcomes on_null)
{
	matcher->possible = on_value == on_null ? MAY_MISS : MAY_MISS | MAY_BE_NULL;
	matcher->on_miss = on_value;
	matcher->on_null = on_null;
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

/* "x < ANY (keys)" needs only the greatest key, and ">" the least.  Returns where to start. */
static int
keep_loosest_key(Matcher *matcher)
{
	int loosest = matcher->condition->strategy < BTEqualStrategyNumber ? matcher->nkeys - 1 : 0;

	if (matcher->condition->strategy != BTEqualStrategyNumber)
		matcher->nkeys = 1;
	return loosest;
}

static void
set_byte_keys(Matcher *matcher)
{
	matcher->key_bytes = palloc_extended(matcher->nkeys * sizeof(Bytes), MCXT_ALLOC_HUGE);
	for (int i = 0; i < matcher->nkeys; i++)
	{
		Bytes key = datum_to_bytes(matcher->condition->type, matcher->keys[i]);

		CHECK_FOR_INTERRUPTS();

		/* A char(n) cast to text loses its padding, and the text beside it does not. */
		matcher->key_bytes[i] =
			OidIsValid(matcher->condition->cast) ? key : order_key(matcher->condition->order, key);
	}
	qsort_interruptible(matcher->key_bytes, matcher->nkeys, sizeof(Bytes), compare_byte_keys, NULL);
	matcher->key_bytes += keep_loosest_key(matcher);

	if (matcher->nkeys > FEW_KEYS)
	{
		matcher->key_set = interner_create(CurrentMemoryContext);
		for (int i = 0; i < matcher->nkeys; i++)
			(void) intern_bytes(matcher->key_set, matcher->key_bytes[i]);
	}
}

static void
set_called_keys(Matcher *matcher, Oid key_type)
{
	KeyOrder order = {.collation = matcher->condition->collation};

	fmgr_info(get_opfamily_proc(matcher->condition->family, matcher->condition->left_type, key_type,
								BTORDER_PROC),
			  &matcher->compare);
	if (matcher->nkeys > 1)
	{
		fmgr_info(get_opfamily_proc(matcher->condition->family, key_type, key_type, BTORDER_PROC),
				  &order.compare);
		qsort_interruptible(matcher->keys, matcher->nkeys, sizeof(Datum), compare_datums, &order);
	}
	matcher->keys += keep_loosest_key(matcher);
}

static IntSet *
make_intset(Matcher *matcher, int scale)
{
	IntComparison comparison = {
		.column_type = matcher->condition->type->oid,
		.scale = scale,
		.cast = matcher->condition->cast,
		.compare = get_opfamily_proc(matcher->condition->family, matcher->condition->left_type,
									 matcher->condition->right_type, BTORDER_PROC),
		.strategy = matcher->condition->strategy,
		.key_type = matcher->condition->right_type,
		.keys = matcher->keys,
		.nkeys = matcher->nkeys};

	return intset_of_keys(matcher->condition->rising, &comparison, matcher->value);
}

/* Returns whether the list has a null. */
static bool
unpack_list(Matcher *matcher)
{
	ArrayType *list = DatumGetArrayTypeP(matcher->value);
	int16 len;
	bool byval;
	char align;
	bool *nulls;
	int count;

	get_typlenbyvalalign(ARR_ELEMTYPE(list), &len, &byval, &align);
	deconstruct_array(list, ARR_ELEMTYPE(list), len, byval, align, &matcher->keys, &nulls, &count);
	for (int i = 0; i < count; i++)
		if (!nulls[i])
			matcher->keys[matcher->nkeys++] = matcher->keys[i];
	return matcher->nkeys < count;
}

static void
set_keys(Matcher *matcher)
{
	Oid key_type = matcher->condition->right_type;

	if (!matcher->condition->is_list)
	{
		matcher->nkeys = 1;
		matcher->keys = palloc(sizeof(Datum));
		matcher->keys[0] = matcher->value;
	}
	else if (unpack_list(matcher))
		matcher->on_miss = CAN_BE_NULL;

	if (matcher->nkeys == 0)
	{
		match_nothing(matcher, matcher->on_miss, matcher->on_miss);
		return;
	}

	if (matcher->condition->type->form == FORM_STRING && key_type == NAMEOID)
	{
		for (int i = 0; i < matcher->nkeys; i++)
			matcher->keys[i] = CStringGetTextDatum(NameStr(*DatumGetName(matcher->keys[i])));
		key_type = TEXTOID;
	}

	if (matcher->condition->order->kind == ORDER_INTS)
	{
		matcher->ints = make_intset(matcher, 0);
		matcher->is_usable = matcher->ints != NULL;
		if (matcher->ints != NULL && matcher->ints->count == 0)
			match_nothing(matcher, matcher->on_miss, matcher->on_null);
	}
	else if (matcher->condition->order->kind == ORDER_BYTES)
		set_byte_keys(matcher);
	else if (matcher->condition->order->kind == ORDER_CALL)
		set_called_keys(matcher, key_type);
}

static void
set_other(Matcher *matcher, bool isnull)
{
	matcher->possible = ANY_ROW_KIND;
	if (matcher->trial.run != NULL)
	{
		Builder *null = builder_create(matcher->condition->type);

		builder_add_null(null);
		matcher->on_null =
			matcher_outcomes(matcher, matcher->trial.run(matcher->trial.arg, builder_finish(null)));
	}
	else if (!matcher->condition->is_strict)
		matcher->on_null = ANY_OUTCOME;

	/* Only strict operators are given an argument. */
	if (matcher->condition->argument != NULL && isnull)
		match_nothing(matcher, CAN_BE_NULL, CAN_BE_NULL);
}

static Outcomes
swap_truth(Outcomes outcome)
{
	return outcome == CAN_BE_NULL ? outcome : outcome ^ (CAN_BE_TRUE | CAN_BE_FALSE);
}

static void
set_value(Matcher *matcher, Datum value, bool isnull)
{
	int16 len;
	bool byval;

	if (matcher->condition->argument != NULL && !isnull)
	{
		get_typlenbyval(exprType((Node *) matcher->condition->argument), &len, &byval);
		matcher->value = len == -1 ? PointerGetDatum(PG_DETOAST_DATUM_COPY(value))
								   : datumCopy(value, byval, len);
	}
	if (matcher->condition->is_distinct)
		matcher->on_null = isnull ? CAN_BE_TRUE : CAN_BE_FALSE;

	if (matcher->condition->kind == CONDITION_CONSTANT)
		match_nothing(matcher, outcome_of(value, isnull), outcome_of(value, isnull));
	else if (matcher->condition->kind == CONDITION_NULL_TEST)
		match_nothing(matcher, CAN_BE_FALSE, CAN_BE_TRUE);
	else if (matcher->condition->kind == CONDITION_OTHER)
		set_other(matcher, isnull);
	else if (isnull)
		match_nothing(matcher, matcher->condition->is_distinct ? CAN_BE_FALSE : CAN_BE_NULL,
					  matcher->on_null);
	else if (matcher->condition->kind == CONDITION_COMPARE)
		set_keys(matcher);
	else
	{
		matcher->pattern = matcher->condition->kind == CONDITION_LIKE
							   ? pattern_from_like(matcher->value, matcher->condition->collation)
							   : pattern_from_prefix(matcher->value);
		matcher->is_usable = matcher->pattern != NULL;
	}
}

void
matcher_set_argument(Matcher *matcher, Datum value, bool isnull)
{
	MemoryContext caller;

	matcher_forget_argument(matcher);
	if (matcher->condition->kind == CONDITION_OPAQUE)
		return;
	if (matcher->own_memory == NULL)
		matcher->own_memory = AllocSetContextCreate(GetMemoryChunkContext(matcher), "zoned matcher",
													ALLOCSET_SMALL_SIZES);

	matcher->memory = matcher->own_memory;
	matcher->is_usable = true;
	matcher->possible = MAY_MATCH | MAY_MISS | MAY_BE_NULL;
	matcher->on_match = CAN_BE_TRUE;
	matcher->on_miss = CAN_BE_FALSE;
	matcher->on_null = CAN_BE_NULL;
	caller = MemoryContextSwitchTo(matcher->memory);
	set_value(matcher, value, isnull);
	MemoryContextSwitchTo(caller);

	if (!matcher->is_usable)
		matcher_forget_argument(matcher);
	else if (matcher->condition->is_negated)
	{
		matcher->on_match = swap_truth(matcher->on_match);
		matcher->on_miss = swap_truth(matcher->on_miss);
		matcher->on_null = swap_truth(matcher->on_null);
	}
}

void
matcher_borrow_argument(Matcher *matcher, Matcher *lender)
{
	Matcher own;

	matcher_forget_argument(matcher);
	own = *matcher;
	*matcher = *lender;
	matcher->condition = own.condition;
	matcher->trial = own.trial;
	matcher->own_memory = own.own_memory;
	matcher->generation = own.generation;
	matcher->lender = lender;
	lender->borrowers++;
}

bool
matcher_has_argument(const Matcher *matcher, Datum value)
{
	int16 len;
	bool byval;

	if (!matcher->is_usable)
		return false;
	get_typlenbyval(exprType((Node *) matcher->condition->argument), &len, &byval);
	return datum_image_eq(matcher->value, value, byval, len);
}

Outcomes
matcher_outcomes(const Matcher *matcher, RowKinds kinds)
{
	if (!matcher->is_usable)
		return ANY_OUTCOME;
	kinds &= matcher->possible;
	return (kinds & MAY_MATCH ? matcher->on_match : 0) | (kinds & MAY_MISS ? matcher->on_miss : 0) |
		   (kinds & MAY_BE_UNKNOWN ? CAN_BE_NULL : 0) |
		   (kinds & MAY_BE_NULL ? matcher->on_null : 0);
}

bool
matcher_can_match(const Matcher *matcher)
{
	if (!matcher->is_usable)
		return false;
	if (!(matcher->possible & MAY_MATCH) || matcher->pattern != NULL)
		return true;
	return matcher->condition->kind == CONDITION_COMPARE &&
		   matcher->condition->order->kind != ORDER_NONE &&
		   (matcher->ints == NULL || matcher->ints->slack == 0);
}

bool
matcher_has_kernel(const Matcher *matcher)
{
	if (!matcher_can_match(matcher))
		return false;
	return !(matcher->possible & MAY_MATCH) || matcher->condition->order->kind != ORDER_CALL ||
		   matcher->condition->type->form < FORM_JSONB || matcher->condition->type->is_enum;
}

int
matcher_compare(Matcher *matcher, Datum value, int key)
{
	return DatumGetInt32(FunctionCall2Coll(&matcher->compare, matcher->condition->collation, value,
										   matcher->keys[key]));
}

const IntSet *
matcher_intset(Matcher *matcher, const Vector *values)
{
	IntSet **set = &(matcher->lender ? matcher->lender : matcher)->decimals[values->scale];

	if (values->lane != LANE_DECIMAL)
		return matcher->ints;
	if (*set == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(matcher->memory);

		*set = make_intset(matcher, values->scale);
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
match_by_calling(Matcher *matcher, Datum value)
{
	int low = 0;
	int high = matcher->nkeys - 1;

	for (;;)
	{
		int middle = low + (high - low) / 2;
		int order = matcher_compare(matcher, value, middle);

		if (order < 0)
			high = middle - 1;
		else
			low = middle + 1;
		if (order == 0 || low > high)
			return satisfies(matcher->condition->strategy, order);
	}
}

/* The commonest lookup of all.  Ids differ early, so the first word nearly always decides. */
static void
match_one_id(Bytes key, const Vector *values, uint64 *bits)
{
	uint64 lead = load_u64(key.data);
	const Bytes *bytes = values->bytes;
	size_t count = values->count;

#pragma GCC unroll 4
	for (size_t row = 0; row < count; row++)
		if (bytes[row].len == key.len && unlikely(load_u64(bytes[row].data) == lead) &&
			bytes_equal(bytes[row], key))
			bit_set(bits, row);
}

static inline uint32
sieve_bit(Bytes value)
{
	uint64 ends = value.len >= sizeof(uint64)
					  ? load_u64(value.data) + 3 * load_u64(value.data + value.len - sizeof(uint64))
					  : leading_bytes(value);

	return (ends * UINT64CONST(0x9E3779B97F4A7C15)) >> (64 - SIEVE_BITS);
}

/* Nearly every value misses a short list, and the sieve shows that sooner than a real hash. */
static void
match_few_keys(const Matcher *matcher, const Vector *values, uint64 *bits)
{
	uint64 sieve[BITMAP_WORDS(1 << SIEVE_BITS)] = {0};

	for (int i = 0; i < matcher->nkeys; i++)
		bit_set(sieve, sieve_bit(matcher->key_bytes[i]));
	for (uint32 row = 0; row < values->count; row++)
		if (unlikely(bit_test(sieve, sieve_bit(values->bytes[row]))) &&
			bsearch(&values->bytes[row], matcher->key_bytes, matcher->nkeys, sizeof(Bytes),
					bytes_qsort_compare))
			bit_set(bits, row);
}

static void
match_bytes(Matcher *matcher, const Vector *values, uint64 *bits)
{
	Bytes key = matcher->key_bytes[0];
	Vector trimmed;

	if (matcher->condition->order->trim)
	{
		Bytes *bytes = palloc(values->count * sizeof(Bytes));

		for (uint32 row = 0; row < values->count; row++)
			bytes[row] = order_key(matcher->condition->order, values->bytes[row]);
		trimmed = (Vector){.count = values->count, .lane = LANE_BYTES, .bytes = bytes};
		values = &trimmed;
	}

	if (matcher->key_set != NULL)
		interner_match(matcher->key_set, values, bits);
	else if (matcher->nkeys > 1)
		match_few_keys(matcher, values, bits);
	else if (matcher->condition->strategy == BTEqualStrategyNumber && key.len >= sizeof(uint64))
		match_one_id(key, values, bits);
	else
		for (uint32 row = 0; row < values->count; row++)
			if (satisfies(matcher->condition->strategy, bytes_compare(values->bytes[row], key)))
				bit_set(bits, row);
}

void
matcher_match(Matcher *matcher, const Vector *values, uint64 *bits)
{
	Assert(matcher_can_match(matcher) && values->codes == NULL);
	memset(bits, 0, BITMAP_WORDS(values->count) * sizeof(uint64));

	if (!(matcher->possible & MAY_MATCH))
		return;
	if (matcher->pattern != NULL)
		pattern_match(matcher->pattern, matcher->condition->type, values, bits);
	else if (values->lane != LANE_BYTES)
		intset_match(matcher_intset(matcher, values), values, bits);
	else if (matcher->condition->order->kind == ORDER_BYTES)
		match_bytes(matcher, values, bits);
	else
		for (uint32 row = 0; row < values->count; row++)
		{
			CHECK_FOR_INTERRUPTS();
			if (!vector_is_null(values, row) &&
				match_by_calling(matcher, vector_datum(matcher->condition->type, values, row)))
				bit_set(bits, row);
		}
}

void **
matcher_attachment(Matcher *matcher, const char *name)
{
	MemoryContext caller;
	ListCell *cell;
	Attachment *attachment;

	if (matcher->lender != NULL)
		matcher = matcher->lender;
	foreach(cell, matcher->attachments)
		if (strcmp(((Attachment *) lfirst(cell))->name, name) == 0)
			return &((Attachment *) lfirst(cell))->contents;

	caller = MemoryContextSwitchTo(matcher->memory);
	attachment = palloc(sizeof(Attachment));
	*attachment = (Attachment){pstrdup(name), NULL};
	matcher->attachments = lappend(matcher->attachments, attachment);
	MemoryContextSwitchTo(caller);
	return &attachment->contents;
}
