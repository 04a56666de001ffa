/*
 * row_marks.c
 *	  Which archived rows have been deleted, by whom, and where their new versions are.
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
 * ITEM_NEWCOMERS hides rows from the snapshots that do not see it: see table/convert.c.
 *
 * An item's number is that of its first row in the archive, or of its stretch's.  ITEM_TOUCHED and
 * ITEM_GONE are frozen, and only forget_stale_touches() ever clears a bit.  Since items change in
 * place, we copy them while their page is locked.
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
#include "format/segment.h"
#include "store/patch.h"
#include "store/row_marks.h"
#include "store/storage_writer.h"

/* A stretch's marks are folded whenever so many more of its rows have been touched. */
#define FOLDING_INTERVAL 8

/* A long transaction's marks cannot be folded yet, and we give up after so many. */
#define MOST_YOUNG_MARKS 64

/* The checksum is a sum over the words, so that setting a bit need not read the others. */
typedef struct BitmapData
{
	uint64 checksum;
	RowSet rows;
} BitmapData;

typedef struct RowMarkData
{
	uint64 checksum;
	ItemPointerData successor;
	uint16 keeps_key;
} RowMarkData;

static inline uint64
weigh_word(uint64 word, size_t position)
{
	return word * (2 * position + 1) * UINT64CONST(0x9E3779B97F4A7C15);
}

/* Adds up weigh_word() for all words.  Sums of sums give the weights without multiplying. */
static uint64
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

static BitmapData
make_bitmap(const RowSet *rows, int64 number)
{
	return (BitmapData){bitmap_checksum(rows, number), *rows};
}

static RowMarkData
make_row_mark(RowFate fate, int64 number)
{
	RowMarkData data = {0, fate.successor, fate.keeps_key};

	data.checksum = checksum(&data.successor, sizeof(data) - sizeof(data.checksum), number);
	return data;
}

static _Noreturn void
report_invalid_mark(const Storage *storage)
{
	report_storage_damage(storage, "A mark on its rows is invalid.");
}

static void
copy_item(const ItemScan *scan, void *data, size_t len)
{
	if (scan->item.len != len)
		report_invalid_mark(scan->storage);
	LockBuffer(item_buffer(scan), BUFFER_LOCK_SHARE);
	memcpy(data, scan->item.data, len);
	LockBuffer(item_buffer(scan), BUFFER_LOCK_UNLOCK);
}

static void
copy_bitmap(const ItemScan *scan, BitmapData *data)
{
	copy_item(scan, data, sizeof(BitmapData));
	if (data->checksum != bitmap_checksum(&data->rows, scan->item.number))
		report_invalid_mark(scan->storage);
}

static void
add_set(RowSet *rows, const RowSet *more)
{
	for (size_t i = 0; i < STRETCH_WORDS; i++)
		rows->bits[i] |= more->bits[i];
}

static int64
number_of(ArchivedRow row)
{
	return (int64) (row.file->first_row + row.row);
}

static int64
stretch_start(const StoredFile *file, uint64 stretch)
{
	return (int64) (file->first_row + stretch * STRETCH_ROWS);
}

/* Adds the rows that the present item speaks of. */
static void
add_item_rows(const ItemScan *scan, int64 start, RowSet *rows)
{
	BitmapData data;

	if (scan->item.kind == ITEM_ROW_MARK || scan->item.kind == ITEM_ANCHOR)
	{
		bit_set(rows->bits, scan->item.number - start);
		return;
	}
	copy_bitmap(scan, &data);
	add_set(rows, &data.rows);
}

/* The next file may begin before the last stretch would end. */
static void
items_of_stretches(ItemScan *scan, const StoredFile *file, Snapshot snapshot, ItemKind kind,
				   Range stretches)
{
	items_of_file(scan, file->storage, snapshot, kind, 0, stretch_start(file, stretches.start),
				  Min(stretch_start(file, stretches.end), (int64) file->end_row) - 1);
}

static void
items_of_stretch(ItemScan *scan, const StoredFile *file, Snapshot snapshot, ItemKind kind,
				 uint64 stretch)
{
	items_of_stretches(scan, file, snapshot, kind, (Range){stretch, stretch + 1});
}

