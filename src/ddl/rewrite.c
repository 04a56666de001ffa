/*
 * rewrite.c
 *	  Brings a stored table's files up to date with a command's changes to its columns.
 *
 * Most commands need no file to change, since catalog/binding.c reads a file that lacks a column or
 * has a narrower type.  The others rewrite a heap, and we rewrite the files: each is read with the
 * columns that the table had before the command, and written with those that it has now.
 *
 * Then the table gets a barrier, because an older snapshot would see the old files with the new
 * columns.  VACUUM frees their space.
 */
#include "postgres.h"

#include "compat.h"

#include "access/xact.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "parser/parse_collate.h"
#include "rewrite/rewriteHandler.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/typcache.h"

#include "catalog/binding.h"
#include "ddl/checks.h"
#include "ddl/columns.h"
#include "ddl/rewrite.h"
#include "ddl/table_options.h"
#include "scan/row_reader.h"
#include "store/file_list.h"
#include "types/reader.h"
#include "types/text_form.h"
#include "write/table_writer.h"

typedef enum Cause
{
	NEW_TYPE,		/* ALTER COLUMN ... TYPE */
	CHANGED_TYPE,	/* its type has another text: see TypeChanges */
	NEW_VALUE,		/* each row needs one of its own */
	NEW_EXPRESSION, /* likewise, from the row's other new values */
} Cause;

/* A column whose values may have to be written again. */
typedef struct NewColumn
{
	int index;
	Cause cause;
	Expr *expr; /* gives its values from the old row, or for NEW_EXPRESSION from the new one */
	ExprState *state;
	bool is_missing; /* from some file that is kept */
} NewColumn;

typedef struct Migration
{
	Relation relation;
	const TypeChanges *types;
	Table *old; /* with the columns as they were */
	Schema *schema;
	List *columns; /* of NewColumn */
	EState *estate;
} Migration;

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
		if (changed != NULL && changed->is_added)
			*column = (TableColumn){0};
		if (column->name != NULL && bms_is_member(i + 1, change->with_changed_types))
			column->type->text_form = text_form_before(column->type->oid, -1, types);
	}
	return schema;
}

static void
add_column(Migration *migration, int index, Cause cause, void *expr)
{
	NewColumn *column = palloc(sizeof(NewColumn));

	*column = (NewColumn){index, cause, expr};
	migration->columns = lappend(migration->columns, column);
}

/* PostgreSQL does not look for the cast of a foreign table's column, and allows it no USING. */
static Expr *
cast_to_new_type(const Migration *migration, int index, Node *value)
{
	Form_pg_attribute from = TupleDescAttr(migration->old->schema->descriptor, index);
	Form_pg_attribute to = TupleDescAttr(RelationGetDescr(migration->relation), index);
	Node *cast;

	if (value == NULL)
		value = (Node *) makeVar(1, from->attnum, from->atttypid, from->atttypmod,
								 from->attcollation, 0);
	cast = coerce_to_target_type(NULL, value, from->atttypid, to->atttypid, to->atttypmod,
								 COERCION_ASSIGNMENT, COERCE_IMPLICIT_CAST, -1);
	if (cast == NULL)
		ereport(
			ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
			errmsg("column \"%s\" cannot be cast automatically to type %s", NameStr(to->attname),
				   format_type_be(to->atttypid)),
			errhint(
				"A zoned table allows no USING. Add a generated column of the new type, or use zoned_restore() first."));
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
	if (attribute->attgenerated)
		add_column(migration, number - 1, NEW_EXPRESSION, value);
	else if (contain_volatile_functions_after_planning(value))
		add_column(migration, number - 1, NEW_VALUE, value);
	else if (table_list_files(migration->old) > 0 || !DomainHasConstraints(attribute->atttypid))
		set_backfill(migration->relation, number, value);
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

static void
plan_column(Migration *migration, TableChange *change, AttrNumber number, const Node *statement)
{
	Relation relation = migration->relation;
	Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(relation), number - 1);
	const ColumnChange *column = change_of_column(change, number);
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
		check_column_type(relation, number);

	if (is_added)
		plan_added_column(migration, number, statement);
	else if (is_recomputed)
		add_column(migration, number - 1, NEW_EXPRESSION, build_column_default(relation, number));
	else if (has_new_type || bms_is_member(number, change->with_changed_types))
		add_column(migration, number - 1, has_new_type ? NEW_TYPE : CHANGED_TYPE,
				   cast_to_new_type(migration, number - 1, NULL));
}

