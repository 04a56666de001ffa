/*
 * fetch.c
 *	  Reads an object: from the cache, from what was fetched ahead, or else by a request.
 *
 * The decoders ask for a few kilobytes at a time, and wait for each.  A request for each of those
 * would take all day.  So whoever knows what will be read gives hints.  When a read misses the
 * cache, we take all hints so far, leave out what the cache has, merge those that are close, and
 * send the requests together.  We call each of those a "fetch".  While everything is cached, a hint
 * costs next to nothing.
 *
 * Fetches wait in a pool of bounded size, which lasts until the transaction ends.
 *
 * All roles share the cache, but each must have shown that it can read an object itself.  A request
 * that succeeds earns its credentials a pass for that object, and without a pass every read is a
 * miss.
 */
#include "postgres.h"

#include "compat.h"

#include <time.h>

#include "miscadmin.h"
#include "utils/memutils.h"

#include "format/buffer.h"
#include "format/directory.h"
#include "s3/fetch.h"
#include "s3/range_cache.h"
#include "settings.h"

#define POOL_BYTES (32 << 20)
#define POOL_FETCHES 1024

/* The latest hints that an object keeps. */
#define MAX_HINTS 4096

/* Fetching a gap of this size takes less of everything than another request would. */
#define MERGED_GAP_BYTES (32 << 10)

/* A longer range comes sooner over several connections. */
#define MAX_FETCH_BYTES (1 << 20)

/*
 * What is fetched around a read that no hint foresaw.  It doubles with each, until the next hint.
 * It halves whenever a fetch leaves the pool unread, or scans that take turns would do little but
 * push out each other's guesses.
 */
#define LEAST_GUESS_BYTES (32 << 10)
#define MOST_GUESS_BYTES (8 << 20)

struct RemoteObject
{
	dlist_node node;
	MemoryContextCallback cleanup;
	const char *url;
	Oid role;
	ObjectVersion version;
	bool uses_cache;

	ByteBuffer hints; /* of Range */
	uint64 guess_bytes;
	bool has_missed; /* so hints are sent at once */

	/* Set on first need. */
	const Place *place;
	CacheKey key;
	CacheKey pass;
	uint32 pass_time;
};

/* Each has a memory context of its own. */
typedef struct Fetch
{
	dlist_node node;
	Range bytes;
	Request *request;
	ObjectVersion version; /* that was asked for */
	CacheKey key;
	CacheKey pass;
	uint32 sent_at;
	bool uses_cache;
	bool is_collected; /* it has come whole, and has been put in the cache */
	bool was_read;
} Fetch;

typedef struct Pool
{
	dlist_head fetches; /* oldest first */
	int count;
	uint64 bytes;
	MemoryContextCallback cleanup;
} Pool;

static Pool *pool;
static dlist_head open_objects = DLIST_STATIC_INIT(open_objects);

static void
close_object(void *object)
{
	dlist_delete(&((RemoteObject *) object)->node);
}

RemoteObject *
remote_open(const char *url, Oid role, ObjectVersion version, bool uses_cache)
{
	RemoteObject *object = palloc(sizeof(RemoteObject));

	*object = (RemoteObject){.cleanup = {close_object, object},
							 .url = url,
							 .role = role,
							 .version = version,
							 .uses_cache = uses_cache,
							 .hints = BUFFER_IN(CurrentMemoryContext),
							 .guess_bytes = LEAST_GUESS_BYTES};
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &object->cleanup);
	dlist_push_tail(&open_objects, &object->node);
	return object;
}

static const char *
or_empty(const char *text)
{
	return text != NULL ? text : "";
}

/* None of the parts before the URL can hold a space. */
static void
locate(RemoteObject *object)
{
	MemoryContext caller;
	const Place *place;
	char *name;

	if (object->place != NULL)
		return;
	caller = MemoryContextSwitchTo(GetMemoryChunkContext(object));
	place = place_find(object->url, object->role);
	name = psprintf("%s " UINT64_FORMAT " %s\n%s", place->bucket_url, object->version.size,
					object->version.etag, object->url);
	object->key = cache_key(name);
	object->pass = cache_key(
		psprintf("pass %d %s %s %s %s", object->uses_cache, or_empty(place->credentials.key_id),
				 or_empty(place->credentials.secret), or_empty(place->credentials.token), name));
	if (object->uses_cache && cache_attach() != 0)
		object->pass_time = cache_pass_time(object->pass);
	object->place = place;
	MemoryContextSwitchTo(caller);
}

