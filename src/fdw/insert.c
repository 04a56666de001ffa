/*
 * insert.c
 *	  INSERT and COPY.
 *
 * A zoned file never changes, so each statement that inserts into a table writes a new file.  That
 *is finished when the statement ends, which is after its triggers have run.  But a trigger, or a
 * volatile function, must find the statement's earlier rows in a stored table as it would in a
 *heap. So we end the file early whenever such a query is about to start.
 */
#include "postgres.h"

#include "compat.h"

#include "access/xact.h"
#include "executor/executor.h"
#include "lib/ilist.h"
#include "miscadmin.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "fdw/callbacks.h"
#include "fdw/guards.h"
#include "write/table_writer.h"

/* When rows are routed to many partitions, their writers may together grow by this much. */
#define ROUTED_BYTES (128 << 20)

typedef struct Insertion
{
	TableOptions options;
	ModifyTableState *statement; /* may be NULL */
	CommandId command;
	TableWriter *writer; /* NULL until there is a row */
	Size memory;		 /* of the present file's writer, when last looked at */
	Size least_memory;	 /* what shrinking it leaves */

	dlist_node link; /* in open_insertions */
	bool is_linked;
	MemoryContextCallback unlink;
} Insertion;

/* Those into stored tables that have had a row, and have not ended. */
static dlist_head open_insertions = DLIST_STATIC_INIT(open_insertions);

static ExecutorStart_hook_type next_start_hook;

static void
begin_insert(ModifyTableState *node, ResultRelInfo *target)
{
	Insertion *insertion = palloc0(sizeof(Insertion));
	const EState *estate = node != NULL ? node->ps.state : NULL;

	insertion->options = table_options(RelationGetRelid(target->ri_RelationDesc));
	insertion->statement = node;

	/* COPY has no plan, and keeps its command's id only in its snapshot. */
	insertion->command = estate != NULL && estate->es_plannedstmt != NULL
							 ? estate->es_output_cid
							 : GetActiveSnapshot()->curcid;
	if (insertion->options.file != NULL && !insertion->options.writable)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("cannot insert into zoned table \"%s\", which is not writable",
				   RelationGetRelationName(target->ri_RelationDesc)),
			errhint(
				"Make its option file a directory and add the option writable 'true', or write a new file with zoned_write()."));
	target->ri_FdwState = insertion;
}

static void
unlink_insertion(void *arg)
{
	Insertion *insertion = arg;

	if (insertion->is_linked)
		dlist_delete(&insertion->link);
	insertion->is_linked = false;
}

static void
start_writing(Insertion *insertion, EState *estate, ResultRelInfo *target)
{
	MemoryContext caller = MemoryContextSwitchTo(estate->es_query_cxt);
	Relation relation = target->ri_RelationDesc;
	bool is_stored = insertion->options.file == NULL;

	if (is_stored)
	{
		check_not_published(relation, &insertion->options, CMD_INSERT);
		check_restore(relation, NULL);
	}

	/* Any number of partitions may be sorting at once. */
	insertion->writer =
		table_writer_create(relation, &insertion->options, insertion->command,
							target->ri_RootResultRelInfo ? work_mem : maintenance_work_mem);
	if (is_stored)
	{
		check_restore(relation, insertion->writer->storage);
		insertion->unlink = (MemoryContextCallback){unlink_insertion, insertion};
		MemoryContextRegisterResetCallback(estate->es_query_cxt, &insertion->unlink);
		dlist_push_head(&open_insertions, &insertion->link);
		insertion->is_linked = true;
	}
	MemoryContextSwitchTo(caller);
}

static void
end_file(Insertion *insertion)
{
	(void) table_writer_end_file(insertion->writer);
	insertion->memory = insertion->least_memory = 0;
}

/* A parallel plan cannot write, and its workers' functions may read any table. */
static bool
could_read(const QueryDesc *query, const Insertion *insertion)
{
	return query->snapshot != NULL && insertion->command < query->snapshot->curcid &&
		   (query->plannedstmt->parallelModeNeeded ||
			list_member_oid(query->plannedstmt->relationOids,
							RelationGetRelid(insertion->writer->relation)));
}

