/*
 * sample.h
 *	  Rows for ANALYZE, from a small part of the table.
 */
#ifndef ZONED_SAMPLE_H
#define ZONED_SAMPLE_H

#include "access/htup.h"
#include "storage/block.h"
#include "utils/relcache.h"

/* The table's size, by which a parent's sample is shared out. */
extern BlockNumber sample_pages(Relation relation);

/* An AcquireSampleRowsFunc. */
extern int sample_rows(Relation relation, int elevel, HeapTuple *rows, int wanted,
					   double *total_rows, double *dead_rows);

#endif
