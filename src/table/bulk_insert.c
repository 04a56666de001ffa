/*
 * bulk_insert.c
 *	  Which INSERT, if any, may send its rows straight to files.
 *
 * The access method is given one row at a time, and cannot see what the statement will do with it.
 * So we look at the plan when the executor starts.
 */
#include "postgres.h"

#include "compat.h"

#include "tcop/pquery.h"
#include "utils/snapmgr.h"

#include "table/bulk_insert.h"

/* The INSERT whose rows may be loaded, for as long as its memory lasts. */
static struct
{
	MemoryContext memory;
	CommandId command;
} bulk_insert = {NULL, InvalidCommandId};

bool
is_bulk_insert(CommandId command)
{
	return bulk_insert.command == command;
}

static bool
may_be_bulk_insert(const PlannedStmt *statement)
{
	const ModifyTable *insert = (ModifyTable *) statement->planTree;

	return statement->commandType == CMD_INSERT && IsA(insert, ModifyTable) &&
		   !statement->hasReturning && !statement->hasModifyingCTE &&
		   insert->onConflictAction == ONCONFLICT_NONE &&
		   !(IsA(outerPlan(insert), Result) && outerPlan(outerPlan(insert)) == NULL);
}

static void
forget_bulk_insert(void *memory)
{
	if (bulk_insert.memory != memory)
		return;
	bulk_insert.memory = NULL;
	bulk_insert.command = InvalidCommandId;
}

static void
note_bulk_insert(CommandId command, MemoryContext memory)
{
	MemoryContextCallback *callback = MemoryContextAlloc(memory, sizeof(MemoryContextCallback));

	*callback = (MemoryContextCallback){forget_bulk_insert, memory};
	MemoryContextRegisterResetCallback(memory, callback);
	bulk_insert.memory = memory;
	bulk_insert.command = command;
}

void
notice_insert(const QueryDesc *query)
{
	if (bulk_insert.memory == NULL && may_be_bulk_insert(query->plannedstmt))
		note_bulk_insert(query->estate->es_output_cid, query->estate->es_query_cxt);
}

/*
 * An INSERT into a parent opens no partition until it has a row, so a session's first one is under
 * way when we are loaded.  With no error context, no function has come between it and us.
 */
void
notice_running_insert(void)
{
	if (ActivePortal != NULL && ActivePortal->status == PORTAL_ACTIVE &&
		error_context_stack == NULL && ActiveSnapshotSet() &&
		list_length(ActivePortal->stmts) == 1 && may_be_bulk_insert(linitial(ActivePortal->stmts)))
		note_bulk_insert(GetActiveSnapshot()->curcid, ActivePortal->portalContext);
}

void
end_bulk_insert(void)
{
	forget_bulk_insert(bulk_insert.memory);
}
