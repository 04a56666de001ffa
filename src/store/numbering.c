/*
 * numbering.c
 *	  Hands out the ids of an archive's files, and the numbers of its rows.
 *
 * Rows are numbered through the whole archive, and a row's number gives its ctid.  Neither a number
 * nor an id is ever used twice, not even after a rollback.  So whatever still names an old one,
 * such as an index entry, a mark or an application, cannot reach another row by it.
 *
 * The counters are the data of the archive's ITEM_VERSION, which is frozen and is changed in place.
 */
#include "postgres.h"

#include "compat.h"

#include "access/table.h"
#include "storage/bufmgr.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "format/host.h"
#include "format/segment.h"
#include "store/numbering.h"
#include "store/patch.h"
#include "store/storage_writer.h"
#include "store/toast_keys.h"

#define MOST_FILES THRESHOLD("limit_of_files", MAX_ARCHIVE_FILE)
#define MOST_ARCHIVE_BLOCKS                                                                        \
	THRESHOLD("limit_of_archive_blocks", (MAX_ARCHIVE_ROW + 1) / ROWS_PER_BLOCK)
#define MOST_HOT_BLOCKS THRESHOLD("limit_of_hot_blocks", FIRST_ARCHIVE_BLOCK)

typedef struct Counters
{
	int64 values[COUNTERS];
	uint64 checksum;
} Counters;

static Counters
sealed(Counters counters)
{
	counters.checksum = checksum(counters.values, sizeof(counters.values), ARCHIVE_VERSION);
	return counters;
}

/* The scan must be ended, whether or not it finds them. */
static bool
find_counters(ItemScan *scan, const Storage *storage)
{
	items_of_file(scan, storage, SnapshotSelf, ITEM_VERSION, 0, ARCHIVE_VERSION, ARCHIVE_VERSION);
	return items_next(scan);
}

/* Leaves their page locked. */
static Counters
lock_counters(const ItemScan *scan, int mode)
{
	Counters counters = {0};

	LockBuffer(item_buffer(scan), mode);
	memcpy(&counters, scan->item.data, Min(scan->item.len, sizeof(counters)));
	if (scan->item.len != sizeof(counters) || counters.checksum != sealed(counters).checksum)
		report_storage_damage(scan->storage, "Its counters are invalid.");
	return counters;
}

int64
read_counter(const Storage *storage, Counter counter)
{
	int64 value = 0;
	ItemScan scan;

	if (find_counters(&scan, storage))
	{
		value = lock_counters(&scan, BUFFER_LOCK_SHARE).values[counter];
		LockBuffer(item_buffer(&scan), BUFFER_LOCK_UNLOCK);
	}
	items_end(&scan);
	return value;
}

static void
create_counters(const Storage *storage)
{
	Counters counters = sealed((Counters){0});
	ItemScan scan;

	storage_check_snapshot(
		&(Storage){storage->oid, storage->table, SnapshotSelf, .archive_of = storage->archive_of});
	storage_lock(storage, STORAGE_MUTEX, ExclusiveLock);
	if (!find_counters(&scan, storage))
		(void) storage_insert_frozen(storage, &(StorageItem){ITEM_VERSION, 0, ARCHIVE_VERSION,
															 (char *) &counters, sizeof(counters)});
	items_end(&scan);
	storage_unlock(storage, STORAGE_MUTEX, ExclusiveLock);
}

int64
advance_counter(const Storage *storage, Counter counter, int64 step)
{
	Counters counters;
	ItemScan scan;

	while (!find_counters(&scan, storage))
	{
		items_end(&scan);
		create_counters(storage);
	}
	counters = lock_counters(&scan, BUFFER_LOCK_EXCLUSIVE);
	counters.values[counter] += step;
	counters = sealed(counters);
	apply_patches(scan.heap,
				  &(Patch){item_buffer(&scan), scan.item.data, &counters, sizeof(counters)}, 1);
	LockBuffer(item_buffer(&scan), BUFFER_LOCK_UNLOCK);
	items_end(&scan);
	return counters.values[counter] - step;
}

void
note_listing(const Storage *storage)
{
	(void) advance_counter(storage, LISTINGS, 1);
}

ListStamp
take_list_stamp(const Storage *storage)
{
	ListStamp stamp = {0};
	ItemScan scan;

	if (find_counters(&scan, storage))
	{
		stamp = (ListStamp){lock_counters(&scan, BUFFER_LOCK_SHARE).values[LISTINGS],
							RelationGetForm(scan.heap)->relfilenode, scan.tuple->t_self};
		LockBuffer(item_buffer(&scan), BUFFER_LOCK_UNLOCK);
	}
	items_end(&scan);
	return stamp;
}

/* The counters are never deleted, so they keep their place for as long as the file is the same. */
bool
list_is_unchanged(Relation table, ListStamp stamp)
{
	Relation toast;
	bool is_same = false;

	if (!ItemPointerIsValid(&stamp.place))
		return take_list_stamp(&(Storage){RelationGetForm(table)->reltoastrelid,
										  RelationGetRelationName(table),
										  .archive_of = RelationGetRelid(table)})
				   .listings == 0;

	toast = table_open(RelationGetForm(table)->reltoastrelid, AccessShareLock);
	if (RelationGetForm(toast)->relfilenode == stamp.toast_file)
	{
		Buffer buffer = ReadBuffer(toast, ItemPointerGetBlockNumber(&stamp.place));
		HeapTupleData row;

		LockBuffer(buffer, BUFFER_LOCK_SHARE);
		row = heap_row_at(toast, buffer, ItemPointerGetOffsetNumber(&stamp.place));
		is_same = row.t_data != NULL && row.t_len > sizeof(Counters) &&
				  (int64) load_u64((char *) row.t_data + row.t_len - sizeof(Counters) +
								   offsetof(Counters, values[LISTINGS])) == stamp.listings;
		UnlockReleaseBuffer(buffer);
	}
	table_close(toast, NoLock);
	return is_same;
}

static int64
reserve(const Storage *storage, Counter counter, int64 count, int64 limit)
{
	int64 first = advance_counter(storage, counter, count);

	if (first + count > limit)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				counter == NEXT_FILE
					? errmsg("zoned table %s has used up its numbers for files", storage->table)
					: errmsg("zoned table %s has used up its numbers for rows", storage->table),
				errhint("Use zoned_restore() and then zoned_archive(), which count afresh."));
	return first;
}

int64
reserve_file_id(const Storage *storage)
{
	return reserve(storage, NEXT_FILE, 1, MOST_FILES) + 1;
}

uint64
reserve_rows(const Storage *storage, uint64 count)
{
	return reserve(storage, NEXT_ROW, (int64) TYPEALIGN64(ROWS_PER_BLOCK, count),
				   (int64) MOST_ARCHIVE_BLOCKS * ROWS_PER_BLOCK);
}

void
check_hot_ctid(Relation relation, const ItemPointerData *tid)
{
	if (unlikely(ItemPointerGetBlockNumberNoCheck(tid) >= MOST_HOT_BLOCKS))
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("zoned table \"%s\" has no room for more hot rows",
					   RelationGetRelationName(relation)),
				errhint("Use zoned_archive() and then VACUUM."));
}
