/*
 * late_snapshots.c
 *	  Gives a new snapshot to a statement that has waited for a move.
 *
 * Under READ COMMITTED, a statement normally takes its snapshot when it has its locks, and so finds
 * the rows where a move has put them.  But EXECUTE, DECLARE, COPY and the like take the snapshot
 * first.  Such a statement could still read the rows, but could not change or lock them.  It has
 * read nothing when the executor starts, so it may as well have begun after the move.
 */
#include "postgres.h"

#include "compat.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "executor/executor.h"
#include "utils/inval.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "catalog/archives.h"
#include "store/storage.h"
#include "table/late_snapshots.h"

/* A move invalidates its table, so most transactions need not look for one. */
static bool has_heard_of_changes = true;

static ExecutorStart_hook_type next_start_hook;

/* A move that gives the table a new heap leaves no other trace of its time. */
static bool
sees_present_heap(Oid table, Snapshot snapshot)
{
	HeapTuple class = SearchSysCache1(RELOID, ObjectIdGetDatum(table));
	TransactionId xid = HeapTupleHeaderGetXmin(class->t_data);

	ReleaseSysCache(class);
	return TransactionIdIsCurrentTransactionId(xid) || !XidInMVCCSnapshot(xid, snapshot);
}

static bool
sees_present_files(const Storage *storage, Snapshot snapshot)
{
	bool sees = true;
	ItemScan scan;

	items_of_kinds(&scan, storage, SnapshotAny, ITEM_ENTRY, ITEM_ENTRY);
	while (sees && items_next(&scan))
		sees = item_is_visible(&scan, snapshot) == item_is_visible(&scan, SnapshotSelf);
	items_end(&scan);
	return sees;
}

static bool
sees_all_moves(Oid table, Snapshot snapshot)
{
	Relation relation = table_open(table, NoLock);
	bool result = sees_present_heap(table, snapshot) &&
				  sees_present_files(storage_of_archive(relation, NULL), snapshot);

	table_close(relation, NoLock);
	return result;
}

static bool
is_too_old(const QueryDesc *query)
{
	ListCell *cell;

	if (!has_heard_of_changes || IsolationUsesXactSnapshot() || IsInParallelMode() ||
		!ActiveSnapshotSet() || query->snapshot != GetActiveSnapshot())
		return false;
	foreach(cell, query->plannedstmt->rtable)
	{
		const RangeTblEntry *entry = lfirst(cell);

		if (entry->rtekind == RTE_RELATION && entry->rellockmode > AccessShareLock &&
			is_archive_table(entry->relid) && !sees_all_moves(entry->relid, query->snapshot))
			return true;
	}
	return false;
}

/* Whoever runs a statement that changes or locks rows has pushed a snapshot just for that. */
static void
start_query(QueryDesc *query, int flags)
{
	if (is_too_old(query))
	{
		Snapshot old = query->snapshot;

		PopActiveSnapshot();
		PushCopiedSnapshot(GetLatestSnapshot());
		query->snapshot = RegisterSnapshot(GetActiveSnapshot());
		query->snapshot->curcid = old->curcid;
		UnregisterSnapshot(old);
	}
	(next_start_hook != NULL ? next_start_hook : standard_ExecutorStart)(query, flags);
}

static void
note_invalidation(Datum unused, Oid relation)
{
	has_heard_of_changes = true;
}

static void
at_end_of_transaction(XactEvent event, void *unused)
{
	if (event == XACT_EVENT_COMMIT || event == XACT_EVENT_ABORT)
		has_heard_of_changes = false;
}

void
late_snapshots_init(void)
{
	next_start_hook = ExecutorStart_hook;
	ExecutorStart_hook = start_query;
	CacheRegisterRelcacheCallback(note_invalidation, 0);
	RegisterXactCallback(at_end_of_transaction, NULL);
}
