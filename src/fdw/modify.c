/*
 * modify.c
 *	  The executor's callbacks for INSERT, COPY, UPDATE, DELETE and TRUNCATE.
 *
 * The work is done in src/change.  A row to be changed comes back from the scan by its ctid.  That
 * means the same row to us as to the scan, because both list the table's files under one snapshot.
 *
 * A file table takes only INSERT and COPY, and only if it is a writable directory.  An UPDATE or a
 * DELETE of its parent fails only when it comes to one of its rows.
 */
#include "postgres.h"

#include "compat.h"

#include "access/sysattr.h"
#include "access/xact.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "optimizer/appendinfo.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "change/guards.h"
#include "change/modification.h"
#include "fdw/callbacks.h"
#include "fdw/row_id.h"
#include "store/ledger.h"

/* When rows are routed to many partitions, their writers may together grow by this much. */
#define ROUTED_BYTES (128 << 20)

/* A result relation's ri_FdwState. */
typedef struct Target
{
	Modification *modification;
	ModifyTableState *statement; /* COPY makes up one that has no plan */
	AttrNumber ctid;			 /* the junk columns of the rows to be changed */
	AttrNumber whole_row;

	/* For limiting the memory of many writers. */
	Size memory;	   /* of the present file's writer, when last looked at */
	Size least_memory; /* what shrinking it leaves */
} Target;

static _Noreturn void
refuse_change(const char *message, Oid table)
{
	ereport(
		ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
		errmsg("cannot %s zoned table \"%s\"", message, get_rel_name(table)),
		errdetail("Its rows lie in files outside the database, which never change."),
		errhint(
			"Make it a stored table, with zoned_restore() and zoned_archive(). Or write the rows to keep with zoned_write(..., overwrite => true)."));
}

/* PostgreSQL adds the whole row by itself for an UPDATE, and for a DELETE that has triggers. */
static void
add_row_identity(PlannerInfo *root, Index varno, RangeTblEntry *rte, Relation relation)
{
	if (table_options(rte->relid).file != NULL)
		return;
	add_row_identity_var(
		root, makeVar((int) varno, SelfItemPointerAttributeNumber, TIDOID, -1, InvalidOid, 0),
		varno, "ctid");
	if (root->parse->commandType == CMD_DELETE && root->parse->returningList != NIL &&
		!(relation->trigdesc != NULL && (relation->trigdesc->trig_delete_before_row ||
										 relation->trigdesc->trig_delete_after_row)))
		add_row_identity_var(root,
							 makeVar((int) varno, InvalidAttrNumber, RECORDOID, -1, InvalidOid, 0),
							 varno, "wholerow");
}

static void
truncate_tables(List *relations, DropBehavior behavior, bool restart_sequences)
{
	ListCell *cell;

	foreach(cell, relations)
	{
		Relation relation = lfirst(cell);
		TableOptions options = table_options(RelationGetRelid(relation));

		if (options.file != NULL)
			refuse_change("truncate", RelationGetRelid(relation));
		check_not_published(relation, &options, CMD_UTILITY);
		storage_truncate(table_storage(relation, NULL));
		release_all_objects(table_storage(relation, NULL)->oid);
	}
}

static void
begin_target(ModifyTableState *node, ResultRelInfo *result)
{
	EState *estate = node->ps.state;
	Target *target = result->ri_FdwState;

	/* An UPDATE may move rows into a partition whose rows it also changes. */
	if (target == NULL)
		target = result->ri_FdwState = palloc0(sizeof(Target));
	target->statement = node;

	/* COPY has no plan, and keeps its command's id only in its snapshot. */
	target->modification = modification_open(
		result->ri_RelationDesc, estate,
		estate->es_plannedstmt != NULL ? estate->es_output_cid : GetActiveSnapshot()->curcid,
		result->ri_RootResultRelInfo != NULL ? work_mem : maintenance_work_mem);
}

static void
begin_modify(ModifyTableState *node, ResultRelInfo *result, List *private, int subplan, int flags)
{
	List *junk = outerPlanState(node)->plan->targetlist;
	Target *target;

	begin_target(node, result);
	target = result->ri_FdwState;
	target->ctid = ExecFindJunkAttributeInTlist(junk, "ctid");
	target->whole_row = ExecFindJunkAttributeInTlist(junk, "wholerow");
}

/* It is called once for each call of begin_target(). */
static void
end_target(EState *estate, ResultRelInfo *result)
{
	if (result->ri_FdwState != NULL)
		modification_close(((Target *) result->ri_FdwState)->modification);
}

static Writer *
open_writer(const Target *target)
{
	return target->modification->writer != NULL ? target->modification->writer->writer : NULL;
}

/* Shrinks the largest writers until the total fits ROUTED_BYTES, or only one has grown. */
static void
limit_routed_memory(EState *estate, const FdwRoutine *routine)
{
	Target *largest = NULL;
	Size total = 0;
	ListCell *cell;

	foreach(cell, estate->es_tuple_routing_result_relations)
	{
		const ResultRelInfo *result = lfirst(cell);
		Target *target = result->ri_FdwState;

		if (result->ri_FdwRoutine == NULL || target == NULL ||
			result->ri_FdwRoutine->ExecForeignInsert != routine->ExecForeignInsert ||
			target->memory <= target->least_memory || open_writer(target) == NULL)
			continue;
		total += target->memory - target->least_memory;
		if (largest == NULL || target->memory > largest->memory)
			largest = target;
	}
	if (total <= ROUTED_BYTES || total == largest->memory - largest->least_memory)
		return;

	writer_shrink(open_writer(largest));
	largest->memory = largest->least_memory = writer_memory(open_writer(largest));
	limit_routed_memory(estate, routine);
}

