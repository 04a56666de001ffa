/*
 * successors.c
 *	  Locks the later versions of an archived row that has been updated.
 *
 * Those are hot, and each points to the next.  heapam follows such a chain only from a version that
 * the caller could see, which here is the archived one.  It takes over from the first hot version
 * for most purposes.  This file has the two for which that will not do.
 *
 * The chief one is a foreign key's check, which must not wait for an update that keeps the key.  It
 * locks versions that have yet to be committed, so we write its lock into their headers ourselves.
 * Their pages cannot be all-visible, since our snapshot does not see them.
 */
#include "postgres.h"

#include "compat.h"

#include "access/heapam.h"
#include "access/multixact.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "storage/procarray.h"
#include "utils/snapmgr.h"

#include "store/patch.h"
#include "table/successors.h"

/* A place in the chain. */
typedef struct Version
{
	HeapTupleData tuple;
	TransactionId maker;
	Buffer buffer;
} Version;

static bool
has_aborted(TransactionId xid)
{
	return !TransactionIdIsCurrentTransactionId(xid) && !TransactionIdIsInProgress(xid) &&
		   !TransactionIdDidCommit(xid);
}

/* Leaves its page locked, unless it has been rolled back. */
static bool
visit(Relation relation, Version *version)
{
	CHECK_FOR_INTERRUPTS();
	if (!heap_fetch(relation, SnapshotAny, &version->tuple, &version->buffer, false))
		return false;
	LockBuffer(version->buffer, BUFFER_LOCK_EXCLUSIVE);
	if (HeapTupleHeaderGetXmin(version->tuple.t_data) == version->maker &&
		!has_aborted(version->maker))
		return true;
	UnlockReleaseBuffer(version->buffer);
	return false;
}

/* Unlocks the page.  Returns false if there is no next version. */
static bool
move_on(Version *version)
{
	HeapTupleHeader header = version->tuple.t_data;
	bool has_next = !HeapTupleHeaderIsOnlyLocked(header) &&
					!HeapTupleHeaderIndicatesMovedPartitions(header) &&
					!ItemPointerEquals(&header->t_ctid, &version->tuple.t_self);

	if (has_next)
	{
		version->maker = HeapTupleHeaderGetUpdateXid(header);
		version->tuple.t_self = header->t_ctid;
	}
	UnlockReleaseBuffer(version->buffer);
	return has_next;
}

static MultiXactStatus
status_of_xmax(HeapTupleHeader header)
{
	bool takes_key = (header->t_infomask2 & HEAP_KEYS_UPDATED) != 0;

	if (!HEAP_XMAX_IS_LOCKED_ONLY(header->t_infomask))
		return takes_key ? MultiXactStatusUpdate : MultiXactStatusNoKeyUpdate;
	if (HEAP_XMAX_IS_EXCL_LOCKED(header->t_infomask))
		return takes_key ? MultiXactStatusForUpdate : MultiXactStatusForNoKeyUpdate;
	return HEAP_XMAX_IS_SHR_LOCKED(header->t_infomask) ? MultiXactStatusForShare
													   : MultiXactStatusForKeyShare;
}

/* Those whose lock or change still counts.  The array has room for one more. */
static MultiXactMember *
list_holders(HeapTupleHeader header, int *count)
{
	MultiXactMember only = {HeapTupleHeaderGetRawXmax(header), status_of_xmax(header)};
	MultiXactMember *all = &only;
	int total = !(header->t_infomask & HEAP_XMAX_INVALID);
	MultiXactMember *holders;

	if (total > 0 && (header->t_infomask & HEAP_XMAX_IS_MULTI))
		total = GetMultiXactIdMembers(only.xid, &all, false,
									  HEAP_XMAX_IS_LOCKED_ONLY(header->t_infomask));
	holders = palloc((Max(total, 0) + 1) * sizeof(MultiXactMember));
	*count = 0;
	for (int i = 0; i < total; i++)
		if (ISUPDATE_from_mxstatus(all[i].status) ? !has_aborted(all[i].xid)
												  : TransactionIdIsInProgress(all[i].xid))
			holders[(*count)++] = all[i];
	if (total > 0 && all != &only)
		pfree(all);
	return holders;
}

