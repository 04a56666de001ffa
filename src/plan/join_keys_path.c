/*
 * join_keys_path.c
 *	  Join paths in which a zoned scan looks for the other side's keys.
 *
 * A hash join makes a tuple of each row of a large table, only to find that most have no partner.
 * If the scan knows the small side's keys, it can prune by them and drop those rows while they are
 * still vectors.  So we put a node on the small side that collects its keys, and give the large
 * side's scans the qual "column = ANY (those keys)":
 *
 *	any join -> Append -> a scan of each table, with that qual
 *	         -> Zoned Join Keys -> Materialize -> the small side
 *
 * The join still checks its own conditions.  The two paths are of use only together, so we put each
 * in a stand-in for its relation, and have PostgreSQL join the stand-ins in all the ways that it
 * knows.
 */
#include "postgres.h"

#include "compat.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/paramassign.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"

#include "expr/condition.h"
#include "plan/cost.h"
#include "plan/hot_rows.h"
#include "plan/join_keys_path.h"
#include "plan/members.h"
#include "plan/plan.h"
#include "settings.h"

/* The keys are not worth collecting if they would keep more of the rows than this. */
#define MOST_KEPT 0.5

/* With room for the values.  Keys that turn out not to fit are dropped, and all rows are joined. */
#define PLANNED_KEY_BYTES (2 * JOIN_KEY_BYTES)

/*
 * We make a path for each partition and each set of tables that could be the small side.  So that
 * side may be a join only of a few tables, and only if the partitions are few.
 */
#define MOST_SMALL_TABLES 3
#define FEW_PARTITIONS 8

typedef struct Design
{
	PlannerInfo *root;
	RelOptInfo *large;
	RelOptInfo *small;
	List *tables;  /* of the large side */
	int readers;   /* the zoned ones among them */
	List *clauses; /* as "column of the large side = key" */
	double kept;   /* the share of the large side's rows that pass those */
	int source;	   /* see KEYS_SOURCE */
} Design;

static set_join_pathlist_hook_type next_hook;
static const CustomScanMethods *scan_methods;

/*
 * The keys are collected once.  So the small side must not depend on an outer query's row, nor on a
 * round of a recursive query.
 */
static bool
gives_same_rows_each_time(PlannerInfo *root)
{
	for (PlannerInfo *level = root; level != NULL; level = level->parent_root)
		if (level->hasRecursion || (level != root && level->plan_params != NIL))
			return false;
	return root->parse->commandType == CMD_SELECT && root->rowMarks == NIL;
}

/* Does the join do nothing at all with a row of this side that has no partner? */
static bool
drops_unmatched_rows(const SpecialJoinInfo *join, const RelOptInfo *side)
{
	if (join->jointype == JOIN_LEFT || join->jointype == JOIN_ANTI)
		return bms_is_subset(join->min_righthand, side->relids);
	return join->jointype == JOIN_INNER || join->jointype == JOIN_SEMI;
}

static Node *
column_of(const OpExpr *clause)
{
	Node *column = linitial(clause->args);

	return IsA(column, RelabelType) ? (Node *) ((RelabelType *) column)->arg : column;
}

/* Returns a join's clause as "column = key", or NULL if a scan could not look for such keys. */
static OpExpr *
as_key_clause(const Design *design, RestrictInfo *info)
{
	OpExpr *clause;

	if (!OidIsValid(info->hashjoinoperator) || info->mergeopfamilies == NIL ||
		!op_strict(info->hashjoinoperator) || contain_subplans((Node *) info->clause) ||
		!restriction_is_securely_promotable(info, design->large))
		return NULL;
	clause = copyObject(castNode(OpExpr, info->clause));
	if (bms_equal(info->right_relids, design->large->relids) &&
		OidIsValid(get_commutator(clause->opno)))
		CommuteOpExpr(clause);

	return IsA(column_of(clause), Var) && ((Var *) column_of(clause))->varattno > 0 &&
				   (Index) ((Var *) column_of(clause))->varno == design->large->relid &&
				   bms_is_subset(pull_varnos(design->root, lsecond(clause->args)),
								 design->small->relids) &&
				   value_type_create(exprType(lsecond(clause->args)), -1, InvalidOid)->form <
					   FORM_JSONB
			   ? clause
			   : NULL;
}

static void
choose_clauses(Design *design, const RelOptInfo *join, const JoinPathExtraData *extra)
{
	ListCell *cell;

	design->kept = 1;
	foreach(cell, extra->restrictlist)
	{
		RestrictInfo *info = lfirst(cell);
		OpExpr *clause = as_key_clause(design, info);
		double kept;

		/* A WHERE clause above an outer join does not decide which rows are partners. */
		if (clause == NULL ||
			(IS_OUTER_JOIN(extra->sjinfo->jointype) && RINFO_IS_PUSHED_DOWN(info, join->relids)))
			continue;
		kept = estimate_num_groups(design->root, list_make1(lsecond(clause->args)),
								   design->small->rows, NULL, NULL) /
			   estimate_num_groups(design->root, list_make1(column_of(clause)),
								   design->large->tuples, NULL, NULL);
		if (kept > MOST_KEPT)
			continue;
		design->clauses = lappend(design->clauses, clause);
		design->kept = Min(design->kept, kept);
	}
}

