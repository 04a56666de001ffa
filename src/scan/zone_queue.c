/*
 * zone_queue.c
 *	  A table's live rows, a zone at a time, in the order of their bounds.
 *
 * For an ascending key, a zone's min is its "leading" bound: none of its rows sorts
 * earlier.  Its max is the "trailing" one.  For a descending key they change places.
 *
 * Files are taken in the order of their leading bounds, and so are the zones of each.
 * A file is left as soon as its next zone cannot beat the worst row that the caller holds.
 *
 * Zones that are shorter than chunks can make that order dear, by sending us to the same
 * chunk again and again.  When that has happened too often, we sweep the rest of the file
 * from start to end instead, passing over the zones that have been beaten by then.
 */
#include "postgres.h"

#include "compat.h"

#include "lib/binaryheap.h"
#include "miscadmin.h"
#include "utils/datum.h"
#include "utils/memutils.h"

#include "scan/zone_queue.h"
#include "settings.h"

/* The most that a candidate takes, with a long bound. */
#define CANDIDATE_BYTES (sizeof(Candidate) + sizeof(Datum) + 2 * EXACT_BOUND_BYTES)

/* How many needless openings of chunks we put up with, in a file that has so many. */
#define SPARE_OPENINGS(chunks) (32 + (chunks) / 4)

/* Of a remote file, we ask for this many zones at first, and for more each time. */
#define FIRST_HINTS 8
#define MOST_HINTS 128

typedef struct KeyBound
{
	bool is_known;
	NullableDatum key;
} KeyBound;

/* A file, or the live rows of a zone. */
typedef struct Candidate
{
	RowLocation start;
	uint64 end;
	uint64 zones; /* how many it stands for */
	KeyBound leading;
} Candidate;

/* The statistics of one map that bound the key.  Any may be NULL. */
typedef struct KeyStatistics
{
	Statistic *leading;
	Statistic *trailing;
	Statistic *nulls;
} KeyStatistics;

struct ZoneQueue
{
	ZonedScan *scan;
	const SortKey *key;
	SortSupport support;
	bool is_only_key;
	const char *basis; /* of the bounds that are in the key's order */
	MemoryContext files_memory;
	MemoryContext zones_memory;
	MemoryContext bound_memory;

	const RankedRow *last;
	bool wants_all;
	binaryheap *files;
	QueueWork work;

	/* Of the current file. */
	binaryheap *zones; /* NULL between files */
	bool is_sweeping;
	int hinted; /* of its next zones */
	int hints_at_once;
	uint64 chunk;	 /* where the latest zone starts */
	double openings; /* of chunks, beyond those that the rows so far would fill */
};

static const char *
key_basis(const ValueType *type, const SortKey *key)
{
	return order_create(type, key->collation)->basis;
}

ZoneQueue *
zone_queue_create(ZonedScan *scan, const SortKey *key, SortSupport support, bool is_only_key)
{
	ZoneQueue *queue = palloc(sizeof(ZoneQueue));
	MemoryContext memory = CurrentMemoryContext;

	*queue = (ZoneQueue){
		.scan = scan,
		.key = key,
		.support = support,
		.is_only_key = is_only_key,
		.basis = key_basis(scan->table->schema->columns[key->column].type, key),
		.files_memory =
			AllocSetContextCreate(memory, "zoned file queue", ALLOCSET_START_SMALL_SIZES),
		.zones_memory =
			AllocSetContextCreate(memory, "zoned zone queue", ALLOCSET_START_SMALL_SIZES),
		.bound_memory = AllocSetContextCreate(memory, "zoned bound", ALLOCSET_START_SMALL_SIZES)};
	return queue;
}

static Statistic *
leading_bound_in(ZoneMap *map, TableFile *file, const SortKey *key, const char *basis)
{
	if (!zoned_enable_pruning)
		return NULL;
	return zone_map_find(map, &file->bindings[key->column], key->descending ? &max_kind : &min_kind,
						 basis);
}

typedef struct BoundSearch
{
	TableFile *file;
	const SortKey *key;
	const char *basis;
} BoundSearch;

static bool
has_leading_bound(ZoneMap *map, void *arg)
{
	const BoundSearch *search = arg;

	return leading_bound_in(map, search->file, search->key, search->basis) != NULL;
}

