/*
 * footer.c
 *	  Parses and writes the footer, which describes all that a file holds.
 *
 * The footer is a Protocol Buffers message (see footer.proto).  It may have been written by
 * anyone, so every count and index in it is checked here, and no other code need doubt them.
 * Nothing here reads the file: trailer.c fetches the footer's bytes.
 */
#include <inttypes.h>

#include "format/footer.h"
#include "format/limits.h"

/*
 * Unpacking turns two bytes into a struct of a hundred.  Real footers need
 * about five times their size, so this refuses only those made to exhaust memory.
 */
#define UNPACK_BUDGET(length) (16 * (uint64_t) (length) + (64 << 10))

#define SLAB_BYTES 2048
#define TRACKED_LARGE 16

typedef struct Unpacker
{
	Source *source;
	Arena *arena;
	uint64_t budget;
	char *slab;
	size_t room;
	void *large[TRACKED_LARGE];
	size_t nlarge;
} Unpacker;

/*
 * A footer unpacks into hundreds of tiny pieces.  We pack them into slabs, to save a header on
 * each.
 */
static void *
unpack_alloc(void *arg, size_t size)
{
	Unpacker *unpacker = arg;

	size = (size + 7) / 8 * 8;
	if (size > unpacker->budget)
		corrupt(unpacker->source, "Its footer unpacks to an unreasonable size.");
	unpacker->budget -= size;

	if (size > SLAB_BYTES / 4)
		return unpacker->large[unpacker->nlarge++ % TRACKED_LARGE] =
				   host_alloc(unpacker->arena, size);
	if (size > unpacker->room)
	{
		unpacker->slab = host_alloc(unpacker->arena, SLAB_BYTES);
		unpacker->room = SLAB_BYTES;
	}
	unpacker->room -= size;
	return unpacker->slab + SLAB_BYTES - unpacker->room - size;
}

/* protobuf-c frees only its own working memory, which is among the latest large pieces. */
static void
unpack_free(void *arg, void *pointer)
{
	Unpacker *unpacker = arg;

	for (size_t i = 0; i < TRACKED_LARGE; i++)
		if (unpacker->large[i] == pointer)
		{
			host_free(unpacker->arena, pointer);
			unpacker->large[i] = NULL;
		}
}

static void
expand_single_map(Zoned__ZonedLayout *layout, Arena *arena)
{
	MapMetadata *map = host_alloc(arena, sizeof(*map));

	zoned__zone_map_metadata__init(map);
	map->name = SINGLE_MAP_NAME;
	map->zones = host_alloc(arena, sizeof(*map->zones));
	zoned__partitioning__init(map->zones);
	map->zones->zone_len = layout->zone_len;
	map->n_aggregates = layout->n_aggregates;
	map->aggregates = layout->aggregates;

	layout->n_maps = 1;
	layout->maps = host_alloc(arena, sizeof(MapMetadata *));
	layout->maps[0] = map;
}

/* Returns the number of parts. */
static uint64_t
check_partitioning(Source *source, Zoned__Partitioning *parts, uint64_t rows)
{
	if (parts == NULL)
		corrupt(source, "Its footer lacks a partitioning.");
	if (parts->zone_len > 0)
		parts->count = rows / parts->zone_len + (rows % parts->zone_len != 0);
	else if (parts->count > rows || (parts->count == 0 && rows > 0) ||
			 extent_from(parts->row_ends).length != parts->count * sizeof(uint64_t) ||
			 parts->count > source->size)
		corrupt(source, "A list of row ends has the wrong length.");
	return parts->count;
}

static void
check_descriptors(Source *source, const Footer *footer, Descriptor **descriptors, size_t count,
				  size_t stored)
{
	if (count != stored)
		corrupt(source, "A map has %zu descriptors and %zu statistics.", count, stored);
	for (size_t i = 0; i < count; i++)
		if (descriptors[i]->column >= footer->n_columns)
			corrupt(source, "A statistic belongs to a column that the file lacks.");
}

