/*
 * file.c
 *	  An open zoned file, and the backend's cache of footers.
 *
 * This is also the server's side of format/host.h.
 */
#include "postgres.h"

#include "compat.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>

#include "lib/ilist.h"
#include "miscadmin.h"
#include "utils/hsearch.h"
#include "utils/memutils.h"
#include "utils/wait_event.h"

#include "scan/file.h"
#include "settings.h"

/*
 * File times are coarse and inodes are reused, so a file replaced twice in one tick
 * can look unchanged.  stat() alone is believed only of a file that was this many
 * seconds old when its stamp was last read.
 */
#define SETTLED_SECONDS 2

typedef struct FileKey
{
	uint64 device;
	uint64 inode;
} FileKey;

typedef struct CachedFooter
{
	FileKey key;
	dlist_node node; /* in recently_used, unless it has been evicted */
	MemoryContext memory;
	size_t size;
	uint64 uses;
	int pins;
	bool evicted;

	const Footer *footer;
	uint64 stamp;
	struct stat status;
	bool settled;
} CachedFooter;

typedef struct CacheSlot
{
	FileKey key;
	CachedFooter *cached;
} CacheSlot;

static HTAB *cache;
static dlist_head recently_used = DLIST_STATIC_INIT(recently_used);
static size_t cache_size;

static void
evict(CachedFooter *cached)
{
	(void) hash_search(cache, &cached->key, HASH_REMOVE, NULL);
	dlist_delete(&cached->node);
	cache_size -= cached->size;
	cached->evicted = true;
	if (cached->pins == 0)
		MemoryContextDelete(cached->memory);
}

static CachedFooter *
cache_find(const struct stat *status)
{
	FileKey key = {status->st_dev, status->st_ino};
	CacheSlot *slot;

	if (cache == NULL)
		cache = hash_create("zoned footers", 64,
							&(HASHCTL){.keysize = sizeof(FileKey), .entrysize = sizeof(CacheSlot)},
							HASH_ELEM | HASH_BLOBS);
	slot = hash_search(cache, &key, HASH_FIND, NULL);
	return slot ? slot->cached : NULL;
}

/*
 * Its memory stays the caller's until it is whole, so that an error frees it.  With
 * blocks so small, each allocation gets one of its exact size.
 */
static CachedFooter *
cache_load(ZonedFile *file, const struct stat *status)
{
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "zoned footer", 0, 1024, 1024);
	CachedFooter *cached = MemoryContextAllocZero(memory, sizeof(CachedFooter));

	cached->key = (FileKey){status->st_dev, status->st_ino};
	cached->memory = memory;
	cached->footer = footer_read(&file->source, memory, &cached->stamp);
	cached->size = MemoryContextMemAllocated(memory, false);

	while (!dlist_is_empty(&recently_used) &&
		   cache_size + cached->size > (size_t) zoned_footer_cache_kb * 1024)
		evict(dlist_tail_element(CachedFooter, node, &recently_used));

	((CacheSlot *) hash_search(cache, &cached->key, HASH_ENTER, NULL))->cached = cached;
	MemoryContextSetParent(memory, TopMemoryContext);
	dlist_push_tail(&recently_used, &cached->node);
	cache_size += cached->size;
	return cached;
}

static void
close_file(void *arg)
{
	ZonedFile *file = arg;

	if (file->descriptor >= 0)
		FileClose(file->descriptor);
	if (file->cached != NULL && --file->cached->pins == 0 && file->cached->evicted)
		MemoryContextDelete(file->cached->memory);
}

static _Noreturn void
report_replaced(const ZonedFile *file)
{
	ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
			errmsg("zoned file \"%s\" was replaced or removed while being read", file->entry.name),
			errhint("Run the query again."));
}

static _Noreturn void
report_access_error(const ZonedFile *file, const char *action)
{
	if (errno == ENOENT && file->entry.stamp != 0)
		report_replaced(file);
	ereport(ERROR, errcode_for_file_access(),
			errmsg("could not %s zoned file \"%s\": %m", action, file->entry.name));
}

static void
check_regular(const ZonedFile *file, const struct stat *status)
{
	if (!S_ISREG(status->st_mode))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" is %s, not a zoned file", file->entry.name,
					   S_ISDIR(status->st_mode)	   ? "a directory"
					   : S_ISFIFO(status->st_mode) ? "a FIFO"
												   : "a device or socket"));
}

