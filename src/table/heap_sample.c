/*
 * heap_sample.c
 *	  How full a table's heap is, by a sample of its pages.
 *
 * The statistics in the catalog may be old, and the free space map knows nothing of dead rows.
 */
#include "postgres.h"

#include "compat.h"

#include <math.h>

#include "access/detoast.h"
#include "access/heapam.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "utils/rel.h"

#include "store/patch.h"
#include "table/heap_sample.h"

/* Enough for a share of the pages to be right within a few percent. */
#define SAMPLED_BLOCKS 256

/* One from each of so many equal parts.  Even steps could fall in with a pattern of the rows. */
List *
spread_blocks(BlockNumber blocks, int count)
{
	uint64 parts = Min(blocks, (BlockNumber) count);
	List *chosen = NIL;

	for (uint64 part = 0; part < parts; part++)
	{
		uint64 start = blocks * part / parts;
		uint64 end = blocks * (part + 1) / parts;

		chosen = lappend_int(chosen, (int) (start + murmurhash32((uint32) part) % (end - start)));
	}
	return chosen;
}

uint64
toasted_bytes_of(HeapTuple row, TupleDesc descriptor)
{
	uint64 bytes = 0;

	for (int i = 0; HeapTupleHasExternal(row) && i < descriptor->natts; i++)
	{
		bool isnull = TupleDescAttr(descriptor, i)->attlen != -1;
		Datum value = isnull ? 0 : heap_getattr(row, i + 1, descriptor, &isnull);

		if (!isnull && VARATT_IS_EXTERNAL_ONDISK(DatumGetPointer(value)))
			bytes += toast_datum_size(value);
	}
	return bytes;
}

static double
blocks_for_rows(Relation relation, RowTotals totals)
{
	double room = BLCKSZ - SizeOfPageHeaderData -
				  RelationGetTargetPageFreeSpace(relation, HEAP_DEFAULT_FILLFACTOR);

	if (totals.rows == 0)
		return 0;
	return ceil(totals.rows /
				Max(floor(room / (totals.bytes / totals.rows + sizeof(ItemIdData))), 1));
}

HeapSample
sample_blocks(Relation relation, Snapshot snapshot, List *blocks, ChosenRows *leaving)
{
	HeapSample sample = {RelationGetNumberOfBlocks(relation)};
	double scale = (double) sample.blocks / Max(list_length(blocks), 1);
	ListCell *cell;

	foreach(cell, blocks)
	{
		Buffer buffer = ReadBuffer(relation, lfirst_int(cell));
		double left_before = sample.leaving.rows;

		LockBuffer(buffer, BUFFER_LOCK_SHARE);
		for (Size offset = 1; offset <= PageGetMaxOffsetNumber(BufferGetPage(buffer)); offset++)
		{
			HeapTupleData row = heap_row_at(relation, buffer, offset);
			RowTotals *totals;

			if (row.t_data == NULL || !HeapTupleSatisfiesVisibility(&row, snapshot, buffer))
				continue;
			totals = is_chosen(leaving, &row.t_self) ? &sample.leaving : &sample.staying;
			totals->rows += scale;
			totals->bytes += scale * (double) MAXALIGN(row.t_len);
			totals->toasted_bytes +=
				scale * (double) toasted_bytes_of(&row, RelationGetDescr(relation));
		}
		UnlockReleaseBuffer(buffer);
		if (sample.leaving.rows > left_before)
			sample.leaving_blocks = lappend_int(sample.leaving_blocks, lfirst_int(cell));
		CHECK_FOR_INTERRUPTS();
	}
	sample.needed_blocks = blocks_for_rows(relation, sample.staying);
	return sample;
}

HeapSample
sample_heap(Relation relation, Snapshot snapshot)
{
	return sample_blocks(relation, snapshot,
						 spread_blocks(RelationGetNumberOfBlocks(relation), SAMPLED_BLOCKS),
						 &(ChosenRows){0});
}
