/*
 * encode_strings.c
 *	  Stores strings as they are, as symbols, or in zstd pages.
 *
 * Choosing takes many times longer than encoding, so a column keeps its choice
 * and its symbol table until they do worse than they did at first.
 */
#include <zstd.h>

#include "codec/encoder.h"

/* Less text than this cannot pay for a table or a frame. */
#define MIN_COMPRESSED_TEXT 512

#define ZSTD_LEVEL 3

/* Fetching a row inflates its page: 16 KB takes about ten microseconds. */
#define ZSTD_SHIFT 14

/* Pages compressed to estimate the rest. */
#define SAMPLE_PAGES 4

/* Symbols must save an eighth over plain text, and zstd a quarter over either. */
#define SYMBOLS_MARGIN 0.875
#define ZSTD_MARGIN 0.75

/* A ratio worse by this factor means that the data has changed. */
#define DRIFT 1.1

/* Data may also change for the better, which only choosing again can show. */
#define CHUNKS_PER_CHOICE 256
#define CHUNKS_PER_PLAIN_CHOICE 16

/* Keeps a column whose ratio swings from training for every chunk. */
#define MAX_GRACE_CHUNKS 16

static void
put_lengths(Encoder *encoder, Draft *draft, const int64_t *lengths, uint32_t count)
{
	uint32_t checkpoints = (count - 1) / CHECKPOINT_STRINGS;
	int64_t *offsets;
	int64_t offset = 0;

	/* The reader looks for marks unless it meets exactly this frame. */
	if (kernels->count_repeats(lengths, count) == 1)
	{
		put_frame(draft, lengths, count);
		return;
	}
	put_ints(encoder, draft, lengths, count);
	if (checkpoints == 0)
		return;

	offsets = buffer_scratch(&encoder->offsets, checkpoints * sizeof(int64_t));
	for (size_t i = 0; i < checkpoints; i++)
	{
		offset += kernels->sum(lengths + i * CHECKPOINT_STRINGS, CHECKPOINT_STRINGS);
		offsets[i] = offset;
	}
	put_frame(draft, offsets, checkpoints);
}

static void
put_plain(Encoder *encoder, Draft *draft, const Text *text)
{
	draft_put_byte(draft, STRINGS_PLAIN);
	buffer_put_varint(&draft->head, text->size);
	put_lengths(encoder, draft, text->lengths, text->count);
	buffer_append(&draft->body, text->data, text->size);
}

static void
put_symbols(Encoder *encoder, Draft *draft, const Text *text, const SymbolTable *table)
{
	int64_t *lengths = buffer_scratch(&encoder->code_lengths, text->count * sizeof(int64_t));
	size_t symbol_bytes = 0;

	symbols_encode(table, text, &encoder->compressed, lengths);

	buffer_append(&draft->body, table->lengths, table->count);
	for (int code = 0; code < table->count; code++)
	{
		buffer_append(&draft->body, table->symbols[code], table->lengths[code]);
		symbol_bytes += table->lengths[code];
	}
	draft_put_byte(draft, STRINGS_SYMBOLS);
	buffer_put_varint(&draft->head, encoder->compressed.len);
	buffer_put_varint(&draft->head, table->count);
	buffer_put_varint(&draft->head, symbol_bytes);
	put_lengths(encoder, draft, lengths, text->count);
	buffer_append(&draft->body, encoder->compressed.data, encoder->compressed.len);
}

/* Values that span several pages anyway get larger ones, which compress better. */
static int
page_shift_for(const Text *text)
{
	return text->size / text->count >> MAX_ZSTD_SHIFT > 0 ? MAX_ZSTD_SHIFT : ZSTD_SHIFT;
}

static size_t
page_count(const Text *text)
{
	assert(text->size > 0);
	return ((text->size - 1) >> page_shift_for(text)) + 1;
}

/* One serves the whole process, for the reason given in decode_zstd.c. */
static ZSTD_CCtx *
compression_context(void)
{
	static ZSTD_CCtx *context;

	if (context == NULL)
		context = ZSTD_createCCtx();
	if (context == NULL)
		host_out_of_memory();
	return context;
}

/* Appends a frame to the compressed bytes, and returns the size of its text, or zero on failure. */
static size_t
compress_page(Encoder *encoder, const Text *text, size_t page)
{
	int shift = page_shift_for(text);
	size_t len = min_u64(text->size - (page << shift), (size_t) 1 << shift);
	size_t room = ZSTD_compressBound(len);
	size_t size;

	host_check_interrupts();
	size = ZSTD_compressCCtx(compression_context(), buffer_extend(&encoder->compressed, room), room,
							 text->data + (page << shift), len, ZSTD_LEVEL);
	if (ZSTD_isError(size))
		return 0;
	encoder->compressed.len -= room - size;
	return len;
}

static double
estimate_zstd(Encoder *encoder, const Text *text)
{
	size_t pages = page_count(text);
	size_t samples = min_u64(pages, SAMPLE_PAGES);
	size_t len = 0;

	encoder->compressed.len = 0;
	for (size_t i = 0; i < samples; i++)
		len += compress_page(encoder, text, (2 * i + 1) * pages / (2 * samples));
	return len > 0 ? (double) encoder->compressed.len / len * text->size : text->size;
}

