/*
 * marks.h
 *	  Items that stand for some of a file's rows: those deleted, or one that is locked.
 */
#ifndef ZONED_MARKS_H
#define ZONED_MARKS_H

#include "store/storage.h"
#include "store/store.h"

/* A file's rows are cut into stretches of this many, and a mark lies within one. */
#define STRETCH_ROWS 32768
#define STRETCH_WORDS (STRETCH_ROWS / 64)

/* Some of the rows of a stretch. */
typedef struct RowSet
{
	uint64 bits[STRETCH_WORDS];
} RowSet;

extern uint32 row_set_count(const RowSet *rows);

/* The rows must not be none.  The item's data is allocated in the current context. */
extern StorageItem mark_create(ItemKind kind, int64 file, uint64 stretch, const RowSet *rows);

/* Scans a file's marks of one kind, in some of its stretches. */
extern void marks_begin(ItemScan *scan, const StoredFile *file, Snapshot snapshot, ItemKind kind,
						uint64 first_stretch, uint64 last_stretch);

/* Adds the rows of the scan's present mark to a set. */
extern void mark_add_rows(const ItemScan *scan, RowSet *rows);

#endif
