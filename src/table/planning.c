/*
 * planning.c
 *	  Has the planner scan the archive of a table that is USING zoned.
 *
 * PostgreSQL takes such a table for a heap of just its hot rows, and makes the usual paths.  Those
 * that use an index would miss the archived rows.  So we move them all to a stand-in for the
 * relation, and give the relation our own paths, which have one of those as their child: see
 * plan/hot_rows.c.
 *
 * A scan by ctid and TABLESAMPLE need nothing from us, since the access method gives them all rows.
 */
#include "postgres.h"

#include "compat.h"

#include "access/genam.h"
#include "access/table.h"
#include "catalog/pg_operator.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/plancat.h"
#include "optimizer/restrictinfo.h"
#include "optimizer/tlist.h"
#include "storage/bufmgr.h"

#include "catalog/archives.h"
#include "plan/estimate.h"
#include "plan/members.h"
#include "plan/paths.h"
#include "store/numbering.h"
#include "table/keys.h"
#include "table/planning.h"

static get_relation_info_hook_type next_info_hook;
static set_rel_pathlist_hook_type next_paths_hook;

/* heapam would read the blocks of a bitmap without asking us, and archived rows have none. */
static void
forbid_bitmaps(PlannerInfo *root, Oid table, bool is_parent, RelOptInfo *rel)
{
	ListCell *cell;

	foreach(cell, rel->indexlist != NIL && is_archive_table(table) ? rel->indexlist : NIL)
	{
		IndexOptInfo *info = lfirst(cell);
		Relation index = index_open(info->indexoid, NoLock);

		info->amhasgetbitmap &= !holds_every_row(index);
		index_close(index, NoLock);
	}
	if (next_info_hook != NULL)
		next_info_hook(root, table, is_parent, rel);
}

static PathTarget *
columns_of(const RelOptInfo *rel)
{
	PathTarget *target = create_empty_pathtarget();
	ListCell *cell;

	foreach(cell, pull_var_clause((Node *) rel->reltarget->exprs, PVC_RECURSE_PLACEHOLDERS))
		if ((Index) lfirst_node(Var, cell)->varno == rel->relid)
			add_new_column_to_pathtarget(target, lfirst(cell));
	target->width = rel->reltarget->width;
	return target;
}

static List *
move_paths(List *paths, RelOptInfo *hot)
{
	List *moved = NIL;
	ListCell *cell;

	foreach(cell, paths)
	{
		Path *path = lfirst(cell);

		if (!IsA(path, Path) && !IsA(path, IndexPath) && !IsA(path, BitmapHeapPath))
			continue;
		path->parent = hot;
		path->pathtarget = hot->reltarget;
		moved = lappend(moved, path);
	}
	return moved;
}

static RelOptInfo *
set_hot_rows_aside(PlannerInfo *root, RelOptInfo *rel)
{
	RelOptInfo *hot = make_stand_in(rel);
	ListCell *cell;

	hot->reltarget = columns_of(rel);
	hot->ppilist = rel->ppilist;
	hot->pathlist = move_paths(rel->pathlist, hot);
	hot->partial_pathlist = move_paths(rel->partial_pathlist, hot);
	if (list_length(hot->pathlist) < list_length(rel->pathlist))
		add_path(hot, create_seqscan_path(root, hot, hot->lateral_relids, 0));
	set_cheapest(hot);
	rel->pathlist = rel->partial_pathlist = rel->ppilist = NIL;

	/* The planner would take the ends of an index for those of the column. */
	foreach(cell, rel->indexlist)
	{
		lfirst_node(IndexOptInfo, cell)->rel = hot;
		lfirst_node(IndexOptInfo, cell)->hypothetical = true;
	}

	/* That of a unique column depends on the number of rows. */
	foreach(cell, rel->baserestrictinfo)
		if (lfirst_node(RestrictInfo, cell)->norm_selec <= 1)
			lfirst_node(RestrictInfo, cell)->norm_selec = -1;
	return hot;
}

/* The hot rows' paths are made for more blocks than a small heap has: see analyze.c. */
static double
share_of_real_blocks(const RelOptInfo *hot, Oid table)
{
	Relation relation = table_open(table, NoLock);
	double blocks = RelationGetNumberOfBlocks(relation);

	table_close(relation, NoLock);
	return Min(blocks / Max(hot->pages, 1), 1);
}

