/*
 * selectivity.h
 *	  How many of a file's rows will be read, and how many will pass.
 */
#ifndef ZONED_SELECTIVITY_H
#define ZONED_SELECTIVITY_H

#include "nodes/pathnodes.h"

#include "catalog/table.h"

/* Has the column so many distinct values that other files probably have different ones? */
static inline bool
is_id_like(const Footer *footer, const StoredColumn *column)
{
	return column->distinct > footer->rows / 10;
}

/* With more values than this, ANALYZE's list of common ones says less than the footer's count. */
#define FEW_DISTINCT THRESHOLD("few_distinct", 10000)

/* A cache of PostgreSQL's own selectivity estimate for each leaf. */
typedef struct Guesses Guesses;

/* The shares that it gives leave out the qual that is "apart", if there is one. */
extern Guesses *guesses_create(PlannerInfo *root, RelOptInfo *rel, const Quals *quals,
							   const Leaf *apart);

/* Of a file's live rows, the share that passes the quals whose arguments are known now. */
extern double share_passing(TableFile *file, Guesses *guesses);

/* Of the whole table, the share that passes the others, such as those with parameters. */
extern double share_passing_others(const Guesses *guesses);

/*
 * Estimates the share of a file's live rows that the executor will read.  It prunes more than the
 * planner did, since it also uses Bloom filters and knows the parameters.  The quals need not be
 * the pruner's.  A value that they look for is assumed to be in one of "files" files.
 */
extern double share_read(TableFile *file, const Quals *quals, double files);

#endif
