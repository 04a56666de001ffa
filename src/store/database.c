/*
 * database.c
 *	  The store for files that lie in a stored table's storage.
 *
 * A file is cut into parts of about a page, each of which is a row that its primary key finds.  The
 * footer is a row of its own, so that planning and pruning touch none of the parts.
 *
 * A lookup by the key takes several times as long as copying the part.  But parts are written in
 * order and each fills a page, so once we have found one we can mostly tell where the others are.
 * We try that page first, and use the key if it holds something else.
 *
 * A file's parts never change, and a snapshot that sees a file in the list sees all its bytes.  If
 * it gains maps, it gets more parts, and new versions of its short last part and its footer.  No
 * buffer or relation is held from one read to the next, so an error has nothing to release.
 */
#include "postgres.h"

#include "compat.h"

#include "access/table.h"
#include "access/xact.h"
#include "storage/bufmgr.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "store/database.h"

/* A bad guess may cost a read from disk.  We stop guessing if too many are bad. */
#define FIRST_CREDIT 32
#define BAD_GUESS_COST 4

typedef struct OpenFile
{
	StoreFile base;
	const FileEntry *entry;
	char *footer; /* NULL until it is needed */

	/* For guessing where a part is. */
	bool has_shift;
	BlockNumber pages; /* of the storage; zero until this statement has asked */
	int64 shift;	   /* the page of the part that was last found, less its number */
	int64 credit;	   /* rises with each good guess, and falls with each bad one */
} OpenFile;

/* What is left to do of a request. */
typedef struct Reading
{
	const StoredFile *file;
	char *dest;
	uint64 offset;
	uint64 end;
} Reading;

typedef struct NewFile
{
	StoreFile base;
	StorageWriter *writer;
	int64 id;
	int64 parts; /* written so far */
	size_t filled;
	char part[PART_BYTES]; /* the next one */
} NewFile;

static FileIdentity
database_identify(const FileEntry *entry)
{
	return (FileIdentity){
		.key = {&database_store, {entry->stored->storage->oid, entry->stored->id}},
		.size = entry->bytes,
		.version = {entry->stamp},
		.is_settled = true};
}

static StoreFile *
database_open(const FileEntry *entry, bool uses_cache, FileIdentity *identity)
{
	OpenFile *file = palloc(sizeof(OpenFile));

	*file = (OpenFile){{&database_store}, entry, .credit = FIRST_CREDIT};
	*identity = database_identify(entry);
	return &file->base;
}

static void
database_close(StoreFile *file)
{
}

/* VACUUM may have cut the storage short since the last statement. */
static void
database_resume(StoreFile *file)
{
	((OpenFile *) file)->pages = 0;
	((OpenFile *) file)->credit = FIRST_CREDIT;
}

static int64
next_number(const Reading *reading)
{
	return (int64) (reading->offset / PART_BYTES);
}

/* Returns false unless the item is the next part that is wanted. */
static bool
copy_part(Reading *reading, const StorageItem *item)
{
	size_t start = reading->offset % PART_BYTES;
	size_t len = Min(PART_BYTES - start, reading->end - reading->offset);

	if (item->kind != ITEM_PART || item->file != reading->file->id ||
		item->number != next_number(reading) || item->len < start + len)
		return false;
	memcpy(reading->dest, item->data + start, len);
	reading->dest += len;
	reading->offset += len;
	return true;
}

/* Reads parts for as long as they are where we expect them. */
static void
read_by_guessing(OpenFile *file, Reading *reading)
{
	Relation heap = storage_open(reading->file->storage, AccessShareLock);
	bool is_found = true;

	/* No two files get one id.  But an attempt to add maps may have left parts that were undone. */
	Snapshot snapshot = reading->file->has_grown || !is_archive(reading->file->storage)
							? reading->file->storage->snapshot
							: SnapshotAny;

	if (file->pages == 0)
		file->pages = RelationGetNumberOfBlocks(heap);
	while (is_found && reading->offset < reading->end)
	{
		int64 page = next_number(reading) + file->shift;
		StorageItem item;
		Buffer buffer =
			page >= 0 && page < file->pages
				? first_item_of_page(reading->file->storage, heap, snapshot, page, &item)
				: InvalidBuffer;

		is_found = BufferIsValid(buffer) && copy_part(reading, &item);
		file->credit += is_found ? 1 : -BAD_GUESS_COST;
		if (BufferIsValid(buffer))
			ReleaseBuffer(buffer);
	}
	table_close(heap, NoLock);
}

static void
read_by_key(OpenFile *file, Reading *reading)
{
	const Storage *storage = reading->file->storage;
	ItemScan scan;

	items_of_file(&scan, storage, storage->snapshot, ITEM_PART, reading->file->id,
				  next_number(reading), (int64) ((reading->end - 1) / PART_BYTES));
	while (reading->offset < reading->end && items_next(&scan))
	{
		/* An old snapshot that has recalled a file also sees the parts that were offloaded. */
		if (scan.item.number < next_number(reading))
			continue;
		if (scan.item.number > next_number(reading))
			break;
		if (!copy_part(reading, &scan.item))
			continue;

		/* The last part is short, and may lie wherever there was room. */
		if (scan.item.len < PART_BYTES)
			continue;
		file->shift = ItemPointerGetBlockNumber(&scan.tuple->t_self) - scan.item.number;
		file->has_shift = true;
	}
	items_end(&scan);
}

