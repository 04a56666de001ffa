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

/* The most that a file's first rows may take, while we wait to see whether there are more. */
#define HELD_BYTES (256 << 10)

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

/* "rows" is how many the file will have at least. */
static void
begin_file(TableWriter *writer, uint64 rows)
{
	MemoryContext caller = MemoryContextSwitchTo(writer->memory);
	const char *maps = writer->options.maps;
	WriteOptions options = {.mode = PUBLISH_UNIQUE,
							.is_bare = writer->storage != NULL && rows < LEAST_MAPPED_ROWS,
							.choose_maps = maps == NULL,
							.relation = RelationGetRelid(writer->relation)};

	if (maps != NULL && !options.is_bare)
		options.maps = parse_maps_text(maps);
	if (writer->storage != NULL && writer->file_id == 0)
		writer->file_id = new_file_id();
	if (writer->storage != NULL)
		options.file = database_create_file(writer->storage, writer->file_id);
	else
		options.location = new_file_path(writer->relation, resolve_location(writer->options.file));
	writer->writer = writer_begin(&options, writer->columns);
	MemoryContextSwitchTo(caller);
}

/* Ids have room between them, since their low bits are not a time. */
void
table_writer_follow(TableWriter *writer, int64 replaced)
{
	writer->file_id = (int64) ((uint64) replaced + 1);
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
	if (writer->sort == NULL && (writer->rows >= LEAST_MAPPED_ROWS || writer->storage == NULL ||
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
						 .footer_offset = footer_item_offset(result->footer_offset, result->bytes),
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
	return file;
}
