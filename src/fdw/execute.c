/*
 * execute.c
 *	  The executor's callbacks for a scan.
 *
 * A scan returns plain rows, rows in sorted order, or partially aggregated groups, as its plan
 * says.  The work is done in scan/ and aggregate/.  This file connects them to the executor, and
 * hands out the rows of each batch one at a time.
 *
 * Nothing is opened or evaluated before the first fetch: only then do parameters
 * have their values, and a node that is never run should cost nothing.
 */
#include "postgres.h"

#include "compat.h"

#include "access/htup_details.h"
#include "access/parallel.h"
#include "access/xact.h"
#include "executor/executor.h"
#include "optimizer/optimizer.h"
#include "optimizer/tlist.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "aggregate/aggregate_scan.h"
#include "aggregate/first_rows.h"
#include "catalog/handover.h"
#include "change/modification.h"
#include "change/row_checks.h"
#include "expr/paths.h"
#include "fdw/callbacks.h"
#include "fdw/execute.h"
#include "fdw/explain.h"
#include "fdw/idle_scans.h"
#include "fdw/join_keys_node.h"
#include "fdw/row_id.h"
#include "fdw/siblings.h"
#include "scan/ordered.h"
#include "scan/parallel.h"
#include "settings.h"

/* What a row with a whole document is taken to need in its batch. */
#define DOCUMENT_BYTES 2048

/*
 * A Merge Append starts the ordered scans of all partitions, though few rows of each may be wanted.
 * So if there are more than a few, they share a number of rows for their first rounds.
 */
#define FEW_SCANS 8
#define FIRST_ROWS_IN_ALL ((uint64) THRESHOLD("first_rows_in_all", 65536))

typedef enum RunState
{
	RUN_NEW,
	RUN_FETCHING, /* within a fetch, whose quals may run other scans */
	RUN_PAUSED,
	RUN_FINISHED
} RunState;

typedef struct Execution
{
	RunState state;
	BufferHolder holder;
	ScanPlan plan;
	ZonedScan *scan;
	AggregateScan *aggregate;
	OrderedScan *ordered;
	FirstRows *first_rows;
	List *limits; /* of ExprState */
	ColumnSet *output;
	TupleTableSlot *slot; /* virtual; the node's own is for heap tuples */
	uint32 next;		  /* the next row of the batch to return */
	bool needs_tuple;	  /* the query reads system columns */
	Feed *feed;			  /* takes the rows, if they are not to be returned */
	int *fed_columns;
} Execution;

/*
 * If the node's outputs take paths of a jsonb column, we read just those paths.  The projection
 * that the executor has made would take them from whole documents, so we put our own in its place.
 */
static void
project_from_paths(ForeignScanState *node, Execution *execution)
{
	PlanState *state = &node->ss.ps;
	const Scope *scope = &execution->scan->context->scope;
	List *outputs = use_path_columns_in_outputs(scope, state->plan->targetlist, state->plan->qual);

	if (equal(outputs, state->plan->targetlist))
		return;
	execution->plan.attributes = NULL;
	pull_varattnos((Node *) list_make2(outputs, state->plan->qual), scope->varno,
				   &execution->plan.attributes);
	execution->slot = make_slot_with_paths(scope->schema);
	state->ps_ProjInfo =
		ExecBuildProjectionInfo(outputs, state->ps_ExprContext, state->ps_ResultTupleSlot, state,
								execution->slot->tts_tupleDescriptor);
}

/*
 * A row has only the table's own columns if it is sorted, has system columns, or is being tested by
 * EvalPlanQual.
 */
static bool
may_project_from_paths(const ForeignScanState *node, const Execution *execution)
{
	return zoned_enable_vector_filter && execution->plan.nkeys == 0 &&
		   !((ForeignScan *) node->ss.ps.plan)->fsSystemCol &&
		   node->ss.ps.state->es_epq_active == NULL;
}

/* A document is put together from many fields, which had best all stay in the processor's cache. */
static Size
bytes_per_row(const Schema *schema, const ColumnSet *output)
{
	Size bytes = output->count * sizeof(Bytes);

	for (int i = 0; i < output->count && output->columns[i] < schema->count; i++)
		if (schema->columns[output->columns[i]].type->form == FORM_JSONB)
			return Max(bytes, DOCUMENT_BYTES);
	return bytes;
}

