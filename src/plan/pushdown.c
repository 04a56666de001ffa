/*
 * pushdown.c
 *	  Paths that aggregate in the scan, for GROUP BY, plain aggregates and DISTINCT.
 *
 * They all have one shape, in which the two middle levels may be missing:
 *
 *		Finalize Aggregate -> Gather -> Append -> partial aggregation of each table
 *
 * A zoned table aggregates in its scan (see partial.c), and any other table gets an Agg node.
 */
#include "postgres.h"

#include "compat.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/planner.h"
#include "optimizer/prep.h"
#include "optimizer/tlist.h"

#include "plan/complete_path.h"
#include "plan/cost.h"
#include "plan/groups.h"
#include "plan/hot_rows.h"
#include "plan/partial.h"
#include "plan/pushdown.h"

/*
 * Adds an expression's aggregates to the target, as partial ones.  Returns true if the expression
 * also needs something that is neither a key nor an aggregate.
 */
static bool
collect_aggregates(Node *node, PathTarget *target)
{
	if (node == NULL || list_member(target->exprs, node))
		return false;
	if (IsA(node, Aggref))
	{
		Aggref *partial = copyObject((Aggref *) node);

		mark_partial_aggref(partial, AGGSPLIT_INITIAL_SERIAL);
		add_new_column_to_pathtarget(target, (Expr *) partial);
		return false;
	}
	return IsA(node, Var) || IsA(node, GroupingFunc) ||
		   expression_tree_walker(node, collect_aggregates, target);
}

/*
 * The keys come from the query rather than from the final target, which may have lost those
 * that the planner found constant.  A scan without keys would return a group for no rows.
 */
PathTarget *
make_partial_target(Pushdown *pushdown, List *all_clauses, List *tlist)
{
	PathTarget *target = create_empty_pathtarget();
	ListCell *cell;

	foreach(cell, tlist)
	{
		TargetEntry *entry = lfirst(cell);

		if (get_sortgroupref_clause_noerr(entry->ressortgroupref, all_clauses) != NULL)
			add_column_to_pathtarget(target, entry->expr, entry->ressortgroupref);
	}
	if (collect_aggregates((Node *) pushdown->final_target->exprs, target) ||
		collect_aggregates((Node *) pushdown->having, target) || target->exprs == NIL ||
		expression_returns_set((Node *) target->exprs))
		return NULL;
	return set_pathtarget_cost_width(pushdown->root, target);
}

static PathTarget *
target_for(const Pushdown *pushdown, RelOptInfo *table)
{
	return target_for_member(pushdown->root, pushdown->partial_target, table, pushdown->input);
}

static Path *
make_agg_path(const Pushdown *pushdown, RelOptInfo *rel, Path *input, PathTarget *target,
			  AggStrategy strategy, AggSplit split, double groups)
{
	AggClauseCosts costs = {0};

	get_agg_clause_costs(pushdown->root, split, &costs);
	return (Path *) create_agg_path(
		pushdown->root, rel, input, target, strategy, split, pushdown->clauses,
		DO_AGGSPLIT_COMBINE(split) ? pushdown->having : NIL, &costs, groups);
}

/* The strategy that needs no order, or AGG_MIXED if there is none. */
static AggStrategy
unordered_strategy(const Pushdown *pushdown)
{
	if (pushdown->clauses == NIL)
		return pushdown->has_keys ? AGG_SORTED : AGG_PLAIN;
	return grouping_is_hashable(pushdown->clauses) ? AGG_HASHED : AGG_MIXED;
}

/* What an Agg node needs of a table: the keys, and the columns that are aggregated. */
static PathTarget *
input_for(PlannerInfo *root, PathTarget *target)
{
	PathTarget *input = create_empty_pathtarget();
	ListCell *cell;

	foreach(cell, target->exprs)
		if (!IsA(lfirst(cell), Aggref))
			add_column_to_pathtarget(
				input, lfirst(cell),
				get_pathtarget_sortgroupref(target, foreach_current_index(cell)));
	foreach(cell, target->exprs)
		if (IsA(lfirst(cell), Aggref))
			add_new_columns_to_pathtarget(
				input,
				pull_var_clause(lfirst(cell), PVC_RECURSE_AGGREGATES | PVC_RECURSE_PLACEHOLDERS));
	return set_pathtarget_cost_width(root, input);
}

/*
 * Aggregates the rows of one of a table's own paths.  "input" is NULL if that has what is needed.
 */
static Path *
aggregate_tuples(const Pushdown *pushdown, RelOptInfo *table, PathTarget *input, PathTarget *target,
				 bool shared)
{
	Path *scan = table->cheapest_total_path;

	if (pushdown->defers_errors)
		return shared ? NULL : make_deferring_path(pushdown, table, target);
	if (shared)
		scan = table->partial_pathlist ? linitial(table->partial_pathlist) : NULL;
	if (scan == NULL || scan->param_info != NULL || unordered_strategy(pushdown) == AGG_MIXED)
		return NULL;
	if (input != NULL)
		scan = (Path *) create_projection_path(pushdown->root, table, scan, input);
	return make_agg_path(pushdown, table, scan, target, unordered_strategy(pushdown),
						 AGGSPLIT_INITIAL_SERIAL, count_groups(pushdown->root, table, target));
}