static Statistic *
finest_leading_bound(TableFile *file, const SortKey *key, const char *basis)
{
	ZoneMap *map = finest_map(&file->maps, has_leading_bound, &(BoundSearch){file, key, basis});

	return map != NULL ? leading_bound_in(map, file, key, basis) : NULL;
}

Statistic *
find_leading_bound(TableFile *file, const SortKey *key)
{
	return finest_leading_bound(file, key,
								key_basis(file->bindings[key->column].column->type, key));
}

static KeyStatistics
statistics_beside(const ZoneQueue *queue, Statistic *leading)
{
	const Binding *binding = &queue->scan->file->bindings[queue->key->column];

	if (leading == NULL)
		return (KeyStatistics){0};
	return (KeyStatistics){leading, leading->partner,
						   zone_map_find(leading->map, binding, &null_count_kind, "")};
}

static bool
may_have_nulls(const KeyStatistics *statistics, uint64 zone)
{
	const Run *run;

	if (statistics->leading->column->null_count == 0)
		return false;
	if (statistics->nulls == NULL)
		return true;
	run = statistic_run(statistics->nulls, zone);
	return !run_describes(run, zone) || run->values->ints[zone - run->zones.start] > 0;
}

/* One end of a zone, in the current context. */
static KeyBound
read_bound(const ZoneQueue *queue, const KeyStatistics *statistics, uint64 zone, bool is_leading)
{
	Statistic *statistic = is_leading ? statistics->leading : statistics->trailing;
	const Run *run = statistic != NULL ? statistic_run(statistic, zone) : NULL;
	uint32 row = run != NULL ? zone - run->zones.start : 0;

	if (run == NULL || !run_describes(run, zone) || !bound_is_exact(run->values, row))
		return (KeyBound){.is_known = false};
	if (vector_is_null(run->values, row) ||
		(queue->key->nulls_first == is_leading && may_have_nulls(statistics, zone)))
		return (KeyBound){true, {.isnull = true}};
	return (KeyBound){true, {vector_datum(statistic->column_type, run->values, row)}};
}

/* An unknown bound comes first, since anything may lie behind it. */
static int
compare_leading(const ZoneQueue *queue, KeyBound a, KeyBound b)
{
	if (!a.is_known || !b.is_known)
		return a.is_known - b.is_known;
	return compare_keys(queue->support, a.key, b.key);
}

/* Backwards, since a binaryheap gives the greatest first. */
static int
compare_candidates(Datum first, Datum second, void *queue)
{
	const Candidate *a = (Candidate *) DatumGetPointer(second);
	const Candidate *b = (Candidate *) DatumGetPointer(first);
	int order =
		((ZoneQueue *) queue)->is_sweeping ? 0 : compare_leading(queue, a->leading, b->leading);

	return order != 0 ? order : compare_locations(a->start, b->start);
}

/* Compares a bound with a row.  A tie is decided only if there is no other key. */
static int
compare_with_row(const ZoneQueue *queue, KeyBound bound, RowLocation position, const RankedRow *row)
{
	int order = compare_keys(queue->support, bound.key, row->keys[0]);

	return order == 0 && queue->is_only_key ? compare_locations(position, row->position) : order;
}

/* Have all of a candidate's rows in this zone been returned already? */
static bool
is_used_up(const ZoneQueue *queue, const KeyStatistics *statistics, const Candidate *candidate,
		   uint64 zone)
{
	KeyBound trailing =
		queue->last != NULL ? read_bound(queue, statistics, zone, false) : (KeyBound){0};

	return trailing.is_known &&
		   compare_with_row(queue, trailing,
							(RowLocation){candidate->start.file, candidate->end - 1},
							queue->last) < 0;
}

