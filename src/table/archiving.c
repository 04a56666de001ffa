/*
 * archiving.c
 *	  Moves tables' hot rows to their archives.
 *
 * First we write the rows to new files, and make sure of those: they are verified, and must read
 * back as the rows that went in.  Only then do we lock the tables, and take the old rows out.
 *
 * Mostly we delete them, under a lock that lets readers in.  But if a first archive takes a large
 * share of the rows, that would be slow and would free no disk.  The table then gets a new heap,
 * from heap_copy.c.
 *
 * A batch is a move of its own, of so few rows that writers hardly notice.
 */
#include "postgres.h"

#include "compat.h"

#include "access/heapam.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/index.h"
#include "commands/defrem.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "storage/bufmgr.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "catalog/archives.h"
#include "catalog/declaration.h"
#include "catalog/owner.h"
#include "catalog/type_uses.h"
#include "expr/attempt.h"
#include "store/numbering.h"
#include "table/adoption.h"
#include "table/archiving.h"
#include "table/callbacks.h"
#include "table/heap_copy.h"
#include "table/heap_sample.h"
#include "table/index_build.h"
#include "table/index_advice.h"
#include "table/keys.h"
#include "table/loads.h"
#include "table/moves.h"
#include "table/read_back.h"
#include "table/tuning.h"
#include "write/digest.h"

/* A batch starts with so many rows, and may grow to four times as many. */
#define FIRST_BATCH_ROWS THRESHOLD("batch_rows", 1 << 17)
#define MOST_BATCH_ROWS (4 * (uint64) FIRST_BATCH_ROWS)

/* Toasted values are deleted with their rows, so a batch also ends at so many bytes of those. */
#define BATCH_TOAST_BYTES THRESHOLD("batch_toast_bytes", 64 << 20)

/* The rows of a batch that have not been deleted after so long are left for the next. */
#define BATCH_DELETING_MS THRESHOLD("batch_deleting_ms", 300)
#define ROWS_BETWEEN_CLOCKS 256

/* Readers hardly notice the deletion of fewer rows. */
#define FEW_DELETIONS THRESHOLD("few_deletions", 1 << 15)

typedef struct Archiving
{
	Relation relation;
	Snapshot snapshot;
	ChosenRows *chosen; /* NULL for all that it sees */
	NewHeap heap;		/* its relations are NULL unless the table is to get one */
	HeapCopy *copy;

	const Schema *schema;
	ArchiveWriter *writer;
	Digest digest;
	List *files; /* of NewArchiveFile */
	uint64 moved;
	bool is_adopted; /* by this transaction */
	bool has_deleted;

	/* Only of a batch. */
	bool is_batch;
	uint64 toast_bytes;
	TimestampTz deadline;
	uint64 asked;
	BlockNumber first_unwritten;
	bool is_late;
} Archiving;

void
check_can_be_archived(Relation relation)
{
	Form_pg_attribute unfit = find_unfit_column(RelationGetDescr(relation));

	check_can_be_moved(relation, "zoned_archive()");
	if (!has_archive(relation) && relation->rd_tableam != heapam)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" is not a heap table", RelationGetRelationName(relation)));
	if (unfit != NULL)
		report_unfit_column(RelationGetRelationName(relation), unfit);
	if (!files_can_hold(RelationGetDescr(relation)))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot archive table \"%s\", which has no columns",
					   RelationGetRelationName(relation)));
}

void
check_may_archive(Relation relation)
{
	check_may_move(relation, "zoned_archive()");
	check_can_be_archived(relation);
}

/*
 * A new heap is only for a table that has never had a file.  While we make one, bulk loads leave
 * their rows hot.  If one is under way already, we do without.
 */
static bool
claim_first_archive(Relation relation)
{
	Storage *storage = storage_of_archive(relation, NULL);

	return !has_archive(relation) || (read_counter(storage, NEXT_FILE) == 0 &&
									  storage_try_lock(storage, STORAGE_LOADING, ExclusiveLock) &&
									  read_counter(storage, NEXT_FILE) == 0);
}

