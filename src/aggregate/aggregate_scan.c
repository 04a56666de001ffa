/*
 * aggregate_scan.c
 *	  Partial aggregates, computed in the scan.
 *
 * Making a tuple of each row costs far more than adding it to a sum.  So the scan aggregates whole
 * batches itself: grouper.c gives each row the number of its group, and an accumulator for each
 * aggregate adds the row to that group's state.
 *
 * We emit partial states, and PostgreSQL's Finalize Aggregate node above us merges those that have
 * equal keys.  So the same scan serves parallel workers and partitions.  That also bounds our
 * memory: when the groups fill their share of work_mem, we emit them and start again.
 */
#include "postgres.h"

#include "compat.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/tuplesort.h"

#include "aggregate/aggregate_scan.h"
#include "aggregate/from_statistics.h"
#include "expr/paths.h"

/* While an array grows, its old and new copies are both there; a sort may need a share too. */
#define GROWTH_HEADROOM 3

#define PREFETCH_GROUPS 8

/* What a row that starts a new group can add, for each key or aggregate. */
#define NEW_GROUP_BYTES 64

struct AggregateScan
{
	ZonedScan *scan;
	List *outputs;
	List *keys;
	List *accumulators;
	Deferral *deferral; /* may be NULL */
	int *sources;		/* by output: the first output with the same state, perhaps itself */
	MemoryContext group_memory;
	MemoryContext batch_memory;

	Grouper *grouper; /* NULL before the first fill */
	bool scanned_all;
	uint32 next_group;
	uint32 group_limit;
	NullableDatum *key_values;
	TupleTableSlot *slot;

	/* Sorted groups spare the Finalize step a hash table, which can cost more than the scan. */
	const SortKey *order;
	uint32 *sequence;		/* if all groups fit at once */
	Tuplesortstate *sorted; /* if not */
	TupleTableSlot *sorted_slot;
};

static void
add_output(AggregateScan *aggregate, int position, const Quals *quals)
{
	ZonedScan *scan = aggregate->scan;
	Expr *output = list_nth(aggregate->outputs, position);
	Filter *filter = NULL;
	SharedState state;

	if (!IsA(output, Aggref))
	{
		aggregate->sources[position] = position;
		aggregate->keys = lappend(aggregate->keys, compile_value(scan->context, output));
		return;
	}
	state = state_shared_among(aggregate->outputs, (Aggref *) output);
	aggregate->sources[position] = state.first;
	if (state.first != position)
		return;
	if (quals != NULL)
		filter = filter_create(quals, scan->batch, scan->context);
	aggregate->accumulators =
		lappend(aggregate->accumulators,
				accumulator_create(scan->context, state.maker, state.needs_count, filter));
}

AggregateScan *
aggregate_create(ZonedScan *scan, ScanState *parent, List *outputs, List *filters,
				 const SortKey *order)
{
	AggregateScan *aggregate = palloc0(sizeof(AggregateScan));
	MemoryContext memory = CurrentMemoryContext;
	TupleDesc descriptor = parent->ss_ScanTupleSlot->tts_tupleDescriptor;

	aggregate->scan = scan;
	aggregate->outputs = outputs;
	aggregate->order = order;
	aggregate->slot =
		ExecStoreAllNullTuple(ExecInitExtraTupleSlot(parent->ps.state, descriptor, &TTSOpsVirtual));
	if (order != NULL)
		aggregate->sorted_slot =
			ExecInitExtraTupleSlot(parent->ps.state, descriptor, &TTSOpsMinimalTuple);
	aggregate->group_memory =
		AllocSetContextCreate(memory, "zoned groups", ALLOCSET_START_SMALL_SIZES);
	aggregate->batch_memory =
		AllocSetContextCreate(memory, "zoned batch", ALLOCSET_START_SMALL_SIZES);

	aggregate->sources = palloc(list_length(outputs) * sizeof(int));
	for (int i = 0; i < list_length(outputs); i++)
		add_output(aggregate, i, list_nth(filters, i));
	aggregate->deferral = accumulators_share_deferral(aggregate->accumulators);
	read_ahead_expect(scan->ahead, columns_read_by(&scan->context->scope, outputs));
	if (aggregate->keys == NIL)
		read_ahead_skip_certain(scan->ahead);
	aggregate->key_values = palloc(list_length(aggregate->keys) * sizeof(NullableDatum));

	/* We compare the groups with work_mem only between batches. */
	batch_limit_rows(scan->batch, list_length(outputs) *
									  (aggregate->keys != NIL ? NEW_GROUP_BYTES : sizeof(Bytes)));
	return aggregate;
}

