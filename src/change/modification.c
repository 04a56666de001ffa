/*
 * modification.c
 *	  All that one statement does to one zoned table.
 *
 * Files never change.  A statement's new rows make a new file, and the rows that it deletes get
 * marks.  An UPDATE does both.  All of that is written when the statement ends, which is after its
 * triggers have run.  But a trigger, or a volatile function, must see the statement's earlier
 * changes as it would on a heap.  So we write them early whenever such a query is about to start.
 */
#include "postgres.h"

#include "compat.h"

#include "access/xact.h"
#include "executor/executor.h"
#include "utils/rel.h"

#include "change/guards.h"
#include "change/merge.h"
#include "change/modification.h"

static dlist_head open_modifications = DLIST_STATIC_INIT(open_modifications);

static ExecutorStart_hook_type next_start_hook;

/* One whose statement has failed leaves the list when its memory is freed. */
static void
unlink_modification(void *arg)
{
	Modification *modification = arg;

	if (modification->is_linked)
		dlist_delete(&modification->link);
	modification->is_linked = false;
}

/* With a NULL estate, that of any statement. */
static Modification *
find_modification(Relation relation, const EState *estate)
{
	dlist_iter iterator;

	dlist_foreach(iterator, &open_modifications)
	{
		Modification *other = dlist_container(Modification, link, iterator.cur);

		if (other->relation == relation && (estate == NULL || other->estate == estate))
			return other;
	}
	return NULL;
}

static Modification *
find_or_create(Relation relation, EState *estate)
{
	Modification *modification = find_modification(relation, estate);

	if (modification == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(estate->es_query_cxt);

		modification = palloc(sizeof(Modification));
		*modification = (Modification){.relation = relation,
									   .options = table_options(RelationGetRelid(relation)),
									   .estate = estate,
									   .is_linked = true,
									   .unlink = {unlink_modification, modification}};
		MemoryContextRegisterResetCallback(estate->es_query_cxt, &modification->unlink);
		dlist_push_head(&open_modifications, &modification->link);
		MemoryContextSwitchTo(caller);
	}
	return modification;
}

Modification *
modification_open(Relation relation, EState *estate, CommandId command, int memory_kb)
{
	Modification *modification = find_or_create(relation, estate);

	if (modification->users++ == 0)
	{
		modification->command = command;
		modification->memory_kb = memory_kb;
	}
	return modification;
}

void
keep_files_in_place(Relation relation, EState *estate)
{
	(void) find_or_create(relation, estate);
}

Table *
modification_table(Modification *modification)
{
	if (modification->table == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(modification->estate->es_query_cxt);

		modification->table =
			table_create(modification->relation, modification->estate->es_snapshot);
		MemoryContextSwitchTo(caller);
	}
	return modification->table;
}

/* A trigger may catch an error that has left our work half done. */
static void
enter(Modification *modification)
{
	if (modification->is_busy)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cannot go on changing zoned table \"%s\" after an error",
					   RelationGetRelationName(modification->relation)));
	modification->is_busy = true;
}

static void
begin_change(Modification *modification, CmdType change)
{
	enter(modification);
	if (modification->checked & (1 << change))
		return;

	/* zoned_archive() moves rows that subscribers have already. */
	if (change != CMD_NOTHING)
		check_not_published(modification->relation, &modification->options, change);
	modification->checked |= 1 << change;
	modification->xid = GetCurrentTransactionId();
}

static void
start_writer(Modification *modification)
{
	MemoryContext caller = MemoryContextSwitchTo(modification->estate->es_query_cxt);
	const TableOptions *options = &modification->options;

	if (options->file != NULL)
		check_claimed(modification->relation);
	if (options->storage != NULL)
		check_not_restoring(modification->relation);
	modification->writer = table_writer_create(modification->relation, options,
											   modification->command, modification->memory_kb);
	if (options->unique_key != NULL)
		modification->unique =
			unique_create(modification->relation, options->unique_key, modification->memory_kb);
	MemoryContextSwitchTo(caller);
}

