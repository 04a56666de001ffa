/*
 * upper_paths.c
 *	  Offers the planner each of our ways to group and aggregate.
 */
#include "postgres.h"

#include "compat.h"

#include "optimizer/planner.h"

#include "plan/below_join.h"
#include "plan/complete_path.h"
#include "plan/first_rows_path.h"
#include "plan/upper_paths.h"
#include "settings.h"

static create_upper_paths_hook_type next_hook;

static void
add_grouping_paths(Pushdown *pushdown, const GroupPathExtraData *extra)
{
	PlannerInfo *root = pushdown->root;
	bool is_zoned = has_zoned_table(pushdown->tables);

	pushdown->having = (List *) extra->havingQual;
	pushdown->final_target = pushdown->output->reltarget;
	if (is_zoned && zoned_enable_complete_aggregate && !IS_OTHER_REL(pushdown->input))
		add_complete_paths(pushdown, root->parse->groupClause, extra->targetList);
	if (root->parse->groupingSets != NIL)
		return;

	pushdown->clauses = group_clauses(root);
	pushdown->pathkeys = root->group_pathkeys;
	if (is_zoned)
		push_down(pushdown, root->parse->groupClause, extra->targetList);
	else if (pushdown->input->reloptkind == RELOPT_JOINREL && zoned_enable_aggregate_below_join)
		push_below_join(pushdown, extra->targetList);
}

static void
add_distinct_paths(Pushdown *pushdown)
{
	PlannerInfo *root = pushdown->root;

	pushdown->clauses = distinct_clauses(root);
	pushdown->pathkeys = root->distinct_pathkeys;
	pushdown->final_target = pushdown->input->cheapest_total_path->pathtarget;
	if (root->parse->hasDistinctOn)
	{
		if (zoned_enable_first_rows)
			add_first_rows_path(pushdown);
		return;
	}
	push_down(pushdown, root->parse->distinctClause, root->processed_tlist);
	if (zoned_enable_complete_aggregate)
		add_complete_paths(pushdown, root->parse->distinctClause, root->processed_tlist);
}

static void
add_upper_paths(PlannerInfo *root, UpperRelationKind stage, RelOptInfo *input, RelOptInfo *output,
				void *extra)
{
	Pushdown pushdown = {root, input, output};

	if (next_hook != NULL)
		next_hook(root, stage, input, output, extra);
	if (!zoned_enable_aggregate || input == NULL)
		return;
	if (IS_SIMPLE_REL(input))
		pushdown.tables = leaf_tables(root, input);

	if (stage == UPPERREL_GROUP_AGG)
		add_grouping_paths(&pushdown, extra);
	else if (stage == UPPERREL_DISTINCT && has_zoned_table(pushdown.tables))
		add_distinct_paths(&pushdown);
}

/* We need a hook because GetForeignUpperPaths is not called for a parent or a UNION ALL. */
void
upper_paths_init(void)
{
	next_hook = create_upper_paths_hook;
	create_upper_paths_hook = add_upper_paths;
}
