/*
 * document_reader.c
 *	  Reads the documents of a jsonb column, or one path of them.
 *
 * splice.c says how documents are split into outlines and fields.  A path is read in the cheapest
 * of three ways:
 *
 * 1. The text of a field is in its own columns, and needs nothing else.
 * 2. What no field has a part in is found in the outlines, once for each entry of their dictionary.
 * 3. Anything else is put together row by row, from the outline and the fields below the path.
 *
 * A column that has not been split, as in a file of version 1, is just outlines without any fields.
 */
#include "postgres.h"

#include "compat.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "document/document_reader.h"
#include "document/splice.h"
#include "format/limits.h"
#include "types/decimal.h"
#include "types/owned.h"
#include "types/reader.h"

/* One of the file's columns.  Each is read once for the same rows, however many paths need it. */
typedef struct ColumnReader
{
	ChunkReader *reader;
	uint64 chunk_serial;
	uint64 serial;
	const Vector *values;

	/* Of a column of outlines. */
	PathTree *tree;		   /* made on first need, for each file */
	ByteBuffer is_checked; /* for each entry of the vector's dictionary, or else each row */
} ColumnReader;

/* The present rows of a field. */
typedef struct FieldValues
{
	const Vector *texts; /* NULL if the chunk lacks the field */
	const Vector *numbers;
	bool is_trimmed;
} FieldValues;

struct DocumentReader
{
	MemoryContext memory;
	MemoryContext file_memory;
	MemoryContext scratch;
	const ValueType *outline_type;
	const ValueType *text_type;
	const ValueType *number_type;
	List *columns; /* of ColumnReader, by the file's column; NULL until needed */
	Source *source;
	const Footer *footer;
	ChunkRows rows;

	/* While documents are put together. */
	FieldValues fields[MAX_FIELDS];
	uint32 row;
	uint64 bytes_put_back;
};

DocumentReader *
document_reader_create(void)
{
	DocumentReader *reader = palloc0(sizeof(DocumentReader));

	reader->memory = CurrentMemoryContext;
	reader->file_memory =
		AllocSetContextCreate(CurrentMemoryContext, "zoned fields", ALLOCSET_SMALL_SIZES);
	reader->scratch =
		AllocSetContextCreate(CurrentMemoryContext, "zoned documents", ALLOCSET_DEFAULT_SIZES);
	reader->outline_type = value_type_create(JSONBOID, -1, InvalidOid);
	reader->text_type = value_type_create(TEXTOID, -1, InvalidOid);
	reader->number_type = value_type_create(NUMERICOID, -1, InvalidOid);
	return reader;
}

void
document_reader_set_file(DocumentReader *reader, Source *source, const Footer *footer)
{
	ListCell *cell;

	reader->source = source;
	reader->footer = footer;
	MemoryContextReset(reader->file_memory);
	foreach(cell, reader->columns)
		if (lfirst(cell) != NULL)
			((ColumnReader *) lfirst(cell))->tree = NULL;
}

bool
is_split(const Footer *footer, int document)
{
	for (size_t i = 0; i < footer->n_fields; i++)
		if ((int) footer->fields[i]->document == document)
			return true;
	return false;
}

static ColumnReader *
column_reader(DocumentReader *reader, uint32 index)
{
	MemoryContext caller = MemoryContextSwitchTo(reader->memory);
	ColumnReader *column;

	while ((uint32) list_length(reader->columns) <= index)
		reader->columns = lappend(reader->columns, NULL);
	column = list_nth(reader->columns, (int) index);
	if (column == NULL)
	{
		column = lfirst(list_nth_cell(reader->columns, (int) index)) = palloc(sizeof(ColumnReader));
		*column = (ColumnReader){reader_create(NULL), .is_checked = BUFFER_IN(reader->memory)};
	}
	MemoryContextSwitchTo(caller);
	return column;
}

static ColumnReader *
open_column(DocumentReader *reader, uint32 index, const ValueType *type)
{
	ColumnReader *column = column_reader(reader, index);
	const ChunkRows *rows = &reader->rows;

	if (column->chunk_serial != rows->chunk_serial)
	{
		Range all = chunk_rows(rows->directory, rows->chunk);

		column->reader->type = type;
		reader_open(column->reader, reader->source,
					chunk_extent(rows->directory, rows->chunk, index), all.end - all.start,
					rows->selection->count > (all.end - all.start) / 8);
		column->chunk_serial = rows->chunk_serial;
	}
	return column;
}

