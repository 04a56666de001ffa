/*
 * type_io.c
 *	  Input and output that give back exactly the value that was stored.
 *
 * For nearly every type, its own two functions do that.  The exceptions are:
 *
 *	- tsquery and xml, whose output leaves something out;
 *	- jsonpath, whose output does so for a few values, which we refuse;
 *	- a domain, whose input applies constraints that a stored value may break.
 *
 * Each can lie inside an array, a composite or a range, whose functions would call
 * theirs.  So we take such a value apart and convert each part ourselves.  The syntax
 * around the parts stays PostgreSQL's: we let it read or print the same shape with
 * text in place of every part.
 *
 * The same means let us read text that was written before ALTER TYPE renamed a label or changed a
 * composite's fields, so that a stored table can follow such a command.
 */
#include "postgres.h"

#include "compat.h"

#include "catalog/pg_type.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/fmgroids.h"
#include "utils/inet.h"
#include "utils/lsyscache.h"
#include "utils/multirangetypes.h"
#include "utils/typcache.h"

#include "format/buffer.h"
#include "types/domain.h"
#include "types/traits.h"
#include "types/tsquery_text.h"
#include "types/type_io.h"

typedef enum IoKind
{
	IO_PLAIN, /* the type's own functions will do */
	IO_TSQUERY,
	IO_XML,
	IO_JSONPATH,
	IO_MACADDR,
	IO_MONEY,
	IO_RENAMED_ENUM,
	IO_DOMAIN,
	IO_ARRAY,
	IO_RECORD,
	IO_RANGE,
	IO_MULTIRANGE
} IoKind;

struct TypeIo
{
	IoKind kind;
	Oid type;
	int32 typmod;
	int16 len;
	bool byval;
	char align;
	char delimiter;
	FmgrInfo input;
	FmgrInfo output;
	Oid input_param;
	bool is_lossy; /* the output function will not do */
	const TypeChanges *changes;

	TypeIo *inner;		  /* of a domain, an array, a range or a multirange */
	DomainChecks *checks; /* of a domain; may be NULL */
	TupleDesc descriptor; /* of a record */
	TypeIo **fields;	  /* of a record; NULL where one was dropped */
	bool *has_text;		  /* of a record: for each field, whether the text has it */
	TupleDesc texts;	  /* a record with a text for each field, or each bound of a range */
};

static TupleDesc
make_text_record(int count)
{
	TupleDesc descriptor = CreateTemplateTupleDesc(count);

	for (int i = 0; i < count; i++)
		TupleDescInitEntry(descriptor, (AttrNumber) (i + 1), NULL, TEXTOID, -1, 0);
	return BlessTupleDesc(descriptor);
}

static Reshaping
find_reshaping(const TypeIo *io)
{
	ListCell *cell;

	foreach(cell, io->changes != NULL ? io->changes->reshapings : NIL)
		if (((Reshaping *) lfirst(cell))->type == io->type)
			return *(Reshaping *) lfirst(cell);
	return (Reshaping){io->type};
}

static void
prepare_fields(TypeIo *io)
{
	Reshaping reshaping = find_reshaping(io);
	int count = 0;

	io->descriptor = lookup_rowtype_tupdesc_copy(io->type, -1);
	io->fields = palloc0(io->descriptor->natts * sizeof(TypeIo *));
	io->has_text = palloc(io->descriptor->natts * sizeof(bool));
	for (int i = 0; i < io->descriptor->natts; i++)
	{
		Form_pg_attribute field = TupleDescAttr(io->descriptor, i);

		if (!field->attisdropped)
			io->fields[i] = type_io_create(field->atttypid, field->atttypmod, io->changes);
		io->has_text[i] = !bms_is_member(i + 1, reshaping.added) &&
						  (!field->attisdropped || bms_is_member(i + 1, reshaping.dropped));
		count += io->has_text[i];
	}
	io->texts = make_text_record(count);
}

/* Sets up the parts of a type that is, or holds, one of the exceptions. */
static IoKind
prepare_parts(TypeIo *io)
{
	int32 typmod = io->typmod;
	Oid element = get_element_type(io->type);

	switch (get_typtype(io->type))
	{
		case TYPTYPE_DOMAIN:
			element = getBaseTypeAndTypmod(io->type, &typmod);
			io->inner = type_io_create(element, typmod, io->changes);
			io->checks = domain_checks_create(io->type);
			return IO_DOMAIN;
		case TYPTYPE_ENUM:
			return io->type == io->changes->enum_type ? IO_RENAMED_ENUM : IO_PLAIN;
		case TYPTYPE_COMPOSITE:
			prepare_fields(io);
			return IO_RECORD;
		case TYPTYPE_RANGE:
			io->inner = type_io_create(get_range_subtype(io->type), typmod, io->changes);
			io->texts = make_text_record(2);
			return IO_RANGE;
		case TYPTYPE_MULTIRANGE:
			io->inner = type_io_create(get_multirange_range(io->type), typmod, io->changes);
			return IO_MULTIRANGE;
		default:
			if (!OidIsValid(element))
				return io->type == XMLOID		 ? IO_XML
					   : io->type == JSONPATHOID ? IO_JSONPATH
												 : IO_TSQUERY;
			io->inner = type_io_create(element, typmod, io->changes);
			return IO_ARRAY;
	}
}

