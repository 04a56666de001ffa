/*
 * offload_item.c
 *	  The item that says where a stored table's file has been offloaded to.
 *
 * The file's entry and its marks do not change, so offloading conflicts with no one's DELETE.  The
 * item is a checksum, the number of ranges of parts that have been kept, those ranges, and the
 * location.
 *
 * A storage's owner can put anything in it, and may have no right to read files.  So the location
 * must end in a name of the kind that we make up, which leads only to files of which the owner
 * knows already.
 */
#include "postgres.h"

#include "compat.h"

#include "mb/pg_wchar.h"
#include "utils/timestamp.h"

#include "format/segment.h"
#include "store/identity.h"
#include "store/location.h"
#include "store/offload_item.h"

/* Microseconds, the owner, and a random number. */
#define NAME_PREFIX "offload-"
#define NAME_FORMAT NAME_PREFIX "%016llx-%016llx-%016llx" ZONED_SUFFIX

typedef struct ItemHeader
{
	uint64 checksum; /* of the rest, seeded with the file's id */
	uint64 nkept;
} ItemHeader;

char *
make_object_name(uint64 owner)
{
	return psprintf(NAME_FORMAT, (unsigned long long) GetCurrentTimestamp(),
					(unsigned long long) owner, (unsigned long long) random_number());
}

bool
parse_object_name(const char *name, uint64 *owner, TimestampTz *made_at)
{
	unsigned long long fields[3] = {0};
	char *next = unconstify(char *, name) + strlen(NAME_PREFIX) - 1;

	if (strncmp(name, NAME_PREFIX, strlen(NAME_PREFIX)) != 0)
		return false;
	for (size_t i = 0; i < lengthof(fields) && *next == '-'; i++)
		fields[i] = strtoull(next + 1, &next, 16);
	*made_at = (TimestampTz) fields[0];
	*owner = fields[1];
	return strcmp(name, psprintf(NAME_FORMAT, fields[0], fields[1], fields[2])) == 0;
}

static uint64
item_checksum(const char *data, size_t len, int64 file)
{
	return checksum(data + sizeof(uint64), len - sizeof(uint64), file);
}

StorageItem
offload_item_create(int64 file, const Offloaded *offloaded)
{
	ItemHeader header = {0, offloaded->nkept};
	StringInfo data = makeStringInfo();

	appendBinaryStringInfo(data, (char *) &header, sizeof(header));
	appendBinaryStringInfo(data, (const char *) offloaded->kept,
						   (int) (header.nkept * sizeof(Range)));
	appendStringInfoString(
		data, pg_server_to_any(offloaded->location, (int) strlen(offloaded->location), PG_UTF8));
	header.checksum = item_checksum(data->data, data->len, file);
	memcpy(data->data, &header, sizeof(header));
	return (StorageItem){ITEM_COPY, file, 0, data->data, data->len};
}

bool
offload_item_unpack(const StorageItem *item, Offloaded *offloaded)
{
	ItemHeader header;
	size_t ranges_len;
	size_t location_len;

	if (item->len <= sizeof(header))
		return false;
	memcpy(&header, item->data, sizeof(header));
	if (header.checksum != item_checksum(item->data, item->len, item->file) ||
		header.nkept > (item->len - sizeof(header)) / sizeof(Range))
		return false;
	ranges_len = header.nkept * sizeof(Range);
	location_len = item->len - sizeof(header) - ranges_len;
	if (strnlen(item->data + item->len - location_len, location_len) != location_len)
		return false;
	*offloaded = (Offloaded){
		pg_any_to_server(pnstrdup(item->data + item->len - location_len, location_len),
						 (int) location_len, PG_UTF8),
		(int) header.nkept, memcpy(palloc(ranges_len), item->data + sizeof(header), ranges_len)};
	return strchr(offloaded->location, '/') != NULL &&
		   parse_object_name(last_part(offloaded->location), &(uint64){0}, &(TimestampTz){0});
}

Offloaded *
offload_item_read(const ItemScan *scan)
{
	Offloaded *offloaded = palloc(sizeof(Offloaded));

	if (!offload_item_unpack(&scan->item, offloaded))
		report_storage_damage(
			scan->storage,
			psprintf("The location of file " INT64_FORMAT " is invalid.", scan->item.file));
	return offloaded;
}

/* A snapshot of the whole history may see several.  The last to be made is the one to last. */
Offloaded *
find_offloaded(const Storage *storage, Snapshot snapshot, int64 file)
{
	Offloaded *latest = NULL;
	ItemScan scan;

	items_of_file(&scan, storage, snapshot, ITEM_COPY, file, 0, 0);
	while (items_next(&scan))
	{
		Offloaded *found = offload_item_read(&scan);

		if (latest == NULL || strcmp(last_part(found->location), last_part(latest->location)) > 0)
			latest = found;
	}
	items_end(&scan);
	return latest;
}

bool
keeps_parts(const Offloaded *offloaded, Range parts)
{
	int low = 0;
	int high = offloaded->nkept;

	while (low < high)
	{
		int middle = low + (high - low) / 2;

		if (offloaded->kept[middle].end > parts.start)
			high = middle;
		else
			low = middle + 1;
	}
	return low < offloaded->nkept && offloaded->kept[low].start <= parts.start &&
		   parts.end <= offloaded->kept[low].end;
}

uint64
bytes_in_database(const FileEntry *entry)
{
	const StoredFile *file = entry->stored;
	uint64 bytes = entry->bytes - file->footer_offset;

	if (file->offloaded == NULL)
		return entry->bytes;
	for (const Range *parts = file->offloaded->kept;
		 parts < file->offloaded->kept + file->offloaded->nkept; parts++)
		bytes += Min(parts->end * PART_BYTES, file->footer_offset) -
				 Min(parts->start * PART_BYTES, file->footer_offset);
	return bytes;
}

bool
lies_in_directory(const char *location, const char *directory)
{
	char *own;

	split_path(resolve_location(location), &own, &(char *){NULL});
	return strcmp(canonical_location(own), canonical_location(resolve_location(directory))) == 0;
}
