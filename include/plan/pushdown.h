/*
 * pushdown.h
 *	  Paths that aggregate in the scan.
 */
#ifndef ZONED_PUSHDOWN_H
#define ZONED_PUSHDOWN_H

#include "nodes/pathnodes.h"
#include "plan/members.h"

typedef struct Pushdown
{
	PlannerInfo *root;
	RelOptInfo *input;
	RelOptInfo *output;
	List *tables;	/* the input, or what it appends: partitions, children or arms of a UNION ALL */
	List *clauses;	/* to group by */
	bool has_keys;	/* even if all were found redundant */
	List *pathkeys; /* of the clauses */
	List *having;
	PathTarget
		*input_target; /* what an Agg node needs of a table, or NULL if the tables give that */
	PathTarget *partial_target;
	PathTarget *final_target;
	double groups;
	bool
		defers_errors; /* the partial target ends in a deferred error, which no Agg node can give */
} Pushdown;

/* Adds all paths to the output.  The steps below are its parts. */
extern void push_down(Pushdown *pushdown, List *all_clauses, List *tlist);

/* The keys and partial aggregates that the Finalize step needs, or NULL if it needs more. */
extern PathTarget *make_partial_target(Pushdown *pushdown, List *all_clauses, List *tlist);

/* Estimates the number of groups, and returns whether any table can aggregate in its scan. */
extern bool survey_tables(Pushdown *pushdown);

/* All partial results, from one process or from several.  NULL if that cannot be done. */
extern Path *aggregate_tables(const Pushdown *pushdown, bool in_parallel);

/* Puts each kind of Finalize step on such a path, which may be NULL. */
extern void add_final_paths(const Pushdown *pushdown, Path *partial);

#endif
