/*
 * row_changes.c
 *	  Fetches, locks, updates and deletes rows by their ctid.
 *
 * heapam does that for a hot row.  For an archived one we do what it would, with the items that
 * store/mark_items.c describes: lock the row's anchor, make sure that no one has deleted the row,
 * and insert a mark.  An updated row's new version is hot.  Whoever has waited for the update
 * follows the mark to it.  ghost.c and successors.c do the heap's part of that.
 */
#include "postgres.h"

#include "compat.h"

#include "access/heapam.h"
#include "access/xact.h"
#include "catalog/catalog.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "storage/predicate.h"
#include "storage/procarray.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "store/marking.h"
#include "store/storage_writer.h"
#include "table/callbacks.h"
#include "table/ghost.h"
#include "table/keys.h"
#include "table/open_archive.h"
#include "table/serializable.h"
#include "table/successors.h"
#include "table/table_scan.h"

/* A command that has deleted so many rows of a stretch gets a bulk mark for the rest. */
#define ROWS_BEFORE_BULK THRESHOLD("rows_before_bulk", 32)

/* What the latest command to delete from a stretch has done there. */
typedef struct BulkStretch
{
	uint64 start; /* the number of its first row; must be first */
	TransactionId xid;
	CommandId command;
	uint32 deleted;
	uint32 bulk_after; /* so many deleted rows */
	bool has_tidied;   /* see may_retry_in_bulk() */
	ItemPointerData touched;
	ItemPointerData mark; /* invalid until there is one */
} BulkStretch;

/* An attempt to lock an archived row. */
typedef struct Claim
{
	Relation relation;
	ArchivedRow row;
	CommandId command;
	LockTupleMode mode;
	LockWaitPolicy policy;

	RowFate fate;
	ItemPointerData touched;
	ItemPointerData anchor;
	bool is_time_to_fold;
	RowLocks earlier_locks; /* of the anchor, before ours */
} Claim;

static _Noreturn void
report_move(Relation relation)
{
	ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
			errmsg("could not serialize access due to concurrent update"),
			errdetail("A row of table \"%s\" was moved after it was read.",
					  RelationGetRelationName(relation)),
			errhint("Run the transaction again."));
}

static OpenArchive *
use_current_row(Relation relation, ItemPointer tid, ArchivedRow *row)
{
	OpenArchive *archive = archive_use_row(relation, tid, row);

	if (archive == NULL || row_has_moved(*row))
		report_move(relation);
	return archive;
}

/* Returns false if the policy is to skip the row. */
static bool
give_up_waiting(const Claim *claim)
{
	if (claim->policy == LockWaitError)
		ereport(ERROR, errcode(ERRCODE_LOCK_NOT_AVAILABLE),
				errmsg("could not obtain lock on row in relation \"%s\"",
					   RelationGetRelationName(claim->relation)));
	return false;
}

/* The lock on the ctid keeps the waiters in their order. */
static bool
wait_for_deleter(const Claim *claim)
{
	ItemPointerData tid = tid_of(claim->row);

	if (claim->policy != LockWaitBlock)
		return has_ended(claim->fate.deleter) || give_up_waiting(claim);
	LockTuple(claim->relation, &tid, ExclusiveLock);
	XactLockTableWait(claim->fate.deleter, claim->relation, &tid, XLTW_Lock);
	UnlockTuple(claim->relation, &tid, ExclusiveLock);
	return true;
}

static RowLocks
read_locks(const Claim *claim)
{
	Relation toast = storage_open(claim->row.file->storage, RowExclusiveLock);
	HeapTupleData tuple = {.t_self = claim->anchor};
	RowLocks locks = {InvalidTransactionId};
	Buffer buffer;

	if (heap_fetch(toast, SnapshotAny, &tuple, &buffer, false))
	{
		LockBuffer(buffer, BUFFER_LOCK_SHARE);
		if (!(tuple.t_data->t_infomask & HEAP_XMAX_INVALID))
			locks = (RowLocks){HeapTupleHeaderGetRawXmax(tuple.t_data),
							   tuple.t_data->t_infomask & HEAP_XMAX_BITS};
		UnlockReleaseBuffer(buffer);
	}
	table_close(toast, NoLock);
	return locks;
}

