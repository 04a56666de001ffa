/*
 * agg_exact_sum.c
 *	  sum() and avg() of bigint and numeric.
 *
 * Integers and decimals of one scale add up in 128 bits, which no table can overflow.  Other
 * numerics go to the group's slow total.  A group's count covers both.
 */
#include "postgres.h"

#include "compat.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/fmgroids.h"

#include "aggregate/kind.h"
#include "codec/kernels.h"
#include "types/decimal.h"

/* A sum displays as many digits as the term that has most.  This tracks those with row_scales. */
typedef struct ShortTerms
{
	int64 count;
	int64 scale; /* the greatest among them */
} ShortTerms;

static ShortTerms *
short_terms(GroupStates *states)
{
	return states_extra(states, sizeof(ShortTerms) / sizeof(int64));
}

static void
note_row_scales(GroupStates *states, const Vector *values, Grouping grouping)
{
	ShortTerms *all = short_terms(states);

	for (uint32 i = 0; i < values->count; i++)
	{
		ShortTerms *terms = &all[group_of(grouping, i)];

		terms->count++;
		terms->scale = Max(terms->scale, values->row_scales[i]);
	}
}

/* Of the sum of the "count" values that a group has in the array. */
static int
display_scale(GroupStates *states, uint32 group, int64 count)
{
	if (states->extra.len == 0 || short_terms(states)[group].count < count)
		return states->scale;
	return (int) short_terms(states)[group].scale;
}

static bool
has_long_numerics(const Vector *values, int nargs)
{
	return values->lane == LANE_BYTES;
}

/* Adds a number that is the sum of "count" values. */
static void
add_to_slow_total(GroupStates *states, uint32 group, const Vector *values, uint32 row, int64 count)
{
	SlowState *slow = states_need_slow(states, group);
	int64 value;
	Vector alone;

	CHECK_FOR_INTERRUPTS();
	if (values->row_scales != NULL)
	{
		alone = decimal_alone(values, row, &value);
		values = &alone;
		row = 0;
	}
	total_add_row(&slow->total, states->type, values, row, states->memory);
	slow->count += count;
}

static void
exact_sum_add(GroupStates *states, const Vector *values, Grouping grouping)
{
	int128 *restrict sums = (int128 *) states->values.data;
	const int64 *restrict ints = values->ints;
	uint32 count = values->count;
	bool fits = states_accept_scale(states, values);

	if (fits && values->row_scales != NULL)
		note_row_scales(states, values, grouping);
	if (!fits)
		for (uint32 i = 0; i < count; i++)
			add_to_slow_total(states, group_of(grouping, i), values, i, 1);
	else if (grouping.ids == NULL)
		sums[grouping.only] += kernels->sum(ints, count);
	else
		for (uint32 i = 0; i < count; i++)
			sums[grouping.ids[i]] += ints[i];
	states_count_rows(states, count, grouping);
}

static NullableDatum
exact_sum_result(GroupStates *states, uint32 group)
{
	SlowState *slow = states_find_slow(states, group);
	Total total = slow != NULL ? slow->total : (Total){0};
	int128 sum = ((int128 *) states->values.data)[group];
	int64 count = states_counts(states)[group];

	if (count == 0)
		return (NullableDatum){0, true};

	/* Adding even a zero would change the result's scale, so only if the array had a value. */
	if (slow == NULL || slow->count < count)
	{
		int scale = display_scale(states, group, count - (slow != NULL ? slow->count : 0));

		total_add_scaled(&total, sum / powers_of_ten[states->scale - scale], scale,
						 CurrentMemoryContext);
	}

	/* sum() ignores the count, so pretend that there was one value.  That is quicker to make. */
	if (!states->needs_count && (states->type->oid == NUMERICOID || sum == (int64) sum))
		count = 1;
	return transition_from_total(states->transition, states->type->oid, &total, count);
}

static Statistic *
exact_sum_find_statistic(const GroupStates *states, ZoneMap *map, const Binding *binding)
{
	return zone_map_find(map, binding, &sum_kind, "");
}

/* A sum of integers that is past 64 bits is left to be found from the rows. */
static bool
exact_sum_can_add_zone(const GroupStates *states, const Vector *zone_values, uint32 i)
{
	return !vector_is_null(zone_values, i) &&
		   (states->type->form == FORM_NUMERIC ||
			(zone_values->lane == LANE_DECIMAL && zone_values->scale == 0));
}

static void
exact_sum_add_zone(GroupStates *states, const Vector *zone_values, uint32 i, int64 count)
{
	if (states_accept_scale(states, zone_values))
		((int128 *) states->values.data)[0] += zone_values->ints[i];
	else
		add_to_slow_total(states, 0, zone_values, i, count);
	states_counts(states)[0] += count;
}

const AggregateKind exact_sum_aggregate = {
	.functions =
		(const AggregateFunction[]){
			{F_SUM_INT8}, {F_SUM_NUMERIC}, {F_AVG_INT8, true}, {F_AVG_NUMERIC, true}, {InvalidOid}},
	.value_words = 2,
	.takes_row_scales = true,
	.setup = states_prepare_slow_way,
	.add = exact_sum_add,
	.add_may_fail = has_long_numerics,
	.result = exact_sum_result,
	.find_statistic = exact_sum_find_statistic,
	.can_add_zone = exact_sum_can_add_zone,
	.add_zone = exact_sum_add_zone,
};
