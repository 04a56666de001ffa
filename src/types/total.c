/*
 * total.c
 *	  An exact sum of integers or numerics.
 *
 * Adding numerics is slow, so scaled integers are added in 128 bits.  That subtotal is moved into a
 * numeric only when the scale changes, or when the result is wanted.
 */
#include "postgres.h"

#include "compat.h"

#include "utils/builtins.h"
#include "utils/datum.h"

#include "types/decimal.h"
#include "types/total.h"

void
total_add_numeric(Total *total, Datum value, MemoryContext memory)
{
	Datum before = total->rest;
	MemoryContext caller;

	if (before != 0)
		value = DirectFunctionCall2(numeric_add, before, value);
	caller = MemoryContextSwitchTo(memory);
	total->rest = datumCopy(value, false, -1);
	MemoryContextSwitchTo(caller);
	if (before != 0)
	{
		pfree(DatumGetPointer(before));
		pfree(DatumGetPointer(value));
	}
}

void
total_add_scaled(Total *total, int128 value, int scale, MemoryContext memory)
{
	if (total->has_scaled && total->scale != scale)
	{
		total_add_numeric(total, decimal_to_numeric(total->scaled, total->scale), memory);
		total->scaled = 0;
	}
	total->scaled += value;
	total->scale = scale;
	total->has_scaled = true;
}

void
total_add_row(Total *total, const ValueType *type, const Vector *values, uint32 row,
			  MemoryContext memory)
{
	Assert(!vector_is_null(values, row));
	if (values->lane == LANE_BYTES)
		total_add_numeric(total, vector_datum(type, values, row), memory);
	else
		total_add_scaled(total, vector_int(values, row), values->scale, memory);
}

Datum
total_value(const Total *total)
{
	Datum scaled = decimal_to_numeric(total->scaled, total->scale);

	return total->rest != 0 ? DirectFunctionCall2(numeric_add, total->rest, scaled) : scaled;
}
