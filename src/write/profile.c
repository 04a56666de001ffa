/*
 * profile.c
 *	  What the footer says about a column as a whole.
 *
 * While a column is written, its "profile" gathers its null count, its size, its longest value and
 * an estimate of its distinct values.  With these, a reader can check a declaration such as
 * varchar(10) or NOT NULL without reading rows, and can plan without ANALYZE.
 *
 * If a column has few distinct values, we also count the rows of each.  That tells the planner
 * which values are rare.
 */
#include "postgres.h"

#include "compat.h"

#include "access/transam.h"
#include "catalog/pg_type.h"
#include "common/hashfn.h"
#include "lib/hyperloglog.h"
#include "mb/pg_wchar.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"
#include "utils/timestamp.h"

#include "codec/kernels.h"
#include "types/decimal.h"
#include "write/profile.h"

/* 2,048 registers: an error of about 2%. */
#define SKETCH_BITS 11

#define MAX_COUNTED_VALUES 64
#define MAX_COUNTED_BYTES 64

struct Profile
{
	const ValueType *type;
	StoredColumn stored;
	uint64 rows;
	Envelope bounds;
	hyperLogLogState sketch;
	Interner *values; /* NULL once they are too many to count */
	uint64 value_rows[MAX_COUNTED_VALUES];
};

static char *
type_declaration(Oid type, int32 typmod)
{
	return name_to_file(format_type_extended(
		type, typmod,
		FORMAT_TYPE_TYPEMOD_GIVEN | (type >= FirstNormalObjectId ? FORMAT_TYPE_FORCE_QUALIFY : 0)));
}

Profile *
profile_create(const ColumnSpec *spec, const ValueType *type)
{
	Profile *profile = palloc0(sizeof(Profile));
	StoredColumn *stored = &profile->stored;

	profile->type = type;
	profile->bounds = (Envelope){PG_INT64_MAX, PG_INT64_MIN};
	initHyperLogLog(&profile->sketch, SKETCH_BITS);
	if (type->form != FORM_NUMERIC && type->form != FORM_JSONB)
		profile->values = interner_create(CurrentMemoryContext);

	zoned__column__init(stored);
	stored->name =
		spec->stored_name != NULL ? pstrdup(spec->stored_name) : name_to_file(spec->name);
	stored->type = unconstify(char *, type->name);
	stored->typmod = type->typmod;
	stored->is_binary = was_stored_as_text(type);
	stored->min_scale = PG_UINT32_MAX;
	stored->declaration = type_declaration(spec->type, spec->typmod);
	stored->base_declaration = type_declaration(type->oid, type->typmod);
	if (OidIsValid(spec->collation) && spec->collation != get_typcollation(type->oid))
		stored->collation = name_to_file(generate_collation_name(spec->collation));
	return profile;
}

static void
measure_strings(const ValueType *type, const Vector *values, uint32 *max_length)
{
	Order unpadded = {.trim = type->oid == BPCHAROID};

	for (uint32 row = 0; row < values->count; row++)
	{
		Bytes text = order_key(&unpadded, values->bytes[row]);

		if (text.len > *max_length)
		{
			uint32 length = pg_mbstrlen_with_len(text.data, (int) text.len);

			*max_length = Max(*max_length, length);
		}
	}
}

static void
measure_numeric(Bytes numeric, StoredColumn *stored)
{
	uint32 digits;
	uint32 scale;

	numeric_shape(numeric, &digits, &scale);
	stored->max_length = Max(stored->max_length, digits);
	stored->max_scale = Max(stored->max_scale, scale);
	stored->min_scale = Min(stored->min_scale, scale);
}

static void
measure_times(const Vector *values, uint32 *max_scale)
{
	for (uint32 row = 0; row < values->count && *max_scale < MAX_TIMESTAMP_PRECISION; row++)
		while (!TIMESTAMP_NOT_FINITE(values->ints[row]) &&
			   values->ints[row] % powers_of_ten[MAX_TIMESTAMP_PRECISION - *max_scale] != 0)
			++*max_scale;
}

void
measure_values(const ValueType *type, const Vector *values, StoredColumn *stored)
{
	int64 ends[2];

	if (type->form == FORM_STRING)
		measure_strings(type, values, &stored->max_length);
	else if (type->oid == TIMEOID || type->oid == TIMESTAMPOID || type->oid == TIMESTAMPTZOID)
		measure_times(values, &stored->max_scale);
	else if (values->lane == LANE_DECIMAL && values->count > 0)
	{
		kernels->min_max(values->ints, values->count, &ends[0], &ends[1]);
		for (size_t i = 0; i < lengthof(ends); i++)
			measure_numeric(datum_to_bytes(type, decimal_to_numeric(ends[i], values->scale)),
							stored);
	}
	else if (type->form == FORM_NUMERIC)
		for (uint32 row = 0; row < values->count; row++)
			measure_numeric(values->bytes[row], stored);
}

