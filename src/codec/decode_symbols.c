/*
 * decode_symbols.c
 *	  Expands strings that were compressed with a symbol table.
 *
 * Each stored byte is a code that stands for a symbol, a piece of text of up to
 * MAX_SYMBOL_BYTES (see symbols.h).  Expanding a code is a table lookup and a
 * fixed-size copy, and any string can be expanded without its neighbours.
 *
 * The size of the expanded text is not stored.  For a moderate number of codes we
 * allocate for the worst case, and for more we first add up the symbols' lengths.
 */
#include "codec/decoder.h"
#include "format/limits.h"

/*
 * expand_range() takes GROUP_ROWS strings at a time.  If they have at most GROUP_CODES codes,
 * it expands them in one call, with the offsets in an array on the stack.
 */
#define GROUP_ROWS 128
#define GROUP_CODES 4096

/* Up to this many codes, allocating for the worst case (4 MB) is cheaper than measuring. */
#define MAX_UNCOUNTED_CODES (128 << 10)

void
parse_symbols(Decoder *decoder)
{
	Strings *strings = &decoder->strings;

	strings->symbol_count = parse_number(decoder, 0, MAX_SYMBOLS, "number of symbols");
	strings->symbol_bytes =
		parse_number(decoder, 0, MAX_SYMBOLS * MAX_SYMBOL_BYTES, "size of the symbols");
	strings->symbol_body = claim_body(decoder, strings->symbol_count + strings->symbol_bytes);
}

static void
index_symbols(Decoder *decoder, const uint8_t *lengths, uint32_t count)
{
	uint32_t *entries;
	uint32_t offset = 0;
	bool valid = true;

	decoder->indexed_bytes = UINT32_MAX;
	decoder->indexed_lengths.len = 0;
	buffer_append(&decoder->indexed_lengths, lengths, count);
	if (decoder->symbols == NULL)
		decoder->symbols = host_alloc(decoder->arena, sizeof(SymbolIndex));
	entries = decoder->symbols->entries;

	for (size_t code = 0; code < count; offset += lengths[code++])
	{
		valid &= lengths[code] >= 1 && lengths[code] <= MAX_SYMBOL_BYTES;
		entries[code] = offset << 8 | lengths[code];
	}
	memset(entries + count, 0, (256 - count) * sizeof(uint32_t));
	if (valid)
		decoder->indexed_bytes = offset;
}

/*
 * Checks and indexes the chunk's symbol table, on first use.  The symbols' text stays in the
 * segment, which keeps this cheap when only one row is read.
 */
static void
load_symbols(Decoder *decoder)
{
	Strings *strings = &decoder->strings;
	uint32_t count = strings->symbol_count;
	const uint8_t *lengths;

	assert(strings->kind == STRINGS_SYMBOLS);

	if (strings->symbols_loaded)
		return;
	lengths =
		(const uint8_t *) body_bytes(decoder, strings->symbol_body, count + strings->symbol_bytes);

	/* A column keeps one table for many chunks. */
	if (decoder->symbols == NULL || decoder->indexed_lengths.len != count ||
		memcmp(decoder->indexed_lengths.data, lengths, count) != 0)
		index_symbols(decoder, lengths, count);
	if (decoder->indexed_bytes != strings->symbol_bytes)
		corrupt(decoder->source, "A symbol table has a symbol of impossible length.");
	decoder->symbols->text = (const char *) lengths + count;
	strings->symbols_loaded = true;
}

static uint64_t
expanded_size(Decoder *decoder, Bytes codes)
{
	uint64_t size = 0;

	host_check_interrupts();
	for (size_t i = 0; i < codes.len; i++)
	{
		uint8_t code = codes.data[i];

		size += code == SYMBOL_ESCAPE ? 1 : decoder->symbols->entries[code] & 0xff;
		i += code == SYMBOL_ESCAPE;
	}
	return size;
}

