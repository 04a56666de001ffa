/*
 * modify.c
 *	  The executor's callbacks for a statement that changes a table.
 *
 * INSERT is passed on to insert.c, and every other change is refused.
 */
#include "postgres.h"

#include "compat.h"

#include "parser/parsetree.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "fdw/callbacks.h"

static _Noreturn void
refuse_change(const char *message, Oid table)
{
	ereport(
		ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
		errmsg("cannot %s zoned table \"%s\"", message, get_rel_name(table)),
		errdetail("Zoned files never change."),
		errhint(
			"Write the rows to keep with zoned_write(..., overwrite => true), or remove whole files. On a partitioned parent, add a condition that excludes this partition."));
}

static List *
plan_modify(PlannerInfo *root, ModifyTable *plan, Index target, int subplan)
{
	if (plan->operation != CMD_INSERT)
		refuse_change(plan->operation == CMD_DELETE ? "delete from" : "update",
					  planner_rt_fetch(target, root)->relid);
	return NIL;
}

static void
truncate_tables(List *relations, DropBehavior behavior, bool restart_sequences)
{
	refuse_change("truncate", RelationGetRelid((Relation) linitial(relations)));
}

static void
begin_modify(ModifyTableState *node, ResultRelInfo *target, List *private, int subplan, int flags)
{
	target->ri_FdwRoutine->BeginForeignInsert(node, target);
}

static void
end_modify(EState *estate, ResultRelInfo *target)
{
	target->ri_FdwRoutine->EndForeignInsert(estate, target);
}

void
set_modify_callbacks(FdwRoutine *routine)
{
	routine->PlanForeignModify = plan_modify;
	routine->BeginForeignModify = begin_modify;
	routine->EndForeignModify = end_modify;
	routine->ExecForeignTruncate = truncate_tables;
}
