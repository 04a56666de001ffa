/*
 * mark_items.c
 *	  The items that stand in for the headers of archived rows.
 *
 * A heap's row has a header, which says who has locked or deleted it.  An archived row has none, so
 * items stand in for that.  They are made only for the rows that need them:
 *
 * ITEM_ANCHOR is an empty, frozen row, whose header carries the archived row's locks.
 *
 * ITEM_ROW_MARK deletes one row for the snapshots that see the mark, and names its new version.
 *
 * ITEM_BULK_MARK deletes many rows of a stretch.  The command that has inserted it goes on adding
 * rows in place, so a large DELETE needs no anchor and no item for each.  That is allowed only for
 * rows that nobody has locked or marked, and ITEM_TOUCHED says which those are.
 *
 * ITEM_GONE has the rows that are deleted for all snapshots.  Old marks are folded into it, so that
 * a scan has few to read.
 *
 * ITEM_NEWCOMERS hides rows from the snapshots that do not see it: see table/heap_copy.c.
 *
 * An item's number is that of its first row in the archive, or of its stretch's.  ITEM_TOUCHED and
 * ITEM_GONE are frozen, and only forget_stale_touches() ever clears a bit.  Since items change in
 * place, we copy them while their page is locked.
 *
 * row_marks.c reads them, and marking.c writes them.
 */
#include "postgres.h"

#include "compat.h"

#include "storage/bufmgr.h"
#include "utils/snapmgr.h"

#include "codec/vector.h"
#include "format/segment.h"
#include "store/mark_items.h"
#include "store/marking.h"

uint64
bitmap_checksum(const RowSet *rows, int64 number)
{
	uint64 sum = 0;
	uint64 sum_of_sums = 0;

	for (size_t i = STRETCH_WORDS; i-- > 0;)
	{
		sum += rows->bits[i];
		sum_of_sums += sum;
	}
	return (uint64) number + 1 + weigh_word(2 * sum_of_sums - sum, 0);
}

BitmapData
make_bitmap_data(const RowSet *rows, int64 number)
{
	return (BitmapData){bitmap_checksum(rows, number), *rows};
}

RowMarkData
make_row_mark_data(RowFate fate, int64 number)
{
	RowMarkData data = {0, fate.successor, fate.keeps_key};

	data.checksum = checksum(&data.successor, sizeof(data) - sizeof(data.checksum), number);
	return data;
}

_Noreturn void
report_invalid_mark(const Storage *storage)
{
	report_storage_damage(storage, "A mark on its rows is invalid.");
}

void
copy_mark(const ItemScan *scan, void *data, size_t len)
{
	if (scan->item.len != len)
		report_invalid_mark(scan->storage);
	LockBuffer(item_buffer(scan), BUFFER_LOCK_SHARE);
	memcpy(data, scan->item.data, len);
	LockBuffer(item_buffer(scan), BUFFER_LOCK_UNLOCK);
}

void
copy_bitmap(const ItemScan *scan, BitmapData *data)
{
	copy_mark(scan, data, sizeof(BitmapData));
	if (data->checksum != bitmap_checksum(&data->rows, scan->item.number))
		report_invalid_mark(scan->storage);
}

void
row_set_add_all(RowSet *rows, const RowSet *more)
{
	for (size_t i = 0; i < STRETCH_WORDS; i++)
		rows->bits[i] |= more->bits[i];
}

void
add_rows_of_item(const ItemScan *scan, int64 start, RowSet *rows)
{
	BitmapData data;

	if (scan->item.kind == ITEM_ROW_MARK || scan->item.kind == ITEM_ANCHOR)
	{
		bit_set(rows->bits, scan->item.number - start);
		return;
	}
	copy_bitmap(scan, &data);
	row_set_add_all(rows, &data.rows);
}

void
items_of_stretches(ItemScan *scan, const StoredFile *file, Snapshot snapshot, ItemKind kind,
				   Range stretches)
{
	items_of_file(scan, file->storage, snapshot, kind, 0, stretch_start(file, stretches.start),
				  Min(stretch_start(file, stretches.end), (int64) file->end_row) - 1);
}

void
items_of_stretch(ItemScan *scan, const StoredFile *file, Snapshot snapshot, ItemKind kind,
				 uint64 stretch)
{
	items_of_stretches(scan, file, snapshot, kind, (Range){stretch, stretch + 1});
}

uint32
add_to_its_set(const ItemScan *scan, const StoredFile *file, Range stretches, RowSet *sets)
{
	uint64 stretch = ((uint64) scan->item.number - file->first_row) / STRETCH_ROWS;

	add_rows_of_item(scan, stretch_start(file, stretch), &sets[stretch - stretches.start]);
	return 1U << (stretch - stretches.start);
}

uint32
add_rows_of_kind(const StoredFile *file, Snapshot snapshot, ItemKind kind, Range stretches,
				 RowSet *sets)
{
	uint32 found = 0;
	ItemScan scan;

	for (items_of_stretches(&scan, file, snapshot, kind, stretches); items_next(&scan);)
		found |= add_to_its_set(&scan, file, stretches, sets);
	items_end(&scan);
	return found;
}

SnapshotData
whole_history(void)
{
	SnapshotData snapshot = {0};

	InitNonVacuumableSnapshot(snapshot, GlobalVisTestFor(NULL));
	return snapshot;
}
