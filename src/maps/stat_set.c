/*
 * stat_set.c
 *	  set: all of a zone's distinct values, where they are few.
 *
 * With the values at hand, any condition on the column can simply be tried, so a
 * set proves "every row" as well as "no row".  Values are distinct by their stored
 * form and not by any equality, so a set depends on no collation.
 *
 * A zone's value is a byte that says whether it has nulls, and then each value as
 * a varint length and its bytes, sorted so that equal sets are stored once.  An
 * integer or a float's key is eight bytes.  The value is null if the set grew too large.
 */
#include "postgres.h"

#include "compat.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"

#include "maps/zone_map.h"

#define MAX_SET_VALUES 10000

/* A set of longer values would be a second copy of the column. */
#define MAX_MEMBER_BYTES 1024

typedef struct SetCollector
{
	Collector base;
	const ValueType *type;
	uint32 max_values;
	Interner *members;
	bool has_nulls;
	bool overflowed;
} SetCollector;

static bool
held_in_ints(const ValueType *type)
{
	return type->form == FORM_INT || type->form == FORM_FLOAT;
}

static const ValueType *
set_type(const ValueType *column)
{
	return value_type_create(BYTEAOID, -1, InvalidOid);
}

static List *
collectors_for_set(const ValueType *column, const OptionValue *options)
{
	SetCollector *collector = collector_create(&set_kind, sizeof(SetCollector), "");

	collector->type = column;
	collector->max_values = (uint32) options[0].number;
	collector->members = interner_create(CurrentMemoryContext);
	return list_make1(collector);
}

static void
add_to_set(Collector *base, Slice *slice)
{
	SetCollector *collector = (SetCollector *) base;
	const Vector *values;

	if (collector->overflowed)
		return;
	collector->has_nulls |= slice_null_count(slice) > 0;
	values = slice_distinct(slice);

	for (uint32 row = 0; row < values->count && !collector->overflowed; row++)
	{
		Bytes member = held_in_ints(collector->type)
						   ? (Bytes){(const char *) &values->ints[row], sizeof(int64)}
						   : vector_stored_bytes(collector->type, values, row);

		collector->overflowed = member.len > MAX_MEMBER_BYTES ||
								intern_bytes(collector->members, member) >= collector->max_values;
	}
}

static void
finish_set(Collector *base, Builder *out)
{
	SetCollector *collector = (SetCollector *) base;
	uint32 count = interner_count(collector->members);
	ByteBuffer set = BUFFER_IN(CurrentMemoryContext);
	Bytes *members = palloc(count * sizeof(Bytes));

	for (uint32 i = 0; i < count; i++)
		members[i] = interner_bytes(collector->members, i);
	qsort(members, count, sizeof(Bytes), bytes_qsort_compare);

	buffer_push(&set, uint8, collector->has_nulls);
	for (uint32 i = 0; i < count; i++)
	{
		buffer_put_varint(&set, members[i].len);
		buffer_append(&set, members[i].data, members[i].len);
	}
	if (collector->overflowed)
		builder_add_null(out);
	else
		builder_add_bytes(out, (Bytes){set.data, set.len});

	interner_reset(collector->members);
	collector->has_nulls = collector->overflowed = false;
}

static const Vector *
unpack_set(Statistic *statistic, Bytes set, bool *has_nulls)
{
	Cursor cursor = {statistic->map->source, set.data, set.data + set.len};
	Builder *builder = builder_create(statistic->column_type);

	*has_nulls = cursor_byte(&cursor) != 0;
	while (cursor.next < cursor.end)
	{
		size_t len = cursor_varint(&cursor);
		Bytes member = {cursor_take(&cursor, len), len};

		if (builder->vector.count == MAX_SET_VALUES ||
			(held_in_ints(builder->type) && len != sizeof(int64)))
			corrupt(cursor.source, "A set of values is malformed.");
		if (held_in_ints(builder->type))
			builder_add_int(builder, (int64) load_u64(member.data));
		else
			builder_add_bytes(builder, member);
	}
	builder->vector.source = cursor.source;
	return builder_finish(builder);
}

static bool
set_applies(Statistic *statistic, Leaf *leaf)
{
	return statistic->descriptor->basis[0] == '\0' &&
		   (leaf->condition->kind != CONDITION_OTHER || leaf->condition->cannot_fail);
}

static RowKinds
test_members(Statistic *statistic, Bytes set, Leaf *leaf)
{
	bool has_nulls;
	const Vector *members = unpack_set(statistic, set, &has_nulls);
	RowKinds kinds = has_nulls ? MAY_BE_NULL : 0;
	uint64 bits[BITMAP_WORDS(MAX_SET_VALUES)];

	if (members->count == 0)
		return kinds;
	if (matcher_can_match(leaf->matcher))
	{
		matcher_match(leaf->matcher, members, bits);
		for (uint32 i = 0; i < members->count; i++)
			kinds |= bit_test(bits, i) ? MAY_MATCH : MAY_MISS;
	}
	else if (leaf->matcher->trial.run != NULL)
		kinds |= leaf->matcher->trial.run(leaf->matcher->trial.arg, members);
	else
		kinds |= ANY_ROW_KIND & ~MAY_BE_NULL;
	return kinds;
}

static void
test_set(Statistic *statistic, const Run *run, Range zones, Leaf *leaf, RowKinds *kinds)
{
	Interner *sets = interner_create(CurrentMemoryContext);
	RowKinds *kinds_by_set = palloc(zones.end - zones.start);
	Bytes previous = {0};
	uint32 id = 0;

	/*
	 * Most zones share a set with another, so each set is tried once.  Often it is the very same
	 * entry of a dictionary as the zone before has, which needs no hashing.
	 */
	for (uint32 row = zones.start - run->zones.start; row < zones.end - run->zones.start;
		 row++, kinds++)
	{
		uint32 known = interner_count(sets);
		Bytes set = run->values->bytes[row];

		CHECK_FOR_INTERRUPTS();
		if (vector_is_null(run->values, row))
			continue;
		if (set.data != previous.data || set.len != previous.len)
			id = intern_bytes(sets, set);
		previous = set;
		if (id == known)
			kinds_by_set[id] = test_members(statistic, set, leaf);
		*kinds &= kinds_by_set[id];
	}
}

static char *
show_set(Statistic *statistic, const Vector *values, uint32 row)
{
	bool has_nulls;
	const Vector *members = unpack_set(statistic, values->bytes[row], &has_nulls);
	ArrayBuildState *array = initArrayResult(TEXTOID, CurrentMemoryContext, false);

	for (uint32 i = 0; i < members->count; i++)
		accumArrayResult(array,
						 CStringGetTextDatum(value_to_text(statistic->column_type, members, i)),
						 false, TEXTOID, CurrentMemoryContext);
	if (has_nulls)
		accumArrayResult(array, 0, true, TEXTOID, CurrentMemoryContext);
	return OidOutputFunctionCall(F_ARRAY_OUT, makeArrayResult(array, CurrentMemoryContext));
}

const StatisticKind set_kind = {
	.id = "set",
	.options = {{"max_values", OPTION_INTEGER, 1, MAX_SET_VALUES, 64}},
	.value_type = set_type,
	.make_collectors = collectors_for_set,
	.add = add_to_set,
	.finish = finish_set,
	.applies = set_applies,
	.test = test_set,
	.show = show_set,
};
