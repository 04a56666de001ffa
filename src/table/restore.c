/*
 * restore.c
 *	  Makes a plain heap of a table that is USING zoned.
 *
 * No code of ours runs when a heap is read, so the heap must be right for old snapshots by itself.
 * Each archived row gets the id of the transaction that added it, and of the one that marked it or
 * removed its file.  Any snapshot then sees just the rows that it saw before.  That leaves
 * snapshots which are older than the archive's barrier, and could not read it at all.  We wait for
 * those to end, and have standbys cancel theirs.
 *
 * The rows that nobody has marked are copied and indexed while the table is in use, and we note
 * where each has gone.  Then we lock it, take back the copies of those that have been marked
 * meanwhile, and add the marked rows, the files of later loads and the hot rows.
 */
#include "postgres.h"

#include "compat.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_am.h"
#include "commands/defrem.h"
#include "storage/buffile.h"
#include "storage/bufmgr.h"
#include "storage/procarray.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/portal.h"
#include "utils/snapmgr.h"

#include "catalog/archives.h"
#include "catalog/owner.h"
#include "expr/attempt.h"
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
	bool is_locked;
	uint64 rows;	 /* in the new heap, that were archived and have not been deleted */
	List *copied;	 /* of CopiedFile, from before the lock */
	BufFile *places; /* for each row of those, where its copy is, or an invalid ctid */
} Restoring;

typedef struct CopiedFile
{
	int64 id;
	int segment; /* where its places begin */
	off_t offset;
} CopiedFile;

typedef struct FileCopy
{
	Restoring *restoring;
	Table *table;
	const StoredFile *file;
	bool is_second; /* its unmarked rows were copied before the lock */

	/* Of the present stretch. */
	TransactionId deleters[STRETCH_ROWS];
	RowSet newcomers;
	TransactionId archiver;
} FileCopy;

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

/* The new heap does not say which of this transaction's commands has added or deleted a row. */
static void
check_for_cursors(const StoredFile *file, const RowHistory *history)
{
	if ((TransactionIdIsCurrentTransactionId(history->xmin) ||
		 TransactionIdIsCurrentTransactionId(history->xmax)) &&
		!ThereAreNoReadyPortals())
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_IN_USE),
			errmsg("cannot restore table %s while a cursor is open", file->storage->table),
			errdetail(
				"This transaction has changed its archived rows, and the cursor may be older than that."),
			errhint("Close the cursor, or commit first."));
}

/* Returns false if no snapshot needs the row.  It keeps the xmin that it shows in the archive. */
static bool
find_history(FileCopy *copy, uint64 row, RowHistory *history)
{
	const StoredFile *file = copy->file;
	TransactionId deleter = copy->deleters[row % STRETCH_ROWS];
	TransactionId xmin =
		bit_test(copy->newcomers.bits, row % STRETCH_ROWS) ? copy->archiver : file->xmin;

	*history = (RowHistory){xmin, .xmax = TransactionIdIsValid(deleter) ? deleter : file->xmax};
	check_for_cursors(file, history);
	if (is_gone(copy->restoring, xmin, history->xmax))
		return false;
	if ((history->is_frozen = is_long_past(&copy->restoring->heap, xmin)))
		history->xmin = file->maker;
	if (TransactionIdIsValid(deleter))
		history->successor = row_fate((ArchivedRow){file, row}).successor;
	else if (TransactionIdIsValid(file->xmax))
		ItemPointerSetMovedPartitions(&history->successor);
	return true;
}

/* Returns whether the row has a copy that is still right, and takes back one that is not. */
static bool
review_copy(FileCopy *copy, bool is_marked)
{
	Restoring *restoring = copy->restoring;
	ItemPointerData place;

	if (BufFileRead(restoring->places, &place, sizeof(place)) != sizeof(place))
		ereport(ERROR, errcode_for_file_access(), errmsg("could not read from temporary file"));
	if (!ItemPointerIsValid(&place) || !is_marked)
		return ItemPointerIsValid(&place);
	new_heap_remove_row(&restoring->heap, &place);
	restoring->rows -= !TransactionIdIsValid(copy->file->xmax);
	return false;
}

static void
copy_rows(void *arg)
{
	FileCopy *copy = arg;
	Restoring *restoring = copy->restoring;
	RowReader *reader = row_reader_create(copy->table, NULL);
	ColumnSet *all = column_set_create(copy->table->schema, ALL_COLUMNS);

	MemoryContextSwitchTo(reader->row_memory);
	if (!copy->is_second)
		read_ahead_expect(reader->scan->ahead, all);
	while (row_reader_next(reader))
	{
		uint64 row = row_reader_row(reader);
		ItemPointerData place = {0};
		RowHistory history;
		bool is_marked;

		if (row % STRETCH_ROWS == 0)
			read_stretch_history(copy->file, row / STRETCH_ROWS, copy->deleters, &copy->newcomers,
								 &copy->archiver);
		is_marked = TransactionIdIsValid(copy->deleters[row % STRETCH_ROWS]);
		if (copy->is_second && review_copy(copy, is_marked))
			continue;
		if ((restoring->is_locked || !is_marked) && find_history(copy, row, &history))
		{
			input_fill_slot(&reader->scan->batch->input, all, reader->next - 1, reader->slot);
			place = new_heap_add_row(&restoring->heap, reader->slot, history);
			restoring->rows += !TransactionIdIsValid(history.xmax);
		}
		if (!restoring->is_locked)
			BufFileWrite(restoring->places, &place, sizeof(place));
	}
}

