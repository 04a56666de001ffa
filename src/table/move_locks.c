/*
 * move_locks.c
 *	  Takes the locks that a move needs for its last step, without harm to others.
 *
 * Whoever queues for a strong lock holds up all who come after.  So we queue only briefly.  If that
 * is not enough, we step aside until those who were in our way have ended, and then try again.
 *
 * We must not make anyone the victim of a deadlock either.  While we wait for our first lock,
 * PostgreSQL can let others go ahead of us instead.  Once we hold that, we give up before they
 * would look for a deadlock.  So for several partitions we first lock their parent, which leaves
 * only those who name a partition to be waited for.
 */
#include "postgres.h"

#include "compat.h"

#include "catalog/partition.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "storage/latch.h"
#include "storage/lmgr.h"
#include "storage/proc.h"
#include "storage/procarray.h"
#include "storage/sinvaladt.h"
#include "utils/array.h"
#include "utils/fmgrprotos.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "expr/attempt.h"
#include "table/moves.h"

#define POLL_MS 20

/* With the moment that a batch holds its lock, this keeps a writer's wait below a second. */
#define MOST_PATIENCE_MS 400

/* Where long transactions overlap, a brief wait is never enough.  So many attempts show that. */
#define BRIEF_ATTEMPTS 4

#define OPTIONAL_MOVE_MS 3000
#define WHEN_FREE_MS 200

typedef struct Locking
{
	List *tables;
	List *modes;
	bool begins_with_parent; /* which is only held until we have the others */
	TimestampTz deadline;	 /* by lock_timeout */
	int first_patience_ms;
	int taken; /* in the latest attempt */
} Locking;

static int
short_patience_ms(void)
{
	return Min(Max(DeadlockTimeout / 2, 1), MOST_PATIENCE_MS);
}

static TimestampTz
time_after(int ms)
{
	return TimestampTzPlusMilliseconds(GetCurrentTimestamp(), ms);
}

static void
take_locks(void *arg)
{
	Locking *locking = arg;
	TimestampTz limit = time_after(locking->first_patience_ms);
	int settings = NewGUCNestLevel();

	for (locking->taken = 0; locking->taken < list_length(locking->tables); locking->taken++)
	{
		long left =
			TimestampDifferenceMilliseconds(GetCurrentTimestamp(), Min(limit, locking->deadline));

		(void) set_config_option("lock_timeout", psprintf("%ld", Max(left, 1)), PGC_USERSET,
								 PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
		LockRelationOid(list_nth_oid(locking->tables, locking->taken),
						list_nth_int(locking->modes, locking->taken));
		if (locking->taken == 0)
			limit = time_after(short_patience_ms());
	}
	if (locking->begins_with_parent)
		UnlockRelationOid(linitial_oid(locking->tables), linitial_int(locking->modes));
	AtEOXact_GUC(true, settings);
}

/* Also through others, who wait in their turn. */
static bool
is_waiting_for_us(int pid)
{
	List *pids = list_make1_int(pid);
	ListCell *cell;

	foreach(cell, pids)
	{
		ArrayType *blockers = DatumGetArrayTypeP(
			DirectFunctionCall1(pg_blocking_pids, Int32GetDatum(lfirst_int(cell))));

		for (int i = 0; i < ArrayGetNItems(ARR_NDIM(blockers), ARR_DIMS(blockers)); i++)
			pids = list_append_unique_int(pids, ((int32 *) ARR_DATA_PTR(blockers))[i]);
	}
	return list_member_int(pids, MyProcPid);
}

/* PostgreSQL does not know that we wait for them, so we look for a deadlock ourselves. */
static bool
any_is_running(const VirtualTransactionId *holders, Oid table)
{
	bool found = false;

	for (; VirtualTransactionIdIsValid(*holders); holders++)
	{
		const PGPROC *process = process_of(*holders);

		if (VirtualXactLock(*holders, false))
			continue;
		found = true;
		if (process != NULL && process->waitLock != NULL && is_waiting_for_us(process->pid))
			ereport(ERROR, errcode(ERRCODE_T_R_DEADLOCK_DETECTED),
					errmsg("could not lock table \"%s\" to move its rows", get_rel_name(table)),
					errdetail("Process %d uses the table, and is waiting for this transaction.",
							  process->pid),
					errhint("Run the transaction again."));
	}
	return found;
}

static void
pause_until(TimestampTz deadline, int most_ms)
{
	if (GetCurrentTimestamp() >= deadline)
		ereport(ERROR, errcode(ERRCODE_LOCK_NOT_AVAILABLE),
				errmsg("canceling statement due to lock timeout"));
	(void) WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, most_ms,
					 PG_WAIT_EXTENSION);
	ResetLatch(MyLatch);
	CHECK_FOR_INTERRUPTS();
}

