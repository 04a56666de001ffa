/*
 * checks.c
 *	  Tests a file table's rows against the constraints that a command has added.
 *
 * PostgreSQL accepts CHECK, NOT NULL, a domain's constraint and a partition's bound for a foreign
 * table without looking at its rows.  This file finds what a command has added, and has
 * fdw/row_checks.c look.
 *
 * A file table may be declared before its files are there, or before its columns fit them.  So we
 * pass over a file that cannot be read, except in a migration of a table that was in use before.
 */
#include "postgres.h"

#include "compat.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/partition.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_type.h"
#include "commands/tablecmds.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/partcache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "catalog/declaration.h"
#include "catalog/outside_files.h"
#include "fdw/row_checks.h"
#include "ddl/checks.h"
#include "ddl/type_changes.h"

static void
add_check(TableChange *change, RowCheck *check)
{
	change->checks = lappend(change->checks, check);
}

void
note_not_null_check(TableChange *change, AttrNumber column)
{
	add_check(change, not_null_check(change->relation, column));
}

/* Puts a column in the place of a domain constraint's VALUE. */
static Node *
replace_value(Node *node, Var *column)
{
	const CoerceToDomainValue *value = (CoerceToDomainValue *) node;

	if (node == NULL || !IsA(node, CoerceToDomainValue))
		return expression_tree_mutator(node, replace_value, column);
	return (Node *) makeRelabelType((Expr *) column, value->typeId, value->typeMod,
									value->collation, COERCE_IMPLICIT_CAST);
}

/* The expression is NULL for NOT NULL. */
static void
note_domain_checks(Changes *changes, Oid domain, Node *expr)
{
	ListCell *cell;

	foreach(cell, find_type_uses(domain))
	{
		const TypeUse *use = lfirst(cell);
		TableChange *change;

		/* PostgreSQL has tested the rows of a table that is USING zoned. */
		if (!is_zoned_table(use->table))
			continue;
		change = change_of_table(changes, use->table);
		if (use->is_nested)
			refuse_type_change(domain, use);
		if (expr == NULL)
			note_not_null_check(change, use->column);
		else
			add_check(
				change,
				make_row_check(
					replace_value(expr, column_var(use->table, use->column)),
					ERRCODE_CHECK_VIOLATION,
					psprintf(
						"column \"%s\" of table \"%s\" contains values that violate the new constraint",
						get_attname(use->table, use->column, false), get_rel_name(use->table))));
	}
}

static void
note_constraint_checks(Changes *changes, HeapTuple tuple)
{
	Form_pg_constraint constraint = (Form_pg_constraint) GETSTRUCT(tuple);
	char *name = pstrdup(NameStr(constraint->conname));
	Oid table = constraint->conrelid;
	Node *expr = NULL;
	bool isnull;

	if (!constraint->convalidated ||
		(constraint->contype != CONSTRAINT_CHECK && !is_not_null_constraint(constraint)))
		return;
	if (constraint->contype == CONSTRAINT_CHECK)
		expr = stringToNode(TextDatumGetCString(
			SysCacheGetAttr(CONSTROID, tuple, Anum_pg_constraint_conbin, &isnull)));

	if (OidIsValid(constraint->contypid))
		note_domain_checks(changes, constraint->contypid, expr);
	else if (is_zoned_table(table) && expr != NULL)
		add_check(change_of_table(changes, table), constraint_check(table, expr, name));
	else if (is_zoned_table(table) && !change_of_table(changes, table)->is_created)
		note_not_null_check(change_of_table(changes, table), not_null_constraint_column(tuple));
}

/* The partition may have partitions of its own. */
static void
note_bound_checks(Changes *changes, Oid partition, bool is_default)
{
	ListCell *cell;

	foreach(cell, find_all_inheritors(partition, AccessShareLock, NULL))
	{
		Relation top;
		Relation leaf;
		List *bound;

		if (!is_zoned_table(lfirst_oid(cell)))
			continue;
		top = table_open(partition, NoLock);
		leaf = table_open(lfirst_oid(cell), AccessExclusiveLock);
		bound = (List *) eval_const_expressions(
			NULL, (Node *) map_partition_varattnos(RelationGetPartitionQual(top), 1, leaf, top));

		if (bound != NIL && !PartConstraintImpliedByRelConstraint(leaf, bound))
			add_check(change_of_table(changes, lfirst_oid(cell)),
					  bound_check(lfirst_oid(cell), bound, is_default));
		table_close(leaf, NoLock);
		table_close(top, NoLock);
	}
}

