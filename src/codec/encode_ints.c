/*
 * encode_ints.c
 *	  Chooses and writes the stream for a sequence of integers.
 *
 * Most integers in a column need far fewer than 64 bits once their pattern is taken
 * out.  We first fit a frame: subtract the minimum, divide by the common divisor, and
 * subtract a straight line if the values rise or fall steadily.  What remains of each
 * value, its residual, is bit-packed.
 *
 * Two other forms are then tried.  Run-length encoding stores each repeat (a stretch of
 * equal values) once.  Patching stores a few outliers separately, so that they do not
 * widen every field.  Both are slower to read than a frame, so they are used only if
 * they save a quarter.
 *
 * All arithmetic on values is modulo 2^64, as it is in the decoder.  So a poor fit only
 * costs bits; it cannot give a wrong value.
 */
#include "codec/encoder.h"

/* Residuals are computed this many at a time.  A multiple of 64 packs into whole words. */
#define BLOCK_VALUES 512

/* The sample for finding outliers: enough to show the usual range, few enough to sort cheaply. */
#define SAMPLE_VALUES 48

/* Estimated bytes in the header of a frame, and the bytes that a slope adds. */
#define FRAME_BYTES 6
#define SLOPE_BYTES 6

/* Estimated bits to store the end of a short repeat, as a distance from a line. */
#define REPEAT_END_BITS 7

/* A frame fitted to some values, with what is needed to compute their fields. */
typedef struct Fit
{
	Frame frame;
	int64_t min;
	int64_t max;
	int shift;			   /* exact division by the step is this shift ... */
	uint64_t inverse;	   /* ... and then a multiplication by this */
	uint64_t min_residual; /* subtracted from each residual, so that no field is negative */
	size_t size;		   /* estimated stored bytes */
} Fit;

static int
width_of(uint64_t range)
{
	return range == 0 ? 0 : 64 - __builtin_clzll(range);
}

/* Repeats and patches are slower to read than a frame, so they must save a quarter. */
static bool
clearly_smaller(size_t size, size_t other)
{
	return size < other - other / 4;
}

static void
set_step(Fit *fit, uint64_t step)
{
	uint64_t odd;

	assert(step > 0);
	fit->frame.step = step;
	fit->shift = __builtin_ctzll(step);
	odd = step >> fit->shift;

	/*
	 * Find the inverse of the odd part modulo 2^64 by Newton's method.  The first guess is
	 * right in its low three bits, and each round doubles that number.
	 */
	fit->inverse = odd;
	for (int i = 0; i < 5; i++)
		fit->inverse *= 2 - odd * fit->inverse;
}

/* Sets the step to the greatest common divisor of the distances from the least value. */
static void
find_step(Fit *fit, const int64_t *values, uint32_t count)
{
	uint64_t step = max_u64((uint64_t) fit->max - fit->min, 1);

	for (size_t i = 0; i < count && step > 1; i++)
	{
		uint64_t rest = ((uint64_t) values[i] - fit->min) % step;

		while (rest != 0)
		{
			uint64_t next = step % rest;

			step = rest;
			rest = next;
		}
	}
	set_step(fit, step);
}

/* Computes the residuals of count values, from position first on. */
static void
make_residuals(const Fit *fit, const int64_t *values, uint32_t first, uint32_t count, int64_t *out)
{
	Frame removal = {.base = -fit->min_residual, .step = 1};

	values += first;
	if (fit->frame.step == 1)
	{
		removal.base -= fit->min;
		memcpy(out, values, count * sizeof(int64_t));
	}
	else
		for (size_t i = 0; i < count; i++)
			out[i] = (((uint64_t) values[i] - fit->min) >> fit->shift) * fit->inverse;

	if (frame_is_level(&fit->frame))
		kernels->apply_frame(&removal, first, count, out);
	else
		for (size_t i = 0; i < count; i++)
			out[i] += removal.base - frame_trend(&fit->frame, first + i);
}

/*
 * Gives the fit a slope if that makes it smaller.  The line goes through the means of the two
 * halves of the values, which noise disturbs less than it does the first and last value.
 */
