/*
 * read_ahead.c
 *	  Tells a store which chunks a scan is about to read.
 *
 * Once the maps have run, we know the live chunks, and the directory knows where their columns lie.
 * We hint at a "window" of those chunks at a time, and at the next when half of it has been used.
 * The first is small, in case there is a LIMIT, but holds all that a lookup needs.
 *
 * The quals' columns are needed of every live chunk, but the others only where a row passes.  So
 * those are part of the window only while rows do pass often.  Otherwise they are asked for a chunk
 * at a time.
 *
 * A bucket makes requests of the hints, and a file system starts its disk.  For the latter each
 * hint is a system call, which would slow down a warm lookup.  So it gets them only for long
 * ranges.
 */
#include "postgres.h"

#include "compat.h"

#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "utils/memutils.h"

#include "expr/paths.h"
#include "scan/read_ahead.h"

#define FIRST_WINDOW_CHUNKS 32
#define MOST_WINDOW_CHUNKS 2048
#define WINDOW_GROWTH 4

/*
 * What a window may take, and for each of its chunks.  One and a half must fit in the pool of
 * fetches.
 */
#define WINDOW_BYTES (12 << 20)
#define BYTES_PER_CHUNK (192 << 10)

#define LEAST_LOCAL_ROWS (8 * BATCH_ROWS)

/* If rows pass in more than one batch of so many, waiting for each costs more than fetching all. */
#define RARE_PASSES 8

/* Where a coarse filter has left more rows than this together, we wait for so many to pass. */
#define PINPOINTED_ROWS (3 * BATCH_ROWS)
#define CONVINCING_PASSES 4

/* After reading this many rows that were to be answered for, we expect to read them all. */
#define SURPRISING_ROWS (4 * BATCH_ROWS)

struct ReadAhead
{
	const Table *table;
	const ColumnSet *others; /* may be NULL */
	bool skips_certain;
	uint64 surprising_rows;
	uint64 window_chunks;
	uint64 batches;
	uint64 passed_batches;

	/* In the present file. */
	Range covered;		 /* by the windows so far */
	uint64 next_trigger; /* the row at which the next is due */
	uint64 others_end;	 /* of the rows whose other columns were hinted at */
};

typedef struct ChunkWindow
{
	uint64 middle; /* rows */
	uint64 end;
	bool has_others; /* for all its chunks */
} ChunkWindow;

/* Hints in the making, in a context of their own. */
typedef struct Hints
{
	TableFile *file;
	MemoryContext caller;
	const Pruner *pruner;
	List *tested;	   /* for each qual, the file's columns that it reads */
	Bitmapset *others; /* likewise, for the rows that pass */
	Range *ranges;	   /* for each of the file's columns, the bytes that may yet be extended */
	uint64 bytes;
	uint64 chunks;
} Hints;

ReadAhead *
read_ahead_create(const Table *table)
{
	ReadAhead *ahead = palloc(sizeof(ReadAhead));

	*ahead = (ReadAhead){table, .window_chunks = FIRST_WINDOW_CHUNKS};
	return ahead;
}

void
read_ahead_expect(ReadAhead *ahead, const ColumnSet *columns)
{
	ahead->others = columns;
}

void
read_ahead_skip_certain(ReadAhead *ahead)
{
	ahead->skips_certain = ahead->surprising_rows < SURPRISING_ROWS;
}

void
read_ahead_restart(ReadAhead *ahead)
{
	ahead->covered = (Range){0, 0};
	ahead->next_trigger = ahead->others_end = 0;
}

static bool
is_below(const StoredField *field, KeyPath path)
{
	KeyPath own = key_path_of_field(field);

	return own.depth >= path.depth && key_paths_equal((KeyPath){path.depth, own.keys}, path);
}

/* Adds the file's columns that one of the table's, or a path of it, is read from. */
static Bitmapset *
add_stored_columns(Bitmapset *columns, const TableFile *file, int index)
{
	const PathColumn *path = file->bindings[index].column->path;
	int document = file->bindings[path != NULL ? path->document : index].stored;
	bool is_field = path != NULL && file->bindings[index].stored != NOT_STORED;

	if (document == NOT_STORED)
		return columns;
	for (size_t i = 0; i < file->footer->n_fields; i++)
	{
		const StoredField *field = file->footer->fields[i];

		if ((int) field->document == document && (path == NULL || is_below(field, path->keys)))
			columns =
				bms_add_range(columns, (int) field->texts, (int) field->texts + field->has_numbers);
	}
	return is_field ? columns : bms_add_member(columns, document);
}

