/*
 * hot_rows.c
 *	  Paths and plans that return a table's hot rows along with its archived ones.
 *
 * We plan the scan of an archive just as that of a foreign table, and then make it a Zoned Scan
 * node.  Its child is one of PostgreSQL's own paths for the hot rows:
 *
 *   Zoned Scan -> an index scan, a bitmap scan or a sequential scan of the heap
 *
 * Each applies all of the table's quals to its own rows.  The child returns plain columns, from
 * which the node computes its outputs.  Under an ordered scan the child is sorted too, and under
 * one that aggregates it is a partial aggregation.  Every plan has both parts, even if one is empty
 * now, since a plan outlives the moving of rows.
 */
#include "postgres.h"

#include "compat.h"

#include "optimizer/cost.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"

#include "plan/estimate.h"
#include "plan/hot_rows.h"
#include "plan/plan.h"

static const CustomScanMethods *scan_methods;

void
hot_rows_init(const CustomScanMethods *methods)
{
	scan_methods = methods;
}

static Plan *
make_plan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *tlist, List *clauses,
		  List *children)
{
	ForeignPath of_files = {.path = path->path,
							.fdw_private =
								linitial_node(ForeignPath, path->custom_private)->fdw_private};
	ForeignScan *scan = plan_create(root, rel, InvalidOid, &of_files, tlist, clauses, NULL);
	const Path *hot = linitial(path->custom_paths);
	CustomScan *node = makeNode(CustomScan);
	List *outputs = NIL;
	ListCell *cell;

	foreach(cell, hot->pathtarget->exprs)
		outputs =
			lappend_int(outputs, scan->fdw_scan_tlist != NIL ? foreach_current_index(cell) + 1
															 : lfirst_node(Var, cell)->varattno);
	node->scan.plan.targetlist = scan->scan.plan.targetlist;
	node->scan.plan.qual = scan->scan.plan.qual;
	node->scan.scanrelid = rel->relid;
	node->flags = path->flags;
	node->custom_plans = children;
	node->custom_exprs = scan->fdw_exprs;
	node->custom_scan_tlist = scan->fdw_scan_tlist;
	node->custom_private =
		list_make3(scan->fdw_private, outputs, makeBoolean(hot->parallel_workers > 0));
	node->methods = scan_methods;
	return &node->scan.plan;
}

static const CustomPathMethods path_methods = {"Zoned Scan", make_plan};

Path *
split_hot_path(Path *path, Path **hot)
{
	const CustomPath *custom = (CustomPath *) path;
	bool has_both = IsA(path, CustomPath) && custom->methods == &path_methods;

	*hot = has_both ? linitial(custom->custom_paths) : NULL;
	return has_both ? linitial(custom->custom_private) : IsA(path, ForeignPath) ? path : NULL;
}

Path *
with_hot_path(Path *scan, Path *hot)
{
	double hot_rows = hot->rows * estimate_of(scan->parent)->hot_share;
	CustomPath *custom = makeNode(CustomPath);
	Path *path = &custom->path;

	*path = *scan;
	path->type = T_CustomPath;
	path->pathtype = T_CustomScan;
	path->parallel_safe = scan->parallel_safe && hot->parallel_safe;
	if (!path->parallel_safe && path->parallel_aware)
		return NULL;

	/*
	 * Neither estimate is ever below one row.  With parameters, the scan's is for the whole table.
	 */
	path->rows =
		scan->param_info != NULL ? Max(scan->rows, hot_rows) : scan->rows + Max(hot_rows - 1, 0);
	path->startup_cost += hot->startup_cost;
	path->total_cost += hot->total_cost;
	copy_disabled_nodes(path, hot);
	custom->flags = CUSTOMPATH_SUPPORT_PROJECTION | CUSTOMPATH_SUPPORT_BACKWARD_SCAN;
	custom->custom_paths = list_make1(hot);
	custom->custom_private = list_make1(scan);
	custom->methods = &path_methods;
	return path;
}

/* The cheapest that applies the same join clauses as the scan. */
static Path *
choose_hot_path(PlannerInfo *root, const RelOptInfo *hot, const Path *scan)
{
	Path *best = NULL;
	ListCell *cell;

	foreach(cell, hot->pathlist)
	{
		Path *path = lfirst(cell);

		if (!bms_equal(PATH_REQ_OUTER(path), PATH_REQ_OUTER(scan)))
			path = reparameterize_path(root, path, PATH_REQ_OUTER(scan), 1);
		if (path != NULL && (best == NULL || compare_path_costs(path, best, TOTAL_COST) < 0))
			best = path;
	}
	return best;
}

/* A Limit node tells the Sort below it to keep only the best rows.  Ours cannot pass that on. */
static Path *
sort_hot_rows(PlannerInfo *root, RelOptInfo *hot, const Path *scan, Node *limit)
{
	Path *path = (Path *) create_sort_path(root, hot, choose_hot_path(root, hot, scan),
										   scan->pathkeys, limit != NULL ? root->limit_tuples : -1);

	return limit != NULL
			   ? (Path *) create_limit_path(root, hot, path, NULL, limit, LIMIT_OPTION_COUNT, 0, 0)
			   : path;
}

Path *
with_ordered_hot_rows(PlannerInfo *root, Path *scan, Node *limit)
{
	RelOptInfo *hot = estimate_of(scan->parent)->hot;
	double fraction;
	Path *sorted;
	Path *by_index;

	if (hot == NULL)
		return scan;
	fraction = Min(Max(root->limit_tuples, 1) / hot->rows, 1);
	sorted = sort_hot_rows(root, hot, scan, limit);
	by_index =
		get_cheapest_fractional_path_for_pathkeys(hot->pathlist, scan->pathkeys, NULL, fraction);
	if (by_index != NULL && compare_fractional_path_costs(by_index, sorted, fraction) <= 0)
		sorted = by_index;
	return with_hot_path(scan, sorted);
}

Path *
with_hot_rows(PlannerInfo *root, Path *scan)
{
	RelOptInfo *hot = estimate_of(scan->parent)->hot;
	Path *path;

	if (hot == NULL)
		return scan;
	path = choose_hot_path(root, hot, scan);
	if (scan->parallel_aware && hot->partial_pathlist != NIL &&
		(!path->parallel_safe ||
		 compare_path_costs(linitial(hot->partial_pathlist), path, TOTAL_COST) < 0))
		path = linitial(hot->partial_pathlist);
	return with_hot_path(scan, path);
}
