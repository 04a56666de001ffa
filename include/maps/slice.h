/*
 * slice.h
 *	  The rows of one column that a chunk and a zone have in common.
 *
 * Statistics are collected from slices.  A slice counts its nulls and returns values without them,
 * so no kind of statistic has to skip nulls itself.
 */
#ifndef ZONED_SLICE_H
#define ZONED_SLICE_H

#include "types/order.h"

typedef struct Slice Slice;

/*
 * Makes a slice of some rows of a flat vector.  "coded" is the same vector with dictionary codes,
 * or NULL.  The slice, and all that it returns, is allocated in the current context.
 */
extern Slice *slice_create(const Vector *flat, const Vector *coded, uint32 start, uint32 count);

extern uint32 slice_null_count(const Slice *slice);

/* The values that are not null, flat. */
extern const Vector *slice_values(Slice *slice);

/*
 * The values that are not null, with duplicates removed where a dictionary makes that cheap.  Byte
 * strings come in reverse row order, because PostgreSQL's min() and max() keep the last of equal
 * values, such as 1.0 and 1.00, and our bounds must agree with them.
 */
extern const Vector *slice_distinct(Slice *slice);

/* The least (sign -1) or greatest (sign 1) value as a vector of one, or NULL if there is none. */
extern const Vector *slice_extreme(Slice *slice, Order *order, int sign);

#endif
