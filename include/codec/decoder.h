/*
 * decoder.h
 *	  What the parts of the decoder share.  Private to src/codec.
 *
 * A stored chunk is a header followed by bodies.  The header describes each part of the
 * chunk (the null bitmap, the streams, the strings), and a body is the bulk data of one
 * part.  Opening a chunk parses the header into the structs below; bodies are read only
 * when values are asked for.
 *
 * Nulls are not stored among the values.  A "row" counts nulls, and a "position" does
 * not: it is an index into what is stored.
 */
#ifndef ZONED_DECODER_H
#define ZONED_DECODER_H

#include "codec/chunk.h"
#include "codec/encodings.h"
#include "format/limits.h"

/*
 * A parsed stream: a sequence of integers, any of which can be read alone.  The comments say
 * which kinds use each field.
 */
typedef struct Stream
{
	StreamKind kind;
	uint32_t count;
	Frame frame;					/* packed, line */
	uint64_t body;					/* packed, line */
	double power;					/* decimal */
	const struct Stream *positions; /* run-length: where repeats end; patched: what to replace */
	const struct Stream *values;	/* run-length, patched */
	const struct Stream *inner;		/* patched, decimal, single */
	bool needs_search;				/* reading one value takes a binary search */
} Stream;

/* The parsed description of a chunk's strings, or of its dictionary's. */
typedef struct Strings
{
	StringsKind kind;
	uint32_t size;			   /* the sum of the lengths */
	const Stream *lengths;	   /* of the codes if there are symbols, else of the text */
	const Stream *checkpoints; /* see CHECKPOINT_STRINGS; NULL if there are none */
	bool fixed_length;		   /* all lengths are the same */
	uint64_t body;

	/* For STRINGS_SYMBOLS. */
	uint32_t symbol_count;
	uint32_t symbol_bytes;
	uint64_t symbol_body;
	bool symbols_loaded;

	/* For STRINGS_ZSTD. */
	int page_shift;
	uint64_t compressed_size;
	const Stream *page_ends;
	int64_t cached_page; /* the zstd page in the decoder's page buffer, or -1 */
} Strings;

/* Which stored values to read: either a list, or count consecutive ones from first. */
typedef struct Positions
{
	uint32_t first;
	uint32_t count;
	const uint32_t *list; /* strictly ascending; NULL if they are consecutive */
} Positions;

/* For assertions: checks for one position or more, strictly ascending and all below limit. */
static inline bool
positions_are_valid(Positions positions, uint32_t limit)
{
	if (positions.count == 0)
		return false;
	if (positions.list == NULL)
		return (uint64_t) positions.first + positions.count <= limit;
	for (size_t i = 1; i < positions.count; i++)
		if (positions.list[i - 1] >= positions.list[i])
			return false;
	return positions.list[positions.count - 1] < limit;
}

/* The number of rows from a selection's start to its last row, inclusive. */
static inline uint32_t
covered_rows(const Selection *selection)
{
	return selection->rows ? selection->rows[selection->count - 1] + 1 : selection->count;
}

/* A range of bytes in a chunk's text, or in its symbol codes if it uses symbols. */
typedef struct TextRange
{
	uint32_t start;
	uint32_t len;
} TextRange;

struct Decoder
{
	Arena *arena;
	Segment *segment;
	Source *source;

	/* body_size grows as the header is parsed; see claim_body(). */
	Cursor header;
	uint64_t body_size;
	uint64_t header_size;

	uint32_t count;
	Lane lane;
	int scale;
	uint32_t null_count;
	uint32_t dictionary_size;
	const Stream *codes;   /* NULL if the chunk is flat or constant */
	const Stream *numbers; /* the values or dictionary entries, if they are not strings */
	Strings strings;

	bool dictionary_loaded;
	size_t entries_size;
	Vector dictionary;
	Vector result;

	/* The arrays that dictionary and result point to. */
	ByteBuffer entries;
	ByteBuffer entry_text;
	ByteBuffer row_nulls;
	ByteBuffer row_values;
	ByteBuffer row_text;

	/* Working memory, allocated on first use. */
	ByteBuffer covered_nulls;
	ByteBuffer positions;
	ByteBuffer present;
	ByteBuffer present_codes;
	ByteBuffer wide_codes;
	ByteBuffer unpacked;
	ByteBuffer offsets;
	ByteBuffer page;

	/* The latest symbol table's index, and what it was made of.  No table has UINT32_MAX bytes. */
	SymbolIndex *symbols;
	ByteBuffer indexed_lengths;
	uint32_t indexed_bytes;

