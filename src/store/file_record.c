/*
 * file_record.c
 *	  Which files the database has put under a file table.
 *
 * A directory knows nothing of transactions, standbys or restores.  So a file table that is
 * writable, or has been archived, has a storage.  That holds no bytes, but only an entry with the
 * name and version of each file.  We call those entries the table's "record".
 *
 * Others may put files in the same directory, and those are read without an entry.  To tell them
 * from our own whose transaction is not visible, the names of ours end in the table's "tag".
 *
 * The "claim" is an item with that tag and with the identity of the one database that may write.  A
 * copy of the database has the same item, and by it sees that it is a copy.
 */
#include "postgres.h"

#include "compat.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "pgtime.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "format/limits.h"
#include "format/segment.h"
#include "store/file_list.h"
#include "store/file_record.h"
#include "store/identity.h"

/* The data of an ITEM_NAME.  The bounds that are in use follow it, and then the name. */
typedef struct NamedEntry
{
	uint64 checksum; /* of the rest, seeded with the item's "file", which is a hash of the name */
	uint64 stamp;
	uint64 rows;
	uint64 bytes;
	uint64 nbounds;
} NamedEntry;

/* How a made name begins, with a '0' for any hexadecimal digit.  A tag may follow. */
#define MADE_NAME "00000000T000000.000000-00000000"

/* There are two if a dump's rows have been loaded into a table that had a claim already. */
Claim
record_claim(const Storage *storage)
{
	Claim claim = {0};
	ItemScan scan;

	items_of_kinds(&scan, storage, SnapshotSelf, ITEM_CLAIM, ITEM_CLAIM);
	while (!claim.is_ours && items_next(&scan))
		claim = (Claim){scan.item.file, (uint64) scan.item.number == database_identity()};
	items_end(&scan);
	return claim;
}

void
record_drop_claim(const Storage *storage)
{
	ItemScan scan;

	items_of_kinds(&scan, storage, SnapshotSelf, ITEM_CLAIM, ITEM_CLAIM);
	while (items_next(&scan))
		(void) storage_delete(storage, &scan.tuple->t_self, GetCurrentCommandId(true), true);
	items_end(&scan);
}

void
record_set_claim(const Storage *storage, uint64 tag)
{
	StorageItem claim = {ITEM_CLAIM, (int64) (tag != 0 ? tag : random_number() | 1),
						 (int64) database_identity()};

	record_drop_claim(storage);
	storage_insert_now(storage, &claim, GetCurrentCommandId(true));
	CommandCounterIncrement();
}

static char *
name_ending(uint64 tag)
{
	return tag != 0 ? psprintf("-%016llx" ZONED_SUFFIX, (unsigned long long) tag) : ZONED_SUFFIX;
}

/* It starts with the time, so that a scan returns files in the order of writing. */
char *
make_file_name(uint64 tag)
{
	TimestampTz now = GetCurrentTimestamp();
	pg_time_t seconds = timestamptz_to_time_t(now);
	char moment[32];

	pg_strftime(moment, sizeof(moment), "%Y%m%dT%H%M%S", pg_gmtime(&seconds));
	return psprintf("%s.%06d-%08x%s", moment, (int) (now % USECS_PER_SEC), (uint32) random_number(),
					name_ending(tag));
}

bool
file_name_is_made(const char *name)
{
	for (size_t i = 0; i < strlen(MADE_NAME); i++)
		if (MADE_NAME[i] == '0' ? !isxdigit((unsigned char) name[i]) : name[i] != MADE_NAME[i])
			return false;
	return true;
}

bool
file_name_has_tag(const char *name, uint64 tag)
{
	return tag != 0 && file_name_is_made(name) &&
		   strcmp(name + strlen(MADE_NAME), name_ending(tag)) == 0;
}

static int64
name_key(const char *name)
{
	return (int64) checksum(name, strlen(name), 0);
}

static uint64
name_checksum(const char *data, size_t len, int64 key)
{
	return checksum(data + sizeof(uint64), len - sizeof(uint64), key);
}

void
record_add(StorageWriter *writer, const FileEntry *entry)
{
	NamedEntry header = {0, entry->stamp, entry->rows, entry->bytes, entry->recorded->nbounds};
	StringInfo data = makeStringInfo();

	appendBinaryStringInfo(data, (char *) &header, sizeof(header));
	if (header.nbounds > 0)
		appendBinaryStringInfo(data, (const char *) entry->recorded->bounds,
							   (int) (header.nbounds * sizeof(ListedBounds)));
	appendStringInfoString(data, entry->name);
	header.checksum = name_checksum(data->data, data->len, name_key(entry->name));
	memcpy(data->data, &header, sizeof(header));
	storage_insert(writer,
				   &(StorageItem){ITEM_NAME, name_key(entry->name), 0, data->data, data->len}, 1);
}

