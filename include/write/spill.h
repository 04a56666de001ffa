/*
 * spill.h
 *	  The hashes of unfinished zones, set aside on disk.
 */
#ifndef ZONED_SPILL_H
#define ZONED_SPILL_H

#include "storage/buffile.h"

#include "codec/intern.h"

/* Shared by any number of interners.  All zeros at first. */
typedef struct Spill
{
	BufFile *file; /* open only while some piece is in it */
	int64 pieces;
	int end_file;
	off_t end_offset;
} Spill;

/* Moves an interner's hashes to the file, and notes in "pieces" where they went. */
extern void spill_hashes(Spill *spill, Interner *hashes, ByteBuffer *pieces);

/* Brings them all back, or as many as make the interner hold more than "most". */
extern void unspill_hashes(Spill *spill, Interner *hashes, ByteBuffer *pieces, uint32 most);

#endif
