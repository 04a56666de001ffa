/*
 * clock.c
 *	  What the kernels for times share: their range, units and time zones.
 */
#include "postgres.h"

#include "compat.h"

#include "common/int.h"
#include "parser/scansup.h"
#include "utils/builtins.h"
#include "utils/datetime.h"
#include "utils/timestamp.h"

#include "expr/clock.h"

int
unit_named(Datum name, bool is_field)
{
	char *typed = TextDatumGetCString(name);
	char *word = downcase_truncate_identifier(typed, (int) strlen(typed), false);
	int unit;
	int kind = DecodeUnits(0, word, &unit);

	if (kind == UNKNOWN_FIELD && is_field)
		kind = DecodeSpecial(0, word, &unit);
	return kind == UNITS || (is_field && kind == RESERV && unit == DTK_EPOCH) ? unit : -1;
}

bool
can_truncate_to(Datum name)
{
	switch (unit_named(name, false))
	{
		case DTK_MILLENNIUM:
		case DTK_CENTURY:
		case DTK_DECADE:
		case DTK_YEAR:
		case DTK_QUARTER:
		case DTK_MONTH:
		case DTK_WEEK:
		case DTK_DAY:
		case DTK_HOUR:
		case DTK_MINUTE:
		case DTK_SECOND:
		case DTK_MILLISEC:
		case DTK_MICROSEC:
			return true;
		default:
			return false;
	}
}

/* A name without a slash may be an abbreviation, which would come first. */
pg_tz *
zone_named(Datum name)
{
	char *typed = TextDatumGetCString(name);

	return strchr(typed, '/') != NULL || pg_strcasecmp(typed, "UTC") == 0 ? pg_tzset(typed) : NULL;
}

int64
plain_stride(Datum interval, Datum origin)
{
	const Interval *stride = DatumGetIntervalP(interval);
	int64 length;

	if (stride->month != 0 || pg_mul_s64_overflow(stride->day, USECS_PER_DAY, &length) ||
		pg_add_s64_overflow(length, stride->time, &length) ||
		!is_plain_time(DatumGetTimestamp(origin)))
		return 0;
	return length > 0 && length < -FIRST_PLAIN_TIME ? length : 0;
}

bool
offset_at(const pg_tz *zone, int64 time, int64 *offset, int64 *until)
{
	pg_time_t seconds = divide_down(time, USECS_PER_SEC) + UNIX_EPOCH_SECONDS;
	long offsets[2] = {0};
	int is_dst[2];
	pg_time_t change;
	int found = zone == NULL ? 0
							 : pg_next_dst_boundary(&seconds, &offsets[0], &is_dst[0], &change,
													&offsets[1], &is_dst[1], zone);

	*offset = offsets[0] * USECS_PER_SEC;
	if (found <= 0 || pg_mul_s64_overflow(change - UNIX_EPOCH_SECONDS, USECS_PER_SEC, until))
		*until = PG_INT64_MAX;
	return found >= 0;
}

bool
clock_changes_near(const pg_tz *zone, Timestamp moment)
{
	pg_time_t from = timestamptz_to_time_t(moment) - (pg_time_t) DAYS_IN_DOUBT * SECS_PER_DAY;
	long offsets[2];
	int is_dst[2];
	pg_time_t change;
	int found = pg_next_dst_boundary(&from, &offsets[0], &is_dst[0], &change, &offsets[1],
									 &is_dst[1], zone);

	return found < 0 ||
		   (found > 0 && change <= from + (pg_time_t) 2 * DAYS_IN_DOUBT * SECS_PER_DAY);
}