/* Writes nothing if zstd fails, since the text can always be stored as it is. */
static void
put_zstd(Encoder *encoder, Draft *draft, const Text *text)
{
	size_t pages = page_count(text);
	int64_t *ends = buffer_scratch(&encoder->code_lengths, pages * sizeof(int64_t));

	encoder->compressed.len = 0;
	for (size_t page = 0; page < pages; page++)
	{
		if (compress_page(encoder, text, page) == 0)
			return;
		ends[page] = encoder->compressed.len;
	}
	draft_put_byte(draft, STRINGS_ZSTD);
	buffer_put_varint(&draft->head, text->size);
	draft_put_byte(draft, page_shift_for(text));
	buffer_put_varint(&draft->head, encoder->compressed.len);
	put_frame(draft, ends, pages);
	put_lengths(encoder, draft, text->lengths, text->count);
	buffer_append(&draft->body, encoder->compressed.data, encoder->compressed.len);
}

/* Writes the text in place of whatever the draft has gained since start, and returns its size. */
static size_t
replace_strings(Encoder *encoder, const StringsMemo *memo, StringsKind kind, Draft *draft,
				const Draft *start, const Text *text)
{
	draft->head.len = start->head.len;
	draft->body.len = start->body.len;
	if (kind == STRINGS_SYMBOLS)
		put_symbols(encoder, draft, text, memo->table);
	else if (kind == STRINGS_ZSTD)
		put_zstd(encoder, draft, text);
	if (draft->head.len == start->head.len)
		put_plain(encoder, draft, text);
	return draft_size(draft) - draft_size(start);
}

/* Chooses afresh, and writes the text that way. */
static void
choose_encoding(Encoder *encoder, StringsMemo *memo, Draft *draft, const Draft *start,
				const Text *text)
{
	size_t lengths_size = framed_size(text->lengths, text->count);
	double best = text->size + lengths_size;
	double zstd = estimate_zstd(encoder, text) + lengths_size;

	/* Where zstd finds next to nothing, symbols will not either. */
	memo->kind = STRINGS_PLAIN;
	if (zstd < best * SYMBOLS_MARGIN && text->size <= HUGE_TEXT_BYTES)
	{
		size_t size;

		if (encoder->trainer == NULL)
			encoder->trainer = trainer_create(encoder->arena);
		if (memo->table == NULL)
			memo->table = host_alloc(memo->arena, sizeof(SymbolTable));
		symbols_train(encoder->trainer, text, memo->table);
		size = replace_strings(encoder, memo, STRINGS_SYMBOLS, draft, start, text);
		if (size < best * SYMBOLS_MARGIN)
		{
			memo->kind = STRINGS_SYMBOLS;
			best = size;
		}
	}
	if (zstd < best * ZSTD_MARGIN)
		memo->kind = STRINGS_ZSTD;
	if (memo->kind != STRINGS_SYMBOLS)
		best = replace_strings(encoder, memo, memo->kind, draft, start, text);

	memo->ratio = best / text->size;
	memo->age = 0;
	memo->chunks_left = memo->kind == STRINGS_PLAIN ? CHUNKS_PER_PLAIN_CHOICE : CHUNKS_PER_CHOICE;
}

static Text
gather_text(Encoder *encoder, const Bytes *values, uint32_t count)
{
	int64_t *lengths = buffer_scratch(&encoder->lengths, count * sizeof(int64_t));
	Text text = {.data = "", .lengths = lengths, .count = count};

	for (size_t i = 0; i < count; i++)
	{
		if (text.size == 0 && values[i].len > 0)
			text.data = values[i].data;
		lengths[i] = values[i].len;
		text.size += values[i].len;
	}
	return text;
}

void
put_strings(Encoder *encoder, StringsMemo *memo, Draft *draft, const Bytes *values, uint32_t count)
{
	Text text = gather_text(encoder, values, count);
	Draft start = *draft; /* only for its lengths */

	assert(count > 0);

	if (text.size < MIN_COMPRESSED_TEXT)
	{
		put_plain(encoder, draft, &text);
		return;
	}

	if (memo->chunks_left > 0 && text.size <= HUGE_TEXT_BYTES)
	{
		size_t size = replace_strings(encoder, memo, memo->kind, draft, &start, &text);

		memo->chunks_left--;
		memo->age++;
		if (memo->kind == STRINGS_PLAIN)
			return;
		if (size <= memo->ratio * DRIFT * text.size || memo->age <= memo->grace_chunks)
		{
			if (size > text.size + framed_size(text.lengths, count))
				replace_strings(encoder, memo, STRINGS_PLAIN, draft, &start, &text);
			return;
		}
		memo->grace_chunks = memo->age > 2 * MAX_GRACE_CHUNKS
								 ? 0
								 : min_u64(2 * memo->grace_chunks + 1, MAX_GRACE_CHUNKS);
	}
	choose_encoding(encoder, memo, draft, &start, &text);
}
