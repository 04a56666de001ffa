/*
 * rounding.c
 *	  The kernels that round: floor(), ceil(), round(), trunc(), and casts that drop digits.
 */
#include "postgres.h"

#include "compat.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "common/int.h"

#include "expr/kernel.h"
#include "types/decimal.h"

/*
 * PostgreSQL rounds a quotient to at least 16 digits.  If the dividend, as an integer, is below
 * this, that never moves it onto or across a whole or a half number.
 */
#define EXACT_DIVIDEND INT64CONST(10000000000000000)

/*
 * A float becomes a numeric by being rounded to 15 digits.  That moves it by less than this share
 * of itself, and leaves at least a digit after the point of any number below the limit.
 */
#define FLOAT_CAST_ERROR 1e-14
#define FLOAT_CAST_LIMIT 1e13

/* What a numeric is to be rounded to. */
typedef struct Shape
{
	int scale; /* negative for tens, hundreds and so on */
	int64 most;
} Shape;

/* The divisor must be positive.  A half goes away from zero, as it does for numerics. */
static inline int64
divide_and_round(int64 value, int64 divisor, Rounding rounding)
{
	int64 quotient = value / divisor;
	int64 rest = value % divisor;

	switch (rounding)
	{
		case ROUND_DOWN:
			return quotient - (rest < 0);
		case ROUND_UP:
			return quotient + (rest > 0);
		case ROUND_NEAREST:
			return quotient + (rest >= divisor - Max(rest, 0)) - (-rest >= divisor + Min(rest, 0));
		default:
			return quotient;
	}
}

static inline double
round_float(double value, Rounding rounding)
{
	return rounding == ROUND_DOWN	   ? floor(value)
		   : rounding == ROUND_UP	   ? ceil(value)
		   : rounding == ROUND_NEAREST ? rint(value)
									   : trunc(value);
}

static int64 *
start_result(KernelCall *call, uint32 count, const uint64 *skip)
{
	int64 *values = owned_start(&call->result, call->memory, number_lane(call->result_type), count);

	call->result.vector.nulls = skip;
	return values;
}

/* Takes integers or decimals. */
static const Vector *
round_to_shape(KernelCall *call, const Vector *input, const uint64 *skip, Shape shape)
{
	int64 *values = start_result(call, input->count, skip);
	int64 divisor;
	int64 factor;

	if (input->lane == LANE_BYTES || input->scale - shape.scale > MAX_DECIMAL_SCALE)
		return NULL;
	divisor = powers_of_ten[Max(input->scale - shape.scale, 0)];
	factor = powers_of_ten[Max(shape.scale - input->scale, 0) + Max(-shape.scale, 0)];
	for (uint32 i = 0; i < input->count; i++)
	{
		int64 value =
			divisor > 1 ? divide_and_round(input->ints[i], divisor, call->variant) : input->ints[i];

		if (pg_mul_s64_overflow(value, factor, &values[i]) || values[i] > shape.most ||
			values[i] < -shape.most)
		{
			if (skip == NULL || !bit_test(skip, i))
				return NULL;
			values[i] = 0;
		}
	}
	call->result.vector.scale = Max(shape.scale, 0);
	return &call->result.vector;
}

/*
 * Rounds a positive float as if it had been cast to numeric first.  The result counts units of "up
 * / down", such as 1 / 100 for a scale of two.  "turn" is the nearest number of units at which the
 * result changes.  Returns -1 if the float is too large, or so near that turn that its last digits
 * matter.
 */
static inline int64
round_as_numeric(double value, double up, double down, Rounding rounding)
{
	double units = value * down / up;
	double turn = rounding == ROUND_NEAREST ? floor(units) + 0.5 : rint(units);

	if (!(units < FLOAT_CAST_LIMIT))
		return -1;

	/* It is the float nearest to that short decimal, so the cast gives exactly the decimal. */
	if (turn * up / down == value)
		return (int64) ceil(turn);
	if (fabs(units - turn) <= units * FLOAT_CAST_ERROR)
		return -1;
	return (int64) (rounding == ROUND_NEAREST ? rint(units) : floor(units));
}

