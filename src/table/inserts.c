/*
 * inserts.c
 *	  Adds rows to a table that is USING zoned.
 *
 * They go to the heap, unless they are part of a bulk load.  The caller then makes their index
 * entries, which is where keys.c looks for an archived row with the same key.
 */
#include "postgres.h"

#include "compat.h"

#include "access/heapam.h"
#include "commands/copy.h"

#include "store/numbering.h"
#include "table/bulk_insert.h"
#include "table/callbacks.h"
#include "table/keys.h"
#include "table/loads.h"

/* A COPY that inserts its rows one by one does not say when it is done. */
static bool
is_in_copy(void)
{
	return error_context_stack != NULL && error_context_stack->callback == CopyFromErrorCallback;
}

static void
insert_row(Relation relation, TupleTableSlot *slot, CommandId command, int options,
		   BulkInsertState bulk)
{
	if ((bulk != NULL ? !is_in_copy() : is_bulk_insert(command)) &&
		load_row(relation, slot, command, options))
		return;
	watch_indexes(relation);
	heapam->tuple_insert(relation, slot, command, options, bulk);
	check_hot_ctid(relation, &slot->tts_tid);
}

static void
insert_speculatively(Relation relation, TupleTableSlot *slot, CommandId command, int options,
					 BulkInsertState bulk, uint32 token)
{
	watch_indexes(relation);
	heapam->tuple_insert_speculative(relation, slot, command, options, bulk, token);
	check_hot_ctid(relation, &slot->tts_tid);
}

static void
insert_rows(Relation relation, TupleTableSlot **slots, int count, CommandId command, int options,
			BulkInsertState bulk)
{
	int taken = 0;

	while (taken < count && load_row(relation, slots[taken], command, options))
		taken++;
	if (taken == count)
		return;
	watch_indexes(relation);
	heapam->multi_insert(relation, slots + taken, count - taken, command, options, bulk);
	for (int i = taken; i < count; i++)
		check_hot_ctid(relation, &slots[i]->tts_tid);
}

static void
finish_bulk_insert(Relation relation, int options)
{
	finish_load(relation);
}

void
set_insert_callbacks(TableAmRoutine *routine)
{
	routine->tuple_insert = insert_row;
	routine->tuple_insert_speculative = insert_speculatively;
	routine->multi_insert = insert_rows;
	routine->finish_bulk_insert = finish_bulk_insert;
}
