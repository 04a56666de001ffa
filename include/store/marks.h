/*
 * marks.h
 *	  Sets of a file's rows, such as those that are deleted.
 */
#ifndef ZONED_MARKS_H
#define ZONED_MARKS_H

#include "codec/kernels.h"
#include "store/storage.h"
#include "store/store.h"

/* A file's rows are cut into stretches of this many, and a mark lies within one. */
#define STRETCH_ROWS 32768
#define STRETCH_WORDS (STRETCH_ROWS / 64)

/* Some of the rows of a stretch. */
typedef struct RowSet
{
	uint64 bits[STRETCH_WORDS];
} RowSet;

static inline uint32
row_set_count(const RowSet *rows)
{
	return kernels->count_bits(rows->bits, STRETCH_ROWS);
}

#endif
