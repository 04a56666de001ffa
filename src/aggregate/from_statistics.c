/*
 * from_statistics.c
 *	  Aggregates over whole zones, from their statistics.
 *
 * If every row of a zone passes the quals, its stored sum, bounds and count of nulls say all that
 * sum(), min(), max() and count() would learn from reading it.
 *
 * A zone is answered for all of a query's aggregates or for none.  Only exact statistics will do:
 * not a bound that was cut short, nor one in another collation's order.
 *
 * The statistics of a zone from which rows have been deleted still count those.  We can only pass
 * over such a zone, if its bounds cannot beat the min() or max() that we have.
 */
#include "postgres.h"

#include "compat.h"

#include "aggregate/from_statistics.h"

/* What stands in for the rows of one accumulator. */
typedef struct ColumnStatistics
{
	Accumulator *accumulator;
	const StoredColumn *column; /* NULL for count(*) */
	Statistic *values;			/* bounds or sums; NULL for a count */
	Statistic *nulls;
} ColumnStatistics;

struct ZoneAnswers
{
	TableFile *file;
	List *accumulators;
	ZoneMap *map; /* NULL if there is nothing but count(*) */
	ColumnStatistics columns[FLEXIBLE_ARRAY_MEMBER];
};

static bool
find_column_statistics(ColumnStatistics *statistics, ZoneMap *map, const Binding *binding)
{
	const AggregateKind *kind = statistics->accumulator->kind;
	const GroupStates *states = &statistics->accumulator->states;

	if (binding->stored == NOT_STORED || !kind_uses_statistics(kind))
		return false;
	statistics->column = map->footer->columns[binding->stored];
	statistics->nulls = zone_map_find(map, binding, &null_count_kind, "");
	if (states->needs_count && statistics->nulls == NULL && statistics->column->null_count > 0 &&
		map->zones.count > 1)
		return false;
	if (kind->find_statistic == NULL)
		return true;
	statistics->values = kind->find_statistic(states, map, binding);
	return statistics->values != NULL;
}

/* Points a ZoneAnswers at a map's statistics.  Returns false if it lacks any. */
static bool
use_map(ZoneMap *map, void *arg)
{
	ZoneAnswers *answers = arg;
	ListCell *cell;

	foreach(cell, answers->accumulators)
	{
		Accumulator *accumulator = lfirst(cell);
		ColumnStatistics *own = &answers->columns[foreach_current_index(cell)];
		int column;

		*own = (ColumnStatistics){accumulator};
		if (accumulator->filter != NULL)
			return false;
		if (accumulator->nargs == 0)
			continue;
		answers->map = map;
		column =
			accumulator->nargs == 1 ? vector_expr_column(accumulator->arguments[0]) : NO_COLUMN;
		if (column == NO_COLUMN ||
			!find_column_statistics(own, map, &answers->file->bindings[column]))
			return false;
	}
	return true;
}

static void
prefetch_runs(Statistic *statistic, Range rows)
{
	Range zones = statistic != NULL ? partitioning_cover(&statistic->map->zones, rows) : (Range){0};

	while (zones.start < zones.end)
		zones.start = statistic_prefetch_run(statistic, zones.start).end;
}

static ZoneAnswers *
with_hints(ZoneAnswers *answers, Range rows)
{
	if (answers->map->source->prefetch == NULL || answers->map->position == SUMMARY_MAP)
		return answers;
	for (int i = 0; i < list_length(answers->accumulators); i++)
	{
		prefetch_runs(answers->columns[i].values, rows);
		prefetch_runs(answers->columns[i].nulls, rows);
	}
	return answers;
}

ZoneAnswers *
zone_answers_create(TableFile *file, List *accumulators, Range rows)
{
	bool whole_file = rows.end - rows.start == file->footer->rows;
	ZoneAnswers *answers = palloc0(offsetof(ZoneAnswers, columns) +
								   list_length(accumulators) * sizeof(ColumnStatistics));
	ZoneMap *finest;

	answers->file = file;
	answers->accumulators = accumulators;
	if (use_map(file->maps.summary, answers) &&
		((whole_file && deleted_rows_of(file) == NULL) || answers->map == NULL))
		return answers;

	/* The finest leaves the fewest rows to be read, in the zones that it cannot answer for. */
	finest = finest_map(&file->maps, use_map, answers);
	return finest != NULL && use_map(finest, answers) ? with_hints(answers, rows) : NULL;
}

