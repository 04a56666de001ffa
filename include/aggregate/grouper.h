/*
 * grouper.h
 *	  Gives each row of a batch the number of its group.
 */
#ifndef ZONED_GROUPER_H
#define ZONED_GROUPER_H

#include "expr/evaluator.h"

/* The groups of a batch's rows. */
typedef struct Grouping
{
	const uint32 *ids;	 /* NULL if all are in one */
	uint32 only;		 /* which is then this */
	const uint32 *tally; /* the rows of each group, where groups are few; else NULL */
} Grouping;

static inline uint32
group_of(Grouping grouping, uint32 row)
{
	return grouping.ids != NULL ? grouping.ids[row] : grouping.only;
}

typedef struct Grouper Grouper;

/* Takes a list of VectorExpr, which may be empty.  All its memory is in the current context. */
extern Grouper *grouper_create(List *keys);

extern Grouping grouper_assign(Grouper *grouper, uint32 count);

/* Numbers are below this, though not all are in use. */
extern uint32 grouper_limit(const Grouper *grouper);
extern bool grouper_has_group(const Grouper *grouper, uint32 id);

/* Has its memory context, with whatever else is kept there, passed a limit? */
extern bool grouper_outgrows(const Grouper *grouper, Size most_bytes);

/* All numbers, in the order of the one key, which is of FORM_INT or FORM_FLOAT. */
extern uint32 *grouper_sort(const Grouper *grouper, bool descending, bool nulls_first);
extern void grouper_prefetch(const Grouper *grouper, uint32 id);

/* Returns false if no row has had that number. */
extern bool grouper_keys(const Grouper *grouper, uint32 id, NullableDatum *keys);

#endif
