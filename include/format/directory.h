/*
 * directory.h
 *	  Finds the chunk, zone or run that holds a row, and where it is stored.
 *
 * A chunk is a group of consecutive rows whose values are stored together.  A zone is a
 * group of consecutive rows that a map keeps statistics for.  A run is a group of
 * consecutive zones whose values of one statistic are stored together.
 */
#ifndef ZONED_DIRECTORY_H
#define ZONED_DIRECTORY_H

#include "format/footer.h"
#include "format/range.h"

/* How a file's rows are cut into zones, or into chunks.  The functions say "zone" for both. */
typedef struct Partitioning
{
	uint64_t rows;
	uint64_t count;	   /* of zones */
	uint64_t zone_len; /* rows in a zone; zero if it varies, and row_ends is used */
	Segment row_ends;
} Partitioning;

extern void partitioning_open(Partitioning *parts, Arena *arena, Source *source,
							  const Zoned__Partitioning *metadata, uint64_t rows);

/* The rows of a zone, and the zone that holds a row. */
extern Range partitioning_rows(Partitioning *parts, uint64_t zone);
extern uint64_t partitioning_find(Partitioning *parts, uint64_t row);

/* The zones that overlap a range of rows, which must not be empty. */
extern Range partitioning_cover(Partitioning *parts, Range rows);

/* The rows of each chunk, and the extent (offset and length) of each of its columns. */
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

/*
 * The stored entry for one run.  If the extent's length is zero, its zones have no statistic.  The
 * envelope bounds its non-null values, and can rule out all its zones without reading it.  It is
 * open unless they are integers or floats.
 */
typedef struct RunEntry
{
	uint64_t end_zone;
	Extent extent;
	Envelope envelope;
} RunEntry;

/* The runs of one statistic. */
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
