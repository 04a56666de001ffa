/*
 * aggregate_node.c
 *	  The executor's callbacks for the Zoned Aggregate node.
 *
 * plan/complete_path.c plans it, and aggregate/complete.c does its work.  Its child is an ordinary
 * plan, so partitions are pruned and EXPLAIN shows each scan as usual.  But the zoned scans in it
 * hand their vectors straight to us, and to the nodes between they seem to have no rows.
 */
#include "postgres.h"

#include "compat.h"

#include "access/parallel.h"
#include "commands/explain.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/extensible.h"
#include "utils/ruleutils.h"

#include "fdw/aggregate_node.h"
#include "fdw/execute.h"
#include "plan/complete_path.h"

typedef struct AggregateNode
{
	CustomScanState base;
	CompletePlan plan;
	Complete *complete;
} AggregateNode;

static void
divert_scans(PlanState *node, Feed *feed)
{
	AppendState *append = (AppendState *) node;

	if (!IsA(node, AppendState))
		divert_scan(node, feed);
	for (int i = 0; IsA(node, AppendState) && i < append->as_nplans; i++)
		divert_scan(append->appendplans[i], feed);
}

static void
begin_node(CustomScanState *base, EState *estate, int flags)
{
	AggregateNode *node = (AggregateNode *) base;
	CustomScan *plan = (CustomScan *) base->ss.ps.plan;
	PlanState *input =
		ExecInitNode(linitial(plan->custom_plans), estate, flags & ~EXEC_FLAG_REWIND);

	base->custom_ps = list_make1(input);
	node->plan = complete_plan_read(plan);
	node->complete = complete_create(&node->plan, &base->ss.ps, input);
	divert_scans(input, complete_feed(node->complete));
	ExecStoreAllNullTuple(base->ss.ss_ScanTupleSlot);
}

static TupleTableSlot *
next_group(ScanState *state)
{
	TupleTableSlot *slot = reclaim_slot(state->ss_ScanTupleSlot);
	MemoryContext caller = MemoryContextSwitchTo(state->ps.ps_ExprContext->ecxt_per_tuple_memory);
	bool found =
		complete_next(((AggregateNode *) state)->complete, slot->tts_values, slot->tts_isnull);

	MemoryContextSwitchTo(caller);
	return found ? slot : NULL;
}

/* Not ExecScan(), which takes a node without a table for a join when a changed row is rechecked. */
static TupleTableSlot *
execute_node(CustomScanState *base)
{
	PlanState *state = &base->ss.ps;
	ExprContext *context = state->ps_ExprContext;

	for (;;)
	{
		CHECK_FOR_INTERRUPTS();
		ResetExprContext(context);
		context->ecxt_scantuple = next_group(&base->ss);
		if (context->ecxt_scantuple == NULL)
			return NULL;
		if (ExecQual(state->qual, context))
			return state->ps_ProjInfo ? ExecProject(state->ps_ProjInfo) : context->ecxt_scantuple;
		InstrCountFiltered1(state, 1);
	}
}

static void
rescan_node(CustomScanState *base)
{
	complete_restart(((AggregateNode *) base)->complete);
	if (base->ss.ps.chgParam != NULL)
		UpdateChangedParamSet(linitial(base->custom_ps), base->ss.ps.chgParam);
}

static void
end_node(CustomScanState *base)
{
	complete_restart(((AggregateNode *) base)->complete);
	ExecEndNode(linitial(base->custom_ps));
}

static Size
estimate_shared(CustomScanState *base, ParallelContext *context)
{
	return sizeof(pg_atomic_uint32);
}

static void
initialize_shared(CustomScanState *base, ParallelContext *context, void *memory)
{
	pg_atomic_init_u32(memory, 0);
	complete_share_tasks(((AggregateNode *) base)->complete, memory);
}

static void
initialize_worker(CustomScanState *base, shm_toc *contents, void *memory)
{
	complete_share_tasks(((AggregateNode *) base)->complete, memory);
}

static void
explain_node(CustomScanState *base, List *ancestors, ExplainState *es)
{
	AggregateNode *node = (AggregateNode *) base;
	CustomScan *plan = (CustomScan *) base->ss.ps.plan;
	List *context = set_deparse_context_plan(es->deparse_cxt, &plan->scan.plan, ancestors);
	List *keys = NIL;
	List *aggregates = NIL;

	for (int i = 0; i < list_length(node->plan.outputs); i++)
	{
		Node *output = (Node *) list_nth_node(TargetEntry, plan->custom_scan_tlist, i)->expr;
		char *shown = deparse_expression(output, context, es->verbose, false);

		if (i < list_length(node->plan.key_refs))
			keys = lappend(keys, shown);
		else if (IsA(output, Aggref))
			aggregates = lappend(aggregates, shown);
	}
	if (keys != NIL)
		ExplainPropertyList("Group Key", keys, es);
	if (list_length(node->plan.sets) > 1)
		ExplainPropertyInteger("Grouping Sets", NULL, list_length(node->plan.sets), es);
	if (aggregates != NIL)
		ExplainPropertyList("Aggregates", aggregates, es);
	if (node->plan.shares > 1)
		ExplainPropertyInteger("Shares", NULL, node->plan.shares, es);
	if (complete_rows_spilled(node->complete) > 0)
		ExplainPropertyUInteger("Rows Spilled", NULL, complete_rows_spilled(node->complete), es);
}

static Node *
create_node(CustomScan *plan)
{
	static const CustomExecMethods methods = {.CustomName = "Zoned Aggregate",
											  .BeginCustomScan = begin_node,
											  .ExecCustomScan = execute_node,
											  .EndCustomScan = end_node,
											  .ReScanCustomScan = rescan_node,
											  .EstimateDSMCustomScan = estimate_shared,
											  .InitializeDSMCustomScan = initialize_shared,
											  .ReInitializeDSMCustomScan = initialize_shared,
											  .InitializeWorkerCustomScan = initialize_worker,
											  .ExplainCustomScan = explain_node};
	CustomScanState *node = (CustomScanState *) newNode(sizeof(AggregateNode), T_CustomScanState);

	node->methods = &methods;
	return (Node *) node;
}

void
aggregate_node_init(void)
{
	static const CustomScanMethods methods = {"Zoned Aggregate", create_node};

	RegisterCustomScanMethods(&methods);
	complete_path_init(&methods);
}
