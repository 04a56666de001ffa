/*
 * binding.c
 *	  Matches a table's declared columns with those that a file has stored.
 *
 * Columns are matched by their stored names: see declaration.c.  A declared type may be wider than
 * the stored one, and a file may lack a column that was added later.  Anything else is an error.
 *
 * The planner believes a declaration, and may drop a condition because of it.  So the whole
 * declaration is checked against the footer before any row is read, whether or not the query
 * uses the column.
 */
#include "postgres.h"

#include "compat.h"

#include "access/transam.h"
#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "nodes/makefuncs.h"
#include "parser/parse_coerce.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "catalog/binding.h"
#include "catalog/declaration.h"
#include "catalog/path_binding.h"
#include "expr/column_function.h"
#include "types/builder.h"
#include "types/reader.h"
#include "types/text_form.h"
#include "catalog/archives.h"

static const struct
{
	Oid stored;
	Oid declared;
	Fit fit;
} widenings[] = {
	{INT2OID, INT4OID, FIT_AS_STORED},	  {INT2OID, INT8OID, FIT_AS_STORED},
	{INT4OID, INT8OID, FIT_AS_STORED},	  {FLOAT4OID, FLOAT8OID, FIT_AS_STORED},
	{VARCHAROID, TEXTOID, FIT_AS_STORED}, {TEXTOID, VARCHAROID, FIT_AS_STORED},
	{INT2OID, NUMERICOID, FIT_BY_CAST},	  {INT4OID, NUMERICOID, FIT_BY_CAST},
	{INT8OID, NUMERICOID, FIT_BY_CAST},	  {INT2OID, FLOAT4OID, FIT_BY_CAST},
	{INT2OID, FLOAT8OID, FIT_BY_CAST},	  {INT4OID, FLOAT8OID, FIT_BY_CAST},
	{DATEOID, TIMESTAMPOID, FIT_BY_CAST},
};

static Fit
fit_widening(Oid stored, Oid declared)
{
	for (size_t i = 0; i < lengthof(widenings); i++)
		if (widenings[i].stored == stored && widenings[i].declared == declared)
			return widenings[i].fit;
	return FIT_NEVER;
}

bool
type_widens_to(Oid stored, Oid declared)
{
	return fit_widening(stored, declared) != FIT_NEVER;
}

void
check_file_encoding(const Footer *footer, const char *path)
{
	if (strcmp(footer->encoding, GetDatabaseEncodingName()) != 0)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("zoned file \"%s\" has encoding %s, but the database has encoding %s", path,
					   name_from_file(footer->encoding), GetDatabaseEncodingName()),
				errhint("Read it from a database with the same encoding."));
}

static _Noreturn void
mismatch(const TableColumn *column, const char *path, int code, const char *cause)
{
	ereport(
		ERROR, errcode(code),
		errmsg("column \"%s\" does not match zoned file \"%s\": %s", column->name, path, cause));
}

static const char *
declared_type(const TableColumn *column)
{
	return format_type_with_typemod(column->type->oid, column->type->typmod);
}

static int64
digits_after_point(int32 typmod)
{
	return (((typmod - VARHDRSZ) & 0x7ff) ^ 1024) - 1024;
}

static int64
digits_before_point(int32 typmod)
{
	return ((typmod - VARHDRSZ) >> 16) - digits_after_point(typmod);
}

/* A footer does not say how many digits its integers have, so we go by their type. */
bool
cast_may_overflow(const StoredColumn *stored, const ValueType *type)
{
	Oid from = native_type_named(stored->type);
	int digits = from == INT2OID ? 5 : from == INT4OID ? 10 : 19;

	return type->oid == NUMERICOID && from != NUMERICOID && type->typmod >= 0 &&
		   digits > digits_before_point(type->typmod);
}

/* Does the declared length, scale or precision leave every stored value as it is? */
static Fit
fit_typmod(const ValueType *type, const StoredColumn *stored)
{
	switch (type->oid)
	{
		case VARCHAROID:
		case BPCHAROID:
			if (stored->max_length > (int64) type->typmod - VARHDRSZ)
				return FIT_TOO_LONG;
			return type->oid == BPCHAROID ? FIT_BY_CAST : FIT_AS_STORED;
		case NUMERICOID:
			if (stored->max_scale > digits_after_point(type->typmod) ||
				stored->max_length > digits_before_point(type->typmod))
				return FIT_TOO_MANY_DIGITS;
			return stored->min_scale >= digits_after_point(type->typmod) ? FIT_AS_STORED
																		 : FIT_BY_CAST;
		case TIMEOID:
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
			return stored->max_scale > (uint32) type->typmod ? FIT_TOO_PRECISE : FIT_AS_STORED;
		case TIMETZOID:
		case VARBITOID:
			return stored->typmod >= 0 && stored->typmod <= type->typmod ? FIT_AS_STORED
																		 : FIT_NEVER;
		default:
			return FIT_NEVER;
	}
}

