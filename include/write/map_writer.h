/*
 * map_writer.h
 *	  Cuts columns into zones, and writes a map's statistics in runs.
 */
#ifndef ZONED_MAP_WRITER_H
#define ZONED_MAP_WRITER_H

#include "write/map_spec.h"
#include "write/output.h"

typedef struct MapWriter MapWriter;

/* One column of one chunk. */
typedef struct ChunkColumn
{
	int column;
	uint64 first_row;
	const Vector *flat;
	const Vector *coded; /* may be NULL */
	Slice *whole;		 /* of all its rows, shared by the maps */
} ChunkColumn;

/* Checks the spec against the columns: lists of their names and of their ValueTypes. */
extern MapWriter *map_writer_create(const MapSpec *spec, List *names, List *types);
extern int map_writer_statistics(const MapWriter *map);

/* A map that the writer chose is not allowed to grow past its share of the file. */
extern void map_writer_set_budget(MapWriter *map, double share);

extern void map_writer_add(MapWriter *map, Output *output, const ChunkColumn *chunk);

/* Frees what a column's statistics hold, at the price of shorter runs and a temporary file. */
extern void map_writer_shrink(MapWriter *map, Output *output, int column);

/* Adds the map to the footer's layout, whose row ends it shares if it has a zone per chunk. */
extern void map_writer_finish(MapWriter *map, Output *output, Footer *footer);

/* For a map of one zone: puts its statistics into the footer itself. */
extern void map_writer_finish_summary(MapWriter *map, Output *output, Footer *footer);

#endif
