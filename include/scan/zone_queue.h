/*
 * zone_queue.h
 *	  A table's live rows, a zone at a time, in the order of their bounds.
 */
#ifndef ZONED_ZONE_QUEUE_H
#define ZONED_ZONE_QUEUE_H

#include "scan/ranking.h"

/* What going through the queue once has taken. */
typedef struct QueueWork
{
	uint64 files;		 /* opened */
	uint64 zones;		 /* whose bounds were looked at */
	uint64 rows_visited; /* handed out */
	uint64 rows_skipped; /* that sort too late; of a file that was not entered, all */
} QueueWork;

typedef struct ZoneQueue ZoneQueue;

/* Takes the first sort key, and whether there are others. */
extern ZoneQueue *zone_queue_create(ZonedScan *scan, const SortKey *key, SortSupport support,
									bool is_only_key);

/*
 * Starts afresh.  Zones that hold no row after "last" are left out, if that is given.  A caller
 * that wants all the others gets them in the order in which they lie, which is the cheapest.
 */
extern void zone_queue_begin(ZoneQueue *queue, const RankedRow *last, bool wants_all);

/*
 * Finds the next rows that could sort before "worst", or any next rows if that is NULL, and
 * makes their file the scan's current one.
 */
extern bool zone_queue_next(ZoneQueue *queue, const RankedRow *worst, Range *rows);

/* Frees its candidates. */
extern void zone_queue_end(ZoneQueue *queue);

extern const QueueWork *zone_queue_work(const ZoneQueue *queue);

/* The bound at which a key's order starts, from the finest map that has it.  May be NULL. */
extern Statistic *find_leading_bound(TableFile *file, const SortKey *key);

#endif
