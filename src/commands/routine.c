/*
 * routine.c
 *	  The small steps that zoned_maintain() takes on a stored table.
 *
 * It commits after each, so none holds a lock for long, and a run that is cut short loses little.
 * extension/7_maintain.sql puts them in order.
 */
#include "postgres.h"

#include "compat.h"

#include "access/table.h"
#include "access/xact.h"
#include "storage/bufmgr.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"
#include "utils/varlena.h"

#include "catalog/archives.h"
#include "commands/sql.h"
#include "store/numbering.h"
#include "table/archiving.h"
#include "table/compaction.h"
#include "table/shrinking.h"
#include "table/upkeep.h"
#include "write/key_spec.h"

SQL_FUNCTION(zoned_find_column);
SQL_FUNCTION(zoned_lock_for_move);
SQL_FUNCTION(zoned_make_stored);
SQL_FUNCTION(zoned_archive_batch);
SQL_FUNCTION(zoned_compaction_is_due);
SQL_FUNCTION(zoned_compact_group);
SQL_FUNCTION(zoned_shrinking_is_due);
SQL_FUNCTION(zoned_shrink);
SQL_FUNCTION(zoned_vacuum);

/* The first argument, which stays locked against DDL. */
static Oid
movable_table(FunctionCallInfo fcinfo)
{
	Relation relation = open_own_stored_table(table_argument(fcinfo), ShareUpdateExclusiveLock);

	check_may_move(relation, "zoned_maintain()");
	table_close(relation, NoLock);
	return PG_GETARG_OID(0);
}

/* _zoned.find_column(table, name): the number of a column that a user has named, quoted or not. */
Datum
zoned_find_column(PG_FUNCTION_ARGS)
{
	Relation relation = open_own_table(PG_GETARG_OID(0), AccessShareLock);
	char *name = text_argument(fcinfo, 1);
	List *parts;
	AttrNumber number;

	if (strchr(name, '"') != NULL && SplitIdentifierString(pstrdup(name), ',', &parts) &&
		list_length(parts) == 1)
		name = linitial(parts);
	number = find_attribute(RelationGetDescr(relation), name);
	table_close(relation, NoLock);
	PG_RETURN_INT16(number);
}

Datum
zoned_lock_for_move(PG_FUNCTION_ARGS)
{
	table_close(open_own_table(PG_GETARG_OID(0), ShareUpdateExclusiveLock), NoLock);
	PG_RETURN_VOID();
}

Datum
zoned_make_stored(PG_FUNCTION_ARGS)
{
	Relation relation = open_own_table(PG_GETARG_OID(0), ShareUpdateExclusiveLock);
	bool is_heap = !has_archive(relation);

	check_may_archive(relation);
	table_close(relation, NoLock);
	if (is_heap)
		make_stored_table(PG_GETARG_OID(0));
	PG_RETURN_VOID();
}

/*
 * _zoned.archive_batch(table, condition, time_column, block, size).  Returns the rows, the next
 * block, which is negative after the last batch, the next size, and the blocks of the heap.
 */
Datum
zoned_archive_batch(PG_FUNCTION_ARGS)
{
	Oid table = movable_table(fcinfo);
	Relation relation = table_open(table, NoLock);
	RowCondition condition = {text_argument(fcinfo, 1), pstrdup(RelationGetRelationName(relation)),
							  "pg_catalog, pg_temp"};
	BatchCursor cursor = {
		PG_ARGISNULL(3) ? 0 : (BlockNumber) Min(Max(PG_GETARG_INT64(3), 0), PG_INT32_MAX),
		PG_ARGISNULL(4) ? 0 : (uint64) Max(PG_GETARG_INT64(4), 0)};
	int64 blocks = RelationGetNumberOfBlocks(relation);
	uint64 rows;

	check_may_archive(relation);
	table_close(relation, NoLock);
	rows = archive_batch(table, &condition, text_argument(fcinfo, 2), &cursor);
	return make_result(
		fcinfo,
		(Datum[]){UInt64GetDatum(rows),
				  Int64GetDatum(cursor.block != InvalidBlockNumber ? (int64) cursor.block : -1),
				  UInt64GetDatum(cursor.size), Int64GetDatum(blocks)});
}

/*
 * Arguments 1 to 4: is_thorough, last_file, time_column and period, in seconds.  All may be null.
 */
static CompactionPolicy
policy_arguments(FunctionCallInfo fcinfo)
{
	return (CompactionPolicy){
		!PG_ARGISNULL(1) && PG_GETARG_BOOL(1), PG_ARGISNULL(2) ? PG_INT64_MAX : PG_GETARG_INT64(2),
		text_argument(fcinfo, 3), PG_ARGISNULL(4) ? 0 : (int64) PG_GETARG_INT32(4) * USECS_PER_SEC};
}

Datum
zoned_compaction_is_due(PG_FUNCTION_ARGS)
{
	Relation relation = open_own_stored_table(table_argument(fcinfo), AccessShareLock);
	bool result = needs_compaction(relation, policy_arguments(fcinfo));

	table_close(relation, NoLock);
	PG_RETURN_BOOL(result);
}

/* Returns the files before and after, the rows removed, and the last file that there was. */
Datum
zoned_compact_group(PG_FUNCTION_ARGS)
{
	Relation relation = table_open(movable_table(fcinfo), NoLock);
	Storage *storage = storage_of_archive(relation, NULL);
	int64 last_file = read_counter(storage, NEXT_FILE);
	CompactionResult result;

	if (read_counter(storage, FILES_REMOVED) > 0)
		vacuum_archive(relation);
	table_close(relation, NoLock);
	result = compact_one_group(PG_GETARG_OID(0), policy_arguments(fcinfo));
	return make_result(
		fcinfo, (Datum[]){Int64GetDatum(result.files_before), Int64GetDatum(result.files_after),
						  Int64GetDatum(result.rows_removed), Int64GetDatum(last_file)});
}

/* Returns whether it is due now, and whether it would gain more in a moment. */
Datum
zoned_shrinking_is_due(PG_FUNCTION_ARGS)
{
	Relation relation = open_own_stored_table(PG_GETARG_OID(0), AccessShareLock);
	Datum values[] = {BoolGetDatum(needs_shrinking(relation)),
					  BoolGetDatum(shrinking_is_early(relation))};

	table_close(relation, NoLock);
	return make_result(fcinfo, values);
}

Datum
zoned_shrink(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT64(shrink_table(movable_table(fcinfo)));
}

Datum
zoned_vacuum(PG_FUNCTION_ARGS)
{
	Relation relation = table_open(movable_table(fcinfo), NoLock);

	/* VACUUM takes the catalog that it sees for one that is committed. */
	if (TransactionIdIsValid(GetTopTransactionIdIfAny()))
		ereport(ERROR, errcode(ERRCODE_ACTIVE_SQL_TRANSACTION),
				errmsg("cannot vacuum in a transaction that has written something"));
	vacuum_stored_table(relation);
	table_close(relation, NoLock);
	PG_RETURN_VOID();
}
