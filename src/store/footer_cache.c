/*
 * footer_cache.c
 *	  The parsed footers that a backend keeps between queries.
 *
 * Planning a query and running it both need the footer of every file, and parsing one takes
 * longer than a lookup does.  Nothing else of a file is cached here; the operating system
 * does that well enough.  The least recently used footers go when the cache is full.
 *
 * Files are merged, replaced and dropped by other sessions, and no one tells us.  So each footer
 * belongs to the table that last opened its file, and a table keeps about as many as it has files.
 */
#include "postgres.h"

#include "compat.h"

#include "utils/hsearch.h"
#include "utils/inval.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

#include "settings.h"
#include "store/footer_cache.h"

/* Beyond its files, a table keeps this many for the snapshots that still see older ones. */
#define SPARE_FOOTERS 4

/* For the files that are opened without a table's list, as by zoned_verify(). */
#define UNOWNED_FOOTERS 32

typedef struct Owner
{
	Oid table; /* InvalidOid for the owner of the unowned */
	bool may_be_dropped;
	dlist_head footers; /* the most recently used first */
	int count;
} Owner;

typedef struct CacheSlot
{
	FileKey key;
	CachedFooter *cached;
} CacheSlot;

static HTAB *cache;
static dlist_head recently_used = DLIST_STATIC_INIT(recently_used);
static size_t cache_size;

static HTAB *owners;
static bool any_may_be_dropped;

/* No catalog can be read here, so that waits for the next new footer. */
static void
note_changed_table(Datum unused, Oid table)
{
	HASH_SEQ_STATUS all;
	Owner *owner;

	if (OidIsValid(table))
	{
		if ((owner = hash_search(owners, &table, HASH_FIND, NULL)) != NULL)
			any_may_be_dropped = owner->may_be_dropped = true;
		return;
	}
	for (hash_seq_init(&all, owners); (owner = hash_seq_search(&all)) != NULL;)
		any_may_be_dropped = owner->may_be_dropped = true;
}

static void
create_cache(void)
{
	owners = hash_create("zoned footer owners", 64,
						 &(HASHCTL){.keysize = sizeof(Oid), .entrysize = sizeof(Owner)},
						 HASH_ELEM | HASH_BLOBS);
	cache = hash_create("zoned footers", 64,
						&(HASHCTL){.keysize = sizeof(FileKey), .entrysize = sizeof(CacheSlot)},
						HASH_ELEM | HASH_BLOBS);
	CacheRegisterRelcacheCallback(note_changed_table, 0);
}

CachedFooter *
footer_cache_find(const FileKey *key)
{
	CacheSlot *slot;

	if (cache == NULL)
		create_cache();
	slot = hash_search(cache, key, HASH_FIND, NULL);
	return slot ? slot->cached : NULL;
}

static void
set_owner(CachedFooter *cached, Owner *owner)
{
	if (cached->owner != NULL)
	{
		dlist_delete(&cached->owner_node);
		cached->owner->count--;
	}
	cached->owner = owner;
	if (owner != NULL)
	{
		dlist_push_head(&owner->footers, &cached->owner_node);
		owner->count++;
	}
}

static void
evict(CachedFooter *cached)
{
	Assert(!cached->is_evicted && cache_size >= cached->size);
	(void) hash_search(cache, &cached->identity.key, HASH_REMOVE, NULL);
	dlist_delete(&cached->node);
	set_owner(cached, NULL);
	cache_size -= cached->size;
	cached->is_evicted = true;
	if (cached->pins == 0)
		MemoryContextDelete(cached->memory);
}

static void
keep_at_most(Owner *owner, int count)
{
	while (owner->count > count)
		evict(dlist_tail_element(CachedFooter, owner_node, &owner->footers));
}

static Owner *
find_owner(Oid table)
{
	bool found;
	Owner *owner = hash_search(owners, &table, HASH_ENTER, &found);

	if (!found)
	{
		*owner = (Owner){table};
		dlist_init(&owner->footers);
	}
	return owner;
}

static void
forget_dropped_tables(void)
{
	HASH_SEQ_STATUS all;
	Owner *owner;

	any_may_be_dropped = false;
	for (hash_seq_init(&all, owners); (owner = hash_seq_search(&all)) != NULL;)
	{
		bool is_in_doubt = owner->may_be_dropped && OidIsValid(owner->table);

		owner->may_be_dropped = false;
		if (is_in_doubt && !SearchSysCacheExists1(RELOID, ObjectIdGetDatum(owner->table)))
		{
			keep_at_most(owner, 0);
			(void) hash_search(owners, &owner->table, HASH_REMOVE, NULL);
		}
	}
}

void
footer_cache_assign(CachedFooter *cached, Oid table, int files)
{
	if (cached->is_evicted)
		return;
	set_owner(cached, find_owner(table));
	keep_at_most(cached->owner, files + SPARE_FOOTERS);
}

CachedFooter *
footer_cache_add(const FileIdentity *identity, Source *source, const StoredFooter *stored)
{
	CachedFooter *older = footer_cache_find(&identity->key);
	Owner *nobody = find_owner(InvalidOid);
	MemoryContext memory;
	CachedFooter *cached;

	if (older != NULL)
		evict(older);
	if (any_may_be_dropped)
		forget_dropped_tables();
	keep_at_most(nobody, UNOWNED_FOOTERS - 1);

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
	set_owner(cached, nobody);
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