/* A row that an update moves here from another partition counts as updated. */
static CmdType
change_of(const ModifyTableState *statement)
{
	return statement->operation == CMD_UPDATE ||
				   (statement->operation == CMD_MERGE && merge_is_updating(statement))
			   ? CMD_UPDATE
			   : CMD_INSERT;
}

static void
check_bound(ResultRelInfo *result, TupleTableSlot *slot, EState *estate, bool is_update)
{
	if (!RelationGetForm(result->ri_RelationDesc)->relispartition ||
		ExecPartitionCheck(result, slot, estate, !is_update))
		return;
	ereport(ERROR, errcode(ERRCODE_CHECK_VIOLATION),
			errmsg("new row for relation \"%s\" violates partition constraint",
				   RelationGetRelationName(result->ri_RelationDesc)),
			errdetail("An UPDATE cannot move a row out of a zoned partition."),
			errhint("Delete the row, and insert it again."), errtable(result->ri_RelationDesc));
}

/* The executor expects a foreign table's remote server to check these, so we must. */
static void
check_row(ResultRelInfo *result, TupleTableSlot *slot, EState *estate, bool is_update)
{
	const Target *target = result->ri_FdwState;

	if (result->ri_WithCheckOptions != NIL)
		ExecWithCheckOptions(change_of(target->statement) == CMD_UPDATE ? WCO_RLS_UPDATE_CHECK
																		: WCO_RLS_INSERT_CHECK,
							 result, slot, estate);
	if (RelationGetDescr(result->ri_RelationDesc)->constr != NULL)
		ExecConstraints(result, slot, estate);
	check_bound(result, slot, estate, is_update);
}

static void
check_writable(const Modification *modification)
{
	if (modification->options.file != NULL && !modification->options.writable)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("cannot insert into zoned table \"%s\", which is not writable",
				   RelationGetRelationName(modification->relation)),
			errhint(
				"Make its option file a directory and add the option writable 'true'. Or make it a stored table, with zoned_restore() and zoned_archive()."));
}

static TupleTableSlot *
insert_row(EState *estate, ResultRelInfo *result, TupleTableSlot *slot, TupleTableSlot *plan_slot)
{
	Target *target = result->ri_FdwState;
	const ModifyTable *plan = (ModifyTable *) target->statement->ps.plan;
	const Writer *writer;

	check_writable(target->modification);
	check_row(result, slot, estate, false);
	if (!modification_insert(target->modification, CMD_INSERT, slot,
							 plan != NULL && plan->onConflictAction == ONCONFLICT_NOTHING))
		return NULL;

	writer = open_writer(target);
	if (result->ri_RootResultRelInfo != NULL && writer != NULL &&
		writer_memory(writer) != target->memory)
	{
		target->memory = writer_memory(writer);
		limit_routed_memory(estate, result->ri_FdwRoutine);
	}
	return slot;
}

static Datum
junk_value(TupleTableSlot *plan_slot, AttrNumber column)
{
	bool isnull = true;
	Datum value = column > 0 ? ExecGetJunkAttribute(plan_slot, column, &isnull) : 0;

	if (isnull)
		elog(ERROR, "the row to be changed is not identified");
	return value;
}

/* Returns false if the statement has come to the row before, as a join may. */
static bool
remove_row(Target *target, CmdType change, TupleTableSlot *plan_slot)
{
	Table *table = modification_table(target->modification);
	uint64 row;
	int file;

	if (!table->schema->is_stored)
		refuse_change(change == CMD_DELETE ? "delete from" : "update",
					  RelationGetRelid(table->relation));
	row = row_from_ctid(junk_value(plan_slot, target->ctid));
	file = table_find_row(table, row);
	return modification_delete(target->modification, change, file,
							   row - table_file_start(table, file));
}

static TupleTableSlot *
update_row(EState *estate, ResultRelInfo *result, TupleTableSlot *slot, TupleTableSlot *plan_slot)
{
	Target *target = result->ri_FdwState;

	if (!remove_row(target, CMD_UPDATE, plan_slot))
		return NULL;
	check_row(result, slot, estate, true);
	(void) modification_insert(target->modification, CMD_UPDATE, slot, false);
	return slot;
}

static TupleTableSlot *
delete_row(EState *estate, ResultRelInfo *result, TupleTableSlot *slot, TupleTableSlot *plan_slot)
{
	Target *target = result->ri_FdwState;

	if (!remove_row(target, CMD_DELETE, plan_slot))
		return NULL;
	if (result->ri_projectReturning != NULL)
	{
		ExecStoreHeapTupleDatum(junk_value(plan_slot, target->whole_row), slot);
		ExecMaterializeSlot(slot);
	}
	return slot;
}

void
set_modify_callbacks(FdwRoutine *routine)
{
	routine->AddForeignUpdateTargets = add_row_identity;
	routine->BeginForeignModify = begin_modify;
	routine->BeginForeignInsert = begin_target;
	routine->ExecForeignInsert = insert_row;
	routine->ExecForeignUpdate = update_row;
	routine->ExecForeignDelete = delete_row;
	routine->EndForeignModify = end_target;
	routine->EndForeignInsert = end_target;
	routine->ExecForeignTruncate = truncate_tables;
}
