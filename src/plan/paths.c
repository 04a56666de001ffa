/*
 * paths.c
 *	  The ways to scan a zoned table: whole, in parallel, in order, or once per outer row.
 *
 * The planner calls estimate.c to size the table, this file to list its paths, and plan.c to turn
 * the chosen path into a plan node.  The costs come from cost.c.  Paths that aggregate are added
 * later, by pushdown.c.
 *
 * Maps can prune by a join key much as an index can look one up.  So we offer a parameterized path
 * for each set of relations that this one is joined to.
 */
#include "postgres.h"

#include "compat.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"

#include "catalog/path_binding.h"
#include "plan/cost.h"
#include "plan/hot_rows.h"
#include "plan/interpolate.h"
#include "plan/ordered_path.h"
#include "plan/paths.h"
#include "plan/selectivity.h"
#include "settings.h"

/* How often a correlated sub-select is taken to run. */
#define SUBQUERY_LOOPS 10

static Cost
cost_scan(const RelOptInfo *rel, Cost filter_cost, double scanned, double rows)
{
	return scanned * filter_cost + cost_reading(rel, scanned, rows) + cost_returning(rel, rows);
}

/* A scan whose quals refer to an outer query is rescanned for each of that query's rows. */
static double
assumed_loops(PlannerInfo *root, const RelOptInfo *rel)
{
	Expr *quals = (Expr *) estimate_of(rel)->table->quals->exprs;

	return root->parent_root != NULL && !bms_is_empty(pull_paramids(quals)) ? SUBQUERY_LOOPS : 1;
}

/*
 * A scan filters a batch before it returns the first row.  That decides whether EXISTS is better
 * run for each outer row, or hashed.
 */
static Path *
make_plain_path(PlannerInfo *root, RelOptInfo *rel)
{
	const Estimate *estimate = estimate_of(rel);
	Cost opening = cost_opening(rel, assumed_loops(root, rel)) + rel->baserestrictcost.startup;
	Cost first_batch = Min(estimate->scanned, BATCH_ROWS) * estimate->filter_cost;

	return (Path *) make_scan_path(
		root, rel, NULL, estimate->rows, opening + first_batch,
		opening + cost_scan(rel, estimate->filter_cost, estimate->scanned, estimate->rows), NIL,
		rel->lateral_relids, NIL);
}

static List *
add_outer_set(List *sets, RelOptInfo *rel, Relids relids)
{
	ListCell *cell;

	relids = bms_del_member(bms_union(relids, rel->lateral_relids), (int) rel->relid);
	if (bms_equal(relids, rel->lateral_relids) || bms_is_empty(relids) ||
		bms_overlap(relids, rel->lateral_referencers))
		return sets;
	foreach(cell, sets)
		if (bms_equal(lfirst(cell), relids))
			return sets;
	return lappend(sets, relids);
}

/* Each set of relations that some join clause of this one needs. */
static List *
outer_sets(PlannerInfo *root, RelOptInfo *rel)
{
	Relids own = IS_OTHER_REL(rel) ? rel->top_parent_relids : rel->relids;
	List *sets = NIL;
	ListCell *cell;

	foreach(cell, rel->joininfo)
		if (join_clause_is_movable_to(lfirst(cell), rel))
			sets = add_outer_set(sets, rel, lfirst_node(RestrictInfo, cell)->clause_relids);

	for (int i = -1; rel->has_eclass_joins && (i = bms_next_member(rel->eclass_indexes, i)) >= 0;)
	{
		EquivalenceClass *eclass = list_nth(root->eq_classes, i);

		foreach(cell, eclass->ec_members)
		{
			EquivalenceMember *member = lfirst(cell);

			if (!eclass->ec_has_const && !member->em_is_child &&
				!bms_overlap(member->em_relids, own))
				sets = add_outer_set(sets, rel, member->em_relids);
		}
	}
	return sets;
}

/* How often a parameterized scan runs: as for an index, the rows of the smallest outer table. */
static double
count_loops(PlannerInfo *root, Relids outer)
{
	double loops = 0;

	for (int i = -1; (i = bms_next_member(outer, i)) >= 0;)
	{
		const RelOptInfo *rel = i < root->simple_rel_array_size ? root->simple_rel_array[i] : NULL;

		if (rel != NULL && rel->rows > 0 && (loops == 0 || rel->rows < loops))
			loops = rel->rows;
	}
	return Max(loops, 1);
}

static void
add_parameterized_path(PlannerInfo *root, RelOptInfo *rel, Relids outer)
{
	const Estimate *estimate = estimate_of(rel);
	ParamPathInfo *info = get_baserel_parampathinfo(root, rel, outer);
	MemoryContext caller = MemoryContextSwitchTo(estimate->table->memory);
	Quals *quals = planner_quals(root, rel, info->ppi_clauses);
	Cost filter_cost = estimate->filter_cost + cost_filter(root, rel, quals);
	Cost startup = cost_opening(rel, count_loops(root, outer)) + rel->baserestrictcost.startup;
	double share = 1;
	double rows = info->ppi_rows;
	double scanned;
	Cost run;

	/* PostgreSQL expects each partition to have rows for each key, though few may have any. */
	if (estimate->file != NULL && zoned_enable_pruning)
	{
		bind_paths(estimate->table->schema, estimate->file->footer, estimate->file->bindings);
		share = share_read(estimate->file, quals, estimate->all_files);
		rows *= fraction(share, share_read(estimate->file, quals, estimate->files));
	}
	scanned = Max(Min(estimate->scanned, share * estimate->live_rows), rows);
	run = cost_scan(rel, filter_cost, scanned, rows);

	MemoryContextSwitchTo(caller);

	/* add_path() might discard this path, which a parent needs from every one of its partitions. */
	rel->pathlist = lappend(
		rel->pathlist,
		with_hot_rows(root, (Path *) make_scan_path(root, rel, NULL, clamp_row_est(rows), startup,
													startup + run, NIL, outer, NIL)));
}

static void
add_paths_that_use_maps(PlannerInfo *root, RelOptInfo *rel)
{
	ListCell *cell;

	estimate_reopen_file(estimate_of(rel));
	add_ordered_path(root, rel, make_plain_path(root, rel));
	foreach(cell, outer_sets(root, rel))
		add_parameterized_path(root, rel, lfirst(cell));
}

void
paths_create(PlannerInfo *root, RelOptInfo *rel, Oid table)
{
	Estimate *estimate = estimate_of(rel);
	int workers = workers_for(rel);

	estimate->filter_cost = cost_filter(root, rel, estimate->table->quals);
	add_path(rel, with_hot_rows(root, make_plain_path(root, rel)));
	if (!estimate->is_unreadable)
		estimate_try(root, rel, add_paths_that_use_maps);

	/* It then reads no file. */
	if (estimate->is_unreadable)
		add_paths_that_use_maps(root, rel);

	if (workers > 0)
	{
		Path *path = make_plain_path(root, rel);

		share_among_workers(path, workers);
		path = with_hot_rows(root, path);
		if (path != NULL)
			add_partial_path(rel, path);
	}
	estimate_release(estimate);
}
