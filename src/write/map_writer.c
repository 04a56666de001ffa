/*
 * map_writer.c
 *	  Cuts columns into zones, and writes a map's statistics in runs.
 *
 * Zone boundaries need not agree with those of chunks, so each chunk is cut into slices that end
 * where zones do.  Each statistic's collector takes the slices, and yields a value or a set of
 * hashes when a zone ends.  Those are buffered until they fill a run, which is then written.  So
 * memory does not grow with the file, apart from one directory entry for each run.
 */
#include "postgres.h"

#include "compat.h"

#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "codec/bloom.h"
#include "format/limits.h"
#include "maps/zone_map.h"
#include "write/locator_writer.h"
#include "write/map_writer.h"
#include "write/spill.h"

/*
 * A run ends at so many zones, or once it buffers this much.  Hashes get more room, since they all
 * wait until the run's filters can be sized, and longer runs mean fewer reads for each lookup.
 * Where each row has a key of its own, the size is known at once, and only the filters wait.
 * Bounds are too short to end a run early, so the runs of min and max line up.
 */
#define RUN_ZONES THRESHOLD("run_zones", MAX_RUN_ZONES)
#define RUN_HASH_BYTES THRESHOLD("run_hash_bytes", 8 << 20)
#define RUN_FILTER_BYTES THRESHOLD("run_filter_bytes", 24 << 20)
#define RUN_VALUE_BYTES THRESHOLD("run_value_bytes", 1 << 20)

/* A run that buffers no more than this is not worth ending early to save memory. */
#define SHORT_RUN_BYTES THRESHOLD("short_run_bytes", 1024)

/* A run's filters are all as large as its largest.  It ends before it wastes more blocks. */
#define ALLOWED_WASTE(needed) ((needed) / 4 + 128)

/* Below this size, a file's maps are not held to a share of it. */
#define SMALL_FILE_BYTES THRESHOLD("small_file_bytes", 256 << 10)

typedef struct StatisticWriter
{
	Collector *collector;
	Descriptor descriptor;
	bool zone_open;
	uint64 zones;		  /* finished so far */
	uint32 run_zones;	  /* of those, not yet written */
	ByteBuffer directory; /* of RunEntry */

	Builder *values; /* of the run's zones; NULL for a kind that stores filters */

	ByteBuffer spilled;		/* where the open zone's spilled hashes are */
	ByteBuffer hashes;		/* of the run's finished zones */
	ByteBuffer hash_counts; /* of uint32, by zone */
	ByteBuffer filters;		/* in place of those two: the zones' filters, one after another */
	uint64 blocks_needed;	/* if each of the run's filters had its ideal size */
	uint32 most_blocks;		/* of the run's largest filter */
} StatisticWriter;

/* A statistic of the kind "locate", which has no runs. */
typedef struct MapLocator
{
	MapWriter *map;
	Descriptor descriptor;
	LocatorWriter *writer;
	const OptionValue *options;
	Output *output; /* while its pages are written */
	Extent pages;
} MapLocator;

struct MapWriter
{
	const MapSpec *spec;
	List *statistics;
	List *locators;
	int ncolumns;
	List **by_column;
	double budget; /* a share of the file, or zero for no limit */
	uint64 stored_bytes;
	MemoryContext scratch;
	Spill spill;
};

static bool
has_statistic(List *statistics, const Collector *collector)
{
	ListCell *cell;

	foreach(cell, statistics)
	{
		const Collector *other = ((StatisticWriter *) lfirst(cell))->collector;

		if (other->kind == collector->kind && strcmp(other->basis, collector->basis) == 0)
			return true;
	}
	return false;
}

static void
describe_statistic(Descriptor *descriptor, const StatisticSpec *wanted, int column,
				   const char *basis)
{
	zoned__aggregate_descriptor__init(descriptor);
	descriptor->id = unconstify(char *, wanted->kind->id);
	descriptor->options = statistic_options_text(wanted);
	descriptor->column = column;
	descriptor->basis = unconstify(char *, basis);
}

static bool
has_locator(const MapWriter *map, int column)
{
	ListCell *cell;

	foreach(cell, map->locators)
		if ((int) ((MapLocator *) lfirst(cell))->descriptor.column == column)
			return true;
	return false;
}

