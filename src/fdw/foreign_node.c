/*
 * foreign_node.c
 *	  The executor's callbacks for the scan of a foreign table.
 */
#include "postgres.h"

#include "compat.h"

#include "access/htup_details.h"
#include "executor/executor.h"

#include "fdw/callbacks.h"
#include "fdw/explain.h"
#include "fdw/foreign_node.h"
#include "fdw/row_id.h"

static void
begin_scan(ForeignScanState *node, int flags)
{
	node->fdw_state = execution_begin(&node->ss, (ForeignScan *) node->ss.ps.plan, flags);
}

/* Makes a heap tuple with invented system columns: it is frozen, and its ctid is its row number. */
static TupleTableSlot *
with_system_columns(ForeignScanState *node, const TupleTableSlot *slot)
{
	HeapTuple tuple =
		heap_form_tuple(slot->tts_tupleDescriptor, slot->tts_values, slot->tts_isnull);

	ctid_from_row(&tuple->t_self, scan_row_number(execution_scan(node->fdw_state),
												  execution_place_in_batch(node->fdw_state)));
	tuple->t_data->t_ctid = tuple->t_self;
	tuple->t_data->t_infomask &= ~HEAP_XACT_MASK; /* see store_row() */
	HeapTupleHeaderSetXmin(tuple->t_data, FrozenTransactionId);
	HeapTupleHeaderSetXmax(tuple->t_data, InvalidTransactionId);
	HeapTupleHeaderSetCmin(tuple->t_data, FirstCommandId);
	return ExecStoreHeapTuple(tuple, node->ss.ss_ScanTupleSlot, false);
}

/* A scan that sorts or aggregates is asked for no system column but tableoid. */
static TupleTableSlot *
iterate_scan(ForeignScanState *node)
{
	TupleTableSlot *slot = execution_next(node->fdw_state);

	if (slot == NULL)
		return ExecClearTuple(node->ss.ss_ScanTupleSlot);
	return ((ForeignScan *) node->ss.ps.plan)->fsSystemCol &&
				   execution_returns_each_row(node->fdw_state)
			   ? with_system_columns(node, slot)
			   : slot;
}

Execution *
foreign_execution(PlanState *node)
{
	ForeignScanState *scan = (ForeignScanState *) node;

	return IsA(node, ForeignScanState) && scan->fdwroutine->IterateForeignScan == iterate_scan
			   ? scan->fdw_state
			   : NULL;
}

static void
rescan(ForeignScanState *node)
{
	execution_restart(node->fdw_state);
}

static void
explain(ForeignScanState *node, ExplainState *es)
{
	explain_scan(&node->ss, execution_scan(node->fdw_state), execution_plan(node->fdw_state), es);
}

static bool
is_parallel_safe_scan(PlannerInfo *root, RelOptInfo *rel, RangeTblEntry *rte)
{
	return true;
}

static Size
estimate_shared(ForeignScanState *node, ParallelContext *context)
{
	return execution_shared_size(node->fdw_state);
}

static void
initialize_shared(ForeignScanState *node, ParallelContext *context, void *memory)
{
	execution_share(node->fdw_state, context, memory);
}

static void
reinitialize_shared(ForeignScanState *node, ParallelContext *context, void *memory)
{
	execution_rewind_shared(node->fdw_state);
}

static void
initialize_worker(ForeignScanState *node, shm_toc *contents, void *memory)
{
	execution_attach(node->fdw_state, memory);
}

/* This is also called for a direct DELETE, but that never runs in a worker. */
static void
shut_down(ForeignScanState *node)
{
	if (IsParallelWorker())
		execution_shut_down(node->fdw_state);
}

void
set_scan_callbacks(FdwRoutine *routine)
{
	routine->BeginForeignScan = begin_scan;
	routine->IterateForeignScan = iterate_scan;
	routine->ReScanForeignScan = rescan;
	routine->EndForeignScan = rescan;
	routine->ExplainForeignScan = explain;
	routine->IsForeignScanParallelSafe = is_parallel_safe_scan;
	routine->EstimateDSMForeignScan = estimate_shared;
	routine->InitializeDSMForeignScan = initialize_shared;
	routine->ReInitializeDSMForeignScan = reinitialize_shared;
	routine->InitializeWorkerForeignScan = initialize_worker;
	routine->ShutdownForeignScan = shut_down;
}
