/*
 * decimal.h
 *	  Between numeric's digits and scaled integers.
 */
#ifndef ZONED_DECIMAL_H
#define ZONED_DECIMAL_H

#include "codec/vector.h"

extern const int64 powers_of_ten[MAX_DECIMAL_SCALE + 1];

/* A Bytes here is a numeric without its varlena header. */
extern bool numeric_is_valid(Bytes numeric);

#define INFINITE_DIGITS PG_INT32_MAX

/* Its digits before and after the point. */
extern void numeric_shape(Bytes numeric, uint32 *whole_digits, uint32 *scale);

/* The value times ten to the given scale, if that is an int64. */
extern bool numeric_to_decimal(Bytes numeric, int scale, int64 *result);

/* A numeric with the given display scale. */
extern Datum decimal_to_numeric(int128 value, int scale);

#endif
