/*
 * test_kernels.c
 *	  Each set of kernels agrees with the portable one, and with the plain definitions.
 */
#include "codec/encodings.h"
#include "unit.h"

#define ROUNDS 400

static const Kernels *portable;

/* The inputs of a round, with junk in their slack. */
static uint32_t count;
static int64_t values[BATCH_ROWS + BUFFER_SLACK];
static uint64_t bitmap[BATCH_WORDS + BUFFER_SLACK];

/* Outputs of the set under test and of the portable one. */
static int64_t got[BATCH_ROWS + BUFFER_SLACK];
static int64_t want[BATCH_ROWS + BUFFER_SLACK];

static void
new_round(int round)
{
	int shift = random_below(64);
	int density = random_below(4);

	count = round < 200 ? round + 1 : round == 200 ? BATCH_ROWS : 1 + random_below(BATCH_ROWS);
	for (size_t i = 0; i < count + BUFFER_SLACK; i++)
		values[i] =
			random_below(50) == 0 ? INT64_MAX + random_below(2) : (int64_t) random_u64() >> shift;
	for (size_t i = 0; i < lengthof(bitmap); i++)
	{
		bitmap[i] = density == 0 ? UINT64_MAX : random_u64();
		for (int j = 1; j < density; j++)
			bitmap[i] &= random_u64();
	}
	memset(got, 0xa5, sizeof(got));
	memset(want, 0, sizeof(want));
}

static bool
same(size_t size)
{
	return memcmp(got, want, size) == 0;
}

/* Nothing may be written past a bitmap. */
static bool
same_bitmap(void)
{
	return same(BITMAP_WORDS(count) * 8) && got[BITMAP_WORDS(count)] == got[BATCH_ROWS];
}

static bool
check_match_range(void)
{
	int64_t a = values[random_below(count)];
	int64_t b = values[random_below(count)];
	int64_t low = a < b ? a : b;
	int64_t high = a < b ? b : a;

	kernels->match_range(values, count, low, high, (uint64_t *) got);
	for (size_t i = 0; i < count; i++)
		if (values[i] >= low && values[i] <= high)
			bit_set((uint64_t *) want, i);
	return same_bitmap();
}

static bool
check_match_any(void)
{
	uint32_t nkeys = random_below(10);
	const int64_t *keys = values + random_below(count);

	kernels->match_any(values, count, keys, nkeys, (uint64_t *) got);
	for (size_t i = 0; i < count; i++)
		for (size_t k = 0; k < nkeys; k++)
			if (values[i] == keys[k])
				bit_set((uint64_t *) want, i);
	return same_bitmap();
}

static bool
check_match_codes(void)
{
	uint32_t entries = (1 << random_below(13)) + random_below(2);
	uint32_t *codes = (uint32_t *) values;
	uint64_t one_entry[BITMAP_WORDS(1 << 13)] = {0};
	const uint64_t *entry_bits = random_below(2) ? bitmap : one_entry;

	bit_set(one_entry, random_below(entries));
	for (size_t i = 0; i < count; i++)
	{
		codes[i] = random_below(entries);
		if (bit_test(entry_bits, codes[i]))
			bit_set((uint64_t *) want, i);
	}
	kernels->match_codes(codes, count, entry_bits, entries, (uint64_t *) got);
	return same_bitmap();
}

static bool
check_compare_bounds(void)
{
	int64_t low = (int64_t) random_below(8) - 4;
	int64_t high = low + (int64_t) random_below(4);
	size_t ranges = count / 2;
	uint8_t *flags = (uint8_t *) got;
	bool is_right = true;

	for (size_t i = 0; i < ranges; i++)
	{
		values[i] = (int64_t) random_below(12) - 6;
		values[ranges + i] = values[i] + (int64_t) random_below(3);
		flags[i] = 7;
	}
	kernels->compare_bounds(values, values + ranges, ranges, low, high, 1, 2, flags);
	for (size_t i = 0; i < ranges; i++)
		if (values[i] > high || values[ranges + i] < low)
			is_right &= flags[i] == 6;
		else
			is_right &= flags[i] == (values[i] >= low && values[ranges + i] <= high ? 5 : 7);
	return is_right;
}

static bool
check_find(void)
{
	char *text = (char *) values;
	size_t len = 1 + random_below(random_below(2) ? 8 : 70);
	const char *needle = text + random_below(count + 5);
	const char *first = NULL;

	for (size_t i = 0; i < count + BUFFER_SLACK; i++)
		text[i] = "a\xff"[random_below(2)];
	for (size_t i = 0; i + len <= count && first == NULL; i++)
		if (memcmp(text + i, needle, len) == 0)
			first = text + i;
	return kernels->find(text, count, needle, len) == first;
}

static bool
check_bits(void)
{
	uint32_t set = 0;

	for (size_t i = 0; i < count; i++)
		if (bit_test(bitmap, i))
			((uint16_t *) want)[set++] = i;
	return kernels->count_bits(bitmap, count) == set &&
		   kernels->bits_to_rows(bitmap, count, (uint16_t *) got) == set && same(2 * set);
}

static bool
check_aggregates(void)
{
	__int128 sum = 0;
	uint32_t repeats = 0;

	want[0] = want[1] = values[0];
	for (size_t i = 0; i < count; i++)
	{
		sum += values[i];
		repeats += i == 0 || values[i] != values[i - 1];
		want[0] = values[i] < want[0] ? values[i] : want[0];
		want[1] = values[i] > want[1] ? values[i] : want[1];
	}
	kernels->min_max(values, count, &got[0], &got[1]);
	return same(16) && kernels->sum(values, count) == sum &&
		   kernels->count_repeats(values, count) == repeats;
}

