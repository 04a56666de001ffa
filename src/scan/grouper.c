/*
 * grouper.c
 *	  Gives each row of a batch the number of its group.
 *
 * Values are told apart by their stored form alone.  That splits some groups, such
 * as 1.0 from 1.00, and the Finalize step above joins them again by the type's own
 * equality.  So nothing here knows of types or collations.
 *
 * Each key numbers its own values, keeping zero for null.  Several keys are folded
 * pair by pair, by numbering the pairs of numbers.
 */
#include "postgres.h"

#include "compat.h"

#include "codec/intern.h"
#include "scan/grouper.h"

#define NULL_ID 0

typedef struct GroupKey
{
	Formula *formula;
	const ValueType *type;
	bool in_ints; /* not numerics, whose scale changes from chunk to chunk */
	Interner *values;
	bool has_null;
	Interner *pairs; /* of the keys before this one, and this one */
} GroupKey;

struct Grouper
{
	int nkeys;
	GroupKey *keys;
	ByteBuffer ids[2];
	ByteBuffer ints;
	ByteBuffer entry_ids;
};

Grouper *
grouper_create(List *keys)
{
	Grouper *grouper = palloc(sizeof(Grouper));
	ListCell *cell;

	grouper->nkeys = list_length(keys);
	grouper->keys = palloc0(grouper->nkeys * sizeof(GroupKey));
	grouper->ids[0] = grouper->ids[1] = grouper->ints = grouper->entry_ids =
		BUFFER_IN(CurrentMemoryContext);

	foreach(cell, keys)
	{
		GroupKey *key = &grouper->keys[foreach_current_index(cell)];

		key->formula = lfirst(cell);
		key->type = formula_type(key->formula);
		key->in_ints = key->type->form == FORM_INT || key->type->form == FORM_FLOAT;
		key->values = interner_create(CurrentMemoryContext);
		key->pairs = key > grouper->keys ? interner_create(CurrentMemoryContext) : NULL;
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

/* An entry gets a number only when a row has it, or there would be groups without rows. */
static void
number_coded(Grouper *grouper, GroupKey *key, const Vector *values, uint32 *ids)
{
	size_t size = values->dictionary->count * sizeof(uint32);
	uint32 *entry_ids = memset(buffer_scratch(&grouper->entry_ids, size), 0, size);
	const uint32 *codes = values->codes;
	const uint64 *nulls = values->nulls;
	uint32 count = values->count;

	for (uint32 row = 0; row < count; row++)
	{
		uint32 id = entry_ids[codes[row]];

		if (unlikely(id == NULL_ID) && !(nulls && bit_test(nulls, row)))
			id = entry_ids[codes[row]] = number_value(key, values->dictionary, codes[row]);
		ids[row] = id;
	}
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
	intern_ints(key->values, ints, count, ids);
	for (uint32 row = 0; row < count; row++)
		ids[row]++;
}

static Grouping
number_key(Grouper *grouper, GroupKey *key, ByteBuffer *room)
{
	const Vector *values = formula_evaluate(key->formula, NULL, true);
	uint32 *ids = buffer_scratch(room, values->count * sizeof(uint32));

	if (values->codes != NULL && values->dictionary->count == 1 && values->nulls == NULL)
		return (Grouping){NULL, number_value(key, values->dictionary, 0)};

	if (values->codes != NULL)
		number_coded(grouper, key, values, ids);
	else if (key->in_ints)
		number_ints(grouper, key, values, ids);
	else
		for (uint32 row = 0; row < values->count; row++)
			if (!vector_is_null(values, row))
				ids[row] = number_value(key, values, row);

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

static Grouping
number_pairs(Grouper *grouper, GroupKey *key, Grouping first, Grouping second, uint32 count)
{
	uint32 *ids = (uint32 *) grouper->ids[0].data;
	int64 *pairs = buffer_scratch(&grouper->ints, count * sizeof(int64));

	if (first.ids == NULL && second.ids == NULL)
		return (Grouping){NULL, intern_int(key->pairs, pair_of(first.only, second.only))};
	for (uint32 row = 0; row < count; row++)
		pairs[row] = pair_of(first.ids ? first.ids[row] : first.only,
							 second.ids ? second.ids[row] : second.only);
	intern_ints(key->pairs, pairs, count, ids);
	return (Grouping){ids};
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
	return grouping;
}

uint32
grouper_limit(const Grouper *grouper)
{
	if (grouper->nkeys > 1)
		return interner_count(grouper->keys[grouper->nkeys - 1].pairs);
	return grouper->nkeys == 0 ? 1 : interner_count(grouper->keys[0].values) + 1;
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
grouper_keys(const Grouper *grouper, uint32 id, NullableDatum *keys)
{
	if (grouper->nkeys == 1 && id == NULL_ID && !grouper->keys[0].has_null)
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
