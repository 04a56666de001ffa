/*
 * spill.h
 *	  The hashes of unfinished zones, set aside on disk.
 */
#ifndef ZONED_SPILL_H
#define ZONED_SPILL_H

#include "storage/buffile.h"

#include "codec/intern.h"

/* A temporary file that any number of interners can share.  Initialize it to all zeros. */
typedef struct Spill
{
	BufFile *file; /* open only while some piece is in it */
	int64 pieces;
	int end_file;
	off_t end_offset;
} Spill;

/* Moves an interner's hashes to the file, and notes in "pieces" where they went. */
extern void spill_hashes(Spill *spill, Interner *hashes, ByteBuffer *pieces);

/* Reads the hashes back, and empties "pieces".  Stops reading once there are more than "most". */
extern void unspill_hashes(Spill *spill, Interner *hashes, ByteBuffer *pieces, uint32 most);

#endif
