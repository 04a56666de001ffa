/*
 * distinct.c
 *	  Finds the first row that has each value in each group, for an aggregate with DISTINCT.
 *
 * It numbers the values, and then the pairs of a group and a value.  A row is new if its pair gets
 * the next number.  Whenever those tables outgrow their memory, their pairs go to a sort and they
 * start afresh.  From then on a pair that is new to them may not be new, so it counts only when it
 * comes out of the sort.
 */
#include "postgres.h"

#include "compat.h"

#include "utils/memutils.h"

#include "aggregate/distinct.h"
#include "aggregate/pair_sorter.h"
#include "codec/intern.h"
#include "types/builder.h"
#include "types/owned.h"

/* The strings that are handed on at once after a sort. */
#define HELD_BYTES (1 << 20)

struct Distinct
{
	const GroupStates *states;
	MemoryContext tables;
	Interner *values;
	Interner *pairs; /* NULL if there is only one group */
	uint32 ids[BATCH_ROWS];
	int64 numbers[BATCH_ROWS];

	PairSorter *sorter;
	Builder *held;
	Pair previous; /* the last that came from the sorter, if has_previous */
	ByteBuffer previous_bytes;
	bool has_previous;
};

static bool
is_of_bytes(const Distinct *distinct)
{
	return distinct->states->type->form > FORM_FLOAT;
}

static void
start_tables(Distinct *distinct)
{
	MemoryContextReset(distinct->tables);
	distinct->values = interner_create(distinct->tables);
	distinct->pairs = distinct->states->has_keys ? interner_create(distinct->tables) : NULL;
}

Distinct *
distinct_create(const GroupStates *states)
{
	MemoryContext caller = MemoryContextSwitchTo(
		AllocSetContextCreate(states->memory, "zoned distinct", ALLOCSET_DEFAULT_SIZES));
	Distinct *distinct = palloc0(sizeof(Distinct));

	distinct->states = states;
	distinct->held = builder_create(states->type);
	distinct->previous_bytes = BUFFER_IN(CurrentMemoryContext);
	distinct->tables = AllocSetContextCreate(CurrentMemoryContext, "zoned distinct values",
											 ALLOCSET_DEFAULT_SIZES);
	start_tables(distinct);
	MemoryContextSwitchTo(caller);
	return distinct;
}

static void
move_to_sorter(Distinct *distinct)
{
	const Interner *pairs = distinct->pairs;
	uint32 count = interner_count(pairs != NULL ? pairs : distinct->values);
	bool have_counted = distinct->sorter == NULL;

	if (have_counted)
		distinct->sorter = pair_sorter_create(GetMemoryChunkContext(distinct),
											  is_of_bytes(distinct), distinct->states->most_held);
	for (uint32 i = 0; i < count; i++)
	{
		uint64 both = pairs != NULL ? (uint64) interner_ints(pairs)[i] : i;
		Pair pair = {.group = both >> 32, .is_new = !have_counted};

		if (is_of_bytes(distinct))
			pair.bytes = interner_bytes(distinct->values, (uint32) both);
		else
			pair.number = interner_ints(distinct->values)[(uint32) both];

		/* Any order will do that brings equal pairs together. */
		pair.lead = (int64) (pair.group + hash_stored_bytes(
											  is_of_bytes(distinct)
												  ? pair.bytes
												  : (Bytes){(char *) &pair.number, sizeof(int64)}));
		pair_sorter_put(distinct->sorter, pair);
	}
	start_tables(distinct);
}

/* A float's two zeros are equal, and a numeric has one form in its digits. */
static Vector
identities_of(Distinct *distinct, const Vector *values)
{
	Vector result = *values;
	Bytes *digits = values->lane == LANE_DECIMAL ? palloc(values->count * sizeof(Bytes)) : NULL;

	for (uint32 i = 0; values->lane == LANE_FLOAT && i < values->count; i++)
		distinct->numbers[i] = values->ints[i] + (values->ints[i] == float_to_key(-0.0));
	if (values->lane == LANE_FLOAT)
		result.ints = distinct->numbers;
	for (uint32 i = 0; digits != NULL && i < values->count; i++)
		digits[i] = vector_stored_bytes(distinct->states->type, values, i);
	return digits != NULL ? (Vector){.count = values->count, .lane = LANE_BYTES, .bytes = digits}
						  : result;
}

void
distinct_mark_repeats(Distinct *distinct, const Vector *values, Grouping grouping, uint64 *repeats)
{
	Vector identities = identities_of(distinct, values);
	uint32 count = values->count;
	uint32 *ids = distinct->ids;
	uint32 next;

	bitmap_fill(repeats, count, true);
	next = interner_count(distinct->pairs != NULL ? distinct->pairs : distinct->values);
	if (is_of_bytes(distinct))
		intern_strings(distinct->values, &identities, ids);
	else
		intern_ints(distinct->values, identities.ints, count, ids);
	if (distinct->pairs != NULL)
	{
		for (uint32 i = 0; i < count; i++)
			distinct->numbers[i] = (int64) ((uint64) group_of(grouping, i) << 32 | ids[i]);
		intern_ints(distinct->pairs, distinct->numbers, count, ids);
	}
	for (uint32 i = 0; distinct->sorter == NULL && i < count; i++)
	{
		uint64 is_new = ids[i] == next;

		repeats[i / 64] ^= is_new << (i % 64);
		next += is_new;
	}

	if (MemoryContextMemAllocated(distinct->tables, false) > distinct->states->most_held)
		move_to_sorter(distinct);
}

static bool
repeats_previous(Distinct *distinct, Pair pair)
{
	Pair *previous = &distinct->previous;

	if (distinct->has_previous && pair.group == previous->group &&
		pair.number == previous->number && bytes_equal(pair.bytes, previous->bytes))
		return true;
	distinct->has_previous = true;
	*previous = pair;
	previous->bytes.data = memcpy(buffer_scratch(&distinct->previous_bytes, pair.bytes.len + 1),
								  pair.bytes.data, pair.bytes.len);
	return false;
}

const Vector *
distinct_next_held(Distinct *distinct, Grouping *grouping)
{
	Builder *held = distinct->held;
	Pair pair;

	if (distinct->sorter != NULL && !distinct->has_previous)
		move_to_sorter(distinct);
	builder_reset(held);
	while (distinct->sorter != NULL && held->vector.count < BATCH_ROWS &&
		   held->heap.len < HELD_BYTES)
	{
		if (!pair_sorter_next(distinct->sorter, &pair))
			distinct_end(distinct);
		else if (!repeats_previous(distinct, pair) && pair.is_new)
		{
			distinct->ids[held->vector.count] = pair.group;
			if (is_of_bytes(distinct))
				builder_add_bytes(held, pair.bytes);
			else
				builder_add_int(held, pair.number);
		}
	}
	*grouping = (Grouping){distinct->ids};
	return held->vector.count > 0 ? builder_finish(held) : NULL;
}

void
distinct_end(Distinct *distinct)
{
	pair_sorter_end(distinct->sorter);
	distinct->sorter = NULL;
}
