/*
 * page_cache.h
 *	  Pages that have passed their checksums, kept for the next lookup.
 */
#ifndef ZONED_PAGE_CACHE_H
#define ZONED_PAGE_CACHE_H

#include "format/host.h"

typedef struct PageCache PageCache;

/* It takes about so many bytes, but touches them only as it fills. */
extern PageCache *page_cache_create(Arena *arena, size_t bytes);
extern size_t page_cache_capacity(const PageCache *cache); /* in pages */

/*
 * A page is known by its file's serial number, which is never zero, and by its place in the file.
 * The bytes that are found hold until the next page is added.
 */
extern const char *page_cache_find(PageCache *cache, uint64_t file, uint64_t offset, size_t len);

/*
 * Most pages of data are wanted only once.  If one is cheap to read again it "can wait", and is
 * then likely to be kept only when it has come a few times.
 */
extern void page_cache_add(PageCache *cache, uint64_t file, uint64_t offset, const char *page,
						   size_t len, bool can_wait);

#endif
