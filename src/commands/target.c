/*
 * target.c
 *	  Moves a table's rows to another stored table, for zoned_archive()'s "target".
 *
 * The rows are inserted as hot ones, so that the target's constraints and keys judge them.  Then
 * the target is archived in place, which verifies its new files.  extension/4_target.sql has made
 * sure that the two tables suit each other, and drops the source afterwards.
 */
#include "postgres.h"

#include "compat.h"

#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/pg_type.h"
#include "commands/trigger.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "parser/parse_collate.h"
#include "parser/parse_relation.h"
#include "rewrite/rewriteHandler.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "catalog/binding.h"
#include "commands/sql.h"
#include "table/archiving.h"

SQL_FUNCTION(zoned_copy_to_target);

/* The value must not change, so the target's type must be the same or wider. */
static Node *
convert_value(Node *value, Relation source, Relation target, Form_pg_attribute to)
{
	Oid type = exprType(value);
	Node *cast = coerce_to_target_type(NULL, value, type, to->atttypid, to->atttypmod,
									   COERCION_ASSIGNMENT, COERCE_IMPLICIT_CAST, -1);
	Node *bare = cast != NULL ? eval_const_expressions(NULL, cast) : NULL;

	while (bare != NULL && (IsA(bare, RelabelType) || IsA(bare, CoerceToDomain)))
		bare = (Node *) (IsA(bare, RelabelType) ? ((RelabelType *) bare)->arg
												: ((CoerceToDomain *) bare)->arg);
	if (cast != value && (bare == NULL || !IsA(bare, Var)) &&
		!(to->atttypmod < 0 && type_widens_to(getBaseType(type), to->atttypid)))
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("column \"%s\" has type %s in \"%s\", but type %s in \"%s\"",
					   NameStr(to->attname), format_type_with_typemod(type, exprTypmod(value)),
					   RelationGetRelationName(source),
					   format_type_with_typemod(to->atttypid, to->atttypmod),
					   RelationGetRelationName(target)),
				errhint("Alter the type of the target's column first."));
	assign_expr_collations(make_parsestate(NULL), cast);
	return cast;
}

/* A generated column is left null, for the insertion to compute. */
static Expr *
value_for(Relation source, Relation target, Form_pg_attribute to)
{
	int number = to->attisdropped ? 0 : attnameAttNum(source, NameStr(to->attname), false);
	Form_pg_attribute from =
		number > 0 ? TupleDescAttr(RelationGetDescr(source), number - 1) : NULL;
	Node *value;

	if (to->attisdropped || to->attgenerated)
		value = NULL;
	else if (from == NULL)
		value = build_column_default(target, to->attnum);
	else
	{
		value = (Node *) makeVar(1, from->attnum, from->atttypid, from->atttypmod,
								 from->attcollation, 0);
		value = convert_value(expand_virtual_columns(value, source), source, target, to);
	}
	return value != NULL
			   ? expression_planner((Expr *) value)
			   : (Expr *) makeNullConst(to->attisdropped ? INT4OID : to->atttypid, -1, InvalidOid);
}

static ProjectionInfo *
project_to_target(Relation source, Relation target, EState *estate)
{
	TupleDesc descriptor = RelationGetDescr(target);
	List *values = NIL;

	for (int i = 0; i < descriptor->natts; i++)
		values =
			lappend(values, makeTargetEntry(value_for(source, target, TupleDescAttr(descriptor, i)),
											(AttrNumber) (i + 1), NULL, false));
	return ExecBuildProjectionInfo(values, GetPerTupleExprContext(estate),
								   ExecInitExtraTupleSlot(estate, descriptor, &TTSOpsVirtual), NULL,
								   NULL);
}

/* Only the triggers of keys are to fire.  The result relation has a copy of the list. */
static ResultRelInfo *
begin_inserting(Relation target, EState *estate)
{
	ResultRelInfo *result = makeNode(ResultRelInfo);

	InitResultRelInfo(result, target, 0, NULL, 0);
	for (int i = 0; result->ri_TrigDesc != NULL && i < result->ri_TrigDesc->numtriggers; i++)
		if (!result->ri_TrigDesc->triggers[i].tgisinternal)
			result->ri_TrigDesc->triggers[i].tgenabled = TRIGGER_DISABLED;
	ExecOpenIndices(result, false);
	estate->es_opened_result_relations = list_make1(result);
	estate->es_output_cid = GetCurrentCommandId(true);
	AfterTriggerBeginQuery();
	return result;
}

static void
end_inserting(EState *estate)
{
	AfterTriggerEndQuery(estate);
	ExecResetTupleTable(estate->es_tupleTable, false);
	ExecCloseResultRelations(estate);
	FreeExecutorState(estate);
	CommandCounterIncrement();
}

/* From the first page, since the order of rows is what makes bounds prune. */
static uint64
copy_rows(Relation source, ProjectionInfo *projection, ResultRelInfo *result, EState *estate)
{
	TableScanDesc scan = table_beginscan_strat(source, GetActiveSnapshot(), 0, NULL, true, false);
	TupleTableSlot *row = table_slot_create(source, &estate->es_tupleTable);
	uint64 rows = 0;

	for (; table_scan_getnextslot(scan, ForwardScanDirection, row); rows++)
	{
		MemoryContext caller = MemoryContextSwitchTo(GetPerTupleMemoryContext(estate));

		CHECK_FOR_INTERRUPTS();
		projection->pi_exprContext->ecxt_scantuple = row;
		ExecSimpleRelationInsert(result, estate, ExecProject(projection));
		MemoryContextSwitchTo(caller);
		ResetPerTupleExprContext(estate);
	}
	table_endscan(scan);
	return rows;
}

/*
 * _zoned.copy_to_target(source, target, is_rehearsal) returns the number of rows.  A rehearsal
 * makes all the checks that need no row.
 */
Datum
zoned_copy_to_target(PG_FUNCTION_ARGS)
{
	bool is_rehearsal = PG_GETARG_BOOL(2);
	Relation source =
		open_own_heap(PG_GETARG_OID(0), is_rehearsal ? AccessShareLock : ShareRowExclusiveLock);
	Relation target = open_own_stored_table(PG_GETARG_OID(1), RowExclusiveLock);
	Caller caller = become_owner(target);
	EState *estate = CreateExecutorState();
	ProjectionInfo *projection = project_to_target(source, target, estate);
	ResultRelInfo *result;
	uint64 rows;

	check_may_archive(target);
	PushCopiedSnapshot(GetLatestSnapshot());
	result = begin_inserting(target, estate);
	rows = is_rehearsal ? 0 : copy_rows(source, projection, result, estate);
	end_inserting(estate);
	PopActiveSnapshot();
	resume_as(caller);
	table_close(source, NoLock);
	table_close(target, NoLock);
	PG_RETURN_INT64((int64) rows);
}
