/*
 * kernels_avx2.c
 *	  The kernels for x86-64 processors with AVX2.
 *
 * Only the kernels that the compiler does not vectorise well are written here, with
 * intrinsics; the others come from kernel_loops.h.  Each function names its target
 * instructions, so the file needs no compiler flags and the library still loads on
 * older processors.  That target must match the tests in kernels_choose().
 */
#ifdef __x86_64__

#include <immintrin.h>

#define KERNEL static __attribute__((target("avx2,bmi,bmi2,popcnt")))
#include "codec/kernel_loops.h"

KERNEL inline __m256i
load(const void *from)
{
	return _mm256_loadu_si256(from);
}

KERNEL inline uint64_t
signs64(__m256i elements)
{
	return _mm256_movemask_pd(_mm256_castsi256_pd(elements));
}

KERNEL void
match_range(const int64_t *values, uint32_t count, int64_t low, int64_t high, uint64_t *bits)
{
	/*
	 * AVX2 compares only signed integers.  Adding a bias that takes low to INT64_MIN lets one
	 * such comparison test both ends of the range.
	 */
	uint64_t bias = (UINT64_C(1) << 63) - low;
	__m256i shift = _mm256_set1_epi64x(bias);
	__m256i limit = _mm256_set1_epi64x(high + bias);

	assert(low <= high);

	for (size_t start = 0; start < count; start += 64)
	{
		size_t n = min_u64(count - start, 64);
		uint64_t outside = 0;

		for (size_t i = 0; i < n; i += 4)
		{
			__m256i moved = _mm256_add_epi64(load(values + start + i), shift);

			outside |= signs64(_mm256_cmpgt_epi64(moved, limit)) << i;
		}
		bits[start / 64] = ~outside;
	}
	bitmap_trim(bits, count);
}

KERNEL void
match_any(const int64_t *values, uint32_t count, const int64_t *keys, uint32_t nkeys,
		  uint64_t *bits)
{
	memset(bits, 0, BITMAP_WORDS(count) * sizeof(uint64_t));
	for (size_t i = 0; i < count; i += 8)
	{
		__m256i left = load(values + i);
		__m256i right = load(values + i + 4);
		__m256i left_hits = _mm256_setzero_si256();
		__m256i right_hits = _mm256_setzero_si256();

		for (size_t k = 0; k < nkeys; k++)
		{
			__m256i key = _mm256_set1_epi64x(keys[k]);

			left_hits |= _mm256_cmpeq_epi64(left, key);
			right_hits |= _mm256_cmpeq_epi64(right, key);
		}
		((uint8_t *) bits)[i / 8] = signs64(left_hits) | signs64(right_hits) << 4;
	}
	bitmap_trim(bits, count);
}

KERNEL void
match_codes(const uint32_t *codes, uint32_t count, const uint64_t *entry_bits, uint32_t entries,
			uint64_t *bits)
{
	uint64_t few[4] = {0};
	int64_t sole = sole_entry(entry_bits, entries);
	size_t i = 0;

	/* With up to 256 entries, entry_bits fits in a register and needs no gather from memory. */
	memcpy(few, entry_bits, min_u64(BITMAP_WORDS(entries), 4) * sizeof(uint64_t));
	memset(bits, 0, BITMAP_WORDS(count) * sizeof(uint64_t));
	for (; sole >= 0 && i + 8 <= count; i += 8)
		((uint8_t *) bits)[i / 8] = _mm256_movemask_ps(
			_mm256_castsi256_ps(_mm256_cmpeq_epi32(load(codes + i), _mm256_set1_epi32(sole))));
	for (__m256i table = load(few); i + 8 <= count; i += 8)
	{
		__m256i code = load(codes + i);
		__m256i index = _mm256_srli_epi32(code, 5);
		__m256i word = entries <= 256 ? _mm256_permutevar8x32_epi32(table, index)
									  : _mm256_i32gather_epi32((const int *) entry_bits, index, 4);

		word = _mm256_sllv_epi32(word, _mm256_andnot_si256(code, _mm256_set1_epi32(31)));
		((uint8_t *) bits)[i / 8] = _mm256_movemask_ps(_mm256_castsi256_ps(word));
	}
	for (; i < count; i++)
		if (bit_test(entry_bits, codes[i]))
			bit_set(bits, i);
}

