/*
 * decimal.c
 *	  Converts between numeric and "decimals": integers scaled by a power of ten.
 *
 * numeric.c keeps its layout private, but that layout is on disk and so cannot
 * change.  Going through SQL-callable functions instead costs ten times as much.
 */
#include "postgres.h"

#include "compat.h"

#include "common/int.h"

#include "types/decimal.h"

#define DIGIT_BASE 10000
#define DIGIT_WIDTH 4

/* The top two bits of the first word. */
#define KIND_MASK 0xC000
#define KIND_LONG_NEGATIVE 0x4000
#define KIND_SHORT 0x8000
#define KIND_SPECIAL 0xC000

#define SPECIAL_NAN 0xC000
#define SPECIAL_INFINITY 0xD000
#define SPECIAL_MINUS_INFINITY 0xF000

#define LONG_SCALE_MASK 0x3FFF
#define SHORT_NEGATIVE 0x2000
#define SHORT_SCALE_SHIFT 7
#define SHORT_FIELD_MASK 0x3F
#define SHORT_WEIGHT_NEGATIVE 0x40

/* In base 10000: enough for an int128's 39 decimal digits, and three that pad the fraction. */
#define MAX_INT128_DIGITS 12

typedef struct NumericParts
{
	bool special;
	bool negative;
	int scale;
	int weight; /* of the first digit, in powers of DIGIT_BASE */
	int count;
	const char *digits;
} NumericParts;

const int64 powers_of_ten[MAX_DECIMAL_SCALE + 1] = {1,
													10,
													100,
													1000,
													10000,
													100000,
													1000000,
													10000000,
													100000000,
													1000000000,
													10000000000,
													100000000000,
													1000000000000,
													10000000000000,
													100000000000000,
													1000000000000000,
													10000000000000000,
													100000000000000000,
													1000000000000000000};

static inline int
word_at(const char *words, int i)
{
	uint16 word;

	memcpy(&word, words + i * sizeof(word), sizeof(word));
	return word;
}

static inline NumericParts
unpack_numeric(Bytes numeric)
{
	int head = word_at(numeric.data, 0);
	int words = (int) (numeric.len / sizeof(uint16));

	if ((head & KIND_MASK) == KIND_SPECIAL)
		return (NumericParts){.special = true};
	if ((head & KIND_MASK) == KIND_SHORT)
		return (NumericParts){.negative = (head & SHORT_NEGATIVE) != 0,
							  .scale = (head >> SHORT_SCALE_SHIFT) & SHORT_FIELD_MASK,
							  .weight = (head & SHORT_FIELD_MASK) - (head & SHORT_WEIGHT_NEGATIVE),
							  .count = words - 1,
							  .digits = numeric.data + 2};
	return (NumericParts){.negative = (head & KIND_MASK) == KIND_LONG_NEGATIVE,
						  .scale = head & LONG_SCALE_MASK,
						  .weight = (int16) word_at(numeric.data, 1),
						  .count = words - 2,
						  .digits = numeric.data + 4};
}

bool
numeric_is_valid(Bytes numeric)
{
	NumericParts parts;
	int head;

	if (numeric.len < 2 || numeric.len % 2 != 0)
		return false;
	head = word_at(numeric.data, 0);
	if ((head & KIND_MASK) == KIND_SPECIAL)
		return head == SPECIAL_NAN || head == SPECIAL_INFINITY || head == SPECIAL_MINUS_INFINITY;
	if ((head & KIND_MASK) != KIND_SHORT && numeric.len < 4)
		return false;

	parts = unpack_numeric(numeric);
	for (int i = 0; i < parts.count; i++)
		if (word_at(parts.digits, i) >= DIGIT_BASE)
			return false;

	/* Division relies on a first digit that is not zero. */
	return parts.count == 0 || (word_at(parts.digits, 0) != 0 &&
								(parts.count - parts.weight - 2) * DIGIT_WIDTH < parts.scale);
}

void
numeric_shape(Bytes numeric, uint32 *whole_digits, uint32 *scale)
{
	NumericParts parts = unpack_numeric(numeric);

	*scale = parts.scale;
	*whole_digits = 0;
	if (parts.special && word_at(numeric.data, 0) != SPECIAL_NAN)
		*whole_digits = INFINITE_DIGITS;
	else if (parts.count > 0 && parts.weight >= 0)
	{
		*whole_digits = parts.weight * DIGIT_WIDTH;
		for (int first = word_at(parts.digits, 0); first > 0; first /= 10)
			++*whole_digits;
	}
}

