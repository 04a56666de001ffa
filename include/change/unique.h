/*
 * unique.h
 *	  Keeps the rows that are added to a stored table from sharing a unique key.
 */
#ifndef ZONED_UNIQUE_H
#define ZONED_UNIQUE_H

#include "executor/tuptable.h"
#include "utils/relcache.h"

typedef struct UniqueCheck UniqueCheck;

/* Takes the text of the option "unique_key". */
extern UniqueCheck *unique_create(Relation relation, const char *keys, int memory_kb);

/*
 * For ON CONFLICT DO NOTHING: does the table, or a row that has been noted, have one of its keys?
 */
extern bool unique_has_conflict(UniqueCheck *check, TupleTableSlot *row);

/* Notes a row that is being added.  Returns true once the notes take too much memory. */
extern bool unique_note(UniqueCheck *check, TupleTableSlot *row);

/*
 * Fails if the table has a key of the rows that were noted.  Put those in a file between the two
 * calls, and they are forgotten.  "is_safe" says that the current subtransaction is the statement's
 * own.
 */
extern void unique_lock_and_check(UniqueCheck *check, bool is_safe);
extern void unique_unlock(UniqueCheck *check);

/* Fails if two of the table's rows share a key.  For when the option or its columns are new. */
extern void check_unique_keys(Relation relation);

#endif
