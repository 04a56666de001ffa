/*
 * open_archive.c
 *	  A table's archive, kept open for the callbacks that come a row at a time.
 *
 * To fetch a row by its ctid, or to look for a key, we must list the files and open one.  That
 * takes far longer than the lookup itself, so we keep a few archives open, also from one
 * transaction to the next.
 *
 * Rows move only under a lock that keeps out all who change or lock them, and the mover invalidates
 * the table's relcache entry.  So for those, what we keep is current.  Without such a lock, a file
 * can be loaded, be offloaded or gain maps.  We look for a load when a ctid is not among ours.  The
 * other two let VACUUM take away what we would read, but only once our snapshots have moved on.
 * Then we check the archive's stamp.
 */
#include "postgres.h"

#include "compat.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "storage/proc.h"
#include "storage/procarray.h"
#include "utils/inval.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "catalog/declaration.h"
#include "store/file_list.h"
#include "table/open_archive.h"

/* Each may hold a megabyte or two, and rows may be routed to a thousand partitions. */
#define MOST_OPEN_ARCHIVES THRESHOLD("open_archives", 16)

/* Of all those that are kept at the end of a transaction. */
#define MOST_KEPT_BYTES (16 << 20)

/* The most recently used is first. */
static dlist_head archives = DLIST_STATIC_INIT(archives);

static void
close_archive(OpenArchive *archive)
{
	dlist_delete(&archive->node);
	MemoryContextDelete(archive->memory);
}

void
archive_forget(Oid table)
{
	dlist_iter iter;

	dlist_foreach(iter, &archives)
	{
		OpenArchive *archive = dlist_container(OpenArchive, node, iter.cur);

		archive->is_stale |= !OidIsValid(table) || archive->oid == table || archive->toast == table;
	}
}

void
archive_changed(Relation relation)
{
	archive_forget(RelationGetRelid(relation));
	CacheInvalidateRelcache(relation);
}

static void
note_invalidation(Datum unused, Oid relation)
{
	archive_forget(relation);
}

/* A scan has looked up labels, operators and functions. */
static void
note_catalog_change(Datum unused, int cache, uint32 hash)
{
	archive_forget(InvalidOid);
}

/* An error may have left a reader half done. */
static void
at_end_of_transaction(XactEvent event, void *unused)
{
	dlist_mutable_iter iter;
	Size bytes = 0;

	if (event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE ||
		event == XACT_EVENT_PARALLEL_PRE_COMMIT)
		return;
	dlist_foreach_modify(iter, &archives)
	{
		OpenArchive *archive = dlist_container(OpenArchive, node, iter.cur);

		if (archive->used_in != InvalidSubTransactionId)
		{
			archive->is_stale |= event != XACT_EVENT_COMMIT || !archive->is_settled;
			archive->bytes = MemoryContextMemAllocated(archive->memory, true);
			hash_destroy(archive->stretches);
			archive->stretches = NULL;
			archive->used_in = InvalidSubTransactionId;
		}
		if (archive->is_stale || (bytes += archive->bytes) > MOST_KEPT_BYTES)
			close_archive(archive);
	}
}

/* A rollback may take files and locks away, and an error may have left a reader half done. */
static void
at_end_of_subtransaction(SubXactEvent event, SubTransactionId id, SubTransactionId parent,
						 void *unused)
{
	dlist_iter iter;

	if (event != SUBXACT_EVENT_ABORT_SUB)
		return;
	archive_forget(InvalidOid);
	dlist_foreach(iter, &archives)
		if (dlist_container(OpenArchive, node, iter.cur)->used_in >= id)
			dlist_container(OpenArchive, node, iter.cur)->users = 0;
}

void
open_archive_init(void)
{
	CacheRegisterRelcacheCallback(note_invalidation, 0);
	CacheRegisterSyscacheCallback(ENUMOID, note_catalog_change, 0);
	CacheRegisterSyscacheCallback(TYPEOID, note_catalog_change, 0);
	CacheRegisterSyscacheCallback(PROCOID, note_catalog_change, 0);
	RegisterXactCallback(at_end_of_transaction, NULL);
	RegisterSubXactCallback(at_end_of_subtransaction, NULL);
}

