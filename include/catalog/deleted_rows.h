/*
 * deleted_rows.h
 *	  Rows that are in a file, but no longer in its table.
 */
#ifndef ZONED_DELETED_ROWS_H
#define ZONED_DELETED_ROWS_H

#include "format/directory.h"
#include "store/store.h"

typedef struct DeletedRows
{
	size_t count;
	const uint64 *rows; /* their numbers in the file, ascending */
} DeletedRows;

/* Says which rows are deleted as a scan opens a file, in the current context.  If NULL, none is. */
extern DeletedRows (*deleted_rows_hook)(Oid relation, const FileEntry *file);

/* Those that lie in a range. */
extern DeletedRows deleted_rows_within(DeletedRows deleted, Range range);

#endif
