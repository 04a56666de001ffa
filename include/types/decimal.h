/*
 * decimal.h
 *	  Converts between numeric and "decimals": integers scaled by a power of ten.
 */
#ifndef ZONED_DECIMAL_H
#define ZONED_DECIMAL_H

#include "codec/vector.h"

extern const int64 powers_of_ten[MAX_DECIMAL_SCALE + 1];

/* In this file, a Bytes argument is a numeric without its varlena header. */
extern bool numeric_is_valid(Bytes numeric);

#define INFINITE_DIGITS PG_INT32_MAX

/* Counts the digits before and after the point.  Infinity has INFINITE_DIGITS before it. */
extern void numeric_shape(Bytes numeric, uint32 *whole_digits, uint32 *scale);

/* Multiplies by 10^scale.  Returns false unless the result is exactly an int64. */
extern bool numeric_to_decimal(Bytes numeric, int scale, int64 *result);

/* Returns value / 10^scale, as a numeric with that display scale. */
extern Datum decimal_to_numeric(int128 value, int scale);

/* Enough for a sign, 19 digits and a point. */
#define DECIMAL_TEXT_BYTES 24

/* As numeric_out() would write it.  The result lies in "room". */
extern Bytes decimal_to_text(int64 value, int scale, char room[DECIMAL_TEXT_BYTES]);

/*
 * Returns false unless it is up to 18 plain digits, perhaps with a minus and a point between two.
 */
extern bool text_to_decimal(Bytes text, int64 *value, int *scale);

/* Drops the zeros at the end of the fraction. */
static inline void
trim_decimal(int64 *value, int *scale)
{
	for (; *scale > 0 && *value % 10 == 0; --*scale)
		*value /= 10;
}

/* One row of a vector with row_scales, as a vector of its own scale.  That points at *room. */
static inline Vector
decimal_alone(const Vector *values, uint32 row, int64 *room)
{
	int scale = row_scale(values, row);

	*room = values->ints[row] / powers_of_ten[values->scale - scale];
	return (Vector){.count = 1, .lane = LANE_DECIMAL, .scale = scale, .ints = room};
}

#endif
