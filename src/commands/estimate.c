/*
 * estimate.c
 *	  zoned_estimate(): what zoned_archive() would do, without doing it.
 *
 * A mistake in the arguments is an error here too.  What is wrong with a table is a note instead,
 * so that one call can tell of all partitions.
 */
#include "postgres.h"

#include "compat.h"

#include "access/table.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_type.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "commands/sql.h"
#include "expr/attempt.h"
#include "table/archiving.h"
#include "table/savings.h"
#include "table/tuning.h"
#include "commands/moves.h"

SQL_FUNCTION(zoned_estimate);

static void
check_table(void *relation)
{
	check_can_be_archived(relation);
}

static char *
as_sentences(const ErrorData *error)
{
	StringInfo text = makeStringInfo();

	appendStringInfo(text, "%c%s.", pg_ascii_toupper(error->message[0]), error->message + 1);
	if (error->detail != NULL)
		appendStringInfo(text, " %s", error->detail);
	if (error->hint != NULL)
		appendStringInfo(text, " %s", error->hint);
	return text->data;
}

static Savings
judge_table(FunctionCallInfo fcinfo, Relation relation, const RowCondition *condition)
{
	const ErrorData *obstacle = attempt_in_subtransaction(check_table, relation);
	Tuning tuning;
	Savings savings;

	if (obstacle == NULL)
		tuning = tuning_with(relation, given_tuning(fcinfo));
	savings = estimate_savings(relation, condition, obstacle == NULL ? &tuning : NULL);
	if (obstacle != NULL)
		savings.notes = lcons(as_sentences(obstacle), savings.notes);
	if (!owns_relation(RelationGetRelid(relation)))
		savings.notes = lappend(savings.notes, "Only its owner can archive it.");
	return savings;
}

static void
return_estimate(FunctionCallInfo fcinfo, Relation relation, const RowCondition *condition)
{
	Datum table = ObjectIdGetDatum(RelationGetRelid(relation));
	Datum bytes_now = DirectFunctionCall1(pg_total_relation_size, table);
	Savings savings = judge_table(fcinfo, relation, condition);
	ArrayBuildState *notes = initArrayResult(TEXTOID, CurrentMemoryContext, false);
	ListCell *cell;

	foreach(cell, savings.notes)
		accumArrayResult(notes, CStringGetTextDatum(lfirst(cell)), false, TEXTOID,
						 CurrentMemoryContext);
	return_row(fcinfo,
			   (Datum[]){table, Int64GetDatum((int64) savings.rows), bytes_now,
						 Int64GetDatum((int64) savings.bytes_after),
						 savings.maps != NULL
							 ? DirectFunctionCall1(jsonb_in, CStringGetDatum(savings.maps))
							 : 0,
						 makeArrayResult(notes, CurrentMemoryContext)},
			   (bool[MAX_RESULT_COLUMNS]){[4] = savings.maps == NULL});
}

/* The check comes first, so that no one can lock another's table through us. */
static Relation
open_for_estimate(Oid table)
{
	Relation relation;

	if (pg_class_aclcheck(table, GetUserId(), ACL_SELECT) != ACLCHECK_OK)
		aclcheck_error(ACLCHECK_NO_PRIV, get_relkind_objtype(get_rel_relkind(table)),
					   get_rel_name(table));
	relation = open_existing_table(table, AccessShareLock);
	check_no_policy_applies(table);
	return relation;
}

/* _zoned.estimate_in_place(table, maps, order_by, condition, search_path) */
Datum
zoned_estimate(PG_FUNCTION_ARGS)
{
	Oid top = table_argument(fcinfo);
	Relation relation = open_for_estimate(top);
	RowCondition condition = condition_arguments(fcinfo, 3);
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "zoned estimate", ALLOCSET_DEFAULT_SIZES);
	ListCell *cell;

	check_is_heap_or_parent(top);
	check_row_condition(relation, &condition);
	table_close(relation, NoLock);
	InitMaterializedSRF(fcinfo, 0);
	foreach(cell, find_all_inheritors(top, AccessShareLock, NULL))
		if (has_rows_of_its_own(lfirst_oid(cell)))
		{
			MemoryContext caller = MemoryContextSwitchTo(memory);

			relation = open_for_estimate(lfirst_oid(cell));
			return_estimate(fcinfo, relation, &condition);
			table_close(relation, NoLock);
			MemoryContextReset(MemoryContextSwitchTo(caller));
		}
	PG_RETURN_VOID();
}
