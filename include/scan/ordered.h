/*
 * ordered.h
 *	  Rows in sorted order, the first of them without reading the rest.
 */
#ifndef ZONED_ORDERED_H
#define ZONED_ORDERED_H

#include "scan/scan.h"
#include "scan/sort_key.h"

/* A round wants at least this share of the rows that the one before it had to go through. */
#define SHARE_OF_ROWS_SEEN (1.0 / 64)

typedef struct OrderedScan OrderedScan;

/* The output must include the keys. */
extern OrderedScan *ordered_create(ZonedScan *scan, const SortKey *keys, int nkeys,
								   ColumnSet *output, bool has_ctid);

/* Has ordered_start() been called, since the scan was made or reset? */
extern bool ordered_has_started(const OrderedScan *ordered);

/* "expected" is how many rows are likely to be fetched.  It is a hint: any number may be. */
extern void ordered_start(OrderedScan *ordered, uint64 expected);

/* Returns a slot of its own, or NULL at the end. */
extern TupleTableSlot *ordered_next(OrderedScan *ordered);

/* Frees temporary files.  The next start is from the first row. */
extern void ordered_reset(OrderedScan *ordered);

/* Frees what it needs only while it looks for rows. */
extern void ordered_release(OrderedScan *ordered);

#endif
