/*
 * keys.c
 *	  Makes a table's unique keys hold for its archived rows, which its indexes lack.
 *
 * Queries find archived rows by a scan of their own.  But some code reads an index directly, to
 * find the row that has a key now: the check of a unique index, ON CONFLICT, and a subscription's
 * worker.  Each first calls the table's access method.  We then put our own functions in front of
 * those of the table's indexes, which search the archive before they pass the call on.
 *
 * The archive comes first, since a row can go from there to the heap meanwhile, but not back.
 *
 * Where maps cannot find a key, the index holds every row instead.  That is so for an exclusion
 * constraint, and for a unique index on an unusual expression or type.  Queries pass over
 * those entries, or they would get the rows twice.
 */
#include "postgres.h"

#include "compat.h"

#include "access/amapi.h"
#include "access/genam.h"
#include "access/htup_details.h"
#include "access/relscan.h"
#include "access/xact.h"
#include "storage/lmgr.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "catalog/archives.h"
#include "table/callbacks.h"
#include "table/disguise.h"
#include "table/key_search.h"
#include "table/keys.h"
#include "table/open_archive.h"

typedef struct WatchedIndex
{
	IndexAmRoutine routine; /* must be first */
	const IndexAmRoutine *original;
	bool holds_every_row;
} WatchedIndex;

typedef struct Fetch
{
	IndexFetchTableData base;
	IndexFetchTableData *heap;
	List *archived; /* of ItemPointer: what the index scan has yet to return before its own */
} Fetch;

/*
 * The latest new version that has its old one's keys.  No other row has that ctid in that command.
 */
static struct
{
	Oid table;
	ItemPointerData tid;
	FullTransactionId xid;
	CommandId command;
} keeper;

bool
holds_every_row(Relation index)
{
	if (index->rd_index->indisexclusion)
		return true;
	for (int i = 0; index->rd_index->indisunique && i < index->rd_index->indnkeyatts; i++)
		if (!can_search_by(index, i))
			return true;
	return false;
}

bool
has_whole_index(Relation relation)
{
	bool found = false;
	ListCell *cell;

	foreach(cell, RelationGetIndexList(relation))
	{
		Relation index = index_open(lfirst_oid(cell), AccessShareLock);

		found |= holds_every_row(index);
		index_close(index, NoLock);
	}
	return found;
}

static const WatchedIndex *
watched(Relation index)
{
	return (const WatchedIndex *) index->rd_indam;
}

static bool
is_visible(Relation relation, ItemPointer tid, Snapshot snapshot, TupleTableSlot *slot)
{
	ArchivedRow row;
	OpenArchive *archive = archive_use_row(relation, tid, &row);
	bool result = archive != NULL && row_is_visible(row, snapshot);

	if (result && slot != NULL)
		store_row(slot, read_row(archive, row), row);
	if (archive != NULL)
		archive_release(archive);
	return result;
}

static _Noreturn void
report_duplicate(Relation relation, Relation index, Datum *values, bool *nulls)
{
	char *key = BuildIndexValueDescription(index, values, nulls);

	ereport(ERROR, errcode(ERRCODE_UNIQUE_VIOLATION),
			errmsg("duplicate key value violates unique constraint \"%s\"",
				   RelationGetRelationName(index)),
			key != NULL ? errdetail("Key %s already exists.", key) : 0,
			errtableconstraint(relation, RelationGetRelationName(index)));
}

/* Unless it is to wait, a row that someone is deleting counts as being there. */
static bool
archive_has_key(Relation relation, Relation index, const Datum *values, const bool *nulls,
				bool waits)
{
	SearchKey key = {0};
	bool found = false;
	SnapshotData dirty;
	List *rows;
	ListCell *cell;

	for (int i = 0; i < IndexRelationGetNumberOfKeyAttributes(index); i++)
	{
		key.used |= 1U << i;
		key.nulls |= (uint32) nulls[i] << i;
		key.values[i] = values[i];
	}
	if (key.nulls != 0 && !index->rd_index->indnullsnotdistinct)
		return false;

	InitDirtySnapshot(dirty);
	rows = search_archive(relation, index, &key);
	foreach(cell, rows)
		while (!found && is_visible(relation, lfirst(cell), &dirty, NULL))
		{
			found = !waits || !TransactionIdIsValid(dirty.xmax);
			if (!found)
				XactLockTableWait(dirty.xmax, relation, lfirst(cell), XLTW_InsertIndex);
		}
	list_free_deep(rows);
	return found;
}

