/*
 * builder.h
 *	  Collects values into a flat vector that owns them.
 */
#ifndef ZONED_BUILDER_H
#define ZONED_BUILDER_H

#include "types/value.h"

typedef struct Builder
{
	const ValueType *type;
	Vector vector; /* until builder_finish(), only count, lane and scale are valid */
	uint32 null_count;
	ByteBuffer nulls;
	ByteBuffer ints;
	ByteBuffer bytes; /* of Bytes, whose pointers are set at the finish */
	ByteBuffer heap;  /* the bytes of all values, end to end */
} Builder;

/*
 * The builder's buffers live in the current memory context.  The functions that add values may leak
 * into whichever context is current when they are called.
 */
extern Builder *builder_create(const ValueType *type);
extern void builder_reset(Builder *builder);

/* Resets the builder and frees its buffers.  It can still be used. */
extern void builder_release(Builder *builder);

extern void builder_add_null(Builder *builder);
extern void builder_add(Builder *builder, Datum value);

/* These two take a value in its stored form, and do not check it. */
extern void builder_add_bytes(Builder *builder, Bytes value);

static inline void
builder_add_int(Builder *builder, int64 value)
{
	buffer_push(&builder->ints, int64, value);
	builder->vector.count++;
}

/* Makes a value of the bytes that the caller has appended to the heap, from "start" on. */
extern void builder_end_bytes(Builder *builder, size_t start);

/* Adds one of its own rows again.  "start" is how long the heap was before that row. */
extern void builder_repeat(Builder *builder, uint32 row, size_t start);

/* Copies a row, null or not, of a vector of the same type. */
extern void builder_add_row(Builder *builder, const Vector *vector, uint32 row);

/* Returns the values so far.  The vector is valid until the builder next changes. */
extern const Vector *builder_finish(Builder *builder);

#endif