/* A new partition also narrows the bound of the default one. */
static void
note_partition_checks(Changes *changes, const TableChange *change)
{
	Oid sibling;

	if (!change->has_new_parent || !get_rel_relispartition(change->relation) ||
		get_rel_relkind(change->relation) == RELKIND_INDEX ||
		get_rel_relkind(change->relation) == RELKIND_PARTITIONED_INDEX)
		return;
	note_bound_checks(changes, change->relation, false);
	sibling = get_default_partition_oid(get_partition_parent(change->relation, true));
	if (OidIsValid(sibling) && sibling != change->relation)
		note_bound_checks(changes, sibling, true);
}

/* Before 18, SET NOT NULL makes no constraint. */
static void
note_set_not_null(TableChange *change)
{
	Relation relation;
	ListCell *cell;

	if (change->columns == NIL || change->is_created || !is_zoned_table(change->relation))
		return;
	relation = table_open(change->relation, AccessShareLock);
	foreach(cell, change->columns)
	{
		const ColumnChange *column = lfirst(cell);

		if (!column->is_added && !column->before.attnotnull &&
			is_known_not_null(RelationGetDescr(relation), column->number - 1))
			note_not_null_check(change, column->number);
	}
	table_close(relation, NoLock);
}

void
note_checks(Changes *changes)
{
	ListCell *cell;

	foreach(cell, changes->constraints)
	{
		HeapTuple tuple = SearchSysCacheCopy1(CONSTROID, ObjectIdGetDatum(lfirst_oid(cell)));

		if (HeapTupleIsValid(tuple))
			note_constraint_checks(changes, tuple);
	}
	foreach(cell, changes->not_null_domains)
	{
		HeapTuple tuple = SearchSysCacheCopy1(TYPEOID, ObjectIdGetDatum(lfirst_oid(cell)));

		if (HeapTupleIsValid(tuple) && ((Form_pg_type) GETSTRUCT(tuple))->typnotnull)
			note_domain_checks(changes, lfirst_oid(cell), NULL);
	}
	foreach(cell, changes->tables)
	{
		note_set_not_null(lfirst(cell));
		note_partition_checks(changes, lfirst(cell));
	}
}

/* A table's files, or those of a file table that can be read as a check needs them. */
typedef struct Trial
{
	Table *table;
	List *files;
	int index;
} Trial;

static void
open_for_trial(void *arg)
{
	Trial *trial = arg;

	table_close_file(trial->table, table_open_file(trial->table, trial->index));
}

static List *
readable_files(Table *table, List *files)
{
	Trial trial = {table, files != NIL ? files : try_listing_outside_files(table->relation)};
	List *readable = NIL;

	table_set_files(table, trial.files);
	for (; trial.index < list_length(trial.files); trial.index++)
		if (try_reading(open_for_trial, &trial))
			readable = lappend(readable, list_nth(trial.files, trial.index));
	return readable;
}

/* It is tested on the given files, or with NIL on all. */
static bool
is_broken(Relation relation, const RowCheck *check, List *files, bool is_strict)
{
	Table *table = table_of_breaking_rows(relation, check, NULL);

	table_set_files(table,
					is_strict ? list_outside_files(relation, NULL) : readable_files(table, files));
	return has_any_row(table);
}

static void
run_each(Relation relation, List *checks, List *files, bool is_strict)
{
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "zoned check", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(memory);
	ListCell *cell;

	foreach(cell, checks)
	{
		const RowCheck *check = lfirst(cell);

		if (is_broken(relation, check, files, is_strict))
			ereport(ERROR, errcode(check->code), errmsg_internal("%s", check->message),
					check->constraint != NULL ? errtableconstraint(relation, check->constraint)
											  : errtable(relation));
		MemoryContextReset(memory);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(memory);
}

void
run_checks(Relation relation, const TableChange *change)
{
	run_each(
		relation, change->checks, NIL,
		!change->is_created && !change->has_new_parent &&
			(has_superclass(change->relation) || table_options(change->relation).storage != NULL));
}

void
check_new_files(Relation relation, List *files)
{
	run_each(relation, checks_of_table(relation), files, false);
}
