/*
 * revisit.c
 *	  Lets a scan go over rows again without filtering them again.
 *
 * An ordered scan whose bounds do not help reads the whole table to find its first rows,
 * and reads it again if more are wanted.  If its time goes into the quals, that
 * would double it.  So we remember which rows of each batch the kernels left, and what
 * the other quals said of those that they were asked about.
 *
 * This is only a cache.  Once it has filled work_mem, further batches are filtered anew.
 */
#include "postgres.h"

#include "compat.h"

#include "miscadmin.h"
#include "utils/hsearch.h"
#include "utils/memutils.h"

#include "scan/revisit.h"

/* If kernels alone leave more of a batch than this, sorting it costs much more than they do. */
#define WORTH_REMEMBERING 0.25

typedef enum Verdict
{
	VERDICT_UNKNOWN,
	VERDICT_PASSES,
	VERDICT_FAILS
} Verdict;

typedef struct Request
{
	uint64 file;
	Range rows;
} Request;

/* What scan_load_batch() made of a request. */
typedef struct SeenBatch
{
	Request request;
	Range rows;		 /* of the batch; those before it had none left */
	uint32 count;	 /* zero if there was no batch */
	uint16 *offsets; /* of the rows that are left */
	uint8 *verdicts; /* on those; NULL if the kernels were all */
} SeenBatch;

struct Revisit
{
	ZonedScan *scan;
	MemoryContext memory;
	HTAB *seen; /* NULL while empty */
	bool is_learning;
	uint8 *verdicts; /* of the present batch, or NULL */
};

Revisit *
revisit_create(ZonedScan *scan)
{
	Revisit *revisit = palloc0(sizeof(Revisit));

	revisit->scan = scan;
	revisit->memory = AllocSetContextCreate(CurrentMemoryContext, "zoned filtered rows",
											ALLOCSET_START_SMALL_SIZES);
	revisit_reset(revisit);
	return revisit;
}

static void
remember(Revisit *revisit, const Request *request, uint64 end, bool has_batch)
{
	ZonedScan *scan = revisit->scan;
	const Selection *selection = &scan->batch->selection;
	uint32 count = has_batch ? selection->count : 0;
	SeenBatch *seen;

	if (!scan->has_row_quals && count > WORTH_REMEMBERING * (double) (end - request->rows.start))
		return;
	if (revisit->seen == NULL)
		revisit->seen = hash_create("zoned batches", 16,
									&(HASHCTL){.keysize = sizeof(Request),
											   .entrysize = sizeof(SeenBatch),
											   .hcxt = revisit->memory},
									HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);

	seen = hash_search(revisit->seen, request, HASH_ENTER, NULL);
	*seen = (SeenBatch){*request, {scan->batch->chunk_rows.start + selection->start, end}, count};
	if (count > 0)
		seen->offsets = MemoryContextAlloc(revisit->memory, count * sizeof(uint16));
	for (uint32 i = 0; i < count; i++)
		seen->offsets[i] = selection->rows ? selection->rows[i] : i;
	if (count > 0 && scan->has_row_quals)
		revisit->verdicts = seen->verdicts = MemoryContextAllocZero(revisit->memory, count);

	revisit->is_learning =
		MemoryContextMemAllocated(revisit->memory, true) < (Size) work_mem * 1024;
}

/* Makes the scan's batch of the rows that are not known to fail.  Returns whether there are any. */
static bool
recall(Revisit *revisit, SeenBatch *seen)
{
	ZonedScan *scan = revisit->scan;
	uint32 kept = 0;

	for (uint32 i = 0; i < seen->count; i++)
		if (seen->verdicts == NULL || seen->verdicts[i] != VERDICT_FAILS)
		{
			if (seen->verdicts != NULL)
				seen->verdicts[kept] = seen->verdicts[i];
			seen->offsets[kept++] = seen->offsets[i];
		}
	seen->count = kept;
	if (kept == 0)
		return false;

	batch_select_again(scan->batch, seen->rows.start, seen->offsets, kept);
	scan->has_row_quals = seen->verdicts != NULL && filter_skip_kernels(scan->filter);
	revisit->verdicts = seen->verdicts;
	return true;
}

bool
revisit_load_batch(Revisit *revisit, Range *rows)
{
	revisit->verdicts = NULL;
	while (rows->start < rows->end)
	{
		Request request = {revisit->scan->file->index, *rows};
		SeenBatch *seen =
			revisit->seen != NULL ? hash_search(revisit->seen, &request, HASH_FIND, NULL) : NULL;

		CHECK_FOR_INTERRUPTS();
		if (seen == NULL)
		{
			bool has_batch = scan_load_batch(revisit->scan, rows);

			if (revisit->is_learning)
				remember(revisit, &request, rows->start, has_batch);
			return has_batch;
		}
		rows->start = seen->rows.end;
		if (recall(revisit, seen))
			return true;
	}
	return false;
}

bool
revisit_row_passes(Revisit *revisit, uint32 i)
{
	if (revisit->verdicts == NULL)
		return scan_row_passes(revisit->scan, i);
	if (revisit->verdicts[i] == VERDICT_UNKNOWN)
		revisit->verdicts[i] = scan_row_passes(revisit->scan, i) ? VERDICT_PASSES : VERDICT_FAILS;
	return revisit->verdicts[i] == VERDICT_PASSES;
}

void
revisit_stop_learning(Revisit *revisit)
{
	revisit->is_learning = false;
}

void
revisit_reset(Revisit *revisit)
{
	MemoryContextReset(revisit->memory);
	revisit->seen = NULL;
	revisit->verdicts = NULL;
	revisit->is_learning = revisit->scan->table->quals->exprs != NIL;
}
