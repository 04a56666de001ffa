/*
 * recording.h
 *	  Begins a file table's record, and keeps it true when the table's files are replaced.
 */
#ifndef ZONED_RECORDING_H
#define ZONED_RECORDING_H

#include "utils/relcache.h"

#include "store/store.h"

/*
 * Gives the table a storage if it has none, and this database the claim to it.  If no database had
 * the claim, the files that are there are recorded as far as they look like the table's own.
 */
extern void claim_files(Relation relation);

/* For a table that has just become writable.  The files that are there are taken to be others'. */
extern void start_record(Relation relation);

/* Records the version that a file has now, under this name, in place of any other. */
extern void record_file(Relation relation, const char *name, FileEntry *file);

/* From now on, whatever has that name is read, if anything has. */
extern void forget_file(Relation relation, const char *name);

/* For a table with a record whose option "file" has been changed. */
extern void follow_new_location(Relation relation);

#endif
