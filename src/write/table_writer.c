/*
 * table_writer.c
 *	  Adds rows to a file table, as new files.
 *
 * This lies between an INSERT and the writer of one file.  It applies the table's options, puts
 * each file in the table's directory, and enters it in the table's record.
 */
#include "postgres.h"

#include "compat.h"

#include "utils/memutils.h"
#include "utils/rel.h"

#include "catalog/known_as.h"
#include "catalog/outside_files.h"
#include "document/path_name.h"
#include "store/identity.h"
#include "store/location.h"
#include "write/listed_bounds.h"
#include "write/table_writer.h"

/* A file table's maps use the names that the columns have in its files. */
static List *
column_specs(const Schema *schema)
{
	List *specs = NIL;

	for (int i = 0; i < schema->count; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(schema->descriptor, i);
		const TableColumn *column = &schema->columns[i];
		ColumnSpec *spec;

		if (column->name == NULL)
			continue;
		spec = palloc(sizeof(ColumnSpec));
		*spec = (ColumnSpec){name_from_file(column->stored_name),
							 i,
							 attribute->atttypid,
							 attribute->atttypmod,
							 attribute->attcollation,
							 column->stored_name};
		specs = lappend(specs, spec);
	}
	return specs;
}

TableWriter *
table_writer_create(Relation relation, CommandId command)
{
	TableWriter *writer = palloc(sizeof(TableWriter));
	Schema *schema = schema_from_relation(relation);
	Storage *record = table_record(relation, NULL);

	*writer = (TableWriter){.memory = AllocSetContextCreate(CurrentMemoryContext, "zoned new file",
															ALLOCSET_SMALL_SIZES),
							.relation = relation,
							.options = table_options(RelationGetRelid(relation)),
							.schema = schema,
							.columns = column_specs(schema)};
	if (record != NULL)
	{
		writer->record = storage_writer_create(record, command);
		writer->tag = record_claim(record).tag;
	}
	return writer;
}

/*
 * A rename makes the option "maps" follow, though column_name may then keep the old name in files.
 */
static void
name_columns_as_files_do(const TableWriter *writer, List *maps)
{
	const Schema *schema = writer->schema;
	List *names = NIL;
	ListCell *map;
	ListCell *name;

	for (const TableColumn *column = schema->columns; column < schema->columns + schema->count;
		 column++)
		if (column->name != NULL)
			names =
				lappend(lappend(names, pstrdup(column->name)), name_from_file(column->stored_name));
	foreach(map, maps)
		foreach(name, ((MapSpec *) lfirst(map))->columns)
		{
			NamedPath named = {lfirst(name)};
			bool is_path = parse_path_name(lfirst(name), names, &named);
			const TableColumn *meant = NULL;

			for (const TableColumn *column = schema->columns;
				 column < schema->columns + schema->count; column++)
				if (column->name != NULL &&
					(strcmp(name_from_file(column->stored_name), named.column) == 0 ||
					 (meant == NULL && strcmp(column->name, named.column) == 0)))
					meant = column;
			if (meant == NULL)
				continue;
			named.column = name_from_file(meant->stored_name);
			lfirst(name) = is_path ? path_name(named) : pstrdup(named.column);
		}
}

static void
begin_file(TableWriter *writer)
{
	MemoryContext caller = MemoryContextSwitchTo(writer->memory);
	const char *maps = writer->options.maps;
	char *directory = resolve_location(writer->options.file);
	WriteOptions options = {.mode = PUBLISH_UNIQUE,
							.role = RelationGetForm(writer->relation)->relowner,
							.maps = maps != NULL ? parse_maps_text(maps) : NIL,
							.choose_maps = maps == NULL,
							.relation = RelationGetRelid(writer->relation),
							.written_at = time_for_new_file(writer->schema),
							.origin = writer->record != NULL ? database_lineage() : 0};

	check_may_be_writable(writer->relation, directory);
	name_columns_as_files_do(writer, options.maps);
	writer->name = make_file_name(writer->tag);
	options.location = join_path(directory, writer->name);
	writer->writer = writer_begin(&options, writer->columns);
	MemoryContextSwitchTo(caller);
}

void
table_writer_add(TableWriter *writer, TupleTableSlot *slot)
{
	if (writer->record != NULL)
		storage_writer_recover(writer->record);
	if (writer->writer == NULL)
		begin_file(writer);
	writer_add_row(writer->writer, slot);
}

static void
record_new_file(const TableWriter *writer, const WriteResult *result)
{
	StoredFile recorded = {0};

	choose_listed_bounds(&recorded, writer->columns, result->bounds);
	record_add(writer->record, &(FileEntry){writer->name, NULL, result->stamp, result->rows,
											result->bytes, NULL, &recorded});
}

void
table_writer_end_file(TableWriter *writer)
{
	MemoryContext caller = MemoryContextSwitchTo(writer->memory);

	if (writer->record != NULL)
		storage_writer_recover(writer->record);
	if (writer->writer != NULL)
	{
		WriteResult result = writer_finish(writer->writer);

		writer->writer = NULL;
		if (writer->record != NULL)
			record_new_file(writer, &result);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextReset(writer->memory);
}
