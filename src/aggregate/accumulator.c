/*
 * accumulator.c
 *	  One aggregate of a query: its argument, its FILTER clause and its states.
 *
 * This does what all kinds of aggregate have in common.  It evaluates the argument, drops the
 * rows that are null or that FILTER rejects, and gives the kind what is left.
 */
#include "postgres.h"

#include "compat.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "aggregate/accumulator.h"
#include "codec/kernels.h"
#include "types/owned.h"

Accumulator *
accumulator_create(EvalContext *context, const Aggref *aggref, bool needs_count, Filter *filter)
{
	Accumulator *accumulator = palloc(sizeof(Accumulator));
	ListCell *cell;

	*accumulator = (Accumulator){.kind = aggregate_kind(aggref),
								 .filter = filter,
								 .states = {.context = context, .needs_count = needs_count}};
	Assert(accumulator->kind != NULL && list_length(aggref->args) <= MAX_ARGUMENTS);
	foreach(cell, aggref->args)
		accumulator->arguments[accumulator->nargs++] =
			compile_value(context, lfirst_node(TargetEntry, cell)->expr);
	if (aggref->aggfilter != NULL && filter == NULL)
		accumulator->condition = compile_value(context, aggref->aggfilter);
	if (accumulator->nargs > 0)
		accumulator->states.type = vector_expr_type(accumulator->arguments[0]);
	if (accumulator->kind->setup != NULL)
		accumulator->kind->setup(&accumulator->states, aggref);
	return accumulator;
}

Accumulator *
accumulator_create_complete(EvalContext *context, const Aggref *aggref, bool has_keys,
							Size most_held)
{
	Accumulator *accumulator =
		accumulator_create(context, aggref, aggregate_needs_count(aggref), NULL);

	accumulator->states.has_keys = has_keys;
	accumulator->states.most_held = most_held;
	accumulator->is_distinct = aggref->aggdistinct != NIL && !accumulator->kind->sorts_rows;
	if (!accumulator->kind->is_final)
		accumulator->final = accumulator->states.transition != NULL ? accumulator->states.transition
																	: transition_create(aggref);
	return accumulator;
}

Deferral *
accumulators_share_deferral(List *accumulators)
{
	const Accumulator *last = accumulators != NIL ? llast(accumulators) : NULL;
	ListCell *cell;

	/* It comes last, so that it has the errors of the others' results too. */
	if (last == NULL || last->kind != &deferred_error_aggregate)
		return NULL;
	foreach(cell, accumulators)
		if (lfirst(cell) != NULL && lfirst(cell) != last)
			((Accumulator *) lfirst(cell))->deferral = last->states.own;
	return last->states.own;
}

void
accumulator_grow(Accumulator *accumulator, uint32 groups)
{
	states_grow(&accumulator->states, groups, accumulator->kind->value_words,
				accumulator->kind->initial_word);
}

static void
keep_values(Vector *values, const uint16 *rows, uint32 count, int argument)
{
	static uint64 null_rooms[MAX_ARGUMENTS][BATCH_WORDS];
	uint64 *nulls = values->nulls != NULL ? null_rooms[argument] : NULL;
	static Bytes rooms[MAX_ARGUMENTS][BATCH_ROWS + BUFFER_SLACK];
	static uint8 scales[BATCH_ROWS];
	Bytes *room = rooms[argument];

	for (uint32 i = 0; values->lane == LANE_BYTES && i < count; i++)
		room[i] = values->bytes[rows[i]];
	for (uint32 i = 0; values->lane != LANE_BYTES && i < count; i++)
		((int64 *) room)[i] = values->ints[rows[i]];
	for (uint32 i = 0; values->row_scales != NULL && i < count; i++)
		scales[i] = values->row_scales[rows[i]];
	if (nulls != NULL)
		bitmap_fill(nulls, count, false);
	for (uint32 i = 0; nulls != NULL && i < count; i++)
		if (bit_test(values->nulls, rows[i]))
			bit_set(nulls, i);
	*values = (Vector){.count = count,
					   .nulls = nulls,
					   .lane = values->lane,
					   .scale = values->scale,
					   .ints = (int64 *) room,
					   .bytes = room,
					   .row_scales = values->row_scales != NULL ? scales : NULL,
					   .source = values->source};
}

