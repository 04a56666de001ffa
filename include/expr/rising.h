/*
 * rising.h
 *	  Which values of a column can satisfy a comparison of a function that keeps their order.
 */
#ifndef ZONED_RISING_H
#define ZONED_RISING_H

#include "nodes/primnodes.h"

#include "expr/intset.h"

/* Is it one column under a few such functions, whose other arguments are constants? */
extern bool is_rising_function(Expr *expr);

/*
 * A set that has every value of the column for which the comparison of "function" with the keys is
 * true or raises an error, and perhaps some more.
 */
extern IntSet *rising_intset(Expr *function, const IntComparison *comparison);

#endif
