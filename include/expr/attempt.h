/*
 * attempt.h
 *	  Runs a step whose error may turn out not to matter.
 */
#ifndef ZONED_ATTEMPT_H
#define ZONED_ATTEMPT_H

typedef void (*AttemptStep)(void *arg);

/*
 * Each of these returns the step's error, in the current context, or NULL if it had none.
 *
 * The first is for a step that only computes: see expr_only_computes().  It catches just the errors
 * that a value can cause.
 */
extern ErrorData *attempt_computation(AttemptStep step, void *arg);

/*
 * This one is for any step.  It catches all but a cancel and a lack of resources.  In parallel
 * mode, where no subtransaction can begin, it catches nothing.
 */
extern ErrorData *attempt_in_subtransaction(AttemptStep step, void *arg);

/* Returns false, without the locks that the step has taken, if it timed out or met a deadlock. */
extern bool attempt_to_lock(AttemptStep step, void *arg);

#endif
