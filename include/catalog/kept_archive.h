/*
 * kept_archive.h
 *	  The open files of a stored table, kept from one statement to the next.
 */
#ifndef ZONED_KEPT_ARCHIVE_H
#define ZONED_KEPT_ARCHIVE_H

#include "lib/ilist.h"
#include "utils/relcache.h"

#include "types/schema.h"

typedef struct KeptArchive
{
	MemoryContext memory;
	Schema *schema;
	List *files;		 /* of TableFile: those that are open, and that nobody is using */
	struct Batch *batch; /* a scan's buffers, in "memory"; or NULL */

	/* Private to kept_archive.c. */
	dlist_node node;
	MemoryContextCallback cleanup;
	Size bytes; /* zero while it is lent */
	bool is_stale;
} KeptArchive;

/* It then belongs to the current memory context, and goes with that unless it is returned. */
extern KeptArchive *borrow_archive(Relation table);

/* "pinned" is the memory that it holds on to outside its context. */
extern void return_archive(KeptArchive *archive, Size pinned);

#endif
