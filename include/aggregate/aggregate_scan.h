/*
 * aggregate_scan.h
 *	  Partial aggregates, computed in the scan.
 */
#ifndef ZONED_AGGREGATE_H
#define ZONED_AGGREGATE_H

#include "scan/scan.h"
#include "scan/sort_key.h"

typedef struct AggregateScan AggregateScan;

/*
 * Each output is an Aggref or a group key.  "filters" has, for each, the
 * Quals of its FILTER clause or NULL.  An order may be given if the first
 * output is the only key, and is held in ints.
 */
extern AggregateScan *aggregate_create(ZonedScan *scan, ScanState *parent, List *outputs,
									   List *filters, const SortKey *order);

/*
 * Returns a group, which may come again later, or NULL at the end.  Allocates in the current
 * context, and may reset it.
 */
extern TupleTableSlot *aggregate_next(AggregateScan *aggregate);

/* Also frees temporary files. */
extern void aggregate_restart(AggregateScan *aggregate);

#endif
