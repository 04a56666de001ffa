/*
 * below_join.c
 *	  Paths that aggregate a zoned table before it is joined.
 *
 * If all of a query's aggregates are over one table, the "facts", then rows of it that agree in the
 * columns which the joins and the keys need will fare alike.  So the scan can group by those
 * columns, and the joins see a partial state for each group in place of its rows.  A group that
 * finds two partners is counted twice by the Finalize step, just as its rows would have been.
 *
 *	Finalize Aggregate -> joins -> partial aggregation of the facts
 *
 * The best join order for a few groups is not that for many rows.  So we have PostgreSQL search
 * again, with a stand-in for the facts that has only our path.  Its search knows only of columns,
 * so we add the partial states to what each join returns afterwards.
 *
 * The scan also sees rows that the joins will drop.  Where those could overflow, each group carries
 * its error through the joins: see aggregate/deferral.c.
 */
#include "postgres.h"

#include "compat.h"

#include "catalog/pg_aggregate.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/placeholder.h"
#include "optimizer/tlist.h"
#include "parser/parse_oper.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"
#include "utils/selfuncs.h"

#include "aggregate/kind.h"
#include "catalog/private_functions.h"
#include "expr/equality.h"
#include "expr/functions.h"
#include "expr/rising.h"
#include "expr/safety.h"
#include "plan/below_join.h"
#include "plan/cost.h"
#include "plan/partial.h"

/* The search is exhaustive, and ignores join_collapse_limit. */
#define MAX_JOINED 6

/* It is not worth a second search unless a group stands for this many rows. */
#define LEAST_ROWS_PER_GROUP 10

typedef struct Facts
{
	Pushdown pushdown;
	List *columns;		/* the keys that are Vars */
	List *extras;		/* the other keys, and the partial aggregates as the joins return them */
	Oid raise_deferred; /* where errors are deferred, the function for the last of the extras */
} Facts;

/*
 * A volatile condition would run once for a group, not once for each of its rows.  And a second
 * search cannot be trusted with full joins, lateral references or placeholders, for which the
 * planner has already decided what each relation returns.
 */
static bool
can_search_again(PlannerInfo *root)
{
	Node *joins = (Node *) root->parse->jointree;
	ListCell *cell;

	foreach(cell, root->join_info_list)
		if (lfirst_node(SpecialJoinInfo, cell)->jointype == JOIN_FULL)
			return false;
	return bms_num_members(root->all_baserels) <= MAX_JOINED && !root->hasLateralRTEs &&
		   root->placeholder_list == NIL && !contain_volatile_functions(joins) &&
		   !contain_subplans(joins);
}

/* Would each of these aggregates pass over a row in which all columns of the facts are null? */
static bool
ignore_null_rows(List *aggregates, Index facts)
{
	ListCell *cell;

	foreach(cell, aggregates)
	{
		List *arguments = lfirst_node(Aggref, cell)->args;

		if (arguments == NIL || !aggregate_has_partial_kind(lfirst(cell)) ||
			!is_null_for_null((Node *) linitial_node(TargetEntry, arguments)->expr, facts))
			return false;
	}
	return aggregates != NIL;
}

/*
 * A semi or anti join returns no row of its right side, so the facts cannot be there.  A left join
 * makes up rows of nulls for that side, whose partial states are null too.  The Finalize step
 * passes over those, which is right for sum(x) but not for count(*).
 */
static bool
can_be_facts(PlannerInfo *root, const RelOptInfo *rel, List *aggregates)
{
	ListCell *cell;

	foreach(cell, root->join_info_list)
	{
		const SpecialJoinInfo *join = lfirst(cell);

		if (bms_overlap(join->syn_righthand, rel->relids) &&
			(join->jointype != JOIN_LEFT || !ignore_null_rows(aggregates, rel->relid)))
			return false;
	}
	return true;
}

/* With no aggregates to vouch for, a table on the right of a join cannot be the facts. */
static bool
is_nullable(PlannerInfo *root, const RelOptInfo *rel)
{
	return !can_be_facts(root, rel, NIL);
}

/* The largest zoned relation that has all the aggregates' columns, or NULL. */
static RelOptInfo *
find_facts(PlannerInfo *root, List *aggregates)
{
	Relids needed = bms_intersect(pull_varnos(root, (Node *) aggregates), root->all_baserels);
	RelOptInfo *best = NULL;

	for (int i = -1; (i = bms_next_member(root->all_baserels, i)) >= 0;)
	{
		RelOptInfo *rel = find_base_rel(root, i);

		if (bms_is_subset(needed, rel->relids) && can_be_facts(root, rel, aggregates) &&
			(best == NULL || rel->rows > best->rows) && has_zoned_table(leaf_tables(root, rel)))
			best = rel;
	}
	return best;
}

