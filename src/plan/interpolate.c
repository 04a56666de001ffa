/*
 * interpolate.c
 *	  Guesses the rows that match in a zone, from its bounds.
 *
 * When a limit such as "x < 10" falls between a zone's min and max, only some of its rows match.
 * We assume that the values are spread evenly between the two, as PostgreSQL does within a
 * histogram bucket.  Strings and some other types are first mapped to numbers.
 */
#include "postgres.h"

#include "compat.h"

#include "access/stratnum.h"
#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "plan/interpolate.h"

/* The most zones that we look at in one range of rows. */
#define SAMPLED_ZONES 16

/* How many bytes of a string, after the common prefix, go into its number. */
#define SCALAR_BYTES 8

bool
can_interpolate(const Leaf *leaf)
{
	if (leaf->matcher->pattern != NULL)
		return leaf->matcher->pattern->only_prefix;
	return leaf->condition->kind == CONDITION_COMPARE &&
		   leaf->condition->strategy != BTEqualStrategyNumber;
}

/* Reads the bytes after the first "skip" as a fraction, whose digits run from "low" to "high". */
static double
bytes_to_scalar(Bytes value, size_t skip, int low, int high)
{
	double place = 0;

	for (size_t i = Min(value.len, skip + SCALAR_BYTES); i-- > skip;)
		place = (place + Max(Min((uint8) value.data[i], high), low) - low) / (high - low + 1);
	return place;
}

/* The share of the strings from min to max that are less than the key. */
static double
bytes_below(Bytes min, Bytes max, Bytes key)
{
	Bytes ends[] = {min, max};
	size_t skip = 0;
	int low = UINT8_MAX;
	int high = 0;

	if (bytes_compare(key, min) <= 0 || bytes_compare(key, max) > 0)
		return bytes_compare(key, min) > 0;
	while (skip < Min(min.len, max.len) && min.data[skip] == max.data[skip])
		skip++;
	for (size_t end = 0; end < lengthof(ends); end++)
		for (size_t i = skip; i < Min(ends[end].len, skip + SCALAR_BYTES); i++)
		{
			int byte = (uint8) ends[end].data[i];

			low = Min(low, isdigit(byte) ? '0' : byte);
			high = Max(high, isdigit(byte) ? '9' : byte);
		}
	return fraction(bytes_to_scalar(key, skip, low, high) - bytes_to_scalar(min, skip, low, high),
					bytes_to_scalar(max, skip, low, high) - bytes_to_scalar(min, skip, low, high));
}

static double
lane_to_scalar(const Vector *values, int64 value)
{
	return values->lane == LANE_FLOAT ? key_to_float(value) : (double) value;
}

/* Returns NaN for a type that we cannot map to a number. */
static double
datum_to_scalar(Oid type, Datum value)
{
	bool failed = false;

	if (type == NUMERICOID)
		return DatumGetFloat8(DirectFunctionCall1(numeric_float8_no_overflow, value));
	if (type == INETOID || type == CIDROID)
		return convert_network_to_scalar(value, type, &failed);
	if (type != INTERVALOID)
		return NAN;
	return (double) DatumGetIntervalP(value)->time +
		   (DatumGetIntervalP(value)->day +
			(double) DatumGetIntervalP(value)->month * DAYS_PER_MONTH) *
			   USECS_PER_DAY;
}

static double
datums_below(Leaf *leaf, const Vector *min, const Vector *max, uint32 row)
{
	Oid type = leaf->condition->type->oid;
	double key = datum_to_scalar(type, leaf->matcher->keys[0]);
	double low;

	/* Guess that just over half match: with exactly half, BETWEEN would come out as no rows. */
	if (isnan(key) || !bound_is_exact(min, row) || !bound_is_exact(max, row))
		return leaf->condition->strategy < BTEqualStrategyNumber ? 0.52 : 0.48;
	low = datum_to_scalar(type, vector_datum(leaf->condition->type, min, row));
	return fraction(key - low,
					datum_to_scalar(type, vector_datum(leaf->condition->type, max, row)) - low);
}

static double
share_with_prefix(Bytes prefix, Bytes min, Bytes max)
{
	char *last = palloc(prefix.len + SCALAR_BYTES);

	memcpy(last, prefix.data, prefix.len);
	memset(last + prefix.len, UINT8_MAX, SCALAR_BYTES);
	return bytes_below(min, max, (Bytes){last, prefix.len + SCALAR_BYTES}) -
		   bytes_below(min, max, prefix);
}

static double
share_of_zone(Leaf *leaf, const Vector *min, const Vector *max, uint32 row)
{
	bool wants_low = leaf->condition->strategy < BTEqualStrategyNumber;
	double below;

	if (vector_is_null(min, row) || vector_is_null(max, row))
		return 0;
	if (leaf->matcher->pattern != NULL)
		return share_with_prefix(leaf->matcher->pattern->prefix, min->bytes[row], max->bytes[row]);

	if (min->lane != LANE_BYTES && min->lane == max->lane && min->scale == max->scale)
	{
		const IntSet *set = matcher_intset(leaf->matcher, min);
		double low = lane_to_scalar(min, min->ints[row]);
		double step = min->lane != LANE_FLOAT;

		if (set->count == 0)
			return 0;
		below = fraction((wants_low ? lane_to_scalar(min, set->intervals[0].high) + step
									: lane_to_scalar(min, set->intervals[0].low)) -
							 low,
						 lane_to_scalar(max, max->ints[row]) - low + step);
	}
	else if (leaf->condition->order->kind == ORDER_BYTES)
		below = bytes_below(min->bytes[row], max->bytes[row], leaf->matcher->key_bytes[0]);
	else if (leaf->condition->type->form == FORM_STRING)
		below = bytes_below(min->bytes[row], max->bytes[row],
							datum_to_bytes(leaf->condition->type, leaf->matcher->keys[0]));
	else
		below = datums_below(leaf, min, max, row);
	return wants_low ? below : 1 - below;
}

double
interpolate(Statistic *bounds, Leaf *leaf, Range rows)
{
	Range zones = partitioning_cover(&bounds->map->zones, rows);
	uint64 count = zones.end - zones.start;
	uint64 samples = Min(count, SAMPLED_ZONES);
	double sum = 0;

	Assert(bounds->kind == &min_kind && bounds->partner != NULL);
	for (uint64 i = 0; i < samples; i++)
	{
		uint64 zone = zones.start + i * count / samples;
		const Run *min = statistic_run(bounds, zone);
		const Run *max = statistic_run(bounds->partner, zone);

		sum += run_describes(min, zone) && run_describes(max, zone) &&
					   min->zones.start == max->zones.start
				   ? share_of_zone(leaf, min->values, max->values, zone - min->zones.start)
				   : 0.5;
	}
	return sum / (double) samples * (double) (rows.end - rows.start);
}
