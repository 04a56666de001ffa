/*
 * grouper.c
 *	  Gives each row of a batch the number of its group.
 *
 * Values are told apart by their stored form alone.  That splits some groups, such
 * as 1.0 from 1.00, and the Finalize step above joins them again by the type's own
 * equality.  So nothing here calls a type's hash or equality function, or uses a collation.
 *
 * Each key numbers its own values, keeping zero for null.  Several keys are folded
 * pair by pair, by numbering the pairs of numbers.
 */
#include "postgres.h"

#include "compat.h"

#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "utils/memutils.h"

#include "aggregate/grouper.h"
#include "codec/intern.h"

#define NULL_ID 0

/* Fits the second-level cache. */
#define MAX_GRID_CELLS (1 << 17)

/* Each key's interner has a lookup cache.  With more keys than this, each gets a smaller one. */
#define KEYS_WITH_FULL_CACHE 2

#define TALLY_PARTS 4

/* A tiny work_mem would not hold even one batch's groups, so a few may take so much more. */
#define FEW_GROUPS (2 * BATCH_ROWS)
#define FEW_GROUPS_BYTES (8 << 20)

typedef struct GroupKey
{
	VectorExpr *expr;
	const ValueType *type;
	bool in_ints; /* not numerics, whose scale changes from chunk to chunk */
	Interner *values;
	bool has_null;

	/* Spares making the digits of each decimal.  It starts afresh when the scale changes. */
	Interner *decimals;
	ByteBuffer decimal_ids; /* by a decimal's number there */
	int scale;

	/* Numbers each pair of a group under the earlier keys and a value of this key. */
	Interner *pairs;
	ByteBuffer grid; /* while both have few values: a pair's number plus one, or zero */
	int grid_shift;
} GroupKey;

struct Grouper
{
	int nkeys;
	GroupKey *keys;
	int cache_divisor;
	ByteBuffer ids[2];
	ByteBuffer ints;
	ByteBuffer entry_ids;
	ByteBuffer tally;
};

Grouper *
grouper_create(List *keys)
{
	Grouper *grouper = palloc(sizeof(Grouper));
	ListCell *cell;

	grouper->nkeys = list_length(keys);
	grouper->cache_divisor = Max(grouper->nkeys / KEYS_WITH_FULL_CACHE, 1);
	grouper->keys = palloc0(grouper->nkeys * sizeof(GroupKey));
	grouper->ids[0] = grouper->ids[1] = grouper->ints = grouper->entry_ids = grouper->tally =
		BUFFER_IN(CurrentMemoryContext);

	foreach(cell, keys)
	{
		GroupKey *key = &grouper->keys[foreach_current_index(cell)];

		key->expr = lfirst(cell);
		key->type = vector_expr_type(key->expr);
		key->in_ints = key->type->form == FORM_INT || key->type->form == FORM_FLOAT;
		key->grid = key->decimal_ids = BUFFER_IN(CurrentMemoryContext);
		if (key->type->form == FORM_NUMERIC)
		{
			key->decimals = interner_create(CurrentMemoryContext);
			interner_divide_cache(key->decimals, grouper->cache_divisor);
		}
		key->values = interner_create(CurrentMemoryContext);
		key->pairs = key > grouper->keys ? interner_create(CurrentMemoryContext) : NULL;
		interner_divide_cache(key->values, grouper->cache_divisor);
		if (key->pairs != NULL)
			interner_divide_cache(key->pairs, grouper->cache_divisor);
	}
	return grouper;
}

static uint32
number_value(GroupKey *key, const Vector *flat, uint32 row)
{
	uint32 known;
	uint32 id;
	Bytes bytes;

	if (key->in_ints)
		return intern_int(key->values, flat->ints[row]) + 1;

	known = interner_count(key->values);
	bytes = vector_stored_bytes(key->type, flat, row);
	id = intern_bytes(key->values, bytes);

	/* Now, while we still know which file to blame. */
	if (id == known)
		check_stored_bytes(key->type, bytes, flat->source);
	return id + 1;
}