bool
record_remove(const Storage *storage, const char *name)
{
	return storage_delete_items(storage, ITEM_NAME, name_key(name), GetCurrentCommandId(true),
								true);
}

/* NULL if it is invalid.  A name must not lead out of the table's directory. */
static FileEntry *
unpack_entry(const Storage *storage, const StorageItem *item)
{
	FileEntry *entry = palloc(sizeof(FileEntry));
	StoredFile *recorded = palloc(sizeof(StoredFile));
	NamedEntry header;
	size_t bounds_len;
	char *name;

	if (item->len <= sizeof(header))
		return NULL;
	memcpy(&header, item->data, sizeof(header));
	bounds_len = header.nbounds * sizeof(ListedBounds);
	if (header.checksum != name_checksum(item->data, item->len, item->file) ||
		header.nbounds > MAX_LISTED_BOUNDS || sizeof(header) + bounds_len >= item->len ||
		header.rows > MAX_ROWS)
		return NULL;

	name =
		pnstrdup(item->data + sizeof(header) + bounds_len, item->len - sizeof(header) - bounds_len);
	*recorded =
		(StoredFile){storage, item->file, .nbounds = (int) header.nbounds,
					 .bounds = memcpy(palloc(bounds_len), item->data + sizeof(header), bounds_len)};
	*entry = (FileEntry){name,		   name, header.stamp, header.rows,
						 header.bytes, NULL, recorded,	   storage->owner};
	return strchr(name, '/') == NULL && item->file == name_key(name) ? entry : NULL;
}

static int
compare_names(const ListCell *a, const ListCell *b)
{
	return strcmp(((FileEntry *) lfirst(a))->name, ((FileEntry *) lfirst(b))->name);
}

List *
record_read(const Storage *storage)
{
	List *entries = NIL;
	ItemScan scan;

	storage_check_snapshot(storage);
	items_of_kinds(&scan, storage, storage->snapshot, ITEM_NAME, ITEM_NAME);
	while (items_next(&scan))
	{
		entries = lappend(entries, unpack_entry(storage, &scan.item));
		if (llast(entries) == NULL)
			report_storage_damage(storage, "The entry of a file is invalid.");
	}
	items_end(&scan);
	list_sort(entries, compare_names);
	return entries;
}

bool
record_has_file(const Storage *storage, const char *name)
{
	ItemScan scan;
	bool found;

	items_of_file(&scan, storage, SnapshotSelf, ITEM_NAME, name_key(name), 0, 0);
	found = items_next(&scan);
	items_end(&scan);
	return found;
}

bool
record_has_changed(const Storage *storage, const char *name, Snapshot snapshot)
{
	bool has_changed = false;
	ItemScan scan;

	items_of_file(&scan, storage, storage_whole_history(storage), ITEM_NAME, name_key(name), 0, 0);
	while (items_next(&scan))
		has_changed |= item_is_visible(&scan, snapshot) != item_is_visible(&scan, SnapshotSelf);
	items_end(&scan);
	return has_changed;
}

TransactionId
record_latest_xid(const Storage *storage)
{
	TransactionId latest = storage_barrier_xid(storage);
	ItemScan scan;

	items_of_kinds(&scan, storage, SnapshotSelf, ITEM_NAME, ITEM_NAME);
	while (items_next(&scan))
		if (TransactionIdFollows(HeapTupleHeaderGetXmin(scan.tuple->t_data), latest))
			latest = HeapTupleHeaderGetXmin(scan.tuple->t_data);
	items_end(&scan);
	return latest;
}

/* Is it still the file's entry, and is no one replacing it? */
static bool
is_current(const FileEntry *entry)
{
	SnapshotData dirty;
	ItemScan scan;
	bool result = false;

	InitDirtySnapshot(dirty);
	items_of_file(&scan, entry->recorded->storage, &dirty, ITEM_NAME, entry->recorded->id, 0, 0);
	while (items_next(&scan))
		result |= !TransactionIdIsValid(dirty.xmax) && scan.item.len > sizeof(NamedEntry) &&
				  load_u64(scan.item.data + offsetof(NamedEntry, stamp)) == entry->stamp;
	items_end(&scan);
	return result;
}

void
report_file_changed(const FileEntry *entry, bool is_missing)
{
	if (entry->recorded == NULL || !is_current(entry))
		report_file_replaced(entry);
	ereport(ERROR,
			errcode(is_missing ? ERRCODE_UNDEFINED_FILE : ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			is_missing
				? errmsg("zoned file \"%s\" is missing", entry->name)
				: errmsg("zoned file \"%s\" is another version than the one that was recorded",
						 entry->name),
			errdetail("The database put it under table %s, with " UINT64_FORMAT " rows.",
					  entry->recorded->storage->table, entry->rows),
			errhint("Put that version back, or give it up with zoned_forget()."));
}