/* "$n IS NULL OR column = ANY ($n)", where the array is null if the keys were too many to hold. */
static Expr *
make_key_qual(const OpExpr *clause, int parameter)
{
	Param *keys = makeNode(Param);
	NullTest *is_null = makeNode(NullTest);

	keys->paramkind = PARAM_EXEC;
	keys->paramid = parameter;
	keys->paramtype = get_array_type(getBaseType(exprType(lsecond(clause->args))));
	keys->paramtypmod = -1;
	keys->paramcollid = exprCollation(lsecond(clause->args));
	is_null->arg = (Expr *) keys;
	is_null->nulltesttype = IS_NULL;
	return make_orclause(list_make2(
		is_null, make_list_test(clause->opno, linitial(clause->args), keys, clause->inputcollid)));
}

/*
 * Locally we do not count on the maps to prune by the keys: for a few, a nested loop can do that.
 * But in a bucket each of its loops takes round trips, where one scan for all keys shares them.
 */
static double
rows_to_scan(const Design *design, const Estimate *estimate, int column)
{
	if (estimate->remote_files == 0 || !estimate->columns[column].is_local)
		return estimate->scanned;
	return Min(estimate->scanned, design->small->rows * BATCH_ROWS);
}

static Path *
make_keyed_scan(const Design *design, RelOptInfo *table)
{
	const Estimate *estimate = estimate_of(table);
	Cost startup = cost_opening(table, 1) + table->baserestrictcost.startup;
	Cost run = 0;
	double scanned = estimate->scanned;
	double rows = clamp_row_est(estimate->rows * design->kept);
	List *quals = NIL;
	ListCell *cell;

	foreach(cell, exprs_for_member(design->root, design->clauses, table, design->large))
	{
		int column = plain_column(&(Scope){table->relid}, column_of(lfirst(cell)));

		if (column == NO_COLUMN)
			return NULL;
		quals = lappend(
			quals, make_key_qual(lfirst(cell), design->source + 1 + foreach_current_index(cell)));
		startup += cost_join_keys(table, column, design->small->rows, 0);
		scanned = Min(scanned, rows_to_scan(design, estimate, column));
		run += cost_join_keys(table, column, 0, Min(estimate->rows, scanned));
	}
	run += scanned * estimate->filter_cost + cost_reading(table, scanned, rows) +
		   cost_returning(table, rows);

	/*
	 * The join will expect as small a share of these rows to match as of the whole table, and so
	 * charge too little for its output.  We add what it will leave out.
	 */
	run += rows * (1 - design->kept) * cpu_tuple_cost;
	return (Path *) make_scan_path(design->root, table, NULL, rows, startup, startup + run, NIL,
								   NULL, join_keys_private(design->source, quals, table->relid));
}

/* A MemberPath.  A heap keeps the path that it has. */
static Path *
scan_table(const void *design, RelOptInfo *table, bool shared)
{
	Path *path = estimate_of(table) != NULL ? make_keyed_scan(design, table) : NULL;

	if (path == NULL)
		path = !shared					 ? table->cheapest_total_path
			   : table->partial_pathlist ? linitial(table->partial_pathlist)
										 : NULL;
	else if (shared && workers_for(table) == 0)
		return NULL;
	else
	{
		if (shared)
			share_among_workers(path, workers_for(table));
		path = with_hot_rows(((const Design *) design)->root, path);
	}
	return path != NULL && path->param_info == NULL ? path : NULL;
}

static Plan *
make_keys_plan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *tlist, List *clauses,
			   List *children)
{
	CustomScan *node = makeNode(CustomScan);

	node->scan.plan.targetlist = tlist;
	node->custom_scan_tlist = copyObject(((Plan *) linitial(children))->targetlist);
	node->custom_plans = children;
	node->custom_exprs = copyObject((List *) linitial(path->custom_private));
	node->custom_private = lsecond(path->custom_private);
	node->methods = scan_methods;
	return &node->scan.plan;
}

static Path *
make_keys_path(const Design *design, RelOptInfo *stand_in, Path *input)
{
	static const CustomPathMethods methods = {"Zoned Join Keys", make_keys_plan};
	CustomPath *custom = makeNode(CustomPath);
	Path *stored = (Path *) create_material_path(design->small, input);
	List *keys = NIL;
	ListCell *cell;

	foreach(cell, design->clauses)
		keys = lappend(keys, lsecond(lfirst_node(OpExpr, cell)->args));
	custom->path = *stored;
	custom->path.type = T_CustomPath;
	custom->path.pathtype = T_CustomScan;
	custom->path.parent = stand_in;
	custom->path.pathkeys = NIL;
	custom->path.parallel_safe =
		stored->parallel_safe && is_parallel_safe(design->root, (Node *) keys);
	custom->path.startup_cost = stored->total_cost;
	custom->path.total_cost = stored->total_cost + stored->rows * cpu_tuple_cost;
	custom->methods = &methods;
	custom->custom_paths = list_make1(stored);
	custom->custom_private = list_make2(keys, list_make2_int(design->source, design->readers));
	return &custom->path;
}

