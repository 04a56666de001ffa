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
#include "format/directory.h"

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
	int64 *ends; /* of each group's values there */

	/*
	 * A bit for each place in "dealt", set if none of its group's values sorts across that place.
	 */
	uint64 *walls;
};

HeldValues *
held_values_create(const GroupStates *states)
{
	MemoryContext memory =
		AllocSetContextCreate(states->memory, "zoned held values", ALLOCSET_DEFAULT_SIZES);
	HeldValues *held = MemoryContextAlloc(memory, sizeof(HeldValues));

	*held = (HeldValues){states, memory, .groups = BUFFER_IN(memory), .values = BUFFER_IN(memory)};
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
		held->walls =
			palloc_extended((count / 64 + 1) * sizeof(uint64), MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);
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
static uint64
move_lesser_forward(int64 *values, uint64 count, int128 bound)
{
	uint64 lesser = 0;

	CHECK_FOR_INTERRUPTS();
	for (uint64 i = 0; i < count; i++)
	{
		int64 value = values[i];

		values[i] = values[lesser];
		values[lesser] = value;
		lesser += value < bound;
	}
	return lesser;
}

/* Narrows a group's places to those between the walls that stand nearest to one. */
static Range
between_walls(const uint64 *walls, Range group, uint64 place)
{
	uint64 start = place;
	uint64 end = place + 1;

	while (start > group.start && !bit_test(walls, start))
		start -= start % 64 == 63 && walls[start / 64] == 0 && start > 64 ? 64 : 1;
	while (end < group.end && !bit_test(walls, end))
		end += end % 64 == 0 && walls[end / 64] == 0 ? 64 : 1;
	return (Range){Max(start, group.start), Min(end, group.end)};
}

/*
 * Quickselect.  Each step leaves a wall, so that the search for the next fraction has less to do.
 * Any number of fractions then take no longer than a sort.
 */
static int64
select_value(HeldValues *held, Range places, uint64 place)
{
	int64 *values = held->dealt;

	while (places.end - places.start > 1)
	{
		int64 pivot =
			values[pg_prng_uint64_range(&pg_global_prng_state, places.start, places.end - 1)];
		uint64 wall = places.start +
					  move_lesser_forward(values + places.start, places.end - places.start, pivot);

		bit_set(held->walls, wall);
		if (place < wall)
		{
			places.end = wall;
			continue;
		}
		places.start =
			wall + move_lesser_forward(values + wall, places.end - wall, (int128) pivot + 1);
		while (wall < places.start)
			bit_set(held->walls, ++wall);
		if (place < places.start)
			break;
	}
	return values[place];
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
	return select_value(held, between_walls(held->walls, (Range){start, end}, place), place) ^
		   held->flip;
}

void
held_values_end(HeldValues *held)
{
	pair_sorter_end(held->sorter);
	if (held->sorted != NULL)
		BufFileClose(held->sorted);
}
