/*
 * find_entries.c
 *	  Finds the rows that have some dictionary entries, without reading all the codes.
 *
 * The writer numbers entries as they appear.  So where an id comes a few times and then never
 * again, the codes rise steadily through the chunk, and are stored as distances from a line.  A
 * code can then lie only at the positions where the line passes close below it.
 */
#include "codec/decoder.h"

/* With more, there is little left to skip. */
#define MOST_ENTRIES 16
#define MOST_WIDTH 10

/* The positions that are read must be at most one in so many. */
#define LEAST_SAVING 4

typedef struct Stretch
{
	uint32_t code;
	uint32_t first;
	uint32_t end;
} Stretch;

/* The limits also keep the arithmetic from wrapping, whatever a damaged header says. */
static bool
codes_follow_line(const Decoder *decoder)
{
	const Stream *codes = decoder->codes;

	return codes != NULL && decoder->null_count == 0 && codes->kind == STREAM_LINE &&
		   codes->frame.step == 1 && codes->frame.slope <= 1 && codes->frame.width <= MOST_WIDTH &&
		   (int64_t) codes->frame.base == (int32_t) codes->frame.base;
}

/* The first of some positions at which the line has reached a height, or their end. */
static uint32_t
first_at_height(const Frame *frame, uint32_t first, uint32_t end, int64_t height)
{
	while (first < end)
	{
		uint32_t middle = first + (end - first) / 2;

		if ((int64_t) (frame->base + frame_trend(frame, middle)) < height)
			first = middle + 1;
		else
			end = middle;
	}
	return first;
}

static Stretch
stretch_for(const Frame *frame, const Selection *selection, uint32_t code)
{
	uint32_t end = selection->start + selection->count;
	uint32_t first =
		first_at_height(frame, selection->start, end, (int64_t) code + 1 - (1 << frame->width));

	return (Stretch){code, first, first_at_height(frame, first, end, (int64_t) code + 1)};
}

/* Returns how many there are, or -1 if they would not pay. */
static int
list_stretches(const Decoder *decoder, const Selection *selection, const uint64_t *entries,
			   Stretch *stretches)
{
	uint32_t positions = 0;
	int count = 0;

	for (size_t i = 0; i < BITMAP_WORDS(decoder->dictionary_size); i++)
		for (uint64_t word = entries[i]; word != 0; word &= word - 1, count++)
		{
			if (count == MOST_ENTRIES)
				return -1;
			stretches[count] =
				stretch_for(&decoder->codes->frame, selection, i * 64 + __builtin_ctzll(word));
			positions += stretches[count].end - stretches[count].first;
		}
	return positions <= selection->count / LEAST_SAVING ? count : -1;
}

bool
decoder_find_entries(Decoder *decoder, const Selection *selection, const uint64_t *entries,
					 uint64_t *bits)
{
	Stretch stretches[MOST_ENTRIES];
	int count = selection->rows == NULL && codes_follow_line(decoder)
					? list_stretches(decoder, selection, entries, stretches)
					: -1;

	if (count < 0)
		return false;
	memset(bits, 0, BITMAP_WORDS(selection->count) * sizeof(uint64_t));
	for (const Stretch *stretch = stretches; stretch < stretches + count; stretch++)
	{
		Positions positions = {stretch->first, stretch->end - stretch->first};
		uint32_t *codes =
			aligned_scratch(&decoder->present_codes, positions.count * sizeof(*codes));

		if (positions.count > 0)
			read_codes(decoder, positions, codes);
		for (uint32_t i = 0; i < positions.count; i++)
			if (codes[i] == stretch->code)
				bit_set(bits, stretch->first + i - selection->start);
	}
	return true;
}
