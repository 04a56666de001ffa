/*
 * agg_moments.c
 *	  The variance of floats, and covariance, correlation and regression.
 *
 * They need sums of squared distances from the mean.  We update those by the same steps as
 * PostgreSQL, with a division for each row, and so round as it does.  That matters where the true
 * sum is zero, as for a constant: whether corr() is then null depends on the rounding alone.
 */
#include "postgres.h"

#include "compat.h"

#include "catalog/pg_type.h"
#include "utils/fmgroids.h"

#include "aggregate/kind.h"

typedef struct Moments
{
	double sum;
	double squares;
} Moments;

/* The arguments of these aggregates are y and then x. */
typedef struct JointMoments
{
	Moments y;
	Moments x;
	double products;
} JointMoments;

/* Takes the count with the new value.  Returns its distance from the mean, times that count. */
static inline double
add_to_sum(Moments *moments, int64 key, double count)
{
	double value = key_to_float(key);

	moments->sum += value;
	return value * count - moments->sum;
}

static void
variance_add(GroupStates *states, const Vector *values, Grouping grouping)
{
	Moments *all = (Moments *) states->values.data;
	int64 *counts = states_counts(states);

	if (has_huge_floats(values, 1))
		states_add_slowly(states, values, grouping);
	else
		for (uint32 i = 0; i < values->count; i++)
		{
			Moments *moments = &all[group_of(grouping, i)];
			double count = (double) ++counts[group_of(grouping, i)];
			double distance = add_to_sum(moments, values->ints[i], count);

			if (count > 1)
				moments->squares += distance * distance / (count * (count - 1));
		}
}

static void
regression_add(GroupStates *states, const Vector *values, Grouping grouping)
{
	JointMoments *all = (JointMoments *) states->values.data;
	int64 *counts = states_counts(states);

	if (has_huge_floats(values, 2))
		for (uint32 i = 0; i < values->count; i++)
			transition_add_pair(states->transition,
								&states_need_slow(states, group_of(grouping, i))->state,
								Float8GetDatum(key_to_float(values[0].ints[i])),
								Float8GetDatum(key_to_float(values[1].ints[i])));
	else
		for (uint32 i = 0; i < values->count; i++)
		{
			JointMoments *joint = &all[group_of(grouping, i)];
			double count = (double) ++counts[group_of(grouping, i)];
			double y = add_to_sum(&joint->y, values[0].ints[i], count);
			double x = add_to_sum(&joint->x, values[1].ints[i], count);
			double weight = count > 1 ? 1.0 / (count * (count - 1)) : 0;

			joint->x.squares += x * x * weight;
			joint->y.squares += y * y * weight;
			joint->products += x * y * weight;
		}
}

static NullableDatum
variance_result(GroupStates *states, uint32 group)
{
	const Moments *moments = (Moments *) states->values.data + group;
	double count = (double) states_counts(states)[group];
	Datum state[] = {Float8GetDatum(count), Float8GetDatum(moments->sum),
					 Float8GetDatum(moments->squares)};

	return states_join_slow(states, group, make_array_state(state, lengthof(state), FLOAT8OID));
}

static NullableDatum
regression_result(GroupStates *states, uint32 group)
{
	const JointMoments *joint = (JointMoments *) states->values.data + group;
	double count = (double) states_counts(states)[group];
	Datum state[] = {Float8GetDatum(count),
					 Float8GetDatum(joint->x.sum),
					 Float8GetDatum(joint->x.squares),
					 Float8GetDatum(joint->y.sum),
					 Float8GetDatum(joint->y.squares),
					 Float8GetDatum(joint->products)};

	return states_join_slow(states, group, make_array_state(state, lengthof(state), FLOAT8OID));
}

const AggregateKind variance_aggregate = {
	.functions =
		(const AggregateFunction[]){OF_VARIANCE(FLOAT4), OF_VARIANCE(FLOAT8), {InvalidOid}},
	.value_words = sizeof(Moments) / sizeof(int64),
	.keeps_more = true,
	.setup = states_prepare_slow_way,
	.add = variance_add,
	.add_may_fail = has_huge_floats,
	.result = variance_result,
};

const AggregateKind regression_aggregate = {
	.functions = (const AggregateFunction[]){{F_CORR},
											 {F_COVAR_POP},
											 {F_COVAR_SAMP},
											 {F_REGR_AVGX},
											 {F_REGR_AVGY},
											 {F_REGR_INTERCEPT},
											 {F_REGR_R2},
											 {F_REGR_SLOPE},
											 {F_REGR_SXX},
											 {F_REGR_SXY},
											 {F_REGR_SYY},
											 {InvalidOid}},
	.value_words = sizeof(JointMoments) / sizeof(int64),
	.setup = states_prepare_slow_way,
	.add = regression_add,
	.add_may_fail = has_huge_floats,
	.result = regression_result,
};