	int stream_count;
	Stream streams[MAX_STREAMS]; /* last, since it is left uninitialised */
};

/* Kernels write past the end of their output, so a stack array needs this many spare integers. */
#define SLACK_INTS (BUFFER_SLACK / sizeof(int64_t))

/*
 * Like buffer_scratch(), but aligned to a cache line, since a SIMD store that straddles two
 * lines costs as much as two stores.
 */
static inline void *
aligned_scratch(ByteBuffer *buffer, size_t size)
{
	char *data = buffer_scratch(buffer, size + 63);

	return data + (-(uintptr_t) data & 63);
}

/*
 * Reserves the next size bytes of body for the part being parsed, and returns their offset from
 * the end of the header.  Bodies are stored in the order in which the header describes them.
 */
static inline uint64_t
claim_body(Decoder *decoder, uint64_t size)
{
	decoder->body_size += size;
	return decoder->body_size - size;
}

static inline const char *
body_bytes(Decoder *decoder, uint64_t start, uint64_t len)
{
	return segment_bytes(decoder->segment, decoder->header_size + start, len);
}

/*
 * Should count scattered values be loaded in one read, along with the unwanted bytes between
 * them?  That beats separate reads if the gaps average no more than a page.
 */
static inline bool
worth_one_read(uint64_t unwanted_bytes, uint32_t count)
{
	return unwanted_bytes <= (uint64_t) (count - 1) * PAGE_BYTES;
}

/* Only the start of the header is loaded at first, and the rest if we come near its end. */
static inline uint64_t
header_varint(Decoder *decoder)
{
	if (decoder->header.end - decoder->header.next < MAX_VARINT_BYTES)
	{
		uint64_t len = min_u64(decoder->segment->extent.length, PAGE_BYTES);

		decoder->header.end = segment_bytes(decoder->segment, 0, len) + len;
	}
	return cursor_varint(&decoder->header);
}

/* Reads a number from the header, and checks its range.  "what" names it in the error. */
static inline uint64_t
parse_number(Decoder *decoder, uint64_t least, uint64_t most, const char *what)
{
	uint64_t number = header_varint(decoder);

	if (number < least || number > most)
		corrupt(decoder->source, "The %s in a chunk's header is out of range.", what);
	return number;
}

static inline void
check_text_size(Decoder *decoder, uint64_t size)
{
	if (size > MAX_VECTOR_BYTES)
		corrupt(decoder->source, "The strings of a chunk are larger than the format allows.");
}

/* decode_ints.c.  The positions asked for must lie within the stream. */
extern const Stream *parse_stream(Decoder *decoder, uint32_t count);
extern const Stream *parse_frame(Decoder *decoder, uint32_t count);
extern int64_t stream_value(Decoder *decoder, const Stream *stream, uint32_t position);
extern void stream_range(Decoder *decoder, const Stream *stream, uint32_t first, uint32_t count,
						 int64_t *out);
extern void stream_read(Decoder *decoder, const Stream *stream, Positions positions, int64_t *out);
extern void stream_prefetch(Decoder *decoder, const Stream *stream, Positions positions);
extern void read_codes(Decoder *decoder, Positions positions, uint32_t *codes);

/* decode_nulls.c */
extern void parse_nulls(Decoder *decoder);
extern Positions select_positions(Decoder *decoder, const Selection *selection,
								  const uint64_t **nulls);
extern void spread_strings(const Bytes *values, const uint64_t *nulls, uint32_t count, Bytes *out);

/* decode_gaps.c */
extern bool has_few_gaps(const Selection *selection, bool of_strings);
extern void close_gaps(Decoder *decoder, const Selection *selection, Vector *vector);

/* decode_strings.c */
extern void parse_strings(Decoder *decoder, uint32_t count);
extern bool read_strings(Decoder *decoder, Positions positions, ByteBuffer *text, Bytes *out);

/* decode_symbols.c.  The caller has already read the symbol codes from the segment. */
extern void parse_symbols(Decoder *decoder);
extern void expand_range(Decoder *decoder, const char *codes, const uint32_t *offsets,
						 uint32_t count, ByteBuffer *text, Bytes *out);
extern void expand_each(Decoder *decoder, Bytes *values, uint32_t count, ByteBuffer *text);

/* decode_zstd.c */
extern void parse_zstd(Decoder *decoder);
extern void decompress_ranges(Decoder *decoder, const TextRange *ranges, uint32_t count, char *out);

#endif
