/*
 * agg_percentile.c
 *	  percentile_cont() and percentile_disc(), of a type that is held in integers.
 *
 * They keep every value, with its group.  At the end the values are dealt out by group, and the one
 * of the wanted rank is found without a full sort.  Past their share of memory, they are sorted on
 * disk instead.
 */
#include "postgres.h"

#include "compat.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "common/pg_prng.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/fmgroids.h"
#include "utils/memutils.h"
#include "utils/typcache.h"

#include "aggregate/kind.h"
#include "aggregate/pair_sorter.h"

/* Its group, itself and its copy when it is dealt out. */
#define BYTES_PER_VALUE (sizeof(uint32) + 2 * sizeof(int64))

typedef struct Percentile
{
	double fraction;
	bool is_continuous;
	int64 flip; /* all ones if the order is descending, which inverting the bits makes ascending */

	/* These start afresh with the states. */
	MemoryContext memory;
	ByteBuffer groups;
	ByteBuffer values;
	int64 *dealt;
	int64 *ends; /* of each group's values there */
	PairSorter *sorter;
} Percentile;

static Oid
sort_operator_of(const Aggref *aggref)
{
	return linitial_node(SortGroupClause, aggref->aggorder)->sortop;
}

static TypeCacheEntry *
type_of(const Aggref *aggref)
{
	return lookup_type_cache(exprType((Node *) linitial_node(TargetEntry, aggref->args)->expr),
							 TYPECACHE_LT_OPR | TYPECACHE_GT_OPR);
}

static bool
percentile_accepts(const Aggref *aggref)
{
	const Const *fraction;
	const TypeCacheEntry *type;

	if (aggref->aggfnoid != F_PERCENTILE_CONT_FLOAT8_FLOAT8 &&
		aggref->aggfnoid != F_PERCENTILE_DISC_FLOAT8_ANYELEMENT)
		return false;
	fraction = linitial(aggref->aggdirectargs);
	type = type_of(aggref);
	return IsA(fraction, Const) && !fraction->constisnull &&
		   DatumGetFloat8(fraction->constvalue) >= 0 && DatumGetFloat8(fraction->constvalue) <= 1 &&
		   value_type_create(type->type_id, -1, InvalidOid)->form <= FORM_FLOAT &&
		   (sort_operator_of(aggref) == type->lt_opr || sort_operator_of(aggref) == type->gt_opr);
}

static void
percentile_setup(GroupStates *states, const Aggref *aggref)
{
	Percentile *percentile = states->own = palloc0(sizeof(Percentile));

	percentile->fraction = DatumGetFloat8(linitial_node(Const, aggref->aggdirectargs)->constvalue);
	percentile->is_continuous = aggref->aggfnoid == F_PERCENTILE_CONT_FLOAT8_FLOAT8;
	percentile->flip = sort_operator_of(aggref) == type_of(aggref)->gt_opr ? -1 : 0;
}

static void
percentile_end(GroupStates *states)
{
	Percentile *percentile = states->own;

	pair_sorter_end(percentile->sorter);
	*percentile = (Percentile){percentile->fraction, percentile->is_continuous, percentile->flip};
}

static void
move_to_sorter(Percentile *percentile, const GroupStates *states)
{
	if (percentile->sorter == NULL)
		percentile->sorter = pair_sorter_create(percentile->memory, false, states->most_held);
	for (size_t i = 0; i < buffer_count(&percentile->values, int64); i++)
		pair_sorter_put(percentile->sorter, (Pair){((uint32 *) percentile->groups.data)[i],
												   ((int64 *) percentile->values.data)[i]});
	buffer_free(&percentile->groups);
	buffer_free(&percentile->values);
}

static void
percentile_add(GroupStates *states, const Vector *values, Grouping grouping)
{
	Percentile *percentile = states->own;
	uint32 *groups;
	int64 *kept;

	if (percentile->memory == NULL)
	{
		percentile->memory =
			AllocSetContextCreate(states->memory, "zoned percentile", ALLOCSET_DEFAULT_SIZES);
		percentile->groups = percentile->values = BUFFER_IN(percentile->memory);
	}
	groups = buffer_extend(&percentile->groups, values->count * sizeof(uint32));
	kept = buffer_extend(&percentile->values, values->count * sizeof(int64));
	for (uint32 i = 0; i < values->count; i++)
	{
		groups[i] = group_of(grouping, i);
		kept[i] = values->ints[i] ^ percentile->flip;
	}
	states_count_rows(states, values->count, grouping);
	if (percentile->sorter != NULL ||
		buffer_count(&percentile->values, int64) * BYTES_PER_VALUE > states->most_held)
		move_to_sorter(percentile, states);
}

