/*
 * footer_cache.h
 *	  The parsed footers that a backend keeps between queries.
 */
#ifndef ZONED_FOOTER_CACHE_H
#define ZONED_FOOTER_CACHE_H

#include "lib/ilist.h"

#include "format/footer.h"
#include "store/store.h"

typedef struct CachedFooter
{
	const Footer *footer;
	uint64 stamp;		   /* see FileEntry */
	FileIdentity identity; /* of the file, when its stamp was last seen to be this */

	size_t size;	   /* of its memory */
	uint64 serial;	   /* names its pages in the page cache; zero until it has any */
	uint64 vetted_for; /* a hash of the constraints that its rows were last found to satisfy */
	const FileColumn *columns; /* of an archive's file, once they have been read */
	bool has_marks;			   /* it is known to, and those stay as long as the file does */

	/* Private to footer_cache.c. */
	dlist_node node;
	dlist_node owner_node;
	struct Owner *owner;
	MemoryContext memory;
	uint64 uses;
	int pins;
	bool is_evicted;
} CachedFooter;

/* NULL if there is none.  It may be of an older version of the file. */
extern CachedFooter *footer_cache_find(const FileKey *key);

/* Parses a footer and keeps it, in place of any that has the same key. */
extern CachedFooter *footer_cache_add(const FileIdentity *identity, Source *source,
									  const StoredFooter *stored);

/* Says that the file is one of so many that a table has now. */
extern void footer_cache_assign(CachedFooter *cached, Oid table, int files);

/* A footer that is not pinned may be freed by the next one that is added. */
extern void footer_cache_pin(CachedFooter *cached);
extern void footer_cache_unpin(CachedFooter *cached);

#endif
