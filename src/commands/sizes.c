/*
 * sizes.c
 *	  zoned_files() and the view zoned_tables: what tables have, in counts and sizes.
 *
 * These need SELECT on the table, or the role pg_monitor.
 */
#include "postgres.h"

#include "compat.h"

#include "access/table.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "catalog/declaration.h"
#include "catalog/table.h"
#include "commands/sql.h"
#include "store/offload_item.h"

SQL_FUNCTION(zoned_files);
SQL_FUNCTION(zoned_table_kind);
SQL_FUNCTION(zoned_table_size);

static void
check_may_count(Oid table)
{
	if (!has_privs_of_role(GetUserId(), ROLE_PG_MONITOR) &&
		pg_class_aclcheck(table, GetUserId(), ACL_SELECT) != ACLCHECK_OK)
		aclcheck_error(ACLCHECK_NO_PRIV, get_relkind_objtype(get_rel_relkind(table)),
					   get_rel_name(table));
}

static uint64
count_deleted_rows(const FileEntry *file)
{
	MemoryContext caller = MemoryContextSwitchTo(
		AllocSetContextCreate(CurrentMemoryContext, "zoned marks", ALLOCSET_DEFAULT_SIZES));
	uint64 count = deleted_rows_count(deleted_rows_open(file), (Range){0, file->rows});

	MemoryContextDelete(MemoryContextSwitchTo(caller));
	return count;
}

static void
return_files(FunctionCallInfo fcinfo, Oid zoned_table)
{
	Relation relation = table_open(zoned_table, NoLock);
	Table *table = table_create(relation, GetActiveSnapshot());

	for (int i = 0; i < table_list_files(table); i++)
	{
		const FileEntry *file = table_examine_file(table, i);

		return_row(fcinfo,
				   (Datum[]){CStringGetTextDatum(file->name),
							 UInt64GetDatum(file->rows - count_deleted_rows(file)),
							 UInt64GetDatum(file->bytes)},
				   NULL);
	}
	table_close(relation, NoLock);
}

Datum
zoned_files(PG_FUNCTION_ARGS)
{
	Relation relation = open_existing_table(PG_GETARG_OID(0), AccessShareLock);
	Oid top = RelationGetRelid(relation);
	ListCell *cell;

	check_may_count(top);
	if (!has_zoned_files(top) && RelationGetForm(relation)->relkind != RELKIND_PARTITIONED_TABLE &&
		!RelationGetForm(relation)->relhassubclass)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" is not a zoned table", RelationGetRelationName(relation)));

	InitMaterializedSRF(fcinfo, 0);
	foreach(cell, find_all_inheritors(top, AccessShareLock, NULL))
		if (has_zoned_files(lfirst_oid(cell)))
			return_files(fcinfo, lfirst_oid(cell));
	table_close(relation, NoLock);
	PG_RETURN_VOID();
}

/* Null for any relation but a zoned table. */
Datum
zoned_table_kind(PG_FUNCTION_ARGS)
{
	if (!has_zoned_files(PG_GETARG_OID(0)))
		PG_RETURN_NULL();
	PG_RETURN_TEXT_P(
		cstring_to_text(table_options(PG_GETARG_OID(0)).file == NULL ? "stored" : "file"));
}

/* The rows, deleted rows, files, bytes in the database and bytes outside of a zoned table. */
Datum
zoned_table_size(PG_FUNCTION_ARGS)
{
	Relation relation;
	uint64 deleted = 0;
	uint64 inside = 0;
	uint64 outside = 0;
	uint64 rows;
	Table *table;

	check_may_count(PG_GETARG_OID(0));
	if (!has_zoned_files(PG_GETARG_OID(0)))
		PG_RETURN_NULL();
	relation = open_existing_table(PG_GETARG_OID(0), AccessShareLock);
	table = table_create(relation, GetActiveSnapshot());
	rows = table_count_rows(table);
	for (int i = 0; i < table_list_files(table); i++)
	{
		const FileEntry *file = table_examine_file(table, i);

		deleted += count_deleted_rows(file);
		if (file->stored == NULL || file->stored->offloaded != NULL)
			outside += file->bytes;
		if (file->stored != NULL)
			inside += file->stored->offloaded != NULL ? kept_bytes(file) : file->bytes;
	}
	table_close(relation, NoLock);
	return make_result(fcinfo, (Datum[]){UInt64GetDatum(rows - deleted), UInt64GetDatum(deleted),
										 Int64GetDatum(list_length(table->files)),
										 UInt64GetDatum(inside), UInt64GetDatum(outside)});
}