static void
add_locator(MapWriter *map, const StatisticSpec *wanted, List *parts)
{
	const KeyPart *first = linitial(parts);
	MapLocator *locator = palloc(sizeof(MapLocator));

	if (first->basis == NULL || has_locator(map, first->column))
		return;
	*locator = (MapLocator){map, .writer = locator_writer_create(parts, map->spec->zone_len),
							.options = wanted->options};
	describe_statistic(&locator->descriptor, wanted, first->column, first->basis);
	map->locators = lappend(map->locators, locator);
}

List *
key_of_map(const MapSpec *spec, List *names, List *types)
{
	List *columns = NIL;
	List *own_types = NIL;
	List *parts;
	ListCell *cell;

	foreach(cell, spec->columns)
	{
		columns = lappend_int(columns, find_name("column", lfirst(cell), names, spec));
		own_types = lappend(own_types, list_nth(types, llast_int(columns)));
	}
	parts = parse_key(spec->key, own_types);
	foreach(cell, parts)
		((KeyPart *) lfirst(cell))->column = list_nth_int(columns, foreach_current_index(cell));
	return parts;
}

static void
add_statistics(MapWriter *map, const StatisticSpec *wanted, int column, const ValueType *type)
{
	const StatisticKind *kind = wanted->kind;
	ListCell *cell;

	if (kind == &locate_kind)
	{
		List *parts = parse_key(NULL, list_make1(unconstify(ValueType *, type)));

		((KeyPart *) linitial(parts))->column = column;
		add_locator(map, wanted, parts);
		return;
	}
	if (kind->require != NULL)
		kind->require(type, wanted->options);
	foreach(cell, kind->make_collectors(type, wanted->options))
	{
		StatisticWriter *statistic;

		if (has_statistic(map->by_column[column], lfirst(cell)))
			continue;
		statistic = palloc0(sizeof(StatisticWriter));
		statistic->collector = lfirst(cell);
		describe_statistic(&statistic->descriptor, wanted, column, statistic->collector->basis);
		statistic->directory = statistic->spilled = statistic->hashes = statistic->hash_counts =
			statistic->filters = BUFFER_IN(CurrentMemoryContext);
		if (kind->value_type != NULL)
			statistic->values = builder_create(kind->value_type(type));

		map->statistics = lappend(map->statistics, statistic);
		map->by_column[column] = lappend(map->by_column[column], statistic);
	}
}

MapWriter *
map_writer_create(const MapSpec *spec, List *names, List *types)
{
	MapWriter *map = palloc0(sizeof(MapWriter));
	Bitmapset *named = NULL;
	ListCell *wanted;
	ListCell *cell;

	map->spec = spec;
	map->ncolumns = list_length(types);
	map->by_column = palloc0(list_length(types) * sizeof(List *));
	map->scratch = AllocSetContextCreate(CurrentMemoryContext, "zoned map", ALLOCSET_DEFAULT_SIZES);

	if (spec->key != NULL)
	{
		add_locator(map, linitial(spec->statistics), key_of_map(spec, names, types));
		return map;
	}

	foreach(cell, spec->columns)
		named = bms_add_member(named, find_name("column", lfirst(cell), names, spec));

	foreach(wanted, spec->statistics)
		foreach(cell, types)
			if (named == NULL || bms_is_member(foreach_current_index(cell), named))
				add_statistics(map, lfirst(wanted), foreach_current_index(cell), lfirst(cell));

	for (int column = -1; (column = bms_next_member(named, column)) >= 0;)
		if (map->by_column[column] == NIL && !has_locator(map, column))
			ereport(
				ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("no aggregate of map \"%s\" supports column \"%s\" of type %s", spec->name,
					   (char *) list_nth(names, column),
					   format_type_be(((ValueType *) list_nth(types, column))->oid)),
				errhint(
					"Take the column out of the map, or add an aggregate that suits it. null_count and set suit every type."));
	return map;
}

bool
map_suits_type(const MapSpec *spec, const ValueType *type)
{
	ListCell *cell;

	foreach(cell, spec->statistics)
	{
		const StatisticSpec *wanted = lfirst(cell);

		if (wanted->kind->make_collectors(type, wanted->options) != NIL)
			return true;
	}
	return is_auto(spec);
}

void
map_writer_set_budget(MapWriter *map, double share)
{
	map->budget = share;
}

static Extent
write_segment(MapWriter *map, Output *output, const void *data, size_t len)
{
	map->stored_bytes += segment_stored_size(len);
	output->map_bytes += segment_stored_size(len);
	if (map->spec->is_chosen)
		output->chosen_map_bytes += segment_stored_size(len);
	return output_segment(output, data, len);
}

