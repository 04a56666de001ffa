/*
 * handover.c
 *	  Hands a bucket's list of files from a plan to its execution.
 *
 * The executor lists a table's files anew, since a plan may be old.  In a bucket that takes a round
 * trip, which may be a third of the query's time.  So if a plan is run by the statement that has
 * made it, its first execution takes the planner's list.  That is the list of a moment within the
 * statement, as its own would be.
 *
 * A table with a record is left out, since its list also depends on the snapshot.
 */
#include "postgres.h"

#include "compat.h"

#include "access/parallel.h"
#include "access/xact.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "catalog/declaration.h"
#include "catalog/handover.h"

/* We keep only the latest few, as a query may have as many such tables. */
#define KEPT_LISTS 8

/* A function may make a plan and not run it until much later, or until it has written a file. */
#define FRESH_MS 100

typedef struct Handover
{
	int number; /* zero if the place is free */
	TimestampTz statement_start;
	TimestampTz made_at;
	List *files;
	MemoryContext memory;
	MemoryContextCallback cleanup;
} Handover;

static Handover handovers[KEPT_LISTS];
static int last_number;

static void
free_place(void *handover)
{
	((Handover *) handover)->number = 0;
}

static List *
copy_files(List *files)
{
	List *copies = NIL;
	ListCell *cell;

	foreach(cell, files)
		copies = lappend(copies, copy_bucket_entry(lfirst(cell)));
	return copies;
}

int
hand_over_files(const Table *table)
{
	Handover *handover;
	MemoryContext caller;

	if (table->schema->is_stored || table->files == NIL || !is_remote(linitial(table->files)) ||
		table_options(table->schema->relation).storage != NULL)
		return 0;
	last_number = last_number % (PG_INT32_MAX - 1) + 1;
	handover = &handovers[last_number % KEPT_LISTS];
	if (handover->number != 0)
		MemoryContextDelete(handover->memory);

	caller = MemoryContextSwitchTo(AllocSetContextCreate(
		TopTransactionContext, "zoned list of files", ALLOCSET_DEFAULT_SIZES));
	*handover = (Handover){last_number,			  GetCurrentStatementStartTimestamp(),
						   GetCurrentTimestamp(), copy_files(table->files),
						   CurrentMemoryContext,  {free_place, handover}};
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &handover->cleanup);
	MemoryContextSwitchTo(caller);
	return last_number;
}

void
take_over_files(Table *table, int number)
{
	Handover *handover = &handovers[number % KEPT_LISTS];

	if (number == 0 || handover->number != number || IsParallelWorker())
		return;
	if (handover->statement_start == GetCurrentStatementStartTimestamp() &&
		!TimestampDifferenceExceeds(handover->made_at, GetCurrentTimestamp(), FRESH_MS) &&
		!may_have_pending_files())
		table_set_files(table, copy_files(handover->files));
	MemoryContextDelete(handover->memory);
}