/* heapam's error for NOWAIT would name the TOAST relation. */
static TM_Result
lock_anchor(Claim *claim)
{
	Relation toast = storage_open(claim->row.file->storage, RowExclusiveLock);
	HeapTupleData tuple = {.t_self = claim->anchor = find_anchor(claim->row)};
	TM_FailureData failure;
	TM_Result result;
	Buffer buffer;

	claim->earlier_locks = read_locks(claim);
	result = heap_lock_tuple(toast, &tuple, claim->command, claim->mode,
							 claim->policy == LockWaitBlock ? LockWaitBlock : LockWaitSkip, false,
							 &buffer, &failure);
	ReleaseBuffer(buffer);
	table_close(toast, NoLock);
	return result;
}

static TM_Result
explain_fate(Claim *claim, TM_FailureData *failure)
{
	/* The deleter may have named the successor since we looked. */
	claim->fate = row_fate(claim->row);
	failure->xmax = claim->fate.deleter;
	failure->cmax = InvalidCommandId;
	failure->ctid =
		ItemPointerIsValid(&claim->fate.successor) ? claim->fate.successor : tid_of(claim->row);
	if (!TransactionIdIsCurrentTransactionId(claim->fate.deleter))
		return ItemPointerIsValid(&claim->fate.successor) ? TM_Updated : TM_Deleted;
	failure->cmax = claim->fate.command;
	return claim->fate.command >= claim->command ? TM_SelfModified : TM_Invisible;
}

/*
 * Returns TM_Ok with the row locked, or else what heapam would.  We look for a mark before we lock,
 * since a bulk mark comes without a lock, and again afterwards.  KEY SHARE does not conflict with
 * an update that keeps the key, but must lock its result too.
 */
static TM_Result
claim_row(Claim *claim, TM_FailureData *failure)
{
	bool is_locked = false;
	bool was_untouched;

	claim->touched = touch_row(claim->row, &was_untouched, &claim->is_time_to_fold);
	for (;; was_untouched = false)
	{
		RowFate fate = claim->fate = was_untouched ? (RowFate){0} : touched_row_fate(claim->row);
		bool is_unmarked = !TransactionIdIsValid(fate.deleter);

		CHECK_FOR_INTERRUPTS();
		if (!is_unmarked && (!TransactionIdIsNormal(fate.deleter) ||
							 TransactionIdIsCurrentTransactionId(fate.deleter)))
			return explain_fate(claim, failure);

		if (!is_unmarked && !(claim->mode == LockTupleKeyShare && fate.keeps_key))
		{
			if (TransactionIdIsInProgress(fate.deleter) && !wait_for_deleter(claim))
				return TM_WouldBlock;
			if (TransactionIdDidCommit(fate.deleter) && !TransactionIdIsInProgress(fate.deleter))
				return explain_fate(claim, failure);
		}
		else if (!is_locked)
		{
			TM_Result result = lock_anchor(claim);

			if (result == TM_WouldBlock && !give_up_waiting(claim))
				return TM_WouldBlock;
			is_locked = result == TM_Ok;
		}
		else if (is_unmarked)
			return TM_Ok;
		else if (ItemPointerIsValid(&fate.successor))
			return share_key_of_successors(claim->relation, fate) ? TM_Ok
																  : explain_fate(claim, failure);
		else
			wait_for_successor(claim->row);
	}
}

/* A foreign key's action must not change a row that its transaction's snapshot cannot see. */
static TM_Result
claim_for_change(Claim *claim, Snapshot crosscheck, TM_FailureData *failure)
{
	TM_Result result = claim_row(claim, failure);

	if (result == TM_Invisible)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("attempted to change invisible tuple"));
	if (result == TM_Ok && crosscheck != InvalidSnapshot && !row_is_visible(claim->row, crosscheck))
		report_move(claim->relation);
	return result == TM_WouldBlock ? TM_BeingModified : result;
}

/*
 * Those who wait for the anchor then get no lock on it, which would make others wait for them.  An
 * update that keeps the key must leave it to the holders of KEY SHARE locks.
 */
