/*
 * upgrade.c
 *	  zoned_upgrade(): makes the stored tables of version 1.1 tables that are USING zoned.
 *
 * Those were foreign tables, each with a heap table beside it that held its files.  We change the
 * kind of the relation in place, so it keeps its OID, and with that its grants, views, triggers,
 * constraints and its place among its siblings.  old_storage.c then moves the files.
 */
#include "postgres.h"

#include "compat.h"

#include "access/htup_details.h"
#include "access/multixact.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/catalog.h"
#include "catalog/dependency.h"
#include "catalog/indexing.h"
#include "catalog/namespace.h"
#include "catalog/partition.h"
#include "catalog/pg_am.h"
#include "catalog/pg_foreign_server.h"
#include "catalog/pg_foreign_table.h"
#include "catalog/storage.h"
#include "catalog/toasting.h"
#include "commands/defrem.h"
#include "executor/spi.h"
#include "foreign/foreign.h"
#include "parser/parse_utilcmd.h"
#include "storage/lmgr.h"
#include "storage/smgr.h"
#include "tcop/utility.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/varlena.h"

#include "catalog/archives.h"
#include "catalog/declaration.h"
#include "catalog/owner.h"
#include "catalog/table.h"
#include "commands/old_storage.h"
#include "ddl/record_table.h"
#include "ddl/run_sql.h"
#include "ddl/table_options.h"
#include "table/moves.h"
#include "write/key_spec.h"

SQL_FUNCTION(zoned_upgrade);
SQL_FUNCTION(zoned_place_records);

/* Takes the option "unique_key", such as 'tenant, id; token'. */
static void
add_unique_constraints(StringInfo sql, const char *table, TupleDesc descriptor, char *keys)
{
	bool is_quoted = false;

	for (char *c = keys; keys != NULL; c++)
	{
		char *next = *c == '\0' ? NULL : c + 1;
		List *names;
		ListCell *cell;

		is_quoted ^= *c == '"';
		if (next != NULL && (is_quoted || *c != ';'))
			continue;
		*c = '\0';
		if (!SplitIdentifierString(keys, ',', &names))
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("table %s has an invalid unique_key", table));
		foreach(cell, names)
		{
			AttrNumber number = find_attribute(descriptor, lfirst(cell));

			if (cell == list_head(names))
				appendStringInfo(sql, "ALTER TABLE %s ADD UNIQUE (", table);
			appendStringInfo(
				sql, "%s%s",
				quote_identifier(NameStr(TupleDescAttr(descriptor, number - 1)->attname)),
				lnext(names, cell) != NULL ? ", " : ");");
		}
		keys = next;
	}
}

static void
forget_foreign_table(Oid table, TupleDesc descriptor)
{
	Relation catalog = table_open(ForeignTableRelationId, RowExclusiveLock);
	HeapTuple tuple = SearchSysCacheCopy1(FOREIGNTABLEREL, ObjectIdGetDatum(table));
	ListCell *cell;

	for (AttrNumber column = 1; column <= (AttrNumber) descriptor->natts; column++)
		foreach(cell, TupleDescAttr(descriptor, column - 1)->attisdropped
						  ? NIL
						  : GetForeignColumnOptions(table, column))
			set_column_option(table, column, lfirst_node(DefElem, cell)->defname, NULL);
	CatalogTupleDelete(catalog, &tuple->t_self);
	table_close(catalog, RowExclusiveLock);
	(void) deleteDependencyRecordsForClass(RelationRelationId, table, ForeignServerRelationId,
										   DEPENDENCY_NORMAL);
}

/* Gives it what CREATE TABLE would have: a file, an access method and a TOAST relation. */
static void
make_ordinary_table(Relation relation, Oid tablespace)
{
	Oid table = RelationGetRelid(relation);
	Oid method = get_table_am_oid("zoned", false);
	Relation catalog = table_open(RelationRelationId, RowExclusiveLock);
	HeapTuple tuple = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(table));
	Form_pg_class class = (Form_pg_class) GETSTRUCT(tuple);

	forget_foreign_table(table, CreateTupleDescCopy(RelationGetDescr(relation)));
	class->relkind = RELKIND_RELATION;
	class->relam = method;
	class->reltablespace = tablespace;
	class->relfilenode = choose_file_number(tablespace, class->relpersistence);
	class->relfrozenxid = RecentXmin;
	class->relminmxid = GetOldestMultiXactId();
	class->relreplident = REPLICA_IDENTITY_DEFAULT;
	class->relpages = 0;
	class->reltuples = -1;
	smgrclose(RelationCreateStorage(
		(FileAddress){OidIsValid(tablespace) ? tablespace : MyDatabaseTableSpace, MyDatabaseId,
					  class->relfilenode},
		class->relpersistence, true));
	CatalogTupleUpdate(catalog, &tuple->t_self, tuple);
	table_close(catalog, RowExclusiveLock);
	recordDependencyOn(&(ObjectAddress){RelationRelationId, table},
					   &(ObjectAddress){AccessMethodRelationId, method}, DEPENDENCY_NORMAL);
	CommandCounterIncrement();

	assume_new_file(relation);
	NewRelationCreateToastTable(table, (Datum) 0);
	CommandCounterIncrement();
}

