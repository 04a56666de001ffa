/*
 * fetch.h
 *	  Reads an object: from the cache, from what was fetched ahead, or else by a request.
 */
#ifndef ZONED_FETCH_H
#define ZONED_FETCH_H

#include "s3/api.h"

typedef struct RemoteObject RemoteObject;

/*
 * It is closed with the current context, and nothing is looked up before the first read.  An empty
 * ETag takes whichever version comes first, for an object that never changes.
 */
extern RemoteObject *remote_open(const char *url, Oid role, ObjectVersion version, bool uses_cache);

typedef enum RemoteResult
{
	REMOTE_READ,
	REMOTE_MISSING,
	REMOTE_REPLACED
} RemoteResult;

/* The bytes must lie within the object.  Any other failure is an error. */
extern RemoteResult remote_read(RemoteObject *object, uint64 offset, size_t len, char *dest);

/*
 * Says that some bytes will be read soon.  They are asked for when any read next misses the cache.
 */
extern void remote_hint(RemoteObject *object, uint64 offset, uint64 len);

/* Asks for them now.  What is fetched outlasts the open object. */
extern void remote_send_hints(RemoteObject *object);

/* Drops all that has been fetched of it, since some of that is damaged. */
extern void remote_forget(RemoteObject *object);

/* Drops what has been fetched of any object, in this session and on disk. */
extern void remote_drop_cache(void);

/*
 * A number that stays the same for as long as a session may go on using what it has read of
 * objects, or zero if it may not.
 */
extern uint64 remote_epoch(void);

#endif
