/*
 * stored.c
 *	  Puts a vector in a file in memory, and compares what comes back.
 */
#include "unit.h"

Stored *
store(Encoder *encoder, EncoderMemo *memo, const Vector *values)
{
	Stored *stored = new_array(Stored, 1);
	ByteBuffer framed = BUFFER_IN(arena);
	Selection all = {0, values->count, NULL};
	const Vector *echo;

	*stored = (Stored){.chunk = BUFFER_IN(arena), .count = values->count};
	echo = encode_chunk(encoder, memo, values, &stored->chunk);
	if (!same_values(echo, values, &all))
		ok(false, "encode_chunk() returns the values that it was given");

	segment_frame(&framed, stored->chunk.data, stored->chunk.len, 0, 0);
	stored->file =
		(MemorySource){{.path = "memory", .size = framed.len, .read = memory_read}, framed.data};
	segment_init(&stored->segment, arena);
	stored->decoder = decoder_create(arena);
	reopen(stored);
	return stored;
}

void
reopen(Stored *stored)
{
	stored->file.reads = 0;
	stored->file.source.bytes_read = 0;
	segment_open(&stored->segment, &stored->file.source, (Extent){0, stored->chunk.len});

	/* What an earlier read left there would hide a page that was not asked for. */
	memset(stored->segment.bytes.data, 0xa5, stored->chunk.len);
	decoder_open(stored->decoder, &stored->segment, stored->count);
}

const char *
encoding_of(Stored *stored)
{
	static char text[64];

	decoder_describe(stored->decoder, text, sizeof(text));
	return text;
}

static bool
same_value(const Vector *result, uint32_t i, const Vector *values, uint32_t row)
{
	if (vector_is_null(result, i) != vector_is_null(values, row))
		return false;
	if (result->codes != NULL && result->codes[i] >= result->dictionary->count)
		return false;
	if (result->codes != NULL && vector_is_null(result, i))
		return true;
	if (values->lane != LANE_BYTES)
		return vector_int(result, i) == values->ints[row];
	if (result->contiguous && i > 0 &&
		result->bytes[i].data != result->bytes[i - 1].data + result->bytes[i - 1].len)
		return false;
	return bytes_equal(vector_bytes(result, i), values->bytes[row]);
}

bool
same_values(const Vector *result, const Vector *values, const Selection *selection)
{
	uint32_t count = selection->count;

	if (result->count != count || result->lane != values->lane || result->scale != values->scale)
		return false;
	if (result->nulls != NULL && count % 64 != 0 && result->nulls[count / 64] >> (count % 64) != 0)
		return false;
	for (uint32_t i = 0; i < count; i++)
		if (!same_value(result, i, values,
						selection->start + (selection->rows ? selection->rows[i] : i)))
			return false;
	return true;
}
