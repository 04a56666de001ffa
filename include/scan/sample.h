/*
 * sample.h
 *	  Rows for ANALYZE, from a small part of the table.
 */
#ifndef ZONED_SAMPLE_H
#define ZONED_SAMPLE_H

#include "foreign/fdwapi.h"

/* The callback AnalyzeForeignTable. */
extern bool analyze_table(Relation relation, AcquireSampleRowsFunc *sampler, BlockNumber *pages);

/* Takes so many rows at most, in their order.  Returns their number, or -1 after a warning. */
extern int sample_archive(Relation relation, HeapTuple *rows, int wanted);

#endif
