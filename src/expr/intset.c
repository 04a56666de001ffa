/*
 * intset.c
 *	  A comparison, turned into the set of lane values that satisfy it.
 *
 * Integers, floats, dates, times and scaled numerics all sort as int64, so any
 * comparison with any type comes down to intervals.  Where the edge is not
 * obvious, edge_search.c asks PostgreSQL's own comparison function for it.
 */
#include "postgres.h"

#include "compat.h"

#include "access/stratnum.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/date.h"
#include "utils/timestamp.h"

#include "codec/kernels.h"
#include "expr/clock.h"
#include "expr/edge_search.h"
#include "types/decimal.h"
#include "types/value.h"

/* Past this many keys, a hash table beats comparing with each. */
#define SHORT_LIST 12

typedef struct Search
{
	EdgeSearch base;
	const IntComparison *comparison;
	FmgrInfo cast;
	FmgrInfo compare;
	int64 slack;
} Search;

static int
compare_with_key(EdgeSearch *base, int64 value, Datum key)
{
	Search *search = (Search *) base;
	const IntComparison *comparison = search->comparison;
	Datum datum = comparison->column_type == NUMERICOID
					  ? decimal_to_numeric(value, comparison->scale)
					  : int_to_datum(comparison->column_type, value);

	if (OidIsValid(comparison->cast))
		datum = FunctionCall1(&search->cast, datum);
	return DatumGetInt32(FunctionCall2(&search->compare, datum, key));
}

static Edges
search_between(Search *search, int64 low, int64 high, Datum key)
{
	if (!OidIsValid(search->compare.fn_oid))
	{
		fmgr_info(search->comparison->compare, &search->compare);
		if (OidIsValid(search->comparison->cast))
			fmgr_info(search->comparison->cast, &search->cast);
	}
	return search_edges(&search->base, (Interval64){low, high}, key);
}

/* Among date, timestamp and timestamptz, where the time zone has a say. */
static bool
datetime_edges(Search *search, Datum key, Edges *edges)
{
	const IntComparison *comparison = search->comparison;
	bool column_is_date = comparison->column_type == DATEOID;
	bool key_is_date = comparison->key_type == DATEOID;
	int64 value = datum_to_int(comparison->key_type, key);
	int64 unit = column_is_date ? 1 : USECS_PER_DAY;
	int64 day = key_is_date ? value : value / USECS_PER_DAY;

	if (key_is_date ? DATE_NOT_FINITE(value) : TIMESTAMP_NOT_FINITE(value))
	{
		if (column_is_date)
			value = value < 0 ? DATEVAL_NOBEGIN : DATEVAL_NOEND;
		else
			value = value < 0 ? DT_NOBEGIN : DT_NOEND;
		*edges = (Edges){value, (int128) value + 1};
		return true;
	}
	if (day - DAYS_IN_DOUBT <= MIN_TIMESTAMP / USECS_PER_DAY ||
		day + DAYS_IN_DOUBT >= END_TIMESTAMP / USECS_PER_DAY)
		return false;

	/* Converting the column's values, rather than the key, can then run backwards. */
	if (((comparison->column_type == TIMESTAMPOID && comparison->key_type == TIMESTAMPTZOID) ||
		 (comparison->column_type == TIMESTAMPTZOID && OidIsValid(comparison->cast))) &&
		clock_changes_near(session_timezone, day * USECS_PER_DAY))
		search->slack = DAYS_IN_DOUBT * USECS_PER_DAY;

	*edges =
		search_between(search, (day - DAYS_IN_DOUBT) * unit, (day + DAYS_IN_DOUBT) * unit, key);
	return true;
}

static bool
find_edges(Search *search, Datum key, Edges *edges)
{
	const IntComparison *comparison = search->comparison;
	Oid type = comparison->column_type;
	int64 value;

	if (type == NUMERICOID)
	{
		struct varlena *digits = PG_DETOAST_DATUM_PACKED(key);

		if (numeric_to_decimal((Bytes){VARDATA_ANY(digits), VARSIZE_ANY_EXHDR(digits)},
							   comparison->scale, &value))
			*edges = (Edges){value, (int128) value + 1};
		else if (comparison->strategy == BTEqualStrategyNumber)
			*edges = (Edges){0, 0};
		else
			*edges = search_between(search, PG_INT64_MIN, PG_INT64_MAX, key);
	}
	else if ((type == DATEOID || type == TIMESTAMPOID || type == TIMESTAMPTZOID) &&
			 (comparison->key_type != type || OidIsValid(comparison->cast)))
		return datetime_edges(search, key, edges);
	else if (OidIsValid(comparison->cast))
	{
		int64 most = type == INT2OID ? PG_INT16_MAX : type == INT4OID ? PG_INT32_MAX : PG_INT64_MAX;

		*edges = search_between(search, -most - 1, most, key);
	}
	else
	{
		value = datum_to_int(comparison->key_type, key);
		*edges = (Edges){value, (int128) value + 1};
		if ((type == FLOAT4OID || type == FLOAT8OID) && key_to_float(value) == 0)
			*edges = (Edges){float_to_key(-0.0), float_to_key(0.0) + 1};
	}
	return true;
}