/* A removed file is kept only for older snapshots, and may vanish under us when the last ends. */
static void
copy_removed_rows(FileCopy *copy)
{
	ErrorData *error = attempt_in_subtransaction(copy_rows, copy);

	if (error == NULL)
		return;
	new_heap_advance_horizon(&copy->restoring->heap);
	if (!is_long_past(&copy->restoring->heap, copy->file->xmax))
		ReThrowError(error);
}

static void
note_first_copy(Restoring *restoring, const StoredFile *file)
{
	MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(restoring));
	CopiedFile *copied = palloc(sizeof(CopiedFile));

	copied->id = file->id;
	BufFileTell(restoring->places, &copied->segment, &copied->offset);
	restoring->copied = lappend(restoring->copied, copied);
	MemoryContextSwitchTo(caller);
}

/* Goes to the file's places, if it has any. */
static bool
find_first_copy(const Restoring *restoring, const StoredFile *file)
{
	ListCell *cell;

	foreach(cell, restoring->copied)
	{
		const CopiedFile *copied = lfirst(cell);

		if (copied->id != file->id)
			continue;
		if (BufFileSeek(restoring->places, copied->segment, copied->offset, SEEK_SET) != 0)
			ereport(ERROR, errcode_for_file_access(), errmsg("could not seek in temporary file"));
		return true;
	}
	return false;
}

static void
copy_file(Restoring *restoring, const Table *table, int index, const StoredFile *file)
{
	bool is_second = restoring->is_locked && find_first_copy(restoring, file);
	MemoryContext memory;
	MemoryContext caller;
	FileCopy *copy;

	if (is_second &&
		!may_have_hidden_rows(file, file->end_row - file->first_row, file->storage->snapshot))
		return;
	if (!restoring->is_locked)
		note_first_copy(restoring, file);

	memory = AllocSetContextCreate(CurrentMemoryContext, "zoned file copy", ALLOCSET_DEFAULT_SIZES);
	caller = MemoryContextSwitchTo(memory);
	copy = palloc(sizeof(FileCopy));
	copy->restoring = restoring;
	copy->table = table_of_file(table, index);
	copy->file = file;
	copy->is_second = is_second;
	if (TransactionIdIsValid(file->xmax))
		copy_removed_rows(copy);
	else
		copy_rows(copy);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(memory);
}

static void
copy_files(Restoring *restoring)
{
	MemoryContext caller = MemoryContextSwitchTo(
		AllocSetContextCreate(CurrentMemoryContext, "zoned restore", ALLOCSET_DEFAULT_SIZES));
	Table *table = table_create(restoring->heap.old, NULL);
	Storage *storage = storage_of_archive(restoring->heap.old, NULL);

	storage->snapshot = storage_whole_history(storage);
	storage_check_snapshot(storage);
	table_set_files(table, file_list_history(storage));
	for (int i = 0; i < table_list_files(table); i++)
	{
		const StoredFile *file = table_examine_file(table, i)->stored;

		/* A load that is under way may yet be rolled back. */
		if (has_happened(file->xmin) && !is_gone(restoring, file->xmin, file->xmax))
			copy_file(restoring, table, i, file);
	}
	MemoryContextDelete(MemoryContextSwitchTo(caller));
}

static Restoring *
begin_restoring(Oid table)
{
	Relation relation = table_open(table, NoLock);
	Caller caller = become_owner(relation);
	Restoring *restoring = palloc0(sizeof(Restoring));

	restoring->barrier = storage_barrier_xid(storage_of_archive(relation, NULL));
	if (TransactionIdIsNormal(restoring->barrier))
		WaitForOlderSnapshots(restoring->barrier, false);
	restoring->heap = new_heap_create(relation, HEAP_TABLE_AM_OID);
	restoring->heap.unseen = restoring->barrier;
	restoring->places = BufFileCreateTemp(false);
	if (can_resume_rewrite())
	{
		new_heap_begin_rows(&restoring->heap);
		copy_files(restoring);
		new_heap_end_rows(&restoring->heap);

		/* The hot rows are added to them one by one, so with many of those a rebuild is faster. */
		if (RelationGetNumberOfBlocks(relation) <=
			RelationGetNumberOfBlocks(restoring->heap.new) / 2)
			new_heap_build_indexes(&restoring->heap);
	}
	resume_as(caller);
	return restoring;
}

static uint64
finish_restoring(Restoring *restoring)
{
	Oid table = RelationGetRelid(restoring->heap.old);
	Caller caller = become_owner(restoring->heap.old);

	restoring->is_locked = true;
	new_heap_begin_last_rows(&restoring->heap);
	copy_files(restoring);
	BufFileClose(restoring->places);
	new_heap_copy_hot_rows(&restoring->heap, NULL, NULL, false);
	new_heap_finish(&restoring->heap);
	drop_labels(table);
	release_all_objects(table);
	resume_as(caller);
	return restoring->rows;
}

/* The locks last until commit, so we copy the files of all tables before we take any. */
uint64
restore_tables(List *tables)
{
	List *restorings = NIL;
	List *modes = NIL;
	uint64 rows = 0;
	ListCell *cell;

	foreach(cell, tables)
	{
		restorings = lappend(restorings, begin_restoring(lfirst_oid(cell)));
		modes = lappend_int(modes, AccessExclusiveLock);
	}
	lock_politely(tables, modes, REQUESTED_MOVE);
	foreach(cell, restorings)
		rows += finish_restoring(lfirst(cell));
	return rows;
}
