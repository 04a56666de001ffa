/*
 * type_changes.c
 *	  Notes the columns whose stored text a change to a type makes wrong.
 *
 * A heap holds an enum's value as an OID, and a composite with gaps for its dropped fields, so
 * ALTER TYPE leaves its rows alone.  Files hold those values as text, which a dump can carry.  When
 * a label is renamed or a field is added or dropped, that text must be written again.
 */
#include "postgres.h"

#include "compat.h"

#include "nodes/makefuncs.h"
#include "parser/parse_type.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "ddl/type_changes.h"

void
refuse_type_change(Oid type, const TypeUse *use)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot alter type \"%s\" because column \"%s.%s\" uses it",
				   format_type_be(type), get_rel_name(use->table),
				   get_attname(use->table, use->column, false)));
}

static void
note_uses(Changes *changes, List *uses)
{
	ListCell *cell;

	foreach(cell, uses)
	{
		const TypeUse *use = lfirst(cell);
		TableChange *table = change_of_table(changes, use->table);

		table->with_changed_types = bms_add_member(table->with_changed_types, use->column);
	}
}

static bool
is_retyped(Oid relation, const ColumnChange *column)
{
	Oid type;
	int32 typmod;
	Oid collation;

	get_atttypetypmodcoll(relation, column->number, &type, &typmod, &collation);
	return type != column->before.atttypid || typmod != column->before.atttypmod;
}

/* Every table has a row type, which a column of another may have. */
static void
note_reshaping(Changes *changes, const TableChange *table)
{
	Reshaping *reshaping = palloc0(sizeof(Reshaping));
	bool has_retyped = false;
	List *uses;
	ListCell *cell;

	reshaping->type = get_rel_type_id(table->relation);
	if (table->is_created || !OidIsValid(reshaping->type))
		return;
	foreach(cell, table->columns)
	{
		const ColumnChange *column = lfirst(cell);

		if (column->is_added)
			reshaping->added = bms_add_member(reshaping->added, column->number);
		else if (column->is_dropped)
			reshaping->dropped = bms_add_member(reshaping->dropped, column->number);
		else
			has_retyped |= is_retyped(table->relation, column);
	}
	if (reshaping->added == NULL && reshaping->dropped == NULL && !has_retyped)
		return;

	uses = find_type_uses(reshaping->type);
	if (uses == NIL)
		return;
	if (has_retyped)
		refuse_type_change(reshaping->type, linitial(uses));
	changes->types.reshapings = lappend(changes->types.reshapings, reshaping);
	note_uses(changes, uses);
}

void
note_type_changes(Changes *changes)
{
	const AlterEnumStmt *statement = (AlterEnumStmt *) changes->statement;
	ListCell *cell;

	foreach(cell, changes->tables)
		note_reshaping(changes, lfirst(cell));

	if (IsA(statement, AlterEnumStmt) && statement->oldVal != NULL)
	{
		changes->types.enum_type =
			typenameTypeId(NULL, makeTypeNameFromNameList(statement->typeName));
		changes->types.old_label = statement->oldVal;
		changes->types.new_label = statement->newVal;
		note_uses(changes, find_type_uses(changes->types.enum_type));
	}
}
