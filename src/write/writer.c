/*
 * writer.c
 *	  Turns a stream of rows into a zoned file.
 *
 * Rows arrive one at a time, but are stored by column.  So we gather them in a builder for each
 * column until there are enough for a chunk.  Each column is then encoded, and passed to the maps
 * while it is still in the CPU's cache.  The directory of chunks and the footer come last.
 *
 * A jsonb column is split when its chunk is complete, and its fields are then written as further
 * columns.  The first chunk decides which there are, so the maps are set up only then.
 */
#include "postgres.h"

#include "compat.h"

#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "commands/progress.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "write/writer_state.h"

#include "format/limits.h"
#include "types/traits.h"
#include "write/choose.h"
#include "write/map_paths.h"
#include "write/splitter.h"

#define FULL_CHUNK_BYTES THRESHOLD("chunk_bytes", CHUNK_BYTES)

static void
check_column(Writer *writer, const ColumnSpec *spec)
{
	ListCell *cell;

	foreach(cell, writer->names)
		if (strcmp(lfirst(cell), spec->name) == 0)
			ereport(ERROR, errcode(ERRCODE_DUPLICATE_COLUMN),
					errmsg("column \"%s\" specified more than once", spec->name),
					errhint("Give each column a name of its own with AS."));

	if (type_parts(spec->type) & HAS_UNREADABLE)
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot store column \"%s\" of type %s", spec->name, format_type_be(spec->type)),
			errdetail("Values of this type cannot be read back from their text form."),
			errhint("Cast the column to text or to a named type."));
}

static ColumnWriter *
add_column(Writer *writer, const ColumnSpec *spec)
{
	ColumnWriter *column = &writer->columns[writer->ncolumns++];
	ValueType *type = value_type_create(spec->type, spec->typmod, spec->collation);

	*column = (ColumnWriter){.spec = spec,
							 .type = type,
							 .memo = encoder_memo_create(writer->memory),
							 .profile = profile_create(spec, type)};
	writer->names = lappend(writer->names, pstrdup(spec->name));
	writer->types = lappend(writer->types, type);
	return column;
}

/* The digits of numbers are not worth sorting by a collation. */
static void
add_field_column(Writer *writer, FieldWriter *field, bool of_numbers)
{
	const ColumnSpec *document = writer->columns[field->stored.document].spec;
	const char *in_file =
		document->stored_name != NULL ? name_from_file(document->stored_name) : document->name;
	ColumnSpec *spec = palloc(sizeof(ColumnSpec));
	ColumnWriter *column;

	*spec = (ColumnSpec){
		.name = path_name((NamedPath){document->name, field->path, of_numbers}),
		.type = of_numbers ? NUMERICOID : TEXTOID,
		.typmod = -1,
		.collation = of_numbers					 ? InvalidOid
					 : field->stored.has_numbers ? C_COLLATION_OID
												 : DEFAULT_COLLATION_OID,
		.stored_name = name_to_file(path_name((NamedPath){in_file, field->path, of_numbers}))};
	column = add_column(writer, spec);
	column->field = field;
	column->chunk = of_numbers ? field->numbers : field->texts;
}

static void
add_splitters(Writer *writer)
{
	List *paths = paths_in_maps(writer->map_specs, writer->names, writer->types);
	ListCell *cell;

	writer->spare_fields = Max((int) THRESHOLD("fields", MAX_FIELDS) - list_length(paths), 0);
	for (int i = 0; i < writer->ninputs; i++)
	{
		List *named = NIL;

		foreach(cell, paths)
			if (((NamedPath *) lfirst(cell))->column == list_nth(writer->names, i))
				named = lappend(named, &((NamedPath *) lfirst(cell))->path);
		if (writer->columns[i].type->form == FORM_JSONB)
			writer->columns[i].splitter = splitter_create(i, named);
	}
}

/* The earlier chunks lack the new columns, which the directory says by an empty extent. */
static void
find_fields(Writer *writer, const ColumnWriter *document)
{
	List *fields = splitter_find_fields(document->splitter, builder_finish(document->chunk),
										&writer->spare_fields);
	MemoryContext caller = MemoryContextSwitchTo(writer->memory);
	int before = writer->ncolumns;
	ListCell *cell;

	foreach(cell, fields)
	{
		FieldWriter *field = lfirst(cell);

		field->stored.texts = writer->ncolumns;
		writer->fields = lappend(writer->fields, &field->stored);
		add_field_column(writer, field, false);
		if (field->stored.has_numbers)
			add_field_column(writer, field, true);
	}
	MemoryContextSwitchTo(caller);
	if (fields == NIL)
		return;
	chunk_group_write(&writer->group, before);
	spool_widen(&writer->directory, before * sizeof(Extent),
				(writer->ncolumns - before) * sizeof(Extent));
}

