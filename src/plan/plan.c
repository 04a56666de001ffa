/*
 * plan.c
 *	  A scan's plan node, as the planner makes it and the executor reads it.
 *
 * A plan must be copyable and serializable, so all that the executor needs is packed into lists of
 * nodes.  plan_create() packs them, and plan_read() unpacks them.
 *
 * The quals that the scan evaluates itself go in fdw_exprs, where the planner fixes up their Vars
 * and parameters.  Predicates are not nodes, so the executor builds them again from the quals.
 */
#include "postgres.h"

#include "compat.h"

#include "access/stratnum.h"
#include "catalog/pg_opfamily.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/planmain.h"
#include "optimizer/restrictinfo.h"
#include "optimizer/tlist.h"
#include "rewrite/rewriteManip.h"
#include "utils/typcache.h"

#include "expr/condition.h"
#include "plan/estimate.h"
#include "plan/plan.h"
#include "plan/quals.h"

/* A path's fdw_private, unless it is NIL. */
typedef enum PathSlot
{
	PATH_AGGREGATES, /* a Boolean */
	PATH_KEYS,		 /* a list of OIDs for each sort key */
	PATH_LIMITS,	 /* see ScanPlan.limits */
	PATH_FIRST_OF,	 /* see ScanPlan.first_of */
	PATH_KEY_SOURCE, /* an Integer: see ScanPlan.key_source */
	PATH_KEY_QUALS	 /* with the table as KEY_QUAL_VARNO */
} PathSlot;

/* A plan's fdw_private.  Its fdw_exprs are the scan's quals, its first_of and its limits. */
typedef enum PrivateSlot
{
	SLOT_KEYS,
	SLOT_QUAL_COUNT,		/* an Integer */
	SLOT_ATTRIBUTES,		/* this and the next three are lists of integers */
	SLOT_UNTRUSTED,			/* positions in fdw_exprs */
	SLOT_LEFT_TO_PLAN,		/* likewise */
	SLOT_UNTRUSTED_FILTERS, /* positions in fdw_scan_tlist */
	SLOT_FIRST_OF_COUNT,	/* an Integer */
	SLOT_KEY_SOURCE,		/* these two as in the path */
	SLOT_KEY_QUALS,
	SLOT_HANDOVER,		 /* an Integer */
	SLOT_MAY_BE_LEFT_OUT /* a Boolean */
} PrivateSlot;

/*
 * The quals for a join's keys cannot go in fdw_exprs, since the planner would find no node that
 * sets their parameters.  So it does not renumber their Vars either, and we do that ourselves.
 */
#define KEY_QUAL_VARNO 1

List *
path_private(bool aggregating, const SortKey *keys, int nkeys, List *limits)
{
	List *order = NIL;

	for (const SortKey *key = keys; key < keys + nkeys; key++)
		order = lappend(order, list_make5_oid(key->column, key->sort_operator, key->collation,
											  key->descending, key->nulls_first));
	return lappend(
		list_make5(makeBoolean(aggregating), order, limits, NIL, makeInteger(NO_KEY_SOURCE)), NIL);
}

List *
first_rows_private(SortKey order, List *keys)
{
	List *private = path_private(false, &order, 1, NIL);

	lfirst(list_nth_cell(private, PATH_FIRST_OF)) = keys;
	return private;
}

List *
join_keys_private(int source, List *quals, Index varno)
{
	List *private = path_private(false, NULL, 0, NIL);

	quals = copyObject(quals);
	ChangeVarNodes((Node *) quals, (int) varno, KEY_QUAL_VARNO, 0);
	lfirst(list_nth_cell(private, PATH_KEY_SOURCE)) = makeInteger(source);
	lfirst(list_nth_cell(private, PATH_KEY_QUALS)) = quals;
	return private;
}

bool
sort_key_from(const PathKey *pathkey, Oid type, SortKey *key)
{
	const TypeCacheEntry *entry =
		lookup_type_cache(type, TYPECACHE_BTREE_OPFAMILY | TYPECACHE_LT_OPR | TYPECACHE_GT_OPR);

	key->descending = pathkey_is_descending(pathkey);
	key->sort_operator = key->descending ? entry->gt_opr : entry->lt_opr;
	key->collation = pathkey->pk_eclass->ec_collation;
	key->nulls_first = pathkey->pk_nulls_first;

	/* A varchar's bounds are in text's order, even if a user has given varchar its own class. */
	return entry->btree_opf == pathkey->pk_opfamily && OidIsValid(key->sort_operator) &&
		   (type != VARCHAROID || entry->btree_opf == TEXT_BTREE_FAM_OID);
}

static List *
set_to_list(const Bitmapset *set)
{
	List *list = NIL;

	for (int member = -1; (member = bms_next_member(set, member)) >= 0;)
		list = lappend_int(list, member);
	return list;
}

static Bitmapset *
list_to_set(List *list)
{
	Bitmapset *set = NULL;
	ListCell *cell;

	foreach(cell, list)
		set = bms_add_member(set, lfirst_int(cell));
	return set;
}

