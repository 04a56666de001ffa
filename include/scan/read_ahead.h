/*
 * read_ahead.h
 *	  Tells a store which chunks a scan is about to read.
 */
#ifndef ZONED_READ_AHEAD_H
#define ZONED_READ_AHEAD_H

#include "catalog/table.h"
#include "expr/input.h"

typedef struct ReadAhead ReadAhead;

/* It knows the columns of the table's quals, which must have been compiled. */
extern ReadAhead *read_ahead_create(const Table *table);

/*
 * The other columns, which are read of the rows that pass.  The set must last as long as the scan.
 */
extern void read_ahead_expect(ReadAhead *ahead, const ColumnSet *columns);

/* Says that rows which are known to pass will mostly be answered for by statistics. */
extern void read_ahead_skip_certain(ReadAhead *ahead);

/* Starts on another file, or on other rows of the same. */
extern void read_ahead_restart(ReadAhead *ahead);

/*
 * Call this before each batch, with the rows that it is the start of.  "later" are those whose live
 * ones will follow; the pruner may be NULL.
 */
extern void read_ahead_for_batch(ReadAhead *ahead, TableFile *file, const Pruner *pruner,
								 Range rows, Range later);

/* And this after its kernels, with the same first row. */
extern void read_ahead_after_filter(ReadAhead *ahead, TableFile *file, uint64 row, bool any_passed);

/* For the first live rows of one of so many files that have been pruned, and not yet entered. */
extern void read_ahead_for_file(ReadAhead *ahead, TableFile *file, const Pruner *pruner, int files);

/* For live rows that will be read out of turn.  It does nothing unless the file is remote. */
extern void read_ahead_for_rows(ReadAhead *ahead, TableFile *file, Range rows);

/* One window of single rows.  It starts zeroed. */
typedef struct Prefetching
{
	uint64 bytes;
	uint64 end; /* of the latest chunk */
} Prefetching;

/* Likewise, for rows that come in order.  Returns false if the window has no room for this one. */
extern bool prefetch_row(Prefetching *window, TableFile *file, const ColumnSet *columns,
						 uint64 row);

#endif
