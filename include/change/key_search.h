/*
 * key_search.h
 *	  Finds a stored table's rows that have some unique keys, whoever has written them.
 */
#ifndef ZONED_KEY_SEARCH_H
#define ZONED_KEY_SEARCH_H

#include "change/key_set.h"
#include "scan/row_reader.h"

typedef struct KeySearch KeySearch;

/*
 * Fixes the files to be searched, which are all that the table has now or may get by a commit.  The
 * search lives in the current context, and the set may change between uses.  "of_others" leaves out
 * the files of this transaction.
 */
extern KeySearch *key_search_create(Relation relation, const KeySet *keys, bool of_others);

typedef struct KeyMatch
{
	TupleTableSlot *row;	/* with only its key; NULL if none was found */
	TransactionId inserter; /* of its file */
	TransactionId blocker;	/* if valid, whether the row counts is up to this transaction */
	bool is_stale;			/* the row has moved, so a new search must be made */
} KeyMatch;

/* Looks for a row that has one of the set's keys, and has not been deleted. */
extern KeyMatch key_search_run(KeySearch *search);

#endif
