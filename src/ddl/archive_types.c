/*
 * archive_types.c
 *	  Rewrites the files of an archive whose types have changed, where a heap needs no rewrite.
 *
 * Files hold enums and composites as text.  So a renamed label, or a field that is added or
 * dropped, leaves them wrong, and no callback of the access method hears of it.  We read each such
 * file with the types as they were, and write it with the types as they are.
 *
 * A column may also get a new type that has the same datums.  catalog/binding.c then reads old
 * files by way of the old type.  That will do for a built-in one, but a user's may yet be dropped.
 *
 * An older snapshot would read the old files with the new types, so it gets an error instead.
 */
#include "postgres.h"

#include "compat.h"

#include "access/transam.h"
#include "access/xact.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "catalog/declaration.h"
#include "catalog/owner.h"
#include "ddl/archive_types.h"
#include "ddl/new_columns.h"
#include "store/file_list.h"
#include "table/compaction.h"
#include "table/open_archive.h"
#include "types/text_form.h"
#include "write/archive_writer.h"

/* The numbers of the columns that have left a user's type. */
static Bitmapset *
find_retyped_columns(Relation relation, const TableChange *change)
{
	Bitmapset *retyped = NULL;
	ListCell *cell;

	foreach(cell, change->columns)
	{
		const ColumnChange *column = lfirst(cell);

		if (!column->is_added && !column->is_dropped &&
			column->before.atttypid >= FirstNormalObjectId &&
			column->before.atttypid !=
				TupleDescAttr(RelationGetDescr(relation), column->number - 1)->atttypid)
			retyped = bms_add_member(retyped, column->number);
	}
	return retyped;
}

/* The next compaction would have to write such a column. */
static void
check_columns_fit(Relation relation)
{
	Form_pg_attribute unfit = find_unfit_column(RelationGetDescr(relation));

	if (unfit != NULL && file_list_read(storage_of_archive(relation, SnapshotSelf)) != NIL)
		report_unfit_column(RelationGetRelationName(relation), unfit);
}

/*
 * Gives a table of one file the types by which that file was written.  A column that the file
 * lacks gets its value from a datum, which needs no such care.
 */
static void
read_as_before(Table *table, const TableFile *file, const Bitmapset *changed,
			   const TypeChanges *types)
{
	for (int i = 0; i < table->schema->count; i++)
		if (file->bindings[i].stored != NOT_STORED && bms_is_member(i + 1, changed))
			table->schema->columns[i].type->text_form =
				text_form_before(table->schema->columns[i].type->oid, -1, types);
}

static bool
is_left_wrong(const Schema *schema, const TableFile *file, const Bitmapset *changed,
			  const TypeChanges *types)
{
	for (int i = 0; i < schema->count; i++)
	{
		const Binding *binding = &file->bindings[i];

		if (binding->conversion != NULL && binding->conversion->from->oid >= FirstNormalObjectId)
			return true;
		if (binding->stored != NOT_STORED && bms_is_member(i + 1, changed) &&
			!survives_changed_type(types, binding->column->type, file->file,
								   file->footer->columns[binding->stored]))
			return true;
	}
	return false;
}

/* Is there a file that only old snapshots see? */
static bool
has_removed_files(Relation relation)
{
	Storage *storage = storage_of_archive(relation, NULL);
	ListCell *cell;

	storage->snapshot = storage_whole_history(storage);
	foreach(cell, file_list_history(storage))
		if (TransactionIdIsValid(((FileEntry *) lfirst(cell))->stored->xmax))
			return true;
	return false;
}

/* Takes a table of one file. */
static void
rewrite_if_wrong(Table *table, const Bitmapset *changed, const TypeChanges *types)
{
	TableFile *file;

	table->schema = schema_from_relation(table->relation);
	table->schema->is_past = true;
	file = table_open_file(table, 0);
	if (!is_left_wrong(table->schema, file, changed, types))
		return;

	/* We would see the file that we write, and in it rows that our snapshot must not. */
	if (IsolationUsesXactSnapshot())
		ereport(
			ERROR, errcode(ERRCODE_INVALID_TRANSACTION_STATE),
			errmsg(
				"cannot rewrite the archive of table \"%s\" in a transaction that keeps its snapshot",
				RelationGetRelationName(table->relation)),
			errdetail("Its files hold values of the type that has changed."),
			errhint("Use READ COMMITTED."));
	read_as_before(table, file, changed, types);
	rewrite_archive_files(table);
}

static void
rewrite_files(Relation relation, const Bitmapset *changed, const TypeChanges *types)
{
	Caller caller = become_owner(relation);
	Table *table = table_create(relation, NULL);
	int count = table_list_files(table);
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "zoned rewrite", ALLOCSET_DEFAULT_SIZES);
	MemoryContext outer = MemoryContextSwitchTo(memory);

	for (int i = 0; i < count; i++)
	{
		rewrite_if_wrong(table_of_file(table, i), changed, types);
		MemoryContextReset(memory);
	}
	MemoryContextSwitchTo(outer);
	if (has_removed_files(relation))
	{
		storage_raise_barrier(storage_of_archive(relation, NULL), false);
		archive_changed(relation);
	}
	table_end(table);
	resume_as(caller);
}

void
migrate_archive(Relation relation, const TableChange *change, const TypeChanges *types)
{
	if (change->columns == NIL && change->with_changed_types == NULL)
		return;
	if (RELATION_IS_OTHER_TEMP(relation))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot alter temporary tables of other sessions"),
				errdetail("Table \"%s\" is USING zoned, and has a column of that type.",
						  RelationGetRelationName(relation)));
	check_columns_fit(relation);
	if (change->with_changed_types != NULL || find_retyped_columns(relation, change) != NULL)
		rewrite_files(relation, change->with_changed_types, types);
}
