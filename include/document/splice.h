/*
 * splice.h
 *	  Copies a document, with other values at some of its paths.
 */
#ifndef ZONED_SPLICE_H
#define ZONED_SPLICE_H

#include "document/json_value.h"
#include "document/key_path.h"

/* Is shown the value at a field's path, and changes it to the one that is to stand there. */
typedef void (*Substitute)(void *arg, int field, JsonValue *value);

/* Where the fields lie in a value.  Rows that have one outline can share it. */
typedef struct Shape Shape;

/* "tree" has the fields at and below the value, and may be NULL.  The value's bytes must last. */
extern Shape *shape_of(JsonValue value, const PathTree *tree);

/* Appends the value as a document of its own, without a varlena header. */
extern void splice_document(ByteBuffer *out, const Shape *shape, Substitute substitute, void *arg);

#endif
