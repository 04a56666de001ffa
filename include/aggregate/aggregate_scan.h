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
 * output is the only key, and is of FORM_INT or FORM_FLOAT.
 */
extern AggregateScan *aggregate_create(ZonedScan *scan, ScanState *parent, List *outputs,
									   List *filters, const SortKey *order);

/*
 * Returns one partial group, or NULL at the end.  Equal keys can come again: after a flush for
 * memory, or if they are stored differently.  Allocates in the current context, and may reset it.
 */
extern TupleTableSlot *aggregate_next(AggregateScan *aggregate);

/* Also frees temporary files. */
extern void aggregate_restart(AggregateScan *aggregate);

/* The same, and it frees the groups' memory too. */
extern void aggregate_release(AggregateScan *aggregate);

#endif
