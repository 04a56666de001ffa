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
#include "utils/builtins.h"
#include "utils/datetime.h"
#include "utils/fmgroids.h"
#include "utils/selfuncs.h"
#include "utils/typcache.h"

#include "aggregate/kind.h"
#include "expr/condition.h"
#include "expr/functions.h"
#include "plan/cost.h"
#include "plan/partial.h"
#include "plan/plan.h"

/* What a group takes of work_mem for each of its outputs, with room to grow. */
#define GROUP_BYTES 64

/*
 * PostgreSQL assumes that an expression has as many distinct values as its columns.  But people
 * group by an expression in order to merge values, so we scale the estimate by this.  If we are
 * wrong, aggregating in the scan loses little.
 */
#define KEPT_BY_EXPRESSION 0.5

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
		   value_type_create(exprType(expr), -1, InvalidOid)->form != FORM_TEXT;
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

/* The length of a time bucket in microseconds, or zero if that is not known. */
static double
bucket_length(const FuncExpr *call)
{
	static const struct
	{
		const char *stem;
		double seconds;
	} units[] = {{"sec", 1},
				 {"min", SECS_PER_MINUTE},
				 {"hour", SECS_PER_HOUR},
				 {"day", SECS_PER_DAY},
				 {"week", 7 * SECS_PER_DAY},
				 {"mon", DAYS_PER_MONTH * SECS_PER_DAY},
				 {"quarter", 3 * DAYS_PER_MONTH * SECS_PER_DAY},
				 {"year", SECS_PER_YEAR}};
	const Const *unit = linitial(call->args);

	if (call->funcresulttype == DATEOID)
		return USECS_PER_DAY;
	if (!IsA(unit, Const) || unit->constisnull)
		return 0;
	if (unit->consttype == INTERVALOID)
		return (double) DatumGetIntervalP(unit->constvalue)->time +
			   (double) DatumGetIntervalP(unit->constvalue)->day * USECS_PER_DAY;

	for (size_t i = 0; i < lengthof(units); i++)
		if (pg_strncasecmp(TextDatumGetCString(unit->constvalue), units[i].stem,
						   strlen(units[i].stem)) == 0)
			return units[i].seconds * USECS_PER_SEC;
	return 0;
}

/* Which argument of a call is the time that it puts in a bucket, or -1 if it does not. */
static int
time_argument(const FuncExpr *call)
{
	const Kernel *kernel = known_function(call->funcid)->kernel;

	return kernel == &date_cast_kernel || kernel == &time_bucket_kernel ? kernel->varying_argument
																		: -1;
}

/*
 * Estimates the groups of a key such as date_trunc('hour', ts) from the column's range, where
 * PostgreSQL would expect one for each distinct time.  Returns zero for any other key.
 */
static double
count_buckets(RelOptInfo *rel, Node *key)
{
	const Estimate *estimate = estimate_of(rel);
	FuncExpr *call = (FuncExpr *) key;
	int position = IsA(key, FuncExpr) ? time_argument(call) : -1;
	int column = estimate != NULL && position >= 0
					 ? plain_column(&(Scope){rel->relid}, list_nth(call->args, position))
					 : NO_COLUMN;
	double span;

	if (column == NO_COLUMN || bucket_length(call) <= 0)
		return 0;
	span = estimate->columns[column].greatest - estimate->columns[column].least;
	return span >= 0 ? 1 + span / bucket_length(call) * estimate->scanned / Max(rel->tuples, 1) : 0;
}

double
count_groups(PlannerInfo *root, RelOptInfo *rel, PathTarget *target)
{
	List *other_keys = NIL;
	bool has_expression = false;
	double groups = 1;
	ListCell *cell;

	foreach(cell, target->exprs)
	{
		double buckets = count_buckets(rel, lfirst(cell));

		if (buckets > 0)
			groups *= buckets;
		else if (!IsA(lfirst(cell), Aggref))
		{
			other_keys = lappend(other_keys, lfirst(cell));
			has_expression |= IsA(lfirst(cell), OpExpr) || IsA(lfirst(cell), FuncExpr) ||
							  IsA(lfirst(cell), CaseExpr);
		}
	}
	groups = Min(groups * estimate_num_groups(root, other_keys, rel->rows, NULL, NULL), rel->rows);
	return clamp_row_est(has_expression ? groups * KEPT_BY_EXPRESSION : groups);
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
	rows = Max(rel->rows - answered, 0);

	/* When work_mem is full the scan emits its groups and starts afresh, so some repeat. */
	if (groups * outputs * GROUP_BYTES > (double) work_mem * 1024)
		emitted += (rel->rows - groups) *
				   (1 - (double) work_mem * 1024 / (groups * outputs * GROUP_BYTES));

	path = (Path *) make_scan_path(root, rel, target, emitted, startup,
								   startup + scanned * estimate->filter_cost +
									   cost_reading(rel, scanned, rows) + rows * per_row,
								   NIL, NULL, path_private(true, NULL, 0, NIL));
	path->parallel_safe = path->parallel_safe && is_parallel_safe(root, (Node *) target->exprs);
	if (workers > 0)
	{
		share_among_workers(path, workers);
		path->rows = Max(path->rows, Min(groups, rel->rows / (workers + 1)));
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

bool
has_one_form_per_value(Expr *expr, Oid equality)
{
	const ValueType *type = value_type_create(exprType((Node *) expr), -1, InvalidOid);
	const Kernel *kernel = call_in(expr).known.kernel;
	Oid collation = exprCollation((Node *) expr);

	if (type->form == FORM_TEXT || type->oid == BPCHAROID ||
		equality != lookup_type_cache(type->oid, TYPECACHE_EQ_OPR)->eq_opr)
		return false;
	if (type->form == FORM_INT || kernel == &time_field_kernel)
		return true;
	if (type->form == FORM_NUMERIC)
		return exprTypmod((Node *) expr) >= 0 || kernel == &rounding_kernel;
	return (type->form != FORM_STRING || OidIsValid(collation)) &&
		   order_for_equality(type, collation)->kind == ORDER_BYTES;
}