static void
number_entries(GroupKey *key, const Vector *dictionary, uint32 *ids)
{
	if (key->in_ints)
		intern_ints(key->values, dictionary->ints, dictionary->count, ids);
	for (uint32 i = 0; i < dictionary->count; i++)
		ids[i] = key->in_ints ? ids[i] + 1 : number_value(key, dictionary, i);
}

/* Marks the entries that rows have with any number but NULL_ID, and then gives those their own. */
static void
number_used_entries(GroupKey *key, const Vector *values, uint32 *entry_ids)
{
	const Vector *dictionary = values->dictionary;
	const uint32 *codes = values->codes;
	uint32 count = values->count;
	uint32 used = 0;

	for (uint32 row = 0; row < count; row++)
		entry_ids[codes[row]] = 1;
	for (uint32 i = 0; i < dictionary->count; i++)
		used += entry_ids[i];

	if (used == dictionary->count)
		number_entries(key, dictionary, entry_ids);
	for (uint32 i = 0; used < dictionary->count && i < dictionary->count; i++)
		if (entry_ids[i] != NULL_ID)
			entry_ids[i] = number_value(key, dictionary, i);
}

/* An entry gets a number only when a row has it, or there would be groups without rows. */
static void
number_coded(Grouper *grouper, GroupKey *key, const Vector *values, uint32 *ids)
{
	size_t size = values->dictionary->count * sizeof(uint32);
	uint32 *entry_ids = memset(buffer_scratch(&grouper->entry_ids, size), 0, size);
	const uint32 *codes = values->codes;
	const uint64 *nulls = values->nulls;
	uint32 count = values->count;
	uint32 unnumbered = 0;
	uint32 row = 0;

	/* With many entries, the test in the next loop would often be mispredicted. */
	if (values->uses_every_entry)
		number_entries(key, values->dictionary, entry_ids);
	else if (nulls == NULL && values->dictionary->count > count / 64)
		number_used_entries(key, values, entry_ids);
	else
		unnumbered = values->dictionary->count;

	for (; unnumbered > 0 && row < count; row++)
	{
		uint32 id = entry_ids[codes[row]];

		if (unlikely(id == NULL_ID) && !(nulls && bit_test(nulls, row)))
		{
			id = entry_ids[codes[row]] = number_value(key, values->dictionary, codes[row]);
			unnumbered--;
		}
		ids[row] = id;
	}
	for (; row < count; row++)
		ids[row] = entry_ids[codes[row]];
}

static void
number_decimals(GroupKey *key, Vector values, uint32 *ids)
{
	if (values.scale != key->scale)
	{
		interner_reset(key->decimals);
		key->decimal_ids.len = 0;
		key->scale = values.scale;
	}
	intern_ints(key->decimals, values.ints, values.count, ids);

	values.ints = interner_ints(key->decimals);
	for (uint32 i = buffer_count(&key->decimal_ids, uint32); i < interner_count(key->decimals); i++)
		buffer_push(&key->decimal_ids, uint32, number_value(key, &values, i));
	for (uint32 row = 0; row < values.count; row++)
		ids[row] = ((uint32 *) key->decimal_ids.data)[ids[row]];
}

static void
number_ints(Grouper *grouper, GroupKey *key, const Vector *values, uint32 *ids)
{
	const int64 *ints = values->ints;
	uint32 count = values->count;

	/* What lies under a null must not become a group, so put a real value there. */
	if (values->nulls != NULL)
	{
		int64 *copy = buffer_scratch(&grouper->ints, count * sizeof(int64));
		uint32 real = 0;

		while (real < count && bit_test(values->nulls, real))
			real++;
		if (real == count)
			return;
		for (uint32 row = 0; row < count; row++)
			copy[row] = ints[bit_test(values->nulls, row) ? real : row];
		ints = copy;
	}
	if (values->lane == LANE_DECIMAL)
	{
		number_decimals(key, (Vector){count, LANE_DECIMAL, values->scale, .ints = ints}, ids);
		return;
	}
	intern_ints(key->values, ints, count, ids);
	for (uint32 row = 0; row < count; row++)
		ids[row]++;
}

