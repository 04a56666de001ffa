/*
 * complete_path.c
 *	  Paths and plans for the node that groups and aggregates to the end.
 *
 * It is for the queries that partial aggregation does not suit: see aggregate/complete.c.
 *
 *	Gather -> Zoned Aggregate -> Append -> a plain scan of each table
 *
 * The node's custom_scan_tlist has its outputs, and then as junk the columns that its child gives.
 */
#include "postgres.h"

#include "compat.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "executor/nodeHash.h"
#include "expr/equality.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"
#include "optimizer/tlist.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"

#include "aggregate/kind.h"
#include "expr/paths.h"
#include "plan/complete_path.h"
#include "plan/cost.h"
#include "plan/groups.h"
#include "plan/hot_rows.h"
#include "plan/members.h"
#include "plan/partial.h"

/* With fewer groups than this, finalizing partial ones costs little. */
#define MANY_GROUPS 50000

/* The largest LIMIT, and the largest OFFSET, for which the node picks the first groups itself. */
#define MOST_TOP_GROUPS 1000

/* What a group takes for each output, and an aggregate for each value that it holds on to. */
#define GROUP_BYTES 32
#define HELD_BYTES 20

/* For each row: hashing a key, holding a value in memory, and taking a column out of a tuple. */
#define HASH_COST (0.3 * cpu_operator_cost)
#define HOLD_COST (2 * cpu_operator_cost)
#define COLLECT_COST (1 * cpu_operator_cost)

/* For each row: calling an aggregate's own function, at the price that an Agg node puts on most. */
#define CALL_COST cpu_operator_cost

/* For each row: writing it to a file and reading it again, and sorting a value on disk. */
#define SPILL_COST (16 * cpu_operator_cost)
#define SORT_COST (30 * cpu_operator_cost)

/* A custom_private.  A path has its HAVING clause and its outputs after these. */
typedef enum PrivateSlot
{
	SLOT_KEY_REFS,
	SLOT_SETS,
	SLOT_SHARES,
	SLOT_GROUPS,
	SLOT_WANTED,
	SLOT_ORDER,
	SLOT_HAVING,
	SLOT_OUTPUTS
} PrivateSlot;

typedef struct Design
{
	PlannerInfo *root;
	RelOptInfo *input;
	RelOptInfo *output;
	List *tables;
	List *clauses; /* of GROUP BY, or else of DISTINCT */
	PathTarget *target;
	List *having;
	CompletePlan plan; /* with the groups of its largest set */
	PathTarget *columns;
	double all_groups;
	int aggregates;
	List *holders;	  /* those among them that hold on to values */
	bool needs_final; /* some aggregate has no partial state that we can make */
	List *unknown;	  /* the aggregates whose own functions we call */
} Design;

static const CustomScanMethods *scan_methods;

void
complete_path_init(const CustomScanMethods *methods)
{
	scan_methods = methods;
}

static bool
can_compute(Aggref *aggref)
{
	ListCell *cell;

	if (aggregate_kind(aggref) == NULL)
		return false;
	foreach(cell, aggref->args)
		if (!is_native(value_type_create(exprType((Node *) lfirst_node(TargetEntry, cell)->expr),
										 -1, InvalidOid)))
			return false;
	return true;
}

/*
 * From PostgreSQL 18, an output can be like a key in all but being nulled by the grouping sets that
 * lack the key.  An Agg node may take the one for the other, and only it can say when it does.
 */
static bool
resembles_key(Node *node, const Design *design)
{
	if (design->root->parse->groupingSets == NIL || IsA(node, List))
		return false;

	node = without_grouping_nulls(design->root, node);
	for (int i = 0; i < list_length(design->plan.key_refs); i++)
		if (equal(node, without_grouping_nulls(design->root, list_nth(design->plan.outputs, i))))
			return true;
	return false;
}

/* Adds an expression's aggregates to the outputs.  Returns true if it needs what we cannot give. */
static bool
collect_outputs(Node *node, Design *design)
{
	if (node == NULL || list_member(design->plan.outputs, node))
		return false;
	if (IsA(node, Aggref) || IsA(node, GroupingFunc))
	{
		design->plan.outputs = lappend(design->plan.outputs, node);
		if (IsA(node, GroupingFunc))
			return false;
		design->aggregates++;
		design->needs_final |= !aggregate_has_partial_kind((Aggref *) node);
		if (aggregate_kind((Aggref *) node) == &unknown_aggregate)
			design->unknown = lappend(design->unknown, node);
		return !can_compute((Aggref *) node);
	}
	return IsA(node, Var) || resembles_key(node, design) ||
		   expression_tree_walker(node, collect_outputs, design);
}

