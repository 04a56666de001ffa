/*
 * missing_value.c
 *	  Makes a column's missing_value independent of settings, when it is declared.
 *
 * missing_value is what a column reads as in files that lack it.
 *
 * The option is text, and '2026-01-01' or '01/02/2026' mean different things under different
 * settings.  A column's default keeps the meaning that it had for the session that declared it, and
 * so must this.  Scans read the option under the settings that files use, so we replace what the
 * user typed with its text under those.
 *
 * The validator cannot do that: it is not told the column, and cannot change a value.  So an event
 * trigger does it at the end of the command.
 */
#include "postgres.h"

#include "compat.h"

#include "catalog/namespace.h"
#include "commands/defrem.h"
#include "commands/event_trigger.h"
#include "foreign/foreign.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"

#include "catalog/declaration.h"
#include "ddl/table_options.h"
#include "types/text_form.h"
#include "types/traits.h"

SQL_FUNCTION(zoned_fix_missing_values);

/* NULL if the options do not set it. */
static char *
find_missing_value(List *options)
{
	ListCell *cell;

	foreach(cell, options)
	{
		DefElem *option = lfirst_node(DefElem, cell);

		if (strcmp(option->defname, "missing_value") == 0 && option->defaction != DEFELEM_DROP)
			return defGetString(option);
	}
	return NULL;
}

static bool
depends_on_settings(Oid type)
{
	int parts = type_parts(type);

	/*
	 * check_function_bodies is off while a dump is restored.  A dump's values have been rewritten
	 * already.  Doing it again could misread money under another lc_monetary, or look up an object
	 * that has not been restored yet.
	 */
	if (!check_function_bodies && (parts & (HAS_MONEY | HAS_OBJECT_NAME)))
		return false;
	return (parts & (HAS_DATETIME | HAS_MONEY | HAS_OBJECT_NAME | HAS_ARRAY | HAS_FOREIGN_CODE)) !=
		   0;
}

static void
fix_column(RangeVar *name, char *column, List *options)
{
	char *typed = find_missing_value(options);
	Oid table = typed != NULL ? RangeVarGetRelid(name, NoLock, true) : InvalidOid;
	AttrNumber attribute = get_attnum(table, column);
	char *stored;
	Oid type;
	int32 typmod;
	Oid collation;
	Oid input;
	Oid param;
	Bytes fixed;

	if (attribute == InvalidAttrNumber || !is_zoned_table(table))
		return;

	/* IF NOT EXISTS may have left another value there. */
	stored = find_missing_value(GetForeignColumnOptions(table, attribute));
	get_atttypetypmodcoll(table, attribute, &type, &typmod, &collation);
	type = getBaseTypeAndTypmod(type, &typmod);
	if (stored == NULL || strcmp(stored, typed) != 0 || !depends_on_settings(type))
		return;

	getTypeInputInfo(type, &input, &param);
	fixed = text_form_write(text_form_create(type, typmod),
							OidInputFunctionCall(input, typed, param, typmod));
	if (strcmp(fixed.data, typed) != 0)
		set_column_option(table, attribute, "missing_value", pnstrdup(fixed.data, fixed.len));
}

static void
fix_new_column(RangeVar *table, Node *element)
{
	if (IsA(element, ColumnDef))
		fix_column(table, ((ColumnDef *) element)->colname, ((ColumnDef *) element)->fdwoptions);
}

Datum
zoned_fix_missing_values(PG_FUNCTION_ARGS)
{
	Node *statement;
	ListCell *cell;

	if (!CALLED_AS_EVENT_TRIGGER(fcinfo))
		elog(ERROR, "not fired by event trigger manager");
	statement = ((EventTriggerData *) fcinfo->context)->parsetree;

	if (IsA(statement, CreateForeignTableStmt))
	{
		CreateStmt *create = &((CreateForeignTableStmt *) statement)->base;

		foreach(cell, create->tableElts)
			fix_new_column(create->relation, lfirst(cell));
	}
	else if (IsA(statement, AlterTableStmt))
	{
		AlterTableStmt *alter = (AlterTableStmt *) statement;

		foreach(cell, alter->cmds)
		{
			AlterTableCmd *command = lfirst(cell);

			if (command->subtype == AT_AddColumn)
				fix_new_column(alter->relation, command->def);
			else if (command->subtype == AT_AlterColumnGenericOptions)
				fix_column(alter->relation, command->name, (List *) command->def);
		}
	}
	PG_RETURN_VOID();
}
