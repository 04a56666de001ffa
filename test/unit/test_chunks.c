/*
 * test_chunks.c
 *	  Every encoding is chosen where it should be, and gives back what it was given.
 */
#include "format/limits.h"
#include "format/page_cache.h"
#include "unit.h"

/* Takes about one row in so many from a random span. */
static Selection
random_selection(uint32_t count, uint32_t one_in, uint16_t *rows)
{
	Selection selection = {random_below(2) ? random_below(count) : 0, 0, rows};
	uint32_t span = min_u64(count - selection.start, BATCH_ROWS);

	if (random_below(2))
		span = 1 + random_below(span);
	if (one_in == 0)
		return (Selection){selection.start, span, NULL};
	for (uint32_t row = random_below(min_u64(one_in, span)); row < span;
		 row += 1 + random_below(2 * one_in - 1))
		rows[selection.count++] = row;
	return selection;
}

/* Takes some rows out of a range, in ones or together. */
static Selection
with_gaps(Selection range, uint16_t *rows, uint64_t *bits)
{
	Selection selection = {range.start, 0, rows, memset(bits, 0, BATCH_ROWS / 8)};
	uint32_t spacing = random_below(2) ? 200 : 4;

	for (uint32_t row = random_below(min_u64(range.count, 3)); row < range.count; row++)
	{
		rows[selection.count++] = row;
		bit_set(bits, row);
		if (random_below(spacing) == 0)
			row += 1 + random_below(2) * random_below(9);
	}
	return selection;
}

static bool
reads_back(Stored *stored, const Vector *values, const Selection *selection, bool coded)
{
	const Vector *result = decoder_read(stored->decoder, selection, coded);
	bool has_dictionary = decoder_dictionary_size(stored->decoder) > 0;

	if (values->lane == LANE_BYTES && !has_dictionary && !selection->rows && !result->contiguous)
		return false;
	return (result->codes != NULL) == (coded && has_dictionary) &&
		   same_values(result, values, selection);
}

static bool
round_trips(Stored *stored, const Vector *values)
{
	static const uint32_t spacings[] = {0, 0, 0, 0, 1, 2, 5, 20, 150, 1000, 8192};
	uint32_t nulls = values->nulls ? kernels->count_bits(values->nulls, values->count) : 0;
	bool same = decoder_null_count(stored->decoder) == nulls &&
				decoder_lane(stored->decoder) == values->lane;

	for (uint32_t start = 0; start < values->count; start += BATCH_ROWS)
	{
		Selection batch = {start, min_u64(values->count - start, BATCH_ROWS), NULL};

		same &=
			reads_back(stored, values, &batch, false) && reads_back(stored, values, &batch, true);
	}
	for (size_t i = 0; i < 2 * lengthof(spacings); i++)
	{
		uint16_t rows[BATCH_ROWS];
		uint64_t bits[BATCH_WORDS];
		Selection selection = random_selection(values->count, spacings[i / 2], rows);

		if (i < 4)
			selection = with_gaps(selection, rows, bits);
		if (random_below(4) > 0)
			reopen(stored);
		same &= reads_back(stored, values, &selection, i % 2);
	}
	return same;
}

static void
test_sample(const Sample *sample)
{
	static const uint32_t counts[] = {1, 2, 7, 64, 65, 1000, BATCH_ROWS, 2 * BATCH_ROWS + 77};
	static const int null_percents[] = {0, 3, 90, 100};
	Encoder *encoder = encoder_create(arena);
	Vector values = sample_vector(sample, BATCH_ROWS, 0);
	Stored *stored = store(encoder, NULL, &values);
	double bits = 8.0 * stored->chunk.len / BATCH_ROWS;
	bool same = true;

	ok(strcmp(encoding_of(stored), sample->encoding) == 0 && bits <= sample->max_bits,
	   "%s is stored as %s in %.2f bits a row", sample->name, encoding_of(stored), bits);

	for (KernelSet set = KERNELS_PORTABLE; set <= KERNELS_AVX512; set++)
	{
		Stored *again;

		kernels_choose(set);
		again = store(encoder, NULL, &values);
		same &= bytes_equal((Bytes){again->chunk.data, again->chunk.len},
							(Bytes){stored->chunk.data, stored->chunk.len}) &&
				round_trips(again, &values);
	}
	ok(same, "%s is written and read alike by all kernels", sample->name);

	same = true;
	for (size_t i = 0; i < lengthof(counts); i++)
		for (size_t j = 0; j < lengthof(null_percents); j++)
		{
			kernels_choose(random_below(3));
			values = sample_vector(sample, counts[i], null_percents[j]);
			same &= round_trips(store(encoder, NULL, &values), &values);
		}
	ok(same, "%s round-trips at any length, with and without nulls", sample->name);
}

