/*
 * footer.h
 *	  The frame of a file, and the footer that describes its contents.
 */
#ifndef ZONED_FOOTER_H
#define ZONED_FOOTER_H

#include "footer.pb-c.h"
#include "format/segment.h"

#define FORMAT_VERSION 1

/* The high bit and the line ending show up a transfer that was not binary. */
#define MAGIC "\x89ZONED\r\n"
#define MAGIC_BYTES 8

/* Footer length, checksum, version, magic. */
#define TRAILER_BYTES (4 + 8 + 4 + MAGIC_BYTES)

#define SINGLE_MAP_NAME "map1"

typedef Zoned__AggregateDescriptor Descriptor;
typedef Zoned__Column StoredColumn;
typedef Zoned__ZoneMapMetadata MapMetadata;

/* In a Footer that was read, every index and count is consistent, and maps are in the list. */
typedef Zoned__Footer Footer;

/* Also sets the source's file id. */
extern Footer *footer_read(Source *source, Arena *arena, uint64_t *version_stamp);

/* The stamp that footer_read() would give, which tells one version of a file from another. */
extern uint64_t footer_read_stamp(Source *source);

/* Where the footer starts: the end of the segments. */
extern uint64_t footer_offset(Source *source);

/* Appends the footer and the trailer, which will lie at the given file offset. */
extern void footer_write(ByteBuffer *out, const Footer *footer, uint64_t offset);

static inline Extent
extent_from(const Zoned__Extent *message)
{
	return message ? (Extent){message->offset, message->length} : (Extent){0, 0};
}

#endif
