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
#include "catalog/objectaccess.h"
#include "catalog/pg_proc.h"
#include "commands/explain.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/extensible.h"
#include "optimizer/optimizer.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"

#include "aggregate/top_groups.h"
#include "fdw/aggregate_node.h"
#include "fdw/foreign_node.h"
#include "fdw/stored_node.h"
#include "plan/complete_path.h"
#include "scan/parallel.h"

typedef struct AggregateNode
{
	CustomScanState base;
	CompletePlan plan;
	Complete *complete;
	List *file_scans;	  /* of PlanState: those of file tables */
	List *having_outputs; /* the numbers of those that HAVING needs */
	TopGroups *top;		  /* NULL unless only the first groups are wanted */
	bool *is_computed;	  /* for each output of the present group */
} AggregateNode;

/*
 * Files may be replaced at any time, so all processes must read those that the leader has listed.
 * In shared memory, the counter of tasks is followed by one of these for each file table.
 */
typedef struct SharedList
{
	int plan_node_id; /* -1 after the last */
	Size size;		  /* with the SharedScan that follows it */
} SharedList;

#define FIRST_LIST MAXALIGN(sizeof(pg_atomic_uint32))

/* NULL unless the node is a zoned scan. */
static Execution *
execution_of(PlanState *node)
{
	return IsA(node, CustomScanState) ? stored_execution(node) : foreign_execution(node);
}

static Table *
table_of_scan(PlanState *node)
{
	return execution_of(node) != NULL ? execution_scan(execution_of(node))->table : NULL;
}

static List *
find_file_scans(PlanState *node)
{
	AppendState *append = (AppendState *) node;
	List *scans = NIL;

	if (node == NULL)
		return NIL;
	if (table_of_scan(node) != NULL)
		return table_of_scan(node)->schema->is_stored ? NIL : list_make1(node);
	for (int i = 0; IsA(node, AppendState) && i < append->as_nplans; i++)
		scans = list_concat(scans, find_file_scans(append->appendplans[i]));
	return list_concat(scans, find_file_scans(outerPlanState(node)));
}

/* An Agg node would do this. */
static void
check_rights(List *outputs)
{
	ListCell *cell;

	foreach(cell, outputs)
	{
		const Aggref *aggref = lfirst(cell);

		if (!IsA(aggref, Aggref))
			continue;
		if (!role_may_execute(GetUserId(), aggref->aggfnoid))
			aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_AGGREGATE, get_func_name(aggref->aggfnoid));
		InvokeFunctionExecuteHook(aggref->aggfnoid);
	}
}

static void
divert_scans(PlanState *node, Feed *feed)
{
	AppendState *append = (AppendState *) node;

	if (execution_of(node) != NULL)
		execution_divert(execution_of(node), feed);
	for (int i = 0; IsA(node, AppendState) && i < append->as_nplans; i++)
		if (execution_of(append->appendplans[i]) != NULL)
			execution_divert(execution_of(append->appendplans[i]), feed);
}

static void
begin_node(CustomScanState *base, EState *estate, int flags)
{
	AggregateNode *node = (AggregateNode *) base;
	CustomScan *plan = (CustomScan *) base->ss.ps.plan;
	PlanState *input =
		ExecInitNode(linitial(plan->custom_plans), estate, flags & ~EXEC_FLAG_REWIND);
	ListCell *cell;

	base->custom_ps = list_make1(input);
	node->plan = complete_plan_read(plan);
	node->file_scans = find_file_scans(input);
	check_rights(node->plan.outputs);
	node->complete = complete_create(&node->plan, &base->ss.ps, input);
	divert_scans(input, complete_feed(node->complete));
	ExecStoreAllNullTuple(base->ss.ss_ScanTupleSlot);

	foreach(cell, pull_var_clause((Node *) plan->scan.plan.qual, 0))
		node->having_outputs =
			list_append_unique_int(node->having_outputs, lfirst_node(Var, cell)->varattno - 1);
	if (node->plan.wanted > 0)
		node->top = top_groups_create(node->plan.order, node->plan.wanted,
									  base->ss.ss_ScanTupleSlot->tts_tupleDescriptor);
	node->is_computed = palloc(list_length(node->plan.outputs));
}

