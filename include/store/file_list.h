/*
 * file_list.h
 *	  Which files a stored table has.
 */
#ifndef ZONED_FILE_LIST_H
#define ZONED_FILE_LIST_H

#include "store/storage_writer.h"
#include "store/store.h"

/* An entry has bounds for no more columns than this, so that a long list stays quick to read. */
#define MAX_LISTED_BOUNDS 16

/* The files that the storage's snapshot sees, as a list of FileEntry in the order of writing. */
extern List *file_list_read(const Storage *storage);

/* Adds a finished file to the list.  Of the entry, it needs all but the names. */
extern void file_list_add(StorageWriter *writer, const FileEntry *entry);

/* The "column" of a ListedBounds, from the names that a footer has for a column and its type. */
extern uint64 listed_column_key(const char *name, const char *type);

#endif
