/*
 * decode_zstd.c
 *	  Reads parts of a text that is cut into equal pages, each a zstd frame.
 */
#include <zstd.h>

#include "codec/decoder.h"

/* Magic, frame header, block header and one byte to repeat. */
#define MIN_FRAME_BYTES 10

void
parse_zstd(Decoder *decoder)
{
	Strings *strings = &decoder->strings;
	uint32_t pages;

	if (strings->size == 0)
		corrupt(decoder->source, "A chunk has compressed pages but no text.");
	strings->page_shift = parse_number(decoder, MIN_ZSTD_SHIFT, MAX_ZSTD_SHIFT, "page size");
	pages = ((strings->size - 1) >> strings->page_shift) + 1;

	/* This ties the memory that the text can claim to the bytes that are really there. */
	strings->compressed_size = parse_number(decoder, (uint64_t) pages * MIN_FRAME_BYTES,
											decoder->segment->extent.length, "compressed size");
	strings->page_ends = parse_frame(decoder, pages);
	strings->page_held = -1;
}

/* Loads the frames of pages first to last. */
static Bytes
load_frames(Decoder *decoder, uint32_t first, uint32_t last)
{
	const Strings *strings = &decoder->strings;
	uint64_t start = first > 0 ? stream_value(decoder, strings->page_ends, first - 1) : 0;
	uint64_t end = stream_value(decoder, strings->page_ends, last);

	if (start >= end || end > strings->compressed_size)
		corrupt(decoder->source, "The compressed pages of a chunk are out of order.");
	return (Bytes){body_bytes(decoder, strings->body + start, end - start), end - start};
}

/*
 * The library's stable interface allocates contexts with malloc(), where an error would lose
 * them.  A context keeps nothing from one frame to the next, so one serves the whole process.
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
inflate_page(Decoder *decoder, uint32_t page, char *out, size_t len)
{
	Bytes frame = load_frames(decoder, page, page);

	host_check_interrupts();

	/* The library would also take frames of its older formats, if it was built with them. */
	if (frame.len < MIN_FRAME_BYTES || load_u32(frame.data) != ZSTD_MAGICNUMBER ||
		ZSTD_decompressDCtx(decompression_context(), out, len, frame.data, frame.len) != len)
		corrupt(decoder->source, "A compressed page of a chunk does not decompress.");
}

static void
inflate_span(Decoder *decoder, Span span, char *out)
{
	Strings *strings = &decoder->strings;
	uint32_t page_size = 1U << strings->page_shift;

	while (span.len > 0)
	{
		uint32_t page = span.start >> strings->page_shift;
		uint32_t skip = span.start & (page_size - 1);
		uint32_t page_len = min_u64(page_size, strings->size - (span.start - skip));
		uint32_t len = min_u64(span.len, page_len - skip);

		if (len == page_len)
			inflate_page(decoder, page, out, len);
		else
		{
			/* The rest of the page is likely to be wanted next. */
			if (strings->page_held != page)
			{
				strings->page_held = -1;
				inflate_page(decoder, page, buffer_scratch(&decoder->page, page_len), page_len);
				strings->page_held = page;
			}
			memcpy(out, decoder->page.data + skip, len);
		}
		out += len;
		span.start += len;
		span.len -= len;
	}
}

/* Writes the text of ascending spans back to back. */
void
inflate_spans(Decoder *decoder, const Span *spans, uint32_t count, char *out)
{
	int shift = decoder->strings.page_shift;
	uint32_t start = spans[0].start;
	uint32_t end = spans[count - 1].start + spans[count - 1].len;

	if (start < end && (count == 1 || (end - start) >> shift < count / 2))
		load_frames(decoder, start >> shift, (end - 1) >> shift);
	for (size_t i = 0; i < count; out += spans[i++].len)
		inflate_span(decoder, spans[i], out);
}