/* Deferring an error is slow, so nothing that the scan computes may fail for ordinary values. */
static bool
can_aggregate_early(const Aggref *aggref)
{
	ListCell *cell;

	foreach(cell, aggref->args)
		if (!expr_fails_only_at_extremes((Node *) lfirst_node(TargetEntry, cell)->expr))
			return false;
	return expr_fails_only_at_extremes((Node *) aggref->aggfilter);
}

/* A bucket of a column's times fails only within a millennium of the ends of time. */
static bool
can_compute_early(Expr *key)
{
	Call call = call_in(key);
	bool is_bucket =
		call.known.kernel == &time_bucket_kernel || call.known.kernel == &date_cast_kernel;

	return expr_fails_only_at_extremes((Node *) key) ||
		   (is_bucket && is_rising_function(key) &&
			IsA(list_nth(call.arguments, call.known.kernel->varying_argument), Var));
}

/*
 * A group stands for its rows by one value of each key.  So equal values must be identical, or the
 * joins could tell apart rows that have been merged, such as 1.0 and 1.00.
 */
static bool
add_key(Facts *facts, Expr *key)
{
	Pushdown *pushdown = &facts->pushdown;
	SortGroupClause *clause = makeNode(SortGroupClause);

	if (list_member(pushdown->partial_target->exprs, key))
		return true;
	get_sort_group_operators(exprType((Node *) key), false, false, false, &clause->sortop,
							 &clause->eqop, NULL, &clause->hashable);
	if (!has_one_form_per_value(key, clause->eqop) ||
		(IsA(key, Var) && ((Var *) key)->varattno <= 0))
		return false;

	clause->tleSortGroupRef = list_length(pushdown->clauses) + 1;
	pushdown->clauses = lappend(pushdown->clauses, clause);
	add_column_to_pathtarget(pushdown->partial_target, key, clause->tleSortGroupRef);
	if (IsA(key, Var))
		facts->columns = lappend(facts->columns, key);
	else
		facts->extras = lappend(facts->extras, key);
	return true;
}

/* One of the query's own keys, or else the columns of the facts that it needs. */
static bool
add_group_key(Facts *facts, Expr *key)
{
	RelOptInfo *rel = facts->pushdown.input;
	ListCell *cell;

	if (!is_nullable(facts->pushdown.root, rel) &&
		bms_equal(pull_varnos(facts->pushdown.root, (Node *) key), rel->relids) &&
		can_compute_early(key) && add_key(facts, key))
		return true;
	foreach(cell, pull_var_clause((Node *) key, 0))
		if ((Index) lfirst_node(Var, cell)->varno == rel->relid &&
			!add_key(facts, (Expr *) before_outer_joins(facts->pushdown.root, lfirst(cell))))
			return false;
	return true;
}

static bool
add_join_keys(Facts *facts)
{
	const RelOptInfo *rel = facts->pushdown.input;
	Relids not_for_joins = bms_add_member(bms_copy(rel->relids), 0);
	ListCell *cell;

	foreach(cell, rel->reltarget->exprs)
	{
		Var *column = lfirst(cell);

		if (!bms_is_subset(rel->attr_needed[column->varattno - rel->min_attr], not_for_joins) &&
			!add_key(facts, (Expr *) column))
			return false;
	}
	return true;
}

/*
 * From PostgreSQL 16, the columns in the aggregates are marked as nulled by the outer join, while
 * our keys are not.  The Agg node that a heap partition gets cannot take one column in both ways.
 * Nor can the expressions in the arms of a UNION ALL be marked.
 */
static bool
can_mark_nullable(const Facts *facts, List *aggregates)
{
	const Pushdown *pushdown = &facts->pushdown;
	Bitmapset *of_keys = NULL;
	Bitmapset *of_aggregates = NULL;
	ListCell *cell;

	if (planner_rt_fetch(pushdown->input->relid, pushdown->root)->rtekind != RTE_RELATION)
		return false;
	pull_varattnos((Node *) facts->columns, pushdown->input->relid, &of_keys);
	pull_varattnos((Node *) aggregates, pushdown->input->relid, &of_aggregates);
	foreach(cell, pushdown->tables)
		if (bms_overlap(of_keys, of_aggregates) &&
			!can_aggregate_in_scan(lfirst(cell),
								   target_for_member(pushdown->root, pushdown->partial_target,
													 lfirst(cell), pushdown->input)))
			return false;
	return true;
}

