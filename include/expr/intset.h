/*
 * intset.h
 *	  A comparison, turned into the set of lane values that satisfy it.
 */
#ifndef ZONED_INTSET_H
#define ZONED_INTSET_H

#include "codec/intern.h"

typedef struct Interval64
{
	int64 low;
	int64 high; /* inclusive */
} Interval64;

typedef struct IntSet
{
	int count;
	Interval64 *intervals; /* sorted, apart and not empty */
	Interner *points;	   /* the same values one by one, if they are few */

	/* Not zero if the edges may be this far out, as they may near a clock change. */
	int64 slack;
} IntSet;

/* "cast(column) strategy ANY (keys)", where the column is not in LANE_BYTES. */
typedef struct IntComparison
{
	Oid column_type;
	int scale; /* of a numeric */
	Oid cast;  /* a function that keeps order, or InvalidOid */
	Oid compare;
	int strategy;
	Oid key_type;
	const Datum *keys;
	int nkeys;
} IntComparison;

/* NULL if the set cannot be found for certain. */
extern IntSet *intset_create(const IntComparison *comparison);

extern IntSet *intset_copy(const IntSet *original);

/* Sorts the intervals, and joins those that touch. */
extern void intset_merge(IntSet *set);

/* The first interval that reaches the value or lies above it; count if there is none. */
static inline int
intset_seek(const IntSet *set, int64 value)
{
	int low = 0;
	int high = set->count;

	while (low < high)
	{
		int middle = low + (high - low) / 2;

		if (set->intervals[middle].high >= value)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

extern void intset_match(const IntSet *set, const Vector *values, uint64 *bits);

#endif
