/*
 * accumulator.c
 *	  One aggregate of a query: its argument, its FILTER clause and its states.
 *
 * This does what all kinds of aggregate have in common.  It evaluates the argument, drops the
 * rows that are null or that FILTER rejects, and gives the kind what is left.
 */
#include "postgres.h"

#include "compat.h"

#include "aggregate/accumulator.h"
#include "codec/kernels.h"
#include "types/owned.h"

Accumulator *
accumulator_create(EvalContext *context, const Aggref *aggref, bool needs_count, Filter *filter)
{
	Accumulator *accumulator = palloc(sizeof(Accumulator));

	*accumulator = (Accumulator){
		.kind = aggregate_kind(aggref), .filter = filter, .states.needs_count = needs_count};
	Assert(accumulator->kind != NULL && list_length(aggref->args) <= 1);
	if (aggref->args != NIL)
	{
		accumulator->argument =
			compile_value(context, linitial_node(TargetEntry, aggref->args)->expr);
		accumulator->states.type = vector_expr_type(accumulator->argument);
	}
	if (accumulator->kind->setup != NULL)
		accumulator->kind->setup(&accumulator->states, aggref);
	return accumulator;
}

void
accumulator_grow(Accumulator *accumulator, uint32 groups)
{
	states_grow(&accumulator->states, groups, accumulator->kind->value_words,
				accumulator->kind->initial_word);
}

/* Drops the skipped rows, so that the kinds' loops need no test for them. */
static uint32
compact(const uint64 *skip, uint32 count, Grouping *grouping, Vector *values)
{
	static uint16 rows[BATCH_ROWS + BUFFER_SLACK];
	static uint32 ids[BATCH_ROWS];
	static Bytes room[BATCH_ROWS + BUFFER_SLACK];
	uint64 keep[BATCH_WORDS];

	memcpy(keep, skip, BITMAP_WORDS(count) * sizeof(uint64));
	bitmap_invert(keep, count);
	count = kernels->bits_to_rows(keep, count, rows);

	for (uint32 i = 0; grouping->ids != NULL && i < count; i++)
		ids[i] = grouping->ids[rows[i]];
	*grouping = (Grouping){grouping->ids ? ids : NULL, grouping->only};

	for (uint32 i = 0; values->bytes != NULL && i < count; i++)
		room[i] = values->bytes[rows[i]];
	for (uint32 i = 0; values->ints != NULL && i < count; i++)
		((int64 *) room)[i] = values->ints[rows[i]];
	values->bytes = room;
	values->ints = (int64 *) room;
	return count;
}

void
accumulator_add_batch(Accumulator *accumulator, uint32 count, Grouping grouping)
{
	bool only_counts = accumulator->kind->add == NULL;
	uint64 room[BATCH_WORDS];
	const uint64 *skip = NULL;
	Vector values = {0};

	if (accumulator->filter != NULL)
	{
		filter_start(accumulator->filter);
		filter_mark(accumulator->filter, room);
		if (kernels->count_bits(room, count) == 0)
			return;
		bitmap_invert(room, count);
		skip = room;
	}
	if (accumulator->argument != NULL)
	{
		const Vector *all = vector_expr_evaluate(accumulator->argument, skip, only_counts);

		skip = bitmap_union(skip, all->nulls, count, room);
		if (!only_counts)
			values = *all;
		if (values.lane == LANE_BYTES)
			values.ints = NULL;
		else
			values.bytes = NULL;
	}

	values.count = skip ? compact(skip, count, &grouping, &values) : count;
	values.nulls = NULL;
	if (only_counts)
		states_count_rows(&accumulator->states, values.count, grouping);
	else if (values.count > 0)
		accumulator->kind->add(&accumulator->states, &values, grouping);
}

void
accumulator_prefetch(const Accumulator *accumulator, uint32 group)
{
	__builtin_prefetch(states_counts(&accumulator->states) + group);
	if (accumulator->kind->value_words > 0)
		__builtin_prefetch((int64 *) accumulator->states.values.data +
						   (size_t) group * accumulator->kind->value_words);
}

NullableDatum
accumulator_result(Accumulator *accumulator, uint32 group)
{
	GroupStates *states = &accumulator->states;

	Assert(group < states->groups);
	if (states->transition == NULL)
		return accumulator->kind->result(states, group);
	transition_set_memory(states->transition, CurrentMemoryContext);
	return transition_export(states->transition, accumulator->kind->result(states, group));
}
