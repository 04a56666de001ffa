/*
 * spans.h
 *	  A small mark for every row of a file, kept as sorted ranges of equal marks.
 *
 * This is how maps with unrelated zone sizes meet: each speaks in rows.
 */
#ifndef ZONED_SPANS_H
#define ZONED_SPANS_H

#include "format/directory.h"

typedef struct Span
{
	uint64_t end; /* it starts where the one before it ends */
	uint8_t mark;
} Span;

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

/* Marks the rows from the present end up to the given one, if there are any. */
extern void spans_extend(Spans *spans, uint64_t end, uint8_t mark);

/* Gives all rows one mark. */
extern void spans_fill(Spans *spans, uint64_t rows, uint8_t mark);

/* Replaces each row's mark by combine(mark, other's mark).  Both cover the same rows. */
extern void spans_merge(Spans *spans, const Spans *other, uint8_t (*combine)(uint8_t, uint8_t));

/* The span that holds a row. */
extern size_t spans_find(const Spans *spans, uint64_t row);

/* The bitwise OR of the marks of some rows. */
extern uint8_t spans_union(const Spans *spans, Range rows);

/* How many of some rows have one of the given bits. */
extern uint64_t spans_tally(const Spans *spans, Range rows, uint8_t bits);

#endif