TypeIo *
type_io_create(Oid type, int32 typmod, const TypeChanges *changes)
{
	TypeIo *io = palloc0(sizeof(TypeIo));
	int parts = type_parts(type);
	Oid function;
	bool is_varlena;

	io->type = type;
	io->typmod = typmod;
	io->changes = changes;
	get_type_io_data(type, IOFunc_input, &io->len, &io->byval, &io->align, &io->delimiter,
					 &io->input_param, &function);
	fmgr_info(function, &io->input);
	getTypeOutputInfo(type, &function, &is_varlena);
	fmgr_info(function, &io->output);

	io->is_lossy = (parts & (HAS_TSQUERY | HAS_XML | HAS_JSONPATH)) != 0;
	if (io->is_lossy || (parts & HAS_DOMAIN) ||
		(changes != NULL && (parts & (HAS_ENUM | HAS_COMPOSITE))))
		io->kind = prepare_parts(io);
	else if (type == MACADDROID)
		io->kind = IO_MACADDR;
	else if (type == MONEYOID)
		io->kind = IO_MONEY;
	return io;
}

static Datum
part_to_text(TypeIo *io, Datum value)
{
	return CStringGetTextDatum(type_io_write(io, value));
}

static Datum
part_from_text(TypeIo *io, Datum part)
{
	return type_io_read(io, TextDatumGetCString(part));
}

static char *
write_array(TypeIo *io, ArrayType *array)
{
	TypeIo *element = io->inner;
	Datum *values;
	bool *nulls;
	int count;

	deconstruct_array(array, element->type, element->len, element->byval, element->align, &values,
					  &nulls, &count);
	for (int i = 0; i < count; i++)
		if (!nulls[i])
			values[i] = part_to_text(element, values[i]);
	array = construct_md_array(values, nulls, ARR_NDIM(array), ARR_DIMS(array), ARR_LBOUND(array),
							   TEXTOID, -1, false, TYPALIGN_INT);
	return OidOutputFunctionCall(F_ARRAY_OUT, PointerGetDatum(array));
}

static Datum
check_domain(TypeIo *io, Datum value)
{
	if (io->checks != NULL)
		domain_checks_apply(io->checks, value, false);
	return value;
}

/*
 * We normally parse the array as text[], and then convert each element.  That fails if the
 * delimiter is not a comma, as with box.  Such elements can only be here for being of a domain, so
 * we parse an array of the base type instead, and then check each element.
 */
static Datum
read_array(TypeIo *io, char *text)
{
	TypeIo *element = io->inner;
	bool as_texts = element->delimiter == ',' || element->kind != IO_DOMAIN;
	ArrayType *array = DatumGetArrayTypeP(
		OidInputFunctionCall(F_ARRAY_IN, text, as_texts ? TEXTOID : element->inner->type, -1));
	Datum *values;
	bool *nulls;
	int count;

	if (as_texts)
		deconstruct_array(array, TEXTOID, -1, false, TYPALIGN_INT, &values, &nulls, &count);
	else
		deconstruct_array(array, ARR_ELEMTYPE(array), element->len, element->byval, element->align,
						  &values, &nulls, &count);
	for (int i = 0; i < count; i++)
		if (!nulls[i])
			values[i] = (as_texts ? part_from_text : check_domain)(element, values[i]);
	return PointerGetDatum(construct_md_array(values, nulls, ARR_NDIM(array), ARR_DIMS(array),
											  ARR_LBOUND(array), element->type, element->len,
											  element->byval, element->align));
}

static void
split_record(Datum record, TupleDesc descriptor, Datum *values, bool *nulls)
{
	HeapTupleHeader header = DatumGetHeapTupleHeader(record);
	HeapTupleData tuple = {.t_len = HeapTupleHeaderGetDatumLength(header), .t_data = header};

	heap_deform_tuple(&tuple, descriptor, values, nulls);
}

