/*
 * listing.h
 *	  The files that a path, a directory or a glob stands for.
 */
#ifndef ZONED_LISTING_H
#define ZONED_LISTING_H

#include "nodes/pg_list.h"

#include "scan/file.h"

/*
 * A list of FileEntry in order of name, as this transaction sees them: with what
 * it has written and not yet committed.  It may be empty.  No file is opened.
 */
extern List *list_files(const char *path);

/* False if nothing is there, and an error if that cannot be known. */
extern bool is_directory(const char *path);

/* The version of one file that this transaction sees.  It need not exist. */
extern FileEntry *find_file(const char *path);

#endif
