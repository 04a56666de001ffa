/*
 * migration.c
 *	  Brings a file table's values up to date with a command's changes to its columns.
 *
 * We first list the columns whose values a heap would compute anew.  If a file cannot be read as
 * those, keep_files.c refuses the command.  What a file that lacks a column has in it is converted.
 */
#include "postgres.h"

#include "compat.h"

#include "foreign/foreign.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "parser/parse_collate.h"
#include "utils/builtins.h"
#include "utils/rel.h"
#include "utils/typcache.h"

#include "catalog/binding.h"
#include "catalog/declaration.h"
#include "catalog/type_uses.h"
#include "ddl/checks.h"
#include "ddl/columns.h"
#include "ddl/file_columns.h"
#include "ddl/keep_files.h"
#include "ddl/migration.h"
#include "ddl/table_options.h"
#include "types/text_form.h"

static bool
is_retyped(const ColumnChange *column, Form_pg_attribute now)
{
	return !column->is_added && !column->is_dropped && !is_virtual_column(now) &&
		   (now->atttypid != column->before.atttypid || now->atttypmod != column->before.atttypmod);
}

static Schema *
schema_before(Relation relation, const TableChange *change, const TypeChanges *types)
{
	TupleDesc descriptor = CreateTupleDescCopyConstr(RelationGetDescr(relation));
	Schema *schema;
	ListCell *cell;

	foreach(cell, change->columns)
	{
		const ColumnChange *column = lfirst(cell);

		if (!is_retyped(column, TupleDescAttr(descriptor, column->number - 1)))
			continue;
		TupleDescInitEntry(descriptor, column->number, NameStr(column->before.attname),
						   column->before.atttypid, column->before.atttypmod, 0);
		TupleDescInitEntryCollation(descriptor, column->number, column->before.attcollation);
	}

	schema = schema_from_descriptor(change->relation, descriptor);
	schema->is_past = true;
	for (int i = 0; i < schema->count; i++)
	{
		TableColumn *column = &schema->columns[i];
		const ColumnChange *changed = change_of_column(change, (AttrNumber) (i + 1));

		column->domain_checks = NULL;

		/* One that the same command has set is of the new type already. */
		if (changed != NULL && !changed->is_dropped &&
			has_new_column_option(change, changed, "missing_value"))
			column->missing_value = NULL;
		if (changed != NULL && changed->is_added)
			*column = (TableColumn){0};
		if (column->name != NULL && bms_is_member(i + 1, change->with_changed_types))
			column->type->text_form = text_form_before(column->type->oid, -1, types);
	}
	return schema;
}

static void
add_column(Migration *migration, int index, Cause cause)
{
	NewColumn *column = palloc(sizeof(NewColumn));

	*column =
		(NewColumn){index, cause, .is_added = migration->old->schema->columns[index].name == NULL};
	migration->columns = lappend(migration->columns, column);
}

/* PostgreSQL does not look for the cast of a foreign table's column, and allows it no USING. */
static Expr *
cast_to_new_type(const Migration *migration, int index, Node *value)
{
	Form_pg_attribute from = TupleDescAttr(migration->old->schema->descriptor, index);
	Form_pg_attribute to = TupleDescAttr(RelationGetDescr(migration->relation), index);
	Node *cast;

	cast = coerce_to_target_type(NULL, value, from->atttypid, to->atttypid, to->atttypmod,
								 COERCION_ASSIGNMENT, COERCE_IMPLICIT_CAST, -1);
	if (cast == NULL)
		ereport(
			ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
			errmsg("column \"%s\" cannot be cast automatically to type %s", NameStr(to->attname),
				   format_type_be(to->atttypid)),
			errhint(
				"A file table allows no USING. Make it a stored table first, with zoned_restore() and zoned_archive()."));
	assign_expr_collations(make_parsestate(NULL), cast);
	return (Expr *) cast;
}

static void
plan_added_column(Migration *migration, AttrNumber number, const Node *statement)
{
	Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(migration->relation), number - 1);
	Expr *value = added_column_value(migration->relation, number, statement);

	if (value == NULL)
		return;
	if (attribute->attgenerated || contain_volatile_functions_after_planning(value))
		add_column(migration, number - 1, NEW_VALUE);
	else if (!DomainHasConstraints(attribute->atttypid) || table_list_files(migration->old) > 0)
		set_backfill(migration->relation, number, "backfill", value);
}

