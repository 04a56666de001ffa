/*
 * file_list.h
 *	  Which files a stored table has.
 */
#ifndef ZONED_FILE_LIST_H
#define ZONED_FILE_LIST_H

#include "store/numbering.h"
#include "store/storage_writer.h"
#include "store/store.h"

/* An entry has bounds for no more columns than this, so that a long list stays quick to read. */
#define MAX_LISTED_BOUNDS 16

/* The files that the storage's snapshot sees, as a list of FileEntry in the order of writing. */
extern List *file_list_read(const Storage *storage);

/* The same for all files that are or were lately in the table, or are being added to it. */
extern List *file_list_history(const Storage *storage);

/* That history, for one whose lock lets others add maps.  It sets the storage's snapshot too. */
extern List *list_settled_history(Storage *storage, ListStamp *stamp);

/* For the transactions in such a history.  This one counts as both. */
extern bool is_running(TransactionId xid);
extern bool has_happened(TransactionId xid);

/* These make a list like file_list_read()'s from a history's files that are not offloaded. */
extern FileEntry *copy_listed_file(const FileEntry *entry, const Storage *storage);
extern List *with_marks_in_doubt(const Storage *storage, List *files);

/* Adds a finished file to the list.  Of the entry, it needs all but the names. */
extern void file_list_add(StorageWriter *writer, const FileEntry *entry);

/* For a file that has gained maps. */
extern void file_list_replace(StorageWriter *writer, const FileEntry *entry);

/* A file of an archive also needs this.  It has a FileColumn for each of its own columns. */
extern void file_list_add_columns(StorageWriter *writer, int64 file, const FileColumn *columns,
								  int count);
extern void file_list_replace_columns(StorageWriter *writer, const StoredFile *file,
									  const FileColumn *columns, int count);
extern FileColumn *file_list_columns(const StoredFile *file, size_t count, MemoryContext memory);

/* Deletes all that is left of a file whose entry has been deleted. */
extern void file_list_purge(const Storage *storage, int64 file, CommandId command);

/*
 * Forgets where a file has been offloaded to, if it has.  What lies there is left for
 * zoned_cleanup().
 */
extern void file_list_give_up_copy(const Storage *storage, int64 file, CommandId command);

/* The "column" of a ListedBounds, from the names that a footer has for a column and its type. */
extern uint64 listed_column_key(const char *name, const char *type);

/* NULL if the entry has none for that column. */
extern const ListedBounds *find_listed_bounds(const StoredFile *file, uint64 column);

#endif