static void
add_batch(AggregateScan *aggregate)
{
	ZonedScan *scan = aggregate->scan;
	MemoryContext caller = MemoryContextSwitchTo(aggregate->batch_memory);

	scan_finish_filter(scan);
	if (batch_count(scan->batch) > 0)
		accumulate_batch(aggregate->grouper, aggregate->accumulators, aggregate->deferral,
						 batch_count(scan->batch));
	MemoryContextSwitchTo(caller);
	MemoryContextReset(aggregate->batch_memory);
}

static void
add_rows(AggregateScan *aggregate, Range rows)
{
	while (scan_load_batch(aggregate->scan, &rows))
		add_batch(aggregate);
}

/* Returns the number of zones that it did not have to read. */
static uint64
add_zones(AggregateScan *aggregate, ZoneAnswers *answers, Range rows)
{
	ZonedScan *scan = aggregate->scan;
	uint64 rest_of_piece = scan->piece.start;
	uint64 zones = 0;
	Range taken;

	while (rows.start < rows.end)
	{
		CHECK_FOR_INTERRUPTS();
		if (!zone_answers_add_next(answers, &rows, &taken, &zones))
		{
			/* The read-ahead must know that more rows follow. */
			scan->piece.start = rows.start;
			add_rows(aggregate, taken);
			scan->piece.start = rest_of_piece;
		}
		MemoryContextReset(aggregate->batch_memory);
	}
	return zones;
}

static void
add_certain_rows(AggregateScan *aggregate, Range rows)
{
	ZonedScan *scan = aggregate->scan;
	MemoryContext caller = MemoryContextSwitchTo(scan->scratch);
	ZoneAnswers *answers = zone_answers_create(scan->file, aggregate->accumulators, rows);
	uint64 zones = 0;

	MemoryContextSwitchTo(aggregate->batch_memory);
	if (answers == NULL)
		add_rows(aggregate, rows);
	else
	{
		zones = add_zones(aggregate, answers, zone_answers_take_last(answers, &rows));
		zones += add_zones(aggregate, answers, rows);
	}

	if (scan->counters != NULL)
		scan->counters->zones_answered += zones;
	MemoryContextSwitchTo(caller);
	MemoryContextReset(scan->scratch);
}

static void
fill_one_group(AggregateScan *aggregate)
{
	Range rows;
	bool certain;

	while (scan_next_piece(aggregate->scan))
		while (scan_next_live(aggregate->scan, &rows, &certain))
			(certain ? add_certain_rows : add_rows)(aggregate, rows);
	aggregate->scanned_all = true;
}

static void
fill_groups(AggregateScan *aggregate)
{
	do
	{
		aggregate->scanned_all = !scan_next_batch(aggregate->scan);
		if (!aggregate->scanned_all)
			add_batch(aggregate);
	} while (!aggregate->scanned_all && MemoryContextMemAllocated(aggregate->group_memory, false) <
											(Size) work_mem * 1024 / GROWTH_HEADROOM);
}

static void
fill(AggregateScan *aggregate)
{
	MemoryContext caller = MemoryContextSwitchTo(aggregate->group_memory);
	ListCell *cell;

	MemoryContextReset(aggregate->group_memory);
	aggregate->grouper = grouper_create(aggregate->keys);
	MemoryContextSwitchTo(caller);
	foreach(cell, aggregate->accumulators)
	{
		states_reset(&((Accumulator *) lfirst(cell))->states, aggregate->group_memory);
		accumulator_grow(lfirst(cell), grouper_limit(aggregate->grouper));
	}

	if (aggregate->keys == NIL)
		fill_one_group(aggregate);
	else
		fill_groups(aggregate);
	aggregate->next_group = 0;
	aggregate->group_limit = grouper_limit(aggregate->grouper);
}

/* Sorted order is random in memory, so ask for later groups early. */
static uint32
take_from_sequence(AggregateScan *aggregate)
{
	uint32 later =
		aggregate
			->sequence[Min(aggregate->next_group + PREFETCH_GROUPS, aggregate->group_limit - 1)];
	ListCell *cell;

	grouper_prefetch(aggregate->grouper, later);
	foreach(cell, aggregate->accumulators)
		accumulator_prefetch(lfirst(cell), later);
	return aggregate->sequence[aggregate->next_group++];
}

