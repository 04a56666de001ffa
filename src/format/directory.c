/*
 * directory.c
 *	  Reads the directories: the arrays that locate a file's chunks, zones and runs.
 *
 * These arrays grow with the number of rows.  If they were in the footer, opening a
 * large file would be slow even to fetch one row.  So each is a segment of fixed-size
 * entries, searched in place, and only the pages that a lookup touches are read.
 *
 * The price is that an array is never validated as a whole.  Each entry is checked when
 * it is used.
 */
#include <assert.h>

#include "format/directory.h"
#include "format/limits.h"

/*
 * An array that divides [0, total) into count consecutive ranges.  Each entry is stride bytes
 * long and begins with the end of its range.
 */
typedef struct Ends
{
	Segment *segment;
	size_t stride;
	uint64_t count;
	uint64_t total;
} Ends;

static uint64_t
ends_at(Ends ends, uint64_t i)
{
	assert(i < ends.count);
	return load_u64(segment_bytes(ends.segment, i * ends.stride, sizeof(uint64_t)));
}

static Range
ends_range(Ends ends, uint64_t i)
{
	Range range = {i > 0 ? ends_at(ends, i - 1) : 0, ends_at(ends, i)};

	if (range.start >= range.end || range.end > ends.total ||
		(i == ends.count - 1) != (range.end == ends.total))
		corrupt(ends.segment->source, "A directory is out of order.");
	return range;
}

/* Returns the index of the range that holds a position. */
static uint64_t
ends_find(Ends ends, uint64_t position)
{
	uint64_t low = 0;
	uint64_t high = ends.count - 1;

	while (low < high)
	{
		uint64_t middle = low + (high - low) / 2;

		if (ends_at(ends, middle) > position)
			high = middle;
		else
			low = middle + 1;
	}
	if (ends_range(ends, low).end <= position)
		corrupt(ends.segment->source, "A directory ends too soon.");
	return low;
}

static Ends
row_ends(Partitioning *parts)
{
	return (Ends){&parts->row_ends, sizeof(uint64_t), parts->count, parts->rows};
}

void
partitioning_open(Partitioning *parts, Arena *arena, Source *source,
				  const Zoned__Partitioning *metadata, uint64_t rows)
{
	parts->rows = rows;
	parts->count = metadata->count;
	parts->zone_len = metadata->zone_len;
	segment_init(&parts->row_ends, arena);
	if (parts->zone_len == 0)
		segment_open(&parts->row_ends, source, extent_from(metadata->row_ends));
}

Range
partitioning_rows(Partitioning *parts, uint64_t zone)
{
	uint64_t start = zone * parts->zone_len;

	assert(zone < parts->count);

	if (parts->zone_len == 0)
		return ends_range(row_ends(parts), zone);
	return (Range){start, start + min_u64(parts->zone_len, parts->rows - start)};
}

uint64_t
partitioning_find(Partitioning *parts, uint64_t row)
{
	assert(row < parts->rows);
	return parts->zone_len > 0 ? row / parts->zone_len : ends_find(row_ends(parts), row);
}

Range
partitioning_cover(Partitioning *parts, Range rows)
{
	assert(rows.start < rows.end);
	return (Range){partitioning_find(parts, rows.start),
				   partitioning_find(parts, rows.end - 1) + 1};
}

void
chunk_directory_open(ChunkDirectory *directory, Arena *arena, Source *source, const Footer *footer)
{
	const Zoned__DataLayout *data = footer->layout->data;

	partitioning_open(&directory->chunks, arena, source, data->chunks, footer->rows);
	directory->columns = footer->n_columns;
	window_init(&directory->extents, arena);
	window_open(&directory->extents, source, extent_from(data->directory));
}

Range
chunk_rows(ChunkDirectory *directory, uint64_t chunk)
{
	Range rows = partitioning_rows(&directory->chunks, chunk);

	if (rows.end - rows.start > MAX_CHUNK_ROWS)
		corrupt(directory->extents.source, "A chunk claims more than %d rows.", MAX_CHUNK_ROWS);
	return rows;
}

Extent
chunk_extent(ChunkDirectory *directory, uint64_t chunk, uint32_t column)
{
	size_t size = directory->columns * sizeof(Extent);
	Extent extent;

	assert(chunk < directory->chunks.count && column < directory->columns);

	/* Load the entries for all of the chunk's columns, since the others are likely to be next. */
	memcpy(&extent, window_bytes(&directory->extents, chunk * size, size) + column * sizeof(Extent),
		   sizeof(Extent));
	if (extent.length > 2 * MAX_VECTOR_BYTES)
		corrupt(directory->extents.source, "A chunk claims an impossible size.");
	return extent;
}

static Ends
run_ends(RunDirectory *directory)
{
	return (Ends){&directory->entries, sizeof(RunEntry), directory->count, directory->zones};
}

void
run_directory_open(RunDirectory *directory, Arena *arena, Source *source, Extent extent,
				   uint64_t zones)
{
	directory->count = extent.length / sizeof(RunEntry);
	directory->zones = zones;
	if (extent.length % sizeof(RunEntry) != 0 || directory->count > zones ||
		directory->count * MAX_RUN_ZONES < zones)
		corrupt(source, "A directory of runs has the wrong length.");
	segment_init(&directory->entries, arena);
	segment_open(&directory->entries, source, extent);
}

uint64_t
run_find(RunDirectory *directory, uint64_t zone)
{
	assert(zone < directory->zones);
	return ends_find(run_ends(directory), zone);
}

Range
run_zones(RunDirectory *directory, uint64_t run)
{
	Range zones = ends_range(run_ends(directory), run);

	if (zones.end - zones.start > MAX_RUN_ZONES)
		corrupt(directory->entries.source, "A run claims more than %d zones.", MAX_RUN_ZONES);
	return zones;
}

RunEntry
run_entry(RunDirectory *directory, uint64_t run)
{
	RunEntry entry;

	assert(run < directory->count);
	memcpy(&entry, segment_bytes(&directory->entries, run * sizeof(entry), sizeof(entry)),
		   sizeof(entry));
	return entry;
}