static void
read_texts(TypeIo *io, char *text, Datum *values, bool *nulls)
{
	split_record(OidInputFunctionCall(F_RECORD_IN, text, RECORDOID, io->texts->tdtypmod), io->texts,
				 values, nulls);
}

static char *
write_record(TypeIo *io, Datum record)
{
	Datum *values = palloc(io->descriptor->natts * sizeof(Datum));
	bool *nulls = palloc(io->descriptor->natts * sizeof(bool));
	int count = 0;

	/* Close the gaps that dropped fields leave. */
	split_record(record, io->descriptor, values, nulls);
	for (int i = 0; i < io->descriptor->natts; i++)
		if (io->fields[i] != NULL)
		{
			values[count] = nulls[i] ? 0 : part_to_text(io->fields[i], values[i]);
			nulls[count++] = nulls[i];
		}
	return OidOutputFunctionCall(F_RECORD_OUT,
								 HeapTupleGetDatum(heap_form_tuple(io->texts, values, nulls)));
}

static Datum
read_record(TypeIo *io, char *text)
{
	Datum *values = palloc(io->descriptor->natts * sizeof(Datum));
	bool *nulls = palloc(io->descriptor->natts * sizeof(bool));
	int count = io->texts->natts;

	/* Reopen the gaps for dropped fields.  That is done in place, so go backwards. */
	read_texts(io, text, values, nulls);
	for (int i = io->descriptor->natts - 1; i >= 0; i--)
	{
		count -= io->has_text[i];
		nulls[i] = !io->has_text[i] || io->fields[i] == NULL || nulls[count];
		values[i] = nulls[i] ? 0 : part_from_text(io->fields[i], values[count]);
	}
	return HeapTupleGetDatum(heap_form_tuple(io->descriptor, values, nulls));
}

static void
put_bound(StringInfo out, TypeIo *io, const RangeBound *bound)
{
	if (bound->infinite)
		return;
	appendStringInfoChar(out, '"');
	for (const char *c = type_io_write(io->inner, bound->val); *c != '\0'; c++)
	{
		if (*c == '"' || *c == '\\')
			appendStringInfoChar(out, *c);
		appendStringInfoChar(out, *c);
	}
	appendStringInfoChar(out, '"');
}

static char *
write_range(TypeIo *io, const RangeType *range)
{
	StringInfo out = makeStringInfo();
	RangeBound lower;
	RangeBound upper;
	bool is_empty;

	range_deserialize(lookup_type_cache(io->type, TYPECACHE_RANGE_INFO), range, &lower, &upper,
					  &is_empty);
	if (is_empty)
		return pstrdup(RANGE_EMPTY_LITERAL);
	appendStringInfoChar(out, lower.inclusive ? '[' : '(');
	put_bound(out, io, &lower);
	appendStringInfoChar(out, ',');
	put_bound(out, io, &upper);
	appendStringInfoChar(out, upper.inclusive ? ']' : ')');
	return out->data;
}

static Datum
call_input_function(TypeIo *io, char *text)
{
	return InputFunctionCall(&io->input, text, io->input_param, io->typmod);
}

/* Between its brackets, a range is written as a record of two fields is. */
static Datum
read_range(TypeIo *io, char *text)
{
	size_t len = strlen(text);
	RangeBound bounds[2];
	Datum values[2];
	bool nulls[2];

	/* This leaves "empty" to the range's own function, and malformed text too. */
	if (len < 2 || strchr("[(", text[0]) == NULL || strchr("])", text[len - 1]) == NULL)
		return call_input_function(io, text);

	read_texts(io, psprintf("(%s)", pnstrdup(text + 1, len - 2)), values, nulls);
	bounds[0] = (RangeBound){.inclusive = text[0] == '[', .lower = true};
	bounds[1] = (RangeBound){.inclusive = text[len - 1] == ']'};
	for (int i = 0; i < 2; i++)
	{
		bounds[i].infinite = nulls[i];
		bounds[i].val = nulls[i] ? 0 : part_from_text(io->inner, values[i]);
	}
	return RangeTypePGetDatum(range_from_bounds(lookup_type_cache(io->type, TYPECACHE_RANGE_INFO),
												&bounds[0], &bounds[1]));
}

static char *
write_multirange(TypeIo *io, const MultirangeType *multirange)
{
	StringInfo out = makeStringInfo();
	RangeType **ranges;
	int32 count;

	multirange_deserialize(lookup_type_cache(io->inner->type, TYPECACHE_RANGE_INFO), multirange,
						   &count, &ranges);
	for (int32 i = 0; i < count; i++)
		appendStringInfo(out, "%s%s", i > 0 ? "," : "", write_range(io->inner, ranges[i]));
	return psprintf("{%s}", out->data);
}

