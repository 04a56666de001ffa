/*
 * batch.c
 *	  Some rows of one chunk, whose columns are decoded when first asked for.
 *
 * Every row that a scan reads comes through a batch, so this is where deleted rows are hidden.
 *
 * A batch starts as a range of rows.  Each qual narrows it to the rows that pass, before the next
 * qual asks for its column.  So a column is decoded only for the rows that are still selected.
 */
#include "postgres.h"

#include "compat.h"

#include "utils/memutils.h"

#include "codec/kernels.h"
#include "expr/column_function.h"
#include "expr/paths.h"
#include "scan/batch.h"
#include "types/owned.h"
#include "types/reader.h"

/* What the rows of one batch may take.  It leaves full batches to all but very wide queries. */
#define BATCH_BYTES THRESHOLD("batch_bytes", 4 << 20)

/* With fewer, the work for each batch would outweigh that for its rows. */
#define LEAST_BATCH_ROWS 64

/* After a short start, each batch is this many times as long as the one before. */
#define BATCH_GROWTH 8

/*
 * The buffers that the next statement may get.  A lookup needs no more, and a long scan can wait.
 */
#define KEPT_BYTES (2 << 20)

typedef struct BatchColumn
{
	ChunkReader *reader;
	uint64 chunk_serial; /* the input's dictionary_serial, when the reader opened its chunk */
	uint64 serial;		 /* the input's, when the vector was read */
	const Vector *vector;
	const Vector *flat;
	Vector converted;
	OwnedVector repeated;
	OwnedVector flattened;
	Builder *assembled; /* for documents and their paths */
} BatchColumn;

/* NULL for a column that the file lacks. */
static ChunkReader *
open_column(Batch *batch, int index, bool for_values)
{
	const Binding *binding = &batch->file->bindings[index];
	BatchColumn *column = &batch->columns[index];
	uint32 rows = batch->chunk_rows.end - batch->chunk_rows.start;

	if (binding->stored == NOT_STORED)
		return NULL;
	if (column->reader == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(batch->memory);

		column->reader = reader_create(binding->column->type);
		MemoryContextSwitchTo(caller);
	}
	if (column->chunk_serial != batch->input.dictionary_serial)
	{
		reader_set_column(column->reader,
						  binding->conversion ? binding->conversion->from : binding->column->type,
						  batch->file->footer->columns[binding->stored]);
		reader_open(column->reader, &batch->file->file->source,
					chunk_extent(&batch->file->directory, batch->chunk, binding->stored), rows,
					for_values && batch->selection.count > rows / 8);
		column->chunk_serial = batch->input.dictionary_serial;
	}
	return column->reader;
}

static BatchColumn *
column_state(Batch *batch, int index)
{
	const Schema *schema = batch->input.schema;

	Assert(index >= 0 && index < schema->count + schema->npaths);
	if (index < schema->count)
		return &batch->columns[index];
	if (batch->paths == NULL)
		batch->paths =
			MemoryContextAllocZero(batch->memory, schema->most_paths * sizeof(BatchColumn));
	return &batch->paths[index - schema->count];
}

/* Is it a path, or a jsonb column that this file has split?  If so, says how to ask for it. */
static bool
is_assembled(Batch *batch, int index, PathRequest *request)
{
	const TableColumn *column = &batch->input.schema->columns[index];
	const PathColumn *path = column->path;
	const Binding *document = &batch->file->bindings[path != NULL ? path->document : index];

	if (path == NULL &&
		(column->type->form != FORM_JSONB || !is_split(batch->file->footer, document->stored)))
		return false;
	*request = (PathRequest){
		document->stored, document->stored == NOT_STORED ? document->column->missing : NULL,
		path != NULL ? path->keys : (KeyPath){0}, path != NULL ? path->form : AS_VALUE};

	return true;
}

static DocumentReader *
documents_of(Batch *batch)
{
	if (batch->documents == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(batch->memory);

		batch->documents = document_reader_create();
		document_reader_set_file(batch->documents, &batch->file->file->source, batch->file->footer);
		MemoryContextSwitchTo(caller);
	}
	return batch->documents;
}

static ChunkRows
selected_rows(Batch *batch)
{
	return (ChunkRows){&batch->file->directory, batch->chunk, batch->input.dictionary_serial,
					   &batch->selection, batch->input.serial};
}

