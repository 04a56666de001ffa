/*
 * ordered_path.h
 *	  The path that returns a zoned table's rows in the order that the query wants.
 */
#ifndef ZONED_ORDERED_PATH_H
#define ZONED_ORDERED_PATH_H

#include "nodes/pathnodes.h"

/* Adds the path if the query wants only its first rows, and the first sort key has bounds. */
extern void add_ordered_path(PlannerInfo *root, RelOptInfo *rel, const Path *plain);

#endif
