/*
 * scan.c
 *	  From a table's files, through its maps, to filtered batches.
 *
 * Each step hands a smaller share of the table to the next:
 *
 * 1. A piece is a whole file, or in a parallel scan the part of one that a process has claimed.
 * 2. Pruning finds the piece's live rows: the ranges that its zone maps cannot rule out.
 * 3. Each live range is cut into batches, which the quals that have kernels narrow.
 * 4. The other quals are applied to single rows, as those are about to be used.
 *
 * A plain scan just takes one batch after another.  Ordered and aggregating scans call the steps
 * themselves, since they pass over some live rows or answer for them without reading.
 */
#include "postgres.h"

#include "compat.h"

#include "executor/instrument.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "scan/parallel.h"
#include "scan/scan.h"
#include "settings.h"
#include "types/owned.h"

/* The directory of some 20 million rows.  What lies beyond is fetched when it is needed. */
#define DIRECTORY_BYTES_AHEAD (512 << 10)

/* Two coarse zones, or a piece of a parallel scan. */
#define BULK_ROWS (16 * BATCH_ROWS)

/* How many remote files are pruned together. */
#define FILES_AT_ONCE 32

typedef struct Observation
{
	Counters *counters;
	Placement placement;
} Observation;

ZonedScan *
scan_create(Table *table, PlanState *parent)
{
	ZonedScan *scan = palloc0(sizeof(ZonedScan));

	scan->table = table;
	scan->batch = batch_for_table(table);
	scan->scratch =
		AllocSetContextCreate(CurrentMemoryContext, "zoned pruning", ALLOCSET_START_SMALL_SIZES);
	scan->context = eval_context_create((Scope){table->quals->varno, table->schema},
										&scan->batch->input, parent);
	scan->filter = filter_create(table->quals, scan->batch, scan->context);
	scan->ahead = read_ahead_create(table);
	if (parent != NULL && parent->state->es_instrument)
	{
		scan->counters = counters_create();
		scan->context->executor_calls = &scan->counters->evaluated_singly;
	}
	return scan;
}

uint64
scan_row_number(ZonedScan *scan, uint32 i)
{
	return table_file_start(scan->table, scan->file->index) + batch_row(scan->batch, i);
}

int
scan_start(ZonedScan *scan)
{
	int nfiles = table_list_files(scan->table);

	/* EXPLAIN's pictures need this.  It reads footers, which is best done before any is counted. */
	if (scan->counters != NULL)
		(void) table_file_start(scan->table, 0);
	if (nfiles > 0)
		filter_start(scan->filter);
	return nfiles;
}

void
scan_restart(ZonedScan *scan)
{
	eval_context_restart(scan->context);
	scan->next_file = scan->prepared_files = 0;
	scan->will_glance = false;
	scan->glanced_rows = 0;
	scan->piece = scan->rows = (Range){0, 0};
	batch_clear(scan->batch);
}

void
scan_release(ZonedScan *scan)
{
	scan_enter_file(scan, -1);
	scan->pruner = NULL;
	scan->piece = scan->rows = (Range){0, 0};
	table_close_kept_files(scan->table);
	batch_release(scan->batch);
	eval_context_release(scan->context);
}

void
scan_end(ZonedScan *scan)
{
	scan_enter_file(scan, -1);
	batch_end(scan->batch);
	table_end(scan->table);
}

void
scan_count_requests(ZonedScan *scan, const BucketUsage *before)
{
	if (scan->counters == NULL)
		return;
	scan->counters->bucket.requests += bucket_usage.requests - before->requests;
	scan->counters->bucket.bytes_fetched += bucket_usage.bytes_fetched - before->bytes_fetched;
	scan->counters->bucket.cache_hits += bucket_usage.cache_hits - before->cache_hits;
}

