/*
 * ordered.h
 *	  Rows in sorted order, the first of them without reading the rest.
 */
#ifndef ZONED_ORDERED_H
#define ZONED_ORDERED_H

#include "scan/scan.h"

/* In the default B-tree order of the column's type. */
typedef struct SortKey
{
	int column;
	Oid operator;
	Oid collation;
	bool descending;
	bool nulls_first;
} SortKey;

typedef struct OrderedScan OrderedScan;

/* "expected" is how many rows are likely to be fetched.  It is a hint: any number may be. */
extern OrderedScan *ordered_create(ZonedScan *scan, const SortKey *keys, int nkeys,
								   ColumnSet *output, uint64 expected);

/* Returns a slot of its own, or NULL at the end. */
extern TupleTableSlot *ordered_next(OrderedScan *ordered);

/* Frees temporary files, and makes the next row the first. */
extern void ordered_reset(OrderedScan *ordered);

/* The finest map with the bound at which a key's order starts, or NULL. */
extern Statistic *find_leading_bound(TableFile *file, const SortKey *key);

#endif
