/*
 * deleted_rows.h
 *	  Rows that are in a file, but no longer in its table.
 */
#ifndef ZONED_DELETED_ROWS_H
#define ZONED_DELETED_ROWS_H

#include "format/directory.h"
#include "store/marks.h"

typedef struct DeletedRows DeletedRows;

/* Those that its storage's snapshot sees.  Reads nothing yet.  NULL if the file has none. */
extern DeletedRows *deleted_rows_open(const FileEntry *file);

/*
 * These take NULL too.  The first returns NULL for a stretch that has none, and holds until the
 * next call.
 */
extern const RowSet *deleted_rows_of_stretch(DeletedRows *deleted, uint64 stretch);
extern uint64 deleted_rows_count(DeletedRows *deleted, Range rows);

/* Sets a bit for each row of the range that is left.  Returns false instead if all are. */
extern bool deleted_rows_mask(DeletedRows *deleted, Range rows, uint64 *left);

/* Has a scan found so few rows yet that it should look for the next before it asks about them? */
extern bool deleted_rows_can_wait(const DeletedRows *deleted);

/* Takes a bit for each row of the range, with none beyond, and clears those of deleted rows. */
extern void deleted_rows_remove(DeletedRows *deleted, Range rows, uint64 *wanted);

/* For the planner: about what share of the file's rows they are. */
extern double deleted_rows_share(DeletedRows *deleted);

#endif
