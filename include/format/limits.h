/*
 * limits.h
 *	  The limits on what a file may hold.
 *
 * The writer keeps within them, and the reader relies on them to bound the memory that
 * a damaged file can make it allocate.
 */
#ifndef ZONED_LIMITS_H
#define ZONED_LIMITS_H

#include <stdint.h>

#define MAX_COLUMNS 1664	/* as in a SELECT list */
#define MAX_FIELDS 256		/* of all jsonb columns together */
#define MAX_PATH_BYTES 1024 /* of a field: its keys, and one more for each */
#define MAX_FIELD_SCALE 18
#define MAX_MAPS 64
#define MAX_MAP_STATISTICS 32
#define MAX_KEY_PARTS 32	 /* as in an index */
#define MAX_STATISTICS 32768 /* in all maps together; only the writer checks this */
#define MAX_ROWS (UINT64_C(1) << 40)
#define MAX_CHUNK_ROWS (1 << 20)
#define MAX_FOOTER_BYTES (64 << 20)

/* The most zones in one run, the group in which a statistic's zones are stored together. */
#define MAX_RUN_ZONES 1024

/* Of a locator: enough that a search mostly guesses its page, and a small part of a footer. */
#define MAX_FENCES 256

/* The writer ends a chunk early, after the row that brings its values to this many bytes. */
#define CHUNK_BYTES (16 << 20)

/* The longest value, which follows from PostgreSQL's limit of 1 GB. */
#define MAX_VALUE_BYTES ((1 << 30) - 8)

/* The most bytes that one column of a chunk, or one run, can decode to. */
#define MAX_VECTOR_BYTES ((uint64_t) CHUNK_BYTES + MAX_VALUE_BYTES)

#endif