static Datum
read_multirange(TypeIo *io, char *text)
{
	ByteBuffer ranges = BUFFER_IN(CurrentMemoryContext);
	const char *start = NULL;
	bool is_quoted = false;

	/* A bound is quoted if it has a bracket, so the other brackets are those of the ranges. */
	for (const char *c = text; *c != '\0'; c++)
	{
		is_quoted ^= *c == '"';
		if (!is_quoted && strchr("[(", *c) != NULL)
			start = c;
		else if (!is_quoted && strchr("])", *c) != NULL && start != NULL)
			buffer_push(&ranges, RangeType *,
						DatumGetRangeTypeP(read_range(io->inner, pnstrdup(start, c + 1 - start))));
	}
	if (ranges.len == 0)
		return call_input_function(io, text);
	return MultirangeTypePGetDatum(
		make_multirange(io->type, lookup_type_cache(io->inner->type, TYPECACHE_RANGE_INFO),
						(int32) buffer_count(&ranges, RangeType *), (RangeType **) ranges.data));
}

static void
name_jsonpath_in_error(void *text)
{
	errcontext("reading back the jsonpath value \"%s\"", (char *) text);
}

/*
 * jsonpath's output drops some parentheses that matter, as in "($.a * 2).floor() + 1".  So we read
 * the text back, and refuse the value if it has changed.
 */
static char *
write_jsonpath(TypeIo *io, Datum value)
{
	char *text = OutputFunctionCall(&io->output, value);
	ErrorContextCallback context = {error_context_stack, name_jsonpath_in_error, text};

	error_context_stack = &context;
	if (!datum_image_eq(value, call_input_function(io, text), false, -1))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot store a jsonpath value whose text reads back as another path"),
				errhint("Store the text that it was made from instead."));
	error_context_stack = context.previous;
	return text;
}

char *
type_io_write(TypeIo *io, Datum value)
{
	check_stack_depth();
	switch (io->is_lossy ? io->kind : IO_PLAIN)
	{
		case IO_TSQUERY:
			return tsquery_to_text(value);
		case IO_XML:
			/* The value is the text that it was made from, declaration and all. */
			return TextDatumGetCString(value);
		case IO_JSONPATH:
			return write_jsonpath(io, value);
		case IO_DOMAIN:
			return type_io_write(io->inner, value);
		case IO_ARRAY:
			return write_array(io, DatumGetArrayTypeP(value));
		case IO_RECORD:
			return write_record(io, value);
		case IO_RANGE:
			return write_range(io, DatumGetRangeTypeP(value));
		case IO_MULTIRANGE:
			return write_multirange(io, DatumGetMultirangeTypeP(value));
		default:
			return OutputFunctionCall(&io->output, value);
	}
}

/* The text is like "-$1,234.50".  cash_in() would need lc_monetary set to "C", which is slow. */
static Datum
read_money(const char *text)
{
	char *cents = palloc(strlen(text) + 1);
	char *end = cents;

	for (; *text != '\0'; text++)
		if (strchr("$,.", *text) == NULL)
			*end++ = *text;
	*end = '\0';
	return Int64GetDatum(pg_strtoint64(cents));
}

/* macaddr_in() goes through sscanf(), which would take most of the time of a join. */
static Datum
read_macaddr(TypeIo *io, char *text)
{
	char *bytes = palloc(sizeof(macaddr));

	if (strlen(text) != 3 * sizeof(macaddr) - 1)
		return call_input_function(io, text);
	for (size_t i = 0; i < sizeof(macaddr); i++)
		if (!isxdigit((unsigned char) text[3 * i]) || hex_decode(text + 3 * i, 2, bytes + i) != 1)
			return call_input_function(io, text);
	return PointerGetDatum(bytes);
}

Datum
type_io_read(TypeIo *io, char *text)
{
	check_stack_depth();
	switch (io->kind)
	{
		case IO_TSQUERY:
			return tsquery_from_text(text);
		case IO_MACADDR:
			return read_macaddr(io, text);
		case IO_MONEY:
			return read_money(text);
		case IO_RENAMED_ENUM:
			return call_input_function(io, strcmp(text, io->changes->old_label) == 0
											   ? pstrdup(io->changes->new_label)
											   : text);
		case IO_DOMAIN:
			return check_domain(io, type_io_read(io->inner, text));
		case IO_ARRAY:
			return read_array(io, text);
		case IO_RECORD:
			return read_record(io, text);
		case IO_RANGE:
			return read_range(io, text);
		case IO_MULTIRANGE:
			return read_multirange(io, text);
		default:
			return call_input_function(io, text);
	}
}
