/*
 * sample.c
 *	  Rows for ANALYZE, from a small part of the table.
 *
 * Rows spread evenly would touch every page.  So the table is cut into equal
 * stretches, and each gives its share from one window at a random place in it.
 *
 * A file may be missing, or its bucket out of reach.  That must not stop an ANALYZE of the whole
 * database, so the table is passed over with a warning.
 */
#include "postgres.h"

#include "compat.h"

#include <math.h>

#include "access/htup_details.h"
#include "access/sysattr.h"
#include "common/pg_prng.h"
#include "miscadmin.h"
#include "optimizer/plancat.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "expr/attempt.h"
#include "scan/sample.h"
#include "scan/scan.h"

/* Enough for a histogram of a clustered column to be of some use. */
#define WINDOWS 200

/* A window is this much longer than its share of the sample, so that few rows are neighbours. */
#define THINNING 8

/* Returns the sorted numbers in the table of "wanted" rows, of which there are at least so many. */
static uint64 *
choose_rows(uint64 total, int wanted)
{
	uint64 *rows = palloc_extended(wanted * sizeof(uint64), MCXT_ALLOC_HUGE);
	int windows = Min(WINDOWS, wanted);

	for (int window = 0; window < windows; window++)
	{
		uint64 first = (uint64) wanted * window / windows;
		uint64 share = (uint64) wanted * (window + 1) / windows - first;
		uint64 start = (uint128) total * first / wanted;
		uint64 stretch = (uint64) ((uint128) total * (first + share) / wanted) - start;
		uint64 step = Min(Max(stretch / share / THINNING, 1), THINNING);

		start += pg_prng_uint64_range(&pg_global_prng_state, 0, stretch - share * step);
		for (uint64 i = 0; i < share; i++)
			rows[first + i] =
				start + i * step + pg_prng_uint64_range(&pg_global_prng_state, 0, step - 1);
	}
	return rows;
}

typedef struct Sample
{
	Relation relation;
	BlockNumber pages;
	HeapTuple *rows;
	int wanted;
	int taken;
	double live_rows;
	double dead_rows;
} Sample;

/* As a heap would take: by their true size, zoned partitions would be a tenth as well sampled. */
static void
count_pages(void *arg)
{
	Sample *sample = arg;
	Relation relation = sample->relation;
	double width = get_rel_data_width(relation, NULL) + SizeofHeapTupleHeader + sizeof(ItemIdData);
	Table *table = table_create(relation, NULL);
	double rows = (double) table_count_rows(table);

	table_end(table);
	sample->pages = (BlockNumber) Min(ceil(rows * width / BLCKSZ), MaxBlockNumber);
}

static void
take_rows(void *arg)
{
	Sample *sample = arg;
	Relation relation = sample->relation;
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "zoned analyze", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(memory);
	ZonedScan *scan = scan_create(table_create(relation, NULL), NULL);
	uint64 total = table_count_rows(scan->table);
	int count = (int) Min((uint64) sample->wanted, total);
	uint64 *chosen = choose_rows(total, count);
	TupleTableSlot *slot = make_row_slot(scan->table->schema);
	ColumnSet *all = column_set_create(scan->table->schema,
									   bms_make_singleton(0 - FirstLowInvalidHeapAttributeNumber));
	uint64 file_start = 0;
	int done = 0;
	int sampled = 0; /* fewer than are done, if some were deleted */

	for (int index = 0; done < count; index++)
	{
		uint64 file_rows = ((FileEntry *) list_nth(scan->table->files, index))->rows;
		int end = done;

		for (; end < count && chosen[end] < file_start + file_rows; end++)
			chosen[end] -= file_start;
		file_start += file_rows;

		for (int hinted = done; done < end;)
		{
			Prefetching window = {0};

			scan_enter_file(scan, index);
			if (done >= hinted)
				for (hinted = done;
					 hinted < end && prefetch_row(&window, scan->file, all, chosen[hinted]);)
					hinted++;
			done += (int) batch_select_rows(scan->batch, chosen + done, end - done);
			for (uint32 i = 0; i < batch_count(scan->batch); i++)
			{
				CHECK_FOR_INTERRUPTS();
				MemoryContextSwitchTo(scan->scratch);
				input_fill_slot(&scan->batch->input, all, i, slot);
				MemoryContextSwitchTo(caller);
				sample->rows[sampled++] =
					heap_form_tuple(RelationGetDescr(relation), slot->tts_values, slot->tts_isnull);
				MemoryContextReset(scan->scratch);
			}
		}
	}
	table_end(scan->table);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(memory);

	sample->taken = sampled;
	sample->dead_rows = count > 0 ? rint((double) total * (count - sampled) / count) : 0;
	sample->live_rows = (double) total - sample->dead_rows;
}

static bool
try_step(AttemptStep step, Sample *sample)
{
	ErrorData *error = attempt_in_subtransaction(step, sample);

	if (error != NULL)
		ereport(WARNING, errcode(error->sqlerrcode),
				errmsg("could not analyze zoned table \"%s\": %s",
					   RelationGetRelationName(sample->relation), error->message),
				error->detail != NULL ? errdetail_internal("%s", error->detail) : 0);
	return error == NULL;
}

int
sample_archive(Relation relation, HeapTuple *rows, int wanted)
{
	Sample sample = {relation, .rows = rows, .wanted = wanted};

	return try_step(take_rows, &sample) ? sample.taken : -1;
}

/* Without a sample, the columns keep their statistics, and the table its number of rows. */
static int
sample_rows(Relation relation, int elevel, HeapTuple *rows, int wanted, double *total_rows,
			double *dead_rows)
{
	Sample sample = {relation, .rows = rows, .wanted = wanted,
					 .live_rows = Max(RelationGetForm(relation)->reltuples, 0)};

	if (try_step(take_rows, &sample))
		ereport(elevel, errmsg("\"%s\": files contain %.0f rows; %d rows in sample",
							   RelationGetRelationName(relation), sample.live_rows, sample.taken));
	*total_rows = sample.live_rows;
	*dead_rows = sample.dead_rows;
	return sample.taken;
}

bool
analyze_table(Relation relation, AcquireSampleRowsFunc *sampler, BlockNumber *pages)
{
	Sample sample = {relation};
	bool is_readable = try_step(count_pages, &sample);

	*sampler = sample_rows;
	*pages = sample.pages;
	return is_readable;
}
