/*
 * marking.h
 *	  Locks and marks archived rows, and folds old marks away.
 */
#ifndef ZONED_MARKING_H
#define ZONED_MARKING_H

#include "store/mark_items.h"

/* Keeps out mark_untouched_row().  Returns where the stretch's ITEM_TOUCHED is. */
extern ItemPointerData touch_row(ArchivedRow row, bool *is_first, bool *is_time_to_fold);

/* The row's anchor, which is made if there is none.  The row must have been touched. */
extern ItemPointerData find_anchor(ArchivedRow row);

/* These need the anchor to be locked, and return where the mark is. */
extern ItemPointerData insert_row_mark(ArchivedRow row, CommandId command, RowFate fate);
extern ItemPointerData insert_bulk_mark(ArchivedRow row, CommandId command);

/* An update inserts its mark first, and names the new version once it has made that. */
extern ItemPointerData insert_update_mark(ArchivedRow row, CommandId command, RowFate fate);
extern void set_successor(ArchivedRow row, ItemPointer mark, RowFate fate);
extern void wait_for_successor(ArchivedRow row);

/* Adds a row to a bulk mark of this command's, unless anyone has touched the row. */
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

/* For when the heap is rewritten and the archive stays.  Everyone else must be locked out. */
extern void lose_successors(const Storage *storage);

/*
 * Makes the rows untouched again whose only marks were rolled back.  The caller's lock on the table
 * must keep out all others who lock or change rows.
 */
extern void forget_stale_touches(const StoredFile *file, uint64 stretch);

#endif