void
note_kept_keys(Relation relation, const ItemPointerData *tid)
{
	keeper.table = RelationGetRelid(relation);
	keeper.tid = *tid;
	keeper.xid = GetCurrentFullTransactionId();
	keeper.command = GetCurrentCommandId(false);
}

/*
 * If an index has made sure that the old version alone had its key, no archived row has it.  A
 * search would only find the row's own archived version, and that is the slowest kind of search.
 * PostgreSQL does not count the columns of a partial index, or of an expression, among the keys.
 */
static bool
has_kept_key(Relation index, ItemPointer tid)
{
	return keeper.table == index->rd_index->indrelid && ItemPointerEquals(&keeper.tid, tid) &&
		   FullTransactionIdEquals(keeper.xid, GetCurrentFullTransactionIdIfAny()) &&
		   keeper.command == GetCurrentCommandId(false) && index->rd_index->indisvalid &&
		   index->rd_index->indimmediate &&
		   heap_attisnull(index->rd_indextuple, Anum_pg_index_indexprs, NULL) &&
		   heap_attisnull(index->rd_indextuple, Anum_pg_index_indpred, NULL);
}

/*
 * As in a B-tree, there is no conflict if the new row itself is dead, as it may be during a build.
 */
static bool
insert_entry(Relation index, Datum *values, bool *nulls, ItemPointer tid, Relation relation,
			 IndexUniqueCheck check, bool is_unchanged, struct IndexInfo *info)
{
	ItemPointerData latest = *tid;
	bool was_disguised = lift_disguise(relation);
	bool is_unique;
	bool is_taken = check != UNIQUE_CHECK_NO && !watched(index)->holds_every_row &&
					has_archive(relation) && !has_kept_key(index, tid) &&
					archive_has_key(relation, index, values, nulls, check != UNIQUE_CHECK_PARTIAL);

	if (is_taken && check != UNIQUE_CHECK_PARTIAL &&
		table_index_fetch_tuple_check(relation, &latest, SnapshotSelf, NULL))
		report_duplicate(relation, index, values, nulls);

	/* To open the index for the second check then takes no lock, and reads no invalidations. */
	if (is_taken)
		LockRelationOid(RelationGetRelid(index), RowExclusiveLock);
	is_unique = watched(index)->original->aminsert(index, values, nulls, tid, relation, check,
												   is_unchanged, info);
	if (was_disguised)
		disguise(relation);
	return is_unique && !is_taken;
}

/* NULL unless the scan is looking for the rows that have some key now. */
static Fetch *
fetch_of(IndexScanDesc scan)
{
	return scan->xs_heapfetch != NULL && scan->xs_snapshot->snapshot_type == SNAPSHOT_DIRTY &&
				   !watched(scan->indexRelation)->holds_every_row && has_archive(scan->heapRelation)
			   ? (Fetch *) scan->xs_heapfetch
			   : NULL;
}

/*
 * We can search by every column of a unique index.  Any other index is used by a subscription
 * without a key, which compares whole rows anyway.
 */
static void
restart_index_scan(IndexScanDesc scan, ScanKey keys, int nkeys, ScanKey order, int norder)
{
	Relation index = scan->indexRelation;
	Fetch *fetch = fetch_of(scan);

	if (fetch != NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(fetch));
		SearchKey key = {0};

		for (ScanKey given = keys; given < keys + nkeys; given++)
			if (can_search_by(index, given->sk_attno - 1) &&
				!(given->sk_flags & ~(SK_ISNULL | SK_SEARCHNULL)))
			{
				key.used |= 1U << (given->sk_attno - 1);
				key.nulls |= (uint32) ((given->sk_flags & SK_ISNULL) != 0) << (given->sk_attno - 1);
				key.values[given->sk_attno - 1] = given->sk_argument;
			}
		list_free_deep(fetch->archived);
		fetch->archived = search_archive(scan->heapRelation, index, &key);
		MemoryContextSwitchTo(caller);
	}
	watched(index)->original->amrescan(scan, keys, nkeys, order, norder);
}

