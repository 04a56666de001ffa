/*
 * prune.c
 *	  Runs a file's maps in order, until no row is live or no map is left.
 *
 * A row is "live" while it may still satisfy all quals.  At first every row is.  Each map is
 * asked about each leaf, for the zones that still have live rows, and says which kinds of row
 * those zones can hold.  The predicates are then evaluated over what is known so far, and rows
 * for which one of them cannot be true are pruned.  No later map is read for those.
 *
 * Maps have zones of different sizes, so what we learn is kept by ranges of rows and not by
 * zones.  It is kept for each leaf, so two maps can rule out an OR together.  And it is kept for
 * each map, so a rescan asks again only about the leaves whose arguments have changed.
 */
#include "postgres.h"

#include "compat.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "maps/located_zones.h"
#include "maps/prune.h"

/* An extra bit, ORed with ANY_ROW_KIND, for rows that a map has not been asked about. */
#define UNTESTED 0x10

/* What one map has said about one leaf. */
typedef struct LeafResult
{
	bool listed;
	List *statistics;  /* those that apply to the leaf, once listed */
	List *locators;	   /* of LocatedZones, for those of the kind "locate" instead */
	uint64 generation; /* of the leaf, when the kinds were found */
	Spans row_kinds;
} LeafResult;

/* Only a key of several parts can contradict another statistic, and then the row is to fail. */
static uint8
intersect(uint8 a, uint8 b)
{
	return (a & b) != 0 ? a & b : MAY_MISS;
}

