/*
 * document_reader.h
 *	  Reads the documents of a jsonb column, or one path of them.
 */
#ifndef ZONED_DOCUMENT_READER_H
#define ZONED_DOCUMENT_READER_H

#include "document/key_path.h"
#include "format/directory.h"
#include "types/builder.h"

/* What is wanted of the value at a path. */
typedef enum PathForm
{
	AS_VALUE,	/* as -> gives it; for an empty path, the whole document */
	AS_TEXT,	/* as ->> gives it */
	AS_TYPE,	/* as jsonb_typeof() names it */
	AS_HAS_KEY, /* the operator ?, for the path's last key in the value before it */

	/* These two are never read.  They stand for a cast to a number, where maps can test that. */
	AS_NUMBER,
	AS_DIGITS /* the text itself, if it is that of an integer in every row */
} PathForm;

/* The rows to read. */
typedef struct ChunkRows
{
	ChunkDirectory *directory;
	uint64 chunk;
	uint64 chunk_serial; /* changes with the chunk; never zero */
	const Selection *selection;
	uint64 serial; /* changes with the selection; never zero */
} ChunkRows;

typedef struct DocumentReader DocumentReader;

extern DocumentReader *document_reader_create(void);
extern void document_reader_set_file(DocumentReader *reader, Source *source, const Footer *footer);

typedef struct PathRequest
{
	int document;		   /* the file's column */
	const Vector *missing; /* or if it has none, its default; then ask for one row */
	KeyPath path;
	PathForm form;
} PathRequest;

/*
 * The result holds until the rows change.  It may be made in the builder, which has the form's
 * type.  It is coded if and only if document_dictionary() gives a dictionary.
 */
extern const Vector *document_read(DocumentReader *reader, ChunkRows rows, PathRequest request,
								   Builder *results);
extern const Vector *document_dictionary(DocumentReader *reader, ChunkRows rows,
										 PathRequest request);

extern bool is_split(const Footer *footer, int document);

#endif
