/*
 * analyze.c
 *	  ANALYZE of a table that is USING zoned, and the counts of its rows that PostgreSQL keeps.
 *
 * ANALYZE picks some of a table's blocks, and scales what it finds there by their number.  A parent
 * divides its sample among its partitions by their blocks too.  So to ANALYZE we claim the blocks
 * that the archived rows would take in a heap, in front of the real ones.
 *
 * Reading all rows of the chosen blocks would touch every page of the files.  So we take a smaller
 * sample of the archive beforehand, and hand that out block by block.  Hot rows are thinned out in
 * the same proportion.
 */
#include "postgres.h"

#include "compat.h"

#include <math.h>

#include "access/heapam.h"
#include "access/heaptoast.h"
#include "commands/progress.h"
#include "commands/vacuum.h"
#include "common/pg_prng.h"
#include "miscadmin.h"
#include "optimizer/plancat.h"
#include "pgstat.h"
#include "storage/bufmgr.h"
#include "utils/backend_status.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/spccache.h"
#include "utils/syscache.h"

#include "catalog/deleted_rows.h"
#include "scan/sample.h"
#include "store/file_list.h"
#include "store/numbering.h"
#include "table/analyze.h"
#include "table/callbacks.h"
#include "table/table_scan.h"

/* As in ANALYZE. */
#define ROWS_PER_TARGET 300

/* The planner takes a heap that has never been vacuumed to have at least so many. */
#define LEAST_BLOCKS 10

/* From so many rows we learn how wide they are. */
#define MEASURED_ROWS 32

/* What we have told the present ANALYZE about a table. */
typedef struct Claim
{
	Oid table;
	BlockNumber blocks;
	double rows; /* live ones */
	bool is_readable;
} Claim;

/* They last as long as ANALYZE's memory, so that each of its questions gets the same answer. */
static List *claims = NIL;

typedef struct Analysis
{
	Claim archived;
	double share; /* of a block's rows, that we offer */

	HeapTuple *pool; /* the sample of the archive */
	int pooled;
	int next;

	BlockNumber block;
	OffsetNumber offered; /* rows of the pool, for that block */
	double owed;
} Analysis;

static double
rows_per_block(double row_bytes)
{
	return (BLCKSZ - SizeOfPageHeaderData) / (row_bytes + sizeof(ItemIdData));
}

static double
guess_row_bytes(Relation relation)
{
	return get_rel_data_width(relation, NULL) + MAXALIGN(SizeofHeapTupleHeader);
}

double
count_archived_rows(Relation relation, bool only_live)
{
	MemoryContext caller = MemoryContextSwitchTo(
		AllocSetContextCreate(CurrentMemoryContext, "zoned count", ALLOCSET_DEFAULT_SIZES));
	uint64 rows = 0;
	ListCell *cell;

	foreach(cell, file_list_read(storage_of_archive(relation, SnapshotSelf)))
	{
		const FileEntry *file = lfirst(cell);

		rows += file->rows;
		if (only_live)
			rows -= deleted_rows_count(deleted_rows_open(file), (Range){0, file->rows});
	}
	MemoryContextDelete(MemoryContextSwitchTo(caller));
	return (double) rows;
}

/*
 * Before 17, ANALYZE prefetches its blocks by itself, which fails beyond the heap's last segment.
 * We turn that off until it ends.  If the tablespace overrides us, we keep within that segment.
 */
static BlockNumber
most_claimed_blocks(Relation relation, BlockNumber real)
{
	if (ANALYZE_PREFETCHES)
	{
		(void) set_config_option("maintenance_io_concurrency", "0", PGC_USERSET, PGC_S_SESSION,
								 GUC_ACTION_SAVE, true, 0, false);
		if (get_tablespace_maintenance_io_concurrency(RelationGetForm(relation)->reltablespace) > 0)
			return RELSEG_SIZE - 1 - (Max(real, 1) - 1) % RELSEG_SIZE;
	}
	return MaxBlockNumber - real;
}

/* A heap would toast what is longer.  A failure is a warning, and we make no second attempt. */
static double
measure_row_bytes(Relation relation, bool *is_readable)
{
	HeapTuple rows[MEASURED_ROWS];
	int count = sample_archive(relation, rows, MEASURED_ROWS);
	double bytes = 0;

	for (int i = 0; i < count; i++)
	{
		bytes += (double) Min(MAXALIGN(rows[i]->t_len), TOAST_TUPLE_THRESHOLD);
		heap_freetuple(rows[i]);
	}
	*is_readable = count >= 0;
	return count > 0 ? bytes / count : guess_row_bytes(relation);
}

