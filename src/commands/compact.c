/*
 * compact.c
 *	  zoned_compact(): merges small files, and rewrites those with something to forget.
 *
 * That is rows which have been deleted, and columns which have been dropped.  The new files are
 * written from the values that are left, so no bound, set or footer keeps a trace of the others.
 * A file with maps that queries can no longer use is rewritten too.
 *
 * Readers go on with the files that their snapshots see, and inserts add others.  Only those who
 * want to change a row must wait for our commit.
 */
#include "postgres.h"

#include "compat.h"

#include "access/table.h"
#include "access/xact.h"
#include "commands/tablecmds.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "change/merge.h"
#include "commands/sql.h"
#include "maps/doubted_zones.h"
#include "store/file_list.h"

SQL_FUNCTION(zoned_compact_table);
SQL_FUNCTION(zoned_needs_compaction);

/* Below both limits, a file is merged with others, until they have MERGED_ROWS together. */
#define MERGEABLE_ROWS (1 << 20)
#define MERGEABLE_BYTES (64 << 20)
#define MERGED_ROWS (8 << 20)

/* Files that are to become one. */
typedef struct FileGroup
{
	List *files;
	uint64 rows;
	bool is_needed; /* even if it is only one file */
} FileGroup;

typedef struct Outcome
{
	int64 files_removed;
	int64 files_written;
	int64 rows_removed;
	int64 bytes_freed;
} Outcome;

/* Does it have a column that the table has lost, or one whose maps a new type has made useless? */
static bool
has_outdated_columns(const Table *table, const TableFile *file)
{
	size_t usable = 0;

	for (int i = 0; i < table->schema->count; i++)
		usable += file->bindings[i].stored != NOT_STORED && file->bindings[i].conversion == NULL;
	return usable < own_columns(file->footer);
}

static bool
is_outdated(Table *table, int index)
{
	TableFile *file = table_open_file(table, index);
	MemoryContext caller = MemoryContextSwitchTo(file->memory);
	bool result = has_outdated_columns(table, file) ||
				  file_has_doubted_zones(&file->file->source, file->footer);

	MemoryContextSwitchTo(caller);
	table_close_file(table, file);
	return result;
}

static List *
add_group(List *groups, FileGroup *group)
{
	if (group->is_needed || list_length(group->files) > 1)
		groups = lappend(groups, group->files);
	*group = (FileGroup){NIL};
	return groups;
}

/* Returns the files of each group. */
static List *
plan_groups(Table *table)
{
	List *groups = NIL;
	FileGroup small = {NIL};

	for (int i = 0; i < table_list_files(table); i++)
	{
		FileEntry *file = table_examine_file(table, i);
		FileGroup large = {NIL};
		FileGroup *group =
			file->rows < MERGEABLE_ROWS && file->bytes < MERGEABLE_BYTES ? &small : &large;

		group->files = lappend(group->files, file);
		group->rows += file->rows;
		group->is_needed = group->is_needed || file->stored->has_marks || is_outdated(table, i);
		if (group == &large || group->rows >= MERGED_ROWS)
			groups = add_group(groups, group);
	}
	return add_group(groups, &small);
}

/* An insert may have merged a file since we listed it.  Returns the others. */
static List *
claim_files(List *files)
{
	ListCell *cell;

	foreach(cell, files)
	{
		const StoredFile *file = ((FileEntry *) lfirst(cell))->stored;

		if (!storage_delete_items(file->storage, ITEM_ENTRY, file->id, GetCurrentCommandId(true),
								  true))
			files = foreach_delete_current(files, cell);
	}
	return files;
}

static void
compact_group(const Table *whole, List *files, Outcome *outcome)
{
	Table *table = table_create(whole->relation, whole->snapshot);
	WrittenFile written;
	ListCell *cell;

	table_set_files(table, claim_files(files));
	if (table->files == NIL)
		return;
	written = merge_files(table);

	foreach(cell, table->files)
	{
		outcome->files_removed++;
		outcome->rows_removed += (int64) ((FileEntry *) lfirst(cell))->rows;
		outcome->bytes_freed += (int64) ((FileEntry *) lfirst(cell))->bytes;
	}
	outcome->files_written += written.rows > 0;
	outcome->rows_removed -= (int64) written.rows;
	outcome->bytes_freed -= (int64) written.bytes;
}

static void
purge_leftovers(const Table *table)
{
	ListCell *cell;

	foreach(cell, file_list_leftovers(table_storage(table->relation, table->snapshot)))
	{
		const StoredFile *file = lfirst(cell);

		file_list_purge(file->storage, file->id, GetCurrentCommandId(true));
	}
}

static void
check_may_compact(Relation relation)
{
	PreventCommandIfReadOnly("zoned_compact()");
	CheckTableNotInUse(relation, "zoned_compact()");
	if (IsolationUsesXactSnapshot())
		ereport(ERROR, errcode(ERRCODE_INVALID_TRANSACTION_STATE),
				errmsg("cannot compact a table in a transaction that keeps its snapshot"),
				errdetail("The transaction would see rows that have been committed since."),
				errhint("Use READ COMMITTED."));
}

Datum
zoned_compact_table(PG_FUNCTION_ARGS)
{
	Relation relation = open_own_stored_table(PG_GETARG_OID(0), ShareUpdateExclusiveLock);
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "zoned compaction", ALLOCSET_DEFAULT_SIZES);
	Caller user = become_owner(relation);
	Outcome outcome = {0};
	Table *table;
	int files;
	ListCell *cell;

	check_may_compact(relation);

	/* The snapshot is taken after this, and so sees every mark that there will be. */
	storage_lock(table_storage(relation, NULL), STORAGE_MARKING, ExclusiveLock);
	CommandCounterIncrement();
	table = table_create(relation, NULL);
	files = table_list_files(table);

	purge_leftovers(table);
	foreach(cell, plan_groups(table))
	{
		MemoryContext caller = MemoryContextSwitchTo(memory);

		compact_group(table, lfirst(cell), &outcome);
		MemoryContextSwitchTo(caller);
		MemoryContextReset(memory);
	}
	MemoryContextDelete(memory);
	table_end(table);
	resume_as(user);
	table_close(relation, NoLock);
	return make_result(
		fcinfo, (Datum[]){Int64GetDatum(files),
						  Int64GetDatum(files - outcome.files_removed + outcome.files_written),
						  Int64GetDatum(outcome.rows_removed), Int64GetDatum(outcome.bytes_freed)});
}

Datum
zoned_needs_compaction(PG_FUNCTION_ARGS)
{
	Relation relation = open_own_stored_table(PG_GETARG_OID(0), AccessShareLock);
	Caller user = become_owner(relation);
	Table *table = table_create(relation, NULL);
	bool result = plan_groups(table) != NIL ||
				  file_list_leftovers(table_storage(relation, table->snapshot)) != NIL;

	table_end(table);
	resume_as(user);
	table_close(relation, NoLock);
	PG_RETURN_BOOL(result);
}
