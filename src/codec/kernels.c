/*
 * kernels.c
 *	  The portable kernels, and the choice of a set of kernels at run time.
 *
 * These versions use no special instructions, so they run anywhere.  They are also the
 * reference: the AVX2 and AVX-512 versions must give the same results. kernels.h says
 * what each kernel does, and kernel_loops.h has those that all sets share.
 */
#define KERNEL static
#include "codec/kernel_loops.h"

const Kernels *kernels = &kernels_portable;

KERNEL void
match_range(const int64_t *values, uint32_t count, int64_t low, int64_t high, uint64_t *bits)
{
	uint64_t range = (uint64_t) high - low;

	assert(low <= high);

	for (size_t start = 0; start < count; start += 64)
	{
		uint64_t word = 0;

		for (size_t i = min_u64(count, start + 64); i-- > start;)
			word = word * 2 + ((uint64_t) values[i] - low <= range);
		bits[start / 64] = word;
	}
}

KERNEL void
match_any(const int64_t *values, uint32_t count, const int64_t *keys, uint32_t nkeys,
		  uint64_t *bits)
{
	for (size_t start = 0; start < count; start += 64)
	{
		uint64_t word = 0;

		for (size_t i = min_u64(count, start + 64); i-- > start;)
		{
			word *= 2;
			for (size_t k = 0; k < nkeys; k++)
				word |= values[i] == keys[k];
		}
		bits[start / 64] = word;
	}
}

KERNEL void
match_codes(const uint32_t *codes, uint32_t count, const uint64_t *entry_bits, uint32_t entries,
			uint64_t *bits)
{
	for (size_t start = 0; start < count; start += 64)
	{
		uint64_t word = 0;

		for (size_t i = min_u64(count, start + 64); i-- > start;)
			word = word * 2 + bit_test(entry_bits, codes[i]);
		bits[start / 64] = word;
	}
}

KERNEL const char *
find(const char *text, size_t len, const char *needle, size_t needle_len)
{
	const char *end;

	assert(needle_len > 0);

	if (needle_len > len)
		return NULL;
	end = text + (len - needle_len) + 1;
	for (; (text = memchr(text, needle[0], end - text)) != NULL; text++)
		if (text[needle_len - 1] == needle[needle_len - 1] && memcmp(text, needle, needle_len) == 0)
			return text;
	return NULL;
}

KERNEL uint32_t
bits_to_rows(const uint64_t *bits, uint32_t count, uint16_t *rows)
{
	return list_bits(bits, count, rows);
}

KERNEL void
unpack(const char *data, int skip, int width, uint32_t count, uint64_t base, int64_t *values)
{
	assert(skip < 8 && width >= 1 && width <= 64);
	unpack_fields(data, skip, width, count, base, values);
}

KERNEL uint32_t
unpack_codes(const char *data, int skip, int width, uint32_t count, uint32_t *codes)
{
	uint32_t mask = (1U << width) - 1;

	assert(skip < 8 && width >= 1 && width <= MAX_CODE_WIDTH);

	for (size_t i = 0, bit = skip; i < count; i++, bit += width)
		codes[i] = (load_u32(data + bit / 8) >> (bit % 8)) & mask;
	return greatest_code(codes, count);
}

KERNEL void
spread(const int64_t *values, const uint64_t *nulls, uint32_t count, int64_t *out)
{
	spread_items((const char *) values, sizeof(*values), nulls, count, (char *) out);
}

KERNEL void
spread_codes(const uint32_t *codes, const uint64_t *nulls, uint32_t count, uint32_t *out)
{
	spread_items((const char *) codes, sizeof(*codes), nulls, count, (char *) out);
}

KERNEL void
keep(int64_t *values, const uint64_t *bits, uint32_t count)
{
	keep_items((char *) values, (char *) values, sizeof(*values), bits, 0, count);
}

KERNEL void
keep_codes(uint32_t *codes, const uint64_t *bits, uint32_t count)
{
	keep_items((char *) codes, (char *) codes, sizeof(*codes), bits, 0, count);
}

KERNEL uint64_t
keep_in_word(uint64_t word, uint64_t bits)
{
	uint64_t kept = 0;

	for (word &= bits; word != 0; word &= word - 1)
		kept |= UINT64_C(1) << __builtin_popcountll(bits & ((word & -word) - 1));
	return kept;
}

const Kernels kernels_portable = {.name = "portable", KERNEL_MEMBERS};

void
kernels_choose(KernelSet most)
{
	kernels = &kernels_portable;

#ifdef __x86_64__
	/* These tests also check that the operating system supports the wider registers. */
	if (most < KERNELS_AVX2 || !__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi") ||
		!__builtin_cpu_supports("bmi2") || !__builtin_cpu_supports("popcnt"))
		return;
	kernels = &kernels_avx2;

	if (most >= KERNELS_AVX512 && __builtin_cpu_supports("avx512f") &&
		__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
		__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vbmi") &&
		__builtin_cpu_supports("avx512vbmi2"))
		kernels = &kernels_avx512;
#endif
}
