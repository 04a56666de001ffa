/*
 * merge.c
 *	  Rewrites some of a stored table's files as one, without their deleted rows.
 *
 * zoned_compact() does that on request.  But each INSERT writes a file however few its rows, and
 * every query must open them all, so small files are also merged unasked.  A transaction that has
 * added one looks at the table's last files just before it commits.  Until it has, others cannot
 * change the rows that it moves, and at that point the wait is shortest.  It never waits for anyone
 * itself.
 *
 * A long transaction also merges its own files as it goes, which concerns no one else.
 *
 * The old entries are deleted by the command that adds the new one, so any snapshot has each row
 * once.
 */
#include "postgres.h"

#include "compat.h"

#include "access/table.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "catalog/declaration.h"
#include "catalog/owner.h"
#include "change/conflicts.h"
#include "change/merge.h"
#include "scan/row_reader.h"
#include "settings.h"
#include "store/file_list.h"

/* Only files below both limits are merged unasked, so that it takes some milliseconds at most. */
#define SMALL_FILE_ROWS 16384
#define SMALL_FILE_BYTES (1 << 20)

/*
 * A merge takes the smallest files, and each next one that has at most GROWTH times their rows.  It
 * is made only if those are enough.  So a row is rewritten a few times for each power of GROWTH,
 * and few files are left.
 */
#define GROWTH 4
#define LEAST_MERGED_FILES 8

/* The end of the list, in which we look for them. */
#define EXAMINED_FILES 64

/* A table to which this transaction has added small files. */
typedef struct GrownTable
{
	Oid relation;
	int files; /* since its own were last merged */
} GrownTable;

static List *grown_tables; /* in the transaction's memory */
static bool has_callback = false;

static void
copy_sorted(Table *table, TableWriter *writer)
{
	RowReader *reader = row_reader_create(table, ALL_COLUMNS);

	while (row_reader_next(reader))
		table_writer_add(writer, reader->slot);
}