void
scan_count_bytes(ZonedScan *scan)
{
	if (scan->file == NULL || scan->counters == NULL)
		return;
	scan->counters->bytes_read += scan->file->file->source.bytes_read;
	if (is_remote(&scan->file->file->entry))
		scan->counters->bucket.cache_hits += scan->file->file->source.cached_reads;
	scan->file->file->source.bytes_read = scan->file->file->source.cached_reads = 0;

	for (int i = 0; i < scan->file->maps.count; i++)
	{
		ZoneMap *map = scan->file->maps.stored[i];

		if (map->unreported_bytes > 0)
			map_report_add(&counters_for_map(scan->counters, map->name)->report,
						   &(MapReport){.loaded = true, .bytes_read = map->unreported_bytes});
		map->unreported_bytes = 0;
	}
}

void
scan_enter_file(ZonedScan *scan, int index)
{
	TableFile *leaving = scan->file;

	if (leaving != NULL && leaving->index == index)
		return;
	scan_count_bytes(scan);
	scan->file = NULL;
	if (leaving != NULL)
		table_release_file(scan->table, leaving);
	if (index >= 0)
		scan->file = table_open_file(scan->table, index);
	batch_set_file(scan->batch, scan->file);
}

static void
observe_map(void *arg, const ZoneMap *map, const MapReport *report, const Spans *live)
{
	Observation *observation = arg;
	MapCounters *counters = counters_for_map(observation->counters, map->name);

	map_report_add(&counters->report, report);
	strip_add(counters->live, &observation->placement, live);
}

static Observation
begin_observation(ZonedScan *scan, int index, Range rows, bool file_is_live)
{
	Observation observation = {scan->counters,
							   {rows, table_file_start(scan->table, index),
								table_file_start(scan->table, list_length(scan->table->files))}};

	strip_add(scan->counters->passed_over, &observation.placement, NULL);
	if (rows.start == 0)
		++*(file_is_live ? &scan->counters->files_read : &scan->counters->files_pruned);
	return observation;
}

/* It comes with the first map that has to be fetched. */
static void
prefetch_directory(const TableFile *file)
{
	segment_prefetch(&file->file->source, file->directory.extents.extent, 0, DIRECTORY_BYTES_AHEAD);
}

void
scan_prune(ZonedScan *scan, Range rows)
{
	Pruner *pruner = scan->file->pruner;
	MemoryContext caller = MemoryContextSwitchTo(scan->scratch);
	bool pruning = zoned_enable_pruning && rows.start < rows.end;
	bool is_live = !pruning || pruner_start(pruner);

	read_ahead_restart(scan->ahead);
	if (is_live)
		prefetch_directory(scan->file);
	if (scan->counters != NULL)
	{
		Observation observation = begin_observation(scan, scan->file->index, rows, is_live);

		if (pruning)
		{
			pruner_run(pruner, rows, observe_map, &observation);
			scan->counters->rows_pruned +=
				rows.end - rows.start - spans_count_rows(&pruner->live, rows, CAN_BE_TRUE);
		}
		else
			pruner_report_idle(pruner, rows, observe_map, &observation);
	}
	else if (pruning && is_live)
		pruner_run(pruner, rows, NULL, NULL);

	scan->pruner = pruning ? pruner : NULL;
	scan->piece = is_live ? rows : (Range){0, 0};
	MemoryContextSwitchTo(caller);
	MemoryContextReset(scan->scratch);
}

bool
scan_pass_over_file(ZonedScan *scan, int index, Range rows)
{
	CHECK_FOR_INTERRUPTS();
	if (!table_rules_out_file(scan->table, index))
		return false;
	if (scan->counters != NULL)
	{
		(void) begin_observation(scan, index, rows, false);
		scan->counters->rows_pruned += rows.end - rows.start;
	}
	return true;
}

