/*
 * events.c
 *	  The event triggers by which zoned tables follow DDL.
 *
 * To PostgreSQL a file table is a foreign table, whose rows are someone else's business.  It
 * changes the catalog and nothing more.  At the end of each command we do the rest, so that the
 * table ends up as a heap would: see changes.c for how we know what the command did.
 *
 * A table that is USING zoned is migrated by PostgreSQL itself.  Left to us are its label, and the
 * types that change without a rewrite, for which see archive_types.c.
 *
 * The triggers also fire while a dump is restored.  There a file table arrives with all its
 * options, and needs only to be tied to its record.
 */
#include "postgres.h"

#include "compat.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_foreign_server.h"
#include "catalog/pg_inherits.h"
#include "commands/event_trigger.h"
#include "commands/extension.h"
#include "commands/tablecmds.h"
#include "commands/trigger.h"
#include "executor/spi.h"
#include "foreign/foreign.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "catalog/archives.h"
#include "catalog/declaration.h"
#include "catalog/guards.h"
#include "catalog/outside_files.h"
#include "catalog/owner.h"
#include "ddl/archive_types.h"
#include "ddl/checks.h"
#include "ddl/file_columns.h"
#include "ddl/migration.h"
#include "ddl/new_file.h"
#include "ddl/record_table.h"
#include "ddl/recording.h"
#include "ddl/table_options.h"
#include "ddl/type_changes.h"
#include "store/ledger.h"
#include "store/location.h"

SQL_FUNCTION(zoned_ddl_start);
SQL_FUNCTION(zoned_ddl_end);
SQL_FUNCTION(zoned_sql_drop);
SQL_FUNCTION(zoned_guard_storage);

static Node *
statement_of(FunctionCallInfo fcinfo)
{
	if (!CALLED_AS_EVENT_TRIGGER(fcinfo))
		elog(ERROR, "not fired by event trigger manager");
	return ((EventTriggerData *) fcinfo->context)->parsetree;
}

/*
 * Whatever dropped a partition before it was archived, such as pg_partman, goes on saying DROP
 * TABLE.  PostgreSQL has not yet looked at the statement, which is its own copy, so we can make it
 * DROP FOREIGN TABLE.
 */
static void
let_drop_table_reach_us(DropStmt *drop)
{
	bool is_ours = false;
	ListCell *cell;

	foreach(cell, drop->objects)
	{
		Oid table = RangeVarGetRelid(makeRangeVarFromNameList(lfirst(cell)), NoLock, true);

		if (OidIsValid(table) && !is_zoned_table(table))
			return;
		is_ours |= OidIsValid(table);
	}
	if (is_ours)
		drop->removeType = OBJECT_FOREIGN_TABLE;
}

Datum
zoned_ddl_start(PG_FUNCTION_ARGS)
{
	Node *statement = statement_of(fcinfo);

	if (IsA(statement, DropStmt) && ((DropStmt *) statement)->removeType == OBJECT_TABLE)
		let_drop_table_reach_us((DropStmt *) statement);
	changes_begin(statement);
	PG_RETURN_VOID();
}

/* Could the command have done more to a column than to set its options, default or constraints? */
static bool
has_changed_columns(Relation relation, const TableChange *change)
{
	ListCell *cell;

	foreach(cell, change->columns)
	{
		const ColumnChange *column = lfirst(cell);
		Form_pg_attribute now = TupleDescAttr(RelationGetDescr(relation), column->number - 1);

		if (column->is_added || column->is_dropped ||
			strcmp(NameStr(now->attname), NameStr(column->before.attname)) != 0 ||
			now->atttypid != column->before.atttypid ||
			now->atttypmod != column->before.atttypmod ||
			(now->attgenerated && column->has_new_default))
			return true;
	}
	return change->with_changed_types != NULL;
}

/* While a dump is restored, the files may not be there yet. */
static void
follow_file_options(Relation relation, const TableChange *change)
{
	TableOptions options = table_options(change->relation);
	bool has_moved = has_new_option(change, "file");

	if (options.writable && (change->is_created || change->has_new_options))
	{
		if (!is_restoring_dump() && can_resolve_location(options.file))
			check_may_be_writable(relation, resolve_location(options.file));
		if (options.storage == NULL)
			start_record(relation);
	}
	if (has_moved && options.storage != NULL && table_record(relation, NULL) != NULL)
		follow_new_location(relation);
	if (has_moved)
	{
		check_columns_of_new_location(relation);
		check_new_files(relation, NIL);
	}
}