/*
 * A foreign partition had none of its parent's indexes.  After a restore those are therefore not
 * valid, and only ALTER INDEX finds out when they have become so.
 */
static void
add_parents_indexes(Relation relation, StringInfo sql)
{
	Oid table = RelationGetRelid(relation);
	Relation parent = table_open(get_partition_parent(table, true), AccessShareLock);
	AttrMap *columns = map_columns(RelationGetDescr(relation), RelationGetDescr(parent));
	ListCell *cell;

	foreach(cell, RelationGetIndexList(parent))
	{
		Relation index = index_open(lfirst_oid(cell), AccessShareLock);
		bool is_valid = index->rd_index->indisvalid;
		Oid own = define_index(table, generateClonedIndexStmt(NULL, index, columns, NULL),
							   is_valid ? lfirst_oid(cell) : InvalidOid)
					  .objectId;

		CommandCounterIncrement();
		if (!is_valid)
			appendStringInfo(sql, "ALTER INDEX %s ATTACH PARTITION %s;",
							 qualified_name(lfirst_oid(cell)), qualified_name(own));
		index_close(index, NoLock);
	}
	table_close(parent, NoLock);
}

/* Returns the SQL that is left to run. */
static char *
convert(Relation relation)
{
	Oid table = RelationGetRelid(relation);
	List *options = GetForeignTable(table)->options;
	Caller caller = become_owner(relation);
	Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
	Storage *storage = table_storage(relation, snapshot);
	Schema *schema = old_schema(relation);
	StringInfo sql = makeStringInfo();

	make_ordinary_table(relation, get_rel_tablespace(storage->oid));
	set_label_option(table, "maps", option_value(options, "maps"));
	set_label_option(table, "order_by", option_value(options, "order_by"));
	take_over_storage(relation, schema, storage);
	UnregisterSnapshot(snapshot);
	resume_as(caller);

	appendStringInfo(sql, "DROP TABLE %s;", qualified_name(storage->oid));
	if (RelationGetForm(relation)->relispartition)
		add_parents_indexes(relation, sql);
	add_unique_constraints(sql, storage->table, schema->descriptor,
						   option_value(options, "unique_key"));
	return sql->data;
}

static bool
is_ours_to_upgrade(Oid table)
{
	if (!is_stored_table(table) || isOtherTempNamespace(get_rel_namespace(table)))
		return false;
	if (owns_relation(table))
		return true;
	ereport(WARNING, errmsg("skipping \"%s\": only its owner can upgrade it", get_rel_name(table)));
	return false;
}

static void
name_table_in_errors(void *name)
{
	errcontext("while upgrading table \"%s\"", (char *) name);
}

static void
upgrade_table(Oid table)
{
	ErrorContextCallback context = {error_context_stack, name_table_in_errors};
	Relation relation;
	char *sql;

	/* Another session may have been quicker. */
	LockRelationOid(table, AccessExclusiveLock);
	if (!is_ours_to_upgrade(table))
		return;
	context.arg = get_rel_name(table);
	error_context_stack = &context;

	relation = table_open(table, NoLock);
	check_may_move(relation, "zoned_upgrade()");
	sql = convert(relation);
	table_close(relation, NoLock);
	run_sql(sql);
	error_context_stack = context.previous;
}

/*
 * Unless it is called in a transaction, it commits after each table.  So it needs the disk space
 * and the locks of only one at a time, and can be called again after an error.
 */
Datum
zoned_upgrade(PG_FUNCTION_ARGS)
{
	bool may_commit = fcinfo->context != NULL && IsA(fcinfo->context, CallContext) &&
					  !castNode(CallContext, fcinfo->context)->atomic;
	MemoryContext memory;
	ListCell *cell;

	PreventCommandIfReadOnly("zoned_upgrade()");
	SPI_connect_ext(may_commit ? SPI_OPT_NONATOMIC : 0);
	memory = AllocSetContextCreate(CurrentMemoryContext, "zoned upgrade", ALLOCSET_DEFAULT_SIZES);
	foreach(cell, all_zoned_tables())
	{
		MemoryContext caller;

		CHECK_FOR_INTERRUPTS();
		if (!is_ours_to_upgrade(lfirst_oid(cell)))
			continue;
		caller = MemoryContextSwitchTo(memory);
		PushActiveSnapshot(GetTransactionSnapshot());
		upgrade_table(lfirst_oid(cell));
		PopActiveSnapshot();
		MemoryContextSwitchTo(caller);
		MemoryContextReset(memory);
		if (may_commit)
			SPI_commit();
	}
	PushActiveSnapshot(GetTransactionSnapshot());
	place_all_records();
	PopActiveSnapshot();
	SPI_finish();
	PG_RETURN_VOID();
}

/* For the update script. */
Datum
zoned_place_records(PG_FUNCTION_ARGS)
{
	place_all_records();
	PG_RETURN_VOID();
}
