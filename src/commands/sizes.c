/*
 * sizes.c
 *	  zoned_files() and the view zoned_tables: what tables have, in counts and sizes.
 *
 * These need SELECT on the table, or the role pg_monitor, and are refused to those to whom a
 * policy applies.
 */
#include "postgres.h"

#include "compat.h"

#include "access/heapam.h"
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

#include "catalog/archives.h"
#include "catalog/declaration.h"
#include "catalog/table.h"
#include "commands/sql.h"
#include "store/offload_item.h"
#include "table/compaction.h"
#include "table/shrinking.h"

SQL_FUNCTION(zoned_files);
SQL_FUNCTION(zoned_table_kind);
SQL_FUNCTION(zoned_table_size);
SQL_FUNCTION(zoned_hot_rows);
SQL_FUNCTION(zoned_needs_compaction);

static Relation
open_countable_table(Oid table)
{
	bool is_missing = false;
	Relation relation;

	/* The check comes first, so that the view does not wait for tables that it cannot show. */
	if (!has_privs_of_role(GetUserId(), ROLE_PG_MONITOR) &&
		pg_class_aclcheck_ext(table, GetUserId(), ACL_SELECT, &is_missing) != ACLCHECK_OK &&
		!is_missing)
		aclcheck_error(ACLCHECK_NO_PRIV, get_relkind_objtype(get_rel_relkind(table)),
					   get_rel_name(table));
	relation = open_existing_table(table, AccessShareLock);
	check_no_policy_applies(table);
	return relation;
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

	check_no_policy_applies(zoned_table);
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
	Relation relation = open_countable_table(PG_GETARG_OID(0));
	Oid top = RelationGetRelid(relation);
	ListCell *cell;

	if (!has_zoned_files(top) && !is_parent(top))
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

	if (!has_zoned_files(PG_GETARG_OID(0)))
		PG_RETURN_NULL();
	relation = open_countable_table(PG_GETARG_OID(0));
	table = table_create(relation, GetActiveSnapshot());
	rows = table_count_rows(table);
	for (int i = 0; i < table_list_files(table); i++)
	{
		const FileEntry *file = table_examine_file(table, i);

		deleted += count_deleted_rows(file);
		if (file->stored == NULL || file->stored->offloaded != NULL)
			outside += file->bytes;
		if (file->stored != NULL)
			inside += bytes_in_database(file);
	}
	table_close(relation, NoLock);
	return make_result(fcinfo, (Datum[]){UInt64GetDatum(rows - deleted), UInt64GetDatum(deleted),
										 Int64GetDatum(list_length(table->files)),
										 UInt64GetDatum(inside), UInt64GetDatum(outside)});
}

static int64
count_hot_rows(Relation relation)
{
	const TableAmRoutine *heap = GetHeapamTableAmRoutine();
	TableScanDesc scan = heap->scan_begin(relation, GetActiveSnapshot(), 0, NULL, NULL,
										  SO_TYPE_SEQSCAN | SO_ALLOW_STRAT | SO_ALLOW_PAGEMODE);
	TupleTableSlot *slot = table_slot_create(relation, NULL);
	int64 rows = 0;

	for (; heap->scan_getnextslot(scan, ForwardScanDirection, slot); rows++)
		CHECK_FOR_INTERRUPTS();
	ExecDropSingleTupleTableSlot(slot);
	heap->scan_end(scan);
	return rows;
}

/*
 * These two take longer than the other figures, so the view computes them only if they are wanted.
 */
Datum
zoned_hot_rows(PG_FUNCTION_ARGS)
{
	Relation relation = open_countable_table(PG_GETARG_OID(0));
	int64 rows = has_archive(relation) ? count_hot_rows(relation) : 0;

	table_close(relation, NoLock);
	PG_RETURN_INT64(rows);
}

Datum
zoned_needs_compaction(PG_FUNCTION_ARGS)
{
	Relation relation = open_countable_table(PG_GETARG_OID(0));
	bool result = has_archive(relation) &&
				  (needs_shrinking(relation) || needs_compaction(relation, DUE_COMPACTION));

	table_close(relation, NoLock);
	PG_RETURN_BOOL(result);
}
