/*
 * arithmetic.c
 *	  The kernel for the four operations and for widening casts, on vectors of numbers.
 *
 * Integers and scaled numerics are computed in 64 bits, and floats as doubles.  The kernel gives
 * up on a batch with an overflow, a division by zero, or a float that is not finite.
 */
#include "postgres.h"

#include "compat.h"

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

static bool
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
static bool
calculate_ints(Operation operation, Oid type, const Vector *a, const Vector *b, const uint64 *skip,
			   int64 *out, int *scale)
{
	int64 most = type == INT2OID ? PG_INT16_MAX : type == INT4OID ? PG_INT32_MAX : PG_INT64_MAX;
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

static const Vector *
calculate(KernelCall *call, const Vector *const *inputs, const uint64 *skip)
{
	const Vector *a = inputs[0];
	const Vector *b = call->nargs > 1 ? inputs[1] : NULL;
	Operation operation = call->variant;
	OwnedVector *out = &call->result;
	Lane lane = call->result_type == FLOAT8OID	  ? LANE_FLOAT
				: call->result_type == NUMERICOID ? LANE_DECIMAL
												  : LANE_INT;
	int64 *values = owned_start(out, call->memory, lane, a->count);
	bool done = true;

	if (a->lane == LANE_BYTES || (b != NULL && b->lane == LANE_BYTES))
		return NULL;
	out->vector.nulls = skip;

	if (b == NULL && lane == LANE_FLOAT && a->lane == LANE_INT)
		for (uint32 i = 0; i < a->count; i++)
			values[i] = float_to_key((double) a->ints[i]);
	else if (b == NULL)
		out->vector.ints = a->ints;
	else if (lane == LANE_FLOAT)
		done = calculate_floats(operation, a, b, skip, values);
	else
		done = calculate_ints(operation, call->result_type, a, b, skip, values, &out->vector.scale);
	return done ? &out->vector : NULL;
}

const Kernel arithmetic_kernel = {.varying_argument = EVERY_ARGUMENT, .apply = calculate};