/* In a scan that is not parallel, the rows are right only once the file has been examined. */
static bool
claim_piece(ZonedScan *scan, int *index, Range *rows)
{
	if (scan->shared != NULL)
		return shared_claim_piece(scan->shared, index, rows);
	if (scan->next_file == list_length(scan->table->files))
		return false;
	*index = scan->next_file++;
	*rows = (Range){*index == 0 ? scan->glanced_rows : 0,
					((FileEntry *) list_nth(scan->table->files, *index))->rows};
	return true;
}

/* Remote files that are to be pruned together. */
typedef struct Preparation
{
	int opened;
	List *files; /* of TableFile: those that their footers do not rule out */
	List *scans; /* of each */
} Preparation;

static void
gather_remote_files(Preparation *preparation, ZonedScan *scan, int index)
{
	Table *table = scan->table;

	for (; index < list_length(table->files) && preparation->opened < FILES_AT_ONCE; index++)
	{
		TableFile *file = scan->file;

		if (!is_remote(list_nth(table->files, index)) || table_rules_out_file(table, index))
			continue;
		if (file == NULL || file->index != index)
			file = table_hold_file(table, index);
		preparation->opened++;
		if (file->footer->rows == 0 || !pruner_start(file->pruner))
			continue;
		prefetch_directory(file);
		preparation->files = lappend(preparation->files, file);
		preparation->scans = lappend(preparation->scans, scan);
	}
	scan->prepared_files = index;
}

/*
 * Prunes the remote ones among the next files together, and asks for their first chunks.  A lookup
 * then takes no more round trips in many files than in one.  If there is room, the first files of
 * the partitions that follow go with them.
 */
static void
prepare_remote_files(ZonedScan *scan, int first)
{
	MemoryContext caller = MemoryContextSwitchTo(scan->scratch);
	Preparation preparation = {0};
	List *pruners = NIL;
	ListCell *cell;
	ListCell *owner;

	gather_remote_files(&preparation, scan, first);
	for (ZonedScan *next = scan->sibling;
		 next != NULL && preparation.files != NIL && preparation.opened < FILES_AT_ONCE;
		 next = next->sibling)
		if (!next->table->listed)
		{
			(void) scan_start(next);
			gather_remote_files(&preparation, next, 0);
		}

	foreach(cell, preparation.files)
		pruners = lappend(pruners, ((TableFile *) lfirst(cell))->pruner);
	pruners_run_together(pruners);
	forboth(cell, preparation.files, owner, preparation.scans)
		read_ahead_for_file(((ZonedScan *) lfirst(owner))->ahead, lfirst(cell),
							((TableFile *) lfirst(cell))->pruner, list_length(preparation.files));
	MemoryContextSwitchTo(caller);
	MemoryContextReset(scan->scratch);
}

bool
scan_next_piece(ZonedScan *scan)
{
	int index;
	Range rows;

	(void) scan_start(scan);
	do
	{
		if (!claim_piece(scan, &index, &rows))
			return false;
	} while (scan_pass_over_file(scan, index, rows));

	scan_enter_file(scan, index);
	if (scan->shared == NULL)
		rows.end = scan->file->footer->rows;
	if (scan->shared == NULL && scan->file->file->source.prefetch != NULL && zoned_enable_pruning &&
		index >= scan->prepared_files &&
		(scan->next_file < list_length(scan->table->files) || scan->sibling != NULL))
		prepare_remote_files(scan, index);
	scan_prune(scan, rows);
	return true;
}

bool
scan_next_live(ZonedScan *scan, Range *rows, bool *certain)
{
	const Spans *live = scan->pruner ? &scan->pruner->live : NULL;
	size_t i;

	if (scan->piece.start >= scan->piece.end)
		return false;
	*rows = scan->piece;
	if (certain != NULL)
		*certain = false;

	if (live != NULL)
	{
		i = spans_find(live, rows->start);
		while (i < spans_count(live) && !(spans_at(live, i).mark & CAN_BE_TRUE))
			rows->start = spans_at(live, i++).end;
		if (rows->start >= rows->end)
		{
			scan->piece.start = scan->piece.end;
			return false;
		}

		if (certain != NULL)
			*certain = spans_at(live, i).mark == CAN_BE_TRUE;
		while (i + 1 < spans_count(live) && (spans_at(live, i + 1).mark & CAN_BE_TRUE) &&
			   (certain == NULL || (!*certain && spans_at(live, i + 1).mark != CAN_BE_TRUE)))
			i++;
		rows->end = Min(rows->end, spans_at(live, i).end);
	}
	scan->piece.start = rows->end;
	return true;
}

