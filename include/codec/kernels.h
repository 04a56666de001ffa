/*
 * kernels.h
 *	  The inner loops of scans and codecs, in one version for each instruction set.
 *
 * A scan spends most of its time in a few simple loops over arrays, called kernels.
 * They are much faster with SIMD instructions, but one binary must run on any
 * processor.  So each kernel is compiled three times (portable, AVX2 and AVX-512), and
 * callers reach the chosen set through a table of function pointers.  The indirect call
 * is paid once for each array, not for each value.  Every set gives the same results,
 * bit for bit.
 *
 * Kernels work in whole registers, to avoid a slow loop for the last few values.  They
 * may therefore read up to BUFFER_SLACK bytes past the end of an input, and write as
 * far past the end of an output.  The exception is an output bitmap, of which exactly
 * BITMAP_WORDS(count) words are written.
 */
#ifndef ZONED_KERNELS_H
#define ZONED_KERNELS_H

#include "codec/vector.h"

/*
 * The parameters of frame-of-reference encoding, which stores each integer as a small
 * bit-packed field: its distance from a base or, if there is a slope, from a straight line.
 * Value i is
 *
 *     base + step * (field[i] + i * slope + (i * fraction >> 32)), modulo 2^64.
 */
typedef struct Frame
{
	uint64_t base;
	uint64_t step;	   /* a common divisor of the distances between values */
	uint64_t slope;	   /* the whole part of the line's slope */
	uint32_t fraction; /* the rest of the slope, in units of 2^-32 */
	int width;		   /* of a field, in bits */
} Frame;

/* A symbol table (see symbols.h) in the form that decoding needs. */
typedef struct SymbolIndex
{
	const char *text;
	uint32_t entries[256]; /* offset in text << 8 | length; zero if the code is no symbol */
} SymbolIndex;

typedef struct Kernels
{
	const char *name;

	/* Sets the bit of each value from low to high inclusive.  Requires low <= high. */
	void (*match_range)(const int64_t *values, uint32_t count, int64_t low, int64_t high,
						uint64_t *bits);

	/*
	 * Compares each range from min to max with the one from low to high.  Clears some of its flags
	 * if it lies outside that, and others if it lies inside.
	 */
	void (*compare_bounds)(const int64_t *min, const int64_t *max, size_t count, int64_t low,
						   int64_t high, uint8_t if_outside, uint8_t if_inside, uint8_t *flags);

	/* Sets the bit of each value that equals one of the keys.  Meant for short IN lists. */
	void (*match_any)(const int64_t *values, uint32_t count, const int64_t *keys, uint32_t nkeys,
					  uint64_t *bits);

	/* Sets the bit of each row whose dictionary entry has its bit set in entry_bits. */
	void (*match_codes)(const uint32_t *codes, uint32_t count, const uint64_t *entry_bits,
						uint32_t entries, uint64_t *bits);

	/* Returns the first occurrence of needle, which must not be empty, or NULL. */
	const char *(*find)(const char *text, size_t len, const char *needle, size_t needle_len);

	/* Lists the set bits among the first count <= BATCH_ROWS, and returns their number. */
	uint32_t (*bits_to_rows)(const uint64_t *bits, uint32_t count, uint16_t *rows);
	uint32_t (*count_bits)(const uint64_t *bits, uint32_t count);

	/* These need at least one value.  The caller must have removed any nulls. */
	void (*min_max)(const int64_t *values, uint32_t count, int64_t *min, int64_t *max);
	__int128 (*sum)(const int64_t *values, uint32_t count);
	double (*sum_floats)(const int64_t *keys, uint32_t count);

	/* The remaining kernels are used only by the encoder and the decoder. */

	/*
	 * Unpacks fields of 1 to 64 bits and adds base to each.  The first field starts skip bits
	 * (0 to 7) into data.
	 */
	void (*unpack)(const char *data, int skip, int width, uint32_t count, uint64_t base,
				   int64_t *values);

	/* Likewise for fields of 1 to MAX_CODE_WIDTH bits, with no base.  Returns the greatest. */
	uint32_t (*unpack_codes)(const char *data, int skip, int width, uint32_t count,
							 uint32_t *codes);

	/*
	 * Truncates values to 32-bit codes.  Returns the greatest value, taken as unsigned, so that
	 * the caller can check their range.
	 */
	uint64_t (*narrow)(const int64_t *values, uint32_t count, uint32_t *codes);

	/* Gives the dictionary entry of each code. */
	void (*look_up)(const int64_t *entries, const uint32_t *codes, uint32_t count, int64_t *values);

	/* Turns a frame's fields, numbered from first on, into its values, in place. */
	void (*apply_frame)(const Frame *frame, uint32_t first, uint32_t count, int64_t *values);

	/*
	 * Divides each integer by power, and replaces it by the float key of the quotient.  If
	 * single is true, the quotient is rounded to a 32-bit float first.
	 */
	void (*divide)(int64_t *values, uint32_t count, double power, bool single);

	/* Copies the values in order to the rows that are not null, and zeroes the null rows. */
	void (*spread)(const int64_t *values, const uint64_t *nulls, uint32_t count, int64_t *out);
	void (*spread_codes)(const uint32_t *codes, const uint64_t *nulls, uint32_t count,
						 uint32_t *out);

	/* Moves the values whose bits are set to the front, in order. */
	void (*keep)(int64_t *values, const uint64_t *bits, uint32_t count);
	void (*keep_codes)(uint32_t *codes, const uint64_t *bits, uint32_t count);

	/* Does the same to the bits of one word. */
	uint64_t (*keep_in_word)(uint64_t word, uint64_t bits);

	/*
	 * Finds where the listed rows' values are stored, given that nulls take no room.  For each
	 * row that is not null, appends to positions the number of non-null rows before it, plus
	 * first.  Also copies each listed row's null bit to row_nulls.  Returns the number of
	 * positions.
	 */
	uint32_t (*rank_rows)(const uint64_t *nulls, const uint16_t *rows, uint32_t count,
						  uint32_t first, uint64_t *row_nulls, uint32_t *positions);

	/*
	 * Expands symbol codes to text.  Returns the end of the text, or NULL if the codes are
	 * invalid.  If starts is not NULL, it gets the offset in out of each code's text, and then
	 * that of the end.
	 */
	char *(*expand_symbols)(const SymbolIndex *index, const uint8_t *codes, size_t count, char *out,
							uint32_t *starts);

	/* Counts the repeats (stretches of equal values) among one value or more. */
	uint32_t (*count_repeats)(const int64_t *values, uint32_t count);
} Kernels;

/* The widest field that a four-byte load covers, whichever bit of a byte it starts at. */
#define MAX_CODE_WIDTH 25

typedef enum KernelSet
{
	KERNELS_PORTABLE,
	KERNELS_AVX2,
	KERNELS_AVX512
} KernelSet;

/* The set in use: portable until kernels_choose() is called. */
extern const Kernels *kernels;

/* Selects the fastest set that the processor supports, but none beyond the one given. */
extern void kernels_choose(KernelSet most);

#endif