/*
 * Outputs are found by their expressions, so a key must differ from all others and from constants.
 */
static bool
collect_keys(Design *design, List *tlist)
{
	List *seen = NIL;
	ListCell *cell;

	foreach(cell, design->clauses)
	{
		SortGroupClause *clause = lfirst(cell);
		Expr *key = (Expr *) get_sortgroupclause_expr(clause, tlist);
		Node *bare = without_grouping_nulls(design->root, key);

		if (!can_tell_equals(key, clause->eqop) || list_member(seen, bare) ||
			!contain_var_clause((Node *) key))
			return false;
		seen = lappend(seen, bare);
		design->plan.outputs = lappend(design->plan.outputs, key);
		design->plan.key_refs = lappend_int(design->plan.key_refs, (int) clause->tleSortGroupRef);
	}
	return true;
}

static void
add_set(Design *design, List *refs)
{
	PathTarget *keys = create_empty_pathtarget();
	List *set = NIL;
	double groups;
	ListCell *cell;

	foreach(cell, design->plan.key_refs)
		if (list_member_int(refs, lfirst_int(cell)))
		{
			set = lappend_int(set, foreach_current_index(cell));
			keys->exprs = lappend(keys->exprs, list_nth(design->plan.outputs, llast_int(set)));
		}
	groups = count_groups(design->root, design->input, keys);
	design->plan.sets = lappend(design->plan.sets, set);
	design->plan.groups = Max(design->plan.groups, groups);
	design->all_groups += groups;
}

/* Returns true if it has anything but ordinary columns of native types. */
static bool
collect_columns(Node *node, Design *design)
{
	const Var *var = (Var *) node;

	if (node == NULL)
		return false;

	/* A zoned scan can give a path of a jsonb column without its documents. */
	if (recognize_path(design->input->relid, (Expr *) node, &(PathColumn){0}))
	{
		add_new_column_to_pathtarget(design->columns,
									 (Expr *) without_grouping_nulls(design->root, node));
		return false;
	}
	if (!IsA(node, Var))
		return IsA(node, PlaceHolderVar) || expression_tree_walker(node, collect_columns, design);
	add_new_column_to_pathtarget(design->columns,
								 (Expr *) makeVar(var->varno, var->varattno, var->vartype,
												  var->vartypmod, var->varcollid, 0));
	return var->varattno <= 0 || !is_native(value_type_create(var->vartype, -1, InvalidOid));
}

/* It is read once for each task, and must give the same rows each time. */
static bool
can_repeat_scan(PlannerInfo *root, RelOptInfo *table)
{
	const RangeTblEntry *entry = planner_rt_fetch(table->relid, root);

	if (contain_volatile_functions((Node *) table->baserestrictinfo) ||
		!bms_is_empty(table->lateral_relids))
		return false;
	if (estimate_of(table) != NULL)
		return !estimate_of(table)->has_system_columns;
	return entry->rtekind == RTE_RELATION && entry->tablesample == NULL &&
		   table->fdwroutine == NULL;
}

static Path *
scan_table(const Design *design, RelOptInfo *table, bool in_parallel)
{
	const Estimate *estimate = estimate_of(table);
	PathTarget *target = target_for_member(design->root, design->columns, table, design->input);
	Path *path;

	/* In parallel its files are opened even if it is never run. */
	if (estimate != NULL && in_parallel && estimate->is_unreadable)
		return NULL;
	if (estimate != NULL)
		return with_hot_rows(
			design->root, (Path *) make_scan_path(
							  design->root, table, target, estimate->rows, cost_opening(table, 1),
							  cost_opening(table, 1) + estimate->scanned * estimate->filter_cost +
								  cost_reading(table, estimate->scanned, estimate->rows),
							  NIL, NULL, NIL));

	path = in_parallel ? get_cheapest_parallel_safe_total_inner(table->pathlist)
					   : table->cheapest_total_path;
	if (path == NULL || path->param_info != NULL)
		return NULL;
	path = (Path *) create_projection_path(design->root, table, path, target);
	path->total_cost += path->rows * list_length(target->exprs) * COLLECT_COST;
	return path;
}

