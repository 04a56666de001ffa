/*
 * chosen_rows.h
 *	  Which of a table's hot rows a condition picks.
 */
#ifndef ZONED_CHOSEN_ROWS_H
#define ZONED_CHOSEN_ROWS_H

#include "executor/tuptable.h"
#include "utils/relcache.h"
#include "utils/snapshot.h"

#include "format/buffer.h"

typedef struct RowCondition
{
	const char *text;		 /* a Boolean expression, as after WHERE; NULL for all rows */
	const char *table_name;	 /* by which it may call the table, which may be a parent's */
	const char *search_path; /* along which its names are found */
} RowCondition;

/* A set of ctids.  Where a pointer to one may be NULL, that stands for all rows. */
typedef struct ChosenRows
{
	uint64 count;
	BlockNumber first_block; /* these two are invalid if there are no rows */
	BlockNumber last_block;

	/* Private to chosen_rows.c. */
	ByteBuffer runs;
	size_t latest;
} ChosenRows;

/* Narrows the rows that are asked about. */
typedef struct RowLimits
{
	BlockNumber first_block;
	BlockNumber end_block; /* zero for none */
	uint64 most_rows;	   /* zero for no limit; it takes the first ones */
	List *blocks;		   /* of integers; NIL for all */
} RowLimits;

/* Fails unless the text is one expression, which suits the table.  It reads no row. */
extern void check_row_condition(Relation relation, const RowCondition *condition);

/* Runs the condition with the present user's rights.  No policy hides a row from an owner. */
extern ChosenRows *choose_rows(Relation relation, const RowCondition *condition, Snapshot snapshot,
							   RowLimits limits);

/* It is fastest for ctids in their order. */
extern bool is_chosen(ChosenRows *chosen, const ItemPointerData *tid);

/* Called in a memory context that lasts for one row.  The slot has all its values. */
typedef void (*RowVisitor)(void *arg, TupleTableSlot *row);

/* These go through the hot rows that the snapshot sees, in their physical order. */
extern void visit_chosen_rows(Relation relation, Snapshot snapshot, ChosenRows *chosen,
							  RowVisitor visit, void *arg);
extern void visit_other_rows(Relation relation, Snapshot snapshot, ChosenRows *chosen,
							 RowVisitor visit, void *arg);

#endif