/* What the bucket allowed a while ago, it may refuse by now. */
static bool
is_recent(uint32 then)
{
	return (uint32) time(NULL) - then < (uint32) zoned_cache_recheck_seconds;
}

static bool
has_pass(const RemoteObject *object)
{
	return object->uses_cache && is_recent(object->pass_time);
}

static void
forget_pool(void *arg)
{
	pool = NULL;
}

static void
create_pool(void)
{
	Pool *created = MemoryContextAllocZero(
		AllocSetContextCreate(TopTransactionContext, "zoned fetches", ALLOCSET_SMALL_SIZES),
		sizeof(Pool));

	dlist_init(&created->fetches);
	created->cleanup.func = forget_pool;
	MemoryContextRegisterResetCallback(GetMemoryChunkContext(created), &created->cleanup);
	pool = created;
}

static void
drop_pool(void)
{
	if (pool != NULL)
		MemoryContextDelete(GetMemoryChunkContext(pool));
}

static void
remove_fetch(Fetch *fetch)
{
	dlist_delete(&fetch->node);
	pool->count--;
	pool->bytes -= fetch->bytes.end - fetch->bytes.start;
}

static void
drop_fetch(Fetch *fetch)
{
	remove_fetch(fetch);
	MemoryContextDelete(GetMemoryChunkContext(fetch));
}

/* By the pass, since another role's fetch is not ours to read. */
static bool
is_fetch_of(const Fetch *fetch, const RemoteObject *object)
{
	return fetch->pass.name == object->pass.name && fetch->pass.seed == object->pass.seed;
}

static Fetch *
find_fetch(const RemoteObject *object, uint64 offset)
{
	dlist_iter iter;

	if (pool == NULL)
		return NULL;
	dlist_reverse_foreach(iter, &pool->fetches)
	{
		Fetch *fetch = dlist_container(Fetch, node, iter.cur);

		if (fetch->bytes.start <= offset && offset < fetch->bytes.end &&
			is_fetch_of(fetch, object) && (!fetch->was_read || is_recent(fetch->sent_at)))
			return fetch;
	}
	return NULL;
}

static bool
is_other_version(ObjectVersion wanted, ObjectVersion got)
{
	return got.size != wanted.size ||
		   (wanted.etag[0] != '\0' && got.etag[0] != '\0' && strcmp(got.etag, wanted.etag) != 0);
}

/*
 * Puts the fetches that have come in the cache.  One that has failed is dropped, unless it is
 * awaited.
 */
static void
collect_fetches(const Fetch *awaited)
{
	uint64 latest_pass = 0;
	dlist_mutable_iter iter;

	dlist_foreach_modify(iter, &pool->fetches)
	{
		Fetch *fetch = dlist_container(Fetch, node, iter.cur);
		ObjectVersion got;

		if (fetch->is_collected || fetch->request->state != REQUEST_DONE)
			continue;
		got = version_fetched(fetch->request, fetch->bytes.start);
		fetch->is_collected = got.etag != NULL && !is_other_version(fetch->version, got);
		if (!fetch->is_collected && fetch != awaited)
			drop_fetch(fetch);
		else if (fetch->is_collected && fetch->uses_cache)
		{
			cache_write(fetch->key, fetch->bytes.start, fetch->request->reply.len,
						fetch->request->reply.body);
			if (fetch->pass.name != latest_pass)
				cache_give_pass(fetch->pass, fetch->sent_at);
			latest_pass = fetch->pass.name;
		}
	}
}

static void
guess_less(const Fetch *wasted)
{
	dlist_iter iter;

	dlist_foreach(iter, &open_objects)
	{
		RemoteObject *object = dlist_container(RemoteObject, node, iter.cur);

		if (is_fetch_of(wasted, object))
			object->guess_bytes = Max(object->guess_bytes / 2, LEAST_GUESS_BYTES);
	}
}

/* Only a fetch that is needed now may push out one that has yet to come. */
static bool
make_room(uint64 bytes, bool is_needed)
{
	while (pool->count >= POOL_FETCHES || pool->bytes + bytes > POOL_BYTES)
	{
		Fetch *oldest = dlist_head_element(Fetch, node, &pool->fetches);

		if (!oldest->is_collected && !is_needed)
			return false;
		if (!oldest->was_read)
			guess_less(oldest);
		drop_fetch(oldest);
	}
	return true;
}

