/*
 * file.c
 *	  An open zoned file: its footer, and one version of its bytes.
 *
 * A file never changes in place, but another can take its name at any time.  A scan must
 * then finish the version that it began, or fail; it must never mix the two.  So each
 * version is known by its "stamp", the checksum of its footer, which we compare whenever
 * we open the file again.  A store may also reopen it behind our back.  The pages of the
 * new version then fail the old one's checksums, and we tell that from damage by the stamp.
 */
#include "postgres.h"

#include "compat.h"

#include "access/parallel.h"
#include "access/transam.h"
#include "storage/procarray.h"
#include "utils/memutils.h"

#include "format/page_cache.h"
#include "settings.h"
#include "store/database.h"
#include "store/file.h"
#include "store/file_list.h"
#include "store/file_record.h"
#include "store/footer_cache.h"

/* Room for the directories and maps of some 20 million rows, or the pages of a few hundred rows. */
#define PAGE_CACHE_BYTES (8 << 20)

extern const Store offloaded_store;

const Store *
store_of(const FileEntry *entry)
{
	if (entry->stored == NULL)
		return store_for(entry->location);
	return entry->stored->offloaded != NULL ? &offloaded_store : &database_store;
}

static void
close_file(void *arg)
{
	ZonedFile *file = arg;

	if (file->opened != NULL)
		file->store->close(file->opened);
	if (file->cached != NULL)
		footer_cache_unpin(file->cached);
}

static FileIdentity
open_in_store(ZonedFile *file)
{
	MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(file));
	FileIdentity identity;

	Assert(file->opened == NULL);
	file->opened = file->store->open(&file->entry, file->mode != OPEN_UNCACHED, &identity);
	file->source.size = identity.size;
	MemoryContextSwitchTo(caller);
	return identity;
}

static uint64
present_stamp(ZonedFile *file)
{
	return file->store->keeps_footers ? file->entry.stamp : footer_fetch_stamp(&file->source);
}

/* For a file that was opened lazily, and may have been replaced since. */
static void
finish_opening(ZonedFile *file)
{
	FileIdentity identity;

	if (file->opened != NULL)
		return;
	identity = open_in_store(file);
	if (!is_surely_unchanged(&file->cached->identity, &identity) &&
		present_stamp(file) != file->entry.stamp)
		report_file_changed(&file->entry, false);
}

static void
read_file(Source *source, const ReadRequest *requests, int count)
{
	ZonedFile *file = (ZonedFile *) source;

	finish_opening(file);
	if (!file->store->read(file->opened, requests, count))
		corrupt(source, "It has become shorter than its footer says.");
}

bool
file_takes_hints(const ZonedFile *file)
{
	return zoned_enable_read_ahead && file->store->prefetch != NULL;
}

void
file_prefetch(ZonedFile *file, Range bytes)
{
	if (!file_takes_hints(file))
		return;
	finish_opening(file);
	file->store->prefetch(file->opened, bytes.start, bytes.end - bytes.start);
}

static void
prefetch_for_source(Source *source, uint64_t offset, uint64_t len)
{
	file_prefetch((ZonedFile *) source, (Range){offset, offset + len});
}

/* If the name now has another version, or no sound footer, that is the error to report. */
static void
check_not_replaced(Source *source)
{
	ZonedFile *file = (ZonedFile *) source;
	FileEntry entry = file->entry;

	if (file->opened != NULL && file->store->forget != NULL)
		file->store->forget(file->opened);

	/* A check of unique keys reads uncommitted files, which a rollback may take away under it. */
	if (entry.stored != NULL && !TransactionIdIsInProgress(entry.stored->xmin) &&
		!TransactionIdDidCommit(entry.stored->xmin))
		report_file_replaced(&entry);
	if (entry.stored == NULL && file->cached != NULL)
		(void) file_open(&entry, OPEN_NOW);
}

static CachedFooter *
find_footer(ZonedFile *file, OpenMode mode)
{
	FileIdentity identity;
	CachedFooter *cached;
	StoredFooter stored;

	if (mode == OPEN_LAZILY)
	{
		identity = file->store->identify(&file->entry);
		cached = footer_cache_find(&identity.key);
		if (cached != NULL && is_surely_unchanged(&cached->identity, &identity))
			return cached;
	}

	identity = open_in_store(file);
	cached = mode == OPEN_UNCACHED ? NULL : footer_cache_find(&identity.key);
	if (cached != NULL && is_surely_unchanged(&cached->identity, &identity))
		return cached;
	if (cached != NULL && cached->identity.size == identity.size &&
		cached->stamp == present_stamp(file))
	{
		cached->serial = 0;
		cached->identity = identity;
		return cached;
	}

	if (file->store->keeps_footers)
	{
		stored = footer_fetch_alone(&file->source, CurrentMemoryContext);
		file->source.bytes_read = 0; /* such a footer is part of the table's list */
	}
	else
		stored = footer_fetch(&file->source, CurrentMemoryContext);
	cached = footer_cache_add(&identity, &file->source, &stored);
	host_free(CurrentMemoryContext, stored.bytes);
	return cached;
}