/* Only slices of cached pages are copied, so a decoder must ask for every byte that it uses. */
static void
test_cached(Encoder *encoder, const Sample *sample)
{
	Vector values = sample_vector(sample, BATCH_ROWS, 3 * (int) random_below(2));
	Stored *stored = store(encoder, NULL, &values);

	stored->file.source.pages = page_cache_create(arena, 4 * stored->chunk.len + (64 << 10));
	stored->file.source.serial = 1;
	stored->file.source.cacheable_pages = UINT64_MAX;
	reopen(stored);
	(void) segment_bytes(&stored->segment, 0, stored->chunk.len);
	reopen(stored);
	ok(round_trips(stored, &values) && stored->file.reads == 0, "%s is read from the page cache",
	   sample->name);
}

static bool
finds_entries(Stored *stored, uint32_t wanted, int *searches)
{
	uint32_t size = decoder_dictionary_size(stored->decoder);
	uint64_t entries[BATCH_WORDS] = {0};
	uint64_t found[BATCH_WORDS];
	uint64_t expected[BATCH_WORDS] = {0};
	Selection selection = random_selection(stored->count, 0, NULL);
	const uint32_t *codes;

	for (uint32_t i = 0; i < wanted; i++)
		bit_set(entries, random_below(4) > 0 ? random_below(size) : random_below(2) * (size - 1));
	reopen(stored);
	if (!decoder_find_entries(stored->decoder, &selection, entries, found))
		return true;
	++*searches;
	codes = decoder_read(stored->decoder, &selection, true)->codes;
	for (uint32_t row = 0; row < selection.count; row++)
		if (bit_test(entries, codes[row]))
			bit_set(expected, row);
	return memcmp(found, expected, BITMAP_WORDS(selection.count) * sizeof(uint64_t)) == 0;
}

static void
test_finding_entries(Encoder *encoder)
{
	int64_t *ids = new_array(int64_t, BATCH_ROWS);
	int64_t *ints = new_array(int64_t, BATCH_ROWS);
	Vector values = {.count = BATCH_ROWS, .ints = ints};
	int searches = 0;
	bool same = true;

	for (size_t i = 0; i < BATCH_ROWS; i++)
		ids[i] = (int64_t) random_u64();
	for (int repeats = 3; repeats < 12; repeats++)
	{
		Stored *stored;

		for (size_t i = 0; i < BATCH_ROWS; i++)
			ints[i] = ids[i / repeats + random_below(8 + repeats * repeats)];
		stored = store(encoder, NULL, &values);
		for (int i = 0; i < 200; i++)
			same &= finds_entries(stored, 1 + random_below(1 + i % 20), &searches);
	}
	ok(same && searches > 300, "%d searches for ids that come and go find the right rows",
	   searches);
}

static void
test_widths(Encoder *encoder)
{
	int64_t *ints = new_array(int64_t, 1001);
	Vector values = {.count = 1001, .ints = ints};
	bool same = true;

	for (int width = 1; width <= 64; width++)
	{
		int64_t base = random_u64();

		for (size_t i = 0; i < values.count; i++)
			ints[i] = base + (random_u64() >> (64 - width));
		same &= round_trips(store(encoder, NULL, &values), &values);
	}
	ok(same, "integers of every width round-trip");
}