/* Gives a candidate the earliest bound of its zones, and adds it unless all are used up. */
static void
add_candidate(ZoneQueue *queue, ByteBuffer *candidates, Candidate candidate,
			  const KeyStatistics *statistics, Range zones)
{
	const ValueType *type = queue->scan->table->schema->columns[queue->key->column].type;
	MemoryContext caller = MemoryContextSwitchTo(queue->bound_memory);
	bool has_rows = statistics->leading == NULL;

	for (uint64 zone = zones.start; statistics->leading != NULL && zone < zones.end; zone++)
	{
		KeyBound leading;

		if (is_used_up(queue, statistics, &candidate, zone))
			continue;
		leading = read_bound(queue, statistics, zone, true);
		if (!has_rows || compare_leading(queue, leading, candidate.leading) < 0)
			candidate.leading = leading;
		has_rows = true;
	}
	MemoryContextSwitchTo(caller);

	if (!type->byval && candidate.leading.is_known && !candidate.leading.key.isnull)
		candidate.leading.key.value = datumCopy(candidate.leading.key.value, false, type->len);
	if (has_rows)
		buffer_push(candidates, Candidate, candidate);
	if (!queue->bound_memory->isReset)
		MemoryContextReset(queue->bound_memory);
	queue->work.zones += zones.end - zones.start;
	CHECK_FOR_INTERRUPTS();
}

static binaryheap *
make_heap(ZoneQueue *queue, const ByteBuffer *candidates)
{
	int count = (int) buffer_count(candidates, Candidate);
	binaryheap *heap = binaryheap_allocate(Max(count, 1), compare_candidates, queue);

	for (int i = 0; i < count; i++)
		binaryheap_add_unordered(heap, PointerGetDatum((Candidate *) candidates->data + i));
	binaryheap_build(heap);
	return heap;
}

/* Adds live rows a zone at a time, or several at a time if one each would not fit in work_mem. */
static void
add_live_rows(ZoneQueue *queue, ByteBuffer *candidates, const KeyStatistics *statistics, Range live)
{
	Partitioning *zones = &statistics->leading->map->zones;
	uint64 step = 1 + zones->count * CANDIDATE_BYTES / ((Size) work_mem * 1024);
	Range all = partitioning_cover(zones, live);

	for (uint64 zone = all.start; zone < all.end; zone += step)
	{
		Range some = {zone, Min(zone + step, all.end)};
		uint64 end = min_u64(live.end, partitioning_rows(zones, some.end - 1).end);

		add_candidate(
			queue, candidates,
			(Candidate){{queue->scan->file->index, live.start}, end, some.end - some.start},
			statistics, some);
		live.start = end;
	}
}

static void
enter_file(ZoneQueue *queue, int index)
{
	ZonedScan *scan = queue->scan;
	MemoryContext caller = MemoryContextSwitchTo(queue->zones_memory);
	ByteBuffer candidates = BUFFER_IN(queue->zones_memory);
	KeyStatistics statistics;
	Range live;

	scan_enter_file(scan, index);
	scan_prune(scan, (Range){0, scan->file->footer->rows});
	statistics =
		statistics_beside(queue, finest_leading_bound(scan->file, queue->key, queue->basis));

	while (scan_next_live(scan, &live, NULL))
		if (statistics.leading != NULL)
			add_live_rows(queue, &candidates, &statistics, live);
		else
			buffer_push(&candidates, Candidate, ((Candidate){{index, live.start}, live.end, 1}));
	queue->is_sweeping = queue->wants_all;
	queue->chunk = PG_UINT64_MAX;
	queue->openings = 0;
	queue->hinted = 0;
	queue->hints_at_once = FIRST_HINTS;
	queue->zones = make_heap(queue, &candidates);
	queue->work.files++;
	MemoryContextSwitchTo(caller);
}

void
zone_queue_end(ZoneQueue *queue)
{
	MemoryContextReset(queue->zones_memory);
	MemoryContextReset(queue->files_memory);
	queue->zones = queue->files = NULL;
}

void
zone_queue_begin(ZoneQueue *queue, const RankedRow *last, bool wants_all)
{
	ZonedScan *scan = queue->scan;
	int nfiles = scan_start(scan);
	ByteBuffer candidates = BUFFER_IN(queue->files_memory);
	MemoryContext caller;

	zone_queue_end(queue);
	caller = MemoryContextSwitchTo(queue->files_memory);
	queue->last = last;
	queue->wants_all = queue->is_sweeping = wants_all;
	queue->work = (QueueWork){.files = nfiles};

	for (int i = 0; i < nfiles; i++)
	{
		KeyStatistics statistics = {0};

		if (scan_pass_over_file(scan, i, (Range){0, table_examine_file(scan->table, i)->rows}))
			continue;
		scan_enter_file(scan, i);
		if (nfiles > 1 && scan->file->footer->rows > 0)
			statistics =
				statistics_beside(queue, leading_bound_in(scan->file->maps.summary, scan->file,
														  queue->key, queue->basis));
		add_candidate(queue, &candidates, (Candidate){{i, 0}, scan->file->footer->rows},
					  &statistics, (Range){0, 1});
	}
	queue->files = make_heap(queue, &candidates);
	MemoryContextSwitchTo(caller);
}