static bool
read_parts(OpenFile *file, Reading reading)
{
	if (file->has_shift && file->credit > 0)
		read_by_guessing(file, &reading);
	if (reading.offset < reading.end)
		read_by_key(file, &reading);
	return reading.offset == reading.end;
}

static bool
load_footer(OpenFile *file)
{
	const StoredFile *stored = file->entry->stored;
	ItemScan scan;

	if (file->footer != NULL)
		return true;
	items_of_file(&scan, stored->storage, stored->storage->snapshot, ITEM_FOOTER, stored->id, 0, 0);
	while (file->footer == NULL && items_next(&scan))
		if (scan.item.len == file->entry->bytes - stored->footer_offset)
			file->footer = memcpy(MemoryContextAlloc(GetMemoryChunkContext(file), scan.item.len),
								  scan.item.data, scan.item.len);
	items_end(&scan);
	return file->footer != NULL;
}

static bool
read_range(OpenFile *file, const ReadRequest *request)
{
	uint64 footer_offset = file->entry->stored->footer_offset;
	uint64 end = request->offset + request->len;
	uint64 split = Min(Max(footer_offset, request->offset), end);

	if (end < request->offset || end > file->entry->bytes)
		return false;
	if (request->offset < split &&
		!read_parts(file, (Reading){file->entry->stored, request->dest, request->offset, split}))
		return false;
	if (split == end)
		return true;
	if (!load_footer(file))
		return false;
	memcpy((char *) request->dest + (split - request->offset),
		   file->footer + (split - footer_offset), end - split);
	return true;
}

static bool
database_read(StoreFile *file, const ReadRequest *requests, int count)
{
	for (int i = 0; i < count; i++)
		if (!read_range((OpenFile *) file, &requests[i]))
			return false;
	return true;
}

StoreFile *
database_create_file(StorageWriter *writer, int64 id)
{
	NewFile *file = palloc(sizeof(NewFile));

	file->base.store = &database_store;
	file->writer = writer;
	file->id = id;
	file->parts = 0;
	file->filled = 0;
	return &file->base;
}

StoreFile *
database_resume_file(StorageWriter *writer, const StoredFile *stored, uint64 end, const char *start)
{
	NewFile *file = (NewFile *) database_create_file(writer, stored->id);
	CommandId command = GetCurrentCommandId(true);
	ItemScan scan;

	file->parts = (int64) (end / PART_BYTES);
	file->filled = end % PART_BYTES;
	memcpy(file->part, start, file->filled);

	items_of_file(&scan, stored->storage, SnapshotSelf, ITEM_PART, stored->id, file->parts,
				  file->parts);
	if (items_next(&scan))
		(void) storage_delete(stored->storage, &scan.tuple->t_self, command, true);
	items_end(&scan);
	(void) storage_delete_items(stored->storage, ITEM_FOOTER, stored->id, command, true);
	return &file->base;
}

static StorageItem
next_part(NewFile *file, const char *data, size_t len)
{
	return (StorageItem){ITEM_PART, file->id, file->parts++, data, len};
}

static void
database_append(StoreFile *base, const void *data, size_t len)
{
	NewFile *file = (NewFile *) base;
	size_t done = Min(len, PART_BYTES - file->filled);
	StorageItem *items;
	int count = 0;

	memcpy(file->part + file->filled, data, done);
	file->filled += done;
	if (file->filled < PART_BYTES)
		return;

	items = palloc((1 + len / PART_BYTES) * sizeof(StorageItem));
	items[count++] = next_part(file, file->part, PART_BYTES);
	for (; len - done >= PART_BYTES; done += PART_BYTES)
		items[count++] = next_part(file, (const char *) data + done, PART_BYTES);
	storage_insert(file->writer, items, count);
	pfree(items);

	file->filled = len - done;
	memcpy(file->part, (const char *) data + done, file->filled);
}

static void
database_finish(StoreFile *base, const void *footer, size_t len)
{
	NewFile *file = (NewFile *) base;
	uint64 offset = file->parts * PART_BYTES + file->filled;
	StorageItem last = next_part(file, file->part, file->filled);

	if (footer_item_offset(offset, offset + len) == 0)
	{
		memcpy(file->part + offset, footer, len);
		footer = file->part;
		len += offset;
	}
	else if (last.len > 0)
		storage_insert(file->writer, &last, 1);
	storage_insert(file->writer, &(StorageItem){ITEM_FOOTER, file->id, 0, footer, len}, 1);
	pfree(file);
}

const Store database_store = {
	.keeps_footers = true,
	.identify = database_identify,
	.open = database_open,
	.close = database_close,
	.resume = database_resume,
	.read = database_read,
	.append = database_append,
	.finish = database_finish,
};
