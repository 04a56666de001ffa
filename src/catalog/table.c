/*
 * table.c
 *	  A foreign table as its files.
 *
 * The planner and the executor each make a Table.  It lists the files once, so that a query sees
 * one set of them from start to end, and opens each only when it is wanted.  A scan may be run
 * again for every row of an outer table, so a few files are kept open between uses.
 */
#include "postgres.h"

#include "compat.h"

#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "catalog/binding.h"
#include "catalog/declaration.h"
#include "catalog/table.h"
#include "store/location.h"

Table *
table_create(Relation relation)
{
	Table *table = palloc0(sizeof(Table));

	table->memory = CurrentMemoryContext;
	table->relation = relation;
	table->schema = schema_from_relation(relation);
	table->quals = palloc0(sizeof(Quals));
	return table;
}

void
table_set_files(Table *table, List *files)
{
	table->files = files;
	table->kept = MemoryContextAllocZero(table->memory, list_length(files) * sizeof(TableFile *));
	table->listed = true;
}

int
table_list_files(Table *table)
{
	MemoryContext caller;
	TableOptions options;
	char *path;

	if (table->listed)
		return list_length(table->files);

	caller = MemoryContextSwitchTo(table->memory);
	options = table_options(RelationGetRelid(table->relation));
	path = resolve_location(options.file);
	table_set_files(table, list_files(path));
	MemoryContextSwitchTo(caller);

	/* An empty directory may be a mount that has been lost. */
	if (table->files == NIL && !options.writable)
		ereport(
			ERROR, errcode(ERRCODE_UNDEFINED_FILE),
			errmsg("foreign table \"%s\" has no zoned files in \"%s\"",
				   RelationGetRelationName(table->relation), path),
			errhint("A directory's files must be named *%s. Only a writable table may have none.",
					ZONED_SUFFIX));
	return list_length(table->files);
}

FileEntry *
table_examine_file(Table *table, int index)
{
	FileEntry *entry = list_nth(table->files, index);

	if (entry->stamp == 0)
	{
		MemoryContext memory =
			AllocSetContextCreate(table->memory, "zoned file", ALLOCSET_DEFAULT_SIZES);
		MemoryContext caller = MemoryContextSwitchTo(memory);

		CHECK_FOR_INTERRUPTS();
		(void) file_open(entry, OPEN_LAZILY);
		MemoryContextSwitchTo(caller);
		MemoryContextDelete(memory);
	}
	return entry;
}

uint64
table_count_rows(Table *table)
{
	uint64 rows = 0;

	for (int i = 0; i < table_list_files(table); i++)
		rows += table_examine_file(table, i)->rows;
	return rows;
}

TableFile *
table_open_file(Table *table, int index)
{
	MemoryContext caller;
	TableFile *file;

	if (table->kept[index] != NULL)
		return table->kept[index];

	CHECK_FOR_INTERRUPTS();
	caller = MemoryContextSwitchTo(
		AllocSetContextCreate(table->memory, "zoned file", ALLOCSET_DEFAULT_SIZES));
	file = palloc0(sizeof(TableFile));
	file->memory = CurrentMemoryContext;
	file->index = index;
	file->file = file_open(list_nth(table->files, index),
						   list_length(table->files) <= MAX_KEPT_FILES ? OPEN_NOW : OPEN_LAZILY);
	file->footer = file->file->footer;
	file->bindings = schema_bind(table->schema, file->footer, &file->file->source);
	file->maps = file_maps_open(&file->file->source, file->footer);
	file->pruner = pruner_create(&file->maps, file->bindings, table->quals);
	if (deleted_rows_hook != NULL)
		file->deleted = deleted_rows_hook(table->schema->relation, list_nth(table->files, index));
	chunk_directory_open(&file->directory, file->memory, &file->file->source, file->footer);
	MemoryContextSwitchTo(caller);
	return file;
}

static void
stop_keeping(Table *table, TableFile *file)
{
	if (table->kept[file->index] != file)
		return;
	table->kept[file->index] = NULL;
	table->nkept--;
	table->kept_bytes -= file->kept_bytes;
}

void
table_close_file(Table *table, TableFile *file)
{
	stop_keeping(table, file);
	MemoryContextDelete(file->memory);
}

void
table_release_file(Table *table, TableFile *file)
{
	stop_keeping(table, file);
	file->kept_bytes = file_maps_loaded_bytes(&file->maps);

	/* One that the footer ruled out has loaded nothing worth keeping. */
	if (!file_is_open(file->file) || table->nkept == MAX_KEPT_FILES ||
		(table->nkept > 0 && table->kept_bytes + file->kept_bytes > (Size) work_mem * 1024))
	{
		table_close_file(table, file);
		return;
	}
	table->kept[file->index] = file;
	table->nkept++;
	table->kept_bytes += file->kept_bytes;
}