static void
step_aside(const Locking *locking)
{
	Oid table = list_nth_oid(locking->tables, locking->taken);
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "zoned lock wait", ALLOCSET_SMALL_SIZES);
	VirtualTransactionId *holders;
	MemoryContext caller;
	LOCKTAG tag;

	SET_LOCKTAG_RELATION(tag, MyDatabaseId, table);
	holders = GetLockConflicts(&tag, list_nth_int(locking->modes, locking->taken), NULL);
	caller = MemoryContextSwitchTo(memory);
	do
	{
		pause_until(locking->deadline, POLL_MS);
		MemoryContextReset(memory);
	} while (any_is_running(holders, table));
	MemoryContextDelete(MemoryContextSwitchTo(caller));
	pfree(holders);
}

/* Returns the lowest table that has them all at or below it, or InvalidOid. */
static Oid
common_ancestor(List *tables)
{
	List *common = NIL;
	ListCell *cell;

	foreach(cell, tables)
	{
		List *line = lcons_oid(lfirst_oid(cell), get_partition_ancestors(lfirst_oid(cell)));

		common = foreach_current_index(cell) == 0
					 ? line
					 : list_difference_oid(common, list_difference_oid(common, line));
	}
	return common != NIL ? linitial_oid(common) : InvalidOid;
}

void
lock_politely(List *tables, List *modes, Urgency urgency)
{
	Locking locking = {.deadline = LockTimeout > 0 ? time_after(LockTimeout) : DT_NOEND,
					   .first_patience_ms = short_patience_ms()};
	LOCKMODE strongest = NoLock;
	Oid parent;
	ListCell *table;
	ListCell *mode;

	forboth(table, tables, mode, modes)
		if (lfirst_int(mode) > ShareUpdateExclusiveLock)
		{
			locking.tables = lappend_oid(locking.tables, lfirst_oid(table));
			locking.modes = lappend_int(locking.modes, lfirst_int(mode));
			strongest = Max(strongest, lfirst_int(mode));
		}
	parent = list_length(locking.tables) > 1 ? common_ancestor(locking.tables) : InvalidOid;
	if ((locking.begins_with_parent = OidIsValid(parent)))
	{
		locking.tables = lcons_oid(parent, locking.tables);
		locking.modes = lcons_int(strongest, locking.modes);
	}

	if (urgency == OPTIONAL_MOVE)
		locking.deadline = Min(locking.deadline, time_after(OPTIONAL_MOVE_MS));
	for (int attempts = 1; !attempt_to_lock(take_locks, &locking); attempts++)
	{
		step_aside(&locking);
		if (urgency == REQUESTED_MOVE && attempts >= BRIEF_ATTEMPTS)
			locking.first_patience_ms = 2 * Min(locking.first_patience_ms, PG_INT32_MAX / 2);
	}
}

/* If we queued, a reader that went on to write would be made the victim of a deadlock at once. */
void
lock_when_free(Oid table)
{
	TimestampTz deadline = time_after(WHEN_FREE_MS);

	while (!ConditionalLockRelationOid(table, AccessExclusiveLock))
		pause_until(deadline, 1);
}
