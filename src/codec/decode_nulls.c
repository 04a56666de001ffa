/*
 * decode_nulls.c
 *	  Translates row numbers into positions among a chunk's stored values.
 *
 * A null takes one bit in the chunk's null bitmap and no room among the values.  So the
 * position of a row's value is the number of non-null rows before it, known as its
 * rank.  To avoid counting from the start of a long chunk, the rank of every
 * RANK_ROWS'th row is stored too.  A chunk with no nulls, or with nothing else, has no
 * bitmap.
 */
#include "codec/decoder.h"

/* The size of the stored ranks.  They are the first body, and the bitmap follows them. */
static uint64_t
ranks_size(const Decoder *decoder)
{
	return (decoder->count - 1) / RANK_ROWS * sizeof(uint32_t);
}

void
parse_nulls(Decoder *decoder)
{
	decoder->null_count = parse_number(decoder, 0, decoder->count, "number of nulls");
	if (decoder->null_count > 0 && decoder->null_count < decoder->count)
		claim_body(decoder, ranks_size(decoder) + packed_size(decoder->count, 1));
}

/* Copies the null bits of count rows from start on.  Returns the number of non-nulls before. */
static uint64_t
read_bitmap(Decoder *decoder, uint32_t start, uint32_t count, uint64_t *nulls)
{
	uint32_t block = start / RANK_ROWS;
	uint32_t skip = start % RANK_ROWS;
	uint64_t before = 0;
	uint64_t skipped[RANK_ROWS / 64];
	const char *bits;

	assert(decoder->null_count > 0 && decoder->null_count < decoder->count);

	if (block > 0)
		before = load_u32(body_bytes(decoder, (block - 1) * sizeof(uint32_t), sizeof(uint32_t)));
	bits = body_bytes(decoder, ranks_size(decoder) + block * (RANK_ROWS / 8),
					  packed_size(skip + count, 1));

	/* Copy the bits before counting them, since the stored bitmap is not aligned. */
	memcpy(skipped, bits, BITMAP_WORDS(skip) * sizeof(uint64_t));
	for (size_t i = 0; i < BITMAP_WORDS(count); i++)
		nulls[i] = load_field(bits, skip + 64 * i, 64);
	bitmap_trim(nulls, count);
	return before + skip - kernels->count_bits(skipped, skip);
}

static uint64_t *
bitmap_scratch(ByteBuffer *buffer, uint32_t count)
{
	return buffer_scratch(buffer, BITMAP_WORDS(count) * sizeof(uint64_t));
}

/* A function of its own, so that the compiler knows that the arrays are apart and uses SIMD. */
static void
widen_rows(const uint16_t *restrict rows, uint32_t count, uint32_t first, uint32_t *restrict list)
{
	for (size_t i = 0; i < count; i++)
		list[i] = first + rows[i];
}

/*
 * Returns the positions of the selected rows that are not null.  If any selected row is null,
 * sets *nulls to a bitmap with a bit for each selected row; otherwise leaves it unchanged.
 */
Positions
select_positions(Decoder *decoder, const Selection *selection, const uint64_t **nulls)
{
	uint32_t count = selection->count;
	uint32_t covered = covered_rows(selection);
	Positions positions = {selection->start, count, NULL};
	uint32_t *list = NULL;
	uint64_t *row_nulls;
	uint64_t *covered_nulls;
	uint64_t first;
	uint32_t present;

	if ((uint64_t) selection->start + covered > decoder->count)
		corrupt(decoder->source, "A chunk has fewer rows than are asked of it.");
	if (covered > count)
		positions.list = list = buffer_scratch(&decoder->positions, count * sizeof(uint32_t));

	if (decoder->null_count == 0)
	{
		if (list != NULL)
			widen_rows(selection->rows, count, positions.first, list);
		return positions;
	}

	row_nulls = bitmap_scratch(&decoder->row_nulls, count);
	if (decoder->null_count == decoder->count)
	{
		memset(row_nulls, 0xff, BITMAP_WORDS(count) * sizeof(uint64_t));
		bitmap_trim(row_nulls, count);
		*nulls = row_nulls;
		return (Positions){0};
	}

	covered_nulls = list ? bitmap_scratch(&decoder->covered_nulls, covered) : row_nulls;
	first = read_bitmap(decoder, selection->start, covered, covered_nulls);
	present = covered - kernels->count_bits(covered_nulls, covered);
	if (first + present > decoder->count - decoder->null_count)
		corrupt(decoder->source, "The null bitmap of a chunk disagrees with its header.");

	positions.first = first;
	positions.count =
		list ? kernels->rank_rows(covered_nulls, selection->rows, count, first, row_nulls, list)
			 : present;
	if (positions.count < count)
		*nulls = row_nulls;
	return positions;
}

/*
 * Copies the values in order to the rows that are not null.  A null row gets an empty string at
 * the end of the previous value, so that strings that were contiguous still are.
 */
void
spread_strings(const Bytes *values, const uint64_t *nulls, uint32_t count, Bytes *out)
{
	const char *end = values[0].data;

	for (size_t i = 0; i < count; i++)
	{
		out[i] = bit_test(nulls, i) ? (Bytes){end, 0} : *values++;
		end = out[i].data + out[i].len;
	}
}