static void
send_fetch(const RemoteObject *object, Range bytes, bool is_needed)
{
	MemoryContext caller;
	Fetch *fetch;

	if (bytes.start == bytes.end || !make_room(bytes.end - bytes.start, is_needed))
		return;
	caller = MemoryContextSwitchTo(
		AllocSetContextCreate(GetMemoryChunkContext(pool), "zoned fetch", ALLOCSET_SMALL_SIZES));
	fetch = palloc(sizeof(Fetch));
	*fetch = (Fetch){.bytes = bytes,
					 .request =
						 range_request(place_beside(object->place, object->url),
									   object->version.etag, bytes.start, bytes.end - bytes.start),
					 .version = {pstrdup(object->version.etag), object->version.size},
					 .key = object->key,
					 .pass = object->pass,
					 .sent_at = (uint32) time(NULL),
					 .uses_cache = object->uses_cache};
	request_send(fetch->request);
	dlist_push_tail(&pool->fetches, &fetch->node);
	pool->count++;
	pool->bytes += bytes.end - bytes.start;
	MemoryContextSwitchTo(caller);
}

/* Goes through the blocks of sorted ranges, and gathers those that are lacking into fetches. */
static void
fetch_ranges(const RemoteObject *object, const Range *ranges, size_t count)
{
	Range gathered = {0, 0};
	uint64 slab = PG_UINT64_MAX;
	uint32 cached = 0;
	uint64 next = 0;

	for (const Range *range = ranges; range < ranges + count; range++)
		for (next = Max(next, range->start - range->start % CACHE_BLOCK_BYTES); next < range->end;
			 next += CACHE_BLOCK_BYTES)
		{
			const Fetch *earlier = find_fetch(object, next);

			CHECK_FOR_INTERRUPTS();
			if (has_pass(object) && next / SLAB_BYTES != slab)
				cached = cache_blocks(object->key, slab = next / SLAB_BYTES);
			if (earlier != NULL)
				next = TYPEALIGN64(CACHE_BLOCK_BYTES, earlier->bytes.end) - CACHE_BLOCK_BYTES;
			if (earlier != NULL || (cached >> (next % SLAB_BYTES / CACHE_BLOCK_BYTES) & 1))
				continue;
			if (gathered.start == gathered.end || next > gathered.end + MERGED_GAP_BYTES ||
				next >= gathered.start + MAX_FETCH_BYTES)
			{
				send_fetch(object, gathered, false);
				gathered.start = next;
			}
			gathered.end = Min(next + CACHE_BLOCK_BYTES, object->version.size);
		}
	send_fetch(object, gathered, false);
}

void
remote_send_hints(RemoteObject *object)
{
	size_t count = buffer_count(&object->hints, Range);

	if (count == 0)
		return;
	object->hints.len = 0;
	locate(object);
	if (pool == NULL)
		create_pool();
	collect_fetches(NULL);
	qsort(object->hints.data, count, sizeof(Range), compare_range_starts);
	fetch_ranges(object, (const Range *) object->hints.data, count);
}

static void
add_hint(RemoteObject *object, uint64 offset, uint64 len)
{
	ByteBuffer *hints = &object->hints;

	if (offset >= object->version.size)
		return;
	if (buffer_count(hints, Range) == MAX_HINTS)
	{
		hints->len /= 2;
		memcpy(hints->data, hints->data + hints->len, hints->len);
	}
	buffer_push(
		hints, Range,
		((Range){offset, offset + Min(Min(len, POOL_BYTES), object->version.size - offset)}));
}

void
remote_hint(RemoteObject *object, uint64 offset, uint64 len)
{
	add_hint(object, offset, len);
	object->guess_bytes = LEAST_GUESS_BYTES;
}

