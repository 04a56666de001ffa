/*
 * ordered.c
 *	  Rows in sorted order, the first of them without reading the rest.
 *
 * A pass finds the best N rows.  It visits files, and each file's zones, in the
 * order of their bounds, reads only the filter's columns and the keys, and stops
 * when no zone left can beat the worst row in hand.  The other columns are then
 * fetched for the winners alone.
 *
 * If more rows are asked for, the next pass looks for more, starting after the last
 * one returned.  Ties are broken by position, so "after" is never in doubt.  Once a
 * pass would outgrow work_mem, all that is left goes through a tuplesort.
 */
#include "postgres.h"

#include "compat.h"

#include "access/sysattr.h"
#include "executor/executor.h"
#include "lib/binaryheap.h"
#include "miscadmin.h"
#include "utils/datum.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/tuplesort.h"

#include "scan/ordered.h"
#include "settings.h"

/* Each pass repeats the work of those before it, so that is at most a seventh more. */
#define GROWTH 8

/* Roughly what a winner needs besides its values. */
#define ROW_OVERHEAD 128

typedef struct Position
{
	int file;
	uint64 row;
} Position;

typedef struct Winner
{
	Position position;
	MinimalTuple tuple;
	int64 lead; /* the first key's lane value, if it is an int or a float */
	NullableDatum keys[FLEXIBLE_ARRAY_MEMBER];
} Winner;

/* A file, or a zone's live rows. */
typedef struct Candidate
{
	Position position;
	uint64 end;
	bool bounded;
	NullableDatum bound; /* no row's first key sorts before it */
} Candidate;

struct OrderedScan
{
	ZonedScan *scan;
	int nkeys;
	const SortKey *keys;
	SortSupport support;
	ColumnSet *key_columns;
	ColumnSet *output;
	TupleTableSlot *row;
	TupleTableSlot *result;
	MemoryContext memory;
	MemoryContext pass_memory;
	MemoryContext file_memory;
	MemoryContext row_memory;
	uint64 expected;

	Winner *probe; /* the row being considered */
	Winner *last;  /* returned by an earlier pass */
	uint64 wanted; /* by this pass; zero before the first */
	binaryheap *best;
	Winner **winners;
	uint64 nwinners;
	uint64 returned;
	Tuplesortstate *rest;
};

static Size
winner_size(const OrderedScan *ordered)
{
	return offsetof(Winner, keys) + ordered->nkeys * sizeof(NullableDatum);
}

static const ValueType *
key_type(const OrderedScan *ordered, int key)
{
	return ordered->scan->table->schema->columns[ordered->keys[key].column].type;
}

OrderedScan *
ordered_create(ZonedScan *scan, const SortKey *keys, int nkeys, ColumnSet *output, uint64 expected)
{
	OrderedScan *ordered = palloc(sizeof(OrderedScan));
	MemoryContext memory = CurrentMemoryContext;
	Bitmapset *attributes = NULL;

	*ordered = (OrderedScan){
		.scan = scan,
		.nkeys = nkeys,
		.keys = keys,
		.support = palloc0(nkeys * sizeof(SortSupportData)),
		.output = output,
		.row = make_row_slot(scan->table->relation),
		.memory = memory,
		.pass_memory = AllocSetContextCreate(memory, "zoned winners", ALLOCSET_DEFAULT_SIZES),
		.file_memory = AllocSetContextCreate(memory, "zoned bounds", ALLOCSET_DEFAULT_SIZES),
		.row_memory = AllocSetContextCreate(memory, "zoned row", ALLOCSET_DEFAULT_SIZES),
		.expected = Max(expected, 1)};
	ordered->result =
		MakeSingleTupleTableSlot(ordered->row->tts_tupleDescriptor, &TTSOpsMinimalTuple);
	ordered->probe = palloc0(winner_size(ordered));

	for (int i = 0; i < nkeys; i++)
	{
		ordered->support[i].ssup_cxt = memory;
		ordered->support[i].ssup_collation = keys[i].collation;
		ordered->support[i].ssup_nulls_first = keys[i].nulls_first;
		PrepareSortSupportFromOrderingOp(keys[i].operator, & ordered->support[i]);
		attributes =
			bms_add_member(attributes, keys[i].column + 1 - FirstLowInvalidHeapAttributeNumber);
	}
	ordered->key_columns = column_set_create(scan->table->schema, attributes);
	return ordered;
}

