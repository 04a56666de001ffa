/*
 * paths.h
 *	  The ways to scan a zoned table.
 */
#ifndef ZONED_PLAN_PATHS_H
#define ZONED_PLAN_PATHS_H

#include "nodes/pathnodes.h"

/* A GetForeignPaths function. */
extern void paths_create(PlannerInfo *root, RelOptInfo *rel, Oid table);

#endif
