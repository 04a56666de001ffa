/*
 * accumulator.c
 *	  One aggregate's partial states, for all groups.
 *
 * Ordinary values add up in flat arrays.  The others (a numeric of another scale,
 * a float large enough to overflow, a string) go to a second state per group that
 * PostgreSQL's own function advances.  The two are joined when the group is emitted.
 */
#include "postgres.h"

#include "compat.h"

#include "access/stratnum.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "codec/kernels.h"
#include "scan/accumulator.h"
#include "types/decimal.h"

/* No sum of such floats, nor the sum of squares that avg() also keeps, can overflow. */
#define TAME_FLOAT 1e100

static const struct
{
	Oid function;
	Reduction reduction;
	bool is_average;
} known_aggregates[] = {
	{F_COUNT_, REDUCE_COUNT},
	{F_COUNT_ANY, REDUCE_COUNT},
	{F_SUM_INT2, REDUCE_SMALL_SUM},
	{F_SUM_INT4, REDUCE_SMALL_SUM},
	{F_AVG_INT2, REDUCE_SMALL_SUM, true},
	{F_AVG_INT4, REDUCE_SMALL_SUM, true},
	{F_SUM_INT8, REDUCE_EXACT_SUM},
	{F_SUM_NUMERIC, REDUCE_EXACT_SUM},
	{F_AVG_INT8, REDUCE_EXACT_SUM, true},
	{F_AVG_NUMERIC, REDUCE_EXACT_SUM, true},
	{F_SUM_FLOAT8, REDUCE_FLOAT_SUM},
	{F_AVG_FLOAT4, REDUCE_FLOAT_SUM, true},
	{F_AVG_FLOAT8, REDUCE_FLOAT_SUM, true},
	{F_SUM_FLOAT4, REDUCE_BY_CALLING}, /* it rounds to float4 at every step */
	{F_SUM_INTERVAL, REDUCE_BY_CALLING},
	{F_AVG_INTERVAL, REDUCE_BY_CALLING},
	{F_SUM_MONEY, REDUCE_BY_CALLING},
};

static int
find_known(Oid function)
{
	for (size_t i = 0; i < lengthof(known_aggregates); i++)
		if (known_aggregates[i].function == function)
			return (int) i;
	return -1;
}

Reduction
reduction_of(const Aggref *aggref)
{
	int known = find_known(aggref->aggfnoid);
	Oid sort_operator;
	TypeCacheEntry *type;

	if (aggref->aggdistinct != NIL || aggref->aggorder != NIL ||
		aggref->aggfnoid >= FirstGenbkiObjectId)
		return REDUCE_UNSUPPORTED;
	if (known >= 0)
		return known_aggregates[known].reduction;

	/* min, max, bool_and and bool_or are those that name a sort operator. */
	sort_operator = GetSysCacheOid1(AGGFNOID, Anum_pg_aggregate_aggsortop, aggref->aggfnoid);
	if (!OidIsValid(sort_operator))
		return REDUCE_UNSUPPORTED;
	type = lookup_type_cache(aggref->aggtype, TYPECACHE_LT_OPR | TYPECACHE_GT_OPR);
	return sort_operator == type->lt_opr   ? REDUCE_MIN
		   : sort_operator == type->gt_opr ? REDUCE_MAX
										   : REDUCE_UNSUPPORTED;
}

bool
aggregate_is_average(const Aggref *aggref)
{
	int known = find_known(aggref->aggfnoid);

	return known >= 0 && known_aggregates[known].is_average;
}

Accumulator *
accumulator_create(Workbench *bench, const Aggref *aggref, bool is_average, Filter *filter)
{
	Accumulator *accumulator = palloc0(sizeof(Accumulator));

	accumulator->aggref = aggref;
	accumulator->reduction = reduction_of(aggref);
	accumulator->is_average = is_average;
	accumulator->filter = filter;
	if (aggref->args != NIL)
		accumulator->argument =
			formula_create(bench, linitial_node(TargetEntry, aggref->args)->expr);
	if (accumulator->reduction == REDUCE_MIN || accumulator->reduction == REDUCE_MAX)
		accumulator->order = order_create(formula_type(accumulator->argument), aggref->inputcollid);
	if (accumulator->reduction > REDUCE_SMALL_SUM)
		accumulator->transition = transition_create(aggref);
	return accumulator;
}

void
accumulator_reset(Accumulator *accumulator, MemoryContext memory)
{
	accumulator->memory = memory;
	accumulator->groups = 0;
	accumulator->counts = accumulator->values = accumulator->overflows = BUFFER_IN(memory);
	accumulator->scale = -1;
	if (accumulator->transition != NULL)
		transition_set_memory(accumulator->transition, memory);
}