static bool
within_budget(const MapWriter *map, const Output *output, size_t len)
{
	uint64 size = output_total(output) + len;

	return map->budget == 0 || size < SMALL_FILE_BYTES ||
		   (double) (output->chosen_map_bytes + segment_stored_size(len)) <=
			   map->budget * (double) size;
}

/* A run has the first block of each filter, then the second of each, and so on. */
static void
interleave_filters(StatisticWriter *statistic, ByteBuffer *run)
{
	size_t filter_bytes = (size_t) statistic->most_blocks * BLOOM_BLOCK_BYTES;
	char *out = buffer_extend(run, statistic->filters.len);

	for (size_t at = 0; at < filter_bytes; at += BLOOM_BLOCK_BYTES)
		for (uint32 zone = 0; zone < statistic->run_zones; zone++, out += BLOOM_BLOCK_BYTES)
			memcpy(out, statistic->filters.data + zone * filter_bytes + at, BLOOM_BLOCK_BYTES);
	buffer_free(&statistic->filters);
}

static void
build_blooms(StatisticWriter *statistic, ByteBuffer *run)
{
	size_t size = (size_t) statistic->most_blocks * statistic->run_zones * BLOOM_BLOCK_BYTES;
	const uint32 *counts = (const uint32 *) statistic->hash_counts.data;
	const uint64 *hashes = (const uint64 *) statistic->hashes.data;

	memset(buffer_extend(run, size), 0, size);
	for (uint32 zone = 0; zone < statistic->run_zones; zone++)
	{
		bloom_insert(run->data, statistic->most_blocks, statistic->run_zones, zone, hashes,
					 counts[zone]);
		hashes += counts[zone];
	}
	statistic->hashes.len = statistic->hash_counts.len = 0;
}

static void
write_run(MapWriter *map, Output *output, StatisticWriter *statistic)
{
	ByteBuffer run = BUFFER_IN(CurrentMemoryContext);
	RunEntry entry = {statistic->zones, .envelope = OPEN_ENVELOPE};

	if (statistic->run_zones == 0)
		return;
	if (statistic->values != NULL)
	{
		const Vector *values = builder_finish(statistic->values);

		entry.envelope = envelope_of(values);
		output_encode_statistic(output, values, &run);
		builder_reset(statistic->values);
	}
	else if (statistic->filters.len > 0)
		interleave_filters(statistic, &run);
	else
		build_blooms(statistic, &run);

	if (within_budget(map, output, run.len))
		entry.extent = write_segment(map, output, run.data, run.len);
	buffer_push(&statistic->directory, RunEntry, entry);
	statistic->run_zones = statistic->blocks_needed = statistic->most_blocks = 0;
	buffer_free(&run);
}

/* Only tokens can need a larger filter than a zone whose rows all differ, and then end the run. */
static void
keep_zone(const MapWriter *map, StatisticWriter *statistic, const uint64 *hashes, uint32 count)
{
	size_t size = (size_t) statistic->most_blocks * BLOOM_BLOCK_BYTES;

	if (statistic->run_zones == 0 ? count > 0 && count == map->spec->zone_len
								  : statistic->filters.len > 0)
	{
		bloom_insert(memset(buffer_extend(&statistic->filters, size), 0, size),
					 statistic->most_blocks, 1, 0, hashes, count);
		return;
	}
	if (count > 0)
		buffer_append(&statistic->hashes, hashes, count * sizeof(uint64));
	buffer_push(&statistic->hash_counts, uint32, count);
}

/* Moves a finished zone's hashes to the run.  A zone with too many gets an absent run instead. */
static void
add_hashes_to_run(MapWriter *map, Output *output, StatisticWriter *statistic)
{
	Interner *hashes = statistic->collector->hashes;
	uint32 count = interner_count(hashes);
	uint32 blocks = bloom_blocks_for(count, statistic->collector->fpp);
	uint64 needed = statistic->blocks_needed + blocks;
	uint64 taken = (uint64) Max(blocks, statistic->most_blocks) * (statistic->run_zones + 1);

	if (count > MAX_BLOOM_KEYS || taken > needed + ALLOWED_WASTE(needed) ||
		(statistic->filters.len > 0 && blocks > statistic->most_blocks))
		write_run(map, output, statistic);

	if (count > MAX_BLOOM_KEYS)
		buffer_push(&statistic->directory, RunEntry,
					((RunEntry){statistic->zones + 1, .envelope = OPEN_ENVELOPE}));
	else
	{
		statistic->blocks_needed += blocks;
		statistic->most_blocks = Max(statistic->most_blocks, blocks);
		keep_zone(map, statistic, (const uint64 *) interner_ints(hashes), count);
		statistic->run_zones++;
	}
	statistic->descriptor.keys += count;
	interner_reset(hashes);
}