static bool
count_value(Profile *profile, const Vector *values, uint32 row, uint32 rows)
{
	uint32 id;

	if (values->lane != LANE_BYTES)
		id = intern_int(profile->values, values->ints[row]);
	else if (values->bytes[row].len <= MAX_COUNTED_BYTES)
		id = intern_bytes(profile->values, values->bytes[row]);
	else
		return false;
	if (id >= MAX_COUNTED_VALUES)
		return false;
	profile->value_rows[id] += rows;
	return true;
}

/* Adds a chunk to the count of each value.  Returns false if they are too many or too long. */
static bool
count_values(Profile *profile, const ChunkColumn *chunk)
{
	const Vector *values = slice_values(chunk->whole);
	const Vector *coded = chunk->coded;
	uint32 rows[MAX_COUNTED_VALUES] = {0};
	bool by_code = coded->codes != NULL && coded->dictionary->count <= MAX_COUNTED_VALUES;

	if (by_code)
	{
		for (uint32 row = 0; row < coded->count; row++)
			rows[coded->codes[row]] += !vector_is_null(coded, row);
		values = coded->dictionary;
	}
	for (uint32 i = 0; i < values->count; i++)
		if ((!by_code || rows[i] > 0) && !count_value(profile, values, i, by_code ? rows[i] : 1))
			return false;
	return true;
}

static uint32
sketch_hash(const Vector *values, uint32 row)
{
	if (values->lane == LANE_BYTES)
		return (uint32) hash_stored_bytes(values->bytes[row]);
	return murmurhash32((values->ints[row] * UINT64CONST(0x9E3779B97F4A7C15)) >> 32);
}

static void
widen_bounds(Envelope *bounds, const Vector *values)
{
	int64 least;
	int64 greatest;

	if (values->lane != LANE_INT || values->count == 0)
		return;
	kernels->min_max(values->ints, values->count, &least, &greatest);
	*bounds = (Envelope){Min(bounds->least, least), Max(bounds->greatest, greatest)};
}

Envelope
profile_bounds(const Profile *profile)
{
	return profile->bounds.least <= profile->bounds.greatest ? profile->bounds : OPEN_ENVELOPE;
}

void
profile_add(Profile *profile, const ChunkColumn *chunk, uint64 stored_bytes)
{
	StoredColumn *stored = &profile->stored;
	const Vector *flat = chunk->flat;
	const Vector *distinct = slice_distinct(chunk->whole);

	Assert(flat->count > 0);
	Assert(flat->lane != LANE_BYTES || flat->contiguous);
	profile->rows += flat->count;
	stored->stored_bytes += stored_bytes;
	stored->null_count += slice_null_count(chunk->whole);
	if (flat->lane == LANE_BYTES)
		stored->value_bytes += flat->bytes[flat->count - 1].data +
							   flat->bytes[flat->count - 1].len - flat->bytes[0].data;
	else
		stored->value_bytes += (uint64) (flat->count - slice_null_count(chunk->whole)) *
							   (profile->type->byval ? profile->type->len : sizeof(int64));

	measure_values(profile->type, distinct, stored);
	widen_bounds(&profile->bounds, distinct);
	for (uint32 row = 0; row < distinct->count; row++)
		addHyperLogLog(&profile->sketch, sketch_hash(distinct, row));
	if (profile->values != NULL && !count_values(profile, chunk))
		profile->values = NULL;
}

StoredColumn *
profile_finish(Profile *profile, Output *output)
{
	StoredColumn *stored = &profile->stored;
	uint64 present = profile->rows - stored->null_count;
	Builder *builder;

	if (profile->values == NULL)
	{
		stored->distinct = (uint64) Min(estimateHyperLogLog(&profile->sketch), (double) present);
		return stored;
	}

	/*
	 * Where values hardly repeat, their list would be a second copy of the column.  An enum's is
	 * kept anyway, so that a reader can check that its own type has all the labels.
	 */
	stored->distinct = interner_count(profile->values);
	if (stored->distinct == 0 ||
		(stored->distinct > present / 2 && !type_is_enum(profile->type->oid)))
		return stored;

	builder = builder_create(profile->type);
	for (uint32 id = 0; id < stored->distinct; id++)
		if (builder->vector.lane == LANE_BYTES)
			builder_add_bytes(builder, interner_bytes(profile->values, id));
		else
			builder_add_int(builder, interner_ints(profile->values)[id]);
	stored->values = output_inline(output, builder_finish(builder));
	stored->n_value_rows = stored->distinct;
	stored->value_rows = profile->value_rows;
	return stored;
}