static void
extend_with(ByteBuffer *array, size_t count, int64 word)
{
	size_t more = count - buffer_count(array, int64);
	int64 *words = buffer_extend(array, more * sizeof(int64));

	for (size_t i = 0; i < more; i++)
		words[i] = word;
}

void
accumulator_grow(Accumulator *accumulator, uint32 groups)
{
	accumulator->groups = groups;
	extend_with(&accumulator->counts, groups, 0);

	switch (accumulator->reduction)
	{
		case REDUCE_SMALL_SUM:
			extend_with(&accumulator->values, groups, 0);
			break;
		case REDUCE_EXACT_SUM:
			extend_with(&accumulator->values, 2 * (size_t) groups, 0);
			break;
		case REDUCE_FLOAT_SUM: /* minus zero, which is what a sum of those must stay */
		case REDUCE_MAX:
			extend_with(&accumulator->values, groups, PG_INT64_MIN);
			break;
		case REDUCE_MIN:
			extend_with(&accumulator->values, groups, PG_INT64_MAX);
			break;
		default:
			break;
	}
}

static Overflow *
find_overflow(const Accumulator *accumulator, uint32 group)
{
	return group < buffer_count(&accumulator->overflows, Overflow *)
			   ? ((Overflow **) accumulator->overflows.data)[group]
			   : NULL;
}

static Overflow *
need_overflow(Accumulator *accumulator, uint32 group)
{
	Overflow *overflow = find_overflow(accumulator, group);

	if (overflow != NULL)
		return overflow;
	overflow = MemoryContextAllocZero(accumulator->memory, sizeof(Overflow));
	if (accumulator->reduction != REDUCE_EXACT_SUM)
		overflow->state = transition_start(accumulator->transition);
	extend_with(&accumulator->overflows, accumulator->groups, 0);
	return ((Overflow **) accumulator->overflows.data)[group] = overflow;
}

/* Spares making a datum of a string that would lose. */
static bool
cannot_win(const Accumulator *accumulator, NullableDatum state, const Vector *values, uint32 row)
{
	const Order *order = accumulator->order;
	int comparison;

	if (order == NULL || order->kind != ORDER_BYTES || order->trim || state.isnull)
		return false;
	comparison = bytes_compare(values->bytes[row], datum_to_bytes(order->type, state.value));
	return accumulator->reduction == REDUCE_MIN ? comparison >= 0 : comparison <= 0;
}

/* The latest of equal numerics wins, so what the array has goes in before a later value does. */
static void
move_extreme(Accumulator *accumulator, uint32 group, NullableDatum *state)
{
	int64 *count = (int64 *) accumulator->counts.data + group;
	int64 *value = (int64 *) accumulator->values.data + group;
	Oid type = accumulator->order->type->oid;

	if (*count == 0)
		return;
	transition_add(accumulator->transition, state,
				   type == NUMERICOID ? decimal_to_numeric(*value, accumulator->scale)
									  : int_to_datum(type, *value));
	*count = 0;
	*value = accumulator->reduction == REDUCE_MIN ? PG_INT64_MAX : PG_INT64_MIN;
}

static void
add_one_by_one(Accumulator *accumulator, const Vector *values, Grouping grouping)
{
	const ValueType *type = formula_type(accumulator->argument);

	for (uint32 row = 0; row < values->count; row++)
	{
		uint32 group = grouping.ids ? grouping.ids[row] : grouping.only;
		Overflow *overflow = need_overflow(accumulator, group);

		CHECK_FOR_INTERRUPTS();
		if (accumulator->reduction == REDUCE_EXACT_SUM)
		{
			total_add_row(&overflow->total, type, values, row, accumulator->memory);
			overflow->count++;
			((int64 *) accumulator->counts.data)[group]++;
			continue;
		}
		if (accumulator->order != NULL)
			move_extreme(accumulator, group, &overflow->state);
		if (!cannot_win(accumulator, overflow->state, values, row))
			transition_add(accumulator->transition, &overflow->state,
						   vector_datum(type, values, row));
	}
}

static bool
fits_arrays(Accumulator *accumulator, const Vector *values)
{
	int64 min;
	int64 max;

	if (values->lane == LANE_BYTES || accumulator->reduction == REDUCE_BY_CALLING)
		return false;
	if (accumulator->reduction == REDUCE_FLOAT_SUM)
	{
		kernels->min_max(values->ints, values->count, &min, &max);

		/* A sum of nothing but minus zeros is minus zero, which the kernel does not promise. */
		return min >= float_to_key(-TAME_FLOAT) && max <= float_to_key(TAME_FLOAT) &&
			   (min != max || min != float_to_key(-0.0));
	}
	if (accumulator->scale < 0)
		accumulator->scale = values->scale;
	return accumulator->scale == values->scale;
}