static void
start_executor(QueryDesc *query, int flags)
{
	dlist_iter iterator;

	dlist_foreach(iterator, &open_insertions)
	{
		Insertion *insertion = dlist_container(Insertion, link, iterator.cur);

		/* A statement that has failed may be listed until its memory is freed. */
		if (storage_writer_is_alive(insertion->writer->storage) && !insertion->writer->is_busy &&
			!IsInParallelMode() && could_read(query, insertion))
			end_file(insertion);
	}
	(next_start_hook != NULL ? next_start_hook : standard_ExecutorStart)(query, flags);
}

/* Shrinks the largest writers until the total fits ROUTED_BYTES, or only one has grown. */
static void
limit_routed_memory(EState *estate, const FdwRoutine *routine)
{
	Insertion *largest = NULL;
	Size total = 0;
	ListCell *cell;

	foreach(cell, estate->es_tuple_routing_result_relations)
	{
		const ResultRelInfo *target = lfirst(cell);
		Insertion *insertion = target->ri_FdwState;

		if (target->ri_FdwRoutine == NULL || insertion == NULL ||
			target->ri_FdwRoutine->ExecForeignInsert != routine->ExecForeignInsert ||
			insertion->memory <= insertion->least_memory)
			continue;
		total += insertion->memory - insertion->least_memory;
		if (largest == NULL || insertion->memory > largest->memory)
			largest = insertion;
	}
	if (total <= ROUTED_BYTES || total == largest->memory - largest->least_memory)
		return;

	writer_shrink(largest->writer->writer);
	largest->memory = largest->least_memory = writer_memory(largest->writer->writer);
	limit_routed_memory(estate, routine);
}

/* A row that an update moves here from another partition answers to the policies for UPDATE. */
static WCOKind
policy_kind(const ModifyTableState *statement)
{
	if (statement != NULL && (statement->operation == CMD_UPDATE ||
							  (statement->operation == CMD_MERGE && merge_is_updating(statement))))
		return WCO_RLS_UPDATE_CHECK;
	return WCO_RLS_INSERT_CHECK;
}

static TupleTableSlot *
insert_row(EState *estate, ResultRelInfo *target, TupleTableSlot *slot, TupleTableSlot *plan_slot)
{
	Insertion *insertion = target->ri_FdwState;
	Relation relation = target->ri_RelationDesc;
	const Writer *file;

	/* The executor expects a foreign table's remote server to check these, so we must. */
	if (target->ri_WithCheckOptions != NIL)
		ExecWithCheckOptions(policy_kind(insertion->statement), target, slot, estate);
	if (RelationGetDescr(relation)->constr != NULL)
		ExecConstraints(target, slot, estate);
	if (RelationGetForm(relation)->relispartition)
		(void) ExecPartitionCheck(target, slot, estate, true);

	if (insertion->writer == NULL)
		start_writing(insertion, estate, target);
	table_writer_add(insertion->writer, slot);

	file = insertion->writer->writer;
	if (target->ri_RootResultRelInfo != NULL && file != NULL &&
		writer_memory(file) != insertion->memory)
	{
		insertion->memory = writer_memory(file);
		limit_routed_memory(estate, target->ri_FdwRoutine);
	}
	return slot;
}

static void
end_insert(EState *estate, ResultRelInfo *target)
{
	Insertion *insertion = target->ri_FdwState;

	if (insertion != NULL && insertion->writer != NULL)
	{
		unlink_insertion(insertion);
		end_file(insertion);
	}
	target->ri_FdwState = NULL;
}

void
set_insert_callbacks(FdwRoutine *routine)
{
	routine->BeginForeignInsert = begin_insert;
	routine->ExecForeignInsert = insert_row;
	routine->EndForeignInsert = end_insert;
}

void
insert_init(void)
{
	next_start_hook = ExecutorStart_hook;
	ExecutorStart_hook = start_executor;
}
