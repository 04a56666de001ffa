/*
 * sample.h
 *	  Rows for ANALYZE, from a small part of the table.
 */
#ifndef ZONED_SAMPLE_H
#define ZONED_SAMPLE_H

#include "access/htup.h"
#include "utils/relcache.h"

/* An AcquireSampleRowsFunc. */
extern int sample_rows(Relation relation, int elevel, HeapTuple *rows, int wanted,
					   double *total_rows, double *dead_rows);

#endif