static bool
next_entry(IndexScanDesc scan, ScanDirection direction)
{
	Fetch *fetch = fetch_of(scan);

	if (fetch == NULL || fetch->archived == NIL)
		return watched(scan->indexRelation)->original->amgettuple(scan, direction);
	scan->xs_heaptid = *(ItemPointer) llast(fetch->archived);
	scan->xs_recheck = false;
	pfree(llast(fetch->archived));
	fetch->archived = list_delete_last(fetch->archived);
	return true;
}

static void
watch_index(Relation index)
{
	bool is_whole;
	WatchedIndex *copy;

	if (index->rd_indam->aminsert == insert_entry || index->rd_indam->amgettuple == NULL)
		return;
	is_whole = holds_every_row(index);
	copy = MemoryContextAlloc(index->rd_indexcxt, sizeof(WatchedIndex));
	*copy = (WatchedIndex){*index->rd_indam, index->rd_indam, is_whole};
	copy->routine.aminsert = insert_entry;
	copy->routine.amrescan = restart_index_scan;
	copy->routine.amgettuple = next_entry;
	index->rd_indam = &copy->routine;
}

/*
 * An index keeps its routine for as long as it is open, and nearly all who are about to use one
 * have it so.  The second check of a deferred key opens it just after this.  So we close none while
 * an invalidation can still come in.
 */
void
watch_indexes(Relation relation)
{
	List *indexes = RelationGetIndexList(relation);
	List *opened = NIL;
	ListCell *cell;

	foreach(cell, indexes)
	{
		Relation index = RelationIdGetRelation(lfirst_oid(cell));

		if (index == NULL)
			continue;
		opened = lappend(opened, index);
		watch_index(index);
	}
	foreach(cell, opened)
		RelationClose(lfirst(cell));
	list_free(opened);
	list_free(indexes);
}

static IndexFetchTableData *
begin_fetch(Relation relation)
{
	Fetch *fetch = palloc(sizeof(Fetch));

	*fetch = (Fetch){{relation}, heapam->index_fetch_begin(relation)};
	watch_indexes(relation);
	return &fetch->base;
}

static void
reset_fetch(IndexFetchTableData *fetch)
{
	heapam->index_fetch_reset(((Fetch *) fetch)->heap);
}

static void
end_fetch(IndexFetchTableData *fetch)
{
	heapam->index_fetch_end(((Fetch *) fetch)->heap);
	list_free_deep(((Fetch *) fetch)->archived);
	pfree(fetch);
}

static bool
fetch_row(IndexFetchTableData *fetch, ItemPointer tid, Snapshot snapshot, TupleTableSlot *slot,
		  bool *call_again, bool *all_dead)
{
	if (!is_archived(tid))
		return heapam->index_fetch_tuple(((Fetch *) fetch)->heap, tid, snapshot, slot, call_again,
										 all_dead);
	*call_again = false;
	if (all_dead != NULL)
		*all_dead = false;
	return (snapshot->snapshot_type == SNAPSHOT_DIRTY ||
			snapshot->snapshot_type == SNAPSHOT_SELF) &&
		   is_visible(fetch->rel, tid, snapshot, slot);
}

/* An index that wants room on a page asks which of some entries are dead.  VACUUM sees to ours. */
static TransactionId
find_dead_entries(Relation relation, TM_IndexDeleteOp *request)
{
	int kept = 0;

	for (int i = 0; i < request->ndeltids; i++)
		if (!is_archived(&request->deltids[i].tid))
			request->deltids[kept++] = request->deltids[i];
	request->ndeltids = kept;
	return kept > 0 ? heapam->index_delete_tuples(relation, request) : InvalidTransactionId;
}

void
set_key_callbacks(TableAmRoutine *routine)
{
	routine->index_fetch_begin = begin_fetch;
	routine->index_fetch_reset = reset_fetch;
	routine->index_fetch_end = end_fetch;
	routine->index_fetch_tuple = fetch_row;
	routine->index_delete_tuples = find_dead_entries;
}
