/*
 * owned.c
 *	  A vector with buffers of its own, for computed values.
 *
 * A Vector only points at values, which usually belong to a decoder.  Code that computes new values
 * needs somewhere to put them, and reuses these buffers from one batch to the next.
 */
#include "postgres.h"

#include "compat.h"

#include "types/owned.h"

void *
owned_start(OwnedVector *owned, MemoryContext memory, Lane lane, uint32 count)
{
	void *values;

	owned->values.arena = owned->nulls.arena = memory;
	values = buffer_scratch(&owned->values,
							count * (lane == LANE_BYTES ? sizeof(Bytes) : sizeof(int64)));
	owned->vector = (Vector){.count = count,
							 .lane = lane,
							 .ints = lane == LANE_BYTES ? NULL : values,
							 .bytes = lane == LANE_BYTES ? values : NULL};
	return values;
}

void
owned_release(OwnedVector *owned)
{
	buffer_free(&owned->values);
	buffer_free(&owned->nulls);
	*owned = (OwnedVector){0};
}

uint64 *
owned_nulls(OwnedVector *owned)
{
	uint64 *nulls =
		buffer_scratch(&owned->nulls, BITMAP_WORDS(owned->vector.count) * sizeof(uint64));

	owned->vector.nulls = nulls;
	return nulls;
}

const Vector *
vector_repeat(OwnedVector *owned, MemoryContext memory, const Vector *value, uint32 count)
{
	static uint32 zeros[BATCH_ROWS + BUFFER_SLACK];

	owned->nulls.arena = memory;
	owned->vector = (Vector){.count = count,
							 .lane = value->lane,
							 .scale = value->scale,
							 .codes = zeros,
							 .dictionary = value,
							 .source = value->source};
	if (vector_is_null(value, 0))
		bitmap_fill(owned_nulls(owned), count, true);
	return &owned->vector;
}

const Vector *
vector_flatten(OwnedVector *owned, MemoryContext memory, const Vector *vector)
{
	const uint32 *codes = vector->codes;
	void *values;

	if (codes == NULL)
		return vector;

	values = owned_start(owned, memory, vector->lane, vector->count);
	if (vector->lane == LANE_BYTES)
		for (uint32 row = 0; row < vector->count; row++)
			((Bytes *) values)[row] = vector->dictionary->bytes[codes[row]];
	else
		for (uint32 row = 0; row < vector->count; row++)
			((int64 *) values)[row] = vector->dictionary->ints[codes[row]];
	owned->vector.scale = vector->scale;
	owned->vector.nulls = vector->nulls;
	owned->vector.source = vector->source;
	return &owned->vector;
}
