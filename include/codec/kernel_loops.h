/*
 * kernel_loops.h
 *	  The kernels that are written once, in plain C, for all instruction sets.
 *
 * The compiler vectorises these loops well enough by itself.  Each file that defines a
 * set of kernels includes this one, and so gets a copy compiled for its own
 * instructions.  It must first define KERNEL as the storage class and target of a
 * function, and must supply the other functions that KERNEL_MEMBERS names. kernels.h
 * says what each kernel does.
 */
#ifndef ZONED_KERNEL_LOOPS_H
#define ZONED_KERNEL_LOOPS_H

#include "codec/encodings.h"

extern const Kernels kernels_portable;
extern const Kernels kernels_avx2;
extern const Kernels kernels_avx512;

/* The widest field that an eight-byte load covers, whichever bit of a byte it starts at. */
#define MAX_WORD_WIDTH 57

/*
 * Floats are added in this many partial sums.  The number decides the order of additions, and
 * so the rounding, which is why it is the same for every instruction set.
 */
#define PARTIAL_SUMS 16

KERNEL uint32_t
count_bits(const uint64_t *bits, uint32_t count)
{
	uint32_t total = 0;

	for (size_t i = 0; i < count / 64; i++)
		total += __builtin_popcountll(bits[i]);
	if (count % 64 != 0)
		total += __builtin_popcountll(bits[count / 64] << (64 - count % 64));
	return total;
}

KERNEL void
min_max(const int64_t *values, uint32_t count, int64_t *min, int64_t *max)
{
	int64_t low = INT64_MAX;
	int64_t high = INT64_MIN;

	assert(count > 0);

	for (size_t i = 0; i < count; i++)
	{
		low = values[i] < low ? values[i] : low;
		high = values[i] > high ? values[i] : high;
	}
	*min = low;
	*max = high;
}

/*
 * 128-bit additions do not vectorise.  So the high and low 32 bits of the values are summed
 * separately, which cannot overflow, after adding 2^63 to each value to make it unsigned.
 */
KERNEL __int128
sum(const int64_t *values, uint32_t count)
{
	uint64_t low = 0;
	uint64_t high = 0;

	assert(count > 0);

	for (size_t i = 0; i < count; i++)
	{
		uint64_t biased = (uint64_t) values[i] ^ (UINT64_C(1) << 63);

		low += biased & UINT32_MAX;
		high += biased >> 32;
	}
	return ((__int128) high << 32) + low - ((__int128) count << 63);
}

KERNEL double
sum_floats(const int64_t *keys, uint32_t count)
{
	double sums[PARTIAL_SUMS];
	size_t i = 0;

	assert(count > 0);

	/* Start from -0.0, since starting from 0.0 would turn a sum of negative zeros into 0.0. */
	for (int j = 0; j < PARTIAL_SUMS; j++)
		sums[j] = -0.0;
	for (; i + PARTIAL_SUMS <= count; i += PARTIAL_SUMS)
		for (int j = 0; j < PARTIAL_SUMS; j++)
			sums[j] += key_to_float(keys[i + j]);
	for (int j = 1; j < PARTIAL_SUMS; j++)
		sums[0] += sums[j];
	for (; i < count; i++)
		sums[0] += key_to_float(keys[i]);

	/* The bits of a NaN depend on the order of operands, so always return the same NaN. */
	return key_to_float(float_to_key(sums[0]));
}

KERNEL uint32_t
greatest_code(const uint32_t *codes, uint32_t count)
{
	uint32_t greatest = 0;

	for (size_t i = 0; i < count; i++)
		greatest = codes[i] > greatest ? codes[i] : greatest;
	return greatest;
}

KERNEL uint64_t
narrow(const int64_t *values, uint32_t count, uint32_t *codes)
{
	uint64_t greatest = 0;

	for (size_t i = 0; i < count; i++)
	{
		codes[i] = values[i];
		greatest = max_u64(greatest, values[i]);
	}
	return greatest;
}

KERNEL void
look_up(const int64_t *entries, const uint32_t *codes, uint32_t count, int64_t *values)
{
#pragma GCC unroll 4
	for (size_t i = 0; i < count; i++)
		values[i] = entries[codes[i]];
}

