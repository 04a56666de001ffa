/*
 * rising.c
 *	  Which values of a column can satisfy a comparison of a function that keeps their order.
 *
 * Bounds say nothing of "date_trunc('day', ts) = '2026-01-17'" as it stands.  But the function
 * never falls, so the times that satisfy it form one interval, and a search finds its ends.
 * The search calls PostgreSQL's own functions, so it needs no knowledge of units or calendars.
 *
 * It keeps to a "domain" of values for which no function can raise an error.  All others count as
 * matches, so their rows are read, and fail as they would on a heap.
 */
#include "postgres.h"

#include "compat.h"

#include <math.h>

#include "access/stratnum.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/datetime.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "expr/clock.h"
#include "expr/edge_search.h"
#include "expr/functions.h"
#include "expr/rising.h"
#include "types/value.h"

#define MAX_STEPS 6

/* Even MAX_STEPS shifts of this size cannot take a time that we consider out of range. */
#define MAX_SHIFT_DAYS 36525

/*
 * MAX_STEPS sums or products cannot overflow with factors below this, nor underflow above 1/this.
 */
#define MAX_FACTOR 1e15
#define MAX_FLOAT 1e100

/* A quotient of numerics is rounded, which can swap two times that are a few microseconds apart. */
#define ROUNDING_SLACK 1000

typedef struct Step
{
	Call call;
	int varying; /* which argument is not a constant */
	Oid input_type;
	FmgrInfo function;
	pg_tz *zone; /* in which it may run backwards near a clock change */
} Step;

typedef struct Chain
{
	EdgeSearch search;
	int count;
	Step steps[MAX_STEPS]; /* the outermost first */
	Oid column_type;
	double shift; /* the most that the steps add to an integer or take from it */
	bool has_quotient;
	FmgrInfo compare;
} Chain;

static const Const *
constant_at(const Step *step, int position)
{
	return list_nth(step->call.arguments, position);
}

/* In days for an interval, and NaN for one that has months. */
static double
size_of(const Const *constant)
{
	const Interval *interval;

	if (constant->consttype != INTERVALOID)
		return approximate_value(constant->consttype, constant->constvalue);
	interval = DatumGetIntervalP(constant->constvalue);
	if (interval->month != 0)
		return NAN;
	return fabs((double) interval->day) + fabs((double) interval->time / USECS_PER_DAY);
}

static bool
is_time(Oid type)
{
	return type == DATEOID || type == TIMESTAMPOID || type == TIMESTAMPTZOID;
}

static bool
is_integer(Oid type)
{
	return type == INT2OID || type == INT4OID || type == INT8OID;
}

static bool
takes_time_step(Step *step)
{
	const KnownFunction *known = &step->call.known;
	Datum first = step->varying > 0 ? constant_at(step, 0)->constvalue : 0;

	if (step->varying != known->kernel->varying_argument)
		return false;
	if (known->kernel == &time_field_kernel)
		return unit_named(first, true) == DTK_EPOCH;
	if (known->variant == CLOCK_OF_STRIDE)
	{
		int64 stride = plain_stride(first, constant_at(step, 2)->constvalue);

		return stride > 0 && stride / USECS_PER_DAY < MAX_SHIFT_DAYS;
	}

	if (known->variant == CLOCK_OF_SESSION)
		step->zone = session_timezone;
	else if (known->variant == CLOCK_OF_NAMED_ZONE)
	{
		step->zone = zone_named(
			known->kernel == &local_time_kernel ? first : constant_at(step, 2)->constvalue);
		if (step->zone == NULL)
			return false;
	}
	return known->kernel != &time_bucket_kernel ||
		   (can_truncate_to(first) && unit_named(first, false) != DTK_MILLENNIUM);
}

