/*
 * first_rows_path.c
 *	  A path for DISTINCT ON that sorts only the rows which may come first.
 *
 *	Unique -> Sort -> Append -> a scan of each table
 *
 * A zoned table's scan drops the other rows itself: see aggregate/first_rows.c.
 */
#include "postgres.h"

#include "compat.h"

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"
#include "optimizer/tlist.h"
#include "utils/typcache.h"

#include "plan/cost.h"
#include "plan/first_rows_path.h"
#include "plan/groups.h"
#include "plan/hot_rows.h"
#include "plan/partial.h"
#include "plan/plan.h"

/* What a group takes of work_mem for each key, with room to grow. */
#define GROUP_BYTES 96

/*
 * The first clause of ORDER BY that is not in DISTINCT ON, if it sorts numbers or times as usual.
 */
static Expr *
find_order(PlannerInfo *root, SortKey *key)
{
	const Query *query = root->parse;
	ListCell *cell;

	foreach(cell, query->sortClause)
	{
		SortGroupClause *clause = lfirst(cell);
		Node *expr = get_sortgroupclause_expr(clause, root->processed_tlist);
		const TypeCacheEntry *type =
			lookup_type_cache(exprType(expr), TYPECACHE_LT_OPR | TYPECACHE_GT_OPR);

		if (get_sortgroupref_clause_noerr(clause->tleSortGroupRef, query->distinctClause) != NULL)
			continue;
		*key = (SortKey){.sort_operator = clause->sortop,
						 .descending = clause->sortop == type->gt_opr,
						 .nulls_first = clause->nulls_first};
		return value_type_create(type->type_id, -1, InvalidOid)->form <= FORM_FLOAT &&
					   (key->descending || clause->sortop == type->lt_opr)
				   ? (Expr *) expr
				   : NULL;
	}
	return NULL;
}

static List *
translate(const Pushdown *pushdown, List *exprs, RelOptInfo *table)
{
	return exprs_for_member(pushdown->root, exprs, table, pushdown->input);
}

/* NULL if the table's scan cannot drop rows. */
static Path *
make_first_rows_scan(const Pushdown *pushdown, RelOptInfo *table, PathTarget *target)
{
	PlannerInfo *root = pushdown->root;
	const Estimate *estimate = estimate_of(table);
	PathTarget *keys = create_empty_pathtarget();
	SortKey key = {0};
	Var *column = linitial(translate(pushdown, list_make1(find_order(root, &key)), table));
	Node *quals = (Node *) extract_actual_clauses(table->baserestrictinfo, false);
	double groups;
	Cost pass;

	keys->exprs = translate(
		pushdown, get_sortgrouplist_exprs(root->parse->distinctClause, root->processed_tlist),
		table);
	if (!can_aggregate_in_scan(table, keys) || !IsA(column, Var) || column->varattno <= 0 ||
		contain_volatile_functions(quals) || contain_subplans(quals))
		return NULL;
	groups = count_groups(root, table, keys);
	if (groups > BATCH_ROWS && groups * list_length(keys->exprs) * GROUP_BYTES > work_mem * 1024.0)
		return NULL;

	key.column = column->varattno - 1;
	pass = cost_opening(table, 1) + estimate->scanned * estimate->filter_cost +
		   cost_reading(table, estimate->scanned, estimate->rows) +
		   estimate->rows * cost_accumulating(list_length(keys->exprs), 1, groups);
	return with_hot_rows(root,
						 (Path *) make_scan_path(root, table, target, groups, pass,
												 2 * pass + cost_returning(table, groups), NIL,
												 NULL, first_rows_private(key, keys->exprs)));
}

void
add_first_rows_path(const Pushdown *pushdown)
{
	PlannerInfo *root = pushdown->root;
	PathTarget *whole = pushdown->input->cheapest_total_path->pathtarget;
	List *scans = NIL;
	bool is_helped = false;
	Path *path = NULL;
	ListCell *cell;

	if (find_order(root, &(SortKey){0}) == NULL || root->parse->hasTargetSRFs ||
		root->distinct_pathkeys == NIL || contain_volatile_functions((Node *) whole->exprs) ||
		!pathkeys_contained_in(root->distinct_pathkeys, root->sort_pathkeys) ||
		!bms_is_empty(pushdown->input->lateral_relids))
		return;
	foreach(cell, pushdown->tables)
	{
		RelOptInfo *table = lfirst(cell);
		PathTarget *target = copy_pathtarget(whole);

		target->exprs = translate(pushdown, target->exprs, table);
		path = make_first_rows_scan(pushdown, table, target);
		is_helped |= path != NULL;
		if (path == NULL)
			path = (Path *) create_projection_path(root, table, table->cheapest_total_path, target);
		path->parallel_safe = path->parallel_safe && is_parallel_safe(root, (Node *) target->exprs);
		scans = lappend(scans, path);
	}
	if (!is_helped)
		return;

	if (linitial(pushdown->tables) != pushdown->input)
		path =
			(Path *) create_append_path(root, pushdown->input, scans, NIL, NIL, NULL, 0, false, -1);
	path->pathtarget = whole;
	path = (Path *) create_sort_path(root, pushdown->output, path, root->sort_pathkeys, -1);
	add_path(pushdown->output,
			 (Path *) create_upper_unique_path(
				 root, pushdown->output, path, list_length(root->distinct_pathkeys),
				 Min(path->rows, ((Path *) linitial(pushdown->output->pathlist))->rows)));
}
