/*
 * table_scan.c
 *	  The access method's own scan, which returns archived rows and then hot ones.
 *
 * Queries do not use it: see planning.c.  It is for whatever reads a table without a plan,
 * such as COPY, a dump, the validation of a constraint and a rewrite by ALTER TABLE.  It needs no
 * hook, so those cannot miss a row.
 */
#include "postgres.h"

#include "compat.h"

#include "access/valid.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "catalog/declaration.h"
#include "table/callbacks.h"
#include "table/loads.h"
#include "table/open_archive.h"
#include "table/serializable.h"
#include "table/table_scan.h"

/* In rs_flags, far from PostgreSQL's own. */
#define IS_TABLE_SCAN (1 << 30)

Oid scanned_as_heap = InvalidOid;

TableScan *
as_table_scan(TableScanDesc scan)
{
	return scan->rs_flags & IS_TABLE_SCAN ? (TableScan *) scan : NULL;
}

static TableScanDesc
heap_scan_of(TableScanDesc scan)
{
	return as_table_scan(scan) != NULL ? as_table_scan(scan)->heap : scan;
}

static TableScanDesc
begin_scan(Relation relation, Snapshot snapshot, int nkeys, ScanKey keys,
		   ParallelTableScanDesc parallel, uint32 flags)
{
	TableScanDesc heap;
	TableScan *scan;

	reveal_loads(relation, snapshot);
	heap = heapam->scan_begin(relation, snapshot, nkeys, keys, parallel, flags);

	if ((flags & SO_TYPE_BITMAPSCAN) || RelationGetRelid(relation) == scanned_as_heap)
		return heap;

	scan = palloc(sizeof(TableScan));
	*scan = (TableScan){
		*heap, heap,
		AllocSetContextCreate(CurrentMemoryContext, "zoned table scan", ALLOCSET_START_SMALL_SIZES),
		.wanted = {0, PG_UINT64_MAX}};
	scan->base.rs_flags |= IS_TABLE_SCAN;
	return &scan->base;
}

static void
end_scan(TableScanDesc base)
{
	TableScan *scan = as_table_scan(base);

	if (scan != NULL)
		MemoryContextDelete(scan->memory);
	heapam->scan_end(heap_scan_of(base));
	if (scan != NULL)
		pfree(scan);
}

static void
rescan(TableScanDesc base, ScanKey keys, bool set_params, bool allow_strategy, bool allow_sync,
	   bool allow_pagemode)
{
	TableScan *scan = as_table_scan(base);

	heapam->scan_rescan(heap_scan_of(base), keys, set_params, allow_strategy, allow_sync,
						allow_pagemode);
	if (scan == NULL)
		return;
	MemoryContextReset(scan->memory);
	*scan = (TableScan){scan->base, scan->heap, scan->memory, scan->is_hot_only, scan->wanted};
}

/*
 * ALTER TABLE reads the old rows when the relation has its new columns already, so we go by the
 * slot's.  A snapshot that sees more than what is committed waits when it locks a row.
 */
void
open_for_scan(TableScan *scan, const TupleTableSlot *slot)
{
	MemoryContext caller = MemoryContextSwitchTo(scan->memory);
	Relation relation = scan->base.rs_rd;
	Snapshot snapshot = scan->base.rs_snapshot;

	if (scan->base.rs_parallel != NULL)
		elog(ERROR, "cannot share a sequential scan of archived rows");
	scan->table = table_create(relation, IsMVCCSnapshot(snapshot) ? snapshot : SnapshotSelf);
	scan->table->schema = schema_from_descriptor(
		RelationGetRelid(relation), CreateTupleDescCopyConstr(slot->tts_tupleDescriptor));
	if (table_list_files(scan->table) > 0)
		scan->reader = row_reader_create(scan->table, ALL_COLUMNS);
	note_table_read(relation, snapshot);
	MemoryContextSwitchTo(caller);
}

