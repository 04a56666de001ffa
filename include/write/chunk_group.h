/*
 * chunk_group.h
 *	  Holds back some chunks, to write them column by column.
 */
#ifndef ZONED_CHUNK_GROUP_H
#define ZONED_CHUNK_GROUP_H

#include "write/output.h"

typedef struct ChunkGroup
{
	Output *output;
	Spool *directory;
	ByteBuffer bytes;
	ByteBuffer pieces; /* one for each column of each chunk */
} ChunkGroup;

extern ChunkGroup chunk_group_create(Output *output, Spool *directory);

/* Takes each column of each chunk in turn.  It is empty for a field that the chunk lacks. */
extern void chunk_group_add(ChunkGroup *group, const ByteBuffer *encoded);

/* These are called between chunks.  Writing also adds the chunks to the directory. */
extern bool chunk_group_is_full(const ChunkGroup *group);
extern void chunk_group_write(ChunkGroup *group, int ncolumns);

/* Frees the buffers of an empty group, which will grow again. */
extern void chunk_group_shrink(ChunkGroup *group);

#endif
