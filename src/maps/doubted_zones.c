/*
 * doubted_zones.c
 *	  The zones whose statistics releases 1.0 and 1.1 may have written wrongly.
 *
 * Their writer encoded a run of min, max, null_count, sum or set with the encoder that still held
 * the dictionary of the chunk at hand.  Whatever asked for the distinct values of a part of that
 * chunk afterwards could miss some.  That harmed sets, Bloom filters, tokens, and the bounds of
 * anything but integers and floats, and only those of the same column.  The distinct values of the
 * whole chunk had been found before, so a zone that covers the chunk was safe.
 *
 * A file does not say whether harm was done.  But its directories show where each run ended, and so
 * which chunk was at hand.  A reader treats the zones that may be wrong as having no statistic.
 */
#include "postgres.h"

#include "compat.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "format/limits.h"
#include "maps/doubted_zones.h"

/* That writer also ended a run once it held this much, or once all maps together held that much. */
#define OLD_RUN_BYTES (1 << 20)
#define OLD_MAPS_BYTES (64 << 20)

/* More than a statistic ever held for a row or a key, beside the value itself. */
#define BYTES_PER_ITEM 64

/* Buffers grow by doubling, and the old copy is there while they do. */
#define BUFFER_GROWTH 4

/* Loading a run of a ZoneMap asks us about it, so we look at maps without one. */
typedef struct StoredMap
{
	Source *source;
	const Footer *footer;
	int position;
	const MapMetadata *metadata;
	Partitioning zones;
} StoredMap;

typedef struct Search
{
	StoredMap *map;
	Range zones; /* of that map, which we are asked about */
	Range rows;	 /* of all chunks that overlap those */
	Partitioning chunks;
	bool may_have_shrunk;
	uint64 bits[BITMAP_WORDS(MAX_RUN_ZONES)];
	bool is_any_set;
} Search;

static StoredMap *
open_map(Source *source, const Footer *footer, int position)
{
	StoredMap *map = palloc(sizeof(StoredMap));

	*map = (StoredMap){source, footer, position, footer->layout->maps[position]};
	partitioning_open(&map->zones, CurrentMemoryContext, source, map->metadata->zones,
					  footer->rows);
	return map;
}

/* Kinds go by name here, since what matters is how the old writer treated them. */
static bool
is_kind(const Descriptor *descriptor, const char *id)
{
	return strcmp(descriptor->id, id) == 0;
}

static bool
is_bound(const Descriptor *descriptor)
{
	return is_kind(descriptor, "min") || is_kind(descriptor, "max");
}

static bool
uses_encoder(const Descriptor *descriptor)
{
	return is_bound(descriptor) || is_kind(descriptor, "null_count") ||
		   is_kind(descriptor, "sum") || is_kind(descriptor, "set");
}

static bool
reads_distinct_values(const Descriptor *descriptor)
{
	if (is_bound(descriptor))
		return strcmp(descriptor->basis, "int") != 0 && strcmp(descriptor->basis, "float") != 0;
	return is_kind(descriptor, "set") || is_kind(descriptor, "bloom") ||
		   is_kind(descriptor, "tokens");
}

/* This is so for the maps that the writer chooses, unless wide rows have ended a chunk early. */
static bool
has_only_whole_chunks(const Footer *footer, int position)
{
	const Zoned__Partitioning *zones = footer->layout->maps[position]->zones;
	uint64 chunk_rows = footer->layout->data->chunks->zone_len;

	return zones->count <= 1 || zones->zone_len == 0 ||
		   (chunk_rows > 0 && zones->zone_len % chunk_rows == 0);
}

/* A sum can have as many digits after its point as any of its terms. */
static double
most_bytes_held(const Footer *footer, const Descriptor *descriptor)
{
	const StoredColumn *column = footer->columns[descriptor->column];

	return (double) column->value_bytes + (double) footer->rows * column->max_scale +
		   ((double) footer->rows + (double) descriptor->keys) * BYTES_PER_ITEM;
}

static bool
may_have_shrunk(const Footer *footer)
{
	double bytes = 0;

	for (size_t i = 0; i < footer->layout->n_maps; i++)
		for (size_t k = 0; k < footer->layout->maps[i]->n_aggregates; k++)
			bytes += most_bytes_held(footer, footer->layout->maps[i]->aggregates[k]);
	return bytes * BUFFER_GROWTH >= OLD_MAPS_BYTES;
}

static bool
may_have_filled(const Footer *footer, const Descriptor *descriptor, Range run)
{
	return run.end - run.start == MAX_RUN_ZONES ||
		   ((is_kind(descriptor, "set") || is_kind(descriptor, "sum")) &&
			most_bytes_held(footer, descriptor) >= OLD_RUN_BYTES);
}

