/*
 * upkeep.c
 *	  VACUUM, CLUSTER and TRUNCATE of a table that is USING zoned.
 *
 * PostgreSQL vacuums and truncates the TOAST relation by itself, and with it the archive.  But when
 * it rewrites a table, we must copy the items.
 */
#include "postgres.h"

#include <math.h>

#include "compat.h"

#include "access/genam.h"
#include "access/heapam.h"
#include "access/multixact.h"
#include "access/table.h"
#include "catalog/storage.h"
#include "commands/vacuum.h"
#include "pgstat.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "utils/fmgroids.h"
#include "utils/snapmgr.h"

#include "catalog/archives.h"
#include "catalog/known_archive.h"
#include "catalog/owner.h"
#include "store/file_list.h"
#include "store/item_copy.h"
#include "store/ledger.h"
#include "store/marking.h"
#include "store/numbering.h"
#include "store/row_marks.h"
#include "store/storage_writer.h"
#include "table/analyze.h"
#include "table/callbacks.h"
#include "table/heap_sample.h"
#include "table/index_build.h"
#include "table/open_archive.h"
#include "table/table_scan.h"
#include "table/upkeep.h"

#define SAMPLING_ERROR 0.1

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
	double reported;
	double hot;

	ScanKeyInit(&key, Anum_pg_class_oid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(RelationGetRelid(relation)));
	scan = systable_beginscan(catalog, ClassOidIndexId, true, NULL, 1, &key);
	if (!HeapTupleIsValid(tuple = systable_getnext(scan)))
		elog(ERROR, "could not find relation %u", RelationGetRelid(relation));
	memcpy(&class, GETSTRUCT(tuple), CLASS_TUPLE_SIZE);
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);

	/*
	 * It takes the pages that it has skipped to be as full as the rest, which a move has emptied.
	 */
	reported = Max(class.reltuples, 0);
	hot = sample_heap(relation, SnapshotSelf).staying.rows;
	if (fabs(hot - reported) < SAMPLING_ERROR * hot)
		hot = reported;
	set_row_count(relation, &class, hot + archived);

	/* What this session has yet to report of its own changes is part of those figures. */
	if (!pgstat_should_count_relation(relation))
		return;
	unreported_counts(relation->pgstat_info, delta_live_tuples) =
		(int64) (archived + hot - reported);
	unreported_counts(relation->pgstat_info, delta_dead_tuples) = 0;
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

/* As VACUUM would, except that the transaction holds others back from removing what it can see. */
static void
vacuum_in_transaction(Oid oid)
{
	Relation relation = table_open(oid, ShareUpdateExclusiveLock);
	Caller caller = become_owner(relation);
	VacuumParams options = {.options = VACOPT_VACUUM,
							.freeze_min_age = -1,
							.freeze_table_age = -1,
							.multixact_freeze_min_age = -1,
							.multixact_freeze_table_age = -1,
							.log_min_duration = -1,
							.index_cleanup = VACOPTVALUE_ENABLED,
							.truncate = VACOPTVALUE_DISABLED,
							.nworkers = -1};

	table_relation_vacuum(relation, &options, GetAccessStrategy(BAS_VACUUM));
	resume_as(caller);
	table_close(relation, NoLock);
}

void
vacuum_archive(Relation relation)
{
	Oid toast = RelationGetForm(relation)->reltoastrelid;

	/* Whoever has that lock is vacuuming it. */
	if (ConditionalLockRelationOid(toast, ShareUpdateExclusiveLock))
		vacuum_in_transaction(toast);
}

void
vacuum_stored_table(Relation relation)
{
	vacuum_in_transaction(RelationGetRelid(relation));
	vacuum_archive(relation);
}

/* The items come first, since only an empty relation can be filled in this way. */
static void
copy_for_cluster(Relation old, Relation new, Relation index, bool uses_sort, TransactionId horizon,
				 TransactionId *frozen, MultiXactId *oldest_multi, double *kept, double *removed,
				 double *recently_dead)
{
	if (read_counter(storage_of_archive(old, NULL), NEXT_FILE) > 0)
	{
		/* This keeps out a VACUUM of it. */
		LockRelationOid(RelationGetForm(old)->reltoastrelid, AccessExclusiveLock);
		copy_items(storage_of_archive(old, NULL), storage_of_archive(new, NULL), ITEM_BARRIER,
				   ITEM_PART, &(Cutoffs){horizon, *frozen, *oldest_multi});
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
	forget_known_archive(relation);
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
