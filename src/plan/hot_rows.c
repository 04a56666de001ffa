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
	ForeignPath of_files = {.path = path->path, .fdw_private = path->custom_private};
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

Path *
with_hot_path(Path *scan, Path *hot)
{
	static const CustomPathMethods methods = {"Zoned Scan", make_plan};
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
	custom->flags = CUSTOMPATH_SUPPORT_PROJECTION;
	custom->custom_paths = list_make1(hot);
	custom->custom_private = castNode(ForeignPath, scan)->fdw_private;
	custom->methods = &methods;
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

/* An ordered scan is planned only if its first rows are wanted. */
static Path *
sort_hot_path(PlannerInfo *root, RelOptInfo *hot, const Path *scan, Path *unsorted)
{
	double fraction = Min(Max(root->limit_tuples, 1) / hot->rows, 1);
	Path *sorted = (Path *) create_sort_path(root, hot, unsorted, scan->pathkeys, -1);
	Path *by_index = get_cheapest_fractional_path_for_pathkeys(hot->pathlist, scan->pathkeys,
															   PATH_REQ_OUTER(scan), fraction);

	return by_index != NULL && bms_equal(PATH_REQ_OUTER(by_index), PATH_REQ_OUTER(scan)) &&
				   compare_fractional_path_costs(by_index, sorted, fraction) <= 0
			   ? by_index
			   : sorted;
}

Path *
with_hot_rows(PlannerInfo *root, Path *scan)
{
	RelOptInfo *hot = estimate_of(scan->parent)->hot;
	Path *path;

	if (hot == NULL)
		return scan;
	path = choose_hot_path(root, hot, scan);
	if (scan->pathkeys != NIL)
		path = sort_hot_path(root, hot, scan, path);
	if (scan->parallel_aware && hot->partial_pathlist != NIL &&
		(!path->parallel_safe ||
		 compare_path_costs(linitial(hot->partial_pathlist), path, TOTAL_COST) < 0))
		path = linitial(hot->partial_pathlist);
	return with_hot_path(scan, path);
}