static Path *
aggregate_in_scan(const Pushdown *pushdown, RelOptInfo *table, PathTarget *target, int workers)
{
	PlannerInfo *root = pushdown->root;
	RelOptInfo *hot = estimate_of(table)->hot;
	Path *scan =
		make_aggregating_path(root, table, target, count_groups(root, table, target), workers);
	Path *of_hot_rows = NULL;

	if (hot == NULL)
		return scan;
	if (workers > 0)
		of_hot_rows = aggregate_tuples(pushdown, hot, input_for(root, target), target, true);
	if (of_hot_rows == NULL)
		of_hot_rows = aggregate_tuples(pushdown, hot, input_for(root, target), target, false);
	return of_hot_rows != NULL ? with_hot_path(scan, of_hot_rows) : NULL;
}

/* A MemberPath: one table's partial aggregation. */
static Path *
aggregate_table(const void *arg, RelOptInfo *table, bool shared)
{
	const Pushdown *pushdown = arg;
	PathTarget *target = target_for(pushdown, table);

	if (can_aggregate_in_scan(table, target))
		return shared && workers_for(table) == 0
				   ? NULL
				   : aggregate_in_scan(pushdown, table, target, shared ? workers_for(table) : 0);
	return aggregate_tuples(
		pushdown, table,
		pushdown->input_target != NULL
			? target_for_member(pushdown->root, pushdown->input_target, table, pushdown->input)
			: NULL,
		target, shared);
}

Path *
aggregate_tables(const Pushdown *pushdown, bool in_parallel)
{
	Members members = {pushdown->root, pushdown->input, pushdown->tables, aggregate_table,
					   pushdown};
	double rows;
	Path *path = append_members(&members, in_parallel, &rows);

	if (path == NULL)
		return NULL;
	if (IsA(path, AppendPath))
		path->pathtarget = pushdown->partial_target;
	return in_parallel ? (Path *) create_gather_path(pushdown->root, pushdown->input, path,
													 pushdown->partial_target, NULL, &rows)
					   : path;
}

/* Has a lone table's scan return its groups in order.  Returns NULL if it cannot. */
static Path *
sort_in_scan(const Pushdown *pushdown, Path *partial)
{
	Path *hot;
	Path *scan = split_hot_path(partial, &hot);

	if (scan == NULL || !sort_aggregating_path(scan, pushdown->pathkeys, pushdown->groups))
		return NULL;
	return hot == NULL
			   ? scan
			   : with_hot_path(scan, (Path *) create_sort_path(pushdown->root, hot->parent, hot,
															   pushdown->pathkeys, -1));
}

void
add_final_paths(const Pushdown *pushdown, Path *partial)
{
	RelOptInfo *output = pushdown->output;
	Path *sorted;

	if (partial == NULL)
		return;
	sorted = sort_in_scan(pushdown, partial);
	if (sorted == NULL && unordered_strategy(pushdown) != AGG_MIXED)
		add_path(output, make_agg_path(pushdown, output, partial, pushdown->final_target,
									   unordered_strategy(pushdown), AGGSPLIT_FINAL_DESERIAL,
									   pushdown->groups));
	if (pushdown->pathkeys != NIL && grouping_is_sortable(pushdown->clauses))
		add_path(output, make_agg_path(pushdown, output,
									   sorted != NULL ? sorted
													  : (Path *) create_sort_path(
															pushdown->root, output, partial,
															pushdown->pathkeys, -1),
									   pushdown->final_target, AGG_SORTED, AGGSPLIT_FINAL_DESERIAL,
									   pushdown->groups));
}

bool
survey_tables(Pushdown *pushdown)
{
	bool any = false;
	double most = 0;
	double sum = 0;
	ListCell *cell;

	foreach(cell, pushdown->tables)
	{
		PathTarget *target = target_for(pushdown, lfirst(cell));
		double groups = count_groups(pushdown->root, lfirst(cell), target);

		any = any || can_aggregate_in_scan(lfirst(cell), target);
		most = Max(most, groups);
		sum += groups;
	}
	pushdown->groups = count_groups(pushdown->root, pushdown->input, pushdown->partial_target);
	pushdown->groups = Min(Max(pushdown->groups, most), sum);
	return any;
}

void
push_down(Pushdown *pushdown, List *all_clauses, List *tlist)
{
	/* The planner has partitions compute the group keys, but not the members of other appends. */
	if (!IS_PARTITIONED_REL(pushdown->input))
		pushdown->input_target = pushdown->input->cheapest_total_path->pathtarget;
	pushdown->has_keys = all_clauses != NIL;
	pushdown->partial_target = make_partial_target(pushdown, all_clauses, tlist);
	if (pushdown->partial_target == NULL || !survey_tables(pushdown))
		return;

	add_final_paths(pushdown, aggregate_tables(pushdown, false));
	if (pushdown->input->consider_parallel && !IS_OTHER_REL(pushdown->input))
		add_final_paths(pushdown, aggregate_tables(pushdown, true));
}
