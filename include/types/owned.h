/*
 * owned.h
 *	  A vector with room for a batch of values that are worked out from others.
 */
#ifndef ZONED_OWNED_H
#define ZONED_OWNED_H

#include "codec/vector.h"

/* All zeros at first. */
typedef struct OwnedVector
{
	Vector vector;
	ByteBuffer values;
	ByteBuffer nulls;
} OwnedVector;

/* Makes it a flat vector without nulls, and returns the ints or Bytes to be filled in. */
extern void *owned_start(OwnedVector *owned, MemoryContext memory, Lane lane, uint32 count);

/* Gives it a bitmap of nulls, to be filled in. */
extern uint64 *owned_nulls(OwnedVector *owned);

/* A coded vector that has the one value of another, null or not, in every row. */
extern const Vector *vector_repeat(OwnedVector *owned, MemoryContext memory, const Vector *value,
								   uint32 count);

/* The vector itself if it is flat already. */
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

/* The rows that are in either bitmap, put in "room" if need be.  NULL stands for none. */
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
