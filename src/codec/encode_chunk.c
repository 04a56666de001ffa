/*
 * encode_chunk.c
 *	  Encodes a chunk: removes its nulls, and stores the rest flat or with a dictionary.
 *
 * This is the top level of the encoder.  Nulls go into a bitmap.  The other values are
 * stored either directly (flat), or as a dictionary of the distinct values and a code
 * for each value. encode_ints.c, encode_floats.c and encode_strings.c then choose how
 * to store each sequence.
 *
 * The only way to learn whether a dictionary pays is to build it, which is wasted work
 * if most values are distinct.  So an attempt stops as soon as it looks hopeless, and
 * stops sooner in a column where the last one failed.
 */
#include "codec/encoder.h"
#include "format/limits.h"

/* The fewest values added to a dictionary between checks of whether to give up. */
#define PROBE_VALUES THRESHOLD("probe_values", 256)

/* While dictionaries keep failing, one chunk in so many gets a full try, the rest a quick one. */
#define CHUNKS_PER_FULL_TRY THRESHOLD("chunks_per_full_try", 16)

/* A dictionary this small speeds up filters and grouping enough to be worth a few more bytes. */
#define SMALL_DICTIONARY THRESHOLD("small_dictionary", 256)

/* About the best ratio that symbols achieve; used to estimate what duplicates would cost flat. */
#define TEXT_RATIO 4

Encoder *
encoder_create(Arena *arena)
{
	Encoder *encoder = host_alloc(arena, sizeof(Encoder));
	ByteBuffer empty = BUFFER_IN(arena);

	*encoder = (Encoder){.arena = arena,
						 .flat = {empty, empty},
						 .coded = {empty, empty},
						 .present = empty,
						 .interner = interner_create(arena),
						 .codes = empty,
						 .wide_codes = empty,
						 .row_codes = empty,
						 .entries = empty,
						 .default_memo = encoder_memo_create(arena),
						 .repeats = {empty, empty},
						 .outliers = {empty, empty},
						 .inliers = empty,
						 .patches = {empty, empty},
						 .digits = empty,
						 .decoded = empty,
						 .lengths = empty,
						 .code_lengths = empty,
						 .offsets = empty,
						 .compressed = empty};
	return encoder;
}

EncoderMemo *
encoder_memo_create(Arena *arena)
{
	EncoderMemo *memo = host_alloc(arena, sizeof(EncoderMemo));

	*memo = (EncoderMemo){.values.arena = arena, .entries.arena = arena};
	return memo;
}

static Vector
drop_nulls(Encoder *encoder, const Vector *values, uint32_t null_count)
{
	Vector present = *values;
	void *out;

	present.nulls = NULL;
	present.count -= null_count;
	if (null_count == 0)
		return present;

	/*
	 * To avoid a branch, a null is copied too and then overwritten by the next value.  Trailing
	 * nulls land in the buffer's slack.
	 */
	out = buffer_scratch(&encoder->present, present.count * sizeof(Bytes));
	if (values->lane == LANE_BYTES)
	{
		for (size_t i = 0, n = 0; i < values->count; n += !bit_test(values->nulls, i++))
			((Bytes *) out)[n] = values->bytes[i];
		present.bytes = out;
	}
	else
	{
		for (size_t i = 0, n = 0; i < values->count; n += !bit_test(values->nulls, i++))
			((int64_t *) out)[n] = values->ints[i];
		present.ints = out;
	}
	return present;
}

static uint64_t
text_size(const Vector *values)
{
	uint64_t size = 0;

	for (size_t i = 0; i < values->count; i++)
		size += values->bytes[i].len;
	return size;
}

/*
 * Should we give up on a dictionary, given the number of distinct values among the first "seen"
 * of count?  A dictionary needs at most half of the values to be distinct.  A quick try demands
 * that of the values seen so far.
 */
static bool
too_distinct(uint32_t distinct, uint32_t seen, uint32_t count, bool quick)
{
	if (distinct > max_u64(count / 2, 1))
		return true;
	if (quick)
		return distinct > seen / 2 + 1;

	/*
	 * Values drawn at random from count / 2 distinct ones would have about one duplicate in
	 * nine among the first eighth.  Give up if there are fewer than one in sixteen.
	 */
	return seen >= count / 8 && seen >= 2 * PROBE_VALUES && distinct > seen - seen / 16;
}

/* Fills the encoder's dictionary and codes.  Returns false if too many values are distinct. */
static bool
build_dictionary(Encoder *encoder, const Vector *values, bool quick)
{
	Interner *interner = encoder->interner;
	uint32_t *codes = buffer_scratch(&encoder->codes, values->count * sizeof(uint32_t));
	Vector *dictionary = &encoder->dictionary;

	interner_reset(interner);
	for (uint32_t seen = 0; seen < values->count;)
	{
		uint32_t n = min_u64(values->count - seen, max_u64(PROBE_VALUES, seen / 2));

		host_check_interrupts();
		if (values->lane == LANE_BYTES)
			for (size_t i = seen; i < seen + n; i++)
				codes[i] = intern_bytes(interner, values->bytes[i]);
		else
			intern_ints(interner, values->ints + seen, n, codes + seen);
		seen += n;
		if (too_distinct(interner_count(interner), seen, values->count, quick))
			return false;
	}

	*dictionary =
		(Vector){.count = interner_count(interner), .lane = values->lane, .scale = values->scale};
	if (values->lane == LANE_BYTES)
	{
		Bytes *entries = buffer_scratch(&encoder->entries, dictionary->count * sizeof(Bytes));

		for (uint32_t i = 0; i < dictionary->count; i++)
			entries[i] = interner_bytes(interner, i);
		dictionary->bytes = entries;
		dictionary->contiguous = true;
	}
	else
		dictionary->ints = interner_ints(interner);
	return true;
}