KERNEL void
apply_frame(const Frame *frame, uint32_t first, uint32_t count, int64_t *values)
{
	Frame f = *frame;
	uint64_t whole = f.base + f.step * f.slope * first;
	uint64_t part = (uint64_t) f.fraction * first;

	if (f.step == 1)
		for (size_t i = 0; i < count; i++, whole += f.slope, part += f.fraction)
			values[i] += whole + (part >> 32);
	else
		for (size_t i = 0; i < count; i++, whole += f.step * f.slope, part += f.fraction)
			values[i] = whole + f.step * (values[i] + (part >> 32));
}

/*
 * Converts an integer within DIGITS_LIMIT to a double, for which AVX2 has no instruction.  The
 * integer, made non-negative by adding 2^51, becomes the mantissa of a double with the exponent
 * of 2^52.  Subtracting 2^52 + 2^51 then leaves its value.
 */
KERNEL inline double
digits_to_float(uint64_t digits)
{
	uint64_t bits = ((digits + DIGITS_LIMIT) & (2 * DIGITS_LIMIT - 1)) | (UINT64_C(0x433) << 52);
	double value;

	memcpy(&value, &bits, sizeof(value));
	return value - 3.0 * DIGITS_LIMIT;
}

/* Like float_to_key(), for a value that cannot be NaN. */
KERNEL inline int64_t
number_to_key(double value)
{
	int64_t bits;

	memcpy(&bits, &value, sizeof(bits));
	return bits ^ ((bits >> 63) & INT64_MAX);
}

KERNEL void
divide(int64_t *values, uint32_t count, double power, bool single)
{
	if (single)
		for (size_t i = 0; i < count; i++)
			values[i] = number_to_key((float) (digits_to_float(values[i]) / power));
	else
		for (size_t i = 0; i < count; i++)
			values[i] = number_to_key(digits_to_float(values[i]) / power);
}

KERNEL uint32_t
rank_rows(const uint64_t *nulls, const uint16_t *rows, uint32_t count, uint32_t first,
		  uint64_t *row_nulls, uint32_t *positions)
{
	uint32_t found = 0;
	uint32_t word = 0;

	memset(row_nulls, 0, BITMAP_WORDS(count) * sizeof(uint64_t));
	for (size_t i = 0; i < count; i++)
	{
		uint32_t row = rows[i];
		uint64_t is_null = bit_test(nulls, row);

		for (; word < row / 64; word++)
			first += __builtin_popcountll(~nulls[word]);
		positions[found] =
			first + __builtin_popcountll(~nulls[word] & ((UINT64_C(1) << (row % 64)) - 1));
		found += !is_null;
		row_nulls[i / 64] |= is_null << (i % 64);
	}
	return found;
}

typedef char SymbolBytes __attribute__((vector_size(MAX_SYMBOL_BYTES), aligned(1), may_alias));

/* Always inlined, so that the copy for a NULL starts has no tests of it. */
KERNEL inline __attribute__((always_inline)) char *
expand_loop(const SymbolIndex *index, const uint8_t *codes, size_t count, char *out,
			uint32_t *starts)
{
	const char *text = index->text;
	size_t len = 0;

	for (size_t i = 0; i < count; i++)
	{
		uint32_t entry = index->entries[codes[i]];

		if (starts != NULL)
			starts[i] = len;
		if (__builtin_expect(entry != 0, true))
		{
			*(SymbolBytes *) (out + len) = *(const SymbolBytes *) (text + (entry >> 8));
			len += entry & 0xff;
			continue;
		}
		if (codes[i] != SYMBOL_ESCAPE || ++i == count)
			return NULL;
		if (starts != NULL)
			starts[i] = len;
		out[len++] = codes[i];
	}
	if (starts != NULL)
		starts[count] = len;
	return out + len;
}

KERNEL char *
expand_symbols(const SymbolIndex *index, const uint8_t *codes, size_t count, char *out,
			   uint32_t *starts)
{
	if (starts == NULL)
		return expand_loop(index, codes, count, out, NULL);
	return expand_loop(index, codes, count, out, starts);
}

KERNEL uint32_t
count_repeats(const int64_t *values, uint32_t count)
{
	uint64_t repeats = 1;

	assert(count > 0);

	for (size_t i = 1; i < count; i++)
		repeats += values[i] != values[i - 1];
	return repeats;
}

