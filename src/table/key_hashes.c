/*
 * key_hashes.c
 *	  Proves by their hashes that a table's keys are distinct.
 *
 * To sort the keys would often take more disk than the whole archive.  Their 64-bit hashes take far
 * less room, and if no two of those are equal, no two keys are.  If the hashes do not fit
 * maintenance_work_mem, we look at a share of them in each of several passes over the rows.
 */
#include "postgres.h"

#include "compat.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "utils/rel.h"
#include "utils/typcache.h"

#include "table/key_hashes.h"

/* More would take far longer than the sort. */
#define MOST_PASSES 8

/* The table is made for the first share of its places to be filled, and gives up at the second. */
#define PLANNED_LOAD 0.7
#define MOST_LOAD 0.9

struct KeyHashes
{
	FmgrInfo *functions[INDEX_MAX_KEYS];
	int passes;
	int pass;
	bool is_in_doubt;

	uint64 *places; /* zero for a free one */
	uint64 size;
	uint64 filled;
};

KeyHashes *
key_hashes_create(Relation index, double rows)
{
	KeyHashes *hashes = palloc0(sizeof(KeyHashes));
	double places = rows / PLANNED_LOAD + 1024;
	double passes = ceil(places * sizeof(uint64) / 1024 / maintenance_work_mem);

	hashes->is_in_doubt = passes > MOST_PASSES;
	if (hashes->is_in_doubt)
		return hashes;
	for (int i = 0; i < IndexRelationGetNumberOfKeyAttributes(index); i++)
		hashes->functions[i] =
			&lookup_type_cache(index->rd_opcintype[i], TYPECACHE_HASH_EXTENDED_PROC_FINFO)
				 ->hash_extended_proc_finfo;
	hashes->passes = (int) passes;
	hashes->size = (uint64) (places / passes);
	hashes->places = MemoryContextAllocHuge(CurrentMemoryContext, hashes->size * sizeof(uint64));
	return hashes;
}

bool
key_hashes_begin_pass(KeyHashes *hashes)
{
	if (hashes->is_in_doubt || hashes->pass == hashes->passes)
		return false;
	hashes->pass++;
	hashes->filled = 0;
	memset(hashes->places, 0, hashes->size * sizeof(uint64));
	return true;
}

static void
add_hash(KeyHashes *hashes, uint64 hash)
{
	uint64 place = hash % hashes->size;

	while (hashes->places[place] != 0 && hashes->places[place] != hash)
		place = (place + 1) % hashes->size;
	hashes->is_in_doubt = hashes->places[place] == hash ||
						  (double) ++hashes->filled > MOST_LOAD * (double) hashes->size;
	hashes->places[place] = hash;
}

/*
 * PostgreSQL's hash of a 64-bit integer or time folds it to 32 bits first, which would make many
 * keys alike.  Of our types of that length, only floats can be equal with other bits.
 */
static uint64
hash_value(const KeyHashes *hashes, Relation index, int column, Datum value, uint64 seed)
{
	Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(index), column);

	if (attribute->attlen == sizeof(int64) && index->rd_opcintype[column] != FLOAT8OID)
		return hash_bytes_extended((unsigned char *) &(int64){DatumGetInt64(value)}, sizeof(int64),
								   seed);
	return DatumGetUInt64(FunctionCall2Coll(
		hashes->functions[column], index->rd_indcollation[column], value, UInt64GetDatum(seed)));
}

void
key_hashes_add(Relation index, ItemPointer tid, Datum *values, bool *nulls, bool is_alive,
			   void *arg)
{
	KeyHashes *hashes = arg;
	uint64 hash = 1;

	for (int i = 0; i < IndexRelationGetNumberOfKeyAttributes(index); i++)
	{
		if (nulls[i] && !index->rd_index->indnullsnotdistinct)
			return;
		hash = hash_combine64(hash, nulls[i] ? 0 : hash_value(hashes, index, i, values[i], hash));
	}
	if (!hashes->is_in_doubt && (hash >> 32) % hashes->passes == (uint64) hashes->pass - 1)
		add_hash(hashes, Max(hash, 1));
}

bool
key_hashes_end(KeyHashes *hashes)
{
	if (hashes->places != NULL)
		pfree(hashes->places);
	return !hashes->is_in_doubt;
}
