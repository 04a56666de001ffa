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

const KeyHashes *
hashes_of_keys(Matcher *matcher)
{
	Hasher *hasher = matcher->condition->hasher;
	void **known = matcher_attachment(matcher, hasher->basis);
	int count = matcher->nkeys;
	KeyHashes *keys;

	if (*known != NULL)
		return *known;
	if (matcher->ints != NULL)
		count = matcher->ints->points ? (int) interner_count(matcher->ints->points) : 0;
	keys = MemoryContextAllocHuge(matcher->memory, sizeof(KeyHashes) + count * sizeof(uint64));
	keys->count = count;

	for (int i = 0; i < count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		if (matcher->ints != NULL)
			keys->hashes[i] = hash_stored_int(hasher, interner_ints(matcher->ints->points)[i]);
		else if (matcher->key_bytes != NULL && hasher->order != NULL)
			keys->hashes[i] = hash_stored_bytes(matcher->key_bytes[i]);
		else
			keys->hashes[i] = hash_datum(hasher, matcher->keys[i]);
	}
	sort_numbers(keys->hashes, count);
	return *known = keys;
}

static void
test_bloom(Statistic *statistic, const Run *run, Range zones, Leaf *leaf, RowKinds *kinds)
{
	const KeyHashes *keys =
		leaf->matcher->possible & MAY_MATCH ? hashes_of_keys(leaf->matcher) : NULL;
	size_t count = zones.end - zones.start;
	bool found[MAX_RUN_ZONES];

	if (keys == NULL || keys->count == 0)
		return;

	memset(found, false, count);
	for (int i = 0; i < keys->count && memchr(found, false, count) != NULL; i++)
		statistic_probe(statistic, run, zones, keys->hashes[i], found);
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