static void
number_strings(GroupKey *key, const Vector *values, uint32 *ids)
{
	uint32 known = interner_count(key->values);

	intern_strings(key->values, values, ids);
	for (; known < interner_count(key->values); known++)
		check_stored_bytes(key->type, interner_bytes(key->values, known), values->source);
	for (uint32 row = 0; row < values->count; row++)
		ids[row]++;
}

static Grouping
number_key(Grouper *grouper, GroupKey *key, ByteBuffer *room)
{
	const Vector *values = vector_expr_evaluate(key->expr, NULL, true);
	uint32 *ids = buffer_scratch(room, values->count * sizeof(uint32));

	if (values->codes != NULL && values->dictionary->count == 1 && values->nulls == NULL)
		return (Grouping){NULL, number_value(key, values->dictionary, 0)};

	if (values->codes != NULL)
		number_coded(grouper, key, values, ids);
	else if (values->lane != LANE_BYTES)
		number_ints(grouper, key, values, ids);
	else
		number_strings(key, values, ids);

	for (uint32 row = 0; values->nulls != NULL && row < values->count; row++)
		if (bit_test(values->nulls, row))
		{
			ids[row] = NULL_ID;
			key->has_null = true;
		}
	return (Grouping){ids};
}

static inline int64
pair_of(uint32 first, uint32 second)
{
	return (int64) ((uint64) first << 32 | second);
}

/* NULL if it would be too large.  It is only a cache, and starts afresh when it must grow. */
static uint32 *
grid_for(const Grouper *grouper, GroupKey *key)
{
	uint64 firsts =
		key[-1].pairs ? interner_count(key[-1].pairs) : interner_count(key[-1].values) + 1;
	int shift = pg_ceil_log2_32(interner_count(key->values) + 1);
	size_t size = (pg_nextpower2_64(firsts) << shift) * sizeof(uint32);

	if (size * grouper->cache_divisor >
		Min(MAX_GRID_CELLS * sizeof(uint32), (size_t) work_mem * 1024 / 8))
		return NULL;
	if (size != key->grid.len || shift != key->grid_shift)
	{
		key->grid.len = 0;
		memset(buffer_extend(&key->grid, size), 0, size);
		key->grid_shift = shift;
	}
	return (uint32 *) key->grid.data;
}

static Grouping
number_pairs(Grouper *grouper, GroupKey *key, Grouping first, Grouping second, uint32 count)
{
	uint32 *ids = (uint32 *) grouper->ids[0].data;
	int64 *pairs = buffer_scratch(&grouper->ints, count * sizeof(int64));
	uint32 *grid;

	if (first.ids == NULL && second.ids == NULL)
		return (Grouping){NULL, intern_int(key->pairs, pair_of(first.only, second.only))};

	grid = grid_for(grouper, key);
	for (uint32 row = 0; grid != NULL && row < count; row++)
	{
		uint32 a = first.ids ? first.ids[row] : first.only;
		uint32 b = second.ids ? second.ids[row] : second.only;
		uint32 *cell = &grid[a << key->grid_shift | b];

		if (unlikely(*cell == 0))
			*cell = intern_int(key->pairs, pair_of(a, b)) + 1;
		ids[row] = *cell - 1;
	}
	if (grid != NULL)
		return (Grouping){ids};

	for (uint32 row = 0; row < count; row++)
		pairs[row] = pair_of(first.ids ? first.ids[row] : first.only,
							 second.ids ? second.ids[row] : second.only);
	intern_ints(key->pairs, pairs, count, ids);
	return (Grouping){ids};
}

/* With several arrays of counters, so that consecutive rows of one group do not wait on one. */
static const uint32 *
tally_groups(Grouper *grouper, const uint32 *ids, uint32 count, uint32 groups)
{
	size_t size = (size_t) TALLY_PARTS * groups * sizeof(uint32);
	uint32 *tally = memset(buffer_scratch(&grouper->tally, size), 0, size);
	uint32 row = 0;

	for (; row + TALLY_PARTS <= count; row += TALLY_PARTS)
		for (uint32 part = 0; part < TALLY_PARTS; part++)
			tally[part * groups + ids[row + part]]++;
	for (; row < count; row++)
		tally[ids[row]]++;
	for (uint32 part = 1; part < TALLY_PARTS; part++)
		for (uint32 group = 0; group < groups; group++)
			tally[group] += tally[part * groups + group];
	return tally;
}