static void
set_up_scan(ForeignScanState *node, Execution *execution)
{
	ForeignScan *plan = (ForeignScan *) node->ss.ps.plan;
	Table *table = table_create(node->ss.ss_currentRelation, node->ss.ps.state->es_snapshot);
	const ExecRowMark *mark = ExecFindRowMark(node->ss.ps.state, plan->scan.scanrelid, true);

	if (mark != NULL && mark->markType == ROW_MARK_EXCLUSIVE)
		keep_files_in_place(table->relation, node->ss.ps.state);
	execution->plan = plan_read(plan, table->schema);
	table->quals = execution->plan.quals;
	table->vet_file = vet_file;
	take_over_files(table, execution->plan.handover);
	execution->scan = scan_create(table, &node->ss.ps);
	if (!execution->plan.may_be_left_out && execution->plan.key_source == NO_KEY_SOURCE &&
		(execution->plan.nkeys == 0 || execution->plan.outputs != NIL))
		link_to_sibling(node, execution->scan);

	if (execution->plan.outputs != NIL)
	{
		execution->aggregate = aggregate_create(execution->scan, &node->ss, execution->plan.outputs,
												execution->plan.filters, execution->plan.keys);
		return;
	}

	if (may_project_from_paths(node, execution))
		project_from_paths(node, execution);
	execution->output = column_set_create(table->schema, execution->plan.attributes);
	read_ahead_expect(execution->scan->ahead, execution->output);
	batch_limit_rows(execution->scan->batch, bytes_per_row(table->schema, execution->output));
	if (execution->plan.first_of != NIL)
		execution->first_rows =
			first_rows_create(execution->scan, execution->plan.first_of, execution->plan.keys[0]);
	if (execution->plan.nkeys > 0 && execution->first_rows == NULL)
		execution->ordered = ordered_create(execution->scan, execution->plan.keys,
											execution->plan.nkeys, execution->output);
	else if (execution->slot == NULL)
		execution->slot = make_row_slot(table->schema);
	execution->limits = ExecInitExprList(execution->plan.limits, &node->ss.ps);
	execution->needs_tuple = plan->fsSystemCol && !execution->ordered;
}

/*
 * A scan whose parameters have changed will be restarted before it is asked for a row.  An ordered
 * scan has copies of its rows, so it needs no buffers between two fetches either.
 */
static bool
release_if_idle(void *arg)
{
	ForeignScanState *node = arg;
	Execution *execution = node->fdw_state;

	if (execution->state == RUN_FETCHING ||
		(execution->state == RUN_PAUSED && node->ss.ps.chgParam == NULL &&
		 execution->ordered == NULL))
		return false;
	if (execution->aggregate != NULL)
		aggregate_release(execution->aggregate);
	if (execution->first_rows != NULL)
		first_rows_restart(execution->first_rows);
	if (execution->ordered != NULL)
		ordered_release(execution->ordered);
	scan_release(execution->scan);
	return true;
}

static void
begin_scan(ForeignScanState *node, int flags)
{
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "zoned scan", ALLOCSET_SMALL_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(memory);
	Execution *execution = node->fdw_state = palloc0(sizeof(Execution));

	execution->holder = (BufferHolder){memory, release_if_idle, node};
	holder_join_query(&execution->holder, node->ss.ps.state);
	set_up_scan(node, execution);
	if (node->ss.ps.state->es_plannedstmt->parallelModeNeeded && !IsInParallelMode() &&
		!(flags & EXEC_FLAG_EXPLAIN_ONLY) && !execution->scan->table->schema->is_stored &&
		!can_vet_in_parallel(node->ss.ss_currentRelation))
		table_vet_files(execution->scan->table);
	MemoryContextSwitchTo(caller);
}

/* Makes a heap tuple with invented system columns: it is frozen, and its ctid is its row number. */
static TupleTableSlot *
with_system_columns(ForeignScanState *node, const Execution *execution, uint64 row)
{
	TupleTableSlot *slot = execution->slot;
	HeapTuple tuple =
		heap_form_tuple(slot->tts_tupleDescriptor, slot->tts_values, slot->tts_isnull);

	ctid_from_row(&tuple->t_self, row);
	tuple->t_data->t_ctid = tuple->t_self;
	HeapTupleHeaderSetXmin(tuple->t_data, FrozenTransactionId);
	HeapTupleHeaderSetXmax(tuple->t_data, InvalidTransactionId);
	HeapTupleHeaderSetCmin(tuple->t_data, FirstCommandId);
	return ExecStoreHeapTuple(tuple, node->ss.ss_ScanTupleSlot, false);
}

