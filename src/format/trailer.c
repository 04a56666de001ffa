/*
 * trailer.c
 *	  Fetches a file's footer, by way of the fixed bytes at its two ends.
 *
 * A file starts with the magic bytes, and ends with a trailer that gives the length and
 * the checksum of the footer before it.  Parsing the footer is left to footer.c, so that a
 * footer which was kept somewhere else can be parsed without its file.
 */
#include <inttypes.h>

#include "format/footer.h"
#include "format/limits.h"

/* All of a footer but its bytes. */
static StoredFooter
parse_trailer(Source *source, const char *trailer)
{
	uint32_t length = load_u32(trailer);

	if (length > MAX_FOOTER_BYTES)
		corrupt(source, "Its footer claims %" PRIu32 " bytes, and the limit is %d.", length,
				MAX_FOOTER_BYTES);
	if (length > source->size - MAGIC_BYTES - TRAILER_BYTES)
		corrupt(source, "Its footer claims to be longer than the file.");
	return (StoredFooter){.length = length,
						  .offset = source->size - TRAILER_BYTES - length,
						  .checksum = load_u64(trailer + 4),
						  .version = load_u32(trailer + 12)};
}

static StoredFooter
locate_footer(Source *source)
{
	char head[MAGIC_BYTES];
	char tail[TRAILER_BYTES] = {0};
	ReadRequest ends[] = {{head, min_u64(source->size, MAGIC_BYTES), 0},
						  {tail, TRAILER_BYTES, source->size - TRAILER_BYTES}};
	bool has_room = source->size >= MAGIC_BYTES + TRAILER_BYTES;
	bool starts_right;
	bool ends_right;

	if (source->size == 0)
		host_fail(source, FAULT_EMPTY, "Even a zoned file without rows has a footer.");

	source_read(source, ends, has_room ? 2 : 1);
	starts_right = memcmp(head, MAGIC, ends[0].len) == 0;
	ends_right = memcmp(tail + TRAILER_BYTES - MAGIC_BYTES, MAGIC, MAGIC_BYTES) == 0;
	if (!starts_right && !ends_right)
		host_fail(source, FAULT_OTHER_FORMAT, "It has the magic bytes at neither end.");
	if (!starts_right)
		corrupt(source, "The magic bytes at its start are wrong.");
	if (!ends_right)
		corrupt(source, "It does not end with the magic bytes, and may have been truncated.");
	return parse_trailer(source, tail);
}

static StoredFooter
fetch_bytes(Source *source, StoredFooter stored, Arena *arena)
{
	stored.bytes = host_alloc(arena, stored.length + 1);
	source_read(source, &(ReadRequest){stored.bytes, stored.length, stored.offset}, 1);
	return stored;
}

StoredFooter
footer_fetch(Source *source, Arena *arena)
{
	return fetch_bytes(source, locate_footer(source), arena);
}

StoredFooter
footer_fetch_alone(Source *source, Arena *arena)
{
	char tail[TRAILER_BYTES];

	if (source->size < MAGIC_BYTES + TRAILER_BYTES)
		corrupt(source, "It is too short to have a footer.");
	source_read(source, &(ReadRequest){tail, TRAILER_BYTES, source->size - TRAILER_BYTES}, 1);
	return fetch_bytes(source, parse_trailer(source, tail), arena);
}

uint64_t
footer_fetch_stamp(Source *source)
{
	char tail[TRAILER_BYTES];

	if (source->size < TRAILER_BYTES)
		return 0;

	/* This only checks a cached footer, so it does not count towards the bytes read. */
	source->read(source, &(ReadRequest){tail, TRAILER_BYTES, source->size - TRAILER_BYTES}, 1);
	return load_u64(tail + 4);
}

uint64_t
footer_offset(Source *source)
{
	return locate_footer(source).offset;
}

Footer *
footer_read(Source *source, Arena *arena, uint64_t *version_stamp)
{
	StoredFooter stored = footer_fetch(source, arena);
	Footer *footer = footer_parse(source, &stored, arena);

	host_free(arena, stored.bytes);
	*version_stamp = stored.checksum;
	return footer;
}