/* Drops the skipped rows, so that the kinds' loops need no test for them.  It may be done twice. */
static uint32
compact(const uint64 *skip, uint32 count, Grouping *grouping, Vector *values, int nargs)
{
	static uint16 rows[BATCH_ROWS + BUFFER_SLACK];
	static uint32 ids[BATCH_ROWS];
	uint64 keep[BATCH_WORDS];

	memcpy(keep, skip, BITMAP_WORDS(count) * sizeof(uint64));
	bitmap_invert(keep, count);
	count = kernels->bits_to_rows(keep, count, rows);

	for (uint32 i = 0; grouping->ids != NULL && i < count; i++)
		ids[i] = grouping->ids[rows[i]];
	*grouping = (Grouping){grouping->ids ? ids : NULL, grouping->only};
	for (int i = 0; i < nargs; i++)
		keep_values(&values[i], rows, count, i);
	return count;
}

/* Sets the bits of the rows that pass the FILTER clause. */
static void
mark_passing(Accumulator *accumulator, uint32 count, uint64 *bits)
{
	const Vector *values;

	if (accumulator->filter != NULL)
	{
		filter_start(accumulator->filter);
		filter_mark(accumulator->filter, bits);
		return;
	}
	values = vector_expr_evaluate(accumulator->condition, NULL, false);
	kernels->match_range(values->ints, count, 1, 1, bits);
	for (size_t i = 0; values->nulls != NULL && i < BITMAP_WORDS(count); i++)
		bits[i] &= ~values->nulls[i];
}

/* A call of a kind's function for one group, which may fail. */
typedef struct GroupStep
{
	Accumulator *accumulator;
	uint32 group;
	Vector values[MAX_ARGUMENTS];
	NullableDatum result;
} GroupStep;

static void
add_for_group(void *arg)
{
	GroupStep *step = arg;

	step->accumulator->kind->add(&step->accumulator->states, step->values,
								 (Grouping){NULL, step->group});
}

/* So that an overflow is known to be one group's. */
static void
add_singly(Accumulator *accumulator, const Vector *values, Grouping grouping)
{
	for (uint32 row = 0; row < values->count; row++)
	{
		GroupStep step = {accumulator, group_of(grouping, row)};

		CHECK_FOR_INTERRUPTS();
		for (int i = 0; i < accumulator->nargs; i++)
			step.values[i] = vector_view(&values[i], row, 1);
		(void) deferral_attempt(accumulator->deferral, step.group, add_for_group, &step);
	}
}

static void
add_values(Accumulator *accumulator, const Vector *values, uint32 count, Grouping grouping)
{
	const AggregateKind *kind = accumulator->kind;

	if (kind->add == NULL)
		states_count_rows(&accumulator->states, count, grouping);
	else if (count == 0)
		return;
	else if (accumulator->deferral != NULL && kind->add_may_fail != NULL &&
			 kind->add_may_fail(values, accumulator->nargs))
		add_singly(accumulator, values, grouping);
	else
		kind->add(&accumulator->states, values, grouping);
}

static void
add_batch(Accumulator *accumulator, uint32 count, Grouping grouping)
{
	bool only_counts = accumulator->kind->add == NULL && !accumulator->is_distinct;
	uint64 room[BATCH_WORDS];
	const uint64 *skip = NULL;
	Vector values[MAX_ARGUMENTS] = {0};

	if (accumulator->states.holder != NULL)
		return;
	if (accumulator->filter != NULL || accumulator->condition != NULL)
	{
		mark_passing(accumulator, count, room);
		if (kernels->count_bits(room, count) == 0)
			return;
		bitmap_invert(room, count);
		skip = room;
	}

	/* Each argument is evaluated, and may fail, even in a row where another is null. */
	for (int i = 0; i < accumulator->nargs; i++)
		values[i] = accumulator->kind->takes_row_scales && !accumulator->is_distinct
						? *vector_expr_evaluate_to_sum(accumulator->arguments[i], skip)
						: *vector_expr_evaluate(accumulator->arguments[i], skip, only_counts);
	for (int i = 0; !accumulator->kind->takes_nulls && i < accumulator->nargs; i++)
	{
		skip = bitmap_union(skip, values[i].nulls, count, room);
		values[i].nulls = NULL;
	}
	if (skip != NULL)
		count = compact(skip, count, &grouping, values, only_counts ? 0 : accumulator->nargs);

	if (accumulator->is_distinct && count > 0)
	{
		if (accumulator->distinct == NULL)
			accumulator->distinct = distinct_create(&accumulator->states);
		distinct_mark_repeats(accumulator->distinct, values, grouping, room);
		count = compact(room, count, &grouping, values, accumulator->kind->add != NULL);
	}
	add_values(accumulator, values, count, grouping);
}