/* An OutputGetter.  It leaves the value in the scan slot too. */
static NullableDatum
get_output(void *arg, int output)
{
	AggregateNode *node = arg;
	TupleTableSlot *slot = node->base.ss.ss_ScanTupleSlot;

	if (!node->is_computed[output])
	{
		NullableDatum value = complete_output(node->complete, output);

		slot->tts_values[output] = value.value;
		slot->tts_isnull[output] = value.isnull;
		node->is_computed[output] = true;
	}
	return (NullableDatum){slot->tts_values[output], slot->tts_isnull[output]};
}

/* Computes only as many of the present group's outputs as it takes to reject it, or else all. */
static bool
accept_group(AggregateNode *node)
{
	PlanState *state = &node->base.ss.ps;
	ListCell *cell;

	memset(node->is_computed, false, list_length(node->plan.outputs));
	foreach(cell, node->having_outputs)
		(void) get_output(node, lfirst_int(cell));
	if (!ExecQual(state->qual, state->ps_ExprContext))
	{
		InstrCountFiltered1(state, 1);
		return false;
	}
	if (node->top != NULL && !top_groups_offer(node->top, get_output, node))
		return false;
	for (int i = 0; i < list_length(node->plan.outputs); i++)
		(void) get_output(node, i);
	return true;
}

/* Not ExecScan(), which takes a node without a table for a join when a changed row is rechecked. */
static TupleTableSlot *
execute_node(CustomScanState *base)
{
	AggregateNode *node = (AggregateNode *) base;
	ExprContext *context = base->ss.ps.ps_ExprContext;
	MemoryContext caller = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);
	bool found = false;

	context->ecxt_scantuple = reclaim_slot(base->ss.ss_ScanTupleSlot);
	while (!found && complete_next(node->complete))
	{
		CHECK_FOR_INTERRUPTS();
		ResetExprContext(context);
		found = accept_group(node);
	}
	MemoryContextSwitchTo(caller);
	if (!found)
		return NULL;
	return base->ss.ps.ps_ProjInfo ? ExecProject(base->ss.ps.ps_ProjInfo) : context->ecxt_scantuple;
}

static void
rescan_node(CustomScanState *base)
{
	AggregateNode *node = (AggregateNode *) base;

	complete_restart(node->complete);
	if (node->top != NULL)
		top_groups_reset(node->top);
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
size_of_list(PlanState *scan)
{
	return sizeof(SharedList) + MAXALIGN(shared_size(table_of_scan(scan)));
}

static SharedList *
list_after(void *start, Size size)
{
	return (SharedList *) ((char *) start + size);
}

static Size
estimate_shared(CustomScanState *base, ParallelContext *context)
{
	Size size = FIRST_LIST + sizeof(SharedList);
	ListCell *cell;

	foreach(cell, ((AggregateNode *) base)->file_scans)
		size += size_of_list(lfirst(cell));
	return size;
}

static void
rewind_shared(CustomScanState *base, ParallelContext *context, void *memory)
{
	pg_atomic_init_u32(memory, 0);
	complete_share_tasks(((AggregateNode *) base)->complete, memory);
}

static void
initialize_shared(CustomScanState *base, ParallelContext *context, void *memory)
{
	SharedList *list = list_after(memory, FIRST_LIST);
	ListCell *cell;

	foreach(cell, ((AggregateNode *) base)->file_scans)
	{
		PlanState *scan = lfirst(cell);

		*list = (SharedList){scan->plan->plan_node_id, size_of_list(scan)};
		(void) shared_create(table_of_scan(scan), list + 1);
		list = list_after(list, list->size);
	}
	list->plan_node_id = -1;
	rewind_shared(base, context, memory);
}

static void
initialize_worker(CustomScanState *base, shm_toc *contents, void *memory)
{
	AggregateNode *node = (AggregateNode *) base;
	ListCell *cell;

	for (SharedList *list = list_after(memory, FIRST_LIST); list->plan_node_id >= 0;
		 list = list_after(list, list->size))
		foreach(cell, node->file_scans)
			if (((PlanState *) lfirst(cell))->plan->plan_node_id == list->plan_node_id)
				(void) shared_attach(table_of_scan(lfirst(cell)), list + 1);
	complete_share_tasks(node->complete, memory);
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
	if (node->plan.wanted > 0)
		ExplainPropertyInteger("Top Groups", NULL, node->plan.wanted, es);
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
											  .ReInitializeDSMCustomScan = rewind_shared,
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