static void
open_descriptor(ZonedFile *file, struct stat *status)
{
	/* Opening a FIFO would wait for a writer, beyond the reach of a cancel. */
	file->descriptor = PathNameOpenFile(file->entry.location, O_RDONLY | O_NONBLOCK);
	if (file->descriptor < 0 || fstat(FileGetRawDesc(file->descriptor), status) != 0)
		report_access_error(file, "open");
	check_regular(file, status);
	file->source.size = status->st_size;
}

static bool
looks_unchanged(const CachedFooter *cached, const struct stat *status)
{
	return cached != NULL && cached->settled && cached->status.st_size == status->st_size &&
		   cached->status.st_ctime == status->st_ctime &&
		   cached->status.st_mtime == status->st_mtime;
}

static CachedFooter *
find_footer(ZonedFile *file, OpenMode mode)
{
	struct stat status;
	CachedFooter *cached;

	if (mode == OPEN_LAZILY)
	{
		if (stat(file->entry.location, &status) != 0)
			report_access_error(file, "open");
		cached = cache_find(&status);
		if (looks_unchanged(cached, &status))
			return cached;
	}

	open_descriptor(file, &status);
	cached = cache_find(&status);
	if (cached != NULL && (mode == OPEN_UNCACHED || cached->status.st_size != status.st_size ||
						   cached->stamp != footer_read_stamp(&file->source)))
	{
		evict(cached);
		cached = NULL;
	}
	if (cached == NULL)
		cached = cache_load(file, &status);
	cached->status = status;
	cached->settled = time(NULL) - status.st_ctime > SETTLED_SECONDS;
	return cached;
}

ZonedFile *
file_open(FileEntry *entry, OpenMode mode)
{
	ZonedFile *file = palloc(sizeof(ZonedFile));

	*file = (ZonedFile){.source.path = entry->name,
						.entry = *entry,
						.descriptor = -1,
						.cleanup = {close_file, file}};
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &file->cleanup);

	file->cached = find_footer(file, mode);
	file->cached->pins++;

	/* Only a second use promotes, or a table too large for the cache would never hit at all. */
	if (file->cached->uses++ > 0)
		dlist_move_head(&recently_used, &file->cached->node);
	if (entry->stamp != 0 && entry->stamp != file->cached->stamp)
		report_replaced(file);

	file->footer = file->cached->footer;
	file->source.size = file->cached->status.st_size;
	file->source.file_id = file->footer->file_id;
	entry->stamp = file->cached->stamp;
	entry->rows = file->footer->rows;
	entry->bytes = file->source.size;
	file->entry = *entry;
	return file;
}

void *
host_alloc(Arena *arena, size_t size)
{
	return MemoryContextAllocHuge(arena, size);
}

void
host_free(Arena *arena, void *pointer)
{
	pfree(pointer);
}

void
host_out_of_memory(void)
{
	ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"));
}

void
host_check_interrupts(void)
{
	CHECK_FOR_INTERRUPTS();
}

void
host_read(Source *source, void *dest, size_t len, uint64_t offset)
{
	ZonedFile *file = (ZonedFile *) source;
	struct stat status;

	if (file->descriptor < 0)
	{
		open_descriptor(file, &status);
		if (footer_read_stamp(source) != file->entry.stamp)
			report_replaced(file);
	}

	for (size_t done = 0; done < len;)
	{
		ssize_t got = FileRead(file->descriptor, (char *) dest + done, len - done,
							   (off_t) (offset + done), PG_WAIT_EXTENSION);

		if (got < 0)
			report_access_error(file, "read");
		if (got == 0)
			corrupt(source, "It has become shorter than its footer says.");
		done += got;
	}
}

/*
 * A virtual descriptor reopens by name, so what looks like damage may be a newer
 * file.  If the name now has no sound footer, that is the error to report.
 */
static void
check_not_replaced(ZonedFile *file)
{
	FileEntry entry = file->entry;

	if (file->cached != NULL)
		(void) file_open(&entry, OPEN_NOW);
}

void
host_fail(Source *source, Fault fault, const char *detail, ...)
{
	char text[256];
	va_list args;

	va_start(args, detail);
	vsnprintf(text, sizeof(text), detail, args);
	va_end(args);

	check_not_replaced((ZonedFile *) source);
	ereport(ERROR,
			errcode(fault == FAULT_NEWER_VERSION ? ERRCODE_FEATURE_NOT_SUPPORTED
												 : ERRCODE_DATA_CORRUPTED),
			errmsg("file \"%s\" %s", source->path, fault_phrase(fault)),
			errdetail_internal("%s", text));
}
