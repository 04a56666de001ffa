/*
 * selectivity.h
 *	  How many of a file's rows will be read, and how many will pass.
 */
#ifndef ZONED_SELECTIVITY_H
#define ZONED_SELECTIVITY_H

#include "nodes/pathnodes.h"

#include "catalog/table.h"

/* A column with this many values for its rows is taken to have other ones in each file. */
static inline bool
is_id_like(const Footer *footer, const StoredColumn *column)
{
	return column->distinct > footer->rows / 10;
}

/* What PostgreSQL would guess for each leaf, worked out on first need. */
typedef struct Guesses Guesses;

extern Guesses *guesses_create(PlannerInfo *root, RelOptInfo *rel, const Quals *quals);

/* Of a file's live rows, the share that passes the quals whose arguments are known now. */
extern double share_passing(TableFile *file, Guesses *guesses);

/* Of the whole table, the share that passes the others, such as those with parameters. */
extern double share_passing_others(const Guesses *guesses);

/*
 * Of the same rows, the share that the executor will still have to read: it also
 * has the Bloom filters, and the arguments that are unknown now.  The quals need
 * not be the pruner's.  A value that they look for lies in one of so many files.
 */
extern double share_read(TableFile *file, const Quals *quals, double files);

#endif
