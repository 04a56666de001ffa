/*
 * outside_files.h
 *	  Which files a file table has.
 */
#ifndef ZONED_OUTSIDE_FILES_H
#define ZONED_OUTSIDE_FILES_H

#include "storage/lockdefs.h"
#include "utils/relcache.h"

#include "catalog/declaration.h"
#include "store/file_record.h"

/* The storage that holds a file table's record, or NULL if it has none. */
extern Storage *table_record(Relation relation, Snapshot snapshot);

/* A list of FileEntry, which may be empty.  Without a snapshot, it is the latest. */
extern List *list_outside_files(Relation relation, Snapshot snapshot);

/* Is it a partition that even to list would take a request?  It gets none unless it is scanned. */
extern bool is_remote_partition(Relation relation);

/* The rows of the files in its record, which takes no look at them. */
extern uint64 count_recorded_rows(Relation relation);

/* Fails if the location is a file or a glob. */
extern void check_may_be_writable(Relation relation, const char *location);

/*
 * The OIDs of the file tables that would read a file at this location, or with "is_directory", any
 * file in it.  They are locked in the given mode.
 */
extern List *tables_reading(const char *location, bool is_directory, LOCKMODE mode);

/*
 * Runs a step that reads outside files, and returns false if it has failed.  It is then as if the
 * step had run in a subtransaction that was rolled back.  An interrupt is still an error.
 */
extern bool try_reading(void (*step)(void *arg), void *arg);

/* As list_outside_files(), but NIL if that fails. */
extern List *try_listing_outside_files(Relation relation);

/* Fails if the table would read what is inserted into one of some others, or they what it gets. */
extern void check_directory_is_not_shared(Oid table, List *family);

#endif
