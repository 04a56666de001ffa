/*
 * answer.c
 *	  Aggregates over whole zones, from their statistics.
 *
 * A zone is answered for all aggregates or for none, and only from statistics that
 * are exact: never from a bound that was cut short, nor from another order's.
 */
#include "postgres.h"

#include "compat.h"

#include "scan/answer.h"

typedef struct Need
{
	Accumulator *accumulator;
	const StoredColumn *column; /* NULL for count(*) */
	Statistic *values;			/* bounds or sums */
	Statistic *nulls;
} Need;

struct Answerer
{
	ZoneMap *map; /* NULL if there is nothing but count(*) */
	ZoneMap *first_map;
	int count;
	Need needs[FLEXIBLE_ARRAY_MEMBER];
};

static bool
needs_count(const Accumulator *accumulator)
{
	return accumulator->reduction == REDUCE_COUNT || accumulator->is_average;
}

static bool
find_need(Need *need, ZoneMap *map, const Binding *binding)
{
	const Accumulator *accumulator = need->accumulator;

	if (binding->stored == NOT_STORED)
		return false;
	need->column = map->footer->columns[binding->stored];
	need->nulls = zone_map_find(map, binding, &null_count_kind, "");
	if (needs_count(accumulator) && need->nulls == NULL && need->column->null_count > 0 &&
		map->zones.count > 1)
		return false;

	switch (accumulator->reduction)
	{
		case REDUCE_COUNT:
			return true;
		case REDUCE_SMALL_SUM:
		case REDUCE_EXACT_SUM:
			need->values = zone_map_find(map, binding, &sum_kind, "");
			return need->values != NULL;
		case REDUCE_MIN:
		case REDUCE_MAX:
			/* Bounds in byte order have lost a char(n)'s padding. */
			need->values = zone_map_find(
				map, binding, accumulator->reduction == REDUCE_MIN ? &min_kind : &max_kind,
				accumulator->order->basis);
			return need->values != NULL && !accumulator->order->trim;
		default:
			return false;
	}
}

static Answerer *
try_map(TableFile *file, List *accumulators, ZoneMap *map)
{
	Answerer *answerer =
		palloc0(offsetof(Answerer, needs) + list_length(accumulators) * sizeof(Need));
	ListCell *cell;

	answerer->first_map = file->pruner->nmaps > 0 ? file->pruner->maps[0] : file->pruner->summary;
	foreach(cell, accumulators)
	{
		Need *need = &answerer->needs[answerer->count++];
		Formula *argument = ((Accumulator *) lfirst(cell))->argument;

		need->accumulator = lfirst(cell);
		if (need->accumulator->filter != NULL)
			return NULL;
		if (argument == NULL)
			continue;
		answerer->map = map;
		if (formula_column(argument) == NO_COLUMN ||
			!find_need(need, map, &file->bindings[formula_column(argument)]))
			return NULL;
	}
	return answerer;
}

Answerer *
answerer_create(TableFile *file, List *accumulators, bool whole_file)
{
	Answerer *best = try_map(file, accumulators, file->pruner->summary);

	if (best != NULL && (whole_file || best->map == NULL))
		return best;

	/* The finest leaves the fewest rows at the edges. */
	for (int i = 0; i < file->pruner->nmaps; i++)
	{
		Answerer *other = try_map(file, accumulators, file->pruner->maps[i]);

		if (other != NULL && (best == NULL || other->map->zones.count > best->map->zones.count))
			best = other;
	}
	return best;
}

/* How many values the zone has, or -1 if that is not known. */
static int64
count_values(const Need *need, const ZoneMap *map, uint64 zone, uint64 rows)
{
	const Run *run;

	if (need->column == NULL || need->column->null_count == 0)
		return (int64) rows;
	if (map->zones.count == 1)
		return (int64) (rows - need->column->null_count);
	run = need->nulls ? statistic_run(need->nulls, zone) : NULL;
	return run && run->present ? (int64) rows - run->values->ints[zone - run->zones.start] : -1;
}

static bool
is_answerable(const Need *need, const ZoneMap *map, uint64 zone, uint64 rows)
{
	int64 count = count_values(need, map, zone, rows);
	const Run *run;

	if (count < 0 && needs_count(need->accumulator))
		return false;
	if (count == 0 || need->values == NULL)
		return true;

	run = statistic_run(need->values, zone);
	if (!run->present)
		return false;
	if (need->accumulator->order != NULL)
		return bound_is_exact(run->values, zone - run->zones.start);
	return !vector_is_null(run->values, zone - run->zones.start) &&
		   accumulator_takes_sum(need->accumulator, run->values);
}

static void
answer(const Need *need, const ZoneMap *map, uint64 zone, uint64 rows)
{
	int64 count = count_values(need, map, zone, rows);
	const Run *run;
	Vector bound;

	if (count == 0 || need->values == NULL)
	{
		accumulator_add_summary(need->accumulator, count, NULL, 0);
		return;
	}

	run = statistic_run(need->values, zone);
	if (need->accumulator->order == NULL)
		accumulator_add_summary(need->accumulator, count > 0 ? count : (int64) rows, run->values,
								zone - run->zones.start);
	else if (!vector_is_null(run->values, zone - run->zones.start))
	{
		bound = vector_view(run->values, zone - run->zones.start, 1);
		accumulator_add_values(need->accumulator, &bound, (Grouping){NULL, 0});
	}
}

static uint64
zones_within(ZoneMap *map, Range rows)
{
	Range zones = partitioning_cover(&map->zones, rows);

	zones.start += partitioning_rows(&map->zones, zones.start).start < rows.start;
	zones.end -= partitioning_rows(&map->zones, zones.end - 1).end > rows.end;
	return zones.end > zones.start ? zones.end - zones.start : 0;
}

bool
answer_next(Answerer *answerer, Range *range, Range *taken, uint64 *zones_answered)
{
	ZoneMap *map = answerer->map;
	uint64 zone = map ? partitioning_find(&map->zones, range->start) : 0;
	Range rows = map ? partitioning_rows(&map->zones, zone) : *range;
	bool answerable = rows.start == range->start && rows.end <= range->end;

	*taken = (Range){range->start, Min(rows.end, range->end)};
	range->start = taken->end;

	for (int i = 0; answerable && i < answerer->count; i++)
		answerable = is_answerable(&answerer->needs[i], map, zone, rows.end - rows.start);
	for (int i = 0; answerable && i < answerer->count; i++)
		answer(&answerer->needs[i], map, zone, rows.end - rows.start);

	/* What needed no map is counted in zones of the first, which people think of as the zones. */
	if (answerable && map != NULL && map->position != SUMMARY_MAP)
		++*zones_answered;
	else if (answerable)
		*zones_answered += zones_within(answerer->first_map, rows);
	return answerable;
}
