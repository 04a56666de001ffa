/*
 * compaction.c
 *	  Writes again the files that compaction_plan.c picks, and has a mostly empty heap shrunk.
 *
 * The new files are written from the values that are left, so no bound, set or footer keeps a trace
 * of a deleted row or a dropped column.  They are verified, and must read back as the rows of the
 * old ones, before those go.  Readers go on with the files that their snapshots see.
 */
#include "postgres.h"

#include "compat.h"

#include "access/table.h"
#include "access/xact.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "catalog/owner.h"
#include "expr/attempt.h"
#include "scan/row_reader.h"
#include "store/file_list.h"
#include "store/marking.h"
#include "store/numbering.h"
#include "store/row_marks.h"
#include "store/storage_writer.h"
#include "table/compaction.h"
#include "table/index_build.h"
#include "table/moves.h"
#include "table/read_back.h"
#include "table/shrinking.h"
#include "table/tuning.h"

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
	List *merges;
	bool should_shrink;
	CompactionResult result;
} Compaction;

bool
needs_compaction(Relation relation, CompactionPolicy policy)
{
	Caller caller = become_owner(relation);
	Table *table = table_create(relation, NULL);
	bool result = plan_compaction(table, policy) != NIL;

	table_end(table);
	resume_as(caller);
	return result;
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
write_merge(const Table *whole, List *files, const char *time_column)
{
	Tuning tuning = tuning_of(whole->relation);
	Merge *merge = palloc(sizeof(Merge));
	MemoryContext caller = CurrentMemoryContext;
	MemoryContext memory = AllocSetContextCreate(caller, "zoned merge", ALLOCSET_DEFAULT_SIZES);
	Digest digest;
	ListCell *cell;

	/* A sort would take as much disk as a heap, and one file may be in order already. */
	if (list_length(files) == 1 && ((FileEntry *) linitial(files))->stored->tuning == tuning.hash &&
		!whole->schema->is_past)
		tuning.order = NIL;
	else if (time_column != NULL && !files_follow_in_time(whole, files, time_column))
		tuning = with_order_of_time(tuning, time_column);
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

	/* Nobody else touches these, so they need not wait for the lock. */
	index_new_files(whole->relation, merge->new_files);
	foreach(cell, files)
		file_list_purge(((FileEntry *) lfirst(cell))->stored->storage,
						((FileEntry *) lfirst(cell))->stored->id, GetCurrentCommandId(true));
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
	purge_marks(file->storage, (Range){file->first_row, file->end_row});
	(void) advance_counter(file->storage, FILES_REMOVED, 1);
	note_listing(file->storage);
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
	publish_files(relation, merge->writer);
	count_files(result, merge->old_files, -1);
	count_files(result, merge->new_files, 1);
	MemoryContextDelete(MemoryContextSwitchTo(caller));
}

void
rewrite_archive_files(Table *table)
{
	ListCell *cell;

	foreach(cell, table->files)
		finish_merge(table->relation, write_merge(table, list_make1(lfirst(cell)), NULL),
					 &(CompactionResult){0});
}

static Compaction *
write_merges(Oid oid, CompactionPolicy policy, int most)
{
	Compaction *compaction = palloc0(sizeof(Compaction));
	Relation relation = compaction->relation = table_open(oid, NoLock);
	Caller caller = become_owner(relation);
	Table *table;
	ListCell *cell;

	CommandCounterIncrement();
	compaction->snapshot = RegisterSnapshot(GetLatestSnapshot());
	table = table_create(relation, compaction->snapshot);
	compaction->result.files_before = compaction->result.files_after = table_list_files(table);
	foreach(cell, list_truncate(plan_compaction(table, policy), most))
		compaction->merges =
			lappend(compaction->merges, write_merge(table, lfirst(cell), policy.time_column));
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

static void
finish_merges(Compaction *compaction)
{
	Caller caller = become_owner(compaction->relation);
	ListCell *cell;

	foreach(cell, compaction->merges)
		finish_merge(compaction->relation, lfirst(cell), &compaction->result);
	erase_dropped_backfills(compaction->relation);
	resume_as(caller);
}

/* The compactions of one call. */
typedef struct Move
{
	List *compactions;
	Urgency urgency;
	bool has_locks;
} Move;

static void
finish_move(void *arg)
{
	Move *move = arg;
	List *tables = NIL;
	List *modes = NIL;
	List *shrinkings = NIL;
	ListCell *cell;

	foreach(cell, move->compactions)
	{
		const Compaction *compaction = lfirst(cell);
		bool shrinks = compaction->should_shrink && move->urgency == OPTIONAL_MOVE;

		tables = lappend_oid(tables, RelationGetRelid(compaction->relation));
		modes = lappend_int(modes, shrinks					   ? AccessExclusiveLock
								   : compaction->merges != NIL ? ExclusiveLock
															   : AccessShareLock);
		shrinkings =
			lappend(shrinkings,
					shrinks ? shrinking_begin(llast_oid(tables), compaction->merges == NIL) : NULL);
	}
	lock_politely(tables, modes, move->urgency);
	move->has_locks = true;
	foreach(cell, move->compactions)
	{
		Compaction *compaction = lfirst(cell);
		Shrinking *shrinking = list_nth(shrinkings, foreach_current_index(cell));

		finish_merges(compaction);
		if (shrinking != NULL)
			compaction->result.bytes_freed += shrinking_finish(shrinking);
	}
}

/* A shrink must lock out readers too.  It can be left for the next time, if they do not let go. */
static bool
finish_with_shrinking(List *compactions)
{
	Move move = {compactions, OPTIONAL_MOVE};
	const Compaction *first = NULL;
	ListCell *cell;

	foreach(cell, compactions)
		if (first == NULL && ((Compaction *) lfirst(cell))->should_shrink)
			first = lfirst(cell);
	if (first == NULL)
		return false;
	if (attempt_to_lock(finish_move, &move))
		return true;
	if (move.has_locks)
		ereport(ERROR, errcode(ERRCODE_LOCK_NOT_AVAILABLE),
				errmsg("could not get a lock to finish the compaction of \"%s\"",
					   RelationGetRelationName(first->relation)));
	ereport(NOTICE,
			errmsg("the empty space of \"%s\" is not given back yet, because others are using it",
				   RelationGetRelationName(first->relation)),
			errhint("The next compaction tries again."));
	return false;
}

/* The locks last until commit, so we write the files of all tables before we take any. */
static CompactionResult *
finish_compactions(List *compactions, Urgency urgency)
{
	CompactionResult *results = palloc(list_length(compactions) * sizeof(CompactionResult));
	ListCell *cell;

	if (!finish_with_shrinking(compactions))
		finish_move(&(Move){compactions, urgency});
	foreach(cell, compactions)
	{
		const Compaction *compaction = lfirst(cell);

		results[foreach_current_index(cell)] = compaction->result;
		UnregisterSnapshot(compaction->snapshot);
		table_close(compaction->relation, NoLock);
	}
	return results;
}

CompactionResult *
compact_tables(List *tables)
{
	List *compactions = NIL;
	ListCell *cell;

	foreach(cell, tables)
	{
		Compaction *compaction = write_merges(lfirst_oid(cell), THOROUGH_COMPACTION, PG_INT32_MAX);

		compaction->should_shrink = needs_shrinking(compaction->relation);
		compactions = lappend(compactions, compaction);
	}
	return finish_compactions(compactions, REQUESTED_MOVE);
}

CompactionResult
compact_one_group(Oid table, CompactionPolicy policy)
{
	return *finish_compactions(list_make1(write_merges(table, policy, 1)), ROUTINE_MOVE);
}

int64
shrink_table(Oid table)
{
	Compaction *compaction = write_merges(table, DUE_COMPACTION, 0);

	compaction->should_shrink = true;
	return finish_compactions(list_make1(compaction), ROUTINE_MOVE)->bytes_freed;
}