/* None of the holders takes the key. */
static void
join_holders(Relation relation, const Version *version, MultiXactMember *holders, int count)
{
	HeapTupleHeaderData header;
	Patch patch = edit_header(version->buffer, &version->tuple.t_self, &header);
	MultiXactStatus strongest = MultiXactStatusForKeyShare;
	RowLocks locks = {GetCurrentTransactionId()};

	for (int i = 0; i < count; i++)
		strongest = Max(strongest, holders[i].status);
	locks.bits = strongest == MultiXactStatusForKeyShare ? HEAP_XMAX_KEYSHR_LOCK
				 : strongest == MultiXactStatusForShare	 ? HEAP_XMAX_SHR_LOCK
														 : HEAP_XMAX_EXCL_LOCK;
	if (!ISUPDATE_from_mxstatus(strongest))
		locks.bits |= HEAP_XMAX_LOCK_ONLY;
	if (count > 0)
	{
		holders[count] = (MultiXactMember){locks.xmax, MultiXactStatusForKeyShare};
		locks.xmax = MultiXactIdCreateFromMembers(count + 1, holders);
		locks.bits |= HEAP_XMAX_IS_MULTI;
	}
	set_row_locks(&header, locks);
	header.t_infomask2 &= ~HEAP_KEYS_UPDATED;
	apply_patches(relation, &patch, 1);
}

/* Returns the transaction that keeps us from it, if there is one. */
static MultiXactMember
share_key(Relation relation, const Version *version)
{
	MultiXactMember rival = {InvalidTransactionId};
	bool is_held = false;
	int count;
	MultiXactMember *holders = list_holders(version->tuple.t_data, &count);

	for (int i = 0; i < count; i++)
		if (TransactionIdIsCurrentTransactionId(holders[i].xid))
			is_held = true;
		else if (holders[i].status == MultiXactStatusForUpdate ||
				 holders[i].status == MultiXactStatusUpdate)
			rival = holders[i];
	if (!is_held && !TransactionIdIsValid(rival.xid))
		join_holders(relation, version, holders, count);
	pfree(holders);
	return rival;
}

bool
share_key_of_successors(Relation relation, RowFate fate)
{
	Version version = {{.t_self = fate.successor}, fate.deleter};

	/* Neither may happen while a page is locked. */
	(void) GetCurrentTransactionId();
	MultiXactIdSetOldestMember();

	while (visit(relation, &version))
	{
		MultiXactMember rival = share_key(relation, &version);

		if (!TransactionIdIsValid(rival.xid))
		{
			if (!move_on(&version))
				break;
			continue;
		}
		UnlockReleaseBuffer(version.buffer);
		XactLockTableWait(rival.xid, relation, &version.tuple.t_self, XLTW_LockUpdated);
		if (ISUPDATE_from_mxstatus(rival.status) && TransactionIdDidCommit(rival.xid))
			return false;
	}
	return true;
}

/* The executor compares the command that has made the latest version with its own. */
TM_Result
explain_own_change(Relation relation, RowFate fate, TM_FailureData *failure)
{
	Version version = {{.t_self = fate.successor}, fate.deleter};
	bool is_alive = false;

	while (visit(relation, &version))
	{
		is_alive = HeapTupleSatisfiesVisibility(&version.tuple, SnapshotSelf, version.buffer);
		if (is_alive && TransactionIdIsCurrentTransactionId(version.maker))
			failure->cmax = HeapTupleHeaderGetCmin(version.tuple.t_data);
		if (!move_on(&version) || is_alive)
			break;
	}
	return is_alive ? TM_SelfModified : TM_Deleted;
}
