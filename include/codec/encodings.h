/*
 * encodings.h
 *	  The numbers that the stored form of a chunk is made of.
 *
 * None of them can change.  docs/encodings.md gives the grammar.
 */
#ifndef ZONED_ENCODINGS_H
#define ZONED_ENCODINGS_H

#include "codec/kernels.h"

typedef enum StreamKind
{
	STREAM_PACKED = 0,
	STREAM_LINE = 1,
	STREAM_RUN_LENGTH = 2,
	STREAM_PATCHED = 3,
	STREAM_DECIMAL = 4,
	STREAM_DECIMAL_SINGLE = 5,
	STREAM_SINGLE = 6
} StreamKind;

typedef enum StringsKind
{
	STRINGS_PLAIN = 0,
	STRINGS_SYMBOLS = 1,
	STRINGS_ZSTD = 2
} StringsKind;

/* Bounds the parser's recursion.  The encoder uses sixteen at most. */
#define MAX_STREAMS 24

/* Rows between running counts of values in a null bitmap, so a default chunk needs none. */
#define RANK_ROWS 8192

/* Strings between stored offsets.  Fetching one adds up this many lengths at most. */
#define CHECKPOINT_STRINGS 64

/* Powers of ten this far are exact both as doubles and as integers. */
#define MAX_EXPONENT 18

/* Digits within this limit become doubles by addition, which every vector unit has. */
#define DIGITS_LIMIT (INT64_C(1) << 51)

/* A symbol is copied as one 256-bit register. */
#define MAX_SYMBOL_BYTES 32
#define MAX_SYMBOLS 255
#define SYMBOL_ESCAPE 255

/* The text of a zstd page is a power of two bytes, up to zstd's own block. */
#define MIN_ZSTD_SHIFT 10
#define MAX_ZSTD_SHIFT 17

static inline uint64_t
packed_size(uint64_t count, int width)
{
	return (count * width + 7) / 8;
}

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

/* The field of 1 to 64 bits at a bit offset.  Reads up to nine bytes. */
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