static int
compare_positions(Position a, Position b)
{
	if (a.file != b.file)
		return a.file < b.file ? -1 : 1;
	return (a.row > b.row) - (a.row < b.row);
}

static inline int
compare_key(OrderedScan *ordered, int key, NullableDatum a, NullableDatum b)
{
	return ApplySortComparator(a.value, a.isnull, b.value, b.isnull, &ordered->support[key]);
}

static int
compare_winners(Datum first, Datum second, void *ordered)
{
	const Winner *a = (Winner *) DatumGetPointer(first);
	const Winner *b = (Winner *) DatumGetPointer(second);

	for (int i = 0; i < ((OrderedScan *) ordered)->nkeys; i++)
	{
		int order = compare_key(ordered, i, a->keys[i], b->keys[i]);

		if (order != 0)
			return order;
	}
	return compare_positions(a->position, b->position);
}

/* Backwards, since a binaryheap gives the greatest first. */
static int
compare_candidates(Datum first, Datum second, void *ordered)
{
	const Candidate *a = (Candidate *) DatumGetPointer(second);
	const Candidate *b = (Candidate *) DatumGetPointer(first);
	int order = a->bounded && b->bounded ? compare_key(ordered, 0, a->bound, b->bound)
										 : a->bounded - b->bounded;

	return order != 0 ? order : compare_positions(a->position, b->position);
}

static Winner *
copy_winner(OrderedScan *ordered, const Winner *winner, MemoryContext memory)
{
	MemoryContext caller = MemoryContextSwitchTo(memory);
	Winner *copy = memcpy(palloc(winner_size(ordered)), winner, winner_size(ordered));

	for (int i = 0; i < ordered->nkeys; i++)
		if (!copy->keys[i].isnull)
			copy->keys[i].value = datumCopy(copy->keys[i].value, key_type(ordered, i)->byval,
											key_type(ordered, i)->len);
	MemoryContextSwitchTo(caller);
	return copy;
}

static void
free_winner(OrderedScan *ordered, Winner *winner)
{
	if (winner == NULL)
		return;
	for (int i = 0; i < ordered->nkeys; i++)
		if (!winner->keys[i].isnull && !key_type(ordered, i)->byval)
			pfree(DatumGetPointer(winner->keys[i].value));
	pfree(winner);
}

/* The row that a newcomer must beat, or NULL while there is room. */
static Winner *
worst_winner(const OrderedScan *ordered)
{
	return (uint64) ordered->best->bh_size < ordered->wanted
			   ? NULL
			   : (Winner *) DatumGetPointer(binaryheap_first(ordered->best));
}

/* Loads a row's keys into the probe, and returns whether it is yet to be returned. */
static bool
load_probe(OrderedScan *ordered, uint32 i)
{
	ZonedScan *scan = ordered->scan;
	Winner *probe = ordered->probe;

	MemoryContextReset(ordered->row_memory);
	batch_fill_slot(scan->batch, ordered->key_columns, i, ordered->row);
	probe->position = (Position){scan->file->index, batch_row(scan->batch, i)};
	for (int k = 0; k < ordered->nkeys; k++)
		probe->keys[k] = (NullableDatum){ordered->row->tts_values[ordered->keys[k].column],
										 ordered->row->tts_isnull[ordered->keys[k].column]};
	return ordered->last == NULL ||
		   compare_winners(PointerGetDatum(probe), PointerGetDatum(ordered->last), ordered) > 0;
}

static void
consider_batch(OrderedScan *ordered)
{
	ZonedScan *scan = ordered->scan;
	bool descending = ordered->keys[0].descending;
	const Vector *leads = batch_column(scan->batch, ordered->keys[0].column, false);
	bool by_lane = leads->lane == LANE_INT || leads->lane == LANE_FLOAT;
	Winner *worst = worst_winner(ordered);
	MemoryContext caller = MemoryContextSwitchTo(ordered->row_memory);

	for (uint32 n = 0; n < leads->count; n++)
	{
		/* Data mostly ascends, and meeting the best rows first saves replacing them. */
		uint32 i = descending ? leads->count - 1 - n : n;
		int64 lead = by_lane ? leads->ints[i] : 0;
		Winner *winner;

		/* A float's two zeros have keys one apart, and sort as equal. */
		if (by_lane && worst != NULL && !worst->keys[0].isnull && !vector_is_null(leads, i) &&
			(descending ? (int128) lead + 1 < worst->lead : (int128) lead - 1 > worst->lead))
			continue;
		if (!scan_row_passes(scan, i) || !load_probe(ordered, i) ||
			(worst != NULL &&
			 compare_winners(PointerGetDatum(ordered->probe), PointerGetDatum(worst), ordered) > 0))
			continue;

		winner = copy_winner(ordered, ordered->probe, ordered->pass_memory);
		winner->lead = lead;
		if (worst == NULL)
			binaryheap_add(ordered->best, PointerGetDatum(winner));
		else
			binaryheap_replace_first(ordered->best, PointerGetDatum(winner));
		free_winner(ordered, worst);
		worst = worst_winner(ordered);
	}
	MemoryContextSwitchTo(caller);
}

