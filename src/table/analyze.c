/*
 * analyze.c
 *	  ANALYZE of a table that is USING zoned, and the planner's first guess of its size.
 *
 * ANALYZE picks some of the heap's blocks, and scales what it finds there by their number.  So we
 * act as if each block held an equal share of the archived rows too.  Those would be far more than
 * a sample needs, so we offer only a part of the rows, the same part of hot and archived ones.
 *
 * That leaves two things for which there is no callback.  A heap without blocks is not sampled at
 * all, so we give it one.  And a parent divides its sample by its partitions' blocks, so to that
 * question we answer with the blocks that all rows would take.  We tell the questions apart by the
 * memory context in which they are asked, and by their order.
 */
#include "postgres.h"

#include "compat.h"

#include <math.h>

#include "access/heapam.h"
#include "commands/vacuum.h"
#include "common/pg_prng.h"
#include "miscadmin.h"
#include "optimizer/plancat.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "scan/sample.h"
#include "store/file_list.h"
#include "store/numbering.h"
#include "table/callbacks.h"
#include "table/table_scan.h"

/* As in ANALYZE. */
#define ROWS_PER_TARGET 300

/* The planner takes a heap that has never been vacuumed to have at least so many. */
#define LEAST_BLOCKS 10

typedef struct Analysis
{
	BlockNumber blocks;
	double archived; /* live rows */
	double share;	 /* of the rows, that we offer */
	HeapTuple *pool; /* a sample of the archived ones */
	int pooled;
	int next;

	bool has_hot_rows; /* left in the present block */
	double owed;	   /* archived rows that are still to be offered for it */
} Analysis;

/* The partitions that the present ANALYZE of a parent has weighed, and not yet sampled. */
static List *weighed = NIL;
static double weighed_blocks = 0;

/* ANALYZE asks for a table's size once before it makes its memory context. */
static Oid asked_last = InvalidOid;

static void
forget_weighed(void *unused)
{
	weighed = NIL;
	weighed_blocks = 0;
}

static double
rows_per_block(Relation relation)
{
	return (double) (BLCKSZ - SizeOfPageHeaderData) /
		   (double) (get_rel_data_width(relation, NULL) + MAXALIGN(SizeofHeapTupleHeader) +
					 sizeof(ItemIdData));
}

static double
count_archived_rows(Relation relation)
{
	double rows = 0;
	ListCell *cell;

	foreach(cell, file_list_read(storage_of_archive(relation, SnapshotSelf)))
		rows += (double) ((FileEntry *) lfirst(cell))->rows;
	return rows;
}

static uint64
weigh_partition(Relation relation, uint64 bytes)
{
	bytes += (uint64) ceil(count_archived_rows(relation) / rows_per_block(relation)) * BLCKSZ;
	if (weighed_blocks == 0)
	{
		MemoryContextCallback *callback = palloc(sizeof(MemoryContextCallback));

		*callback = (MemoryContextCallback){forget_weighed};
		MemoryContextRegisterResetCallback(CurrentMemoryContext, callback);
	}
	weighed = lappend_oid(weighed, RelationGetRelid(relation));
	weighed_blocks += (double) bytes / BLCKSZ + 1;
	return Min(bytes, (uint64) MaxBlockNumber * BLCKSZ);
}

static uint64
relation_size(Relation relation, ForkNumber fork)
{
	uint64 bytes = heapam->relation_size(relation, fork);
	bool is_own_sample = asked_last == RelationGetRelid(relation);

	if (fork != MAIN_FORKNUM || strcmp(CurrentMemoryContext->name, "Analyze") != 0)
	{
		asked_last = RelationGetRelid(relation);
		return bytes;
	}

	asked_last = InvalidOid;
	if (!is_own_sample && !list_member_oid(weighed, RelationGetRelid(relation)))
		return weigh_partition(relation, bytes);
	if (bytes == 0 && count_archived_rows(relation) > 0)
	{
		MemoryContext caller = MemoryContextSwitchTo(CurTransactionContext);

		add_empty_block(relation);
		MemoryContextSwitchTo(caller);
		asked_last = InvalidOid;
	}
	return heapam->relation_size(relation, fork);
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

static Analysis *
begin_analysis(TableScan *scan)
{
	MemoryContext caller = MemoryContextSwitchTo(scan->memory);
	Relation relation = scan->base.rs_rd;
	Analysis *analysis = palloc0(sizeof(Analysis));
	double archived = count_archived_rows(relation);
	double wanted = rows_to_sample(relation);
	double all;

	analysis->blocks = heapam->relation_size(relation, MAIN_FORKNUM) / BLCKSZ;
	analysis->share = 1;
	all = archived + analysis->blocks * rows_per_block(relation);
	if (list_member_oid(weighed, RelationGetRelid(relation)))
		wanted *= Min(all / rows_per_block(relation) / weighed_blocks * 2, 1);

	/* The heap's blocks may be empty, so we do not count on their rows to fill the sample. */
	if (archived > 0)
	{
		int pool = (int) ceil(Min(archived, wanted));

		analysis->share = Min(Max(wanted, analysis->blocks) / archived, 1);
		analysis->pool = palloc_extended(pool * sizeof(HeapTuple), MCXT_ALLOC_HUGE);
		analysis->pooled = sample_archive(relation, analysis->pool, pool, &analysis->archived);
	}
	MemoryContextSwitchTo(caller);
	return analysis;
}

static bool
next_block(TableScanDesc base, ANALYZE_BLOCK_PARAMETERS)
{
	TableScan *scan = as_table_scan(base);
	Analysis *analysis = scan->analysis != NULL ? scan->analysis : begin_analysis(scan);
	double place;

	scan->analysis = analysis;
	if (!heapam->scan_analyze_next_block(scan->heap, ANALYZE_BLOCK_ARGUMENTS))
		return false;
	place = (double) ((HeapScanDesc) scan->heap)->rs_cblock / analysis->blocks;
	analysis->next = Max(analysis->next, (int) (place * analysis->pooled));
	analysis->owed += analysis->archived * analysis->share / analysis->blocks;
	analysis->has_hot_rows = true;
	return true;
}

static bool
next_row(TableScanDesc base, TransactionId horizon, double *live_rows, double *dead_rows,
		 TupleTableSlot *slot)
{
	TableScan *scan = as_table_scan(base);
	Analysis *analysis = scan->analysis;

	while (analysis->has_hot_rows)
	{
		analysis->has_hot_rows =
			heapam->scan_analyze_next_tuple(scan->heap, horizon, live_rows, dead_rows, slot);
		if (!analysis->has_hot_rows)
			*live_rows += analysis->archived / analysis->blocks;
		else if (pg_prng_double(&pg_global_prng_state) < analysis->share)
			return true;
	}
	if (analysis->owed < 0.5 || analysis->next >= analysis->pooled)
		return false;

	/* A sample is sorted by ctid, from which it learns how well each column is in order. */
	analysis->pool[analysis->next]->t_self = tid_of_row(analysis->next);
	ExecForceStoreHeapTuple(analysis->pool[analysis->next++], slot, false);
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
	heapam->relation_estimate_size(relation, widths, pages, tuples, all_visible);
	if (*pages < LEAST_BLOCKS || *tuples > *pages * rows_per_block(relation))
	{
		*pages = Max(*pages, LEAST_BLOCKS);
		*tuples = rint(*pages * rows_per_block(relation));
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
