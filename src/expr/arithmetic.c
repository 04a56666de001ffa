/*
 * arithmetic.c
 *	  The kernel for the four operations, signs and widening casts, on vectors of numbers.
 *
 * Integers and scaled numerics are computed in 64 bits, and floats as doubles.  The kernel gives
 * up on a batch with an overflow, a division by zero, or a float that is not finite.
 */
#include "postgres.h"

#include "compat.h"

#include <float.h>
#include <math.h>

#include "catalog/pg_type.h"
#include "common/int.h"

#include "expr/kernel.h"
#include "types/decimal.h"

static inline bool
integer_fails(Operation operation, int64 a, int64 b, int64 *result)
{
	switch (operation)
	{
		case OPERATION_ADD:
			return pg_add_s64_overflow(a, b, result);
		case OPERATION_SUBTRACT:
			return pg_sub_s64_overflow(a, b, result);
		case OPERATION_MULTIPLY:
			return pg_mul_s64_overflow(a, b, result);
		default:
			if (b == 0 || (b == -1 && a == PG_INT64_MIN))
				return true;

			/* Dividing 32 bits is several times as fast on many processors. */
			if (((uint64) a | (uint64) b) <= PG_UINT32_MAX)
				*result = operation == OPERATION_DIVIDE ? (uint32) a / (uint32) b
														: (uint32) a % (uint32) b;
			else
				*result = operation == OPERATION_DIVIDE ? a / b : a % b;
			return false;
	}
}

static inline bool
float_fails(Operation operation, double a, double b, int64 *key)
{
	double result = operation == OPERATION_ADD		  ? a + b
					: operation == OPERATION_SUBTRACT ? a - b
					: operation == OPERATION_MULTIPLY ? a * b
													  : a / b;

	*key = float_to_key(result);
	return !isfinite(result) ||
		   (result == 0 && operation >= OPERATION_MULTIPLY && a != 0 && b != 0);
}

static pg_attribute_always_inline bool
calculate_floats(Operation operation, const Vector *a, const Vector *b, const uint64 *skip,
				 int64 *out)
{
	for (uint32 i = 0; i < a->count; i++)
		if (float_fails(operation, key_to_float(a->ints[i]), key_to_float(b->ints[i]), &out[i]) &&
			!(skip && bit_test(skip, i)))
			return false;
	return true;
}

/* A numeric sum has the greater scale of its terms, and a product the sum of theirs. */
static pg_attribute_always_inline bool
calculate_ints(Operation operation, Oid type, const Vector *a, const Vector *b, const uint64 *skip,
			   int64 *out, int *scale)
{
	int64 most = greatest_number(type);
	int64 a_factor = 1;
	int64 b_factor = 1;

	*scale = a->scale + b->scale;
	if (operation != OPERATION_MULTIPLY)
	{
		*scale = Max(a->scale, b->scale);
		a_factor = powers_of_ten[*scale - a->scale];
		b_factor = powers_of_ten[*scale - b->scale];
	}

	for (uint32 i = 0; i < a->count; i++)
	{
		int64 x;
		int64 y;

		if (unlikely(pg_mul_s64_overflow(a->ints[i], a_factor, &x) ||
					 pg_mul_s64_overflow(b->ints[i], b_factor, &y) ||
					 integer_fails(operation, x, y, &out[i]) || out[i] > most ||
					 out[i] < -most - 1))
		{
			if (!(skip && bit_test(skip, i)))
				return false;
			out[i] = 0;
		}
	}
	return *scale <= MAX_DECIMAL_SCALE;
}

/*
 * Each row's result displays as many digits as it would if its terms were alone in their vectors.
 */
static const uint8 *
combine_row_scales(KernelCall *call, const Vector *a, const Vector *b)
{
	uint8 *scales = buffer_scratch(&call->scratch, a->count);

	for (uint32 i = 0; i < a->count; i++)
		scales[i] = call->variant == OPERATION_MULTIPLY ? row_scale(a, i) + row_scale(b, i)
														: Max(row_scale(a, i), row_scale(b, i));
	return scales;
}

