/*
 * decode_gaps.c
 *	  Takes the unwanted rows out of a vector that the decoder has just made.
 *
 * Consecutive rows are decoded several times as fast as listed ones.  So if most rows of a range
 * are selected, as after a DELETE here and there, we decode the whole range.  The selected rows are
 * then moved down over the gaps.
 */
#include "codec/decoder.h"

/* The most rows that we decode in vain for each 16 that are wanted.  A string costs far more. */
#define MOST_UNWANTED_NUMBERS 32
#define MOST_UNWANTED_STRINGS 1

bool
has_few_gaps(const Selection *selection, bool of_strings)
{
	return selection->bits != NULL &&
		   (covered_rows(selection) - selection->count) * 16 <=
			   selection->count * (of_strings ? MOST_UNWANTED_STRINGS : MOST_UNWANTED_NUMBERS);
}

/* Returns NULL if none is left. */
static const uint64_t *
keep_nulls(Decoder *decoder, const Selection *selection, const Vector *vector)
{
	size_t words = BITMAP_WORDS(vector->count);
	uint64_t *nulls = buffer_scratch(&decoder->covered_nulls, (words + 1) * sizeof(uint64_t));
	uint64_t any = 0;
	size_t at = 0;

	nulls[0] = 0;
	for (size_t i = 0; i < words; i++)
	{
		uint64_t kept = kernels->keep_in_word(vector->nulls[i], selection->bits[i]);

		nulls[at / 64] |= kept << (at % 64);
		nulls[at / 64 + 1] = kept >> 1 >> (63 - at % 64);
		at += __builtin_popcountll(selection->bits[i]);
		any |= kept;
	}
	return any != 0 ? nulls : NULL;
}

/* Moves the text of strings that are in order, so that they lie back to back again. */
static void
close_up_text(Bytes *strings, uint32_t count)
{
	char *to = (char *) strings[0].data;

	for (size_t i = 0; i < count;)
	{
		const char *from = strings[i].data;
		size_t len = 0;

		for (; i < count && strings[i].data == from + len; len += strings[i++].len)
			strings[i].data = to + len;
		memmove(to, from, len);
		to += len;
	}
}

static void
keep_strings(Decoder *decoder, const Selection *selection, Vector *vector)
{
	Bytes *strings = (Bytes *) vector->bytes;

	/* We may move only text that we have decompressed.  Plain strings lie in the segment. */
	vector->contiguous = vector->contiguous && strings[0].data == decoder->row_text.data;
	for (size_t i = 0; i < selection->count; i++)
		strings[i] = strings[selection->rows[i]];
	if (vector->contiguous)
		close_up_text(strings, selection->count);
}

void
close_gaps(Decoder *decoder, const Selection *selection, Vector *vector)
{
	if (vector->codes != NULL)
		kernels->keep_codes((uint32_t *) vector->codes, selection->bits, vector->count);
	else if (vector->ints != NULL)
		kernels->keep((int64_t *) vector->ints, selection->bits, vector->count);
	else
		keep_strings(decoder, selection, vector);

	if (vector->nulls != NULL)
		vector->nulls = keep_nulls(decoder, selection, vector);
	vector->count = selection->count;
	vector->uses_every_entry = false;
}