bool
numeric_to_decimal(Bytes numeric, int scale, int64 *result)
{
	NumericParts parts = unpack_numeric(numeric);
	int64 value = 0;

	if (parts.special)
		return false;

	for (int i = 0; i < parts.count; i++)
	{
		int exponent = (parts.weight - i) * DIGIT_WIDTH + scale;
		int64 digit = word_at(parts.digits, i);

		if (exponent > MAX_DECIMAL_SCALE || exponent <= -DIGIT_WIDTH)
			return false;
		if (exponent < 0)
		{
			if (digit % powers_of_ten[-exponent] != 0)
				return false;
			digit /= powers_of_ten[-exponent];
		}
		else if (pg_mul_s64_overflow(digit, powers_of_ten[exponent], &digit))
			return false;
		if (pg_add_s64_overflow(value, parts.negative ? -digit : digit, &value))
			return false;
	}
	*result = value;
	return true;
}

Datum
decimal_to_numeric(int128 value, int scale)
{
	uint128 rest = value < 0 ? -(uint128) value : (uint128) value;
	int partial = scale % DIGIT_WIDTH;
	uint16 digits[MAX_INT128_DIGITS + 1];
	int first = lengthof(digits);
	int end = lengthof(digits);
	int weight;
	size_t size;
	struct varlena *result;

	Assert(scale >= 0 && scale <= SHORT_FIELD_MASK);

	/* Digits are aligned on the point, so the last may be part padding. */
	if (partial != 0)
	{
		digits[--first] = rest % powers_of_ten[partial] * powers_of_ten[DIGIT_WIDTH - partial];
		rest /= powers_of_ten[partial];
	}
	for (; rest > PG_UINT64_MAX; rest /= DIGIT_BASE)
		digits[--first] = rest % DIGIT_BASE;
	for (uint64 small = rest; small > 0; small /= DIGIT_BASE)
		digits[--first] = small % DIGIT_BASE;

	weight = value == 0 ? 0 : end - first - 1 - (scale + DIGIT_WIDTH - 1) / DIGIT_WIDTH;
	while (end > first && digits[end - 1] == 0)
		end--;

	digits[--first] = KIND_SHORT | (value < 0 ? SHORT_NEGATIVE : 0) | (scale << SHORT_SCALE_SHIFT) |
					  (weight & (SHORT_WEIGHT_NEGATIVE | SHORT_FIELD_MASK));
	size = (end - first) * sizeof(uint16);
	result = palloc(VARHDRSZ + size);
	SET_VARSIZE(result, VARHDRSZ + size);
	memcpy(VARDATA(result), digits + first, size);
	return PointerGetDatum(result);
}

Bytes
decimal_to_text(int64 value, int scale, char room[DECIMAL_TEXT_BYTES])
{
	uint64 rest = value < 0 ? -(uint64) value : (uint64) value;
	char *end = room + DECIMAL_TEXT_BYTES;
	char *start = end;

	for (int digits = 0; rest > 0 || digits <= scale; digits++, rest /= 10)
	{
		if (digits == scale && scale > 0)
			*--start = '.';
		*--start = (char) ('0' + rest % 10);
	}
	if (value < 0)
		*--start = '-';
	return (Bytes){start, end - start};
}

bool
text_to_decimal(Bytes text, int64 *value, int *scale)
{
	size_t first = text.len > 0 && text.data[0] == '-';
	size_t point = 0;
	int64 sum = 0;

	if (text.len == first || text.len - first > MAX_DECIMAL_SCALE)
		return false;
	for (size_t i = first; i < text.len; i++)
	{
		unsigned digit = (uint8) text.data[i] - '0';

		if (digit < 10)
			sum = sum * 10 + digit;
		else if (text.data[i] == '.' && point == 0 && i > first && i + 1 < text.len)
			point = i;
		else
			return false;
	}
	*value = first > 0 ? -sum : sum;
	*scale = point > 0 ? (int) (text.len - point - 1) : 0;
	return true;
}