/* Tests 32 offsets at once for the needle's first and last byte, and compares only the hits. */
KERNEL const char *
find(const char *text, size_t len, const char *needle, size_t needle_len)
{
	__m256i first = _mm256_set1_epi8(needle[0]);
	__m256i last = _mm256_set1_epi8(needle[needle_len - 1]);

	assert(needle_len > 0);

	for (size_t start = 0; start + needle_len <= len; start += 32)
	{
		uint32_t hits =
			_mm256_movemask_epi8(_mm256_cmpeq_epi8(load(text + start), first) &
								 _mm256_cmpeq_epi8(load(text + start + needle_len - 1), last));

		if (len - needle_len - start < 31)
			hits &= (1U << (len - needle_len - start + 1)) - 1;
		for (; hits != 0; hits &= hits - 1)
		{
			size_t at = start + __builtin_ctz(hits);

			if (memcmp(text + at, needle, needle_len) == 0)
				return text + at;
		}
	}
	return NULL;
}

/* For each value of a byte, the places of its set bits, one in each byte of a word. */
#define PLACE(byte, bit)                                                                           \
	((uint64_t) ((byte) >> (bit) &1) * (bit) << 8 * __builtin_popcount((byte) % (1 << (bit))))
#define PLACES(b)                                                                                  \
	(PLACE(b, 1) | PLACE(b, 2) | PLACE(b, 3) | PLACE(b, 4) | PLACE(b, 5) | PLACE(b, 6) |           \
	 PLACE(b, 7))
#define PLACES_4(b) PLACES(b), PLACES((b) + 1), PLACES((b) + 2), PLACES((b) + 3)
#define PLACES_16(b) PLACES_4(b), PLACES_4((b) + 4), PLACES_4((b) + 8), PLACES_4((b) + 12)
#define PLACES_64(b) PLACES_16(b), PLACES_16((b) + 16), PLACES_16((b) + 32), PLACES_16((b) + 48)

static const uint64_t places_of_bits[256] = {PLACES_64(0), PLACES_64(64), PLACES_64(128),
											 PLACES_64(192)};

KERNEL inline __m128i
set_places(uint8_t byte)
{
	return _mm_cvtsi64_si128((int64_t) places_of_bits[byte]);
}

/* A word with few bits is quicker bit by bit. */
KERNEL uint32_t
bits_to_rows(const uint64_t *bits, uint32_t count, uint16_t *rows)
{
	uint32_t found = 0;

	assert(count <= BATCH_ROWS);

	for (uint32_t start = 0; start < count; start += 64)
	{
		uint64_t word = bits[start / 64];

		if (count - start < 64)
			word &= (UINT64_C(1) << (count - start)) - 1;
		else if (__builtin_popcountll(word) > 16)
			for (uint32_t row = start; row < start + 64; row += 8, word >>= 8)
			{
				_mm_storeu_si128((void *) (rows + found),
								 _mm_add_epi16(_mm_cvtepu8_epi16(set_places((uint8_t) word)),
											   _mm_set1_epi16((int16_t) row)));
				found += __builtin_popcount((uint8_t) word);
			}
		found += list_word(word, start, rows + found);
	}
	return found;
}

/*
 * How to move packed fields into the elements of a register.  Eight fields take a whole number
 * of bytes, so the same plan serves every group of eight.  AVX2 shuffles bytes only within each
 * half of a register, so the halves are loaded separately, from the offsets low and high.
 */
typedef struct Gather
{
	size_t low;
	size_t high;
	__m256i shuffle;
	__m256i shifts;
} Gather;

