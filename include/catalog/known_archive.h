/*
 * known_archive.h
 *	  What a session remembers of an archive's list of files, from one statement to the next.
 */
#ifndef ZONED_KNOWN_ARCHIVE_H
#define ZONED_KNOWN_ARCHIVE_H

#include "utils/relcache.h"

#include "format/directory.h"
#include "store/storage.h"

/*
 * Bounds on each column in every file that the snapshot may see, by the columns' positions.  They
 * last until the next lock is taken.  Returns false if it cannot tell, and sets NULL if there is no
 * such file.
 *
 * The snapshot must have been taken already.  It is NULL for a writer, whose lock keeps out moves.
 */
extern bool find_archive_bounds(Relation table, Snapshot snapshot, const Envelope **bounds);

/* The same as file_list_read(), but mostly faster. */
extern List *list_archive_files(Relation table, const Storage *storage);

/* For when the table is emptied without an invalidation. */
extern void forget_known_archive(Relation table);

#endif