Fit
fit_column(const TableColumn *column, const StoredColumn *stored)
{
	const ValueType *type = column->type;
	bool same = strcmp(type->name, stored->type) == 0;
	Fit fit;
	Fit modifier;

	/* A user's type may have been renamed.  Any other change to it is seen to by src/ddl. */
	if (column->is_managed && type->oid >= FirstNormalObjectId)
		same |= !OidIsValid(native_type_named(stored->type));

	same &= was_stored_as_text(type) || !stored->is_binary;

	fit = same ? FIT_AS_STORED : fit_widening(native_type_named(stored->type), type->oid);
	if (fit == FIT_NEVER || type->typmod < 0 || (same && type->typmod == stored->typmod))
		return fit;
	modifier = fit_typmod(type, stored);
	return modifier == FIT_AS_STORED ? fit : modifier;
}

static void
check_fit(Fit fit, const TableColumn *column, const StoredColumn *stored, const char *path)
{
	switch (fit)
	{
		case FIT_AS_STORED:
		case FIT_BY_CAST:
			break;
		case FIT_NEVER:
			mismatch(column, path, ERRCODE_DATATYPE_MISMATCH,
					 psprintf("it has type %s, and the file has type %s", declared_type(column),
							  name_from_file(stored->base_declaration)));
		case FIT_TOO_LONG:
			mismatch(column, path, ERRCODE_STRING_DATA_RIGHT_TRUNCATION,
					 psprintf("a stored value is too long for type %s", declared_type(column)));
		case FIT_TOO_MANY_DIGITS:
			mismatch(column, path, ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE,
					 psprintf("a stored value exceeds the precision or scale of type %s",
							  declared_type(column)));
		case FIT_TOO_PRECISE:
			mismatch(
				column, path, ERRCODE_DATATYPE_MISMATCH,
				psprintf("a stored value exceeds the precision of type %s", declared_type(column)));
	}
}

static Conversion *
find_conversion(Schema *schema, TableColumn *column, Oid from)
{
	MemoryContext caller;
	Conversion *conversion;
	Node *cast;
	ListCell *cell;

	foreach(cell, column->conversions)
		if (((Conversion *) lfirst(cell))->from->oid == from)
			return lfirst(cell);

	caller = MemoryContextSwitchTo(schema->memory);
	cast = coerce_to_target_type(NULL, (Node *) makeVar(1, 1, from, -1, InvalidOid, 0), from,
								 column->type->oid, column->type->typmod, COERCION_ASSIGNMENT,
								 COERCE_IMPLICIT_CAST, -1);
	conversion = palloc(sizeof(Conversion));
	conversion->from = value_type_create(from, -1, column->type->collation);
	conversion->cast = column_function_create((Expr *) cast, conversion->from, NULL);
	column->conversions = lappend(column->conversions, conversion);
	MemoryContextSwitchTo(caller);
	return conversion;
}

static void
check_nulls_allowed(TableColumn *column, const char *path)
{
	if (column->not_null)
		mismatch(column, path, ERRCODE_NOT_NULL_VIOLATION,
				 "it is declared NOT NULL, and the file has null values");
}

static void
report_missing(const TableColumn *column, const Footer *footer, const char *path)
{
	const char *near = NULL;

	for (size_t i = 0; i < own_columns(footer); i++)
		if (pg_strcasecmp(footer->columns[i]->name, column->stored_name) == 0)
			near = name_from_file(footer->columns[i]->name);

	ereport(
		ERROR, errcode(ERRCODE_FDW_COLUMN_NAME_NOT_FOUND),
		errmsg("zoned file \"%s\" has no column \"%s\"", path, name_from_file(column->stored_name)),
		near != NULL
			? errhint("The file has a column \"%s\". Name it with the column option column_name.",
					  near)
			: errhint(
				  "Set the column option column_name if the column was renamed, or missing_value or missing_null if it was added later."));
}

void
make_missing_value(Schema *schema, TableColumn *column)
{
	MemoryContext caller = MemoryContextSwitchTo(schema->memory);
	Builder *builder = builder_create(column->type);
	const char *text = column->missing_value;
	NullableDatum backfill = schema->is_stored
								 ? find_backfill(schema, (int) (column - schema->columns))
								 : (NullableDatum){0, true};

	/* Text is not read under the reader's settings: see ddl/missing_value.c. */
	if (!backfill.isnull)
		builder_add(builder, backfill.value);
	else if (text != NULL && schema->is_past && column->type->form == FORM_TEXT)
		builder_add_bytes(builder, (Bytes){text, strlen(text)});
	else if (text != NULL)
		builder_add(builder,
					text_form_read(text_form_create(column->type->oid, column->type->typmod),
								   (Bytes){text, strlen(text)}));
	else
		builder_add_null(builder);
	column->missing = builder_finish(builder);
	MemoryContextSwitchTo(caller);
}

/* Tables mostly list columns in the file's order, so start after the last one found. */
static int
find_stored(const Footer *footer, const char *name, size_t *next)
{
	for (size_t tried = 0; tried < own_columns(footer); tried++)
	{
		size_t i = (*next + tried) % own_columns(footer);

		if (strcmp(footer->columns[i]->name, name) == 0)
		{
			*next = i + 1;
			return (int) i;
		}
	}
	return NOT_STORED;
}

