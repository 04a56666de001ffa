/*
 * conflicts.h
 *	  What other transactions have done, or are doing, to some rows of a file.
 */
#ifndef ZONED_CONFLICTS_H
#define ZONED_CONFLICTS_H

#include "store/marks.h"

typedef enum RowsState
{
	/* In the order of precedence, for rows that are in several states. */
	ROWS_FREE,
	ROWS_BUSY,	  /* a running transaction has marked one, or is adding or removing the file */
	ROWS_DELETED, /* by a transaction that has committed */
	ROWS_DELETED_BY_US, /* by another command of this one */
	ROWS_MOVED			/* the file has left the table */
} RowsState;

typedef struct Findings
{
	RowsState state;
	TransactionId blocker; /* for ROWS_BUSY */
} Findings;

/* All of these add to the findings, and need the storage's STORAGE_MUTEX to be held. */
extern void examine_entry(Findings *findings, const StoredFile *file);
extern void examine_locks(Findings *findings, const StoredFile *file, uint64 stretch,
						  const RowSet *rows);
extern void examine_deletions(Findings *findings, const StoredFile *file, uint64 stretch,
							  const RowSet *rows);

/* Does a running transaction, other than this one, have any mark on the file? */
extern bool has_busy_marks(const StoredFile *file);

/* For a statement that wants to change rows which are neither free nor busy. */
extern _Noreturn void report_conflict(const StoredFile *file, RowsState state);

#endif