void
accumulate_batch(Grouper *grouper, List *accumulators, Deferral *deferral, uint32 count)
{
	Grouping grouping;
	ListCell *cell;

	if (deferral != NULL)
		deferral_begin_batch(deferral);
	grouping = grouper_assign(grouper, count);
	foreach(cell, accumulators)
		if (lfirst(cell) != NULL)
			accumulator_grow(lfirst(cell), grouper_limit(grouper));

	if (deferral != NULL)
		deferral_set_groups(deferral, grouping);
	foreach(cell, accumulators)
		if (lfirst(cell) != NULL)
			add_batch(lfirst(cell), count, grouping);
	if (deferral != NULL)
		deferral_end_batch(deferral);
}

void
accumulator_finish(Accumulator *accumulator)
{
	MemoryContext caller = MemoryContextSwitchTo(
		AllocSetContextCreate(CurrentMemoryContext, "zoned batch", ALLOCSET_DEFAULT_SIZES));
	const Vector *values;
	Grouping grouping;

	while (accumulator->distinct != NULL &&
		   (values = distinct_next_held(accumulator->distinct, &grouping)) != NULL)
	{
		add_values(accumulator, values, values->count, grouping);
		MemoryContextReset(CurrentMemoryContext);
	}
	MemoryContextDelete(MemoryContextSwitchTo(caller));
}

NullableDatum
accumulator_final_value(Accumulator *accumulator, uint32 group)
{
	if (accumulator->final == NULL)
		return accumulator->kind->result(&accumulator->states, group);
	transition_set_memory(accumulator->final, CurrentMemoryContext);
	return transition_finish(accumulator->final,
							 accumulator->kind->result(&accumulator->states, group));
}

void
accumulator_end(Accumulator *accumulator)
{
	if (accumulator->distinct != NULL)
		distinct_end(accumulator->distinct);
	accumulator->distinct = NULL;
	if (accumulator->kind->end != NULL)
		accumulator->kind->end(&accumulator->states);
}

void
accumulator_prefetch(const Accumulator *accumulator, uint32 group)
{
	__builtin_prefetch(states_counts(&accumulator->states) + group);
	if (accumulator->kind->value_words > 0)
		__builtin_prefetch((int64 *) accumulator->states.values.data +
						   (size_t) group * accumulator->kind->value_words);
}

static void
export_state(void *arg)
{
	GroupStep *step = arg;
	GroupStates *states = &step->accumulator->states;

	transition_set_memory(states->transition, CurrentMemoryContext);
	step->result =
		transition_export(states->transition, step->accumulator->kind->result(states, step->group));
}

/* Joining a group's slow state with its other one can overflow too. */
NullableDatum
accumulator_result(Accumulator *accumulator, uint32 group)
{
	GroupStates *states = &accumulator->states;
	GroupStep step;

	Assert(group < states->groups);
	if (states->transition == NULL)
		return accumulator->kind->result(states, group);

	step.accumulator = accumulator;
	step.group = group;
	if (accumulator->deferral == NULL || states_find_slow(states, group) == NULL)
		export_state(&step);
	else if (!deferral_attempt(accumulator->deferral, group, export_state, &step))
		return (NullableDatum){0, true};
	return step.result;
}
