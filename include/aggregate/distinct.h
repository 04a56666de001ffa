/*
 * distinct.h
 *	  Finds the first row that has each value in each group, for an aggregate with DISTINCT.
 */
#ifndef ZONED_DISTINCT_H
#define ZONED_DISTINCT_H

#include "aggregate/states.h"

typedef struct Distinct Distinct;

/* It lives in the states' memory.  Equal values of their type must have equal stored forms. */
extern Distinct *distinct_create(const GroupStates *states);

/* Takes a flat vector without nulls, and sets the bits of the rows that are not to count now. */
extern void distinct_mark_repeats(Distinct *distinct, const Vector *values, Grouping grouping,
								  uint64 *repeats);

/* After the last batch: the next values that have yet to count, or NULL if there are no more. */
extern const Vector *distinct_next_held(Distinct *distinct, Grouping *grouping);

extern void distinct_end(Distinct *distinct);

#endif
