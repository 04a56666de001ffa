/*
 * handover.h
 *	  Hands a bucket's list of files from a plan to its execution.
 */
#ifndef ZONED_HANDOVER_H
#define ZONED_HANDOVER_H

#include "catalog/table.h"

/*
 * For the planner's table.  Returns a number for the plan, or zero if there is nothing to hand
 * over.
 */
extern int hand_over_files(const Table *table);

/* Gives the executor's table that list, if it is still there. */
extern void take_over_files(Table *table, int number);

#endif
