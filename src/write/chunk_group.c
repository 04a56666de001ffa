/*
 * chunk_group.c
 *	  Holds back some chunks, to write them column by column.
 *
 * A column of one chunk often takes only a few kilobytes.  If chunks lay one after another, a scan
 * of a few columns would need thousands of small reads, each a seek of a cold disk or a request to
 * a bucket.  So we gather some megabytes of chunks, and write all of one column before the next.
 * Readers need not know, since the directory says where each lies.
 */
#include "postgres.h"

#include "compat.h"

#include "write/chunk_group.h"

/* A little under a power of two, so that the last chunk seldom makes the buffer double. */
#define GROUP_BYTES THRESHOLD("group_bytes", 7 << 20)

/* A column this long is a good read by itself, and is not worth a copy. */
#define LONG_COLUMN_BYTES THRESHOLD("long_column_bytes", 512 << 10)

typedef struct Piece
{
	Extent extent; /* in the group's bytes, or once it is written, in the file */
	bool is_held;
} Piece;

ChunkGroup
chunk_group_create(Output *output, Spool *directory)
{
	return (ChunkGroup){output, directory, BUFFER_IN(CurrentMemoryContext),
						BUFFER_IN(CurrentMemoryContext)};
}

void
chunk_group_add(ChunkGroup *group, const ByteBuffer *encoded)
{
	Piece piece = {{0}};

	if (encoded->len >= LONG_COLUMN_BYTES)
		piece.extent = output_segment(group->output, encoded->data, encoded->len);
	else if (encoded->len > 0)
	{
		piece = (Piece){{group->bytes.len, encoded->len}, true};
		buffer_append(&group->bytes, encoded->data, encoded->len);
		group->output->held += segment_stored_size(encoded->len);
	}
	buffer_push(&group->pieces, Piece, piece);
}

bool
chunk_group_is_full(const ChunkGroup *group)
{
	return group->bytes.len + group->pieces.len >= GROUP_BYTES;
}

void
chunk_group_write(ChunkGroup *group, int ncolumns)
{
	Piece *pieces = (Piece *) group->pieces.data;
	size_t count = buffer_count(&group->pieces, Piece);

	for (size_t column = 0; column < (size_t) ncolumns; column++)
		for (size_t i = column; i < count; i += ncolumns)
			if (pieces[i].is_held)
				pieces[i].extent =
					output_segment(group->output, group->bytes.data + pieces[i].extent.offset,
								   pieces[i].extent.length);
	for (size_t i = 0; i < count; i++)
		spool_append(group->directory, &pieces[i].extent, sizeof(Extent));
	group->bytes.len = group->pieces.len = group->output->held = 0;
}

void
chunk_group_shrink(ChunkGroup *group)
{
	Assert(group->pieces.len == 0);
	buffer_free(&group->bytes);
	buffer_free(&group->pieces);
}
