/*
 * keep_files.c
 *	  Refuses a migration that a file table's files would have to be changed for.
 *
 * Others may read those files, and no backup of the database has them, so we never rewrite one.
 */
#include "postgres.h"

#include "compat.h"

#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "catalog/binding.h"
#include "catalog/outside_files.h"
#include "ddl/keep_files.h"
#include "scan/row_reader.h"

/* Just one column of one file, as the table declares it now or did before. */
static Table *
part_of_file(const Migration *migration, const Schema *schema, FileEntry *entry, int index)
{
	Table *table = table_create(migration->relation, NULL);

	table->schema = memcpy(palloc(sizeof(Schema)), schema, sizeof(Schema));
	table->schema->memory = CurrentMemoryContext;
	table->schema->columns = palloc0(schema->count * sizeof(TableColumn));
	table->schema->columns[index] = schema->columns[index];
	table_set_files(table, list_make1(entry));
	return table;
}

static bool
has_old_label(const Migration *migration, FileEntry *entry, int index)
{
	Bytes label = {migration->types->old_label, strlen(migration->types->old_label)};
	ZonedScan *scan =
		scan_create(part_of_file(migration, migration->old->schema, entry, index), NULL);

	read_ahead_expect(scan->ahead, column_set_create(scan->table->schema, ALL_COLUMNS));
	while (scan_next_batch(scan))
	{
		const Vector *labels = batch_column(scan->batch, index, false);

		for (uint32 row = 0; row < labels->count; row++)
			if (!vector_is_null(labels, row) && bytes_equal(labels->bytes[row], label))
				return true;
	}
	return false;
}

/* That fails as the cast would, for a value that overflows or that a domain refuses. */
static void
read_as_new_type(const Migration *migration, FileEntry *entry, int index)
{
	RowReader *reader =
		row_reader_create(part_of_file(migration, migration->schema, entry, index), ALL_COLUMNS);

	while (row_reader_next(reader))
		continue;
}

static bool
can_keep_retyped(const Migration *migration, FileEntry *entry, int index,
				 const StoredColumn *stored)
{
	const TableColumn *column = &migration->schema->columns[index];

	/* The file has been written again beforehand, or the old declaration was a mistake. */
	if (fit_column(&migration->old->schema->columns[index], stored) > FIT_BY_CAST)
		return true;
	if (!survives_new_type(migration, index, stored))
		return false;
	if (column->domain_checks != NULL || cast_may_overflow(stored, column->type))
		read_as_new_type(migration, entry, index);
	return true;
}

static bool
can_keep_column(const Migration *migration, FileEntry *entry, ZonedFile *file, NewColumn *column)
{
	const TableColumn *now = &migration->schema->columns[column->index];
	int position = find_stored_column(now, file->footer, &(size_t){0});
	const StoredColumn *stored = position != NOT_STORED ? file->footer->columns[position] : NULL;

	if (file->footer->rows == 0)
		return true;
	column->is_missing |= stored == NULL;

	/* A column that has just been added may be one that the file has. */
	if (column->cause == NEW_VALUE)
		return column->is_added && stored != NULL;
	if (stored == NULL)
		return true;
	if (column->cause == NEW_TYPE)
		return can_keep_retyped(migration, entry, column->index, stored);
	return survives_changed_type(migration->types, now->type, file, stored) ||
		   (now->type->oid == migration->types->enum_type &&
			!has_old_label(migration, entry, column->index));
}

void
check_files_can_be_kept(Migration *migration)
{
	List *files = list_outside_files(migration->relation, NULL);
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "zoned file", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(memory);
	ListCell *entry;
	ListCell *column;

	foreach(entry, files)
	{
		ZonedFile *file = file_open(lfirst(entry), OPEN_LAZILY);

		CHECK_FOR_INTERRUPTS();
		foreach(column, migration->columns)
			if (!can_keep_column(migration, lfirst(entry), file, lfirst(column)))
				ereport(
					ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("cannot change the values of column \"%s\" of zoned table \"%s\"",
						   migration->schema->columns[((NewColumn *) lfirst(column))->index].name,
						   RelationGetRelationName(migration->relation)),
					errdetail("They lie in file \"%s\", which the command would have to change.",
							  file->source.path),
					errhint(
						"Make it a stored table first, with zoned_restore() and zoned_archive()."));
		MemoryContextReset(memory);
	}
	MemoryContextSwitchTo(caller);
}