/* Does reading a file's column as the new type give what the cast from the old type would? */
static bool
survives_new_type(const Migration *migration, const Binding *binding, const StoredColumn *stored,
				  int index)
{
	const TableColumn *column = &migration->schema->columns[index];
	const ValueType *from = binding->column->type;
	const ValueType *to = column->type;
	Fit fit = fit_column(migration->schema, column, stored);

	if (DomainHasConstraints(TupleDescAttr(migration->schema->descriptor, index)->atttypid) ||
		(from->oid != to->oid && (from->form == FORM_TEXT || to->form == FORM_TEXT)))
		return false;
	if (fit == FIT_AS_STORED)
		return binding->conversion == NULL;

	/* Such a cast only pads.  A second may replace it if that one too fixes the padding. */
	return fit == FIT_BY_CAST && (to->oid == NUMERICOID || to->oid == BPCHAROID) &&
		   !cast_may_overflow(stored, to) &&
		   (binding->conversion == NULL || (from->oid == to->oid && to->typmod >= 0));
}

/* The footer lists an enum's labels, unless there are many. */
static bool
lacks_old_label(const TypeChanges *types, TableFile *file, const Binding *binding)
{
	const StoredColumn *stored = file->footer->columns[binding->stored];
	const Vector *labels;

	if (stored->null_count == file->footer->rows)
		return true;
	if (binding->column->type->oid != types->enum_type || stored->n_value_rows == 0)
		return false;
	labels = read_counted_values(binding->column->type, &file->file->source, stored);
	for (uint32 i = 0; i < labels->count; i++)
		if (bytes_equal(labels->bytes[i], (Bytes){types->old_label, strlen(types->old_label)}))
			return false;
	return true;
}

static bool
can_keep_column(const Migration *migration, TableFile *file, const NewColumn *column)
{
	const Binding *binding = &file->bindings[column->index];

	if (column->cause == NEW_VALUE || column->cause == NEW_EXPRESSION)
		return false;
	if (binding->stored == NOT_STORED)
		return true;
	if (column->cause == CHANGED_TYPE)
		return lacks_old_label(migration->types, file, binding);
	return survives_new_type(migration, binding, file->footer->columns[binding->stored],
							 column->index);
}

static bool
can_keep_file(const Migration *migration, TableFile *file)
{
	ListCell *cell;

	foreach(cell, migration->columns)
		if (!can_keep_column(migration, file, lfirst(cell)))
			return false;
	foreach(cell, migration->columns)
	{
		NewColumn *column = lfirst(cell);

		column->is_missing |= file->bindings[column->index].stored == NOT_STORED;
	}
	return true;
}

static void
compute_columns(const Migration *migration, TupleTableSlot *from, TupleTableSlot *to,
				bool generated)
{
	ExprContext *context = GetPerTupleExprContext(migration->estate);
	ListCell *cell;

	context->ecxt_scantuple = from;
	foreach(cell, migration->columns)
	{
		const NewColumn *column = lfirst(cell);

		if ((column->cause == NEW_EXPRESSION) == generated)
			to->tts_values[column->index] =
				ExecEvalExprSwitchContext(column->state, context, &to->tts_isnull[column->index]);
	}
}

