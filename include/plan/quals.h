/*
 * quals.h
 *	  From PostgreSQL's expressions to predicate trees.
 */
#ifndef ZONED_QUALS_H
#define ZONED_QUALS_H

#include "maps/predicate.h"
#include "types/schema.h"

/*
 * Evaluates nothing, so it serves both the planner and the executor.  "untrusted"
 * has the positions of the quals that a security barrier keeps from hidden rows.
 */
extern Conditions *conditions_create(List *quals, Index varno, const Schema *schema,
									 const Bitmapset *untrusted);

#endif
