/*
 * mark_items.h
 *	  The items that stand in for the headers of archived rows.
 */
#ifndef ZONED_MARK_ITEMS_H
#define ZONED_MARK_ITEMS_H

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

/* The checksum is a sum over the words, so that setting a bit need not read the others. */
typedef struct BitmapData
{
	uint64 checksum;
	RowSet rows;
} BitmapData;

typedef struct RowMarkData
{
	uint64 checksum;
	ItemPointerData successor;
	uint16 keeps_key;
} RowMarkData;

static inline uint64
weigh_word(uint64 word, size_t position)
{
	return word * (2 * position + 1) * UINT64CONST(0x9E3779B97F4A7C15);
}

static inline int64
number_of_row(ArchivedRow row)
{
	return (int64) (row.file->first_row + row.row);
}

static inline int64
stretch_start(const StoredFile *file, uint64 stretch)
{
	return (int64) (file->first_row + stretch * STRETCH_ROWS);
}

/* Adds up weigh_word() for all words.  Sums of sums give the weights without multiplying. */
extern uint64 bitmap_checksum(const RowSet *rows, int64 number);

extern BitmapData make_bitmap_data(const RowSet *rows, int64 number);
extern RowMarkData make_row_mark_data(RowFate fate, int64 number);

extern _Noreturn void report_invalid_mark(const Storage *storage);

/* These copy the present item while its page is locked.  The second also checks it. */
extern void copy_mark(const ItemScan *scan, void *data, size_t len);
extern void copy_bitmap(const ItemScan *scan, BitmapData *data);

extern void row_set_add_all(RowSet *rows, const RowSet *more);

/* Adds the rows that the present item speaks of. */
extern void add_rows_of_item(const ItemScan *scan, int64 start, RowSet *rows);

/* The next file may begin before the last stretch would end. */
extern void items_of_stretches(ItemScan *scan, const StoredFile *file, Snapshot snapshot,
							   ItemKind kind, Range stretches);

extern void items_of_stretch(ItemScan *scan, const StoredFile *file, Snapshot snapshot,
							 ItemKind kind, uint64 stretch);

/* Adds the present item to its stretch's set, and returns that set's bit. */
extern uint32 add_to_its_set(const ItemScan *scan, const StoredFile *file, Range stretches,
							 RowSet *sets);

/* Returns a bit for each stretch that has such items. */
extern uint32 add_rows_of_kind(const StoredFile *file, Snapshot snapshot, ItemKind kind,
							   Range stretches, RowSet *sets);

/* A snapshot that sees each item which some snapshot may, committed or not. */
extern SnapshotData whole_history(void);

#endif
