/*
 * encodings.h
 *	  Constants and helpers that the encoder and the decoder must agree on.
 *
 * Every sequence of integers in a chunk (values, dictionary codes, string lengths) is
 * stored as a stream.  The simplest stream is a frame: bit-packed distances from a base
 * or a line, as described at Frame.  The other kinds of stream are built from frames
 * and from other streams.
 *
 * Files depend on these numbers, so they cannot change.  The grammar is in
 * docs/encodings.md.
 */
#ifndef ZONED_ENCODINGS_H
#define ZONED_ENCODINGS_H

#include "codec/kernels.h"

typedef enum StreamKind
{
	STREAM_PACKED = 0,		   /* a frame without a slope */
	STREAM_LINE = 1,		   /* a frame with a slope */
	STREAM_RUN_LENGTH = 2,	   /* the end and value of each repeat (a stretch of equal values) */
	STREAM_PATCHED = 3,		   /* an inner stream, and patches that replace some of its values */
	STREAM_DECIMAL = 4,		   /* floats, as integers to be divided by a power of ten */
	STREAM_DECIMAL_SINGLE = 5, /* the same, rounded to 32-bit floats */
	STREAM_SINGLE = 6		   /* the bits of 32-bit floats */
} StreamKind;

typedef enum StringsKind
{
	STRINGS_PLAIN = 0,
	STRINGS_SYMBOLS = 1,
	STRINGS_ZSTD = 2
} StringsKind;

/*
 * The most streams in a chunk, which limits the parser's recursion.  The encoder uses at most
 * 16.
 */
#define MAX_STREAMS 24

/*
 * A null bitmap stores a running count of non-null values every so many rows, so that a reader
 * need not count from the start.  A chunk of the default length needs no such counts.
 */
#define RANK_ROWS 8192

/*
 * The offset of one string in so many is stored, as a checkpoint.  Any other string is found by
 * adding up the lengths since the checkpoint before it.
 */
#define CHECKPOINT_STRINGS 64

/* Powers of ten up to this one are exact both as doubles and as 64-bit integers. */
#define MAX_EXPONENT 18

/*
 * The integers of a decimal stream stay within this limit, so that they can be converted to
 * doubles without a conversion instruction.  See digits_to_float().
 */
#define DIGITS_LIMIT (INT64_C(1) << 51)

/* A symbol fits one 256-bit register.  The code SYMBOL_ESCAPE precedes a literal byte. */
#define MAX_SYMBOL_BYTES 32
#define MAX_SYMBOLS 255
#define SYMBOL_ESCAPE 255

/* A zstd page holds 2^shift bytes of text.  The upper limit is zstd's own block size. */
#define MIN_ZSTD_SHIFT 10
#define MAX_ZSTD_SHIFT 17

static inline uint64_t
packed_size(uint64_t count, int width)
{
	return (count * width + 7) / 8;
}

/* How far a frame's line has risen at position i, in steps. */
static inline uint64_t
frame_trend(const Frame *frame, uint32_t i)
{
	return i * frame->slope + (((uint64_t) i * frame->fraction) >> 32);
}

static inline bool
frame_is_level(const Frame *frame)
{
	return frame->slope == 0 && frame->fraction == 0;
}

/* Returns the field of 1 to 64 bits that starts at a bit offset.  Reads up to nine bytes. */
static inline uint64_t
load_field(const char *data, uint64_t bit, int width)
{
	uint64_t field = load_u64(data + bit / 8) >> (bit % 8);

	if (width + bit % 8 > 64)
		field |= (uint64_t) (uint8_t) data[bit / 8 + 8] << (64 - bit % 8);
	return field & (UINT64_MAX >> (64 - width));
}

static inline double
power_of_ten(int exponent)
{
	int64_t power = 1;

	assert(exponent >= 0 && exponent <= MAX_EXPONENT);

	while (exponent-- > 0)
		power *= 10;
	return power;
}

#endif