/* It is in the list before anything is read, so that it hears of invalidations. */
static OpenArchive *
open_archive(Relation relation)
{
	MemoryContext caller = MemoryContextSwitchTo(
		AllocSetContextCreate(TopTransactionContext, "zoned archive", ALLOCSET_DEFAULT_SIZES));
	List *files;
	ListCell *cell;
	OpenArchive *archive = palloc(sizeof(OpenArchive));
	Storage *storage = storage_of_archive(relation, NULL);
	Table *table = palloc0(sizeof(Table));

	*archive =
		(OpenArchive){CurrentMemoryContext,	 relation,	 .oid = RelationGetRelid(relation),
					  .toast = storage->oid, .users = 1, .used_in = GetCurrentSubTransactionId()};
	dlist_push_head(&archives, &archive->node);
	MemoryContextSetParent(archive->memory, CacheMemoryContext);

	files = list_settled_history(storage, &archive->stamp);
	archive->checked_at = MyProc->xmin;
	archive->is_settled = true;
	foreach(cell, files)
		archive->is_settled &=
			!TransactionIdIsValid(((FileEntry *) lfirst(cell))->stored->changer) &&
			((FileEntry *) lfirst(cell))->stored->offloaded == NULL;
	table->memory = CurrentMemoryContext;
	table->quals = palloc0(sizeof(Quals));
	table->snapshot = storage->snapshot;
	table_set_files(table, files);
	table->has_all_files = true;
	if (table->files != NIL)
		table->schema = schema_from_descriptor(
			archive->oid, CreateTupleDescCopyConstr(RelationGetDescr(relation)));
	archive->table = table;
	archive->users = 0;
	MemoryContextSwitchTo(caller);
	return archive;
}

static bool
is_current(OpenArchive *archive, Relation relation)
{
	if (archive->used_in == InvalidSubTransactionId || archive->checked_at != MyProc->xmin)
	{
		bool is_unchanged = archive->is_settled && list_is_unchanged(relation, archive->stamp);

		archive->is_stale |= !is_unchanged;
		archive->checked_at = MyProc->xmin;
	}
	return !archive->is_stale;
}

/* One that is in use is not shared, since a function in an index may lead back to its table. */
OpenArchive *
archive_use(Relation relation)
{
	OpenArchive *found = NULL;
	dlist_mutable_iter iter;
	uint32 count = 0;

	dlist_foreach_modify(iter, &archives)
	{
		OpenArchive *archive = dlist_container(OpenArchive, node, iter.cur);

		if (archive->users > 0)
			continue;
		if (archive->oid == RelationGetRelid(relation) && is_current(archive, relation))
		{
			found = archive;
			break;
		}
		if (archive->is_stale || ++count >= MOST_OPEN_ARCHIVES)
			close_archive(archive);
	}
	if (found == NULL)
		found = open_archive(relation);
	dlist_move_head(&archives, &found->node);
	found->relation = found->table->relation = relation;
	found->used_in = GetCurrentSubTransactionId();
	found->users++;
	return found;
}

void
archive_release(OpenArchive *archive)
{
	archive->users--;
}

static bool
find_row(OpenArchive *archive, uint64 number, ArchivedRow *row)
{
	int count = list_length(archive->table->files);

	for (int tried = 0; tried < count; tried++)
	{
		int index = (archive->latest_file + tried) % count;
		const StoredFile *file = ((FileEntry *) list_nth(archive->table->files, index))->stored;

		if (file->first_row <= number && number < file->end_row)
		{
			archive->latest_file = index;
			*row = (ArchivedRow){file, number - file->first_row};
			return true;
		}
	}
	return false;
}

OpenArchive *
archive_use_row(Relation relation, const ItemPointerData *tid, ArchivedRow *row)
{
	OffsetNumber offset = ItemPointerGetOffsetNumberNoCheck(tid);

	for (int attempt = 0; attempt < 2 && offset > 0 && offset <= ROWS_PER_BLOCK; attempt++)
	{
		OpenArchive *archive = archive_use(relation);

		if (find_row(archive, row_of_tid(tid), row))
			return archive;
		archive->is_stale |= attempt == 0;
		archive_release(archive);
	}
	return NULL;
}

