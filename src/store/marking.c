/*
 * marking.c
 *	  Locks and marks archived rows, and folds old marks away.
 *
 * mark_items.c describes the items.
 */
#include "postgres.h"

#include "compat.h"

#include "access/heapam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "storage/procarray.h"
#include "utils/snapmgr.h"

#include "codec/vector.h"
#include "store/marking.h"
#include "store/patch.h"
#include "store/storage_writer.h"

/*
 * A stretch's marks are folded whenever so many more of its rows have been touched.  With the
 * checksum, that changes so few words that only those are logged.
 */
#define FOLDING_INTERVAL (MAX_PATCHES - 1)

/* A long transaction's marks cannot be folded yet, and we give up after so many. */
#define MOST_YOUNG_MARKS 64

/* Held for a moment, to make a frozen item or a successor.  No item is locked by such a tag. */
static LOCKTAG
tag_of_number(const Storage *storage, int64 number)
{
	ItemPointerData tid = tid_of_row(number);
	LOCKTAG tag;

	SET_LOCKTAG_TUPLE(tag, MyDatabaseId, storage->oid, ItemPointerGetBlockNumber(&tid),
					  ItemPointerGetOffsetNumber(&tid));
	return tag;
}

static void
lock_number(const Storage *storage, int64 number)
{
	LOCKTAG tag = tag_of_number(storage, number);

	(void) LockAcquire(&tag, ExclusiveLock, false, false);
}

static void
unlock_number(const Storage *storage, int64 number)
{
	LOCKTAG tag = tag_of_number(storage, number);

	(void) LockRelease(&tag, ExclusiveLock, false);
}

static bool
find_frozen(const Storage *storage, const StorageItem *item, ItemPointer place)
{
	ItemScan scan;
	bool found;

	items_of_file(&scan, storage, SnapshotSelf, item->kind, 0, item->number, item->number);
	if ((found = items_next(&scan)))
		*place = scan.tuple->t_self;
	items_end(&scan);
	return found;
}

static ItemPointerData
find_or_insert_frozen(const Storage *storage, const StorageItem *item)
{
	ItemPointerData place;

	lock_number(storage, item->number);
	if (!find_frozen(storage, item, &place))
		place = storage_insert_frozen(storage, item);
	unlock_number(storage, item->number);
	return place;
}

/* ITEM_GONE is made first, so whoever finds ITEM_TOUCHED finds both. */
static ItemPointerData
find_bitmap(const StoredFile *file, uint64 stretch, ItemKind kind)
{
	StorageItem item = {kind, 0, stretch_start(file, stretch)};
	ItemPointerData place;
	BitmapData empty;

	if (find_frozen(file->storage, &item, &place))
		return place;
	if (kind == ITEM_TOUCHED)
		(void) find_bitmap(file, stretch, ITEM_GONE);
	empty = make_bitmap_data(&(RowSet){0}, item.number);
	item.data = (char *) &empty;
	item.len = sizeof(empty);
	return find_or_insert_frozen(file->storage, &item);
}

ItemPointerData
find_anchor(ArchivedRow row)
{
	return find_or_insert_frozen(row.file->storage,
								 &(StorageItem){ITEM_ANCHOR, 0, number_of_row(row)});
}

/* The page must be locked.  An item's data ends its row. */
static const char *
data_at(const Storage *storage, Buffer buffer, const ItemPointerData *place, size_t len)
{
	Page page = BufferGetPage(buffer);
	ItemId line = PageGetItemId(page, ItemPointerGetOffsetNumberNoCheck(place));

	if (!ItemIdIsNormal(line) || ItemIdGetLength(line) < SizeofHeapTupleHeader + len)
		report_invalid_mark(storage);
	return (const char *) PageGetItem(page, line) + ItemIdGetLength(line) - len;
}

/* Room for the new bytes of a bitmap's two patches. */
typedef struct NewBit
{
	uint64 checksum;
	uint64 word;
} NewBit;

/* Returns false if the bit is set already. */
static bool
prepare_bit(ArchivedRow row, Buffer buffer, ItemPointer place, NewBit *new, Patch patches[2])
{
	const char *data = data_at(row.file->storage, buffer, place, sizeof(BitmapData));
	size_t position = row.row % STRETCH_ROWS / 64;
	const char *word = data + offsetof(BitmapData, rows) + position * sizeof(uint64);
	uint64 bit = UINT64CONST(1) << (row.row % 64);

	*new = (NewBit){load_u64(data) + weigh_word(bit, position), load_u64(word) | bit};
	patches[0] = (Patch){buffer, data, &new->checksum, sizeof(uint64)};
	patches[1] = (Patch){buffer, word, &new->word, sizeof(uint64)};
	return new->word != load_u64(word);
}

