/*
 * file_list.c
 *	  Which files a stored table has.
 *
 * A file is in the table for just those snapshots that see its entry.  An entry is small, since
 * every query reads all of them.  Besides the file's size, it has the least and the greatest value
 * of its integer and time columns.  With those a scan passes over most files of a large table
 * without even fetching their footers.
 */
#include "postgres.h"

#include "compat.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "storage/procarray.h"
#include "utils/builtins.h"
#include "utils/snapmgr.h"

#include "format/limits.h"
#include "format/segment.h"
#include "store/database.h"
#include "store/file_list.h"
#include "store/ledger.h"
#include "store/offload_item.h"

/* The data of an ITEM_ENTRY.  It ends after the last bounds that are in use. */
typedef struct EntryData
{
	uint64 checksum; /* of the rest, seeded with the file's id */
	uint64 stamp;
	uint64 rows;
	uint64 bytes;
	uint64 footer_offset;
	ListedBounds bounds[MAX_LISTED_BOUNDS + 2]; /* with room for an EntryTail */
} EntryData;

/* This follows the bounds, except in the storage of version 1.1, which zoned_upgrade() reads. */
typedef struct EntryTail
{
	uint64 first_row;
	int64 position;
	uint64 tuning;
	uint32 maker;
	uint16 has_newcomers;
	uint16 has_grown;
} EntryTail;

#define ENTRY_HEADER_BYTES offsetof(EntryData, bounds)

/* All that a FileEntry points to is allocated with it.  The name follows the bounds. */
typedef struct ListedFile
{
	FileEntry entry; /* must be first */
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
	memcpy((char *) &data + len,
		   &(EntryTail){stored->first_row, stored->position, stored->tuning, stored->maker,
						stored->has_newcomers, stored->has_grown},
		   sizeof(EntryTail));
	len += sizeof(EntryTail);
	data.checksum = entry_checksum(&data, len, stored->id);
	storage_insert(writer, &(StorageItem){ITEM_ENTRY, stored->id, 0, (char *) &data, len}, 1);
	note_listing(storage_of_writer(writer));
}

void
file_list_replace(StorageWriter *writer, const FileEntry *entry)
{
	(void) storage_delete_items(entry->stored->storage, ITEM_ENTRY, entry->stored->id,
								GetCurrentCommandId(true), true);
	file_list_add(writer, entry);
}

