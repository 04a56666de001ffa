/*
 * batch.h
 *	  Some rows of one chunk, whose columns are decoded when first asked for.
 */
#ifndef ZONED_BATCH_H
#define ZONED_BATCH_H

#include "catalog/table.h"
#include "expr/input.h"

typedef struct Batch
{
	VectorInput input;	  /* how the rows are read; must be first */
	MemoryContext memory; /* of its buffers */
	uint32 most_rows;
	uint32 next_rows; /* the most for the next range; see batch_start_small() */
	TableFile *file;
	uint64 chunk;
	Range chunk_rows;
	Selection selection;   /* its count may be zero */
	uint16 *offsets[2];	   /* the selection's rows, and room for the next selection's */
	uint64 *bits;		   /* room for the selection's bitmap */
	bool has_deleted_rows; /* among the selected ones; "bits" then has the others */
	bool has_unread_marks; /* it may have, and batch_narrow() is to find out */
	struct BatchColumn *columns;

	/* Made on first need. */
	struct BatchColumn *paths;
	struct DocumentReader *documents;
} Batch;

/* It may be one that an earlier statement has left with the table. */
extern Batch *batch_for_table(const Table *table);

/* Frees what is not worth leaving there.  It must have no file. */
extern void batch_end(Batch *batch);

/* Makes batches shorter, if a full one would take too much memory. */
extern void batch_limit_rows(Batch *batch, Size bytes_per_row);

/* Makes the next batch short, and each of the following ones longer until they are full. */
extern void batch_start_small(Batch *batch);

/* Frees its buffers.  It must have no file. */
extern void batch_release(Batch *batch);

/* The file may be NULL, and must be before the one in use is released. */
extern void batch_set_file(Batch *batch, TableFile *file);

/* Selects no rows. */
extern void batch_clear(Batch *batch);

/* Turns to the chunk that holds the first of some rows, and returns those that it holds. */
extern Range batch_rows_in_chunk(Batch *batch, Range rows);

/* Of those, the ones whose integers in a column may be within some bounds.  It decodes none. */
extern Range batch_bound_rows(Batch *batch, Range rows, int column, Envelope values);

/*
 * Takes as many rows from the start of a range as one batch can hold, and returns their end.
 * Deleted rows stay selected until batch_narrow() or batch_hide_deleted(), since a kernel is faster
 * on a whole range.  Nothing but a kernel may see them.  If it may wait, batch_count_live() can
 * count them too.
 */
extern uint64 batch_select_range(Batch *batch, Range rows, bool may_wait);
extern uint32 batch_count_live(const Batch *batch);
extern void batch_hide_deleted(Batch *batch);

/* Takes rows from the start of a sorted list, and returns how many.  It selects no deleted one. */
extern size_t batch_select_rows(Batch *batch, const uint64 *rows, size_t count);

/* Selects rows that an earlier batch had, given by their distances from its start. */
extern void batch_select_again(Batch *batch, uint64 start, const uint16 *offsets, uint32 count);

/* Keeps the selected rows whose bits are set. */
extern void batch_narrow(Batch *batch, const uint64 *bits);

static inline uint32
batch_count(const Batch *batch)
{
	return batch->selection.count;
}

/* The number in the file of the i'th selected row. */
static inline uint64
batch_row(const Batch *batch, uint32 i)
{
	const Selection *selection = &batch->selection;

	Assert(i < selection->count);
	return batch->chunk_rows.start + selection->start + (selection->rows ? selection->rows[i] : i);
}

/* A column's values for the selected rows.  See VectorInput.column. */
static inline const Vector *
batch_column(Batch *batch, int index, bool may_be_coded)
{
	return batch->input.column(&batch->input, index, may_be_coded);
}

#endif
