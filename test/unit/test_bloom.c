/*
 * test_bloom.c
 *	  Bloom filters miss nothing, and pass about as many strangers as they were sized for.
 */
#include "codec/bloom.h"
#include "unit.h"

/* One probe tests many filters, which makes the rarest rate affordable. */
#define ZONES 256
#define KEYS 4000

/* Enough false positives to measure a rate to within 3%. */
#define EXPECTED_HITS 1000

static void
test_rate(double fpp)
{
	uint32_t blocks = bloom_blocks_for(KEYS, fpp);
	size_t row_bytes = ZONES * BLOOM_BLOCK_BYTES;
	char *run = memset(new_array(char, (blocks * row_bytes)), 0, blocks * row_bytes);
	uint64_t probes = max_u64(EXPECTED_HITS / fpp / ZONES, 1000);
	uint64_t hits = 0;
	uint64_t misses = 0;
	double ratio;

	for (uint32_t zone = 0; zone < ZONES; zone++)
	{
		uint64_t hashes[KEYS];

		for (size_t i = 0; i < KEYS; i++)
			hashes[i] = random_u64();
		bloom_insert(run, blocks, ZONES, zone, hashes, KEYS);
		for (size_t i = 0; i < KEYS; i++)
		{
			const char *row = run + bloom_block_of(hashes[i], blocks) * row_bytes;
			bool found = false;

			bloom_probe(row + zone * BLOOM_BLOCK_BYTES, 1, hashes[i], &found);
			misses += !found;
		}
	}
	for (uint64_t i = 0; i < probes; i++)
	{
		uint64_t hash = random_u64();
		bool found[ZONES] = {0};

		bloom_probe(run + bloom_block_of(hash, blocks) * row_bytes, ZONES, hash, found);
		for (size_t zone = 0; zone < ZONES; zone++)
			hits += found[zone];
	}
	ratio = hits / (fpp * probes * ZONES);
	ok(misses == 0 && ratio >= 0.8 && ratio <= 1.1,
	   "at fpp %g, %.1f bits a key miss none and pass %.2f times fpp", fpp,
	   8.0 * BLOOM_BLOCK_BYTES * blocks / KEYS, ratio);
}

void
test_bloom(void)
{
	static const double rates[] = {0.5, 0.1, 0.01, 1e-3, 1e-4, 1e-5, 1e-6};
	char empty[2 * BLOOM_BLOCK_BYTES] = {0};
	bool found[] = {true, false};

	for (size_t i = 0; i < lengthof(rates); i++)
		test_rate(rates[i]);
	ok(bloom_blocks_for(0, 0.01) == 1 && bloom_blocks_for(UINT64_MAX, 1e-6) == UINT32_MAX,
	   "the number of blocks stays within its bounds");
	bloom_probe(empty, 2, 12345, found);
	ok(found[0] && !found[1], "a probe clears nothing");
}
