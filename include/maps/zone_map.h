/*
 * zone_map.h
 *	  One stored map, whose statistics are read a run at a time, as they are needed.
 */
#ifndef ZONED_ZONE_MAP_H
#define ZONED_ZONE_MAP_H

#include "maps/statistic.h"

/* In place of a map's position: the footer's summary, which is a map of one zone. */
#define SUMMARY_MAP (-1)

typedef struct ZoneMap
{
	MemoryContext memory;
	Source *source;
	const Footer *footer;
	int position;
	const char *name; /* as the footer has it */
	Partitioning zones;
	size_t count;
	Descriptor **descriptors;
	List *columns;			 /* a cache for zone_map_statistics() */
	Size run_bytes;			 /* the memory of the loaded runs */
	uint64 unreported_bytes; /* read for something other than pruning */
	bool only_hints;		 /* a probe then says what it would read, and finds nothing */
} ZoneMap;

/* Reads nothing. */
extern ZoneMap *zone_map_open(Source *source, const Footer *footer, int position);

/* A column's statistics, skipping unknown kinds.  The caller must check each one's basis. */
extern List *zone_map_statistics(ZoneMap *map, const Binding *binding);

/* The column's statistic of this kind and basis, or NULL. */
extern Statistic *zone_map_find(ZoneMap *map, const Binding *binding, const StatisticKind *kind,
								const char *basis);

/* The rest is in runs.c. */

/* Loads the run that holds a zone.  It is valid until another run of the statistic is loaded. */
extern const Run *statistic_run(Statistic *statistic, uint64 zone);

/* The zones and the envelope of that run, without reading it. */
extern Envelope statistic_envelope(Statistic *statistic, uint64 zone, Range *zones);

/* Hints that that run will be loaded, and gives its zones. */
extern Range statistic_prefetch_run(Statistic *statistic, uint64 zone);

/* The least and greatest of some integers or floats.  OPEN_ENVELOPE for other values, or none. */
extern Envelope envelope_of(const Vector *values);

/* Sets found[i] if the filter of zone zones.start + i may hold the hash.  It clears none. */
extern void statistic_probe(Statistic *statistic, const Run *run, Range zones, uint64 hash,
							bool *found);

/* Reads a whole run of filters, so that probes of it read no more. */
extern void statistic_hold_run(Statistic *statistic, const Run *run);

/* Probing hashes in this order reads each page of a run once. */
extern void sort_numbers(uint64 *data, size_t n);

#endif
