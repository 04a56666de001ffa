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
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "catalog/archives.h"
#include "catalog/owner.h"
#include "commands/moves.h"
#include "commands/sql.h"
#include "table/archiving.h"
#include "table/compaction.h"
#include "table/moves.h"
#include "table/restore.h"
#include "table/savings.h"
#include "write/map_spec.h"

SQL_FUNCTION(zoned_archive_in_place);
SQL_FUNCTION(zoned_set);
SQL_FUNCTION(zoned_compact);
SQL_FUNCTION(zoned_restore_in_place);

bool
has_rows_of_its_own(Oid table)
{
	return get_rel_relkind(table) == RELKIND_RELATION || get_rel_relkind(table) == RELKIND_MATVIEW;
}

void
check_is_heap_or_parent(Oid table)
{
	if (!has_rows_of_its_own(table) && !is_parent(table))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" is not a heap table", get_rel_name(table)),
				errhint("Copy its rows to a table that is USING zoned."));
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

GivenTuning
given_tuning(FunctionCallInfo fcinfo)
{
	GivenTuning given = {!PG_ARGISNULL(1), !PG_ARGISNULL(2), NULL, text_argument(fcinfo, 2)};

	if (given.sets_maps)
		given.maps = DatumGetCString(DirectFunctionCall1(jsonb_out, PG_GETARG_DATUM(1)));
	if (given.sets_maps && strcmp(given.maps, "null") == 0)
		given.maps = NULL;
	if (given.sets_order && given.order_by[strspn(given.order_by, " \t\r\n")] == '\0')
		given.order_by = NULL;
	return given;
}

RowCondition
condition_arguments(FunctionCallInfo fcinfo, int position)
{
	return (RowCondition){text_argument(fcinfo, position), get_rel_name(PG_GETARG_OID(0)),
						  PG_ARGISNULL(position + 1) ? "" : text_argument(fcinfo, position + 1)};
}

static void
set_tuning(Relation relation, GivenTuning given)
{
	Caller caller = become_owner(relation);

	check_tuning(relation, given.maps, given.order_by);
	if (given.sets_maps)
		set_label_option(RelationGetRelid(relation), "maps",
						 given.maps != NULL ? maps_to_text(parse_maps_text(given.maps)) : NULL);
	if (given.sets_order)
		set_label_option(RelationGetRelid(relation), "order_by", given.order_by);
	resume_as(caller);
}

static bool
has_text_forms(Relation relation)
{
	const Schema *schema = archive_schema(RelationGetRelid(relation), RelationGetDescr(relation));

	for (int i = 0; i < schema->count; i++)
		if (schema->columns[i].name != NULL && schema->columns[i].type->form == FORM_TEXT)
			return true;
	return false;
}

/* The condition may fail for some row, and a type may be unable to read its own text. */
static void
rehearse(Relation relation, GivenTuning given, const RowCondition *condition)
{
	MemoryContext caller = MemoryContextSwitchTo(
		AllocSetContextCreate(CurrentMemoryContext, "zoned dry run", ALLOCSET_DEFAULT_SIZES));
	Tuning tuning = tuning_with(relation, given);

	if (condition->text != NULL)
		(void) choose_rows(relation, condition, GetActiveSnapshot(), (RowLimits){0});
	if (has_text_forms(relation))
		(void) estimate_savings(relation, condition, &tuning);
	MemoryContextDelete(MemoryContextSwitchTo(caller));
}

/* _zoned.archive_in_place(table, maps, order_by, dry_run, condition, search_path, is_routine) */
Datum
zoned_archive_in_place(PG_FUNCTION_ARGS)
{
	Oid top = table_argument(fcinfo);
	List *members = lock_members(top, has_rows_of_its_own);
	bool is_dry = PG_ARGISNULL(3) || PG_GETARG_BOOL(3);
	RowCondition condition = condition_arguments(fcinfo, 4);
	ArchivingResult result;
	ListCell *cell;

	check_is_heap_or_parent(top);
	if (condition.text != NULL)
	{
		Relation relation = table_open(top, NoLock);

		check_row_condition(relation, &condition);
		table_close(relation, NoLock);
	}
	foreach(cell, members)
	{
		Relation relation = table_open(lfirst_oid(cell), NoLock);

		check_may_archive(relation);
		if (is_dry)
			rehearse(relation, given_tuning(fcinfo), &condition);
		else
			set_tuning(relation, given_tuning(fcinfo));
		table_close(relation, NoLock);
	}
	if (is_dry)
		PG_RETURN_NULL();
	result = archive_tables(members, condition.text != NULL ? &condition : NULL,
							!PG_ARGISNULL(6) && PG_GETARG_BOOL(6) ? ROUTINE_MOVE : REQUESTED_MOVE);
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

		set_tuning(relation, given_tuning(fcinfo));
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
