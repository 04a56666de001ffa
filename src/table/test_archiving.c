/*
 * test_archiving.c
 *	  The setting zoned_test.archive_each_statement, which only a build with CHECKS=1 has.
 *
 * With it, each statement of a client ends by archiving the zoned tables that its transaction has
 * locked for writing.  So scripts that were written for heaps, such as PostgreSQL's own tests, find
 * nearly all of their rows in files.
 */
#include "postgres.h"

#include "compat.h"

#include "table/test_archiving.h"

#ifdef ZONED_CHECKS

#include "access/table.h"
#include "access/xact.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "tcop/pquery.h"
#include "tcop/tcopprot.h"
#include "tcop/utility.h"
#include "utils/guc.h"
#include "utils/snapmgr.h"

#include "catalog/archives.h"
#include "table/archiving.h"
#include "table/callbacks.h"
#include "table/moves.h"
#include "write/archive_writer.h"

static bool archives_each_statement;

static ExecutorEnd_hook_type next_end_hook;
static ProcessUtility_hook_type next_utility_hook;

static List *
written_tables(void)
{
	const LockData *all = GetLockStatusData();
	List *tables = NIL;

	for (const LockInstanceData *lock = all->locks; lock < all->locks + all->nelements; lock++)
		if (lock->pid == MyProcPid && lock->locktag.locktag_type == LOCKTAG_RELATION &&
			(lock->holdMask & (LOCKBIT_ON(RowExclusiveLock) | LOCKBIT_ON(AccessExclusiveLock))) &&
			is_archive_table(lock->locktag.locktag_field2))
			tables = list_append_unique_oid(tables, lock->locktag.locktag_field2);
	list_sort(tables, list_oid_cmp);
	return tables;
}

static bool
has_hot_rows(Relation relation)
{
	TableScanDesc scan =
		heapam->scan_begin(relation, GetActiveSnapshot(), 0, NULL, NULL, SO_TYPE_SEQSCAN);
	TupleTableSlot *slot = table_slot_create(relation, NULL);
	bool found = heapam->scan_getnextslot(scan, ForwardScanDirection, slot);

	ExecDropSingleTupleTableSlot(slot);
	heapam->scan_end(scan);
	return found;
}

/* We pass over a table that zoned_archive() would refuse. */
static bool
should_archive(Oid table)
{
	Relation relation = table_open(table, ShareUpdateExclusiveLock);
	bool result = relation->rd_refcnt == 1 && !has_pending_triggers(relation) &&
				  !RELATION_IS_OTHER_TEMP(relation) && !RelationIsUsedAsCatalogTable(relation) &&
				  files_can_hold(RelationGetDescr(relation)) && has_hot_rows(relation);

	table_close(relation, result ? NoLock : ShareUpdateExclusiveLock);
	return result;
}

static void
archive_written_tables(void)
{
	int settings;
	ListCell *cell;

	if (!archives_each_statement || !IsTransactionState() ||
		!TransactionIdIsValid(GetTopTransactionIdIfAny()) || XactReadOnly ||
		IsolationUsesXactSnapshot())
		return;
	settings = NewGUCNestLevel();
	(void) set_config_option("client_min_messages", "warning", PGC_USERSET, PGC_S_SESSION,
							 GUC_ACTION_SAVE, true, 0, false);
	CommandCounterIncrement();
	foreach(cell, written_tables())
	{
		PushActiveSnapshot(GetTransactionSnapshot());
		if (should_archive(lfirst_oid(cell)))
			(void) archive_tables(list_make1_oid(lfirst_oid(cell)), NULL, REQUESTED_MOVE);
		PopActiveSnapshot();
	}
	AtEOXact_GUC(true, settings);
}

/* Rules make several of one statement.  A SELECT ends when its portal is no longer active. */
static bool
ends_clients_statement(const PlannedStmt *statement, const char *text)
{
	return text == debug_query_string && !IsInParallelMode() &&
		   (ActivePortal == NULL || llast(ActivePortal->stmts) == statement);
}

static void
end_query(QueryDesc *query)
{
	(next_end_hook != NULL ? next_end_hook : standard_ExecutorEnd)(query);
	if (ends_clients_statement(query->plannedstmt, query->sourceText))
		archive_written_tables();
}

static void
run_utility(PlannedStmt *statement, const char *text, bool is_read_only,
			ProcessUtilityContext context, ParamListInfo parameters, QueryEnvironment *environment,
			DestReceiver *receiver, QueryCompletion *completion)
{
	bool is_last =
		!IsA(statement->utilityStmt, TransactionStmt) && ends_clients_statement(statement, text);

	(next_utility_hook != NULL ? next_utility_hook : standard_ProcessUtility)(
		statement, text, is_read_only, context, parameters, environment, receiver, completion);
	if (is_last)
		archive_written_tables();
}

#endif

void
test_archiving_init(void)
{
#ifdef ZONED_CHECKS
	DefineCustomBoolVariable(
		"zoned_test.archive_each_statement", "Archives the rows that each statement writes.", NULL,
		&archives_each_statement, false, PGC_SUSET, GUC_NO_SHOW_ALL, NULL, NULL, NULL);
	next_end_hook = ExecutorEnd_hook;
	ExecutorEnd_hook = end_query;
	next_utility_hook = ProcessUtility_hook;
	ProcessUtility_hook = run_utility;
#endif
}
