/*
 * below_join.c
 *	  Paths that aggregate a zoned table before it is joined.
 *
 * If all of a query's aggregates are over one table, the "facts", then rows of it that agree in the
 * columns which the joins and the keys need will fare alike.  So the scan can group by those
 * columns, and the joins see a partial state for each group in place of its rows.  A group that
 * finds two partners is counted twice by the Finalize step, just as its rows would have been.
 *
 *	Finalize Aggregate -> joins -> partial aggregation of the facts
 *
 * The best join order for a few groups is not that for many rows.  So we have PostgreSQL search
 * again, with a stand-in for the facts that has only our path.  Its search knows only of columns,
 * so we add the partial states to what each join returns afterwards.
 */
#include "postgres.h"

#include "compat.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/tlist.h"
#include "parser/parse_oper.h"
#include "utils/selfuncs.h"

#include "expr/functions.h"
#include "expr/rising.h"
#include "expr/safety.h"
#include "plan/below_join.h"
#include "plan/cost.h"
#include "plan/partial.h"

/* The search is exhaustive, and ignores join_collapse_limit. */
#define MAX_JOINED 6

/* It is not worth a second search unless a group stands for this many rows. */
#define LEAST_ROWS_PER_GROUP 10

typedef struct Facts
{
	Pushdown pushdown;
	List *columns; /* the keys that are Vars */
	List *extras;  /* the other keys, and the partial aggregates */
} Facts;

/*
 * A volatile condition would run once for a group, not once for each of its rows.  And a second
 * search cannot be trusted with full joins, lateral references or placeholders, for which the
 * planner has already decided what each relation returns.
 */
static bool
can_search_again(PlannerInfo *root)
{
	Node *joins = (Node *) root->parse->jointree;
	ListCell *cell;

	foreach(cell, root->join_info_list)
		if (lfirst_node(SpecialJoinInfo, cell)->jointype == JOIN_FULL)
			return false;
	return bms_num_members(root->all_baserels) <= MAX_JOINED && !root->hasLateralRTEs &&
		   root->placeholder_list == NIL && !contain_volatile_functions(joins) &&
		   !contain_subplans(joins);
}

/*
 * The facts cannot be on the right of an outer join, whose rows of nulls would have no partial
 * states, nor of a semi or anti join, which returns no row of that side.
 */
static bool
is_on_right_side(PlannerInfo *root, const RelOptInfo *rel)
{
	ListCell *cell;

	foreach(cell, root->join_info_list)
		if (bms_overlap(lfirst_node(SpecialJoinInfo, cell)->syn_righthand, rel->relids))
			return true;
	return false;
}

/* The largest zoned relation that has all the aggregates' columns, or NULL. */
static RelOptInfo *
find_facts(PlannerInfo *root, List *aggregates)
{
	Relids needed = pull_varnos(root, (Node *) aggregates);
	RelOptInfo *best = NULL;

	for (int i = -1; (i = bms_next_member(root->all_baserels, i)) >= 0;)
	{
		RelOptInfo *rel = find_base_rel(root, i);

		if (bms_is_subset(needed, rel->relids) && !is_on_right_side(root, rel) &&
			(best == NULL || rel->rows > best->rows) && has_zoned_table(leaf_tables(root, rel)))
			best = rel;
	}
	return best;
}

/* The scan also sees rows that the joins would have dropped, so nothing there may fail. */
static bool
can_aggregate_early(const Aggref *aggref)
{
	ListCell *cell;

	foreach(cell, aggref->args)
		if (!expr_cannot_fail((Node *) lfirst_node(TargetEntry, cell)->expr))
			return false;
	return expr_cannot_fail((Node *) aggref->aggfilter);
}

/* A bucket of a column's times fails only within a millennium of the ends of time. */
static bool
can_compute_early(Expr *key)
{
	Call call = call_in(key);
	bool is_bucket =
		call.known.kernel == &time_bucket_kernel || call.known.kernel == &date_cast_kernel;

	return expr_cannot_fail((Node *) key) ||
		   (is_bucket && is_rising_function(key) &&
			IsA(list_nth(call.arguments, call.known.kernel->varying_argument), Var));
}

/*
 * A group stands for its rows by one value of each key.  So equal values must be identical, or the
 * joins could tell apart rows that have been merged, such as 1.0 and 1.00.
 */
static bool
add_key(Facts *facts, Expr *key)
{
	Pushdown *pushdown = &facts->pushdown;
	SortGroupClause *clause = makeNode(SortGroupClause);

	if (list_member(pushdown->partial_target->exprs, key))
		return true;
	get_sort_group_operators(exprType((Node *) key), false, false, false, &clause->sortop,
							 &clause->eqop, NULL, &clause->hashable);
	if (!has_one_form_per_value(key, clause->eqop) ||
		(IsA(key, Var) && ((Var *) key)->varattno <= 0))
		return false;

	clause->tleSortGroupRef = list_length(pushdown->clauses) + 1;
	pushdown->clauses = lappend(pushdown->clauses, clause);
	add_column_to_pathtarget(pushdown->partial_target, key, clause->tleSortGroupRef);
	if (IsA(key, Var))
		facts->columns = lappend(facts->columns, key);
	else
		facts->extras = lappend(facts->extras, key);
	return true;
}

/* One of the query's own keys, or else the columns of the facts that it needs. */
static bool
add_group_key(Facts *facts, Expr *key)
{
	RelOptInfo *rel = facts->pushdown.input;
	ListCell *cell;

	if (bms_equal(pull_varnos(facts->pushdown.root, (Node *) key), rel->relids) &&
		can_compute_early(key) && add_key(facts, key))
		return true;
	foreach(cell, pull_var_clause((Node *) key, 0))
		if ((Index) lfirst_node(Var, cell)->varno == rel->relid && !add_key(facts, lfirst(cell)))
			return false;
	return true;
}

