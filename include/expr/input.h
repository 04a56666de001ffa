/*
 * input.h
 *	  Some rows, as the evaluator sees them: a vector for each column.
 */
#ifndef ZONED_INPUT_H
#define ZONED_INPUT_H

#include "executor/tuptable.h"

#include "types/schema.h"

/* Whoever supplies the rows embeds this in a struct of its own. */
typedef struct VectorInput
{
	const Schema *schema;
	uint32 count;			  /* at most BATCH_ROWS */
	uint64 serial;			  /* changes whenever the rows do; never zero */
	uint64 dictionary_serial; /* changes whenever a column's dictionary may; never zero */

	/* The vector is coded only if the caller can take that.  It holds while the serial does. */
	const Vector *(*column)(struct VectorInput *input, int column, bool may_be_coded);

	/* The dictionary that column() would code with, or NULL.  This costs less than the codes. */
	const Vector *(*dictionary)(struct VectorInput *input, int column);

	/* False only if the column has no null, which is known without reading it. */
	bool (*may_have_nulls)(struct VectorInput *input, int column);

	/* Optional, after dictionary(): as decoder_find_entries(). */
	bool (*find_entries)(struct VectorInput *input, int column, const uint64 *entries,
						 uint64 *bits);
} VectorInput;

/* Columns to be put into slots together. */
typedef struct ColumnSet
{
	int count;
	int *columns;
	uint64 serial; /* of the rows that the vectors are for */
	const Vector **vectors;
} ColumnSet;

/* Takes attribute numbers as pull_varattnos() gives them.  A whole row stands for all columns. */
extern ColumnSet *column_set_create(const Schema *schema, const Bitmapset *attributes);

/* Makes a slot that holds a row of nulls, which input_fill_slot() then changes in place. */
extern TupleTableSlot *make_row_slot(const Schema *schema);

/* The same, with room for the path columns that the schema has by now. */
extern TupleTableSlot *make_slot_with_paths(const Schema *schema);

/* Sets some columns of such a slot to those of the i'th row, allocating in the current context. */
extern void input_fill_slot(VectorInput *input, ColumnSet *set, uint32 i, TupleTableSlot *slot);

/*
 * Readies such a slot for the next row, if a node above has materialized or cleared it.
 * Clearing a virtual slot leaves its arrays alone, so the other columns stay null.
 */
static inline TupleTableSlot *
reclaim_slot(TupleTableSlot *slot)
{
	return TTS_SHOULDFREE(slot) || TTS_EMPTY(slot) ? ExecStoreVirtualTuple(ExecClearTuple(slot))
												   : slot;
}

#endif
