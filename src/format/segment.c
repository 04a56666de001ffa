/*
 * segment.c
 *	  Checksummed runs of bytes, any part of which can be read alone.
 *
 * From a file we must read whole pages, to check them.  The page cache has checked its pages
 * already, so from there we copy only the "slices" of a page that are asked for.  A lookup wants a
 * few bytes from each of hundreds of pages, and would otherwise spend much of its time copying.
 */
#include <inttypes.h>

#ifdef __x86_64__
#include <xxh_x86dispatch.h> /* the same functions, with the widest registers at hand */
#else
#include <xxhash.h>
#endif

#include "format/page_cache.h"
#include "format/segment.h"

/* Pages per read: a column of a default chunk usually fits, and so does the L2 cache. */
#define READ_PAGES 32

#define SLICE_BYTES (PAGE_BYTES / 8)

/* What a Segment has of one page: a bit for each slice, and one that says it has been counted. */
typedef uint16_t PageState;

#define PAGE_COUNTED 0x100
#define PAGE_WHOLE 0xffff

uint64_t
checksum(const void *data, size_t len, uint64_t seed)
{
	return XXH3_64bits_withSeed(data, len, seed);
}

void
segment_frame(ByteBuffer *out, const void *data, size_t len, uint64_t file_id, uint64_t offset)
{
	for (size_t done = 0; done < len; done += PAGE_BYTES, offset += PAGE_STRIDE)
	{
		const char *page = (const char *) data + done;
		size_t size = min_u64(len - done, PAGE_BYTES);
		uint64_t sum = checksum(page, size, file_id + offset);

		buffer_append(out, page, size);
		buffer_append(out, &sum, sizeof(sum));
	}
}

static size_t
page_size(Extent extent, uint64_t page)
{
	return min_u64(extent.length - page * PAGE_BYTES, PAGE_BYTES);
}

static const char *
find_cached_page(Source *source, Extent extent, uint64_t page)
{
	if (source->cacheable_pages == 0)
		return NULL;
	return page_cache_find(source->pages, source->serial, extent.offset + page * PAGE_STRIDE,
						   page_size(extent, page));
}

/*
 * Copies pages from the first on, for as long as they are cached.  Returns the first that is not.
 */
static uint64_t
copy_cached_pages(Source *source, Extent extent, uint64_t first, uint64_t end, char *dest)
{
	for (const char *page; first < end && (page = find_cached_page(source, extent, first)) != NULL;
		 first++, dest += PAGE_BYTES)
	{
		copy_page(dest, page, page_size(extent, first));
		source->bytes_read += segment_stored_size(page_size(extent, first));
	}
	return first;
}

static void
cache_page(Source *source, uint64_t offset, const char *page, size_t size)
{
	if (source->cacheable_pages == 0)
		return;
	source->cacheable_pages--;
	page_cache_add(source->pages, source->serial, offset, page, size, source->is_in_memory);
}

/* Reads and checks pages [first, end) of a segment, and puts their bytes at dest. */
static void
read_pages(Source *source, Extent extent, uint64_t first, uint64_t end, char *dest)
{
	static char stored[READ_PAGES * PAGE_STRIDE];
	uint64_t uncached = copy_cached_pages(source, extent, first, end, dest);

	source->cached_reads += uncached == end;
	dest += (uncached - first) * PAGE_BYTES;
	for (first = uncached; first < end; first += READ_PAGES)
	{
		uint64_t offset = extent.offset + first * PAGE_STRIDE;
		uint64_t len = min_u64(min_u64(end, first + READ_PAGES) * PAGE_BYTES, extent.length) -
					   first * PAGE_BYTES;

		host_check_interrupts();
		source_read(source, &(ReadRequest){stored, segment_stored_size(len), offset}, 1);

		for (const char *page = stored; len > 0; page += PAGE_STRIDE, offset += PAGE_STRIDE)
		{
			size_t size = min_u64(len, PAGE_BYTES);

			if (checksum(page, size, source->file_id + offset) != load_u64(page + size))
				corrupt(source, "The page at offset %" PRIu64 " fails its checksum.", offset);
			cache_page(source, offset, page, size);
			copy_page(dest, page, size);
			dest += size;
			len -= size;
		}
	}
}

static void
check_extent(Source *source, Extent extent)
{
	if (extent.offset > source->size || extent.length > source->size ||
		segment_stored_size(extent.length) > source->size - extent.offset)
		corrupt(source, "A segment lies beyond the end of the file.");
}

static void
check_request(Source *source, Extent extent, uint64_t start, uint64_t len)
{
	if (start > extent.length || len > extent.length - start)
		corrupt(source, "The segment at offset %" PRIu64 " is shorter than its contents claim.",
				extent.offset);
}

static uint64_t
pages_for(uint64_t length)
{
	return (length + PAGE_BYTES - 1) / PAGE_BYTES;
}