static bool
takes_step(Chain *chain, Step *step, Oid result_type)
{
	Ordering ordering = step->call.known.ordering;
	bool has_operand = ordering >= RISES_BY_SUM && ordering <= RISES_BY_QUOTIENT;
	double size = has_operand ? size_of(constant_at(step, 1 - step->varying)) : 0;

	if ((ordering == RISES_BY_DIFFERENCE || ordering == RISES_BY_QUOTIENT) && step->varying != 0)
		return false;
	switch (ordering)
	{
		case RISES_BY_SUM:
		case RISES_BY_DIFFERENCE:
			if (is_time(result_type))
			{
				step->zone = result_type == TIMESTAMPTZOID ? session_timezone : NULL;
				return step->varying == 0 && fabs(size) < MAX_SHIFT_DAYS;
			}
			chain->shift += is_integer(result_type) ? fabs(size) : 0;
			return fabs(size) < MAX_FACTOR;
		case RISES_BY_PRODUCT:
		case RISES_BY_QUOTIENT:
			chain->has_quotient = true;
			return result_type == NUMERICOID && size < MAX_FACTOR && size > 1 / MAX_FACTOR;
		case RISES_WITH_TIME:
			return takes_time_step(step);
		case RISES_BY_ROUNDING:
		case KEEPS_VALUE:
			return true;
		case KEEPS_ORDER:
			return step->call.known.kernel == &arithmetic_kernel ||
				   (step->call.known.kernel == &date_cast_kernel && takes_time_step(step));
		default:
			return false;
	}
}

static int
find_varying(List *arguments)
{
	int varying = -1;
	ListCell *cell;

	foreach(cell, arguments)
	{
		if (IsA(lfirst(cell), Const) && !lfirst_node(Const, cell)->constisnull)
			continue;
		if (varying >= 0)
			return -1;
		varying = foreach_current_index(cell);
	}
	return varying;
}

static bool
read_chain(Chain *chain, Expr *expr)
{
	Oid type;

	*chain = (Chain){.count = 0};
	while (!IsA(expr, Var))
	{
		Step *step = &chain->steps[chain->count];

		if (chain->count++ == MAX_STEPS)
			return false;
		step->call = call_in(expr);
		step->varying = find_varying(step->call.arguments);
		if (step->varying < 0 || !takes_step(chain, step, exprType((Node *) expr)))
			return false;
		expr = list_nth(step->call.arguments, step->varying);
		step->input_type = exprType((Node *) expr);
	}
	type = chain->column_type = exprType((Node *) expr);
	if (chain->has_quotient)
		return type == TIMESTAMPOID || type == TIMESTAMPTZOID;
	return is_time(type) || type == FLOAT8OID ||
		   (is_integer(type) && chain->shift < (double) greatest_number(type) / 2);
}

bool
is_rising_function(Expr *expr)
{
	Chain chain;

	return read_chain(&chain, expr);
}

static Interval64
domain_of(const Chain *chain)
{
	Oid type = chain->column_type;
	int64 unit = type == DATEOID ? USECS_PER_DAY : 1;
	int64 most = greatest_number(type) - (int64) chain->shift;

	if (is_time(type))
		return (Interval64){FIRST_PLAIN_TIME / 2 / unit, LAST_PLAIN_TIME / 2 / unit};
	if (type == FLOAT8OID)
		return (Interval64){float_to_key(-MAX_FLOAT), float_to_key(MAX_FLOAT)};
	return (Interval64){-most, most};
}

/*
 * Does a step that starts from this time meet a change of clocks?  An interval's days are added in
 * local time, and its hours only afterwards.  So what counts is also where the days alone lead.
 */
static bool
meets_clock_change(const Step *step, TimestampTz from)
{
	int64 days = 0;

	if (step->call.known.ordering == RISES_BY_SUM ||
		step->call.known.ordering == RISES_BY_DIFFERENCE)
		days = DatumGetIntervalP(constant_at(step, 1)->constvalue)->day;
	if (step->call.known.ordering == RISES_BY_DIFFERENCE)
		days = -days;
	return clock_changes_near(step->zone, from) ||
		   (days != 0 && clock_changes_near(step->zone, from + days * USECS_PER_DAY));
}

