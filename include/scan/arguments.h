/*
 * arguments.h
 *	  Gives the leaves of a scan's predicates the present values of their arguments.
 */
#ifndef ZONED_ARGUMENTS_H
#define ZONED_ARGUMENTS_H

#include "expr/evaluator.h"
#include "maps/predicate.h"

typedef struct Arguments Arguments;

/* Evaluates nothing. */
extern Arguments *arguments_create(EvalContext *context, const Quals *quals);

/* Call this at the start of each scan. */
extern void arguments_evaluate(Arguments *arguments);

/* Takes from the matchers the arguments that may have changed since. */
extern void arguments_forget(Arguments *arguments);

#endif
