/*
 * deletion.c
 *	  The rows that one statement deletes from a stored table, and locks on single rows.
 *
 * A statement notes its rows in memory, a bit for each, and marks them all when it ends.  Only then
 * does it take any lock, so one that matches no row here delays no one.  See conflicts.c for how it
 * deals with others who want the same rows.
 *
 * A file that has lost all its rows leaves the list at once.  Deleting its bytes would mean
 * visiting each of their pages, so unless it is small that is left to zoned_compact().
 */
#include "postgres.h"

#include "compat.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "change/conflicts.h"
#include "change/deletion.h"
#include "codec/vector.h"
#include "store/file_list.h"
#include "store/storage_writer.h"

/* A stretch that has this many marks gets one in their place, so that reading it stays quick. */
#define MOST_MARKS 16

#define PURGED_AT_ONCE_BYTES (16 * PART_BYTES)

typedef struct NotedRows
{
	RowSet rows;
	RowSet pending; /* those that are not yet marked for good */
	bool has_pending;
} NotedRows;

typedef struct NotedFile
{
	bool has_pending;
	bool was_flushed;
	uint64 stretches;
	NotedRows *by_stretch[FLEXIBLE_ARRAY_MEMBER]; /* NULL where there are none */
} NotedFile;

struct Deletion
{
	MemoryContext memory;
	Table *table;
	CommandId command;
	NotedFile **by_file;  /* NULL where there are none */
	TransactionId marker; /* the subtransaction that has marked the pending rows, if one has */
};

Deletion *
deletion_create(Table *table, CommandId command)
{
	Deletion *deletion = palloc(sizeof(Deletion));

	*deletion = (Deletion){CurrentMemoryContext, table, command,
						   palloc0(table_list_files(table) * sizeof(NotedFile *))};
	return deletion;
}

static NotedFile *
make_noted_file(Deletion *deletion, int index)
{
	uint64 stretches = (table_examine_file(deletion->table, index)->rows - 1) / STRETCH_ROWS + 1;
	NotedFile *file = MemoryContextAllocZero(deletion->memory, offsetof(NotedFile, by_stretch) +
																   stretches * sizeof(NotedRows *));

	file->stretches = stretches;
	return file;
}

static bool
needs_mark(const NotedFile *noted, uint64 stretch)
{
	return noted->by_stretch[stretch] != NULL && noted->by_stretch[stretch]->has_pending;
}

static void
clear_pending(NotedFile *noted)
{
	for (uint64 stretch = 0; stretch < noted->stretches; stretch++)
		if (needs_mark(noted, stretch))
			*noted->by_stretch[stretch] = (NotedRows){noted->by_stretch[stretch]->rows};
	noted->has_pending = false;
}

/*
 * Marks that a trigger's subtransaction has made may be lost with it.  Once the statement goes on
 * to another row, we know whether they were.
 */
static void
settle_marks(Deletion *deletion)
{
	if (TransactionIdIsCurrentTransactionId(deletion->marker))
		for (int i = 0; i < table_list_files(deletion->table); i++)
			if (deletion->by_file[i] != NULL && deletion->by_file[i]->has_pending)
				clear_pending(deletion->by_file[i]);
	deletion->marker = InvalidTransactionId;
}

bool
deletion_add(Deletion *deletion, int file, uint64 row)
{
	NotedRows **noted;

	if (TransactionIdIsValid(deletion->marker))
		settle_marks(deletion);
	if (deletion->by_file[file] == NULL)
		deletion->by_file[file] = make_noted_file(deletion, file);
	Assert(row / STRETCH_ROWS < deletion->by_file[file]->stretches);
	noted = &deletion->by_file[file]->by_stretch[row / STRETCH_ROWS];
	if (*noted == NULL)
		*noted = MemoryContextAllocZero(deletion->memory, sizeof(NotedRows));

	if (bit_test((*noted)->rows.bits, row % STRETCH_ROWS))
		return false;
	bit_set((*noted)->rows.bits, row % STRETCH_ROWS);
	bit_set((*noted)->pending.bits, row % STRETCH_ROWS);
	(*noted)->has_pending = deletion->by_file[file]->has_pending = true;
	return true;
}