static void
forget_claims(void *unused)
{
	claims = NIL;
}

static const Claim *
find_claim(Relation relation)
{
	ListCell *cell;

	foreach(cell, claims)
		if (((Claim *) lfirst(cell))->table == RelationGetRelid(relation))
			return lfirst(cell);
	return NULL;
}

static const Claim *
make_claim(Relation relation, BlockNumber real)
{
	MemoryContext memory = CurrentMemoryContext;
	Claim *claim = palloc(sizeof(Claim));

	*claim = (Claim){RelationGetRelid(relation), .rows = count_archived_rows(relation, true)};
	if (claim->rows > 0)
	{
		double blocks;

		MemoryContextSwitchTo(AllocSetContextCreate(memory, "zoned widths", ALLOCSET_SMALL_SIZES));
		blocks = claim->rows / rows_per_block(measure_row_bytes(relation, &claim->is_readable));
		MemoryContextDelete(MemoryContextSwitchTo(memory));
		claim->blocks = (BlockNumber) Min(ceil(blocks), most_claimed_blocks(relation, real));
	}
	if (claims == NIL)
	{
		MemoryContextCallback *callback = palloc(sizeof(MemoryContextCallback));

		*callback = (MemoryContextCallback){forget_claims};
		MemoryContextRegisterResetCallback(memory, callback);
	}
	claims = lappend(claims, claim);
	return claim;
}

/* Only its memory context tells us that ANALYZE is asking. */
static uint64
relation_size(Relation relation, ForkNumber fork)
{
	uint64 bytes = heapam->relation_size(relation, fork);
	const Claim *claim;

	if (fork != MAIN_FORKNUM || strcmp(CurrentMemoryContext->name, "Analyze") != 0)
		return bytes;
	if ((claim = find_claim(relation)) == NULL)
		claim = make_claim(relation, bytes / BLCKSZ);
	return bytes + (uint64) claim->blocks * BLCKSZ;
}

/* Negative for the default. */
static int
statistics_target(Relation relation, int index)
{
	HeapTuple tuple = SearchSysCacheAttNum(RelationGetRelid(relation), (int16) (index + 1));
	bool isnull;
	Datum target;

	if (tuple == NULL)
		return -1;
	target = SysCacheGetAttr(ATTNUM, tuple, Anum_pg_attribute_attstattarget, &isnull);
	ReleaseSysCache(tuple);
	return isnull ? -1 : DatumGetInt16(target);
}

static double
rows_to_sample(Relation relation)
{
	int target = default_statistics_target;

	for (int i = 0; i < RelationGetNumberOfAttributes(relation); i++)
		target = Max(target, statistics_target(relation, i));
	return (double) target * ROWS_PER_TARGET;
}

/*
 * ANALYZE picks as many blocks as it wants rows, which for a partition are few.  It says so only in
 * its report of progress.  If that is off, our sample is just larger than it need be.
 */
static double
blocks_to_sample(double blocks, double most_rows)
{
	return pgstat_track_activities && MyBEEntry->st_progress_command == PROGRESS_COMMAND_ANALYZE
			   ? (double) MyBEEntry->st_progress_param[PROGRESS_ANALYZE_BLOCKS_TOTAL]
			   : Min(blocks, most_rows);
}

static void
fill_pool(Analysis *analysis, Relation relation)
{
	double blocks = (double) analysis->archived.blocks + RelationGetNumberOfBlocks(relation);
	double most_rows = rows_to_sample(relation);
	double sampled = blocks_to_sample(blocks, most_rows);
	double found = analysis->archived.rows * sampled / blocks;
	double wanted = Min(found, sampled < blocks ? sampled : Max(sampled, most_rows));

	/* Deleted rows drop out of the sample. */
	int tried =
		(int) Min(ceil(wanted * count_archived_rows(relation, false) / analysis->archived.rows),
				  (double) MaxAllocSize / sizeof(HeapTuple));
	int taken;

	analysis->pool = palloc(tried * sizeof(HeapTuple));
	taken = analysis->archived.is_readable ? sample_archive(relation, analysis->pool, tried) : 0;
	analysis->pooled = Max(taken, 0);
	analysis->share = analysis->pooled / found;
}