static Path *
scan_tables(const Design *design, bool in_parallel)
{
	List *scans = NIL;
	Cost cost = 0;
	Path *path = NULL;
	ListCell *cell;

	foreach(cell, design->tables)
	{
		path = scan_table(design, lfirst(cell), in_parallel);
		if (path == NULL || (in_parallel && !path->parallel_safe))
			return NULL;
		scans = lappend(scans, path);
		cost += path->total_cost;
	}
	if (linitial(design->tables) == design->input)
		return path;

	/* No tuple of a zoned table passes through it. */
	path = (Path *) create_append_path(design->root, design->input, scans, NIL, NIL, NULL, 0, false,
									   -1);
	path->pathtarget = design->columns;
	path->total_cost = cost;
	return path;
}

static double
share_taken(const Design *design, const Aggref *aggref)
{
	return aggref->aggfilter != NULL
			   ? clause_selectivity(design->root, (Node *) aggref->aggfilter, 0, JOIN_INNER, NULL)
			   : 1;
}

/* How many values an aggregate holds on to, among all shares. */
static double
count_held(const Design *design, const Aggref *aggref, double rows)
{
	PathTarget *pairs = create_empty_pathtarget();
	double held;

	if (aggregate_kind(aggref)->holds_values)
		return rows;
	pairs->exprs =
		list_concat(list_copy_head(design->plan.outputs, list_length(design->plan.key_refs)),
					get_tlist_exprs(aggref->args, true));
	held = count_groups(design->root, design->input, pairs);

	/* Sorted rows are merged only within a batch. */
	if (aggregate_kind(aggref)->sorts_rows)
		held = rows * Min(held / BATCH_ROWS, 1) * share_taken(design, aggref);
	return held;
}

/* For the largest set, which is taken to stand for all. */
static Cost
cost_task(const Design *design, const Path *scan, int shares)
{
	int keys = list_length(design->plan.key_refs);
	double memory = (double) get_hash_memory_limit() / 2;
	Cost per_row = cost_accumulating(keys, design->aggregates, design->plan.groups) +
				   list_length(design->holders) * HOLD_COST +
				   list_length(design->unknown) * CALL_COST;
	Cost cost = scan->total_cost + (shares > 1 ? scan->rows * keys * HASH_COST : 0);
	double bytes = design->plan.groups * list_length(design->plan.outputs) * GROUP_BYTES;
	ListCell *cell;

	/* A private state, such as that of array_agg(), most likely grows with the rows. */
	foreach(cell, design->unknown)
		if (keys > 0 && lfirst_node(Aggref, cell)->aggtranstype == INTERNALOID)
			bytes += scan->rows * share_taken(design, lfirst(cell)) * HELD_BYTES;
	foreach(cell, design->holders)
	{
		double held = count_held(design, lfirst(cell), scan->rows) / shares;

		if (aggregate_kind(lfirst(cell))->sorts_rows ||
			held * HELD_BYTES * list_length(design->holders) > memory)
			cost += held * SORT_COST;
	}
	if (bytes / shares > memory)
		per_row += SPILL_COST;
	return cost + scan->rows / shares * per_row;
}

static Plan *
make_plan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *tlist, List *clauses,
		  List *children)
{
	CustomScan *node = makeNode(CustomScan);
	List *outputs = list_nth(path->custom_private, SLOT_OUTPUTS);
	List *columns = ((Path *) linitial(path->custom_paths))->pathtarget->exprs;
	ListCell *cell;

	foreach(cell, list_concat_copy(outputs, columns))
		node->custom_scan_tlist =
			lappend(node->custom_scan_tlist,
					makeTargetEntry(copyObject((Expr *) lfirst(cell)),
									(AttrNumber) (foreach_current_index(cell) + 1), NULL,
									foreach_current_index(cell) >= list_length(outputs)));
	node->scan.plan.targetlist = tlist;
	node->scan.plan.qual = list_nth(path->custom_private, SLOT_HAVING);
	node->custom_plans = children;

	/* The planner looks for parameters in custom_exprs, but not in custom_scan_tlist. */
	node->custom_exprs = copyObject(outputs);
	node->custom_private = list_copy_head(path->custom_private, SLOT_HAVING);
	node->methods = scan_methods;
	return &node->scan.plan;
}