/* A key that is a column leaves the scan as a value of its domain, just as in a row. */
static NullableDatum
checked_key(const AggregateScan *aggregate, int key)
{
	int column = vector_expr_column(list_nth(aggregate->keys, key));
	DomainChecks *checks =
		column != NO_COLUMN ? aggregate->scan->table->schema->columns[column].domain_checks : NULL;
	NullableDatum value = aggregate->key_values[key];

	if (unlikely(checks != NULL))
		domain_checks_apply(checks, value.value, value.isnull);
	return value;
}

static bool
next_group(AggregateScan *aggregate)
{
	Datum *values = reclaim_slot(aggregate->slot)->tts_values;
	bool *nulls = aggregate->slot->tts_isnull;
	int keys = 0;
	int accumulators = 0;
	uint32 group;

	do
	{
		while (aggregate->next_group == aggregate->group_limit)
		{
			if (aggregate->scanned_all)
				return false;
			fill(aggregate);
		}
		group = aggregate->sequence ? take_from_sequence(aggregate) : aggregate->next_group++;
	} while (!grouper_keys(aggregate->grouper, group, aggregate->key_values));

	for (int i = 0; i < list_length(aggregate->outputs); i++)
	{
		int source = aggregate->sources[i];
		NullableDatum output;

		if (source < i)
			output = (NullableDatum){values[source], nulls[source]};
		else if (IsA(list_nth(aggregate->outputs, i), Aggref))
			output = accumulator_result(list_nth(aggregate->accumulators, accumulators++), group);
		else
			output = checked_key(aggregate, keys++);
		values[i] = output.value;
		nulls[i] = output.isnull;
	}
	return true;
}

static void
sort_groups(AggregateScan *aggregate)
{
	SortKey order = *aggregate->order;
	MemoryContext row_memory = CurrentMemoryContext;
	AttrNumber first = 1;

	fill(aggregate);
	MemoryContextSwitchTo(aggregate->scanned_all ? aggregate->group_memory
												 : aggregate->scan->context->memory);
	if (aggregate->scanned_all)
		aggregate->sequence = grouper_sort(aggregate->grouper, order.descending, order.nulls_first);
	else
		aggregate->sorted = tuplesort_begin_heap(
			aggregate->slot->tts_tupleDescriptor, 1, &first, &order.sort_operator, &order.collation,
			&order.nulls_first, work_mem / GROWTH_HEADROOM, NULL, TUPLESORT_NONE);
	MemoryContextSwitchTo(row_memory);
	if (aggregate->sorted == NULL)
		return;

	while (next_group(aggregate))
	{
		CHECK_FOR_INTERRUPTS();
		tuplesort_puttupleslot(aggregate->sorted, aggregate->slot);
		MemoryContextReset(row_memory);
	}
	tuplesort_performsort(aggregate->sorted);
}

/* The node's expressions may have been compiled for a virtual slot. */
static bool
next_sorted_group(AggregateScan *aggregate)
{
	TupleTableSlot *sorted = aggregate->sorted_slot;

	if (!tuplesort_gettupleslot(aggregate->sorted, true, false, sorted, NULL))
		return false;
	slot_getallattrs(sorted);
	memcpy(reclaim_slot(aggregate->slot)->tts_values, sorted->tts_values,
		   sorted->tts_nvalid * sizeof(Datum));
	memcpy(aggregate->slot->tts_isnull, sorted->tts_isnull, sorted->tts_nvalid * sizeof(bool));
	return true;
}

TupleTableSlot *
aggregate_next(AggregateScan *aggregate)
{
	if (aggregate->order != NULL && aggregate->grouper == NULL)
		sort_groups(aggregate);
	return (aggregate->sorted != NULL ? next_sorted_group(aggregate) : next_group(aggregate))
			   ? aggregate->slot
			   : NULL;
}

void
aggregate_restart(AggregateScan *aggregate)
{
	if (aggregate->sorted != NULL)
		tuplesort_end(aggregate->sorted);
	aggregate->sorted = NULL;
	aggregate->sequence = NULL;
	aggregate->grouper = NULL;
	aggregate->scanned_all = false;
	aggregate->next_group = aggregate->group_limit = 0;
}

void
aggregate_release(AggregateScan *aggregate)
{
	aggregate_restart(aggregate);
	MemoryContextReset(aggregate->group_memory);
}
