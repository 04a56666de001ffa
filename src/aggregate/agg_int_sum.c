/*
 * agg_int_sum.c
 *	  sum() and avg() of smallint and integer, which PostgreSQL adds up in 64 bits.
 */
#include "postgres.h"

#include "compat.h"

#include "catalog/pg_type.h"
#include "utils/fmgroids.h"

#include "aggregate/kind.h"
#include "codec/kernels.h"

static void
int_sum_add(GroupStates *states, const Vector *values, Grouping grouping)
{
	int64 *restrict sums = (int64 *) states->values.data;
	const int64 *restrict ints = values->ints;

	if (grouping.ids == NULL)
		sums[grouping.only] += (int64) kernels->sum(ints, values->count);
	else
		for (uint32 i = 0, count = values->count; i < count; i++)
			sums[grouping.ids[i]] += ints[i];
	states_count_rows(states, values->count, grouping);
}

static NullableDatum
int_sum_result(GroupStates *states, uint32 group)
{
	int64 count = states_counts(states)[group];
	Datum sum = Int64GetDatum(((int64 *) states->values.data)[group]);

	if (states->needs_count)
		return make_array_state((Datum[]){Int64GetDatum(count), sum}, 2, INT8OID);
	return (NullableDatum){sum, count == 0};
}

static Statistic *
int_sum_find_statistic(const GroupStates *states, ZoneMap *map, const Binding *binding)
{
	return zone_map_find(map, binding, &sum_kind, "");
}

static bool
int_sum_can_add_zone(const GroupStates *states, const Vector *zone_values, uint32 i)
{
	return !vector_is_null(zone_values, i) && zone_values->lane == LANE_DECIMAL &&
		   zone_values->scale == 0;
}

static void
int_sum_add_zone(GroupStates *states, const Vector *zone_values, uint32 i, int64 count)
{
	((int64 *) states->values.data)[0] += zone_values->ints[i];
	states_counts(states)[0] += count;
}

const AggregateKind int_sum_aggregate = {
	.functions =
		(const AggregateFunction[]){
			{F_SUM_INT2}, {F_SUM_INT4}, {F_AVG_INT2, true}, {F_AVG_INT4, true}, {InvalidOid}},
	.value_words = 1,
	.add = int_sum_add,
	.result = int_sum_result,
	.find_statistic = int_sum_find_statistic,
	.can_add_zone = int_sum_can_add_zone,
	.add_zone = int_sum_add_zone,
};
