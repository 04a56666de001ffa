/*
 * decode_strings.c
 *	  Finds strings in a chunk, and returns their text.
 *
 * The strings are stored back to back, with a stream of their lengths.  Lengths pack
 * into fewer bits than offsets would, but finding a string means adding up those before
 * it.  To keep that short, the offset of every CHECKPOINT_STRINGS'th string is stored
 * too.  If all lengths are equal, offsets are simply computed.
 *
 * Plain strings are returned as pointers into the segment, without copying.  Compressed
 * ones are passed to decode_symbols.c or decode_zstd.c.
 */
#include "codec/decoder.h"
#include "format/limits.h"

void
parse_strings(Decoder *decoder, uint32_t count)
{
	Strings *strings = &decoder->strings;
	uint32_t checkpoints = (count - 1) / CHECKPOINT_STRINGS;

	assert(count > 0);
	*strings = (Strings){.kind = parse_number(decoder, 0, STRINGS_ZSTD, "kind of strings")};
	strings->size = parse_number(decoder, 0, MAX_VECTOR_BYTES, "size of the strings");
	if (strings->kind == STRINGS_SYMBOLS)
		parse_symbols(decoder);
	else if (strings->kind == STRINGS_ZSTD)
		parse_zstd(decoder);

	strings->lengths = parse_stream(decoder, count);
	strings->fixed_length =
		strings->lengths->kind == STREAM_PACKED && strings->lengths->frame.width == 0;
	if (strings->fixed_length && (strings->lengths->frame.base > MAX_VALUE_BYTES ||
								  strings->lengths->frame.base * count != strings->size))
		corrupt(decoder->source, "The lengths of a chunk's strings disagree with its header.");
	if (!strings->fixed_length && checkpoints > 0)
		strings->checkpoints = parse_frame(decoder, checkpoints);
	strings->body = claim_body(decoder, strings->kind == STRINGS_ZSTD ? strings->compressed_size
																	  : strings->size);
}

/*
 * Computes the offsets of count strings and of the end of the last, and also gives their
 * lengths.  The first string must be at a checkpoint.
 */
static void
read_offsets(Decoder *decoder, uint32_t first, uint32_t count, int64_t *lengths, uint32_t *offsets)
{
	const Strings *strings = &decoder->strings;
	uint64_t offset = 0;
	uint64_t longest = 0;

	assert(first % CHECKPOINT_STRINGS == 0);

	if (strings->fixed_length)
		offset = first * strings->lengths->frame.base;
	else if (first > 0)
		offset = stream_value(decoder, strings->checkpoints, first / CHECKPOINT_STRINGS - 1);
	if (offset > strings->size)
		corrupt(decoder->source, "A string starts beyond the end of its chunk.");

	stream_range(decoder, strings->lengths, first, count, lengths);
	for (size_t i = 0; i < count; i++)
	{
		offsets[i] = offset;
		offset += lengths[i];
		longest = max_u64(longest, lengths[i]);
	}
	offsets[count] = offset;
	if (longest > MAX_VALUE_BYTES || offset > strings->size)
		corrupt(decoder->source, "A string ends beyond the end of its chunk.");
}

/* Reads consecutive strings. */
static void
read_range(Decoder *decoder, Positions positions, ByteBuffer *text, Bytes *out)
{
	const Strings *strings = &decoder->strings;
	uint32_t skip = positions.first % CHECKPOINT_STRINGS;
	uint32_t count = skip + positions.count;
	uint32_t *offsets = aligned_scratch(&decoder->offsets, (count + 1) * sizeof(uint32_t));
	TextRange all;
	const char *data;

	read_offsets(decoder, positions.first - skip, count,
				 aligned_scratch(&decoder->unpacked, count * sizeof(int64_t)), offsets);
	offsets += skip;
	all = (TextRange){offsets[0], offsets[positions.count] - offsets[0]};

	if (strings->kind == STRINGS_ZSTD)
	{
		decompress_ranges(decoder, &all, 1, buffer_scratch(text, all.len));
		data = text->data;
	}
	else
		data = body_bytes(decoder, strings->body + all.start, all.len);

	if (strings->kind == STRINGS_SYMBOLS)
		expand_range(decoder, data - all.start, offsets, positions.count, text, out);
	else
		for (size_t i = 0; i < positions.count; i++)
			out[i] = (Bytes){data + (offsets[i] - all.start), offsets[i + 1] - offsets[i]};
}

