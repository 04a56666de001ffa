/*
 * range.h
 *	  Ranges of rows, and of values.
 */
#ifndef ZONED_RANGE_H
#define ZONED_RANGE_H

#include <stdint.h>

/* Rows, or zones, from start up to but not including end. */
typedef struct Range
{
	uint64_t start;
	uint64_t end;
} Range;

/* For qsort(). */
static inline int
compare_range_starts(const void *a, const void *b)
{
	return (((const Range *) a)->start > ((const Range *) b)->start) -
		   (((const Range *) a)->start < ((const Range *) b)->start);
}

/* Inclusive bounds on some integers, or on the keys of floats. */
typedef struct Envelope
{
	int64_t least;
	int64_t greatest;
} Envelope;

#define OPEN_ENVELOPE ((Envelope){INT64_MIN, INT64_MAX})

#endif
