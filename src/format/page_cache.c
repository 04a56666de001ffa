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

typedef struct PageName
{
	uint64_t file; /* zero if the place is empty */
	uint64_t offset;
	uint64_t len;
	uint64_t last_use;
} PageName;

struct PageCache
{
	size_t sets;
	uint64_t clock;
	char *pages;
	PageName names[];
};

PageCache *
page_cache_create(Arena *arena, size_t bytes)
{
	size_t sets = bytes / (SET_PAGES * (sizeof(PageName) + PAGE_BYTES));
	size_t count = sets * SET_PAGES;
	PageCache *cache;

	assert(sets > 0);
	cache = host_alloc(arena, sizeof(PageCache) + count * (sizeof(PageName) + PAGE_BYTES));
	*cache = (PageCache){sets, 0, (char *) &cache->names[count]};
	memset(cache->names, 0, count * sizeof(PageName));
	return cache;
}

size_t
page_cache_capacity(const PageCache *cache)
{
	return cache->sets * SET_PAGES;
}

/* Neighbouring pages go to neighbouring sets, which spreads a long range evenly. */
static PageName *
set_for(PageCache *cache, uint64_t file, uint64_t offset)
{
	return &cache->names[(file * UINT64_C(0x9e3779b1) + offset / PAGE_STRIDE) % cache->sets *
						 SET_PAGES];
}

static char *
page_of(const PageCache *cache, const PageName *name)
{
	return cache->pages + (name - cache->names) * PAGE_BYTES;
}

const char *
page_cache_find(PageCache *cache, uint64_t file, uint64_t offset, size_t len)
{
	PageName *set = set_for(cache, file, offset);

	for (PageName *name = set; name < set + SET_PAGES; name++)
		if (name->offset == offset && name->file == file && name->len == len)
		{
			name->last_use = ++cache->clock;
			return page_of(cache, name);
		}
	return NULL;
}

void
page_cache_add(PageCache *cache, uint64_t file, uint64_t offset, const char *page, size_t len)
{
	PageName *set = set_for(cache, file, offset);
	PageName *oldest = set;

	assert(file != 0 && len <= PAGE_BYTES);
	for (PageName *name = set; name < set + SET_PAGES; name++)
	{
		if (name->offset == offset && name->file == file && name->len == len)
			return;
		if (name->last_use < oldest->last_use)
			oldest = name;
	}
	*oldest = (PageName){file, offset, len, ++cache->clock};
	memcpy(page_of(cache, oldest), page, len);
}
