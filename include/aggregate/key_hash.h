/*
 * key_hash.h
 *	  Hashes the group keys of a batch's rows, so that groups can be dealt out.
 */
#ifndef ZONED_KEY_HASH_H
#define ZONED_KEY_HASH_H

#include "expr/evaluator.h"

/* Takes a list of VectorExpr.  Rows of one group get one hash, and each seed gives other hashes. */
extern void hash_group_keys(List *keys, uint32 count, uint64 seed, uint64 *hashes);

/* Which of so many parts a hash belongs to. */
static inline uint32
part_of_hash(uint64 hash, uint32 parts)
{
	return ((hash >> 32) * parts) >> 32;
}

#endif
