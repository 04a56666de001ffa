/*
 * equality.h
 *	  For which expressions equal values are also identical.
 */
#ifndef ZONED_EQUALITY_H
#define ZONED_EQUALITY_H

#include "nodes/primnodes.h"

/* Are two values of it equal, by that operator, only if they have the same stored form? */
extern bool has_one_form_per_value(Expr *expr, Oid equality);

/* The same, but for a caller that also knows a float's two zeros to be equal. */
extern bool can_tell_equals(Expr *expr, Oid equality);

#endif
