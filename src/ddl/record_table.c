/*
 * record_table.c
 *	  Makes the table that holds a file table's record, and keeps the two together.
 *
 * A record lies in our private schema, where tools that compare a schema with its models do not
 * look.  It is no member of the extension, so that it is dumped, and it has its file table's owner.
 * That table's option "storage" names it, since a dump keeps options.  A dependency drops it with
 * the table.  A dump does not keep that, so we make it again when both have been restored.
 *
 * The dependency is not an internal one, which would forbid dropping the record alone, because
 * "pg_restore --clean" does just that.
 *
 * No one but the owner has rights to a record, since it holds the least and the greatest values of
 * some columns.
 */
#include "postgres.h"

#include "compat.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_foreign_table.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_trigger.h"
#include "catalog/pg_type.h"
#include "commands/tablecmds.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "catalog/declaration.h"
#include "catalog/guards.h"
#include "ddl/record_table.h"
#include "ddl/run_sql.h"
#include "ddl/table_options.h"
#include "store/identity.h"
#include "store/storage.h"

static Oid
owner_of(Oid relation)
{
	Relation opened = table_open(relation, AccessShareLock);
	Oid owner = RelationGetForm(opened)->relowner;

	table_close(opened, NoLock);
	return owner;
}

/* The zoned tables whose option "storage" is this name, in any schema. */
static List *
tables_naming(const char *name)
{
	Relation catalog = table_open(ForeignTableRelationId, AccessShareLock);
	Datum option = CStringGetTextDatum(psprintf("storage=%s", name));
	List *tables = NIL;
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&key, Anum_pg_foreign_table_ftoptions, InvalidStrategy, F_ARRAYCONTAINS,
				PointerGetDatum(construct_array(&option, 1, TEXTOID, -1, false, TYPALIGN_INT)));
	scan = systable_beginscan(catalog, InvalidOid, false, NULL, 1, &key);
	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
		if (is_zoned_table(((Form_pg_foreign_table) GETSTRUCT(tuple))->ftrelid))
			tables = lappend_oid(tables, ((Form_pg_foreign_table) GETSTRUCT(tuple))->ftrelid);
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return tables;
}

/* The zoned table that a storage depends on, or InvalidOid. */
static Oid
table_of_storage(Oid storage)
{
	Relation catalog = table_open(DependRelationId, AccessShareLock);
	Oid table = InvalidOid;
	ScanKeyData keys[2];
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&keys[0], Anum_pg_depend_classid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(RelationRelationId));
	ScanKeyInit(&keys[1], Anum_pg_depend_objid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(storage));
	scan = systable_beginscan(catalog, DependDependerIndexId, true, NULL, lengthof(keys), keys);
	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
	{
		Form_pg_depend dependency = (Form_pg_depend) GETSTRUCT(tuple);

		if (dependency->deptype == DEPENDENCY_AUTO &&
			dependency->refclassid == RelationRelationId &&
			get_rel_relkind(storage) == RELKIND_RELATION && is_zoned_table(dependency->refobjid))
			table = dependency->refobjid;
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return table;
}

/* The reverse.  It does not use the option, since the table may have left for another schema. */
static Oid
storage_of_table(Oid table)
{
	Relation catalog = table_open(DependRelationId, AccessShareLock);
	Oid storage = InvalidOid;
	ScanKeyData keys[2];
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&keys[0], Anum_pg_depend_refclassid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(RelationRelationId));
	ScanKeyInit(&keys[1], Anum_pg_depend_refobjid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(table));
	scan = systable_beginscan(catalog, DependReferenceIndexId, true, NULL, lengthof(keys), keys);
	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
	{
		Form_pg_depend dependency = (Form_pg_depend) GETSTRUCT(tuple);

		if (dependency->deptype == DEPENDENCY_AUTO && dependency->classid == RelationRelationId &&
			get_rel_relkind(dependency->objid) == RELKIND_RELATION)
			storage = dependency->objid;
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return storage;
}

/* Takes the tuple of a table or a column, and releases it. */
static List *
add_grantees(List *roles, int cache, HeapTuple tuple, AttrNumber column)
{
	bool isnull;
	Datum acl = SysCacheGetAttr(cache, tuple, column, &isnull);
	const Acl *items = isnull ? NULL : DatumGetAclP(acl);

	for (int i = 0; items != NULL && i < ACL_NUM(items); i++)
		roles = list_append_unique_oid(roles, ACL_DAT(items)[i].ai_grantee);
	ReleaseSysCache(tuple);
	return roles;
}

