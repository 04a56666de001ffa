/*
 * first_rows.c
 *	  Narrows a scan to the rows that may come first in their groups, for DISTINCT ON.
 *
 * The table is read twice.  The first pass finds each group's best value of the column that orders
 * its rows, and the second keeps the rows that have it.  PostgreSQL's Sort and Unique still stand
 * above us, and settle ties.  So it does no harm to keep too many rows: if the groups outgrow
 * work_mem, the first pass stops, and the second keeps every row.
 */
#include "postgres.h"

#include "compat.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "aggregate/first_rows.h"
#include "aggregate/grouper.h"
#include "types/owned.h"

/* While an array grows, its old and new copies are both there. */
#define GROWTH_HEADROOM 2

/*
 * A row's place in the order: lower comes first.  It is wider than any value, so that a null can
 * rank before or after them all, and a group that has no row yet can rank after even that.
 */
typedef int128 Rank;

#define NULL_RANK ((Rank) 1 << 64)
#define NO_RANK (2 * NULL_RANK)

struct FirstRows
{
	ZonedScan *scan;
	List *keys;
	SortKey order;
	MemoryContext group_memory;
	MemoryContext batch_memory;
	Grouper *grouper; /* NULL before the first pass */
	ByteBuffer best;  /* a Rank for each group */
};

FirstRows *
first_rows_create(ZonedScan *scan, List *keys, SortKey order)
{
	FirstRows *first = palloc0(sizeof(FirstRows));
	ListCell *cell;

	first->scan = scan;
	first->order = order;
	foreach(cell, keys)
		first->keys = lappend(first->keys, compile_value(scan->context, lfirst(cell)));
	first->group_memory =
		AllocSetContextCreate(CurrentMemoryContext, "zoned groups", ALLOCSET_START_SMALL_SIZES);
	first->batch_memory =
		AllocSetContextCreate(CurrentMemoryContext, "zoned batch", ALLOCSET_START_SMALL_SIZES);
	return first;
}

static inline Rank
rank_of(const SortKey *order, const Vector *values, uint32 row)
{
	Rank rank = values->ints[row];

	if (vector_is_null(values, row))
		return order->nulls_first ? -NULL_RANK : NULL_RANK;

	/* A float's two zeros must tie. */
	rank += values->lane == LANE_FLOAT && rank == float_to_key(-0.0);
	return order->descending ? -rank : rank;
}

/* Notes the batch's rows, and sets the bits of those that no row so far is better than. */
static void
rank_batch(FirstRows *first, uint64 *bits)
{
	MemoryContext caller = MemoryContextSwitchTo(first->batch_memory);
	Batch *batch = first->scan->batch;
	Grouping grouping = grouper_assign(first->grouper, batch_count(batch));
	const Vector *values = batch_column(batch, first->order.column, false);
	Rank *best;

	while (buffer_count(&first->best, Rank) < grouper_limit(first->grouper))
		buffer_push(&first->best, Rank, NO_RANK);
	best = (Rank *) first->best.data;
	bitmap_fill(bits, values->count, false);
	for (uint32 row = 0; row < values->count; row++)
	{
		Rank rank = rank_of(&first->order, values, row);

		if (rank <= best[group_of(grouping, row)])
		{
			best[group_of(grouping, row)] = rank;
			bit_set(bits, row);
		}
	}
	MemoryContextSwitchTo(caller);
	MemoryContextReset(first->batch_memory);
}

static bool
is_full(const FirstRows *first)
{
	return grouper_outgrows(first->grouper, (Size) work_mem * 1024 / GROWTH_HEADROOM);
}

static bool
next_filtered_batch(ZonedScan *scan)
{
	while (scan_next_batch(scan))
	{
		scan_finish_filter(scan);
		if (batch_count(scan->batch) > 0)
			return true;
	}
	return false;
}

static void
find_best(FirstRows *first)
{
	MemoryContext caller = MemoryContextSwitchTo(first->group_memory);
	uint64 bits[BATCH_WORDS];

	first->grouper = grouper_create(first->keys);
	first->best = BUFFER_IN(first->group_memory);
	MemoryContextSwitchTo(caller);
	while (!is_full(first) && next_filtered_batch(first->scan))
		rank_batch(first, bits);
	scan_restart(first->scan);
}

bool
first_rows_next_batch(FirstRows *first)
{
	uint64 bits[BATCH_WORDS];

	if (first->grouper == NULL)
		find_best(first);
	while (next_filtered_batch(first->scan))
	{
		if (is_full(first))
			return true;
		rank_batch(first, bits);
		batch_narrow(first->scan->batch, bits);
		if (batch_count(first->scan->batch) > 0)
			return true;
	}
	return false;
}

void
first_rows_restart(FirstRows *first)
{
	MemoryContextReset(first->group_memory);
	first->grouper = NULL;
}
