/*
 * archive_bounds.h
 *	  Tells in a moment that no archived row can have some values of an index's keys.
 */
#ifndef ZONED_ARCHIVE_BOUNDS_H
#define ZONED_ARCHIVE_BOUNDS_H

#include "access/skey.h"
#include "utils/relcache.h"
#include "utils/snapshot.h"

/* Could the archive have bounds for this key of an index, which counts from zero? */
extern bool key_may_be_bounded(Relation index, int column);

/*
 * Do the bounds prove that no archived row satisfies all the keys?  The snapshot must have been
 * taken already.  It is NULL for a writer, whose lock keeps out moves.
 */
extern bool keys_miss_archive(Relation table, Relation index, const ScanKeyData *keys, int count,
							  Snapshot snapshot);

#endif
