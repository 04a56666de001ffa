/*
 * directory.h
 *	  The flat arrays that grow with a file's rows, read a page at a time.
 */
#ifndef ZONED_DIRECTORY_H
#define ZONED_DIRECTORY_H

#include "format/footer.h"

/* Rows, or zones, from start up to but not including end. */
typedef struct Range
{
	uint64_t start;
	uint64_t end;
} Range;

/* How rows are cut into zones, or into chunks. */
typedef struct Partitioning
{
	uint64_t rows;
	uint64_t count;
	uint64_t zone_len; /* zero if the row ends are stored */
	Segment row_ends;
} Partitioning;

extern void partitioning_open(Partitioning *parts, Arena *arena, Source *source,
							  const Zoned__Partitioning *metadata, uint64_t rows);
extern Range partitioning_rows(Partitioning *parts, uint64_t zone);
extern uint64_t partitioning_find(Partitioning *parts, uint64_t row);

/* The zones that overlap some rows, of which there is at least one. */
extern Range partitioning_cover(Partitioning *parts, Range rows);

typedef struct ChunkDirectory
{
	Partitioning chunks;
	uint64_t columns;
	Window extents;
} ChunkDirectory;

extern void chunk_directory_open(ChunkDirectory *directory, Arena *arena, Source *source,
								 const Footer *footer);
extern Range chunk_rows(ChunkDirectory *directory, uint64_t chunk);
extern Extent chunk_extent(ChunkDirectory *directory, uint64_t chunk, uint32_t column);

/* No value of a run lies outside it.  It spans all of int64 unless they are ints or floats. */
typedef struct Envelope
{
	int64_t least;
	int64_t greatest;
} Envelope;

#define OPEN_ENVELOPE ((Envelope){INT64_MIN, INT64_MAX})

/* A statistic is stored in runs of zones.  One of length zero says nothing about its zones. */
typedef struct RunEntry
{
	uint64_t end_zone;
	Extent extent;
	Envelope envelope;
} RunEntry;

typedef struct RunDirectory
{
	uint64_t count;
	uint64_t zones;
	Segment entries;
} RunDirectory;

extern void run_directory_open(RunDirectory *directory, Arena *arena, Source *source, Extent extent,
							   uint64_t zones);
extern uint64_t run_find(RunDirectory *directory, uint64_t zone);
extern Range run_zones(RunDirectory *directory, uint64_t run);
extern RunEntry run_entry(RunDirectory *directory, uint64_t run);

#endif
