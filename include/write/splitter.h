/*
 * splitter.h
 *	  Splits a chunk's documents into outlines and fields.
 */
#ifndef ZONED_SPLITTER_H
#define ZONED_SPLITTER_H

#include "document/path_name.h"
#include "types/builder.h"

typedef struct FieldWriter
{
	StoredField stored; /* all but the number of its first column, which the caller sets */
	KeyPath path;

	/* Of the latest chunk.  They are all nulls if the field is not in it. */
	bool is_in_chunk;
	Builder *texts;		  /* of every value, as statistics describe them */
	Builder *numbers;	  /* these two only if it has numbers */
	Builder *other_texts; /* of the values that are not among those, which is what the file has */
} FieldWriter;

/* For one jsonb column. */
typedef struct Splitter Splitter;

/* "named" lists the KeyPaths that are to be fields however rare they are. */
extern Splitter *splitter_create(int column, List *named);

/* Looks for new fields in a chunk, and returns them.  Any that is not named uses up a spare one. */
extern List *splitter_find_fields(Splitter *splitter, const Vector *documents, int *spare);

/* Fills the builders of all fields, and returns the outlines.  NULL if there are no fields. */
extern const Vector *splitter_split(Splitter *splitter, const Vector *documents);

/* Frees its buffers, which will grow again. */
extern void splitter_shrink(Splitter *splitter);

#endif
