/*
 * footer.c
 *	  The frame of a file, and the footer that describes its contents.
 *
 * All checks of the footer's shape are here, so that no other code need doubt it.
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

typedef struct Trailer
{
	uint32_t length;
	uint64_t checksum;
	uint32_t version;
} Trailer;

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

static void
read_counted(Source *source, void *dest, size_t len, uint64_t offset)
{
	host_read(source, dest, len, offset);
	source->bytes_read += len;
}

static Trailer
read_trailer(Source *source)
{
	char head[MAGIC_BYTES];
	char tail[TRAILER_BYTES] = {0};
	size_t head_len = min_u64(source->size, MAGIC_BYTES);
	bool starts_right;
	bool ends_right;

	if (source->size == 0)
		host_fail(source, FAULT_EMPTY, "Even a zoned file without rows has a footer.");

	read_counted(source, head, head_len, 0);
	if (source->size >= MAGIC_BYTES + TRAILER_BYTES)
		read_counted(source, tail, TRAILER_BYTES, source->size - TRAILER_BYTES);
	starts_right = memcmp(head, MAGIC, head_len) == 0;
	ends_right = memcmp(tail + TRAILER_BYTES - MAGIC_BYTES, MAGIC, MAGIC_BYTES) == 0;

	if (!starts_right && !ends_right)
		host_fail(source, FAULT_OTHER_FORMAT, "It has the magic bytes at neither end.");
	if (!starts_right)
		corrupt(source, "The magic bytes at its start are wrong.");
	if (!ends_right)
		corrupt(source, "It does not end with the magic bytes, and may have been truncated.");

	return (Trailer){load_u32(tail), load_u64(tail + 4), load_u32(tail + 12)};
}

static uint64_t
locate_footer(Source *source, Trailer trailer)
{
	if (trailer.length > MAX_FOOTER_BYTES)
		corrupt(source, "Its footer claims %" PRIu32 " bytes, and the limit is %d.", trailer.length,
				MAX_FOOTER_BYTES);
	if (trailer.length > source->size - MAGIC_BYTES - TRAILER_BYTES)
		corrupt(source, "Its footer claims to be longer than the file.");
	return source->size - TRAILER_BYTES - trailer.length;
}

uint64_t
footer_read_stamp(Source *source)
{
	char tail[TRAILER_BYTES];

	if (source->size < TRAILER_BYTES)
		return 0;
	host_read(source, tail, TRAILER_BYTES, source->size - TRAILER_BYTES);
	return load_u64(tail + 4);
}

uint64_t
footer_offset(Source *source)
{
	return locate_footer(source, read_trailer(source));
}

/* A footer is hundreds of tiny pieces, and a backend may keep thousands: pack them tight. */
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

/* protobuf-c's working memory is large and recent.  Anything else goes with the arena. */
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
check_footer(Source *source, Footer *footer, Arena *arena)
{
	Zoned__ZonedLayout *layout = footer->layout;
	Extent directory;
	uint64_t chunks;

	if (layout == NULL || layout->data == NULL)
		corrupt(source, "Its footer lacks the layout.");
	if (footer->rows > MAX_ROWS || footer->n_columns > MAX_COLUMNS || layout->n_maps > MAX_MAPS)
		corrupt(source, "Its footer claims more rows, columns or maps than a file can have.");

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
	{
		check_partitioning(source, layout->maps[i]->zones, footer->rows);
		check_descriptors(source, footer, layout->maps[i]->aggregates,
						  layout->maps[i]->n_aggregates, layout->tables[i]->n_directories);
	}
	check_descriptors(source, footer, footer->summary, footer->n_summary, footer->n_summary_runs);
}

Footer *
footer_read(Source *source, Arena *arena, uint64_t *version_stamp)
{
	Trailer trailer = read_trailer(source);
	uint64_t offset = locate_footer(source, trailer);
	uint8_t *bytes = host_alloc(arena, trailer.length + 1);
	Unpacker unpacker = {source, arena, UNPACK_BUDGET(trailer.length)};
	ProtobufCAllocator allocator = {unpack_alloc, unpack_free, &unpacker};
	Footer *footer;

	/* The version is in the seed, which tells a newer file from a damaged version field. */
	read_counted(source, bytes, trailer.length, offset);
	if (checksum(bytes, trailer.length, offset + trailer.version) != trailer.checksum)
	{
		if (trailer.version > FORMAT_VERSION)
			corrupt(source,
					"It claims the newer format version %" PRIu32 ", and fails its checksum.",
					trailer.version);
		corrupt(source, "Its footer fails its checksum.");
	}
	if (trailer.version > FORMAT_VERSION)
		host_fail(source, FAULT_NEWER_VERSION,
				  "It has format version %" PRIu32 ", and this release reads version %d.",
				  trailer.version, FORMAT_VERSION);

	footer = zoned__footer__unpack(&allocator, trailer.length, bytes);
	if (footer == NULL || trailer.version == 0)
		corrupt(source, "Its footer cannot be parsed.");
	host_free(arena, bytes);

	check_footer(source, footer, arena);
	source->file_id = footer->file_id;
	*version_stamp = trailer.checksum;
	return footer;
}

void
footer_write(ByteBuffer *out, const Footer *footer, uint64_t offset)
{
	Footer message = *footer;
	Zoned__ZonedLayout layout = *footer->layout;
	uint32_t version = FORMAT_VERSION;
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
}