static Analysis *
begin_analysis(TableScan *scan)
{
	MemoryContext caller = MemoryContextSwitchTo(scan->memory);
	Relation relation = scan->base.rs_rd;
	Analysis *analysis = palloc0(sizeof(Analysis));
	const Claim *claim = find_claim(relation);

	if (claim == NULL)
		elog(ERROR, "cannot sample the blocks of a zoned table except by ANALYZE");
	analysis->archived = *claim;
	analysis->share = 1;
	if (claim->blocks > 0)
		fill_pool(analysis, relation);
	MemoryContextSwitchTo(caller);

	/* A VACUUM leaves the archived rows there, and ANALYZE is about to count them again. */
	if (pgstat_should_count_relation(relation))
		unreported_counts(relation->pgstat_info, delta_live_tuples) = 0;
	return analysis;
}

/* As heapam would.  From 17 it takes no block's number, only a stream that we have no say in. */
static void
enter_real_block(HeapScanDesc heap, BlockNumber block, BufferAccessStrategy strategy)
{
	heap->rs_cblock = block;
	heap->rs_cindex = FirstOffsetNumber;
	heap->rs_cbuf =
		ReadBufferExtended(heap->rs_base.rs_rd, MAIN_FORKNUM, block, RBM_NORMAL, strategy);
	LockBuffer(heap->rs_cbuf, BUFFER_LOCK_SHARE);
}

static bool
next_block(TableScanDesc base, ANALYZE_BLOCK_PARAMETERS)
{
	TableScan *scan = as_table_scan(base);
	Analysis *analysis = scan->analysis != NULL ? scan->analysis : begin_analysis(scan);
	BufferAccessStrategy strategy;
	BlockNumber block = block_to_analyze(&strategy);

	scan->analysis = analysis;
	if (block == InvalidBlockNumber)
		return false;
	analysis->block = block;
	analysis->offered = 0;
	if (block >= analysis->archived.blocks)
	{
		enter_real_block((HeapScanDesc) scan->heap, block - analysis->archived.blocks, strategy);
		return true;
	}
	analysis->next =
		Max(analysis->next, (int) ((uint64) analysis->pooled * block / analysis->archived.blocks));
	analysis->owed += analysis->archived.rows / analysis->archived.blocks * analysis->share;
	return true;
}

/* ANALYZE sorts its sample by ctid, from which it learns how well each column is in order. */
static bool
next_hot_row(TableScan *scan, TransactionId horizon, double *live_rows, double *dead_rows,
			 TupleTableSlot *slot)
{
	while (heapam->scan_analyze_next_tuple(scan->heap, horizon, live_rows, dead_rows, slot))
		if (pg_prng_double(&pg_global_prng_state) < scan->analysis->share)
		{
			ItemPointerSetBlockNumber(&ExecFetchSlotHeapTuple(slot, false, NULL)->t_self,
									  scan->analysis->block);
			return true;
		}
	return false;
}

static bool
next_row(TableScanDesc base, TransactionId horizon, double *live_rows, double *dead_rows,
		 TupleTableSlot *slot)
{
	Analysis *analysis = as_table_scan(base)->analysis;
	HeapTuple row;

	if (analysis->block >= analysis->archived.blocks)
		return next_hot_row(as_table_scan(base), horizon, live_rows, dead_rows, slot);
	if (analysis->owed < 0.5 || analysis->next >= analysis->pooled)
	{
		*live_rows += analysis->archived.rows / analysis->archived.blocks;
		return false;
	}
	row = analysis->pool[analysis->next++];
	ItemPointerSet(&row->t_self, analysis->block, ++analysis->offered);
	ExecForceStoreHeapTuple(row, slot, false);
	analysis->owed--;
	return true;
}

/*
 * The size of the hot rows alone.  pg_class counts archived ones too, which makes heapam's answer
 * too large.  Hot rows are often few, but a plan must still be good when there are more.
 */
static void
estimate_size(Relation relation, int32 *widths, BlockNumber *pages, double *tuples,
			  double *all_visible)
{
	double density = rows_per_block(guess_row_bytes(relation));

	heapam->relation_estimate_size(relation, widths, pages, tuples, all_visible);
	if (*pages < LEAST_BLOCKS || *tuples > *pages * density)
	{
		*pages = Max(*pages, LEAST_BLOCKS);
		*tuples = rint(*pages * density);
	}
}

void
set_analyze_callbacks(TableAmRoutine *routine)
{
	routine->relation_size = relation_size;
	routine->relation_estimate_size = estimate_size;
	routine->scan_analyze_next_block = next_block;
	routine->scan_analyze_next_tuple = next_row;
}
