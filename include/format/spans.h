/*
 * spans.h
 *	  A one-byte mark for every row of a file, stored as ranges of rows.
 *
 * A span is a range of consecutive rows with the same mark.  What a mark means is up to
 * the caller: pruning uses it for flags such as "the condition can be true here".
 */
#ifndef ZONED_SPANS_H
#define ZONED_SPANS_H

#include "format/directory.h"

typedef struct Span
{
	uint64_t end; /* it starts where the one before it ends */
	uint8_t mark;
} Span;

/* An array of Span in row order, from row 0 with no gaps.  Neighbours have different marks. */
typedef ByteBuffer Spans;

#define spans_count(spans) buffer_count(spans, Span)

static inline Span
spans_at(const Spans *spans, size_t i)
{
	return ((const Span *) spans->data)[i];
}

static inline Range
spans_rows(const Spans *spans, size_t i)
{
	return (Range){i > 0 ? spans_at(spans, i - 1).end : 0, spans_at(spans, i).end};
}

/* Marks the rows from the end of the last span up to end.  Does nothing if there are none. */
extern void spans_extend(Spans *spans, uint64_t end, uint8_t mark);

/* Replaces the contents by one span of so many rows. */
extern void spans_fill(Spans *spans, uint64_t rows, uint8_t mark);

/* Replaces each row's mark by combine(mark, other's mark).  Both cover the same rows. */
extern void spans_merge(Spans *spans, const Spans *other, uint8_t (*combine)(uint8_t, uint8_t));

/* The index of the span that holds a row, or the number of spans if none does. */
extern size_t spans_find(const Spans *spans, uint64_t row);

/* The bitwise OR of the marks of some rows. */
extern uint8_t spans_union(const Spans *spans, Range rows);

/* Counts the rows in a range whose mark has any of the given bits. */
extern uint64_t spans_count_rows(const Spans *spans, Range rows, uint8_t bits);

#endif
