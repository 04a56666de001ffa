/*
 * sorted_rows.c
 *	  An aggregate's rows, group by group in the order that it asks for.
 *
 * An Agg node sorts all of its input by the keys, and then each group again.  We sort only one
 * aggregate's own columns, once, behind the number of the group.  And the rows of a batch that are
 * identical go in as one row with a count, so a column of few values costs next to nothing.
 */
#include "postgres.h"

#include "compat.h"

#include "catalog/pg_operator.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/memutils.h"
#include "utils/tuplesort.h"

#include "aggregate/sorted_rows.h"
#include "codec/intern.h"
#include "types/owned.h"

/* A sorted row has these two columns, and then the arguments. */
#define GROUP_COLUMN 0
#define COUNT_COLUMN 1
#define FIRST_ARGUMENT 2

#define MAX_SORT_KEYS (1 + MAX_ARGUMENTS)

struct SortedRows
{
	int nargs;
	const ValueType *types[MAX_ARGUMENTS];
	int nkeys;
	SortSupportData keys[MAX_ARGUMENTS]; /* for finding ties */
	Tuplesortstate *sort;
	TupleTableSlot *input;
	bool is_sorted;
	TupleTableSlot *ahead; /* read, and not yet returned; empty at the end */
	TupleTableSlot *last;  /* returned */
};

static TupleDesc
describe_rows(SortedRows *rows, const Aggref *aggref)
{
	TupleDesc descriptor = CreateTemplateTupleDesc(FIRST_ARGUMENT + list_length(aggref->args));
	ListCell *cell;

	TupleDescInitEntry(descriptor, GROUP_COLUMN + 1, NULL, INT4OID, -1, 0);
	TupleDescInitEntry(descriptor, COUNT_COLUMN + 1, NULL, INT4OID, -1, 0);
	foreach(cell, aggref->args)
	{
		Oid type = exprType((Node *) lfirst_node(TargetEntry, cell)->expr);

		rows->types[rows->nargs++] = value_type_create(type, -1, InvalidOid);
		TupleDescInitEntry(descriptor, (AttrNumber) (FIRST_ARGUMENT + rows->nargs), NULL, type, -1,
						   0);
	}
	return descriptor;
}

SortedRows *
sorted_rows_create(const GroupStates *states, const Aggref *aggref)
{
	MemoryContext caller = MemoryContextSwitchTo(
		AllocSetContextCreate(states->memory, "zoned sorted rows", ALLOCSET_DEFAULT_SIZES));
	SortedRows *rows = palloc0(sizeof(SortedRows));
	TupleDesc descriptor = describe_rows(rows, aggref);
	AttrNumber columns[MAX_SORT_KEYS] = {GROUP_COLUMN + 1};
	Oid operators[MAX_SORT_KEYS] = {Int4LessOperator};
	Oid collations[MAX_SORT_KEYS] = {InvalidOid};
	bool nulls_first[MAX_SORT_KEYS] = {false};
	ListCell *cell;

	/* With DISTINCT, the parser has put any ORDER BY at the head of that list. */
	foreach(cell, aggref->aggdistinct != NIL ? aggref->aggdistinct : aggref->aggorder)
	{
		SortGroupClause *clause = lfirst(cell);
		const TargetEntry *entry = get_sortgroupclause_tle(clause, aggref->args);
		SortSupport key = &rows->keys[rows->nkeys++];

		key->ssup_cxt = CurrentMemoryContext;
		key->ssup_attno = columns[rows->nkeys] = (AttrNumber) (FIRST_ARGUMENT + entry->resno);
		key->ssup_collation = collations[rows->nkeys] = exprCollation((Node *) entry->expr);
		key->ssup_nulls_first = nulls_first[rows->nkeys] = clause->nulls_first;
		operators[rows->nkeys] = clause->sortop;
		PrepareSortSupportFromOrderingOp(clause->sortop, key);
	}
	rows->sort = tuplesort_begin_heap(
		descriptor, 1 + rows->nkeys, columns, operators, collations, nulls_first,
		(int) Min(states->most_held / 1024, (Size) work_mem), NULL, TUPLESORT_NONE);
	rows->input = MakeSingleTupleTableSlot(descriptor, &TTSOpsVirtual);
	rows->ahead = MakeSingleTupleTableSlot(descriptor, &TTSOpsMinimalTuple);
	rows->last = MakeSingleTupleTableSlot(descriptor, &TTSOpsMinimalTuple);
	MemoryContextSwitchTo(caller);
	return rows;
}

