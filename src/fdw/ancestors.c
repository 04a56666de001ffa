/*
 * ancestors.c
 *	  The nodes above one in a plan.
 *
 * EXPLAIN does not pass them to a wrapper, and without them a join's parameter
 * would be shown as "$0" rather than as the column that it stands for.
 */
#include "postgres.h"

#include "compat.h"

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"

#include "fdw/ancestors.h"

typedef struct Search
{
	PlannedStmt *statement;
	Plan *wanted;
	List *ancestors;
	Bitmapset *searched; /* subplans, which may be referred to more than once */
} Search;

static bool search_plan(Plan *plan, Search *search);

static bool
search_expression(Node *node, Search *search)
{
	SubPlan *subplan = (SubPlan *) node;

	if (node != NULL && IsA(node, SubPlan) && !bms_is_member(subplan->plan_id, search->searched))
	{
		search->searched = bms_add_member(search->searched, subplan->plan_id);
		if (search_plan(exec_subplan_get_plan(search->statement, subplan), search))
		{
			search->ancestors = lappend(search->ancestors, subplan);
			return true;
		}
	}
	return expression_tree_walker(node, search_expression, search);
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
	return IsA(plan, ForeignScan) ? lappend(exprs, ((ForeignScan *) plan)->fdw_exprs) : exprs;
}

static bool
search_plan(Plan *plan, Search *search)
{
	bool found;
	ListCell *cell;

	check_stack_depth();
	if (plan == NULL || plan == search->wanted)
		return plan != NULL;

	found = search_expression((Node *) expressions_of(plan), search);
	foreach(cell, children_of(plan))
		found = found || search_plan(lfirst(cell), search);
	if (found)
		search->ancestors = lappend(search->ancestors, plan);
	return found;
}

List *
find_ancestors(PlannedStmt *statement, Plan *wanted)
{
	Search search = {statement, wanted};

	(void) search_plan(statement->planTree, &search);
	return search.ancestors;
}
