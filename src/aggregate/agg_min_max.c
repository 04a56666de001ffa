/*
 * agg_min_max.c
 *	  min() and max() of any type, and bool_and() and bool_or(), which are those of boolean.
 *
 * Values that are held as integers compete in the array, where a count of zero means that there
 * is none yet.  The others go through PostgreSQL's own function.
 */
#include "postgres.h"

#include "compat.h"

#include "catalog/pg_aggregate.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "aggregate/kind.h"
#include "codec/kernels.h"
#include "types/decimal.h"

/* The catalog marks these aggregates by naming the operator that sorts their result first. */
static bool
has_sort_operator(const Aggref *aggref, bool is_min)
{
	Oid sort_operator = GetSysCacheOid1(AGGFNOID, Anum_pg_aggregate_aggsortop, aggref->aggfnoid);
	TypeCacheEntry *type;

	if (!OidIsValid(sort_operator))
		return false;
	type = lookup_type_cache(aggref->aggtype, TYPECACHE_LT_OPR | TYPECACHE_GT_OPR);
	return sort_operator == (is_min ? type->lt_opr : type->gt_opr);
}

static void
extreme_setup(GroupStates *states, const Aggref *aggref)
{
	states->order = order_create(states->type, aggref->inputcollid);
	states->transition = transition_create(aggref);
}

/* Moves a group's value from the array to a slow state. */
static void
flush_array(GroupStates *states, uint32 group, NullableDatum *state, bool is_min)
{
	int64 *count = states_counts(states) + group;
	int64 *value = (int64 *) states->values.data + group;

	if (*count == 0)
		return;
	transition_add(states->transition, state,
				   states->type->oid == NUMERICOID ? decimal_to_numeric(*value, states->scale)
												   : int_to_datum(states->type->oid, *value));
	*count = 0;
	*value = is_min ? PG_INT64_MAX : PG_INT64_MIN;
}

/* Spares making a datum of a string that would lose. */
static bool
cannot_win(const Order *order, NullableDatum state, const Vector *values, uint32 row, bool is_min)
{
	int comparison;

	if (order->kind != ORDER_BYTES || order->trim || state.isnull)
		return false;
	comparison = bytes_compare(values->bytes[row], datum_to_bytes(order->type, state.value));
	return is_min ? comparison >= 0 : comparison <= 0;
}

static void
add_slowly(GroupStates *states, const Vector *values, Grouping grouping, bool is_min)
{
	for (uint32 row = 0; row < values->count; row++)
	{
		NullableDatum *state = &states_need_slow(states, group_of(grouping, row))->state;

		CHECK_FOR_INTERRUPTS();

		/* Of equal numerics such as 1.0 and 1.00 the later wins, so the earlier must go first. */
		flush_array(states, group_of(grouping, row), state, is_min);
		if (!cannot_win(states->order, *state, values, row, is_min))
			transition_add(states->transition, state, vector_datum(states->type, values, row));
	}
}

static pg_attribute_always_inline void
extreme_add(GroupStates *states, const Vector *values, Grouping grouping, bool is_min)
{
	int64 *restrict best = (int64 *) states->values.data;
	const int64 *restrict ints = values->ints;
	int64 min;
	int64 max;

	if (!states_accept_scale(states, values))
	{
		add_slowly(states, values, grouping, is_min);
		return;
	}
	if (grouping.ids == NULL)
	{
		kernels->min_max(ints, values->count, &min, &max);
		best[grouping.only] =
			is_min ? Min(best[grouping.only], min) : Max(best[grouping.only], max);
	}
	else
		for (uint32 i = 0, count = values->count; i < count; i++)
			if (unlikely(is_min ? ints[i] < best[grouping.ids[i]]
								: ints[i] > best[grouping.ids[i]]))
				best[grouping.ids[i]] = ints[i];
	states_count_rows(states, values->count, grouping);
}