/* Empties a draft, and writes the values to it: those of the rows, or a dictionary's entries. */
static void
start_draft(Encoder *encoder, StringsMemo *memo, Draft *draft, uint32_t dictionary_size,
			const Vector *values)
{
	buffer_scratch(&draft->head, 0);
	buffer_scratch(&draft->body, 0);
	buffer_put_varint(&draft->head, dictionary_size);
	if (values->lane == LANE_BYTES)
		put_strings(encoder, memo, draft, values->bytes, values->count);
	else if (values->lane == LANE_FLOAT)
		put_floats(encoder, draft, values->ints, values->count);
	else
		put_ints(encoder, draft, values->ints, values->count);
}

static const Draft *
draft_flat(Encoder *encoder, EncoderMemo *memo, const Vector *values)
{
	start_draft(encoder, &memo->values, &encoder->flat, 0, values);
	return &encoder->flat;
}

static const Draft *
draft_coded(Encoder *encoder, EncoderMemo *memo, uint32_t count)
{
	const Vector *dictionary = &encoder->dictionary;

	start_draft(encoder, &memo->entries, &encoder->coded, dictionary->count, dictionary);
	if (dictionary->count > 1)
	{
		const uint32_t *codes = (const uint32_t *) encoder->codes.data;
		int64_t *wide = buffer_scratch(&encoder->wide_codes, count * sizeof(int64_t));

		for (size_t i = 0; i < count; i++)
			wide[i] = codes[i];
		put_ints(encoder, &encoder->coded, wide, count);
	}
	return &encoder->coded;
}

/* Once a dictionary is built, returns the better of the drafts with and without it. */
static const Draft *
draft_best(Encoder *encoder, EncoderMemo *memo, const Vector *values)
{
	uint32_t entries = encoder->dictionary.count;
	bool small = entries <= SMALL_DICTIONARY && entries <= values->count / 4;
	const Draft *coded = draft_coded(encoder, memo, values->count);
	size_t flat_size;

	if (entries == 1)
		return coded;

	/* Encoding strings twice is slow, so skip the flat draft if the dictionary clearly wins. */
	if (values->lane == LANE_BYTES)
	{
		uint64_t repeated = text_size(values) - text_size(&encoder->dictionary);

		if (small ||
			repeated / TEXT_RATIO > packed_size(values->count, 32 - __builtin_clz(entries)))
			return coded;
	}

	/*
	 * A small dictionary may cost a little more than flat values.  A large one makes fetching a
	 * row slower, so it must save an eighth.
	 */
	flat_size = draft_size(draft_flat(encoder, memo, values));
	if (draft_size(coded) <=
		(small ? flat_size + flat_size / 8 + 4 * entries + 16 : flat_size - flat_size / 8))
		return coded;
	return &encoder->flat;
}

/* Writes the running counts of non-null values (see RANK_ROWS), and then the bitmap. */
static void
put_null_bitmap(ByteBuffer *out, const Vector *values)
{
	uint32_t present = 0;

	for (uint32_t row = 0; row + RANK_ROWS < values->count; row += RANK_ROWS)
	{
		present += RANK_ROWS - kernels->count_bits(values->nulls + row / 64, RANK_ROWS);
		buffer_append(out, &present, sizeof(present));
	}
	buffer_append(out, values->nulls, packed_size(values->count, 1));
}

static const Vector *
coded_result(Encoder *encoder, const Vector *values, uint32_t null_count)
{
	const uint32_t *codes = (const uint32_t *) encoder->codes.data;

	if (null_count > 0)
	{
		uint32_t *row_codes = buffer_scratch(&encoder->row_codes, values->count * sizeof(uint32_t));

		kernels->spread_codes(codes, values->nulls, values->count, row_codes);
		codes = row_codes;
	}
	encoder->result = (Vector){.count = values->count,
							   .lane = values->lane,
							   .scale = values->scale,
							   .nulls = values->nulls,
							   .codes = codes,
							   .dictionary = &encoder->dictionary};
	return &encoder->result;
}

const Vector *
encode_chunk(Encoder *encoder, EncoderMemo *memo, const Vector *values, ByteBuffer *out)
{
	uint32_t null_count = values->nulls ? kernels->count_bits(values->nulls, values->count) : 0;
	Vector present;
	const Draft *draft;
	bool coded;

	assert(values->count >= 1 && values->count <= MAX_CHUNK_ROWS);
	assert(values->codes == NULL);
	assert(values->lane != LANE_BYTES || values->contiguous);
	buffer_push(out, uint8_t, values->lane);
	if (values->lane == LANE_DECIMAL)
		buffer_push(out, uint8_t, values->scale);
	buffer_put_varint(out, null_count);
	if (null_count == values->count)
		return values;

	if (memo == NULL)
	{
		memo = encoder->default_memo;
		memo->dictionary_failures = 0;
		memo->values.chunks_left = 0;
		memo->entries.chunks_left = 0;
	}
	present = drop_nulls(encoder, values, null_count);
	coded =
		(values->lane != LANE_BYTES || text_size(&present) <= HUGE_TEXT_BYTES) &&
		build_dictionary(encoder, &present, memo->dictionary_failures % CHUNKS_PER_FULL_TRY != 0);
	draft = coded ? draft_best(encoder, memo, &present) : draft_flat(encoder, memo, &present);
	memo->dictionary_failures = draft == &encoder->coded ? 0 : memo->dictionary_failures + 1;

	buffer_append(out, draft->head.data, draft->head.len);
	if (null_count > 0)
		put_null_bitmap(out, values);
	buffer_append(out, draft->body.data, draft->body.len);
	return coded ? coded_result(encoder, values, null_count) : values;
}