/* With workers, it is a partial path. */
static Path *
make_path(const Design *design, int workers)
{
	static const CustomPathMethods methods = {"Zoned Aggregate", make_plan};
	const CompletePlan *plan = &design->plan;
	int sets = list_length(plan->sets);
	int processes = Max(workers + parallel_leader_participation, 1);
	int shares = sets == 1 && linitial(plan->sets) != NIL ? processes : 1;
	Path *scan = scan_tables(design, workers > 0);
	CustomPath *custom = makeNode(CustomPath);
	Path *path = &custom->path;
	double groups = design->all_groups / Min(processes, sets * shares);

	if (scan == NULL || (workers > 0 && sets * shares == 1))
		return NULL;
	path->pathtype = T_CustomScan;
	path->parent = design->output;
	path->pathtarget = design->target;
	path->parallel_aware = workers > 0;
	path->parallel_safe = design->output->consider_parallel && scan->parallel_safe;
	path->parallel_workers = workers;
	path->rows = clamp_row_est(
		groups * clauselist_selectivity(design->root, design->having, 0, JOIN_INNER, NULL));
	path->startup_cost = cost_task(design, scan, shares);
	path->total_cost = path->startup_cost * ceil((double) sets * shares / processes) +
					   groups * (cpu_tuple_cost + design->aggregates * cpu_operator_cost);

	custom->methods = &methods;
	custom->custom_paths = list_make1(scan);
	custom->custom_private = list_make5(plan->key_refs, plan->sets, makeInteger(shares),
										makeInteger((int) Min(plan->groups / shares, PG_INT32_MAX)),
										makeInteger(plan->wanted));
	custom->custom_private =
		list_concat(custom->custom_private, list_make3(plan->order, design->having, plan->outputs));
	return path;
}

/* A LIMIT or an OFFSET, or -1 if it is unknown or too large. */
static int
small_count(const Node *count)
{
	const Const *constant = (Const *) count;

	return IsA(count, Const) && !constant->constisnull &&
				   (uint64) DatumGetInt64(constant->constvalue) <= MOST_TOP_GROUPS
			   ? (int) DatumGetInt64(constant->constvalue)
			   : -1;
}

/* Finds out whether the query wants only its first few groups, in an order of their outputs. */
static void
find_limit(Design *design)
{
	const Query *query = design->root->parse;
	int count = query->limitCount != NULL ? small_count(query->limitCount) : -1;
	int offset = query->limitOffset != NULL ? small_count(query->limitOffset) : 0;
	ListCell *cell;
	ListCell *output;

	if (count <= 0 || offset < 0 || query->hasWindowFuncs || query->hasTargetSRFs ||
		(query->distinctClause != NIL && query->distinctClause != design->clauses))
		return;

	/* An expression over the outputs might raise an error, even for a group that is not wanted. */
	if (list_difference(design->target->exprs, design->plan.outputs) != NIL)
		return;
	foreach(cell, query->sortClause)
	{
		SortGroupClause *clause = lfirst(cell);
		Node *key = get_sortgroupclause_expr(clause, design->root->processed_tlist);

		foreach(output, design->plan.outputs)
			if (equal(lfirst(output), key))
				design->plan.order =
					lappend(design->plan.order,
							list_make4_oid(foreach_current_index(output), clause->sortop,
										   exprCollation(key), clause->nulls_first));
		if (list_length(design->plan.order) <= foreach_current_index(cell))
			break;
		design->plan.wanted = count + offset;
	}
}

/* Finds what to compute beside the keys, and from which columns.  Returns false if we cannot. */
static bool
collect_work(Design *design)
{
	Node *outputs;
	ListCell *cell;

	if (collect_outputs((Node *) design->target->exprs, design) ||
		collect_outputs((Node *) design->having, design))
		return false;
	outputs = (Node *) design->plan.outputs;
	if (outputs == NULL || contain_volatile_functions(outputs) || contain_subplans(outputs) ||
		expression_returns_set(outputs) || collect_columns(outputs, design))
		return false;
	foreach(cell, design->tables)
		if (!can_repeat_scan(design->root, lfirst(cell)))
			return false;
	set_pathtarget_cost_width(design->root, design->columns);
	return true;
}

