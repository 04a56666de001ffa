/*
 * held_values.c
 *	  All values of all groups, from which any can be picked by its rank.
 *
 * While the values fit in memory, they are only dealt out by group at the end, and the one of a
 * rank is found without a full sort.  Past that, they are sorted on disk into a file in which each
 * has its place.
 */
#include "postgres.h"

#include "compat.h"

#include "common/pg_prng.h"
#include "miscadmin.h"
#include "storage/buffile.h"
#include "utils/memutils.h"

#include "aggregate/held_values.h"
#include "aggregate/pair_sorter.h"

/* Its group, itself and its copy when it is dealt out. */
#define BYTES_PER_VALUE (sizeof(uint32) + 2 * sizeof(int64))

struct HeldValues
{
	const GroupStates *states;
	MemoryContext memory;
	int64 flip; /* all ones if the order is descending, which inverting the bits makes ascending */

	/* While values come in. */
	ByteBuffer groups;
	ByteBuffer values;
	PairSorter *sorter;

	/* Afterwards, they are in one of these two. */
	int64 *dealt;
	BufFile *sorted;
	int64 *ends;	  /* of each group's values there */
	int64 last_found; /* the place in "dealt" that was last settled, or -1 */
};

HeldValues *
held_values_create(const GroupStates *states)
{
	MemoryContext memory =
		AllocSetContextCreate(states->memory, "zoned held values", ALLOCSET_DEFAULT_SIZES);
	HeldValues *held = MemoryContextAlloc(memory, sizeof(HeldValues));

	*held = (HeldValues){states, memory, .groups = BUFFER_IN(memory), .values = BUFFER_IN(memory),
						 .last_found = -1};
	return held;
}

/* The group, and then the high half of the value as a float: that keeps the order of the pairs. */
static int64
lead_of(const HeldValues *held, uint32 group, int64 value)
{
	int64 key = held->states->type->form == FORM_FLOAT ? value : float_to_key((double) value);

	return ((int64) group << 32) + (key >> 32);
}

static void
move_to_sorter(HeldValues *held)
{
	const uint32 *groups = (uint32 *) held->groups.data;
	const int64 *values = (int64 *) held->values.data;

	if (held->sorter == NULL)
		held->sorter = pair_sorter_create(held->memory, false, held->states->most_held);
	for (size_t i = 0; i < buffer_count(&held->values, int64); i++)
		pair_sorter_put(held->sorter,
						(Pair){lead_of(held, groups[i], values[i]), groups[i], values[i]});
	buffer_free(&held->groups);
	buffer_free(&held->values);
}

void
held_values_add(HeldValues *held, const Vector *values, Grouping grouping, bool descending)
{
	uint32 *groups = buffer_extend(&held->groups, values->count * sizeof(uint32));
	int64 *kept = buffer_extend(&held->values, values->count * sizeof(int64));
	int64 flip = held->flip = descending ? -1 : 0;

	Assert(held->ends == NULL);
	for (uint32 i = 0; i < values->count; i++)
	{
		groups[i] = group_of(grouping, i);
		kept[i] = values->ints[i] ^ flip;
	}
	if (held->sorter != NULL ||
		buffer_count(&held->values, int64) * BYTES_PER_VALUE > held->states->most_held)
		move_to_sorter(held);
}

static void
end_input(HeldValues *held)
{
	MemoryContext caller = MemoryContextSwitchTo(held->memory);
	const uint32 *groups = (uint32 *) held->groups.data;
	const int64 *values = (int64 *) held->values.data;
	size_t count = buffer_count(&held->values, int64);
	int64 *ends = held->ends =
		palloc_extended(held->states->groups * sizeof(int64), MCXT_ALLOC_HUGE);
	int64 start = 0;
	Pair pair;

	/* Each starts at its group's first place, and moves on as that is filled. */
	for (uint32 group = 0; group < held->states->groups;
		 start += states_counts(held->states)[group++])
		ends[group] = start;
	if (held->sorter == NULL)
	{
		held->dealt = palloc_extended(count * sizeof(int64), MCXT_ALLOC_HUGE);
		for (size_t i = 0; i < count; i++)
			held->dealt[ends[groups[i]]++] = values[i];
	}
	else
		for (held->sorted = BufFileCreateTemp(false); pair_sorter_next(held->sorter, &pair);
			 ends[pair.group]++)
			BufFileWrite(held->sorted, &pair.number, sizeof(int64));
	MemoryContextSwitchTo(caller);
}

/* Moves the values that are below a bound to the front, without a branch, and counts them. */
static int64
move_lesser_forward(int64 *values, int64 count, int128 bound)
{
	int64 lesser = 0;

	CHECK_FOR_INTERRUPTS();
	for (int64 i = 0; i < count; i++)
	{
		int64 value = values[i];

		values[i] = values[lesser];
		values[lesser] = value;
		lesser += value < bound;
	}
	return lesser;
}

/* Quickselect.  Afterwards no value before that place is greater, and none after it is less. */
static int64
select_rank(int64 *values, int64 count, int64 rank)
{
	for (;;)
	{
		int64 pivot = values[pg_prng_uint64_range(&pg_global_prng_state, 0, count - 1)];
		int64 lesser = move_lesser_forward(values, count, pivot);

		if (rank < lesser)
		{
			count = lesser;
			continue;
		}
		lesser += move_lesser_forward(values + lesser, count - lesser, (int128) pivot + 1);
		if (rank < lesser)
			return pivot;
		values += lesser;
		count -= lesser;
		rank -= lesser;
	}
}

static int64
read_sorted(HeldValues *held, int64 place)
{
	int64 value;

	if (BufFileSeekBlock(held->sorted, (long) (place / (BLCKSZ / sizeof(int64)))) != 0 ||
		BufFileSeek(held->sorted, 0, (off_t) (place * sizeof(int64) % BLCKSZ), SEEK_CUR) != 0 ||
		BufFileRead(held->sorted, &value, sizeof(value)) != sizeof(value))
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not read sorted values from temporary file"));
	return value;
}

int64
held_value(HeldValues *held, uint32 group, int64 rank)
{
	int64 start;
	int64 end;
	int64 place;

	Assert(rank >= 0 && rank < states_counts(held->states)[group]);
	if (held->ends == NULL)
		end_input(held);
	end = held->ends[group];
	start = end - states_counts(held->states)[group];
	place = start + rank;
	if (held->sorted != NULL)
		return read_sorted(held, place) ^ held->flip;

	/* The last search has left only one side of its place to look at. */
	if (held->last_found >= start && held->last_found <= place)
		start = held->last_found;
	if (held->last_found >= place && held->last_found < end)
		end = held->last_found + 1;
	held->last_found = place;
	return select_rank(held->dealt + start, end - start, place - start) ^ held->flip;
}

void
held_values_end(HeldValues *held)
{
	pair_sorter_end(held->sorter);
	if (held->sorted != NULL)
		BufFileClose(held->sorted);
}
