/*
 * column_stats.h
 *	  Planner statistics for columns that have not been analyzed.
 */
#ifndef ZONED_COLUMN_STATS_H
#define ZONED_COLUMN_STATS_H

/* Installs the hook that supplies them. */
extern void column_stats_init(void);

#endif
