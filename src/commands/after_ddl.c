/*
 * after_ddl.c
 *	  The upkeep that follows some commands on stored tables.
 *
 * Maps stand in for an index on archived rows, so a new index may call for new maps.  And no
 * callback tells the access method that a table has left it, or that a materialized view has been
 * emptied.  Those need their offloaded files no more.
 */
#include "postgres.h"

#include "compat.h"

#include "catalog/namespace.h"
#include "catalog/pg_inherits.h"
#include "commands/event_trigger.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "catalog/archives.h"
#include "store/ledger.h"
#include "table/late_indexes.h"

SQL_FUNCTION(zoned_after_ddl);

/* A concurrent build has given up its lock by now. */
static void
follow_new_index(const RangeVar *name, bool is_concurrent)
{
	Oid top = RangeVarGetRelid(name, AccessShareLock, true);
	ListCell *cell;

	if (!OidIsValid(top) || !owns_relation(top))
		return;
	foreach(cell, name->inh && get_rel_relkind(top) == RELKIND_PARTITIONED_TABLE
					  ? find_all_inheritors(top, NoLock, NULL)
					  : list_make1_oid(top))
		if (is_archive_table(lfirst_oid(cell)))
			add_index_maps(lfirst_oid(cell), is_concurrent);
}

static bool
adds_key(const AlterTableCmd *command)
{
	const Constraint *constraint = (Constraint *) command->def;

	return command->subtype == AT_AddConstraint &&
		   (constraint->contype == CONSTR_PRIMARY || constraint->contype == CONSTR_UNIQUE);
}

static void
follow_alteration(const AlterTableStmt *statement)
{
	Oid table = RangeVarGetRelid(statement->relation, NoLock, true);
	ListCell *cell;

	foreach(cell, OidIsValid(table) ? statement->cmds : NIL)
	{
		const AlterTableCmd *command = lfirst_node(AlterTableCmd, cell);

		if (adds_key(command))
			follow_new_index(statement->relation, false);
		else if (command->subtype == AT_AttachPartition)
			follow_new_index(castNode(PartitionCmd, command->def)->name, false);
		else if (command->subtype == AT_SetAccessMethod && !is_archive_table(table))
			release_all_objects(table);
	}
}

Datum
zoned_after_ddl(PG_FUNCTION_ARGS)
{
	Node *statement;

	if (!CALLED_AS_EVENT_TRIGGER(fcinfo))
		elog(ERROR, "not fired by event trigger manager");
	statement = ((EventTriggerData *) fcinfo->context)->parsetree;

	/* CREATE INDEX CONCURRENTLY leaves none, and functions in an index may need one. */
	PushActiveSnapshot(GetTransactionSnapshot());
	if (IsA(statement, IndexStmt))
		follow_new_index(((IndexStmt *) statement)->relation,
						 ((IndexStmt *) statement)->concurrent);
	else if (IsA(statement, AlterTableStmt))
		follow_alteration((AlterTableStmt *) statement);
	else if (IsA(statement, RefreshMatViewStmt) && ((RefreshMatViewStmt *) statement)->skipData)
		release_all_objects(
			RangeVarGetRelid(((RefreshMatViewStmt *) statement)->relation, NoLock, false));
	PopActiveSnapshot();
	PG_RETURN_VOID();
}
