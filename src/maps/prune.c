/*
 * prune.c
 *	  Runs a file's maps in order, until no row is live or no map is left.
 *
 * What a map finds about a leaf is kept by rows, not zones, and narrows what the
 * maps before it found.  The whole tree is then judged again.  So an OR can be
 * ruled out by two maps together, and a rescan redoes only the leaves whose
 * arguments changed, and those rows that were not live the last time.
 */
#include "postgres.h"

#include "compat.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "maps/prune.h"

/* Beside ANY_FACT, on rows that a map has not been asked about. */
#define UNTESTED 0x10

typedef struct Finding
{
	bool listed;
	List *statistics;
	uint64 generation; /* of the leaf, when the facts were found */
	Spans facts;
} Finding;

static uint8
intersect(uint8 a, uint8 b)
{
	return a & b;
}

static uint8
live_and_untested(uint8 outcomes, uint8 facts)
{
	return (outcomes & CAN_BE_TRUE) && (facts & UNTESTED);
}

static Spans *
make_spans(int count)
{
	Spans *spans = palloc(count * sizeof(Spans));

	for (int i = 0; i < count; i++)
		spans[i] = BUFFER_IN(CurrentMemoryContext);
	return spans;
}

Pruner *
pruner_create(Source *source, const Footer *footer, const Binding *bindings,
			  const Conditions *conditions)
{
	Pruner *pruner = palloc0(sizeof(Pruner));

	pruner->memory = CurrentMemoryContext;
	pruner->footer = footer;
	pruner->bindings = bindings;
	pruner->conditions = conditions;
	pruner->summary = zone_map_open(source, footer, SUMMARY_MAP);
	pruner->nmaps = (int) footer->layout->n_maps;
	pruner->maps = palloc(pruner->nmaps * sizeof(ZoneMap *));
	for (int i = 0; i < pruner->nmaps; i++)
		pruner->maps[i] = zone_map_open(source, footer, i);

	pruner->verdicts = make_spans(list_length(conditions->trees));
	pruner->live = BUFFER_IN(pruner->memory);
	pruner->facts = make_spans(list_length(conditions->leaves));
	pruner->findings = palloc0(pruner->nmaps * sizeof(Finding *));
	return pruner;
}

static List *
applicable_statistics(Pruner *pruner, ZoneMap *map, Leaf *leaf)
{
	List *result = NIL;
	ListCell *cell;

	if (leaf->column == NO_COLUMN)
		return NIL;
	foreach(cell, zone_map_statistics(map, &pruner->bindings[leaf->column]))
	{
		Statistic *statistic = lfirst(cell);

		if (statistic->kind->applies(statistic, leaf))
			result = lappend(result, statistic);
	}
	return result;
}

static Finding *
finding_for(Pruner *pruner, int map, Leaf *leaf)
{
	MemoryContext caller = MemoryContextSwitchTo(pruner->memory);
	Finding *finding;

	if (pruner->findings[map] == NULL)
		pruner->findings[map] = palloc0(list_length(pruner->conditions->leaves) * sizeof(Finding));
	finding = &pruner->findings[map][leaf->id];
	if (!finding->listed)
	{
		finding->statistics = applicable_statistics(pruner, pruner->maps[map], leaf);
		finding->facts = BUFFER_IN(pruner->memory);
		finding->listed = true;
	}
	MemoryContextSwitchTo(caller);
	return finding;
}

List *
pruner_statistics(Pruner *pruner, int map, Leaf *leaf)
{
	return applicable_statistics(pruner, pruner->maps[map], leaf);
}

/* Tests as many of some zones as lie in the run of the first, and returns their end. */
static uint64
test_one_run(Statistic *statistic, Range zones, Leaf *leaf, Facts *facts)
{
	const StatisticKind *kind = statistic->kind;
	Range whole = zones;
	Facts ruled_out = kind->test_run ? kind->test_run(statistic, zones.start, leaf, &whole) : 0;
	const Run *run = ruled_out ? NULL : statistic_run(statistic, zones.start);

	CHECK_FOR_INTERRUPTS();
	zones.end = Min(zones.end, run ? run->zones.end : whole.end);
	if (run == NULL)
		for (size_t i = 0; i < zones.end - zones.start; i++)
			facts[i] &= ~ruled_out;
	else if (run->present)
		kind->test(statistic, run, zones, leaf, facts);
	return zones.end;
}