static pg_attribute_always_inline bool
calculate_pairs(Operation operation, KernelCall *call, const Vector *a, const Vector *b, int64 *out)
{
	Vector *result = &call->result.vector;

	if (result->lane == LANE_FLOAT)
		return calculate_floats(operation, a, b, result->nulls, out);
	return calculate_ints(operation, call->result_type, a, b, result->nulls, out, &result->scale);
}

/* Each operation gets a loop of its own. */
static bool
calculate_binary(KernelCall *call, const Vector *a, const Vector *b, int64 *out)
{
	if (a->row_scales != NULL || b->row_scales != NULL)
		call->result.vector.row_scales = combine_row_scales(call, a, b);
	switch (call->variant)
	{
		case OPERATION_ADD:
			return calculate_pairs(OPERATION_ADD, call, a, b, out);
		case OPERATION_SUBTRACT:
			return calculate_pairs(OPERATION_SUBTRACT, call, a, b, out);
		case OPERATION_MULTIPLY:
			return calculate_pairs(OPERATION_MULTIPLY, call, a, b, out);
		case OPERATION_DIVIDE:
			return calculate_pairs(OPERATION_DIVIDE, call, a, b, out);
		default:
			return calculate_pairs(OPERATION_MODULO, call, a, b, out);
	}
}

/* Both sides of the division are exact, so it rounds as reading the numeric's text would. */
static bool
widen_to_floats(const Vector *a, int64 *out)
{
	const int64 exact = INT64CONST(1) << DBL_MANT_DIG;
	double divisor = (double) powers_of_ten[a->scale];

	for (uint32 i = 0; a->scale == 0 && i < a->count; i++)
		out[i] = float_to_key((double) a->ints[i]);
	for (uint32 i = 0; a->scale > 0 && i < a->count; i++)
	{
		if (a->ints[i] > exact || a->ints[i] < -exact)
			return false;
		out[i] = float_to_key((double) a->ints[i] / divisor);
	}
	return true;
}

static void
change_float_signs(Operation operation, const Vector *a, int64 *out)
{
	for (uint32 i = 0; i < a->count; i++)
	{
		double value = key_to_float(a->ints[i]);

		out[i] = float_to_key(operation == OPERATION_NEGATE ? -value
							  : operation == OPERATION_ABS	? fabs(value)
															: (value > 0) - (value < 0));
	}
}

static bool
change_signs(KernelCall *call, const Vector *a, int64 *out)
{
	int64 least = -greatest_number(call->result_type);

	for (uint32 i = 0; i < a->count; i++)
	{
		int64 value = a->ints[i];

		if (value < least)
			return false;
		out[i] = call->variant == OPERATION_SIGN				  ? (value > 0) - (value < 0)
				 : call->variant == OPERATION_NEGATE || value < 0 ? -value
																  : value;
	}
	if (call->variant != OPERATION_SIGN)
	{
		call->result.vector.scale = a->scale;
		call->result.vector.row_scales = a->row_scales;
	}
	return true;
}

static const Vector *
calculate(KernelCall *call, const Vector *const *inputs, const uint64 *skip)
{
	const Vector *a = inputs[0];
	const Vector *b = call->nargs > 1 ? inputs[1] : NULL;
	OwnedVector *out = &call->result;
	Lane lane = number_lane(call->result_type);
	int64 *values = owned_start(out, call->memory, lane, a->count);
	bool done = true;

	if (a->lane == LANE_BYTES || (b != NULL && b->lane == LANE_BYTES))
		return NULL;
	out->vector.nulls = skip;

	if (b != NULL)
		done = calculate_binary(call, a, b, values);
	else if (call->variant != OPERATION_WIDEN && lane == LANE_FLOAT)
		change_float_signs(call->variant, a, values);
	else if (call->variant != OPERATION_WIDEN)
		done = change_signs(call, a, values);
	else if (lane == LANE_FLOAT && a->lane != LANE_FLOAT)
		done = widen_to_floats(a, values);
	else
		out->vector.ints = a->ints;
	return done ? &out->vector : NULL;
}

const Kernel arithmetic_kernel = {.varying_argument = EVERY_ARGUMENT, .apply = calculate};
