/*
 * key_search.h
 *	  Finds the archived rows that an index would have under a key.
 */
#ifndef ZONED_KEY_SEARCH_H
#define ZONED_KEY_SEARCH_H

#include "nodes/pg_list.h"
#include "utils/relcache.h"

/* Can a scan look for this column of an index by maps and kernels, with the index's equality? */
extern bool can_search_by(Relation index, int column);

/* Some of an index's columns, as bits, and what they are to equal. */
typedef struct SearchKey
{
	uint32 used;
	uint32 nulls;
	Datum values[INDEX_MAX_KEYS];
} SearchKey;

/* Returns a list of ItemPointer.  Some of the rows may have been deleted. */
extern List *search_archive(Relation relation, Relation index, const SearchKey *key);

#endif
