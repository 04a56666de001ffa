/*
 * accumulator.h
 *	  One aggregate's partial states, for all groups.
 */
#ifndef ZONED_ACCUMULATOR_H
#define ZONED_ACCUMULATOR_H

#include "scan/filter.h"
#include "scan/grouper.h"
#include "scan/transition.h"

typedef enum Reduction
{
	REDUCE_UNSUPPORTED,
	REDUCE_COUNT,
	REDUCE_SMALL_SUM, /* of int2 or int4, in 64 bits */
	REDUCE_EXACT_SUM, /* of int8 or numeric */
	REDUCE_FLOAT_SUM,
	REDUCE_MIN,
	REDUCE_MAX,
	REDUCE_BY_CALLING /* the aggregate's own function, row by row */
} Reduction;

extern Reduction reduction_of(const Aggref *aggref);
extern bool aggregate_is_average(const Aggref *aggref);

/* What a group has been given that does not fit the arrays. */
typedef struct Overflow
{
	Total total; /* for REDUCE_EXACT_SUM */
	int64 count;
	NullableDatum state; /* for the others */
} Overflow;

typedef struct Accumulator
{
	const Aggref *aggref;
	Reduction reduction;
	bool is_average;
	Formula *argument; /* NULL for count(*) */
	Filter *filter;	   /* NULL without a FILTER clause */
	Order *order;	   /* of min and max */
	Transition *transition;

	/* By group. */
	MemoryContext memory;
	uint32 groups;
	ByteBuffer counts;	  /* of the values in "values"; for an exact sum, of all */
	ByteBuffer values;	  /* int64, int128 or double */
	ByteBuffer overflows; /* pointers; empty until there is one */
	int scale;			  /* of the decimals in "values", or -1 while there are none */
} Accumulator;

extern Accumulator *accumulator_create(Workbench *bench, const Aggref *aggref, bool is_average,
									   Filter *filter);

/* Starts afresh in a context, which holds all states until the caller resets it. */
extern void accumulator_reset(Accumulator *accumulator, MemoryContext memory);
extern void accumulator_grow(Accumulator *accumulator, uint32 groups);

/* These may leave garbage in the current context. */
extern void accumulator_add_batch(Accumulator *accumulator, uint32 count, Grouping grouping);

/* Takes a flat vector without nulls. */
extern void accumulator_add_values(Accumulator *accumulator, const Vector *values,
								   Grouping grouping);

/* Adds "count" values to group zero by their stored sum, which is NULL for a count. */
extern bool accumulator_takes_sum(const Accumulator *accumulator, const Vector *sums);
extern void accumulator_add_summary(Accumulator *accumulator, int64 count, const Vector *sums,
									uint32 row);

extern void accumulator_prefetch(const Accumulator *accumulator, uint32 group);

/* Allocates in the current context, and uses the group's state up. */
extern NullableDatum accumulator_result(Accumulator *accumulator, uint32 group);

#endif
