/*
 * groups.h
 *	  Estimates how many groups some keys make.
 */
#ifndef ZONED_GROUPS_H
#define ZONED_GROUPS_H

#include "nodes/pathnodes.h"

/* Estimates the groups that the target's keys make.  The relation need not be a zoned table. */
extern double count_groups(PlannerInfo *root, RelOptInfo *rel, PathTarget *target);

#endif
