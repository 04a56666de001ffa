/*
 * kernels_avx512.c
 *	  The kernels for x86-64 processors with AVX-512, including VBMI and VBMI2.
 *
 * Those two extensions can rearrange bytes across a whole register, which makes
 * unpacking fields cheap.  Requiring them leaves the first generations of AVX-512
 * processors with the AVX2 kernels, but those also lower their clock speed for wide
 * registers.  The target below must match the tests in kernels_choose().  Kernels that
 * need no intrinsics come from kernel_loops.h.
 */
#ifdef __x86_64__

#include <immintrin.h>

#define KERNEL                                                                                     \
	static __attribute__((                                                                         \
		target("avx2,bmi,bmi2,popcnt,avx512f,avx512bw,avx512dq,avx512vl,avx512vbmi,avx512vbmi2")))
#include "codec/kernel_loops.h"

/* Lets a 16-bit comparison mask be stored directly into part of a bitmap's word. */
typedef uint16_t __attribute__((may_alias)) Mask16;

KERNEL inline __m512i
load(const void *from)
{
	return _mm512_loadu_si512(from);
}

/* The masks may fill only part of a bitmap's last word, so zero that word first. */
KERNEL inline void
clear_last_word(uint64_t *bits, uint32_t count)
{
	if (count % 64 != 0)
		bits[count / 64] = 0;
}

KERNEL void
match_range(const int64_t *values, uint32_t count, int64_t low, int64_t high, uint64_t *bits)
{
	__m512i lows = _mm512_set1_epi64(low);
	__m512i range = _mm512_set1_epi64((uint64_t) high - low);

	assert(low <= high);
	clear_last_word(bits, count);
	for (size_t i = 0; i < count; i += 8)
		((uint8_t *) bits)[i / 8] =
			_mm512_cmple_epu64_mask(_mm512_sub_epi64(load(values + i), lows), range);
	bitmap_trim(bits, count);
}

KERNEL void
match_any(const int64_t *values, uint32_t count, const int64_t *keys, uint32_t nkeys,
		  uint64_t *bits)
{
	clear_last_word(bits, count);
	for (size_t i = 0; i < count; i += 16)
	{
		__m512i left = load(values + i);
		__m512i right = load(values + i + 8);
		__mmask16 hits = 0;

		for (size_t k = 0; k < nkeys; k++)
		{
			__m512i key = _mm512_set1_epi64(keys[k]);

			hits |= _mm512_kunpackb(_mm512_cmpeq_epi64_mask(right, key),
									_mm512_cmpeq_epi64_mask(left, key));
		}
		((Mask16 *) bits)[i / 16] = hits;
	}
	bitmap_trim(bits, count);
}

KERNEL void
match_codes(const uint32_t *codes, uint32_t count, const uint64_t *entry_bits, uint32_t entries,
			uint64_t *bits)
{
	/* With up to 1024 entries, entry_bits fits in two registers and needs no gather. */
	uint32_t words = _bzhi_u32(0xffff, min_u64(BITMAP_WORDS(entries), 16));
	__m512i low = _mm512_maskz_loadu_epi64(words, entry_bits);
	__m512i high = entries > 512 ? _mm512_maskz_loadu_epi64(words >> 8, entry_bits + 8) : low;
	int64_t sole = sole_entry(entry_bits, entries);

	clear_last_word(bits, count);
	for (size_t i = 0; sole >= 0 && i < count; i += 16)
		((Mask16 *) bits)[i / 16] = _mm512_mask_cmpeq_epi32_mask(
			_bzhi_u32(0xffff, min_u64(count - i, 16)), load(codes + i), _mm512_set1_epi32(sole));
	for (size_t i = 0; sole < 0 && i < count; i += 16)
	{
		__mmask16 rows = _bzhi_u32(0xffff, min_u64(count - i, 16));
		__m512i code = load(codes + i);
		__m512i index = _mm512_srli_epi32(code, 5);
		__m512i word = entries <= 1024
						   ? _mm512_permutex2var_epi32(low, index, high)
						   : _mm512_mask_i32gather_epi32(low, rows, index, entry_bits, 4);

		((Mask16 *) bits)[i / 16] =
			_mm512_mask_test_epi32_mask(rows, _mm512_rorv_epi32(word, code), _mm512_set1_epi32(1));
	}
}

/* Tests 64 offsets at once for the needle's first and last byte, and compares only the hits. */
KERNEL const char *
find(const char *text, size_t len, const char *needle, size_t needle_len)
{
	__m512i first = _mm512_set1_epi8(needle[0]);
	__m512i last = _mm512_set1_epi8(needle[needle_len - 1]);

	assert(needle_len > 0);

	for (size_t start = 0; start + needle_len <= len; start += 64)
	{
		uint64_t hits = _mm512_cmpeq_epi8_mask(load(text + start), first) &
						_mm512_cmpeq_epi8_mask(load(text + start + needle_len - 1), last);

		if (len - needle_len - start < 63)
			hits &= (UINT64_C(1) << (len - needle_len - start + 1)) - 1;
		for (; hits != 0; hits &= hits - 1)
		{
			size_t at = start + __builtin_ctzll(hits);

			if (memcmp(text + at, needle, needle_len) == 0)
				return text + at;
		}
	}
	return NULL;
}

