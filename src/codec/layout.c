/*
 * layout.c
 *	  Describes and checks the structure of a whole file.
 *
 * Both the SQL functions and zoned_inspect need to show what a file contains and to
 * verify its checksums.  This code does that by walking the footer and the directories.
 * It knows nothing of PostgreSQL's types, so it runs without a server; for the same
 * reason it cannot check that values are valid or that statistics are true.
 */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "codec/chunk.h"
#include "codec/layout.h"

/* How much of a segment is read at a time, which bounds the memory that checking takes. */
#define CHECKED_AT_ONCE (UINT64_C(128) * PAGE_BYTES)

typedef struct Printer
{
	ByteBuffer line;
	void (*print)(void *arg, const char *line);
	void *arg;
} Printer;

typedef struct Checker
{
	Source *source;
	Window window;
	uint64_t covered;
} Checker;

static void
count_encoding(ByteBuffer *uses, Decoder *decoder)
{
	EncodingUse use = {.chunks = 1};

	decoder_describe(decoder, use.name, sizeof(use.name));
	for (size_t i = 0; i < buffer_count(uses, EncodingUse); i++)
		if (strcmp(((EncodingUse *) uses->data)[i].name, use.name) == 0)
		{
			((EncodingUse *) uses->data)[i].chunks++;
			return;
		}
	buffer_push(uses, EncodingUse, use);
}

ByteBuffer *
layout_encodings(Source *source, const Footer *footer, Arena *arena)
{
	ByteBuffer *uses = host_alloc(arena, footer->n_columns * sizeof(ByteBuffer));
	Decoder *decoder = decoder_create(arena);
	ChunkDirectory directory;
	Segment segment;

	for (uint32_t column = 0; column < footer->n_columns; column++)
		uses[column] = BUFFER_IN(arena);
	segment_init(&segment, arena);
	chunk_directory_open(&directory, arena, source, footer);

	for (uint64_t chunk = 0; footer->n_columns > 0 && chunk < directory.chunks.count; chunk++)
	{
		Range rows = chunk_rows(&directory, chunk);

		for (uint32_t column = 0; column < footer->n_columns; column++)
		{
			Extent extent = chunk_extent(&directory, chunk, column);

			/* A chunk may lack a field. */
			if (extent.length == 0 && column >= own_columns(footer))
				continue;
			segment_open(&segment, source, extent);
			decoder_open(decoder, &segment, rows.end - rows.start);
			count_encoding(&uses[column], decoder);
		}
	}
	return uses;
}

bool
is_first_of_its_kind(const MapMetadata *map, size_t position)
{
	const Descriptor *descriptor = map->aggregates[position];

	host_check_interrupts();
	for (size_t i = position; i-- > 0;)
		if (strcmp(map->aggregates[i]->id, descriptor->id) == 0 &&
			strcmp(map->aggregates[i]->options, descriptor->options) == 0)
			return false;
	return true;
}

static void __attribute__((format(printf, 2, 3)))
append_text(Printer *printer, const char *format, ...)
{
	va_list args;
	size_t len;

	va_start(args, format);
	len = vsnprintf(NULL, 0, format, args);
	va_end(args);

	va_start(args, format);
	(void) vsnprintf(buffer_extend(&printer->line, len + 1), len + 1, format, args);
	va_end(args);
	printer->line.len--;
}

static void
end_line(Printer *printer)
{
	printer->print(printer->arg, printer->line.data);
	printer->line.len = 0;
}

static void
append_partitioning(Printer *printer, const Zoned__Partitioning *parts, const char *noun)
{
	append_text(printer, "%" PRIu64 " %s%s", parts->count, noun, parts->count == 1 ? "" : "s");
	if (parts->zone_len > 0)
		append_text(printer, " of %" PRIu64 " rows", parts->zone_len);
	else
		append_text(printer, " with stored row ends");
}

static void
print_data(Printer *printer, const Footer *footer, const ByteBuffer *encodings)
{
	uint64_t bytes = 0;

	for (size_t i = 0; i < footer->n_columns; i++)
		bytes += footer->columns[i]->stored_bytes;
	append_text(printer, "  data: ");
	append_partitioning(printer, footer->layout->data->chunks, "chunk");
	append_text(printer, ", %" PRIu64 " bytes", bytes);
	end_line(printer);

	for (size_t i = 0; i < footer->n_columns; i++)
	{
		const StoredColumn *column = footer->columns[i];
		const EncodingUse *uses = (const EncodingUse *) encodings[i].data;

		append_text(printer, "    %s %s: %" PRIu64 " bytes", column->name, column->declaration,
					column->stored_bytes);
		for (size_t k = 0; k < buffer_count(&encodings[i], EncodingUse); k++)
			append_text(printer, ", %" PRIu64 " %s", uses[k].chunks, uses[k].name);
		end_line(printer);
	}
}

