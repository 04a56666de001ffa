/*
 * intern.c
 *	  Numbers distinct values, with an open-addressing hash table.
 *
 * The values are kept in an array in order of their ids, and the hash table only points
 * into it.  A slot holds the high half of a value's hash and its id plus one; zero
 * means empty.  So most mismatches are rejected, and the table can grow, without
 * reading the values.  Values cannot be removed one by one.
 *
 * Integers often lie in a narrow range.  Then intern_ints() puts a cache in front of
 * the table: an array of ids indexed by the value itself, which needs no hashing.
 */
#define XXH_INLINE_ALL /* a call would cost as much as hashing a short string */
#include <xxhash.h>

#include "codec/intern.h"
#include "codec/kernels.h"

#define MIN_SLOT_BITS 4

/*
 * A table with fewer slot bits than this fits in the processor's cache, and is kept at most a
 * quarter full for speed.  Larger ones are kept at most half full.
 */
#define SMALL_SLOT_BITS 15

/* The widest range of integers to cache.  At four bytes each, that is 4 MB. */
#define MAX_CACHED_RANGE (1 << 20)

/* Clearing this many entries of the cache costs less than hashing one value. */
#define CACHE_ENTRIES_PER_VALUE 8

/* How many values ahead to prefetch a slot, so that the memory accesses overlap. */
#define PREFETCH_VALUES 32

#define HASH_MASK (~(uint64_t) UINT32_MAX)

struct Interner
{
	uint32_t count;
	uint32_t limit; /* the count at which the table grows */
	int slot_bits;
	ByteBuffer slots;
	ByteBuffer values; /* the integers, or where each string ends in text */
	ByteBuffer text;

	ByteBuffer cache;	   /* by value - cache_min: id + 1, or 0; empty if not in use */
	uint64_t widest_range; /* the limit on the cache's range */
	int64_t cache_min;
	int64_t cache_max;
	uint64_t hashed; /* values hashed since the cache was last set up */
};

static inline uint64_t
hash_int(int64_t value)
{
	/* One multiplication leaves clusters for some evenly spaced values; a second breaks them up. */
	uint64_t hash = (uint64_t) value * UINT64_C(0x9e3779b97f4a7c15);

	return (hash ^ (hash >> 32)) * UINT64_C(0xd6e8feb86659fd93);
}

static inline Bytes
string_at(const Interner *interner, uint32_t id)
{
	const uint64_t *ends = (const uint64_t *) interner->values.data;
	uint64_t start = id > 0 ? ends[id - 1] : 0;

	return (Bytes){interner->text.data + start, ends[id] - start};
}

static void
clear_slots(Interner *interner, ByteBuffer *slots, int bits)
{
	size_t size = sizeof(uint64_t) << bits;

	memset(buffer_scratch(slots, size), 0, size);
	interner->slot_bits = bits;
	interner->limit = min_u64((UINT64_C(1) << bits) / (bits < SMALL_SLOT_BITS ? 4 : 2), UINT32_MAX);
}

static void
grow(Interner *interner)
{
	const uint64_t *old = (const uint64_t *) interner->slots.data;
	size_t old_size = (size_t) 1 << interner->slot_bits;
	ByteBuffer larger = BUFFER_IN(interner->slots.arena);
	uint64_t *slots;

	host_check_interrupts();
	clear_slots(interner, &larger, interner->slot_bits + 1);
	slots = (uint64_t *) larger.data;
	for (size_t i = 0; i < old_size; i++)
	{
		size_t at = (old[i] & HASH_MASK) >> (64 - interner->slot_bits);

		if (old[i] == 0)
			continue;
		while (slots[at] != 0)
			at = (at + 1) & (2 * old_size - 1);
		slots[at] = old[i];
	}
	buffer_free(&interner->slots);
	interner->slots = larger;
}

static inline uint64_t *
home_slot(const Interner *interner, uint64_t hash)
{
	return (uint64_t *) interner->slots.data + ((hash & HASH_MASK) >> (64 - interner->slot_bits));
}

/*
 * Returns the slot that holds *string (or the integer value, if string is NULL).  If there is
 * none, returns the empty slot where it belongs.
 */
