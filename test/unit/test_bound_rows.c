/*
 * test_bound_rows.c
 *	  The rows that a chunk's header allows for some values include all that have them, and few
 * more.
 */
#include "unit.h"

static int64_t
rough(uint32_t row)
{
	return row * INT64_C(10) + (int64_t) random_below(25) - 40000;
}

static int64_t
in_steps(uint32_t row)
{
	return rough(row) * 1000000;
}

static int64_t
repeated(uint32_t row)
{
	return row / 20 * INT64_C(1001);
}

static int64_t
from_least(uint32_t row)
{
	return INT64_MIN + row * INT64_C(3) + (int64_t) random_below(3);
}

static int64_t
to_greatest(uint32_t row)
{
	return INT64_MAX - (BATCH_ROWS - 1 - row) * INT64_C(3) - (int64_t) random_below(3);
}

/* To the encoder, whose sums wrap around, this is a straight line. */
static int64_t
wrapping(uint32_t row)
{
	return (int64_t) ((uint64_t) INT64_MAX - 4000 + row);
}

typedef struct Rising
{
	Sample sample;
	uint32_t most_rows; /* for one value */
} Rising;

static const Rising risings[] = {{{"rough", .lane = LANE_INT, rough}, 8},
								 {{"in_steps", .lane = LANE_INT, in_steps}, 8},
								 {{"repeated", .lane = LANE_INT, repeated}, 20},
								 {{"from_least", .lane = LANE_INT, from_least}, BATCH_ROWS},
								 {{"to_greatest", .lane = LANE_INT, to_greatest}, BATCH_ROWS},
								 {{"wrapping", .lane = LANE_INT, wrapping}, BATCH_ROWS}};

static bool
misses_none(Stored *stored, const Vector *values, Envelope wanted)
{
	Range rows = decoder_bound_rows(stored->decoder, wanted);

	for (uint32_t row = 0; row < values->count; row++)
		if (!vector_is_null(values, row) && values->ints[row] >= wanted.least &&
			values->ints[row] <= wanted.greatest && (row < rows.start || row >= rows.end))
			return false;
	return rows.end <= values->count;
}

/* Returns the most rows that were allowed for one value, or UINT64_MAX if a row was missed. */
static uint64_t
look_up(Encoder *encoder, const Sample *sample, uint32_t count, int null_percent)
{
	Vector values = sample_vector(sample, count, null_percent);
	Stored *stored = store(encoder, NULL, &values);
	bool is_right = misses_none(stored, &values, OPEN_ENVELOPE);
	uint64_t most = 0;

	for (uint32_t i = 0; i < 100; i++)
	{
		int64_t value = values.ints[i < 2 ? i * (count - 1) : random_below(count)];
		int64_t other = values.ints[random_below(count)];
		Range rows = decoder_bound_rows(stored->decoder, (Envelope){value, value});

		most = max_u64(most, rows.end - min_u64(rows.start, rows.end));
		is_right &= misses_none(stored, &values, (Envelope){value, value}) &&
					misses_none(stored, &values, (Envelope){value, other}) &&
					misses_none(stored, &values, (Envelope){INT64_MIN, value}) &&
					misses_none(stored, &values, (Envelope){value, INT64_MAX});
	}
	return is_right ? most : UINT64_MAX;
}

static void
test_sample(Encoder *encoder, const Sample *sample)
{
	static const uint32_t counts[] = {1, 2, 65, 1000, BATCH_ROWS};
	bool is_right = true;

	for (size_t i = 0; i < lengthof(counts); i++)
		is_right &= look_up(encoder, sample, counts[i], 0) <= counts[i] &&
					look_up(encoder, sample, counts[i], 10) <= counts[i];
	ok(is_right, "bounding the rows of %s misses none", sample->name);
}

static void
test_serial(Encoder *encoder)
{
	Vector values = sample_vector(sample_named("serial"), BATCH_ROWS, 0);
	Stored *stored = store(encoder, NULL, &values);
	Range some = decoder_bound_rows(stored->decoder, (Envelope){values.ints[70], values.ints[79]});
	Range below = decoder_bound_rows(stored->decoder, (Envelope){INT64_MIN, values.ints[0] - 1});
	Range above =
		decoder_bound_rows(stored->decoder, (Envelope){values.ints[BATCH_ROWS - 1] + 1, INT64_MAX});

	ok(some.start == 70 && some.end == 80, "the rows of a serial column are bounded exactly");
	ok(below.start >= below.end && above.start >= above.end, "values off the line have no rows");
}

void
test_bound_rows(void)
{
	Encoder *encoder = encoder_create(arena);

	test_serial(encoder);
	for (const Sample *sample = samples; sample->name != NULL; sample++)
		if (sample->lane == LANE_INT)
			test_sample(encoder, sample);
	for (const Rising *rising = risings; rising < risings + lengthof(risings); rising++)
	{
		test_sample(encoder, &rising->sample);
		if (rising->most_rows < BATCH_ROWS)
			ok(look_up(encoder, &rising->sample, BATCH_ROWS, 0) <= rising->most_rows,
			   "a value of %s is sought in at most %u rows", rising->sample.name,
			   rising->most_rows);
	}
}