/* Its first column has been named. */
static void
append_key(Printer *printer, const Footer *footer, const Locator *locator)
{
	for (size_t i = 1; i < locator->n_parts; i++)
		append_text(printer, ", %s", footer->columns[locator->parts[i]->column]->name);
	append_text(printer, " as (%s)", locator->key);
}

static void
print_map(Printer *printer, const Footer *footer, size_t position)
{
	const MapMetadata *map = footer->layout->maps[position];

	append_text(printer, "  map %s: ", map->name);
	append_partitioning(printer, map->zones, "zone");
	append_text(printer, ", %" PRIu64 " bytes", footer->layout->tables[position]->stored_bytes);

	/*
	 * The writer keeps statistics of one kind together, and within those the ones of one
	 * column.  So each kind gets one line, on which each column is named once.
	 */
	for (size_t i = 0; i < map->n_aggregates; i++)
	{
		const Descriptor *descriptor = map->aggregates[i];
		const char *column = footer->columns[descriptor->column]->name;

		if (is_first_of_its_kind(map, i))
		{
			end_line(printer);
			append_text(printer, "    %s%s%s: %s", descriptor->id,
						descriptor->options[0] ? " " : "", descriptor->options, column);
		}
		else if (descriptor->column != map->aggregates[i - 1]->column)
			append_text(printer, ", %s", column);
		if (descriptor->locator != NULL && descriptor->locator->key[0] != '\0')
			append_key(printer, footer, descriptor->locator);
	}
	end_line(printer);
}

void
layout_print(Source *source, const Footer *footer, Arena *arena,
			 void (*print)(void *arg, const char *line), void *arg)
{
	Printer printer = {BUFFER_IN(arena), print, arg};
	const ByteBuffer *encodings = layout_encodings(source, footer, arena);

	append_text(&printer, "zoned: %" PRIu64 " rows, %" PRIu64 " bytes, encoding %s", footer->rows,
				source->size, footer->encoding);
	if (footer_version(footer) > 1)
		append_text(&printer, ", format %" PRIu32, footer_version(footer));
	if (footer->layout->zone_len > 0)
		append_text(&printer, ", single-map shape");
	end_line(&printer);
	print_data(&printer, footer, encodings);
	for (size_t i = 0; i < footer->layout->n_maps; i++)
		print_map(&printer, footer, i);
	append_text(&printer, "  footer: %" PRIu64 " bytes", source->size - footer_offset(source));
	end_line(&printer);
}

static void
check_segment(Checker *checker, Extent extent)
{
	if (extent.length == 0)
		return;
	window_open(&checker->window, checker->source, extent);
	for (uint64_t done = 0; done < extent.length; done += CHECKED_AT_ONCE)
		(void) window_bytes(&checker->window, done, min_u64(extent.length - done, CHECKED_AT_ONCE));

	checker->covered += segment_stored_size(extent.length);
	if (checker->covered > checker->source->size)
		corrupt(checker->source, "Its segments overlap.");
}

static void
check_data(Checker *checker, const Footer *footer, Arena *arena)
{
	ChunkDirectory directory;

	check_segment(checker, extent_from(footer->layout->data->directory));
	check_segment(checker, extent_from(footer->layout->data->chunks->row_ends));
	chunk_directory_open(&directory, arena, checker->source, footer);
	for (uint64_t chunk = 0; footer->n_columns > 0 && chunk < directory.chunks.count; chunk++)
	{
		(void) chunk_rows(&directory, chunk);
		for (uint32_t column = 0; column < footer->n_columns; column++)
			check_segment(checker, chunk_extent(&directory, chunk, column));
	}
}

static void
check_map(Checker *checker, const Zoned__ZonedLayout *layout, size_t position, Arena *arena)
{
	const Zoned__Partitioning *zones = layout->maps[position]->zones;
	const Zoned__StatisticsTable *table = layout->tables[position];

	/* A map with a zone per chunk shares the data's row ends. */
	if (extent_from(zones->row_ends).offset != extent_from(layout->data->chunks->row_ends).offset)
		check_segment(checker, extent_from(zones->row_ends));

	for (size_t i = 0; i < table->n_directories; i++)
	{
		RunDirectory runs;

		check_segment(checker, extent_from(table->directories[i]));
		if (layout->maps[position]->aggregates[i]->locator != NULL)
			continue;
		run_directory_open(&runs, arena, checker->source, extent_from(table->directories[i]),
						   zones->count);
		for (uint64_t run = 0; run < runs.count; run++)
		{
			(void) run_zones(&runs, run);
			check_segment(checker, run_entry(&runs, run).extent);
		}
	}
}

void
layout_check(Source *source, const Footer *footer, Arena *arena)
{
	Checker checker = {.source = source, .covered = MAGIC_BYTES};

	window_init(&checker.window, arena);
	check_data(&checker, footer, arena);
	for (size_t i = 0; i < footer->layout->n_maps; i++)
		check_map(&checker, footer->layout, i, arena);
	if (checker.covered != footer_offset(source))
		corrupt(source, "Its segments do not add up to its size.");
}
