/*
 * bloom.c
 *	  Sizes, fills and probes split-block Bloom filters.
 *
 * A Bloom filter can prove that a zone does not hold a value.  An ordinary one scatters
 * each key's bits over the whole filter, so a probe would have to read all over it.  A
 * split-block filter uses the key's hash to pick one 32-byte block, and sets one bit in
 * each of that block's eight words.  A probe then reads a single block.
 *
 * Some blocks get more keys than others, so this takes more bits than an ordinary
 * filter for the same false-positive rate.  The sizing below allows for that.  "Load"
 * means the average number of keys in a block.
 */
#include <assert.h>

#include "codec/bloom.h"
#include "format/buffer.h"

/*
 * 2^64 divided by the golden ratio.  The high half of a hash picks the block; multiplying by
 * this mixes the low half into the bits that pick the pattern within the block.
 */
#define PATTERN_MULTIPLIER UINT64_C(0x9e3779b97f4a7c15)

/* The highest load considered.  At this load 99.7% of probes are false positives already. */
#define MAX_LOAD 256.0

/* The size of load_for()'s cache.  A writer asks about the same few rates again and again. */
#define REMEMBERED_RATES 8

/* A block's 32-bit words are handled two at a time. */
#define WORD_PAIRS (BLOOM_BLOCK_BYTES / sizeof(uint64_t))

/*
 * The false-positive rate at a given load: that of a block with so many keys, averaged over the
 * Poisson distribution of keys in a block.  The weights are normalised by their own sum, not by
 * exp(), whose last digit varies by platform and could change the size of a filter.
 */
static double
false_positive_rate(double load)
{
	double weight = 1;
	double weights = 1;
	double clear = 1;
	double passes = 0;

	/* Later terms are too small to count. */
	for (int keys = 1; keys < 2 * load + 40; keys++)
	{
		double all_set;

		weight *= load / keys;
		clear *= 31.0 / 32;
		all_set = (1 - clear) * (1 - clear);
		all_set *= all_set;
		all_set *= all_set;
		weights += weight;
		passes += weight * all_set;
	}
	return passes / weights;
}

/* Finds, by bisection, the highest load whose false-positive rate is within fpp. */
static double
load_for(double fpp)
{
	static double rates[REMEMBERED_RATES];
	static double loads[REMEMBERED_RATES];
	static unsigned next;
	double low = 0;
	double high = MAX_LOAD;

	for (int i = 0; i < REMEMBERED_RATES; i++)
		if (rates[i] == fpp)
			return loads[i];

	for (int i = 0; i < 48; i++)
	{
		double middle = (low + high) / 2;

		if (false_positive_rate(middle) <= fpp)
			low = middle;
		else
			high = middle;
	}
	next = (next + 1) % REMEMBERED_RATES;
	rates[next] = fpp;
	loads[next] = low;
	return low;
}

uint32_t
bloom_blocks_for(uint64_t distinct, double fpp)
{
	double load = load_for(fpp);
	uint32_t blocks;

	if (distinct <= load)
		return 1;
	if (distinct >= load * (UINT32_MAX - 1))
		return UINT32_MAX;
	blocks = distinct / load;
	return blocks + (blocks * load < distinct);
}

/* The key's bits in words 2 * pair and 2 * pair + 1. */
static inline uint64_t
pattern(uint64_t hash, int pair)
{
	uint64_t bits = (hash * PATTERN_MULTIPLIER) >> (24 + 10 * pair);

	return UINT64_C(1) << (bits & 31) | UINT64_C(1) << (32 + ((bits >> 5) & 31));
}

void
bloom_insert(char *run, uint32_t blocks, uint32_t zones, uint32_t zone, const uint64_t *hashes,
			 size_t count)
{
	assert(blocks > 0 && zone < zones);

	for (size_t i = 0; i < count; i++)
	{
		uint64_t hash = hashes[i];
		char *block =
			run + ((size_t) bloom_block_of(hash, blocks) * zones + zone) * BLOOM_BLOCK_BYTES;

		if (i % 65536 == 65535)
			host_check_interrupts();
		for (int pair = 0; pair < WORD_PAIRS; pair++, block += sizeof(uint64_t))
		{
			uint64_t bits = load_u64(block) | pattern(hash, pair);

			memcpy(block, &bits, sizeof(bits));
		}
	}
}

void
bloom_probe(const char *blocks, uint32_t count, uint64_t hash, bool *found)
{
	for (size_t i = 0; i < count; i++, blocks += BLOOM_BLOCK_BYTES)
	{
		uint64_t missing = 0;

		for (int pair = 0; pair < WORD_PAIRS; pair++)
			missing |= pattern(hash, pair) & ~load_u64(blocks + pair * sizeof(uint64_t));
		found[i] |= missing == 0;
	}
}
