/*
 * safety.h
 *	  What an expression can be relied on to do, whatever its input.
 */
#ifndef ZONED_SAFETY_H
#define ZONED_SAFETY_H

#include "nodes/nodes.h"

/* No value of a column can make it fail, so it may be tried on values that no row would reach. */
extern bool expr_cannot_fail(Node *expr);

/* The same, but a column's value may make it overflow a float, a numeric or a bigint. */
extern bool expr_fails_only_at_extremes(Node *expr);

/* It only calls built-in functions on plain values, so an error in it leaves nothing to release. */
extern bool expr_only_computes(Node *expr);

/* It is null when its one column is. */
extern bool is_null_for_null(Node *expr, Index varno);

#endif
