/*
 * encode_strings.c
 *	  Stores strings as plain text, with a symbol table, or in zstd pages.
 *
 * Plain text is the fastest to read.  A symbol table (see symbols.h) compresses text
 * and still lets each string be read alone. zstd often compresses more, but reading one
 * string means decompressing a whole zstd page (see decode_zstd.c).  So a slower form
 * is chosen only if it saves a clear margin.
 *
 * Choosing means training a symbol table and trying zstd, which takes many times longer
 * than encoding.  A column therefore keeps its choice and its table for later chunks,
 * until they compress worse than they did at first or a set number of chunks has
 * passed.
 */
#include <zstd.h>

#include "codec/encoder.h"

/* Less text than this is stored plain: the overhead of compressing would outweigh the gain. */
#define MIN_COMPRESSED_TEXT THRESHOLD("min_compressed_text", 512)

#define ZSTD_LEVEL 3

/* Fetching a row decompresses its zstd page, and 16 kB takes about ten microseconds. */
#define ZSTD_SHIFT 14

/* How many zstd pages are compressed to estimate the size of them all. */
#define SAMPLE_PAGES 4

/* Symbols must save an eighth over plain text, and zstd a quarter over either. */
#define SYMBOLS_MARGIN 0.875
#define ZSTD_MARGIN 0.75

/* If the compression ratio gets worse by this factor, the data has changed: choose again. */
#define DRIFT 1.1

/*
 * Choose again after so many chunks in any case, since a better encoding may have become
 * possible.
 */
#define CHUNKS_PER_CHOICE THRESHOLD("chunks_per_choice", 256)
#define CHUNKS_PER_PLAIN_CHOICE THRESHOLD("chunks_per_plain_choice", 16)

/*
 * If a column's ratio keeps swinging, each new choice is kept for longer, up to this many
 * chunks.  Otherwise it would train a symbol table for every chunk.
 */
#define MAX_GRACE_CHUNKS THRESHOLD("max_grace_chunks", 16)

/* Writes the strings' lengths, and then the checkpoints if any are needed. */
static void
put_lengths(Encoder *encoder, Draft *draft, const int64_t *lengths, uint32_t count)
{
	uint32_t checkpoints = (count - 1) / CHECKPOINT_STRINGS;
	int64_t *offsets;
	int64_t offset = 0;

	/*
	 * Equal lengths must be a packed frame of width zero, which tells the reader that no
	 * checkpoints follow.
	 */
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

/* Values that would span several zstd pages anyway get larger pages, which compress better. */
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

/* The process shares one context, for the reason given in decode_zstd.c. */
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

/*
 * Compresses one zstd page onto the end of encoder->compressed.  Returns the size of the page's
 * text, or zero on failure.
 */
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

/*
 * Cuts the draft back to its length at start, writes the text in the given form (or plain, if
 * zstd fails), and returns the number of bytes written.
 */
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

/* Chooses an encoding, records it in the memo, and writes the text with it. */
static void
choose_encoding(Encoder *encoder, StringsMemo *memo, Draft *draft, const Draft *start,
				const Text *text)
{
	size_t lengths_size = framed_size(text->lengths, text->count);
	double best = text->size + lengths_size;
	double zstd = estimate_zstd(encoder, text) + lengths_size;

	/* If zstd saves next to nothing, neither will symbols, so do not train a table. */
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
