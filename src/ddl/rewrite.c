/*
 * rewrite.c
 *	  Rewrites those files of a stored table that a migration has left wrong.
 *
 * Each is read with the columns that the table had before the command, and written with those that
 * it has now.  VACUUM frees the space of the old ones.
 */
#include "postgres.h"

#include "compat.h"

#include "access/xact.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/typcache.h"

#include "catalog/binding.h"
#include "ddl/rewrite.h"
#include "scan/row_reader.h"
#include "store/file_list.h"
#include "write/table_writer.h"

/* A cast that does more than pad would cost each query time, and the column its maps. */
static bool
is_worth_keeping(const Migration *migration, int index, const StoredColumn *stored)
{
	const TableColumn *column = &migration->schema->columns[index];

	return !DomainHasConstraints(TupleDescAttr(migration->schema->descriptor, index)->atttypid) &&
		   !cast_may_overflow(stored, column->type) &&
		   (fit_column(column, stored) == FIT_AS_STORED || column->type->oid == NUMERICOID ||
			column->type->oid == BPCHAROID);
}

static bool
can_keep_column(const Migration *migration, TableFile *file, const NewColumn *column)
{
	int position = file->bindings[column->index].stored;
	const StoredColumn *stored = position != NOT_STORED ? file->footer->columns[position] : NULL;

	if (column->cause == NEW_VALUE || column->cause == NEW_EXPRESSION)
		return false;
	if (stored == NULL)
		return true;
	if (column->cause == CHANGED_TYPE)
		return survives_changed_type(migration, column->index, file->file, stored);
	return survives_new_type(migration, column->index, stored) &&
		   is_worth_keeping(migration, column->index, stored);
}

static bool
can_keep_file(const Migration *migration, TableFile *file)
{
	ListCell *cell;

	foreach(cell, migration->columns)
		if (!can_keep_column(migration, file, lfirst(cell)))
			return false;
	foreach(cell, migration->columns)
	{
		NewColumn *column = lfirst(cell);

		column->is_missing |= file->bindings[column->index].stored == NOT_STORED;
	}
	return true;
}

static void
compute_columns(const Migration *migration, TupleTableSlot *from, TupleTableSlot *to,
				bool generated)
{
	ExprContext *context = GetPerTupleExprContext(migration->estate);
	ListCell *cell;

	context->ecxt_scantuple = from;
	foreach(cell, migration->columns)
	{
		const NewColumn *column = lfirst(cell);

		if ((column->cause == NEW_EXPRESSION) == generated)
			to->tts_values[column->index] =
				ExecEvalExprSwitchContext(column->state, context, &to->tts_isnull[column->index]);
	}
}

static void
rewrite_file(const Migration *migration, Table *file, TableWriter *writer)
{
	RowReader *reader = row_reader_create(file, ALL_COLUMNS);
	TupleTableSlot *slot = make_row_slot(migration->schema);

	while (row_reader_next(reader))
	{
		memcpy(slot->tts_values, reader->slot->tts_values, slot->tts_nvalid * sizeof(Datum));
		memcpy(slot->tts_isnull, reader->slot->tts_isnull, slot->tts_nvalid * sizeof(bool));
		compute_columns(migration, reader->slot, slot, false);
		compute_columns(migration, slot, slot, true);
		table_writer_add(writer, slot);
		ResetPerTupleExprContext(migration->estate);
	}
	(void) table_writer_end_file(writer);
}

/* We would see the files that we write, and so some rows that our snapshot must not. */
static void
check_snapshot_is_current(const Storage *storage)
{
	if (IsolationUsesXactSnapshot() && !file_list_is_current(storage, GetTransactionSnapshot()))
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("could not serialize access to zoned table %s", storage->table),
				errdetail(
					"Its files must be rewritten, and have changed since the snapshot was taken."),
				errhint("Run the transaction again."));
}

bool
rewrite_files(Migration *migration)
{
	TableOptions options = table_options(RelationGetRelid(migration->relation));
	CommandId command = GetCurrentCommandId(true);
	TableWriter *writer =
		table_writer_create(migration->relation, &options, command, maintenance_work_mem);
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "zoned rewrite", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller;
	bool any = false;
	ListCell *cell;

	migration->estate = CreateExecutorState();
	foreach(cell, migration->columns)
	{
		NewColumn *column = lfirst(cell);

		column->state = ExecPrepareExpr(column->expr, migration->estate);
	}

	caller = MemoryContextSwitchTo(memory);
	for (int i = 0; i < table_list_files(migration->old); i++)
	{
		Table *file = table_of_file(migration->old, i);
		const StoredFile *stored = table_examine_file(file, 0)->stored;

		if (!can_keep_file(migration, table_open_file(file, 0)))
		{
			if (!any)
				check_snapshot_is_current(stored->storage);
			table_writer_follow(writer, file->files);
			rewrite_file(migration, file, writer);
			(void) storage_delete_items(stored->storage, ITEM_ENTRY, stored->id, command, true);
			file_list_purge(stored->storage, stored->id, command);
			any = true;
		}
		MemoryContextReset(memory);
	}
	MemoryContextSwitchTo(caller);
	FreeExecutorState(migration->estate);
	CommandCounterIncrement();
	return any;
}
