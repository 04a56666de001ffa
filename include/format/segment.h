/*
 * segment.h
 *	  Checksummed runs of bytes, any part of which can be read alone.
 *
 * A segment is stored as pages, each followed by its checksum.  The checksum's
 * seed is the file id plus the page's offset, so a page from another file or
 * another place does not pass.
 */
#ifndef ZONED_SEGMENT_H
#define ZONED_SEGMENT_H

#include "format/buffer.h"

/* Small enough that one row costs little more than the system call; 0.4% overhead. */
#define PAGE_BYTES 2048
#define PAGE_STRIDE (PAGE_BYTES + sizeof(uint64_t))

/* Where a segment starts, and its length without checksums. */
typedef struct Extent
{
	uint64_t offset;
	uint64_t length;
} Extent;

static inline uint64_t
segment_stored_size(uint64_t length)
{
	return length + (length + PAGE_BYTES - 1) / PAGE_BYTES * sizeof(uint64_t);
}

/* GCC would put slower code of its own in place of a memcpy() that it knows to be this short. */
static inline void
copy_page(char *dest, const char *page, size_t size)
{
	memmove(dest, page, size);
}

extern uint64_t checksum(const void *data, size_t len, uint64_t seed);

/* Appends to out the stored form of data, which will lie at the given file offset. */
extern void segment_frame(ByteBuffer *out, const void *data, size_t len, uint64_t file_id,
						  uint64_t offset);

/* Tells a slow source that some of a segment's bytes will be read soon. */
extern void segment_prefetch(Source *source, Extent extent, uint64_t start, uint64_t len);

/*
 * A segment with room for all of its bytes, which are read on first use.
 * Pointers into it hold until it is opened again.
 */
typedef struct Segment
{
	Source *source;
	Extent extent;
	ByteBuffer bytes;
	ByteBuffer loaded; /* what it has of each page */
} Segment;

extern void segment_init(Segment *segment, Arena *arena);
extern void segment_open(Segment *segment, Source *source, Extent extent);

/* Opens a copy of bytes that are already checked, such as a field of the footer. */
extern void segment_open_memory(Segment *segment, Source *source, const void *data, size_t len);

/* Missing pages that adjoin take one read.  BUFFER_SLACK more bytes are addressable. */
extern const char *segment_bytes(Segment *segment, uint64_t start, uint64_t len);

/* For a segment that has just been opened, and is too short to be worth more than one read. */
extern void segment_read_unless_cached(Segment *segment);

/* A segment too large to keep: only the pages of the latest request are held. */
typedef struct Window
{
	Source *source;
	Extent extent;
	uint64_t start; /* of the bytes held */
	ByteBuffer bytes;
} Window;

extern void window_init(Window *window, Arena *arena);
extern void window_open(Window *window, Source *source, Extent extent);
extern const char *window_bytes(Window *window, uint64_t start, uint64_t len);

#endif
