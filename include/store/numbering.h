/*
 * numbering.h
 *	  Hands out the ids of an archive's files, and the numbers of its rows.
 */
#ifndef ZONED_NUMBERING_H
#define ZONED_NUMBERING_H

#include "storage/itemptr.h"

#include "store/storage.h"

/* An archived row's ctid has a block from this one up, and such a block has so many rows. */
#define FIRST_ARCHIVE_BLOCK ((BlockNumber) 1 << 31)
#define ROWS_PER_BLOCK 256

static inline bool
is_archived(const ItemPointerData *tid)
{
	return ItemPointerGetBlockNumberNoCheck(tid) >= FIRST_ARCHIVE_BLOCK;
}

static inline ItemPointerData
tid_of_row(uint64 row)
{
	ItemPointerData tid;

	ItemPointerSet(&tid, FIRST_ARCHIVE_BLOCK + row / ROWS_PER_BLOCK, row % ROWS_PER_BLOCK + 1);
	return tid;
}

/* Of the first row whose ctid is not less.  A user may give any. */
static inline uint64
row_of_tid(const ItemPointerData *tid)
{
	OffsetNumber offset = ItemPointerGetOffsetNumberNoCheck(tid);

	if (!is_archived(tid))
		return 0;
	return (uint64) (ItemPointerGetBlockNumberNoCheck(tid) - FIRST_ARCHIVE_BLOCK) * ROWS_PER_BLOCK +
		   Min(Max(offset, 1) - 1, ROWS_PER_BLOCK);
}

/* For a row that has just been put in the heap.  Fails if that has grown into those blocks. */
extern void check_hot_ctid(Relation relation, const ItemPointerData *tid);

typedef enum Counter
{
	NEXT_FILE,
	NEXT_ROW,
	FILES_REMOVED, /* or perhaps rolled back, since VACUUM last took such rows out of indexes */
	LISTINGS,	   /* see note_listing() */
	COUNTERS
} Counter;

extern int64 read_counter(const Storage *storage, Counter counter);

/* Returns what it was before.  No rollback undoes this. */
extern int64 advance_counter(const Storage *storage, Counter counter, int64 step);

/*
 * Must follow each change to the list of files, before the commit.  A
 * session that keeps the list from one transaction to the next can then tell when it is outdated.
 */
extern void note_listing(const Storage *storage);

/* What that has counted at some time, and where to find the count again. */
typedef struct ListStamp
{
	int64 listings;
	Oid toast_file;
	ItemPointerData place; /* invalid if the archive had never had a file */
} ListStamp;

/* Take it before the list is read.  The test touches one page, and may take a lock. */
extern ListStamp take_list_stamp(const Storage *storage);
extern bool list_is_unchanged(Relation table, ListStamp stamp);

extern int64 reserve_file_id(const Storage *storage);

/* Returns the number of the first, which starts a block. */
extern uint64 reserve_rows(const Storage *storage, uint64 count);

#endif
