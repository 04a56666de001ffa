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

void
spool_append(Spool *spool, const void *data, size_t len)
{
	buffer_append(&spool->tail, data, len);
	if (spool->tail.len < PIECE_BYTES)
		return;

	if (spool->file == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(spool->tail.arena);

		spool->file = BufFileCreateTemp(false);
		MemoryContextSwitchTo(caller);
	}
	BufFileWrite(spool->file, spool->tail.data, spool->tail.len);
	spool->tail.len = 0;
}

/* Makes its file hold all of it, and ready to be read. */
static void
rewind_spool(Spool *spool)
{
	BufFileWrite(spool->file, spool->tail.data, spool->tail.len);
	if (BufFileSeek(spool->file, 0, 0, SEEK_SET) != 0)
		ereport(ERROR, errcode_for_file_access(), errmsg("could not rewind temporary file"));
}

void
spool_widen(Spool *spool, size_t record, size_t more)
{
	Spool wider = {BUFFER_IN(spool->tail.arena)};
	char *copy = palloc0(record + more);

	if (spool->file != NULL)
	{
		rewind_spool(spool);
		while (BufFileRead(spool->file, copy, record) == record)
		{
			CHECK_FOR_INTERRUPTS();
			spool_append(&wider, copy, record + more);
		}
	}
	for (size_t at = 0; spool->file == NULL && at < spool->tail.len; at += record)
		spool_append(&wider, memcpy(copy, spool->tail.data + at, record), record + more);
	spool_discard(spool);
	buffer_free(&spool->tail);
	*spool = wider;
}

Extent
output_spool(Output *output, Spool *spool)
{
	Extent extent = {output_size(output), 0};
	size_t len;

	if (spool->file == NULL)
		return output_segment(output, spool->tail.data, spool->tail.len);

	rewind_spool(spool);
	while ((len = BufFileRead(spool->file, buffer_scratch(&spool->tail, PIECE_BYTES), PIECE_BYTES)))
		extent.length += output_segment(output, spool->tail.data, len).length;
	spool_discard(spool);
	return extent;
}

void
spool_discard(Spool *spool)
{
	if (spool->file != NULL)
		BufFileClose(spool->file);
	spool->file = NULL;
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
