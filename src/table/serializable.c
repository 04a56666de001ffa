/*
 * serializable.c
 *	  Tells PostgreSQL's SERIALIZABLE checks what has been read of an archive.
 *
 * As on a heap, a reader first takes a predicate lock and then looks for changes that it cannot
 * see.  A writer first makes its mark and then looks for predicate locks.  So one of the two
 * notices the other.  The locks are those of the table and of the rows' ctids.
 *
 * A move gives rows other ctids.  The mover promotes all locks to the table, and a reader whose
 * snapshot is older than the move does the same for its own.
 */
#include "postgres.h"

#include "compat.h"

#include "access/htup_details.h"
#include "access/subtrans.h"
#include "access/xact.h"
#include "storage/predicate.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "table/serializable.h"

/* Those that this transaction has noted as a whole.  Any later writer will find its lock. */
static List *tables_read = NIL;

static bool
is_serializable(Snapshot snapshot)
{
	return IsolationIsSerializable() && IsMVCCSnapshot(snapshot);
}

static bool
is_concurrent(TransactionId writer, Snapshot snapshot)
{
	return TransactionIdIsNormal(writer) && !TransactionIdIsCurrentTransactionId(writer) &&
		   XidInMVCCSnapshot(writer, snapshot);
}

static void
note_writer(Relation relation, TransactionId writer, Snapshot snapshot)
{
	if (is_concurrent(writer, snapshot))
		CheckForSerializableConflictOut(relation, SubTransGetTopmostTransaction(writer), snapshot);
}

/* Returns whether there were any. */
static bool
note_writers(Relation relation, ItemKind kind, Snapshot snapshot)
{
	Storage storage = {RelationGetForm(relation)->reltoastrelid, RelationGetRelationName(relation),
					   .archive_of = RelationGetRelid(relation)};
	Snapshot history = storage_whole_history(&storage);
	bool any = false;
	ItemScan scan;

	items_of_kinds(&scan, &storage, history, kind, kind);
	while (items_next(&scan))
	{
		TransactionId writer = HeapTupleHeaderGetXmin(scan.tuple->t_data);

		any |= is_concurrent(writer, snapshot);
		note_writer(relation, writer, snapshot);
	}
	items_end(&scan);
	pfree(history);
	return any;
}

static void
forget_tables(void *unused)
{
	tables_read = NIL;
}

static void
remember_table(Relation relation)
{
	static MemoryContextCallback at_end = {forget_tables};
	MemoryContext caller = MemoryContextSwitchTo(TopTransactionContext);

	if (tables_read == NIL)
		MemoryContextRegisterResetCallback(TopTransactionContext, &at_end);
	tables_read = lappend_oid(tables_read, RelationGetRelid(relation));
	MemoryContextSwitchTo(caller);
}

static bool
has_more_to_note(Relation relation, Snapshot snapshot)
{
	return is_serializable(snapshot) && !list_member_oid(tables_read, RelationGetRelid(relation));
}

void
note_table_read(Relation relation, Snapshot snapshot)
{
	if (!has_more_to_note(relation, snapshot))
		return;

	/* A foreign key's check may have a later one, to which fewer writers are concurrent. */
	snapshot = GetTransactionSnapshot();
	PredicateLockRelation(relation, snapshot);
	(void) note_writers(relation, ITEM_ENTRY, snapshot);
	(void) note_writers(relation, ITEM_ROW_MARK, snapshot);
	(void) note_writers(relation, ITEM_BULK_MARK, snapshot);
	remember_table(relation);
}

bool
note_row_read(Relation relation, ArchivedRow row, Snapshot snapshot)
{
	ItemPointerData tid = tid_of(row);
	TransactionId deleter;

	if (!is_serializable(snapshot))
		return false;
	PredicateLockTID(relation, &tid, snapshot, InvalidTransactionId);
	deleter = row_fate(row).deleter;
	note_writer(relation, deleter, snapshot);
	return !TransactionIdIsValid(deleter);
}

void
note_moves(Relation relation, Snapshot snapshot)
{
	if (has_more_to_note(relation, snapshot) && (note_writers(relation, ITEM_ENTRY, snapshot) ||
												 note_writers(relation, ITEM_NEWCOMERS, snapshot)))
		note_table_read(relation, snapshot);
}
