/*
 * stat_sum.c
 *	  sum: the exact total of a zone's integers or numerics.
 *
 * It prunes nothing.  It lets sum() and avg() skip the data of zones where every row matches.  A
 * zone's sum is null, meaning unknown, if it has no values or has a huge one.
 */
#include "postgres.h"

#include "compat.h"

#include "catalog/pg_type.h"

#include "codec/kernels.h"
#include "maps/zone_map.h"
#include "types/decimal.h"
#include "types/total.h"

/* Longer numerics could overflow, and writing a file must not fail for that. */
#define MAX_TERM_DIGITS 1000

typedef struct SumCollector
{
	Collector base;
	const ValueType *type;
	MemoryContext memory;
	Total total;
	bool too_large;
} SumCollector;

static const ValueType *
sum_type(const ValueType *column)
{
	return value_type_create(NUMERICOID, -1, InvalidOid);
}

static List *
collectors_for_sum(const ValueType *column, const OptionValue *options)
{
	SumCollector *collector;

	if (column->oid != INT2OID && column->oid != INT4OID && column->oid != INT8OID &&
		column->oid != NUMERICOID)
		return NIL;
	collector = collector_create(&sum_kind, sizeof(SumCollector), "");
	collector->type = column;
	collector->memory = CurrentMemoryContext;
	return list_make1(collector);
}

static void
add_to_sum(Collector *base, Slice *slice)
{
	SumCollector *collector = (SumCollector *) base;
	const Vector *values = slice_values(slice);

	if (values->lane != LANE_BYTES && values->count > 0)
		total_add_scaled(&collector->total, kernels->sum(values->ints, values->count),
						 values->scale, collector->memory);

	for (uint32 row = 0; values->lane == LANE_BYTES && row < values->count; row++)
	{
		Datum term = vector_datum(collector->type, values, row);
		uint32 digits;
		uint32 scale;

		numeric_shape(values->bytes[row], &digits, &scale);
		if (digits > MAX_TERM_DIGITS && digits != INFINITE_DIGITS)
			collector->too_large = true;
		else
			total_add_numeric(&collector->total, term, collector->memory);
	}
}

static void
finish_sum(Collector *base, Builder *out)
{
	SumCollector *collector = (SumCollector *) base;

	if (collector->too_large || total_is_empty(&collector->total))
		builder_add_null(out);
	else
		builder_add(out, total_value(&collector->total));

	if (collector->total.rest != 0)
		pfree(DatumGetPointer(collector->total.rest));
	collector->total = (Total){0};
	collector->too_large = false;
}

static bool
sum_applies(Statistic *statistic, Leaf *leaf)
{
	return false;
}

const StatisticKind sum_kind = {
	.id = "sum",
	.value_type = sum_type,
	.make_collectors = collectors_for_sum,
	.add = add_to_sum,
	.finish = finish_sum,
	.applies = sum_applies,
};
