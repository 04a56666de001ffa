/*
 * output.c
 *	  Appends segments to a file that is being written.
 *
 * A file is written strictly from front to back, and the footer comes last.  This file adds the
 * checksums, and buffers bytes so that the store gets large writes.
 *
 * Chunks and statistics each have an encoder of their own.  A chunk's dictionary lies in the memory
 * of its encoder, and the maps are still reading it when one of them has a run to encode.
 */
#include "postgres.h"

#include "compat.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "format/limits.h"
#include "write/output.h"

/* How much we buffer.  It is whole pages, so that a segment can be checksummed piece by piece. */
#define PIECE_BYTES ((size_t) THRESHOLD("buffered_pages", 512) * PAGE_BYTES)

static void
start_buffers(Output *output)
{
	output->unwritten = output->encoded = BUFFER_IN(output->memory);
	output->chunk_encoder = encoder_create(output->memory);
	output->statistics_encoder = encoder_create(output->memory);
}

Output *
output_resume(StoreFile *file, uint64 file_id, uint64 size)
{
	Output *output = palloc(sizeof(Output));

	*output = (Output){file, file_id, size};
	output->memory =
		AllocSetContextCreate(CurrentMemoryContext, "zoned output", ALLOCSET_DEFAULT_SIZES);
	start_buffers(output);
	return output;
}

Output *
output_create(StoreFile *file)
{
	Output *output = output_resume(file, 0, 0);

	if (!pg_strong_random(&output->file_id, sizeof(output->file_id)))
		ereport(ERROR, errcode(ERRCODE_INTERNAL_ERROR), errmsg("could not generate a file id"));
	buffer_append(&output->unwritten, MAGIC, MAGIC_BYTES);
	return output;
}

static void
flush(Output *output)
{
	CHECK_FOR_INTERRUPTS();
	output->file->store->append(output->file, output->unwritten.data, output->unwritten.len);
	output->written += output->unwritten.len;
	output->unwritten.len = 0;
}

Extent
output_segment(Output *output, const void *data, size_t len)
{
	Extent extent = {output_size(output), len};

	for (size_t done = 0; done < len; done += PIECE_BYTES)
	{
		segment_frame(&output->unwritten, (const char *) data + done, Min(len - done, PIECE_BYTES),
					  output->file_id, output_size(output));
		if (output->unwritten.len >= PIECE_BYTES)
			flush(output);
	}
	return extent;
}

const Vector *
output_encode_chunk(Output *output, EncoderMemo *memo, const Vector *values)
{
	output->encoded.len = 0;
	return encode_chunk(output->chunk_encoder, memo, values, &output->encoded);
}

void
output_encode_statistic(Output *output, const Vector *values, ByteBuffer *out)
{
	(void) encode_chunk(output->statistics_encoder, NULL, values, out);
}

ProtobufCBinaryData
output_inline(Output *output, const Vector *values)
{
	ByteBuffer encoded = BUFFER_IN(CurrentMemoryContext);

	output_encode_statistic(output, values, &encoded);
	return (ProtobufCBinaryData){encoded.len, (uint8 *) encoded.data};
}

void
output_shrink(Output *output)
{
	flush(output);
	MemoryContextReset(output->memory);
	start_buffers(output);
}

uint64
output_finish(Output *output, const Footer *footer)
{
	uint64 stamp;

	if (zoned__footer__get_packed_size(footer) > MAX_FOOTER_BYTES)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("the footer of a zoned file cannot exceed %d bytes", MAX_FOOTER_BYTES),
				errhint("Use fewer maps, or name fewer columns in them."));
	flush(output);
	stamp = footer_write(&output->unwritten, footer, output_size(output));
	output->file->store->finish(output->file, output->unwritten.data, output->unwritten.len);
	return stamp;
}

static void
seek_in_spool(Spool *spool, uint64 offset)
{
	if (BufFileSeek(spool->file, 0, (off_t) offset, SEEK_SET) != 0)
		ereport(ERROR, errcode_for_file_access(), errmsg("could not seek in temporary file"));
}

static void
add_to_file(Spool *spool, const void *data, size_t len)
{
	if (len == 0)
		return;
	if (spool->file == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(spool->tail.arena);

		spool->file = BufFileCreateTemp(false);
		MemoryContextSwitchTo(caller);
	}
	seek_in_spool(spool, spool->spilled);
	BufFileWrite(spool->file, unconstify(void *, data), len);
	spool->spilled += len;
}

void
spool_append(Spool *spool, const void *data, size_t len)
{
	if (spool->tail.len + len < PIECE_BYTES)
	{
		buffer_append(&spool->tail, data, len);
		return;
	}
	add_to_file(spool, spool->tail.data, spool->tail.len);
	add_to_file(spool, data, len);
	spool->tail.len = 0;
}

void
spool_shrink(Spool *spool)
{
	if (spool->tail.len <= BLCKSZ)
		return;
	add_to_file(spool, spool->tail.data, spool->tail.len);
	buffer_free(&spool->tail);
}

void
spool_read(Spool *spool, uint64 offset, void *dest, size_t len)
{
	size_t in_file = offset < spool->spilled ? Min(len, spool->spilled - offset) : 0;

	Assert(offset + len <= spool_size(spool));
	CHECK_FOR_INTERRUPTS();
	if (in_file > 0)
	{
		seek_in_spool(spool, offset);
		if (BufFileRead(spool->file, dest, in_file) != in_file)
			ereport(ERROR, errcode_for_file_access(), errmsg("could not read from temporary file"));
	}
	if (in_file < len)
		memcpy((char *) dest + in_file, spool->tail.data + (offset + in_file - spool->spilled),
			   len - in_file);
}

void
spool_widen(Spool *spool, size_t record, size_t more)
{
	Spool wider = {BUFFER_IN(spool->tail.arena)};
	char *copy = palloc0(record + more);

	for (uint64 at = 0; at < spool_size(spool); at += record)
	{
		spool_read(spool, at, copy, record);
		spool_append(&wider, copy, record + more);
	}
	spool_discard(spool);
	*spool = wider;
}

Extent
output_spool(Output *output, Spool *spool)
{
	Extent extent = {output_size(output), spool_size(spool)};
	char *piece = palloc(Min(extent.length, PIECE_BYTES));

	for (uint64 at = 0; at < extent.length; at += PIECE_BYTES)
	{
		spool_read(spool, at, piece, Min(extent.length - at, PIECE_BYTES));
		(void) output_segment(output, piece, Min(extent.length - at, PIECE_BYTES));
	}
	pfree(piece);
	spool_discard(spool);
	return extent;
}

void
spool_discard(Spool *spool)
{
	if (spool->file != NULL)
		BufFileClose(spool->file);
	buffer_free(&spool->tail);
	*spool = (Spool){spool->tail};
}

Zoned__Extent *
extent_message(Extent extent)
{
	Zoned__Extent *message = palloc(sizeof(Zoned__Extent));

	zoned__extent__init(message);
	message->offset = extent.offset;
	message->length = extent.length;
	return message;
}
