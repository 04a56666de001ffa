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
#include "types/traits.h"
#include "write/key_spec.h"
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
check_order_by(DefElem *option)
{
	(void) parse_order_by(defGetString(option));
}

static void
check_unique_key(DefElem *option)
{
	(void) parse_unique_keys(defGetString(option));
}

static void
check_integer(DefElem *option)
{
	(void) pg_strtoint32(defGetString(option));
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
	FILE_TABLES,
	STORED_TABLES,
	SET_BY_US /* users write these only by way of a dump */
} OptionUse;

static const struct
{
	const char *name;
	Oid catalog;
	OptionUse use;
	void (*check)(DefElem *option);
} valid_options[] = {
	{"file", ForeignTableRelationId, FILE_TABLES, check_file},
	{"writable", ForeignTableRelationId, FILE_TABLES, check_writable},
	{"maps", ForeignTableRelationId, ANY_USE, check_maps},
	{"order_by", ForeignTableRelationId, STORED_TABLES, check_order_by},
	{"unique_key", ForeignTableRelationId, STORED_TABLES, check_unique_key},
	{"tablespace", ForeignTableRelationId, STORED_TABLES},
	{"replicate", ForeignTableRelationId, ANY_USE, check_boolean},
	{"storage", ForeignTableRelationId, SET_BY_US},
	{"columns_added", ForeignTableRelationId, SET_BY_US, check_integer},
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
check_use(const char *name, OptionUse use, bool has_file)
{
	if (use == FILE_TABLES && !has_file)
		ereport(ERROR, errcode(ERRCODE_FDW_OPTION_NAME_NOT_FOUND),
				errmsg("option \"%s\" needs the option \"file\"", name),
				errhint("A table without \"file\" is a stored table, which is always writable."));
	if (use == STORED_TABLES && has_file)
		ereport(ERROR, errcode(ERRCODE_FDW_INVALID_OPTION_NAME),
				errmsg("options \"%s\" and \"file\" cannot be used together", name),
				errdetail("Only a stored table, which has no \"file\", takes that option."));
}

static void
check_option(DefElem *option, Oid catalog, bool has_file)
{
	StringInfo valid = makeStringInfo();

	for (size_t i = 0; i < lengthof(valid_options); i++)
	{
		if (valid_options[i].catalog != catalog)
			continue;
		if (strcmp(valid_options[i].name, option->defname) == 0)
		{
			check_use(option->defname, valid_options[i].use, has_file);
			if (valid_options[i].check != NULL)
				valid_options[i].check(option);
			return;
		}
		if (valid_options[i].use != SET_BY_US)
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

	if (catalog == ForeignServerRelationId)
		check_server_options(options);
	if (catalog == UserMappingRelationId)
		check_mapping_options(options);

	/* Version 1.0 lacks the event triggers on which stored tables depend. */
	if (catalog == ForeignTableRelationId && !has_file &&
		strcmp(function_extension_version(fcinfo->flinfo->fn_oid), "1.0") == 0)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg(
				"a zoned table without the option \"file\" needs version 1.1 or later of zoned_fdw"),
			errhint("Run \"ALTER EXTENSION zoned_fdw UPDATE\"."));
	if (missing_null != NULL && option_is_on(missing_null) && find_option(options, "missing_value"))
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
				errmsg("options \"missing_value\" and \"missing_null\" cannot be used together"));
	PG_RETURN_VOID();
}
