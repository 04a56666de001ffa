/*
 * fuzz_file.c
 *	  Any bytes are either refused as a file, or can be described, checked, searched and decoded.
 *
 * Every checksum is made to pass, so that the fuzzer gets behind them.
 */
#include "codec/chunk.h"
#include "codec/layout.h"
#include "codec/locator.h"
#include "format/limits.h"
#include "host.h"

/* A few bytes can rightly claim a million chunks of nothing; more would only slow the search. */
#define MAX_PARTS 64

extern int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
extern uint64_t XXH3_64bits_withSeed_dispatch(const void *data, size_t len, uint64_t seed);
extern uint64_t XXH3_64bits_withSeed(const void *data, size_t len, uint64_t seed);

/* Where the first checksum to be tested, the footer's, is stored. */
static const uint8_t *footer_checksum;

/* These take the place of xxHash's.  A page's checksum follows it. */
uint64_t
XXH3_64bits_withSeed(const void *data, size_t len, uint64_t seed)
{
	uint64_t stored = load_u64(footer_checksum ? footer_checksum : (const uint8_t *) data + len);

	footer_checksum = NULL;
	return stored;
}

uint64_t
XXH3_64bits_withSeed_dispatch(const void *data, size_t len, uint64_t seed)
{
	return XXH3_64bits_withSeed(data, len, seed);
}

static void
ignore_line(void *arg, const char *line)
{
	*(size_t *) arg += strlen(line);
}

static void
walk_partitioning(Source *source, Arena *arena, const Zoned__Partitioning *metadata, uint64_t rows)
{
	Partitioning parts;

	partitioning_open(&parts, arena, source, metadata, rows);
	for (uint64_t zone = 0; zone < min_u64(parts.count, MAX_PARTS); zone++)
		(void) partitioning_cover(&parts, partitioning_rows(&parts, zone));
}

static void
decode_chunks(Source *source, Arena *arena, const Footer *footer)
{
	Decoder *decoder = decoder_create(arena);
	ChunkDirectory directory;
	Segment segment;

	segment_init(&segment, arena);
	chunk_directory_open(&directory, arena, source, footer);
	for (uint64_t chunk = 0; chunk < min_u64(directory.chunks.count, MAX_PARTS); chunk++)
		for (uint32_t column = 0; column < footer->n_columns; column++)
		{
			Range rows = chunk_rows(&directory, chunk);
			Extent extent = chunk_extent(&directory, chunk, column);

			if (extent.length == 0 && column >= own_columns(footer))
				continue;
			segment_open(&segment, source, extent);
			decoder_open(decoder, &segment, rows.end - rows.start);
			(void) decoder_bound_rows(decoder, (Envelope){5, 100});
			(void) decoder_read(decoder, &(Selection){rows.end - rows.start - 1, 1}, false);
		}
}

/* A scan takes the zones that are found for positions in its maps, without testing them. */
static void
search_slot(LocatorReader *reader, uint64_t slot, Range zones, ByteBuffer *found)
{
	found->len = 0;
	if (is_common_slot(reader->locator, slot))
		return;
	locator_prefetch(reader, slot, zones);
	if (!locator_find(reader, slot, zones, MAX_PARTS, found))
		return;
	for (size_t i = 0; i < buffer_count(found, uint64_t); i++)
	{
		uint64_t zone = ((const uint64_t *) found->data)[i];

		if (zone < zones.start || zone >= zones.end)
			__builtin_trap();
		zones.start = zone + 1;
	}
}

/* Few slots are taken, so we look for those of the fences as well as for evenly spaced ones. */
static void
search_locator(Source *source, Arena *arena, const Footer *footer, size_t map, size_t position)
{
	ByteBuffer found = BUFFER_IN(arena);
	LocatorReader reader;
	const Locator *locator;
	Range all;

	locator_open(&reader, arena, source, footer, map, position);
	locator = reader.locator;
	all = (Range){0, reader.zones};
	if (locator->slots == 0 || reader.zones == 0)
		return;
	for (size_t i = 0; i < min_u64(locator->n_fences, MAX_PARTS); i++)
		search_slot(&reader, locator->fences[i] / reader.zones % locator->slots, all, &found);
	for (uint64_t i = 0; i < MAX_PARTS; i++)
	{
		/* A hashed key would come to the stand-in for xxHash, which reads a word after it. */
		int64_t codes[MAX_KEY_PARTS + 1] = {(int64_t) ((uint64_t) locator->least + i - 1)};

		search_slot(&reader, slot_of_key(locator, codes), all, &found);
		search_slot(&reader, (uint64_t) ((unsigned __int128) locator->slots * i / MAX_PARTS),
					(Range){i % reader.zones, reader.zones}, &found);
	}
}

static void
search_map(Source *source, Arena *arena, const Footer *footer, size_t map)
{
	const Zoned__StatisticsTable *table = footer->layout->tables[map];
	uint64_t zones = footer->layout->maps[map]->zones->count;

	for (size_t i = 0; i < table->n_directories; i++)
	{
		RunDirectory runs;

		if (footer->layout->maps[map]->aggregates[i]->locator != NULL)
		{
			search_locator(source, arena, footer, map, i);
			continue;
		}
		run_directory_open(&runs, arena, source, extent_from(table->directories[i]), zones);
		for (uint64_t zone = 0; zone < min_u64(zones, MAX_PARTS); zone++)
			(void) run_zones(&runs, run_find(&runs, zone));
	}
}

static void
read_file(Source *source, Arena *arena)
{
	size_t printed = 0;
	uint64_t stamp;
	const Footer *footer = footer_read(source, arena, &stamp);

	walk_partitioning(source, arena, footer->layout->data->chunks, footer->rows);
	decode_chunks(source, arena, footer);
	for (size_t map = 0; map < footer->layout->n_maps; map++)
	{
		walk_partitioning(source, arena, footer->layout->maps[map]->zones, footer->rows);
		search_map(source, arena, footer, map);
	}
	layout_print(source, footer, arena, ignore_line, &printed);
	layout_check(source, footer, arena);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	MemorySource input = {{.path = "input", .size = size, .read = memory_read},
						  (const char *) data};
	Arena *arena = arena_create();
	jmp_buf catcher;

	host_catcher = &catcher;
	footer_checksum = size >= TRAILER_BYTES ? data + size - TRAILER_BYTES + sizeof(uint32_t) : NULL;
	if (setjmp(catcher) == 0)
		read_file(&input.source, arena);
	arena_destroy(arena);
	return 0;
}