static void
rewrite_file(const Migration *migration, Table *file, TableWriter *writer)
{
	RowReader *reader = row_reader_create(file, ALL_COLUMNS);
	TupleTableSlot *slot = make_row_slot(migration->schema);

	while (row_reader_next(reader))
	{
		memcpy(slot->tts_values, reader->slot->tts_values, slot->tts_nvalid * sizeof(Datum));
		memcpy(slot->tts_isnull, reader->slot->tts_isnull, slot->tts_nvalid * sizeof(bool));
		compute_columns(migration, reader->slot, slot, false);
		compute_columns(migration, slot, slot, true);
		table_writer_add(writer, slot);
		ResetPerTupleExprContext(migration->estate);
	}
	(void) table_writer_end_file(writer);
}

/* We would see the files that we write, and so some rows that our snapshot must not. */
static void
check_snapshot_is_current(const Storage *storage)
{
	if (IsolationUsesXactSnapshot() && !file_list_is_current(storage, GetTransactionSnapshot()))
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("could not serialize access to zoned table %s", storage->table),
				errdetail(
					"Its files must be rewritten, and have changed since the snapshot was taken."),
				errhint("Run the transaction again."));
}

/* Returns whether it has rewritten any. */
static bool
rewrite_files(Migration *migration)
{
	TableOptions options = table_options(RelationGetRelid(migration->relation));
	CommandId command = GetCurrentCommandId(true);
	TableWriter *writer =
		table_writer_create(migration->relation, &options, command, maintenance_work_mem);
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "zoned rewrite", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller;
	bool any = false;
	ListCell *cell;

	migration->estate = CreateExecutorState();
	foreach(cell, migration->columns)
	{
		NewColumn *column = lfirst(cell);

		column->state = ExecPrepareExpr(column->expr, migration->estate);
	}

	caller = MemoryContextSwitchTo(memory);
	for (int i = 0; i < table_list_files(migration->old); i++)
	{
		Table *file = table_of_file(migration->old, i);
		const StoredFile *stored = table_examine_file(file, 0)->stored;

		if (!can_keep_file(migration, table_open_file(file, 0)))
		{
			if (!any)
				check_snapshot_is_current(stored->storage);
			table_writer_follow(writer, stored->id);
			rewrite_file(migration, file, writer);
			(void) storage_delete_items(stored->storage, ITEM_ENTRY, stored->id, command, true);
			storage_purge_file(stored->storage, stored->id, command);
			any = true;
		}
		MemoryContextReset(memory);
	}
	MemoryContextSwitchTo(caller);
	FreeExecutorState(migration->estate);
	CommandCounterIncrement();
	return any;
}

/*
 * Converts a column's backfill, or drops it if no file needs it.  Returns whether it dropped one.
 */
static bool
migrate_backfill(const Migration *migration, const NewColumn *column)
{
	const TableColumn *old = &migration->old->schema->columns[column->index];
	Form_pg_attribute attribute = TupleDescAttr(migration->old->schema->descriptor, column->index);
	Const *value;

	if (old->name == NULL || (old->missing_value == NULL && !column->is_missing))
		return false;
	if (!column->is_missing)
	{
		set_column_option(RelationGetRelid(migration->relation), attribute->attnum, "backfill",
						  NULL);
		return true;
	}

	value = makeNullConst(attribute->atttypid, attribute->atttypmod, attribute->attcollation);
	value->constisnull = old->missing_value == NULL;
	if (!value->constisnull)
		value->constvalue = vector_datum(old->type, old->missing, 0);
	set_backfill(migration->relation, attribute->attnum,
				 cast_to_new_type(migration, column->index, (Node *) value));
	return false;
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
	bool needs_barrier = false;
	ListCell *cell;

	migration->schema = schema_from_relation(migration->relation);
	read_added_columns(migration);
	if (table_list_files(migration->old) > 0)
		needs_barrier = rewrite_files(migration);

	/* A file that only old snapshots see may need what the present ones do not. */
	foreach(cell, migration->columns)
	{
		needs_barrier |= migrate_backfill(migration, lfirst(cell));
		needs_barrier |= ((NewColumn *) lfirst(cell))->cause != NEW_TYPE;
	}
	if (needs_barrier)
		storage_raise_barrier(table_storage(migration->relation, NULL), false);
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