static void
add_to_one_group(Accumulator *accumulator, const int64 *values, uint32 count, uint32 group)
{
	void *states = accumulator->values.data;
	int64 min;
	int64 max;

	switch (accumulator->reduction)
	{
		case REDUCE_SMALL_SUM:
			((int64 *) states)[group] += (int64) kernels->sum(values, count);
			break;
		case REDUCE_EXACT_SUM:
			((int128 *) states)[group] += kernels->sum(values, count);
			break;
		case REDUCE_FLOAT_SUM:
			((double *) states)[group] += kernels->sum_floats(values, count);
			break;
		default:
			kernels->min_max(values, count, &min, &max);
			((int64 *) states)[group] = accumulator->reduction == REDUCE_MIN
											? Min(((int64 *) states)[group], min)
											: Max(((int64 *) states)[group], max);
	}
}

static void
add_to_groups(Accumulator *accumulator, const int64 *restrict values, uint32 count,
			  const uint32 *restrict groups)
{
	int64 *restrict ints = (int64 *) accumulator->values.data;

	if (accumulator->reduction == REDUCE_SMALL_SUM)
		for (uint32 i = 0; i < count; i++)
			ints[groups[i]] += values[i];
	else if (accumulator->reduction == REDUCE_EXACT_SUM)
		for (uint32 i = 0; i < count; i++)
			((int128 *) ints)[groups[i]] += values[i];
	else if (accumulator->reduction == REDUCE_FLOAT_SUM)
		for (uint32 i = 0; i < count; i++)
			((double *) ints)[groups[i]] += key_to_float(values[i]);
	else if (accumulator->reduction == REDUCE_MIN)
	{
		for (uint32 i = 0; i < count; i++)
			if (unlikely(values[i] < ints[groups[i]]))
				ints[groups[i]] = values[i];
	}
	else
		for (uint32 i = 0; i < count; i++)
			if (unlikely(values[i] > ints[groups[i]]))
				ints[groups[i]] = values[i];
}

static void
count_rows(Accumulator *accumulator, uint32 count, Grouping grouping)
{
	int64 *counts = (int64 *) accumulator->counts.data;

	if (grouping.ids == NULL)
		counts[grouping.only] += count;
	else if (grouping.tally != NULL)
		for (uint32 group = 0, groups = accumulator->groups; group < groups; group++)
			counts[group] += grouping.tally[group];
	else
		for (uint32 i = 0; i < count; i++)
			counts[grouping.ids[i]]++;
}

void
accumulator_add_values(Accumulator *accumulator, const Vector *values, Grouping grouping)
{
	if (!fits_arrays(accumulator, values))
	{
		add_one_by_one(accumulator, values, grouping);
		return;
	}
	if (grouping.ids == NULL)
		add_to_one_group(accumulator, values->ints, values->count, grouping.only);
	else
		add_to_groups(accumulator, values->ints, values->count, grouping.ids);
	count_rows(accumulator, values->count, grouping);
}

/* Drops the skipped rows, so that the loops above need no test for them. */
static uint32
compact(const uint64 *skip, uint32 count, Grouping *grouping, Vector *values)
{
	static uint16 rows[BATCH_ROWS + BUFFER_SLACK];
	static uint32 ids[BATCH_ROWS];
	static Bytes room[BATCH_ROWS + BUFFER_SLACK];
	uint64 keep[BATCH_WORDS];

	memcpy(keep, skip, BITMAP_WORDS(count) * sizeof(uint64));
	bitmap_invert(keep, count);
	count = kernels->bits_to_rows(keep, count, rows);

	for (uint32 i = 0; grouping->ids != NULL && i < count; i++)
		ids[i] = grouping->ids[rows[i]];
	*grouping = (Grouping){grouping->ids ? ids : NULL, grouping->only};

	for (uint32 i = 0; values->bytes != NULL && i < count; i++)
		room[i] = values->bytes[rows[i]];
	for (uint32 i = 0; values->ints != NULL && i < count; i++)
		((int64 *) room)[i] = values->ints[rows[i]];
	values->bytes = room;
	values->ints = (int64 *) room;
	return count;
}

void
accumulator_add_batch(Accumulator *accumulator, uint32 count, Grouping grouping)
{
	bool counting = accumulator->reduction == REDUCE_COUNT;
	uint64 room[BATCH_WORDS];
	const uint64 *skip = NULL;
	Vector values = {0};

	if (accumulator->filter != NULL)
	{
		filter_mark(accumulator->filter, room);
		if (kernels->count_bits(room, count) == 0)
			return;
		bitmap_invert(room, count);
		skip = room;
	}
	if (accumulator->argument != NULL)
	{
		const Vector *all = formula_evaluate(accumulator->argument, skip, counting);

		skip = either_bits(skip, all->nulls, count, room);
		if (!counting)
			values = *all;
		if (values.lane == LANE_BYTES)
			values.ints = NULL;
		else
			values.bytes = NULL;
	}

	values.count = skip ? compact(skip, count, &grouping, &values) : count;
	values.nulls = NULL;
	if (counting)
		count_rows(accumulator, values.count, grouping);
	else if (values.count > 0)
		accumulator_add_values(accumulator, &values, grouping);
}

