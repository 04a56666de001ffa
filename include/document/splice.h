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

/*
 * Appends a value as a document of its own, without a varlena header.  "tree" has the fields at and
 * below that value, and may be NULL.
 */
extern void splice_document(ByteBuffer *out, JsonValue value, const PathTree *tree,
							Substitute substitute, void *arg);

#endif