static void
check_locator(Source *source, const Footer *footer, const Descriptor *descriptor, uint64_t zones,
			  Extent pages)
{
	const Locator *locator = descriptor->locator;
	bool is_valid = locator != NULL && strcmp(descriptor->id, LOCATE_ID) == 0 &&
					locator->n_parts >= 1 && locator->n_parts <= MAX_KEY_PARTS &&
					locator->parts[0]->column == descriptor->column &&
					locator->slots <= INT64_MAX / max_u64(zones, 1) &&
					pages.length <= source->size && pages.length % PAGE_BYTES == 0 &&
					locator->n_fences == min_u64(pages.length / PAGE_BYTES, MAX_FENCES);

	for (size_t i = 0; is_valid && i < locator->n_parts; i++)
		is_valid = locator->parts[i]->column < footer->n_columns;
	for (size_t i = 1; is_valid && i < locator->n_common; i++)
		is_valid = locator->common[i - 1] < locator->common[i];
	if (!is_valid)
		corrupt(source, "The description of a locator is impossible.");
}

static void
check_map(Source *source, const Footer *footer, size_t position)
{
	const MapMetadata *map = footer->layout->maps[position];
	const Zoned__StatisticsTable *table = footer->layout->tables[position];
	uint64_t zones = check_partitioning(source, map->zones, footer->rows);

	check_descriptors(source, footer, map->aggregates, map->n_aggregates, table->n_directories);
	for (size_t i = 0; i < map->n_aggregates; i++)
		if (map->aggregates[i]->locator != NULL || strcmp(map->aggregates[i]->id, LOCATE_ID) == 0)
			check_locator(source, footer, map->aggregates[i], zones,
						  extent_from(table->directories[i]));
}

static bool
column_has_type(const Footer *footer, size_t column, const char *type)
{
	return column < footer->n_columns && strcmp(footer->columns[column]->type, type) == 0;
}

static void
check_fields(Source *source, const Footer *footer)
{
	size_t next = own_columns(footer);

	for (size_t i = 0; i < footer->n_fields; i++)
	{
		const StoredField *field = footer->fields[i];
		size_t path_bytes = field->n_keys;

		for (size_t k = 0; k < field->n_keys; k++)
			path_bytes += field->keys[k].len;
		if (path_bytes == 0 || path_bytes > MAX_PATH_BYTES || field->scale > MAX_FIELD_SCALE ||
			field->document >= own_columns(footer) ||
			!column_has_type(footer, field->document, "jsonb") || field->texts != next ||
			!column_has_type(footer, next++, "text") ||
			(field->has_numbers && !column_has_type(footer, next++, "numeric")))
			corrupt(source, "Its field %zu is impossible.", i + 1);
	}
	if (next != footer->n_columns)
		corrupt(source, "It has columns after those of its fields.");
}

static void
check_footer(Source *source, Footer *footer, Arena *arena)
{
	Zoned__ZonedLayout *layout = footer->layout;
	Extent directory;
	uint64_t chunks;

	if (layout == NULL || layout->data == NULL)
		corrupt(source, "Its footer lacks the layout.");
	if (footer->rows > MAX_ROWS || own_columns(footer) > MAX_COLUMNS ||
		footer->n_fields > MAX_FIELDS || layout->n_maps > MAX_MAPS)
		corrupt(source, "Its footer claims more rows, columns or maps than a file can have.");
	check_fields(source, footer);

	for (size_t i = 0; i < footer->n_columns; i++)
		if (footer->columns[i]->null_count > footer->rows ||
			footer->columns[i]->n_value_rows > MAX_RUN_ZONES)
			corrupt(source, "The counts of column %zu are impossible.", i + 1);

	chunks = check_partitioning(source, layout->data->chunks, footer->rows);
	directory = extent_from(layout->data->directory);
	if (directory.length != chunks * footer->n_columns * sizeof(Extent) ||
		directory.length > source->size)
		corrupt(source, "The directory of chunks has the wrong length.");

	if (layout->zone_len > 0 && layout->n_maps > 0)
		corrupt(source, "Its layout has both a single map and a list of maps.");
	if (layout->zone_len > 0)
		expand_single_map(layout, arena);
	if (layout->n_tables != layout->n_maps)
		corrupt(source, "Its layout has %zu maps and %zu statistics tables.", layout->n_maps,
				layout->n_tables);

	for (size_t i = 0; i < layout->n_maps; i++)
		check_map(source, footer, i);
	check_descriptors(source, footer, footer->summary, footer->n_summary, footer->n_summary_runs);
	for (size_t i = 0; i < footer->n_summary; i++)
		if (strcmp(footer->summary[i]->id, LOCATE_ID) == 0 || footer->summary[i]->locator != NULL)
			corrupt(source, "Its summary has a locator.");
}

