/*
 * footer_cache.c
 *	  The parsed footers that a backend keeps between queries.
 *
 * Planning a query and running it both need the footer of every file, and parsing one takes
 * longer than a lookup does.  Nothing else of a file is cached here; the operating system
 * does that well enough.  The least recently used footers go when the cache is full.
 */
#include "postgres.h"

#include "compat.h"

#include "utils/hsearch.h"
#include "utils/memutils.h"

#include "settings.h"
#include "store/footer_cache.h"

typedef struct CacheSlot
{
	FileKey key;
	CachedFooter *cached;
} CacheSlot;

static HTAB *cache;
static dlist_head recently_used = DLIST_STATIC_INIT(recently_used);
static size_t cache_size;

CachedFooter *
footer_cache_find(const FileKey *key)
{
	CacheSlot *slot;

	if (cache == NULL)
		cache = hash_create("zoned footers", 64,
							&(HASHCTL){.keysize = sizeof(FileKey), .entrysize = sizeof(CacheSlot)},
							HASH_ELEM | HASH_BLOBS);
	slot = hash_search(cache, key, HASH_FIND, NULL);
	return slot ? slot->cached : NULL;
}

static void
evict(CachedFooter *cached)
{
	Assert(!cached->is_evicted && cache_size >= cached->size);
	(void) hash_search(cache, &cached->identity.key, HASH_REMOVE, NULL);
	dlist_delete(&cached->node);
	cache_size -= cached->size;
	cached->is_evicted = true;
	if (cached->pins == 0)
		MemoryContextDelete(cached->memory);
}

CachedFooter *
footer_cache_add(const FileIdentity *identity, Source *source, const StoredFooter *stored)
{
	CachedFooter *older = footer_cache_find(&identity->key);
	MemoryContext memory;
	CachedFooter *cached;

	if (older != NULL)
		evict(older);

	/*
	 * The memory is the caller's until the footer is whole, so that an error frees it.  With
	 * blocks this small, each of the parser's allocations gets a block of just its own size.
	 * A least size of zero would let PostgreSQL reuse a freed context that had other limits.
	 */
	memory = AllocSetContextCreate(CurrentMemoryContext, "zoned footer", 1024, 1024, 1024);
	cached = MemoryContextAlloc(memory, sizeof(CachedFooter));
	*cached = (CachedFooter){.footer = footer_parse(source, stored, memory),
							 .stamp = stored->checksum,
							 .identity = *identity,
							 .memory = memory};
	cached->size = MemoryContextMemAllocated(memory, false);

	while (!dlist_is_empty(&recently_used) &&
		   cache_size + cached->size > (size_t) zoned_footer_cache_kb * 1024)
		evict(dlist_tail_element(CachedFooter, node, &recently_used));

	((CacheSlot *) hash_search(cache, &identity->key, HASH_ENTER, NULL))->cached = cached;
	MemoryContextSetParent(memory, TopMemoryContext);
	dlist_push_tail(&recently_used, &cached->node);
	cache_size += cached->size;
	return cached;
}

void
footer_cache_pin(CachedFooter *cached)
{
	Assert(!cached->is_evicted);
	cached->pins++;

	/*
	 * A new footer stays first in line to go until it is used again.  Otherwise each scan of
	 * a table that is too large for the cache would push out just what the next one needs.
	 */
	if (cached->uses++ > 0)
		dlist_move_head(&recently_used, &cached->node);
}

void
footer_cache_unpin(CachedFooter *cached)
{
	Assert(cached->pins > 0);
	if (--cached->pins == 0 && cached->is_evicted)
		MemoryContextDelete(cached->memory);
}
