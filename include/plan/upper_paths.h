/*
 * upper_paths.h
 *	  Offers the planner each of our ways to group and aggregate.
 */
#ifndef ZONED_UPPER_PATHS_H
#define ZONED_UPPER_PATHS_H

/* Installs the hook that does so. */
extern void upper_paths_init(void);

#endif
