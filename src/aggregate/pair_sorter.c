/*
 * pair_sorter.c
 *	  Sorts values by group on disk, for aggregates that must keep more of them than memory holds.
 */
#include "postgres.h"

#include "compat.h"

#include "catalog/pg_type.h"
#include "executor/tuptable.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/tuplesort.h"
#include "utils/typcache.h"

#include "aggregate/pair_sorter.h"

#define PAIR_COLUMNS 4

struct PairSorter
{
	Tuplesortstate *sort;
	TupleTableSlot *input;
	TupleTableSlot *output;
	bool of_bytes;
	bool is_sorted;
};

PairSorter *
pair_sorter_create(MemoryContext memory, bool of_bytes, Size most_bytes)
{
	MemoryContext caller = MemoryContextSwitchTo(memory);
	PairSorter *sorter = palloc0(sizeof(PairSorter));
	TupleDesc descriptor = CreateTemplateTupleDesc(PAIR_COLUMNS);
	Oid types[PAIR_COLUMNS] = {INT8OID, INT4OID, of_bytes ? BYTEAOID : INT8OID, BOOLOID};
	AttrNumber columns[PAIR_COLUMNS] = {1, 2, 3, 4};
	Oid operators[PAIR_COLUMNS];

	for (int i = 0; i < PAIR_COLUMNS; i++)
	{
		TupleDescInitEntry(descriptor, columns[i], NULL, types[i], -1, 0);
		operators[i] = lookup_type_cache(types[i], TYPECACHE_LT_OPR)->lt_opr;
	}
	sorter->of_bytes = of_bytes;
	sorter->input = MakeSingleTupleTableSlot(descriptor, &TTSOpsVirtual);
	sorter->output = MakeSingleTupleTableSlot(descriptor, &TTSOpsMinimalTuple);
	sorter->sort =
		tuplesort_begin_heap(descriptor, PAIR_COLUMNS, columns, operators,
							 (Oid[PAIR_COLUMNS]){InvalidOid}, (bool[PAIR_COLUMNS]){false},
							 (int) Min(most_bytes / 1024, (Size) work_mem), NULL, TUPLESORT_NONE);
	MemoryContextSwitchTo(caller);
	return sorter;
}

void
pair_sorter_put(PairSorter *sorter, Pair pair)
{
	TupleTableSlot *slot = ExecClearTuple(sorter->input);

	CHECK_FOR_INTERRUPTS();
	memset(slot->tts_isnull, 0, PAIR_COLUMNS * sizeof(bool));
	slot->tts_values[0] = Int64GetDatum(pair.lead);
	slot->tts_values[1] = Int32GetDatum((int32) pair.group);
	slot->tts_values[2] =
		sorter->of_bytes
			? PointerGetDatum(cstring_to_text_with_len(pair.bytes.data, (int) pair.bytes.len))
			: Int64GetDatum(pair.number);
	slot->tts_values[3] = BoolGetDatum(pair.is_new);
	tuplesort_puttupleslot(sorter->sort, ExecStoreVirtualTuple(slot));
	if (sorter->of_bytes)
		pfree(DatumGetPointer(slot->tts_values[2]));
}

bool
pair_sorter_next(PairSorter *sorter, Pair *pair)
{
	const Datum *values = sorter->output->tts_values;

	CHECK_FOR_INTERRUPTS();
	if (!sorter->is_sorted)
		tuplesort_performsort(sorter->sort);
	sorter->is_sorted = true;
	if (!tuplesort_gettupleslot(sorter->sort, true, false, sorter->output, NULL))
		return false;

	slot_getallattrs(sorter->output);
	*pair = (Pair){
		DatumGetInt64(values[0]), DatumGetInt32(values[1]), 0, {"", 0}, DatumGetBool(values[3])};
	if (sorter->of_bytes)
		pair->bytes = (Bytes){VARDATA_ANY(DatumGetPointer(values[2])),
							  VARSIZE_ANY_EXHDR(DatumGetPointer(values[2]))};
	else
		pair->number = DatumGetInt64(values[2]);
	return true;
}

void
pair_sorter_end(PairSorter *sorter)
{
	if (sorter != NULL)
		tuplesort_end(sorter->sort);
}