static Statistic *
leading_bound_in(ZoneMap *map, TableFile *file, const SortKey *key, const char *basis)
{
	return zone_map_find(map, &file->bindings[key->column], key->descending ? &max_kind : &min_kind,
						 basis);
}

static const char *
key_basis(TableFile *file, const SortKey *key)
{
	return order_create(file->bindings[key->column].column->type, key->collation)->basis;
}

Statistic *
find_leading_bound(TableFile *file, const SortKey *key)
{
	const char *basis = key_basis(file, key);
	Statistic *finest = leading_bound_in(file->pruner->summary, file, key, basis);

	for (int i = 0; i < file->pruner->nmaps; i++)
	{
		Statistic *bound = leading_bound_in(file->pruner->maps[i], file, key, basis);

		if (bound != NULL && (finest == NULL || bound->map->zones.count > finest->map->zones.count))
			finest = bound;
	}
	return zoned_enable_pruning ? finest : NULL;
}

static bool
may_have_nulls(Statistic *bound, Statistic *nulls, uint64 zone)
{
	const Run *run;

	if (bound->column->null_count == 0 || nulls == NULL)
		return bound->column->null_count > 0;
	run = statistic_run(nulls, zone);
	return !run->present || run->values->ints[zone - run->zones.start] > 0;
}

static void
set_bound(OrderedScan *ordered, Candidate *candidate, Statistic *bound, Statistic *nulls,
		  uint64 zone)
{
	const Run *run = statistic_run(bound, zone);
	uint32 row = zone - run->zones.start;

	if (!run->present || !bound_is_exact(run->values, row))
		return;
	candidate->bounded = true;
	candidate->bound.isnull = vector_is_null(run->values, row) ||
							  (ordered->keys[0].nulls_first && may_have_nulls(bound, nulls, zone));
	if (!candidate->bound.isnull)
		candidate->bound.value = vector_datum(bound->column_type, run->values, row);
}

static binaryheap *
make_queue(OrderedScan *ordered, const ByteBuffer *candidates)
{
	int count = (int) buffer_count(candidates, Candidate);
	binaryheap *queue = binaryheap_allocate(Max(count, 1), compare_candidates, ordered);

	for (int i = 0; i < count; i++)
		binaryheap_add_unordered(queue, PointerGetDatum((Candidate *) candidates->data + i));
	binaryheap_build(queue);
	return queue;
}

/* Long keys can do this to a pass that wants few rows. */
static bool
pass_is_too_large(const OrderedScan *ordered)
{
	return MemoryContextMemAllocated(ordered->pass_memory, false) > (Size) work_mem * 1024;
}

/* The next that could hold a winner, or NULL. */
static Candidate *
next_candidate(OrderedScan *ordered, binaryheap *queue)
{
	Winner *worst = worst_winner(ordered);
	Candidate *next;
	int order;

	if (binaryheap_empty(queue) || pass_is_too_large(ordered))
		return NULL;
	next = (Candidate *) DatumGetPointer(binaryheap_first(queue));
	order = worst && next->bounded ? compare_key(ordered, 0, next->bound, worst->keys[0]) : -1;
	if (order == 0 && ordered->nkeys == 1)
		order = compare_positions(next->position, worst->position);
	return order > 0 ? NULL : (Candidate *) DatumGetPointer(binaryheap_remove_first(queue));
}

