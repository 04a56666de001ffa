/*
 * table_writer.c
 *	  Adds rows to a table, as new files.
 *
 * This lies between whatever has rows for a table and the writer of one file.  It applies the
 *table's options, sorts the rows if those ask for an order, and puts each file where the table
 *finds it: in its storage, or in its directory.
 */
#include "postgres.h"

#include "compat.h"

#include "catalog/pg_type.h"
#include "executor/tuptable.h"
#include "miscadmin.h"
#include "pgtime.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/timestamp.h"

#include "catalog/table.h"
#include "store/database.h"
#include "store/file_list.h"
#include "store/location.h"
#include "write/key_spec.h"
#include "write/table_writer.h"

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

	*writer = (TableWriter){.memory = AllocSetContextCreate(CurrentMemoryContext, "zoned new file",
															ALLOCSET_SMALL_SIZES),
							.relation = relation,
							.options = *options,
							.sort_kb = sort_kb,
							.columns = column_specs(schema_from_relation(relation))};
	if (options->file == NULL)
		writer->storage = storage_writer_create(table_storage(relation, NULL), command);
	return writer;
}

/* A file's name starts with the time, so that a scan returns files in the order of writing. */
static char *
new_file_path(Relation relation, const char *directory)
{
	TimestampTz now = GetCurrentTimestamp();
	pg_time_t seconds = timestamptz_to_time_t(now);
	LocationKind kind = store_for(directory)->kind_of(directory);
	char moment[32];
	uint32 salt;

	if (kind == LOCATION_FILE || kind == LOCATION_GLOB)
		ereport(
			ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
			errmsg("cannot insert into zoned table \"%s\", because \"%s\" is not a directory",
				   RelationGetRelationName(relation), directory),
			errhint(
				"Each statement adds a file. Move the files into a directory, and make that the table's option file."));

	if (!pg_strong_random(&salt, sizeof(salt)))
		ereport(ERROR, errcode(ERRCODE_INTERNAL_ERROR), errmsg("could not generate a file name"));
	pg_strftime(moment, sizeof(moment), "%Y%m%dT%H%M%S", pg_gmtime(&seconds));
	return join_path(directory, psprintf("%s.%06d-%08x" ZONED_SUFFIX, moment,
										 (int) (now % USECS_PER_SEC), salt));
}

static void
begin_file(TableWriter *writer)
{
	const char *maps = writer->options.maps;
	WriteOptions options = {.mode = PUBLISH_UNIQUE,
							.choose_maps = maps == NULL,
							.maps = maps != NULL ? parse_maps_text(maps) : NIL};

	if (writer->storage != NULL)
		options.file = database_create_file(writer->storage, &writer->file_id);
	else
		options.location = new_file_path(writer->relation, resolve_location(writer->options.file));
	writer->writer = writer_begin(&options, writer->columns);
}

static void
enter(TableWriter *writer)
{
	if (writer->is_busy)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cannot go on writing zoned table \"%s\" after an error",
					   RelationGetRelationName(writer->relation)));
	writer->is_busy = true;
	if (writer->storage != NULL)
		storage_writer_recover(writer->storage);
}

void
table_writer_add(TableWriter *writer, TupleTableSlot *slot)
{
	enter(writer);
	if (writer->writer == NULL && writer->sort == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(writer->memory);

		if (writer->options.order_by != NULL)
			writer->sort = begin_sort(parse_order_by(writer->options.order_by),
									  RelationGetDescr(writer->relation), writer->sort_kb);
		else
			begin_file(writer);
		MemoryContextSwitchTo(caller);
	}
	if (writer->sort != NULL)
		tuplesort_puttupleslot(writer->sort, slot);
	else
		writer_add_row(writer->writer, slot);
	writer->is_busy = false;
}

static void
write_sorted_rows(TableWriter *writer)
{
	TupleTableSlot *slot =
		MakeSingleTupleTableSlot(RelationGetDescr(writer->relation), &TTSOpsMinimalTuple);

	tuplesort_performsort(writer->sort);
	begin_file(writer);
	while (tuplesort_gettupleslot(writer->sort, true, false, slot, NULL))
	{
		CHECK_FOR_INTERRUPTS();
		writer_add_row(writer->writer, slot);
	}
	ExecDropSingleTupleTableSlot(slot);
	tuplesort_end(writer->sort);
	writer->sort = NULL;
}

static bool
is_time(const ValueType *type)
{
	return type->oid == TIMESTAMPTZOID || type->oid == TIMESTAMPOID || type->oid == DATEOID;
}

/* If there is no room for the bounds of all columns, times get it first. */
static int
choose_bounds(List *columns, const Envelope *envelopes, ListedBounds *bounds)
{
	int count = 0;
	ListCell *cell;

	for (int times = 1; times >= 0; times--)
		foreach(cell, columns)
		{
			const ColumnSpec *spec = lfirst(cell);
			Envelope envelope = envelopes[foreach_current_index(cell)];
			const ValueType *type;

			if (count == MAX_LISTED_BOUNDS ||
				(envelope.least == PG_INT64_MIN && envelope.greatest == PG_INT64_MAX))
				continue;
			type = value_type_create(spec->type, -1, InvalidOid);
			if (is_time(type) == times)
				bounds[count++] = (ListedBounds){listed_column_key(spec->stored_name, type->name),
												 envelope.least, envelope.greatest};
		}
	return count;
}

static void
list_file(TableWriter *writer, const WriteResult *result)
{
	ListedBounds bounds[MAX_LISTED_BOUNDS];
	StoredFile stored = {.id = writer->file_id,
						 .footer_offset = result->footer_offset,
						 .nbounds = choose_bounds(writer->columns, result->bounds, bounds),
						 .bounds = bounds};

	file_list_add(writer->storage, &(FileEntry){.stamp = result->stamp,
												.rows = result->rows,
												.bytes = result->bytes,
												.stored = &stored});
}

WrittenFile
table_writer_end_file(TableWriter *writer)
{
	MemoryContext caller = MemoryContextSwitchTo(writer->memory);
	WrittenFile file = {0};

	enter(writer);
	if (writer->sort != NULL)
		write_sorted_rows(writer);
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
	writer->is_busy = false;
	return file;
}
