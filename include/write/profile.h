/*
 * profile.h
 *	  What the footer says about a column as a whole.
 */
#ifndef ZONED_PROFILE_H
#define ZONED_PROFILE_H

#include "format/directory.h"
#include "write/map_writer.h"

/* A column to be written. */
typedef struct ColumnSpec
{
	const char *name;
	int attribute; /* its place in the rows that are passed in, from zero */
	Oid type;
	int32 typmod;
	Oid collation;
	const char *stored_name; /* as the footer is to have it; NULL for the name itself */
} ColumnSpec;

typedef struct Profile Profile;

extern Profile *profile_create(const ColumnSpec *spec, const ValueType *type);
extern void profile_add(Profile *profile, const ChunkColumn *chunk, uint64 stored_bytes);
extern StoredColumn *profile_finish(Profile *profile, Output *output);

/* Bounds on the values so far, if they are integers or times and not all null.  Else open. */
extern Envelope profile_bounds(const Profile *profile);

/* Updates a column's max_length, min_scale and max_scale to cover some values, none null. */
extern void measure_values(const ValueType *type, const Vector *values, StoredColumn *stored);

#endif