/* For a few rows, it is less work to fetch their entries than to go through all. */
static bool
dictionary_pays(const Batch *batch, int index)
{
	uint32 size = reader_dictionary_size(batch->columns[index].reader);

	return size > 0 && size <= batch->selection.count &&
		   batch->file->bindings[index].conversion == NULL;
}

static Builder *
builder_of(Batch *batch, int index)
{
	BatchColumn *column = column_state(batch, index);

	if (column->assembled == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(batch->memory);

		column->assembled = builder_create(batch->input.schema->columns[index].type);
		MemoryContextSwitchTo(caller);
	}
	return column->assembled;
}

/* For a type that has been changed to one with the same datums, but perhaps another form. */
static const Vector *
relabel(Builder *builder, const ValueType *from, const Vector *stored)
{
	MemoryContext caller = MemoryContextSwitchTo(
		AllocSetContextCreate(CurrentMemoryContext, "zoned datums", ALLOCSET_DEFAULT_SIZES));

	builder_reset(builder);
	for (uint32 row = 0; row < stored->count; row++)
		if (vector_is_null(stored, row))
			builder_add_null(builder);
		else
			builder_add(builder, vector_datum(from, stored, row));
	MemoryContextDelete(MemoryContextSwitchTo(caller));
	return builder_finish(builder);
}

static const Vector *
read_column(Batch *batch, int index, bool may_be_coded)
{
	const Binding *binding = &batch->file->bindings[index];
	BatchColumn *column = &batch->columns[index];
	ChunkReader *reader = open_column(batch, index, true);
	const Vector *stored;

	if (reader == NULL)
		return vector_repeat(&column->repeated, batch->memory, binding->column->missing,
							 batch->selection.count);
	stored = reader_read(reader, &batch->selection, may_be_coded && dictionary_pays(batch, index));
	if (binding->conversion == NULL)
		return stored;

	column->converted = binding->conversion->cast != NULL
							? *column_function_apply(binding->conversion->cast, stored)
							: *relabel(builder_of(batch, index), binding->conversion->from, stored);
	column->converted.source = stored->source;
	return &column->converted;
}

/* A column's default may be long, so we do not let each row have a copy of it. */
static const Vector *
read_assembled(Batch *batch, int index, PathRequest request)
{
	BatchColumn *column = column_state(batch, index);
	ChunkRows rows = selected_rows(batch);

	if (request.missing == NULL)
		return document_read(documents_of(batch), rows, request, builder_of(batch, index));
	rows.selection = &(Selection){.count = 1};
	return vector_repeat(
		&column->repeated, batch->memory,
		document_read(documents_of(batch), rows, request, builder_of(batch, index)),
		batch->selection.count);
}

static const Vector *
get_column(VectorInput *input, int index, bool may_be_coded)
{
	Batch *batch = (Batch *) input;
	BatchColumn *column = column_state(batch, index);
	PathRequest request;

	Assert(input->count > 0);
	if (column->serial != input->serial)
	{
		column->vector = is_assembled(batch, index, &request)
							 ? read_assembled(batch, index, request)
							 : read_column(batch, index, may_be_coded);
		column->flat = column->vector->codes ? NULL : column->vector;
		column->serial = input->serial;
	}
	if (!may_be_coded && column->flat == NULL)
		column->flat = vector_flatten(&column->flattened, batch->memory, column->vector);
	return may_be_coded ? column->vector : column->flat;
}

static const Vector *
get_dictionary(VectorInput *input, int index)
{
	Batch *batch = (Batch *) input;
	PathRequest request;

	if (is_assembled(batch, index, &request))
		return document_dictionary(documents_of(batch), selected_rows(batch), request);
	if (open_column(batch, index, false) == NULL)
		return input->schema->columns[index].missing;
	return dictionary_pays(batch, index) ? reader_dictionary(batch->columns[index].reader) : NULL;
}

static bool
may_have_nulls(VectorInput *input, int index)
{
	ChunkReader *reader;

	if (index >= input->schema->count)
		return true;
	reader = open_column((Batch *) input, index, false);
	return reader ? decoder_null_count(reader->decoder) > 0
				  : vector_is_null(input->schema->columns[index].missing, 0);
}

static bool
find_entries(VectorInput *input, int index, const uint64 *entries, uint64 *bits)
{
	Batch *batch = (Batch *) input;
	PathRequest request;

	return !is_assembled(batch, index, &request) &&
		   decoder_find_entries(open_column(batch, index, false)->decoder, &batch->selection,
								entries, bits);
}

