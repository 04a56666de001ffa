/*
 * table_writer.c
 *	  Adds rows to a table, as new files.
 *
 * This lies between whatever has rows for a table and the writer of one file.  It applies the
 * table's options, sorts the rows if those ask for an order, and puts each file where the table
 * finds it: in its storage, or in its directory.
 */
#include "postgres.h"

#include "compat.h"

#include "executor/tuptable.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "write/listed_bounds.h"

#include "catalog/known_as.h"
#include "catalog/outside_files.h"
#include "catalog/table.h"
#include "document/path_name.h"
#include "store/database.h"
#include "store/file_list.h"
#include "store/identity.h"
#include "store/location.h"
#include "write/key_spec.h"
#include "write/offload.h"
#include "write/table_writer.h"

/* The most that a file's first rows may take, while we wait to see whether there are more. */
#define HELD_BYTES THRESHOLD("held_bytes", 256 << 10)

/* A stored table's maps use the names of its columns, and a file table's those in its files. */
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
		*spec = (ColumnSpec){schema->is_stored ? column->name : name_from_file(column->stored_name),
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
table_writer_create(Relation relation, const TableOptions *options, CommandId command, int sort_kb)
{
	TableWriter *writer = palloc(sizeof(TableWriter));
	Schema *schema = schema_from_relation(relation);
	Storage *storage =
		options->file == NULL ? table_storage(relation, NULL) : table_record(relation, NULL);

	*writer = (TableWriter){.memory = AllocSetContextCreate(CurrentMemoryContext, "zoned new file",
															ALLOCSET_SMALL_SIZES),
							.relation = relation,
							.options = *options,
							.sort_kb = sort_kb,
							.schema = schema,
							.columns = column_specs(schema)};
	if (storage != NULL)
		writer->storage = storage_writer_create(storage, command);
	if (storage != NULL && !schema->is_stored)
		writer->tag = record_claim(storage).tag;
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
prepare_outside_file(TableWriter *writer, WriteOptions *options)
{
	char *directory = resolve_location(writer->options.file);

	check_may_be_writable(writer->relation, directory);
	name_columns_as_files_do(writer, options->maps);
	writer->name = make_file_name(writer->tag);
	options->location = join_path(directory, writer->name);
	options->written_at = time_for_new_file(writer->schema);
	options->origin = writer->storage != NULL ? database_lineage() : 0;
}

/* "rows" is how many the file will have at least. */
static void
begin_file(TableWriter *writer, uint64 rows)
{
	MemoryContext caller = MemoryContextSwitchTo(writer->memory);
	const char *maps = writer->options.maps;
	WriteOptions options = {.mode = PUBLISH_UNIQUE,
							.role = RelationGetForm(writer->relation)->relowner,
							.is_bare = writer->schema->is_stored && rows < LEAST_MAPPED_ROWS,
							.choose_maps = maps == NULL,
							.relation = RelationGetRelid(writer->relation)};

	if (maps != NULL && !options.is_bare)
		options.maps = parse_maps_text(maps);
	if (writer->schema->is_stored && writer->file_id == 0)
		writer->file_id = new_file_id();
	if (writer->offload_to != NULL)
	{
		writer->offloading = offloading_begin(table_storage(writer->relation, NULL),
											  writer->offload_to, options.role);
		options.file = offloading_file(writer->offloading);
	}
	else if (writer->schema->is_stored)
		options.file = database_create_file(writer->storage, writer->file_id);
	else
		prepare_outside_file(writer, &options);
	writer->writer = writer_begin(&options, writer->columns);
	MemoryContextSwitchTo(caller);
}

/* Ids have room between them, since their low bits are not a time. */
void
table_writer_follow(TableWriter *writer, List *replaced)
{
	MemoryContext caller = MemoryContextSwitchTo(writer->memory);
	ListCell *cell;

	writer->file_id = (int64) ((uint64) ((FileEntry *) linitial(replaced))->stored->id + 1);
	foreach(cell, replaced)
		if (writer->offload_to == NULL)
			writer->offload_to = offload_directory_of(((FileEntry *) lfirst(cell))->stored);
	MemoryContextSwitchTo(caller);
}

/* Begins the file, with the rows that have been sorted or held back. */
static void
write_waiting_rows(TableWriter *writer, uint64 rows)
{
	TupleTableSlot *slot =
		MakeSingleTupleTableSlot(RelationGetDescr(writer->relation), &TTSOpsMinimalTuple);
	ListCell *cell;

	begin_file(writer, rows);
	foreach(cell, writer->first_rows)
		writer_add_row(writer->writer, ExecStoreMinimalTuple(lfirst(cell), slot, false));
	writer->first_rows = NIL;

	if (writer->sort != NULL)
	{
		tuplesort_performsort(writer->sort);
		while (tuplesort_gettupleslot(writer->sort, true, false, slot, NULL))
		{
			CHECK_FOR_INTERRUPTS();
			writer_add_row(writer->writer, slot);
		}
		tuplesort_end(writer->sort);
		writer->sort = NULL;
	}
	ExecDropSingleTupleTableSlot(slot);
}

static void
hold_back_row(TableWriter *writer, TupleTableSlot *slot)
{
	MemoryContext caller = MemoryContextSwitchTo(writer->memory);

	if (writer->options.order_by == NULL)
		writer->first_rows = lappend(writer->first_rows, ExecCopySlotMinimalTuple(slot));
	else
	{
		if (writer->sort == NULL)
			writer->sort = begin_sort(parse_order_by(writer->options.order_by),
									  RelationGetDescr(writer->relation), writer->sort_kb);
		tuplesort_puttupleslot(writer->sort, slot);
	}

	/* Wide rows are not held, since maps are cheap beside them. */
	if (writer->sort == NULL && (writer->rows >= LEAST_MAPPED_ROWS || !writer->schema->is_stored ||
								 MemoryContextMemAllocated(writer->memory, false) > HELD_BYTES))
		write_waiting_rows(writer, LEAST_MAPPED_ROWS);
	MemoryContextSwitchTo(caller);
}

void
table_writer_add(TableWriter *writer, TupleTableSlot *slot)
{
	if (writer->storage != NULL)
		storage_writer_recover(writer->storage);
	writer->rows++;
	if (writer->writer != NULL)
		writer_add_row(writer->writer, slot);
	else
		hold_back_row(writer, slot);
}

void
table_writer_add_vectors(TableWriter *writer, const Vector *const *vectors, uint32 count,
						 uint64 total)
{
	Assert(writer->options.order_by == NULL && writer->first_rows == NIL);
	if (writer->writer == NULL)
		begin_file(writer, total);
	writer->rows += count;
	writer_add_vectors(writer->writer, vectors, count);
}

static void
list_file(TableWriter *writer, const WriteResult *result)
{
	StoredFile listed = {.id = writer->file_id,
						 .footer_offset = footer_item_offset(result->footer_offset, result->bytes)};
	FileEntry entry = {writer->name,  NULL,	   result->stamp, result->rows,
					   result->bytes, &listed, &listed};

	if (writer->offloading != NULL)
	{
		listed.offloaded = offloading_check(writer->offloading, listed.footer_offset);
		offloading_keep(writer->offloading, writer->storage, &listed);
	}
	choose_listed_bounds(&listed, writer->columns, result->bounds);
	if (writer->schema->is_stored)
		file_list_add(writer->storage, &entry);
	else
		record_add(writer->storage, &entry);
}

WrittenFile
table_writer_end_file(TableWriter *writer)
{
	MemoryContext caller = MemoryContextSwitchTo(writer->memory);
	WrittenFile file = {0};

	if (writer->storage != NULL)
		storage_writer_recover(writer->storage);
	if (writer->writer == NULL && writer->rows > 0)
		write_waiting_rows(writer, writer->rows);
	if (writer->writer != NULL)
	{
		WriteResult result = writer_finish(writer->writer);

		writer->writer = NULL;
		if (writer->storage != NULL)
			list_file(writer, &result);
		file = (WrittenFile){writer->file_id, result.rows, result.bytes, result.map_bytes};
	}
	MemoryContextSwitchTo(caller);
	MemoryContextReset(writer->memory);
	writer->rows = 0;
	writer->file_id = 0;
	writer->offload_to = NULL;
	writer->offloading = NULL;
	return file;
}