/* A new type also gives a generated column its expression anew, but does not compute it. */
static bool
sets_expression(const Node *statement, Form_pg_attribute attribute)
{
	ListCell *cell;

	foreach(cell, IsA(statement, AlterTableStmt) ? ((AlterTableStmt *) statement)->cmds : NIL)
		if (is_set_expression(lfirst_node(AlterTableCmd, cell)) &&
			namestrcmp(&attribute->attname, lfirst_node(AlterTableCmd, cell)->name) == 0)
			return true;
	return false;
}

/* Any other change to a file table's column only declares something else about the files. */
static const ColumnChange *
managed_change(const Migration *migration, const TableChange *change, AttrNumber number)
{
	const ColumnChange *column = change_of_column(change, number);

	return column != NULL && !column->is_dropped && is_managed_column(migration->relation, column)
			   ? column
			   : NULL;
}

static void
plan_column(Migration *migration, TableChange *change, AttrNumber number, const Node *statement)
{
	Relation relation = migration->relation;
	Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(relation), number - 1);
	const ColumnChange *column = managed_change(migration, change, number);
	bool is_added = column != NULL && column->is_added;
	bool is_recomputed = column != NULL && sets_expression(statement, attribute);
	bool has_new_type = column != NULL && is_retyped(column, attribute);

	if (attribute->attisdropped)
		return;
	if ((is_added || is_recomputed || has_new_type) &&
		is_known_not_null(RelationGetDescr(relation), number - 1))
		note_not_null_check(change, number);
	if (is_virtual_column(attribute))
		return;
	if (has_new_type || bms_is_member(number, change->with_changed_types))
		lock_type_for_use(attribute->atttypid);

	if (is_added)
		plan_added_column(migration, number, statement);
	else if (is_recomputed)
		add_column(migration, number - 1, NEW_VALUE);
	else if (has_new_type || bms_is_member(number, change->with_changed_types))
		add_column(migration, number - 1, has_new_type ? NEW_TYPE : CHANGED_TYPE);
}

/* Converts a column's backfill, or drops it if no file needs it. */
static void
migrate_backfill(const Migration *migration, const NewColumn *column)
{
	Schema *schema = migration->old->schema;
	TableColumn *old = &schema->columns[column->index];
	Form_pg_attribute attribute = TupleDescAttr(schema->descriptor, column->index);
	bool is_declared = option_value(GetForeignColumnOptions(schema->relation, attribute->attnum),
									"missing_value") != NULL;
	Const *value;

	if (old->name == NULL || old->missing_value == NULL)
		return;
	if (!column->is_missing)
	{
		set_column_option(schema->relation, attribute->attnum, "backfill", NULL);
		return;
	}

	value = makeNullConst(attribute->atttypid, attribute->atttypmod, attribute->attcollation);
	make_missing_value(schema, old);
	value->constisnull = false;
	value->constvalue = vector_datum(old->type, old->missing, 0);
	set_backfill(migration->relation, attribute->attnum, is_declared ? "missing_value" : "backfill",
				 cast_to_new_type(migration, column->index, (Node *) value));
}

/* The old rows must have the backfills that the same command has given to added columns. */
static void
read_added_columns(Migration *migration)
{
	for (int i = 0; i < migration->schema->count; i++)
		if (migration->old->schema->columns[i].name == NULL)
		{
			migration->old->schema->columns[i] = migration->schema->columns[i];
			migration->old->schema->columns[i].domain_checks = NULL;
		}
}

static void
run_migration(Migration *migration)
{
	ListCell *cell;

	migration->schema = schema_from_relation(migration->relation);
	read_added_columns(migration);
	check_files_can_be_kept(migration);
	foreach(cell, migration->columns)
		migrate_backfill(migration, lfirst(cell));
}

void
migrate_files(Relation relation, TableChange *change, const Changes *changes)
{
	Migration migration = {relation, &changes->types, table_create(relation, NULL)};

	migration.old->schema = schema_before(relation, change, &changes->types);
	for (AttrNumber number = 1; number <= RelationGetNumberOfAttributes(relation); number++)
		plan_column(&migration, change, number, changes->statement);
	if (migration.columns != NIL)
		run_migration(&migration);
	table_end(migration.old);
}
