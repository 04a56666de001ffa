/*
 * patch.h
 *	  Changes some bytes of a heap page in place.
 */
#ifndef ZONED_PATCH_H
#define ZONED_PATCH_H

#include "storage/buf.h"
#include "utils/relcache.h"

typedef struct Patch
{
	Buffer buffer; /* locked exclusively */
	const void *place;
	const void *bytes;
	size_t len;
} Patch;

#define MAX_PATCHES 4

/* All take effect together, also after a crash.  Those of one buffer must be neighbours. */
extern void apply_patches(Relation relation, const Patch *patches, int count);

/* Logs that a standby's snapshots must see a transaction, or be cancelled. */
extern void cancel_standby_snapshots(Relation relation, TransactionId xid);

#endif