static bool
is_worth_coding(const DocumentReader *reader, const ColumnReader *column)
{
	uint32 size = reader_dictionary_size(column->reader);

	return size > 0 && size <= reader->rows.selection->count;
}

static const Vector *
read_column(DocumentReader *reader, uint32 index, const ValueType *type)
{
	ColumnReader *column = open_column(reader, index, type);

	if (column->serial != reader->rows.serial)
	{
		column->values =
			reader_read(column->reader, reader->rows.selection, is_worth_coding(reader, column));
		column->serial = reader->rows.serial;
		column->is_checked.len = 0;
	}
	return column->values;
}

static bool
chunk_has_field(const DocumentReader *reader, const StoredField *field)
{
	return field != NULL &&
		   (!field->is_partial ||
			chunk_extent(reader->rows.directory, reader->rows.chunk, field->texts).length > 0);
}

static FieldValues
read_field(DocumentReader *reader, const StoredField *field)
{
	FieldValues values = {read_column(reader, field->texts, reader->text_type),
						  .is_trimmed = field->is_trimmed};

	if (field->has_numbers)
		values.numbers = read_column(reader, field->texts + 1, reader->number_type);
	if (values.numbers != NULL && values.numbers->lane != LANE_DECIMAL)
		corrupt(reader->source, "A field's numbers are not scaled integers.");
	return values;
}

/* Returns false if the row's value is not among the field's numbers. */
static inline bool
number_at(const FieldValues *field, uint32 row, int64 *value, int *scale)
{
	if (field->numbers == NULL || vector_is_null(field->numbers, row))
		return false;
	*value = vector_int(field->numbers, row);
	*scale = field->numbers->scale;
	if (field->is_trimmed)
		trim_decimal(value, scale);
	return true;
}

static const Vector *
finish_results(const DocumentReader *reader, Builder *results)
{
	(void) builder_finish(results);
	results->vector.source = reader->source;
	return &results->vector;
}

static const Vector *
read_texts(DocumentReader *reader, const StoredField *field, Builder *results)
{
	FieldValues values = read_field(reader, field);
	OwnedVector flat = {0};
	const Vector *texts;

	if (values.numbers == NULL)
		return values.texts;
	texts = vector_flatten(&flat, reader->scratch, values.texts);
	for (uint32 row = 0; row < texts->count; row++)
	{
		char room[DECIMAL_TEXT_BYTES];
		int64 value;
		int scale;

		if (number_at(&values, row, &value, &scale))
			builder_add_bytes(results, decimal_to_text(value, scale, room));
		else
			builder_add_row(results, texts, row);
	}
	return finish_results(reader, results);
}

static PathTree *
tree_of(DocumentReader *reader, int document)
{
	ColumnReader *column = column_reader(reader, document);
	MemoryContext caller;

	if (column->tree != NULL)
		return column->tree;
	caller = MemoryContextSwitchTo(reader->file_memory);
	column->tree = path_tree_create();
	for (size_t i = 0; i < reader->footer->n_fields; i++)
		if ((int) reader->footer->fields[i]->document == document)
			path_tree_add(column->tree, key_path_of_field(reader->footer->fields[i]))->field =
				(int) i;
	MemoryContextSwitchTo(caller);
	return column->tree;
}

/* Reads the field at the top of a tree, and perhaps those below.  Returns whether there are any. */
static bool
read_fields(DocumentReader *reader, const PathTree *tree, bool below_too)
{
	bool any = false;
	ListCell *cell;

	check_stack_depth();
	if (tree->field != NO_FIELD)
	{
		const StoredField *field = reader->footer->fields[tree->field];

		any = chunk_has_field(reader, field);
		reader->fields[tree->field] = any ? read_field(reader, field) : (FieldValues){0};
	}
	foreach(cell, below_too ? tree->children : NIL)
		any |= read_fields(reader, lfirst(cell), true);
	return any;
}

