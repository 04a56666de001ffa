/*
 * row_marks.h
 *	  Which archived rows have been deleted, by whom, and where their new versions are.
 */
#ifndef ZONED_ROW_MARKS_H
#define ZONED_ROW_MARKS_H

#include "access/htup_details.h"

#include "store/mark_items.h"

/* Who has locked a row, in the terms of a heap tuple's header. */
typedef struct RowLocks
{
	TransactionId xmax; /* invalid if no one has */
	uint16 bits;		/* of HEAP_XMAX_BITS */
} RowLocks;

static inline void
set_row_locks(HeapTupleHeader header, RowLocks locks)
{
	HeapTupleHeaderSetXmax(header, locks.xmax);
	header->t_infomask = (header->t_infomask & ~HEAP_XMAX_BITS) | locks.bits;
}

extern RowFate row_fate(ArchivedRow row);

/* The same, for a row that is known to have been touched. */
extern RowFate touched_row_fate(ArchivedRow row);

/* One search for the marks of several stretches costs little more than that for one. */
#define STRETCHES_AT_ONCE 4

/*
 * Fills a set for each stretch with the rows that a snapshot does not see.  Returns a bit for each
 * set that may have any.
 */
extern uint32 find_hidden_rows(const StoredFile *file, Range stretches, Snapshot snapshot,
							   RowSet *sets);
extern bool row_is_hidden(ArchivedRow row, Snapshot snapshot);

/* About how many rows of a stretch those are, in a time that does not grow with their number. */
extern uint64 estimate_hidden_rows(const StoredFile *file, uint64 stretch, Snapshot snapshot);

/* Could the snapshot miss some of the file's rows? */
extern bool may_have_hidden_rows(const StoredFile *file, uint64 rows, Snapshot snapshot);

/*
 * The same, for the snapshot that listed the file.  A lookup asks this of just the files it opens.
 */
static inline bool
file_has_marks(const StoredFile *file)
{
	StoredFile *memo = unconstify(StoredFile *, file);

	if (file->marks_are_in_doubt)
	{
		memo->has_marks =
			may_have_hidden_rows(file, file->end_row - file->first_row, file->storage->snapshot);
		memo->marks_are_in_doubt = false;
	}
	return file->has_marks;
}

/* Fills in the deleter of each row of a stretch, and the transaction that hides its newcomers. */
extern void read_stretch_history(const StoredFile *file, uint64 stretch, TransactionId *deleters,
								 RowSet *newcomers, TransactionId *archiver);

#endif
