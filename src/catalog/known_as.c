/*
 * known_as.c
 *	  The column option that lists the names which a file table's column has had.
 *
 * A file table reads its files by the names of their columns, and others read and write those files
 * too.  So a column cannot have one name for life.  New files get its present
 * name, and a reader tries each that it has had, the latest first.
 *
 * That fails only if a name has been used for two columns, as after DROP and ADD.  The files that
 * had the name when it was given again are then told from later ones by their time of writing.
 *
 * The option is a JSON array.  A name may be followed by such a time.  A null at the end says that
 * the column was added, so that a file which has none of the names reads as its "backfill":
 *
 *	["body", "message"]		["email", 1767225600000000, null]
 */
#include "postgres.h"

#include "compat.h"

#include "lib/stringinfo.h"
#include "utils/builtins.h"
#include "utils/json.h"
#include "utils/jsonb.h"
#include "utils/timestamp.h"

#include "catalog/known_as.h"

ColumnName *
make_column_name(const char *name, int64 after)
{
	ColumnName *result = palloc(sizeof(ColumnName));

	*result = (ColumnName){name_to_file(name), after};
	return result;
}

static _Noreturn void
report_invalid(const char *text)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("invalid value for option \"known_as\": \"%s\"", text));
}

KnownAs
parse_known_as(const char *text)
{
	Jsonb *array = DatumGetJsonbP(DirectFunctionCall1(jsonb_in, CStringGetDatum(text)));
	KnownAs known = {NIL};

	for (uint32 i = 0; JB_ROOT_IS_ARRAY(array) && i < JB_ROOT_COUNT(array); i++)
	{
		const JsonbValue *item = getIthJsonbValueFromContainer(&array->root, i);

		if (item->type == jbvString)
			known.names = lappend(
				known.names, make_column_name(pnstrdup(item->val.string.val, item->val.string.len),
											  IN_ANY_FILE));
		else if (item->type == jbvNumeric && known.names != NIL)
			((ColumnName *) llast(known.names))->after = DatumGetInt64(
				DirectFunctionCall1(numeric_int8, NumericGetDatum(item->val.numeric)));
		else if (item->type == jbvNull)
			known.is_added = true;
		else
			report_invalid(text);
	}
	if (known.names == NIL)
		report_invalid(text);
	return known;
}

char *
known_as_to_text(KnownAs known)
{
	StringInfo text = makeStringInfo();
	ListCell *cell;

	foreach(cell, known.names)
	{
		const ColumnName *name = lfirst(cell);

		appendStringInfoString(text, text->len == 0 ? "[" : ", ");
		escape_json(text, name_from_file(name->name));
		if (name->after != IN_ANY_FILE)
			appendStringInfo(text, ", " INT64_FORMAT, name->after);
	}
	appendStringInfoString(text, known.is_added ? ", null]" : "]");
	return text->data;
}

uint64
file_time(TimestampTz time)
{
	return time + (POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE) * USECS_PER_DAY;
}

/* The clock may have been set back, or be behind that of a server which has written a file. */
uint64
time_for_new_file(const Schema *schema)
{
	uint64 time = file_time(GetCurrentTimestamp());
	ListCell *cell;

	for (int i = 0; schema != NULL && i < schema->count; i++)
		foreach(cell, schema->columns[i].names)
			time = Max(time, (uint64) ((ColumnName *) lfirst(cell))->after + 1);
	return time;
}