/* Fills in the facts of at most MAX_RUN_ZONES zones.  Returns whether any statistic was asked. */
static bool
test_zones(Pruner *pruner, List *statistics, Range zones, Leaf *leaf, Facts *facts)
{
	bool asked = false;
	ListCell *cell;

	memset(facts, ANY_FACT, zones.end - zones.start);
	foreach(cell, statistics)
	{
		Statistic *statistic = lfirst(cell);

		if (pruner->cheap_only && statistic->kind->value_type == NULL)
			continue;
		asked = true;
		for (uint64 zone = zones.start; zone < zones.end;)
			zone = test_one_run(statistic, (Range){zone, zones.end}, leaf,
								facts + (zone - zones.start));
	}
	return asked;
}

/* Could a statistic tell us anything new? */
static bool
is_open(const Leaf *leaf)
{
	return !leaf->bound.blind && leaf->bound.possible != MAY_MISS;
}

static Facts
facts_of_missing_column(Leaf *leaf, const Vector *value)
{
	uint64 bits;

	if (vector_is_null(value, 0))
		return MAY_BE_NULL;
	if (!leaf_can_match(leaf))
		return ANY_FACT & ~MAY_BE_NULL;
	leaf_match(leaf, value, &bits);
	return bits ? MAY_MATCH : MAY_MISS;
}

static Facts
facts_from_footer(Pruner *pruner, Leaf *leaf)
{
	const Binding *binding;
	uint64 nulls;
	Facts facts;

	if (!is_open(leaf))
		return ANY_FACT;
	binding = &pruner->bindings[leaf->column];
	if (binding->stored == NOT_STORED)
		return facts_of_missing_column(leaf, binding->column->missing);

	nulls = pruner->footer->columns[binding->stored]->null_count;
	if (nulls == pruner->footer->rows)
		return MAY_BE_NULL;
	(void) test_zones(pruner, applicable_statistics(pruner, pruner->summary, leaf), (Range){0, 1},
					  leaf, &facts);
	return nulls == 0 ? facts & ~MAY_BE_NULL : facts;
}

/* Rows outside the range are given up for dead. */
static void
judge(Pruner *pruner, Range rows)
{
	ListCell *cell;

	pruner->live.len = 0;
	spans_extend(&pruner->live, rows.start, CAN_BE_FALSE);
	spans_extend(&pruner->live, rows.end, CAN_BE_TRUE);
	spans_extend(&pruner->live, pruner->footer->rows, CAN_BE_FALSE);

	foreach(cell, pruner->conditions->trees)
	{
		Spans *verdict = &pruner->verdicts[foreach_current_index(cell)];

		predicate_judge(lfirst(cell), pruner->facts, verdict);
		spans_merge(&pruner->live, verdict, outcomes_and);
	}
}

bool
pruner_start(Pruner *pruner)
{
	Range all = {0, pruner->footer->rows};
	ListCell *cell;

	foreach(cell, pruner->conditions->leaves)
	{
		Leaf *leaf = lfirst(cell);

		spans_fill(&pruner->facts[leaf->id], all.end,
				   all.end > 0 ? facts_from_footer(pruner, leaf) : 0);
	}
	judge(pruner, all);
	return (spans_union(&pruner->live, all) & CAN_BE_TRUE) != 0;
}

/* Tests the zones that overlap some rows, other than those that the fresh facts already cover. */
static bool
test_rows(Pruner *pruner, ZoneMap *map, Finding *finding, Leaf *leaf, Range rows, Spans *fresh)
{
	uint64 done = fresh->len > 0 ? spans_at(fresh, spans_count(fresh) - 1).end : 0;
	Facts facts[MAX_RUN_ZONES];
	bool asked = false;
	Range zones;

	if (rows.end <= done)
		return false;
	zones = partitioning_cover(&map->zones, (Range){Max(rows.start, done), rows.end});
	spans_extend(fresh, partitioning_rows(&map->zones, zones.start).start, ANY_FACT | UNTESTED);

	while (zones.start < zones.end)
	{
		Range part = {zones.start, Min(zones.end, zones.start + MAX_RUN_ZONES)};
		size_t count = part.end - part.start;

		asked |= test_zones(pruner, finding->statistics, part, leaf, facts);
		for (size_t i = memcmp(facts, facts + 1, count - 1) == 0 ? count - 1 : 0; i < count; i++)
			if (i + 1 == count || facts[i + 1] != facts[i])
				spans_extend(fresh, partitioning_rows(&map->zones, part.start + i).end, facts[i]);
		zones.start = part.end;
	}
	return asked;
}

