/*
 * file_list.c
 *	  Which files a stored table has.
 *
 * A file is in the table for just those snapshots that see its entry.  An entry is small, since
 *every query reads all of them.  Besides the file's size, it has the least and the greatest value
 *of its integer and time columns.  With those a scan passes over most files of a large table
 *without even fetching their footers.
 */
#include "postgres.h"

#include "compat.h"

#include "access/htup_details.h"
#include "utils/builtins.h"

#include "format/limits.h"
#include "format/segment.h"
#include "store/database.h"
#include "store/file_list.h"

/* The data of an ITEM_ENTRY.  It ends after the last bounds that are in use. */
typedef struct EntryData
{
	uint64 checksum; /* of the rest, seeded with the file's id */
	uint64 stamp;
	uint64 rows;
	uint64 bytes;
	uint64 footer_offset;
	ListedBounds bounds[MAX_LISTED_BOUNDS];
} EntryData;

#define ENTRY_HEADER_BYTES offsetof(EntryData, bounds)

/* All that a FileEntry points to is allocated with it.  The name follows the bounds. */
typedef struct ListedFile
{
	FileEntry entry;
	StoredFile stored;
	ListedBounds bounds[FLEXIBLE_ARRAY_MEMBER];
} ListedFile;

static uint64
entry_checksum(const EntryData *data, size_t len, int64 id)
{
	return checksum(&data->stamp, len - sizeof(data->checksum), id);
}

uint64
listed_column_key(const char *name, const char *type)
{
	/* Bounds stay true when an integer is widened, and for no other change of type. */
	if (strcmp(type, "int2") == 0 || strcmp(type, "int4") == 0)
		type = "int8";
	return checksum(name, strlen(name), checksum(type, strlen(type), 0));
}

void
file_list_add(StorageWriter *writer, const FileEntry *entry)
{
	const StoredFile *stored = entry->stored;
	EntryData data = {0, entry->stamp, entry->rows, entry->bytes, stored->footer_offset};
	size_t len = ENTRY_HEADER_BYTES + stored->nbounds * sizeof(ListedBounds);

	Assert(stored->nbounds <= MAX_LISTED_BOUNDS);
	memcpy(data.bounds, stored->bounds, len - ENTRY_HEADER_BYTES);
	data.checksum = entry_checksum(&data, len, stored->id);
	storage_insert(writer, &(StorageItem){ITEM_ENTRY, stored->id, 0, (char *) &data, len}, 1);
}

static bool
unpack_entry(const StorageItem *item, EntryData *data)
{
	if (item->number != 0 || item->len < ENTRY_HEADER_BYTES || item->len > sizeof(EntryData))
		return false;
	memcpy(data, item->data, item->len);
	return data->checksum == entry_checksum(data, item->len, item->file) && data->stamp != 0 &&
		   data->rows <= MAX_ROWS && data->footer_offset < data->bytes &&
		   data->bytes <= PG_INT64_MAX;
}

static FileEntry *
make_entry(const Storage *storage, const ItemScan *scan, const StringInfoData *prefix)
{
	const StorageItem *item = &scan->item;
	EntryData data;
	ListedFile *file;
	int nbounds;
	char *name;

	if (!unpack_entry(item, &data))
		report_storage_damage(
			storage, psprintf("The entry of file " INT64_FORMAT " is invalid.", item->file));

	nbounds = (int) ((item->len - ENTRY_HEADER_BYTES) / sizeof(ListedBounds));
	file = palloc(offsetof(ListedFile, bounds) + nbounds * sizeof(ListedBounds) + prefix->len +
				  MAXINT8LEN + 1);
	memcpy(file->bounds, data.bounds, nbounds * sizeof(ListedBounds));
	name = memcpy(&file->bounds[nbounds], prefix->data, prefix->len);
	(void) pg_lltoa(item->file, name + prefix->len);

	file->stored = (StoredFile){.storage = storage,
								.id = item->file,
								.footer_offset = data.footer_offset,
								.xmin = HeapTupleHeaderGetXmin(scan->tuple->t_data),
								.nbounds = nbounds,
								.bounds = file->bounds};
	file->entry = (FileEntry){name, name, data.stamp, data.rows, data.bytes, &file->stored};
	return &file->entry;
}

List *
file_list_read(const Storage *storage)
{
	StringInfo prefix = makeStringInfo();
	List *files = NIL;
	ItemScan scan;

	appendStringInfo(prefix, STORED_PREFIX "%s/", storage->table);
	storage_check_snapshot(storage);
	items_of_kinds(&scan, storage, storage->snapshot, ITEM_ENTRY, ITEM_ENTRY);
	while (items_next(&scan))
		files = lappend(files, make_entry(storage, &scan, prefix));
	items_end(&scan);
	return files;
}
