/*
 * decode_zstd.c
 *	  Reads parts of a chunk's text that was compressed with zstd.
 *
 * zstd compresses some text far better than a symbol table does, but it can only
 * decompress from the start.  So the text is cut into pieces of equal size, called zstd
 * pages, and each is compressed on its own.  Reading a string decompresses only the
 * zstd pages that it touches.  These have nothing to do with the checksummed pages of a
 * segment.
 */
#include <zstd.h>

#include "codec/decoder.h"

/* The smallest compressed page: zstd's magic number, two headers and one byte of data. */
#define MIN_ZSTD_FRAME_BYTES 10

void
parse_zstd(Decoder *decoder)
{
	Strings *strings = &decoder->strings;
	uint32_t pages;

	if (strings->size == 0)
		corrupt(decoder->source, "A chunk has compressed pages but no text.");
	strings->page_shift = parse_number(decoder, MIN_ZSTD_SHIFT, MAX_ZSTD_SHIFT, "page size");
	pages = ((strings->size - 1) >> strings->page_shift) + 1;

	/* The lower limit keeps a tiny damaged chunk from claiming a huge text to allocate for. */
	strings->compressed_size = parse_number(decoder, (uint64_t) pages * MIN_ZSTD_FRAME_BYTES,
											decoder->segment->extent.length, "compressed size");
	strings->page_ends = parse_frame(decoder, pages);
	strings->cached_page = -1;
}

/* Loads the compressed bytes of the zstd pages from first to last, inclusive. */
static Bytes
load_compressed_pages(Decoder *decoder, uint32_t first, uint32_t last)
{
	const Strings *strings = &decoder->strings;
	uint64_t start = first > 0 ? stream_value(decoder, strings->page_ends, first - 1) : 0;
	uint64_t end = stream_value(decoder, strings->page_ends, last);

	if (start >= end || end > strings->compressed_size)
		corrupt(decoder->source, "The compressed pages of a chunk are out of order.");
	return (Bytes){body_bytes(decoder, strings->body + start, end - start), end - start};
}

/*
 * zstd's stable interface allocates contexts with malloc(), so an error would leak one that
 * belonged to a decoder.  A context keeps no state between pages, so the process shares one.
 */
static ZSTD_DCtx *
decompression_context(void)
{
	static ZSTD_DCtx *context;

	if (context == NULL)
		context = ZSTD_createDCtx();
	if (context == NULL)
		host_out_of_memory();
	return context;
}

static void
decompress_page(Decoder *decoder, uint32_t page, char *out, size_t len)
{
	Bytes compressed = load_compressed_pages(decoder, page, page);

	host_check_interrupts();

	/* Check the magic number here, because some builds of zstd also accept its legacy formats. */
	if (compressed.len < MIN_ZSTD_FRAME_BYTES || load_u32(compressed.data) != ZSTD_MAGICNUMBER ||
		ZSTD_decompressDCtx(decompression_context(), out, len, compressed.data, compressed.len) !=
			len)
		corrupt(decoder->source, "A compressed page of a chunk does not decompress.");
}

static void
decompress_range(Decoder *decoder, TextRange range, char *out)
{
	Strings *strings = &decoder->strings;
	uint32_t page_size = 1U << strings->page_shift;

	while (range.len > 0)
	{
		uint32_t page = range.start >> strings->page_shift;
		uint32_t skip = range.start & (page_size - 1);
		uint32_t page_len = min_u64(page_size, strings->size - (range.start - skip));
		uint32_t len = min_u64(range.len, page_len - skip);

		if (len == page_len)
			decompress_page(decoder, page, out, len);
		else
		{
			/* Keep the page, since the rest of it is likely to be wanted next. */
			if (strings->cached_page != page)
			{
				strings->cached_page = -1;
				decompress_page(decoder, page, buffer_scratch(&decoder->page, page_len), page_len);
				strings->cached_page = page;
			}
			memcpy(out, decoder->page.data + skip, len);
		}
		out += len;
		range.start += len;
		range.len -= len;
	}
}

/* Writes the text of some ranges, which must be in ascending order, back to back into out. */
void
decompress_ranges(Decoder *decoder, const TextRange *ranges, uint32_t count, char *out)
{
	int shift = decoder->strings.page_shift;
	uint32_t start = ranges[0].start;
	uint32_t end = ranges[count - 1].start + ranges[count - 1].len;

	assert(decoder->strings.kind == STRINGS_ZSTD);
	assert(start <= end && end <= decoder->strings.size);

	/* If most of the pages in between will be needed, load them all in one read. */
	if (start < end && (count == 1 || (end - start) >> shift < count / 2))
		load_compressed_pages(decoder, start >> shift, (end - 1) >> shift);
	for (size_t i = 0; i < count; out += ranges[i++].len)
		decompress_range(decoder, ranges[i], out);
}
