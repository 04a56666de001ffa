/*
 * declaration.c
 *	  What CREATE FOREIGN TABLE has said: a table's options and its columns.
 *
 * Files name their columns, and a file table looks there for the names that it declares.
 *
 * A file table's column is "managed" if it is inherited, or if the database writes the table's
 * files.  It then keeps its values through migrations, by the option "known_as".  Changing any
 * other column just declares something else about the files.
 */
#include "postgres.h"

#include "compat.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/sysattr.h"
#include "access/table.h"
#include "access/transam.h"
#include "catalog/pg_foreign_table.h"
#include "catalog/pg_type.h"
#include "commands/defrem.h"
#include "fmgr.h"
#include "foreign/fdwapi.h"
#include "foreign/foreign.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "catalog/archives.h"
#include "catalog/declaration.h"
#include "catalog/known_as.h"

bool
option_is_on(DefElem *option)
{
	const char *word = defGetString(option);
	size_t len;
	bool value;

	word += strspn(word, " \t\r\n");
	for (len = strlen(word); len > 0 && isspace((unsigned char) word[len - 1]);)
		len--;
	if (!parse_bool_with_len(word, len, &value))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("invalid value for option \"%s\": \"%s\"", option->defname,
					   defGetString(option)),
				errhint("It must be 'true' or 'false'."));
	return value;
}

bool
is_zoned_table(Oid relation)
{
	Oid handler;
	char *library;
	char *symbol = NULL;

	if (get_rel_relkind(relation) != RELKIND_FOREIGN_TABLE)
		return false;
	handler = GetForeignDataWrapper(GetForeignServer(GetForeignServerIdByRelId(relation))->fdwid)
				  ->fdwhandler;
	if (OidIsValid(handler))
		fmgr_symbol(handler, &library, &symbol);
	return symbol != NULL && strcmp(symbol, "zoned_fdw_handler") == 0;
}

bool
is_stored_table(Oid relation)
{
	return is_zoned_table(relation) &&
		   option_value(GetForeignTable(relation)->options, "file") == NULL;
}

void
check_is_upgraded(Oid relation)
{
	if (is_stored_table(relation))
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("cannot use stored table \"%s\" of version 1.1 before CALL zoned_upgrade()",
				   get_rel_name(relation)),
			errhint(
				"Run \"ALTER EXTENSION zoned_fdw UPDATE\", and then \"CALL zoned_upgrade()\"."));
}

bool
has_zoned_files(Oid relation)
{
	return is_zoned_table(relation) || is_archive_table(relation);
}

List *
all_zoned_tables(void)
{
	Relation catalog = table_open(ForeignTableRelationId, AccessShareLock);
	SysScanDesc scan = systable_beginscan(catalog, InvalidOid, false, NULL, 0, NULL);
	List *tables = NIL;
	HeapTuple tuple;

	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
		if (is_zoned_table(((Form_pg_foreign_table) GETSTRUCT(tuple))->ftrelid))
			tables = lappend_oid(tables, ((Form_pg_foreign_table) GETSTRUCT(tuple))->ftrelid);
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return tables;
}

List *
table_option_list(Oid relation)
{
	return get_rel_relkind(relation) == RELKIND_FOREIGN_TABLE ? GetForeignTable(relation)->options
															  : label_options(relation);
}

TableOptions
table_options(Oid relation)
{
	List *list = table_option_list(relation);
	TableOptions options = {.file = option_value(list, "file"),
							.maps = option_value(list, "maps"),
							.order_by = option_value(list, "order_by"),
							.replicate = true,
							.storage = option_value(list, "storage")};
	ListCell *cell;

	foreach(cell, list)
	{
		DefElem *option = lfirst_node(DefElem, cell);

		if (strcmp(option->defname, "writable") == 0)
			options.writable = option_is_on(option);
		else if (strcmp(option->defname, "replicate") == 0)
			options.replicate = option_is_on(option);
	}
	return options;
}

