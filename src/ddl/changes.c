/*
 * changes.c
 *	  What one DDL command has changed.
 *
 * A command's text says little about which tables it reaches: ALTER TABLE recurses to partitions,
 * and DROP TYPE ... CASCADE drops columns.  So we do not interpret it.  PostgreSQL reports every
 * object that it creates, alters or drops to object_access_hook, and we note those.  The hook is
 * called before a change becomes visible, so the catalogs still show what the object was.
 *
 * Nothing is preloaded, but an event trigger calls us at the start of each command.  That is in
 * time to install the hook.
 */
#include "postgres.h"

#include "compat.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_attrdef.h"
#include "catalog/pg_class.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_foreign_table.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_type.h"
#include "foreign/foreign.h"
#include "lib/ilist.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

#include "ddl/changes.h"

typedef struct OpenCommand
{
	Changes changes; /* must be first */
	bool has_ended;
	dlist_node link;
	MemoryContextCallback unlink;
} OpenCommand;

/* The innermost is first.  A command that fails leaves the list when its memory is freed. */
static dlist_head commands = DLIST_STATIC_INIT(commands);

static bool is_hooked = false;
static object_access_hook_type next_hook;

static void observe_access(ObjectAccessType access, Oid catalog, Oid object, int part, void *arg);

static OpenCommand *
innermost_command(void)
{
	return dlist_is_empty(&commands) ? NULL : dlist_head_element(OpenCommand, link, &commands);
}

static void
unlink_command(void *command)
{
	dlist_delete(&((OpenCommand *) command)->link);
}

void
changes_begin(Node *statement)
{
	MemoryContext memory =
		AllocSetContextCreate(CurTransactionContext, "zoned DDL", ALLOCSET_DEFAULT_SIZES);
	OpenCommand *command = MemoryContextAlloc(memory, sizeof(OpenCommand));
	HASHCTL layout = {.keysize = sizeof(Oid), .entrysize = sizeof(TableChange), .hcxt = memory};

	*command = (OpenCommand){
		.changes = {.statement = statement,
					.memory = memory,
					.by_relation = hash_create("zoned changed tables", 8, &layout,
											   HASH_ELEM | HASH_BLOBS | HASH_CONTEXT)},
		.unlink = {unlink_command, command}};
	dlist_push_head(&commands, &command->link);
	MemoryContextRegisterResetCallback(memory, &command->unlink);

	if (!is_hooked)
	{
		next_hook = object_access_hook;
		object_access_hook = observe_access;
		is_hooked = true;
	}
}

/* A command that commits on its way, as CREATE INDEX CONCURRENTLY does, has lost its notes. */
Changes *
changes_end(Node *statement)
{
	OpenCommand *command = innermost_command();

	if (command == NULL || command->has_ended || command->changes.statement != statement)
		return NULL;
	command->has_ended = true;
	return &command->changes;
}

void
changes_discard(Changes *changes)
{
	MemoryContextDelete(changes->memory);
}

TableChange *
change_of_table(Changes *changes, Oid relation)
{
	bool found;
	TableChange *table = hash_search(changes->by_relation, &relation, HASH_ENTER, &found);

	if (!found)
	{
		*table = (TableChange){relation};
		changes->tables = lappend(changes->tables, table);
	}
	return table;
}

ColumnChange *
change_of_column(const TableChange *table, AttrNumber number)
{
	ListCell *cell;

	foreach(cell, table->columns)
		if (((ColumnChange *) lfirst(cell))->number == number)
			return lfirst(cell);
	return NULL;
}

static ColumnChange *
note_column(Changes *changes, Oid relation, AttrNumber number, bool is_added)
{
	TableChange *table = change_of_table(changes, relation);
	ColumnChange *column = change_of_column(table, number);
	HeapTuple tuple;

	if (column != NULL)
		return column;
	column = palloc(sizeof(ColumnChange));
	*column = (ColumnChange){number, is_added || table->is_created};
	table->columns = lappend(table->columns, column);

	tuple = column->is_added ? NULL : SearchSysCacheAttNum(relation, number);
	if (tuple != NULL)
	{
		memcpy(&column->before, GETSTRUCT(tuple), ATTRIBUTE_FIXED_PART_SIZE);
		ReleaseSysCache(tuple);
		column->options_before = GetForeignColumnOptions(relation, number);
	}
	return column;
}

static void
note_relation(Changes *changes, ObjectAccessType access, Oid relation, int column)
{
	if (column > 0)
		note_column(changes, relation, (AttrNumber) column, access == OAT_POST_CREATE)
			->is_dropped |= access == OAT_DROP;
	else if (access == OAT_POST_CREATE)
		change_of_table(changes, relation)->is_created = true;
	else if (access == OAT_POST_ALTER)
		change_of_table(changes, relation)->is_altered = true;
}

static void
note_options(TableChange *table)
{
	if (!table->has_new_options)
		table->options_before = GetForeignTable(table->relation)->options;
	table->has_new_options = true;
}

static void
note_constraint(Changes *changes, Oid constraint)
{
	HeapTuple tuple = SearchSysCache1(CONSTROID, ObjectIdGetDatum(constraint));

	if (tuple == NULL || !((Form_pg_constraint) GETSTRUCT(tuple))->convalidated)
		changes->constraints = lappend_oid(changes->constraints, constraint);
	if (tuple != NULL)
		ReleaseSysCache(tuple);
}

static void
note_type(Changes *changes, Oid type)
{
	HeapTuple tuple = SearchSysCache1(TYPEOID, ObjectIdGetDatum(type));

	if (tuple == NULL)
		return;
	if (!((Form_pg_type) GETSTRUCT(tuple))->typnotnull)
		changes->not_null_domains = lappend_oid(changes->not_null_domains, type);
	ReleaseSysCache(tuple);
}

static void
note_access(Changes *changes, ObjectAccessType access, Oid catalog, Oid object, int part)
{
	if (catalog == RelationRelationId)
		note_relation(changes, access, object, part);
	else if (catalog == AttrDefaultRelationId && access == OAT_POST_CREATE)
		note_column(changes, object, (AttrNumber) part, false)->has_new_default = true;
	else if (catalog == ConstraintRelationId && access != OAT_DROP)
		note_constraint(changes, object);
	else if (catalog == InheritsRelationId)
		change_of_table(changes, object)->has_new_parent = true;
	else if (catalog == ForeignTableRelationId && access == OAT_POST_ALTER)
		note_options(change_of_table(changes, object));
	else if (catalog == TypeRelationId && access == OAT_POST_ALTER)
		note_type(changes, object);
}

static void
observe_access(ObjectAccessType access, Oid catalog, Oid object, int part, void *arg)
{
	OpenCommand *command = innermost_command();

	if (next_hook != NULL)
		next_hook(access, catalog, object, part, arg);
	if (command != NULL && !command->has_ended &&
		(access == OAT_POST_CREATE || access == OAT_POST_ALTER || access == OAT_DROP))
	{
		MemoryContext caller = MemoryContextSwitchTo(command->changes.memory);

		note_access(&command->changes, access, catalog, object, part);
		MemoryContextSwitchTo(caller);
	}
}
