/*
 * marks.c
 *	  Items that stand for some of a file's rows: those deleted, or one that is locked.
 *
 * Files never change, so DELETE inserts "marks".  A row is deleted for the snapshots that see a
 * mark on it.  A statement makes one mark for each stretch of rows that it touches, so that a scan
 * has few to read even if many rows are deleted.
 *
 * A mark's number is that of its first row.  No row is deleted twice, so that makes its key unique.
 * Its data is a checksum, and then the rows: as 16-bit places in the stretch, or as a bitmap if
 * that is no longer.
 */
#include "postgres.h"

#include "compat.h"

#include "codec/kernels.h"
#include "format/segment.h"
#include "store/marks.h"

#define CHECKSUM_BYTES sizeof(uint64)

uint32
row_set_count(const RowSet *rows)
{
	return kernels->count_bits(rows->bits, STRETCH_ROWS);
}

static uint64
mark_checksum(const StorageItem *item)
{
	return checksum(item->data + CHECKSUM_BYTES, item->len - CHECKSUM_BYTES,
					(uint64) item->file + (uint64) item->number);
}

/* Returns their number.  The kernel lists a batch at a time. */
static size_t
list_places(const RowSet *rows, uint16 *places)
{
	size_t count = 0;

	for (uint32 start = 0; start < STRETCH_ROWS; start += BATCH_ROWS)
	{
		size_t end =
			count + kernels->bits_to_rows(rows->bits + start / 64, BATCH_ROWS, places + count);

		for (; count < end; count++)
			places[count] += start;
	}
	return count;
}

StorageItem
mark_create(ItemKind kind, int64 file, uint64 stretch, const RowSet *rows)
{
	uint16 *places = palloc(row_set_count(rows) * sizeof(uint16) + BUFFER_SLACK);
	size_t listed = list_places(rows, places) * sizeof(uint16);
	size_t len = Min(listed, sizeof(RowSet));
	char *data = palloc(CHECKSUM_BYTES + len);
	StorageItem item = {kind, file, (int64) (stretch * STRETCH_ROWS + places[0]), data,
						CHECKSUM_BYTES + len};
	uint64 sum;

	Assert(listed > 0);
	memcpy(data + CHECKSUM_BYTES, len < sizeof(RowSet) ? (void *) places : rows->bits, len);
	sum = mark_checksum(&item);
	memcpy(data, &sum, sizeof(sum));
	pfree(places);
	return item;
}

void
marks_begin(ItemScan *scan, const StoredFile *file, Snapshot snapshot, ItemKind kind,
			uint64 first_stretch, uint64 last_stretch)
{
	items_of_file(scan, file->storage, snapshot, kind, file->id,
				  (int64) (first_stretch * STRETCH_ROWS),
				  (int64) ((last_stretch + 1) * STRETCH_ROWS - 1));
}

void
mark_add_rows(const ItemScan *scan, RowSet *rows)
{
	const StorageItem *item = &scan->item;
	const char *data = item->data + CHECKSUM_BYTES;
	size_t len = item->len - CHECKSUM_BYTES;

	if (item->len <= CHECKSUM_BYTES || len > sizeof(RowSet) ||
		load_u64(item->data) != mark_checksum(item))
		report_storage_damage(
			scan->storage,
			psprintf("A mark on the rows of file " INT64_FORMAT " is invalid.", item->file));

	if (len == sizeof(RowSet))
		for (size_t i = 0; i < STRETCH_WORDS; i++)
			rows->bits[i] |= load_u64(data + i * sizeof(uint64));
	else
		for (size_t i = 0; i < len / sizeof(uint16); i++)
		{
			uint16 place;

			memcpy(&place, data + i * sizeof(place), sizeof(place));
			bit_set(rows->bits, place % STRETCH_ROWS);
		}
}