static inline __attribute__((always_inline)) uint64_t *
find_slot(const Interner *interner, uint64_t hash, int64_t value, const Bytes *string)
{
	uint64_t *slots = (uint64_t *) interner->slots.data;
	uint64_t *slot = home_slot(interner, hash);

	while (*slot != 0)
	{
		uint32_t id = (uint32_t) *slot - 1;

		if (((*slot ^ hash) & HASH_MASK) == 0 &&
			(string != NULL ? bytes_equal(string_at(interner, id), *string)
							: ((const int64_t *) interner->values.data)[id] == value))
			break;
		if (++slot == slots + ((size_t) 1 << interner->slot_bits))
			slot = slots;
	}
	return slot;
}

/* Adds a new value, and returns its id.  For a string, value is where it ends in text. */
static inline uint32_t
fill_slot(Interner *interner, uint64_t *slot, uint64_t hash, int64_t value)
{
	buffer_push(&interner->values, int64_t, value);
	*slot = (hash & HASH_MASK) | ++interner->count;
	if (interner->count > interner->limit)
		grow(interner);
	return interner->count - 1;
}

static inline uint32_t
intern_hashed(Interner *interner, uint64_t hash, int64_t value)
{
	uint64_t *slot = find_slot(interner, hash, value, NULL);

	return *slot != 0 ? (uint32_t) *slot - 1 : fill_slot(interner, slot, hash, value);
}

Interner *
interner_create(Arena *arena)
{
	Interner *interner = host_alloc(arena, sizeof(Interner));

	*interner = (Interner){.slots = BUFFER_IN(arena),
						   .values = BUFFER_IN(arena),
						   .text = BUFFER_IN(arena),
						   .cache = BUFFER_IN(arena),
						   .widest_range = MAX_CACHED_RANGE};
	clear_slots(interner, &interner->slots, MIN_SLOT_BITS);
	return interner;
}

void
interner_divide_cache(Interner *interner, int divisor)
{
	assert(divisor > 0);
	interner->widest_range = MAX_CACHED_RANGE / divisor;
}

void
interner_reset(Interner *interner)
{
	int bits = interner->slot_bits;

	/*
	 * Keep a table that suits as many values again, but shrink an oversized one: it is slow to
	 * clear.
	 */
	while (bits > SMALL_SLOT_BITS && (UINT64_C(1) << bits) > 8 * (uint64_t) interner->count)
		bits--;
	clear_slots(interner, &interner->slots, bits);
	interner->count = 0;
	interner->values.len = 0;
	interner->text.len = 0;
	interner->cache.len = 0;
	interner->hashed = 0;
}

void
interner_release(Interner *interner)
{
	buffer_free(&interner->slots);
	buffer_free(&interner->values);
	buffer_free(&interner->text);
	buffer_free(&interner->cache);
	interner->slot_bits = MIN_SLOT_BITS;
	interner_reset(interner);
}

uint32_t
interner_count(const Interner *interner)
{
	return interner->count;
}

size_t
interner_size(const Interner *interner)
{
	/* A large table has two to four slots for each value. */
	return interner->values.len + interner->text.len + 3 * sizeof(uint64_t) * interner->count;
}

uint32_t
intern_int(Interner *interner, int64_t value)
{
	return intern_hashed(interner, hash_int(value), value);
}

static inline uint32_t
intern_hashed_bytes(Interner *interner, uint64_t hash, Bytes value)
{
	uint64_t *slot = find_slot(interner, hash, 0, &value);

	if (*slot != 0)
		return (uint32_t) *slot - 1;
	buffer_append(&interner->text, value.data, value.len);
	return fill_slot(interner, slot, hash, interner->text.len);
}

uint32_t
intern_bytes(Interner *interner, Bytes value)
{
	return intern_hashed_bytes(interner, XXH3_64bits(value.data, value.len), value);
}

/* A lookup in a large table misses the cache three times, so we start each for many values. */
static void
prefetch_strings(const Interner *interner, const uint64_t *hashes, size_t count)
{
	const uint64_t *ends = (const uint64_t *) interner->values.data;
	uint32_t likely_ids[PREFETCH_VALUES];
	size_t found = 0;

	for (size_t i = 0; i < count; i++)
		__builtin_prefetch(home_slot(interner, hashes[i]));
	for (size_t i = 0; i < count; i++)
	{
		uint64_t slot = *home_slot(interner, hashes[i]);

		if (slot != 0 && ((slot ^ hashes[i]) & HASH_MASK) == 0)
		{
			likely_ids[found] = (uint32_t) slot - 1;
			__builtin_prefetch(&ends[likely_ids[found++]]);
		}
	}
	for (size_t i = 0; i < found; i++)
		__builtin_prefetch(string_at(interner, likely_ids[i]).data);
}