/*
 * It has no partial path, so each process of a parallel join collects the keys for its own scans.
 */
static RelOptInfo *
stand_in_for_small(const Design *design)
{
	RelOptInfo *rel = make_stand_in(design->small);
	Path *safe = get_cheapest_parallel_safe_total_inner(design->small->pathlist);

	add_path(rel, make_keys_path(design, rel, design->small->cheapest_total_path));
	if (safe != NULL)
		add_path(rel, make_keys_path(design, rel, safe));
	set_cheapest(rel);
	return rel;
}

/* NULL if there is no path. */
static RelOptInfo *
stand_in_for_large(const Design *design)
{
	Members members = {design->root, design->large, design->tables, scan_table, design};
	RelOptInfo *rel = make_stand_in(design->large);
	double rows;
	Path *partial = design->large->consider_parallel ? append_members(&members, true, &rows) : NULL;
	Path *whole = append_members(&members, false, &rel->rows);

	if (whole == NULL)
		return NULL;
	add_path(rel, (Path *) create_projection_path(design->root, rel, whole, rel->reltarget));
	if (partial != NULL)
		add_partial_path(
			rel, (Path *) create_projection_path(design->root, rel, partial, rel->reltarget));
	set_cheapest(rel);
	return rel;
}

/* EXPLAIN could not find the fields of an anonymous record below our node. */
static bool
can_collect_keys(const RelOptInfo *small)
{
	ListCell *cell;

	foreach(cell, small->reltarget->exprs)
		if (exprType(lfirst(cell)) == RECORDOID)
			return false;
	return small->cheapest_total_path->param_info == NULL && bms_is_empty(small->lateral_relids);
}

static bool
make_design(Design *design, const RelOptInfo *join, const JoinPathExtraData *extra)
{
	RelOptInfo *large = design->large;
	ListCell *cell;

	/* We are also called for the join of our stand-ins, which find_base_rel() does not know. */
	if (large->reloptkind != RELOPT_BASEREL ||
		large != find_base_rel(design->root, (int) large->relid) ||
		!bms_is_empty(large->lateral_relids) || !drops_unmatched_rows(extra->sjinfo, large))
		return false;
	design->tables = leaf_tables(design->root, large);
	foreach(cell, design->tables)
		design->readers += estimate_of(lfirst(cell)) != NULL;
	if (design->readers == 0 ||
		bms_num_members(design->small->relids) >
			(list_length(design->tables) <= FEW_PARTITIONS ? MOST_SMALL_TABLES : 1) ||
		!can_collect_keys(design->small))
		return false;
	choose_clauses(design, join, extra);
	if (design->clauses == NIL ||
		design->small->rows * list_length(design->clauses) * design->readers * PLANNED_KEY_BYTES >
			(double) get_hash_memory_limit())
		return false;

	design->source = assign_special_exec_param(design->root);
	foreach(cell, design->clauses)
		(void) assign_special_exec_param(design->root);
	return true;
}

static void
add_join_paths(PlannerInfo *root, RelOptInfo *join, RelOptInfo *outer, RelOptInfo *inner,
			   JoinType type, JoinPathExtraData *extra)
{
	if (next_hook != NULL)
		next_hook(root, join, outer, inner, type, extra);

	/*
	 * The genetic search plans each join many times over.  And once there is a grouping relation,
	 * the search is that of below_join.c, whose paths must return its partial states.
	 */
	if (!zoned_enable_join_keys || !zoned_enable_vector_filter ||
		root->join_search_private != NULL || root->upper_rels[UPPERREL_GROUP_AGG] != NIL ||
		!gives_same_rows_each_time(root))
		return;
	for (int is_outer = 0; is_outer <= 1; is_outer++)
	{
		Design design = {root, is_outer ? outer : inner, is_outer ? inner : outer};
		RelOptInfo *large = make_design(&design, join, extra) ? stand_in_for_large(&design) : NULL;
		RelOptInfo *small = large != NULL ? stand_in_for_small(&design) : NULL;

		if (large != NULL)
			add_paths_to_joinrel(root, join, is_outer ? large : small, is_outer ? small : large,
								 type, extra->sjinfo, extra->restrictlist);
	}
}

void
join_keys_path_init(const CustomScanMethods *methods)
{
	scan_methods = methods;
	next_hook = set_join_pathlist_hook;
	set_join_pathlist_hook = add_join_paths;
}
