/*
 * spill.c
 *	  The hashes of unfinished zones, set aside on disk.
 *
 * A Bloom filter can be sized only when its zone ends, so its hashes must be kept until then.  With
 * filters on hundreds of columns they could take gigabytes, and so they go to a temporary file when
 * the writer is short of memory.
 */
#include "postgres.h"

#include "compat.h"

#include "miscadmin.h"

#include "write/spill.h"

typedef struct Piece
{
	int file;
	off_t offset;
	uint32 count;
} Piece;

static void
seek_to(Spill *spill, int file, off_t offset)
{
	if (BufFileSeek(spill->file, file, offset, SEEK_SET) != 0)
		ereport(ERROR, errcode_for_file_access(), errmsg("could not seek in temporary file"));
}

void
spill_hashes(Spill *spill, Interner *hashes, ByteBuffer *pieces)
{
	Piece piece = {spill->end_file, spill->end_offset, interner_count(hashes)};

	if (piece.count > 0)
	{
		MemoryContext caller = MemoryContextSwitchTo(pieces->arena);

		if (spill->pieces++ == 0)
			spill->file = BufFileCreateTemp(false);
		seek_to(spill, piece.file, piece.offset);
		BufFileWrite(spill->file, unconstify(int64 *, interner_ints(hashes)),
					 piece.count * sizeof(int64));
		BufFileTell(spill->file, &spill->end_file, &spill->end_offset);
		buffer_push(pieces, Piece, piece);
		MemoryContextSwitchTo(caller);
	}
	interner_release(hashes);
}

static void
read_piece(Spill *spill, Interner *hashes, const Piece *piece)
{
	size_t size = piece->count * sizeof(int64);
	int64 *values = palloc(size);

	CHECK_FOR_INTERRUPTS();
	seek_to(spill, piece->file, piece->offset);
	if (BufFileRead(spill->file, values, size) != size)
		ereport(ERROR, errcode_for_file_access(), errmsg("could not read from temporary file"));
	for (uint32 i = 0; i < piece->count; i++)
		(void) intern_int(hashes, values[i]);
	pfree(values);
}

void
unspill_hashes(Spill *spill, Interner *hashes, ByteBuffer *pieces, uint32 most)
{
	Assert(spill->pieces >= (int64) buffer_count(pieces, Piece));
	for (size_t i = 0; i < buffer_count(pieces, Piece); i++)
	{
		if (interner_count(hashes) <= most)
			read_piece(spill, hashes, (Piece *) pieces->data + i);
		if (--spill->pieces == 0)
		{
			BufFileClose(spill->file);
			*spill = (Spill){0};
		}
	}
	pieces->len = 0;
}
