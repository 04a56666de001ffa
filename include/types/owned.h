/*
 * owned.h
 *	  A vector with buffers of its own, for computed values.
 */
#ifndef ZONED_OWNED_H
#define ZONED_OWNED_H

#include "codec/vector.h"

/* Initialize it to all zeros. */
typedef struct OwnedVector
{
	Vector vector;
	ByteBuffer values;
	ByteBuffer nulls;
} OwnedVector;

/* Makes it a flat vector without nulls, and returns the ints or Bytes to be filled in. */
extern void *owned_start(OwnedVector *owned, MemoryContext memory, Lane lane, uint32 count);

/* Frees its buffers.  It can be started again. */
extern void owned_release(OwnedVector *owned);

/* Gives it a bitmap of nulls, to be filled in. */
extern uint64 *owned_nulls(OwnedVector *owned);

/* Repeats the first row of "value", which may be null, as a coded vector of "count" rows. */
extern const Vector *vector_repeat(OwnedVector *owned, MemoryContext memory, const Vector *value,
								   uint32 count);

/* Replaces dictionary codes by their values.  A flat vector is returned as it is. */
extern const Vector *vector_flatten(OwnedVector *owned, MemoryContext memory, const Vector *vector);

static inline void
bitmap_fill(uint64 *bits, uint32 count, bool value)
{
	memset(bits, value ? 0xff : 0, BITMAP_WORDS(count) * sizeof(uint64));
	bitmap_trim(bits, count);
}

static inline void
bitmap_invert(uint64 *bits, uint32 count)
{
	for (size_t i = 0; i < BITMAP_WORDS(count); i++)
		bits[i] = ~bits[i];
	bitmap_trim(bits, count);
}

/* Returns a OR b, using "room" if both are given.  A NULL bitmap has no bits set. */
static inline const uint64 *
bitmap_union(const uint64 *a, const uint64 *b, uint32 count, uint64 *room)
{
	if (a == NULL || b == NULL)
		return a ? a : b;
	for (size_t i = 0; i < BITMAP_WORDS(count); i++)
		room[i] = a[i] | b[i];
	return room;
}

#endif
