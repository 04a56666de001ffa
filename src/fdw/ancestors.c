/*
 * ancestors.c
 *	  The nodes above one in a plan.
 *
 * EXPLAIN does not pass them to a wrapper, and without them a join's parameter
 * would be shown as "$0" rather than as the column that it stands for.
 *
 * A plan can have thousands of scans, so searching it for each would take quadratic
 * time.  We walk it once, and keep the answers for as long as the query's memory lasts.
 */
#include "postgres.h"

#include "compat.h"

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"

#include "fdw/ancestors.h"

typedef struct Ancestry
{
	EState *estate;
	List *by_node;	   /* a list of ancestors for each plan_node_id; siblings share one */
	Bitmapset *walked; /* subplans, which may be referred to more than once */
	List *above;	   /* of the expression being walked */
	MemoryContextCallback forget;
} Ancestry;

/* Of the plan that was asked about last. */
static Ancestry *latest;

static void walk_plan(Ancestry *ancestry, Plan *plan, List *above);

static bool
walk_expression(Node *node, Ancestry *ancestry)
{
	SubPlan *subplan = (SubPlan *) node;
	List *above = ancestry->above;

	if (node != NULL && IsA(node, SubPlan) && !bms_is_member(subplan->plan_id, ancestry->walked))
	{
		ancestry->walked = bms_add_member(ancestry->walked, subplan->plan_id);
		walk_plan(ancestry, exec_subplan_get_plan(ancestry->estate->es_plannedstmt, subplan),
				  lcons(subplan, list_copy(above)));
		ancestry->above = above;
	}
	return expression_tree_walker(node, walk_expression, ancestry);
}

static List *
children_of(Plan *plan)
{
	switch (nodeTag(plan))
	{
		case T_Append:
			return ((Append *) plan)->appendplans;
		case T_MergeAppend:
			return ((MergeAppend *) plan)->mergeplans;
		case T_SubqueryScan:
			return list_make1(((SubqueryScan *) plan)->subplan);
		case T_CustomScan:
			return ((CustomScan *) plan)->custom_plans;
		default:
			return list_make2(plan->lefttree, plan->righttree);
	}
}

static List *
expressions_of(Plan *plan)
{
	List *exprs = list_make3(plan->initPlan, plan->targetlist, plan->qual);

	if (IsA(plan, NestLoop) || IsA(plan, HashJoin) || IsA(plan, MergeJoin))
		return lappend(exprs, ((Join *) plan)->joinqual);
	if (IsA(plan, Result))
		return lappend(exprs, ((Result *) plan)->resconstantqual);
	if (IsA(plan, CustomScan))
		return lappend(exprs, ((CustomScan *) plan)->custom_exprs);
	return IsA(plan, ForeignScan) ? lappend(exprs, ((ForeignScan *) plan)->fdw_exprs) : exprs;
}

static void
walk_plan(Ancestry *ancestry, Plan *plan, List *above)
{
	ListCell *cell;

	check_stack_depth();
	if (plan == NULL)
		return;

	while (list_length(ancestry->by_node) <= plan->plan_node_id)
		ancestry->by_node = lappend(ancestry->by_node, NIL);
	lfirst(list_nth_cell(ancestry->by_node, plan->plan_node_id)) = above;

	above = ancestry->above = lcons(plan, list_copy(above));
	(void) walk_expression((Node *) expressions_of(plan), ancestry);
	foreach(cell, children_of(plan))
		walk_plan(ancestry, lfirst(cell), above);
}

static void
forget_ancestry(void *ancestry)
{
	if (latest == ancestry)
		latest = NULL;
}

static Ancestry *
build_ancestry(EState *estate)
{
	MemoryContext caller = MemoryContextSwitchTo(estate->es_query_cxt);
	Ancestry *ancestry = palloc(sizeof(Ancestry));

	*ancestry = (Ancestry){.estate = estate, .forget = {forget_ancestry, ancestry}};
	MemoryContextRegisterResetCallback(estate->es_query_cxt, &ancestry->forget);
	walk_plan(ancestry, estate->es_plannedstmt->planTree, NIL);
	MemoryContextSwitchTo(caller);
	return ancestry;
}

List *
find_ancestors(PlanState *node)
{
	int id = node->plan->plan_node_id;

	if (latest == NULL || latest->estate != node->state)
		latest = build_ancestry(node->state);
	return id < list_length(latest->by_node) ? list_nth(latest->by_node, id) : NIL;
}