ItemPointerData
touch_row(ArchivedRow row, bool *is_first, bool *is_time_to_fold)
{
	ItemPointerData place = find_bitmap(row.file, row.row / STRETCH_ROWS, ITEM_TOUCHED);
	Relation toast = storage_open(row.file->storage, RowExclusiveLock);
	Buffer buffer = lock_page_of(toast, &place);
	Patch patches[2];
	NewBit new;

	*is_time_to_fold = false;
	if ((*is_first = prepare_bit(row, buffer, &place, &new, patches)))
	{
		apply_patches(toast, patches, lengthof(patches));
		*is_time_to_fold = pg_popcount((const char *) patches[0].place + offsetof(BitmapData, rows),
									   sizeof(RowSet)) %
							   FOLDING_INTERVAL ==
						   0;
	}
	UnlockReleaseBuffer(buffer);
	table_close(toast, NoLock);
	return place;
}

/* Both bits are set at once, so whoever finds the row touched also finds it marked. */
bool
mark_untouched_row(ArchivedRow row, ItemPointer touched, ItemPointer mark)
{
	Relation toast = table_open(row.file->storage->oid, NoLock);
	ItemPointer first = ItemPointerCompare(touched, mark) < 0 ? touched : mark;
	ItemPointer second = first == touched ? mark : touched;
	Buffer buffers[2] = {ReadBuffer(toast, ItemPointerGetBlockNumber(first)),
						 ReadBuffer(toast, ItemPointerGetBlockNumber(second))};
	Patch patches[4];
	NewBit new[2];
	bool is_untouched;

	/* Two bitmaps do not fit one page.  Pages are locked in their order, against deadlocks. */
	Assert(buffers[0] != buffers[1]);
	LockBuffer(buffers[0], BUFFER_LOCK_EXCLUSIVE);
	LockBuffer(buffers[1], BUFFER_LOCK_EXCLUSIVE);
	is_untouched = prepare_bit(row, buffers[0], first, &new[0], &patches[0]) &&
				   prepare_bit(row, buffers[1], second, &new[1], &patches[2]);
	if (is_untouched)
		apply_patches(toast, patches, lengthof(patches));
	UnlockReleaseBuffer(buffers[1]);
	UnlockReleaseBuffer(buffers[0]);
	table_close(toast, NoLock);
	return is_untouched;
}

ItemPointerData
insert_row_mark(ArchivedRow row, CommandId command, RowFate fate)
{
	int64 number = number_of_row(row);
	RowMarkData data = make_row_mark_data(fate, number);

	return storage_insert_now(
		row.file->storage, &(StorageItem){ITEM_ROW_MARK, 0, number, (char *) &data, sizeof(data)},
		command);
}

ItemPointerData
insert_update_mark(ArchivedRow row, CommandId command, RowFate fate)
{
	lock_number(row.file->storage, number_of_row(row));
	return insert_row_mark(row, command, fate);
}

void
wait_for_successor(ArchivedRow row)
{
	lock_number(row.file->storage, number_of_row(row));
	unlock_number(row.file->storage, number_of_row(row));
}

static bool
is_seen_by_all(const ItemScan *scan)
{
	TransactionId xid = HeapTupleHeaderGetXmin(scan->tuple->t_data);

	return !TransactionIdIsNormal(xid) ||
		   GlobalVisTestIsRemovableXid(GlobalVisTestFor(scan->heap), xid);
}

static void
write_fate(const Storage *storage, int64 number, const ItemPointerData *mark, RowFate fate)
{
	RowMarkData data = make_row_mark_data(fate, number);
	Relation toast = storage_open(storage, RowExclusiveLock);
	Buffer buffer = lock_page_of(toast, mark);

	apply_patches(
		toast, &(Patch){buffer, data_at(storage, buffer, mark, sizeof(data)), &data, sizeof(data)},
		1);
	UnlockReleaseBuffer(buffer);
	table_close(toast, NoLock);
}

void
set_successor(ArchivedRow row, ItemPointer mark, RowFate fate)
{
	write_fate(row.file->storage, number_of_row(row), mark, fate);
	unlock_number(row.file->storage, number_of_row(row));
}

/* No rollback undoes this.  So whoever would follow such a mark gets an error, and skips no row. */
void
lose_successors(const Storage *storage)
{
	RowFate moved = {0};
	RowMarkData data;
	ItemScan scan;

	ItemPointerSetMovedPartitions(&moved.successor);
	for (items_of_kinds(&scan, storage, SnapshotSelf, ITEM_ROW_MARK, ITEM_ROW_MARK);
		 items_next(&scan);)
	{
		copy_mark(&scan, &data, sizeof(data));
		if (ItemPointerIsValid(&data.successor) && !is_seen_by_all(&scan))
			write_fate(storage, scan.item.number, &scan.tuple->t_self, moved);
	}
	items_end(&scan);
}

/* Only a snapshot from before the rewrite could ask for it, and that gets an error either way. */
void
forget_successor(HeapTuple copy, int64 number)
{
	RowMarkData data = make_row_mark_data((RowFate){0}, number);

	memcpy((char *) copy->t_data + copy->t_len - sizeof(data), &data, sizeof(data));
}

static ItemPointerData
insert_bitmap(const Storage *storage, ItemKind kind, int64 number, const RowSet *rows,
			  CommandId command)
{
	BitmapData data = make_bitmap_data(rows, number);

	return storage_insert_now(
		storage, &(StorageItem){kind, 0, number, (char *) &data, sizeof(data)}, command);
}

