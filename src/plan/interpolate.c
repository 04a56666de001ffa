/*
 * interpolate.c
 *	  Guesses the rows that match in a zone, from values taken to be spread evenly between its
 *bounds.
 */
#include "postgres.h"

#include "compat.h"

#include "access/stratnum.h"
#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "plan/interpolate.h"

/* Zones looked at in each stretch of rows in doubt. */
#define SAMPLED_ZONES 16

/* Bytes of a string that count towards its place between two others. */
#define PLACED_BYTES 8

bool
can_interpolate(const Leaf *leaf)
{
	if (leaf->matcher->pattern != NULL)
		return leaf->matcher->pattern->only_prefix;
	return leaf->condition->kind == CONDITION_COMPARE &&
		   leaf->condition->strategy != BTEqualStrategyNumber;
}

/* A number that rises with a string, among those made of the bytes from "low" to "high". */
static double
place_bytes(Bytes value, size_t skip, int low, int high)
{
	double place = 0;

	for (size_t i = Min(value.len, skip + PLACED_BYTES); i-- > skip;)
		place = (place + Max(Min((uint8) value.data[i], high), low) - low) / (high - low + 1);
	return place;
}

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
		for (size_t i = skip; i < Min(ends[end].len, skip + PLACED_BYTES); i++)
		{
			int byte = (uint8) ends[end].data[i];

			low = Min(low, isdigit(byte) ? '0' : byte);
			high = Max(high, isdigit(byte) ? '9' : byte);
		}
	return fraction(place_bytes(key, skip, low, high) - place_bytes(min, skip, low, high),
					place_bytes(max, skip, low, high) - place_bytes(min, skip, low, high));
}

static double
lane_number(const Vector *values, int64 value)
{
	return values->lane == LANE_FLOAT ? key_to_float(value) : (double) value;
}

/* NaN for a type that we cannot lay out on a line. */
static double
datum_number(Oid type, Datum value)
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
	double key = datum_number(type, leaf->matcher->keys[0]);
	double low;

	/* Not a half, or two limits within one zone would leave nothing between them. */
	if (isnan(key) || !bound_is_exact(min, row) || !bound_is_exact(max, row))
		return leaf->condition->strategy < BTEqualStrategyNumber ? 0.52 : 0.48;
	low = datum_number(type, vector_datum(leaf->condition->type, min, row));
	return fraction(key - low,
					datum_number(type, vector_datum(leaf->condition->type, max, row)) - low);
}

static double
share_with_prefix(Bytes prefix, Bytes min, Bytes max)
{
	char *last = palloc(prefix.len + PLACED_BYTES);

	memcpy(last, prefix.data, prefix.len);
	memset(last + prefix.len, UINT8_MAX, PLACED_BYTES);
	return bytes_below(min, max, (Bytes){last, prefix.len + PLACED_BYTES}) -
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
		double low = lane_number(min, min->ints[row]);
		double step = min->lane != LANE_FLOAT;

		if (set->count == 0)
			return 0;
		below = fraction((wants_low ? lane_number(min, set->intervals[0].high) + step
									: lane_number(min, set->intervals[0].low)) -
							 low,
						 lane_number(max, max->ints[row]) - low + step);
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

	for (uint64 i = 0; i < samples; i++)
	{
		uint64 zone = zones.start + i * count / samples;
		const Run *min = statistic_run(bounds, zone);
		const Run *max = statistic_run(bounds->partner, zone);

		sum += min->present && max->present && min->zones.start == max->zones.start
				   ? share_of_zone(leaf, min->values, max->values, zone - min->zones.start)
				   : 0.5;
	}
	return sum / (double) samples * (double) (rows.end - rows.start);
}