/* The sizes of its ancestors have been summed already. */
static void
add_up_size(PlannerInfo *root, RelOptInfo *rel)
{
	const Estimate *estimate = estimate_of(rel);
	const RelOptInfo *hot = estimate->hot;
	double hot_tuples = hot->tuples * estimate->hot_share;

	rel->rows = clamp_row_est(estimate->rows + Max(hot->rows * estimate->hot_share - 1, 0));
	rel->tuples = estimate->tuples + hot_tuples;

	/* The statistics are of all rows, and so is the share that they expect to pass. */
	if (estimate->is_ruled_out)
		rel->rows = clamp_row_est(Min(
			rel->tuples * clauselist_selectivity(root, rel->baserestrictinfo, 0, JOIN_INNER, NULL),
			hot_tuples));
	rel->pages += hot->pages;
	for (RelOptInfo *above = rel; IS_OTHER_REL(above);)
	{
		above = find_base_rel(root, (int) root->append_rel_array[above->relid]->parent_relid);
		above->rows = clamp_row_est(above->rows + rel->rows - hot->rows);
		above->tuples = Max(above->tuples + rel->tuples - hot->tuples, above->rows);
	}
}

static bool
is_row_of_cursor(const RelOptInfo *rel)
{
	ListCell *cell;

	foreach(cell, rel->baserestrictinfo)
		if (IsA(lfirst_node(RestrictInfo, cell)->clause, CurrentOfExpr))
			return true;
	return false;
}

/* By "ctid < '(2147483648,0)'", for which PostgreSQL has a scan of its own. */
static bool
wants_only_hot_rows(const RelOptInfo *rel)
{
	ItemPointerData first_archived = tid_of_row(0);
	ListCell *cell;

	first_archived.ip_posid = InvalidOffsetNumber;
	foreach(cell, enable_tidscan ? rel->baserestrictinfo : NIL)
	{
		const OpExpr *test = (OpExpr *) lfirst_node(RestrictInfo, cell)->clause;
		const Const *limit;

		if (!IsA(test, OpExpr) || test->opno != TIDLessOperator)
			continue;
		limit = lsecond(test->args);
		if (IsA(linitial(test->args), Var) &&
			linitial_node(Var, test->args)->varattno == SelfItemPointerAttributeNumber &&
			IsA(limit, Const) && !limit->constisnull &&
			ItemPointerCompare((ItemPointer) DatumGetPointer(limit->constvalue), &first_archived) ==
				0 &&
			restriction_is_securely_promotable(lfirst(cell), unconstify(RelOptInfo *, rel)))
			return true;
	}
	return false;
}

static void
replace_paths(PlannerInfo *root, RelOptInfo *rel, Oid table)
{
	RelOptInfo *hot = set_hot_rows_aside(root, rel);
	Estimate *estimate;

	if (!is_row_of_cursor(rel) && (IS_OTHER_REL(rel) || !wants_only_hot_rows(rel)))
	{
		estimate_size(root, rel, table);
		estimate = estimate_of(rel);
		estimate->hot = hot;
		estimate->hot_share = estimate->files > 0 ? share_of_real_blocks(hot, table) : 1;
		add_up_size(root, rel);
		paths_create(root, rel, table);
	}
	(void) create_tidscan_paths(root, rel);
}

/* Other extensions come first, so that no path of theirs is left to miss the archived rows. */
static void
add_paths(PlannerInfo *root, RelOptInfo *rel, Index relid, RangeTblEntry *entry)
{
	if (next_paths_hook != NULL)
		next_paths_hook(root, rel, relid, entry);
	if (entry->rtekind == RTE_RELATION && !entry->inh && entry->tablesample == NULL &&
		!IS_DUMMY_REL(rel) && is_archive_table(entry->relid))
		replace_paths(root, rel, entry->relid);
}

void
planning_init(void)
{
	next_info_hook = get_relation_info_hook;
	get_relation_info_hook = forbid_bitmaps;
	next_paths_hook = set_rel_pathlist_hook;
	set_rel_pathlist_hook = add_paths;
}
