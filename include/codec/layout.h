/*
 * layout.h
 *	  A whole file's structure: described, and checked.  Needs no knowledge of types.
 */
#ifndef ZONED_LAYOUT_H
#define ZONED_LAYOUT_H

#include "format/directory.h"

#define MAX_ENCODING_NAME 48

/* How many chunks of a column have one encoding. */
typedef struct EncodingUse
{
	char name[MAX_ENCODING_NAME];
	uint64_t chunks;
} EncodingUse;

/* Reads each chunk's header.  Returns for each column an array of EncodingUse. */
extern ByteBuffer *layout_encodings(Source *source, const Footer *footer, Arena *arena);

/* Has no earlier descriptor of the map the same id and options? */
extern bool is_first_of_its_kind(const MapMetadata *map, size_t position);

/* Gives the layout as a tree of lines, in UTF-8. */
extern void layout_print(Source *source, const Footer *footer, Arena *arena,
						 void (*print)(void *arg, const char *line), void *arg);

/* Reports corruption unless every byte of the file is in a segment whose checksums hold. */
extern void layout_check(Source *source, const Footer *footer, Arena *arena);

#endif