/* Splits the documents of the gathered chunk, which may be the first or have no rows. */
static void
prepare_chunk(Writer *writer)
{
	MemoryContext caller = MemoryContextSwitchTo(writer->scratch);

	for (ColumnWriter *column = writer->columns; column < writer->columns + writer->ninputs;
		 column++)
		if (column->splitter != NULL)
		{
			find_fields(writer, column);
			column->outlines = writer->chunk_rows > 0
								   ? splitter_split(column->splitter, builder_finish(column->chunk))
								   : NULL;
			MemoryContextReset(writer->scratch);
		}
	MemoryContextSwitchTo(caller);
	if (writer->chunks == 0)
		writer_start_maps(writer);
}

/* A backend has one progress slot, and a COPY that feeds us is already reporting in it. */
static void
start_progress(Writer *writer, Oid relation)
{
	writer->reports_progress =
		MyBEEntry != NULL && MyBEEntry->st_progress_command == PROGRESS_COMMAND_INVALID;
	if (!writer->reports_progress)
		return;
	pgstat_progress_start_command(PROGRESS_COMMAND_COPY, relation);
	pgstat_progress_update_param(PROGRESS_COPY_COMMAND, PROGRESS_COPY_COMMAND_TO);
	pgstat_progress_update_param(PROGRESS_COPY_TYPE, PROGRESS_COPY_TYPE_FILE);
}

Writer *
writer_begin(const WriteOptions *options, List *columns)
{
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "zoned writer", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(memory);
	Writer *writer = palloc0(sizeof(Writer));
	ListCell *cell;

	writer->memory = memory;
	writer->written_at = options->written_at;
	writer->origin = options->origin;
	writer->scratch = AllocSetContextCreate(memory, "zoned chunk", ALLOCSET_DEFAULT_SIZES);
	writer->chunk_limit =
		options->chunk_rows ? Min(options->chunk_rows, MAX_CHUNK_ROWS) : BATCH_ROWS;
	writer->directory.tail = writer->row_ends.tail = BUFFER_IN(memory);
	writer->columns = palloc((list_length(columns) + 2 * MAX_FIELDS) * sizeof(ColumnWriter));
	foreach(cell, columns)
	{
		ColumnWriter *column;

		check_column(writer, lfirst(cell));
		column = add_column(writer, lfirst(cell));
		column->chunk = builder_create(column->type);
	}
	writer->ninputs = writer->ncolumns;

	writer_plan_maps(writer, options);
	add_splitters(writer);

	writer->output = output_create(
		options->file != NULL ? options->file
							  : store_for(options->location)
									->create(options->location, options->mode, options->role));
	writer->group = chunk_group_create(writer->output, &writer->directory);
	start_progress(writer, options->relation);
	MemoryContextSwitchTo(caller);
	return writer;
}

static void
name_column_in_error(void *arg)
{
	errcontext("writing column \"%s\" of a zoned file", ((ColumnWriter *) arg)->spec->name);
}

/*
 * Fails now, rather than at query time, if stored text cannot be read back.  An extension's type
 * may have an input function that always fails, which one value will show.  An object's name, as in
 * regproc, may be ambiguous, so each of those is tried.
 */
static void
try_reading_back(const ValueType *type, const Vector *values)
{
	uint32 count = type_parts(type->oid) & HAS_OBJECT_NAME ? values->count : Min(values->count, 1);

	for (uint32 row = 0; row < count; row++)
		(void) vector_datum(type, values, row);
}

/* What the file is to hold of a column's chunk.  Statistics describe "values" in any case. */
static const Vector *
values_to_store(const ColumnWriter *column, const Vector *values)
{
	const FieldWriter *field = column->field;

	if (field == NULL)
		return column->outlines != NULL ? column->outlines : values;
	if (!field->is_in_chunk)
		return NULL;
	return field->numbers != NULL && column->chunk == field->texts
			   ? builder_finish(field->other_texts)
			   : values;
}

static void
write_column(Writer *writer, ColumnWriter *column)
{
	Output *output = writer->output;
	ChunkColumn chunk = {(int) (column - writer->columns), writer->rows,
						 builder_finish(column->chunk)};
	const Vector *stored = values_to_store(column, chunk.flat);

	if (stored != NULL)
		chunk.coded = output_encode_chunk(output, column->memo, stored);
	else
		output->encoded.len = 0;
	if (stored != chunk.flat)
		chunk.coded = chunk.flat;
	chunk_group_add(&writer->group, &output->encoded);

	chunk.whole = slice_create(chunk.flat, chunk.coded, 0, chunk.flat->count);
	if (column->type->form == FORM_TEXT)
		try_reading_back(column->type, slice_distinct(chunk.whole));

	profile_add(column->profile, &chunk, segment_stored_size(output->encoded.len));
	writer_add_to_maps(writer, &chunk);
}

