/*
 * output.h
 *	  Appends segments to a file that is being written.
 */
#ifndef ZONED_OUTPUT_H
#define ZONED_OUTPUT_H

#include "storage/buffile.h"

#include "codec/chunk.h"
#include "format/footer.h"
#include "store/store.h"

typedef struct Output
{
	StoreFile *file;
	uint64 file_id;
	uint64 written;		  /* bytes already passed to the store */
	ByteBuffer unwritten; /* the bytes that follow those */
	uint64 held;		  /* bytes of chunks that have yet to be given a place */
	uint64 map_bytes;
	uint64 chosen_map_bytes; /* of those, in maps that nobody has asked for */
	MemoryContext memory;	 /* of the buffers and the encoders */

	/* Private to output.c, which says why there are two. */
	Encoder *chunk_encoder;
	Encoder *statistics_encoder;

	ByteBuffer encoded; /* the latest chunk */
} Output;

extern Output *output_create(StoreFile *file);

/* For a file that has so many bytes of segments already. */
extern Output *output_resume(StoreFile *file, uint64 file_id, uint64 size);

static inline uint64
output_size(const Output *output)
{
	return output->written + output->unwritten.len;
}

/* What the file would take if it ended now, without its footer. */
static inline uint64
output_total(const Output *output)
{
	return output_size(output) + output->held;
}

/* Appends bytes as a segment, with checksums, and returns where they are. */
extern Extent output_segment(Output *output, const void *data, size_t len);

/*
 * Encodes a column's chunk into output->encoded.  Returns the same values, with dictionary codes if
 * it has made any.  Those hold until the next chunk is encoded.
 */
extern const Vector *output_encode_chunk(Output *output, EncoderMemo *memo, const Vector *values);

/* Encodes the values of a statistic onto the end of a buffer. */
extern void output_encode_statistic(Output *output, const Vector *values, ByteBuffer *out);

/* The same, for storing inside the footer.  The result is in the current context. */
extern ProtobufCBinaryData output_inline(Output *output, const Vector *values);

/* Frees its buffers, which will grow again. */
extern void output_shrink(Output *output);

/* Returns the file's stamp. */
extern uint64 output_finish(Output *output, const Footer *footer);

/* An array that grows with the rows and is used last.  It spills to a temporary file. */
typedef struct Spool
{
	ByteBuffer tail;
	BufFile *file;
	uint64 spilled; /* the bytes before the tail */
} Spool;

static inline uint64
spool_size(const Spool *spool)
{
	return spool->spilled + spool->tail.len;
}

extern void spool_append(Spool *spool, const void *data, size_t len);
extern void spool_read(Spool *spool, uint64 offset, void *dest, size_t len);

/* Frees its memory, unless a temporary file would take as much. */
extern void spool_shrink(Spool *spool);

/* Takes it as records of one length, and adds so many zeros to each. */
extern void spool_widen(Spool *spool, size_t record, size_t more);

extern Extent output_spool(Output *output, Spool *spool);
extern void spool_discard(Spool *spool);

extern Zoned__Extent *extent_message(Extent extent);

#endif
