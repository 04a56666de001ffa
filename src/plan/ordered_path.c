/*
 * ordered_path.c
 *	  The path that returns a zoned table's rows in the order that the query wants.
 *
 * For ORDER BY with a LIMIT, the scan can read the most promising zones first, and skip those whose
 * bounds show that they cannot be among the first rows.  It works in rounds, each of which finds
 * some more rows.
 *
 * Its startup cost is that of the scan's first round (see scan/ordered.c), which depends
 * on how many zones the key's bounds will spare it.  Going on to the last row costs what a
 * plain scan and a sort would, and the planner interpolates between the two.
 */
#include "postgres.h"

#include "compat.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"

#include "expr/condition.h"
#include "plan/cost.h"
#include "plan/hot_rows.h"
#include "plan/ordered_path.h"
#include "plan/plan.h"
#include "scan/ordered.h"
#include "scan/zone_queue.h"
#include "settings.h"

/* Taken for a LIMIT whose value is not known yet. */
#define ASSUMED_LIMIT 100

static bool
find_sort_key(RelOptInfo *rel, PathKey *pathkey, SortKey *key)
{
	Scope scope = {rel->relid, estimate_of(rel)->table->schema};
	ListCell *cell;

	foreach(cell, rel->reltarget->exprs)
	{
		key->column = plain_column(&scope, lfirst(cell));
		if (key->column != NO_COLUMN &&
			find_ec_member_matching_expr(pathkey->pk_eclass, lfirst(cell), rel->relids) != NULL)
			return sort_key_from(pathkey, scope.schema->columns[key->column].type->oid, key);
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

static Node *
make_count(double rows)
{
	return (Node *) makeConst(INT8OID, -1, InvalidOid, sizeof(int64),
							  Int64GetDatum((int64) Min(rows, (double) MAX_ROWS)), false, true);
}

/* The query's own LIMIT and OFFSET if the scan can safely evaluate them too, or else our guess. */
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
	return list_make1(make_count(wanted));
}

/*
 * Will the plan above stop at the limit, with no join, row lock or later key to make it ask for
 * more?
 */
static bool
stops_at_limit(const PlannerInfo *root, int nkeys)
{
	return root->parse->limitCount != NULL && root->parse->limitOption != LIMIT_OPTION_WITH_TIES &&
		   root->rowMarks == NIL && bms_membership(root->all_baserels) == BMS_SINGLETON &&
		   nkeys == list_length(root->query_pathkeys);
}

/* The most rows that the plan above can fetch, or NULL.  "limits" are from limits_for(). */
static Node *
most_rows_fetched(const PlannerInfo *root, List *limits, int nkeys)
{
	const Query *query = root->parse;

	/*
	 * The planner leaves limit_tuples unset if a step below the limit changes the number of rows.
	 */
	if (!stops_at_limit(root, nkeys) || linitial(limits) != query->limitCount ||
		root->limit_tuples <= 0)
		return NULL;
	if (query->limitOffset == NULL)
		return copyObject(query->limitCount);
	return IsA(query->limitCount, Const) && IsA(query->limitOffset, Const) &&
				   root->limit_tuples < MAX_ROWS
			   ? make_count(root->limit_tuples)
			   : NULL;
}

/*
 * The rows that a round goes through, to find so many that pass.  In a sorted column the
 * rows up to those lie together.  In a scattered one, each may lie in a zone of its own.
 */
static double
rows_visited(const RelOptInfo *rel, Statistic *bound, const SortKey *key, double needed)
{
	const Estimate *estimate = estimate_of(rel);
	double zone_rows = (double) estimate->file->footer->rows / (double) bound->map->zones.count;
	double overlap = bounds_overlap(bound, order_create(bound->column_type, key->collation));
	double leading_rows = needed / estimate->rows * estimate->scanned;
	double zones = 1 + Min(leading_rows, overlap * estimate->scanned / zone_rows);

	return Min(leading_rows + zones * zone_rows, estimate->scanned);
}

/* Takes a path with the costs of a plain scan.  Returns false if its first key has no bounds. */
static bool
cost_rounds(PlannerInfo *root, Path *path, const SortKey *keys, double wanted)
{
	const RelOptInfo *rel = path->parent;
	const Estimate *estimate = estimate_of(rel);
	Statistic *bound = find_leading_bound(estimate->file, &keys[0]);
	double ties = 0;
	double visited;
	Cost startup;
	Cost sorting;

	if (bound == NULL)
		return false;

	/* With a second key, all rows that share the first key's value must be looked at. */
	if (list_length(root->query_pathkeys) > 1)
		ties = estimate->rows / Max(estimate->columns[keys[0].column].distinct, 1);
	visited = rows_visited(rel, bound, &keys[0], wanted + ties);
	startup =
		path->startup_cost - cost_spared_maps(rel, visited / Max(estimate->scanned, 1)) +
		visited * estimate->filter_cost +
		cost_ranking(rel, keys[0].column, visited,
					 clamp_row_est(estimate->rows * visited / Max(estimate->scanned, 1)), wanted);
	sorting = path->total_cost + 2 * cpu_operator_cost * estimate->rows * log2(estimate->rows + 1);

	/*
	 * If the first round reads most of the table, so will a second, and after that the scan sorts
	 * all rows.  The real cost thus jumps early, but the planner assumes that it rises linearly.
	 * We make the line steep enough to reach the cost of the sort by the end of the second round.
	 * The first rounds of many partitions find many times the limit, so a second is less likely.
	 */
	if (visited > estimate->scanned / 2 && !stops_at_limit(root, list_length(path->pathkeys)))
	{
		startup += startup / estimate->partitions;
		sorting /= SHARE_OF_ROWS_SEEN;
	}

	path->startup_cost = startup;
	path->total_cost = startup + sorting;
	return true;
}

/* Of the system columns, it can give an archived row's ctid, which is what a row lock needs. */
static bool
can_give_columns(RelOptInfo *rel)
{
	const Estimate *estimate = estimate_of(rel);
	int first = bms_next_member(estimate->attributes,
								TableOidAttributeNumber - FirstLowInvalidHeapAttributeNumber);

	return !estimate->has_system_columns ||
		   (estimate->hot != NULL &&
			first + FirstLowInvalidHeapAttributeNumber == SelfItemPointerAttributeNumber &&
			!has_system_columns((Node *) extract_actual_clauses(rel->baserestrictinfo, false),
								rel->relid));
}

void
add_ordered_path(PlannerInfo *root, RelOptInfo *rel, const Path *plain)
{
	const Estimate *estimate = estimate_of(rel);
	List *pathkeys = root->query_pathkeys;
	SortKey *keys = palloc(list_length(pathkeys) * sizeof(SortKey));
	int nkeys = 0;
	double wanted = rows_wanted(root);
	List *limits;
	Path *path;

	if (!zoned_enable_ordered_scan || wanted == 0 || !can_give_columns(rel) ||
		(estimate->file == NULL && estimate->hot == NULL))
		return;

	/* The path that sorts hot rows can have no parameters. */
	if (estimate->hot != NULL && !bms_is_empty(rel->lateral_relids))
		return;

	/* A later round may test a row again. */
	if (contain_volatile_functions((Node *) estimate->table->quals->exprs))
		return;

	/* The path claims only these keys.  An Incremental Sort can see to the others. */
	while (nkeys < list_length(pathkeys) &&
		   find_sort_key(rel, list_nth(pathkeys, nkeys), &keys[nkeys]))
		nkeys++;
	if (nkeys == 0)
		return;

	limits = limits_for(root, rel, wanted);

	/* An archive without files has nothing to sort, and its hot rows may have an index. */
	path = (Path *) make_scan_path(root, rel, NULL, estimate->rows, plain->startup_cost,
								   plain->total_cost, list_copy_head(pathkeys, nkeys),
								   rel->lateral_relids, path_private(false, keys, nkeys, limits));
	if (estimate->file == NULL || cost_rounds(root, path, keys, wanted))
		add_path(rel, with_ordered_hot_rows(root, path, most_rows_fetched(root, limits, nkeys)));
}
