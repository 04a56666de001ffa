/*
 * compaction.c
 *	  Merges an archive's small files, and rewrites those with something to forget.
 *
 * That is rows which have been deleted, and columns which have been dropped.  The new files are
 * written from the values that are left, so no bound, set or footer keeps a trace of the others.  A
 * file is also rewritten if its maps or its order are not those that the table asks for now.
 *
 * The new files are verified, and must read back as the rows of the old ones, before those go.
 * Readers go on with the files that their snapshots see.
 */
#include "postgres.h"

#include "compat.h"

#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "commands/vacuum.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "catalog/owner.h"
#include "maps/doubted_zones.h"
#include "scan/row_reader.h"
#include "store/file_list.h"
#include "store/marking.h"
#include "store/numbering.h"
#include "store/row_marks.h"
#include "store/storage_writer.h"
#include "table/compaction.h"
#include "table/moves.h"
#include "table/read_back.h"
#include "table/tuning.h"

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

/* A group whose new files have been written. */
typedef struct Merge
{
	List *old_files;
	ArchiveWriter *writer;
	List *new_files;

	/*
	 * While its rows are settled: the old file that was asked about last, and what each has lost.
	 */
	int latest;
	RowSet ***deleted;
} Merge;

typedef struct Compaction
{
	Relation relation;
	Snapshot snapshot;
	int files;
	List *merges;
} Compaction;

/* Returns the files of each group that is to be written again. */
typedef List *(*Planner)(Table *table);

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
is_outdated(Table *table, int index, const Tuning *tuning)
{
	TableFile *file = table_open_file(table, index);
	MemoryContext caller = MemoryContextSwitchTo(file->memory);
	bool result = has_outdated_columns(table, file) ||
				  file->file->entry.stored->tuning != tuning->hash ||
				  !file_serves_indexes(table, file, tuning) ||
				  file_has_doubted_zones(&file->file->source, file->footer) ||
				  deleted_rows_count(file->deleted, (Range){0, file->footer->rows}) > 0;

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

static List *
plan_groups(Table *table)
{
	Tuning tuning = tuning_of(table->relation);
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
		group->is_needed = group->is_needed || is_outdated(table, i, &tuning);
		if (group == &large || group->rows >= MERGED_ROWS)
			groups = add_group(groups, group);
	}
	return add_group(groups, &small);
}

/* Returns the files that lack the maps for an index, each as a group of its own. */
static List *
plan_index_maps(Table *table)
{
	Tuning tuning = tuning_of(table->relation);
	List *groups = NIL;

	for (int i = 0; i < table_list_files(table); i++)
	{
		TableFile *file = table_open_file(table, i);
		MemoryContext caller = MemoryContextSwitchTo(file->memory);
		bool is_served = file_serves_indexes(table, file, &tuning);

		MemoryContextSwitchTo(caller);
		table_close_file(table, file);
		if (!is_served)
			groups = lappend(groups, list_make1(table_examine_file(table, i)));
	}
	return groups;
}

/* Returns the groups that one of the two functions above finds in the latest files. */
static List *
plan_now(Relation relation, Planner plan)
{
	Caller caller = become_owner(relation);
	Table *table = table_create(relation, NULL);
	List *groups = table_list_files(table) > 0 ? plan(table) : NIL;

	table_end(table);
	resume_as(caller);
	return groups;
}

bool
needs_compaction(Relation relation)
{
	return plan_now(relation, plan_groups) != NIL;
}

static uint64
first_row_of(const ZonedScan *scan)
{
	return scan->file->file->entry.stored->first_row;
}

static void
copy_rows(Table *table, ArchiveWriter *writer)
{
	RowReader *reader = row_reader_create(table, ALL_COLUMNS);

	while (row_reader_next(reader))
		archive_writer_add(writer, reader->slot,
						   first_row_of(reader->scan) + row_reader_row(reader));
}

static void
copy_vectors(Table *table, ArchiveWriter *writer)
{
	ZonedScan *scan = scan_create(table, NULL);
	ColumnSet *all = column_set_create(table->schema, ALL_COLUMNS);
	uint64 *origins = palloc(BATCH_ROWS * sizeof(uint64));

	MemoryContextSwitchTo(
		AllocSetContextCreate(CurrentMemoryContext, "zoned batch", ALLOCSET_DEFAULT_SIZES));
	read_ahead_expect(scan->ahead, all);
	batch_limit_rows(scan->batch, all->count * sizeof(Bytes));
	while (scan_next_batch(scan))
	{
		for (int i = 0; i < all->count; i++)
			all->vectors[i] = batch_column(scan->batch, all->columns[i], true);
		for (uint32 i = 0; i < batch_count(scan->batch); i++)
			origins[i] = first_row_of(scan) + batch_row(scan->batch, i);
		archive_writer_add_vectors(writer, all->vectors, origins, batch_count(scan->batch));
		MemoryContextReset(CurrentMemoryContext);
	}
}

