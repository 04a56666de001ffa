/*
 * known_sets.h
 *	  The sets of values that have lately been searched out for long lists.
 */
#ifndef ZONED_KNOWN_SETS_H
#define ZONED_KNOWN_SETS_H

#include "nodes/primnodes.h"

#include "expr/intset.h"

/*
 * As rising_intset() of a function, or without one as intset_create().  If there are several keys,
 * "list" is the array that they are from, which must not be toasted.
 */
extern IntSet *intset_of_keys(Expr *function, const IntComparison *comparison, Datum list);

#endif