Grouping
grouper_assign(Grouper *grouper, uint32 count)
{
	Grouping grouping = {NULL, 0};

	for (int i = 0; i < grouper->nkeys; i++)
	{
		Grouping own = number_key(grouper, &grouper->keys[i], &grouper->ids[i > 0]);

		grouping = i == 0 ? own : number_pairs(grouper, &grouper->keys[i], grouping, own, count);
	}
	if (grouping.ids != NULL && grouper_limit(grouper) <= count / 4)
		grouping.tally = tally_groups(grouper, grouping.ids, count, grouper_limit(grouper));
	return grouping;
}

uint32
grouper_limit(const Grouper *grouper)
{
	if (grouper->nkeys > 1)
		return interner_count(grouper->keys[grouper->nkeys - 1].pairs);
	return grouper->nkeys == 0 ? 1 : interner_count(grouper->keys[0].values) + 1;
}

bool
grouper_outgrows(const Grouper *grouper, Size most_bytes)
{
	return MemoryContextMemAllocated(GetMemoryChunkContext((void *) grouper), false) >
		   most_bytes + (grouper_limit(grouper) <= FEW_GROUPS ? FEW_GROUPS_BYTES : 0);
}

typedef struct NumberedKey
{
	int64 key;
	uint32 id;
} NumberedKey;

#define ST_SORT sort_numbered_keys
#define ST_ELEMENT_TYPE NumberedKey
#define ST_COMPARE(a, b) (((a)->key > (b)->key) - ((a)->key < (b)->key))
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

uint32 *
grouper_sort(const Grouper *grouper, bool descending, bool nulls_first)
{
	const Interner *values = grouper->keys[0].values;
	uint32 count = interner_count(values);
	NumberedKey *keys = palloc_extended(count * sizeof(NumberedKey), MCXT_ALLOC_HUGE);
	uint32 *ids = palloc_extended((count + (size_t) 1) * sizeof(uint32), MCXT_ALLOC_HUGE);

	for (uint32 i = 0; i < count; i++)
		keys[i] = (NumberedKey){interner_ints(values)[i], i + 1};
	sort_numbered_keys(keys, count);

	ids[nulls_first ? 0 : count] = NULL_ID;
	for (uint32 i = 0; i < count; i++)
		ids[nulls_first + i] = keys[descending ? count - 1 - i : i].id;
	pfree(keys);
	return ids;
}

void
grouper_prefetch(const Grouper *grouper, uint32 id)
{
	if (id != NULL_ID)
		__builtin_prefetch(interner_ints(grouper->keys[0].values) + id - 1);
}

static NullableDatum
key_value(const GroupKey *key, uint32 id)
{
	if (id == NULL_ID)
		return (NullableDatum){0, true};
	if (key->in_ints)
		return (NullableDatum){int_to_datum(key->type->oid, interner_ints(key->values)[id - 1])};
	return (NullableDatum){bytes_to_datum(key->type, interner_bytes(key->values, id - 1), NULL)};
}

bool
grouper_has_group(const Grouper *grouper, uint32 id)
{
	return grouper->nkeys != 1 || id != NULL_ID || grouper->keys[0].has_null;
}

bool
grouper_keys(const Grouper *grouper, uint32 id, NullableDatum *keys)
{
	if (!grouper_has_group(grouper, id))
		return false;

	for (int i = grouper->nkeys - 1; i > 0; i--)
	{
		uint64 pair = interner_ints(grouper->keys[i].pairs)[id];

		keys[i] = key_value(&grouper->keys[i], (uint32) pair);
		id = pair >> 32;
	}
	if (grouper->nkeys > 0)
		keys[0] = key_value(&grouper->keys[0], id);
	return true;
}