/* How many of a zone's rows are not null, or -1 if that is not known. */
static int64
count_values(const ColumnStatistics *statistics, const ZoneMap *map, uint64 zone, uint64 rows)
{
	const Run *run;

	if (statistics->column == NULL || statistics->column->null_count == 0)
		return (int64) rows;
	if (map->zones.count == 1)
		return (int64) (rows - statistics->column->null_count);
	run = statistics->nulls ? statistic_run(statistics->nulls, zone) : NULL;
	return run && run_describes(run, zone)
			   ? (int64) rows - run->values->ints[zone - run->zones.start]
			   : -1;
}

static bool
can_add_zone(const ColumnStatistics *statistics, const ZoneMap *map, uint64 zone, uint64 rows)
{
	const Accumulator *accumulator = statistics->accumulator;
	int64 count = count_values(statistics, map, zone, rows);
	const Run *run;

	if (count < 0 && accumulator->states.needs_count)
		return false;
	if (count == 0 || statistics->values == NULL)
		return true;
	run = statistic_run(statistics->values, zone);
	return run_describes(run, zone) &&
		   accumulator->kind->can_add_zone(&accumulator->states, run->values,
										   zone - run->zones.start);
}

static void
add_zone(const ColumnStatistics *statistics, const ZoneMap *map, uint64 zone, uint64 rows)
{
	Accumulator *accumulator = statistics->accumulator;
	int64 count = count_values(statistics, map, zone, rows);
	const Run *run;

	if (count == 0 || statistics->values == NULL)
	{
		Assert(count >= 0);
		states_counts(&accumulator->states)[0] += count;
		return;
	}

	/* If the count is unknown, the aggregate does not need it, and any that is positive will do. */
	run = statistic_run(statistics->values, zone);
	accumulator->kind->add_zone(&accumulator->states, run->values, zone - run->zones.start,
								count > 0 ? count : (int64) rows);
}

/* For a zone with deleted rows.  A count that needs no statistics can just leave those out. */
static bool
can_pass_zone(const ColumnStatistics *statistics, uint64 zone)
{
	const Accumulator *accumulator = statistics->accumulator;
	const Run *run;

	if (statistics->values == NULL)
		return statistics->column == NULL || statistics->column->null_count == 0;
	if (accumulator->kind->can_pass_zone == NULL || accumulator->states.needs_count)
		return false;
	run = statistic_run(statistics->values, zone);
	return run_describes(run, zone) &&
		   accumulator->kind->can_pass_zone(&accumulator->states, run->values,
											zone - run->zones.start);
}

Range
zone_answers_take_last(ZoneAnswers *answers, Range *range)
{
	Range last = {range->end, range->end};
	ListCell *cell;

	if (deleted_rows_of(answers->file) == NULL || answers->map == NULL)
		return last;
	foreach(cell, answers->accumulators)
	{
		const Accumulator *accumulator = lfirst(cell);

		if (accumulator->kind->add != NULL && (accumulator->kind->can_pass_zone == NULL ||
											   accumulator->states.type->form != FORM_INT))
			return last;
	}
	last = partitioning_rows(&answers->map->zones,
							 partitioning_find(&answers->map->zones, range->end - 1));
	last = (Range){Max(last.start, range->start), range->end};
	range->end = last.start;
	return last;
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
zone_answers_add_next(ZoneAnswers *answers, Range *range, Range *taken, uint64 *zones_answered)
{
	const FileMaps *maps = &answers->file->maps;
	ZoneMap *map = answers->map;
	uint64 zone = map ? partitioning_find(&map->zones, range->start) : 0;
	Range rows = map ? partitioning_rows(&map->zones, zone) : *range;
	bool is_whole_zone = rows.start == range->start && rows.end <= range->end;
	uint64 deleted = is_whole_zone ? deleted_rows_count(deleted_rows_of(answers->file), rows) : 0;
	uint64 visible = rows.end - rows.start - deleted;

	*taken = (Range){range->start, Min(rows.end, range->end)};
	range->start = taken->end;

	if (!is_whole_zone)
		return false;
	for (int i = 0; i < list_length(answers->accumulators); i++)
		if (!(deleted > 0 ? can_pass_zone(&answers->columns[i], zone)
						  : can_add_zone(&answers->columns[i], map, zone, visible)))
			return false;
	for (int i = 0; i < list_length(answers->accumulators); i++)
		if (deleted == 0 || answers->columns[i].values == NULL)
			add_zone(&answers->columns[i], map, zone, visible);

	/* For EXPLAIN, rows that the footer answered for are counted in zones of the first map. */
	if (map != NULL && map->position != SUMMARY_MAP)
		++*zones_answered;
	else
		*zones_answered += zones_within(maps->count > 0 ? maps->stored[0] : maps->summary, rows);
	return true;
}