/* Returns a fetch that has the first of some bytes.  Other objects' hints go out with ours. */
static Fetch *
fetch_missed(RemoteObject *object, uint64 offset, uint64 len)
{
	uint64 first = offset - offset % CACHE_BLOCK_BYTES;
	dlist_iter iter;

	object->has_missed = true;
	remote_send_hints(object);
	if (find_fetch(object, offset) == NULL)
	{
		add_hint(object, offset - offset % object->guess_bytes, object->guess_bytes);
		add_hint(object, offset, len);
		remote_send_hints(object);
		if (zoned_enable_read_ahead)
			object->guess_bytes = Min(2 * object->guess_bytes, MOST_GUESS_BYTES);
	}
	dlist_foreach(iter, &open_objects)
		remote_send_hints(dlist_container(RemoteObject, node, iter.cur));

	/* The pool was full, or the cache has only seemed to have it. */
	if (find_fetch(object, offset) == NULL)
		send_fetch(object,
				   (Range){first, Min(TYPEALIGN64(CACHE_BLOCK_BYTES,
												  Min(offset + len, first + MAX_FETCH_BYTES)),
									  object->version.size)},
				   true);
	return find_fetch(object, offset);
}

/* It leaves the pool, so that the next read asks again. */
static RemoteResult
report_failed_fetch(Fetch *fetch)
{
	remove_fetch(fetch);
	MemoryContextSetParent(GetMemoryChunkContext(fetch), CurrentMemoryContext);
	if (found_no_object(fetch->request))
		return REMOTE_MISSING;
	if (fetch->request->reply.status == 412 || fetch->request->reply.status == 416 ||
		version_fetched(fetch->request, fetch->bytes.start).etag != NULL)
		return REMOTE_REPLACED;
	report_failure(fetch->request, "read");
}

static RemoteResult
wait_for_fetch(RemoteObject *object, Fetch *fetch)
{
	ObjectVersion got;

	if (!fetch->is_collected)
	{
		/* After a cancel, the transaction's next query should not wait for what had stalled. */
		PG_TRY();
		{
			request_wait(fetch->request);
		}
		PG_CATCH();
		{
			drop_pool();
			PG_RE_THROW();
		}
		PG_END_TRY();
		collect_fetches(fetch);
	}
	if (!fetch->is_collected)
		return report_failed_fetch(fetch);

	got = (ObjectVersion){fetch->request->reply.etag, object->version.size};
	if (is_other_version(object->version, got))
		return REMOTE_REPLACED;
	if (object->version.etag[0] == '\0' && got.etag[0] != '\0')
		object->version.etag = MemoryContextStrdup(GetMemoryChunkContext(object), got.etag);
	object->pass_time = Max(object->pass_time, fetch->sent_at);
	return REMOTE_READ;
}

RemoteResult
remote_read(RemoteObject *object, uint64 offset, size_t len, char *dest)
{
	Assert(offset + len <= object->version.size);
	locate(object);
	if (object->has_missed)
		remote_send_hints(object);
	requests_advance();

	for (size_t taken; len > 0; offset += taken, dest += taken, len -= taken)
	{
		Fetch *fetch = find_fetch(object, offset);
		RemoteResult result;

		taken = Min(len, SLAB_BYTES - offset % SLAB_BYTES);
		if (fetch == NULL && has_pass(object) && cache_read(object->key, offset, taken, dest))
		{
			bucket_usage.cache_hits++;
			continue;
		}

		/* The cache may have just its first block. */
		taken = Min(len, CACHE_BLOCK_BYTES - offset % CACHE_BLOCK_BYTES);
		if (fetch == NULL && has_pass(object) && cache_read(object->key, offset, taken, dest))
			continue;
		if (fetch == NULL)
			fetch = fetch_missed(object, offset, len);
		result = wait_for_fetch(object, fetch);
		if (result != REMOTE_READ)
			return result;
		fetch->was_read = true;
		taken = Min(len, fetch->bytes.end - offset);
		memcpy(dest, fetch->request->reply.body + (offset - fetch->bytes.start), taken);
	}
	return REMOTE_READ;
}

void
remote_forget(RemoteObject *object)
{
	drop_pool();
	if (object->place != NULL && cache_attach() != 0)
		cache_forget(object->key, object->version.size);
}

void
remote_drop_cache(void)
{
	drop_pool();
	cache_drop();
}

uint64
remote_epoch(void)
{
	uint64 parts[] = {cache_attach(), places_version(),
					  (uint64) time(NULL) / zoned_cache_recheck_seconds};

	return parts[0] != 0 ? checksum(parts, sizeof(parts), 0) | 1 : 0;
}
