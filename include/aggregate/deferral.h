/*
 * deferral.h
 *	  Keeps the errors of groups that a join may yet drop.
 */
#ifndef ZONED_DEFERRAL_H
#define ZONED_DEFERRAL_H

#include "aggregate/states.h"
#include "expr/attempt.h"

/* The "own" of the states of a deferred_error_aggregate. */
typedef struct Deferral Deferral;

/*
 * Between the first and the last of these, an overflow in one of the context's expressions gives a
 * null, and is noted for the row's group.  The second says which that is, once the keys are known.
 */
extern void deferral_begin_batch(Deferral *deferral);
extern void deferral_set_groups(Deferral *deferral, Grouping grouping);
extern void deferral_end_batch(Deferral *deferral);

/* Takes a step for a group, and notes its error.  Returns false if the group has one by now. */
extern bool deferral_attempt(Deferral *deferral, uint32 group, AttemptStep step, void *arg);

#endif