static bool
check_sum_floats(void)
{
	bool right;
	double sum = 0;

	for (size_t i = 0; i < count; i++)
		values[i] = float_to_key(values[i] / 3.0);
	right = kernels->sum_floats(values, count) == portable->sum_floats(values, count);

	/* These add up exactly in any order. */
	for (size_t i = 0; i < count; i++)
	{
		values[i] = float_to_key(random_below(1000) / 4.0 - 100);
		sum += key_to_float(values[i]);
	}
	return right && kernels->sum_floats(values, count) == sum;
}

static bool
check_unpack(void)
{
	int width = 1 + count % 64;
	int skip = random_below(8);
	uint64_t greatest = 0;
	bool right = true;

	for (size_t bit = 0; bit < count * width; bit++)
		want[bit / width] |= (uint64_t) bit_test((uint64_t *) values, skip + bit) << (bit % width);
	kernels->unpack((char *) values, skip, width, count, -3, got);
	for (size_t i = 0; i < count; i++)
	{
		right &= got[i] == want[i] - 3;
		greatest = max_u64(greatest, want[i]);
	}
	if (width > MAX_CODE_WIDTH)
		return right && kernels->narrow(want, count, (uint32_t *) got) == greatest;

	right &=
		kernels->unpack_codes((char *) values, skip, width, count, (uint32_t *) got) == greatest;
	for (size_t i = 0; i < count; i++)
		right &= ((uint32_t *) got)[i] == want[i];
	return right;
}

static bool
check_apply_frame(void)
{
	Frame frame = {random_u64(), random_below(2) ? 1 : random_u64(), random_u64(), random_u64()};
	uint32_t first = random_below(1 << 20);

	for (size_t i = 0; i < count; i++)
		want[i] = frame.base + frame.step * (values[i] + frame_trend(&frame, first + i));
	kernels->apply_frame(&frame, first, count, memcpy(got, values, count * 8));
	return same(count * 8);
}

static bool
check_divide(void)
{
	double power = power_of_ten(random_below(MAX_EXPONENT + 1));
	bool single = random_below(2);

	for (size_t i = 0; i < count; i++)
	{
		double quotient = ((int64_t) ((uint64_t) values[i] << 12) >> 12) / power;

		want[i] = float_to_key(single ? (float) quotient : quotient);
	}
	kernels->divide(memcpy(got, values, count * 8), count, power, single);
	return same(count * 8);
}

static bool
check_spread(void)
{
	const uint32_t *codes = (const uint32_t *) values;
	bool right = true;

	kernels->spread(values, bitmap, count, got);
	kernels->spread_codes(codes, bitmap, count, (uint32_t *) want);
	for (size_t i = 0, next = 0; i < count; next += !bit_test(bitmap, i++))
		right &= got[i] == (bit_test(bitmap, i) ? 0 : values[next]) &&
				 ((uint32_t *) want)[i] == (bit_test(bitmap, i) ? 0 : codes[next]);
	return right;
}

static bool
check_keep(void)
{
	uint32_t *codes = memcpy(want, values, count * sizeof(uint32_t));
	uint64_t word = kernels->keep_in_word(values[0], bitmap[0]);
	bool right = word == portable->keep_in_word(values[0], bitmap[0]);

	kernels->keep(memcpy(got, values, count * sizeof(int64_t)), bitmap, count);
	kernels->keep_codes(codes, bitmap, count);
	for (size_t i = 0, next = 0; i < count; next += bit_test(bitmap, i++))
		right &= !bit_test(bitmap, i) ||
				 (got[next] == values[i] && codes[next] == ((const uint32_t *) values)[i]);
	return right;
}

static const struct
{
	const char *name;
	bool (*check)(void);
} checks[] = {{"match_range", check_match_range},
			  {"match_any", check_match_any},
			  {"match_codes", check_match_codes},
			  {"compare_bounds", check_compare_bounds},
			  {"find", check_find},
			  {"count_bits and bits_to_rows", check_bits},
			  {"min_max, sum and count_repeats", check_aggregates},
			  {"sum_floats", check_sum_floats},
			  {"unpack, unpack_codes and narrow", check_unpack},
			  {"apply_frame", check_apply_frame},
			  {"divide", check_divide},
			  {"spread and spread_codes", check_spread},
			  {"keep, keep_codes and keep_in_word", check_keep}};

/* The other kernels need whole chunks, and test_chunks.c runs them in every set. */
void
test_kernels(void)
{
	kernels_choose(KERNELS_PORTABLE);
	portable = kernels;

	for (KernelSet set = KERNELS_PORTABLE; set <= KERNELS_AVX512; set++)
	{
		const Kernels *previous = kernels;

		kernels_choose(set);
		if (set > KERNELS_PORTABLE && kernels == previous)
		{
			ok(true, "kernel set %d # SKIP the processor lacks it", set);
			continue;
		}
		for (size_t i = 0; i < lengthof(checks); i++)
		{
			bool right = true;

			for (int round = 0; round < ROUNDS; round++)
			{
				new_round(round);
				right &= checks[i].check();
			}
			ok(right, "%s: %s", kernels->name, checks[i].name);
		}
	}
}