static Table *
table_of_files(const Table *whole, List *files)
{
	Table *table = table_create(whole->relation, whole->snapshot);

	table->schema = whole->schema;
	table_set_files(table, files);
	return table;
}

/* Vectors of a type whose text has changed must go through datums, as must rows that are sorted. */
static Merge *
write_merge(const Table *whole, List *files)
{
	Tuning tuning = tuning_of(whole->relation);
	Merge *merge = palloc(sizeof(Merge));
	MemoryContext caller = CurrentMemoryContext;
	MemoryContext memory = AllocSetContextCreate(caller, "zoned merge", ALLOCSET_DEFAULT_SIZES);
	Digest digest;

	/* A sort would take as much disk as a heap, and one file may be in order already. */
	if (list_length(files) == 1 && ((FileEntry *) linitial(files))->stored->tuning == tuning.hash &&
		!whole->schema->is_past)
		tuning.order = NIL;
	*merge = (Merge){files, archive_writer_create(whole->relation, tuning,
												  GetCurrentCommandId(true), KEEP_ORIGINS)};
	archive_writer_follow(merge->writer, files);
	MemoryContextSwitchTo(memory);
	(tuning.order != NIL || whole->schema->is_past ? copy_rows : copy_vectors)(
		table_of_files(whole, files), merge->writer);
	MemoryContextSwitchTo(memory);
	digest = digest_table(table_of_files(whole, files));
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(memory);
	merge->new_files = archive_writer_finish(merge->writer);
	verify_new_files(whole->relation, merge->new_files, digest);
	return merge;
}

static const StoredFile *
find_old_file(Merge *merge, uint64 row)
{
	for (;; merge->latest = (merge->latest + 1) % list_length(merge->old_files))
	{
		const StoredFile *file = ((FileEntry *) list_nth(merge->old_files, merge->latest))->stored;

		if (file->first_row <= row && row < file->end_row)
			return file;
	}
}

static Original
find_original(void *arg, uint64 origin)
{
	Merge *merge = arg;
	uint64 row = origin - find_old_file(merge, origin)->first_row;
	const RowSet *deleted = merge->deleted[merge->latest][row / STRETCH_ROWS];

	return deleted != NULL && bit_test(deleted->bits, row % STRETCH_ROWS) ? ORIGINAL_GONE
																		  : ORIGINAL_MOVED;
}

/* For each stretch, those that are deleted now, or NULL. */
static RowSet **
read_deleted_rows(const FileEntry *file)
{
	uint64 stretches = (file->rows + STRETCH_ROWS - 1) / STRETCH_ROWS;
	RowSet **sets = palloc0(stretches * sizeof(RowSet *));

	for (uint64 stretch = 0; stretch < stretches; stretch++)
	{
		RowSet rows = {0};

		if (find_hidden_rows(file->stored, (Range){stretch, stretch + 1}, SnapshotSelf, &rows) != 0)
			sets[stretch] = memcpy(palloc(sizeof(RowSet)), &rows, sizeof(RowSet));
	}
	return sets;
}

static void
remove_file(const StoredFile *file)
{
	(void) storage_delete_items(file->storage, ITEM_ENTRY, file->id, GetCurrentCommandId(true),
								true);
	file_list_purge(file->storage, file->id, GetCurrentCommandId(true));
	purge_marks(file->storage, (Range){file->first_row, file->end_row});
	(void) advance_counter(file->storage, FILES_REMOVED, 1);
}

static void
count_files(CompactionResult *result, List *files, int sign)
{
	ListCell *cell;

	foreach(cell, files)
	{
		result->files_after += sign;
		result->rows_removed -= sign * (int64) ((FileEntry *) lfirst(cell))->rows;
		result->bytes_freed -= sign * (int64) ((FileEntry *) lfirst(cell))->bytes;
	}
}

static void
finish_merge(Relation relation, Merge *merge, CompactionResult *result)
{
	MemoryContext caller = MemoryContextSwitchTo(
		AllocSetContextCreate(CurrentMemoryContext, "zoned merge", ALLOCSET_DEFAULT_SIZES));
	ListCell *cell;

	merge->deleted = palloc(list_length(merge->old_files) * sizeof(RowSet **));
	foreach(cell, merge->old_files)
		merge->deleted[foreach_current_index(cell)] = read_deleted_rows(lfirst(cell));
	(void) settle_rows(merge->writer, merge->new_files, find_original, merge);
	foreach(cell, merge->old_files)
		remove_file(((FileEntry *) lfirst(cell))->stored);
	publish_files(relation, merge->writer, merge->new_files);
	count_files(result, merge->old_files, -1);
	count_files(result, merge->new_files, 1);
	MemoryContextDelete(MemoryContextSwitchTo(caller));
}

void
rewrite_archive_files(Table *table)
{
	ListCell *cell;

	foreach(cell, table->files)
		finish_merge(table->relation, write_merge(table, list_make1(lfirst(cell))),
					 &(CompactionResult){0});
}