static bool
make_design(Design *design, List *tlist)
{
	List *sets = design->root->parse->groupingSets;
	ListCell *cell;

	if (!collect_keys(design, tlist) || !collect_work(design))
		return false;
	foreach(cell, sets != NIL ? sets : list_make1(design->plan.key_refs))
		add_set(design, lfirst(cell));
	design->holders = aggregates_that_hold(design->plan.outputs);
	find_limit(design);
	return sets != NIL || design->needs_final || design->all_groups >= MANY_GROUPS;
}

void
add_complete_paths(const Pushdown *pushdown, List *clauses, List *tlist)
{
	RelOptInfo *output = pushdown->output;
	Design design = {pushdown->root,   pushdown->input,
					 output,		   pushdown->tables,
					 clauses,		   pushdown->final_target,
					 pushdown->having, .columns = create_empty_pathtarget()};
	int workers = 0;
	Path *path;
	ListCell *cell;

	if (!make_design(&design, tlist))
		return;
	path = make_path(&design, 0);
	if (path != NULL)
		add_path(output, path);

	foreach(cell, design.tables)
		if (estimate_of(lfirst(cell)) != NULL)
			workers = Max(workers, workers_for(lfirst(cell)));
	path = workers > 0 && output->consider_parallel ? make_path(&design, workers) : NULL;
	if (path == NULL)
		return;

	/* As a partial path too, so that each process can sort its own groups for a LIMIT. */
	add_partial_path(output, make_path(&design, workers));
	add_path(output, (Path *) create_gather_path(design.root, output, path, path->pathtarget, NULL,
												 &(double){path->rows * (workers + 1)}));
}

Path *
make_deferring_path(const Pushdown *pushdown, RelOptInfo *table, PathTarget *target)
{
	Design design = {pushdown->root,
					 table,
					 table,
					 list_make1(table),
					 pushdown->clauses,
					 target,
					 .columns = create_empty_pathtarget()};

	if (!collect_keys(&design, make_tlist_from_pathtarget(target)) || !collect_work(&design))
		return NULL;
	add_set(&design, design.plan.key_refs);
	return make_path(&design, 0);
}

/* Not equal(), since a key's columns may be marked as nulled by the grouping. */
static bool
is_same_input(Node *node, Node *column)
{
	Index varno = linitial_node(Var, pull_var_clause(column, 0))->varno;
	PathColumn a;
	PathColumn b;

	if (IsA(column, Var))
		return IsA(node, Var) && ((Var *) node)->varattno == ((Var *) column)->varattno;
	return recognize_path(varno, (Expr *) node, &a) && recognize_path(varno, (Expr *) column, &b) &&
		   path_columns_equal(&a, &b);
}

static Node *
refer_to_input(Node *node, List *columns)
{
	ListCell *cell;

	if (node == NULL)
		return NULL;
	foreach(cell, columns)
		if (is_same_input(node, lfirst(cell)))
			return (Node *) makeVar(INPUT_VARNO, (AttrNumber) (foreach_current_index(cell) + 1),
									exprType(node), exprTypmod(node), exprCollation(node), 0);
	if (IsA(node, Var))
		elog(ERROR, "column %d is not among the inputs of a zoned aggregate",
			 ((Var *) node)->varattno);
	return expression_tree_mutator(node, refer_to_input, columns);
}

CompletePlan
complete_plan_read(const CustomScan *node)
{
	List *outputs = NIL;
	List *columns = NIL;
	ListCell *cell;

	foreach(cell, node->custom_scan_tlist)
	{
		const TargetEntry *entry = lfirst(cell);

		if (entry->resjunk)
			columns = lappend(columns, entry->expr);
		else
			outputs = lappend(outputs, entry->expr);
	}
	return (CompletePlan){.outputs = (List *) refer_to_input((Node *) outputs, columns),
						  .key_refs = list_nth(node->custom_private, SLOT_KEY_REFS),
						  .sets = list_nth(node->custom_private, SLOT_SETS),
						  .shares = intVal(list_nth(node->custom_private, SLOT_SHARES)),
						  .groups = intVal(list_nth(node->custom_private, SLOT_GROUPS)),
						  .wanted = intVal(list_nth(node->custom_private, SLOT_WANTED)),
						  .order = list_nth(node->custom_private, SLOT_ORDER)};
}
