/*
 * spans.c
 *	  A one-byte mark for every row of a file, stored as ranges of rows.
 *
 * A file can have several maps with unrelated zone sizes, so what they say cannot be
 * combined zone by zone.  Instead each map's result is expressed as marks on ranges of
 * rows, and those lists are merged.
 *
 * Neighbouring rows with the same mark share one span.  Memory and time therefore
 * depend on how often the mark changes, not on the number of rows, but finding one
 * row's mark takes a binary search.
 */
#include <assert.h>

#include "format/spans.h"

void
spans_extend(Spans *spans, uint64_t end, uint8_t mark)
{
	Span *last = spans->len > 0 ? (Span *) (spans->data + spans->len) - 1 : NULL;

	if (end <= (last ? last->end : 0))
		return;
	if (last != NULL && last->mark == mark)
		last->end = end;
	else
		buffer_push(spans, Span, ((Span){end, mark}));
}

void
spans_fill(Spans *spans, uint64_t rows, uint8_t mark)
{
	spans->len = 0;
	spans_extend(spans, rows, mark);
}

void
spans_merge(Spans *spans, const Spans *other, uint8_t (*combine)(uint8_t, uint8_t))
{
	Spans merged = BUFFER_IN(spans->arena);
	size_t i = 0;
	size_t j = 0;

	buffer_grow(&merged, spans->len + other->len);
	while (i < spans_count(spans) && j < spans_count(other))
	{
		Span a = spans_at(spans, i);
		Span b = spans_at(other, j);

		spans_extend(&merged, min_u64(a.end, b.end), combine(a.mark, b.mark));
		i += a.end <= b.end;
		j += b.end <= a.end;
	}

	/* Both lists end at the same row. */
	assert(i == spans_count(spans) && j == spans_count(other));
	buffer_free(spans);
	*spans = merged;
}

size_t
spans_find(const Spans *spans, uint64_t row)
{
	size_t low = 0;
	size_t high = spans_count(spans);

	while (low < high)
	{
		size_t middle = low + (high - low) / 2;

		if (spans_at(spans, middle).end > row)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

uint8_t
spans_union(const Spans *spans, Range rows)
{
	uint8_t marks = 0;

	for (size_t i = spans_find(spans, rows.start);
		 i < spans_count(spans) && spans_rows(spans, i).start < rows.end; i++)
		marks |= spans_at(spans, i).mark;
	return marks;
}

uint64_t
spans_count_rows(const Spans *spans, Range rows, uint8_t bits)
{
	uint64_t tally = 0;

	for (size_t i = spans_find(spans, rows.start); i < spans_count(spans); i++)
	{
		Range span = spans_rows(spans, i);

		if (span.start >= rows.end)
			break;
		if (spans_at(spans, i).mark & bits)
			tally += min_u64(span.end, rows.end) - max_u64(span.start, rows.start);
	}
	return tally;
}
