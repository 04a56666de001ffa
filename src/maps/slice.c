/*
 * slice.c
 *	  The rows of one column that a chunk and a zone have in common.
 *
 * Data is written by chunks but summarized by zones, and their boundaries need not agree.  So each
 * chunk is cut into slices that lie within one zone.  Several statistics, often of several maps,
 * want the same things from a slice: its values, its distinct values, its extremes.  Each of those
 * is computed on first request and then cached.
 */
#include "postgres.h"

#include "compat.h"

#include "nodes/pg_list.h"

#include "codec/kernels.h"
#include "maps/slice.h"

/* A cached result of slice_extreme(). */
typedef struct Extreme
{
	const char *basis;
	int sign;
	Vector value;
	int64 integer;
} Extreme;

struct Slice
{
	const Vector *flat;
	const Vector *coded;
	uint32 start;
	uint32 count;
	uint32 null_count;
	Vector *values;
	Vector *distinct;
	List *extremes;
};

Slice *
slice_create(const Vector *flat, const Vector *coded, uint32 start, uint32 count)
{
	Slice *slice = palloc(sizeof(Slice));

	Assert(flat->codes == NULL);
	Assert(start <= flat->count && count <= flat->count - start);
	*slice = (Slice){flat, coded && coded->codes ? coded : NULL, start, count};
	if (flat->nulls != NULL && count == flat->count)
		slice->null_count = kernels->count_bits(flat->nulls, count);
	else if (flat->nulls != NULL)
		for (uint32 row = start; row < start + count; row++)
			slice->null_count += bit_test(flat->nulls, row);
	return slice;
}

uint32
slice_null_count(const Slice *slice)
{
	return slice->null_count;
}

static Vector *
gather(const Vector *flat, const uint32 *rows, uint32 count)
{
	Vector *result = palloc(sizeof(Vector));
	void *values = palloc(count * sizeof(Bytes) + BUFFER_SLACK);

	*result = vector_view(flat, 0, count);
	if (flat->lane == LANE_BYTES)
	{
		for (uint32 i = 0; i < count; i++)
			((Bytes *) values)[i] = flat->bytes[rows[i]];
		result->bytes = values;
	}
	else
	{
		for (uint32 i = 0; i < count; i++)
			((int64 *) values)[i] = flat->ints[rows[i]];
		result->ints = values;
	}
	return result;
}

const Vector *
slice_values(Slice *slice)
{
	uint32 *rows;
	uint32 count = 0;

	if (slice->values != NULL)
		return slice->values;
	if (slice->null_count == 0)
	{
		slice->values = palloc(sizeof(Vector));
		*slice->values = vector_view(slice->flat, slice->start, slice->count);
		return slice->values;
	}

	rows = palloc(slice->count * sizeof(uint32));
	for (uint32 row = slice->start; row < slice->start + slice->count; row++)
	{
		rows[count] = row;
		count += !bit_test(slice->flat->nulls, row);
	}
	return slice->values = gather(slice->flat, rows, count);
}

const Vector *
slice_distinct(Slice *slice)
{
	const Vector *coded = slice->coded;
	uint32 *rows;
	bool *seen = NULL;
	uint32 count = 0;

	if (slice->distinct != NULL)
		return slice->distinct;

	/* Removing duplicates takes a flag for each dictionary entry: too much for a short slice. */
	if (coded != NULL && coded->dictionary->count / 8 <= slice->count)
		seen = palloc0(coded->dictionary->count);
	else if (slice->flat->lane != LANE_BYTES)
		return slice_values(slice);

	rows = palloc(slice->count * sizeof(uint32));
	for (uint32 row = slice->start + slice->count; row-- > slice->start;)
	{
		if (vector_is_null(slice->flat, row))
			continue;
		rows[count] = row;
		if (seen == NULL)
			count++;
		else
		{
			count += !seen[coded->codes[row]];
			seen[coded->codes[row]] = true;
			if (count == coded->dictionary->count)
				break;
		}
	}
	return slice->distinct = gather(slice->flat, rows, count);
}

static Extreme *
remember_extreme(Slice *slice, Order *order, int sign, const Vector *values, uint32 row)
{
	Extreme *extreme = palloc(sizeof(Extreme));

	*extreme = (Extreme){order->basis, sign, vector_view(values, row, 1)};
	slice->extremes = lappend(slice->extremes, extreme);
	return extreme;
}

const Vector *
slice_extreme(Slice *slice, Order *order, int sign)
{
	const Vector *values;
	Extreme *least;
	Extreme *greatest;
	ListCell *cell;

	Assert(order->basis != NULL && (sign == -1 || sign == 1));
	if (slice->null_count == slice->count)
		return NULL;
	foreach(cell, slice->extremes)
	{
		Extreme *known = lfirst(cell);

		if (known->sign == sign && strcmp(known->basis, order->basis) == 0)
			return &known->value;
	}

	if (slice->flat->lane == LANE_BYTES)
	{
		values = slice_distinct(slice);
		return &remember_extreme(slice, order, sign, values, order_extreme(order, values, sign))
					->value;
	}

	values = slice_values(slice);
	least = remember_extreme(slice, order, -1, values, 0);
	greatest = remember_extreme(slice, order, 1, values, 0);
	kernels->min_max(values->ints, values->count, &least->integer, &greatest->integer);
	least->value.ints = &least->integer;
	greatest->value.ints = &greatest->integer;
	return sign < 0 ? &least->value : &greatest->value;
}
