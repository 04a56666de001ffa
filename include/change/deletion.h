/*
 * deletion.h
 *	  The rows that one statement deletes from a stored table, and locks on single rows.
 */
#ifndef ZONED_DELETION_H
#define ZONED_DELETION_H

#include "nodes/lockoptions.h"

#include "catalog/table.h"

typedef struct Deletion Deletion;

/* The table has the statement's snapshot.  Files are given by their places in its list. */
extern Deletion *deletion_create(Table *table, CommandId command);

/* Notes a row, and returns false if the statement has deleted it already. */
extern bool deletion_add(Deletion *deletion, int file, uint64 row);

/*
 * Marks the rows that have been noted.  It waits for others who are changing them, and fails if
 * those commit.  "is_last" says that no more rows will come.
 */
extern void deletion_flush(Deletion *deletion, bool is_last);

/* Returns false if the row is to be passed over, for SKIP LOCKED or as one that we have deleted. */
extern bool lock_row(Table *table, int index, uint64 row, LockWaitPolicy policy);

#endif