static bool
load_batch(TableScan *scan)
{
	ZonedScan *reading = scan->reader->scan;

	while (!scan_load_batch(reading, &scan->rows))
	{
		const StoredFile *file;

		if (scan->next_file == list_length(scan->table->files))
			return false;
		file = ((FileEntry *) list_nth(scan->table->files, scan->next_file++))->stored;
		if (file->first_row >= scan->wanted.end || file->end_row <= scan->wanted.start)
			continue;
		scan_enter_file(reading, scan->next_file - 1);
		read_ahead_restart(reading->ahead);
		scan->rows = (Range){Max(scan->wanted.start, file->first_row) - file->first_row,
							 Min(scan->wanted.end, file->end_row) - file->first_row};
	}
	scan->reader->next = 0;
	return true;
}

static bool
next_archived_row(TableScan *scan, TupleTableSlot *slot)
{
	RowReader *reader = scan->reader;
	MemoryContext caller = MemoryContextSwitchTo(reader->row_memory);
	bool found;

	MemoryContextReset(reader->row_memory);
	(void) scan_start(reader->scan);
	found = reader->next < batch_count(reader->scan->batch) || load_batch(scan);
	if (found)
	{
		input_fill_slot(&reader->scan->batch->input, reader->columns, reader->next++,
						reclaim_slot(reader->slot));
		store_row(slot, reader->slot,
				  (ArchivedRow){reader->scan->file->file->entry.stored, row_reader_row(reader)});
	}
	MemoryContextSwitchTo(caller);
	return found;
}

static bool
passes_keys(const TableScanDescData *scan, TupleTableSlot *slot)
{
	for (ScanKey key = scan->rs_key; key != NULL && key < scan->rs_key + scan->rs_nkeys; key++)
	{
		bool isnull;
		Datum value = slot_getattr(slot, key->sk_attno, &isnull);

		if (isnull || (key->sk_flags & SK_ISNULL) ||
			!DatumGetBool(
				FunctionCall2Coll(&key->sk_func, key->sk_collation, value, key->sk_argument)))
			return false;
	}
	return true;
}

static bool
fetch_archived(TableScanDesc base, ScanDirection direction, TupleTableSlot *slot)
{
	TableScan *scan = as_table_scan(base);

	if (scan == NULL || scan->is_hot_only)
		return false;
	if (scan->table == NULL)
		open_for_scan(scan, slot);
	if (scan->reader != NULL && ScanDirectionIsBackward(direction))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot scan archived rows backward by their ctid"),
				errhint("Give the cursor's query an ORDER BY."));

	while (scan->reader != NULL && !scan->has_read_archive)
	{
		scan->has_read_archive = !next_archived_row(scan, slot);
		if (scan->has_read_archive || !passes_keys(base, slot))
			continue;
		if (base->rs_snapshot->snapshot_type == SNAPSHOT_DIRTY)
			base->rs_snapshot->xmin = base->rs_snapshot->xmax = InvalidTransactionId;
		return true;
	}
	return false;
}

static bool
next_row(TableScanDesc scan, ScanDirection direction, TupleTableSlot *slot)
{
	return fetch_archived(scan, direction, slot) ||
		   heapam->scan_getnextslot(heap_scan_of(scan), direction, slot);
}

static void
set_range(TableScanDesc base, ItemPointer least, ItemPointer greatest)
{
	OffsetNumber offset = ItemPointerGetOffsetNumberNoCheck(greatest);

	heapam->scan_set_tidrange(heap_scan_of(base), least, greatest);
	as_table_scan(base)->wanted =
		(Range){row_of_tid(least), row_of_tid(greatest) + (is_archived(greatest) && offset > 0 &&
														   offset <= ROWS_PER_BLOCK)};
}

static bool
next_row_in_range(TableScanDesc scan, ScanDirection direction, TupleTableSlot *slot)
{
	return fetch_archived(scan, direction, slot) ||
		   heapam->scan_getnextslot_tidrange(heap_scan_of(scan), direction, slot);
}

static bool
is_valid_tid(TableScanDesc scan, ItemPointer tid)
{
	return is_archived(tid) ? ItemPointerIsValid(tid)
							: heapam->tuple_tid_valid(heap_scan_of(scan), tid);
}

void
set_table_scan_callbacks(TableAmRoutine *routine)
{
	routine->scan_begin = begin_scan;
	routine->scan_end = end_scan;
	routine->scan_rescan = rescan;
	routine->scan_getnextslot = next_row;
	routine->scan_set_tidrange = set_range;
	routine->scan_getnextslot_tidrange = next_row_in_range;
	routine->tuple_tid_valid = is_valid_tid;
}
