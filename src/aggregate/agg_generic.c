/*
 * agg_generic.c
 *	  Aggregates whose own transition function is called for each value.
 *
 * That is no faster than in an Agg node.  But it lets the scan compute a query's other
 * aggregates, which it could not do if one of them needed the rows.
 */
#include "postgres.h"

#include "compat.h"

#include "utils/fmgroids.h"

#include "aggregate/kind.h"

static bool
generic_may_fail(const Vector *values, int nargs)
{
	return true;
}

/* sum(real) is here since it rounds to a real at every step. */
const AggregateKind generic_aggregate = {
	.functions = (const AggregateFunction[]){{F_SUM_FLOAT4},
											 {F_SUM_INTERVAL},
											 {F_AVG_INTERVAL},
											 {F_SUM_MONEY},
											 OF_VARIANCE(INT2),
											 OF_VARIANCE(INT4),
											 OF_VARIANCE(INT8),
											 OF_VARIANCE(NUMERIC),
											 {F_BIT_AND_INT2},
											 {F_BIT_AND_INT4},
											 {F_BIT_AND_INT8},
											 {F_BIT_OR_INT2},
											 {F_BIT_OR_INT4},
											 {F_BIT_OR_INT8},
											 {F_BIT_XOR_INT2},
											 {F_BIT_XOR_INT4},
											 {F_BIT_XOR_INT8},
											 {InvalidOid}},
	.setup = states_prepare_slow_way,
	.add = states_add_slowly,
	.add_may_fail = generic_may_fail,
	.result = states_slow_result,
};
