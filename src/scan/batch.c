/*
 * batch.c
 *	  Some rows of one chunk, whose columns are decoded when first asked for.
 *
 * A filter narrows the selection before it asks for its next column, so each
 * column is fetched only for the rows that have passed so far.
 */
#include "postgres.h"

#include "compat.h"

#include "access/sysattr.h"
#include "executor/executor.h"
#include "utils/rel.h"

#include "codec/kernels.h"
#include "scan/batch.h"

/* What the rows of one batch may take.  It leaves full batches to all but very wide queries. */
#define BATCH_BYTES (4 << 20)

/* With fewer, the work for each batch would outweigh that for its rows. */
#define LEAST_BATCH_ROWS 64

Batch *
batch_create(Schema *schema)
{
	Batch *batch = palloc0(sizeof(Batch));

	batch->memory = CurrentMemoryContext;
	batch->schema = schema;
	batch->most_rows = BATCH_ROWS;
	batch->columns = palloc0(schema->count * sizeof(BatchColumn));
	return batch;
}

void
batch_limit_rows(Batch *batch, Size bytes_per_row)
{
	while (batch->most_rows > LEAST_BATCH_ROWS && batch->most_rows * bytes_per_row > BATCH_BYTES)
		batch->most_rows /= 2;
}

void
batch_set_file(Batch *batch, TableFile *file)
{
	/* Not sooner, since most scans of a plan with many partitions may never run. */
	for (size_t i = 0; i < lengthof(batch->rows) && batch->rows[i] == NULL; i++)
		batch->rows[i] =
			MemoryContextAlloc(batch->memory, BATCH_ROWS * sizeof(uint16) + BUFFER_SLACK);

	batch->file = file;
	batch->chunk_rows = (Range){0, 0};
	batch->selection.count = 0;
}

/* Returns the end of the rows that a batch starting there can hold. */
static uint64
start_at(Batch *batch, uint64 row)
{
	if (row < batch->chunk_rows.start || row >= batch->chunk_rows.end)
	{
		batch->chunk = partitioning_find(&batch->file->directory.chunks, row);
		batch->chunk_rows = chunk_rows(&batch->file->directory, batch->chunk);
		batch->chunk_serial++;
	}
	batch->serial++;
	batch->selection = (Selection){.start = row - batch->chunk_rows.start};
	return Min(row + batch->most_rows, batch->chunk_rows.end);
}

uint64
batch_select_range(Batch *batch, Range rows)
{
	uint64 end = min_u64(start_at(batch, rows.start), rows.end);

	batch->selection.count = end - rows.start;
	return end;
}

size_t
batch_select_rows(Batch *batch, const uint64 *rows, size_t count)
{
	uint64 end = start_at(batch, rows[0]);
	size_t taken = 0;

	for (; taken < count && rows[taken] < end; taken++)
		batch->rows[0][taken] = rows[taken] - rows[0];
	batch->selection.rows = batch->rows[0];
	batch->selection.count = taken;
	return taken;
}

void
batch_narrow(Batch *batch, const uint64 *bits)
{
	Selection *selection = &batch->selection;
	uint16 *kept = batch->rows[selection->rows == batch->rows[0]];
	uint32 count = kernels->count_bits(bits, selection->count);

	if (count == selection->count)
		return;
	if (count > 0)
		(void) kernels->bits_to_rows(bits, selection->count, kept);
	for (uint32 i = 0; selection->rows != NULL && i < count; i++)
		kept[i] = selection->rows[kept[i]];
	selection->rows = kept;
	selection->count = count;
	batch->serial++;
}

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
	if (column->chunk_serial != batch->chunk_serial)
	{
		column->reader->conversion = binding->conversion;
		reader_open(column->reader, &batch->file->file->source,
					chunk_extent(&batch->file->directory, batch->chunk, binding->stored), rows,
					for_values && batch->selection.count > rows / 8);
		column->chunk_serial = batch->chunk_serial;
	}
	return column->reader;
}

