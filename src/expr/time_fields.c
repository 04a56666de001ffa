/*
 * time_fields.c
 *	  The kernels for extract(), date_part() and AT TIME ZONE.
 *
 * PostgreSQL takes each time apart into a calendar date, which is slow.  But the fields within a
 * day are only arithmetic on the local time.  The others are the same all day, so we ask PostgreSQL
 * once for each day, as we do for the offset from UTC.
 */
#include "postgres.h"

#include "compat.h"

#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/datetime.h"
#include "utils/timestamp.h"

#include "expr/clock.h"
#include "expr/kernel.h"

/* Days that are remembered at once.  A power of two. */
#define DAY_SLOTS 2048

#define NO_DAY PG_INT64_MIN

typedef struct DayFact
{
	int64 day;
	int64 value;
} DayFact;

typedef struct Calendar
{
	pg_tz *zone; /* NULL if the times are local already */
	int unit;
	Datum unit_name;
	DayFact offsets[DAY_SLOTS]; /* by day in UTC, if the clock does not change in it */
	DayFact fields[DAY_SLOTS];	/* by local day */
} Calendar;

static Calendar *
calendar_create(pg_tz *zone)
{
	Calendar *calendar = palloc(sizeof(Calendar));

	calendar->zone = zone;
	for (int i = 0; i < DAY_SLOTS; i++)
		calendar->offsets[i].day = calendar->fields[i].day = NO_DAY;
	return calendar;
}

static pg_noinline int64
find_offset(Calendar *calendar, int64 time, int64 day)
{
	pg_time_t seconds = divide_down(time, USECS_PER_SEC) + UNIX_EPOCH_SECONDS;
	int64 offset = pg_localtime(&seconds, calendar->zone)->tm_gmtoff * USECS_PER_SEC;
	int64 at_start;
	int64 until;

	if (offset_at(calendar->zone, day * USECS_PER_DAY, &at_start, &until) &&
		until >= (day + 1) * USECS_PER_DAY)
		calendar->offsets[(uint64) day % DAY_SLOTS] = (DayFact){day, offset};
	return offset;
}

static inline int64
local_time(Calendar *calendar, int64 time)
{
	int64 day = divide_down(time, USECS_PER_DAY);
	const DayFact *known = &calendar->offsets[(uint64) day % DAY_SLOTS];

	return time + (known->day == day ? known->value : find_offset(calendar, time, day));
}

/* Fills the result with the local times.  Returns NULL if one is not plain. */
static int64 *
start_with_local_times(KernelCall *call, const Vector *times, const uint64 *skip, Lane lane)
{
	Calendar *calendar = call->state;
	int64 *local = owned_start(&call->result, call->memory, lane, times->count);
	int64 unit = call->variant == CLOCK_OF_DATES ? USECS_PER_DAY : 1;
	int64 first = FIRST_PLAIN_TIME / unit;
	int64 last = LAST_PLAIN_TIME / unit;

	call->result.vector.nulls = skip;
	for (uint32 i = 0; i < times->count; i++)
	{
		int64 time = times->ints[i];

		if (unlikely(time < first || time > last))
		{
			if (skip == NULL || !bit_test(skip, i))
				return NULL;
			time = 0;
		}
		local[i] = calendar->zone != NULL ? local_time(calendar, time) : time * unit;
	}
	return local;
}

static bool
is_same_all_day(int unit)
{
	return unit == DTK_DAY || unit == DTK_DOW || unit == DTK_ISODOW || unit == DTK_DOY ||
		   unit == DTK_WEEK || unit == DTK_MONTH || unit == DTK_QUARTER || unit == DTK_YEAR ||
		   unit == DTK_ISOYEAR || unit == DTK_DECADE || unit == DTK_CENTURY ||
		   unit == DTK_MILLENNIUM;
}

static bool
is_within_minute(int unit)
{
	return unit == DTK_SECOND || unit == DTK_MILLISEC || unit == DTK_MICROSEC;
}