static void
revoke_grants(Oid storage)
{
	List *roles = add_grantees(NIL, RELOID, SearchSysCache1(RELOID, ObjectIdGetDatum(storage)),
							   Anum_pg_class_relacl);
	ListCell *cell;

	for (AttrNumber column = 1; column <= (AttrNumber) ITEM_COLUMNS; column++)
		roles = add_grantees(roles, ATTNUM, SearchSysCacheAttNum(storage, column),
							 Anum_pg_attribute_attacl);
	foreach(cell, list_delete_oid(roles, owner_of(storage)))
		run_sql(psprintf("REVOKE ALL ON %s FROM %s CASCADE", qualified_name(storage),
						 lfirst_oid(cell) == ACL_ID_PUBLIC
							 ? "PUBLIC"
							 : quote_identifier(GetUserNameFromId(lfirst_oid(cell), false))));
}

static void
tie_together(Oid table, Oid storage)
{
	recordDependencyOn(&(ObjectAddress){RelationRelationId, storage},
					   &(ObjectAddress){RelationRelationId, table}, DEPENDENCY_AUTO);
	CommandCounterIncrement();

	/* Default privileges may have given it some. */
	revoke_grants(storage);
}

/* A temporary table's record must be temporary too.  Before version 1.2 there is no such schema. */
static Oid
schema_for_record(Relation table)
{
	return RelationUsesLocalBuffers(table) || !OidIsValid(private_schema())
			   ? RelationGetNamespace(table)
			   : private_schema();
}

/* It is random, so that the records of any two databases can be restored into one. */
static char *
choose_name(void)
{
	return psprintf("record_%016llx", (unsigned long long) random_number());
}

/* The reverse of storage_named(). */
static char *
option_for(Oid storage)
{
	return get_rel_namespace(storage) == private_schema()
			   ? psprintf(PRIVATE_SCHEMA ".%s", get_rel_name(storage))
			   : get_rel_name(storage);
}

/* Not by SQL, which would need the right to use the extension's schema. */
static void
create_guard(Oid storage)
{
	Oid function = GetSysCacheOid3(
		PROCNAMEARGSNSP, Anum_pg_proc_oid, CStringGetDatum("_zoned_guard_storage"),
		PointerGetDatum(buildoidvector(NULL, 0)), ObjectIdGetDatum(extension_schema()));
	CreateTrigStmt *statement = makeNode(CreateTrigStmt);

	statement->trigname = "zoned_guard";
	statement->timing = TRIGGER_TYPE_BEFORE;
	statement->events = TRIGGER_TYPE_UPDATE | TRIGGER_TYPE_DELETE | TRIGGER_TYPE_TRUNCATE;
	(void) CreateTrigger(statement, NULL, storage, InvalidOid, InvalidOid, InvalidOid, function,
						 InvalidOid, NULL, false, false);
}

void
create_record(Relation table)
{
	Oid schema = schema_for_record(table);
	char *name = choose_name();
	char *qualified = quote_qualified_identifier(get_namespace_name_or_temp(schema), name);
	Oid storage;

	/* Statistics would keep copies of the data.  For the replica identity, see storage_writer.c. */
	run_sql(
		psprintf("CREATE TABLE %1$s (kind pg_catalog.\"char\", file bigint, number bigint,"
				 " data pg_catalog.bytea NOT NULL, PRIMARY KEY (kind, file, number)) USING heap;"
				 "ALTER TABLE %1$s ALTER data SET STATISTICS 0, REPLICA IDENTITY NOTHING;"
				 "COMMENT ON TABLE %1$s IS 'The record of a zoned file table. Do not change it.'",
				 qualified));
	storage = get_relname_relid(name, schema);

	/* Another event trigger may have given it an owner. */
	ATExecChangeOwner(storage, owner_of(RelationGetRelid(table)), true, AccessExclusiveLock);
	CommandCounterIncrement();
	create_guard(storage);
	set_table_option(RelationGetRelid(table), "storage", option_for(storage));
	tie_together(RelationGetRelid(table), storage);
}

/* Version 1.1 named a record after its table, and such names may collide in the new schema. */
static void
move_to_schema(Oid storage, Oid schema)
{
	Relation heap = table_open(storage, NoLock);
	char *name = choose_name();

	if (storage_has_key(heap))
		RenameRelationInternal(primary_key_index(heap), psprintf("%s_pkey", name), true, true);
	RenameRelationInternal(storage, name, true, false);
	CommandCounterIncrement();
	AlterTableNamespaceInternal(heap, RelationGetNamespace(heap), schema, new_object_addresses());
	table_close(heap, NoLock);
	CommandCounterIncrement();
}