/* For a few rows, it is less work to fetch their entries than to go through all. */
static bool
dictionary_pays(const Batch *batch, const ChunkReader *reader)
{
	uint32 size = reader_dictionary_size(reader);

	return size > 0 && size <= batch->selection.count;
}

static const Vector *
read_column(Batch *batch, int index, bool may_be_coded)
{
	ChunkReader *reader = open_column(batch, index, true);

	if (reader == NULL)
		return vector_repeat(&batch->columns[index].repeated, batch->memory,
							 batch->schema->columns[index].missing, batch->selection.count);
	return reader_read(reader, &batch->selection, may_be_coded && dictionary_pays(batch, reader));
}

const Vector *
batch_column(Batch *batch, int index, bool may_be_coded)
{
	BatchColumn *column = &batch->columns[index];

	if (column->serial != batch->serial)
	{
		column->vector = read_column(batch, index, may_be_coded);
		column->flat = column->vector->codes ? NULL : column->vector;
		column->serial = batch->serial;
	}
	if (!may_be_coded && column->flat == NULL)
		column->flat = vector_flatten(&column->flattened, batch->memory, column->vector);
	return may_be_coded ? column->vector : column->flat;
}

const Vector *
batch_dictionary(Batch *batch, int column)
{
	ChunkReader *reader = open_column(batch, column, false);

	if (reader == NULL)
		return batch->schema->columns[column].missing;
	return dictionary_pays(batch, reader) ? reader_dictionary(reader) : NULL;
}

bool
batch_has_nulls(Batch *batch, int column)
{
	ChunkReader *reader = open_column(batch, column, false);

	return reader ? decoder_null_count(reader->decoder) > 0
				  : vector_is_null(batch->schema->columns[column].missing, 0);
}

ColumnSet *
column_set_create(const Schema *schema, const Bitmapset *attributes)
{
	ColumnSet *set = palloc0(sizeof(ColumnSet));
	bool whole_row = bms_is_member(0 - FirstLowInvalidHeapAttributeNumber, attributes);
	int most = whole_row ? schema->count : bms_num_members(attributes);

	set->columns = palloc(most * sizeof(int));
	set->vectors = palloc(most * sizeof(Vector *));
	for (int i = 0; i < schema->count; i++)
		if (schema->columns[i].name != NULL &&
			(whole_row || bms_is_member(i + 1 - FirstLowInvalidHeapAttributeNumber, attributes)))
			set->columns[set->count++] = i;
	return set;
}

static void
name_file_in_error(void *arg)
{
	const char **names = arg;

	errcontext("column \"%s\" of zoned file \"%s\"", names[0], names[1]);
}

static pg_noinline void
check_domain(Batch *batch, TableColumn *column, Datum value, bool isnull)
{
	const char *names[] = {column->name, batch->file->file->source.path};
	ErrorContextCallback context = {error_context_stack, name_file_in_error, names};

	error_context_stack = &context;
	domain_checks_apply(column->domain_checks, value, isnull);
	error_context_stack = context.previous;
}

void
batch_fill_slot(Batch *batch, ColumnSet *set, uint32 i, TupleTableSlot *slot)
{
	if (set->serial != batch->serial)
	{
		for (int k = 0; k < set->count; k++)
			set->vectors[k] = batch_column(batch, set->columns[k], true);
		set->serial = batch->serial;
	}

	for (int k = 0; k < set->count; k++)
	{
		const Vector *vector = set->vectors[k];
		int index = set->columns[k];
		TableColumn *column = &batch->schema->columns[index];
		bool isnull = vector_is_null(vector, i);

		slot->tts_isnull[index] = isnull;
		slot->tts_values[index] = isnull ? 0 : vector_datum(column->type, vector, i);
		if (unlikely(column->domain_checks != NULL))
			check_domain(batch, column, slot->tts_values[index], isnull);
	}
}

TupleTableSlot *
make_row_slot(Relation relation)
{
	TupleTableSlot *slot =
		MakeSingleTupleTableSlot(CreateTupleDescCopy(RelationGetDescr(relation)), &TTSOpsVirtual);

	ExecStoreAllNullTuple(slot);
	slot->tts_tableOid = RelationGetRelid(relation);
	return slot;
}