static binaryheap *
queue_zones(OrderedScan *ordered)
{
	ZonedScan *scan = ordered->scan;
	ByteBuffer candidates = BUFFER_IN(CurrentMemoryContext);
	Statistic *bound = find_leading_bound(scan->file, &ordered->keys[0]);
	Statistic *nulls =
		bound ? zone_map_find(bound->map, &scan->file->bindings[ordered->keys[0].column],
							  &null_count_kind, "")
			  : NULL;
	Range live;

	while (scan_next_live(scan, &live, NULL))
		while (live.start < live.end)
		{
			Candidate candidate = {{scan->file->index, live.start}, live.end};

			CHECK_FOR_INTERRUPTS();
			if (bound != NULL)
			{
				uint64 zone = partitioning_find(&bound->map->zones, live.start);

				candidate.end = min_u64(live.end, partitioning_rows(&bound->map->zones, zone).end);
				set_bound(ordered, &candidate, bound, nulls, zone);
			}
			buffer_push(&candidates, Candidate, candidate);
			live.start = candidate.end;
		}
	return make_queue(ordered, &candidates);
}

static void
search_file(OrderedScan *ordered, int index)
{
	ZonedScan *scan = ordered->scan;
	MemoryContext caller = MemoryContextSwitchTo(ordered->file_memory);
	binaryheap *zones;
	Candidate *zone;

	scan_enter_file(scan, index);
	scan_prune(scan, (Range){0, scan->file->footer->rows});
	zones = queue_zones(ordered);
	while ((zone = next_candidate(ordered, zones)) != NULL)
		for (Range rows = {zone->position.row, zone->end};
			 !pass_is_too_large(ordered) && scan_load_batch(scan, &rows);)
			consider_batch(ordered);
	if (scan->counters != NULL)
		scan->counters->zones_skipped += zones->bh_size;

	MemoryContextSwitchTo(caller);
	MemoryContextReset(ordered->file_memory);
}

static void
search_files(OrderedScan *ordered)
{
	ZonedScan *scan = ordered->scan;
	int nfiles = scan_start(scan);
	ByteBuffer candidates = BUFFER_IN(CurrentMemoryContext);
	const char *basis = order_create(key_type(ordered, 0), ordered->keys[0].collation)->basis;
	binaryheap *files;
	Candidate *file;

	for (int i = 0; i < nfiles; i++)
	{
		Candidate candidate = {{i, 0}};
		Statistic *bound = NULL;

		scan_enter_file(scan, i);
		if (nfiles > 1 && zoned_enable_pruning)
			bound = leading_bound_in(scan->file->pruner->summary, scan->file, ordered->keys, basis);
		if (bound != NULL)
			set_bound(ordered, &candidate, bound, NULL, 0);
		buffer_push(&candidates, Candidate, candidate);
	}

	files = make_queue(ordered, &candidates);
	while ((file = next_candidate(ordered, files)) != NULL)
		search_file(ordered, file->position.file);
	if (scan->counters != NULL)
		scan->counters->files_pruned += files->bh_size;
}

static int
compare_by_position(const void *a, const void *b)
{
	return compare_positions((*(Winner *const *) a)->position, (*(Winner *const *) b)->position);
}

/* Returns false if their rows turn out not to fit in work_mem. */
static bool
fetch_winners(OrderedScan *ordered)
{
	ZonedScan *scan = ordered->scan;
	uint64 count = ordered->nwinners;
	Winner **in_place = palloc(count * sizeof(Winner *));
	uint64 *rows = palloc(count * sizeof(uint64));
	Size size = 0;

	memcpy(in_place, ordered->winners, count * sizeof(Winner *));
	qsort(in_place, count, sizeof(Winner *), compare_by_position);
	for (uint64 i = 0; i < count; i++)
		rows[i] = in_place[i]->position.row;

	for (uint64 done = 0, file_end = 0; done < count;)
	{
		size_t taken;

		while (file_end < count &&
			   in_place[file_end]->position.file == in_place[done]->position.file)
			file_end++;
		scan_enter_file(scan, in_place[done]->position.file);
		taken = batch_select_rows(scan->batch, rows + done, file_end - done);

		for (uint32 i = 0; i < taken; i++, done++)
		{
			CHECK_FOR_INTERRUPTS();
			if (size > (Size) work_mem * 1024)
				return false;
			MemoryContextSwitchTo(ordered->row_memory);
			batch_fill_slot(scan->batch, ordered->output, i, ordered->row);
			MemoryContextSwitchTo(ordered->pass_memory);
			in_place[done]->tuple = ExecCopySlotMinimalTuple(ordered->row);
			size += in_place[done]->tuple->t_len;
			MemoryContextReset(ordered->row_memory);
		}
	}
	return true;
}