static Batch *
batch_create(const Schema *schema)
{
	Batch *batch = palloc(sizeof(Batch));

	*batch = (Batch){.input = {.schema = schema,
							   .serial = 1,
							   .dictionary_serial = 1,
							   .column = get_column,
							   .dictionary = get_dictionary,
							   .may_have_nulls = may_have_nulls,
							   .find_entries = find_entries},
					 .memory = AllocSetContextCreate(CurrentMemoryContext, "zoned vectors",
													 ALLOCSET_START_SMALL_SIZES),
					 .most_rows = BATCH_ROWS,
					 .next_rows = BATCH_ROWS,
					 .columns = palloc0(schema->count * sizeof(BatchColumn))};
	return batch;
}

Batch *
batch_for_table(const Table *table)
{
	KeptArchive *archive = table->borrowed;
	MemoryContext caller;

	if (archive == NULL)
		return batch_create(table->schema);
	caller = MemoryContextSwitchTo(archive->memory);
	if (archive->batch == NULL)
		archive->batch = batch_create(table->schema);
	archive->batch->most_rows = archive->batch->next_rows = BATCH_ROWS;
	MemoryContextSwitchTo(caller);
	return archive->batch;
}

void
batch_end(Batch *batch)
{
	if (batch->documents != NULL || MemoryContextMemAllocated(batch->memory, true) > KEPT_BYTES)
		batch_release(batch);
}

void
batch_limit_rows(Batch *batch, Size bytes_per_row)
{
	while (batch->most_rows > LEAST_BATCH_ROWS && batch->most_rows * bytes_per_row > BATCH_BYTES)
		batch->most_rows /= 2;
}

void
batch_start_small(Batch *batch)
{
	batch->next_rows = LEAST_BATCH_ROWS;
}

void
batch_release(Batch *batch)
{
	Assert(batch->file == NULL);
	MemoryContextReset(batch->memory);
	memset(batch->columns, 0, batch->input.schema->count * sizeof(BatchColumn));
	batch->paths = NULL;
	batch->documents = NULL;
	batch->offsets[0] = batch->offsets[1] = NULL;
	batch->bits = NULL;
	batch->input.dictionary_serial++;
}

/* Every change to the selection ends here.  NULL offsets mean consecutive rows. */
static void
set_selection(Batch *batch, const uint16 *offsets, uint32 count)
{
	Assert(count <= batch->most_rows);
	batch->selection.rows = offsets;
	batch->selection.bits = NULL;
	batch->has_deleted_rows = batch->has_unread_marks = false;
	batch->selection.count = batch->input.count = count;
	batch->input.serial++;
}

void
batch_clear(Batch *batch)
{
	set_selection(batch, NULL, 0);
}

void
batch_set_file(Batch *batch, TableFile *file)
{
	/* Not sooner, since most scans of a plan with many partitions may never run. */
	for (size_t i = 0; i < lengthof(batch->offsets) && batch->offsets[i] == NULL; i++)
		batch->offsets[i] =
			MemoryContextAlloc(batch->memory, BATCH_ROWS * sizeof(uint16) + BUFFER_SLACK);
	if (batch->bits == NULL)
		batch->bits = MemoryContextAlloc(batch->memory, BATCH_WORDS * sizeof(uint64));

	if (batch->documents != NULL && file != NULL)
		document_reader_set_file(batch->documents, &file->file->source, file->footer);
	batch->file = file;
	batch->chunk_rows = (Range){0, 0};
	batch_clear(batch);
}

/* Returns the end of the rows that a batch starting there can hold. */
static uint64
start_at(Batch *batch, uint64 row)
{
	Assert(batch->file != NULL && row < batch->file->footer->rows);
	if (row < batch->chunk_rows.start || row >= batch->chunk_rows.end)
	{
		batch->chunk = partitioning_find(&batch->file->directory.chunks, row);
		batch->chunk_rows = chunk_rows(&batch->file->directory, batch->chunk);
		batch->input.dictionary_serial++;
	}
	batch->selection.start = row - batch->chunk_rows.start;
	return Min(row + batch->most_rows, batch->chunk_rows.end);
}

Range
batch_rows_in_chunk(Batch *batch, Range rows)
{
	(void) start_at(batch, rows.start);
	return (Range){rows.start, Min(rows.end, batch->chunk_rows.end)};
}

