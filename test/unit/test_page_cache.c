/*
 * test_page_cache.c
 *	  Reading through the page cache: what it saves, and that it never mixes up pages.
 */
#include <string.h>

#include "format/page_cache.h"
#include "unit.h"

#define PAGES 100
#define LENGTH ((uint64_t) PAGES * PAGE_BYTES - 7)

typedef struct File
{
	MemorySource memory;
	char *contents;
} File;

static File
make_file(PageCache *cache, uint64_t serial)
{
	ByteBuffer stored = BUFFER_IN(arena);
	File file = {.contents = new_array(char, LENGTH)};

	for (size_t i = 0; i < LENGTH; i++)
		file.contents[i] = (char) random_u64();
	segment_frame(&stored, file.contents, LENGTH, 0, 0);
	file.memory = (MemorySource){{.size = stored.len,
								  .read = memory_read,
								  .pages = cache,
								  .serial = serial,
								  .cacheable_pages = UINT64_MAX},
								 stored.data};
	return file;
}

static bool
reads_right(File *file, uint64_t start, uint64_t len)
{
	Window window;

	window_init(&window, arena);
	window_open(&window, &file->memory.source, (Extent){0, LENGTH});
	return memcmp(window_bytes(&window, start, len), file->contents + start, len) == 0;
}

static void
test_second_read(void)
{
	File file = make_file(page_cache_create(arena, 1 << 20), 1);
	bool is_right = reads_right(&file, 0, LENGTH);
	uint64_t reads = file.memory.reads;
	uint64_t bytes = file.memory.source.bytes_read;

	ok(is_right && reads_right(&file, 0, LENGTH) && file.memory.reads == reads,
	   "cached pages take no read");
	ok(file.memory.source.bytes_read == 2 * bytes, "they count as bytes read all the same");
}

static void
test_allowance(void)
{
	PageCache *cache = page_cache_create(arena, 1 << 20);
	File file = make_file(cache, 1);

	file.memory.source.cacheable_pages = 3;
	ok(reads_right(&file, 0, LENGTH) &&
		   page_cache_find(cache, 1, 2 * PAGE_STRIDE, PAGE_BYTES) != NULL &&
		   page_cache_find(cache, 1, 3 * PAGE_STRIDE, PAGE_BYTES) == NULL,
	   "a file adds no more pages than it may");
}

static void
test_crowding(void)
{
	PageCache *cache = page_cache_create(arena, 64 << 10);
	File files[] = {make_file(cache, 1), make_file(cache, 2)};
	bool is_right = true;

	for (int i = 0; i < 5000; i++)
	{
		uint64_t start = random_below(LENGTH);

		is_right &= reads_right(&files[random_below(2)], start,
								min_u64(1 + random_below(3 * PAGE_STRIDE), LENGTH - start));
	}
	ok(is_right, "two files that crowd a small cache keep their own pages");
}

void
test_page_cache(void)
{
	test_second_read();
	test_allowance();
	test_crowding();
}