int
find_stored_name(const Footer *footer, const char *name)
{
	return find_stored(footer, name, &(size_t){0});
}

int
find_stored_column(const TableColumn *column, const Footer *footer, size_t *next)
{
	int found = NOT_STORED;
	ListCell *cell;

	if (column->names == NIL)
		return find_stored(footer, column->stored_name, next);
	foreach(cell, column->names)
	{
		const ColumnName *name = lfirst(cell);

		if (found == NOT_STORED &&
			(name->after == IN_ANY_FILE || footer->written_at > (uint64) name->after))
			found = find_stored(footer, name->name, next);
	}
	return found;
}

/* Labels are compared as text, so one that has been renamed would silently match nothing. */
static void
check_labels(const TableColumn *column, const StoredColumn *stored, Source *source)
{
	const Vector *labels = read_counted_values(column->type, source, stored);

	for (uint32 i = 0; i < labels->count; i++)
	{
		char *label = pnstrdup(labels->bytes[i].data, Min(labels->bytes[i].len, NAMEDATALEN));

		if (labels->bytes[i].len < NAMEDATALEN &&
			SearchSysCacheExists2(ENUMTYPOIDNAME, ObjectIdGetDatum(column->type->oid),
								  CStringGetDatum(label)))
			continue;
		label[pg_encoding_verifymbstr(GetDatabaseEncoding(), label, (int) strlen(label))] = '\0';
		mismatch(column, source->path, ERRCODE_DATATYPE_MISMATCH,
				 psprintf("the file has the label \"%s\", which type %s lacks", label,
						  declared_type(column)));
	}
}

static void
bind_stored(Schema *schema, Binding *binding, const Footer *footer, Source *source)
{
	const char *path = source->path;
	TableColumn *column = binding->column;
	const StoredColumn *stored = footer->columns[binding->stored];
	Fit fit = fit_column(column, stored);

	check_fit(fit, column, stored, path);
	if (fit == FIT_BY_CAST)
		binding->conversion = find_conversion(schema, column, native_type_named(stored->type));
	if (stored->null_count > 0)
		check_nulls_allowed(column, path);
	if (column->type->form == FORM_TEXT && stored->n_value_rows > 0 && !schema->is_past &&
		type_is_enum(column->type->oid))
		check_labels(column, stored, source);
}

static Conversion *
make_relabelling(const TableColumn *column, Oid from)
{
	Conversion *conversion = palloc(sizeof(Conversion));

	*conversion = (Conversion){value_type_create(from, -1, column->type->collation)};
	return conversion;
}

/*
 * PostgreSQL rewrites a table unless a column's new type has the same datums as its old one.  So
 * if the types differ, we make datums of the old one and take them for the new.
 */
Binding *
archive_bind(Schema *schema, const Footer *footer, const FileColumn *columns, Source *source)
{
	Binding *bindings = palloc((schema->count + schema->most_paths) * sizeof(Binding));

	check_file_encoding(footer, source->path);
	for (int i = 0; i < schema->count; i++)
		bindings[i] = (Binding){&schema->columns[i], NOT_STORED, NULL};
	for (size_t k = 0; k < own_columns(footer); k++)
	{
		int number = columns[k].number;
		Binding *binding = number > 0 && number <= schema->count ? &bindings[number - 1] : NULL;

		if (binding == NULL || binding->column->name == NULL)
			continue;
		binding->stored = (int) k;
		if (columns[k].type == binding->column->type->oid ||
			fit_widening(columns[k].type, binding->column->type->oid) == FIT_AS_STORED)
			bind_stored(schema, binding, footer, source);
		else
			binding->conversion = make_relabelling(binding->column, columns[k].type);
	}
	for (int i = 0; i < schema->count; i++)
		if (bindings[i].stored == NOT_STORED && schema->columns[i].name != NULL &&
			schema->columns[i].missing == NULL)
			make_missing_value(schema, &schema->columns[i]);
	bind_paths(schema, footer, bindings);
	return bindings;
}

Binding *
schema_bind(Schema *schema, const Footer *footer, Source *source)
{
	const char *path = source->path;
	Binding *bindings = palloc((schema->count + schema->most_paths) * sizeof(Binding));
	size_t next = 0;

	check_file_encoding(footer, path);
	for (int i = 0; i < schema->count; i++)
	{
		TableColumn *column = &schema->columns[i];

		/* Migrations pass over a file without rows, so its columns may be anything. */
		bool must_fit = footer->rows > 0 || !column->is_managed;

		bindings[i] = (Binding){column, NOT_STORED, NULL};
		if (column->name == NULL)
			continue;

		if (must_fit)
			bindings[i].stored = find_stored_column(column, footer, &next);
		if (bindings[i].stored != NOT_STORED)
			bind_stored(schema, &bindings[i], footer, source);
		else if (column->missing_value == NULL && !column->missing_null && must_fit)
			report_missing(column, footer, path);
		else
		{
			if (column->missing_null && footer->rows > 0)
				check_nulls_allowed(column, path);
			if (column->missing == NULL)
				make_missing_value(schema, column);
		}
	}
	bind_paths(schema, footer, bindings);
	return bindings;
}
