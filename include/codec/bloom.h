/*
 * bloom.h
 *	  Split-block Bloom filters for a run of zones, stored side by side.
 *
 * A hash picks one block of a filter.  All filters of a run have the same number
 * of blocks, and block i of every zone adjoins, so one short read probes them all.
 */
#ifndef ZONED_BLOOM_H
#define ZONED_BLOOM_H

#include "format/host.h"

#define BLOOM_BLOCK_BYTES 32

/* The fewest blocks, one or more, that keep false positives within fpp.  Cheap to call. */
extern uint32_t bloom_blocks_for(uint64_t distinct, double fpp);

/* Rises with the hash, so sorted hashes read a run from front to back. */
static inline uint32_t
bloom_block_of(uint64_t hash, uint32_t blocks)
{
	return ((hash >> 32) * blocks) >> 32;
}

/* Adds hashes to one zone's filter.  The run has blocks * zones blocks, zeroed at first. */
extern void bloom_insert(char *run, uint32_t blocks, uint32_t zones, uint32_t zone,
						 const uint64_t *hashes, size_t count);

/* Given the hash's block of count adjoining zones, sets found[i] where it may be; clears none. */
extern void bloom_probe(const char *blocks, uint32_t count, uint64_t hash, bool *found);

#endif
