/*
 * runs.c
 *	  Reads a stored statistic a run at a time, as its zones are needed.
 *
 * A map of a large file can be large itself, and most queries need little of it.  So opening a map
 * reads nothing.  Each statistic is stored in runs of up to 1,024 zones, with a directory of its
 * runs.  We read the directory when the statistic is first used, and a run when one of its zones
 * is.  Runs of values are decoded and cached.  Runs of Bloom filters are never loaded whole: a
 * probe reads just the blocks that its hash selects.
 */
#include "postgres.h"

#include "compat.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "codec/bloom.h"
#include "format/limits.h"
#include "maps/doubted_zones.h"
#include "maps/zone_map.h"

Envelope
envelope_of(const Vector *values)
{
	Envelope envelope = {PG_INT64_MAX, PG_INT64_MIN};

	if (values->lane != LANE_INT && values->lane != LANE_FLOAT)
		return OPEN_ENVELOPE;
	for (uint32 row = 0; row < values->count; row++)
		if (!vector_is_null(values, row))
			envelope = (Envelope){Min(envelope.least, values->ints[row]),
								  Max(envelope.greatest, values->ints[row])};
	return envelope.least <= envelope.greatest ? envelope : OPEN_ENVELOPE;
}

static void
load_values(Statistic *statistic, Run *run)
{
	ZoneMap *map = statistic->map;
	ChunkReader *reader = reader_create(statistic->kind->value_type(statistic->column_type));
	Selection all = {.count = run->zones.end - run->zones.start};

	reader_set_column(reader, reader->type, statistic->column);
	if (map->position == SUMMARY_MAP)
		reader_open_memory(reader, map->source, map->footer->summary_runs[statistic->position], 1);
	else
		reader_open(reader, map->source, run->extent, all.count, true);
	run->values = reader_read(reader, &all, false);
}

static Run *
load_run(Statistic *statistic, uint64 index)
{
	ZoneMap *map = statistic->map;
	Run *run = palloc0(sizeof(Run));
	uint64 stripe;

	if (map->position == SUMMARY_MAP)
	{
		run->zones = (Range){0, 1};
		run->present = statistic->kind->value_type != NULL;
	}
	else
	{
		run->zones = run_zones(&statistic->directory, index);
		run->extent = run_entry(&statistic->directory, index).extent;
		run->present = run->extent.length > 0;
		run->doubted = find_doubted_zones(map->source, map->footer, map->position,
										  statistic->descriptor, run->zones);
	}

	if (run->present && statistic->kind->value_type != NULL)
		load_values(statistic, run);
	else if (run->present)
	{
		stripe = (run->zones.end - run->zones.start) * BLOOM_BLOCK_BYTES;
		run->blocks = run->extent.length / stripe;
		if (run->blocks * stripe != run->extent.length)
			corrupt(map->source, "A run of Bloom filters is not a whole number of blocks.");
	}
	return run;
}

static uint64
find_run(Statistic *statistic, uint64 zone)
{
	ZoneMap *map = statistic->map;
	bool stored = map->position != SUMMARY_MAP;

	if (statistic->runs == NULL)
	{
		if (stored)
			run_directory_open(
				&statistic->directory, map->memory, map->source,
				extent_from(
					map->footer->layout->tables[map->position]->directories[statistic->position]),
				map->zones.count);
		statistic->runs = MemoryContextAllocExtended(
			map->memory, (stored ? statistic->directory.count : 1) * sizeof(Run *),
			MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);
	}
	return stored ? run_find(&statistic->directory, zone) : 0;
}

/*
 * Evicts a run, if need be, before another is loaded.
 *
 * A file's maps cache their runs for rescans, each within an equal share of work_mem.  Beyond that,
 * a statistic evicts the run that it loaded last.  Scans go through runs in order, so evicting the
 * oldest would always discard what the next scan needs first.
 */
static void
make_room(Statistic *statistic)
{
	ZoneMap *map = statistic->map;
	Run **latest = statistic->latest_run;
	MemoryContext memory;

	if (latest == NULL || map->run_bytes * map->footer->layout->n_maps <= (Size) work_mem * 1024)
		return;
	memory = GetMemoryChunkContext(*latest);
	map->run_bytes -= MemoryContextMemAllocated(memory, false);
	*latest = NULL;
	statistic->latest_run = NULL;
	MemoryContextDelete(memory);
}

