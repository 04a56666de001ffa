/*
 * splitter.c
 *	  Splits a chunk's documents into outlines and fields.
 *
 * document/splice.c has the idea.  The fields are chosen from the first chunk.  Documents may
 * change their shape later, so we look at a few of each further chunk too.  A field that is found
 * then is "partial": the chunks before it have its values in their outlines, and it can have no
 * maps.
 */
#include "postgres.h"

#include "compat.h"

#include "catalog/pg_type.h"
#include "common/int.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "document/splice.h"
#include "document/survey.h"
#include "format/limits.h"
#include "types/decimal.h"
#include "write/splitter.h"

/* A field's columns cost some bytes in every chunk, so a path must be in this many of the first. */
#define LEAST_DOCUMENTS THRESHOLD("least_documents", 32)
#define LEAST_SHARE 0.02

/* Of a later chunk we look at only so many, and want it in so many of those. */
#define LATER_SURVEYED THRESHOLD("later_surveyed", 256)
#define LATER_LEAST_DOCUMENTS THRESHOLD("later_least_documents", 16)

/* Text can be far longer than jsonb, as for 1e100000.  A chunk's fields may take this much more. */
#define TEXT_GROWTH THRESHOLD("text_growth", 4)
#define TEXT_ALLOWANCE THRESHOLD("text_allowance", 1 << 20)

struct Splitter
{
	MemoryContext memory;
	int column;
	List *named;
	bool has_surveyed;
	List *fields;
	PathTree *tree;
	Builder *outlines;
	Bytes zero;

	/* While it splits. */
	uint32 row;
	uint64 text_bytes;
};

Splitter *
splitter_create(int column, List *named)
{
	Splitter *splitter = palloc(sizeof(Splitter));
	const char *zero = DatumGetPointer(decimal_to_numeric(0, 0));

	*splitter = (Splitter){CurrentMemoryContext,
						   column,
						   named,
						   .tree = path_tree_create(),
						   .outlines = builder_create(value_type_create(JSONBOID, -1, InvalidOid)),
						   .zero = {zero, VARSIZE(zero)}};
	return splitter;
}

static FieldWriter *
add_field(Splitter *splitter, const PathCount *found)
{
	FieldWriter *field = palloc0(sizeof(FieldWriter));
	StoredField *stored = &field->stored;
	const ValueType *text = value_type_create(TEXTOID, -1, InvalidOid);

	zoned__field__init(stored);
	stored->document = splitter->column;
	stored->n_keys = found->path.depth;
	stored->keys = palloc(stored->n_keys * sizeof(ProtobufCBinaryData));
	for (size_t i = 0; i < stored->n_keys; i++)
		stored->keys[i] = (ProtobufCBinaryData){
			found->path.keys[i].len,
			(uint8 *) pnstrdup(found->path.keys[i].data, found->path.keys[i].len)};
	stored->is_partial = splitter->has_surveyed;
	stored->is_never_null = true;
	field->path = key_path_of_field(stored);
	field->texts = builder_create(text);
	if (found->has_numbers)
	{
		stored->has_numbers = true;
		stored->scale = found->scale;
		stored->is_trimmed = found->is_trimmed;
		field->numbers = builder_create(value_type_create(NUMERICOID, -1, InvalidOid));
		field->other_texts = builder_create(text);
	}
	path_tree_add(splitter->tree, field->path)->field = list_length(splitter->fields);
	splitter->fields = lappend(splitter->fields, field);
	return field;
}

static bool
is_named(const Splitter *splitter, KeyPath path)
{
	ListCell *cell;

	foreach(cell, splitter->named)
		if (key_paths_equal(*(KeyPath *) lfirst(cell), path))
			return true;
	return false;
}

/* A footer has its columns' names in UTF-8, which other encodings may not convert to. */
static bool
can_be_chosen(Splitter *splitter, KeyPath path)
{
	const PathTree *known = path_tree_find(splitter->tree, path);

	for (int i = 0; GetDatabaseEncoding() != PG_UTF8 && i < path.depth; i++)
		if (!bytes_are_ascii(path.keys[i]))
			return false;
	return known == NULL || known->field == NO_FIELD;
}

List *
splitter_find_fields(Splitter *splitter, const Vector *documents, int *spare)
{
	bool is_first = !splitter->has_surveyed;
	double least =
		is_first ? Max(LEAST_DOCUMENTS, LEAST_SHARE * documents->count) : LATER_LEAST_DOCUMENTS;
	List *found = NIL;
	ListCell *cell;

	if (!is_first && *spare == 0)
		return NIL;
	foreach(cell, survey_documents(documents, is_first ? documents->count : LATER_SURVEYED,
								   is_first ? splitter->named : NIL))
	{
		const PathCount *count = lfirst(cell);
		MemoryContext caller;
		FieldWriter *field;

		if (!(is_first && is_named(splitter, count->path)))
		{
			if (count->scalars < least || *spare == 0 || !can_be_chosen(splitter, count->path))
				continue;
			--*spare;
		}
		caller = MemoryContextSwitchTo(splitter->memory);
		field = add_field(splitter, count);
		MemoryContextSwitchTo(caller);
		found = lappend(found, field);
	}
	splitter->has_surveyed = true;
	return found;
}