Range
batch_bound_rows(Batch *batch, Range rows, int column, Envelope values)
{
	ChunkReader *reader =
		batch->file->bindings[column].conversion == NULL ? open_column(batch, column, false) : NULL;
	Range bounded;

	if (reader == NULL)
		return rows;
	bounded = decoder_bound_rows(reader->decoder, values);
	rows.start = Min(Max(rows.start, batch->chunk_rows.start + bounded.start), rows.end);
	rows.end = Max(Min(rows.end, batch->chunk_rows.start + bounded.end), rows.start);
	return rows;
}

uint64
batch_select_range(Batch *batch, Range rows, bool may_wait)
{
	Assert(rows.start < rows.end);
	rows.end =
		min_u64(start_at(batch, rows.start), min_u64(rows.end, rows.start + batch->next_rows));
	batch->next_rows = Min(batch->next_rows * BATCH_GROWTH, BATCH_ROWS);
	set_selection(batch, NULL, rows.end - rows.start);
	batch->has_unread_marks = may_wait && deleted_rows_can_wait(deleted_rows_of(batch->file));
	batch->has_deleted_rows = deleted_rows_of(batch->file) != NULL && !batch->has_unread_marks &&
							  deleted_rows_mask(deleted_rows_of(batch->file), rows, batch->bits);
	return rows.end;
}

uint32
batch_count_live(const Batch *batch)
{
	return batch->has_deleted_rows ? kernels->count_bits(batch->bits, batch_count(batch))
								   : batch_count(batch);
}

void
batch_hide_deleted(Batch *batch)
{
	uint64 all[BATCH_WORDS];

	if (!batch->has_deleted_rows && !batch->has_unread_marks)
		return;
	bitmap_fill(all, batch_count(batch), true);
	batch_narrow(batch, all);
}

/* Takes the range in which the selected rows lie. */
static void
hide_deleted_among_listed(Batch *batch, Range rows)
{
	uint64 left[BATCH_WORDS];
	uint64 kept[BATCH_WORDS];

	if (deleted_rows_of(batch->file) == NULL ||
		!deleted_rows_mask(deleted_rows_of(batch->file), rows, left))
		return;
	bitmap_fill(kept, batch_count(batch), false);
	for (uint32 i = 0; i < batch_count(batch); i++)
		if (bit_test(left, batch->selection.rows[i]))
			bit_set(kept, i);
	batch_narrow(batch, kept);
}

size_t
batch_select_rows(Batch *batch, const uint64 *rows, size_t count)
{
	uint64 end = start_at(batch, rows[0]);
	size_t taken = 0;

	for (; taken < count && rows[taken] < end; taken++)
		batch->offsets[0][taken] = rows[taken] - rows[0];
	set_selection(batch, batch->offsets[0], taken);
	hide_deleted_among_listed(batch, (Range){rows[0], end});
	return taken;
}

void
batch_select_again(Batch *batch, uint64 start, const uint16 *offsets, uint32 count)
{
	(void) start_at(batch, start);
	set_selection(batch, memcpy(batch->offsets[0], offsets, count * sizeof(uint16)), count);
}

void
batch_narrow(Batch *batch, const uint64 *bits)
{
	const uint16 *before = batch->selection.rows;
	uint32 total = batch_count(batch);
	uint16 *kept = batch->offsets[before == batch->offsets[0]];
	uint64 live[BATCH_WORDS];
	uint32 count;

	if (batch->has_deleted_rows)
	{
		for (size_t i = 0; i < BITMAP_WORDS(total); i++)
			live[i] = bits[i] & batch->bits[i];
		bits = live;
	}
	else if (batch->has_unread_marks)
	{
		uint64 first = batch->chunk_rows.start + batch->selection.start;

		bits = memcpy(live, bits, BITMAP_WORDS(total) * sizeof(uint64));
		bitmap_trim(live, total);
		deleted_rows_remove(deleted_rows_of(batch->file), (Range){first, first + total}, live);
		batch->has_unread_marks = false;
	}
	count = kernels->count_bits(bits, total);
	if (count == total)
		return;
	if (count > 0)
		(void) kernels->bits_to_rows(bits, total, kept);
	for (uint32 i = 0; before != NULL && i < count; i++)
		kept[i] = before[kept[i]];
	set_selection(batch, kept, count);
	if (before == NULL)
		batch->selection.bits = memcpy(batch->bits, bits, BITMAP_WORDS(total) * sizeof(uint64));
}