/* Adds the present item to its stretch's set, and returns that set's bit. */
static uint32
add_to_its_set(const ItemScan *scan, const StoredFile *file, Range stretches, RowSet *sets)
{
	uint64 stretch = ((uint64) scan->item.number - file->first_row) / STRETCH_ROWS;

	add_item_rows(scan, stretch_start(file, stretch), &sets[stretch - stretches.start]);
	return 1U << (stretch - stretches.start);
}

/* Returns a bit for each stretch that has such items. */
static uint32
add_rows_of(const StoredFile *file, Snapshot snapshot, ItemKind kind, Range stretches, RowSet *sets)
{
	uint32 found = 0;
	ItemScan scan;

	for (items_of_stretches(&scan, file, snapshot, kind, stretches); items_next(&scan);)
		found |= add_to_its_set(&scan, file, stretches, sets);
	items_end(&scan);
	return found;
}

static SnapshotData
whole_history(void)
{
	SnapshotData snapshot = {0};

	InitNonVacuumableSnapshot(snapshot, GlobalVisTestFor(NULL));
	return snapshot;
}

/*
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
	ItemScan scan;

	if (!file->has_newcomers || !IsMVCCSnapshot(snapshot))
		return 0;
	for (items_of_stretches(&scan, file, SnapshotSelf, ITEM_NEWCOMERS, stretches);
		 items_next(&scan);)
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
	found = add_rows_of(file, snapshot, ITEM_TOUCHED, stretches, touched);
	if (found != 0)
		(void) add_rows_of(file, snapshot, ITEM_GONE, stretches, sets);
	if (found != 0 && memcmp(touched, sets, bytes) != 0)
	{
		found |= add_rows_of(file, snapshot, ITEM_BULK_MARK, stretches, sets);
		found |= add_rows_of(file, snapshot, ITEM_ROW_MARK, stretches, sets);

		/* Unless the snapshot is an MVCC one, a mark may have been folded under us. */
		if (!IsMVCCSnapshot(snapshot))
			found |= add_rows_of(file, snapshot, ITEM_GONE, stretches, sets);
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
		(void) add_rows_of(file, snapshot, ITEM_TOUCHED, one, &rows);
	else
		(void) find_hidden_rows(file, one, snapshot, &rows);
	return row_set_count(&rows);
}

bool
may_have_hidden_rows(const StoredFile *file, uint64 rows, Snapshot snapshot)
{
	ItemScan scan;
	bool found;

	items_of_file(&scan, file->storage, snapshot, ITEM_TOUCHED, 0, (int64) file->first_row,
				  (int64) (file->first_row + rows) - 1);
	found = items_next(&scan);
	items_end(&scan);
	if (found || !file->has_newcomers || !IsMVCCSnapshot(snapshot))
		return found;

	items_of_file(&scan, file->storage, SnapshotSelf, ITEM_NEWCOMERS, 0, (int64) file->first_row,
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
	int64 number = number_of(row);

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
	ItemScan scan;
	bool is_hidden = find_item_with_row(&scan, row, SnapshotSelf, ITEM_NEWCOMERS) &&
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

	copy_item(scan, &data, sizeof(data));
	fate.successor = data.successor;
	fate.keeps_key = data.keeps_key != 0;
	if (data.checksum != make_row_mark(fate, scan->item.number).checksum)
		report_invalid_mark(scan->storage);
	return fate;
}

/* ITEM_GONE is asked last, since a mark is deleted only after it has been folded into that. */
RowFate
row_fate(ArchivedRow row)
{
	static const ItemKind kinds[] = {ITEM_ROW_MARK, ITEM_BULK_MARK, ITEM_GONE};
	SnapshotData history = whole_history();
	RowFate fate = {InvalidTransactionId};

	if (!has_item_with_row(row, &history, ITEM_TOUCHED))
		return fate;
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
				add_item_rows(&scan, start, kinds[i] == ITEM_NEWCOMERS ? newcomers : &rows);
			if (kinds[i] == ITEM_NEWCOMERS)
				*archiver = xid;
			for (int row = 0; kinds[i] != ITEM_ROW_MARK && row < STRETCH_ROWS; row++)
				if (bit_test(rows.bits, row))
					deleters[row] = xid;
		}
		items_end(&scan);
	}
}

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
	empty = make_bitmap(&(RowSet){0}, item.number);
	item.data = (char *) &empty;
	item.len = sizeof(empty);
	return find_or_insert_frozen(file->storage, &item);
}

