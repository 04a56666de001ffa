/*
 * aggregate.h
 *	  Partial aggregates, computed in the scan.
 */
#ifndef ZONED_AGGREGATE_H
#define ZONED_AGGREGATE_H

#include "scan/scan.h"

typedef struct AggregateScan AggregateScan;

/*
 * Each output is an Aggref or a group key.  "filters" has, for each, the
 * Conditions of its FILTER clause or NULL.
 */
extern AggregateScan *aggregate_create(ZonedScan *scan, PlanState *parent, List *outputs,
									   List *filters);

/* Fills in the outputs of the next group, in the current context.  A group may come many times. */
extern bool aggregate_next(AggregateScan *aggregate, Datum *values, bool *nulls);

extern void aggregate_restart(AggregateScan *aggregate, const Bitmapset *changed_params);

#endif
