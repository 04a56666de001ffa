/*
 * key_hashes.h
 *	  Proves by their hashes that a table's keys are distinct.
 */
#ifndef ZONED_KEY_HASHES_H
#define ZONED_KEY_HASHES_H

#include "storage/itemptr.h"
#include "utils/relcache.h"

typedef struct KeyHashes KeyHashes;

/* can_search_by() must hold for each key column.  "rows" may be a guess. */
extern KeyHashes *key_hashes_create(Relation index, double rows);

/* While this returns true, each row must be given to key_hashes_add(), an IndexBuildCallback. */
extern bool key_hashes_begin_pass(KeyHashes *hashes);
extern void key_hashes_add(Relation index, ItemPointer tid, Datum *values, bool *nulls,
						   bool is_alive, void *arg);

/* Returns false if it is still unknown whether the keys are distinct. */
extern bool key_hashes_end(KeyHashes *hashes);

#endif
