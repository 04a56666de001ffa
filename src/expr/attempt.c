/*
 * attempt.c
 *	  Runs a step whose error may turn out not to matter.
 *
 * We often do work ahead of its time, such as evaluating a condition's argument before any row has
 * come to that condition.  If such work fails, the query must fail only when it does need the work.
 *
 * To go on after an error takes a subtransaction, which releases the locks and pins that the step
 * held.  A built-in function on plain values holds nothing but memory.  So for those we do without
 * one, which is faster and also works in parallel mode.
 */
#include "postgres.h"

#include "compat.h"

#include "access/xact.h"
#include "utils/resowner.h"

#include "expr/attempt.h"

static ErrorData *
catch_error(AttemptStep step, void *arg)
{
	MemoryContext caller = CurrentMemoryContext;
	ErrorData *volatile error = NULL;

	PG_TRY();
	{
		step(arg);
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(caller);
		error = CopyErrorData();
		FlushErrorState();
	}
	PG_END_TRY();
	return error;
}

static bool
is_about_the_server(int code)
{
	return ERRCODE_TO_CATEGORY(code) == ERRCODE_OPERATOR_INTERVENTION ||
		   ERRCODE_TO_CATEGORY(code) == ERRCODE_INSUFFICIENT_RESOURCES ||
		   code == ERRCODE_T_R_DEADLOCK_DETECTED || code == ERRCODE_LOCK_NOT_AVAILABLE;
}

ErrorData *
attempt_computation(AttemptStep step, void *arg)
{
	ErrorData *error = catch_error(step, arg);

	if (error != NULL && (is_about_the_server(error->sqlerrcode) ||
						  ERRCODE_TO_CATEGORY(error->sqlerrcode) == ERRCODE_INTERNAL_ERROR))
		ReThrowError(error);
	return error;
}

static ErrorData *
catch_in_subtransaction(AttemptStep step, void *arg)
{
	MemoryContext caller = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	ErrorData *error;

	if (!can_begin_subtransaction())
	{
		step(arg);
		return NULL;
	}

	BeginInternalSubTransaction(NULL);
	MemoryContextSwitchTo(caller);
	error = catch_error(step, arg);
	if (error == NULL)
		ReleaseCurrentSubTransaction();
	else
		RollbackAndReleaseCurrentSubTransaction();
	MemoryContextSwitchTo(caller);
	CurrentResourceOwner = owner;
	return error;
}

ErrorData *
attempt_in_subtransaction(AttemptStep step, void *arg)
{
	ErrorData *error = catch_in_subtransaction(step, arg);

	if (error != NULL && is_about_the_server(error->sqlerrcode))
		ReThrowError(error);
	return error;
}

bool
attempt_to_lock(AttemptStep step, void *arg)
{
	ErrorData *error = catch_in_subtransaction(step, arg);

	if (error != NULL && error->sqlerrcode != ERRCODE_LOCK_NOT_AVAILABLE &&
		error->sqlerrcode != ERRCODE_T_R_DEADLOCK_DETECTED)
		ReThrowError(error);
	if (error != NULL)
		FreeErrorData(error);
	return error == NULL;
}
