/*
 * vector.h
 *	  Values of one column, side by side.
 */
#ifndef ZONED_VECTOR_H
#define ZONED_VECTOR_H

#include <assert.h>

#include "format/buffer.h"

/* Most rows that a scan handles at once, and the default length of a chunk. */
#define BATCH_ROWS 8192

/* Bitmaps are arrays of uint64_t, lowest bit first.  Bits past the last row are zero. */
#define BITMAP_WORDS(bits) (((size_t) (bits) + 63) / 64)
#define BATCH_WORDS BITMAP_WORDS(BATCH_ROWS)

static inline bool
bit_test(const uint64_t *bits, size_t i)
{
	return (bits[i / 64] >> (i % 64)) & 1;
}

static inline void
bit_set(uint64_t *bits, size_t i)
{
	bits[i / 64] |= UINT64_C(1) << (i % 64);
}

/* Clears the bits of the last word that lie past count. */
static inline void
bitmap_trim(uint64_t *bits, size_t count)
{
	if (count % 64 != 0)
		bits[count / 64] &= (UINT64_C(1) << (count % 64)) - 1;
}

/* How values are held.  These numbers are stored in files. */
typedef enum Lane
{
	LANE_INT = 0,
	LANE_FLOAT = 1,	  /* in ints, as float_to_key() gives them */
	LANE_DECIMAL = 2, /* in ints, times ten to the vector's scale */
	LANE_BYTES = 3
} Lane;

#define MAX_DECIMAL_SCALE 18

typedef struct Bytes
{
	const char *data;
	size_t len;
} Bytes;

/*
 * A flat vector has ints or bytes.  A coded one has codes, which index a flat
 * dictionary without nulls.  At a null row lies some harmless value: zero,
 * an empty string or a code within the dictionary.
 */
typedef struct Vector
{
	uint32_t count;
	Lane lane;
	int scale;
	const uint64_t *nulls; /* a set bit is a null; may be NULL if there are none */
	const int64_t *ints;
	const Bytes *bytes;
	bool adjoining; /* the bytes lie back to back in row order, with BUFFER_SLACK after them */
	const uint32_t *codes;
	const struct Vector *dictionary;
	bool uses_every_entry;
	Source *source; /* the file to blame for an invalid value; set by the layers above */
} Vector;

static inline bool
vector_is_null(const Vector *vector, uint32_t row)
{
	return vector->nulls != NULL && bit_test(vector->nulls, row);
}

static inline int64_t
vector_int(const Vector *vector, uint32_t row)
{
	return vector->codes ? vector->dictionary->ints[vector->codes[row]] : vector->ints[row];
}

static inline Bytes
vector_bytes(const Vector *vector, uint32_t row)
{
	return vector->codes ? vector->dictionary->bytes[vector->codes[row]] : vector->bytes[row];
}

/* A view of some adjoining rows of a flat vector, none of them null. */
static inline Vector
vector_view(const Vector *flat, uint32_t start, uint32_t count)
{
	assert(flat->codes == NULL);
	assert((uint64_t) start + count <= flat->count);
	return (Vector){.count = count,
					.lane = flat->lane,
					.scale = flat->scale,
					.ints = flat->lane == LANE_BYTES ? NULL : flat->ints + start,
					.bytes = flat->lane == LANE_BYTES ? flat->bytes + start : NULL,
					.source = flat->source};
}

static inline int
bytes_compare(Bytes a, Bytes b)
{
	int order = memcmp(a.data, b.data, min_u64(a.len, b.len));

	return order != 0 ? order : (a.len > b.len) - (a.len < b.len);
}

static inline int
bytes_qsort_compare(const void *a, const void *b)
{
	return bytes_compare(*(const Bytes *) a, *(const Bytes *) b);
}

static inline bool
bytes_equal(Bytes a, Bytes b)
{
	return a.len == b.len && memcmp(a.data, b.data, a.len) == 0;
}

static inline bool
bytes_start_with(Bytes value, Bytes prefix)
{
	return value.len >= prefix.len && memcmp(value.data, prefix.data, prefix.len) == 0;
}

/* ASCII without a zero, which is valid text in every server encoding. */
static inline bool
bytes_are_plain(Bytes text)
{
	const uint64_t ones = UINT64_C(0x0101010101010101);
	uint64_t suspect = 0;

	/* Taking one from a zero sets its high bit. */
	for (size_t i = 0; text.len < 8 && i < text.len; i++)
		suspect |= (uint8_t) text.data[i] | ((uint8_t) text.data[i] - 1U);
	for (size_t i = 0; text.len >= 8 && i < text.len; i += 8)
	{
		uint64_t word = load_u64(text.data + min_u64(i, text.len - 8));

		suspect |= word | (word - ones);
	}
	return (suspect & ones << 7) == 0;
}

/*
 * A float's key is an integer that sorts as PostgreSQL sorts the float, so one
 * set of kernels serves both.  Every NaN becomes one key, above infinity.
 * Negative zero is -1 and zero is 0: a comparison must take both or neither.
 */
#define FLOAT_KEY_NAN INT64_C(0x7ff8000000000000)

static inline int64_t
float_to_key(double value)
{
	int64_t bits;

	memcpy(&bits, &value, sizeof(bits));
	return value != value ? FLOAT_KEY_NAN : bits ^ ((bits >> 63) & INT64_MAX);
}

static inline double
key_to_float(int64_t key)
{
	double value;

	key ^= (key >> 63) & INT64_MAX;
	memcpy(&value, &key, sizeof(value));
	return value;
}

/* Some of the rows in a span of at most BATCH_ROWS rows of a chunk. */
typedef struct Selection
{
	uint32_t start;		  /* within the chunk */
	uint32_t count;		  /* at least one */
	const uint16_t *rows; /* ascending, from start; NULL for count rows in a row */
} Selection;

/* For assertions. */
static inline bool
selection_is_valid(const Selection *selection)
{
	if (selection->count < 1 || selection->count > BATCH_ROWS)
		return false;
	if (selection->rows == NULL)
		return true;
	for (size_t i = 1; i < selection->count; i++)
		if (selection->rows[i - 1] >= selection->rows[i])
			return false;
	return selection->rows[selection->count - 1] < BATCH_ROWS;
}

#endif