static Bitmapset *
stored_columns(const TableFile *file, const ColumnSet *set)
{
	Bitmapset *columns = NULL;

	for (int i = 0; i < set->count; i++)
		columns = add_stored_columns(columns, file, set->columns[i]);
	return columns;
}

static Hints
begin_hints(TableFile *file, const Pruner *pruner)
{
	MemoryContext caller = MemoryContextSwitchTo(
		AllocSetContextCreate(CurrentMemoryContext, "zoned hints", ALLOCSET_DEFAULT_SIZES));

	return (Hints){file, caller, pruner,
				   .ranges = palloc0(file->footer->n_columns * sizeof(Range))};
}

static void
want_tested_columns(Hints *hints, const Table *table)
{
	ListCell *cell;

	foreach(cell, table->quals->exprs)
	{
		Bitmapset *attributes = NULL;

		pull_varattnos(lfirst(cell), table->quals->varno, &attributes);
		hints->tested =
			lappend(hints->tested,
					stored_columns(hints->file, column_set_create(table->schema, attributes)));
	}
}

static void
want_other_columns(Hints *hints, const ReadAhead *ahead)
{
	if (ahead->others != NULL)
		hints->others = stored_columns(hints->file, ahead->others);
}

static void
send_range(const Hints *hints, Range bytes)
{
	if (bytes.start < bytes.end)
		file_prefetch(hints->file->file, bytes);
}

static void
add_columns(Hints *hints, uint64 chunk, const Bitmapset *columns)
{
	for (int column = -1; (column = bms_next_member(columns, column)) >= 0;)
	{
		Extent extent = chunk_extent(&hints->file->directory, chunk, column);
		Range *range = &hints->ranges[column];

		if (extent.length == 0 || (extent.offset >= range->start && extent.offset < range->end))
			continue;
		if (extent.offset != range->end)
		{
			send_range(hints, *range);
			range->start = extent.offset;
		}
		range->end = extent.offset + segment_stored_size(extent.length);
		hints->bytes += extent.length;
	}
}

/*
 * Adds the chunk that holds a row, and returns its end.  A qual that the maps have proved reads
 * nothing.
 */
static uint64
add_chunk(Hints *hints, uint64 row, bool with_others)
{
	uint64 chunk = partitioning_find(&hints->file->directory.chunks, row);
	Range rows = chunk_rows(&hints->file->directory, chunk);
	ListCell *cell;

	CHECK_FOR_INTERRUPTS();
	foreach(cell, hints->tested)
		if (hints->pruner == NULL ||
			spans_union(&hints->pruner->qual_outcomes[foreach_current_index(cell)], rows) !=
				CAN_BE_TRUE)
			add_columns(hints, chunk, lfirst(cell));
	if (with_others)
		add_columns(hints, chunk, hints->others);
	hints->chunks++;
	return rows.end;
}

static uint64
end_hints(const Hints *hints)
{
	for (size_t column = 0; column < hints->file->footer->n_columns; column++)
		send_range(hints, hints->ranges[column]);
	MemoryContextDelete(MemoryContextSwitchTo(hints->caller));
	return hints->bytes;
}

static bool
is_certain(const Pruner *pruner, uint64 row)
{
	return pruner != NULL &&
		   spans_at(&pruner->live, spans_find(&pruner->live, row)).mark == CAN_BE_TRUE;
}

/* The first of some rows that the scan will read, or their end. */
static uint64
next_to_read(const ReadAhead *ahead, const Pruner *pruner, Range rows)
{
	for (size_t i = pruner != NULL ? spans_find(&pruner->live, rows.start) : 0;
		 pruner != NULL && rows.start < rows.end; i++)
	{
		Span span = spans_at(&pruner->live, i);

		if ((span.mark & CAN_BE_TRUE) && !(ahead->skips_certain && span.mark == CAN_BE_TRUE))
			break;
		rows.start = span.end;
	}
	return Min(rows.start, rows.end);
}

/* Is a row likely to pass in the chunk that holds this one? */
static bool
expects_passes(const ReadAhead *ahead, const Pruner *pruner, uint64 row)
{
	Range live;

	if (ahead->batches >= RARE_PASSES && ahead->passed_batches * RARE_PASSES < ahead->batches)
		return false;
	if (pruner == NULL || !pruner->has_probed || ahead->passed_batches >= CONVINCING_PASSES)
		return true;
	live = spans_rows(&pruner->live, spans_find(&pruner->live, row));
	return live.end - live.start <= PINPOINTED_ROWS;
}