static void
migrate_file_table(Relation relation, TableChange *change, const Changes *changes)
{
	if (has_new_option(change, "storage"))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot change option \"storage\" of zoned table \"%s\"",
					   RelationGetRelationName(relation)),
				errdetail("It is part of the record by which the table finds its rows."));
	if (change->is_created)
		adopt_record(change->relation);
	else if (change->is_altered && table_options(change->relation).storage != NULL)
		move_record_with_table(relation);
	follow_file_options(relation, change);

	if (change->is_created)
		lock_types_for_use(RelationGetDescr(relation));
	else if (has_changed_columns(relation, change))
	{
		note_new_names(relation, change);
		follow_columns_in_options(relation, change);
		migrate_files(relation, change, changes);
	}
	if (!is_restoring_dump())
		run_checks(relation, change);
}

static void
migrate_table(Relation relation, TableChange *change, const Changes *changes)
{
	if (has_archive(relation))
		migrate_archive(relation, change, &changes->types);
	else
		migrate_file_table(relation, change, changes);
}

/*
 * The owner of a type may alter it without owning the tables that use it.  Rewriting those can run
 * code of theirs, so it is done as their owner, as maintenance commands are.
 */
static void
migrate_as_owner(Relation relation, TableChange *change, const Changes *changes)
{
	Caller caller;

	CheckTableNotInUse(relation, "ALTER TYPE");
	caller = become_owner(relation);
	migrate_table(relation, change, changes);
	resume_as(caller);
}

static void
follow_table(TableChange *change, const Changes *changes)
{
	/* ALTER TABLE has locked the table already.  A command on a type has not. */
	bool is_indirect = change->with_changed_types != NULL;
	LOCKMODE mode = is_indirect								   ? AccessExclusiveLock
					: IsA(changes->statement, AlterDomainStmt) ? ShareLock
															   : AccessShareLock;
	Relation relation = try_table_open(change->relation, mode);

	if (relation == NULL)
		return;
	if (is_indirect || (change->columns != NIL && !owns_relation(change->relation)))
		migrate_as_owner(relation, change, changes);
	else
		migrate_table(relation, change, changes);
	table_close(relation, NoLock);
}

/* A dump declares a stored table of version 1.1 in several steps.  No other change is followed. */
static void
follow_old_table(const TableChange *change)
{
	if (change->is_created || is_restoring_dump())
		adopt_record(change->relation);
	else
		check_is_upgraded(change->relation);
}

static bool
sets_access_method(const Node *statement)
{
	ListCell *cell;

	foreach(cell, IsA(statement, AlterTableStmt) ? ((AlterTableStmt *) statement)->cmds : NIL)
		if (lfirst_node(AlterTableCmd, cell)->subtype == AT_SetAccessMethod)
			return true;
	return false;
}

static void
follow_label(const TableChange *change, const Node *statement)
{
	Oid table = change->relation;
	Relation relation;

	if (change->is_created || !OidIsValid(get_rel_type_id(table)))
		return;
	if (change->is_altered && sets_access_method(statement) && !is_archive_table(table))
		drop_labels(table);
	if ((change->columns == NIL && change->with_changed_types == NULL) ||
		label_options(table) == NIL)
		return;
	relation = table_open(table, AccessShareLock);
	if (has_changed_columns(relation, change))
		follow_columns_in_options(relation, change);
	table_close(relation, NoLock);
}

/* The validator sees only the new options, so it cannot tell. */
static void
keep_kind_of_table(const TableChange *change)
{
	if (change->has_new_options && is_zoned_table(change->relation) &&
		(option_value(change->options_before, "file") == NULL) != is_stored_table(change->relation))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot add or drop the option \"file\" of zoned table \"%s\"",
					   get_rel_name(change->relation)),
				errhint("Create a table of the other kind, and copy the rows to it."));
}

/* Each ancestor's tree is within a root's, but with multiple inheritance there are several. */
static List *
family_of(Oid table)
{
	Relation catalog = table_open(InheritsRelationId, AccessShareLock);
	List *family = NIL;
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple tuple;

	check_stack_depth();
	ScanKeyInit(&key, Anum_pg_inherits_inhrelid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(table));
	scan = systable_beginscan(catalog, InheritsRelidSeqnoIndexId, true, NULL, 1, &key);
	while ((tuple = systable_getnext(scan)) != NULL)
		family = list_concat(family, family_of(((Form_pg_inherits) GETSTRUCT(tuple))->inhparent));
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return family != NIL ? family : find_all_inheritors(table, NoLock, NULL);
}

