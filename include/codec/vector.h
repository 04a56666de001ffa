/*
 * vector.h
 *	  The in-memory form of some values of one column.
 *
 * Handling one Datum at a time costs a function call or more for each value.  So the
 * decoder, the filters and the aggregates pass vectors instead: arrays of values from
 * one column, over which a loop can run without calls.
 *
 * Every PostgreSQL type is held in one of four representations, called lanes: integer,
 * float, scaled decimal or byte string.  The first three are all arrays of int64_t, so
 * one loop serves many types.  The price is a conversion wherever a Datum is needed,
 * which src/types does.
 *
 * A vector is flat if it holds a value for each row.  It is coded if it holds a
 * dictionary of the distinct values (its entries) and, for each row, the index of an
 * entry (its code).  A condition on a coded vector need only be tested once for each
 * entry.
 *
 * A vector does not own its arrays.  The function that returns one says how long they
 * stay valid.
 */
#ifndef ZONED_VECTOR_H
#define ZONED_VECTOR_H

#include <assert.h>

#include "format/buffer.h"

/* The most rows that a scan handles at once, and the default number of rows in a chunk. */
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

/* The representation of a vector's values.  These numbers are stored in files. */
typedef enum Lane
{
	LANE_INT = 0,
	LANE_FLOAT = 1,	  /* in ints, as keys; see float_to_key() */
	LANE_DECIMAL = 2, /* in ints, multiplied by 10^scale */
	LANE_BYTES = 3
} Lane;

#define MAX_DECIMAL_SCALE 18

typedef struct Bytes
{
	const char *data;
	size_t len;
} Bytes;

/*
 * A flat vector sets ints or bytes.  A coded one sets codes and dictionary, which is a flat
 * vector without nulls.  A null row still holds a value that is safe to read (zero, an empty
 * string or a valid code), so loops need not test for nulls.
 */
typedef struct Vector
{
	uint32_t count;
	Lane lane;
	int scale;
	bool contiguous;	   /* the strings lie back to back in row order, followed by BUFFER_SLACK */
	bool uses_every_entry; /* coded, and known to use every entry of its dictionary */
	const uint64_t *nulls; /* a set bit is a null; may be NULL if there are none */
	const int64_t *ints;
	const Bytes *bytes;
	const uint8_t *row_scales; /* of computed decimals, if some display fewer digits than "scale" */
	const uint32_t *codes;
	const struct Vector *dictionary;
	Source *source; /* the file to name if a value is invalid; the codecs do not set it */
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

/* The digits that a decimal displays after its point. */
static inline int
row_scale(const Vector *vector, uint32_t row)
{
	return vector->row_scales != NULL ? vector->row_scales[row] : vector->scale;
}

static inline Bytes
vector_bytes(const Vector *vector, uint32_t row)
{
	return vector->codes ? vector->dictionary->bytes[vector->codes[row]] : vector->bytes[row];
}

/* Returns some consecutive rows of a flat vector without copying.  They must not be null. */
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

/* All the strings of a contiguous vector, which must not be empty. */
static inline Bytes
contiguous_text(const Vector *vector)
{
	Bytes last = vector->bytes[vector->count - 1];

	assert(vector->contiguous);
	return (Bytes){vector->bytes[0].data, last.data + last.len - vector->bytes[0].data};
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

/* Is the text all ASCII, with no zero byte?  Such text is valid in every server encoding. */
static inline bool
bytes_are_ascii(Bytes text)
{
	const uint64_t ones = UINT64_C(0x0101010101010101);
	uint64_t suspect = 0;

	/* A byte has its high bit set if it is not ASCII, or after subtracting one if it is zero. */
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
 * Floats are held as keys: integers that sort as PostgreSQL sorts the floats.  That lets the
 * integer kernels compare floats too.  Every NaN has the same key, which is above infinity's.
 *
 * The one exception is that -0.0 and 0.0 are equal but have the keys -1 and 0.  A comparison
 * must therefore match both of those keys or neither.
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

/* The rows to read from a chunk.  They all lie within BATCH_ROWS rows of start. */
typedef struct Selection
{
	uint32_t start;		  /* a row number within the chunk */
	uint32_t count;		  /* at least one */
	const uint16_t *rows; /* strictly ascending offsets from start; NULL means 0 to count - 1 */
	const uint64_t *bits; /* the same offsets as a bitmap, if that is at hand; else NULL */
} Selection;

/* For assertions: checks the rules stated above. */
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