void
segment_prefetch(Source *source, Extent extent, uint64_t start, uint64_t len)
{
	uint64_t first = start / PAGE_BYTES;
	uint64_t end = min_u64(pages_for(start + len) * PAGE_BYTES, extent.length);

	if (source->prefetch != NULL && len > 0 && start < end)
		source->prefetch(source, extent.offset + first * PAGE_STRIDE,
						 segment_stored_size(end - first * PAGE_BYTES));
}

void
segment_init(Segment *segment, Arena *arena)
{
	*segment = (Segment){.bytes = BUFFER_IN(arena), .loaded = BUFFER_IN(arena)};
}

static void
segment_prepare(Segment *segment, Source *source, Extent extent, bool loaded)
{
	size_t size = pages_for(extent.length) * sizeof(PageState);

	segment->source = source;
	segment->extent = extent;
	buffer_scratch(&segment->bytes, extent.length);
	memset(buffer_scratch(&segment->loaded, size), loaded ? 0xff : 0, size);
}

void
segment_open(Segment *segment, Source *source, Extent extent)
{
	check_extent(source, extent);
	segment_prepare(segment, source, extent, false);
}

void
segment_open_memory(Segment *segment, Source *source, const void *data, size_t len)
{
	segment_prepare(segment, source, (Extent){0, len}, true);
	if (len > 0)
		memcpy(segment->bytes.data, data, len);
}

/*
 * Makes sure that the segment has those of some bytes that lie in one page.  Returns false if that
 * would take a read.
 */
static bool
load_slices(Segment *segment, uint64_t page, uint64_t start, uint64_t end)
{
	PageState *state = (PageState *) segment->loaded.data + page;
	uint64_t base = page * PAGE_BYTES;
	size_t first = (max_u64(start, base) - base) / SLICE_BYTES;
	size_t last = (min_u64(end - base, PAGE_BYTES) - 1) / SLICE_BYTES;
	PageState wanted = (2 << last) - (1 << first);
	size_t size = page_size(segment->extent, page);
	const char *cached;

	if ((*state & wanted) == wanted)
		return true;
	cached = find_cached_page(segment->source, segment->extent, page);
	if (cached == NULL)
		return false;

	copy_page(segment->bytes.data + base + first * SLICE_BYTES, cached + first * SLICE_BYTES,
			  min_u64((last + 1) * SLICE_BYTES, size) - first * SLICE_BYTES);
	if (!(*state & PAGE_COUNTED))
	{
		segment->source->bytes_read += segment_stored_size(size);
		segment->source->cached_reads += start >= base;
	}
	*state |= wanted | PAGE_COUNTED;
	return true;
}

const char *
segment_bytes(Segment *segment, uint64_t start, uint64_t len)
{
	PageState *states = (PageState *) segment->loaded.data;
	uint64_t end;

	check_request(segment->source, segment->extent, start, len);
	end = len > 0 ? pages_for(start + len) : 0;

	for (uint64_t page = start / PAGE_BYTES; page < end; page++)
	{
		uint64_t first = page;

		if (states[page] == PAGE_WHOLE || load_slices(segment, page, start, start + len))
			continue;
		while (page + 1 < end && states[page + 1] != PAGE_WHOLE)
			page++;
		read_pages(segment->source, segment->extent, first, page + 1,
				   segment->bytes.data + first * PAGE_BYTES);
		memset(states + first, 0xff, (page + 1 - first) * sizeof(PageState));
	}
	return segment->bytes.data + start;
}

/* Its pages count as read either way, so that EXPLAIN does not depend on what is cached. */
void
segment_read_unless_cached(Segment *segment)
{
	Extent extent = segment->extent;

	if (extent.length == 0 || find_cached_page(segment->source, extent, 0) == NULL)
	{
		(void) segment_bytes(segment, 0, extent.length);
		return;
	}
	for (uint64_t page = 0; page < pages_for(extent.length); page++)
		((PageState *) segment->loaded.data)[page] |= PAGE_COUNTED;
	segment->source->bytes_read += segment_stored_size(extent.length);
	segment->source->cached_reads++;
}

void
window_init(Window *window, Arena *arena)
{
	*window = (Window){.bytes = BUFFER_IN(arena)};
}

void
window_open(Window *window, Source *source, Extent extent)
{
	check_extent(source, extent);
	window->source = source;
	window->extent = extent;
	window->start = 0;
	window->bytes.len = 0;
}

const char *
window_bytes(Window *window, uint64_t start, uint64_t len)
{
	check_request(window->source, window->extent, start, len);

	if (start < window->start || start + len > window->start + window->bytes.len ||
		window->bytes.data == NULL)
	{
		uint64_t first = start / PAGE_BYTES;
		uint64_t end = pages_for(start + len);
		uint64_t size = min_u64(end * PAGE_BYTES, window->extent.length) - first * PAGE_BYTES;

		read_pages(window->source, window->extent, first, end,
				   buffer_scratch(&window->bytes, size));
		window->start = first * PAGE_BYTES;
		window->bytes.len = size;
	}
	return window->bytes.data + (start - window->start);
}
