/*
 * members.c
 *	  The tables that a relation is made of, and paths that append them.
 *
 * A query names a parent, whose partitions may be zoned tables and heaps in any mix.  To have the
 * zoned ones do more than scan, we make a path for each table and append those ourselves.
 */
#include "postgres.h"

#include "compat.h"

#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/appendinfo.h"
#include "optimizer/cost.h"
#include "optimizer/pathnode.h"
#include "optimizer/tlist.h"
#include "parser/parsetree.h"

#include "plan/estimate.h"
#include "plan/members.h"

List *
leaf_tables(PlannerInfo *root, RelOptInfo *rel)
{
	List *tables = NIL;
	ListCell *cell;

	check_stack_depth();
	if (IS_DUMMY_REL(rel))
		return NIL;
	if (IS_PARTITIONED_REL(rel))
	{
		for (int i = -1; (i = bms_next_member(rel->live_parts, i)) >= 0;)
			tables = list_concat(tables, leaf_tables(root, rel->part_rels[i]));
		return tables;
	}
	if (!planner_rt_fetch(rel->relid, root)->inh)
		return list_make1(rel);

	foreach(cell, root->append_rel_list)
	{
		const AppendRelInfo *member = lfirst(cell);

		if (member->parent_relid == rel->relid)
			tables = list_concat(tables,
								 leaf_tables(root, find_base_rel(root, (int) member->child_relid)));
	}
	return tables;
}

bool
has_zoned_table(List *tables)
{
	ListCell *cell;

	foreach(cell, tables)
		if (estimate_of(lfirst(cell)) != NULL)
			return true;
	return false;
}

List *
exprs_for_member(PlannerInfo *root, List *exprs, RelOptInfo *table, RelOptInfo *whole)
{
	List *translated;
	ListCell *original;
	ListCell *cell;

	if (table == whole)
		return exprs;

	/* An arm of a UNION ALL may have another collation, under which other values are equal. */
	translated = (List *) translate_to_child(root, exprs, table, whole);
	forboth(original, exprs, cell, translated)
		if (exprCollation(lfirst(cell)) != exprCollation(lfirst(original)))
			lfirst(cell) =
				makeRelabelType(lfirst(cell), exprType(lfirst(cell)), exprTypmod(lfirst(cell)),
								exprCollation(lfirst(original)), COERCE_IMPLICIT_CAST);
	return translated;
}

PathTarget *
target_for_member(PlannerInfo *root, PathTarget *target, RelOptInfo *table, RelOptInfo *whole)
{
	target = copy_pathtarget(target);
	target->exprs = exprs_for_member(root, target->exprs, table, whole);
	return target;
}

Path *
append_members(const Members *members, bool in_parallel, double *rows)
{
	List *unshared = NIL;
	List *shared = NIL;
	int workers = 0;
	Path *path = NULL;
	ListCell *cell;

	*rows = 0;
	foreach(cell, members->tables)
	{
		Path *share = in_parallel ? members->make_path(members->arg, lfirst(cell), true) : NULL;

		path = share ? share : members->make_path(members->arg, lfirst(cell), false);
		if (path == NULL || (in_parallel && !path->parallel_safe))
			return NULL;
		if (share != NULL)
			shared = lappend(shared, share);
		else
			unshared = lappend(unshared, path);
		workers = Max(workers, path->parallel_workers);
		*rows += path->rows * (path->parallel_workers + 1);
	}
	if (in_parallel && (workers == 0 || (unshared != NIL && !enable_parallel_append)))
		return NULL;
	if (linitial(members->tables) == members->whole)
		return path;
	return (Path *) create_append_path(members->root, members->whole, unshared, shared, NIL, NULL,
									   workers, in_parallel && enable_parallel_append, -1);
}

RelOptInfo *
make_stand_in(const RelOptInfo *original)
{
	RelOptInfo *rel = memcpy(makeNode(RelOptInfo), original, sizeof(RelOptInfo));

	rel->pathlist = rel->partial_pathlist = rel->ppilist = NIL;
	rel->cheapest_unique_path = NULL;
	rel->consider_partitionwise_join = false;
	rel->part_scheme = NULL;
	rel->fdwroutine = NULL;
	rel->fdw_private = NULL;
	return rel;
}