/* A sample of pages is enough, since either way is right. */
static bool
takes_many_rows(const Archiving *archiving)
{
	return archiving->chosen == NULL ||
		   (archiving->chosen->count > 0 &&
			(double) archiving->chosen->count >=
				NEW_HEAP_SHARE *
					sample_heap(archiving->relation, archiving->snapshot).staying.rows);
}

/*
 * If an index holds every row, it gets entries for the archived ones.  Those must never be in the
 * index of a table that others take for a heap, or that a rollback would make one again.
 */
static bool
needs_new_heap(const Archiving *archiving)
{
	Relation relation = archiving->relation;

	return (takes_many_rows(archiving) || (!has_archive(relation) && has_whole_index(relation))) &&
		   claim_first_archive(relation);
}

static void
write_row(void *arg, TupleTableSlot *row)
{
	Archiving *archiving = arg;

	if (archiving->toast_bytes >= BATCH_TOAST_BYTES)
	{
		archiving->first_unwritten =
			Min(archiving->first_unwritten, ItemPointerGetBlockNumber(&row->tts_tid));
		return;
	}
	if (archiving->is_batch)
		archiving->toast_bytes +=
			toasted_bytes_of(ExecFetchSlotHeapTuple(row, false, NULL), row->tts_tupleDescriptor);
	digest_row(&archiving->digest, archiving->schema, row);
	archive_writer_add(archiving->writer, row, (uint64) itemptr_encode(&row->tts_tid));
}

/* The holder is the table, or its new heap. */
static void
write_files(Archiving *archiving, Relation holder, Tuning tuning)
{
	archiving->schema = schema_from_relation(holder);
	archiving->writer =
		archive_writer_create(holder, tuning, GetCurrentCommandId(true),
							  KEEP_ORIGINS | (holder != archiving->relation ? WRITE_FROZEN : 0));
	visit_chosen_rows(archiving->relation, archiving->snapshot, archiving->chosen, write_row,
					  archiving);
	archiving->files = archive_writer_finish(archiving->writer);
	verify_new_files(holder, archiving->files, archiving->digest);
	if (holder == archiving->relation)
		index_new_files(holder, archiving->files);
}

static Archiving *
begin_archiving(Oid table)
{
	Archiving *archiving = palloc0(sizeof(Archiving));

	archiving->relation = table_open(table, NoLock);
	archiving->first_unwritten = InvalidBlockNumber;

	/* ALTER TYPE would not yet know that the table has files. */
	if (!has_archive(archiving->relation))
		lock_types_for_use(RelationGetDescr(archiving->relation));
	CommandCounterIncrement();
	return archiving;
}

/* Does all that can be done while others use the table. */
static Archiving *
prepare_table(Oid table, const RowCondition *condition)
{
	Archiving *archiving = begin_archiving(table);
	Relation holder = archiving->relation;
	Caller caller;

	archiving->snapshot = RegisterSnapshot(GetLatestSnapshot());
	if (condition != NULL)
		archiving->chosen = choose_rows(holder, condition, archiving->snapshot, (RowLimits){0});

	caller = become_owner(holder);
	if (needs_new_heap(archiving))
	{
		archiving->heap = new_heap_create(holder, get_table_am_oid("zoned", false));
		ensure_toast_relation(holder = archiving->heap.new);
	}
	else if ((archiving->is_adopted = !has_archive(holder)))
		adopt_heap(holder);
	CommandCounterIncrement();
	write_files(archiving, holder, tuning_of(holder));
	if (archiving->heap.new != NULL)
		archiving->copy = heap_copy_begin(&archiving->heap, archiving->snapshot, archiving->chosen);
	resume_as(caller);
	return archiving;
}

static bool
is_out_of_time(Archiving *archiving)
{
	if (archiving->is_batch && ++archiving->asked % ROWS_BETWEEN_CLOCKS == 0)
		archiving->is_late = archiving->is_late || GetCurrentTimestamp() > archiving->deadline;
	return archiving->is_late;
}

