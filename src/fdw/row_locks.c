/*
 * row_locks.c
 *	  SELECT ... FOR UPDATE and its kin, on a stored table.
 *
 * The executor calls us for each row that the query is about to return.  All strengths of lock are
 * taken as the strongest.  A file table's rows cannot change, and so need no lock.
 */
#include "postgres.h"

#include "compat.h"

#include "executor/executor.h"

#include "catalog/declaration.h"
#include "change/deletion.h"
#include "fdw/callbacks.h"
#include "fdw/row_id.h"
#include "scan/row_reader.h"

typedef struct RowLocks
{
	Table *table;
	RowReader *reader;
} RowLocks;

static RowMarkType
choose_row_mark(RangeTblEntry *rte, LockClauseStrength strength)
{
	return strength != LCS_NONE && table_options(rte->relid).file == NULL ? ROW_MARK_EXCLUSIVE
																		  : ROW_MARK_COPY;
}

static RowLocks *
start_locking(EState *estate, Relation relation)
{
	MemoryContext caller = MemoryContextSwitchTo(estate->es_query_cxt);
	RowLocks *locks = palloc(sizeof(RowLocks));

	locks->table = table_create(relation, estate->es_snapshot);
	locks->reader = row_reader_create(locks->table, ALL_COLUMNS);
	MemoryContextSwitchTo(caller);
	return locks;
}

/* The executor wants the row too, in case it must check it again with a newer one of a heap. */
static void
lock_and_fetch(EState *estate, ExecRowMark *mark, Datum ctid, TupleTableSlot *slot, bool *updated)
{
	RowLocks *locks = mark->ermExtra;
	uint64 row = row_from_ctid(ctid);
	MemoryContext caller;
	RowReader *reader;
	int file;

	if (locks == NULL)
		locks = mark->ermExtra = start_locking(estate, mark->relation);
	reader = locks->reader;
	file = table_find_row(locks->table, row);
	row -= table_file_start(locks->table, file);

	ExecClearTuple(slot);
	MemoryContextReset(reader->row_memory);
	caller = MemoryContextSwitchTo(reader->row_memory);
	if (lock_row(locks->table, file, row, mark->waitPolicy))
	{
		scan_enter_file(reader->scan, file);
		(void) batch_select_rows(reader->scan->batch, &row, 1);
		input_fill_slot(&reader->scan->batch->input, reader->columns, 0, reader->slot);
		ExecCopySlot(slot, reader->slot);
		slot->tts_tid = *(ItemPointer) DatumGetPointer(ctid);
		slot->tts_tableOid = mark->relid;
	}
	MemoryContextSwitchTo(caller);
}

void
set_row_lock_callbacks(FdwRoutine *routine)
{
	routine->GetForeignRowMarkType = choose_row_mark;
	routine->RefetchForeignRow = lock_and_fetch;
}
