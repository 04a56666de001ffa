/*
 * agg_float_sum.c
 *	  sum() of double precision, and avg() of either float.
 *
 * PostgreSQL raises an error when such a sum overflows.  So a batch with a huge value, an
 * infinity or a NaN goes through its own function, and only the others are added up here.
 */
#include "postgres.h"

#include "compat.h"

#include "catalog/pg_type.h"
#include "utils/fmgroids.h"

#include "aggregate/kind.h"
#include "codec/kernels.h"

/* The bits of minus zero.  Sums start there, since a sum of minus zeros must be minus zero. */
#define MINUS_ZERO_BITS PG_INT64_MIN

/* Given nothing but those, the kernel may return plus zero. */
static bool
has_only_minus_zeros(const Vector *values)
{
	uint32 count = 0;

	while (count < values->count && values->ints[count] == float_to_key(-0.0))
		count++;
	return count == values->count;
}

static void
float_sum_add(GroupStates *states, const Vector *values, Grouping grouping)
{
	double *restrict sums = (double *) states->values.data;
	const int64 *restrict keys = values->ints;

	Assert(values->lane == LANE_FLOAT);
	if (has_huge_floats(values, 1) || has_only_minus_zeros(values))
	{
		states_add_slowly(states, values, grouping);
		return;
	}
	if (grouping.ids == NULL)
		sums[grouping.only] += kernels->sum_floats(keys, values->count);
	else
		for (uint32 i = 0, count = values->count; i < count; i++)
			sums[grouping.ids[i]] += key_to_float(keys[i]);
	states_count_rows(states, values->count, grouping);
}

/* avg() keeps a sum of squares too.  Only the variance reads it, so we leave it at zero. */
static NullableDatum
state_from_arrays(const GroupStates *states, uint32 group)
{
	double sum = ((double *) states->values.data)[group];
	int64 count = states_counts(states)[group];

	if (!states->needs_count)
		return (NullableDatum){Float8GetDatum(sum), count == 0};
	return make_array_state(
		(Datum[]){Float8GetDatum((double) count), Float8GetDatum(sum + 0.0), Float8GetDatum(0)}, 3,
		FLOAT8OID);
}

static NullableDatum
float_sum_result(GroupStates *states, uint32 group)
{
	return states_join_slow(states, group, state_from_arrays(states, group));
}

const AggregateKind float_sum_aggregate = {
	.functions =
		(const AggregateFunction[]){
			{F_SUM_FLOAT8}, {F_AVG_FLOAT4, true}, {F_AVG_FLOAT8, true}, {InvalidOid}},
	.value_words = 1,
	.initial_word = MINUS_ZERO_BITS,
	.setup = states_prepare_slow_way,
	.add = float_sum_add,
	.add_may_fail = has_huge_floats,
	.result = float_sum_result,
};
