/*
 * kernels.h
 *	  The loops that a scan spends its time in, in a version per instruction set.
 *
 * Arrays may be over-read, and outputs other than bitmaps over-written, by up to
 * BUFFER_SLACK bytes.  A bitmap output is BITMAP_WORDS(count) whole words.
 * Every version gives the same results, bit for bit.
 */
#ifndef ZONED_KERNELS_H
#define ZONED_KERNELS_H

#include "codec/vector.h"

/* Value i is base + step * (packed[i] + i * slope + (i * fraction >> 32)), modulo 2^64. */
typedef struct Frame
{
	uint64_t base;
	uint64_t step;
	uint64_t slope;
	uint32_t fraction;
	int width; /* of packed[i], in bits */
} Frame;

/* A symbol table, ready for decoding. */
typedef struct SymbolIndex
{
	const char *text;
	uint32_t entries[256]; /* offset in text << 8 | length; zero if the code is no symbol */
} SymbolIndex;

typedef struct Kernels
{
	const char *name;

	/* Comparisons: low <= value <= high, where low <= high. */
	void (*match_range)(const int64_t *values, uint32_t count, int64_t low, int64_t high,
						uint64_t *bits);

	/* Short IN lists: equal to one of the keys. */
	void (*match_any)(const int64_t *values, uint32_t count, const int64_t *keys, uint32_t nkeys,
					  uint64_t *bits);

	/* Gives each row the bit of its dictionary entry. */
	void (*match_codes)(const uint32_t *codes, uint32_t count, const uint64_t *entry_bits,
						uint32_t entries, uint64_t *bits);

	/* The first place of a needle of one byte or more, or NULL. */
	const char *(*find)(const char *text, size_t len, const char *needle, size_t needle_len);

	/* Lists the set bits among the first count <= BATCH_ROWS, and returns their number. */
	uint32_t (*bits_to_rows)(const uint64_t *bits, uint32_t count, uint16_t *rows);
	uint32_t (*count_bits)(const uint64_t *bits, uint32_t count);

	/* These take one value or more, and know nothing of nulls. */
	void (*min_max)(const int64_t *values, uint32_t count, int64_t *min, int64_t *max);
	__int128 (*sum)(const int64_t *values, uint32_t count);
	double (*sum_floats)(const int64_t *keys, uint32_t count);

	/* The rest serve the encodings. */

	/* Fields of 1 to 64 bits, the first of them skip < 8 bits into the data, plus base. */
	void (*unpack)(const char *data, int skip, int width, uint32_t count, uint64_t base,
				   int64_t *values);

	/* The same for fields of 1 to MAX_CODE_WIDTH bits.  Returns the greatest. */
	uint32_t (*unpack_codes)(const char *data, int skip, int width, uint32_t count,
							 uint32_t *codes);

	/* Returns the greatest value, taken as unsigned. */
	uint64_t (*narrow)(const int64_t *values, uint32_t count, uint32_t *codes);
	void (*look_up)(const int64_t *entries, const uint32_t *codes, uint32_t count, int64_t *values);

	/* Turns packed[first], ... into values, in place. */
	void (*apply_frame)(const Frame *frame, uint32_t first, uint32_t count, int64_t *values);

	/* Turns integers into the keys of their quotients by a power of ten, in place. */
	void (*divide)(int64_t *values, uint32_t count, double power, bool single);

	/* Deals values out to the rows that are not null, and zero to the others. */
	void (*spread)(const int64_t *values, const uint64_t *nulls, uint32_t count, int64_t *out);
	void (*spread_codes)(const uint32_t *codes, const uint64_t *nulls, uint32_t count,
						 uint32_t *out);

	/*
	 * Copies the null bits of some rows to row_nulls.  For each that is not null, lists first
	 * plus the number of values before it.  Returns the length of that list.
	 */
	uint32_t (*rank_rows)(const uint64_t *nulls, const uint16_t *rows, uint32_t count,
						  uint32_t first, uint64_t *row_nulls, uint32_t *positions);

	/*
	 * Writes the text of some codes and returns its end, or NULL if they are not valid.  Unless
	 * it is NULL, starts gets the offset of each code's text, and of the end.
	 */
	char *(*expand_symbols)(const SymbolIndex *index, const uint8_t *codes, size_t count, char *out,
							uint32_t *starts);

	uint32_t (*count_repeats)(const int64_t *values, uint32_t count);
} Kernels;

/* The widest field that lies within four bytes wherever it starts. */
#define MAX_CODE_WIDTH 25

typedef enum KernelSet
{
	KERNELS_PORTABLE,
	KERNELS_AVX2,
	KERNELS_AVX512
} KernelSet;

/* The set in use: portable until kernels_choose() is called. */
extern const Kernels *kernels;

/* Takes the best set that the processor has, up to the one named. */
extern void kernels_choose(KernelSet most);

#endif
