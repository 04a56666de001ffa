/*
 * agg_moments.c
 *	  The variance of floats, and covariance, correlation and regression.
 *
 * They need sums of squared distances from the mean.  PostgreSQL updates those with a division for
 * each row.  We sum the squared distances from the group's first value instead, and correct for the
 * mean at the end.  That loses little precision, since the first value is itself one of the terms.
 */
#include "postgres.h"

#include "compat.h"

#include "catalog/pg_type.h"
#include "utils/fmgroids.h"

#include "aggregate/kind.h"
#include "codec/kernels.h"

/* No sum of the squares of floats up to this can overflow. */
#define SAFE_FLOAT 1e100

typedef struct Moments
{
	double first;
	double sum;
	double distances;
	double squares;
} Moments;

/* The arguments of these aggregates are y and then x. */
typedef struct JointMoments
{
	Moments y;
	Moments x;
	double products;
} JointMoments;

static bool
is_safe_to_square(const Vector *values)
{
	int64 min;
	int64 max;

	kernels->min_max(values->ints, values->count, &min, &max);
	return min >= float_to_key(-SAFE_FLOAT) && max <= float_to_key(SAFE_FLOAT);
}

/* Returns the value's distance from the first. */
static inline double
add_value(Moments *moments, int64 key, bool is_first)
{
	double value = key_to_float(key);
	double distance;

	if (unlikely(is_first))
		moments->first = value;
	distance = value - moments->first;
	moments->sum += value;
	moments->distances += distance;
	moments->squares += distance * distance;
	return distance;
}

static void
variance_add(GroupStates *states, const Vector *values, Grouping grouping)
{
	Moments *all = (Moments *) states->values.data;
	int64 *counts = states_counts(states);

	if (!is_safe_to_square(values))
		states_add_slowly(states, values, grouping);
	else
		for (uint32 i = 0; i < values->count; i++)
		{
			uint32 group = group_of(grouping, i);

			(void) add_value(&all[group], values->ints[i], counts[group]++ == 0);
		}
}

static void
regression_add(GroupStates *states, const Vector *values, Grouping grouping)
{
	JointMoments *all = (JointMoments *) states->values.data;
	int64 *counts = states_counts(states);

	if (!is_safe_to_square(&values[0]) || !is_safe_to_square(&values[1]))
		for (uint32 i = 0; i < values->count; i++)
			transition_add_pair(states->transition,
								&states_need_slow(states, group_of(grouping, i))->state,
								Float8GetDatum(key_to_float(values[0].ints[i])),
								Float8GetDatum(key_to_float(values[1].ints[i])));
	else
		for (uint32 i = 0; i < values->count; i++)
		{
			uint32 group = group_of(grouping, i);
			JointMoments *joint = &all[group];
			bool is_first = counts[group]++ == 0;

			joint->products += add_value(&joint->y, values[0].ints[i], is_first) *
							   add_value(&joint->x, values[1].ints[i], is_first);
		}
}

/* From a sum of products of distances from the first values, that of distances from the means. */
static double
about_means(double products, const Moments *a, const Moments *b, double count)
{
	return count > 0 ? products - a->distances * b->distances / count : 0;
}

static Datum
spread_of(const Moments *moments, double count)
{
	return Float8GetDatum(Max(about_means(moments->squares, moments, moments, count), 0));
}

static NullableDatum
variance_result(GroupStates *states, uint32 group)
{
	const Moments *moments = (Moments *) states->values.data + group;
	double count = (double) states_counts(states)[group];
	Datum state[] = {Float8GetDatum(count), Float8GetDatum(moments->sum),
					 spread_of(moments, count)};

	return states_join_slow(states, group, make_array_state(state, lengthof(state), FLOAT8OID));
}

static NullableDatum
regression_result(GroupStates *states, uint32 group)
{
	const JointMoments *joint = (JointMoments *) states->values.data + group;
	double count = (double) states_counts(states)[group];
	Datum state[] = {Float8GetDatum(count),
					 Float8GetDatum(joint->x.sum),
					 spread_of(&joint->x, count),
					 Float8GetDatum(joint->y.sum),
					 spread_of(&joint->y, count),
					 Float8GetDatum(about_means(joint->products, &joint->x, &joint->y, count))};

	return states_join_slow(states, group, make_array_state(state, lengthof(state), FLOAT8OID));
}

const AggregateKind variance_aggregate = {
	.functions =
		(const AggregateFunction[]){OF_VARIANCE(FLOAT4), OF_VARIANCE(FLOAT8), {InvalidOid}},
	.value_words = sizeof(Moments) / sizeof(int64),
	.keeps_more = true,
	.setup = states_prepare_slow_way,
	.add = variance_add,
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
	.result = regression_result,
};