static Compaction
write_merges(Oid oid, Planner plan)
{
	Compaction compaction = {table_open(oid, NoLock), RegisterSnapshot(GetLatestSnapshot())};
	Caller caller = become_owner(compaction.relation);
	Table *table = table_create(compaction.relation, compaction.snapshot);
	ListCell *cell;

	compaction.files = table_list_files(table);
	foreach(cell, plan(table))
		compaction.merges = lappend(compaction.merges, write_merge(table, lfirst(cell)));
	resume_as(caller);
	return compaction;
}

static void
erase_dropped_backfills(Relation relation)
{
	TupleDesc descriptor = RelationGetDescr(relation);

	for (int i = 0; i < descriptor->natts; i++)
		if (TupleDescAttr(descriptor, i)->attisdropped)
			(void) storage_delete_items(storage_of_archive(relation, SnapshotSelf), ITEM_BACKFILL,
										i + 1, GetCurrentCommandId(true), true);
}

static CompactionResult
finish_merges(const Compaction *compaction)
{
	CompactionResult result = {compaction->files, compaction->files};
	Caller caller = become_owner(compaction->relation);
	ListCell *cell;

	foreach(cell, compaction->merges)
		finish_merge(compaction->relation, lfirst(cell), &result);
	erase_dropped_backfills(compaction->relation);
	resume_as(caller);
	UnregisterSnapshot(compaction->snapshot);
	table_close(compaction->relation, NoLock);
	return result;
}

/* The locks last until commit, so we write the files of all tables before we take any. */
static CompactionResult *
rewrite_tables(List *tables, Planner plan)
{
	Compaction *compactions = palloc(list_length(tables) * sizeof(Compaction));
	CompactionResult *results = palloc(list_length(tables) * sizeof(CompactionResult));
	List *modes = NIL;

	CommandCounterIncrement();
	for (int i = 0; i < list_length(tables); i++)
	{
		compactions[i] = write_merges(list_nth_oid(tables, i), plan);
		modes = lappend_int(modes, compactions[i].merges != NIL ? ExclusiveLock : AccessShareLock);
	}
	lock_politely(tables, modes);
	for (int i = 0; i < list_length(tables); i++)
		results[i] = finish_merges(&compactions[i]);
	return results;
}

CompactionResult *
compact_tables(List *tables)
{
	return rewrite_tables(tables, plan_groups);
}

/*
 * After a plain build we hold a lock that others may be waiting for, so we wait for no other.  That
 * is how two builds of a parallel restore get along: the last to finish adds the maps of both.
 */
static bool
can_add_maps(Oid table, List *groups, bool may_wait)
{
	ListCell *cell;

	foreach(cell, groups)
		if (((FileEntry *) linitial(lfirst(cell)))->stored->offloaded != NULL)
			return false;
	if (IsolationUsesXactSnapshot())
		return false;
	if (!may_wait)
		return ConditionalLockRelationOid(table, ExclusiveLock);
	LockRelationOid(table, ShareUpdateExclusiveLock);
	return true;
}

/*
 * A restore builds one index after another, and each rewrite is to use the space of the one before.
 */
static void
vacuum_old_files(Oid table)
{
	Relation relation = table_open(table, NoLock);
	Storage *storage = storage_of_archive(relation, NULL);
	VacuumParams options = {.options = VACOPT_VACUUM,
							.freeze_min_age = -1,
							.freeze_table_age = -1,
							.multixact_freeze_min_age = -1,
							.multixact_freeze_table_age = -1,
							.log_min_duration = -1,
							.index_cleanup = VACOPTVALUE_ENABLED,
							.truncate = VACOPTVALUE_DISABLED,
							.nworkers = -1};

	if (read_counter(storage, FILES_REMOVED) > 0 &&
		ConditionalLockRelationOid(storage->oid, ShareUpdateExclusiveLock))
	{
		Relation toast = storage_open(storage, NoLock);

		table_relation_vacuum(toast, &options, GetAccessStrategy(BAS_VACUUM));
		table_close(toast, NoLock);
	}
	table_close(relation, NoLock);
}

void
add_index_maps(Oid table, bool may_wait)
{
	Relation relation = table_open(table, AccessShareLock);
	List *groups = plan_now(relation, plan_index_maps);
	bool is_in_use = relation->rd_refcnt > 1 || has_pending_triggers(relation);

	table_close(relation, NoLock);
	if (groups == NIL)
		return;
	if (!is_in_use && can_add_maps(table, groups, may_wait))
	{
		vacuum_old_files(table);
		(void) rewrite_tables(list_make1_oid(table), plan_index_maps);
	}
	else
		ereport(NOTICE,
				errmsg("the archived rows of \"%s\" have no maps for the new index yet",
					   get_rel_name(table)),
				errhint("zoned_compact() adds them."));
}