static bool
prepare_field(KernelCall *call, const Datum *arguments)
{
	int unit = unit_named(arguments[0], true);
	bool is_local = call->variant == CLOCK_OF_SESSION && unit != DTK_EPOCH;
	Calendar *calendar = call->state = calendar_create(is_local ? session_timezone : NULL);

	calendar->unit = unit;
	calendar->unit_name = arguments[0];
	return is_same_all_day(unit) || unit == DTK_EPOCH ||
		   (call->variant != CLOCK_OF_DATES &&
			(unit == DTK_HOUR || unit == DTK_MINUTE || is_within_minute(unit)));
}

static inline int64
field_of_day(Calendar *calendar, int64 day)
{
	DayFact *known = &calendar->fields[(uint64) day % DAY_SLOTS];

	if (unlikely(known->day != day))
		*known = (DayFact){
			day, (int64) DatumGetFloat8(DirectFunctionCall2(
					 timestamp_part, calendar->unit_name, TimestampGetDatum(day * USECS_PER_DAY)))};
	return known->value;
}

static inline int64
time_within(int64 time, int64 period)
{
	return time - divide_down(time, period) * period;
}

/* Replaces each local time by its field as a decimal, and returns the scale. */
static int
take_fields(const KernelCall *call, int64 *values, uint32 count)
{
	Calendar *calendar = call->state;
	int unit = calendar->unit;
	bool is_date = call->variant == CLOCK_OF_DATES;

	if (unit == DTK_EPOCH)
	{
		for (uint32 i = 0; i < count; i++)
			values[i] = is_date ? values[i] / USECS_PER_SEC + UNIX_EPOCH_SECONDS
								: values[i] + UNIX_EPOCH_SECONDS * USECS_PER_SEC;
		return is_date ? 0 : 6;
	}
	if (is_within_minute(unit))
	{
		for (uint32 i = 0; i < count; i++)
			values[i] = time_within(values[i], USECS_PER_MINUTE);
		return unit == DTK_SECOND ? 6 : unit == DTK_MILLISEC ? 3 : 0;
	}
	for (uint32 i = 0; i < count; i++)
		values[i] = unit == DTK_HOUR ? time_within(values[i], USECS_PER_DAY) / USECS_PER_HOUR
					: unit == DTK_MINUTE
						? time_within(values[i], USECS_PER_HOUR) / USECS_PER_MINUTE
						: field_of_day(calendar, divide_down(values[i], USECS_PER_DAY));
	return 0;
}

/* The last bit of a float depends on the steps, so these are those of date_part(). */
static inline double
field_as_float(int unit, int64 value)
{
	int64 seconds = value / USECS_PER_SEC;
	double fraction = (double) (value % USECS_PER_SEC);

	if (unit == DTK_SECOND)
		return (double) seconds + fraction / 1000000.0;
	if (unit == DTK_MILLISEC)
		return (double) seconds * 1000.0 + fraction / 1000.0;
	return unit == DTK_EPOCH ? (double) value / 1000000.0 : (double) value;
}

static const Vector *
apply_field(KernelCall *call, const Vector *const *inputs, const uint64 *skip)
{
	Lane lane = call->result_type == NUMERICOID ? LANE_DECIMAL : LANE_FLOAT;
	int64 *values = start_with_local_times(call, inputs[0], skip, lane);
	int scale;

	if (values == NULL)
		return NULL;
	scale = take_fields(call, values, inputs[0]->count);
	if (lane == LANE_DECIMAL)
		call->result.vector.scale = scale;
	else
		for (uint32 i = 0; i < inputs[0]->count; i++)
			values[i] = float_to_key(field_as_float(((Calendar *) call->state)->unit, values[i]));
	return &call->result.vector;
}

static bool
prepare_local_time(KernelCall *call, const Datum *arguments)
{
	pg_tz *zone = zone_named(arguments[0]);

	call->state = calendar_create(zone);
	return zone != NULL;
}

static const Vector *
apply_local_time(KernelCall *call, const Vector *const *inputs, const uint64 *skip)
{
	return start_with_local_times(call, inputs[0], skip, LANE_INT) ? &call->result.vector : NULL;
}

const Kernel time_field_kernel = {
	.varying_argument = 1, .prepare = prepare_field, .apply = apply_field};

const Kernel local_time_kernel = {
	.varying_argument = 1, .prepare = prepare_local_time, .apply = apply_local_time};
