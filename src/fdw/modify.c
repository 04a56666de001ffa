/*
 * modify.c
 *	  The executor's callbacks for INSERT, COPY, UPDATE, DELETE and TRUNCATE of a file table.
 *
 * A file table takes only INSERT and COPY, and only if it is a writable directory.  An UPDATE or a
 * DELETE of its parent fails only when it comes to one of its rows.
 */
#include "postgres.h"

#include "compat.h"

#include "executor/executor.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "fdw/callbacks.h"
#include "fdw/insertion.h"

/* When rows are routed to many partitions, their writers may together grow by this much. */
#define ROUTED_BYTES (128 << 20)

/* A result relation's ri_FdwState. */
typedef struct Target
{
	Insertion *insertion;
	ModifyTableState *statement; /* COPY makes up one that has no plan */

	/* For limiting the memory of many writers. */
	Size memory;	   /* of the present file's writer, when last looked at */
	Size least_memory; /* what shrinking it leaves */
} Target;

static _Noreturn void
refuse_change(const char *message, Relation relation)
{
	check_is_upgraded(RelationGetRelid(relation));
	ereport(
		ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
		errmsg("cannot %s zoned table \"%s\"", message, RelationGetRelationName(relation)),
		errdetail("Its rows lie in files outside the database, which never change."),
		errhint(
			"Make it a stored table, with zoned_restore() and zoned_archive(). Or write the rows to keep with zoned_write(..., overwrite => true)."));
}

static void
truncate_tables(List *relations, DropBehavior behavior, bool restart_sequences)
{
	refuse_change("truncate", linitial(relations));
}

static void
begin_target(ModifyTableState *node, ResultRelInfo *result)
{
	EState *estate = node->ps.state;
	Target *target = result->ri_FdwState;

	check_is_upgraded(RelationGetRelid(result->ri_RelationDesc));

	/* An UPDATE may move rows into a partition whose rows it also changes. */
	if (target == NULL)
		target = result->ri_FdwState = palloc0(sizeof(Target));
	target->statement = node;

	/* COPY has no plan, and keeps its command's id only in its snapshot. */
	target->insertion = insertion_open(
		result->ri_RelationDesc, estate,
		estate->es_plannedstmt != NULL ? estate->es_output_cid : GetActiveSnapshot()->curcid);
}

static void
begin_modify(ModifyTableState *node, ResultRelInfo *result, List *private, int subplan, int flags)
{
	begin_target(node, result);
}

/* It is called once for each call of begin_target(). */
static void
end_target(EState *estate, ResultRelInfo *result)
{
	if (result->ri_FdwState != NULL)
		insertion_close(((Target *) result->ri_FdwState)->insertion);
}

static Writer *
open_writer(const Target *target)
{
	return target->insertion->writer != NULL ? target->insertion->writer->writer : NULL;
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

/* The executor expects a foreign table's remote server to check these, so we must. */
static void
check_row(ResultRelInfo *result, TupleTableSlot *slot, EState *estate)
{
	const Target *target = result->ri_FdwState;

	if (result->ri_WithCheckOptions != NIL)
		ExecWithCheckOptions(change_of(target->statement) == CMD_UPDATE ? WCO_RLS_UPDATE_CHECK
																		: WCO_RLS_INSERT_CHECK,
							 result, slot, estate);
	if (RelationGetDescr(result->ri_RelationDesc)->constr != NULL)
		ExecConstraints(result, slot, estate);
	if (RelationGetForm(result->ri_RelationDesc)->relispartition)
		(void) ExecPartitionCheck(result, slot, estate, true);
}

static TupleTableSlot *
insert_row(EState *estate, ResultRelInfo *result, TupleTableSlot *slot, TupleTableSlot *plan_slot)
{
	Target *target = result->ri_FdwState;
	const Writer *writer;

	check_row(result, slot, estate);
	insertion_add(target->insertion, slot);

	writer = open_writer(target);
	if (result->ri_RootResultRelInfo != NULL && writer != NULL &&
		writer_memory(writer) != target->memory)
	{
		target->memory = writer_memory(writer);
		limit_routed_memory(estate, result->ri_FdwRoutine);
	}
	return slot;
}

static TupleTableSlot *
update_row(EState *estate, ResultRelInfo *result, TupleTableSlot *slot, TupleTableSlot *plan_slot)
{
	refuse_change("update", result->ri_RelationDesc);
}

static TupleTableSlot *
delete_row(EState *estate, ResultRelInfo *result, TupleTableSlot *slot, TupleTableSlot *plan_slot)
{
	refuse_change("delete from", result->ri_RelationDesc);
}

void
set_modify_callbacks(FdwRoutine *routine)
{
	routine->BeginForeignModify = begin_modify;
	routine->BeginForeignInsert = begin_target;
	routine->ExecForeignInsert = insert_row;
	routine->ExecForeignUpdate = update_row;
	routine->ExecForeignDelete = delete_row;
	routine->EndForeignModify = end_target;
	routine->EndForeignInsert = end_target;
	routine->ExecForeignTruncate = truncate_tables;
}