uint32_t
footer_version(const Footer *footer)
{
	for (size_t i = 0; i < footer->layout->n_maps; i++)
		for (size_t k = 0; k < footer->layout->maps[i]->n_aggregates; k++)
			if (footer->layout->maps[i]->aggregates[k]->locator != NULL)
				return 3;
	for (size_t i = 0; i < footer->n_columns; i++)
		if (footer->columns[i]->is_binary)
			return 2;
	return footer->n_fields > 0 ? 2 : 1;
}

const StoredField *
field_of_column(const Footer *footer, size_t column)
{
	for (size_t i = footer->n_fields; i-- > 0;)
		if (footer->fields[i]->texts <= column)
			return footer->fields[i];
	return NULL;
}

Footer *
footer_parse(Source *source, const StoredFooter *stored, Arena *arena)
{
	Unpacker unpacker = {source, arena, UNPACK_BUDGET(stored->length)};
	ProtobufCAllocator allocator = {unpack_alloc, unpack_free, &unpacker};
	Footer *footer;

	/* The version seeds the checksum, so a damaged version is not taken for a newer one. */
	if (checksum(stored->bytes, stored->length, stored->offset + stored->version) !=
		stored->checksum)
	{
		if (stored->version > FORMAT_VERSION)
			corrupt(source,
					"It claims the newer format version %" PRIu32 ", and fails its checksum.",
					stored->version);
		corrupt(source, "Its footer fails its checksum.");
	}
	if (stored->version > FORMAT_VERSION)
		host_fail(source, FAULT_NEWER_VERSION,
				  "It has format version %" PRIu32 ", and this release reads up to version %d.",
				  stored->version, FORMAT_VERSION);

	footer = zoned__footer__unpack(&allocator, stored->length, stored->bytes);
	if (footer != NULL)
		check_footer(source, footer, arena);
	if (footer == NULL || stored->version < footer_version(footer))
		corrupt(source, "Its footer cannot be parsed.");
	source->file_id = footer->file_id;
	return footer;
}

uint64_t
footer_write(ByteBuffer *out, const Footer *footer, uint64_t offset)
{
	Footer message = *footer;
	Zoned__ZonedLayout layout = *footer->layout;
	uint32_t version = footer_version(footer);
	uint32_t length;
	uint8_t *bytes;
	uint64_t sum;

	if (layout.n_maps == 1 && layout.maps[0]->zones->zone_len > 0 &&
		strcmp(layout.maps[0]->name, SINGLE_MAP_NAME) == 0)
	{
		layout.zone_len = layout.maps[0]->zones->zone_len;
		layout.n_aggregates = layout.maps[0]->n_aggregates;
		layout.aggregates = layout.maps[0]->aggregates;
		layout.n_maps = 0;
	}
	message.layout = &layout;

	length = zoned__footer__get_packed_size(&message);
	bytes = buffer_extend(out, length);
	zoned__footer__pack(&message, bytes);
	sum = checksum(bytes, length, offset + version);

	buffer_append(out, &length, sizeof(length));
	buffer_append(out, &sum, sizeof(sum));
	buffer_append(out, &version, sizeof(version));
	buffer_append(out, MAGIC, MAGIC_BYTES);
	return sum;
}
