/*
 * batch.h
 *	  Some rows of one chunk, whose columns are decoded when first asked for.
 */
#ifndef ZONED_BATCH_H
#define ZONED_BATCH_H

#include "catalog/table.h"
#include "types/owned.h"

typedef struct BatchColumn
{
	ChunkReader *reader;
	uint64 chunk_serial; /* of the chunk that the reader has open */
	uint64 serial;		 /* of the selection that the vector is for */
	const Vector *vector;
	const Vector *flat;
	OwnedVector repeated;
	OwnedVector flattened;
} BatchColumn;

typedef struct Batch
{
	MemoryContext memory;
	Schema *schema;
	uint32 most_rows;
	TableFile *file;
	uint64 chunk;
	Range chunk_rows;
	uint64 chunk_serial; /* changes with the chunk */
	uint64 serial;		 /* changes with the selection */
	Selection selection; /* its count may be zero */
	uint16 *rows[2];	 /* the selection's, and room for the next */
	BatchColumn *columns;
} Batch;

/* Columns to be put into slots together. */
typedef struct ColumnSet
{
	int count;
	int *columns;
	uint64 serial; /* of the selection that the vectors are for */
	const Vector **vectors;
} ColumnSet;

extern Batch *batch_create(Schema *schema);

/* Makes batches shorter, if a full one would take too much memory. */
extern void batch_limit_rows(Batch *batch, Size bytes_per_row);

/* The file may be NULL, and must be before the one in use is released. */
extern void batch_set_file(Batch *batch, TableFile *file);

/* Selects as many rows from the start of a range as one batch can hold, and returns their end. */
extern uint64 batch_select_range(Batch *batch, Range rows);

/* The same for a sorted list of rows.  Returns how many it took. */
extern size_t batch_select_rows(Batch *batch, const uint64 *rows, size_t count);

/* Keeps the selected rows whose bits are set. */
extern void batch_narrow(Batch *batch, const uint64 *bits);

/* The number in the file of the i'th selected row. */
static inline uint64
batch_row(const Batch *batch, uint32 i)
{
	const Selection *selection = &batch->selection;

	return batch->chunk_rows.start + selection->start + (selection->rows ? selection->rows[i] : i);
}

/*
 * A column's values for the selected rows.  They are coded if the caller can take
 * that and it pays.  They hold until the selection changes.
 */
extern const Vector *batch_column(Batch *batch, int index, bool may_be_coded);

/* The dictionary that batch_column() would code with, or NULL.  Reads no codes. */
extern const Vector *batch_dictionary(Batch *batch, int column);

/* Has the chunk any null in the column? */
extern bool batch_has_nulls(Batch *batch, int column);

/* Takes attribute numbers as pull_varattnos() gives them.  A whole row stands for all columns. */
extern ColumnSet *column_set_create(const Schema *schema, const Bitmapset *attributes);

/* Sets the values of the i'th selected row in a slot, allocating in the current context. */
extern void batch_fill_slot(Batch *batch, ColumnSet *set, uint32 i, TupleTableSlot *slot);

/* Makes a slot that holds a row of nulls, which batch_fill_slot() then changes in place. */
extern TupleTableSlot *make_row_slot(Relation relation);

/* Readies such a slot for the next row, if a node above has materialized or cleared it. */
static inline TupleTableSlot *
reclaim_slot(TupleTableSlot *slot)
{
	return TTS_SHOULDFREE(slot) || TTS_EMPTY(slot) ? ExecStoreVirtualTuple(ExecClearTuple(slot))
												   : slot;
}

#endif