/*
 * Hints at a window, or at a share of one.  It has all of "rows", as far as there is room, and then
 * the live ones among "later".
 */
static ChunkWindow
hint_at_window(const ReadAhead *ahead, Hints hints, Range rows, Range later, int shares)
{
	uint64 most_chunks = ahead->window_chunks;
	uint64 most_bytes = Min(most_chunks * BYTES_PER_CHUNK, WINDOW_BYTES) / shares;
	ChunkWindow window = {.end = rows.start, .has_others = true};

	want_tested_columns(&hints, ahead->table);
	want_other_columns(&hints, ahead);
	while (hints.chunks < most_chunks && hints.bytes < most_bytes)
	{
		bool with_others;

		if (window.end >= rows.end && Max(window.end, later.start) < later.end)
			window.end =
				next_to_read(ahead, hints.pruner, (Range){Max(window.end, later.start), later.end});
		if (window.end >= rows.end && (window.end >= later.end || later.start == later.end))
		{
			window.middle = window.end;
			break;
		}
		with_others = expects_passes(ahead, hints.pruner, window.end);
		window.has_others &= with_others;
		window.end = add_chunk(&hints, window.end, with_others);
		if (hints.chunks == 1 || (hints.chunks <= most_chunks / 2 && hints.bytes <= most_bytes / 2))
			window.middle = window.end;
	}
	(void) end_hints(&hints);
	return window;
}

static bool
is_remote_file(const TableFile *file)
{
	return file->file->source.prefetch != NULL;
}

void
read_ahead_for_batch(ReadAhead *ahead, TableFile *file, const Pruner *pruner, Range rows,
					 Range later)
{
	ChunkWindow window;
	bool is_covered;

	if (!is_remote_file(file) &&
		(rows.end - rows.start < LEAST_LOCAL_ROWS || !file_takes_hints(file->file)))
		return;
	if (ahead->skips_certain && is_certain(pruner, rows.start))
	{
		ahead->surprising_rows += rows.end - rows.start;
		read_ahead_skip_certain(ahead);
		read_ahead_restart(ahead);
	}

	is_covered = rows.start >= ahead->covered.start && rows.start < ahead->covered.end;
	if (is_covered && rows.start < ahead->next_trigger)
		return;
	if (!is_covered)
		ahead->covered = (Range){rows.start, ahead->others_end = rows.start};
	else
		ahead->window_chunks = Min(ahead->window_chunks * WINDOW_GROWTH, MOST_WINDOW_CHUNKS);
	rows.start = ahead->covered.end;
	window = hint_at_window(ahead, begin_hints(file, pruner), rows, later, 1);
	ahead->covered.end = window.end;
	ahead->next_trigger = window.middle;
	if (window.has_others && ahead->others_end >= rows.start)
		ahead->others_end = window.end;
}

void
read_ahead_after_filter(ReadAhead *ahead, TableFile *file, uint64 row, bool any_passed)
{
	Hints hints;

	ahead->batches++;
	ahead->passed_batches += any_passed;
	if (!any_passed || !is_remote_file(file) || row < ahead->others_end)
		return;
	hints = begin_hints(file, NULL);
	want_other_columns(&hints, ahead);
	(void) add_chunk(&hints, row, true);
	(void) end_hints(&hints);

	/* The present window was made for rare passes. */
	if (ahead->passed_batches >= CONVINCING_PASSES && expects_passes(ahead, NULL, row))
		read_ahead_restart(ahead);
}

void
read_ahead_for_file(ReadAhead *ahead, TableFile *file, const Pruner *pruner, int files)
{
	(void) hint_at_window(ahead, begin_hints(file, pruner), (Range){0, 0},
						  (Range){0, file->footer->rows}, files);
}

void
read_ahead_for_rows(ReadAhead *ahead, TableFile *file, Range rows)
{
	if (is_remote_file(file))
		(void) hint_at_window(ahead, begin_hints(file, NULL), rows, (Range){0, 0},
							  FIRST_WINDOW_CHUNKS);
}

bool
prefetch_row(Prefetching *window, TableFile *file, const ColumnSet *columns, uint64 row)
{
	Hints hints;

	if (!is_remote_file(file) || row < window->end)
		return true;
	if (window->bytes >= WINDOW_BYTES)
		return false;
	hints = begin_hints(file, NULL);
	hints.others = stored_columns(file, columns);
	window->end = add_chunk(&hints, row, true);
	window->bytes += end_hints(&hints);
	return true;
}