/* For "round(x::numeric, 2)" and the like, where x is a float. */
static const Vector *
round_floats_to_shape(KernelCall *call, const Vector *input, const uint64 *skip, Shape shape)
{
	int64 *values = start_result(call, input->count, skip);
	int64 up = powers_of_ten[Max(-shape.scale, 0)];
	int64 down = powers_of_ten[Max(shape.scale, 0)];

	for (uint32 i = 0; i < input->count; i++)
	{
		double value = skip != NULL && bit_test(skip, i) ? 0 : key_to_float(input->ints[i]);
		int64 units = round_as_numeric(fabs(value), (double) up, (double) down, call->variant);

		if (units < 0 || pg_mul_s64_overflow(units, up, &units) || units > shape.most)
			return NULL;
		values[i] = value < 0 ? -units : units;
	}
	call->result.vector.scale = Max(shape.scale, 0);
	return &call->result.vector;
}

static const Vector *
round_floats(KernelCall *call, const Vector *input, const uint64 *skip)
{
	int64 *values = start_result(call, input->count, skip);
	double most = (double) greatest_number(call->result_type);

	for (uint32 i = 0; i < input->count; i++)
	{
		double value = round_float(key_to_float(input->ints[i]), call->variant);

		if (call->result_type == FLOAT8OID)
			values[i] = float_to_key(value);
		else if (fabs(value) < most)
			values[i] = (int64) value;
		else if (skip != NULL && bit_test(skip, i))
			values[i] = 0;
		else
			return NULL;
	}
	return &call->result.vector;
}

static const Vector *
apply_rounding(KernelCall *call, const Vector *const *inputs, const uint64 *skip)
{
	if (inputs[0]->lane == LANE_FLOAT)
		return round_floats(call, inputs[0], skip);
	return round_to_shape(call, inputs[0], skip, (Shape){0, greatest_number(call->result_type)});
}

static bool
set_shape(KernelCall *call, int scale, int precision)
{
	Shape *shape = call->state = palloc(sizeof(Shape));

	*shape = (Shape){scale,
					 precision <= MAX_DECIMAL_SCALE ? powers_of_ten[precision] - 1 : PG_INT64_MAX};
	return scale >= -MAX_DECIMAL_SCALE && scale <= MAX_DECIMAL_SCALE;
}

static bool
prepare_rescaling(KernelCall *call, const Datum *arguments)
{
	return set_shape(call, DatumGetInt32(arguments[1]), PG_INT32_MAX);
}

/* A negative scale looks like a huge one here, and is left to the executor too. */
static bool
prepare_numeric_cast(KernelCall *call, const Datum *arguments)
{
	int32 typmod = DatumGetInt32(arguments[1]);

	return typmod >= VARHDRSZ &&
		   set_shape(call, (typmod - VARHDRSZ) & 0xffff, (typmod - VARHDRSZ) >> 16);
}

static const Vector *
apply_shape(KernelCall *call, const Vector *const *inputs, const uint64 *skip)
{
	return (inputs[0]->lane == LANE_FLOAT ? round_floats_to_shape : round_to_shape)(
		call, inputs[0], skip, *(Shape *) call->state);
}

static const Vector *
apply_quotient(KernelCall *call, const Vector *const *inputs, const uint64 *skip)
{
	const Vector *a = inputs[0];
	const Vector *b = inputs[1];
	int64 *values = start_result(call, a->count, skip);
	int64 a_factor = powers_of_ten[Max(b->scale - a->scale, 0)];
	int64 b_factor = powers_of_ten[Max(a->scale - b->scale, 0)];

	if (a->lane == LANE_BYTES || b->lane == LANE_BYTES)
		return NULL;
	for (uint32 i = 0; i < a->count; i++)
	{
		int64 x;
		int64 y;

		if (!pg_mul_s64_overflow(a->ints[i], a_factor, &x) &&
			!pg_mul_s64_overflow(b->ints[i], b_factor, &y) && y > 0 && x < EXACT_DIVIDEND &&
			x > -EXACT_DIVIDEND)
			values[i] = divide_and_round(x, y, call->variant);
		else if (skip != NULL && bit_test(skip, i))
			values[i] = 0;
		else
			return NULL;
	}
	return &call->result.vector;
}

const Kernel rounding_kernel = {.varying_argument = EVERY_ARGUMENT, .apply = apply_rounding};

const Kernel rescaling_kernel = {
	.varying_argument = 0, .prepare = prepare_rescaling, .apply = apply_shape};

const Kernel numeric_cast_kernel = {
	.varying_argument = 0, .prepare = prepare_numeric_cast, .apply = apply_shape};

const Kernel quotient_kernel = {.varying_argument = EVERY_ARGUMENT, .apply = apply_quotient};
