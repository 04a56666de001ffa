/*
 * table_sample.h
 *	  TABLESAMPLE on a parent that has zoned partitions.
 */
#ifndef ZONED_TABLE_SAMPLE_H
#define ZONED_TABLE_SAMPLE_H

#include "nodes/pathnodes.h"

/* If the relation is to be sampled, gives it a qual that does so. */
extern void add_sampling_qual(PlannerInfo *root, RelOptInfo *rel);

#endif