/* Sums of integers, and of numerics with a precision, are kept in types that they cannot fill. */
static bool
can_overflow(const Aggref *aggref)
{
	ListCell *cell;

	foreach(cell, aggref->args)
	{
		Node *argument = (Node *) lfirst_node(TargetEntry, cell)->expr;
		Oid type = exprType(argument);
		bool is_narrow = type == BOOLOID || type == INT2OID || type == INT4OID || type == INT8OID ||
						 (type == NUMERICOID && exprTypmod(argument) >= 0);

		if (!expr_cannot_fail(argument) ||
			(aggregate_kind(aggref) != NULL && aggregate_kind(aggref)->add_may_fail && !is_narrow))
			return true;
	}
	return !expr_cannot_fail((Node *) aggref->aggfilter);
}

static bool
needs_deferral(const Facts *facts, List *aggregates)
{
	ListCell *cell;

	foreach(cell, aggregates)
		if (can_overflow(lfirst(cell)))
			return true;
	return !expr_cannot_fail((Node *) facts->extras);
}

/* NULL if the extension's SQL objects are too old to have it. */
static Aggref *
make_deferred_error(Facts *facts)
{
	Aggref *aggref = makeNode(Aggref);

	facts->raise_deferred = find_private_function("raise_deferred");
	facts->pushdown.defers_errors = true;
	aggref->aggfnoid = find_private_function("deferred_error");
	aggref->aggtype = aggref->aggtranstype = TEXTOID;
	aggref->aggcollid = DEFAULT_COLLATION_OID;
	aggref->aggstar = true;
	aggref->aggkind = AGGKIND_NORMAL;
	aggref->aggsplit = AGGSPLIT_INITIAL_SERIAL;
	aggref->aggno = aggref->aggtransno = DEFERRED_ERROR_TRANSNO;
	aggref->location = -1;
	return OidIsValid(aggref->aggfnoid) && OidIsValid(facts->raise_deferred) ? aggref : NULL;
}

static bool
plan_facts(Facts *facts, List *keys, List *aggregates)
{
	Pushdown *pushdown = &facts->pushdown;
	ListCell *cell;

	pushdown->tables = leaf_tables(pushdown->root, pushdown->input);
	pushdown->partial_target = create_empty_pathtarget();
	pushdown->has_keys = true;
	if (!add_join_keys(facts) || facts->columns == NIL)
		return false;
	foreach(cell, keys)
		if (!add_group_key(facts, lfirst(cell)))
			return false;
	if (needs_deferral(facts, aggregates))
	{
		aggregates = lappend(list_copy(aggregates), make_deferred_error(facts));
		if (llast(aggregates) == NULL)
			return false;
	}

	pushdown->input_target = copy_pathtarget(pushdown->partial_target);
	add_new_columns_to_pathtarget(pushdown->input_target,
								  pull_var_clause((Node *) aggregates, PVC_RECURSE_AGGREGATES));
	add_new_columns_to_pathtarget(pushdown->partial_target, aggregates);
	foreach(cell, aggregates)
		facts->extras =
			lappend(facts->extras,
					is_nullable(pushdown->root, pushdown->input)
						? through_outer_joins(pushdown->root, lfirst(cell), pushdown->input->relids)
						: lfirst(cell));
	set_pathtarget_cost_width(pushdown->root, pushdown->input_target);
	set_pathtarget_cost_width(pushdown->root, pushdown->partial_target);
	return (!is_nullable(pushdown->root, pushdown->input) ||
			can_mark_nullable(facts, aggregates)) &&
		   survey_tables(pushdown) &&
		   pushdown->groups * LEAST_ROWS_PER_GROUP <= pushdown->input->rows;
}

/*
 * Computes one target, and returns it under the names of another.  An Append can do that, since it
 * takes exactly its input's columns, and by position.  The planner removes it in the end.
 */
static Path *
project_as(PlannerInfo *root, RelOptInfo *rel, Path *path, PathTarget *computed, PathTarget *names)
{
	path = (Path *) create_projection_path(root, rel, path, computed);
	path = (Path *) create_append_path(root, rel, list_make1(path), NIL, NIL, NULL, 0, false, -1);
	path->pathtarget = names;
	return path;
}

