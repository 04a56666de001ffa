/*
 * layout.h
 *	  Describes and checks the structure of a whole file.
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

/* Reads every chunk's header.  Returns an array with a buffer of EncodingUse for each column. */
extern ByteBuffer *layout_encodings(Source *source, const Footer *footer, Arena *arena);

/* Is this the first of the map's descriptors with its id and options? */
extern bool is_first_of_its_kind(const MapMetadata *map, size_t position);

/* Describes the file as an indented tree, calling print for each line, in UTF-8. */
extern void layout_print(Source *source, const Footer *footer, Arena *arena,
						 void (*print)(void *arg, const char *line), void *arg);

/*
 * Reads every segment and verifies its checksums.  Also reports corruption if the segments'
 * sizes do not add up to the space between the magic number and the footer.
 */
extern void layout_check(Source *source, const Footer *footer, Arena *arena);

#endif
