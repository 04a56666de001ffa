/*
 * bucket.c
 *	  The store for files in S3 and its compatibles.
 *
 * This file reads them, through src/s3.  A version of an object is known by its ETag, which a
 * listing or a first request gives us.  Each read then asks for that version, so a scan never mixes
 * two.
 *
 * bucket_list.c finds the files, and bucket_publish.c writes them.
 */
#include "postgres.h"

#include "compat.h"

#include "utils/memutils.h"

#include "format/segment.h"
#include "s3/fetch.h"
#include "s3/range_cache.h"
#include "s3/url.h"
#include "store/bucket.h"
#include "store/file_record.h"
#include "store/footer_cache.h"

/* The footer and the directories are at the end, and mostly take a thousandth of the file. */
#define TAIL_SHARE 512
#define LEAST_TAIL_BYTES (64 << 10)
#define MOST_TAIL_BYTES (512 << 10)

typedef struct OpenFile
{
	StoreFile base;
	const FileEntry *entry;
	RemoteObject *object;
	uint64 size;
} OpenFile;

extern const Store bucket_store;

static _Noreturn void
report_missing(const FileEntry *entry)
{
	if (entry->stamp != 0)
		report_file_changed(entry, true);
	ereport(ERROR, errcode(ERRCODE_UNDEFINED_FILE),
			errmsg("could not open zoned file \"%s\": there is no such object", entry->name));
}

static ObjectVersion
version_of(const FileEntry *entry)
{
	KnownObject *known = entry->object != NULL ? entry->object : palloc0(sizeof(KnownObject));

	if (!known->is_known)
	{
		ObjectVersion version = object_version(place_find(entry->location, entry->role));

		if (version.etag == NULL)
			report_missing(entry);
		known->version = (ObjectVersion){
			MemoryContextStrdup(GetMemoryChunkContext(known), version.etag), version.size};
		known->is_known = true;
	}
	return known->version;
}

/* A session keeps footers and pages for each role apart, since roles may have different rights. */
static FileIdentity
identity_from(const FileEntry *entry, ObjectVersion version)
{
	CacheKey name = cache_key(psprintf("%u %s", entry->role, entry->location));
	uint64 epoch = remote_epoch();

	return (FileIdentity){.key = {&bucket_store, {name.name, name.seed}},
						  .size = version.size,
						  .version = {checksum(version.etag, strlen(version.etag), 0), epoch},
						  .is_settled = epoch != 0 && version.etag[0] != '\0'};
}

static FileIdentity
bucket_identify(const FileEntry *entry)
{
	return identity_from(entry, version_of(entry));
}

static void
hint_both_ends(RemoteObject *object, uint64 size)
{
	uint64 tail = Min(Max(size / TAIL_SHARE, LEAST_TAIL_BYTES), MOST_TAIL_BYTES);

	remote_hint(object, 0, 1);
	remote_hint(object, size - Min(size, tail), tail);
}

static bool
has_cached_footer(const FileIdentity *identity)
{
	const CachedFooter *cached = footer_cache_find(&identity->key);

	return cached != NULL && is_surely_unchanged(&cached->identity, identity);
}

static bool
never_changes(const FileEntry *entry)
{
	return entry->object != NULL && entry->object->never_changes;
}

static StoreFile *
bucket_open(const FileEntry *entry, bool uses_cache, FileIdentity *identity)
{
	ObjectVersion version = version_of(entry);
	OpenFile *file = palloc(sizeof(OpenFile));

	/* Without an ETag, the cache could not tell one version from the next. */
	uses_cache &= version.etag[0] != '\0' || never_changes(entry);
	*file = (OpenFile){{&bucket_store},
					   entry,
					   remote_open(entry->location, entry->role, version, uses_cache),
					   version.size};
	if (never_changes(entry))
		return &file->base;
	*identity = identity_from(entry, version);
	if (!uses_cache || !has_cached_footer(identity))
		hint_both_ends(file->object, version.size);
	return &file->base;
}

static void
bucket_close(StoreFile *file)
{
}

static bool
bucket_read(StoreFile *base, const ReadRequest *requests, int count)
{
	const OpenFile *file = (OpenFile *) base;

	for (const ReadRequest *request = requests; request < requests + count; request++)
	{
		RemoteResult result;

		if (request->offset > file->size || request->len > file->size - request->offset)
			return false;
		result = remote_read(file->object, request->offset, request->len, request->dest);
		if (result == REMOTE_MISSING && never_changes(file->entry))
			report_missing(file->entry);
		if (result != REMOTE_READ)
			report_file_changed(file->entry, result == REMOTE_MISSING);
	}
	return true;
}

static void
bucket_prefetch(StoreFile *file, uint64 offset, uint64 len)
{
	remote_hint(((OpenFile *) file)->object, offset, len);
}

/* Only after a listing, which has told us where the file ends. */
static void
bucket_prefetch_footer(const FileEntry *entry)
{
	KnownObject *known = entry->object;
	FileIdentity identity;
	RemoteObject *object;

	if (known == NULL || !known->is_known || known->has_prefetched_footer ||
		known->version.etag[0] == '\0')
		return;
	known->has_prefetched_footer = true;
	identity = identity_from(entry, known->version);
	if (has_cached_footer(&identity))
		return;
	object = remote_open(entry->location, entry->role, known->version, true);
	hint_both_ends(object, known->version.size);
	remote_send_hints(object);
}

static void
bucket_forget(StoreFile *file)
{
	remote_forget(((OpenFile *) file)->object);
}

static StoreFile *
create_file(const char *url, PublishMode mode, Oid role)
{
	return bucket_create(&bucket_store, url, mode, role);
}

const Store bucket_store = {
	.serves = is_s3_url,
	.kind_of = bucket_kind_of,
	.list = bucket_list,
	.find = bucket_find,
	.list_directories = bucket_list_directories,
	.canonical = bucket_canonical,
	.old_versions = bucket_old_versions,
	.identify = bucket_identify,
	.open = bucket_open,
	.close = bucket_close,
	.read = bucket_read,
	.prefetch = bucket_prefetch,
	.prefetch_footer = bucket_prefetch_footer,
	.forget = bucket_forget,
	.create = create_file,
	.append = bucket_append,
	.finish = bucket_finish,
	.clean_up = bucket_clean_up,
	.remove = bucket_remove,
};