static size_t
buffered_bytes(const StatisticWriter *statistic)
{
	const Builder *values = statistic->values;

	return values ? values->ints.len + values->bytes.len + values->heap.len : statistic->hashes.len;
}

static void
finish_zone(MapWriter *map, Output *output, StatisticWriter *statistic)
{
	Collector *collector = statistic->collector;

	if (collector->kind->finish != NULL)
		collector->kind->finish(collector, statistic->values);
	statistic->descriptor.innermost = collector->innermost;
	if (statistic->values != NULL)
		statistic->run_zones++;
	else
	{
		unspill_hashes(&map->spill, collector->hashes, &statistic->spilled, MAX_BLOOM_KEYS);
		add_hashes_to_run(map, output, statistic);
	}
	statistic->zones++;
	statistic->zone_open = false;

	if (statistic->run_zones == RUN_ZONES || statistic->filters.len >= RUN_FILTER_BYTES ||
		buffered_bytes(statistic) >= (statistic->values ? RUN_VALUE_BYTES : RUN_HASH_BYTES))
		write_run(map, output, statistic);
}

/* A file may have gained columns since the map was made. */
static List *
statistics_of(const MapWriter *map, int column)
{
	return column < map->ncolumns ? map->by_column[column] : NIL;
}

void
map_writer_add(MapWriter *map, Output *output, const ChunkColumn *chunk)
{
	uint64 zone_len = map->spec->zone_len;
	uint32 rows = chunk->flat->count;
	MemoryContext caller = CurrentMemoryContext;
	ListCell *cell;

	foreach(cell, map->locators)
	{
		const MapLocator *locator = lfirst(cell);

		locator_writer_add(locator->writer, chunk->column, chunk->flat);
		if (zone_len == 0 && (int) locator->descriptor.column == chunk->column)
			locator_writer_end_zone(locator->writer, chunk->first_row + rows);
	}

	for (uint32 start = 0, count; start < rows && statistics_of(map, chunk->column); start += count)
	{
		uint64 left_in_zone =
			zone_len > 0 ? zone_len - (chunk->first_row + start) % zone_len : rows;
		Slice *slice = chunk->whole;

		CHECK_FOR_INTERRUPTS();
		count = Min(left_in_zone, rows - start);

		/* Only our own slices may use scratch memory: the shared one caches what it computes. */
		if (count < rows)
		{
			MemoryContextSwitchTo(map->scratch);
			slice = slice_create(chunk->flat, chunk->coded, start, count);
		}
		foreach(cell, statistics_of(map, chunk->column))
		{
			StatisticWriter *statistic = lfirst(cell);

			statistic->collector->kind->add(statistic->collector, slice);
			statistic->zone_open = true;
			if (count == left_in_zone)
				finish_zone(map, output, statistic);
		}
		MemoryContextSwitchTo(caller);
		MemoryContextReset(map->scratch);
	}
}

int
map_writer_statistics(const MapWriter *map)
{
	return list_length(map->statistics) + list_length(map->locators);
}

void
check_count_of_statistics(int count)
{
	if (count > MAX_STATISTICS)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("a zoned file can have at most %d statistics", MAX_STATISTICS),
				errhint("Each aggregate of each column counts. Name fewer columns in the maps."));
}

static void
release_buffers(MapWriter *map, StatisticWriter *statistic)
{
	if (statistic->values != NULL)
		builder_release(statistic->values);
	else
		spill_hashes(&map->spill, statistic->collector->hashes, &statistic->spilled);
	buffer_free(&statistic->hashes);
}

