/*
 * limits.h
 *	  What a file may hold.  The writer refuses more, and so does the reader.
 */
#ifndef ZONED_LIMITS_H
#define ZONED_LIMITS_H

#include <stdint.h>

#define MAX_COLUMNS 1664 /* as in a SELECT list */
#define MAX_MAPS 64
#define MAX_MAP_AGGREGATES 32
#define MAX_STATISTICS 32768 /* columns times aggregates, over all maps; for the writer */
#define MAX_ROWS (UINT64_C(1) << 40)
#define MAX_CHUNK_ROWS (1 << 20)
#define MAX_FOOTER_BYTES (64 << 20)

/* Most zones in one run of a statistic. */
#define MAX_RUN_ZONES 1024

/* A chunk ends with the row that takes its values to this size. */
#define CHUNK_BYTES (16 << 20)

/* PostgreSQL's own limit on a value. */
#define MAX_VALUE_BYTES ((1 << 30) - 8)

/* What one column of a chunk, or one run, can decode to. */
#define MAX_VECTOR_BYTES ((uint64_t) CHUNK_BYTES + MAX_VALUE_BYTES)

#endif