static ZonedFile *
open_at(const FileEntry *entry, char *location, OpenMode mode)
{
	ZonedFile *file = palloc(sizeof(ZonedFile));

	*file = (ZonedFile){
		.source = {.path = entry->name, .read = read_file, .before_failing = check_not_replaced},
		.entry = *entry,
		.store = store_of(entry),
		.mode = mode,
		.cleanup = {close_file, file}};
	if (location != entry->location)
		file->entry.object = NULL;
	file->entry.location = location;
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &file->cleanup);

	file->cached = find_footer(file, mode);
	footer_cache_pin(file->cached);
	return file;
}

/* An overwrite that is committing, or crashed while it was, has put the recorded version aside. */
static ZonedFile *
open_old_version(const FileEntry *entry)
{
	ListCell *cell;

	foreach(cell,
			entry->recorded != NULL ? store_of(entry)->old_versions(entry->name, entry->role) : NIL)
	{
		ZonedFile *file = open_at(entry, lfirst(cell), OPEN_NOW);

		if (file->cached->stamp == entry->stamp)
			return file;
	}
	report_file_changed(entry, false);
}

/*
 * Once a file has added half as many pages as fit, it is being scanned, and leaves the rest alone.
 */
void
file_use_page_cache(ZonedFile *file)
{
	static PageCache *pages;
	static uint64 last_serial;

	if (!zoned_enable_page_cache || file->mode == OPEN_UNCACHED || IsParallelWorker())
		return;
	if (pages == NULL)
		pages = page_cache_create(TopMemoryContext, PAGE_CACHE_BYTES);
	if (file->cached->serial == 0)
		file->cached->serial = ++last_serial;
	file->source.pages = pages;
	file->source.is_in_memory = file->store == &database_store;
	file->source.serial = file->cached->serial;
	file->source.cacheable_pages = page_cache_capacity(pages) / 2;
}

ZonedFile *
file_open(FileEntry *entry, OpenMode mode)
{
	ZonedFile *file = open_at(entry, entry->location, mode);

	if (entry->stored != NULL &&
		(entry->stamp != file->cached->stamp || entry->rows != file->cached->footer->rows))
		corrupt(&file->source, "Its footer disagrees with the table's list of files.");
	if (entry->stamp != 0 && entry->stamp != file->cached->stamp)
		file = open_old_version(entry);
	if (entry->recorded != NULL && entry->rows != file->cached->footer->rows)
		report_storage_damage(entry->recorded->storage, "The entry of a file is invalid.");

	file->footer = file->cached->footer;
	if (entry->stored != NULL && is_archive(entry->stored->storage) &&
		file->cached->columns == NULL)
		file->cached->columns = file_list_columns(entry->stored, own_columns(file->footer),
												  GetMemoryChunkContext(file->cached));
	file->source.size = file->cached->identity.size;
	file->source.file_id = file->footer->file_id;
	if (zoned_enable_read_ahead && is_remote(entry))
		file->source.prefetch = prefetch_for_source;
	file_use_page_cache(file);
	entry->stamp = file->entry.stamp = file->cached->stamp;
	entry->rows = file->entry.rows = file->footer->rows;
	entry->bytes = file->entry.bytes = file->source.size;
	return file;
}

/* Its old entry has gone with its statement, so we go by the identity of its footer. */
bool
file_resume(ZonedFile *file, const FileEntry *entry)
{
	FileIdentity identity;

	if (store_of(entry) != file->store)
		return false;
	identity = file->store->identify(entry);
	if (memcmp(&identity.key, &file->cached->identity.key, sizeof(FileKey)) != 0 ||
		!is_surely_unchanged(&file->cached->identity, &identity) ||
		entry->rows != file->footer->rows)
		return false;

	file->entry = *entry;
	file->source.path = entry->name;
	file->source.bytes_read = file->source.cacheable_pages = 0;
	if (file->opened != NULL)
		file->store->resume(file->opened);
	file_use_page_cache(file);
	return true;
}