static const Run *
find_or_load_run(Statistic *statistic, uint64 zone)
{
	ZoneMap *map = statistic->map;
	uint64 bytes_before = map->source->bytes_read;
	uint64 index = find_run(statistic, zone);
	MemoryContext caller;

	if (statistic->runs[index] != NULL)
		return statistic->runs[index];

	/* The summary's run and runs of Bloom filters take little memory, and are never evicted. */
	if (map->position == SUMMARY_MAP || statistic->kind->value_type == NULL)
	{
		caller = MemoryContextSwitchTo(map->memory);
		statistic->runs[index] = load_run(statistic, index);
	}
	else
	{
		make_room(statistic);
		caller = MemoryContextSwitchTo(
			AllocSetContextCreate(map->memory, "zoned run", ALLOCSET_DEFAULT_SIZES));
		statistic->runs[index] = load_run(statistic, index);
		statistic->latest_run = &statistic->runs[index];
		map->run_bytes += MemoryContextMemAllocated(CurrentMemoryContext, false);
	}
	map->unreported_bytes += map->source->bytes_read - bytes_before;
	MemoryContextSwitchTo(caller);
	return statistic->runs[index];
}

const Run *
statistic_run(Statistic *statistic, uint64 zone)
{
	const Run *run = statistic->used_run;

	if (run != NULL && run->zones.start <= zone && zone < run->zones.end)
		return run;
	statistic->used_run = NULL; /* it may be evicted */
	return statistic->used_run = find_or_load_run(statistic, zone);
}

Range
statistic_prefetch_run(Statistic *statistic, uint64 zone)
{
	uint64 index = find_run(statistic, zone);
	Extent extent = run_entry(&statistic->directory, index).extent;

	if (statistic->runs[index] == NULL)
		segment_prefetch(statistic->map->source, extent, 0, extent.length);
	return run_zones(&statistic->directory, index);
}

Envelope
statistic_envelope(Statistic *statistic, uint64 zone, Range *zones)
{
	uint64 index = find_run(statistic, zone);

	if (statistic->map->position == SUMMARY_MAP)
	{
		*zones = (Range){0, 1};
		return OPEN_ENVELOPE;
	}
	*zones = run_zones(&statistic->directory, index);
	return run_entry(&statistic->directory, index).envelope;
}

static Window *
window_on(Statistic *statistic, const Run *run)
{
	if (statistic->blooms.extent.offset != run->extent.offset ||
		statistic->blooms.extent.length != run->extent.length)
		window_open(&statistic->blooms, statistic->map->source, run->extent);
	return &statistic->blooms;
}

void
statistic_hold_run(Statistic *statistic, const Run *run)
{
	(void) window_bytes(window_on(statistic, run), 0, run->extent.length);
}

/*
 * A run stores block 0 of every zone's filter, then block 1 of every filter, and so on.  A hash
 * selects the same block in each, so one contiguous read serves all the zones.
 */
void
statistic_probe(Statistic *statistic, const Run *run, Range zones, uint64 hash, bool *found)
{
	uint64 stripe =
		(uint64) bloom_block_of(hash, run->blocks) * (run->zones.end - run->zones.start);
	uint64 start = (stripe + zones.start - run->zones.start) * BLOOM_BLOCK_BYTES;
	uint32 count = zones.end - zones.start;

	Assert(run->present && statistic->kind->value_type == NULL);
	Assert(zones.start >= run->zones.start && zones.end <= run->zones.end);
	CHECK_FOR_INTERRUPTS();
	if (statistic->map->only_hints)
	{
		segment_prefetch(statistic->map->source, run->extent, start,
						 (uint64) count * BLOOM_BLOCK_BYTES);
		return;
	}
	bloom_probe(window_bytes(window_on(statistic, run), start, (uint64) count * BLOOM_BLOCK_BYTES),
				count, hash, found);
}

#define ST_SORT sort_numbers
#define ST_ELEMENT_TYPE uint64
#define ST_COMPARE(a, b) ((*(a) > *(b)) - (*(a) < *(b)))
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE
#define ST_DEFINE
#include "lib/sort_template.h"