ItemPointerData
find_anchor(ArchivedRow row)
{
	return find_or_insert_frozen(row.file->storage, &(StorageItem){ITEM_ANCHOR, 0, number_of(row)});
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
touch_row(ArchivedRow row, bool *is_time_to_fold)
{
	ItemPointerData place = find_bitmap(row.file, row.row / STRETCH_ROWS, ITEM_TOUCHED);
	Relation toast = storage_open(row.file->storage, RowExclusiveLock);
	Buffer buffer = lock_page_of(toast, &place);
	Patch patches[2];
	NewBit new;

	*is_time_to_fold = false;
	if (prepare_bit(row, buffer, &place, &new, patches))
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
	int64 number = number_of(row);
	RowMarkData data = make_row_mark(fate, number);

	return storage_insert_now(
		row.file->storage, &(StorageItem){ITEM_ROW_MARK, 0, number, (char *) &data, sizeof(data)},
		command);
}

ItemPointerData
insert_update_mark(ArchivedRow row, CommandId command, RowFate fate)
{
	lock_number(row.file->storage, number_of(row));
	return insert_row_mark(row, command, fate);
}

void
wait_for_successor(ArchivedRow row)
{
	lock_number(row.file->storage, number_of(row));
	unlock_number(row.file->storage, number_of(row));
}

void
set_successor(ArchivedRow row, ItemPointer mark, RowFate fate)
{
	const Storage *storage = row.file->storage;
	RowMarkData data = make_row_mark(fate, number_of(row));
	Relation toast = storage_open(storage, RowExclusiveLock);
	Buffer buffer = lock_page_of(toast, mark);

	apply_patches(
		toast, &(Patch){buffer, data_at(storage, buffer, mark, sizeof(data)), &data, sizeof(data)},
		1);
	UnlockReleaseBuffer(buffer);
	table_close(toast, NoLock);
	unlock_number(storage, number_of(row));
}

/* Only a snapshot from before the rewrite could ask for it, and that gets an error either way. */
void
forget_successor(HeapTuple copy, int64 number)
{
	RowMarkData data = make_row_mark((RowFate){0}, number);

	memcpy((char *) copy->t_data + copy->t_len - sizeof(data), &data, sizeof(data));
}

static ItemPointerData
insert_bitmap(const Storage *storage, ItemKind kind, int64 number, const RowSet *rows,
			  CommandId command)
{
	BitmapData data = make_bitmap(rows, number);

	return storage_insert_now(
		storage, &(StorageItem){kind, 0, number, (char *) &data, sizeof(data)}, command);
}

ItemPointerData
insert_bulk_mark(ArchivedRow row, CommandId command)
{
	RowSet rows = {0};

	bit_set(rows.bits, row.row % STRETCH_ROWS);
	return insert_bitmap(row.file->storage, ITEM_BULK_MARK, number_of(row), &rows, command);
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
	add_set(&data.rows, rows);
	data = make_bitmap(keeps_others ? &data.rows : rows, stretch_start(file, stretch));
	if (memcmp(&data, old, sizeof(data)) != 0)
		apply_patches(toast, &(Patch){buffer, old, &data, sizeof(data)}, 1);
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
		(void) add_rows_of(file, &history, kinds[i], (Range){stretch, stretch + 1}, &rows);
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

		if (TransactionIdIsNormal(xid) &&
			!GlobalVisTestIsRemovableXid(GlobalVisTestFor(scan.heap), xid))
		{
			patience--;
			continue;
		}
		add_item_rows(&scan, stretch_start(file, stretch), &old->rows);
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