/* NULL if there is no path. */
static RelOptInfo *
stand_in_for_facts(const Facts *facts)
{
	const Pushdown *pushdown = &facts->pushdown;
	RelOptInfo *rel = make_stand_in(pushdown->input);

	rel->reltarget = create_empty_pathtarget();
	rel->reltarget->exprs = list_copy(facts->columns);
	rel->reltarget->width = pushdown->partial_target->width;

	for (int in_parallel = 0; in_parallel <= pushdown->input->consider_parallel; in_parallel++)
	{
		Path *path = aggregate_tables(pushdown, in_parallel);

		if (path != NULL)
			add_path(rel, project_as(pushdown->root, rel, path, rel->reltarget, rel->reltarget));
	}
	if (rel->pathlist == NIL)
		return NULL;
	set_cheapest(rel);
	rel->rows = rel->cheapest_total_path->rows;
	return rel;
}

/* The joins of the first search are put aside meanwhile, or they would be used again. */
static RelOptInfo *
search_again(PlannerInfo *root, RelOptInfo *stand_in, List *extras)
{
	PlannerInfo before = *root;
	List *rels = NIL;
	RelOptInfo *top;
	ListCell *cell;

	for (int i = -1; (i = bms_next_member(root->all_baserels, i)) >= 0;)
		rels = lappend(rels, (Index) i == stand_in->relid ? stand_in : find_base_rel(root, i));
	root->join_rel_list = NIL;
	root->join_rel_hash = NULL;
	root->initial_rels = rels;
	top = standard_join_search(root, list_length(rels), rels);

	/* All paths of a relation share its target. */
	foreach(cell, lappend(root->join_rel_list, stand_in))
	{
		RelOptInfo *rel = lfirst(cell);

		if (!bms_overlap(rel->relids, stand_in->relids))
			continue;

		/* An empty join becomes a node without a child, which cannot return an aggregate. */
		top = IS_DUMMY_REL(rel) ? NULL : top;
		add_new_columns_to_pathtarget(rel->reltarget, extras);
	}
	root->join_rel_list = before.join_rel_list;
	root->join_rel_hash = before.join_rel_hash;
	root->initial_rels = before.initial_rels;
	return top;
}

/* The Finalize step looks for the partial aggregates themselves, not for placeholders. */
static Path *
return_partial_target(const Pushdown *above, const Facts *facts, RelOptInfo *top)
{
	PathTarget *names = copy_pathtarget(above->partial_target);
	PathTarget *target;
	ListCell *cell;
	ListCell *extra;

	/*
	 * No one reads this column, but computing it raises the error of a group that has come through.
	 */
	if (facts->pushdown.defers_errors)
		add_column_to_pathtarget(names,
								 (Expr *) makeFuncExpr(facts->raise_deferred, TEXTOID,
													   list_make1(llast(facts->extras)),
													   DEFAULT_COLLATION_OID, DEFAULT_COLLATION_OID,
													   COERCE_EXPLICIT_CALL),
								 0);

	target = copy_pathtarget(names);
	foreach(extra, facts->extras)
		foreach(cell, target->exprs)
			if (IsA(lfirst(extra), PlaceHolderVar) &&
				equal(lfirst_node(PlaceHolderVar, extra)->phexpr, lfirst(cell)))
				lfirst(cell) = lfirst(extra);
	return project_as(above->root, top, top->cheapest_total_path, target, names);
}

void
push_below_join(Pushdown *above, List *tlist)
{
	PlannerInfo *root = above->root;
	Facts facts = {{root}};
	List *keys = NIL;
	List *aggregates = NIL;
	RelOptInfo *stand_in;
	RelOptInfo *top;
	ListCell *cell;

	if (IS_DUMMY_REL(above->input) || !can_search_again(root))
		return;
	above->has_keys = root->parse->groupClause != NIL;
	above->partial_target = make_partial_target(above, root->parse->groupClause, tlist);
	if (above->partial_target == NULL ||
		contain_volatile_functions((Node *) above->partial_target->exprs) ||
		contain_subplans((Node *) above->partial_target->exprs))
		return;
	foreach(cell, above->partial_target->exprs)
	{
		if (!IsA(lfirst(cell), Aggref))
			keys = lappend(keys, lfirst(cell));
		else if (can_aggregate_early(lfirst(cell)))
			aggregates = lappend(aggregates, lfirst(cell));
		else
			return;
	}

	facts.pushdown.input = find_facts(root, aggregates);
	if (facts.pushdown.input == NULL || !plan_facts(&facts, keys, aggregates))
		return;
	stand_in = stand_in_for_facts(&facts);
	top = stand_in != NULL ? search_again(root, stand_in, facts.extras) : NULL;
	if (top == NULL)
		return;
	above->groups = estimate_num_groups(root, keys, top->rows, NULL, NULL);
	add_final_paths(above, return_partial_target(above, &facts, top));
}