/*
 * Finds where the listed strings are stored, and returns their total stored size.  It checks
 * that they do not overlap, so that the total cannot exceed the size in the header.
 */
static uint32_t
locate_strings(Decoder *decoder, Positions positions, TextRange *ranges)
{
	const Strings *strings = &decoder->strings;
	uint32_t size = 0;
	uint32_t end = 0;

	if (strings->fixed_length)
	{
		uint32_t len = strings->lengths->frame.base;

		for (size_t i = 0; i < positions.count; i++)
			ranges[i] = (TextRange){positions.list[i] * len, len};
		return positions.count * len;
	}

	stream_prefetch(decoder, strings->lengths, positions);
	for (size_t i = 0; i < positions.count;)
	{
		int64_t lengths[CHECKPOINT_STRINGS + SLACK_INTS];
		uint32_t offsets[CHECKPOINT_STRINGS + 1];
		uint32_t first = positions.list[i] - positions.list[i] % CHECKPOINT_STRINGS;
		size_t stop = i + 1;

		while (stop < positions.count && positions.list[stop] < first + CHECKPOINT_STRINGS)
			stop++;
		read_offsets(decoder, first, positions.list[stop - 1] - first + 1, lengths, offsets);
		if (offsets[0] < end)
			corrupt(decoder->source, "The strings of a chunk overlap.");
		for (; i < stop; i++)
		{
			ranges[i] =
				(TextRange){offsets[positions.list[i] - first], lengths[positions.list[i] - first]};
			size += ranges[i].len;
		}
		end = ranges[i - 1].start + ranges[i - 1].len;
	}
	return size;
}

static void
read_listed(Decoder *decoder, Positions positions, ByteBuffer *text, Bytes *out)
{
	const Strings *strings = &decoder->strings;
	TextRange *ranges = buffer_scratch(&decoder->offsets, positions.count * sizeof(TextRange));
	uint32_t size = locate_strings(decoder, positions, ranges);
	uint32_t start = ranges[0].start;
	uint32_t len = ranges[positions.count - 1].start + ranges[positions.count - 1].len - start;

	if (strings->kind == STRINGS_ZSTD)
	{
		char *data = buffer_scratch(text, size);

		decompress_ranges(decoder, ranges, positions.count, data);
		for (size_t i = 0; i < positions.count; data += ranges[i++].len)
			out[i] = (Bytes){data, ranges[i].len};
		return;
	}

	if (worth_one_read(len - size, positions.count))
	{
		const char *data = body_bytes(decoder, strings->body + start, len);

		for (size_t i = 0; i < positions.count; i++)
			out[i] = (Bytes){data + (ranges[i].start - start), ranges[i].len};
	}
	else
		for (size_t i = 0; i < positions.count; i++)
			out[i] = (Bytes){body_bytes(decoder, strings->body + ranges[i].start, ranges[i].len),
							 ranges[i].len};
	if (strings->kind == STRINGS_SYMBOLS)
		expand_each(decoder, out, positions.count, text);
}

/* A fast path for consecutive plain strings of equal length, such as UUIDs. */
static void
read_fixed_range(Decoder *decoder, Positions positions, Bytes *out)
{
	uint64_t len = decoder->strings.lengths->frame.base;
	const char *data =
		body_bytes(decoder, decoder->strings.body + positions.first * len, positions.count * len);

	for (size_t i = 0; i < positions.count; i++, data += len)
		out[i] = (Bytes){data, len};
}

/*
 * Reads the strings at some positions.  The results point into the segment, or into text if
 * they had to be decompressed.  Returns whether they are contiguous (see Vector).
 */
bool
read_strings(Decoder *decoder, Positions positions, ByteBuffer *text, Bytes *out)
{
	assert(decoder->lane == LANE_BYTES);
	assert(positions_are_valid(positions, decoder->strings.lengths->count));

	if (positions.list == NULL && decoder->strings.fixed_length &&
		decoder->strings.kind == STRINGS_PLAIN)
		read_fixed_range(decoder, positions, out);
	else if (positions.list == NULL)
		read_range(decoder, positions, text, out);
	else
		read_listed(decoder, positions, text, out);
	return positions.list == NULL || decoder->strings.kind != STRINGS_PLAIN;
}