static void
deal_out(Percentile *percentile, const GroupStates *states)
{
	const uint32 *groups = (uint32 *) percentile->groups.data;
	const int64 *values = (int64 *) percentile->values.data;
	size_t count = buffer_count(&percentile->values, int64);
	int64 *ends = MemoryContextAllocHuge(percentile->memory, states->groups * sizeof(int64));
	int64 start = 0;

	for (uint32 group = 0; group < states->groups; start += states_counts(states)[group++])
		ends[group] = start;
	percentile->dealt = MemoryContextAllocHuge(percentile->memory, count * sizeof(int64));
	for (size_t i = 0; i < count; i++)
		percentile->dealt[ends[groups[i]]++] = values[i];
	percentile->ends = ends;
}

/* Moves the values that are below a bound to the front, without a branch, and counts them. */
static int64
move_lesser_forward(int64 *values, int64 count, int128 bound)
{
	int64 lesser = 0;

	CHECK_FOR_INTERRUPTS();
	for (int64 i = 0; i < count; i++)
	{
		int64 value = values[i];

		values[i] = values[lesser];
		values[lesser] = value;
		lesser += value < bound;
	}
	return lesser;
}

/* Quickselect.  Afterwards no value before that place is greater, and none after it is less. */
static int64
select_rank(int64 *values, int64 count, int64 rank)
{
	for (;;)
	{
		int64 pivot = values[pg_prng_uint64_range(&pg_global_prng_state, 0, count - 1)];
		int64 lesser = move_lesser_forward(values, count, pivot);

		if (rank < lesser)
		{
			count = lesser;
			continue;
		}
		lesser += move_lesser_forward(values + lesser, count - lesser, (int128) pivot + 1);
		if (rank < lesser)
			return pivot;
		values += lesser;
		count -= lesser;
		rank -= lesser;
	}
}

/* Finds a group's values of two ranks, which are equal or adjoin.  Groups come in order. */
static void
find_ranks(GroupStates *states, uint32 group, const int64 ranks[2], int64 found[2])
{
	Percentile *percentile = states->own;
	int64 count = states_counts(states)[group];
	int64 *values;
	Pair pair;

	if (percentile->sorter != NULL)
	{
		for (int64 rank = 0; rank < count && pair_sorter_next(percentile->sorter, &pair); rank++)
			for (int i = 0; i < 2; i++)
				found[i] = rank == ranks[i] ? pair.number : found[i];
		return;
	}
	if (percentile->dealt == NULL)
		deal_out(percentile, states);
	values = percentile->dealt + percentile->ends[group] - count;
	found[0] = found[1] = select_rank(values, count, ranks[0]);
	if (ranks[1] > ranks[0])
		found[1] = select_rank(values + ranks[1], count - ranks[1], 0);
}

static NullableDatum
percentile_result(GroupStates *states, uint32 group)
{
	const Percentile *percentile = states->own;
	double count = (double) states_counts(states)[group];
	double place = percentile->is_continuous ? percentile->fraction * (count - 1)
											 : Max(ceil(percentile->fraction * count) - 1, 0);
	int64 ranks[2] = {(int64) floor(place), (int64) ceil(place)};
	int64 found[2] = {0};
	double low;
	double high;

	if (count == 0)
		return (NullableDatum){0, true};
	find_ranks(states, group, ranks, found);
	if (ranks[0] == ranks[1])
		return (NullableDatum){int_to_datum(states->type->oid, found[0] ^ percentile->flip)};

	low = key_to_float(found[0] ^ percentile->flip);
	high = key_to_float(found[1] ^ percentile->flip);
	return (NullableDatum){Float8GetDatum(low + (place - floor(place)) * (high - low))};
}

const AggregateKind percentile_aggregate = {
	.accepts = percentile_accepts,
	.holds_values = true,
	.setup = percentile_setup,
	.end = percentile_end,
	.add = percentile_add,
	.result = percentile_result,
};