static void
try_line(Fit *fit, const int64_t *values, uint32_t count)
{
	uint32_t half = count / 2;
	__int128 rise = kernels->sum(values + count - half, half) - kernels->sum(values, half);
	__int128 slope;
	Fit line = *fit;
	int64_t low = INT64_MAX;
	int64_t high = INT64_MIN;

	assert(count >= 2);

	/* A line that rises by less than a quarter of the range would hardly save a bit. */
	if ((rise < 0 ? -rise : rise) / half < ((uint64_t) fit->max - fit->min) / 8)
		return;
	slope = rise * ((__int128) 1 << 32) / ((__int128) half * (count - half) * fit->frame.step);
	line.frame.slope = slope >> 32;
	line.frame.fraction = slope;

	for (uint32_t first = 0; first < count; first += BLOCK_VALUES)
	{
		int64_t residuals[BLOCK_VALUES];
		uint32_t n = min_u64(count - first, BLOCK_VALUES);
		int64_t min;
		int64_t max;

		make_residuals(&line, values, first, n, residuals);
		kernels->min_max(residuals, n, &min, &max);
		low = min < low ? min : low;
		high = max > high ? max : high;
	}
	line.min_residual = low;
	line.frame.base += line.frame.step * low;
	line.frame.width = width_of((uint64_t) high - low);
	line.size = FRAME_BYTES + SLOPE_BYTES + packed_size(count, line.frame.width);
	if (line.size < fit->size)
		*fit = line;
}

static Fit
fit_frame(const int64_t *values, uint32_t count)
{
	Fit fit = {0};

	assert(count > 0);
	kernels->min_max(values, count, &fit.min, &fit.max);
	find_step(&fit, values, count);
	fit.frame.base = fit.min;
	fit.frame.width = width_of(((uint64_t) fit.max - fit.min) / fit.frame.step);
	fit.size = FRAME_BYTES + packed_size(count, fit.frame.width);
	if (fit.frame.width > 0)
		try_line(&fit, values, count);
	return fit;
}

/* Bit-packs the fields.  May write up to eight bytes past their end. */
static void
pack(const int64_t *fields, uint32_t count, int width, char *out)
{
	uint64_t word = 0;
	int filled = 0;

	assert(width >= 1 && width <= 64);

	for (size_t i = 0; i < count; i++)
	{
		uint64_t field = fields[i];

		word |= field << filled;
		filled += width;
		if (filled >= 64)
		{
			memcpy(out, &word, sizeof(word));
			out += sizeof(word);
			filled -= 64;
			word = field >> 1 >> (width - filled - 1);
		}
	}
	memcpy(out, &word, sizeof(word));
}

static void
put_signed(Draft *draft, uint64_t value)
{
	buffer_put_varint(&draft->head, (value << 1) ^ -(value >> 63));
}

static void
put_fit(Draft *draft, const Fit *fit, const int64_t *values, uint32_t count)
{
	const Frame *frame = &fit->frame;

	draft_put_byte(draft, frame_is_level(frame) ? STREAM_PACKED : STREAM_LINE);
	draft_put_byte(draft, frame->width);
	put_signed(draft, frame->base);
	buffer_put_varint(&draft->head, frame->step);
	if (!frame_is_level(frame))
	{
		put_signed(draft, frame->slope);
		buffer_put_varint(&draft->head, frame->fraction);
	}

	for (uint32_t first = 0; first < count && frame->width > 0; first += BLOCK_VALUES)
	{
		int64_t fields[BLOCK_VALUES];
		uint32_t n = min_u64(count - first, BLOCK_VALUES);

		make_residuals(fit, values, first, n, fields);
		pack(fields, n, frame->width, buffer_extend(&draft->body, packed_size(n, frame->width)));
	}
}

size_t
framed_size(const int64_t *values, uint32_t count)
{
	return fit_frame(values, count).size;
}

void
put_frame(Draft *draft, const int64_t *values, uint32_t count)
{
	Fit fit = fit_frame(values, count);

	put_fit(draft, &fit, values, count);
}

static size_t
pairs_size(const Pairs *pairs, uint32_t count)
{
	return framed_size((const int64_t *) pairs->positions.data, count) +
		   framed_size((const int64_t *) pairs->values.data, count);
}

void
put_pairs(Draft *draft, StreamKind kind, const Pairs *pairs, uint32_t count)
{
	assert(kind == STREAM_RUN_LENGTH || kind == STREAM_PATCHED);
	assert(count > 0);
	draft_put_byte(draft, kind);
	buffer_put_varint(&draft->head, count);
	put_frame(draft, (const int64_t *) pairs->positions.data, count);
	put_frame(draft, (const int64_t *) pairs->values.data, count);
}

/*
 * Tries run-length encoding.  If it is clearly smaller than *size, updates *size, leaves the
 * repeats in the encoder and returns their number.  Otherwise returns zero.
 */
