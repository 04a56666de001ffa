/*
 * states.c
 *	  One aggregate's partial states, for all groups.
 *
 * Ordinary values add up in flat arrays, with an element for each group.  A few do not fit those:
 * a numeric of another scale, a float large enough to overflow, a string.  They go to a second,
 * slow state that only their groups have.  The two are joined when the group is emitted.
 */
#include "postgres.h"

#include "compat.h"

#include "miscadmin.h"
#include "utils/array.h"

#include "aggregate/states.h"
#include "codec/kernels.h"

/* No sum of floats up to this can overflow, nor can a sum of their squares. */
#define SAFE_FLOAT 1e100

void
states_reset(GroupStates *states, MemoryContext memory)
{
	states->memory = memory;
	states->groups = 0;
	states->counts = states->values = states->slow = states->extra = BUFFER_IN(memory);
	states->scale = -1;
	if (states->transition != NULL)
		transition_set_memory(states->transition, memory);
}

static void
extend_with(ByteBuffer *array, size_t count, int64 word)
{
	size_t more = count - buffer_count(array, int64);
	int64 *words = buffer_extend(array, more * sizeof(int64));

	for (size_t i = 0; i < more; i++)
		words[i] = word;
}

void
states_grow(GroupStates *states, uint32 groups, int words, int64 initial)
{
	Assert(groups >= states->groups);
	states->groups = groups;
	extend_with(&states->counts, groups, 0);
	if (words > 0)
		extend_with(&states->values, (size_t) groups * words, initial);
}

void *
states_extra(GroupStates *states, int words)
{
	extend_with(&states->extra, (size_t) states->groups * words, 0);
	return states->extra.data;
}

void
states_count_rows(GroupStates *states, uint32 count, Grouping grouping)
{
	int64 *counts = states_counts(states);

	if (grouping.ids == NULL)
		counts[grouping.only] += count;
	else if (grouping.tally != NULL)
		for (uint32 group = 0, groups = states->groups; group < groups; group++)
			counts[group] += grouping.tally[group];
	else
		for (uint32 i = 0; i < count; i++)
			counts[grouping.ids[i]]++;
}

bool
states_accept_scale(GroupStates *states, const Vector *values)
{
	if (values->lane == LANE_BYTES)
		return false;
	if (states->scale < 0)
		states->scale = values->scale;
	return states->scale == values->scale;
}

bool
has_huge_floats(const Vector *values, int nargs)
{
	for (int i = 0; i < nargs; i++)
	{
		int64 min;
		int64 max;

		kernels->min_max(values[i].ints, values[i].count, &min, &max);
		if (min < float_to_key(-SAFE_FLOAT) || max > float_to_key(SAFE_FLOAT))
			return true;
	}
	return false;
}

SlowState *
states_find_slow(const GroupStates *states, uint32 group)
{
	Assert(group < states->groups);
	return group < buffer_count(&states->slow, SlowState *)
			   ? ((SlowState **) states->slow.data)[group]
			   : NULL;
}

SlowState *
states_need_slow(GroupStates *states, uint32 group)
{
	SlowState *slow = states_find_slow(states, group);

	StaticAssertStmt(sizeof(SlowState *) == sizeof(int64), "the array is extended by words");
	if (slow != NULL)
		return slow;
	slow = MemoryContextAllocZero(states->memory, sizeof(SlowState));
	slow->state = transition_start(states->transition);
	extend_with(&states->slow, states->groups, 0);
	return ((SlowState **) states->slow.data)[group] = slow;
}

void
states_prepare_slow_way(GroupStates *states, const Aggref *aggref)
{
	states->transition = transition_create(aggref);
}

void
states_add_slowly(GroupStates *states, const Vector *values, Grouping grouping)
{
	for (uint32 row = 0; row < values->count; row++)
	{
		CHECK_FOR_INTERRUPTS();
		transition_add(states->transition,
					   &states_need_slow(states, group_of(grouping, row))->state,
					   vector_datum(states->type, values, row));
	}
}

NullableDatum
states_slow_result(GroupStates *states, uint32 group)
{
	SlowState *slow = states_find_slow(states, group);

	return slow != NULL ? slow->state : transition_start(states->transition);
}

NullableDatum
states_join_slow(GroupStates *states, uint32 group, NullableDatum fast)
{
	SlowState *slow = states_find_slow(states, group);
	NullableDatum state;

	if (slow == NULL)
		return fast;
	state = slow->state;
	transition_combine(states->transition, &state, fast);
	return state;
}

NullableDatum
make_array_state(Datum *elements, int count, Oid type)
{
	return (NullableDatum){PointerGetDatum(
		construct_array(elements, count, type, sizeof(int64), true, TYPALIGN_DOUBLE))};
}