static bool
run_pass(OrderedScan *ordered)
{
	MemoryContext caller = MemoryContextSwitchTo(ordered->pass_memory);
	bool fits;

	ordered->best = binaryheap_allocate((int) ordered->wanted, compare_winners, ordered);
	search_files(ordered);
	fits = !pass_is_too_large(ordered);

	ordered->nwinners = ordered->best->bh_size;
	ordered->winners = palloc(ordered->nwinners * sizeof(Winner *));
	for (uint64 i = ordered->nwinners; i-- > 0;)
		ordered->winners[i] = (Winner *) DatumGetPointer(binaryheap_remove_first(ordered->best));
	fits = fits && fetch_winners(ordered);
	MemoryContextSwitchTo(caller);
	return fits;
}

static void
sort_the_rest(OrderedScan *ordered)
{
	ZonedScan *scan = ordered->scan;
	MemoryContext caller = MemoryContextSwitchTo(ordered->pass_memory);
	AttrNumber *attributes = palloc(ordered->nkeys * sizeof(AttrNumber));
	Oid *operators = palloc(ordered->nkeys * sizeof(Oid));
	Oid *collations = palloc(ordered->nkeys * sizeof(Oid));
	bool *nulls_first = palloc(ordered->nkeys * sizeof(bool));

	for (int i = 0; i < ordered->nkeys; i++)
	{
		attributes[i] = (AttrNumber) (ordered->keys[i].column + 1);
		operators[i] = ordered->keys[i].operator;
		collations[i] = ordered->keys[i].collation;
		nulls_first[i] = ordered->keys[i].nulls_first;
	}
	ordered->rest =
		tuplesort_begin_heap(ordered->row->tts_tupleDescriptor, ordered->nkeys, attributes,
							 operators, collations, nulls_first, work_mem, NULL, TUPLESORT_NONE);

	MemoryContextSwitchTo(ordered->row_memory);
	scan_restart(scan);
	while (scan_next_batch(scan))
		for (uint32 i = 0; i < scan->batch->selection.count; i++)
			if (scan_row_passes(scan, i) && load_probe(ordered, i))
			{
				batch_fill_slot(scan->batch, ordered->output, i, ordered->row);
				tuplesort_puttupleslot(ordered->rest, ordered->row);
			}
	MemoryContextSwitchTo(caller);
	tuplesort_performsort(ordered->rest);
}

static void
start_next_pass(OrderedScan *ordered)
{
	uint64 most =
		Min((uint64) work_mem * 1024, MaxAllocSize) / (winner_size(ordered) + ROW_OVERHEAD);

	if (ordered->nwinners > 0)
	{
		free_winner(ordered, ordered->last);
		ordered->last =
			copy_winner(ordered, ordered->winners[ordered->nwinners - 1], ordered->memory);
	}
	ExecClearTuple(ordered->result);
	MemoryContextReset(ordered->pass_memory);
	ordered->returned = 0;
	ordered->wanted = ordered->wanted == 0 ? ordered->expected : ordered->wanted * GROWTH;

	if (ordered->wanted > most || !run_pass(ordered))
	{
		MemoryContextReset(ordered->pass_memory);
		sort_the_rest(ordered);
	}
}

TupleTableSlot *
ordered_next(OrderedScan *ordered)
{
	/* A pass that found fewer rows than it wanted has found them all. */
	if (ordered->rest == NULL && ordered->returned == ordered->wanted)
		start_next_pass(ordered);

	if (ordered->rest != NULL)
		return tuplesort_gettupleslot(ordered->rest, true, false, ordered->result, NULL)
				   ? ordered->result
				   : NULL;
	if (ordered->returned == ordered->nwinners)
		return NULL;
	return ExecStoreMinimalTuple(ordered->winners[ordered->returned++]->tuple, ordered->result,
								 false);
}

void
ordered_reset(OrderedScan *ordered)
{
	ExecClearTuple(ordered->result);
	if (ordered->rest != NULL)
		tuplesort_end(ordered->rest);
	free_winner(ordered, ordered->last);
	ordered->rest = NULL;
	ordered->last = NULL;
	ordered->wanted = ordered->nwinners = ordered->returned = 0;
}
