/*
 * moves.c
 *	  zoned_archive(), zoned_set(), zoned_compact() and zoned_restore() of ordinary tables.
 *
 * Each takes a table or a parent.  The work is done in table/.
 */
#include "postgres.h"

#include "compat.h"

#include "access/table.h"
#include "funcapi.h"
#include "tcop/utility.h"
#include "utils/builtins.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"

#include "catalog/archives.h"
#include "catalog/owner.h"
#include "commands/sql.h"
#include "table/archiving.h"
#include "table/compaction.h"
#include "table/moves.h"
#include "table/restore.h"
#include "table/tuning.h"
#include "write/map_spec.h"

SQL_FUNCTION(zoned_archive_in_place);
SQL_FUNCTION(zoned_set);
SQL_FUNCTION(zoned_compact);
SQL_FUNCTION(zoned_restore_in_place);

static bool
has_rows_of_its_own(Oid table)
{
	return get_rel_relkind(table) == RELKIND_RELATION || get_rel_relkind(table) == RELKIND_MATVIEW;
}

static Oid
table_argument(FunctionCallInfo fcinfo)
{
	if (PG_ARGISNULL(0))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("the table must not be null"));
	return PG_GETARG_OID(0);
}

static List *
lock_movable_members(FunctionCallInfo fcinfo, const char *command)
{
	List *members = lock_stored_members(table_argument(fcinfo));
	ListCell *cell;

	foreach(cell, members)
	{
		Relation relation = table_open(lfirst_oid(cell), NoLock);

		check_may_move(relation, command);
		table_close(relation, NoLock);
	}
	return members;
}

/* Arguments 1 and 2 are "maps" and "order_by".  A null leaves one as it is. */
static void
set_tuning(FunctionCallInfo fcinfo, Relation relation, bool is_dry)
{
	char *maps = PG_ARGISNULL(1)
					 ? NULL
					 : DatumGetCString(DirectFunctionCall1(jsonb_out, PG_GETARG_DATUM(1)));
	char *order_by = text_argument(fcinfo, 2);
	bool drops_maps = maps != NULL && strcmp(maps, "null") == 0;
	bool drops_order = order_by != NULL && order_by[strspn(order_by, " \t\r\n")] == '\0';
	Caller caller = become_owner(relation);

	check_tuning(relation, drops_maps ? NULL : maps, drops_order ? NULL : order_by);
	if (maps != NULL && !is_dry)
		set_label_option(RelationGetRelid(relation), "maps",
						 drops_maps ? NULL : maps_to_text(parse_maps_text(maps)));
	if (order_by != NULL && !is_dry)
		set_label_option(RelationGetRelid(relation), "order_by", drops_order ? NULL : order_by);
	resume_as(caller);
}

/* _zoned.archive_in_place(table, maps, order_by, dry_run) */
Datum
zoned_archive_in_place(PG_FUNCTION_ARGS)
{
	Oid top = table_argument(fcinfo);
	List *members = lock_members(top, has_rows_of_its_own);
	bool is_dry = PG_ARGISNULL(3) || PG_GETARG_BOOL(3);
	ArchivingResult result;
	ListCell *cell;

	if (members == NIL && !is_parent(top))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" is not a heap table", get_rel_name(top)),
				errhint("Copy its rows to a table that is USING zoned."));
	foreach(cell, members)
	{
		Relation relation = table_open(lfirst_oid(cell), NoLock);

		check_may_archive(relation);
		set_tuning(fcinfo, relation, is_dry);
		table_close(relation, NoLock);
	}
	if (is_dry)
		PG_RETURN_NULL();
	result = archive_tables(members);
	return make_result(fcinfo, (Datum[]){UInt64GetDatum(result.rows), UInt64GetDatum(result.bytes),
										 UInt64GetDatum(result.map_bytes)});
}

Datum
zoned_set(PG_FUNCTION_ARGS)
{
	ListCell *cell;

	PreventCommandIfReadOnly("zoned_set()");
	foreach(cell, lock_stored_members(table_argument(fcinfo)))
	{
		Relation relation = table_open(lfirst_oid(cell), NoLock);

		set_tuning(fcinfo, relation, false);
		table_close(relation, NoLock);
	}
	PG_RETURN_VOID();
}

Datum
zoned_compact(PG_FUNCTION_ARGS)
{
	List *members = lock_movable_members(fcinfo, "zoned_compact()");
	const CompactionResult *results = compact_tables(members);

	InitMaterializedSRF(fcinfo, 0);
	for (int i = 0; i < list_length(members); i++)
		return_row(fcinfo,
				   (Datum[]){ObjectIdGetDatum(list_nth_oid(members, i)),
							 Int64GetDatum(results[i].files_before),
							 Int64GetDatum(results[i].files_after),
							 Int64GetDatum(results[i].rows_removed),
							 Int64GetDatum(results[i].bytes_freed)},
				   NULL);
	PG_RETURN_VOID();
}

/* Returns the rows that were archived, and the size of the heaps with their indexes. */
Datum
zoned_restore_in_place(PG_FUNCTION_ARGS)
{
	List *members = lock_movable_members(fcinfo, "zoned_restore()");
	uint64 rows = restore_tables(members);
	int64 bytes = 0;
	ListCell *cell;

	foreach(cell, members)
		bytes += DatumGetInt64(
			DirectFunctionCall1(pg_total_relation_size, ObjectIdGetDatum(lfirst_oid(cell))));
	return make_result(fcinfo, (Datum[]){UInt64GetDatum(rows), Int64GetDatum(bytes)});
}