bool
accumulator_takes_sum(const Accumulator *accumulator, const Vector *sums)
{
	/* A sum of integers that is past 64 bits is left to be found from the rows. */
	return formula_type(accumulator->argument)->form == FORM_NUMERIC ||
		   (sums->lane == LANE_DECIMAL && sums->scale == 0);
}

void
accumulator_add_summary(Accumulator *accumulator, int64 count, const Vector *sums, uint32 row)
{
	if (sums == NULL)
		((int64 *) accumulator->counts.data)[0] += count;
	else
	{
		Vector sum = vector_view(sums, row, 1);
		bool overflows = !fits_arrays(accumulator, &sum);

		accumulator_add_values(accumulator, &sum, (Grouping){NULL, 0});
		((int64 *) accumulator->counts.data)[0] += count - 1;
		if (overflows)
			find_overflow(accumulator, 0)->count += count - 1;
	}
}

static NullableDatum
array_state(Datum *elements, int count, Oid type)
{
	return (NullableDatum){PointerGetDatum(
		construct_array(elements, count, type, sizeof(int64), true, TYPALIGN_DOUBLE))};
}

static NullableDatum
exact_sum_state(Accumulator *accumulator, uint32 group, int64 count)
{
	Overflow *overflow = find_overflow(accumulator, group);
	Total total = overflow ? overflow->total : (Total){0};
	int128 sum = ((int128 *) accumulator->values.data)[group];
	Oid type = formula_type(accumulator->argument)->oid;

	if (count == 0)
		return (NullableDatum){0, true};

	/* Even a zero would bring its display scale, so only if this group had such a value. */
	if (overflow == NULL || overflow->count < count)
		total_add_scaled(&total, sum, accumulator->scale, CurrentMemoryContext);

	/* sum() needs no count, and each term takes a call. */
	if (!accumulator->is_average && (type == NUMERICOID || sum == (int64) sum))
		count = 1;
	return transition_from_total(accumulator->transition, type, &total, count);
}

/* avg() keeps a sum of squares too, but only the variance, which we do not take, reads it. */
static NullableDatum
float_sum_state(Accumulator *accumulator, uint32 group, int64 count)
{
	double sum = ((double *) accumulator->values.data)[group];

	if (!accumulator->is_average)
		return (NullableDatum){Float8GetDatum(sum), count == 0};
	return array_state(
		(Datum[]){Float8GetDatum((double) count), Float8GetDatum(sum + 0.0), Float8GetDatum(0)}, 3,
		FLOAT8OID);
}

static NullableDatum
private_state(Accumulator *accumulator, uint32 group, int64 count)
{
	Overflow *overflow = find_overflow(accumulator, group);
	NullableDatum state;

	if (accumulator->reduction == REDUCE_EXACT_SUM)
		return exact_sum_state(accumulator, group, count);
	if (accumulator->reduction == REDUCE_FLOAT_SUM && overflow == NULL)
		return float_sum_state(accumulator, group, count);

	state = overflow ? overflow->state : transition_start(accumulator->transition);
	if (accumulator->reduction == REDUCE_FLOAT_SUM)
		transition_combine(accumulator->transition, &state,
						   float_sum_state(accumulator, group, count));
	else if (accumulator->order != NULL)
		move_extreme(accumulator, group, &state);
	return state;
}

void
accumulator_prefetch(const Accumulator *accumulator, uint32 group)
{
	__builtin_prefetch((int64 *) accumulator->counts.data + group);
	if (accumulator->values.len > 0)
		__builtin_prefetch(accumulator->values.data +
						   accumulator->values.len / accumulator->groups * group);
}

NullableDatum
accumulator_result(Accumulator *accumulator, uint32 group)
{
	int64 count = ((int64 *) accumulator->counts.data)[group];
	Datum sum;

	if (accumulator->reduction == REDUCE_COUNT)
		return (NullableDatum){Int64GetDatum(count)};
	if (accumulator->reduction == REDUCE_SMALL_SUM)
	{
		sum = Int64GetDatum(((int64 *) accumulator->values.data)[group]);
		return accumulator->is_average
				   ? array_state((Datum[]){Int64GetDatum(count), sum}, 2, INT8OID)
				   : (NullableDatum){sum, count == 0};
	}

	transition_set_memory(accumulator->transition, CurrentMemoryContext);
	return transition_export(accumulator->transition, private_state(accumulator, group, count));
}