static bool
is_beaten(const ZoneQueue *queue, const Candidate *candidate, const RankedRow *worst)
{
	return worst != NULL && candidate->leading.is_known &&
		   compare_with_row(queue, candidate->leading, candidate->start, worst) > 0;
}

static void
skip_candidate(ZoneQueue *queue, const Candidate *candidate, bool is_file)
{
	Counters *counters = queue->scan->counters;

	queue->work.rows_skipped += candidate->end - candidate->start.row;
	if (counters != NULL && is_file)
		counters->files_pruned++;
	else if (counters != NULL)
		counters->zones_skipped += candidate->zones;
}

/* Takes the first of a heap that could sort before the worst row.  NULL if there is none. */
static const Candidate *
take_candidate(ZoneQueue *queue, binaryheap *heap, const RankedRow *worst)
{
	while (!binaryheap_empty(heap))
	{
		const Candidate *next = (Candidate *) DatumGetPointer(binaryheap_remove_first(heap));

		if (!is_beaten(queue, next, worst))
			return next;
		skip_candidate(queue, next, heap == queue->files);

		/*
		 * In the order of bounds, all that follow a beaten one are beaten too.  Their order no
		 * longer matters, so we take them from the heap's array, which costs no comparisons.
		 */
		while (!queue->is_sweeping && !binaryheap_empty(heap))
			skip_candidate(queue, (Candidate *) DatumGetPointer(heap->bh_nodes[--heap->bh_size]),
						   heap == queue->files);
	}
	return NULL;
}

/* Starts the sweep once we have opened many more chunks than our rows would fill. */
static void
count_visit(ZoneQueue *queue, Range rows)
{
	TableFile *file = queue->scan->file;
	Partitioning *chunks = &file->directory.chunks;
	uint64 chunk = partitioning_find(chunks, rows.start);

	queue->openings += chunk != queue->chunk;
	queue->openings -=
		(double) (rows.end - rows.start) * (double) chunks->count / (double) file->footer->rows;
	queue->chunk = chunk;
	if (queue->openings > SPARE_OPENINGS((double) chunks->count))
	{
		queue->is_sweeping = true;
		binaryheap_build(queue->zones);
	}
}

/* A heap shows only its first, so we take the next zones out and put them back. */
static void
prefetch_next_zones(ZoneQueue *queue, const RankedRow *worst)
{
	Candidate *next[MOST_HINTS];
	int count = 0;

	if (queue->scan->file->file->source.prefetch == NULL || queue->hinted-- > 0)
		return;
	while (count < queue->hints_at_once && !binaryheap_empty(queue->zones))
		next[count++] = (Candidate *) DatumGetPointer(binaryheap_remove_first(queue->zones));
	queue->hinted = 0;
	for (int i = 0; i < count; i++)
	{
		binaryheap_add(queue->zones, PointerGetDatum(next[i]));
		if (is_beaten(queue, next[i], worst))
			continue;
		read_ahead_for_rows(queue->scan->ahead, queue->scan->file,
							(Range){next[i]->start.row, next[i]->end});
		queue->hinted++;
	}
	queue->hints_at_once = Min(4 * queue->hints_at_once, MOST_HINTS);
}

bool
zone_queue_next(ZoneQueue *queue, const RankedRow *worst, Range *rows)
{
	const Candidate *next;

	while (queue->zones == NULL || (next = take_candidate(queue, queue->zones, worst)) == NULL)
	{
		MemoryContextReset(queue->zones_memory);
		queue->zones = NULL;
		queue->is_sweeping = queue->wants_all;
		next = take_candidate(queue, queue->files, worst);
		if (next == NULL)
			return false;
		enter_file(queue, next->start.file);
	}

	*rows = (Range){next->start.row, next->end};
	prefetch_next_zones(queue, worst);
	queue->work.rows_visited += rows->end - rows->start;
	if (!queue->is_sweeping)
		count_visit(queue, *rows);
	return true;
}

const QueueWork *
zone_queue_work(const ZoneQueue *queue)
{
	return &queue->work;
}
