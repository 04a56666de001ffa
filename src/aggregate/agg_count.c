/*
 * agg_count.c
 *	  count(*) and count(expression).
 */
#include "postgres.h"

#include "compat.h"

#include "utils/fmgroids.h"

#include "aggregate/kind.h"

static NullableDatum
count_result(GroupStates *states, uint32 group)
{
	return (NullableDatum){Int64GetDatum(states_counts(states)[group])};
}

const AggregateKind count_aggregate = {
	.functions =
		(const AggregateFunction[]){
			{F_COUNT_, true}, {F_COUNT_ANY, true}, {F_REGR_COUNT}, {InvalidOid}},
	.result = count_result,
};