/* The loops below are fallbacks, for when an instruction set offers nothing faster. */

KERNEL inline void
unpack_fields(const char *data, int skip, int width, uint32_t count, uint64_t base, int64_t *values)
{
	uint64_t mask = UINT64_MAX >> (64 - width);

	if (width > MAX_WORD_WIDTH)
		for (size_t i = 0, bit = skip; i < count; i++, bit += width)
			values[i] = base + load_field(data, bit, width);
	else
		for (size_t i = 0, bit = skip; i < count; i++, bit += width)
			values[i] = base + ((load_u64(data + bit / 8) >> (bit % 8)) & mask);
}

/* Lists the set bits of a word that starts at a row, and returns how many they are. */
KERNEL inline uint32_t
list_word(uint64_t word, uint32_t start, uint16_t *rows)
{
	uint32_t found = 0;

	for (; word != 0; word &= word - 1)
		rows[found++] = start + __builtin_ctzll(word);
	return found;
}

KERNEL inline uint32_t
list_bits(const uint64_t *bits, uint32_t count, uint16_t *rows)
{
	uint32_t found = 0;

	assert(count <= BATCH_ROWS);

	for (uint32_t start = 0; start < count; start += 64)
	{
		uint64_t word = bits[start / 64];

		if (count - start < 64)
			word &= (UINT64_C(1) << (count - start)) - 1;
		found += list_word(word, start, rows + found);
	}
	return found;
}

/* Implements both spread() and spread_codes(); size is the size of one item. */
KERNEL inline __attribute__((always_inline)) void
spread_items(const char *items, size_t size, const uint64_t *nulls, uint32_t count, char *out)
{
	memset(out, 0, count * size);
	for (uint32_t start = 0; start < count; start += 64, out += 64 * size)
	{
		uint64_t word = ~nulls[start / 64];

		if (count - start < 64)
			word &= (UINT64_C(1) << (count - start)) - 1;
		for (; word != 0; word &= word - 1, items += size)
			memcpy(out + __builtin_ctzll(word) * size, items, size);
	}
}

/*
 * Implements both keep() and keep_codes() from the item "first" on, without a branch on the bits.
 */
KERNEL inline __attribute__((always_inline)) void
keep_items(char *out, const char *items, size_t size, const uint64_t *bits, size_t first,
		   uint32_t count)
{
	for (size_t i = first; i < count; out += size * bit_test(bits, i++))
		memmove(out, items + i * size, size);
}

KERNEL void
compare_bounds(const int64_t *min, const int64_t *max, size_t count, int64_t low, int64_t high,
			   uint8_t if_outside, uint8_t if_inside, uint8_t *restrict flags)
{
	for (size_t i = 0; i < count; i++)
		flags[i] &= ~(((min[i] > high) | (max[i] < low)) * if_outside |
					  ((min[i] >= low) & (max[i] <= high)) * if_inside);
}

/* The only entry whose bit is set, or -1.  A lookup has one, and comparing beats a gather. */
static inline int64_t
sole_entry(const uint64_t *entry_bits, uint32_t entries)
{
	int64_t sole = -1;

	for (size_t i = 0; i < BITMAP_WORDS(entries); i++)
	{
		if (entry_bits[i] == 0)
			continue;
		if (sole >= 0 || (entry_bits[i] & (entry_bits[i] - 1)) != 0)
			return -1;
		sole = i * 64 + __builtin_ctzll(entry_bits[i]);
	}
	return sole;
}

#define KERNEL_MEMBERS                                                                             \
	.match_range = match_range, .compare_bounds = compare_bounds, .match_any = match_any,          \
	.match_codes = match_codes, .find = find, .bits_to_rows = bits_to_rows,                        \
	.count_bits = count_bits, .min_max = min_max, .sum = sum, .sum_floats = sum_floats,            \
	.unpack = unpack, .unpack_codes = unpack_codes, .narrow = narrow, .look_up = look_up,          \
	.apply_frame = apply_frame, .divide = divide, .spread = spread, .spread_codes = spread_codes,  \
	.rank_rows = rank_rows, .expand_symbols = expand_symbols, .count_repeats = count_repeats,      \
	.keep = keep, .keep_codes = keep_codes, .keep_in_word = keep_in_word

#endif
