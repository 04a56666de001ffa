/*
 * row_marks.c
 *	  Which archived rows have been deleted, by whom, and where their new versions are.
 *
 * mark_items.c describes the items that say so.
 */
#include "postgres.h"

#include "compat.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "storage/bufmgr.h"
#include "utils/snapmgr.h"

#include "codec/vector.h"
#include "store/row_marks.h"

/* A long transaction's marks cannot be folded yet, and we give up after so many. */
#define MOST_YOUNG_MARKS 64

/*
 * The item is deleted with its file, which old snapshots go on reading.  So the scan must be one of
 * the whole history.
 *
 * The copies in the heap, by which an old snapshot judges these rows, are deleted as by the
 * archiver's first command.  So a snapshot of one of its later commands would find them nowhere.
 */
static bool
hides_newcomers(const ItemScan *scan, Snapshot snapshot)
{
	if (item_is_visible(scan, snapshot))
		return false;
	if (snapshot->curcid > FirstCommandId &&
		TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetXmin(scan->tuple->t_data)))
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_IN_USE),
			errmsg(
				"cannot read zoned table %s in a statement that began before this transaction archived it",
				scan->storage->table),
			errhint("Call zoned_archive() in a statement of its own, with no cursor open."));
	return true;
}

static uint32
add_newcomers(const StoredFile *file, Range stretches, Snapshot snapshot, RowSet *sets)
{
	uint32 found = 0;
	SnapshotData history;
	ItemScan scan;

	if (!file->has_newcomers || !IsMVCCSnapshot(snapshot))
		return 0;
	history = whole_history();
	for (items_of_stretches(&scan, file, &history, ITEM_NEWCOMERS, stretches); items_next(&scan);)
		if (hides_newcomers(&scan, snapshot))
			found |= add_to_its_set(&scan, file, stretches, sets);
	items_end(&scan);
	return found;
}

uint32
find_hidden_rows(const StoredFile *file, Range stretches, Snapshot snapshot, RowSet *sets)
{
	size_t bytes = (stretches.end - stretches.start) * sizeof(RowSet);
	RowSet touched[STRETCHES_AT_ONCE];
	uint32 found;

	Assert(bytes <= sizeof(touched));
	memset(touched, 0, bytes);
	memset(sets, 0, bytes);
	found = add_rows_of_kind(file, snapshot, ITEM_TOUCHED, stretches, touched);
	if (found != 0)
		(void) add_rows_of_kind(file, snapshot, ITEM_GONE, stretches, sets);
	if (found != 0 && memcmp(touched, sets, bytes) != 0)
	{
		found |= add_rows_of_kind(file, snapshot, ITEM_BULK_MARK, stretches, sets);
		found |= add_rows_of_kind(file, snapshot, ITEM_ROW_MARK, stretches, sets);

		/* Unless the snapshot is an MVCC one, a mark may have been folded under us. */
		if (!IsMVCCSnapshot(snapshot))
			found |= add_rows_of_kind(file, snapshot, ITEM_GONE, stretches, sets);
	}
	return found | add_newcomers(file, stretches, snapshot, sets);
}

/* Where the marks are many, most rows that have been touched have one. */
uint64
estimate_hidden_rows(const StoredFile *file, uint64 stretch, Snapshot snapshot)
{
	SnapshotData history = whole_history();
	Range one = {stretch, stretch + 1};
	RowSet rows = {0};
	int marks = 0;
	ItemScan scan;

	items_of_stretch(&scan, file, &history, ITEM_ROW_MARK, stretch);
	while (marks <= MOST_YOUNG_MARKS && items_next(&scan))
		marks++;
	items_end(&scan);
	if (marks > MOST_YOUNG_MARKS)
		(void) add_rows_of_kind(file, snapshot, ITEM_TOUCHED, one, &rows);
	else
		(void) find_hidden_rows(file, one, snapshot, &rows);
	return row_set_count(&rows);
}

bool
may_have_hidden_rows(const StoredFile *file, uint64 rows, Snapshot snapshot)
{
	SnapshotData history;
	ItemScan scan;
	bool found;

	items_of_file(&scan, file->storage, snapshot, ITEM_TOUCHED, 0, (int64) file->first_row,
				  (int64) (file->first_row + rows) - 1);
	found = items_next(&scan);
	items_end(&scan);
	if (found || !file->has_newcomers || !IsMVCCSnapshot(snapshot))
		return found;

	history = whole_history();
	items_of_file(&scan, file->storage, &history, ITEM_NEWCOMERS, 0, (int64) file->first_row,
				  (int64) (file->first_row + rows) - 1);
	found = items_next(&scan) && hides_newcomers(&scan, snapshot);
	items_end(&scan);
	return found;
}

static bool
bitmap_has_row(const ItemScan *scan, ArchivedRow row)
{
	BitmapData data;

	copy_bitmap(scan, &data);
	return bit_test(data.rows.bits, row.row % STRETCH_ROWS);
}

