/*
 * clock.h
 *	  What the kernels for times share: their range, units and time zones.
 */
#ifndef ZONED_CLOCK_H
#define ZONED_CLOCK_H

#include "datatype/timestamp.h"
#include "pgtime.h"

#include "codec/vector.h"

/*
 * From about the year 100 to 33,000.  That is so far inside the range of a timestamp that no
 * rounding or time zone leads out of it.
 */
#define FIRST_PLAIN_TIME INT64CONST(-60000000000000000)
#define LAST_PLAIN_TIME INT64CONST(1000000000000000000)

/* More than any offset from UTC, and than the day that a cast to date drops. */
#define DAYS_IN_DOUBT 3

#define UNIX_EPOCH_SECONDS ((int64) (POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE) * SECS_PER_DAY)

static inline bool
is_plain_time(int64 time)
{
	return time >= FIRST_PLAIN_TIME && time <= LAST_PLAIN_TIME;
}

/* The divisor must be positive. */
static inline int64
divide_down(int64 value, int64 divisor)
{
	return value / divisor - (value % divisor < 0);
}

/* One of the DTK_ codes of utils/datetime.h for a text such as 'Hours', or -1. */
extern int unit_named(Datum name, bool is_field);

/* Does date_trunc() take that unit? */
extern bool can_truncate_to(Datum name);

/* NULL unless the text is surely the name of a zone. */
extern pg_tz *zone_named(Datum name);

/* The stride of date_bin() in microseconds, or zero if it or the origin is out of the ordinary. */
extern int64 plain_stride(Datum interval, Datum origin);

/*
 * The offset from UTC at a time, and when it next changes.  Returns false if that is unknown.  The
 * zone may be NULL, for a timestamp without one.
 */
extern bool offset_at(const pg_tz *zone, int64 time, int64 *offset, int64 *until);

/* Within DAYS_IN_DOUBT. */
extern bool clock_changes_near(const pg_tz *zone, Timestamp moment);

#endif
