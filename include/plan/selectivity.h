/*
 * selectivity.h
 *	  How many of a file's rows will be read, and how many will pass.
 */
#ifndef ZONED_SELECTIVITY_H
#define ZONED_SELECTIVITY_H

#include "nodes/pathnodes.h"

#include "scan/table.h"

/* What PostgreSQL would guess for each leaf, worked out on first need. */
typedef struct Guesses Guesses;

extern Guesses *guesses_create(PlannerInfo *root, RelOptInfo *rel, const Conditions *conditions);

/* Of the rows that the file's pruner has left live, the share that passes the quals it can judge.
 */
extern double share_passing(TableFile *file, Guesses *guesses);

/* Of the whole table, the share that passes the others, such as those with parameters. */
extern double share_passing_others(const Guesses *guesses);

/*
 * Of the same rows, the share that the executor will still have to read: it also
 * has the filters, and the arguments that are unknown now.  The conditions need
 * not be the pruner's.
 */
extern double share_read(TableFile *file, const Conditions *conditions);

#endif
