/*
 * row_marks.h
 *	  Which archived rows have been deleted, by whom, and where their new versions are.
 */
#ifndef ZONED_ROW_MARKS_H
#define ZONED_ROW_MARKS_H

#include "access/htup_details.h"

#include "store/marks.h"
#include "store/numbering.h"
#include "store/store.h"

/* A row of an archive's file. */
typedef struct ArchivedRow
{
	const StoredFile *file;
	uint64 row; /* counted from the file's first */
} ArchivedRow;

static inline ItemPointerData
tid_of(ArchivedRow row)
{
	return tid_of_row(row.file->first_row + row.row);
}

/* What has become of a row, whether or not that has been committed. */
typedef struct RowFate
{
	TransactionId deleter;	   /* invalid if there is none; frozen if all snapshots see it */
	CommandId command;		   /* only if the deleter is this transaction */
	ItemPointerData successor; /* invalid after a DELETE, and until an update has made it */
	bool keeps_key;			   /* an update has changed no column that a foreign key can use */
} RowFate;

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

/* Fills in the deleter of each row of a stretch, and the transaction that hides its newcomers. */
extern void read_stretch_history(const StoredFile *file, uint64 stretch, TransactionId *deleters,
								 RowSet *newcomers, TransactionId *archiver);

/* Keeps out mark_untouched_row().  Returns where the stretch's ITEM_TOUCHED is. */
extern ItemPointerData touch_row(ArchivedRow row, bool *is_time_to_fold);

/* The row's anchor, which is made if there is none.  The row must have been touched. */
extern ItemPointerData find_anchor(ArchivedRow row);

/* These need the anchor to be locked, and return where the mark is. */
extern ItemPointerData insert_row_mark(ArchivedRow row, CommandId command, RowFate fate);
extern ItemPointerData insert_bulk_mark(ArchivedRow row, CommandId command);

/* An update inserts its mark first, and names the new version once it has made that. */
extern ItemPointerData insert_update_mark(ArchivedRow row, CommandId command, RowFate fate);
extern void set_successor(ArchivedRow row, ItemPointer mark, RowFate fate);
extern void wait_for_successor(ArchivedRow row);

/* Adds a row to a bulk mark of this command's, unless anyone has ever touched the row. */
extern bool mark_untouched_row(ArchivedRow row, ItemPointer touched, ItemPointer mark);

/* For a file that no other transaction sees yet. */
extern void mark_as_gone(const StoredFile *file, uint64 stretch, const RowSet *rows);
extern void mark_as_newcomers(const StoredFile *file, uint64 stretch, const RowSet *rows);

/* Copies into ITEM_GONE the marks that all snapshots see.  VACUUM cannot also delete them. */
extern void fold_marks(const StoredFile *file, uint64 stretch, bool deletes_marks);

/* Deletes all these items for a range of the archive's rows.  No one may be changing those. */
extern void purge_marks(const Storage *storage, Range rows);

/* For the copy of an ITEM_ROW_MARK, when the heap is rewritten and its successor goes elsewhere. */
extern void forget_successor(HeapTuple copy, int64 number);

/*
 * Makes the rows untouched again whose only marks were rolled back.  The caller's lock on the table
 * must keep out all others who lock or change rows.
 */
extern void forget_stale_touches(const StoredFile *file, uint64 stretch);

#endif
