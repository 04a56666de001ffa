/*
 * restore.c
 *	  Makes a plain heap of a table that is USING zoned.
 *
 * No code of ours runs when a heap is read, so the heap must be right for old snapshots by itself.
 * Each archived row gets the id of the transaction that added it, and of the one that marked it or
 * removed its file.  Any snapshot then sees just the rows that it saw before.  That leaves
 * snapshots which are older than the archive's barrier, and could not read it at all.  We wait for
 * those to end, and have standbys cancel theirs.
 */
#include "postgres.h"

#include "compat.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_am.h"
#include "commands/defrem.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "catalog/archives.h"
#include "catalog/owner.h"
#include "scan/row_reader.h"
#include "store/file_list.h"
#include "store/ledger.h"
#include "store/row_marks.h"
#include "table/moves.h"
#include "table/new_heap.h"
#include "table/restore.h"

typedef struct Restoring
{
	NewHeap heap;
	TransactionId barrier;

	/* Of the present stretch. */
	TransactionId deleters[STRETCH_ROWS];
	RowSet newcomers;
	TransactionId archiver;
} Restoring;

/* Has a row's deleter made it useless to every snapshot that is left? */
static bool
is_gone(Restoring *restoring, TransactionId xmin, TransactionId xmax)
{
	if (!TransactionIdIsValid(xmax))
		return false;
	if (TransactionIdIsCurrentTransactionId(xmax) && TransactionIdIsCurrentTransactionId(xmin))
		return true;

	/* Such a file may even have the text of a type as it was before. */
	if (TransactionIdIsNormal(restoring->barrier) &&
		TransactionIdPrecedesOrEquals(xmax, restoring->barrier))
		return true;
	return is_long_past(&restoring->heap, xmax);
}

/* Returns the number of rows that have not been deleted. */
static uint64
copy_file(Restoring *restoring, Table *table)
{
	const StoredFile *file = table_examine_file(table, 0)->stored;
	RowReader *reader = row_reader_create(table, NULL);
	ColumnSet *all = column_set_create(table->schema, ALL_COLUMNS);
	uint64 count = 0;

	MemoryContextSwitchTo(reader->row_memory);
	read_ahead_expect(reader->scan->ahead, all);
	while (row_reader_next(reader))
	{
		uint64 row = row_reader_row(reader);
		TransactionId xmin;
		TransactionId xmax;

		if (row % STRETCH_ROWS == 0)
			read_stretch_history(file, row / STRETCH_ROWS, restoring->deleters,
								 &restoring->newcomers, &restoring->archiver);
		row %= STRETCH_ROWS;
		xmin = bit_test(restoring->newcomers.bits, row) ? restoring->archiver : file->xmin;
		xmax =
			TransactionIdIsValid(restoring->deleters[row]) ? restoring->deleters[row] : file->xmax;
		if (is_gone(restoring, xmin, xmax))
			continue;
		input_fill_slot(&reader->scan->batch->input, all, reader->next - 1, reader->slot);
		new_heap_add_row(&restoring->heap, reader->slot,
						 is_long_past(&restoring->heap, xmin) ? FrozenTransactionId : xmin, xmax);
		count += !TransactionIdIsValid(xmax);
	}
	return count;
}

static uint64
copy_archived_rows(Restoring *restoring)
{
	MemoryContext caller = CurrentMemoryContext;
	MemoryContext memory = AllocSetContextCreate(caller, "zoned restore", ALLOCSET_DEFAULT_SIZES);
	Table *table = table_create(restoring->heap.old, NULL);
	Storage *storage = storage_of_archive(restoring->heap.old, NULL);
	uint64 rows = 0;

	storage->snapshot = storage_whole_history(storage);
	storage_check_snapshot(storage);
	table_set_files(table, file_list_history(storage));
	for (int i = 0; i < table_list_files(table); i++)
	{
		const StoredFile *file = table_examine_file(table, i)->stored;

		MemoryContextSwitchTo(memory);
		if (!is_gone(restoring, file->xmin, file->xmax))
			rows += copy_file(restoring, table_of_file(table, i));
		MemoryContextSwitchTo(caller);
		MemoryContextReset(memory);
	}
	return rows;
}

static uint64
restore_table(Oid table)
{
	Relation relation = table_open(table, NoLock);
	Caller caller = become_owner(relation);
	Restoring *restoring = palloc(sizeof(Restoring));
	uint64 rows;

	restoring->heap = new_heap_create(relation, HEAP_TABLE_AM_OID);
	restoring->heap.unseen = restoring->barrier =
		storage_barrier_xid(storage_of_archive(relation, NULL));
	new_heap_begin_rows(&restoring->heap);
	rows = copy_archived_rows(restoring);
	new_heap_copy_hot_rows(&restoring->heap, NULL, NULL);
	new_heap_finish(&restoring->heap);
	set_label_option(table, "maps", NULL);
	set_label_option(table, "order_by", NULL);
	release_all_objects(table);
	pfree(restoring);
	resume_as(caller);
	return rows;
}

/* The wait may be long, so others are kept out only after it. */
uint64
restore_tables(List *tables)
{
	List *modes = NIL;
	uint64 rows = 0;
	ListCell *cell;

	foreach(cell, tables)
	{
		Relation relation = table_open(lfirst_oid(cell), NoLock);
		TransactionId barrier = storage_barrier_xid(storage_of_archive(relation, NULL));

		if (TransactionIdIsNormal(barrier))
			WaitForOlderSnapshots(barrier, false);
		table_close(relation, NoLock);
		modes = lappend_int(modes, AccessExclusiveLock);
	}
	lock_politely(tables, modes);
	foreach(cell, tables)
		rows += restore_table(lfirst_oid(cell));
	return rows;
}