static uint32_t
try_run_length(Encoder *encoder, const int64_t *values, uint32_t count, int width, size_t *size)
{
	uint32_t repeats = kernels->count_repeats(values, count);
	int64_t *ends;
	int64_t *repeat_values;
	size_t repeats_size;

	if (!clearly_smaller(packed_size(repeats, width + REPEAT_END_BITS), packed_size(count, width)))
		return 0;
	ends = buffer_scratch(&encoder->repeats.positions, repeats * sizeof(int64_t));
	repeat_values = buffer_scratch(&encoder->repeats.values, repeats * sizeof(int64_t));
	for (size_t i = 1, repeat = 0; i < count; i++)
	{
		ends[repeat] = i;
		repeat_values[repeat] = values[i - 1];
		repeat += values[i] != values[i - 1];
	}
	ends[repeats - 1] = count;
	repeat_values[repeats - 1] = values[count - 1];

	repeats_size = pairs_size(&encoder->repeats, repeats);
	if (!clearly_smaller(repeats_size, *size))
		return 0;
	*size = repeats_size;
	return repeats;
}

/*
 * Finds the fences: the bounds outside which a value counts as an outlier.  Returns false if
 * the usual values are not much closer together than the whole range.  The minimum and maximum
 * are left out of the sample, since a special value such as infinity may fill any share of the
 * rows.
 */
static bool
find_fences(const Fit *fit, const int64_t *values, uint32_t count, int64_t *low, int64_t *high)
{
	int64_t sample[SAMPLE_VALUES];
	int n = 0;
	uint64_t bulk_range;

	for (size_t i = 0; i < SAMPLE_VALUES; i++)
	{
		int64_t value = values[i * count / SAMPLE_VALUES];
		int at = n;

		if (value == fit->min || value == fit->max)
			continue;
		for (n++; at > 0 && sample[at - 1] > value; at--)
			sample[at] = sample[at - 1];
		sample[at] = value;
	}
	if (n == 0)
	{
		*low = *high = values[count / 2];
		return true;
	}

	bulk_range = (uint64_t) sample[n - 1 - n / 12] - sample[n / 12];
	if (bulk_range >= ((uint64_t) fit->max - fit->min) / 32)
		return false;
	if (__builtin_sub_overflow(sample[n / 12], 2 * bulk_range, low))
		*low = INT64_MIN;
	if (__builtin_add_overflow(sample[n - 1 - n / 12], 2 * bulk_range, high))
		*high = INT64_MAX;
	return true;
}

/*
 * Lists the outliers in the encoder, and returns their number.  Also fills the encoder's
 * inliers with a copy of the values in which a neighbour replaces each outlier.
 */
static uint32_t
split_outliers(Encoder *encoder, const Fit *fit, const int64_t *values, uint32_t count)
{
	int64_t *inliers;
	int64_t *positions;
	int64_t *outliers;
	int64_t low;
	int64_t high;
	int64_t last;
	uint32_t found = 0;

	/* With narrow fields or few values, there is too little to gain. */
	if (fit->frame.width < 8 || count < SAMPLE_VALUES ||
		!find_fences(fit, values, count, &low, &high))
		return 0;
	inliers = buffer_scratch(&encoder->inliers, count * sizeof(int64_t));
	positions = buffer_scratch(&encoder->outliers.positions, count * sizeof(int64_t));
	outliers = buffer_scratch(&encoder->outliers.values, count * sizeof(int64_t));

	/* Find the first inlier.  There is one, since the fences were put around actual values. */
	for (size_t i = 0; (last = values[i]) < low || last > high; i++)
		;
	for (size_t i = 0; i < count; i++)
	{
		if (values[i] >= low && values[i] <= high)
			last = values[i];
		else
		{
			positions[found] = i;
			outliers[found++] = values[i];
		}
		inliers[i] = last;
	}
	return found;
}

void
put_ints(Encoder *encoder, Draft *draft, const int64_t *values, uint32_t count)
{
	Fit fit = fit_frame(values, count);
	size_t size = fit.size;
	uint32_t repeats = try_run_length(encoder, values, count, fit.frame.width, &size);
	uint32_t outliers = split_outliers(encoder, &fit, values, count);

	if (outliers > 0)
	{
		const int64_t *inliers = (const int64_t *) encoder->inliers.data;
		Fit inner = fit_frame(inliers, count);
		size_t inner_size = inner.size;
		uint32_t inner_repeats =
			try_run_length(encoder, inliers, count, inner.frame.width, &inner_size);

		if (clearly_smaller(inner_size + pairs_size(&encoder->outliers, outliers), size))
		{
			put_pairs(draft, STREAM_PATCHED, &encoder->outliers, outliers);
			values = inliers;
			fit = inner;
			repeats = inner_repeats;
		}
		else if (repeats > 0)
		{
			/* Trying the inliers may have overwritten the repeats, so find them again. */
			size = fit.size;
			repeats = try_run_length(encoder, values, count, fit.frame.width, &size);
		}
	}

	if (repeats > 0)
		put_pairs(draft, STREAM_RUN_LENGTH, &encoder->repeats, repeats);
	else
		put_fit(draft, &fit, values, count);
}