static void
copy_vectors(Table *table, TableWriter *writer)
{
	ZonedScan *scan = scan_create(table, NULL);
	ColumnSet *all = column_set_create(table->schema, ALL_COLUMNS);
	MemoryContext per_batch =
		AllocSetContextCreate(CurrentMemoryContext, "zoned batch", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(per_batch);
	uint64 total = table_count_rows(table);

	read_ahead_expect(scan->ahead, all);
	batch_limit_rows(scan->batch, all->count * sizeof(Bytes));
	while (scan_next_batch(scan))
	{
		for (int i = 0; i < all->count; i++)
			all->vectors[i] = batch_column(scan->batch, all->columns[i], true);
		table_writer_add_vectors(writer, all->vectors, batch_count(scan->batch), total);
		MemoryContextReset(per_batch);
	}
	MemoryContextSwitchTo(caller);
}

WrittenFile
merge_files(Table *table)
{
	TableOptions options = table_options(RelationGetRelid(table->relation));
	CommandId command = GetCurrentCommandId(true);
	TableWriter *writer =
		table_writer_create(table->relation, &options, command, maintenance_work_mem);
	WrittenFile written;
	ListCell *cell;

	table_writer_follow(writer, table->files);
	if (options.order_by != NULL)
		copy_sorted(table, writer);
	else
		copy_vectors(table, writer);
	written = table_writer_end_file(writer);

	foreach(cell, table->files)
	{
		const StoredFile *file = ((FileEntry *) lfirst(cell))->stored;

		file_list_purge(file->storage, file->id, command);
	}
	CommandCounterIncrement();
	return written;
}

static bool
is_small(uint64 rows, uint64 bytes)
{
	return rows < SMALL_FILE_ROWS && bytes < SMALL_FILE_BYTES;
}

static int
compare_rows(const ListCell *a, const ListCell *b)
{
	uint64 first = ((FileEntry *) lfirst(a))->rows;
	uint64 second = ((FileEntry *) lfirst(b))->rows;

	return (first > second) - (first < second);
}

/*
 * Returns them in the list's order, or NIL if they are too few.  An insert must not need a bucket.
 */
static List *
choose_files(List *files, bool only_own)
{
	List *small = NIL;
	List *chosen = NIL;
	uint64 rows = 0;
	int count = 0;
	ListCell *cell;

	foreach(cell, files)
	{
		FileEntry *file = lfirst(cell);

		if (is_small(file->rows, file->bytes) && file->stored->offloaded == NULL &&
			(!only_own || TransactionIdIsCurrentTransactionId(file->stored->xmin)))
			small = lappend(small, file);
	}
	list_sort(small, compare_rows);

	foreach(cell, small)
	{
		const FileEntry *file = lfirst(cell);

		if (count > 0 && file->rows > GROWTH * rows)
			break;
		rows += file->rows;
		count++;
	}
	small = list_truncate(small, count >= LEAST_MERGED_FILES ? count : 0);

	foreach(cell, files)
		if (list_member_ptr(small, lfirst(cell)))
			chosen = lappend(chosen, lfirst(cell));
	return chosen;
}

/* Deletes the entries of the files that no one else is changing, and returns those. */
static List *
claim_files(const Storage *storage, List *files)
{
	ListCell *cell;

	storage_lock(storage, STORAGE_MUTEX, ExclusiveLock);
	foreach(cell, files)
	{
		const StoredFile *file = ((FileEntry *) lfirst(cell))->stored;

		if (has_busy_marks(file) ||
			!storage_delete_items(storage, ITEM_ENTRY, file->id, GetCurrentCommandId(true), false))
			files = foreach_delete_current(files, cell);
	}
	storage_unlock(storage, STORAGE_MUTEX, ExclusiveLock);
	return files;
}

/*
 * Fails while an offload is taking the files away.  Even to open the storage would wait for that.
 */
static bool
try_lock_storage(Relation relation)
{
	const char *name = table_options(RelationGetRelid(relation)).storage;
	Oid storage =
		name != NULL ? get_relname_relid(name, RelationGetNamespace(relation)) : InvalidOid;

	return OidIsValid(storage) && ConditionalLockRelationOid(storage, RowExclusiveLock);
}

/*
 * SnapshotSelf sees every mark that was committed before we claimed a file.  And unlike a real
 * snapshot, it does not make a serializable transaction count as a reader of the table.
 */
static void
merge_small_files(Relation relation, bool only_own)
{
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "zoned merge", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(memory);
	Storage *storage = try_lock_storage(relation) ? table_storage(relation, SnapshotSelf) : NULL;
	List *files =
		storage != NULL ? choose_files(file_list_last(storage, EXAMINED_FILES), only_own) : NIL;

	if (files != NIL)
	{
		CommandCounterIncrement();
		files = claim_files(storage, files);
	}
	if (files != NIL)
	{
		Caller user = become_owner(relation);
		Table *table = table_create(relation, SnapshotSelf);

		table_set_files(table, files);
		(void) merge_files(table);
		resume_as(user);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(memory);
}

static void
merge_grown_tables(void)
{
	ListCell *cell;

	PushActiveSnapshot(GetTransactionSnapshot());
	foreach(cell, grown_tables)
	{
		Oid table = ((GrownTable *) lfirst(cell))->relation;

		/* It may have been dropped, or its lock given up with a subtransaction. */
		if (ConditionalLockRelationOid(table, RowExclusiveLock) && is_stored_table(table))
		{
			Relation relation = table_open(table, NoLock);

			merge_small_files(relation, false);
			table_close(relation, NoLock);
		}
	}
	PopActiveSnapshot();
}

static void
at_end_of_transaction(XactEvent event, void *arg)
{
	if (event == XACT_EVENT_PRE_COMMIT && grown_tables != NIL && !XactReadOnly)
		merge_grown_tables();
	grown_tables = NIL;
}

static GrownTable *
find_grown_table(Oid relation)
{
	MemoryContext caller;
	GrownTable *table;
	ListCell *cell;

	foreach(cell, grown_tables)
		if (((GrownTable *) lfirst(cell))->relation == relation)
			return lfirst(cell);

	if (!has_callback)
		RegisterXactCallback(at_end_of_transaction, NULL);
	has_callback = true;
	caller = MemoryContextSwitchTo(TopTransactionContext);
	table = palloc(sizeof(GrownTable));
	*table = (GrownTable){relation};
	grown_tables = lappend(grown_tables, table);
	MemoryContextSwitchTo(caller);
	return table;
}

void
note_new_file(Relation relation, WrittenFile file, bool may_merge)
{
	GrownTable *table;

	if (!zoned_enable_merge || file.rows == 0 || !is_small(file.rows, file.bytes))
		return;
	table = find_grown_table(RelationGetRelid(relation));
	if (++table->files >= LEAST_MERGED_FILES && may_merge)
	{
		table->files = 0;
		merge_small_files(relation, true);
	}
}