static Bytes
number_from(const FieldValues *field, uint32 row)
{
	Bytes text = vector_bytes(field->texts, row);
	int64 value;
	int scale;
	Datum number =
		number_at(field, row, &value, &scale) || text_to_decimal(text, &value, &scale)
			? decimal_to_numeric(value, scale)
			: DirectFunctionCall3(numeric_in, CStringGetDatum(pnstrdup(text.data, text.len)),
								  ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1));

	return (Bytes){DatumGetPointer(number), VARSIZE(DatumGetPointer(number))};
}

/* A Substitute: the blank in the outline says what type the value had. */
static void
put_back(void *arg, int index, JsonValue *value)
{
	DocumentReader *reader = arg;
	const FieldValues *field = &reader->fields[index];

	if (field->texts == NULL || value->type == JENTRY_ISCONTAINER)
		return;
	if (value->type == JENTRY_ISNUMERIC)
		value->bytes = number_from(field, reader->row);
	else if (value->type == JENTRY_ISSTRING)
		value->bytes = vector_bytes(field->texts, reader->row);
	else if (json_is_bool(*value) &&
			 bytes_start_with(vector_bytes(field->texts, reader->row), (Bytes){"t", 1}))
		value->type = JENTRY_ISBOOL_TRUE;

	/* A dictionary lets a forged file stand for far more than any chunk could have held. */
	reader->bytes_put_back += value->bytes.len;
	if (reader->bytes_put_back > MAX_VECTOR_BYTES)
		corrupt(reader->source, "A chunk's documents are larger than any can be.");
}

/* Returns the value that the request's form is about, as the outline has it. */
static JsonValue
find_in_outline(const DocumentReader *reader, Bytes outline, KeyPath path, bool *is_checked)
{
	JsonValue value;

	if (!*is_checked)
		check_stored_bytes(reader->outline_type, outline, reader->source);
	*is_checked = true;
	value = json_root(outline);
	for (int i = 0; i < path.depth; i++)
		value = json_member(value, path.keys[i]);
	return value;
}

/* What is remembered of one of the outlines' entries. */
typedef struct Memo
{
	JsonValue value;
	bool is_known;
	const Shape *shape; /* kept only once a second row has the entry */
	uint32 row;			/* the first that has it */
	size_t start;		/* of that row's result in the builder's heap */
} Memo;

static const Shape *
shape_for(const DocumentReader *reader, Memo *memo, const PathTree *tree)
{
	MemoryContext caller;

	if (memo->row == reader->row)
		return shape_of(memo->value, tree);
	if (memo->shape == NULL)
	{
		caller = MemoryContextSwitchTo(reader->scratch);
		memo->shape = shape_of(memo->value, tree);
		MemoryContextSwitchTo(caller);
	}
	return memo->shape;
}

/* "tree" has the fields to put back, and is NULL if there are none. */
static void
add_result(DocumentReader *reader, const PathRequest *request, Memo *memo, const PathTree *tree,
		   Builder *results)
{
	JsonValue value = memo->value;
	ByteBuffer whole = BUFFER_IN(CurrentMemoryContext);
	const char *name;

	if (value.type == JSON_ABSENT || (value.type == JENTRY_ISNULL && request->form == AS_TEXT))
		builder_add_null(results);
	else if (request->form == AS_VALUE)
	{
		size_t start = results->heap.len;

		splice_document(&results->heap, shape_for(reader, memo, tree), put_back, reader);
		builder_end_bytes(results, start);
	}
	else if (request->form == AS_TYPE)
	{
		name = json_type_name(value);
		builder_add_bytes(results, (Bytes){name, strlen(name)});
	}
	else if (request->form == AS_HAS_KEY)
	{
		if (tree != NULL && tree->field != NO_FIELD)
			put_back(reader, tree->field, &value);
		builder_add_int(results, json_has_key(value, request->path.keys[request->path.depth - 1]));
	}
	else if (tree == NULL)
		builder_add_bytes(results, json_text(value));
	else
	{
		splice_document(&whole, shape_for(reader, memo, tree), put_back, reader);
		check_stored_bytes(reader->outline_type, (Bytes){whole.data, whole.len}, reader->source);
		builder_add_bytes(results, json_text(json_root((Bytes){whole.data, whole.len})));
	}
}