void
intern_strings(Interner *interner, const Vector *values, uint32_t *ids)
{
	for (uint32_t start = 0; start < values->count; start += PREFETCH_VALUES)
	{
		const Bytes *rows = values->bytes + start;
		uint32_t count = min_u64(PREFETCH_VALUES, values->count - start);
		uint64_t hashes[PREFETCH_VALUES];

		for (uint32_t i = 0; i < count; i++)
			hashes[i] = XXH3_64bits(rows[i].data, rows[i].len);
		if (interner->slot_bits > SMALL_SLOT_BITS)
			prefetch_strings(interner, hashes, count);
		for (uint32_t i = 0; i < count; i++)
			ids[start + i] = vector_is_null(values, start + i)
								 ? 0
								 : intern_hashed_bytes(interner, hashes[i], rows[i]);
	}
}

/*
 * Tries to make the cache cover these values, and returns whether it does.  Setting up the
 * cache means clearing it, so we wait until enough values have been hashed to justify that.
 */
static bool
prepare_cache(Interner *interner, const int64_t *values, uint32_t count)
{
	int64_t min;
	int64_t max;
	uint64_t range;

	kernels->min_max(values, count, &min, &max);
	if (interner->cache.len > 0)
	{
		int64_t low = min < interner->cache_min ? min : interner->cache_min;
		int64_t high = max > interner->cache_max ? max : interner->cache_max;

		if (low == interner->cache_min && high == interner->cache_max)
			return true;
		if ((uint64_t) high - low < interner->widest_range)
		{
			min = low;
			max = high;
		}
	}

	interner->hashed += count;
	range = (uint64_t) max - min;
	if (range >= min_u64(interner->widest_range, interner->hashed * CACHE_ENTRIES_PER_VALUE))
		return false;

	/* Leave a margin, since one batch seldom holds the extremes. */
	if (__builtin_sub_overflow(min, range / 16, &interner->cache_min))
		interner->cache_min = INT64_MIN;
	if (__builtin_add_overflow(max, range / 16, &interner->cache_max))
		interner->cache_max = INT64_MAX;
	range = (uint64_t) interner->cache_max - interner->cache_min + 1;
	interner->cache.len = 0;
	memset(buffer_extend(&interner->cache, range * sizeof(uint32_t)), 0, range * sizeof(uint32_t));
	interner->hashed = 0;
	return true;
}

static void
intern_through_cache(Interner *interner, const int64_t *values, uint32_t count, uint32_t *ids)
{
	uint32_t *cache = (uint32_t *) interner->cache.data;
	int64_t min = interner->cache_min;

	for (size_t i = 0; i < count; i++)
	{
		uint32_t *entry = &cache[values[i] - min];

		if (__builtin_expect(*entry == 0, false))
			*entry = intern_int(interner, values[i]) + 1;
		ids[i] = *entry - 1;
	}
}

void
intern_ints(Interner *interner, const int64_t *values, uint32_t count, uint32_t *ids)
{
	if (count > 0 && prepare_cache(interner, values, count))
	{
		intern_through_cache(interner, values, count, ids);
		return;
	}
	for (size_t i = 0; i < count; i++)
	{
		if (interner->slot_bits > SMALL_SLOT_BITS && i + PREFETCH_VALUES < count)
			__builtin_prefetch(home_slot(interner, hash_int(values[i + PREFETCH_VALUES])));
		ids[i] = intern_hashed(interner, hash_int(values[i]), values[i]);
	}
}

void
interner_match(const Interner *interner, const Vector *values, uint64_t *bits)
{
	assert(values->codes == NULL);
	memset(bits, 0, BITMAP_WORDS(values->count) * sizeof(uint64_t));
	for (size_t i = 0; i < values->count; i++)
	{
		const uint64_t *slot;

		if (values->lane == LANE_BYTES)
		{
			Bytes value = values->bytes[i];

			slot = find_slot(interner, XXH3_64bits(value.data, value.len), 0, &value);
		}
		else
			slot = find_slot(interner, hash_int(values->ints[i]), values->ints[i], NULL);
		bits[i / 64] |= (uint64_t) (*slot != 0) << (i % 64);
	}
}

const int64_t *
interner_ints(const Interner *interner)
{
	return (const int64_t *) interner->values.data;
}

Bytes
interner_bytes(const Interner *interner, uint32_t id)
{
	return string_at(interner, id);
}
