/*
 * file_maps.h
 *	  All the zone maps of one open file.
 */
#ifndef ZONED_FILE_MAPS_H
#define ZONED_FILE_MAPS_H

#include "maps/zone_map.h"

typedef struct FileMaps
{
	ZoneMap *summary; /* one zone for the whole file, kept in the footer */
	int count;
	ZoneMap **stored; /* in the order in which they are run */
} FileMaps;

/* Reads nothing: a map loads its statistics when they are asked for. */
extern FileMaps file_maps_open(Source *source, const Footer *footer);

/* The memory that their loaded statistics take. */
extern Size file_maps_loaded_bytes(const FileMaps *maps);

/* Of the maps that pass a test, the summary included, the one with most zones.  May be NULL. */
extern ZoneMap *finest_map(const FileMaps *maps, bool (*test)(ZoneMap *map, void *arg), void *arg);

#endif
