/*
 * path_casts.h
 *	  What the maps can tell of a cast of a jsonb path.
 */
#ifndef ZONED_PATH_CASTS_H
#define ZONED_PATH_CASTS_H

#include "expr/condition.h"

/* Each is true wherever the comparison is, and null wherever the comparison is null. */
typedef struct CastTests
{
	List *of_numbers; /* NIL if there are no tests */
	Expr *of_digits;  /* may be NULL */
} CastTests;

/* Takes a condition whose paths have been made columns.  It may add more of those to the schema. */
extern CastTests tests_implied_by_cast(const Scope *scope, Expr *expr);

#endif
