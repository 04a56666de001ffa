/*
 * upkeep.c
 *	  VACUUM, CLUSTER and TRUNCATE of a table that is USING zoned.
 *
 * PostgreSQL vacuums and truncates the TOAST relation by itself, and with it the archive.  But when
 * it rewrites a table, it copies only the toasted values that rows point to.  So we copy the items.
 */
#include "postgres.h"

#include "compat.h"

#include "access/genam.h"
#include "access/heapam.h"
#include "access/multixact.h"
#include "access/rewriteheap.h"
#include "access/table.h"
#include "catalog/storage.h"
#include "commands/vacuum.h"
#include "pgstat.h"
#include "storage/bufmgr.h"
#include "utils/fmgroids.h"
#include "utils/snapmgr.h"

#include "catalog/archives.h"
#include "store/file_list.h"
#include "store/ledger.h"
#include "store/marking.h"
#include "store/numbering.h"
#include "store/row_marks.h"
#include "store/storage_writer.h"
#include "table/analyze.h"
#include "table/callbacks.h"
#include "table/index_build.h"
#include "table/open_archive.h"
#include "table/table_scan.h"

static void
fold_all_marks(Relation relation)
{
	ListCell *cell;

	foreach(cell, file_list_read(storage_of_archive(relation, SnapshotSelf)))
	{
		const FileEntry *file = lfirst(cell);

		if (!file_has_marks(file->stored))
			continue;
		for (uint64 stretch = 0; stretch * STRETCH_ROWS < file->rows; stretch++)
			fold_marks(file->stored, stretch, false);
	}
}

/* heapam has just reported the hot rows as all that there are.  No cache has heard of that yet. */
static void
report_archived_rows(Relation relation, double archived)
{
	Relation catalog = table_open(RelationRelationId, AccessShareLock);
	FormData_pg_class class = {0};
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&key, Anum_pg_class_oid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(RelationGetRelid(relation)));
	scan = systable_beginscan(catalog, ClassOidIndexId, true, NULL, 1, &key);
	if (!HeapTupleIsValid(tuple = systable_getnext(scan)))
		elog(ERROR, "could not find relation %u", RelationGetRelid(relation));
	memcpy(&class, GETSTRUCT(tuple), CLASS_TUPLE_SIZE);
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);

	set_row_count(relation, &class, Max(class.reltuples, 0) + archived);
	if (relation->pgstat_info != NULL)
		unreported_counts(relation->pgstat_info, delta_live_tuples) += (int64) archived;
}

static void
vacuum_table(Relation relation, VacuumParams *options, BufferAccessStrategy strategy)
{
	double archived = count_archived_rows(relation, true);
	Form_pg_class class;

	fold_all_marks(relation);
	vacuum_archived_entries(relation, strategy);

	/* heapam goes by this for the pages that it skips. */
	class = RelationGetForm(relation);
	if (archived > 0)
		class->reltuples = (float4) Min(Max(class->reltuples - archived, 0),
										(double) class->relpages * MaxHeapTuplesPerPage);
	heapam->relation_vacuum(relation, options, strategy);
	if (archived > 0)
		report_archived_rows(relation, archived);
}

static bool
is_dead(const ItemScan *scan, TransactionId horizon)
{
	HTSV_Result state;

	LockBuffer(item_buffer(scan), BUFFER_LOCK_SHARE);
	state = HeapTupleSatisfiesVacuum(scan->tuple, horizon, item_buffer(scan));
	LockBuffer(item_buffer(scan), BUFFER_LOCK_UNLOCK);
	return state == HEAPTUPLE_DEAD;
}

/* In the order of their keys, so that a file's parts follow each other again. */
static void
copy_items(Relation old, Relation new, TransactionId horizon, TransactionId frozen,
		   MultiXactId oldest_multi)
{
	Storage *storage = storage_of_archive(old, SnapshotAny);
	Relation from = storage_open(storage, AccessExclusiveLock);
	Relation to = storage_open(storage_of_archive(new, NULL), AccessExclusiveLock);
	RewriteState rewrite = begin_heap_rewrite(from, to, horizon, frozen, oldest_multi);
	ItemScan scan;

	items_of_kinds(&scan, storage, SnapshotAny, ITEM_BARRIER, ITEM_PART);
	scan.shows_pieces = true;
	while (items_next(&scan))
	{
		HeapTuple copy = is_dead(&scan, horizon) ? NULL : heap_copytuple(scan.tuple);

		if (copy == NULL)
			continue;
		if (scan.item.kind == ITEM_ROW_MARK)
			forget_successor(copy, scan.item.number);
		rewrite_heap_tuple(rewrite, scan.tuple, copy);
		index_toast_row(to, copy);
		heap_freetuple(copy);
	}
	items_end(&scan);
	end_heap_rewrite(rewrite);
	table_close(to, NoLock);
	table_close(from, NoLock);
}

/* The items come first, since only an empty relation can be filled in this way. */
static void
copy_for_cluster(Relation old, Relation new, Relation index, bool uses_sort, TransactionId horizon,
				 TransactionId *frozen, MultiXactId *oldest_multi, double *kept, double *removed,
				 double *recently_dead)
{
	if (read_counter(storage_of_archive(old, NULL), NEXT_FILE) > 0)
	{
		copy_items(old, new, horizon, *frozen, *oldest_multi);
		keep_backfills(RelationGetDescr(old), storage_of_archive(new, NULL));
	}
	scanned_as_heap = RelationGetRelid(old);
	PG_TRY();
	{
		heapam->relation_copy_for_cluster(old, new, index, uses_sort, horizon, frozen, oldest_multi,
										  kept, removed, recently_dead);
	}
	PG_FINALLY();
	{
		scanned_as_heap = InvalidOid;
	}
	PG_END_TRY();
	*kept += count_archived_rows(old, true);
}

/*
 * PostgreSQL would empty the TOAST relation only after it has built the indexes from the archive.
 */
static void
truncate_in_place(Relation relation)
{
	Relation toast = storage_open(storage_of_archive(relation, NULL), AccessExclusiveLock);

	heapam->relation_nontransactional_truncate(relation);
	RelationTruncate(toast, 0);
	table_close(toast, NoLock);
	archive_forget(RelationGetRelid(relation));
	release_all_objects(RelationGetRelid(relation));
}

/*
 * This is how TRUNCATE mostly empties a table.  A table that is being created has no TOAST
 * relation.
 */
static void
start_new_file(Relation relation, const FileAddress *file, char persistence, TransactionId *frozen,
			   MultiXactId *oldest_multi)
{
	heapam->relation_set_new_filelocator(relation, file, persistence, frozen, oldest_multi);
	if (OidIsValid(RelationGetForm(relation)->reltoastrelid))
		release_all_objects(RelationGetRelid(relation));
}

void
set_upkeep_callbacks(TableAmRoutine *routine)
{
	routine->relation_vacuum = vacuum_table;
	routine->relation_copy_for_cluster = copy_for_cluster;
	routine->relation_nontransactional_truncate = truncate_in_place;
	routine->relation_set_new_filelocator = start_new_file;
}
