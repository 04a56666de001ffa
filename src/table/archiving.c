/*
 * archiving.c
 *	  Moves tables' hot rows to their archives.
 *
 * First we write the rows to new files, and make sure of those: they are verified, and must read
 * back as the rows that went in.  Only then do we lock the tables, and take the old rows out.  A
 * table that has no archive yet gets a new heap, from convert.c.  In any other we delete the rows.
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
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "catalog/archives.h"
#include "catalog/declaration.h"
#include "catalog/owner.h"
#include "catalog/type_uses.h"
#include "store/numbering.h"
#include "table/archiving.h"
#include "table/callbacks.h"
#include "table/convert.h"
#include "table/index_maps.h"
#include "table/loads.h"
#include "table/moves.h"
#include "table/read_back.h"
#include "table/tuning.h"
#include "write/digest.h"

typedef struct Archiving
{
	Relation relation;
	NewHeap heap;	   /* its relations are NULL unless the table is to get one */
	Snapshot snapshot; /* sees the rows that have been written */
	ArchiveWriter *writer;
	List *files; /* of NewArchiveFile */
} Archiving;

void
check_may_archive(Relation relation)
{
	Form_pg_attribute unfit = find_unfit_column(RelationGetDescr(relation));

	check_may_move(relation, "zoned_archive()");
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

/* From the first page, since the order of rows is what makes bounds prune. */
static Digest
write_hot_rows(const Archiving *archiving, const Schema *schema)
{
	TableScanDesc scan = heapam->scan_begin(archiving->relation, archiving->snapshot, 0, NULL, NULL,
											SO_TYPE_SEQSCAN | SO_ALLOW_STRAT | SO_ALLOW_PAGEMODE);
	TupleTableSlot *slot = table_slot_create(archiving->relation, NULL);
	MemoryContext caller = MemoryContextSwitchTo(
		AllocSetContextCreate(CurrentMemoryContext, "zoned row", ALLOCSET_DEFAULT_SIZES));
	Digest digest = {0};

	while (heapam->scan_getnextslot(scan, ForwardScanDirection, slot))
	{
		CHECK_FOR_INTERRUPTS();
		slot_getallattrs(slot);
		digest_row(&digest, schema, slot);
		archive_writer_add(archiving->writer, slot, (uint64) itemptr_encode(&slot->tts_tid));
		MemoryContextReset(CurrentMemoryContext);
	}
	MemoryContextDelete(MemoryContextSwitchTo(caller));
	ExecDropSingleTupleTableSlot(slot);
	heapam->scan_end(scan);
	return digest;
}

static Archiving *
write_files(Oid table)
{
	Archiving *archiving = palloc0(sizeof(Archiving));
	Relation holder = archiving->relation = table_open(table, NoLock);
	Caller caller = become_owner(holder);
	Digest written;

	/* ALTER TYPE would not yet know that the table has files. */
	if (!has_archive(holder))
		lock_types_for_use(RelationGetDescr(holder));
	if (claim_first_archive(holder))
	{
		archiving->heap = new_heap_create(holder, get_table_am_oid("zoned", false));
		ensure_toast_relation(holder = archiving->heap.new);
	}
	CommandCounterIncrement();
	archiving->snapshot = RegisterSnapshot(GetLatestSnapshot());
	archiving->writer =
		archive_writer_create(holder, tuning_of(holder), GetCurrentCommandId(true),
							  KEEP_ORIGINS | (archiving->heap.new != NULL ? WRITE_FROZEN : 0));
	written = write_hot_rows(archiving, schema_from_relation(holder));
	archiving->files = archive_writer_finish(archiving->writer);
	verify_new_files(holder, archiving->files, written);
	resume_as(caller);
	return archiving;
}

/*
 * A row that seems to have gone to another partition gives an error to an old snapshot that would
 * change it.  Without a replica identity, no publication sends the deletion.
 */
static Original
delete_original(void *relation, uint64 origin)
{
	TM_FailureData failure;
	ItemPointerData tid;

	itemptr_decode(&tid, (int64) origin);
	RelationGetForm((Relation) relation)->relreplident = REPLICA_IDENTITY_NOTHING;
	return heap_delete(relation, &tid, GetCurrentCommandId(true), InvalidSnapshot, true, &failure,
					   true) == TM_Ok
			   ? ORIGINAL_MOVED
			   : ORIGINAL_GONE;
}

/* The table's statistics are to show no deletions, only the dead rows that autovacuum goes by. */
static void
count_as_moved(Relation relation, uint64 rows)
{
	PgStat_TableStatus *counts = relation->pgstat_info;

	if (counts == NULL || counts->trans == NULL)
		return;
	counts->trans->tuples_deleted -= (int64) rows;
	unreported_counts(counts, delta_dead_tuples) += (int64) rows;
}

static uint64
delete_originals(const Archiving *archiving)
{
	char identity = RelationGetForm(archiving->relation)->relreplident;
	volatile uint64 rows = 0;

	PG_TRY();
	{
		rows =
			settle_rows(archiving->writer, archiving->files, delete_original, archiving->relation);
	}
	PG_FINALLY();
	{
		RelationGetForm(archiving->relation)->relreplident = identity;
	}
	PG_END_TRY();
	count_as_moved(archiving->relation, rows);
	publish_files(archiving->relation, archiving->writer, archiving->files);
	table_close(archiving->relation, NoLock);
	return rows;
}

static void
take_rows_out(Archiving *archiving, ArchivingResult *result)
{
	Oid table = RelationGetRelid(archiving->relation);
	Caller caller = become_owner(archiving->relation);
	Relation relation;
	ListCell *cell;

	result->rows += archiving->heap.new != NULL
						? convert_table(&archiving->heap, archiving->snapshot, archiving->writer,
										archiving->files)
						: delete_originals(archiving);
	UnregisterSnapshot(archiving->snapshot);
	foreach(cell, archiving->files)
	{
		result->bytes += ((NewArchiveFile *) lfirst(cell))->entry.bytes;
		result->map_bytes += ((NewArchiveFile *) lfirst(cell))->map_bytes;
	}
	resume_as(caller);
	if (archiving->heap.new == NULL)
		return;
	relation = table_open(table, NoLock);
	advise_on_indexes(relation, relation);
	table_close(relation, NoLock);
}

/* The locks last until commit, so we write the files of all tables before we take any. */
ArchivingResult
archive_tables(List *tables)
{
	ArchivingResult result = {0};
	List *archivings = NIL;
	List *modes = NIL;
	ListCell *cell;

	foreach(cell, tables)
	{
		Archiving *archiving = write_files(lfirst_oid(cell));

		archivings = lappend(archivings, archiving);
		modes = lappend_int(modes, archiving->heap.new != NULL ? AccessExclusiveLock
								   : archiving->files != NIL   ? ExclusiveLock
															   : AccessShareLock);
	}
	lock_politely(tables, modes);
	foreach(cell, archivings)
		take_rows_out(lfirst(cell), &result);
	return result;
}
