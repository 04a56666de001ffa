/*
 * options.c
 *	  Checks the options of tables and columns.
 *
 * This also runs when a dump is restored, perhaps before the files are, so it
 * never touches the disk.
 */
#include "postgres.h"

#include "compat.h"

#include "access/reloptions.h"
#include "catalog/pg_attribute.h"
#include "catalog/pg_foreign_table.h"
#include "commands/defrem.h"

#include "catalog/declaration.h"
#include "store/location.h"
#include "write/map_spec.h"

SQL_FUNCTION(zoned_fdw_validator);

static void
check_file(DefElem *option)
{
	require_read_role("set the file of a zoned table");
	if (defGetString(option)[0] == '\0')
		ereport(ERROR, errcode(ERRCODE_FDW_INVALID_ATTRIBUTE_VALUE),
				errmsg("option \"file\" must not be empty"));
}

/* The validator sees all options whenever one changes, so this guards every change to them. */
static void
check_writable(DefElem *option)
{
	if (option_is_on(option))
		require_write_role("set the options of a writable zoned table");
}

static void
check_maps(DefElem *option)
{
	(void) parse_maps_text(defGetString(option));
}

static void
check_boolean(DefElem *option)
{
	(void) option_is_on(option);
}

/* A server takes none, since pg_dump would not keep them for the extension's own. */
static const struct
{
	const char *name;
	Oid catalog;
	void (*check)(DefElem *option);
} valid_options[] = {
	{"file", ForeignTableRelationId, check_file},
	{"writable", ForeignTableRelationId, check_writable},
	{"maps", ForeignTableRelationId, check_maps},
	{"column_name", AttributeRelationId},
	{"missing_value", AttributeRelationId},
	{"missing_null", AttributeRelationId, check_boolean},
};

static void
check_option(DefElem *option, Oid catalog)
{
	StringInfo valid = makeStringInfo();

	for (size_t i = 0; i < lengthof(valid_options); i++)
	{
		if (valid_options[i].catalog != catalog)
			continue;
		if (strcmp(valid_options[i].name, option->defname) == 0)
		{
			if (valid_options[i].check != NULL)
				valid_options[i].check(option);
			return;
		}
		appendStringInfo(valid, "%s%s", valid->len > 0 ? ", " : "", valid_options[i].name);
	}
	ereport(ERROR, errcode(ERRCODE_FDW_INVALID_OPTION_NAME),
			errmsg("invalid option \"%s\"", option->defname),
			valid->len > 0 ? errhint("Valid options in this context are: %s.", valid->data)
						   : errhint("There are no valid options in this context."));
}

static DefElem *
find_option(List *options, const char *name)
{
	ListCell *cell;

	foreach(cell, options)
		if (strcmp(lfirst_node(DefElem, cell)->defname, name) == 0)
			return lfirst(cell);
	return NULL;
}

Datum
zoned_fdw_validator(PG_FUNCTION_ARGS)
{
	List *options = untransformRelOptions(PG_GETARG_DATUM(0));
	Oid catalog = PG_GETARG_OID(1);
	DefElem *missing_null = find_option(options, "missing_null");
	ListCell *cell;

	foreach(cell, options)
		check_option(lfirst(cell), catalog);

	if (catalog == ForeignTableRelationId && find_option(options, "file") == NULL)
		ereport(ERROR, errcode(ERRCODE_FDW_OPTION_NAME_NOT_FOUND),
				errmsg("option \"file\" is required for a zoned table"),
				errhint("It names a file, a directory or a glob."));
	if (missing_null != NULL && option_is_on(missing_null) && find_option(options, "missing_value"))
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
				errmsg("options \"missing_value\" and \"missing_null\" cannot be used together"));
	PG_RETURN_VOID();
}
