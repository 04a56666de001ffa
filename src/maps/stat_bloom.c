/*
 * stat_bloom.c
 *	  bloom: a filter of the hashes of a zone's values, for equality and IN.
 *
 * Bounds are no help in finding a random id, which lies between the min and max of nearly every
 * zone.  A Bloom filter can say that a zone certainly lacks a value.  It can never say that a row
 * does match, and it is far larger than bounds.
 */
#include "postgres.h"

#include "compat.h"

#include "miscadmin.h"

#include "format/limits.h"
#include "maps/zone_map.h"

typedef struct BloomCollector
{
	Collector base;
	Hasher *hasher;
} BloomCollector;

typedef struct KeyHashes
{
	int count;
	uint64 hashes[FLEXIBLE_ARRAY_MEMBER];
} KeyHashes;

static List *
collectors_for_bloom(const ValueType *column, const OptionValue *options)
{
	Hasher *hasher = hasher_create(column, column->collation);
	BloomCollector *collector;

	if (hasher->basis == NULL)
		return NIL;
	collector = bloom_collector_create(&bloom_kind, sizeof(BloomCollector), hasher->basis,
									   options[0].number);
	collector->hasher = hasher;
	return list_make1(collector);
}

static void
add_to_bloom(Collector *collector, Slice *slice)
{
	const Vector *values = slice_distinct(slice);

	for (uint32 row = 0; row < values->count; row++)
	{
		CHECK_FOR_INTERRUPTS();
		collector_add_hash(collector,
						   hash_stored(((BloomCollector *) collector)->hasher, values, row));
	}
}

static bool
bloom_applies(Statistic *statistic, Leaf *leaf)
{
	return leaf->condition->hasher != NULL && leaf->condition->hasher->basis != NULL &&
		   strcmp(leaf->condition->hasher->basis, statistic->descriptor->basis) == 0;
}

/* Hashes the values that the leaf looks for.  Returns no hashes if they are too many to list. */
static KeyHashes *
hash_keys(Leaf *leaf)
{
	const Matcher *matcher = leaf->matcher;
	int count = matcher->nkeys;
	KeyHashes *keys;

	if (matcher->ints != NULL)
		count = matcher->ints->points ? (int) interner_count(matcher->ints->points) : 0;
	keys =
		MemoryContextAllocHuge(leaf->matcher->memory, sizeof(KeyHashes) + count * sizeof(uint64));
	keys->count = count;

	for (int i = 0; i < count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		if (matcher->ints != NULL)
			keys->hashes[i] =
				hash_stored_int(leaf->condition->hasher, interner_ints(matcher->ints->points)[i]);
		else if (matcher->key_bytes != NULL && leaf->condition->hasher->order != NULL)
			keys->hashes[i] = hash_stored_bytes(matcher->key_bytes[i]);
		else
			keys->hashes[i] = hash_datum(leaf->condition->hasher, matcher->keys[i]);
	}
	sort_hashes(keys->hashes, count);
	return keys;
}

static void
test_bloom(Statistic *statistic, const Run *run, Range zones, Leaf *leaf, RowKinds *kinds)
{
	KeyHashes **keys =
		(KeyHashes **) matcher_attachment(leaf->matcher, statistic->descriptor->basis);
	size_t count = zones.end - zones.start;
	bool found[MAX_RUN_ZONES];

	if (!(leaf->matcher->possible & MAY_MATCH))
		return;
	if (*keys == NULL)
		*keys = hash_keys(leaf);
	if ((*keys)->count == 0)
		return;

	memset(found, false, count);
	for (int i = 0; i < (*keys)->count && memchr(found, false, count) != NULL; i++)
		statistic_probe(statistic, run, zones, (*keys)->hashes[i], found);
	for (size_t i = 0; i < count; i++)
		if (!found[i])
			kinds[i] &= ~MAY_MATCH;
}

/* The share of zones that hold an average value.  It needs only the footer's counts. */
static double
bloom_hit_rate(Statistic *statistic, Leaf *leaf)
{
	double zones = (double) statistic->map->zones.count;
	double per_value = (double) statistic->descriptor->keys / Max(statistic->column->distinct, 1);

	return Min(Max(per_value, 1) / zones, 1);
}

const StatisticKind bloom_kind = {
	.id = "bloom",
	.options = {FPP_OPTION},
	.make_collectors = collectors_for_bloom,
	.add = add_to_bloom,
	.applies = bloom_applies,
	.test = test_bloom,
	.hit_rate = bloom_hit_rate,
};