/* The marks come first, so that an updated row's key does not collide with its old version. */
static void
write_changes(Modification *modification, bool is_last)
{
	MemoryContext caller = MemoryContextSwitchTo(modification->estate->es_query_cxt);
	WrittenFile file = {0};

	if (modification->deletion != NULL)
		deletion_flush(modification->deletion, is_last);
	if (modification->unique != NULL)
	{
		storage_writer_recover(modification->writer->storage);
		unique_lock_and_check(modification->unique, GetCurrentTransactionId() == modification->xid);
	}
	if (modification->writer != NULL)
		file = table_writer_end_file(modification->writer);
	if (modification->unique != NULL)
		unique_unlock(modification->unique);

	if (file.rows > 0)
		modification->files =
			lappend(modification->files, memcpy(palloc(sizeof(file)), &file, sizeof(file)));
	MemoryContextSwitchTo(caller);
}

bool
modification_insert(Modification *modification, CmdType change, TupleTableSlot *row,
					bool skip_conflicts)
{
	bool is_skipped = false;

	begin_change(modification, change);
	if (modification->writer == NULL)
		start_writer(modification);

	if (modification->unique != NULL && skip_conflicts)
	{
		if (modification->deletion != NULL)
			deletion_flush(modification->deletion, false);
		storage_writer_recover(modification->writer->storage);
		is_skipped = unique_has_conflict(modification->unique, row);
	}
	if (!is_skipped)
	{
		table_writer_add(modification->writer, row);
		if (modification->unique != NULL && unique_note(modification->unique, row))
			write_changes(modification, false);
	}
	modification->is_busy = false;
	return !is_skipped;
}

bool
modification_delete(Modification *modification, CmdType change, int file, uint64 row)
{
	bool is_new;

	begin_change(modification, change);
	if (modification->deletion == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(modification->estate->es_query_cxt);

		modification->deletion =
			deletion_create(modification_table(modification), modification->command);
		MemoryContextSwitchTo(caller);
	}
	is_new = deletion_add(modification->deletion, file, row);
	modification->is_busy = false;
	return is_new;
}

void
modification_close(Modification *modification)
{
	ListCell *cell;

	if (--modification->users > 0)
		return;
	enter(modification);
	write_changes(modification, true);
	unlink_modification(modification);

	/* An outer statement may yet want to change the rows of the files that it saw. */
	foreach(cell, modification->options.file == NULL ? modification->files : NIL)
		note_new_file(modification->relation, *(WrittenFile *) lfirst(cell),
					  !(modification->checked & (1 << CMD_NOTHING)) &&
						  find_modification(modification->relation, NULL) == NULL);
}

/* A parallel plan cannot write, and its workers' functions may read any table. */
static bool
could_read(const QueryDesc *query, const Modification *modification)
{
	return query->snapshot != NULL && modification->command < query->snapshot->curcid &&
		   (query->plannedstmt->parallelModeNeeded ||
			list_member_oid(query->plannedstmt->relationOids,
							RelationGetRelid(modification->relation)));
}

static void
start_executor(QueryDesc *query, int flags)
{
	dlist_iter iterator;

	dlist_foreach(iterator, &open_modifications)
	{
		Modification *modification = dlist_container(Modification, link, iterator.cur);

		/* The first test also passes over those that have failed, or changed nothing. */
		if (TransactionIdIsCurrentTransactionId(modification->xid) && !modification->is_busy &&
			!IsInParallelMode() && could_read(query, modification))
		{
			enter(modification);
			write_changes(modification, false);
			modification->is_busy = false;
		}
	}
	(next_start_hook != NULL ? next_start_hook : standard_ExecutorStart)(query, flags);
}

void
modification_init(void)
{
	next_start_hook = ExecutorStart_hook;
	ExecutorStart_hook = start_executor;
}
