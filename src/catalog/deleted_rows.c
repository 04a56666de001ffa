/*
 * deleted_rows.c
 *	  Rows that are in a file, but no longer in its table.
 *
 * Files never change, so a deleted row stays in its file and in its zone's statistics.  Those
 * still bound the other rows, so pruning and ordering need not know of it.  Values leave a file
 * in just two ways, and both ask here: scan/batch.c never selects a deleted row, and
 * aggregate/from_statistics.c does not use the statistics of a zone that has one.
 */
#include "postgres.h"

#include "compat.h"

#include "catalog/deleted_rows.h"

DeletedRows (*deleted_rows_hook)(Oid relation, const FileEntry *file) = NULL;

static size_t
count_before(DeletedRows deleted, uint64 row)
{
	size_t low = 0;
	size_t high = deleted.count;

	while (low < high)
	{
		size_t middle = low + (high - low) / 2;

		if (deleted.rows[middle] < row)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

DeletedRows
deleted_rows_within(DeletedRows deleted, Range range)
{
	size_t first = count_before(deleted, range.start);

	Assert(range.start <= range.end);
	if (first == deleted.count)
		return (DeletedRows){0};
	return (DeletedRows){count_before(deleted, range.end) - first, deleted.rows + first};
}
