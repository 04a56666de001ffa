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

/* The parts of the key of a map that has one, as a list of KeyPart. */
extern List *key_of_map(const MapSpec *spec, List *names, List *types);

/* Would the map keep any statistic for a column of this type? */
extern bool map_suits_type(const MapSpec *spec, const ValueType *type);

/* How many statistics the map has, over all its columns. */
extern int map_writer_statistics(const MapWriter *map);

/* Fails if a file cannot have so many. */
extern void check_count_of_statistics(int count);

/*
 * Makes the map omit any run that would take all chosen maps together past this share of the file.
 */
extern void map_writer_set_budget(MapWriter *map, double share);

/* Adds one column of a chunk.  Each column's chunks must come in row order. */
extern void map_writer_add(MapWriter *map, Output *output, const ChunkColumn *chunk);

/* Frees memory that a column's statistics hold, by ending runs early and spilling hashes. */
extern void map_writer_shrink(MapWriter *map, Output *output, int column);

/* Writes what is left of its runs, and its locators.  This comes before map_writer_finish(). */
extern void map_writer_end_runs(MapWriter *map, Output *output);

/* Writes what is left, and adds the map to the footer, whose data layout must be complete. */
extern void map_writer_finish(MapWriter *map, Output *output, Footer *footer);

/* For a map of one zone: puts its statistics into the footer itself. */
extern void map_writer_finish_summary(MapWriter *map, Output *output, Footer *footer);

#endif