/* Numbers each pair of a row's number so far and its value in one more column. */
static void
number_with(uint32 *numbers, const Vector *values)
{
	Interner *interner = interner_create(CurrentMemoryContext);
	uint32 *ids = palloc(values->count * sizeof(uint32));
	int64 *pairs = palloc(values->count * sizeof(int64));

	if (values->lane == LANE_BYTES)
		intern_strings(interner, values, ids);
	else
		intern_ints(interner, values->ints, values->count, ids);
	for (uint32 row = 0; row < values->count; row++)
		pairs[row] = (int64) ((uint64) numbers[row] << 32 |
							  (vector_is_null(values, row) ? 0 : ids[row] + 1));
	interner_reset(interner);
	intern_ints(interner, pairs, values->count, numbers);
}

static void
put_row(SortedRows *rows, const Vector *values, uint32 row, uint32 group, uint32 count)
{
	TupleTableSlot *slot = ExecClearTuple(rows->input);

	CHECK_FOR_INTERRUPTS();
	slot->tts_values[GROUP_COLUMN] = UInt32GetDatum(group);
	slot->tts_values[COUNT_COLUMN] = UInt32GetDatum(count);
	slot->tts_isnull[GROUP_COLUMN] = slot->tts_isnull[COUNT_COLUMN] = false;
	for (int i = 0; i < rows->nargs; i++)
	{
		bool isnull = slot->tts_isnull[FIRST_ARGUMENT + i] = vector_is_null(&values[i], row);

		slot->tts_values[FIRST_ARGUMENT + i] =
			isnull ? 0 : vector_datum(rows->types[i], &values[i], row);
	}
	tuplesort_puttupleslot(rows->sort, ExecStoreVirtualTuple(slot));
}

void
sorted_rows_add(SortedRows *rows, const Vector *values, Grouping grouping)
{
	uint32 *numbers = palloc(values->count * sizeof(uint32));
	uint32 *counts = palloc0(values->count * sizeof(uint32));

	Assert(!rows->is_sorted && rows->nargs > 0);
	for (uint32 row = 0; row < values->count; row++)
		numbers[row] = group_of(grouping, row);
	for (int i = 0; i < rows->nargs; i++)
		number_with(numbers, &values[i]);
	for (uint32 row = 0; row < values->count; row++)
		counts[numbers[row]]++;
	for (uint32 row = 0; row < values->count; row++)
	{
		if (counts[numbers[row]] > 0)
			put_row(rows, values, row, group_of(grouping, row), counts[numbers[row]]);
		counts[numbers[row]] = 0;
	}
}

/* The row that was ahead becomes the last. */
static void
advance(SortedRows *rows)
{
	MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(rows));
	TupleTableSlot *spare = rows->last;

	CHECK_FOR_INTERRUPTS();
	rows->last = rows->ahead;
	rows->ahead = spare;
	if (tuplesort_gettupleslot(rows->sort, true, true, rows->ahead, NULL))
		slot_getallattrs(rows->ahead);
	MemoryContextSwitchTo(caller);
}

static int64
group_in(const TupleTableSlot *slot)
{
	return TTS_EMPTY(slot) ? PG_INT64_MAX : DatumGetUInt32(slot->tts_values[GROUP_COLUMN]);
}

static bool
ties_with_last(SortedRows *rows)
{
	if (group_in(rows->last) != group_in(rows->ahead))
		return false;
	for (SortSupport key = rows->keys; key < rows->keys + rows->nkeys; key++)
	{
		int i = key->ssup_attno - 1;

		if (ApplySortComparator(rows->last->tts_values[i], rows->last->tts_isnull[i],
								rows->ahead->tts_values[i], rows->ahead->tts_isnull[i], key) != 0)
			return false;
	}
	return true;
}

bool
sorted_rows_next(SortedRows *rows, uint32 group, Repeated *next)
{
	if (!rows->is_sorted)
	{
		tuplesort_performsort(rows->sort);
		rows->is_sorted = true;
		advance(rows);
	}
	while (group_in(rows->ahead) < group)
		advance(rows);
	if (group_in(rows->ahead) != group)
		return false;

	next->ties = ties_with_last(rows);
	advance(rows);
	next->count = DatumGetUInt32(rows->last->tts_values[COUNT_COLUMN]);
	for (int i = 0; i < rows->nargs; i++)
		next->values[i] = (NullableDatum){rows->last->tts_values[FIRST_ARGUMENT + i],
										  rows->last->tts_isnull[FIRST_ARGUMENT + i]};
	return true;
}

void
sorted_rows_end(SortedRows *rows)
{
	tuplesort_end(rows->sort);
}