static char *
expand(Decoder *decoder, Bytes codes, char *out, uint32_t *starts)
{
	char *end = kernels->expand_symbols(decoder->symbols, (const uint8_t *) codes.data, codes.len,
										out, starts);

	if (end == NULL)
		corrupt(decoder->source, "A string has a code that is not in its symbol table.");
	if (end - out > MAX_VALUE_BYTES)
		corrupt(decoder->source, "A string is longer than the format allows.");
	return end;
}

/* Replaces the codes of each value by its text, written from out on.  Returns the end. */
static char *
expand_values(Decoder *decoder, Bytes *values, uint32_t count, char *out)
{
	for (size_t i = 0; i < count; i++)
	{
		char *end = expand(decoder, values[i], out, NULL);

		values[i] = (Bytes){out, end - out};
		out = end;
	}
	return out;
}

/* Replaces the codes of each value by its text, which is written to the given buffer. */
void
expand_each(Decoder *decoder, Bytes *values, uint32_t count, ByteBuffer *text)
{
	uint64_t codes = 0;
	uint64_t size = 0;

	load_symbols(decoder);
	for (size_t i = 0; i < count; i++)
		codes += values[i].len;
	if (codes <= MAX_UNCOUNTED_CODES)
		size = codes * MAX_SYMBOL_BYTES;
	else
		for (size_t i = 0; i < count; i++)
			size += expanded_size(decoder, values[i]);
	check_text_size(decoder, size);
	expand_values(decoder, values, count, buffer_scratch(text, size));
}

/*
 * Makes room at the end of text for the expansion of some codes, and returns where it starts.
 * If the buffer moves, the count values already expanded into it are pointed at its new
 * address.
 */
static char *
make_room(Decoder *decoder, Bytes codes, ByteBuffer *text, Bytes *values, size_t count)
{
	uint64_t size = codes.len <= MAX_UNCOUNTED_CODES ? codes.len * MAX_SYMBOL_BYTES
													 : expanded_size(decoder, codes);

	check_text_size(decoder, size);
	if (text->len + size > text->capacity)
	{
		buffer_grow(text, text->len + size);
		for (size_t i = 0, start = 0; i < count; start += values[i++].len)
			values[i].data = text->data + start;
	}
	return text->data + text->len;
}

/*
 * Expands consecutive strings, of which string i has the codes from offsets[i] to offsets[i +
 * 1].
 *
 * With a loop for each string, the processor would mispredict the end of nearly every one.  So
 * the codes of a whole group are expanded in one loop, and the text is cut into strings
 * afterwards.
 */
void
expand_range(Decoder *decoder, const char *codes, const uint32_t *offsets, uint32_t count,
			 ByteBuffer *text, Bytes *out)
{
	load_symbols(decoder);
	(void) buffer_scratch(text, 0);

	for (size_t done = 0; done < count;
		 done += GROUP_ROWS, offsets += GROUP_ROWS, out += GROUP_ROWS)
	{
		uint32_t n = min_u64(count - done, GROUP_ROWS);
		uint32_t first = offsets[0];
		Bytes group = {codes + first, offsets[n] - first};
		char *next = make_room(decoder, group, text, out - done, done);

		if (group.len <= GROUP_CODES)
		{
			uint32_t starts[GROUP_CODES + 1];
			char *end = expand(decoder, group, next, starts);
			uint32_t start = 0;

			for (size_t i = 0; i < n; i++)
			{
				uint32_t stop = starts[offsets[i + 1] - first];

				out[i] = (Bytes){next + start, stop - start};
				start = stop;
			}
			next = end;
		}
		else
		{
			host_check_interrupts();
			for (size_t i = 0; i < n; i++)
				out[i] = (Bytes){codes + offsets[i], offsets[i + 1] - offsets[i]};
			next = expand_values(decoder, out, n, next);
		}
		text->len = next - text->data;
		check_text_size(decoder, text->len);
	}
}
