/*
 * options.c
 *	  Checks the options of servers, user mappings, tables and columns.
 *
 * This also runs when a dump is restored, perhaps before the files are, so it
 * never touches the disk.
 */
#include "postgres.h"

#include "compat.h"

#include "access/reloptions.h"
#include "catalog/pg_attribute.h"
#include "catalog/pg_foreign_server.h"
#include "catalog/pg_foreign_table.h"
#include "catalog/pg_user_mapping.h"
#include "commands/defrem.h"
#include "miscadmin.h"
#include "utils/builtins.h"

#include "catalog/declaration.h"
#include "catalog/known_as.h"
#include "s3/place.h"
#include "s3/url.h"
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
	if (is_s3_url(defGetString(option)))
		(void) normalize_url(defGetString(option));
}

/* These choose where the server connects to, or what it reads on its own account. */
static void
check_superuser(DefElem *option)
{
	if (!superuser())
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied to set option \"%s\"", option->defname),
				errdetail("Only superusers may set it, or change the options beside it."));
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

static void
check_known_as(DefElem *option)
{
	(void) parse_known_as(defGetString(option));
}

typedef enum OptionUse
{
	ANY_USE,
	SET_BY_US, /* users write these only by way of a dump */
	OLD_TABLES /* only in the dump of a stored table of version 1.1: see commands/upgrade.c */
} OptionUse;

static const struct
{
	const char *name;
	Oid catalog;
	OptionUse use;
	void (*check)(DefElem *option);
} valid_options[] = {
	{"file", ForeignTableRelationId, ANY_USE, check_file},
	{"writable", ForeignTableRelationId, ANY_USE, check_writable},
	{"maps", ForeignTableRelationId, ANY_USE, check_maps},
	{"order_by", ForeignTableRelationId, OLD_TABLES},
	{"unique_key", ForeignTableRelationId, OLD_TABLES},
	{"tablespace", ForeignTableRelationId, OLD_TABLES},
	{"replicate", ForeignTableRelationId, ANY_USE, check_boolean},
	{"storage", ForeignTableRelationId, SET_BY_US},
	{"columns_added", ForeignTableRelationId, OLD_TABLES},
	{"column_name", AttributeRelationId, ANY_USE},
	{"missing_value", AttributeRelationId, ANY_USE},
	{"missing_null", AttributeRelationId, ANY_USE, check_boolean},
	{"stored_as", AttributeRelationId, SET_BY_US},
	{"known_as", AttributeRelationId, SET_BY_US, check_known_as},
	{"backfill", AttributeRelationId, SET_BY_US},
	{"scope", ForeignServerRelationId, ANY_USE, check_superuser},
	{"endpoint", ForeignServerRelationId, ANY_USE, check_superuser},
	{"region", ForeignServerRelationId, ANY_USE},
	{"url_style", ForeignServerRelationId, ANY_USE},
	{"ca_file", ForeignServerRelationId, ANY_USE, check_superuser},
	{"access_key_id", UserMappingRelationId, ANY_USE},
	{"secret_access_key", UserMappingRelationId, ANY_USE},
	{"session_token", UserMappingRelationId, ANY_USE},
	{"credentials_file", UserMappingRelationId, ANY_USE, check_superuser},
};

static void
check_option(DefElem *option, Oid catalog, bool has_file)
{
	StringInfo valid = makeStringInfo();

	for (size_t i = 0; i < lengthof(valid_options); i++)
	{
		if (valid_options[i].catalog != catalog || (valid_options[i].use == OLD_TABLES && has_file))
			continue;
		if (strcmp(valid_options[i].name, option->defname) == 0)
		{
			if (valid_options[i].check != NULL)
				valid_options[i].check(option);
			return;
		}
		if (valid_options[i].use == ANY_USE)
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
	bool has_file = find_option(options, "file") != NULL;
	ListCell *cell;

	foreach(cell, options)
		check_option(lfirst(cell), catalog, has_file);

	if (catalog == ForeignTableRelationId && !has_file && find_option(options, "storage") == NULL)
		ereport(
			ERROR, errcode(ERRCODE_FDW_OPTION_NAME_NOT_FOUND),
			errmsg(
				"a zoned foreign table needs the option \"file\", and a stored table is made by CREATE TABLE ... USING zoned"),
			errhint(
				"Use zoned_set() in place of the options maps and order_by, and a unique constraint in place of unique_key."));
	if (catalog == ForeignServerRelationId)
		check_server_options(options);
	if (catalog == UserMappingRelationId)
		check_mapping_options(options);
	if (missing_null != NULL && option_is_on(missing_null) && find_option(options, "missing_value"))
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
				errmsg("options \"missing_value\" and \"missing_null\" cannot be used together"));
	PG_RETURN_VOID();
}