static void
finish_change(const Claim *claim)
{
	ItemPointerData anchor = claim->anchor;

	if (claim->mode == LockTupleExclusive)
		(void) storage_delete(claim->row.file->storage, &anchor, claim->command, true);
	if (claim->is_time_to_fold)
		fold_marks(claim->row.file, claim->row.row / STRETCH_ROWS, true);
}

static void
note_change(Relation relation, ItemPointer tid)
{
	CheckForSerializableConflictIn(relation, tid, ItemPointerGetBlockNumber(tid));
}

/* A heap's new version has no xmax unless the old one was locked before the update. */
static RowLocks
locks_to_hand_on(const Claim *claim)
{
	RowLocks locks = read_locks(claim);
	bool was_ours = !(claim->earlier_locks.bits & HEAP_XMAX_IS_MULTI) &&
					TransactionIdIsCurrentTransactionId(claim->earlier_locks.xmax);

	return was_ours || (locks.bits & HEAP_XMAX_IS_MULTI) ? locks : (RowLocks){0};
}

static void
note_new_version(Relation relation, TupleTableSlot *slot, LockTupleMode mode)
{
	check_hot_ctid(relation, &slot->tts_tid);
	if (mode == LockTupleNoKeyExclusive)
		note_kept_keys(relation, &slot->tts_tid);
}

/*
 * The mark comes before the locks are copied.  So whoever locks the anchor too late for that finds
 * the mark, and follows it.
 */
static TM_Result
update_row(Relation relation, ItemPointer tid, TupleTableSlot *slot, CommandId command,
		   Snapshot snapshot, Snapshot crosscheck, bool wait, TM_FailureData *failure,
		   LockTupleMode *mode, IndexUpdates *indexes)
{
	Claim claim = {relation, .command = command, .policy = wait ? LockWaitBlock : LockWaitSkip};
	OpenArchive *archive;
	TupleTableSlot *old;
	TM_Result result;

	watch_indexes(relation);
	if (!is_archived(tid))
	{
		result = heapam->tuple_update(relation, tid, slot, command, snapshot, crosscheck, wait,
									  failure, mode, indexes);
		if (result == TM_Ok)
			note_new_version(relation, slot, *mode);
		return result;
	}

	archive = use_current_row(relation, tid, &claim.row);
	old = read_row(archive, claim.row);
	*mode = claim.mode =
		changes_key(relation, old, slot) ? LockTupleExclusive : LockTupleNoKeyExclusive;
	*indexes = UPDATE_NO_INDEX;
	if ((result = claim_for_change(&claim, crosscheck, failure)) == TM_Ok)
	{
		RowFate fate = {.keeps_key = claim.mode != LockTupleExclusive};
		ItemPointerData mark = insert_update_mark(claim.row, command, fate);

		note_change(relation, tid);
		update_ghost(relation, old, locks_to_hand_on(&claim), slot, command);
		note_new_version(relation, slot, claim.mode);
		fate.successor = slot->tts_tid;
		set_successor(claim.row, &mark, fate);
		finish_change(&claim);
		*indexes = UPDATE_ALL_INDEXES;
	}
	archive_release(archive);
	return result;
}

static bool
is_of_command(const BulkStretch *stretch, CommandId command)
{
	return stretch->xid == GetCurrentTransactionId() && stretch->command == command;
}

/* A command that has deleted many rows of the stretch before is likely to go on so. */
static uint32
rows_before_bulk(OpenArchive *archive, uint64 start, CommandId command)
{
	const BulkStretch *before =
		hash_search(archive->stretches, &(uint64){start - STRETCH_ROWS}, HASH_FIND, NULL);

	return before != NULL && is_of_command(before, command) && before->deleted >= ROWS_BEFORE_BULK
			   ? 1
			   : ROWS_BEFORE_BULK;
}