static void
count_chunk(Writer *writer)
{
	if (writer->chunks == 0)
		writer->even_length = writer->chunk_rows;
	else if (writer->rows != writer->chunks * writer->even_length ||
			 writer->chunk_rows > writer->even_length)
		writer->even_length = 0;

	writer->chunks++;
	writer->rows += writer->chunk_rows;
	writer->chunk_rows = 0;
	writer->chunk_bytes = 0;
	spool_append(&writer->row_ends, &writer->rows, sizeof(writer->rows));

	if (writer->rows > MAX_ROWS)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("a zoned file can have at most %llu rows", (unsigned long long) MAX_ROWS));
	if (writer->reports_progress)
	{
		pgstat_progress_update_param(PROGRESS_COPY_TUPLES_PROCESSED, (int64) writer->rows);
		pgstat_progress_update_param(PROGRESS_COPY_BYTES_PROCESSED,
									 (int64) output_total(writer->output));
	}
}

void
writer_end_chunk(Writer *writer)
{
	ErrorContextCallback context = {error_context_stack, name_column_in_error};
	MemoryContext caller;

	if (writer->chunk_rows == 0)
		return;

	prepare_chunk(writer);
	caller = MemoryContextSwitchTo(writer->scratch);
	for (int i = 0; i < writer->ncolumns; i++)
	{
		Builder *chunk = writer->columns[i].chunk;

		CHECK_FOR_INTERRUPTS();
		context.arg = &writer->columns[i];
		error_context_stack = &context;
		write_column(writer, &writer->columns[i]);
		error_context_stack = context.previous;

		/* Free a buffer that a rare wide value has enlarged, or in time all columns keep one. */
		if (chunk->heap.capacity > 2 * CHUNK_BYTES / (size_t) writer->ncolumns &&
			chunk->heap.capacity > 4 * chunk->heap.len)
			buffer_free(&chunk->heap);
		builder_reset(chunk);
		MemoryContextReset(writer->scratch);
	}
	count_chunk(writer);
	if (chunk_group_is_full(&writer->group))
		chunk_group_write(&writer->group, writer->ncolumns);
	MemoryContextSwitchTo(caller);

	if (writer->sample_memory != NULL &&
		(writer->rows >= SAMPLE_ROWS ||
		 MemoryContextMemAllocated(writer->sample_memory, false) >= SAMPLE_BYTES))
		writer_choose_maps(writer);
}

/* Adds the bytes of a column's latest value to the chunk's size, and checks the limits. */
static void
count_value_bytes(Writer *writer, const ColumnWriter *column, size_t heap_before)
{
	size_t heap = column->chunk->heap.len;

	if (heap > MAX_VECTOR_BYTES || heap - heap_before > MAX_VALUE_BYTES)
		ereport(
			ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
			errmsg("a value of column \"%s\" is too large for a zoned file", column->spec->name));
	writer->chunk_bytes += heap - heap_before;
}

/* Call this once each column has its value. */
static void
end_row(Writer *writer)
{
	if (!writer->scratch->isReset)
		MemoryContextReset(writer->scratch);
	writer->chunk_bytes += writer->ninputs * sizeof(int64);
	if (++writer->chunk_rows == writer->chunk_limit || writer->chunk_bytes >= FULL_CHUNK_BYTES)
		writer_end_chunk(writer);
}

void
writer_add_row(Writer *writer, TupleTableSlot *slot)
{
	MemoryContext caller = MemoryContextSwitchTo(writer->scratch);

	Assert(!TupIsNull(slot));
	slot_getallattrs(slot);
	for (int i = 0; i < writer->ninputs; i++)
	{
		ColumnWriter *column = &writer->columns[i];
		Datum value = slot->tts_values[column->spec->attribute];

		if (slot->tts_isnull[column->spec->attribute])
			builder_add_null(column->chunk);
		else if (column->chunk->vector.lane == LANE_INT && column->type->len == sizeof(int64))
			builder_add_int(column->chunk, DatumGetInt64(value));
		else
		{
			size_t before = column->chunk->heap.len;

			builder_add(column->chunk, value);
			count_value_bytes(writer, column, before);
		}
	}
	MemoryContextSwitchTo(caller);
	end_row(writer);
}

