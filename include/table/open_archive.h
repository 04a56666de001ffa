/*
 * open_archive.h
 *	  A table's archive, kept open for the callbacks that come a row at a time.
 */
#ifndef ZONED_OPEN_ARCHIVE_H
#define ZONED_OPEN_ARCHIVE_H

#include "lib/ilist.h"

#include "scan/row_reader.h"
#include "store/numbering.h"
#include "store/row_marks.h"

typedef struct OpenArchive
{
	MemoryContext memory;
	Relation relation; /* holds only while the archive is in use */
	Table *table;	   /* has every file that any snapshot may see, with its deleted rows */

	/* Made on first need. */
	RowReader *reader;
	List *searches;	 /* see keys.c */
	HTAB *stretches; /* see row_changes.c */

	/* Private to open_archive.c. */
	dlist_node node;
	Oid oid;
	Oid toast;
	int users;
	bool is_stale;
	bool is_settled; /* so the stamp is enough to tell that it is still current */
	ListStamp stamp;
	TransactionId checked_at; /* our oldest snapshot's xmin, when that was last done */
	SubTransactionId used_in; /* invalid if not yet in this transaction */
	Size bytes;
	int latest_file;
	ArchivedRow latest_row; /* that the reader has */
} OpenArchive;

/* Each use must be ended, unless an error does that. */
extern OpenArchive *archive_use(Relation relation);
extern void archive_release(OpenArchive *archive);

/* Begins a use.  Returns NULL instead if no file has a row with that ctid. */
extern OpenArchive *archive_use_row(Relation relation, const ItemPointerData *tid,
									ArchivedRow *row);

/* Says that the table's list of files has changed, to this session and to others. */
extern void archive_changed(Relation relation);

/* The same, only for this session. */
extern void archive_forget(Oid table);

/* Has its file been taken out of the table?  The caller must hold a lock that keeps out moves. */
static inline bool
row_has_moved(ArchivedRow row)
{
	return TransactionIdIsValid(row.file->xmax);
}

/* Takes any kind of snapshot, and tells a dirty one whom to wait for. */
extern bool row_is_visible(ArchivedRow row, Snapshot snapshot);

/* The slot holds until the archive is next used. */
extern TupleTableSlot *read_row(OpenArchive *archive, ArchivedRow row);

/* Makes a heap tuple of the values, with system columns, and gives it to a slot of any kind. */
extern void store_row(TupleTableSlot *slot, const TupleTableSlot *values, ArchivedRow row);

extern void open_archive_init(void);

#endif
