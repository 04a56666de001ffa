/*
 * paths.c
 *	  The ways to scan a zoned table: whole, in parallel, in order, or once per outer row.
 */
#include "postgres.h"

#include "compat.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"

#include "plan/cost.h"
#include "plan/paths.h"
#include "plan/plan.h"
#include "plan/recognize.h"
#include "plan/selectivity.h"
#include "scan/zone_queue.h"
#include "settings.h"

/* Taken for a LIMIT whose value is not known yet. */
#define ASSUMED_LIMIT 100

/* Zones overlap, so an ordered scan reads this many times the rows that sorted ones would take. */
#define ORDERED_OVERREAD 4

static Cost
cost_scan(const RelOptInfo *rel, Cost filter_cost, double scanned, double rows)
{
	return scanned * filter_cost + cost_reading(rel, scanned, rows) + cost_returning(rel, rows) +
		   rows * rel->reltarget->cost.per_tuple;
}

static Path *
make_plain_path(PlannerInfo *root, RelOptInfo *rel)
{
	const Estimate *estimate = estimate_of(rel);
	Cost startup = cost_opening(rel) + rel->baserestrictcost.startup;

	return (Path *) make_scan_path(
		root, rel, NULL, rel->rows, startup,
		startup + cost_scan(rel, estimate->filter_cost, estimate->scanned, rel->rows), NIL,
		rel->lateral_relids, NIL);
}

static bool
find_sort_key(RelOptInfo *rel, PathKey *pathkey, SortKey *key)
{
	Subject subject = {rel->relid, estimate_of(rel)->table->schema};
	ListCell *cell;

	foreach(cell, rel->reltarget->exprs)
	{
		key->column = plain_column(&subject, lfirst(cell));
		if (key->column != NO_COLUMN &&
			find_ec_member_matching_expr(pathkey->pk_eclass, lfirst(cell), rel->relids) != NULL)
			return sort_key_from(pathkey, subject.schema->columns[key->column].type->oid, key);
	}
	return false;
}

/* Zero if nothing suggests that only the first rows are wanted. */
static double
rows_wanted(const PlannerInfo *root)
{
	const Query *query = root->parse;

	if (root->limit_tuples > 0)
		return root->limit_tuples;
	if (query->groupClause || query->distinctClause || query->hasAggs || query->hasWindowFuncs)
		return 0;
	if (root->tuple_fraction >= 1)
		return root->tuple_fraction;
	return query->limitCount != NULL && root->tuple_fraction > 0 ? ASSUMED_LIMIT : 0;
}

/* The query's own LIMIT and OFFSET if the scan can evaluate them too, or else our guess. */
static List *
limits_for(PlannerInfo *root, const RelOptInfo *rel, double wanted)
{
	const Query *query = root->parse;
	List *limits = list_make1(query->limitCount);

	if (query->limitOffset != NULL)
		limits = lappend(limits, query->limitOffset);
	if (query->limitCount != NULL && !contain_subplans((Node *) limits) &&
		!contain_volatile_functions((Node *) limits) &&
		(!rel->consider_parallel || is_parallel_safe(root, (Node *) limits)))
		return limits;
	return list_make1(makeConst(INT8OID, -1, InvalidOid, sizeof(int64),
								Int64GetDatum((int64) Min(wanted, (double) MAX_ROWS)), false,
								true));
}

static void
add_ordered_path(PlannerInfo *root, RelOptInfo *rel, const Path *plain)
{
	const Estimate *estimate = estimate_of(rel);
	List *pathkeys = root->query_pathkeys;
	SortKey *keys = palloc(list_length(pathkeys) * sizeof(SortKey));
	int nkeys = 0;
	double wanted = rows_wanted(root);
	double first = Min(wanted, rel->rows);
	Statistic *bound;
	double visited;
	Cost startup;
	Cost sort;

	if (wanted == 0 || estimate->file == NULL || estimate->has_system_columns)
		return;

	/* An Incremental Sort can see to the keys from the first that is no column. */
	while (nkeys < list_length(pathkeys) &&
		   find_sort_key(rel, list_nth(pathkeys, nkeys), &keys[nkeys]))
		nkeys++;
	bound = nkeys > 0 ? find_leading_bound(estimate->file, &keys[0]) : NULL;
	if (bound == NULL)
		return;

	visited = first / rel->rows * estimate->scanned +
			  (double) estimate->file->footer->rows / (double) bound->map->zones.count;
	visited = Min(visited * ORDERED_OVERREAD, estimate->scanned);
	startup = plain->startup_cost + visited * (estimate->filter_cost + nkeys * VECTOR_COST) +
			  cost_reading(rel, visited, first) + first * log2(first + 1) * cpu_operator_cost;

	/* Going on to the last row costs more than a plain sort would have. */
	sort = plain->total_cost + 2 * cpu_operator_cost * rel->rows * log2(rel->rows + 1);
	add_path(rel, (Path *) make_scan_path(
					  root, rel, NULL, rel->rows, startup, startup + sort,
					  list_copy_head(pathkeys, nkeys), rel->lateral_relids,
					  path_private(false, keys, nkeys, limits_for(root, rel, wanted))));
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
		EquivalenceClass *class = list_nth(root->eq_classes, i);

		foreach(cell, class->ec_members)
		{
			EquivalenceMember *member = lfirst(cell);

			if (!class->ec_has_const && !member->em_is_child &&
				!bms_overlap(member->em_relids, own))
				sets = add_outer_set(sets, rel, member->em_relids);
		}
	}
	return sets;
}

static void
add_parameterized_path(PlannerInfo *root, RelOptInfo *rel, Relids outer, const Path *plain)
{
	const Estimate *estimate = estimate_of(rel);
	ParamPathInfo *info = get_baserel_parampathinfo(root, rel, outer);
	MemoryContext caller = MemoryContextSwitchTo(estimate->table->memory);
	Conditions *conditions = planner_conditions(root, rel, info->ppi_clauses);
	double share =
		estimate->file && zoned_enable_pruning ? share_read(estimate->file, conditions) : 1;
	double scanned = Max(Min(estimate->scanned, share * estimate->live_rows), info->ppi_rows);
	Cost filter_cost = estimate->filter_cost + cost_filter(root, rel, conditions);
	Cost run = cost_scan(rel, filter_cost, scanned, info->ppi_rows);

	/* Where no map helps, a wrong guess at the outer rows would cost whole scans: do not tempt. */
	if (share > 0.5)
		run += plain->total_cost - plain->startup_cost;

	/* Not by add_path(): if one partition lost this path, its parent would have none. */
	MemoryContextSwitchTo(caller);
	rel->pathlist =
		lappend(rel->pathlist, make_scan_path(root, rel, NULL, info->ppi_rows, plain->startup_cost,
											  plain->startup_cost + run, NIL, outer, NIL));
}

void
paths_create(PlannerInfo *root, RelOptInfo *rel, Oid table)
{
	Path *path = make_plain_path(root, rel);
	Path plain = *path; /* add_path() may free the original */
	int workers = workers_for(rel);
	ListCell *cell;

	add_path(rel, path);
	add_ordered_path(root, rel, &plain);
	foreach(cell, outer_sets(root, rel))
		add_parameterized_path(root, rel, lfirst(cell), &plain);

	if (workers > 0)
	{
		path = make_plain_path(root, rel);
		share_among_workers(path, workers);
		add_partial_path(rel, path);
	}
	estimate_release(estimate_of(rel));
}
