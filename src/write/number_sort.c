/*
 * number_sort.c
 *	  Sorts many 64-bit numbers by their upper bits, within a limit on memory.
 *
 * A locator sorts one number for each row, and tuplesort would take longer over that than the
 * writer does over a whole narrow row.  These numbers have few bits that are out of order, so two
 * or three passes of a radix sort do.  What does not fit in memory is sorted in pieces, and merged.
 */
#include "postgres.h"

#include "compat.h"

#include "lib/binaryheap.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "write/number_sort.h"
#include "write/output.h"

#define DIGIT_BITS 11

/* Longer pieces would sort more slowly, since they would not stay in the processor's cache. */
#define MOST_PIECE_NUMBERS THRESHOLD("sort_piece", 4 << 20)

/* What the merge reads of a piece at a time, at least. */
#define LEAST_READ_NUMBERS THRESHOLD("sort_read", 64)

typedef struct Piece
{
	Range unread; /* numbers in the spool */
	uint64 *window;
	const uint64 *next;
	const uint64 *end;
} Piece;

struct NumberSort
{
	MemoryContext memory;
	int ordered_bits;
	int bits;
	size_t piece_numbers;
	ByteBuffer numbers; /* of the piece that is being gathered */
	ByteBuffer spare;
	Spool spool;
	uint64 spooled;

	binaryheap *pieces; /* NULL until the first number is taken */
	size_t window_numbers;
};

NumberSort *
number_sort_create(int ordered_bits, int bits, Size memory)
{
	MemoryContext own =
		AllocSetContextCreate(CurrentMemoryContext, "zoned numbers", ALLOCSET_DEFAULT_SIZES);
	NumberSort *sort = MemoryContextAlloc(own, sizeof(NumberSort));

	/* Beside the piece we need a spare as long, and both grow by halves. */
	*sort = (NumberSort){own,
						 ordered_bits,
						 bits,
						 Min(memory / (4 * sizeof(uint64)), MOST_PIECE_NUMBERS),
						 BUFFER_IN(own),
						 BUFFER_IN(own),
						 {BUFFER_IN(own)}};
	return sort;
}

static void
sort_piece(NumberSort *sort)
{
	size_t count = buffer_count(&sort->numbers, uint64);

	for (int shift = sort->ordered_bits; shift < sort->bits && count > 1; shift += DIGIT_BITS)
	{
		ByteBuffer unsorted = sort->numbers;
		const uint64 *from = (const uint64 *) unsorted.data;
		uint64 *to = buffer_scratch(&sort->spare, unsorted.len);
		uint32 places[1 << DIGIT_BITS] = {0};

		CHECK_FOR_INTERRUPTS();
		for (size_t i = 0; i < count; i++)
			places[(from[i] >> shift) % lengthof(places)]++;
		for (uint32 digit = 0, end = 0; digit < lengthof(places); digit++)
		{
			end += places[digit];
			places[digit] = end - places[digit];
		}
		for (size_t i = 0; i < count; i++)
			to[places[(from[i] >> shift) % lengthof(places)]++] = from[i];
		sort->numbers = sort->spare;
		sort->numbers.len = unsorted.len;
		sort->spare = unsorted;
	}
}

static void
spool_piece(NumberSort *sort)
{
	sort_piece(sort);
	spool_append(&sort->spool, sort->numbers.data, sort->numbers.len);
	sort->spooled += buffer_count(&sort->numbers, uint64);
	sort->numbers.len = 0;
}

void
number_sort_add(NumberSort *sort, uint64 number)
{
	if (buffer_count(&sort->numbers, uint64) == sort->piece_numbers)
		spool_piece(sort);
	buffer_push(&sort->numbers, uint64, number);
}

/* Returns false at the piece's end. */
static bool
read_window(NumberSort *sort, Piece *piece)
{
	size_t count = Min(piece->unread.end - piece->unread.start, sort->window_numbers);

	if (count == 0)
		return false;
	spool_read(&sort->spool, piece->unread.start * sizeof(uint64), piece->window,
			   count * sizeof(uint64));
	piece->unread.start += count;
	piece->next = piece->window;
	piece->end = piece->window + count;
	return true;
}

/* Backwards, since a binaryheap gives the greatest first. */
static int
compare_pieces(Datum a, Datum b, void *unused)
{
	uint64 first = *((Piece *) DatumGetPointer(a))->next;
	uint64 second = *((Piece *) DatumGetPointer(b))->next;

	return (first < second) - (first > second);
}

/* The last piece stays in memory, and the windows of the others take the place of its spare. */
static void
begin_merge(NumberSort *sort)
{
	MemoryContext caller = MemoryContextSwitchTo(sort->memory);
	uint64 count = sort->spooled / sort->piece_numbers;
	Piece *pieces = palloc0((count + 1) * sizeof(Piece));

	sort_piece(sort);
	buffer_free(&sort->spare);
	sort->window_numbers = Max(sort->piece_numbers / (count + 1), LEAST_READ_NUMBERS);
	sort->pieces = binaryheap_allocate((int) count + 1, compare_pieces, NULL);
	for (uint64 i = 0; i < count; i++)
	{
		pieces[i] = (Piece){{i * sort->piece_numbers, (i + 1) * sort->piece_numbers},
							palloc(sort->window_numbers * sizeof(uint64))};
		(void) read_window(sort, &pieces[i]);
		binaryheap_add(sort->pieces, PointerGetDatum(&pieces[i]));
	}
	if (sort->numbers.len > 0)
	{
		pieces[count].next = (const uint64 *) sort->numbers.data;
		pieces[count].end = pieces[count].next + buffer_count(&sort->numbers, uint64);
		binaryheap_add(sort->pieces, PointerGetDatum(&pieces[count]));
	}
	MemoryContextSwitchTo(caller);
}

size_t
number_sort_take(NumberSort *sort, uint64 *numbers, size_t most)
{
	size_t count = 0;

	CHECK_FOR_INTERRUPTS();
	if (sort->pieces == NULL)
		begin_merge(sort);
	while (count < most && !binaryheap_empty(sort->pieces))
	{
		Piece *piece = (Piece *) DatumGetPointer(binaryheap_first(sort->pieces));

		numbers[count++] = *piece->next++;
		if (piece->next < piece->end || read_window(sort, piece))
			binaryheap_replace_first(sort->pieces, PointerGetDatum(piece));
		else
			(void) binaryheap_remove_first(sort->pieces);
	}
	return count;
}

void
number_sort_end(NumberSort *sort)
{
	spool_discard(&sort->spool);
	MemoryContextDelete(sort->memory);
}
