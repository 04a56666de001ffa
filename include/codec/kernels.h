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
} Kernels;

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