/* Doubts each zone that has a part of a chunk that overlaps some rows, from a row on. */
static void
doubt_chunks(Search *search, Range rows, uint64 from)
{
	rows = (Range){Max(rows.start, search->rows.start), Min(rows.end, search->rows.end)};
	while (rows.start < rows.end)
	{
		Range chunk =
			partitioning_rows(&search->chunks, partitioning_find(&search->chunks, rows.start));
		Range zones = partitioning_cover(&search->map->zones, chunk);

		CHECK_FOR_INTERRUPTS();
		rows.start = chunk.end;
		if (zones.end - zones.start == 1)
			continue;
		zones.start = partitioning_find(&search->map->zones, Max(chunk.start, from));
		for (uint64 zone = Max(zones.start, search->zones.start);
			 zone < Min(zones.end, search->zones.end); zone++)
		{
			bit_set(search->bits, zone - search->zones.start);
			search->is_any_set = true;
		}
	}
}

/*
 * A run that had filled was encoded as its last zone ended.  That could harm the rest of the chunk
 * in its own map, and all of the chunk in later maps.  To save memory, a run was encoded between
 * two maps, in any chunk before its next zone ended.
 */
static void
doubt_after_run(Search *search, StoredMap *writing, const Descriptor *descriptor, Range run)
{
	Range last = partitioning_rows(&writing->zones, run.end - 1);
	Range ending = {last.end - 1, last.end};
	bool is_own_map = writing->position == search->map->position;

	/* A zone that is short of its length ended only after the file's last chunk. */
	if (last.end - last.start < writing->zones.zone_len)
		return;
	if (may_have_filled(writing->footer, descriptor, run))
		doubt_chunks(search, ending, is_own_map ? ending.start : 0);
	if (is_own_map || !search->may_have_shrunk || run.end - run.start == MAX_RUN_ZONES)
		return;
	if (run.end < writing->zones.count)
		ending.end = partitioning_rows(&writing->zones, run.end).end;
	doubt_chunks(search, ending, 0);
}

static void
search_runs(Search *search, StoredMap *writing, size_t position)
{
	Range zones = partitioning_cover(&writing->zones, search->rows);
	const Zoned__StatisticsTable *table = writing->footer->layout->tables[writing->position];
	RunDirectory directory;

	run_directory_open(&directory, CurrentMemoryContext, writing->source,
					   extent_from(table->directories[position]), writing->zones.count);
	for (uint64 index = run_find(&directory, Max(zones.start, 1) - 1); index < directory.count;
		 index++)
	{
		Range run = run_zones(&directory, index);

		if (run.end > zones.end)
			break;
		doubt_after_run(search, writing, writing->metadata->aggregates[position], run);
	}
}

static void
search_maps(Search *search, uint32 column)
{
	const StoredMap *map = search->map;

	for (int position = 0; position <= map->position; position++)
	{
		StoredMap *writing = open_map(map->source, map->footer, position);

		for (size_t i = 0; i < writing->metadata->n_aggregates; i++)
		{
			const Descriptor *descriptor = writing->metadata->aggregates[i];

			if (descriptor->column == column && uses_encoder(descriptor))
				search_runs(search, writing, i);
		}
	}
}

const uint64 *
find_doubted_zones(Source *source, const Footer *footer, int position, const Descriptor *descriptor,
				   Range zones)
{
	StoredMap *map;
	MemoryContext caller;
	Search search;
	Range chunks;

	Assert(zones.start < zones.end && zones.end - zones.start <= MAX_RUN_ZONES);
	if (footer->writer_revision > 0 || has_only_whole_chunks(footer, position) ||
		!reads_distinct_values(descriptor))
		return NULL;

	caller = MemoryContextSwitchTo(
		AllocSetContextCreate(CurrentMemoryContext, "zoned doubts", ALLOCSET_DEFAULT_SIZES));
	map = open_map(source, footer, position);
	search = (Search){map, zones, .may_have_shrunk = may_have_shrunk(map->footer)};
	partitioning_open(&search.chunks, CurrentMemoryContext, map->source,
					  map->footer->layout->data->chunks, map->footer->rows);
	chunks = partitioning_cover(&search.chunks,
								(Range){partitioning_rows(&map->zones, zones.start).start,
										partitioning_rows(&map->zones, zones.end - 1).end});
	search.rows = (Range){partitioning_rows(&search.chunks, chunks.start).start,
						  partitioning_rows(&search.chunks, chunks.end - 1).end};
	search_maps(&search, descriptor->column);
	MemoryContextDelete(MemoryContextSwitchTo(caller));

	return search.is_any_set ? memcpy(palloc(sizeof(search.bits)), search.bits, sizeof(search.bits))
							 : NULL;
}

static bool
map_has_doubted_zones(Source *source, const Footer *footer, int position)
{
	const MapMetadata *map = footer->layout->maps[position];
	uint64 count = map->zones->count;

	for (size_t i = 0; i < map->n_aggregates; i++)
		for (uint64 zone = 0; zone < count; zone += MAX_RUN_ZONES)
			if (find_doubted_zones(source, footer, position, map->aggregates[i],
								   (Range){zone, Min(zone + MAX_RUN_ZONES, count)}))
				return true;
	return false;
}

bool
file_has_doubted_zones(Source *source, const Footer *footer)
{
	for (size_t i = 0; footer->writer_revision == 0 && i < footer->layout->n_maps; i++)
		if (map_has_doubted_zones(source, footer, (int) i))
			return true;
	return false;
}
