/*
 * total.h
 *	  An exact sum of integers or numerics.
 */
#ifndef ZONED_TOTAL_H
#define ZONED_TOTAL_H

#include "types/value.h"

/*
 * Scaled integers of one scale add up in 128 bits, which no table can overflow.
 * Anything else goes to a numeric.  All zeros is the empty total.
 */
typedef struct Total
{
	int128 scaled; /* PostgreSQL aligns the type to eight bytes, as palloc does */
	Datum rest;	   /* zero, or a numeric in the context given to the functions below */
	int scale;
	bool has_scaled;
} Total;

extern void total_add_scaled(Total *total, int128 value, int scale, MemoryContext memory);
extern void total_add_numeric(Total *total, Datum value, MemoryContext memory);

/* Adds a row that is not null. */
extern void total_add_row(Total *total, const ValueType *type, const Vector *values, uint32 row,
						  MemoryContext memory);

static inline bool
total_is_empty(const Total *total)
{
	return !total->has_scaled && total->rest == 0;
}

/* The sum as a numeric, with the greatest display scale among its terms. */
extern Datum total_value(const Total *total);

#endif