ItemPointerData
insert_bulk_mark(ArchivedRow row, CommandId command)
{
	RowSet rows = {0};

	bit_set(rows.bits, row.row % STRETCH_ROWS);
	return insert_bitmap(row.file->storage, ITEM_BULK_MARK, number_of_row(row), &rows, command);
}

void
mark_as_newcomers(const StoredFile *file, uint64 stretch, const RowSet *rows)
{
	(void) insert_bitmap(file->storage, ITEM_NEWCOMERS, stretch_start(file, stretch), rows,
						 GetCurrentCommandId(true));
}

/* Sets the bits of these rows, and keeps or clears the others. */
static void
write_bitmap(const StoredFile *file, uint64 stretch, ItemKind kind, const RowSet *rows,
			 bool keeps_others)
{
	ItemPointerData place = find_bitmap(file, stretch, kind);
	Relation toast = storage_open(file->storage, RowExclusiveLock);
	Buffer buffer = lock_page_of(toast, &place);
	const char *old = data_at(file->storage, buffer, &place, sizeof(BitmapData));
	BitmapData data;

	memcpy(&data, old, sizeof(data));
	if (data.checksum != bitmap_checksum(&data.rows, stretch_start(file, stretch)))
		report_invalid_mark(file->storage);
	row_set_add_all(&data.rows, rows);
	data = make_bitmap_data(keeps_others ? &data.rows : rows, stretch_start(file, stretch));
	write_differences(toast, buffer, old, &data, sizeof(data));
	UnlockReleaseBuffer(buffer);
	table_close(toast, NoLock);
}

void
mark_as_gone(const StoredFile *file, uint64 stretch, const RowSet *rows)
{
	write_bitmap(file, stretch, ITEM_TOUCHED, rows, true);
	write_bitmap(file, stretch, ITEM_GONE, rows, true);
}

void
forget_stale_touches(const StoredFile *file, uint64 stretch)
{
	static const ItemKind kinds[] = {ITEM_ANCHOR, ITEM_ROW_MARK, ITEM_BULK_MARK, ITEM_GONE};
	SnapshotData history = whole_history();
	RowSet rows = {0};

	for (size_t i = 0; i < lengthof(kinds); i++)
		(void) add_rows_of_kind(file, &history, kinds[i], (Range){stretch, stretch + 1}, &rows);
	write_bitmap(file, stretch, ITEM_TOUCHED, &rows, false);
}

/* The marks of one stretch that all snapshots see. */
typedef struct OldMarks
{
	RowSet rows;
	List *places;
	TransactionId newest;
} OldMarks;

static void
find_old_marks(OldMarks *old, const StoredFile *file, uint64 stretch, ItemKind kind, int patience)
{
	ItemScan scan;

	for (items_of_stretch(&scan, file, SnapshotSelf, kind, stretch);
		 patience > 0 && items_next(&scan);)
	{
		TransactionId xid = HeapTupleHeaderGetXmin(scan.tuple->t_data);

		if (!is_seen_by_all(&scan))
		{
			patience--;
			continue;
		}
		add_rows_of_item(&scan, stretch_start(file, stretch), &old->rows);
		old->places = lappend(old->places, memcpy(palloc(sizeof(ItemPointerData)),
												  &scan.tuple->t_self, sizeof(ItemPointerData)));
		if (TransactionIdFollows(xid, old->newest))
			old->newest = xid;
	}
	items_end(&scan);
}

void
fold_marks(const StoredFile *file, uint64 stretch, bool deletes_marks)
{
	int patience = deletes_marks ? MOST_YOUNG_MARKS : STRETCH_ROWS;
	OldMarks old = {0};
	Relation toast;
	ListCell *cell;

	find_old_marks(&old, file, stretch, ITEM_BULK_MARK, patience);
	find_old_marks(&old, file, stretch, ITEM_ROW_MARK, patience);
	if (old.places == NIL)
		return;

	/* As when a heap's page is pruned. */
	toast = storage_open(file->storage, RowExclusiveLock);
	cancel_standby_snapshots(toast, old.newest);
	table_close(toast, NoLock);

	write_bitmap(file, stretch, ITEM_GONE, &old.rows, true);
	foreach(cell, deletes_marks ? old.places : NIL)
		(void) storage_delete(file->storage, lfirst(cell), GetCurrentCommandId(true), false);
	list_free_deep(old.places);
}

void
purge_marks(const Storage *storage, Range rows)
{
	static const ItemKind kinds[] = {ITEM_TOUCHED,	ITEM_GONE,		ITEM_ANCHOR,
									 ITEM_ROW_MARK, ITEM_BULK_MARK, ITEM_NEWCOMERS};

	for (size_t i = 0; i < lengthof(kinds) && rows.start < rows.end; i++)
	{
		ItemScan scan;

		items_of_file(&scan, storage, SnapshotSelf, kinds[i], 0, (int64) rows.start,
					  (int64) rows.end - 1);
		while (items_next(&scan))
			(void) storage_delete(storage, &scan.tuple->t_self, GetCurrentCommandId(true), true);
		items_end(&scan);
	}
}