/* Splices of the samples reach combinations that none does alone. */
static void
test_mixtures(Encoder *encoder)
{
	int64_t *ints = new_array(int64_t, 3000);
	size_t kinds = 0;
	bool same = true;

	while (samples[kinds].number != NULL)
		kinds++;
	for (int round = 0; round < 400; round++)
	{
		const Sample *pair[] = {&samples[random_below(kinds)], &samples[random_below(kinds)]};
		Vector values = {.count = 1 + random_below(3000), .lane = pair[0]->lane, .ints = ints};
		uint32_t one_in = 2 << random_below(10);
		uint32_t repeats = 1 << random_below(5);

		for (uint32_t row = 0; row < values.count; row++)
			ints[row] = random_below(repeats) > 0 && row > 0
							? ints[row - 1]
							: pair[random_below(one_in) == 0]->number(row);
		same &= round_trips(store(encoder, NULL, &values), &values);
	}
	ok(same, "mixtures of numbers round-trip");
}

static void
test_memo(Encoder *encoder)
{
	static const char *const phases[] = {"log_lines", "documents", "noise", "few_strings"};
	EncoderMemo *memo = encoder_memo_create(arena);

	for (size_t i = 0; i < lengthof(phases); i++)
	{
		const Sample *sample = sample_named(phases[i]);
		Stored *stored = NULL;
		bool same = true;

		for (int chunk = 0; chunk < 5; chunk++)
		{
			Vector values = sample_vector(sample, BATCH_ROWS, 0);

			stored = store(encoder, memo, &values);
			same &= round_trips(stored, &values);
		}
		ok(same && strcmp(encoding_of(stored), sample->encoding) == 0 &&
			   8.0 * stored->chunk.len / BATCH_ROWS <= sample->max_bits,
		   "a column that turns to %s soon gets %s", sample->name, encoding_of(stored));
	}
}

static void
test_extremes(Encoder *encoder)
{
	size_t size = 40 << 20;
	char *text = new_array(char, size);
	Bytes bytes[] = {{text, 0}, {text, size - 3}, {text + size - 3, 3}};
	Vector values = {.count = 3, .lane = LANE_BYTES, .bytes = bytes, .contiguous = true};
	Stored *stored;

	for (size_t i = 0; i < size; i++)
		text[i] = i / 1000;
	stored = store(encoder, NULL, &values);
	ok(strcmp(encoding_of(stored), "zstd") == 0 && round_trips(stored, &values),
	   "a value of 40 MB round-trips");

	values = sample_vector(sample_named("late_times"), MAX_CHUNK_ROWS, 50);
	stored = store(encoder, NULL, &values);
	ok(strcmp(encoding_of(stored), "nulls+line") == 0 && round_trips(stored, &values),
	   "the longest chunk of integers round-trips");

	values = sample_vector(sample_named("log_lines"), MAX_CHUNK_ROWS, 50);
	stored = store(encoder, NULL, &values);
	ok(strcmp(encoding_of(stored), "nulls+symbols") == 0 && round_trips(stored, &values),
	   "the longest chunk of strings round-trips");

	/* The same text as a few long values, which are expanded one by one. */
	size = values.bytes[values.count - 1].data - values.bytes[0].data;
	for (size_t i = 0; i < 3; i++)
		bytes[i] = (Bytes){values.bytes[0].data + i * (size / 3), size / 3};
	values = (Vector){.count = 3, .lane = LANE_BYTES, .bytes = bytes, .contiguous = true};
	stored = store(encoder, NULL, &values);
	ok(strcmp(encoding_of(stored), "symbols") == 0 && round_trips(stored, &values),
	   "long values round-trip as symbols");
}

void
test_chunks(void)
{
	Arena *outer = arena;
	Encoder *encoder = encoder_create(arena);

	for (const Sample *sample = samples; sample->name != NULL; sample++)
	{
		arena = arena_create();
		test_sample(sample);
		test_cached(encoder_create(arena), sample);
		arena_destroy(arena);
	}
	arena = outer;
	kernels_choose(KERNELS_AVX512);
	test_finding_entries(encoder);
	test_widths(encoder);
	test_mixtures(encoder);
	test_memo(encoder);
	test_extremes(encoder);
}
