/*
 * stat_null_count.c
 *	  null_count: how many of a zone's rows have no value.
 *
 * It prunes for IS NULL and IS NOT NULL.  It also helps other conditions: bounds can show that all
 * of a zone's values match, but all its rows pass only if none is null.
 */
#include "postgres.h"

#include "compat.h"

#include "catalog/pg_type.h"

#include "maps/zone_map.h"

typedef struct NullCollector
{
	Collector base;
	int64 count;
} NullCollector;

static const ValueType *
count_type(const ValueType *column)
{
	return value_type_create(INT8OID, -1, InvalidOid);
}

static List *
collectors_for_null_count(const ValueType *column, const OptionValue *options)
{
	return list_make1(collector_create(&null_count_kind, sizeof(NullCollector), ""));
}

static void
add_nulls(Collector *collector, Slice *slice)
{
	((NullCollector *) collector)->count += slice_null_count(slice);
}

static void
finish_null_count(Collector *collector, Builder *out)
{
	builder_add_int(out, ((NullCollector *) collector)->count);
	((NullCollector *) collector)->count = 0;
}

/* The footer has already said all there is to say about a column without nulls. */
static bool
null_count_applies(Statistic *statistic, Leaf *leaf)
{
	return statistic->descriptor->basis[0] == '\0' &&
		   (statistic->column->null_count > 0 || leaf->condition->kind == CONDITION_NULL_TEST);
}

static void
test_null_count(Statistic *statistic, const Run *run, Range zones, Leaf *leaf, RowKinds *kinds)
{
	for (uint64 zone = zones.start; zone < zones.end; zone++, kinds++)
	{
		Range rows = partitioning_rows(&statistic->map->zones, zone);
		uint64 nulls = run->values->ints[zone - run->zones.start];

		if (nulls == 0)
			*kinds &= ~MAY_BE_NULL;
		else if (nulls == rows.end - rows.start)
			*kinds &= MAY_BE_NULL;
	}
}

const StatisticKind null_count_kind = {
	.id = "null_count",
	.ignores_values = true,
	.value_type = count_type,
	.make_collectors = collectors_for_null_count,
	.add = add_nulls,
	.finish = finish_null_count,
	.applies = null_count_applies,
	.test = test_null_count,
};