static void
count_as_removed(ZonedScan *scan, Range rows)
{
	if (scan->counters != NULL)
		scan->counters->rows_removed +=
			rows.end - rows.start - deleted_rows_count(deleted_rows_of(scan->file), rows);
}

/* Selects the next batch, which may be empty, and returns where the one after it is to start. */
static uint64
select_batch(ZonedScan *scan, Range rows)
{
	Range in_chunk = batch_rows_in_chunk(scan->batch, rows);
	Range bounded = filter_bound_rows(scan->filter, scan->pruner, in_chunk);
	uint64 end = bounded.end;

	count_as_removed(scan, (Range){in_chunk.start, bounded.start});
	if (bounded.start < bounded.end)
		end = batch_select_range(scan->batch, bounded, scan->counters == NULL);
	else
		batch_clear(scan->batch);
	if (end < bounded.end)
		return end;
	count_as_removed(scan, (Range){end, in_chunk.end});
	return in_chunk.end;
}

bool
scan_load_batch(ZonedScan *scan, Range *rows)
{
	/* This is no lookup, and would only push out the pages of those. */
	if (rows->end - rows->start >= BULK_ROWS)
		scan->file->file->source.cacheable_pages = 0;

	while (rows->start < rows->end)
	{
		uint64 first = rows->start;
		uint32 loaded;

		CHECK_FOR_INTERRUPTS();
		read_ahead_for_batch(scan->ahead, scan->file, scan->pruner, *rows, scan->piece);
		rows->start = select_batch(scan, *rows);
		loaded = batch_count_live(scan->batch);
		if (loaded > 0)
			scan->has_row_quals = filter_by_kernels(scan->filter, scan->pruner);
		batch_hide_deleted(scan->batch);
		if (loaded == 0)
			continue;
		read_ahead_after_filter(scan->ahead, scan->file, first, batch_count(scan->batch) > 0);
		if (scan->counters != NULL)
			scan->counters->rows_removed += loaded - batch_count(scan->batch);
		if (batch_count(scan->batch) > 0)
			return true;
	}
	return false;
}

static void
begin_glance(ZonedScan *scan)
{
	scan->will_glance = false;
	filter_start_without_arguments(scan->filter);
	scan_enter_file(scan, 0);
	read_ahead_restart(scan->ahead);
	scan->pruner = NULL;
	scan->glanced_rows = Min(GLANCE_ROWS, scan->file->footer->rows);
	scan->rows = (Range){0, scan->glanced_rows};
	if (scan->counters != NULL)
		(void) begin_observation(scan, 0, scan->rows, true);
}

bool
scan_next_batch(ZonedScan *scan)
{
	if (unlikely(scan->will_glance))
		begin_glance(scan);
	while (!scan_load_batch(scan, &scan->rows))
		while (!scan_next_live(scan, &scan->rows, NULL))
		{
			scan->rows = (Range){0, 0};
			if (!scan_next_piece(scan))
				return false;
		}
	return true;
}

void
scan_finish_filter(ZonedScan *scan)
{
	uint64 bits[BATCH_WORDS];
	uint32 count = batch_count(scan->batch);

	if (!scan->has_row_quals)
		return;
	bitmap_fill(bits, count, false);
	for (uint32 i = 0; i < count; i++)
		if (scan_row_passes(scan, i))
			bit_set(bits, i);
	batch_narrow(scan->batch, bits);
	scan->has_row_quals = false;
}