/* The fields that the request needs, which this reads.  NULL if the outlines are enough. */
static const PathTree *
fields_for(DocumentReader *reader, const PathRequest *request, KeyPath path)
{
	const PathTree *tree = request->missing == NULL && request->form != AS_TYPE
							   ? path_tree_find(tree_of(reader, request->document), path)
							   : NULL;

	return tree != NULL && read_fields(reader, tree, request->form != AS_HAS_KEY) ? tree : NULL;
}

/* Which of the outlines' entries have been found valid. */
static bool *
checked_entries(DocumentReader *reader, const PathRequest *request, uint32 entries)
{
	ByteBuffer *flags =
		request->missing == NULL ? &column_reader(reader, request->document)->is_checked : NULL;

	if (flags == NULL)
		return palloc0(entries);
	if (flags->len == 0)
		memset(buffer_extend(flags, entries), false, entries);
	return (bool *) flags->data;
}

static const Vector *
read_by_outlines(DocumentReader *reader, const PathRequest *request, Builder *results)
{
	KeyPath path = {request->path.depth - (request->form == AS_HAS_KEY), request->path.keys};
	uint32 count = reader->rows.selection->count;
	const Vector *outlines = request->missing != NULL
								 ? request->missing
								 : read_column(reader, request->document, reader->outline_type);
	uint32 entries = outlines->codes != NULL ? outlines->dictionary->count : count;
	bool *is_checked = checked_entries(reader, request, entries);
	Memo *memos = palloc0(entries * sizeof(Memo));
	const PathTree *tree = fields_for(reader, request, path);
	MemoryContext row_memory =
		AllocSetContextCreate(reader->scratch, "zoned document", ALLOCSET_DEFAULT_SIZES);

	MemoryContextSwitchTo(row_memory);
	reader->bytes_put_back = 0;
	for (uint32 row = 0; row < count; row++)
	{
		uint32 entry = outlines->codes != NULL ? outlines->codes[row] : row;
		Memo *memo = &memos[entry];

		CHECK_FOR_INTERRUPTS();
		reader->row = row;
		if (vector_is_null(outlines, row))
			builder_add_null(results);
		else if (memo->is_known && tree == NULL)
			builder_repeat(results, memo->row, memo->start);
		else
		{
			if (!memo->is_known)
				*memo = (Memo){
					find_in_outline(reader, vector_bytes(outlines, row), path, &is_checked[entry]),
					true, NULL, row, results->heap.len};
			add_result(reader, request, memo, tree, results);
			if (!row_memory->isReset)
				MemoryContextReset(row_memory);
		}
	}
	MemoryContextSwitchTo(reader->scratch);
	return finish_results(reader, results);
}

/* The field whose own columns are all that the request needs, or NULL. */
static const StoredField *
field_for_texts(const DocumentReader *reader, const PathRequest *request)
{
	const StoredField *field = request->form == AS_TEXT && request->missing == NULL
								   ? find_field(reader->footer, request->document, request->path)
								   : NULL;

	return chunk_has_field(reader, field) ? field : NULL;
}

const Vector *
document_read(DocumentReader *reader, ChunkRows rows, PathRequest request, Builder *results)
{
	MemoryContext caller = MemoryContextSwitchTo(reader->scratch);
	const StoredField *field;
	const Vector *values;

	Assert(request.form < AS_NUMBER && (request.missing == NULL || rows.selection->count == 1));
	reader->rows = rows;
	field = field_for_texts(reader, &request);
	builder_reset(results);
	values = field != NULL ? read_texts(reader, field, results)
						   : read_by_outlines(reader, &request, results);
	MemoryContextSwitchTo(caller);
	MemoryContextReset(reader->scratch);
	return values;
}

const Vector *
document_dictionary(DocumentReader *reader, ChunkRows rows, PathRequest request)
{
	const StoredField *field;
	ColumnReader *column;

	reader->rows = rows;
	field = field_for_texts(reader, &request);
	column = field != NULL && !field->has_numbers
				 ? open_column(reader, field->texts, reader->text_type)
				 : NULL;
	return column != NULL && is_worth_coding(reader, column) ? reader_dictionary(column->reader)
															 : NULL;
}