/*
 * A row that seems to have gone to another partition gives an error to an old snapshot that would
 * change it.  Without a replica identity, no publication sends the deletion.
 */
static Original
delete_original(void *arg, uint64 origin)
{
	Archiving *archiving = arg;
	TM_FailureData failure;
	ItemPointerData tid;

	if (is_out_of_time(archiving))
		return ORIGINAL_GONE;
	itemptr_decode(&tid, (int64) origin);
	RelationGetForm(archiving->relation)->relreplident = REPLICA_IDENTITY_NOTHING;
	return heap_delete(archiving->relation, &tid, GetCurrentCommandId(true), InvalidSnapshot, true,
					   &failure, true) == TM_Ok
			   ? ORIGINAL_MOVED
			   : ORIGINAL_GONE;
}

/*
 * The table's statistics are to show no deletions, only the dead rows that autovacuum goes by.  The
 * deletions would count even if they were rolled back, so this comes straight after them.
 */
static void
count_as_moved(Relation relation, uint64 rows)
{
	PgStat_TableStatus *counts = relation->pgstat_info;

	if (counts == NULL || counts->trans == NULL)
		return;
	counts->trans->tuples_deleted -= (int64) rows;
	unreported_counts(counts, delta_dead_tuples) += (int64) rows;
}

static void
delete_originals(Archiving *archiving)
{
	char identity = RelationGetForm(archiving->relation)->relreplident;

	PG_TRY();
	{
		archiving->moved =
			settle_rows(archiving->writer, archiving->files, delete_original, archiving);
	}
	PG_FINALLY();
	{
		RelationGetForm(archiving->relation)->relreplident = identity;
	}
	PG_END_TRY();
	count_as_moved(archiving->relation, archiving->moved);
}

static void
take_rows_out(Archiving *archiving)
{
	Caller caller = become_owner(archiving->relation);

	if (archiving->copy != NULL)
	{
		heap_copy_catch_up(archiving->copy);
		archiving->moved = settle_rows(archiving->writer, archiving->files, heap_copy_find_original,
									   archiving->copy);
		archive_writer_list(archiving->writer);
		heap_copy_finish(archiving->copy);
	}
	else
	{
		if (!archiving->has_deleted)
			delete_originals(archiving);
		publish_files(archiving->relation, archiving->writer);
		table_close(archiving->relation, NoLock);
	}
	UnregisterSnapshot(archiving->snapshot);
	resume_as(caller);
}

/* The tables of one call. */
typedef struct Move
{
	List *tables;
	List *archivings;
	Urgency urgency;
} Move;

static void
lock_tables(const Move *move, LOCKMODE for_adopted)
{
	List *modes = NIL;
	ListCell *cell;

	foreach(cell, move->archivings)
	{
		const Archiving *archiving = lfirst(cell);

		modes = lappend_int(modes, archiving->copy != NULL	 ? AccessExclusiveLock
								   : archiving->is_adopted	 ? for_adopted
								   : archiving->files != NIL ? ExclusiveLock
															 : AccessShareLock);
	}
	lock_politely(move->tables, modes, move->urgency);
}

static bool
would_hold_up_readers(const Move *move)
{
	bool has_adopted = false;
	uint64 deletions = 0;
	ListCell *cell;

	foreach(cell, move->archivings)
	{
		const Archiving *archiving = lfirst(cell);

		if (archiving->copy != NULL)
			return false;
		has_adopted |= archiving->is_adopted;
		deletions += archiving->digest.rows;
	}
	return has_adopted && deletions > FEW_DELETIONS;
}

/*
 * An adopted heap must be free of readers at the commit, but not while we delete.  One of them may
 * go on to write, though, and would then wait for us while we waited for it.  So this can fail.
 */
static void
delete_beside_readers(void *arg)
{
	const Move *move = arg;
	ListCell *cell;

	lock_tables(move, ExclusiveLock);
	foreach(cell, move->archivings)
		delete_originals(lfirst(cell));
	foreach(cell, move->archivings)
		if (((Archiving *) lfirst(cell))->is_adopted)
			lock_when_free(RelationGetRelid(((Archiving *) lfirst(cell))->relation));
}

