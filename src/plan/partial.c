/*
 * partial.c
 *	  One zoned relation's partial aggregation: can it be done, and at what cost?
 *
 * A scan can group and aggregate its own vectors, which is far cheaper than making a tuple of each
 * row for an Agg node.  It returns partial states, which a Finalize Aggregate above it combines.
 * pushdown.c builds that plan, and this file makes the path for each table in it.
 *
 * The path's parent is the base relation, though it returns groups.  So it gets
 * the relation's quals in their proper order, and an Append above it can still
 * prune partitions at run time.
 */
#include "postgres.h"

#include "compat.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"

#include "aggregate/kind.h"
#include "expr/condition.h"
#include "expr/functions.h"
#include "plan/cost.h"
#include "plan/partial.h"
#include "plan/plan.h"

/* What a group takes of work_mem for each of its outputs, with room to grow. */
#define GROUP_BYTES 64

/* A key itself, or an aggregate's argument, which count(*) lacks. */
static Node *
input_of(Node *output)
{
	List *arguments;

	if (!IsA(output, Aggref))
		return output;
	arguments = ((Aggref *) output)->args;
	return arguments ? (Node *) linitial_node(TargetEntry, arguments)->expr : NULL;
}

/* A computed value needs a native form: converting each to text and back would be too slow. */
static bool
is_computable(Node *expr)
{
	return (IsA(expr, Var) && ((Var *) expr)->varattno > 0) ||
		   is_native(value_type_create(exprType(expr), -1, InvalidOid));
}

bool
can_aggregate_in_scan(RelOptInfo *rel, PathTarget *target)
{
	Node *exprs = (Node *) target->exprs;
	ListCell *cell;

	if (estimate_of(rel) == NULL || estimate_of(rel)->has_system_columns ||
		!bms_is_empty(rel->lateral_relids) || contain_volatile_functions(exprs) ||
		contain_subplans(exprs))
		return false;

	foreach(cell, target->exprs)
	{
		Node *input = input_of(lfirst(cell));

		if ((IsA(lfirst(cell), Aggref) && !aggregate_has_partial_kind(lfirst(cell))) ||
			(input != NULL && !is_computable(input)))
			return false;
	}
	return true;
}

/* Could this output be computed from statistics?  We do not check that the files have them. */
static bool
can_use_statistics(RelOptInfo *rel, Aggref *aggref)
{
	return IsA(aggref, Aggref) && aggref->aggfilter == NULL && list_length(aggref->args) <= 1 &&
		   kind_uses_statistics(aggregate_kind(aggref)) &&
		   (aggref->args == NIL ||
			plain_column(&(Scope){rel->relid}, input_of((Node *) aggref)) != NO_COLUMN);
}

Path *
make_aggregating_path(PlannerInfo *root, RelOptInfo *rel, PathTarget *target, double groups,
					  int workers)
{
	const Estimate *estimate = estimate_of(rel);
	int outputs = list_length(target->exprs);
	double answered = estimate->certain;
	Cost startup = cost_opening(rel, 1);
	Cost per_row = 0;
	int aggregates = 0;
	double emitted = groups;
	double scanned;
	double rows;
	ListCell *cell;
	Path *path;

	Assert(estimate != NULL && workers >= 0);
	foreach(cell, target->exprs)
	{
		QualCost cost;

		cost_qual_eval_node(&cost, input_of(lfirst(cell)), root);
		per_row += cost.per_tuple / 2;
		aggregates += IsA(lfirst(cell), Aggref);
		if (!can_use_statistics(rel, lfirst(cell)))
			answered = 0;
	}
	per_row += cost_accumulating(outputs - aggregates, aggregates, groups);
	scanned = Max(estimate->scanned - answered, 0);
	rows = Max(estimate->rows - answered, 0);

	/* When work_mem is full the scan emits its groups and starts afresh, so some repeat. */
	if (groups * outputs * GROUP_BYTES > (double) work_mem * 1024)
		emitted += (estimate->rows - groups) *
				   (1 - (double) work_mem * 1024 / (groups * outputs * GROUP_BYTES));

	path = (Path *) make_scan_path(root, rel, target, emitted, startup,
								   startup + scanned * estimate->filter_cost +
									   cost_reading(rel, scanned, rows) + rows * per_row,
								   NIL, NULL, path_private(true, NULL, 0, NIL));
	path->parallel_safe = path->parallel_safe && is_parallel_safe(root, (Node *) target->exprs);
	if (workers > 0)
	{
		share_among_workers(path, workers);
		path->rows = Max(path->rows, Min(groups, estimate->rows / (workers + 1)));
	}
	path->startup_cost = path->total_cost;
	path->total_cost += path->rows * cpu_tuple_cost;
	return path;
}

bool
sort_aggregating_path(Path *path, List *pathkeys, double groups)
{
	List *outputs = path->pathtarget->exprs;
	const ValueType *type = value_type_create(exprType(linitial(outputs)), -1, InvalidOid);
	SortKey key = {0};

	/* We sort only by a lone key.  Keys precede aggregates, so check the second output. */
	if (list_length(pathkeys) != 1 || path->rows > groups ||
		(list_length(outputs) > 1 && !IsA(lsecond(outputs), Aggref)) ||
		(type->form != FORM_INT && type->form != FORM_FLOAT) ||
		!sort_key_from(linitial(pathkeys), type->oid, &key))
		return false;
	path->pathkeys = pathkeys;
	castNode(ForeignPath, path)->fdw_private = path_private(true, &key, 1, NIL);
	return true;
}