static BulkStretch *
bulk_stretch_of(OpenArchive *archive, ArchivedRow row, CommandId command)
{
	uint64 start = row.file->first_row + row.row / STRETCH_ROWS * STRETCH_ROWS;
	BulkStretch *stretch;
	bool found;

	if (archive->stretches == NULL)
		archive->stretches = hash_create("zoned deleted stretches", 8,
										 &(HASHCTL){.keysize = sizeof(uint64),
													.entrysize = sizeof(BulkStretch),
													.hcxt = archive->memory},
										 HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	stretch = hash_search(archive->stretches, &start, HASH_ENTER, &found);
	if (!found || !is_of_command(stretch, command))
		*stretch = (BulkStretch){start, GetCurrentTransactionId(), command,
								 .bulk_after = rows_before_bulk(archive, start, command)};
	return stretch;
}

/*
 * Rows that a rolled-back DELETE has touched would each need an anchor.  We can undo that only if
 * nobody else is about to lock a row, and try once for each stretch.
 */
static bool
may_retry_in_bulk(const Claim *claim, BulkStretch *stretch)
{
	bool is_alone = !stretch->has_tidied && ConditionalLockRelation(claim->relation, ExclusiveLock);

	stretch->has_tidied = true;
	if (!is_alone)
		return false;
	forget_stale_touches(claim->row.file, claim->row.row / STRETCH_ROWS);
	UnlockRelation(claim->relation, ExclusiveLock);
	return true;
}

static bool
add_to_bulk_mark(const Claim *claim, BulkStretch *stretch)
{
	do
	{
		if (mark_untouched_row(claim->row, &stretch->touched, &stretch->mark))
			return true;
	} while (may_retry_in_bulk(claim, stretch));
	return false;
}

static TM_Result
mark_deleted(OpenArchive *archive, Claim *claim, Snapshot crosscheck, TM_FailureData *failure,
			 bool changes_partition)
{
	BulkStretch *stretch = bulk_stretch_of(archive, claim->row, claim->command);
	bool may_be_bulk = !changes_partition && crosscheck == InvalidSnapshot;
	RowFate fate = {0};
	TM_Result result;

	stretch->deleted++;
	if (may_be_bulk && ItemPointerIsValid(&stretch->mark) && add_to_bulk_mark(claim, stretch))
		return TM_Ok;
	if ((result = claim_for_change(claim, crosscheck, failure)) != TM_Ok)
		return result;

	if (changes_partition)
		ItemPointerSetMovedPartitions(&fate.successor);
	if (may_be_bulk && !ItemPointerIsValid(&stretch->mark) &&
		stretch->deleted >= stretch->bulk_after)
	{
		stretch->touched = claim->touched;
		stretch->mark = insert_bulk_mark(claim->row, claim->command);
	}
	else
		(void) insert_row_mark(claim->row, claim->command, fate);
	finish_change(claim);
	return TM_Ok;
}

static TM_Result
delete_row(Relation relation, ItemPointer tid, CommandId command, Snapshot snapshot,
		   Snapshot crosscheck, bool wait, TM_FailureData *failure, bool changes_partition)
{
	Claim claim = {relation, .command = command, .mode = LockTupleExclusive,
				   .policy = wait ? LockWaitBlock : LockWaitSkip};
	OpenArchive *archive;
	TM_Result result;

	if (!is_archived(tid))
		return heapam->tuple_delete(relation, tid, command, snapshot, crosscheck, wait, failure,
									changes_partition);

	archive = use_current_row(relation, tid, &claim.row);
	result = mark_deleted(archive, &claim, crosscheck, failure, changes_partition);
	if (result == TM_Ok)
		note_change(relation, tid);
	if (result == TM_Ok && RelationIsLogicallyLogged(relation))
		delete_ghost(relation, read_row(archive, claim.row));
	else if (result == TM_Ok)
		pgstat_count_heap_delete(relation);
	archive_release(archive);
	return result;
}

static TM_Result
lock_row(Relation relation, ItemPointer tid, Snapshot snapshot, TupleTableSlot *slot,
		 CommandId command, LockTupleMode mode, LockWaitPolicy policy, uint8 flags,
		 TM_FailureData *failure)
{
	Claim claim = {relation, .command = command, .mode = mode, .policy = policy};
	OpenArchive *archive;
	TM_Result result;

	/* A subscription without a key copies the slot, which loses the ctid of a row not in a page. */
	if (!ItemPointerIsValid(tid) && !TTS_EMPTY(slot))
		*tid = ExecFetchSlotHeapTuple(slot, false, NULL)->t_self;
	if (!is_archived(tid))
		return heapam->tuple_lock(relation, tid, snapshot, slot, command, mode, policy, flags,
								  failure);

	archive = use_current_row(relation, tid, &claim.row);
	failure->traversed = false;
	result = claim_row(&claim, failure);
	store_row(slot, read_row(archive, claim.row), claim.row);
	archive_release(archive);
	if (result != TM_Updated || !(flags & TUPLE_LOCK_FLAG_FIND_LAST_VERSION))
		return result;

	if (ItemPointerIndicatesMovedPartitions(&claim.fate.successor))
		ereport(
			ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
			errmsg(
				"tuple to be locked was already moved to another partition due to concurrent update"));
	*tid = claim.fate.successor;
	result =
		heapam->tuple_lock(relation, tid, snapshot, slot, command, mode, policy, flags, failure);
	failure->traversed = true;
	return result == TM_SelfModified ? explain_own_change(relation, claim.fate, failure) : result;
}

static bool
fetch_row(Relation relation, ItemPointer tid, Snapshot snapshot, TupleTableSlot *slot)
{
	OpenArchive *archive;
	ArchivedRow row;
	bool is_visible;

	if (!is_archived(tid))
	{
		is_visible = heapam->tuple_fetch_row_version(relation, tid, snapshot, slot);
		note_moves(relation, snapshot);
		return is_visible;
	}
	if ((archive = archive_use_row(relation, tid, &row)) == NULL)
		return false;
	if ((is_visible = row_is_visible(row, snapshot)))
	{
		(void) note_row_read(relation, row, snapshot);
		note_moves(relation, snapshot);
		store_row(slot, read_row(archive, row), row);
	}
	archive_release(archive);
	return is_visible;
}

static bool
satisfies_snapshot(Relation relation, TupleTableSlot *slot, Snapshot snapshot)
{
	OpenArchive *archive;
	ArchivedRow row;
	bool is_visible;

	if (!is_archived(&slot->tts_tid))
		return heapam->tuple_satisfies_snapshot(relation, slot, snapshot);
	archive = use_current_row(relation, &slot->tts_tid, &row);
	is_visible = row_is_visible(row, snapshot);
	archive_release(archive);
	return is_visible;
}

/* Archiving deletes a hot row as if it had gone to another partition. */
static void
refuse_if_moved(Relation relation, ItemPointer tid, Snapshot snapshot)
{
	HeapTupleData tuple = {.t_self = *tid};
	bool has_moved;
	Buffer buffer;

	if (!heap_fetch(relation, SnapshotAny, &tuple, &buffer, false))
		return;
	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	has_moved = HeapTupleHeaderIndicatesMovedPartitions(tuple.t_data) &&
				!HeapTupleSatisfiesVisibility(&tuple, snapshot, buffer) &&
				!TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetUpdateXid(tuple.t_data));
	UnlockReleaseBuffer(buffer);
	if (has_moved)
		report_move(relation);
}

/* For WHERE CURRENT OF.  A cursor that has not locked its row does not keep it from moving. */
static void
find_latest_version(TableScanDesc scan, ItemPointer tid)
{
	if (is_archived(tid))
	{
		ArchivedRow row;
		OpenArchive *archive = use_current_row(scan->rs_rd, tid, &row);
		RowFate fate = row_is_visible(row, scan->rs_snapshot) ? (RowFate){0} : row_fate(row);

		archive_release(archive);
		if (!ItemPointerIsValid(&fate.successor) || is_archived(&fate.successor) ||
			!heapam->tuple_tid_valid(as_table_scan(scan)->heap, &fate.successor))
			return;
		*tid = fate.successor;
	}
	heapam->tuple_get_latest_tid(as_table_scan(scan)->heap, tid);
	refuse_if_moved(scan->rs_rd, tid, scan->rs_snapshot);
}

void
set_row_callbacks(TableAmRoutine *routine)
{
	routine->tuple_fetch_row_version = fetch_row;
	routine->tuple_satisfies_snapshot = satisfies_snapshot;
	routine->tuple_get_latest_tid = find_latest_version;
	routine->tuple_lock = lock_row;
	routine->tuple_update = update_row;
	routine->tuple_delete = delete_row;
}