/* Stops at the first item of a kind that has the row.  The scan must be ended in either case. */
static bool
find_item_with_row(ItemScan *scan, ArchivedRow row, Snapshot snapshot, ItemKind kind)
{
	int64 number = number_of_row(row);

	if (kind == ITEM_ROW_MARK || kind == ITEM_ANCHOR)
	{
		items_of_file(scan, row.file->storage, snapshot, kind, 0, number, number);
		return items_next(scan);
	}
	items_of_stretch(scan, row.file, snapshot, kind, row.row / STRETCH_ROWS);
	while (items_next(scan))
		if (bitmap_has_row(scan, row))
			return true;
	return false;
}

static bool
has_item_with_row(ArchivedRow row, Snapshot snapshot, ItemKind kind)
{
	ItemScan scan;
	bool found = find_item_with_row(&scan, row, snapshot, kind);

	items_end(&scan);
	return found;
}

static bool
is_hidden_newcomer(ArchivedRow row, Snapshot snapshot)
{
	SnapshotData history = whole_history();
	ItemScan scan;
	bool is_hidden = find_item_with_row(&scan, row, &history, ITEM_NEWCOMERS) &&
					 hides_newcomers(&scan, snapshot);

	items_end(&scan);
	return is_hidden;
}

bool
row_is_hidden(ArchivedRow row, Snapshot snapshot)
{
	if (row.file->has_newcomers && IsMVCCSnapshot(snapshot) && is_hidden_newcomer(row, snapshot))
		return true;
	return has_item_with_row(row, snapshot, ITEM_TOUCHED) &&
		   (has_item_with_row(row, snapshot, ITEM_ROW_MARK) ||
			has_item_with_row(row, snapshot, ITEM_BULK_MARK) ||
			has_item_with_row(row, snapshot, ITEM_GONE));
}

static RowFate
fate_by_mark(const ItemScan *scan)
{
	RowFate fate = {HeapTupleHeaderGetXmin(scan->tuple->t_data)};
	RowMarkData data;

	ItemPointerSetInvalid(&fate.successor);
	if (TransactionIdIsCurrentTransactionId(fate.deleter))
		fate.command = HeapTupleHeaderGetCmin(scan->tuple->t_data);
	if (scan->item.kind != ITEM_ROW_MARK)
		return fate;

	copy_mark(scan, &data, sizeof(data));
	fate.successor = data.successor;
	fate.keeps_key = data.keeps_key != 0;
	if (data.checksum != make_row_mark_data(fate, scan->item.number).checksum)
		report_invalid_mark(scan->storage);
	return fate;
}

RowFate
row_fate(ArchivedRow row)
{
	SnapshotData history = whole_history();

	return has_item_with_row(row, &history, ITEM_TOUCHED) ? touched_row_fate(row)
														  : (RowFate){InvalidTransactionId};
}

/* ITEM_GONE is asked last, since a mark is deleted only after it has been folded into that. */
RowFate
touched_row_fate(ArchivedRow row)
{
	static const ItemKind kinds[] = {ITEM_ROW_MARK, ITEM_BULK_MARK, ITEM_GONE};
	SnapshotData history = whole_history();
	RowFate fate = {InvalidTransactionId};

	for (size_t i = 0; i < lengthof(kinds) && !TransactionIdIsValid(fate.deleter); i++)
	{
		ItemScan scan;

		if (find_item_with_row(&scan, row, &history, kinds[i]))
			fate = fate_by_mark(&scan);
		items_end(&scan);
	}
	return fate;
}

void
read_stretch_history(const StoredFile *file, uint64 stretch, TransactionId *deleters,
					 RowSet *newcomers, TransactionId *archiver)
{
	static const ItemKind kinds[] = {ITEM_GONE, ITEM_BULK_MARK, ITEM_ROW_MARK, ITEM_NEWCOMERS};
	SnapshotData history = whole_history();
	int64 start = stretch_start(file, stretch);

	memset(deleters, 0, STRETCH_ROWS * sizeof(TransactionId));
	*newcomers = (RowSet){0};
	for (size_t i = 0; i < lengthof(kinds); i++)
	{
		ItemScan scan;

		for (items_of_stretch(&scan, file, &history, kinds[i], stretch); items_next(&scan);)
		{
			TransactionId xid = HeapTupleHeaderGetXmin(scan.tuple->t_data);
			RowSet rows = {0};

			if (kinds[i] == ITEM_ROW_MARK)
				deleters[scan.item.number - start] = xid;
			else
				add_rows_of_item(&scan, start, kinds[i] == ITEM_NEWCOMERS ? newcomers : &rows);
			if (kinds[i] == ITEM_NEWCOMERS)
				*archiver = xid;
			for (int row = 0; kinds[i] != ITEM_ROW_MARK && row < STRETCH_ROWS; row++)
				if (bit_test(rows.bits, row))
					deleters[row] = xid;
		}
		items_end(&scan);
	}
}