/* Row by row, so that chunks end where they would for slots, and the file is the same. */
void
writer_add_vectors(Writer *writer, const Vector *const *vectors, uint32 count)
{
	for (uint32 row = 0; row < count; row++)
	{
		MemoryContext caller = MemoryContextSwitchTo(writer->scratch);

		for (int i = 0; i < writer->ninputs; i++)
		{
			ColumnWriter *column = &writer->columns[i];
			size_t before = column->chunk->heap.len;

			Assert(vectors[i]->count == count);
			builder_add_row(column->chunk, vectors[i], row);
			count_value_bytes(writer, column, before);
		}
		MemoryContextSwitchTo(caller);
		end_row(writer);
	}
}

Size
writer_memory(const Writer *writer)
{
	return MemoryContextMemAllocated(writer->memory, true);
}

void
writer_shrink(Writer *writer)
{
	MemoryContext caller;
	ListCell *cell;

	writer_end_chunk(writer);
	if (writer->sample_memory != NULL)
		writer_choose_maps(writer);

	caller = MemoryContextSwitchTo(writer->scratch);
	for (int i = 0; i < writer->ncolumns; i++)
	{
		builder_release(writer->columns[i].chunk);
		if (writer->columns[i].splitter != NULL)
			splitter_shrink(writer->columns[i].splitter);
		foreach(cell, writer->maps)
			map_writer_shrink(lfirst(cell), writer->output, i);
	}
	chunk_group_write(&writer->group, writer->ncolumns);
	chunk_group_shrink(&writer->group);
	output_shrink(writer->output);
	MemoryContextSwitchTo(caller);
	MemoryContextReset(writer->scratch);
}

static Zoned__DataLayout *
finish_data(Writer *writer)
{
	Zoned__DataLayout *data = palloc(sizeof(Zoned__DataLayout));

	zoned__data_layout__init(data);
	data->directory = extent_message(output_spool(writer->output, &writer->directory));
	data->chunks = palloc(sizeof(Zoned__Partitioning));
	zoned__partitioning__init(data->chunks);

	if (writer->even_length > 0 && !writer->has_chunk_zones)
		data->chunks->zone_len = writer->even_length;
	else
	{
		data->chunks->count = writer->chunks;
		data->chunks->row_ends = extent_message(output_spool(writer->output, &writer->row_ends));
	}
	spool_discard(&writer->row_ends);
	return data;
}

WriteResult
writer_finish(Writer *writer)
{
	Output *output = writer->output;
	Footer footer = ZONED__FOOTER__INIT;
	Zoned__ZonedLayout layout = ZONED__ZONED_LAYOUT__INIT;
	WriteResult result = {.bounds = palloc(writer->ninputs * sizeof(Envelope))};
	MemoryContext caller = MemoryContextSwitchTo(writer->memory);
	ListCell *cell;

	writer_end_chunk(writer);
	if (writer->chunks == 0)
		prepare_chunk(writer);
	if (writer->sample_memory != NULL)
		writer_choose_maps(writer);

	footer.file_id = output->file_id;
	footer.writer_revision = WRITER_REVISION;
	footer.rows = writer->rows;
	footer.written_at = writer->written_at;
	footer.origin = writer->origin;
	footer.encoding = unconstify(char *, GetDatabaseEncodingName());
	footer.columns = palloc(writer->ncolumns * sizeof(StoredColumn *));
	for (int i = 0; i < writer->ncolumns; i++)
		footer.columns[footer.n_columns++] = profile_finish(writer->columns[i].profile, output);
	for (int i = 0; i < writer->ninputs; i++)
		result.bounds[i] = profile_bounds(writer->columns[i].profile);
	footer.fields = palloc(list_length(writer->fields) * sizeof(StoredField *));
	foreach(cell, writer->fields)
		footer.fields[footer.n_fields++] = lfirst(cell);
	if (writer->summary != NULL)
		map_writer_finish_summary(writer->summary, output, &footer);

	/* The directories come last, where a reader gets them with the footer. */
	chunk_group_write(&writer->group, writer->ncolumns);
	foreach(cell, writer->maps)
		map_writer_end_runs(lfirst(cell), output);
	Assert(list_length(writer->maps) <= MAX_MAPS);
	footer.layout = &layout;
	layout.data = finish_data(writer);
	layout.maps = palloc(list_length(writer->maps) * sizeof(MapMetadata *));
	layout.tables = palloc(list_length(writer->maps) * sizeof(Zoned__StatisticsTable *));
	foreach(cell, writer->maps)
		map_writer_finish(lfirst(cell), output, &footer);
	result.rows = writer->rows;
	result.map_bytes = output->map_bytes;
	result.footer_offset = output_size(output);
	result.stamp = output_finish(output, &footer);
	result.bytes = output_size(output);

	if (writer->reports_progress)
		pgstat_progress_end_command();
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(writer->memory);
	return result;
}