static void
add_interval(IntSet *set, Edges edges, int strategy, bool keep_empty)
{
	int128 low = PG_INT64_MIN;
	int128 high = PG_INT64_MAX;

	if (strategy >= BTEqualStrategyNumber)
		low = strategy == BTGreaterStrategyNumber ? edges.past : edges.first;
	if (strategy <= BTEqualStrategyNumber)
		high = (strategy == BTLessStrategyNumber ? edges.first : edges.past) - 1;
	if (keep_empty && high < low && low <= PG_INT64_MAX)
		high = low;
	if (low <= high)
		set->intervals[set->count++] = (Interval64){(int64) low, (int64) high};
}

static int
compare_intervals(const void *a, const void *b, void *unused)
{
	int64 x = ((const Interval64 *) a)->low;
	int64 y = ((const Interval64 *) b)->low;

	return (x > y) - (x < y);
}

void
intset_merge(IntSet *set)
{
	int kept = 0;

	qsort_interruptible(set->intervals, set->count, sizeof(Interval64), compare_intervals, NULL);
	for (int i = 0; i < set->count; i++)
	{
		Interval64 next = set->intervals[i];

		if (kept > 0 && next.low <= (int128) set->intervals[kept - 1].high + 1)
			set->intervals[kept - 1].high = Max(set->intervals[kept - 1].high, next.high);
		else
			set->intervals[kept++] = next;
	}
	set->count = kept;
}

/* A key is two values at most (a float's zeros), unless a cast makes many values equal. */
static void
list_points(IntSet *set, int nkeys)
{
	int128 width = 0;

	for (int i = 0; i < set->count; i++)
		width += (int128) set->intervals[i].high - set->intervals[i].low + 1;
	if (width > (int128) 2 * nkeys || set->slack > 0)
		return;

	set->points = interner_create(CurrentMemoryContext);
	for (int i = 0; i < set->count; i++)
		for (int128 value = set->intervals[i].low; value <= set->intervals[i].high; value++)
			(void) intern_int(set->points, (int64) value);
}

IntSet *
intset_create(const IntComparison *comparison)
{
	IntSet *set = palloc0(sizeof(IntSet));
	Search search = {{compare_with_key, comparison->key_type}, comparison};

	set->intervals = palloc_extended(comparison->nkeys * sizeof(Interval64), MCXT_ALLOC_HUGE);
	for (int i = 0; i < comparison->nkeys; i++)
	{
		Edges edges;

		CHECK_FOR_INTERRUPTS();
		if (!find_edges(&search, comparison->keys[i], &edges))
			return NULL;
		add_interval(set, edges, comparison->strategy, search.slack > 0);
	}
	set->slack = search.slack;
	intset_merge(set);
	if (comparison->strategy == BTEqualStrategyNumber)
		list_points(set, comparison->nkeys);
	return set;
}

IntSet *
intset_copy(const IntSet *original)
{
	IntSet *set = memcpy(palloc(sizeof(IntSet)), original, sizeof(IntSet));
	size_t size = set->count * sizeof(Interval64);

	set->intervals = memcpy(palloc_extended(size, MCXT_ALLOC_HUGE), original->intervals, size);
	if (set->points != NULL)
		list_points(set, (int) interner_count(original->points));
	return set;
}

void
intset_match(const IntSet *set, const Vector *values, uint64 *bits)
{
	if (set->count == 1)
		kernels->match_range(values->ints, values->count, set->intervals[0].low,
							 set->intervals[0].high, bits);
	else if (set->count > 1 && set->points != NULL && interner_count(set->points) <= SHORT_LIST)
		kernels->match_any(values->ints, values->count, interner_ints(set->points),
						   interner_count(set->points), bits);
	else if (set->count > 1 && set->points != NULL)
		interner_match(set->points, values, bits);
	else
	{
		memset(bits, 0, BITMAP_WORDS(values->count) * sizeof(uint64));
		for (uint32 row = 0; set->count > 0 && row < values->count; row++)
		{
			int i = intset_seek(set, values->ints[row]);

			if (i < set->count && set->intervals[i].low <= values->ints[row])
				bit_set(bits, row);
		}
	}
}
