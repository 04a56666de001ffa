/*
 * patch.h
 *	  Changes some bytes of a heap page in place.
 */
#ifndef ZONED_PATCH_H
#define ZONED_PATCH_H

#include "access/htup_details.h"
#include "storage/buf.h"
#include "utils/relcache.h"

typedef struct Patch
{
	Buffer buffer; /* locked exclusively */
	const void *place;
	const void *bytes;
	size_t len;
} Patch;

/* As many as a WAL record takes without more ado. */
#define MAX_PATCHES 9

/* All take effect together, also after a crash.  Those of one buffer must be neighbours. */
extern void apply_patches(Relation relation, const Patch *patches, int count);

/* Overwrites some words of a locked page.  If few of them differ, it logs only those. */
extern void write_differences(Relation relation, Buffer buffer, const void *place,
							  const void *words, size_t len);

/* Reads the page of a tuple, and locks it exclusively. */
extern Buffer lock_page_of(Relation relation, const ItemPointerData *tid);

/* The page must be pinned.  "t_data" is NULL if it has no such row. */
extern HeapTupleData heap_row_at(Relation relation, Buffer buffer, OffsetNumber offset);

/* Copies a tuple's header.  The patch writes it back, with whatever has been changed by then. */
extern Patch edit_header(Buffer buffer, const ItemPointerData *tid, HeapTupleHeaderData *copy);

/* Logs that a standby's snapshots must see a transaction, or be cancelled. */
extern void cancel_standby_snapshots(Relation relation, TransactionId xid);

#endif
