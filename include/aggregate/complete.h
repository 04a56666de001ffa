/*
 * complete.h
 *	  Groups and aggregates to the end, so that no Finalize step is needed.
 */
#ifndef ZONED_COMPLETE_H
#define ZONED_COMPLETE_H

#include "port/atomics.h"

#include "aggregate/feed.h"

/* In the outputs, column i of the input is a Var of this varno, with the number i + 1. */
#define INPUT_VARNO 1

typedef struct CompletePlan
{
	List *outputs;	/* the keys, and then any Aggrefs and GroupingFuncs */
	List *key_refs; /* of each key, as a GroupingFunc refers to it */
	List *sets;		/* for each grouping set, the positions of its keys */
	int shares;		/* into which the groups of each set are divided */
	double groups;	/* as estimated for one share of one set */

	/* If only the first so many groups are wanted, in some order: see top_groups_create(). */
	int wanted;
	List *order;
} CompletePlan;

typedef struct Complete Complete;

/* The input is the node that gives the rows.  It must give the same ones if it is run again. */
extern Complete *complete_create(const CompletePlan *plan, PlanState *parent, PlanState *input);

/* Scans below the input may put their rows here, in place of returning them. */
extern Feed *complete_feed(const Complete *complete);

/* Makes it take its tasks from a counter that other processes use too. */
extern void complete_share_tasks(Complete *complete, pg_atomic_uint32 *next_task);

/* Moves to the next group. */
extern bool complete_next(Complete *complete);

/* Computes one of its outputs, in the current context.  None may be asked for twice. */
extern NullableDatum complete_output(Complete *complete, int output);

extern void complete_restart(Complete *complete);

/* How often it has written a row to a temporary file. */
extern uint64 complete_rows_spilled(const Complete *complete);

#endif
