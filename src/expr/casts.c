/*
 * casts.c
 *	  The kernels that cast text, or a jsonb scalar, to a number or a Boolean.
 *
 * Values from documents nearly always need such a cast.  We read only the plainest spellings, and
 * give up on any other, as on any that is an error.
 */
#include "postgres.h"

#include "compat.h"

#include "catalog/pg_type.h"
#include "common/int.h"
#include "utils/jsonb.h"

#include "document/json_value.h"
#include "expr/kernel.h"
#include "types/decimal.h"
#include "types/jsonb_check.h"

/* A decimal below this is exact as a float, so that one division rounds it correctly. */
#define EXACT_IN_FLOAT (INT64CONST(1) << 53)

/* Reads one row's number, or its Boolean as 0 or 1. */
static inline bool
read_value(const KernelCall *call, Bytes bytes, int64 *value, int *scale)
{
	JsonValue scalar;

	*scale = 0;
	if (call->variant == CAST_FROM_TEXT && call->result_type == BOOLOID)
	{
		*value = bytes_equal(bytes, (Bytes){"true", 4});
		return *value || bytes_equal(bytes, (Bytes){"false", 5});
	}

	/* A float can be minus zero, and a decimal cannot. */
	if (call->variant == CAST_FROM_TEXT)
		return text_to_decimal(bytes, value, scale) && (*value != 0 || bytes.data[0] != '-');

	if (!jsonb_is_valid(bytes))
		return false;
	scalar = json_root(bytes);
	*value = scalar.type == JENTRY_ISBOOL_TRUE;
	return call->result_type == BOOLOID
			   ? json_is_bool(scalar)
			   : scalar.type == JENTRY_ISNUMERIC && json_decimal(scalar, value, scale);
}

/* Brings all to the greatest scale, and notes what each displays if they differ. */
static bool
align_scales(KernelCall *call, int64 *values, const uint8 *scales, const uint64 *skip)
{
	Vector *result = &call->result.vector;

	for (uint32 i = 0; i < result->count; i++)
		result->scale = Max(result->scale, scales[i]);
	for (uint32 i = 0; i < result->count; i++)
	{
		if (scales[i] == result->scale || (skip != NULL && bit_test(skip, i)))
			continue;
		result->row_scales = scales;
		if (pg_mul_s64_overflow(values[i], powers_of_ten[result->scale - scales[i]], &values[i]))
			return false;
	}
	return true;
}

static const Vector *
apply_cast(KernelCall *call, const Vector *const *inputs, const uint64 *skip)
{
	const Vector *input = inputs[0];
	Lane lane = number_lane(call->result_type);
	int64 *values = owned_start(&call->result, call->memory, lane, input->count);
	uint8 *scales = buffer_scratch(&call->scratch, input->count);
	int64 most = lane == LANE_FLOAT ? EXACT_IN_FLOAT : greatest_number(call->result_type);

	call->result.vector.nulls = skip;
	for (uint32 i = 0; i < input->count; i++)
	{
		int64 value = 0;
		int scale = 0;

		if ((skip == NULL || !bit_test(skip, i)) &&
			(!read_value(call, input->bytes[i], &value, &scale) || value > most || value < -most ||
			 (lane == LANE_INT && scale > 0)))
			return NULL;
		values[i] = lane == LANE_FLOAT
						? float_to_key((double) value / (double) powers_of_ten[scale])
						: value;
		scales[i] = scale;
	}
	return lane != LANE_DECIMAL || align_scales(call, values, scales, skip) ? &call->result.vector
																			: NULL;
}

const Kernel cast_kernel = {.varying_argument = EVERY_ARGUMENT, .apply = apply_cast};