static NullableDatum
extreme_result(GroupStates *states, uint32 group, bool is_min)
{
	NullableDatum state = states_slow_result(states, group);

	flush_array(states, group, &state, is_min);
	return state;
}

/* The bounds of a char(n) have lost their padding, so they are not values of the column. */
static Statistic *
find_bounds(const GroupStates *states, ZoneMap *map, const Binding *binding,
			const StatisticKind *kind)
{
	return states->order->trim ? NULL : zone_map_find(map, binding, kind, states->order->basis);
}

static bool
extreme_can_add_zone(const GroupStates *states, const Vector *zone_values, uint32 i)
{
	return bound_is_exact(zone_values, i);
}

static void
extreme_add_zone(GroupStates *states, const Vector *zone_values, uint32 i, bool is_min)
{
	Vector bound = vector_view(zone_values, i, 1);

	if (!vector_is_null(zone_values, i))
		extreme_add(states, &bound, (Grouping){NULL, 0}, is_min);
}

/* Equal values of other forms may differ, as 1.0 and 1.00 do. */
static bool
extreme_can_pass_zone(const GroupStates *states, const Vector *zone_values, uint32 i, bool is_min)
{
	int64 best = *(int64 *) states->values.data;

	if (states->type->form != FORM_INT || states_counts(states)[0] == 0)
		return false;
	return vector_is_null(zone_values, i) ||
		   (is_min ? zone_values->ints[i] >= best : zone_values->ints[i] <= best);
}

static bool
min_accepts(const Aggref *aggref)
{
	return has_sort_operator(aggref, true);
}

static void
min_add(GroupStates *states, const Vector *values, Grouping grouping)
{
	extreme_add(states, values, grouping, true);
}

static NullableDatum
min_result(GroupStates *states, uint32 group)
{
	return extreme_result(states, group, true);
}

static Statistic *
min_find_statistic(const GroupStates *states, ZoneMap *map, const Binding *binding)
{
	return find_bounds(states, map, binding, &min_kind);
}

static void
min_add_zone(GroupStates *states, const Vector *zone_values, uint32 i, int64 count)
{
	extreme_add_zone(states, zone_values, i, true);
}

static bool
min_can_pass_zone(const GroupStates *states, const Vector *zone_values, uint32 i)
{
	return extreme_can_pass_zone(states, zone_values, i, true);
}

const AggregateKind min_aggregate = {
	.accepts = min_accepts,
	.value_words = 1,
	.initial_word = PG_INT64_MAX,
	.setup = extreme_setup,
	.add = min_add,
	.result = min_result,
	.find_statistic = min_find_statistic,
	.can_add_zone = extreme_can_add_zone,
	.add_zone = min_add_zone,
	.can_pass_zone = min_can_pass_zone,
};

static bool
max_accepts(const Aggref *aggref)
{
	return has_sort_operator(aggref, false);
}

static void
max_add(GroupStates *states, const Vector *values, Grouping grouping)
{
	extreme_add(states, values, grouping, false);
}

static NullableDatum
max_result(GroupStates *states, uint32 group)
{
	return extreme_result(states, group, false);
}

static Statistic *
max_find_statistic(const GroupStates *states, ZoneMap *map, const Binding *binding)
{
	return find_bounds(states, map, binding, &max_kind);
}

static void
max_add_zone(GroupStates *states, const Vector *zone_values, uint32 i, int64 count)
{
	extreme_add_zone(states, zone_values, i, false);
}

static bool
max_can_pass_zone(const GroupStates *states, const Vector *zone_values, uint32 i)
{
	return extreme_can_pass_zone(states, zone_values, i, false);
}

const AggregateKind max_aggregate = {
	.accepts = max_accepts,
	.value_words = 1,
	.initial_word = PG_INT64_MIN,
	.setup = extreme_setup,
	.add = max_add,
	.result = max_result,
	.find_statistic = max_find_statistic,
	.can_add_zone = extreme_can_add_zone,
	.add_zone = max_add_zone,
	.can_pass_zone = max_can_pass_zone,
};