static bool
is_earlier_name(KnownAs known, const char *stored_name)
{
	ListCell *cell;

	for_each_from(cell, known.names, 1)
		if (strcmp(((ColumnName *) lfirst(cell))->name, stored_name) == 0)
			return true;
	return false;
}

/*
 * What a user has said comes before what we have noted.  But a column_name that only repeats an
 * earlier name, as release 1.0 needed after a rename, does not say which files have it.
 */
static void
read_column_options(TableColumn *column, List *options)
{
	const char *known_as = option_value(options, "known_as");
	KnownAs known = known_as != NULL ? parse_known_as(known_as) : (KnownAs){NIL};
	ListCell *cell;

	column->names = known.names;
	column->is_managed |= known_as != NULL;
	foreach(cell, options)
	{
		DefElem *option = lfirst_node(DefElem, cell);

		if (strcmp(option->defname, "column_name") == 0)
		{
			column->stored_name = name_to_file(defGetString(option));
			if (known.names != NIL && !is_earlier_name(known, column->stored_name))
				column->names =
					lcons(make_column_name(defGetString(option), IN_ANY_FILE), known.names);
		}
		else if (strcmp(option->defname, "missing_value") == 0)
			column->missing_value = defGetString(option);
		else if (strcmp(option->defname, "missing_null") == 0)
			column->missing_null = option_is_on(option);
	}
	if (known.is_added && column->missing_value == NULL && !column->missing_null)
	{
		column->missing_value = option_value(options, "backfill");
		column->missing_null = column->missing_value == NULL;
	}
}

/* If an earlier name has since been given to another column, new files must use the present one. */
static void
yield_reused_names(Schema *schema)
{
	for (TableColumn *column = schema->columns; column < schema->columns + schema->count; column++)
	{
		if (!is_earlier_name((KnownAs){column->names}, column->stored_name))
			continue;
		for (TableColumn *other = schema->columns; other < schema->columns + schema->count; other++)
			if (other != column && other->name != NULL &&
				strcmp(other->stored_name, column->stored_name) == 0)
				column->stored_name = name_to_file(column->name);
	}
}

Schema *
schema_from_descriptor(Oid relation, TupleDesc descriptor)
{
	TableOptions table;
	Schema *schema;

	if (get_rel_relkind(relation) != RELKIND_FOREIGN_TABLE)
		return archive_schema(relation, descriptor);

	table = table_options(relation);
	if (table.file == NULL)
		check_is_upgraded(relation);
	schema = schema_create(relation, descriptor);
	for (int i = 0; i < schema->count; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(descriptor, i);
		TableColumn *column = &schema->columns[i];

		if (attribute->attisdropped || is_virtual_column(attribute))
			continue;
		column->name = pstrdup(NameStr(attribute->attname));
		column->stored_name = name_to_file(column->name);
		column->type =
			value_type_create(attribute->atttypid, attribute->atttypmod, attribute->attcollation);
		column->not_null = is_known_not_null(descriptor, i);
		column->is_managed = attribute->attinhcount > 0 || table.storage != NULL;
		if (column->type->oid != attribute->atttypid)
		{
			column->not_null |= domain_forbids_null(attribute->atttypid);
			column->domain_checks = domain_checks_create(attribute->atttypid);
		}
		read_column_options(column, GetForeignColumnOptions(relation, attribute->attnum));
	}
	yield_reused_names(schema);
	return schema;
}

Schema *
schema_from_relation(Relation relation)
{
	return schema_from_descriptor(RelationGetRelid(relation), RelationGetDescr(relation));
}

void
schema_keep_only(Schema *schema, const Bitmapset *attributes)
{
	for (int i = 0; i < schema->count; i++)
		if (!bms_is_member(i + 1 - FirstLowInvalidHeapAttributeNumber, attributes) &&
			!bms_is_member(0 - FirstLowInvalidHeapAttributeNumber, attributes))
			schema->columns[i].name = NULL;
}