/* Returns with the mutex held, once no one else has a claim on any of the rows. */
static void
claim_rows(const StoredFile *file, const NotedFile *noted)
{
	storage_lock(file->storage, STORAGE_MARKING, RowExclusiveLock);
	for (;;)
	{
		Findings findings = {ROWS_FREE};

		storage_lock(file->storage, STORAGE_MUTEX, ExclusiveLock);
		examine_entry(&findings, file);
		for (uint64 stretch = 0; findings.state == ROWS_FREE && stretch < noted->stretches;
			 stretch++)
			if (needs_mark(noted, stretch))
			{
				examine_deletions(&findings, file, stretch, &noted->by_stretch[stretch]->pending);
				examine_locks(&findings, file, stretch, &noted->by_stretch[stretch]->pending);
			}
		if (findings.state == ROWS_FREE)
			return;

		storage_unlock(file->storage, STORAGE_MUTEX, ExclusiveLock);
		if (findings.state != ROWS_BUSY)
			report_conflict(file, findings.state);
		XactLockTableWait(findings.blocker, NULL, NULL, XLTW_None);
	}
}

/* The rows that we have noted were not deleted in our snapshot, so the counts add up. */
static bool
is_emptied(const FileEntry *entry, const NotedFile *noted)
{
	DeletedRows *deleted = deleted_rows_open(entry);

	for (uint64 stretch = 0; stretch < noted->stretches; stretch++)
	{
		Range rows = {stretch * STRETCH_ROWS, Min((stretch + 1) * STRETCH_ROWS, entry->rows)};
		const NotedRows *own = noted->by_stretch[stretch];

		if (deleted_rows_count(deleted, rows) + (own != NULL ? row_set_count(&own->rows) : 0) <
			rows.end - rows.start)
			return false;
	}
	return true;
}

static int
count_marks(const StoredFile *file, uint64 stretch)
{
	ItemScan scan;
	int count = 0;

	marks_begin(&scan, file, SnapshotSelf, ITEM_DELETION, stretch, stretch);
	while (items_next(&scan))
		count++;
	items_end(&scan);
	return count;
}

/*
 * Deletes a stretch's marks, and adds their rows to those of a new one.  Any snapshot then sees
 * either the old marks or the new.  We take only those that ours sees, so that it too has the same
 * rows deleted as before.
 */
static void
absorb_marks(const Deletion *deletion, const StoredFile *file, uint64 stretch, RowSet *rows)
{
	ItemScan scan;

	marks_begin(&scan, file, SnapshotSelf, ITEM_DELETION, stretch, stretch);
	while (items_next(&scan))
		if (item_is_visible(&scan, file->storage->snapshot) &&
			storage_delete(file->storage, &scan.tuple->t_self, deletion->command, false))
			mark_add_rows(&scan, rows);
	items_end(&scan);
}

static void
mark_rows(const Deletion *deletion, const StoredFile *file, uint64 stretch, RowSet rows,
		  bool is_last)
{
	StorageItem mark;

	if (is_last && file->has_marks && count_marks(file, stretch) >= MOST_MARKS)
		absorb_marks(deletion, file, stretch, &rows);
	mark = mark_create(ITEM_DELETION, file->id, stretch, &rows);
	storage_insert_now(file->storage, &mark, deletion->command);
}

/* A command cannot delete marks that it has made itself. */
static void
remove_file(const Deletion *deletion, const FileEntry *entry, bool has_own_marks)
{
	const StoredFile *file = entry->stored;

	(void) storage_delete_items(file->storage, ITEM_ENTRY, file->id, deletion->command, true);
	if (entry->bytes <= PURGED_AT_ONCE_BYTES && !has_own_marks)
		file_list_purge(file->storage, file->id, deletion->command);
}