void
map_writer_shrink(MapWriter *map, Output *output, int column)
{
	bool has_long_run = false;
	ListCell *cell;

	foreach(cell, map->locators)
		if ((int) ((MapLocator *) lfirst(cell))->descriptor.column == column)
			locator_writer_shrink(((MapLocator *) lfirst(cell))->writer);

	/* A column's runs of values end together, since a scan needs min and max to line up. */
	foreach(cell, statistics_of(map, column))
		has_long_run |= ((StatisticWriter *) lfirst(cell))->values != NULL &&
						buffered_bytes(lfirst(cell)) > SHORT_RUN_BYTES;

	foreach(cell, statistics_of(map, column))
		if (((StatisticWriter *) lfirst(cell))->values == NULL || has_long_run)
		{
			write_run(map, output, lfirst(cell));
			release_buffers(map, lfirst(cell));
		}
}

static Descriptor **
list_descriptors(MapWriter *map)
{
	Descriptor **descriptors = palloc(map_writer_statistics(map) * sizeof(Descriptor *));
	Descriptor **next = descriptors;
	ListCell *cell;

	foreach(cell, map->statistics)
		*next++ = &((StatisticWriter *) lfirst(cell))->descriptor;
	foreach(cell, map->locators)
		*next++ = &((MapLocator *) lfirst(cell))->descriptor;
	return descriptors;
}

/* Whole pages that follow each other make one segment. */
static void
write_page(void *arg, const char *page, uint64 number)
{
	MapLocator *locator = arg;

	locator->pages.length += write_segment(locator->map, locator->output, page, PAGE_BYTES).length;
}

static void
write_locator(MapLocator *locator, Output *output)
{
	Descriptor *descriptor = &locator->descriptor;

	descriptor->locator = locator_writer_describe(locator->writer, locator->options[0].number,
												  locator->options[1].number);
	if (locator->map->spec->key != NULL)
		descriptor->locator->key = name_to_file(locator->map->spec->key);
	locator->output = output;
	locator->pages.offset = output_size(output);
	descriptor->keys =
		locator_writer_finish(locator->writer, descriptor->locator, write_page, locator);
}

void
map_writer_end_runs(MapWriter *map, Output *output)
{
	ListCell *cell;

	foreach(cell, map->statistics)
	{
		StatisticWriter *statistic = lfirst(cell);

		if (statistic->zone_open)
			finish_zone(map, output, statistic);
		write_run(map, output, statistic);
		release_buffers(map, statistic);
	}
	foreach(cell, map->locators)
		write_locator(lfirst(cell), output);
}

void
map_writer_finish(MapWriter *map, Output *output, Footer *footer)
{
	Zoned__ZonedLayout *layout = footer->layout;
	MapMetadata *metadata = palloc(sizeof(MapMetadata));
	Zoned__StatisticsTable *table = palloc(sizeof(Zoned__StatisticsTable));
	ListCell *cell;

	Assert(footer->layout->data != NULL);
	zoned__zone_map_metadata__init(metadata);
	metadata->name = name_to_file(map->spec->name);
	metadata->n_aggregates = map_writer_statistics(map);
	metadata->aggregates = list_descriptors(map);
	metadata->zones = layout->data->chunks;
	if (map->spec->zone_len > 0)
	{
		metadata->zones = palloc(sizeof(Zoned__Partitioning));
		zoned__partitioning__init(metadata->zones);
		metadata->zones->zone_len = map->spec->zone_len;
	}

	zoned__statistics_table__init(table);
	table->directories = palloc(metadata->n_aggregates * sizeof(Zoned__Extent *));
	foreach(cell, map->statistics)
	{
		StatisticWriter *statistic = lfirst(cell);

		table->directories[table->n_directories++] = extent_message(
			write_segment(map, output, statistic->directory.data, statistic->directory.len));
	}
	foreach(cell, map->locators)
		table->directories[table->n_directories++] =
			extent_message(((MapLocator *) lfirst(cell))->pages);
	table->stored_bytes = map->stored_bytes;

	layout->maps[layout->n_maps++] = metadata;
	layout->tables[layout->n_tables++] = table;
}

void
map_writer_finish_summary(MapWriter *map, Output *output, Footer *footer)
{
	ListCell *cell;

	if (footer->rows == 0)
		return;
	footer->n_summary = list_length(map->statistics);
	footer->summary = list_descriptors(map);
	footer->summary_runs = palloc(footer->n_summary * sizeof(ProtobufCBinaryData));

	foreach(cell, map->statistics)
	{
		StatisticWriter *statistic = lfirst(cell);

		statistic->collector->kind->finish(statistic->collector, statistic->values);
		footer->summary_runs[footer->n_summary_runs++] =
			output_inline(output, builder_finish(statistic->values));
	}
}
