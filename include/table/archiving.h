/*
 * archiving.h
 *	  Moves tables' hot rows to their archives.
 */
#ifndef ZONED_ARCHIVING_H
#define ZONED_ARCHIVING_H

#include "table/chosen_rows.h"
#include "table/moves.h"

typedef struct ArchivingResult
{
	uint64 rows;
	uint64 bytes;
	uint64 map_bytes;
} ArchivingResult;

/*
 * A first archive of this share of the rows gives the table a new heap, and so frees disk at once.
 */
#define NEW_HEAP_SHARE 0.4

/* These fail if the table's rows cannot be archived at all, or not by this transaction. */
extern void check_can_be_archived(Relation relation);
extern void check_may_archive(Relation relation);

/*
 * Takes OIDs of tables that are locked against DDL.  A heap becomes a table that is USING zoned.
 * Without a condition, it takes every row.
 */
extern ArchivingResult archive_tables(List *tables, const RowCondition *condition, Urgency urgency);

/* Makes a heap a table that is USING zoned, whose rows are all still hot. */
extern void make_stored_table(Oid table);

/* How far a series of batches has got.  It starts as all zeros. */
typedef struct BatchCursor
{
	BlockNumber block; /* InvalidBlockNumber after the last */
	uint64 size;	   /* in rows */
} BatchCursor;

/*
 * Archives as many more rows of a stored table as can be taken out in a moment, and returns their
 * number.  If the table has no order of its own, they get that of "time_column", which may be NULL.
 */
extern uint64 archive_batch(Oid table, const RowCondition *condition, const char *time_column,
							BatchCursor *cursor);

#endif
