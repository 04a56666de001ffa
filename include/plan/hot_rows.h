/*
 * hot_rows.h
 *	  Paths and plans that return a table's hot rows along with its archived ones.
 */
#ifndef ZONED_HOT_ROWS_H
#define ZONED_HOT_ROWS_H

#include "nodes/extensible.h"
#include "nodes/pathnodes.h"

/* The custom_private of a Zoned Scan node.  Its other fields are those of a foreign scan's. */
typedef enum StoredSlot
{
	STORED_PRIVATE,		/* the fdw_private that a foreign scan would have */
	STORED_HOT_OUTPUTS, /* for each output of the child, the number that the node's Vars have for it
						 */
	STORED_HOT_IS_SHARED /* a Boolean: in a parallel scan, every process runs the child */
} StoredSlot;

/* The executor's side of the node passes in its methods once, when the library is loaded. */
extern void hot_rows_init(const CustomScanMethods *methods);

/*
 * Completes a path that scans a table's files.  For a foreign table, it is complete as it is.  A
 * partial path gives NULL if no worker may scan the hot rows.
 */
extern Path *with_hot_rows(PlannerInfo *root, Path *scan);

/*
 * The same for an ordered scan.  "limit" is NULL, or a bigint beyond which no row will be fetched.
 */
extern Path *with_ordered_hot_rows(PlannerInfo *root, Path *scan, Node *limit);

/* The same, with a given path for the hot rows.  If the scan aggregates, that must too. */
extern Path *with_hot_path(Path *scan, Path *hot);

/* Undoes those, and returns the scan of the files.  For any other path it returns NULL. */
extern Path *split_hot_path(Path *path, Path **hot);

#endif
