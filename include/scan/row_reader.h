/*
 * row_reader.h
 *	  A table's rows one at a time, for commands that have no plan.
 */
#ifndef ZONED_ROW_READER_H
#define ZONED_ROW_READER_H

#include "access/sysattr.h"

#include "scan/scan.h"

typedef struct RowReader
{
	TupleTableSlot *slot;
	MemoryContext row_memory; /* has the slot's values, and is reset for each row */
	ZonedScan *scan;
	ColumnSet *columns;
	uint32 next; /* in the batch */
} RowReader;

#define ALL_COLUMNS bms_make_singleton(0 - FirstLowInvalidHeapAttributeNumber)

/* Reads some columns, as pull_varattnos() gives them, of the rows that pass the table's quals. */
extern RowReader *row_reader_create(Table *table, const Bitmapset *attributes);
extern bool row_reader_next(RowReader *reader);

/* The number of the present row in its file, which is that of the scan. */
static inline uint64
row_reader_row(const RowReader *reader)
{
	return batch_row(reader->scan->batch, reader->next - 1);
}

#endif