static bool
file_is_visible(const StoredFile *file, Snapshot snapshot)
{
	ItemScan scan;
	bool found;

	if (IsMVCCSnapshot(snapshot))
		storage_check_snapshot(&(Storage){file->storage->oid, file->storage->table, snapshot,
										  .archive_of = file->storage->archive_of});
	items_of_file(&scan, file->storage, snapshot, ITEM_ENTRY, file->id, 0, 0);
	found = items_next(&scan);
	items_end(&scan);
	return found;
}

/* Does a row exist for all but the transactions that have yet to commit? */
static bool
row_is_alive(ArchivedRow row, TransactionId *running_deleter)
{
	TransactionId deleter = row_fate(row).deleter;

	*running_deleter = InvalidTransactionId;
	if (!TransactionIdIsValid(deleter))
		return true;
	if (!TransactionIdIsNormal(deleter) || TransactionIdIsCurrentTransactionId(deleter))
		return false;
	if (TransactionIdIsInProgress(deleter))
	{
		*running_deleter = deleter;
		return true;
	}

	/* If it has been rolled back since we looked, another may have come. */
	return !TransactionIdDidCommit(deleter) && row_is_alive(row, running_deleter);
}

bool
row_is_visible(ArchivedRow row, Snapshot snapshot)
{
	if (snapshot->snapshot_type == SNAPSHOT_ANY ||
		snapshot->snapshot_type == SNAPSHOT_NON_VACUUMABLE)
		return true;
	if (snapshot->snapshot_type != SNAPSHOT_DIRTY)
		return file_is_visible(row.file, snapshot) && !row_is_hidden(row, snapshot);

	snapshot->xmin = snapshot->xmax = InvalidTransactionId;
	snapshot->speculativeToken = 0;
	return !row_has_moved(row) && row_is_alive(row, &snapshot->xmax);
}

TupleTableSlot *
read_row(OpenArchive *archive, ArchivedRow row)
{
	MemoryContext caller = MemoryContextSwitchTo(archive->memory);
	RowReader *reader;

	Assert(((FileEntry *) list_nth(archive->table->files, archive->latest_file))->stored ==
		   row.file);
	if (archive->reader == NULL)
		archive->reader = row_reader_create(archive->table, ALL_COLUMNS);
	reader = archive->reader;

	/* An UPDATE fetches the row, and then changes it. */
	if (archive->latest_row.file == row.file && archive->latest_row.row == row.row)
	{
		MemoryContextSwitchTo(caller);
		return reader->slot;
	}
	archive->latest_row.file = NULL;
	MemoryContextReset(reader->row_memory);
	MemoryContextSwitchTo(reader->row_memory);
	scan_enter_file(reader->scan, archive->latest_file);
	file_use_page_cache(reader->scan->file->file);
	(void) batch_select_rows(reader->scan->batch, &row.row, 1);
	input_fill_slot(&reader->scan->batch->input, reader->columns, 0, reclaim_slot(reader->slot));
	archive->latest_row = row;
	MemoryContextSwitchTo(caller);
	return reader->slot;
}

void
store_row(TupleTableSlot *slot, const TupleTableSlot *values, ArchivedRow row)
{
	HeapTuple tuple =
		heap_form_tuple(slot->tts_tupleDescriptor, values->tts_values, values->tts_isnull);

	tuple->t_self = tuple->t_data->t_ctid = tid_of(row);
	tuple->t_tableOid = row.file->storage->archive_of;
	HeapTupleHeaderSetXmin(tuple->t_data, row.file->maker);
	HeapTupleHeaderSetXmax(tuple->t_data, InvalidTransactionId);
	HeapTupleHeaderSetCmin(tuple->t_data, FirstCommandId);

	/* In recent minor releases, two of these bits mark a new tuple as a datum with a type. */
	tuple->t_data->t_infomask &= ~HEAP_XACT_MASK;
	tuple->t_data->t_infomask |= HEAP_XMAX_INVALID;

	ExecForceStoreHeapTuple(tuple, slot, false);
	ExecMaterializeSlot(slot);
	slot->tts_tid = tuple->t_self;
	slot->tts_tableOid = tuple->t_tableOid;
	heap_freetuple(tuple);
}
