/*
 * page_cache.c
 *	  Pages that have passed their checksums, kept for the next lookup.
 *
 * A lookup reads a few hundred scattered pages, and spends most of its time in system calls and
 * checksums.  Many of those pages are the same from one lookup to the next: the directories, the
 * maps, and the chunks that are in demand.  So a process keeps some, as shared buffers keep a
 * B-tree's.
 *
 * A page's name picks one of many small sets, and the page can lie only there.  Within a set, the
 * page that has gone unused for longest makes room.
 */
#include <assert.h>
#include <string.h>

#include "format/page_cache.h"
#include "format/segment.h"

#define SET_PAGES 8

/* Of the pages that can wait, one in so many takes the place of another. */
#define TURNS_PER_PLACE 4

/* These are small, since a lookup's time goes into fetching them from memory. */
typedef struct PageName
{
	uint64_t file;	/* zero if the place is empty */
	uint64_t place; /* its offset and its length */
} PageName;

struct PageCache
{
	size_t sets;
	uint64_t clock;
	PageName *names;
	uint64_t *last_uses;
	char *pages;
	uint64_t turns;
};

PageCache *
page_cache_create(Arena *arena, size_t bytes)
{
	size_t sets = bytes / (SET_PAGES * (sizeof(PageName) + sizeof(uint64_t) + PAGE_BYTES));
	size_t count = sets * SET_PAGES;
	PageCache *cache = host_alloc(arena, sizeof(PageCache));

	assert(sets > 0);
	*cache = (PageCache){.sets = sets,
						 .names = host_alloc(arena, count * sizeof(PageName)),
						 .last_uses = host_alloc(arena, count * sizeof(uint64_t)),
						 .pages = host_alloc(arena, count * PAGE_BYTES)};
	memset(cache->names, 0, count * sizeof(PageName));
	memset(cache->last_uses, 0, count * sizeof(uint64_t));
	return cache;
}

size_t
page_cache_capacity(const PageCache *cache)
{
	return cache->sets * SET_PAGES;
}

/* No file is so large that this would overflow. */
static uint64_t
place_of(uint64_t offset, size_t len)
{
	return offset * (PAGE_BYTES + 1) + len;
}

/* Neighbouring pages go to neighbouring sets, which spreads a long range evenly. */
static size_t
first_of_set(const PageCache *cache, uint64_t file, uint64_t offset)
{
	return (file * UINT64_C(0x9e3779b1) + offset / PAGE_STRIDE) % cache->sets * SET_PAGES;
}

const char *
page_cache_find(PageCache *cache, uint64_t file, uint64_t offset, size_t len)
{
	size_t first = first_of_set(cache, file, offset);

	for (size_t i = first; i < first + SET_PAGES; i++)
		if (cache->names[i].place == place_of(offset, len) && cache->names[i].file == file)
		{
			cache->last_uses[i] = ++cache->clock;
			return cache->pages + i * PAGE_BYTES;
		}
	return NULL;
}

void
page_cache_add(PageCache *cache, uint64_t file, uint64_t offset, const char *page, size_t len,
			   bool can_wait)
{
	size_t first = first_of_set(cache, file, offset);
	size_t oldest = first;

	assert(file != 0 && len <= PAGE_BYTES);
	if (page_cache_find(cache, file, offset, len) != NULL)
		return;
	for (size_t i = first; i < first + SET_PAGES; i++)
		if (cache->last_uses[i] < cache->last_uses[oldest])
			oldest = i;
	if (can_wait && cache->names[oldest].file != 0 && ++cache->turns % TURNS_PER_PLACE != 0)
		return;
	cache->names[oldest] = (PageName){file, place_of(offset, len)};
	cache->last_uses[oldest] = ++cache->clock;
	memcpy(cache->pages + oldest * PAGE_BYTES, page, len);
}