static inline void
pad_with_nulls(Builder *builder, uint32 rows)
{
	while (builder != NULL && builder->vector.count < rows)
		builder_add_null(builder);
}

/* Returns false unless the number would come back from the field's numbers just as it is. */
static inline bool
add_number(FieldWriter *field, uint32 row, int64 value, int scale)
{
	int wanted = (int) field->stored.scale;
	bool fits = field->stored.is_trimmed ? scale <= wanted && (scale == 0 || value % 10 != 0)
										 : scale == wanted;

	if (field->numbers == NULL || !fits ||
		pg_mul_s64_overflow(value, powers_of_ten[wanted - scale], &value))
		return false;
	pad_with_nulls(field->numbers, row);
	builder_add_int(field->numbers, value);
	return true;
}

/*
 * A Substitute.  An object or an array stays in the outline, and the field has a copy of its text.
 */
static void
take_out(void *arg, int index, JsonValue *value)
{
	Splitter *splitter = arg;
	FieldWriter *field = list_nth(splitter->fields, index);
	char room[DECIMAL_TEXT_BYTES];
	int64 decimal = 0;
	int scale = 0;
	bool is_decimal;
	Bytes text;

	field->stored.is_never_null &= value->type != JENTRY_ISNULL;
	if (!field->is_in_chunk || value->type == JENTRY_ISNULL)
		return;
	is_decimal = value->type == JENTRY_ISNUMERIC && json_decimal(*value, &decimal, &scale);
	text = is_decimal ? decimal_to_text(decimal, scale, room) : json_text(*value);
	pad_with_nulls(field->texts, splitter->row);
	builder_add_bytes(field->texts, text);
	splitter->text_bytes += text.len;
	if (field->numbers != NULL && !(is_decimal && add_number(field, splitter->row, decimal, scale)))
	{
		pad_with_nulls(field->other_texts, splitter->row);
		builder_add_bytes(field->other_texts, text);
	}

	if (value->type == JENTRY_ISNUMERIC)
		value->bytes = splitter->zero;
	else if (value->type == JENTRY_ISSTRING)
		value->bytes.len = 0;
	else if (value->type == JENTRY_ISBOOL_TRUE)
		value->type = JENTRY_ISBOOL_FALSE;
}

static void
for_each_builder(const Splitter *splitter, void (*action)(Builder *builder))
{
	ListCell *cell;

	action(splitter->outlines);
	foreach(cell, splitter->fields)
	{
		FieldWriter *field = lfirst(cell);

		action(field->texts);
		if (field->numbers == NULL)
			continue;
		action(field->numbers);
		action(field->other_texts);
		field->numbers->vector.scale = (int) field->stored.scale;
	}
}

/* Returns false if the fields' texts grow too long. */
static bool
try_split(Splitter *splitter, const Vector *documents)
{
	MemoryContext caller = MemoryContextSwitchTo(
		AllocSetContextCreate(CurrentMemoryContext, "zoned document", ALLOCSET_DEFAULT_SIZES));
	uint64 most_bytes =
		Min(TEXT_GROWTH * contiguous_text(documents).len + TEXT_ALLOWANCE, MAX_VALUE_BYTES);
	Builder *outlines = splitter->outlines;

	for_each_builder(splitter, builder_reset);
	splitter->text_bytes = 0;
	for (uint32 row = 0; row < documents->count && splitter->text_bytes <= most_bytes; row++)
	{
		size_t start = outlines->heap.len;

		CHECK_FOR_INTERRUPTS();
		splitter->row = row;
		if (vector_is_null(documents, row))
		{
			builder_add_null(outlines);
			continue;
		}
		splice_document(&outlines->heap, shape_of(json_root(documents->bytes[row]), splitter->tree),
						take_out, splitter);
		builder_end_bytes(outlines, start);
		if (!CurrentMemoryContext->isReset)
			MemoryContextReset(CurrentMemoryContext);
	}
	MemoryContextDelete(MemoryContextSwitchTo(caller));
	return splitter->text_bytes <= most_bytes;
}

static void
leave_out_longest_field(Splitter *splitter)
{
	FieldWriter *longest = linitial(splitter->fields);
	ListCell *cell;

	foreach(cell, splitter->fields)
		if (((FieldWriter *) lfirst(cell))->texts->heap.len > longest->texts->heap.len)
			longest = lfirst(cell);
	longest->is_in_chunk = false;
	longest->stored.is_partial = true;
}

const Vector *
splitter_split(Splitter *splitter, const Vector *documents)
{
	ListCell *cell;

	if (splitter->fields == NIL)
		return NULL;
	foreach(cell, splitter->fields)
		((FieldWriter *) lfirst(cell))->is_in_chunk = true;
	while (!try_split(splitter, documents))
		leave_out_longest_field(splitter);

	foreach(cell, splitter->fields)
	{
		FieldWriter *field = lfirst(cell);

		pad_with_nulls(field->texts, documents->count);
		pad_with_nulls(field->numbers, documents->count);
		pad_with_nulls(field->other_texts, documents->count);
	}
	return builder_finish(splitter->outlines);
}

void
splitter_shrink(Splitter *splitter)
{
	for_each_builder(splitter, builder_release);
}
