/*
 * listing.h
 *	  Turns the names in a directory into a table's files.  Private to src/store.
 */
#ifndef ZONED_LISTING_H
#define ZONED_LISTING_H

#include "store/store.h"

#define GLOB_CHARACTERS "*?["

extern FileEntry *make_entry(char *name, char *location);

/* The file that a name in a directory is for this transaction, or NULL if it does not match. */
extern FileEntry *entry_if_matching(const char *directory, const char *name, const char *pattern,
									bool is_glob);

/* Sorts such entries, and keeps one of each name. */
extern List *latest_versions(List *entries);

#endif
