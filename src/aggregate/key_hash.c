/*
 * key_hash.c
 *	  Hashes the group keys of a batch's rows, so that groups can be dealt out.
 */
#include "postgres.h"

#include "compat.h"

#include "aggregate/key_hash.h"

static inline uint64
mix(uint64 hash, uint64 value)
{
	hash = (hash ^ value) * UINT64CONST(0x9e3779b97f4a7c15);
	return (hash ^ (hash >> 29)) * UINT64CONST(0xbf58476d1ce4e5b9);
}

/* A numeric may come as a decimal in one batch and as digits in the next. */
static inline uint64
value_of(const ValueType *type, const Vector *flat, uint32 row)
{
	if (flat->lane == LANE_BYTES)
		return hash_stored_bytes(flat->bytes[row]);
	return flat->lane == LANE_DECIMAL ? hash_stored_bytes(vector_stored_bytes(type, flat, row))
									  : (uint64) flat->ints[row];
}

static void
mix_in_key(VectorExpr *key, uint64 *hashes)
{
	const ValueType *type = vector_expr_type(key);
	const Vector *values = vector_expr_evaluate(key, NULL, true);
	const Vector *dictionary = values->codes != NULL ? values->dictionary : NULL;
	uint64 *entries = dictionary != NULL ? palloc(dictionary->count * sizeof(uint64)) : NULL;

	for (uint32 i = 0; dictionary != NULL && i < dictionary->count; i++)
		entries[i] = value_of(type, dictionary, i);
	for (uint32 row = 0; row < values->count; row++)
		hashes[row] = mix(hashes[row], vector_is_null(values, row) ? 0
									   : dictionary != NULL		   ? entries[values->codes[row]]
																   : value_of(type, values, row));
}

void
hash_group_keys(List *keys, uint32 count, uint64 seed, uint64 *hashes)
{
	ListCell *cell;

	for (uint32 row = 0; row < count; row++)
		hashes[row] = mix(seed, 1);
	foreach(cell, keys)
		mix_in_key(lfirst(cell), hashes);
}