KERNEL inline Gather
plan_gather(int bit, int width, int element_bytes)
{
	int per_half = 16 / element_bytes;
	Gather gather = {.low = bit / 8, .high = (bit + per_half * width) / 8};
	uint8_t shuffle[32];
	uint8_t shifts[32] = {0};

	for (int element = 0; element < 2 * per_half; element++, bit += width)
	{
		shifts[element * element_bytes] = bit % 8;
		for (int i = 0; i < element_bytes; i++)
			shuffle[element * element_bytes + i] =
				bit / 8 + i - (element < per_half ? gather.low : gather.high);
	}
	gather.shuffle = load(shuffle);
	gather.shifts = load(shifts);
	return gather;
}

KERNEL inline __m256i
gather_bytes(const Gather *gather, const char *data)
{
	__m256i bytes = _mm256_loadu2_m128i((const void *) (data + gather->high),
										(const void *) (data + gather->low));

	return _mm256_shuffle_epi8(bytes, gather->shuffle);
}

KERNEL void
unpack(const char *data, int skip, int width, uint32_t count, uint64_t base, int64_t *values)
{
	__m256i mask = _mm256_set1_epi64x(UINT64_MAX >> (64 - width));
	__m256i bases = _mm256_set1_epi64x(base);
	Gather halves[2];

	assert(skip < 8 && width >= 1 && width <= 64);

	if (width > MAX_WORD_WIDTH)
	{
		unpack_fields(data, skip, width, count, base, values);
		return;
	}
	halves[0] = plan_gather(skip, width, 8);
	halves[1] = plan_gather(skip + 4 * width, width, 8);
	for (size_t i = 0; i < count; i += 8, data += width)
		for (int j = 0; j < 2; j++)
		{
			__m256i fields = _mm256_srlv_epi64(gather_bytes(&halves[j], data), halves[j].shifts);

			_mm256_storeu_si256((void *) (values + i + 4 * j),
								_mm256_add_epi64(fields & mask, bases));
		}
}

KERNEL uint32_t
unpack_codes(const char *data, int skip, int width, uint32_t count, uint32_t *codes)
{
	__m256i mask = _mm256_set1_epi32((1U << width) - 1);
	Gather gather = plan_gather(skip, width, 4);

	assert(skip < 8 && width >= 1 && width <= MAX_CODE_WIDTH);

	for (size_t i = 0; i < count; i += 8, data += width)
		_mm256_storeu_si256((void *) (codes + i),
							_mm256_srlv_epi32(gather_bytes(&gather, data), gather.shifts) & mask);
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

/* Keeps some of eight 32-bit elements, and returns the end of those. */
KERNEL inline char *
keep_elements(char *out, const void *elements, uint8_t byte)
{
	_mm256_storeu_si256((void *) out, _mm256_permutevar8x32_epi32(
										  load(elements), _mm256_cvtepu8_epi32(set_places(byte))));
	return out + sizeof(uint32_t) * __builtin_popcount(byte);
}

KERNEL void
keep(int64_t *values, const uint64_t *bits, uint32_t count)
{
	static const uint8_t doubled[16] = {0x00, 0x03, 0x0c, 0x0f, 0x30, 0x33, 0x3c, 0x3f,
										0xc0, 0xc3, 0xcc, 0xcf, 0xf0, 0xf3, 0xfc, 0xff};
	char *out = (char *) values;
	size_t i = 0;

	for (; i + 8 <= count; i += 8)
	{
		uint8_t byte = ((const uint8_t *) bits)[i / 8];

		out = keep_elements(out, values + i, doubled[byte % 16]);
		out = keep_elements(out, values + i + 4, doubled[byte / 16]);
	}
	keep_items(out, (char *) values, sizeof(*values), bits, i, count);
}

KERNEL void
keep_codes(uint32_t *codes, const uint64_t *bits, uint32_t count)
{
	char *out = (char *) codes;
	size_t i = 0;

	for (; i + 8 <= count; i += 8)
		out = keep_elements(out, codes + i, ((const uint8_t *) bits)[i / 8]);
	keep_items(out, (char *) codes, sizeof(*codes), bits, i, count);
}

KERNEL uint64_t
keep_in_word(uint64_t word, uint64_t bits)
{
	return _pext_u64(word, bits);
}

const Kernels kernels_avx2 = {.name = "avx2", KERNEL_MEMBERS};

#endif