/*
 * Quals that a plain scan leaves to the plan node: those that must be evaluated just once for
 * a row, or that need more of it than its columns.  A scan that aggregates or sorts must have
 * applied all its quals first.
 */
static bool
belongs_to_plan(Expr *qual, Index varno)
{
	return contain_subplans((Node *) qual) || contain_volatile_functions((Node *) qual) ||
		   has_system_columns((Node *) qual, varno);
}

/* The outputs, and then whatever else the quals refer to, as setrefs.c demands. */
static List *
make_scan_tlist(List *outputs, List *quals)
{
	List *tlist = copyObject(outputs);
	ListCell *cell;

	foreach(cell, pull_var_clause((Node *) quals, PVC_RECURSE_PLACEHOLDERS))
		if (tlist_member(lfirst(cell), tlist) == NULL)
			tlist =
				lappend(tlist, makeTargetEntry(lfirst(cell), (AttrNumber) (list_length(tlist) + 1),
											   NULL, true));
	return tlist;
}

/* Finds the aggregates whose FILTER could leak rows that a security barrier hides. */
static List *
find_untrusted_filters(PlannerInfo *root, RelOptInfo *rel, List *outputs)
{
	List *positions = NIL;
	ListCell *cell;

	if (rel->baserestrict_min_security >= root->qual_security_level)
		return NIL;
	foreach(cell, outputs)
		if (IsA(lfirst(cell), Aggref) &&
			contain_leaked_vars((Node *) lfirst_node(Aggref, cell)->aggfilter))
			positions = lappend_int(positions, foreach_current_index(cell));
	return positions;
}

/*
 * May the query stop before it has read all rows, as under a LIMIT, in EXISTS or in a cursor?  An
 * aggregate without groups does read all of its input.
 */
static bool
may_stop_early(const PlannerInfo *root)
{
	for (; root != NULL; root = root->parent_root)
	{
		if (root->parse->hasAggs && root->parse->groupClause == NIL)
			return false;

		/* A WITH query is planned before its parent's fraction is known. */
		if (root->tuple_fraction > 0 || root->parse->limitCount != NULL)
			return true;
	}
	return false;
}

/*
 * PostgreSQL chooses between running a sub-select for each row and hashing it by the number of rows
 * that the node returns.  Ours may return one group for a million rows, so we scale the costs.
 */
static Node *
scale_subplan_calls(Node *node, double *factor)
{
	AlternativeSubPlan *choice;
	ListCell *cell;

	if (node == NULL || !IsA(node, AlternativeSubPlan))
		return expression_tree_mutator(node, scale_subplan_calls, factor);
	choice = copyObject((AlternativeSubPlan *) node);
	foreach(cell, choice->subplans)
		lfirst_node(SubPlan, cell)->per_call_cost *= *factor;
	return (Node *) choice;
}

/* The clauses come in the order that security and cost demand, and keep it. */
ForeignScan *
plan_create(PlannerInfo *root, RelOptInfo *rel, Oid table, ForeignPath *path, List *tlist,
			List *clauses, Plan *outer_plan)
{
	List *private = path->fdw_private ? path->fdw_private : path_private(false, NULL, 0, NIL);
	List *keys = list_nth(private, PATH_KEYS);
	List *limits = copyObject((List *) list_nth(private, PATH_LIMITS));
	List *first_of = copyObject((List *) list_nth(private, PATH_FIRST_OF));
	List *join_keys = list_copy_tail(private, PATH_KEY_SOURCE);
	bool aggregating = boolVal(list_nth(private, PATH_AGGREGATES));
	Bitmapset *attributes = bms_copy(estimate_of(rel)->attributes);
	List *own_quals = NIL;
	List *plan_quals = NIL;
	List *untrusted = NIL;
	List *left_to_plan = NIL;
	ListCell *cell;

	foreach(cell, clauses)
	{
		RestrictInfo *clause = lfirst(cell);

		/* A pseudoconstant qual is checked by a Result node above ours. */
		if (clause->pseudoconstant)
			continue;
		if (!aggregating && keys == NIL && belongs_to_plan(clause->clause, rel->relid))
		{
			plan_quals = lappend(plan_quals, clause->clause);
			continue;
		}

		/* An earlier qual is the plan node's, so the node checks this one too, in order. */
		if (plan_quals != NIL)
		{
			plan_quals = lappend(plan_quals, copyObject(clause->clause));
			left_to_plan = lappend_int(left_to_plan, list_length(own_quals));
		}
		if (!restriction_is_securely_promotable(clause, rel))
			untrusted = lappend_int(untrusted, list_length(own_quals));
		own_quals = lappend(own_quals, clause->clause);
	}
	pull_varattnos((Node *) plan_quals, rel->relid, &attributes);

	/* The planner may have passed a physical tlist, but this scan returns groups. */
	if (aggregating)
		tlist = make_tlist_from_pathtarget(path->path.pathtarget);
	if (aggregating && contain_subplans((Node *) own_quals))
		own_quals = (List *) scale_subplan_calls((Node *) own_quals,
												 &(double){rel->rows / path->path.rows});

	private = list_make5(keys, makeInteger(list_length(own_quals)), set_to_list(attributes),
						 untrusted, left_to_plan);
	private = lappend(private, find_untrusted_filters(root, rel, path->path.pathtarget->exprs));
	private = list_concat(lappend(private, makeInteger(list_length(first_of))), join_keys);
	private = lappend(private, makeInteger(estimate_of(rel)->handover));
	private = lappend(private, makeBoolean(may_stop_early(root)));
	return make_foreignscan(tlist, plan_quals, rel->relid,
							list_concat(list_concat_copy(own_quals, first_of), limits), private,
							aggregating ? make_scan_tlist(tlist, own_quals) : NIL,
							aggregating ? NIL : copyObject(own_quals), outer_plan);
}

