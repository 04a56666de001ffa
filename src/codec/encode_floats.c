/*
 * encode_floats.c
 *	  Chooses and writes the stream for a sequence of floats.
 *
 * The bits of a float compress badly, but many floats began as short decimals, such as
 * 12.34.  Those are stored as integers (the "digits", 1234) with one power of ten for
 * the whole chunk.  The idea is that of ALP (Afroozeh, Kuffo and Boncz, 2023).  Here
 * decoding divides by the power of ten, which gives the same double as parsing the
 * decimal does.
 *
 * To lose nothing, the encoder decodes every value again, and stores a patch for any
 * that does not come back bit for bit.  If decimals save no space, the floats' own bits
 * are stored, 32 of them where that is enough.
 */
#include <float.h>
#include <math.h>

#include "codec/encoder.h"

/* Each exponent is tried on a sample of this many values. */
#define SAMPLE_VALUES 64

/* Estimated bits in a patch: a 64-bit key and its position. */
#define PATCH_BITS 80

typedef struct Scaling
{
	int exponent;
	bool single;
} Scaling;

/* Can every value be held exactly in a 32-bit float? */
static bool
all_singles(const int64_t *keys, uint32_t count)
{
	for (size_t i = 0; i < count; i++)
	{
		double value = key_to_float(keys[i]);

		if ((isfinite(value) && fabs(value) > FLT_MAX) || float_to_key((float) value) != keys[i])
			return false;
	}
	return true;
}

/* Rounds each scaled value to its digits, and gives the key that those digits decode to. */
static void
to_digits(const int64_t *keys, uint32_t count, Scaling scaling, int64_t *digits, int64_t *decoded)
{
	double power = power_of_ten(scaling.exponent);

	for (size_t i = 0; i < count; i++)
	{
		double scaled = key_to_float(keys[i]) * power;

		digits[i] =
			fabs(scaled) < DIGITS_LIMIT - 1 ? (int64_t) (scaled + copysign(0.5, scaled)) : 0;
	}
	memcpy(decoded, digits, count * sizeof(int64_t));
	kernels->divide(decoded, count, power, scaling.single);
}

/*
 * Finds the exponent that stores a sample in the fewest bits.  Returns false if none does
 * better than the floats themselves.
 */
static bool
choose_scaling(const int64_t *keys, uint32_t count, bool single, Scaling *best)
{
	int64_t sample[SAMPLE_VALUES];
	uint32_t n = min_u64(count, SAMPLE_VALUES);
	uint64_t raw_bits = n * (single ? 32 : 64);
	uint64_t best_bits = raw_bits;

	for (size_t i = 0; i < n; i++)
		sample[i] = keys[i * count / n];

	for (int exponent = 0; exponent <= MAX_EXPONENT; exponent++)
	{
		Scaling scaling = {exponent, single};
		int64_t digits[SAMPLE_VALUES];
		int64_t decoded[SAMPLE_VALUES];
		uint32_t exact = 0;
		int64_t min;
		int64_t max;
		uint64_t bits;

		to_digits(sample, n, scaling, digits, decoded);
		for (size_t i = 0; i < n; i++)
			if (decoded[i] == sample[i])
				digits[exact++] = digits[i];
		if (exact == 0)
			continue;
		kernels->min_max(digits, exact, &min, &max);
		bits = n * (64 - __builtin_clzll((max - min) | 1)) + (n - exact) * PATCH_BITS;
		if (bits < best_bits)
		{
			best_bits = bits;
			*best = scaling;
		}
		if (exact == n)
			break;
	}
	return best_bits < raw_bits;
}

static void
put_decimals(Encoder *encoder, Draft *draft, const int64_t *keys, uint32_t count, Scaling scaling)
{
	int64_t *digits = buffer_scratch(&encoder->digits, count * sizeof(int64_t));
	int64_t *decoded = buffer_scratch(&encoder->decoded, count * sizeof(int64_t));
	Pairs *patches = &encoder->patches;
	size_t exact = 0;

	to_digits(keys, count, scaling, digits, decoded);

	/* A patched value takes the digits of an exact neighbour, so as not to widen the frame. */
	while (exact + 1 < count && decoded[exact] != keys[exact])
		exact++;
	patches->positions.len = 0;
	patches->values.len = 0;
	for (size_t i = 0; i < count; i++)
	{
		if (decoded[i] == keys[i])
			exact = i;
		else
		{
			buffer_push(&patches->positions, int64_t, i);
			buffer_push(&patches->values, int64_t, keys[i]);
			digits[i] = digits[exact];
		}
	}

	if (patches->positions.len > 0)
		put_pairs(draft, STREAM_PATCHED, patches, buffer_count(&patches->positions, int64_t));
	draft_put_byte(draft, scaling.single ? STREAM_DECIMAL_SINGLE : STREAM_DECIMAL);
	draft_put_byte(draft, scaling.exponent);
	put_ints(encoder, draft, digits, count);
}

static void
put_singles(Encoder *encoder, Draft *draft, const int64_t *keys, uint32_t count)
{
	int64_t *patterns = buffer_scratch(&encoder->digits, count * sizeof(int64_t));

	for (size_t i = 0; i < count; i++)
	{
		float value = key_to_float(keys[i]);

		patterns[i] = load_u32(&value);
	}
	draft_put_byte(draft, STREAM_SINGLE);
	put_ints(encoder, draft, patterns, count);
}

void
put_floats(Encoder *encoder, Draft *draft, const int64_t *keys, uint32_t count)
{
	bool single = all_singles(keys, count);
	size_t head_len = draft->head.len;
	size_t body_len = draft->body.len;
	Scaling scaling = {0};

	assert(count > 0);

	if (choose_scaling(keys, count, single, &scaling))
	{
		put_decimals(encoder, draft, keys, count, scaling);
		if (draft->body.len - body_len <
			min_u64(framed_size(keys, count), count * (single ? 4 : 8)))
			return;
		draft->head.len = head_len;
		draft->body.len = body_len;
	}
	if (single)
		put_singles(encoder, draft, keys, count);
	else
		put_ints(encoder, draft, keys, count);
}
