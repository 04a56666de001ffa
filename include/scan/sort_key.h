/*
 * sort_key.h
 *	  What the parts of an ordered scan compare rows by.
 */
#ifndef ZONED_SORT_KEY_H
#define ZONED_SORT_KEY_H

#include "utils/sortsupport.h"

/* In the default B-tree order of the column's type. */
typedef struct SortKey
{
	int column;
	Oid sort_operator;
	Oid collation;
	bool descending;
	bool nulls_first;
} SortKey;

/* Where a row lies in a table.  This breaks ties, so that no two rows sort as equal. */
typedef struct RowLocation
{
	int file;
	uint64 row;
} RowLocation;

static inline int
compare_locations(RowLocation a, RowLocation b)
{
	if (a.file != b.file)
		return a.file < b.file ? -1 : 1;
	return (a.row > b.row) - (a.row < b.row);
}

static inline int
compare_keys(SortSupport support, NullableDatum a, NullableDatum b)
{
	return ApplySortComparator(a.value, a.isnull, b.value, b.isnull, support);
}

#endif
