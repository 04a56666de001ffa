/*
 * slice.h
 *	  The rows of one column that a chunk and a zone have in common.
 *
 * Nulls are dealt with here, once, and no statistic sees one.
 */
#ifndef ZONED_SLICE_H
#define ZONED_SLICE_H

#include "types/order.h"

typedef struct Slice Slice;

/*
 * Takes rows of a flat vector, and optionally the same vector coded.  A slice
 * and all that it returns live in the current context.
 */
extern Slice *slice_create(const Vector *flat, const Vector *coded, uint32 start, uint32 count);

extern uint32 slice_null_count(const Slice *slice);

/* The values that are not null, flat. */
extern const Vector *slice_values(Slice *slice);

/*
 * Each of them at least once, and just once where the chunk has a dictionary.
 * The latest comes first, since min() and max() keep the latest of equal values.
 */
extern const Vector *slice_distinct(Slice *slice);

/* The least (sign -1) or greatest (sign 1) value as a vector of one, or NULL if there is none. */
extern const Vector *slice_extreme(Slice *slice, Order *order, int sign);

#endif