static TupleTableSlot *
next_row(ForeignScanState *node, Execution *execution)
{
	ZonedScan *scan = execution->scan;
	uint32 i;

	do
	{
		if (execution->next >= batch_count(scan->batch))
		{
			if (execution->plan.key_source != NO_KEY_SOURCE)
				collect_join_keys(node->ss.ps.state, execution->plan.key_source);
			execution->next = 0;
			if (!(execution->first_rows ? first_rows_next_batch(execution->first_rows)
										: scan_next_batch(scan)))
				return NULL;
		}
		i = execution->next++;
	} while (!scan_row_passes(scan, i));

	input_fill_slot(&scan->batch->input, execution->output, i, reclaim_slot(execution->slot));
	return execution->needs_tuple ? with_system_columns(node, execution, scan_row_number(scan, i))
								  : execution->slot;
}

/* LIMIT plus OFFSET plus one, since WITH TIES and an Incremental Sort look a row ahead. */
static uint64
expected_rows(ForeignScanState *node, const Execution *execution)
{
	uint64 rows = 1;
	ListCell *cell;

	foreach(cell, execution->limits)
	{
		bool isnull;
		Datum limit = ExecEvalExpr(lfirst(cell), node->ss.ps.ps_ExprContext, &isnull);

		/* The first is the count, for which null means all.  For an offset it means none. */
		if (isnull && foreach_current_index(cell) == 0)
			return MAX_ROWS;
		rows += isnull ? 0 : Min((uint64) DatumGetInt64(limit), MAX_ROWS);
	}
	return rows;
}

static TupleTableSlot *
next_ordered_row(ForeignScanState *node, Execution *execution)
{
	int scans = holders_in_query(&execution->holder);

	if (!ordered_has_started(execution->ordered))
		ordered_start(execution->ordered,
					  Min(expected_rows(node, execution),
						  scans > FEW_SCANS ? FIRST_ROWS_IN_ALL / scans : MAX_ROWS));
	return ordered_next(execution->ordered);
}

static TupleTableSlot *
feed_rows(ForeignScanState *node, Execution *execution)
{
	uint64 rows = feed_scan(execution->feed, execution->scan, execution->fed_columns);

	if (node->ss.ps.instrument != NULL)
		InstrUpdateTupleCount(node->ss.ps.instrument, (double) rows);
	return NULL;
}

static TupleTableSlot *
iterate_scan(ForeignScanState *node)
{
	Execution *execution = node->fdw_state;
	BucketUsage before = bucket_usage;
	TupleTableSlot *slot;

	if (unlikely(execution->state == RUN_FINISHED))
		return ExecClearTuple(node->ss.ss_ScanTupleSlot);
	if (unlikely(execution->state == RUN_NEW))
		holder_start_run(&execution->holder);

	execution->state = RUN_FETCHING;
	slot = execution->aggregate ? aggregate_next(execution->aggregate)
		   : execution->ordered ? next_ordered_row(node, execution)
		   : execution->feed	? feed_rows(node, execution)
								: next_row(node, execution);
	execution->state = slot != NULL ? RUN_PAUSED : RUN_FINISHED;

	/* An ordered scan that was made to free its buffers has gone to look for more rows. */
	if (unlikely(!execution->holder.has_buffers) && execution->scan->file != NULL)
		holder_start_run(&execution->holder);
	if (unlikely(execution->scan->counters != NULL))
		scan_count_requests(execution->scan, &before);
	return slot ? slot : ExecClearTuple(node->ss.ss_ScanTupleSlot);
}

Table *
table_of_scan(PlanState *node)
{
	ForeignScanState *scan = (ForeignScanState *) node;

	if (!IsA(node, ForeignScanState) || scan->fdwroutine->IterateForeignScan != iterate_scan)
		return NULL;
	return ((Execution *) scan->fdw_state)->scan->table;
}

/* A domain's constraints are checked only when a value goes into a tuple. */
void
divert_scan(PlanState *node, Feed *feed)
{
	ForeignScanState *scan = (ForeignScanState *) node;
	Execution *execution;
	ListCell *cell;

	if (table_of_scan(node) == NULL || node->qual != NULL)
		return;
	execution = scan->fdw_state;
	execution->fed_columns = palloc(list_length(node->plan->targetlist) * sizeof(int));
	foreach(cell, node->plan->targetlist)
	{
		const Var *var = (Var *) use_path_columns(&execution->scan->context->scope,
												  lfirst_node(TargetEntry, cell)->expr);

		if (!IsA(var, Var) || var->varattno <= 0 ||
			execution->scan->table->schema->columns[var->varattno - 1].domain_checks != NULL)
			return;
		execution->fed_columns[foreach_current_index(cell)] = var->varattno - 1;
	}
	read_ahead_expect(execution->scan->ahead,
					  columns_read_by(&execution->scan->context->scope,
									  get_tlist_exprs(node->plan->targetlist, true)));
	execution->feed = feed;
}

