/*
 * builder.c
 *	  Collects values into a flat vector that owns them.
 *
 * A numeric column is much cheaper to store and compare as scaled integers, so it starts out that
 * way.  That works while all values have one display scale and fit an int64.  At the first value
 * that does not, we convert the whole vector to PostgreSQL's digit format.
 */
#include "postgres.h"

#include "compat.h"

#include "types/builder.h"
#include "types/decimal.h"

Builder *
builder_create(const ValueType *type)
{
	Builder *builder = palloc(sizeof(Builder));

	builder->type = type;
	builder->nulls = builder->ints = builder->bytes = builder->heap =
		BUFFER_IN(CurrentMemoryContext);
	builder_reset(builder);
	return builder;
}

void
builder_reset(Builder *builder)
{
	Lane lane = LANE_INT;

	while (!value_type_has_lane(builder->type, lane))
		lane++;
	builder->vector = (Vector){.lane = lane};
	builder->null_count = 0;
	builder->nulls.len = builder->ints.len = builder->bytes.len = builder->heap.len = 0;
}

void
builder_release(Builder *builder)
{
	buffer_free(&builder->nulls);
	buffer_free(&builder->ints);
	buffer_free(&builder->bytes);
	buffer_free(&builder->heap);
	builder_reset(builder);
}

static void
extend_nulls(Builder *builder, uint32 rows)
{
	size_t missing = BITMAP_WORDS(rows) * sizeof(uint64) - builder->nulls.len;

	if (missing > 0)
		memset(buffer_extend(&builder->nulls, missing), 0, missing);
}

static void
push_bytes(Builder *builder, Bytes value)
{
	buffer_push(&builder->bytes, Bytes, ((Bytes){NULL, value.len}));
	buffer_append(&builder->heap, value.data, value.len);
}

static void
decimals_to_digits(Builder *builder)
{
	const Vector *decimals = builder_finish(builder);

	for (uint32 row = 0; row < decimals->count; row++)
		push_bytes(builder, vector_is_null(decimals, row)
								? (Bytes){"", 0}
								: vector_stored_bytes(builder->type, decimals, row));
	builder->ints.len = 0;
	builder->vector = (Vector){.lane = LANE_BYTES, .count = decimals->count};
}

void
builder_add_bytes(Builder *builder, Bytes value)
{
	Assert(builder->vector.lane == LANE_BYTES || builder->vector.lane == LANE_DECIMAL);
	if (builder->vector.lane == LANE_DECIMAL)
		decimals_to_digits(builder);
	push_bytes(builder, value);
	builder->vector.count++;
}

void
builder_end_bytes(Builder *builder, size_t start)
{
	Assert(builder->vector.lane == LANE_BYTES);
	buffer_push(&builder->bytes, Bytes, ((Bytes){NULL, builder->heap.len - start}));
	builder->vector.count++;
}

void
builder_repeat(Builder *builder, uint32 row, size_t start)
{
	size_t len = builder->vector.lane == LANE_BYTES ? ((Bytes *) builder->bytes.data)[row].len : 0;
	size_t end = builder->heap.len;

	if (row / 64 < buffer_count(&builder->nulls, uint64) &&
		bit_test((uint64 *) builder->nulls.data, row))
		builder_add_null(builder);
	else if (builder->vector.lane != LANE_BYTES)
		builder_add_int(builder, ((int64 *) builder->ints.data)[row]);
	else
	{
		(void) buffer_extend(&builder->heap, len);
		memcpy(builder->heap.data + end, builder->heap.data + start, len);
		builder_end_bytes(builder, end);
	}
}

void
builder_add_null(Builder *builder)
{
	extend_nulls(builder, builder->vector.count + 1);
	bit_set((uint64 *) builder->nulls.data, builder->vector.count);
	builder->null_count++;
	if (builder->vector.lane == LANE_BYTES)
		builder_add_bytes(builder, (Bytes){"", 0});
	else
		builder_add_int(builder, 0);
}

/* Can the next value be a scaled integer of this scale?  The first value sets the scale. */
static bool
takes_scale(Builder *builder, uint32 scale)
{
	if (builder->vector.lane != LANE_DECIMAL || scale > MAX_DECIMAL_SCALE)
		return false;
	if (builder->null_count == builder->vector.count)
		builder->vector.scale = (int) scale;
	return builder->vector.scale == (int) scale;
}

void
builder_add(Builder *builder, Datum value)
{
	Bytes bytes;
	uint32 whole_digits;
	uint32 scale;
	int64 decimal;

	if (builder->vector.lane == LANE_INT || builder->vector.lane == LANE_FLOAT)
	{
		builder_add_int(builder, datum_to_int(builder->type->oid, value));
		return;
	}

	bytes = datum_to_bytes(builder->type, value);
	if (builder->vector.lane == LANE_DECIMAL)
	{
		numeric_shape(bytes, &whole_digits, &scale);
		if (takes_scale(builder, scale) && numeric_to_decimal(bytes, (int) scale, &decimal))
		{
			builder_add_int(builder, decimal);
			return;
		}
	}
	builder_add_bytes(builder, bytes);
}

void
builder_add_row(Builder *builder, const Vector *vector, uint32 row)
{
	if (vector_is_null(vector, row))
		builder_add_null(builder);
	else if (vector->lane == LANE_BYTES ||
			 (vector->lane == LANE_DECIMAL && !takes_scale(builder, vector->scale)))
		builder_add_bytes(builder, vector_stored_bytes(builder->type, vector, row));
	else
		builder_add_int(builder, vector_int(vector, row));
}

const Vector *
builder_finish(Builder *builder)
{
	Vector *vector = &builder->vector;

	if (builder->null_count > 0)
	{
		extend_nulls(builder, vector->count);
		vector->nulls = (const uint64 *) builder->nulls.data;
	}

	if (vector->lane == LANE_BYTES)
	{
		Bytes *bytes = (Bytes *) builder->bytes.data;
		const char *next = builder->heap.data;

		for (uint32 row = 0; row < vector->count; row++)
		{
			bytes[row].data = next;
			next += bytes[row].len;
		}
		vector->bytes = bytes;
		vector->contiguous = true;
	}
	else
		vector->ints = (const int64 *) builder->ints.data;
	return vector;
}
