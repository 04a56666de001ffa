/*
 * file.h
 *	  An open zoned file, and the backend's cache of footers.
 */
#ifndef ZONED_FILE_H
#define ZONED_FILE_H

#include "storage/fd.h"

#include "format/footer.h"

/* A file of a table. */
typedef struct FileEntry
{
	char *name;		/* for people */
	char *location; /* differs while the file waits for commit */
	uint64 stamp;	/* the version that was first opened, or zero */
	uint64 rows;	/* of that version */
	uint64 bytes;
} FileEntry;

typedef enum OpenMode
{
	OPEN_NOW,	   /* holds on to this version, as far as a virtual descriptor can */
	OPEN_LAZILY,   /* a cached footer costs one stat(), and the file waits for a read */
	OPEN_UNCACHED, /* reads the footer afresh */
} OpenMode;

typedef struct ZonedFile
{
	Source source; /* must be first */
	const Footer *footer;
	FileEntry entry;
	File descriptor;
	struct CachedFooter *cached;
	MemoryContextCallback cleanup;
} ZonedFile;

/*
 * The file is closed with the current memory context.  Sets the entry's version
 * if it has none, and fails if it has another.
 */
extern ZonedFile *file_open(FileEntry *entry, OpenMode mode);

#endif
