/*
 * bloom.h
 *	  Split-block Bloom filters for a run of zones.
 *
 * A run is a group of consecutive zones whose statistics are stored together.  All
 * filters of a run have the same number of blocks, and are interleaved: block 0 of
 * every zone comes first, then block 1, and so on.  A hash needs only one block of each
 * filter, so one short read tests it against the whole run.
 */
#ifndef ZONED_BLOOM_H
#define ZONED_BLOOM_H

#include "format/host.h"

#define BLOOM_BLOCK_BYTES 32

/*
 * Returns the fewest blocks (at least one) that keep the false-positive rate within fpp.
 * Repeated calls with the same rate are cheap.
 */
extern uint32_t bloom_blocks_for(uint64_t distinct, double fpp);

/* The block of a hash.  It rises with the hash, so probing sorted hashes reads a run in order. */
static inline uint32_t
bloom_block_of(uint64_t hash, uint32_t blocks)
{
	return ((hash >> 32) * blocks) >> 32;
}

/* Adds hashes to one zone's filter. run has blocks * zones blocks, which must start zeroed. */
extern void bloom_insert(char *run, uint32_t blocks, uint32_t zones, uint32_t zone,
						 const uint64_t *hashes, size_t count);

/*
 * Tests a hash against count consecutive zones; blocks points to the hash's block for the first
 * of them.  Sets found[i] if zone i may hold the hash, and otherwise leaves it unchanged.
 */
extern void bloom_probe(const char *blocks, uint32_t count, uint64_t hash, bool *found);

#endif
