/*
 * archive_bounds.c
 *	  Tells in a moment that no archived row can have some values of an index's keys.
 *
 * An application mostly works on its latest rows, whose ids and times lie beyond all archived ones.
 * To set up a scan, only to find that, would take longer than the statement does
 * on a heap.  So we compare an index's keys with the bounds that known_archive.c remembers.
 */
#include "postgres.h"

#include "compat.h"

#include "access/nbtree.h"
#include "catalog/pg_am.h"
#include "catalog/pg_type.h"
#include "utils/array.h"
#include "utils/rel.h"

#include "catalog/known_archive.h"
#include "settings.h"
#include "table/archive_bounds.h"
#include "types/value.h"

static bool
is_integer(Oid type)
{
	return type == INT2OID || type == INT4OID || type == INT8OID;
}

bool
key_may_be_bounded(Relation index, int column)
{
	Oid type = index->rd_opcintype[column];

	return index->rd_rel->relam == BTREE_AM_OID && index->rd_index->indkey.values[column] > 0 &&
		   index->rd_opfamily[column] < FirstNormalObjectId &&
		   (is_integer(type) || type == TIMESTAMPTZOID || type == TIMESTAMPOID || type == DATEOID);
}

static bool
value_misses(Envelope bounds, StrategyNumber strategy, int64 value)
{
	switch (strategy)
	{
		case BTLessStrategyNumber:
			return value <= bounds.least;
		case BTLessEqualStrategyNumber:
			return value < bounds.least;
		case BTEqualStrategyNumber:
			return value < bounds.least || value > bounds.greatest;
		case BTGreaterEqualStrategyNumber:
			return value > bounds.greatest;
		default:
			return strategy == BTGreaterStrategyNumber && value >= bounds.greatest;
	}
}

static bool
all_elements_miss(Envelope bounds, const ScanKeyData *key, Oid type)
{
	ArrayType *array = (ArrayType *) DatumGetPointer(key->sk_argument);
	bool misses = !VARATT_IS_EXTENDED(array) && !ARR_HASNULL(array);
	int width = type == INT2OID ? 2 : type == INT4OID || type == DATEOID ? 4 : 8;
	int count = misses ? ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array)) : 0;

	for (int i = 0; misses && i < count; i++)
		misses = value_misses(
			bounds, key->sk_strategy,
			datum_to_int(type, fetch_att(ARR_DATA_PTR(array) + (Size) i * width, true, width)));
	return misses;
}

static bool
key_misses(const Envelope *columns, Relation index, const ScanKeyData *key)
{
	int column = key->sk_attno - 1;
	Envelope bounds;
	Oid type;

	if ((key->sk_flags & ~SK_SEARCHARRAY) != 0 || !key_may_be_bounded(index, column))
		return false;
	type = OidIsValid(key->sk_subtype) ? key->sk_subtype : index->rd_opcintype[column];
	if (type != index->rd_opcintype[column] && !is_integer(type))
		return false;
	bounds = columns[index->rd_index->indkey.values[column] - 1];
	return key->sk_flags & SK_SEARCHARRAY
			   ? all_elements_miss(bounds, key, type)
			   : value_misses(bounds, key->sk_strategy, datum_to_int(type, key->sk_argument));
}

bool
keys_miss_archive(Relation table, Relation index, const ScanKeyData *keys, int count,
				  Snapshot snapshot)
{
	const Envelope *columns;

	if (!zoned_enable_pruning || !find_archive_bounds(table, snapshot, &columns))
		return false;
	for (int i = 0; columns != NULL && i < count; i++)
		if (key_misses(columns, index, &keys[i]))
			return true;
	return columns == NULL;
}
