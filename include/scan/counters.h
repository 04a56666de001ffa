/*
 * counters.h
 *	  What a scan did, for EXPLAIN ANALYZE.
 */
#ifndef ZONED_COUNTERS_H
#define ZONED_COUNTERS_H

#include "s3/usage.h"

#include "maps/prune.h"

typedef struct MapCounters
{
	char name[NAMEDATALEN]; /* as the footer has it */
	MapReport report;		/* summed */
	uint64 live[STRIP_CELLS];
} MapCounters;

typedef struct Counters
{
	uint64 files_read;
	uint64 files_pruned;
	uint64 rows_pruned;
	uint64 rows_removed;
	uint64 evaluated_singly;
	uint64 bytes_read;
	BucketUsage bucket;
	uint64 zones_answered;
	uint64 zones_skipped;			 /* by an ordered scan, which had better rows */
	uint64 passed_over[STRIP_CELLS]; /* rows that a pass began with, by cell */

	/* Files with more than MAX_MAPS names between them share one more entry. */
	int nmaps;
	int room; /* grows, since a plan may have a thousand scans */
	MapCounters *maps;
} Counters;

/* Where some rows of a file lie in the table, for the strips. */
typedef struct Placement
{
	Range rows;
	uint64 file_start;
	uint64 table_rows;
} Placement;

extern Counters *counters_create(void);

/* The result holds until the next call. */
extern MapCounters *counters_for_map(Counters *counters, const char *name);
extern void counters_add(Counters *sum, const Counters *more);
extern void map_report_add(MapReport *sum, const MapReport *more);

/* Adds to a strip the placed rows that are live; all of them if "live" is NULL. */
extern void strip_add(uint64 *strip, const Placement *placement, const Spans *live);

#endif
