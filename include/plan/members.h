/*
 * members.h
 *	  The tables that a relation is made of, and paths that append them.
 */
#ifndef ZONED_MEMBERS_H
#define ZONED_MEMBERS_H

#include "nodes/pathnodes.h"

/* A relation itself, or all that it appends: partitions, children or the arms of a UNION ALL. */
extern List *leaf_tables(PlannerInfo *root, RelOptInfo *rel);
extern bool has_zoned_table(List *tables);

/* These put the columns of one of those tables in place of the whole relation's. */
extern List *exprs_for_member(PlannerInfo *root, List *exprs, RelOptInfo *table, RelOptInfo *whole);
extern PathTarget *target_for_member(PlannerInfo *root, PathTarget *target, RelOptInfo *table,
									 RelOptInfo *whole);

/* Makes one table's path, which is a partial one if "shared".  Returns NULL if there is none. */
typedef Path *(*MemberPath)(const void *arg, RelOptInfo *table, bool shared);

typedef struct Members
{
	PlannerInfo *root;
	RelOptInfo *whole;
	List *tables;
	MemberPath make_path;
	const void *arg;
} Members;

/*
 * Returns a path for all tables, or NULL.  It is a partial one if "in_parallel", and "rows" is set
 * to those of all its processes.
 */
extern Path *append_members(const Members *members, bool in_parallel, double *rows);

/* A copy of a relation that has no paths yet, so that a join with it must use those that we add. */
extern RelOptInfo *make_stand_in(const RelOptInfo *original);

#endif
