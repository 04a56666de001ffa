/*
 * planning.h
 *	  Has the planner scan the archive of a table that is USING zoned.
 */
#ifndef ZONED_PLANNING_H
#define ZONED_PLANNING_H

extern void planning_init(void);

#endif