static void
flush_file(Deletion *deletion, int index, bool is_last)
{
	const FileEntry *entry = table_examine_file(deletion->table, index);
	NotedFile *noted = deletion->by_file[index];

	claim_rows(entry->stored, noted);
	if (is_last && is_emptied(entry, noted))
		remove_file(deletion, entry, noted->was_flushed);
	else
		for (uint64 stretch = 0; stretch < noted->stretches; stretch++)
			if (needs_mark(noted, stretch))
				mark_rows(deletion, entry->stored, stretch, noted->by_stretch[stretch]->pending,
						  is_last);
	noted->was_flushed = true;
	storage_unlock(entry->stored->storage, STORAGE_MUTEX, ExclusiveLock);
}

void
deletion_flush(Deletion *deletion, bool is_last)
{
	MemoryContext memory;
	MemoryContext caller;

	if (TransactionIdIsCurrentTransactionId(deletion->marker))
		return;
	memory = AllocSetContextCreate(deletion->memory, "zoned marks", ALLOCSET_DEFAULT_SIZES);
	caller = MemoryContextSwitchTo(memory);
	for (int i = 0; i < table_list_files(deletion->table); i++)
		if (deletion->by_file[i] != NULL && deletion->by_file[i]->has_pending)
		{
			flush_file(deletion, i, is_last);
			MemoryContextReset(memory);
		}
	deletion->marker = GetCurrentTransactionId();
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(memory);
}

/*
 * A lock is a mark that we delete as soon as we have made it.  A dirty snapshot sees it for as long
 * as we run, and after that there is nothing left to clean up.
 */
static void
insert_lock(const StoredFile *file, uint64 stretch, const RowSet *rows)
{
	StorageItem mark = mark_create(ITEM_LOCK, file->id, stretch, rows);
	CommandId command = GetCurrentCommandId(true);
	ItemScan scan;

	/* A command cannot delete what it has inserted, so we say that an earlier one did that. */
	storage_insert_now(file->storage, &mark, FirstCommandId);
	items_of_file(&scan, file->storage, SnapshotSelf, ITEM_LOCK, file->id, mark.number,
				  mark.number);
	while (items_next(&scan))
		(void) storage_delete(file->storage, &scan.tuple->t_self, Max(command, FirstCommandId + 1),
							  true);
	items_end(&scan);
}

static _Noreturn void
report_no_wait(const StoredFile *file)
{
	ereport(ERROR, errcode(ERRCODE_LOCK_NOT_AVAILABLE),
			errmsg("could not obtain lock on row in zoned table %s", file->storage->table));
}

/* Returns the state that the row was in.  If that is ROWS_FREE, it is now locked. */
static Findings
try_lock_row(const StoredFile *file, uint64 row)
{
	Findings findings = {ROWS_FREE};
	RowSet rows = {0};

	bit_set(rows.bits, row % STRETCH_ROWS);
	storage_lock(file->storage, STORAGE_MUTEX, ExclusiveLock);
	examine_entry(&findings, file);
	examine_deletions(&findings, file, row / STRETCH_ROWS, &rows);
	examine_locks(&findings, file, row / STRETCH_ROWS, &rows);
	if (findings.state == ROWS_FREE)
		insert_lock(file, row / STRETCH_ROWS, &rows);
	storage_unlock(file->storage, STORAGE_MUTEX, ExclusiveLock);
	return findings;
}

bool
lock_row(Table *table, int index, uint64 row, LockWaitPolicy policy)
{
	const StoredFile *file = table_examine_file(table, index)->stored;
	Findings findings = {ROWS_BUSY};

	if (policy == LockWaitBlock)
		storage_lock(file->storage, STORAGE_MARKING, RowExclusiveLock);
	if (policy == LockWaitBlock ||
		storage_try_lock(file->storage, STORAGE_MARKING, RowExclusiveLock))
		findings = try_lock_row(file, row);
	while (findings.state == ROWS_BUSY && policy == LockWaitBlock)
	{
		XactLockTableWait(findings.blocker, NULL, NULL, XLTW_None);
		findings = try_lock_row(file, row);
	}

	if (findings.state == ROWS_BUSY && policy == LockWaitError)
		report_no_wait(file);
	if (findings.state == ROWS_DELETED || findings.state == ROWS_MOVED)
		report_conflict(file, findings.state);
	return findings.state == ROWS_FREE;
}
