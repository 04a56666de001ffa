/*
 * range_cache.h
 *	  Bytes of objects, kept on local disk for all sessions.
 */
#ifndef ZONED_RANGE_CACHE_H
#define ZONED_RANGE_CACHE_H

/* What is fetched, kept and checked is whole blocks.  An object's last one may be short. */
#define CACHE_BLOCK_BYTES UINT64CONST(4096)

/* Room is given to an object a slab at a time.  A uint32 has a bit for each of its blocks. */
#define SLAB_BLOCKS 32
#define SLAB_BYTES (SLAB_BLOCKS * CACHE_BLOCK_BYTES)

typedef struct CacheKey
{
	uint64 name;
	uint64 seed; /* of checksums */
} CacheKey;

/* No one can find another text with the same key, or the text from the key. */
extern CacheKey cache_key(const char *text);

/*
 * Finds the cache as it is now, for the functions below.  Returns zero if there is none, or else a
 * number that changes when it is emptied.  None of them raises an error: a fault is a miss.
 */
extern uint64 cache_attach(void);

/* The blocks of a slab that are likely to be there. */
extern uint32 cache_blocks(CacheKey key, uint64 slab);

/* The bytes must lie in one slab.  Returns false unless it has them all. */
extern bool cache_read(CacheKey key, uint64 offset, size_t len, char *dest);

/* The bytes must begin with a block, and end with one or with the object. */
extern void cache_write(CacheKey key, uint64 offset, size_t len, const char *data);

extern void cache_forget(CacheKey key, uint64 object_size);

/* A pass says when some credentials last read some object.  Without one, that time is zero. */
extern void cache_give_pass(CacheKey key, uint32 read_at);
extern uint32 cache_pass_time(CacheKey key);

/* Empties it, and frees its space.  This one does raise errors. */
extern void cache_drop(void);

#endif
