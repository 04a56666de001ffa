/*
 * offloaded.c
 *	  The store for a stored table's files that have been offloaded.
 *
 * Such a file lies whole in a bucket or a directory.  Its storage has kept the footer, and the
 * parts that hold directories and cheap maps, so planning and most pruning never leave the
 * database.  This store only sends each read to the one place or the other, and opens the outside
 * file on first need.
 */
#include "postgres.h"

#include "compat.h"

#include "utils/memutils.h"

#include "s3/fetch.h"
#include "store/bucket.h"
#include "store/database.h"
#include "store/location.h"
#include "store/offload_item.h"

typedef struct OpenFile
{
	StoreFile base;
	const FileEntry *entry;
	bool uses_cache;
	StoreFile *inside;
	StoreFile *outside; /* NULL until it is needed */
} OpenFile;

extern const Store offloaded_store;

/* Pages that a session has read from a bucket are good only while it could read them again. */
static FileIdentity
offloaded_identify(const FileEntry *entry)
{
	FileIdentity identity = database_store.identify(entry);

	if (is_remote(entry))
	{
		uint64 epoch = remote_epoch();

		identity.version[1] = epoch + entry->role;
		identity.is_settled = epoch != 0;
	}
	return identity;
}

static StoreFile *
offloaded_open(const FileEntry *entry, bool uses_cache, FileIdentity *identity)
{
	OpenFile *file = palloc(sizeof(OpenFile));

	*file = (OpenFile){
		{&offloaded_store}, entry, uses_cache, database_store.open(entry, uses_cache, identity)};
	*identity = offloaded_identify(entry);
	return &file->base;
}

static FileEntry *
outside_entry(const FileEntry *inside)
{
	char *location = resolve_location(inside->stored->offloaded->location);
	FileEntry *entry;

	if (!is_remote(inside))
		return find_file(location, inside->role);
	entry = palloc(sizeof(FileEntry));
	*entry = (FileEntry){location, location, .role = inside->role,
						 .object = palloc(sizeof(KnownObject))};
	*entry->object = (KnownObject){true, {"", inside->bytes}, .never_changes = true};
	return entry;
}

static StoreFile *
outside_of(OpenFile *file)
{
	if (file->outside == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(file));
		const FileEntry *entry = outside_entry(file->entry);

		file->outside =
			store_for(entry->location)->open(entry, file->uses_cache, &(FileIdentity){0});
		MemoryContextSwitchTo(caller);
	}
	return file->outside;
}

static void
offloaded_close(StoreFile *base)
{
	const OpenFile *file = (OpenFile *) base;

	if (file->outside != NULL)
		file->outside->store->close(file->outside);
}

/* Does the storage have all of some bytes? */
static bool
is_inside(const StoredFile *file, uint64 offset, uint64 len)
{
	uint64 end = Min(offset + len, file->footer_offset);

	return offset >= end ||
		   keeps_parts(file->offloaded, (Range){offset / PART_BYTES, (end - 1) / PART_BYTES + 1});
}

static bool
offloaded_read(StoreFile *base, const ReadRequest *requests, int count)
{
	OpenFile *file = (OpenFile *) base;

	for (const ReadRequest *request = requests; request < requests + count; request++)
	{
		StoreFile *holder = is_inside(file->entry->stored, request->offset, request->len)
								? file->inside
								: outside_of(file);

		if (!holder->store->read(holder, request, 1))
			return false;
	}
	return true;
}

static void
offloaded_prefetch(StoreFile *base, uint64 offset, uint64 len)
{
	OpenFile *file = (OpenFile *) base;

	if (!is_inside(file->entry->stored, offset, len))
		outside_of(file)->store->prefetch(file->outside, offset, len);
}

static void
offloaded_forget(StoreFile *base)
{
	const OpenFile *file = (OpenFile *) base;

	if (file->outside != NULL && file->outside->store->forget != NULL)
		file->outside->store->forget(file->outside);
}

const Store offloaded_store = {
	.keeps_footers = true,
	.identify = offloaded_identify,
	.open = offloaded_open,
	.close = offloaded_close,
	.read = offloaded_read,
	.prefetch = offloaded_prefetch,
	.forget = offloaded_forget,
};
