/*
 * sample_scan.c
 *	  TABLESAMPLE on a table that is USING zoned.
 *
 * The method chooses among the heap's blocks and then the archive's, as if they were one heap.
 * heapam would ask the method by itself, so we fetch the hot rows too, each by its ctid.
 */
#include "postgres.h"

#include "compat.h"

#include "access/tsmapi.h"
#include "miscadmin.h"
#include "nodes/execnodes.h"
#include "storage/bufmgr.h"
#include "utils/memutils.h"

#include "table/callbacks.h"
#include "table/open_archive.h"
#include "table/table_scan.h"

typedef struct Sampling
{
	BlockNumber hot_blocks;
	BlockNumber blocks;

	BlockNumber block;
	OffsetNumber rows; /* in it */
	int file;		   /* that it lies in, or -1 */
	uint64 first_row;  /* of the block, in that file */
} Sampling;

static uint64
blocks_of(const FileEntry *file)
{
	return (file->rows + ROWS_PER_BLOCK - 1) / ROWS_PER_BLOCK;
}

static Sampling *
begin_sample(TableScan *scan, const SampleScanState *state)
{
	Sampling *sample = MemoryContextAllocZero(scan->memory, sizeof(Sampling));
	ListCell *cell;

	open_for_scan(scan, state->ss.ss_ScanTupleSlot);
	sample->blocks = sample->hot_blocks = RelationGetNumberOfBlocks(scan->base.rs_rd);
	foreach(cell, scan->table->files)
		sample->blocks += blocks_of(lfirst(cell));
	sample->block = InvalidBlockNumber;
	return sample;
}

static void
enter_hot_block(Sampling *sample, Relation relation)
{
	Buffer buffer = ReadBuffer(relation, sample->block);

	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	sample->rows = PageGetMaxOffsetNumber(BufferGetPage(buffer));
	sample->file = -1;
	UnlockReleaseBuffer(buffer);
}

static void
enter_archived_block(Sampling *sample, List *files)
{
	uint64 block = sample->block - sample->hot_blocks;

	for (sample->file = 0; block >= blocks_of(list_nth(files, sample->file)); sample->file++)
		block -= blocks_of(list_nth(files, sample->file));
	sample->first_row = block * ROWS_PER_BLOCK;
	sample->rows = Min(((FileEntry *) list_nth(files, sample->file))->rows - sample->first_row,
					   ROWS_PER_BLOCK);
}

static bool
next_block(TableScanDesc base, SampleScanState *state)
{
	TableScan *scan = as_table_scan(base);
	Sampling *sample = scan->sample != NULL ? scan->sample : begin_sample(scan, state);

	CHECK_FOR_INTERRUPTS();
	scan->sample = sample;
	if (sample->blocks == 0)
		return false;
	sample->block = state->tsmroutine->NextSampleBlock != NULL
						? state->tsmroutine->NextSampleBlock(state, sample->blocks)
						: sample->block + 1;
	if (sample->block >= sample->blocks)
		return false;
	if (sample->block < sample->hot_blocks)
		enter_hot_block(sample, base->rs_rd);
	else
		enter_archived_block(sample, scan->table->files);
	return true;
}

static bool
fetch_archived(TableScan *scan, uint64 row, TupleTableSlot *slot)
{
	RowReader *reader = scan->reader;
	MemoryContext caller = MemoryContextSwitchTo(reader->row_memory);
	bool found;

	MemoryContextReset(reader->row_memory);
	scan_enter_file(reader->scan, scan->sample->file);
	(void) batch_select_rows(reader->scan->batch, &row, 1);
	if ((found = batch_count(reader->scan->batch) > 0))
	{
		input_fill_slot(&reader->scan->batch->input, reader->columns, 0,
						reclaim_slot(reader->slot));
		store_row(slot, reader->slot, (ArchivedRow){reader->scan->file->file->entry.stored, row});
	}
	MemoryContextSwitchTo(caller);
	return found;
}

static bool
next_row(TableScanDesc base, SampleScanState *state, TupleTableSlot *slot)
{
	TableScan *scan = as_table_scan(base);
	const Sampling *sample = scan->sample;
	OffsetNumber offset;

	while ((offset = state->tsmroutine->NextSampleTuple(state, sample->block, sample->rows)) !=
		   InvalidOffsetNumber)
	{
		ItemPointerData tid;

		ItemPointerSet(&tid, sample->block, offset);
		if (sample->file >= 0
				? fetch_archived(scan, sample->first_row + offset - 1, slot)
				: heapam->tuple_fetch_row_version(base->rs_rd, &tid, base->rs_snapshot, slot))
			return true;
	}
	ExecClearTuple(slot);
	return false;
}

void
set_sample_callbacks(TableAmRoutine *routine)
{
	routine->scan_sample_next_block = next_block;
	routine->scan_sample_next_tuple = next_row;
}