/* Also notes whether the value comes near a clock change on its way, if that is asked. */
static Datum
apply_chain(Chain *chain, int64 value, bool *is_in_doubt)
{
	LOCAL_FCINFO(fcinfo, 3);
	Datum datum = int_to_datum(chain->column_type, value);

	for (int k = chain->count - 1; k >= 0; k--)
	{
		Step *step = &chain->steps[k];
		int nargs = list_length(step->call.arguments);

		InitFunctionCallInfoData(*fcinfo, &step->function, nargs, InvalidOid, NULL, NULL);
		for (int i = 0; i < nargs; i++)
			fcinfo->args[i] =
				(NullableDatum){i == step->varying ? datum : constant_at(step, i)->constvalue};
		if (is_in_doubt != NULL && step->zone != NULL)
			*is_in_doubt |= meets_clock_change(step, DatumGetTimestampTz(datum));
		datum = FunctionCallInvoke(fcinfo);
	}
	return datum;
}

static int
compare_result(EdgeSearch *search, int64 value, Datum key)
{
	Chain *chain = (Chain *) search;

	return DatumGetInt32(FunctionCall2(&chain->compare, apply_chain(chain, value, NULL), key));
}

/* How far from an edge the true one may be. */
static int64
slack_at(Chain *chain, Interval64 domain, int128 edge)
{
	bool is_in_doubt = false;

	(void) apply_chain(chain, (int64) Min(edge, domain.high), &is_in_doubt);
	if (is_in_doubt)
		return DAYS_IN_DOUBT * (chain->column_type == DATEOID ? 1 : USECS_PER_DAY);
	return chain->has_quotient ? ROUNDING_SLACK : 0;
}

static void
add_key(IntSet *set, Chain *chain, Interval64 domain, int strategy, Datum key)
{
	int128 low = domain.low;
	int128 past = (int128) domain.high + 1;
	Edges edges = search_edges(&chain->search, domain, key);

	if (strategy >= BTEqualStrategyNumber)
	{
		low = strategy == BTGreaterStrategyNumber ? edges.past : edges.first;
		low -= slack_at(chain, domain, low);
	}
	if (strategy <= BTEqualStrategyNumber)
	{
		past = strategy == BTLessStrategyNumber ? edges.first : edges.past;
		past += slack_at(chain, domain, past);
	}
	if (low < past)
		set->intervals[set->count++] = (Interval64){(int64) low, (int64) (past - 1)};
}

IntSet *
rising_intset(Expr *function, const IntComparison *comparison)
{
	IntSet *set = palloc0(sizeof(IntSet));
	MemoryContext garbage =
		AllocSetContextCreate(CurrentMemoryContext, "zoned search", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller;
	Interval64 domain;
	Chain chain;

	if (!read_chain(&chain, function))
		return NULL;
	domain = domain_of(&chain);
	chain.search = (EdgeSearch){compare_result, comparison->key_type};
	fmgr_info(comparison->compare, &chain.compare);
	for (int k = 0; k < chain.count; k++)
		fmgr_info(chain.steps[k].call.known.oid, &chain.steps[k].function);

	set->intervals =
		palloc_extended((comparison->nkeys + (size_t) 2) * sizeof(Interval64), MCXT_ALLOC_HUGE);
	set->intervals[set->count++] = (Interval64){PG_INT64_MIN, domain.low - 1};
	if (domain.high < PG_INT64_MAX)
		set->intervals[set->count++] = (Interval64){domain.high + 1, PG_INT64_MAX};

	caller = MemoryContextSwitchTo(garbage);
	for (int i = 0; i < comparison->nkeys; i++)
	{
		CHECK_FOR_INTERRUPTS();
		add_key(set, &chain, domain, comparison->strategy, comparison->keys[i]);
		MemoryContextReset(garbage);
	}
	MemoryContextDelete(MemoryContextSwitchTo(caller));
	intset_merge(set);
	return set;
}