static void
add_to_result(ArchivingResult *result, const Archiving *archiving)
{
	ListCell *cell;

	result->rows += archiving->moved;
	foreach(cell, archiving->files)
	{
		result->bytes += ((NewArchiveFile *) lfirst(cell))->entry.bytes;
		result->map_bytes += ((NewArchiveFile *) lfirst(cell))->map_bytes;
	}
}

/* The locks last until commit, so we write the files of all tables before we take any. */
ArchivingResult
archive_tables(List *tables, const RowCondition *condition, Urgency urgency)
{
	ArchivingResult result = {0};
	Move move = {tables, NIL, urgency};
	bool has_deleted;
	ListCell *table;
	ListCell *cell;

	foreach(table, tables)
		move.archivings = lappend(move.archivings, prepare_table(lfirst_oid(table), condition));
	has_deleted = would_hold_up_readers(&move) && attempt_to_lock(delete_beside_readers, &move);
	if (!has_deleted)
		lock_tables(&move, AccessExclusiveLock);

	forboth(table, tables, cell, move.archivings)
	{
		Archiving *archiving = lfirst(cell);

		archiving->has_deleted = has_deleted;
		take_rows_out(archiving);
		add_to_result(&result, archiving);
		if (archiving->copy != NULL || archiving->is_adopted)
			advise_on_own_indexes(lfirst_oid(table));
	}
	return result;
}

void
make_stored_table(Oid table)
{
	Relation relation = begin_archiving(table)->relation;
	Caller caller;

	lock_politely(list_make1_oid(table), list_make1_int(AccessExclusiveLock), ROUTINE_MOVE);
	caller = become_owner(relation);
	adopt_heap(relation);
	resume_as(caller);
	table_close(relation, NoLock);
}

/* A batch that has run out of time leaves rows all over its pages, since it may be sorted. */
static BatchCursor
next_batch(const Archiving *batch, uint64 size)
{
	long spare_ms = TimestampDifferenceMilliseconds(GetCurrentTimestamp(), batch->deadline);

	if (batch->is_late)
		return (BatchCursor){batch->chosen->first_block, Max(batch->moved, ROWS_BETWEEN_CLOCKS)};
	if (batch->first_unwritten != InvalidBlockNumber)
		return (BatchCursor){batch->first_unwritten, batch->digest.rows};
	if (batch->chosen->count < size)
		return (BatchCursor){InvalidBlockNumber};
	if (spare_ms > BATCH_DELETING_MS * 2 / 3)
		size = Min(2 * size, MOST_BATCH_ROWS);
	return (BatchCursor){batch->chosen->last_block, size};
}

uint64
archive_batch(Oid table, const RowCondition *condition, const char *time_column,
			  BatchCursor *cursor)
{
	Archiving *batch = begin_archiving(table);
	Caller caller = become_owner(batch->relation);
	uint64 size = cursor->size > 0 ? cursor->size : FIRST_BATCH_ROWS;
	bool is_first = read_counter(storage_of_archive(batch->relation, NULL), NEXT_FILE) == 0;

	batch->is_batch = true;
	batch->snapshot = RegisterSnapshot(GetLatestSnapshot());
	batch->chosen = choose_rows(batch->relation, condition, batch->snapshot,
								(RowLimits){cursor->block, .most_rows = size});
	write_files(batch, batch->relation,
				with_order_of_time(tuning_of(batch->relation), time_column));
	resume_as(caller);

	lock_tables(&(Move){list_make1_oid(table), list_make1(batch), ROUTINE_MOVE}, NoLock);
	batch->deadline = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), BATCH_DELETING_MS);
	take_rows_out(batch);
	*cursor = next_batch(batch, size);
	if (is_first && batch->moved > 0)
		advise_on_own_indexes(table);
	return batch->moved;
}