static void
keep_directories_apart(const TableChange *change)
{
	ListCell *cell;

	if (is_restoring_dump() || !(change->has_new_parent || change->has_new_options))
		return;
	foreach(cell, find_all_inheritors(change->relation, NoLock, NULL))
		if (is_zoned_table(lfirst_oid(cell)) && !is_stored_table(lfirst_oid(cell)))
			check_directory_is_not_shared(lfirst_oid(cell), family_of(lfirst_oid(cell)));
}

static void
follow_changes(Changes *changes)
{
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "zoned migration", ALLOCSET_DEFAULT_SIZES);
	ListCell *cell;

	note_type_changes(changes);
	note_checks(changes);

	MemoryContextSwitchTo(memory);
	foreach(cell, changes->tables)
	{
		TableChange *change = lfirst(cell);

		CHECK_FOR_INTERRUPTS();
		keep_kind_of_table(change);
		keep_directories_apart(change);
		follow_label(change, changes->statement);
		if (is_stored_table(change->relation))
			follow_old_table(change);
		else if (has_zoned_files(change->relation))
			follow_table(change, changes);
		else if (get_rel_relkind(change->relation) == RELKIND_RELATION)
			check_possible_record(change->relation);
		MemoryContextReset(memory);
	}
}

/* The validator is not told which server it is asked about. */
static void
keep_own_server_plain(const char *name)
{
	ForeignServer *server = GetForeignServerByName(name, false);

	if (server->options != NIL && getExtensionOfObject(ForeignServerRelationId, server->serverid) ==
									  get_extension_oid("zoned_fdw", false))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("server \"%s\" cannot have options", name),
				errdetail("It belongs to the extension, so a dump would not keep them."),
				errhint("Create another server of the wrapper zoned_fdw."));
}

Datum
zoned_ddl_end(PG_FUNCTION_ARGS)
{
	Node *statement = statement_of(fcinfo);
	Changes *changes = changes_end(statement);

	if (changes != NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(changes->memory);

		follow_changes(changes);
		MemoryContextSwitchTo(caller);
		changes_discard(changes);
	}
	if (IsA(statement, AlterForeignServerStmt))
		keep_own_server_plain(((AlterForeignServerStmt *) statement)->servername);
	if (IsA(statement, GrantStmt))
		keep_records_private((GrantStmt *) statement);

	/* pg_upgrade makes event triggers after all tables, and then adds them to the extension. */
	if (IsA(statement, AlterExtensionContentsStmt) && IsBinaryUpgrade)
		place_all_records();
	PG_RETURN_VOID();
}

/* A dropped table's offloaded files stay, but from now on no one needs them. */
Datum
zoned_sql_drop(PG_FUNCTION_ARGS)
{
	(void) statement_of(fcinfo);
	if (ledger_is_empty())
		PG_RETURN_VOID();
	SPI_connect();
	if (SPI_execute(
			"SELECT classid, objid, objsubid FROM pg_catalog.pg_event_trigger_dropped_objects()",
			true, 0) != SPI_OK_SELECT)
		elog(ERROR, "could not list the dropped objects");
	for (uint64 i = 0; i < SPI_processed; i++)
	{
		Datum values[3];
		bool nulls[3];

		heap_deform_tuple(SPI_tuptable->vals[i], SPI_tuptable->tupdesc, values, nulls);
		if (DatumGetObjectId(values[0]) == RelationRelationId && DatumGetInt32(values[2]) == 0)
			release_all_objects(DatumGetObjectId(values[1]));
	}
	SPI_finish();
	PG_RETURN_VOID();
}

/* INSERT is allowed, since that is how a dump's rows come back. */
Datum
zoned_guard_storage(PG_FUNCTION_ARGS)
{
	if (!CALLED_AS_TRIGGER(fcinfo))
		elog(ERROR, "not fired by trigger manager");
	ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
			errmsg("cannot change \"%s\", which is the storage of a zoned table",
				   RelationGetRelationName(((TriggerData *) fcinfo->context)->tg_relation)),
			errhint("Change the zoned table instead."));
}
