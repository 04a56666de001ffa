/*
 * decode_strings.c
 *	  Finds strings from their lengths, and hands them out or has them decompressed.
 */
#include "codec/decoder.h"
#include "format/limits.h"

void
parse_strings(Decoder *decoder, uint32_t count)
{
	Strings *strings = &decoder->strings;
	uint32_t marks = (count - 1) / MARK_ROWS;

	*strings = (Strings){.kind = parse_number(decoder, 0, STRINGS_ZSTD, "kind of strings")};
	strings->size = parse_number(decoder, 0, MAX_VECTOR_BYTES, "size of the strings");
	if (strings->kind == STRINGS_SYMBOLS)
		parse_symbols(decoder);
	else if (strings->kind == STRINGS_ZSTD)
		parse_zstd(decoder);

	strings->lengths = parse_stream(decoder, count);
	strings->fixed = strings->lengths->kind == STREAM_PACKED && strings->lengths->frame.width == 0;
	if (strings->fixed && (strings->lengths->frame.base > MAX_VALUE_BYTES ||
						   strings->lengths->frame.base * count != strings->size))
		corrupt(decoder->source, "The lengths of a chunk's strings disagree with its header.");
	if (!strings->fixed && marks > 0)
		strings->marks = parse_frame(decoder, marks);
	strings->body = claim_body(decoder, strings->kind == STRINGS_ZSTD ? strings->compressed_size
																	  : strings->size);
}

/* Gives count + 1 offsets from a marked string on.  Lengths is scratch. */
static void
read_offsets(Decoder *decoder, uint32_t first, uint32_t count, int64_t *lengths, uint32_t *offsets)
{
	const Strings *strings = &decoder->strings;
	uint64_t offset = 0;
	uint64_t longest = 0;

	if (strings->fixed)
		offset = first * strings->lengths->frame.base;
	else if (first > 0)
		offset = stream_value(decoder, strings->marks, first / MARK_ROWS - 1);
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

static void
read_range(Decoder *decoder, Places places, ByteBuffer *text, Bytes *out)
{
	const Strings *strings = &decoder->strings;
	uint32_t skip = places.first % MARK_ROWS;
	uint32_t count = skip + places.count;
	uint32_t *offsets = aligned_scratch(&decoder->offsets, (count + 1) * sizeof(uint32_t));
	Span all;
	const char *data;

	read_offsets(decoder, places.first - skip, count,
				 aligned_scratch(&decoder->wide, count * sizeof(int64_t)), offsets);
	offsets += skip;
	all = (Span){offsets[0], offsets[places.count] - offsets[0]};

	if (strings->kind == STRINGS_ZSTD)
	{
		inflate_spans(decoder, &all, 1, buffer_scratch(text, all.len));
		data = text->data;
	}
	else
		data = body_bytes(decoder, strings->body + all.start, all.len);

	if (strings->kind == STRINGS_SYMBOLS)
		expand_range(decoder, data - all.start, offsets, places.count, text, out);
	else
		for (size_t i = 0; i < places.count; i++)
			out[i] = (Bytes){data + (offsets[i] - all.start), offsets[i + 1] - offsets[i]};
}

/* Finds the listed strings, and returns their size.  They are checked not to overlap. */
static uint32_t
locate(Decoder *decoder, Places places, Span *spans)
{
	const Strings *strings = &decoder->strings;
	uint32_t size = 0;
	uint32_t end = 0;

	if (strings->fixed)
	{
		uint32_t len = strings->lengths->frame.base;

		for (size_t i = 0; i < places.count; i++)
			spans[i] = (Span){places.list[i] * len, len};
		return places.count * len;
	}

	stream_prefetch(decoder, strings->lengths, places);
	for (size_t i = 0; i < places.count;)
	{
		int64_t lengths[MARK_ROWS + SLACK_INTS];
		uint32_t offsets[MARK_ROWS + 1];
		uint32_t first = places.list[i] - places.list[i] % MARK_ROWS;
		size_t stop = i + 1;

		while (stop < places.count && places.list[stop] < first + MARK_ROWS)
			stop++;
		read_offsets(decoder, first, places.list[stop - 1] - first + 1, lengths, offsets);
		if (offsets[0] < end)
			corrupt(decoder->source, "The strings of a chunk overlap.");
		for (; i < stop; i++)
		{
			spans[i] = (Span){offsets[places.list[i] - first], lengths[places.list[i] - first]};
			size += spans[i].len;
		}
		end = spans[i - 1].start + spans[i - 1].len;
	}
	return size;
}

static void
read_listed(Decoder *decoder, Places places, ByteBuffer *text, Bytes *out)
{
	const Strings *strings = &decoder->strings;
	Span *spans = buffer_scratch(&decoder->offsets, places.count * sizeof(Span));
	uint32_t size = locate(decoder, places, spans);
	uint32_t start = spans[0].start;
	uint32_t len = spans[places.count - 1].start + spans[places.count - 1].len - start;

	if (strings->kind == STRINGS_ZSTD)
	{
		char *data = buffer_scratch(text, size);

		inflate_spans(decoder, spans, places.count, data);
		for (size_t i = 0; i < places.count; data += spans[i++].len)
			out[i] = (Bytes){data, spans[i].len};
		return;
	}

	if (worth_one_read(len - size, places.count))
	{
		const char *data = body_bytes(decoder, strings->body + start, len);

		for (size_t i = 0; i < places.count; i++)
			out[i] = (Bytes){data + (spans[i].start - start), spans[i].len};
	}
	else
		for (size_t i = 0; i < places.count; i++)
			out[i] = (Bytes){body_bytes(decoder, strings->body + spans[i].start, spans[i].len),
							 spans[i].len};
	if (strings->kind == STRINGS_SYMBOLS)
		expand_each(decoder, out, places.count, text);
}

/* Ids, mostly. */
static void
read_fixed_range(Decoder *decoder, Places places, Bytes *out)
{
	uint64_t len = decoder->strings.lengths->frame.base;
	const char *data =
		body_bytes(decoder, decoder->strings.body + places.first * len, places.count * len);

	for (size_t i = 0; i < places.count; i++, data += len)
		out[i] = (Bytes){data, len};
}

bool
read_strings(Decoder *decoder, Places places, ByteBuffer *text, Bytes *out)
{
	if (places.list == NULL && decoder->strings.fixed && decoder->strings.kind == STRINGS_PLAIN)
		read_fixed_range(decoder, places, out);
	else if (places.list == NULL)
		read_range(decoder, places, text, out);
	else
		read_listed(decoder, places, text, out);
	return places.list == NULL || decoder->strings.kind != STRINGS_PLAIN;
}
