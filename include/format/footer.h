/*
 * footer.h
 *	  The footer that describes a file's contents, and the fixed bytes at the file's two ends.
 */
#ifndef ZONED_FOOTER_H
#define ZONED_FOOTER_H

#include "footer.pb-c.h"
#include "format/segment.h"

/* The newest that we read.  A file gets the oldest version that can describe it. */
#define FORMAT_VERSION 3

/* See Footer.writer_revision. */
#define WRITER_REVISION 1

/* The high bit and the line ending show up a transfer that was not binary. */
#define MAGIC "\x89ZONED\r\n"
#define MAGIC_BYTES 8

/* Footer length, checksum, version, magic. */
#define TRAILER_BYTES (4 + 8 + 4 + MAGIC_BYTES)

#define SINGLE_MAP_NAME "map1"

/* The one kind of statistic that is not stored in runs. */
#define LOCATE_ID "locate"

/* Of a statistic.  The format calls those aggregates, as the argument "maps" does. */
typedef Zoned__AggregateDescriptor Descriptor;
typedef Zoned__Column StoredColumn;
typedef Zoned__Field StoredField;
typedef Zoned__Locator Locator;
typedef Zoned__ZoneMapMetadata MapMetadata;

/* In a Footer that was read, every index and count is consistent, and maps are in the list. */
typedef Zoned__Footer Footer;

/* A footer as the file has it, and what the trailer says of it. */
typedef struct StoredFooter
{
	uint8_t *bytes;
	uint32_t length;
	uint64_t offset;
	uint64_t checksum; /* also the stamp that tells one version of a file from another */
	uint32_t version;
} StoredFooter;

extern StoredFooter footer_fetch(Source *source, Arena *arena);

/* The same, for what is known to be a zoned file.  It reads nothing before the footer. */
extern StoredFooter footer_fetch_alone(Source *source, Arena *arena);

/* Reads nothing: the source is only blamed for damage, and given its file id. */
extern Footer *footer_parse(Source *source, const StoredFooter *stored, Arena *arena);

/* Both of the above. */
extern Footer *footer_read(Source *source, Arena *arena, uint64_t *version_stamp);

/* Only the checksum, in one short read. */
extern uint64_t footer_fetch_stamp(Source *source);

/* Where the footer starts: the end of the segments. */
extern uint64_t footer_offset(Source *source);

/* Appends the footer and the trailer, which will lie at the given offset.  Returns the stamp. */
extern uint64_t footer_write(ByteBuffer *out, const Footer *footer, uint64_t offset);

extern uint32_t footer_version(const Footer *footer);

/* The columns that were written, without those of their fields. */
static inline size_t
own_columns(const Footer *footer)
{
	return footer->n_fields > 0 ? footer->fields[0]->texts : footer->n_columns;
}

/* The field that a column belongs to, or NULL for one of the file's own. */
extern const StoredField *field_of_column(const Footer *footer, size_t column);

static inline Extent
extent_from(const Zoned__Extent *message)
{
	return message ? (Extent){message->offset, message->length} : (Extent){0, 0};
}

#endif
