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
	Vector vector; /* only count, lane and scale hold before builder_finish() */
	uint32 null_count;
	ByteBuffer nulls;
	ByteBuffer ints;
	ByteBuffer bytes; /* of Bytes, whose pointers are set at the finish */
	ByteBuffer heap;
} Builder;

/* Its buffers belong to the current context.  Adding may leave garbage in the one current then. */
extern Builder *builder_create(const ValueType *type);
extern void builder_reset(Builder *builder);

/* The same, and frees its buffers. */
extern void builder_release(Builder *builder);

extern void builder_add_null(Builder *builder);
extern void builder_add(Builder *builder, Datum value);

/* These take the stored form, and do not look into it. */
extern void builder_add_bytes(Builder *builder, Bytes value);

static inline void
builder_add_int(Builder *builder, int64 value)
{
	buffer_push(&builder->ints, int64, value);
	builder->vector.count++;
}

/* Copies a row, null or not, of a vector of the same type. */
extern void builder_add_row(Builder *builder, const Vector *vector, uint32 row);

/* The vector holds until the builder is next changed. */
extern const Vector *builder_finish(Builder *builder);

#endif