static bool
add_join_keys(Facts *facts)
{
	const RelOptInfo *rel = facts->pushdown.input;
	Relids not_for_joins = bms_add_member(bms_copy(rel->relids), 0);
	ListCell *cell;

	foreach(cell, rel->reltarget->exprs)
	{
		Var *column = lfirst(cell);

		if (!bms_is_subset(rel->attr_needed[column->varattno - rel->min_attr], not_for_joins) &&
			!add_key(facts, (Expr *) column))
			return false;
	}
	return true;
}

static bool
plan_facts(Facts *facts, List *keys, List *aggregates)
{
	Pushdown *pushdown = &facts->pushdown;
	ListCell *cell;

	pushdown->tables = leaf_tables(pushdown->root, pushdown->input);
	pushdown->partial_target = create_empty_pathtarget();
	pushdown->has_keys = true;
	if (!add_join_keys(facts) || facts->columns == NIL)
		return false;
	foreach(cell, keys)
		if (!add_group_key(facts, lfirst(cell)))
			return false;

	pushdown->input_target = copy_pathtarget(pushdown->partial_target);
	add_new_columns_to_pathtarget(pushdown->input_target,
								  pull_var_clause((Node *) aggregates, PVC_RECURSE_AGGREGATES));
	add_new_columns_to_pathtarget(pushdown->partial_target, aggregates);
	facts->extras = list_concat(facts->extras, aggregates);
	set_pathtarget_cost_width(pushdown->root, pushdown->input_target);
	set_pathtarget_cost_width(pushdown->root, pushdown->partial_target);
	return survey_tables(pushdown) &&
		   pushdown->groups * LEAST_ROWS_PER_GROUP <= pushdown->input->rows;
}

/* NULL if there is no path. */
static RelOptInfo *
stand_in_for_facts(const Facts *facts)
{
	const Pushdown *pushdown = &facts->pushdown;
	RelOptInfo *rel = make_stand_in(pushdown->input);

	rel->reltarget = create_empty_pathtarget();
	rel->reltarget->exprs = list_copy(facts->columns);
	rel->reltarget->width = pushdown->partial_target->width;

	for (int in_parallel = 0; in_parallel <= pushdown->input->consider_parallel; in_parallel++)
	{
		Path *path = aggregate_tables(pushdown, in_parallel);

		if (path != NULL)
			add_path(rel,
					 (Path *) create_projection_path(pushdown->root, rel, path, rel->reltarget));
	}
	if (rel->pathlist == NIL)
		return NULL;
	set_cheapest(rel);
	rel->rows = rel->cheapest_total_path->rows;
	return rel;
}

/* The joins of the first search are put aside meanwhile, or they would be used again. */
static RelOptInfo *
search_again(PlannerInfo *root, RelOptInfo *stand_in, List *extras)
{
	PlannerInfo before = *root;
	List *rels = NIL;
	RelOptInfo *top;
	ListCell *cell;

	for (int i = -1; (i = bms_next_member(root->all_baserels, i)) >= 0;)
		rels = lappend(rels, (Index) i == stand_in->relid ? stand_in : find_base_rel(root, i));
	root->join_rel_list = NIL;
	root->join_rel_hash = NULL;
	root->initial_rels = rels;
	top = standard_join_search(root, list_length(rels), rels);

	/* All paths of a relation share its target. */
	foreach(cell, lappend(root->join_rel_list, stand_in))
	{
		RelOptInfo *rel = lfirst(cell);

		if (bms_overlap(rel->relids, stand_in->relids))
			add_new_columns_to_pathtarget(rel->reltarget, extras);
	}
	root->join_rel_list = before.join_rel_list;
	root->join_rel_hash = before.join_rel_hash;
	root->initial_rels = before.initial_rels;
	return top;
}

void
push_below_join(Pushdown *above, List *tlist)
{
	PlannerInfo *root = above->root;
	Facts facts = {{root}};
	List *keys = NIL;
	List *aggregates = NIL;
	RelOptInfo *stand_in;
	RelOptInfo *top;
	ListCell *cell;

	if (IS_DUMMY_REL(above->input) || !can_search_again(root))
		return;
	above->has_keys = root->parse->groupClause != NIL;
	above->partial_target = make_partial_target(above, root->parse->groupClause, tlist);
	if (above->partial_target == NULL ||
		contain_volatile_functions((Node *) above->partial_target->exprs) ||
		contain_subplans((Node *) above->partial_target->exprs))
		return;
	foreach(cell, above->partial_target->exprs)
	{
		if (!IsA(lfirst(cell), Aggref))
			keys = lappend(keys, lfirst(cell));
		else if (can_aggregate_early(lfirst(cell)))
			aggregates = lappend(aggregates, lfirst(cell));
		else
			return;
	}

	facts.pushdown.input = find_facts(root, aggregates);
	if (facts.pushdown.input == NULL || !plan_facts(&facts, keys, aggregates))
		return;
	stand_in = stand_in_for_facts(&facts);
	top = stand_in != NULL ? search_again(root, stand_in, facts.extras) : NULL;
	if (top == NULL || IS_DUMMY_REL(top))
		return;
	above->groups = estimate_num_groups(root, keys, top->rows, NULL, NULL);
	add_final_paths(above, (Path *) create_projection_path(root, top, top->cheapest_total_path,
														   above->partial_target));
}