/* Undoes what setrefs.c does to the quals of a node with an fdw_scan_tlist. */
static Node *
refer_to_table(Node *node, List *scan_tlist)
{
	if (node != NULL && IsA(node, Var) && ((Var *) node)->varno == INDEX_VAR)
		return (Node *) list_nth_node(TargetEntry, scan_tlist, ((Var *) node)->varattno - 1)->expr;
	return expression_tree_mutator(node, refer_to_table, scan_tlist);
}

static void
read_order(ScanPlan *plan, List *order)
{
	ListCell *cell;

	plan->keys = palloc(list_length(order) * sizeof(SortKey));
	foreach(cell, order)
	{
		List *key = lfirst(cell);

		plan->keys[plan->nkeys++] = (SortKey){(int) linitial_oid(key), lsecond_oid(key),
											  lthird_oid(key), lfourth_oid(key), llast_oid(key)};
	}
}

static void
read_outputs(ScanPlan *plan, const ForeignScan *node, const Schema *schema)
{
	List *untrusted = list_nth(node->fdw_private, SLOT_UNTRUSTED_FILTERS);
	ListCell *cell;

	foreach(cell, node->fdw_scan_tlist)
	{
		TargetEntry *entry = lfirst(cell);
		Expr *filter = IsA(entry->expr, Aggref) ? ((Aggref *) entry->expr)->aggfilter : NULL;
		bool is_untrusted = list_member_int(untrusted, foreach_current_index(cell));

		if (entry->resjunk)
			break;

		/* One tree, not a list of quals: in FILTER, the written order of AND is what counts. */
		plan->outputs = lappend(plan->outputs, entry->expr);
		plan->filters =
			lappend(plan->filters,
					filter ? quals_create(list_make1(filter), (Scope){node->scan.scanrelid, schema},
										  is_untrusted ? bms_make_singleton(0) : NULL)
						   : NULL);
	}
}

bool
plan_is_plain(const ForeignScan *node)
{
	return list_nth(node->fdw_private, SLOT_KEYS) == NIL && node->fdw_scan_tlist == NIL;
}

ScanPlan
plan_read(const ForeignScan *node, const Schema *schema)
{
	List *private = node->fdw_private;
	int nquals = intVal(list_nth(private, SLOT_QUAL_COUNT));
	int nfirst = intVal(list_nth(private, SLOT_FIRST_OF_COUNT));
	List *quals = list_copy_head(node->fdw_exprs, nquals);
	List *key_quals = copyObject((List *) list_nth(private, SLOT_KEY_QUALS));
	Bitmapset *left_to_plan = list_to_set(list_nth(private, SLOT_LEFT_TO_PLAN));
	ScanPlan plan = {.attributes = list_to_set(list_nth(private, SLOT_ATTRIBUTES)),
					 .first_of = list_copy_head(list_copy_tail(node->fdw_exprs, nquals), nfirst),
					 .limits = list_copy_tail(node->fdw_exprs, nquals + nfirst),
					 .key_source = intVal(list_nth(private, SLOT_KEY_SOURCE)),
					 .key_quals = list_length(key_quals),
					 .handover = intVal(list_nth(private, SLOT_HANDOVER)),
					 .may_be_left_out = boolVal(list_nth(private, SLOT_MAY_BE_LEFT_OUT))};

	if (node->fdw_scan_tlist != NIL)
		quals = (List *) refer_to_table((Node *) quals, node->fdw_scan_tlist);

	/* The join checks its keys again. */
	ChangeVarNodes((Node *) key_quals, KEY_QUAL_VARNO, (int) node->scan.scanrelid, 0);
	left_to_plan = bms_add_range(left_to_plan, nquals, nquals + plan.key_quals - 1);
	plan.quals = quals_create(list_concat(quals, key_quals), (Scope){node->scan.scanrelid, schema},
							  list_to_set(list_nth(private, SLOT_UNTRUSTED)));
	plan.quals->left_to_plan = left_to_plan;

	if (list_nth(private, SLOT_KEYS) != NIL)
		read_order(&plan, list_nth(private, SLOT_KEYS));
	read_outputs(&plan, node, schema);
	return plan;
}
