/*
 * conflicts.c
 *	  What other transactions have done, or are doing, to some rows of a file.
 *
 * A heap's row carries the id of the transaction that is changing it, for others to wait on.  Our
 * rows cannot, but marks can: a "dirty" snapshot sees those that have not been committed yet, and
 * tells whose they are.  So whoever wants to change rows looks for marks on them, and adds its own,
 * while it holds the storage's mutex.  No one waits for a transaction while holding that.
 *
 * A row that has been deleted may live on as an updated one, and we cannot tell.  So where a heap
 * would go on to the newer version, we fail with SQLSTATE 40001.
 */
#include "postgres.h"

#include "compat.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "utils/snapmgr.h"

#include "change/conflicts.h"

static void
note(Findings *findings, RowsState state, TransactionId blocker)
{
	if (state > findings->state)
		*findings = (Findings){state, blocker};
}

static bool
was_removed_by_us(const StoredFile *file)
{
	ItemScan scan;
	bool result;

	items_of_file(&scan, file->storage, storage_whole_history(file->storage), ITEM_ENTRY, file->id,
				  0, 0);
	result = items_next(&scan) && TransactionIdIsCurrentTransactionId(item_deleter(&scan));
	items_end(&scan);
	return result;
}

/* We never move the rows that one of our own statements is working on, so those were deleted. */
void
examine_entry(Findings *findings, const StoredFile *file)
{
	SnapshotData dirty;
	ItemScan scan;

	InitDirtySnapshot(dirty);
	items_of_file(&scan, file->storage, &dirty, ITEM_ENTRY, file->id, 0, 0);
	if (!items_next(&scan))
		note(findings, was_removed_by_us(file) ? ROWS_DELETED_BY_US : ROWS_MOVED,
			 InvalidTransactionId);
	else if (TransactionIdIsValid(dirty.xmin) || TransactionIdIsValid(dirty.xmax))
		note(findings, ROWS_BUSY, TransactionIdIsValid(dirty.xmin) ? dirty.xmin : dirty.xmax);
	items_end(&scan);
}

void
examine_locks(Findings *findings, const StoredFile *file, uint64 stretch, const RowSet *rows)
{
	int64 start = (int64) stretch * STRETCH_ROWS;
	int first = 0;
	int last = STRETCH_WORDS - 1;
	SnapshotData dirty;
	ItemScan scan;

	/* A lock is on one row, so we need look no further than from the first to the last. */
	while (first < last && rows->bits[first] == 0)
		first++;
	while (first < last && rows->bits[last] == 0)
		last--;

	InitDirtySnapshot(dirty);
	items_of_file(&scan, file->storage, &dirty, ITEM_LOCK, file->id, start + first * INT64CONST(64),
				  start + last * INT64CONST(64) + 63);
	while (items_next(&scan))
	{
		uint64 place = scan.item.number - start;

		if (TransactionIdIsValid(dirty.xmin) && (rows->bits[place / 64] >> (place % 64) & 1))
			note(findings, ROWS_BUSY, dirty.xmin);
	}
	items_end(&scan);
}

static bool
sets_overlap(const RowSet *a, const RowSet *b)
{
	uint64 shared = 0;

	for (size_t i = 0; i < STRETCH_WORDS; i++)
		shared |= a->bits[i] & b->bits[i];
	return shared != 0;
}

void
examine_deletions(Findings *findings, const StoredFile *file, uint64 stretch, const RowSet *rows)
{
	SnapshotData dirty;
	ItemScan scan;

	InitDirtySnapshot(dirty);
	marks_begin(&scan, file, &dirty, ITEM_DELETION, stretch, stretch);
	while (items_next(&scan))
	{
		HeapTupleHeader header = scan.tuple->t_data;
		RowSet marked = {0};

		mark_add_rows(&scan, &marked);
		if (!sets_overlap(rows, &marked))
			continue;
		if (TransactionIdIsValid(dirty.xmin))
			note(findings, ROWS_BUSY, dirty.xmin);
		else if (!TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetXmin(header)))
			note(findings, ROWS_DELETED, InvalidTransactionId);
		else
			note(findings, ROWS_DELETED_BY_US, InvalidTransactionId);
	}
	items_end(&scan);
}

static bool
has_busy_items(const StoredFile *file, ItemKind kind)
{
	SnapshotData dirty;
	ItemScan scan;
	bool found = false;

	InitDirtySnapshot(dirty);
	items_of_file(&scan, file->storage, &dirty, kind, file->id, PG_INT64_MIN, PG_INT64_MAX);
	while (!found && items_next(&scan))
		found = TransactionIdIsValid(dirty.xmin);
	items_end(&scan);
	return found;
}

bool
has_busy_marks(const StoredFile *file)
{
	return has_busy_items(file, ITEM_DELETION) || has_busy_items(file, ITEM_LOCK);
}

void
report_conflict(const StoredFile *file, RowsState state)
{
	if (state == ROWS_DELETED_BY_US)
		ereport(
			ERROR, errcode(ERRCODE_TRIGGERED_DATA_CHANGE_VIOLATION),
			errmsg(
				"a row of zoned table %s was already modified by an operation triggered by the current command",
				file->storage->table));
	ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
			errmsg("could not serialize access to zoned table %s", file->storage->table),
			state == ROWS_MOVED
				? errdetail(
					  "A row was moved to another file, or deleted, after the snapshot was taken.")
				: errdetail("A row was updated or deleted after the snapshot was taken."),
			errhint("Run the transaction again."));
}
