/*
 * declaration.c
 *	  What CREATE FOREIGN TABLE has said: a table's options and its columns.
 */
#include "postgres.h"

#include "compat.h"

#include "commands/defrem.h"
#include "foreign/foreign.h"
#include "utils/builtins.h"
#include "utils/rel.h"

#include "catalog/declaration.h"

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

TableOptions
table_options(Oid relation)
{
	TableOptions options = {0};
	ListCell *cell;

	foreach(cell, GetForeignTable(relation)->options)
	{
		DefElem *option = lfirst_node(DefElem, cell);

		if (strcmp(option->defname, "file") == 0)
			options.file = defGetString(option);
		else if (strcmp(option->defname, "maps") == 0)
			options.maps = defGetString(option);
		else if (strcmp(option->defname, "writable") == 0)
			options.writable = option_is_on(option);
	}
	if (options.file == NULL)
		elog(ERROR, "foreign table %u has no file option", relation);
	return options;
}

static void
read_column_options(TableColumn *column, List *options)
{
	ListCell *cell;

	foreach(cell, options)
	{
		DefElem *option = lfirst_node(DefElem, cell);

		if (strcmp(option->defname, "column_name") == 0)
			column->stored_name = name_to_file(defGetString(option));
		else if (strcmp(option->defname, "missing_value") == 0)
			column->missing_value = defGetString(option);
		else if (strcmp(option->defname, "missing_null") == 0)
			column->missing_null = option_is_on(option);
	}
}

Schema *
schema_from_relation(Relation relation)
{
	TupleDesc descriptor = RelationGetDescr(relation);
	Schema *schema = palloc(sizeof(Schema));

	schema->memory = CurrentMemoryContext;
	schema->relation = RelationGetRelid(relation);
	schema->descriptor = descriptor;
	schema->count = descriptor->natts;
	schema->columns = palloc0(schema->count * sizeof(TableColumn));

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
		if (column->type->oid != attribute->atttypid)
		{
			column->not_null |= domain_forbids_null(attribute->atttypid);
			column->domain_checks = domain_checks_create(attribute->atttypid);
		}
		read_column_options(column,
							GetForeignColumnOptions(RelationGetRelid(relation), attribute->attnum));
	}
	return schema;
}