const ListedBounds *
find_listed_bounds(const StoredFile *file, uint64 column)
{
	for (int i = 0; i < file->nbounds; i++)
		if (file->bounds[i].column == column)
			return &file->bounds[i];
	return NULL;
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

static ListedFile *
make_listed_file(const Storage *storage, const char *prefix, StoredFile stored,
				 const ListedBounds *bounds)
{
	size_t prefix_len = strlen(prefix);
	size_t bounds_len = stored.nbounds * sizeof(ListedBounds);
	ListedFile *file =
		palloc(offsetof(ListedFile, bounds) + bounds_len + prefix_len + MAXINT8LEN + 1);
	char *name = memcpy(&file->bounds[stored.nbounds], prefix, prefix_len);

	(void) pg_lltoa(stored.id, name + prefix_len);
	file->stored = stored;
	file->stored.storage = storage;
	file->stored.bounds = memcpy(file->bounds, bounds, bounds_len);
	file->entry = (FileEntry){name, name, .stored = &file->stored, .role = storage->owner};
	return file;
}

static ListedFile *
make_entry(const ItemScan *scan, const char *prefix)
{
	const Storage *storage = scan->storage;
	const StorageItem *item = &scan->item;
	size_t tail_len = is_archive(storage) ? sizeof(EntryTail) : 0;
	EntryTail tail = {0};
	EntryData data;
	ListedFile *file;

	if (!unpack_entry(item, &data) || item->len < ENTRY_HEADER_BYTES + tail_len ||
		item->len > ENTRY_HEADER_BYTES + MAX_LISTED_BOUNDS * sizeof(ListedBounds) + tail_len)
		report_storage_damage(
			storage, psprintf("The entry of file " INT64_FORMAT " is invalid.", item->file));

	memcpy(&tail, item->data + item->len - tail_len, tail_len);
	file = make_listed_file(
		storage, prefix,
		(StoredFile){.id = item->file,
					 .footer_offset = data.footer_offset,
					 .xmin = HeapTupleHeaderGetXmin(scan->tuple->t_data),
					 .nbounds =
						 (int) ((item->len - ENTRY_HEADER_BYTES - tail_len) / sizeof(ListedBounds)),
					 .first_row = tail.first_row,
					 .end_row = tail.first_row + data.rows,
					 .position = tail.position,
					 .tuning = tail.tuning,
					 .maker = tail.maker,
					 .has_newcomers = tail.has_newcomers != 0,
					 .has_grown = tail.has_grown != 0},
		data.bounds);
	file->entry.stamp = data.stamp;
	file->entry.rows = data.rows;
	file->entry.bytes = data.bytes;
	return file;
}

static char *
name_prefix(const Storage *storage)
{
	return psprintf(STORED_PREFIX "%s/", storage->table);
}

/* Looks up only the files that have such an item, which in most tables are none or all. */
static List *
with_locations(const Storage *storage, List *files)
{
	int64 offloaded = PG_INT64_MIN;
	ListCell *cell;

	foreach(cell, files)
	{
		StoredFile *file = &((ListedFile *) lfirst(cell))->stored;
		ItemScan scan;

		if (offloaded < file->id)
		{
			items_from_file(&scan, storage, storage->snapshot, ITEM_COPY, file->id);
			offloaded = items_next(&scan) ? scan.item.file : PG_INT64_MAX;
			if (offloaded == file->id && IsMVCCSnapshot(storage->snapshot))
				file->offloaded = offload_item_read(&scan);
			items_end(&scan);
		}
		if (offloaded == file->id && file->offloaded == NULL)
			file->offloaded = find_offloaded(storage, storage->snapshot, file->id);
	}
	return files;
}

static int
compare_positions(const ListCell *a, const ListCell *b)
{
	const StoredFile *x = ((FileEntry *) lfirst(a))->stored;
	const StoredFile *y = ((FileEntry *) lfirst(b))->stored;

	if (x->position != y->position)
		return x->position < y->position ? -1 : 1;
	return (x->id > y->id) - (x->id < y->id);
}

/* ITEM_NEWCOMERS matters just to the snapshots that do not see it. */
static bool
has_marks_at_all(const Storage *storage)
{
	ItemScan scan;
	bool found;

	items_of_kinds(&scan, storage, SnapshotAny, ITEM_TOUCHED, ITEM_NEWCOMERS);
	found = items_next(&scan);
	items_end(&scan);
	return found;
}

#define FEW_FILES ((int) THRESHOLD("files_asked_singly", 16))

/*
 * Each file in which a row is found is then asked by itself.  For a few, that is all there is to
 * do.
 */
List *
with_marks_in_doubt(const Storage *storage, List *files)
{
	ListCell *cell;

	foreach(cell, list_length(files) <= FEW_FILES || has_marks_at_all(storage) ? files : NIL)
		((ListedFile *) lfirst(cell))->stored.marks_are_in_doubt = true;
	return files;
}

FileEntry *
copy_listed_file(const FileEntry *entry, const Storage *storage)
{
	ListedFile *file =
		make_listed_file(storage, name_prefix(storage), *entry->stored, entry->stored->bounds);

	file->entry.stamp = entry->stamp;
	file->entry.rows = entry->rows;
	file->entry.bytes = entry->bytes;
	file->stored.xmax = InvalidTransactionId;
	return &file->entry;
}

List *
file_list_read(const Storage *storage)
{
	const char *prefix = name_prefix(storage);
	List *files = NIL;
	ItemScan scan;
	bool found;
	bool has_more;

	/* Locations sort just before entries, so one scan is enough for a table without any. */
	storage_check_snapshot(storage);
	items_of_kinds(&scan, storage, storage->snapshot, ITEM_COPY, ITEM_ENTRY);
	found = items_next(&scan);
	has_more = found && scan.item.kind != ITEM_ENTRY;
	if (has_more)
	{
		items_end(&scan);
		items_of_kinds(&scan, storage, storage->snapshot, ITEM_ENTRY, ITEM_ENTRY);
		found = items_next(&scan);
	}
	for (; found; found = items_next(&scan))
		files = lappend(files, make_entry(&scan, prefix));
	items_end(&scan);

	if (has_more)
		files = with_locations(storage, files);
	list_sort(files, compare_positions);
	return with_marks_in_doubt(storage, files);
}

bool
is_running(TransactionId xid)
{
	return TransactionIdIsNormal(xid) &&
		   (TransactionIdIsCurrentTransactionId(xid) || TransactionIdIsInProgress(xid));
}

bool
has_happened(TransactionId xid)
{
	return TransactionIdIsCurrentTransactionId(xid) ||
		   (!is_running(xid) && TransactionIdDidCommit(xid));
}

/* Also one that has been rolled back since the scan saw its item. */
static bool
is_undecided(TransactionId xid)
{
	return is_running(xid) || !TransactionIdDidCommit(xid);
}

/* A transaction that runs now may yet be rolled back, so it has removed nothing so far. */
static ListedFile *
make_past_entry(const ItemScan *scan, const char *prefix)
{
	ListedFile *file = make_entry(scan, prefix);
	StoredFile *stored = &file->stored;

	stored->xmax = item_deleter(scan);
	if (is_undecided(stored->xmin))
		stored->changer = stored->xmin;
	if (TransactionIdIsValid(stored->xmax) && is_undecided(stored->xmax))
	{
		stored->changer = stored->xmax;
		if (!TransactionIdIsCurrentTransactionId(stored->xmax))
			stored->xmax = InvalidTransactionId;
	}
	return file;
}

/* A file gets another entry when it gains maps.  We take its longest form that is there to stay. */
static ListedFile *
join_versions(ListedFile *a, ListedFile *b)
{
	ListedFile *older = a->entry.bytes < b->entry.bytes ? a : b;
	ListedFile *newer = older == a ? b : a;
	TransactionId grower =
		TransactionIdIsValid(newer->stored.grown_by) ? newer->stored.grown_by : newer->stored.xmin;
	ListedFile *result = has_happened(grower) ? newer : older;

	if (!TransactionIdIsValid(result->stored.changer))
		result->stored.changer = (result == a ? b : a)->stored.changer;
	if (result == older)
		older->stored.xmax = InvalidTransactionId;
	if (result == newer)
		newer->stored.grown_by = grower;
	result->stored.xmin = older->stored.xmin;
	return result;
}

List *
file_list_history(const Storage *storage)
{
	const char *prefix = name_prefix(storage);
	List *files = NIL;
	ItemScan scan;

	Assert(storage->snapshot->snapshot_type == SNAPSHOT_NON_VACUUMABLE);
	storage_check_snapshot(storage);
	items_of_kinds(&scan, storage, storage->snapshot, ITEM_ENTRY, ITEM_ENTRY);
	while (items_next(&scan))
	{
		ListedFile *file = make_past_entry(&scan, prefix);

		if (files != NIL && ((ListedFile *) llast(files))->stored.id == file->stored.id)
			llast(files) = join_versions(llast(files), file);
		else
			files = lappend(files, file);
	}
	items_end(&scan);
	files = with_locations(storage, files);
	list_sort(files, compare_positions);
	return files;
}

/* While a file's entry is being replaced, a scan may find the old one deleted and miss the new. */
List *
list_settled_history(Storage *storage, ListStamp *stamp)
{
	List *files;

	storage->snapshot = storage_whole_history(storage);
	do
	{
		*stamp = take_list_stamp(storage);
		files = file_list_history(storage);
	} while (take_list_stamp(storage).listings != stamp->listings);
	return files;
}

/*
 * A file names its columns as they were called when it was written, for whoever reads it in a
 * bucket.  The table goes by this item instead, so renaming or dropping a column touches no file.
 */
void
file_list_add_columns(StorageWriter *writer, int64 file, const FileColumn *columns, int count)
{
	size_t len = count * sizeof(FileColumn);
	char *data = memcpy(palloc(len + sizeof(uint64)), columns, len);

	memcpy(data + len, &(uint64){checksum(data, len, file)}, sizeof(uint64));
	storage_insert(writer,
				   &(StorageItem){ITEM_COLUMNS_OF_FILE, file, 0, data, len + sizeof(uint64)}, 1);
}

void
file_list_replace_columns(StorageWriter *writer, const StoredFile *file, const FileColumn *columns,
						  int count)
{
	(void) storage_delete_items(file->storage, ITEM_COLUMNS_OF_FILE, file->id,
								GetCurrentCommandId(true), true);
	file_list_add_columns(writer, file->id, columns, count);
}

FileColumn *
file_list_columns(const StoredFile *file, size_t count, MemoryContext memory)
{
	size_t len = count * sizeof(FileColumn);
	FileColumn *columns;
	ItemScan scan;

	items_of_file(&scan, file->storage, file->storage->snapshot, ITEM_COLUMNS_OF_FILE, file->id, 0,
				  0);
	if (!items_next(&scan) || scan.item.len != len + sizeof(uint64) ||
		load_u64(scan.item.data + len) != checksum(scan.item.data, len, file->id))
		report_storage_damage(
			file->storage, psprintf("The columns of file " INT64_FORMAT " are invalid.", file->id));
	columns = memcpy(MemoryContextAlloc(memory, len), scan.item.data, len);
	items_end(&scan);
	return columns;
}

void
file_list_give_up_copy(const Storage *storage, int64 file, CommandId command)
{
	const Offloaded *offloaded = find_offloaded(storage, SnapshotSelf, file);

	if (offloaded != NULL && storage_delete_items(storage, ITEM_COPY, file, command, true))
		release_object(storage_identity(storage), offloaded->location);
}

void
file_list_purge(const Storage *storage, int64 file, CommandId command)
{
	file_list_give_up_copy(storage, file, command);
	(void) storage_delete_items(storage, ITEM_COLUMNS_OF_FILE, file, command, true);
	(void) storage_delete_items(storage, ITEM_FOOTER, file, command, true);
	(void) storage_delete_items(storage, ITEM_PART, file, command, true);
}