/* Brings a finding up to date for the live rows.  Returns whether the map had to be read. */
static bool
test_leaf(Pruner *pruner, ZoneMap *map, Finding *finding, Leaf *leaf, bool whole_file)
{
	Spans wanted = BUFFER_IN(CurrentMemoryContext);
	Spans fresh = BUFFER_IN(CurrentMemoryContext);
	bool asked = false;

	/* A worker's next range shares nothing with its last, so keeping that would only slow it. */
	if (finding->generation != leaf->generation || !whole_file)
		spans_fill(&finding->facts, pruner->footer->rows, ANY_FACT | UNTESTED);
	finding->generation = leaf->generation;

	buffer_append(&wanted, pruner->live.data, pruner->live.len);
	spans_merge(&wanted, &finding->facts, live_and_untested);
	for (size_t i = 0; i < spans_count(&wanted); i++)
		if (spans_at(&wanted, i).mark)
			asked |= test_rows(pruner, map, finding, leaf, spans_rows(&wanted, i), &fresh);

	spans_extend(&fresh, pruner->footer->rows, ANY_FACT | UNTESTED);
	spans_merge(&finding->facts, &fresh, intersect);
	spans_merge(&pruner->facts[leaf->id], &finding->facts, intersect);
	buffer_free(&wanted);
	buffer_free(&fresh);
	return asked;
}

/* The zones that start within some rows. */
static Range
zones_starting_in(ZoneMap *map, Range rows)
{
	Range zones = partitioning_cover(&map->zones, rows);

	zones.start += partitioning_rows(&map->zones, zones.start).start < rows.start;
	return zones;
}

static uint64
count_live_zones(const Spans *live, ZoneMap *map, Range among)
{
	uint64 count = 0;

	for (size_t i = 0; i < spans_count(live); i++)
		if (spans_at(live, i).mark & CAN_BE_TRUE)
		{
			Range zones = partitioning_cover(&map->zones, spans_rows(live, i));

			zones = (Range){Max(zones.start, among.start), Min(zones.end, among.end)};
			if (zones.start < zones.end)
			{
				count += zones.end - zones.start;
				among.start = zones.end;
			}
		}
	return count;
}

static bool
map_applies(Pruner *pruner, int position)
{
	ListCell *cell;

	foreach(cell, pruner->conditions->leaves)
		if (is_open(lfirst(cell)) && finding_for(pruner, position, lfirst(cell))->statistics != NIL)
			return true;
	return false;
}

static void
run_map(Pruner *pruner, int position, Range rows, Range judged, MapReport *report)
{
	ZoneMap *map = pruner->maps[position];
	Range own = zones_starting_in(map, rows);
	bool whole_file = rows.start == 0 && rows.end == pruner->footer->rows;
	uint64 bytes_before = map->source->bytes_read;
	uint64 unreported = map->unreported_bytes;
	uint64 live_before;
	ListCell *cell;

	*report = (MapReport){.applies = map_applies(pruner, position), .zones = own.end - own.start};
	report->too_late = report->applies && !(spans_union(&pruner->live, judged) & CAN_BE_TRUE);
	if (!report->applies || report->too_late)
		return;

	live_before = count_live_zones(&pruner->live, map, own);
	foreach(cell, pruner->conditions->leaves)
	{
		Leaf *leaf = lfirst(cell);
		Finding *finding = finding_for(pruner, position, leaf);

		if (is_open(leaf) && finding->statistics != NIL)
			report->loaded |= test_leaf(pruner, map, finding, leaf, whole_file);
	}
	judge(pruner, judged);
	report->zones_pruned = live_before - count_live_zones(&pruner->live, map, own);
	report->bytes_read = map->source->bytes_read - bytes_before;
	map->unreported_bytes = unreported;
}

void
pruner_run(Pruner *pruner, Range rows, MapObserver observe, void *arg)
{
	Range judged = rows;

	/* A zone is counted by the pass in whose rows it starts, which must see all of it. */
	for (int i = 0; rows.end < pruner->footer->rows && i < pruner->nmaps; i++)
		if (map_applies(pruner, i))
		{
			Partitioning *zones = &pruner->maps[i]->zones;
			Range last = partitioning_rows(zones, partitioning_find(zones, rows.end - 1));

			if (last.start >= rows.start)
				judged.end = Max(judged.end, last.end);
		}
	if (rows.start > 0 || judged.end < pruner->footer->rows)
		judge(pruner, judged);

	for (int i = 0; i < pruner->nmaps; i++)
	{
		MapReport report;

		run_map(pruner, i, rows, judged, &report);
		if (observe != NULL)
			observe(arg, pruner->maps[i], &report, &pruner->live);
	}
}

void
pruner_report_idle(Pruner *pruner, Range rows, MapObserver observe, void *arg)
{
	for (int i = 0; i < pruner->nmaps; i++)
	{
		Range zones = rows.start < rows.end ? zones_starting_in(pruner->maps[i], rows) : rows;

		observe(arg, pruner->maps[i], &(MapReport){.zones = zones.end - zones.start}, NULL);
	}
}
