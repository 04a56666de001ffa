/*
 * direct_delete.c
 *	  A DELETE that its scan can carry out alone.
 *
 * If a DELETE has no join, row trigger or RETURNING, no one needs its rows as tuples.  The scan
 * then notes them a batch at a time, and reads no column that its quals do not need.  Where the
 * maps prove that all rows pass, it reads none.
 */
#include "postgres.h"

#include "compat.h"

#include "executor/executor.h"
#include "executor/instrument.h"
#include "miscadmin.h"
#include "parser/parsetree.h"

#include "change/modification.h"
#include "fdw/callbacks.h"
#include "fdw/explain.h"

typedef struct DirectDelete
{
	ScanPlan plan;
	ZonedScan *scan;
	Modification *modification;
} DirectDelete;

/* NULL unless the scan's rows go straight to the DELETE, or through nothing but an Append. */
static ForeignScan *
find_scan(const ModifyTable *modify, Index target, int position)
{
	Plan *plan = outerPlan(modify);

	if (IsA(plan, Result) && outerPlan(plan) != NULL && IsA(outerPlan(plan), Append) &&
		((Result *) plan)->resconstantqual == NULL && plan->qual == NIL)
		plan = outerPlan(plan);
	if (IsA(plan, Append) && position < list_length(((Append *) plan)->appendplans))
		plan = list_nth(((Append *) plan)->appendplans, position);
	return IsA(plan, ForeignScan) && ((Scan *) plan)->scanrelid == target ? (ForeignScan *) plan
																		  : NULL;
}

static bool
plan_direct_delete(PlannerInfo *root, ModifyTable *modify, Index target, int position)
{
	ForeignScan *scan = find_scan(modify, target, position);

	if (modify->operation != CMD_DELETE || modify->returningLists != NIL || scan == NULL ||
		scan->scan.plan.qual != NIL || table_options(planner_rt_fetch(target, root)->relid).file)
		return false;
	scan->operation = CMD_DELETE;
	scan->resultRelation = target;
	scan->fdw_private = list_make2(scan->fdw_private, makeBoolean(modify->canSetTag));
	return true;
}

static void
begin_direct_delete(ForeignScanState *node, int flags)
{
	DirectDelete *state = node->fdw_state = palloc(sizeof(DirectDelete));
	ForeignScan plan = *(ForeignScan *) node->ss.ps.plan;
	EState *estate = node->ss.ps.state;
	Table *table = table_create(node->ss.ss_currentRelation, estate->es_snapshot);

	plan.fdw_private = linitial(plan.fdw_private);
	state->plan = plan_read(&plan, table->schema);
	table->quals = state->plan.quals;
	state->scan = scan_create(table, &node->ss.ps);
	state->modification =
		modification_open(table->relation, estate, estate->es_output_cid, work_mem);
}

static TupleTableSlot *
delete_rows(ForeignScanState *node)
{
	DirectDelete *state = node->fdw_state;
	ZonedScan *scan = state->scan;
	BucketUsage before = bucket_usage;
	uint64 count = 0;

	while (scan_next_batch(scan))
	{
		scan_finish_filter(scan);
		for (uint32 i = 0; i < batch_count(scan->batch); i++)
			count += modification_delete(state->modification, CMD_DELETE, scan->file->index,
										 batch_row(scan->batch, i));
		ResetExprContext(node->ss.ps.ps_ExprContext);
	}

	scan_count_requests(scan, &before);
	if (boolVal(lsecond(((ForeignScan *) node->ss.ps.plan)->fdw_private)))
		node->ss.ps.state->es_processed += count;
	if (node->ss.ps.instrument != NULL)
		node->ss.ps.instrument->tuplecount += (double) count;
	return ExecClearTuple(node->ss.ss_ScanTupleSlot);
}

static void
end_direct_delete(ForeignScanState *node)
{
	if (node->fdw_state != NULL)
		modification_close(((DirectDelete *) node->fdw_state)->modification);
}

static void
explain_direct_delete(ForeignScanState *node, ExplainState *es)
{
	DirectDelete *state = node->fdw_state;

	explain_scan(&node->ss, state->scan, &state->plan, es);
}

void
set_direct_delete_callbacks(FdwRoutine *routine)
{
	routine->PlanDirectModify = plan_direct_delete;
	routine->BeginDirectModify = begin_direct_delete;
	routine->IterateDirectModify = delete_rows;
	routine->EndDirectModify = end_direct_delete;
	routine->ExplainDirectModify = explain_direct_delete;
}