static bool
stopped_at_first_rows(const Execution *execution)
{
	const ZonedScan *scan = execution->scan;

	return scan->file != NULL && scan->file->index == 0 &&
		   execution->plan.key_source == NO_KEY_SOURCE && execution->next > 0 &&
		   batch_row(scan->batch, execution->next - 1) < GLANCE_ROWS;
}

/* If the last run was cut short, as by EXISTS or LIMIT, the next one may want few rows too. */
static void
rescan(ForeignScanState *node)
{
	Execution *execution = node->fdw_state;
	bool was_cut_short =
		execution->state == RUN_PAUSED && !execution->aggregate && execution->plan.nkeys == 0;
	bool may_glance = was_cut_short && stopped_at_first_rows(execution);

	execution->state = RUN_NEW;
	scan_restart(execution->scan);
	if (was_cut_short)
		batch_start_small(execution->scan->batch);
	if (may_glance)
		scan_glance_first(execution->scan);
	if (execution->aggregate != NULL)
		aggregate_restart(execution->aggregate);
	if (execution->ordered != NULL)
		ordered_reset(execution->ordered);
	if (execution->first_rows != NULL)
		first_rows_restart(execution->first_rows);
}

static void
explain(ForeignScanState *node, ExplainState *es)
{
	Execution *execution = node->fdw_state;

	explain_scan(node, execution->scan, &execution->plan, es);
}

static bool
is_parallel_safe_scan(PlannerInfo *root, RelOptInfo *rel, RangeTblEntry *rte)
{
	return true;
}

static ZonedScan *
scan_of(ForeignScanState *node)
{
	return ((Execution *) node->fdw_state)->scan;
}

static Size
estimate_shared(ForeignScanState *node, ParallelContext *context)
{
	BucketUsage before = bucket_usage;
	Size size = shared_size(scan_of(node)->table);

	table_vet_files(scan_of(node)->table);
	scan_count_requests(scan_of(node), &before);
	return size;
}

/*
 * Adds the workers' counters to the leader's, when shared memory is detached.  ShutdownForeignScan
 * would be too early: under a LIMIT, it runs before the workers have finished.
 */
static void
collect_counters(dsm_segment *segment, Datum arg)
{
	ZonedScan *scan = (ZonedScan *) DatumGetPointer(arg);

	if (scan->counters != NULL)
		counters_add(scan->counters, shared_counters(scan->shared));
	scan->shared = NULL;
}

static void
initialize_shared(ForeignScanState *node, ParallelContext *context, void *memory)
{
	ZonedScan *scan = scan_of(node);

	/* Without a segment there can be no workers, and the leader scans alone. */
	if (context->seg == NULL)
		return;
	scan->shared = shared_create(scan->table, memory);
	on_dsm_detach(context->seg, collect_counters, PointerGetDatum(scan));
}

static void
reinitialize_shared(ForeignScanState *node, ParallelContext *context, void *memory)
{
	shared_rewind(scan_of(node)->shared);
}

static void
initialize_worker(ForeignScanState *node, shm_toc *contents, void *memory)
{
	scan_of(node)->table->vet_file = NULL; /* the leader has seen to that */
	scan_of(node)->shared = shared_attach(scan_of(node)->table, memory);
}

static void
shut_down(ForeignScanState *node)
{
	/* This is also called for a direct DELETE, but that never runs in a worker. */
	ZonedScan *scan = IsParallelWorker() ? scan_of(node) : NULL;

	if (scan == NULL || scan->shared == NULL || scan->counters == NULL)
		return;
	scan_count_bytes(scan);
	shared_add_counters(scan->shared, scan->counters);
}

void
set_scan_callbacks(FdwRoutine *routine)
{
	routine->BeginForeignScan = begin_scan;
	routine->IterateForeignScan = iterate_scan;
	routine->ReScanForeignScan = rescan;
	routine->EndForeignScan = rescan; /* files close with the query's memory */
	routine->ExplainForeignScan = explain;
	routine->IsForeignScanParallelSafe = is_parallel_safe_scan;
	routine->EstimateDSMForeignScan = estimate_shared;
	routine->InitializeDSMForeignScan = initialize_shared;
	routine->ReInitializeDSMForeignScan = reinitialize_shared;
	routine->InitializeWorkerForeignScan = initialize_worker;
	routine->ShutdownForeignScan = shut_down;
}