KERNEL uint32_t
bits_to_rows(const uint64_t *bits, uint32_t count, uint16_t *rows)
{
	static const uint16_t first_rows[32] = {0,	1,	2,	3,	4,	5,	6,	7,	8,	9,	10,
											11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
											22, 23, 24, 25, 26, 27, 28, 29, 30, 31};
	__m512i numbers = load(first_rows);
	uint32_t found = 0;

	assert(count <= BATCH_ROWS);

	/* Then most words are empty, as in a lookup. */
	if (count_bits(bits, count) < count / 256)
		return list_bits(bits, count, rows);
	for (size_t i = 0; i < count; i += 32)
	{
		uint32_t set = _bzhi_u32(load_u32((const char *) bits + i / 8), min_u64(count - i, 32));

		_mm512_storeu_si512(rows + found, _mm512_mask_compress_epi16(numbers, set, numbers));
		found += __builtin_popcount(set);
		numbers = _mm512_add_epi16(numbers, _mm512_set1_epi16(32));
	}
	return found;
}

/* Eight fields take a whole number of bytes, so one permutation serves every group of eight. */
KERNEL void
unpack(const char *data, int skip, int width, uint32_t count, uint64_t base, int64_t *values)
{
	__m512i elements = _mm512_setr_epi64(0, 1, 2, 3, 4, 5, 6, 7);
	__m512i bit = _mm512_mul_epu32(elements, _mm512_set1_epi64(width)) + skip;
	__m512i order = (bit >> 3) * 0x0101010101010101 + 0x0706050403020100;
	__m512i mask = _mm512_set1_epi64(UINT64_MAX >> (64 - width));
	__m512i bases = _mm512_set1_epi64(base);

	assert(skip < 8 && width >= 1 && width <= 64);

	if (width > MAX_WORD_WIDTH)
	{
		unpack_fields(data, skip, width, count, base, values);
		return;
	}
	for (size_t i = 0; i < count; i += 8, data += width)
	{
		__m512i fields = _mm512_srlv_epi64(_mm512_permutexvar_epi8(order, load(data)), bit & 7);

		_mm512_storeu_si512(values + i, _mm512_add_epi64(fields & mask, bases));
	}
}

KERNEL uint32_t
unpack_codes(const char *data, int skip, int width, uint32_t count, uint32_t *codes)
{
	__m512i elements = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
	__m512i bit = _mm512_add_epi32(_mm512_mullo_epi32(elements, _mm512_set1_epi32(width)),
								   _mm512_set1_epi32(skip));
	__m512i order = _mm512_add_epi32(
		_mm512_mullo_epi32(_mm512_srli_epi32(bit, 3), _mm512_set1_epi32(0x01010101)),
		_mm512_set1_epi32(0x03020100));
	__m512i shifts = bit & _mm512_set1_epi32(7);
	__m512i mask = _mm512_set1_epi32((1U << width) - 1);

	assert(skip < 8 && width >= 1 && width <= MAX_CODE_WIDTH);

	for (size_t i = 0; i < count; i += 16, data += 2 * width)
		_mm512_storeu_si512(codes + i,
							_mm512_srlv_epi32(_mm512_permutexvar_epi8(order, load(data)), shifts) &
								mask);
	return greatest_code(codes, count);
}

KERNEL void
spread(const int64_t *values, const uint64_t *nulls, uint32_t count, int64_t *out)
{
	for (size_t i = 0; i < count; i += 8)
	{
		uint8_t present = ~((const uint8_t *) nulls)[i / 8];

		_mm512_storeu_si512(out + i, _mm512_maskz_expand_epi64(present, load(values)));
		values += __builtin_popcount(present);
	}
}

KERNEL void
spread_codes(const uint32_t *codes, const uint64_t *nulls, uint32_t count, uint32_t *out)
{
	for (size_t i = 0; i < count; i += 16)
	{
		uint16_t present = ~((const Mask16 *) nulls)[i / 16];

		_mm512_storeu_si512(out + i, _mm512_maskz_expand_epi32(present, load(codes)));
		codes += __builtin_popcount(present);
	}
}

/* We compress onto the source.  On AMD, the form that zeroes waits for the turn before. */
KERNEL void
keep(int64_t *values, const uint64_t *bits, uint32_t count)
{
	int64_t *out = values;

	for (size_t i = 0; i < count; i += 8)
	{
		uint8_t kept = ((const uint8_t *) bits)[i / 8];
		__m512i some = load(values + i);

		_mm512_storeu_si512(out, _mm512_mask_compress_epi64(some, kept, some));
		out += __builtin_popcount(kept);
	}
}

KERNEL void
keep_codes(uint32_t *codes, const uint64_t *bits, uint32_t count)
{
	uint32_t *out = codes;

	for (size_t i = 0; i < count; i += 16)
	{
		uint16_t kept = ((const Mask16 *) bits)[i / 16];
		__m512i some = load(codes + i);

		_mm512_storeu_si512(out, _mm512_mask_compress_epi32(some, kept, some));
		out += __builtin_popcount(kept);
	}
}

KERNEL uint64_t
keep_in_word(uint64_t word, uint64_t bits)
{
	return _pext_u64(word, bits);
}

const Kernels kernels_avx512 = {.name = "avx512", KERNEL_MEMBERS};

#endif