static uint8
live_and_untested(uint8 outcomes, uint8 row_kinds)
{
	return (outcomes & CAN_BE_TRUE) && (row_kinds & UNTESTED);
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
pruner_create(const FileMaps *maps, const Binding *bindings, const Quals *quals)
{
	Pruner *pruner = palloc0(sizeof(Pruner));

	pruner->memory = CurrentMemoryContext;
	pruner->footer = maps->summary->footer;
	pruner->bindings = bindings;
	pruner->quals = quals;
	pruner->maps = maps;
	pruner->qual_outcomes = make_spans(list_length(quals->predicates));
	pruner->live = BUFFER_IN(pruner->memory);
	pruner->row_kinds = make_spans(list_length(quals->leaves));
	pruner->located_among = palloc0(list_length(quals->leaves) * sizeof(uint64));
	pruner->results = palloc0(pruner->maps->count * sizeof(LeafResult *));
	return pruner;
}

/*
 * Returns those that are stored in runs.  "locators" may be NULL for the summary, which has none.
 */
static List *
applicable_statistics(Pruner *pruner, ZoneMap *map, Leaf *leaf, List **locators)
{
	List *result = NIL;
	ListCell *cell;

	if (leaf->condition->column == NO_COLUMN)
		return NIL;
	foreach(cell, zone_map_statistics(map, &pruner->bindings[leaf->condition->column]))
	{
		Statistic *statistic = lfirst(cell);
		LocatedZones *located;

		if (!statistic->kind->applies(statistic, leaf))
			continue;
		if (statistic->kind != &locate_kind)
			result = lappend(result, statistic);
		else if ((located = located_zones_create(statistic, leaf, pruner->bindings)) != NULL)
			*locators = lappend(*locators, located);
	}
	return result;
}

static LeafResult *
result_for(Pruner *pruner, int map, Leaf *leaf)
{
	MemoryContext caller = MemoryContextSwitchTo(pruner->memory);
	LeafResult *result;

	if (pruner->results[map] == NULL)
		pruner->results[map] = palloc0(list_length(pruner->quals->leaves) * sizeof(LeafResult));
	result = &pruner->results[map][leaf->id];
	if (!result->listed)
	{
		result->statistics =
			applicable_statistics(pruner, pruner->maps->stored[map], leaf, &result->locators);
		result->row_kinds = BUFFER_IN(pruner->memory);
		result->listed = true;
	}
	MemoryContextSwitchTo(caller);
	return result;
}

List *
pruner_statistics(Pruner *pruner, int map, Leaf *leaf)
{
	List *locators = NIL;
	List *statistics = applicable_statistics(pruner, pruner->maps->stored[map], leaf, &locators);
	ListCell *cell;

	foreach(cell, locators)
		statistics = lappend(statistics, ((LocatedZones *) lfirst(cell))->statistic);
	return statistics;
}

/* The end of the first few among some of a run's zones that are all doubted, or all not. */
static uint64
end_of_like_zones(const Run *run, Range zones)
{
	uint64 end = run->doubted != NULL ? zones.start + 1 : zones.end;

	while (end < zones.end && run_doubts(run, end) == run_doubts(run, zones.start))
		end++;
	return end;
}

/* Tests zones, at most to the end of the first one's run.  Returns the first zone not tested. */
static uint64
test_one_run(Statistic *statistic, Range zones, Leaf *leaf, RowKinds *row_kinds)
{
	const StatisticKind *kind = statistic->kind;
	Range whole = zones;
	RowKinds ruled_out = kind->test_run ? kind->test_run(statistic, zones.start, leaf, &whole) : 0;
	const Run *run = ruled_out ? NULL : statistic_run(statistic, zones.start);

	CHECK_FOR_INTERRUPTS();
	zones.end = Min(zones.end, run ? run->zones.end : whole.end);
	if (run == NULL)
	{
		for (size_t i = 0; i < zones.end - zones.start; i++)
			row_kinds[i] &= ~ruled_out;
		return zones.end;
	}
	zones.end = end_of_like_zones(run, zones);
	if (run_describes(run, zones.start))
		kind->test(statistic, run, zones, leaf, row_kinds);
	return zones.end;
}

static bool
is_worth_asking(const Pruner *pruner, Statistic *statistic, Leaf *leaf)
{
	return !(pruner->cheap_only && statistic->kind->value_type == NULL) &&
		   !(statistic->kind->is_futile != NULL && statistic->kind->is_futile(statistic, leaf));
}

/* Fills in the kinds of at most MAX_RUN_ZONES zones.  Returns whether any statistic was asked. */
static bool
test_zones(Pruner *pruner, List *statistics, Range zones, Leaf *leaf, RowKinds *row_kinds)
{
	bool asked = false;
	ListCell *cell;

	memset(row_kinds, ANY_ROW_KIND, zones.end - zones.start);
	foreach(cell, statistics)
	{
		Statistic *statistic = lfirst(cell);

		asked |= !pruner->cheap_only || statistic->kind->value_type != NULL;
		if (!is_worth_asking(pruner, statistic, leaf))
			continue;
		pruner->has_probed |= statistic->kind->value_type == NULL;
		for (uint64 zone = zones.start; zone < zones.end;)
			zone = test_one_run(statistic, (Range){zone, zones.end}, leaf,
								row_kinds + (zone - zones.start));
	}
	return asked;
}

/* False if the argument is of no use to us, or gives every row the same outcome. */
static bool
is_testable(const Leaf *leaf)
{
	return leaf->matcher->is_usable && leaf->matcher->possible != MAY_MISS;
}

static RowKinds
kinds_of_missing_column(Leaf *leaf, const Vector *value)
{
	uint64 bits;

	if (vector_is_null(value, 0))
		return MAY_BE_NULL;
	if (!matcher_can_match(leaf->matcher))
		return ANY_ROW_KIND & ~MAY_BE_NULL;
	matcher_match(leaf->matcher, value, &bits);
	return bits ? MAY_MATCH : MAY_MISS;
}

static RowKinds
kinds_from_footer(Pruner *pruner, Leaf *leaf)
{
	const Binding *binding;
	uint64 nulls;
	RowKinds row_kinds;

	if (!is_testable(leaf))
		return ANY_ROW_KIND;
	binding = &pruner->bindings[leaf->condition->column];
	if (binding->stored == NOT_STORED)
		return binding->column->path != NULL
				   ? ANY_ROW_KIND
				   : kinds_of_missing_column(leaf, binding->column->missing);

	nulls = pruner->footer->columns[binding->stored]->null_count;
	if (nulls == pruner->footer->rows)
		return MAY_BE_NULL;
	(void) test_zones(pruner, applicable_statistics(pruner, pruner->maps->summary, leaf, NULL),
					  (Range){0, 1}, leaf, &row_kinds);
	return nulls == 0 ? row_kinds & ~MAY_BE_NULL : row_kinds;
}

/*
 * Evaluates the predicates over what is known of their leaves.  No row outside the range is live.
 */
static void
find_live_rows(Pruner *pruner, Range rows)
{
	ListCell *cell;

	pruner->live.len = 0;
	spans_extend(&pruner->live, rows.start, CAN_BE_FALSE);
	spans_extend(&pruner->live, rows.end, CAN_BE_TRUE);
	spans_extend(&pruner->live, pruner->footer->rows, CAN_BE_FALSE);

	foreach(cell, pruner->quals->predicates)
	{
		Spans *outcomes = &pruner->qual_outcomes[foreach_current_index(cell)];

		predicate_outcomes(lfirst(cell), pruner->row_kinds, outcomes);
		spans_merge(&pruner->live, outcomes, outcomes_and);
	}
}

bool
pruner_start(Pruner *pruner)
{
	Range all = {0, pruner->footer->rows};
	ListCell *cell;

	foreach(cell, pruner->quals->leaves)
	{
		Leaf *leaf = lfirst(cell);

		pruner->located_among[leaf->id] = 0;
		spans_fill(&pruner->row_kinds[leaf->id], all.end,
				   all.end > 0 ? kinds_from_footer(pruner, leaf) : 0);
	}
	find_live_rows(pruner, all);
	return (spans_union(&pruner->live, all) & CAN_BE_TRUE) != 0;
}

/* Tests the zones that overlap some rows, other than those that the fresh kinds already cover. */
static bool
test_rows(Pruner *pruner, ZoneMap *map, LeafResult *result, Leaf *leaf, Range rows, Spans *fresh)
{
	uint64 done = fresh->len > 0 ? spans_at(fresh, spans_count(fresh) - 1).end : 0;
	RowKinds row_kinds[MAX_RUN_ZONES];
	bool asked = false;
	Range zones;

	if (rows.end <= done)
		return false;
	zones = partitioning_cover(&map->zones, (Range){Max(rows.start, done), rows.end});
	spans_extend(fresh, partitioning_rows(&map->zones, zones.start).start, ANY_ROW_KIND | UNTESTED);

	while (zones.start < zones.end)
	{
		Range part = {zones.start, Min(zones.end, zones.start + MAX_RUN_ZONES)};
		size_t count = part.end - part.start;

		asked |= test_zones(pruner, result->statistics, part, leaf, row_kinds);
		for (size_t i = memcmp(row_kinds, row_kinds + 1, count - 1) == 0 ? count - 1 : 0; i < count;
			 i++)
			if (i + 1 == count || row_kinds[i + 1] != row_kinds[i])
				spans_extend(fresh, partitioning_rows(&map->zones, part.start + i).end,
							 row_kinds[i]);
		zones.start = part.end;
	}
	return asked;
}

/* Marks the live rows that a result says nothing of yet. */
static Spans
find_untested_rows(Pruner *pruner, LeafResult *result, Leaf *leaf, bool whole_file)
{
	Spans wanted = BUFFER_IN(CurrentMemoryContext);

	/*
	 * Start afresh for a new argument, and for each piece of a parallel scan: they never overlap.
	 */
	if (result->generation != leaf->matcher->generation || !whole_file)
		spans_fill(&result->row_kinds, pruner->footer->rows, ANY_ROW_KIND | UNTESTED);
	result->generation = leaf->matcher->generation;

	buffer_append(&wanted, pruner->live.data, pruner->live.len);
	spans_merge(&wanted, &result->row_kinds, live_and_untested);
	return wanted;
}

/*
 * Hints at what test_one_run() would read.  Only a filter's own test knows which blocks it wants.
 */
static uint64
prefetch_one_run(Statistic *statistic, Range zones, Leaf *leaf)
{
	const StatisticKind *kind = statistic->kind;
	RowKinds ignored[MAX_RUN_ZONES] = {0};
	Range whole;

	if (kind->value_type == NULL)
	{
		statistic->map->only_hints = true;
		whole.end = test_one_run(statistic, zones, leaf, ignored);
		statistic->map->only_hints = false;
	}
	else if (kind->test_run == NULL || kind->test_run(statistic, zones.start, leaf, &whole) == 0)
	{
		whole = statistic_prefetch_run(statistic, zones.start);
		if (statistic->partner != NULL)
			(void) statistic_prefetch_run(statistic->partner, zones.start);
	}
	return whole.end;
}

static void
prefetch_statistic(Statistic *statistic, const Spans *wanted, Leaf *leaf)
{
	for (size_t i = 0; i < spans_count(wanted); i++)
		for (Range zones = spans_at(wanted, i).mark
							   ? partitioning_cover(&statistic->map->zones, spans_rows(wanted, i))
							   : (Range){0};
			 zones.start < zones.end;)
			zones.start = prefetch_one_run(statistic, zones, leaf);
}

/* From the first live row to the last. */
static Range
extent_of_live_rows(const Pruner *pruner)
{
	Range rows = {0, 0};

	for (size_t i = 0; i < spans_count(&pruner->live); i++)
		if (spans_at(&pruner->live, i).mark & CAN_BE_TRUE)
			rows = (Range){rows.end > 0 ? rows.start : spans_rows(&pruner->live, i).start,
						   spans_at(&pruner->live, i).end};
	return rows;
}

/* A locator is searched once for the whole file, and not again for each piece of it. */
static LocatorScope
scope_of_locators(const Pruner *pruner, bool whole_file)
{
	Range all = {0, pruner->footer->rows};

	return whole_file ? (LocatorScope){extent_of_live_rows(pruner),
									   spans_count_rows(&pruner->live, all, CAN_BE_TRUE)}
					  : (LocatorScope){all, all.end};
}

/* Once a locator has found a leaf's rows, a map of longer zones has next to nothing to add. */
static bool
is_open_question(const Pruner *pruner, const ZoneMap *map, const Leaf *leaf)
{
	return is_testable(leaf) && pruner->located_among[leaf->id] <= map->zones.count;
}

/*
 * Each map says exactly which bytes the next one needs, so a slow store takes a round trip for
 * each.
 */
static void
prefetch_map(Pruner *pruner, int position, bool whole_file)
{
	ListCell *leaf;
	ListCell *statistic;

	foreach(leaf, pruner->quals->leaves)
	{
		LeafResult *result = result_for(pruner, position, lfirst(leaf));
		Spans wanted;

		if (!is_open_question(pruner, pruner->maps->stored[position], lfirst(leaf)) ||
			!(spans_union(&pruner->live, (Range){0, pruner->footer->rows}) & CAN_BE_TRUE))
			continue;
		foreach(statistic, pruner->cheap_only ? NIL : result->locators)
			located_zones_prefetch(lfirst(statistic), scope_of_locators(pruner, whole_file));
		if (result->statistics == NIL)
			continue;
		wanted = find_untested_rows(pruner, result, lfirst(leaf), whole_file);
		foreach(statistic, result->statistics)
			if (is_worth_asking(pruner, lfirst(statistic), lfirst(leaf)))
				prefetch_statistic(lfirst(statistic), &wanted, lfirst(leaf));
		buffer_free(&wanted);
	}
}

/* Brings a result up to date for the live rows.  Returns whether any statistic was asked. */
static bool
test_leaf(Pruner *pruner, ZoneMap *map, LeafResult *result, Leaf *leaf, bool whole_file)
{
	Spans wanted = find_untested_rows(pruner, result, leaf, whole_file);
	Spans fresh = BUFFER_IN(CurrentMemoryContext);
	bool asked = false;

	for (size_t i = 0; i < spans_count(&wanted); i++)
		if (spans_at(&wanted, i).mark)
			asked |= test_rows(pruner, map, result, leaf, spans_rows(&wanted, i), &fresh);

	spans_extend(&fresh, pruner->footer->rows, ANY_ROW_KIND | UNTESTED);
	spans_merge(&result->row_kinds, &fresh, intersect);
	spans_merge(&pruner->row_kinds[leaf->id], &result->row_kinds, intersect);
	buffer_free(&wanted);
	buffer_free(&fresh);
	return asked;
}

/* Returns whether the locator could tell. */
static bool
locate_leaf(Pruner *pruner, LocatedZones *located, const Leaf *leaf, bool whole_file)
{
	Spans kinds = BUFFER_IN(CurrentMemoryContext);

	if (pruner->cheap_only || !locate_zones(located, scope_of_locators(pruner, whole_file)))
		return false;
	located_row_kinds(located, extent_of_live_rows(pruner), &kinds);
	spans_merge(&pruner->row_kinds[leaf->id], &kinds, intersect);
	buffer_free(&kinds);
	pruner->located_among[leaf->id] = located->statistic->map->zones.count;
	return true;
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
map_applies(Pruner *pruner, int position, bool to_open_questions)
{
	ListCell *cell;

	foreach(cell, pruner->quals->leaves)
	{
		const LeafResult *result =
			is_testable(lfirst(cell)) ? result_for(pruner, position, lfirst(cell)) : NULL;

		if (result != NULL && (result->statistics != NIL || result->locators != NIL) &&
			(!to_open_questions ||
			 is_open_question(pruner, pruner->maps->stored[position], lfirst(cell))))
			return true;
	}
	return false;
}

static void
run_map(Pruner *pruner, int position, Range rows, Range considered, MapReport *report)
{
	ZoneMap *map = pruner->maps->stored[position];
	Range own = zones_starting_in(map, rows);
	bool whole_file = rows.start == 0 && rows.end == pruner->footer->rows;
	uint64 bytes_before = map->source->bytes_read;
	uint64 unreported = map->unreported_bytes;
	uint64 live_before;
	ListCell *cell;

	*report =
		(MapReport){.applies = map_applies(pruner, position, false), .zones = own.end - own.start};
	report->was_not_needed =
		report->applies && !(spans_union(&pruner->live, considered) & CAN_BE_TRUE);
	if (report->was_not_needed || !map_applies(pruner, position, true))
		return;

	if (map->source->prefetch != NULL)
		prefetch_map(pruner, position, whole_file);
	live_before = count_live_zones(&pruner->live, map, own);
	foreach(cell, pruner->quals->leaves)
	{
		Leaf *leaf = lfirst(cell);
		LeafResult *result = result_for(pruner, position, leaf);
		ListCell *located;

		if (!is_open_question(pruner, map, leaf))
			continue;
		foreach(located, result->locators)
			report->loaded |= locate_leaf(pruner, lfirst(located), leaf, whole_file);
		if (result->statistics != NIL)
			report->loaded |= test_leaf(pruner, map, result, leaf, whole_file);
	}
	find_live_rows(pruner, considered);
	report->zones_pruned = live_before - count_live_zones(&pruner->live, map, own);
	report->bytes_read = map->source->bytes_read - bytes_before;
	map->unreported_bytes = unreported;
}

void
pruner_run(Pruner *pruner, Range rows, MapObserver observe, void *arg)
{
	Range considered = rows;

	/*
	 * Parallel workers each prune a range, and EXPLAIN must count every zone once.  The pass in
	 * whose range a zone starts counts it, and so must look at the zone's rows beyond that range.
	 */
	for (int i = 0; rows.end < pruner->footer->rows && i < pruner->maps->count; i++)
		if (map_applies(pruner, i, false))
		{
			Partitioning *zones = &pruner->maps->stored[i]->zones;
			Range last = partitioning_rows(zones, partitioning_find(zones, rows.end - 1));

			if (last.start >= rows.start)
				considered.end = Max(considered.end, last.end);
		}
	if (rows.start > 0 || considered.end < pruner->footer->rows)
		find_live_rows(pruner, considered);

	for (int i = 0; i < pruner->maps->count; i++)
	{
		MapReport report;

		run_map(pruner, i, rows, considered, &report);
		if (observe != NULL)
			observe(arg, pruner->maps->stored[i], &report, &pruner->live);
	}
}

void
pruners_run_together(List *pruners)
{
	ListCell *cell;

	for (int position = 0; pruners != NIL; position++)
	{
		foreach(cell, pruners)
			if (position < ((Pruner *) lfirst(cell))->maps->count)
				prefetch_map(lfirst(cell), position, true);
			else
				pruners = foreach_delete_current(pruners, cell);
		foreach(cell, pruners)
		{
			Pruner *pruner = lfirst(cell);
			Range all = {0, pruner->footer->rows};
			MapReport report;

			run_map(pruner, position, all, all, &report);
			pruner->maps->stored[position]->unreported_bytes += report.bytes_read;
		}
	}
}

void
pruner_report_idle(Pruner *pruner, Range rows, MapObserver observe, void *arg)
{
	for (int i = 0; i < pruner->maps->count; i++)
	{
		Range zones =
			rows.start < rows.end ? zones_starting_in(pruner->maps->stored[i], rows) : rows;

		observe(arg, pruner->maps->stored[i], &(MapReport){.zones = zones.end - zones.start}, NULL);
	}
}

bool
summary_int_range(ZoneMap *summary, const Binding *binding, int64 *least, int64 *greatest)
{
	Statistic *min = zone_map_find(summary, binding, &min_kind, "int");
	const Vector *values =
		min != NULL && min->partner != NULL ? statistic_run(min, 0)->values : NULL;

	if (values == NULL || vector_is_null(values, 0))
		return false;
	*least = values->ints[0];
	*greatest = statistic_run(min->partner, 0)->values->ints[0];
	return true;
}
