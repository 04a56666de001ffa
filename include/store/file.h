/*
 * file.h
 *	  An open zoned file: its footer, and one version of its bytes.
 */
#ifndef ZONED_FILE_H
#define ZONED_FILE_H

#include "format/footer.h"
#include "store/store.h"

typedef enum OpenMode
{
	OPEN_NOW,	   /* holds on to this version, as far as the store can */
	OPEN_LAZILY,   /* if the footer is cached, waits for the first read to open the file */
	OPEN_UNCACHED, /* reads everything afresh */
} OpenMode;

typedef struct ZonedFile
{
	Source source; /* must be first */
	const Footer *footer;
	FileEntry entry;
	struct CachedFooter *cached;

	/* Private to file.c. */
	const Store *store;
	OpenMode mode;
	StoreFile *opened; /* NULL until the store has opened it */
	MemoryContextCallback cleanup;
} ZonedFile;

/*
 * The file is closed with the current memory context.  Fixes the entry's version if it has
 * none yet, and fails if the file is no longer of that version.
 */
extern ZonedFile *file_open(FileEntry *entry, OpenMode mode);

/*
 * For a file that has stayed open since an earlier statement, which its store must allow.  Returns
 * whether it is the very version that the entry has, and then makes it that entry's.
 */
extern bool file_resume(ZonedFile *file, const FileEntry *entry);

/* False for a file that was opened lazily, and of which nothing has been read. */
static inline bool
file_has_been_read(const ZonedFile *file)
{
	return file->opened != NULL || file->source.bytes_read > 0;
}

/* Opening does this.  A file that stays open for many lookups can renew its allowance so. */
extern void file_use_page_cache(ZonedFile *file);

extern bool file_takes_hints(const ZonedFile *file);

/* Says that some bytes will be read soon. */
extern void file_prefetch(ZonedFile *file, Range bytes);

#endif
