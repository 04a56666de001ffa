/*
 * quals.h
 *	  From PostgreSQL's expressions to the predicates that pruning works on.
 */
#ifndef ZONED_QUALS_H
#define ZONED_QUALS_H

#include "maps/predicate.h"

/* Evaluates nothing, so it serves both the planner and the executor.  See Quals.untrusted. */
extern Quals *quals_create(List *exprs, Scope scope, const Bitmapset *untrusted);

#endif
