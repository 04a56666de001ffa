/*
 * sorted_runs.c
 *	  Keeps rows that come in order out of a sort.
 *
 * A dump has a table's rows file after file, and each file is in order already.  To sort them again
 * would take as much disk as a heap.  So a long run of rows in order goes straight to a file of its
 * own.  We hold back a run's rows until it has proved long, and give those of short runs to the
 * sort.
 */
#include "postgres.h"

#include "compat.h"

#include "executor/tuptable.h"

#include "write/key_spec.h"
#include "write/sorted_runs.h"

/* A run is long when it reaches either. */
#define LONG_RUN_ROWS 65536
#define LONG_RUN_BYTES (16 << 20)

struct SortedRuns
{
	MemoryContext memory;
	SortSupport keys;
	int nkeys;
	Tuplesortstate *sort;
	RunWriter write;
	void *arg;

	TupleTableSlot *latest; /* is empty before the first row */
	bool is_long;
	List *held; /* of MinimalTuple */
	Size held_bytes;
};

SortedRuns *
sorted_runs_create(List *order, TupleDesc descriptor, Tuplesortstate *sort, RunWriter write,
				   void *arg)
{
	SortedRuns *runs = palloc(sizeof(SortedRuns));

	*runs = (SortedRuns){CurrentMemoryContext,
						 prepare_comparisons(order, descriptor),
						 list_length(order),
						 sort,
						 write,
						 arg,
						 MakeSingleTupleTableSlot(descriptor, &TTSOpsMinimalTuple)};
	return runs;
}

static bool
goes_on(const SortedRuns *runs, TupleTableSlot *row)
{
	int order = 0;

	for (SortSupport key = runs->keys; order == 0 && key < runs->keys + runs->nkeys; key++)
	{
		bool nulls[2];
		Datum before = slot_getattr(runs->latest, key->ssup_attno, &nulls[0]);
		Datum now = slot_getattr(row, key->ssup_attno, &nulls[1]);

		order = ApplySortComparator(before, nulls[0], now, nulls[1], key);
	}
	return order <= 0;
}

/* The last of them stays in "latest". */
static void
pass_on_held_rows(SortedRuns *runs)
{
	ListCell *cell;

	foreach(cell, runs->held)
	{
		ExecStoreMinimalTuple(lfirst(cell), runs->latest, true);
		if (runs->is_long)
			runs->write(runs->arg, runs->latest, foreach_current_index(cell) == 0);
		else
			tuplesort_puttupleslot(runs->sort, runs->latest);
	}
	list_free(runs->held);
	runs->held = NIL;
	runs->held_bytes = 0;
}

void
sorted_runs_end_run(SortedRuns *runs)
{
	pass_on_held_rows(runs);
	runs->is_long = false;
}

void
sorted_runs_add(SortedRuns *runs, TupleTableSlot *row)
{
	MemoryContext caller;
	MinimalTuple copy;

	if (!TTS_EMPTY(runs->latest) && !goes_on(runs, row))
		sorted_runs_end_run(runs);

	caller = MemoryContextSwitchTo(runs->memory);
	copy = ExecCopySlotMinimalTuple(row);
	ExecStoreMinimalTuple(copy, runs->latest, runs->is_long);
	if (!runs->is_long)
		runs->held = lappend(runs->held, copy);
	MemoryContextSwitchTo(caller);

	if (runs->is_long)
		runs->write(runs->arg, row, false);
	else if ((runs->held_bytes += copy->t_len) >= LONG_RUN_BYTES ||
			 list_length(runs->held) >= LONG_RUN_ROWS)
	{
		runs->is_long = true;
		pass_on_held_rows(runs);
	}
}
