/*
 * insertion.c
 *	  All that one statement adds to one file table.
 *
 * A statement's rows make one new file.  That is finished when the statement ends, which is after
 * its triggers have run.  But a trigger, or a volatile function, must see the statement's earlier
 * rows as it would on a heap.  So we end the file early whenever such a query is about to start.
 */
#include "postgres.h"

#include "compat.h"

#include "access/xact.h"
#include "executor/executor.h"
#include "utils/rel.h"

#include "catalog/guards.h"
#include "fdw/insertion.h"

static dlist_head open_insertions = DLIST_STATIC_INIT(open_insertions);

static ExecutorStart_hook_type next_start_hook;

/* One whose statement has failed leaves the list when its memory is freed. */
static void
unlink_insertion(void *arg)
{
	Insertion *insertion = arg;

	if (insertion->is_linked)
		dlist_delete(&insertion->link);
	insertion->is_linked = false;
}

Insertion *
insertion_open(Relation relation, EState *estate, CommandId command)
{
	Insertion *insertion;
	dlist_iter iterator;

	dlist_foreach(iterator, &open_insertions)
	{
		insertion = dlist_container(Insertion, link, iterator.cur);
		if (insertion->relation == relation && insertion->estate == estate)
		{
			insertion->users++;
			return insertion;
		}
	}

	insertion = MemoryContextAlloc(estate->es_query_cxt, sizeof(Insertion));
	*insertion = (Insertion){.relation = relation,
							 .estate = estate,
							 .command = command,
							 .users = 1,
							 .is_linked = true,
							 .unlink = {unlink_insertion, insertion}};
	MemoryContextRegisterResetCallback(estate->es_query_cxt, &insertion->unlink);
	dlist_push_head(&open_insertions, &insertion->link);
	return insertion;
}

/* A trigger may catch an error that has left our work half done. */
static void
enter(Insertion *insertion)
{
	if (insertion->is_busy)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cannot go on changing zoned table \"%s\" after an error",
					   RelationGetRelationName(insertion->relation)));
	insertion->is_busy = true;
}

static void
start_writer(Insertion *insertion)
{
	MemoryContext caller = MemoryContextSwitchTo(insertion->estate->es_query_cxt);

	check_may_insert(insertion->relation);
	insertion->xid = GetCurrentTransactionId();
	insertion->writer = table_writer_create(insertion->relation, insertion->command);
	MemoryContextSwitchTo(caller);
}

void
insertion_add(Insertion *insertion, TupleTableSlot *row)
{
	enter(insertion);
	if (insertion->writer == NULL)
		start_writer(insertion);
	table_writer_add(insertion->writer, row);
	insertion->is_busy = false;
}

static void
end_file(Insertion *insertion)
{
	enter(insertion);
	if (insertion->writer != NULL)
		table_writer_end_file(insertion->writer);
	insertion->is_busy = false;
}

void
insertion_close(Insertion *insertion)
{
	if (--insertion->users > 0)
		return;
	end_file(insertion);
	unlink_insertion(insertion);
}

/* A parallel plan cannot write, and its workers' functions may read any table. */
static bool
could_read(const QueryDesc *query, const Insertion *insertion)
{
	return query->snapshot != NULL && insertion->command < query->snapshot->curcid &&
		   (query->plannedstmt->parallelModeNeeded ||
			list_member_oid(query->plannedstmt->relationOids,
							RelationGetRelid(insertion->relation)));
}

static void
start_executor(QueryDesc *query, int flags)
{
	dlist_iter iterator;

	dlist_foreach(iterator, &open_insertions)
	{
		Insertion *insertion = dlist_container(Insertion, link, iterator.cur);

		/* The first test also passes over those that have failed, or have no rows. */
		if (TransactionIdIsCurrentTransactionId(insertion->xid) && !insertion->is_busy &&
			!IsInParallelMode() && could_read(query, insertion))
			end_file(insertion);
	}
	(next_start_hook != NULL ? next_start_hook : standard_ExecutorStart)(query, flags);
}

void
insertion_init(void)
{
	next_start_hook = ExecutorStart_hook;
	ExecutorStart_hook = start_executor;
}