void
move_record_with_table(Relation table)
{
	Oid storage = storage_of_table(RelationGetRelid(table));

	if (!OidIsValid(storage))
	{
		adopt_record(RelationGetRelid(table));
		return;
	}
	LockRelationOid(storage, AccessExclusiveLock);

	/* The rest of a dump of version 1.1 calls the record by its old name. */
	if (get_rel_namespace(storage) != schema_for_record(table) && !is_restoring_dump())
		move_to_schema(storage, schema_for_record(table));

	/* As for a table's sequences, the checks were those of the table's own change. */
	ATExecChangeOwner(storage, RelationGetForm(table)->relowner, true, AccessExclusiveLock);
	CommandCounterIncrement();
	set_table_option(RelationGetRelid(table), "storage", option_for(storage));
}

static bool
looks_like_storage(Oid relation)
{
	Relation heap;
	bool result;

	if (get_rel_relkind(relation) != RELKIND_RELATION)
		return false;
	heap = table_open(relation, AccessShareLock);
	result = has_storage_columns(heap);
	table_close(heap, NoLock);
	return result;
}

void
adopt_record(Oid table)
{
	const char *name = table_options(table).storage;
	Oid storage = name != NULL ? storage_named(name, get_rel_namespace(table)) : InvalidOid;
	Oid user = table_of_storage(storage);

	/* A dump of one schema lacks its records, and may be restored beside the original. */
	if (OidIsValid(user) && user != table && is_restoring_dump() && !is_stored_table(table))
		set_table_option(table, "storage", psprintf(PRIVATE_SCHEMA ".%s", choose_name()));
	else if (OidIsValid(user) && user != table)
		ereport(
			ERROR, errcode(ERRCODE_DUPLICATE_OBJECT),
			errmsg("\"%s\" is already the storage of zoned table \"%s\"", name, get_rel_name(user)),
			errhint("Leave out the option \"storage\", and the table gets one of its own."));

	/* A restore sets the owners one after the other, so it is no error if they differ. */
	if (!OidIsValid(user) && looks_like_storage(storage) && owner_of(storage) == owner_of(table))
		tie_together(table, storage);
}

void
place_all_records(void)
{
	ListCell *cell;

	foreach(cell, all_zoned_tables())
	{
		Oid table = lfirst_oid(cell);
		Oid storage;
		Relation relation;

		CHECK_FOR_INTERRUPTS();
		if (!owns_relation(table) || get_rel_persistence(table) == RELPERSISTENCE_TEMP)
			continue;
		if (!OidIsValid(storage_of_table(table)))
			adopt_record(table);
		storage = storage_of_table(table);
		if (!OidIsValid(storage) || get_rel_namespace(storage) == private_schema() ||
			is_stored_table(table) || IsBinaryUpgrade)
			continue;
		relation = table_open(table, AccessExclusiveLock);
		move_record_with_table(relation);
		table_close(relation, NoLock);
	}
}

static bool
is_storage_in_place(Oid storage, Oid table)
{
	const char *name = table_options(table).storage;

	return name != NULL && storage_named(name, get_rel_namespace(table)) == storage &&
		   looks_like_storage(storage) && owner_of(storage) == owner_of(table) &&
		   get_rel_persistence(storage) == get_rel_persistence(table);
}

void
check_possible_record(Oid heap)
{
	Oid table = table_of_storage(heap);
	ListCell *cell;

	if (OidIsValid(table) && !is_storage_in_place(heap, table))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("cannot alter the storage of zoned table \"%s\" in that way",
					   get_rel_name(table)),
				errhint("It follows the zoned table's owner, and is dropped with that table."));
	if (OidIsValid(table) || !looks_like_storage(heap))
		return;
	foreach(cell, tables_naming(option_for(heap)))
		if (storage_named(option_for(heap), get_rel_namespace(lfirst_oid(cell))) == heap)
			adopt_record(lfirst_oid(cell));
}

void
keep_records_private(const GrantStmt *statement)
{
	ListCell *cell;

	if (!statement->is_grant || statement->objtype != OBJECT_TABLE)
		return;
	if (statement->targtype == ACL_TARGET_ALL_IN_SCHEMA)
	{
		foreach(cell, all_zoned_tables())
			if (OidIsValid(storage_of_table(lfirst_oid(cell))))
				revoke_grants(storage_of_table(lfirst_oid(cell)));
		return;
	}

	/* Scripts grant on every table that they find, so this is no error. */
	foreach(cell, statement->objects)
	{
		Oid relation = RangeVarGetRelid(lfirst(cell), NoLock, false);

		if (!OidIsValid(table_of_storage(relation)))
			continue;
		revoke_grants(relation);
		ereport(WARNING, errcode(ERRCODE_WARNING_PRIVILEGE_NOT_GRANTED),
				errmsg("no privileges were granted for \"%s\"", get_rel_name(relation)),
				errdetail("It is the storage of a zoned table."),
				errhint("Grant them on that table. A role for dumps needs pg_read_all_data."));
	}
}
