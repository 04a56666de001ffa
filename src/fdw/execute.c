/*
 * execute.c
 *	  Runs the scan of a table's files for a plan node, whether a foreign scan or a Zoned Scan.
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
#include "expr/paths.h"
#include "fdw/execute.h"
#include "fdw/idle_scans.h"
#include "fdw/join_keys_node.h"
#include "fdw/row_checks.h"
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
#define FIRST_ROWS_IN_ALL ((uint64) THRESHOLD("first_rows_in_all", 32768))

typedef enum RunState
{
	RUN_NEW,
	RUN_FETCHING, /* within a fetch, whose quals may run other scans */
	RUN_PAUSED,
	RUN_FINISHED
} RunState;

struct Execution
{
	ScanState *node;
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
	Feed *feed;			  /* takes the rows, if they are not to be returned */
	int *fed_columns;
};

/*
 * If the node's outputs take paths of a jsonb column, we read just those paths.  The projection
 * that the executor has made would take them from whole documents, so we put our own in its place.
 */
static void
project_from_paths(Execution *execution)
{
	ScanState *node = execution->node;
	PlanState *state = &node->ps;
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
 * A row has only the table's own columns if it is sorted, is to become a heap tuple, or is being
 * tested by EvalPlanQual.
 */
static bool
may_project_from_paths(const Execution *execution, const ForeignScan *plan)
{
	return zoned_enable_vector_filter && execution->plan.nkeys == 0 && !plan->fsSystemCol &&
		   execution->node->ps.state->es_epq_active == NULL;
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
set_up_scan(Execution *execution, const ForeignScan *plan)
{
	ScanState *node = execution->node;
	EState *query = node->ps.state;

	/* What EXPLAIN says that a scan has read must not depend on earlier statements. */
	Table *table = (query->es_instrument ? table_create : table_borrow)(node->ss_currentRelation,
																		query->es_snapshot);

	execution->plan = plan_read(plan, table->schema);
	table->quals = execution->plan.quals;
	table->vet_file = vet_file;
	take_over_files(table, execution->plan.handover);
	execution->scan = scan_create(table, &node->ps);
	if (!execution->plan.may_be_left_out && execution->plan.key_source == NO_KEY_SOURCE &&
		(execution->plan.nkeys == 0 || execution->plan.outputs != NIL))
		link_to_sibling(node, execution->scan);

	if (execution->plan.outputs != NIL)
	{
		execution->aggregate = aggregate_create(execution->scan, node, execution->plan.outputs,
												execution->plan.filters, execution->plan.keys);
		return;
	}

	if (may_project_from_paths(execution, plan))
		project_from_paths(execution);
	execution->output = column_set_create(table->schema, execution->plan.attributes);
	read_ahead_expect(execution->scan->ahead, execution->output);
	batch_limit_rows(execution->scan->batch, bytes_per_row(table->schema, execution->output));
	if (execution->plan.first_of != NIL)
		execution->first_rows =
			first_rows_create(execution->scan, execution->plan.first_of, execution->plan.keys[0]);
	if (execution->plan.nkeys > 0 && execution->first_rows == NULL)
		execution->ordered = ordered_create(
			execution->scan, execution->plan.keys, execution->plan.nkeys, execution->output,
			bms_is_member(SelfItemPointerAttributeNumber - FirstLowInvalidHeapAttributeNumber,
						  execution->plan.attributes));
	else if (execution->slot == NULL)
		execution->slot = make_row_slot(table->schema);
	execution->limits = ExecInitExprList(execution->plan.limits, &node->ps);
}

/*
 * A scan whose parameters have changed will be restarted before it is asked for a row.  An ordered
 * scan has copies of its rows, so it needs no buffers between two fetches either.
 */
static bool
release_if_idle(void *arg)
{
	Execution *execution = arg;

	if (execution->state == RUN_FETCHING ||
		(execution->state == RUN_PAUSED && execution->node->ps.chgParam == NULL &&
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

Execution *
execution_begin(ScanState *node, const ForeignScan *plan, int flags)
{
	/* Blocks that double would be half empty, in each of a thousand partitions. */
	MemoryContext memory = AllocSetContextCreate(CurrentMemoryContext, "zoned scan", 0, 2048, 2048);
	MemoryContext caller = MemoryContextSwitchTo(memory);
	Execution *execution = palloc0(sizeof(Execution));

	execution->node = node;
	execution->holder = (BufferHolder){memory, release_if_idle, execution};
	holder_join_query(&execution->holder, node->ps.state);
	set_up_scan(execution, plan);
	if (node->ps.state->es_plannedstmt->parallelModeNeeded && !IsInParallelMode() &&
		!(flags & EXEC_FLAG_EXPLAIN_ONLY) && !execution->scan->table->schema->is_stored &&
		!can_vet_in_parallel(node->ss_currentRelation))
		table_vet_files(execution->scan->table);
	MemoryContextSwitchTo(caller);
	return execution;
}

static TupleTableSlot *
next_row(Execution *execution)
{
	ScanState *node = execution->node;
	ZonedScan *scan = execution->scan;
	uint32 i;

	do
	{
		if (execution->next >= batch_count(scan->batch))
		{
			if (execution->plan.key_source != NO_KEY_SOURCE)
				collect_join_keys(node->ps.state, execution->plan.key_source);
			execution->next = 0;
			if (!(execution->first_rows ? first_rows_next_batch(execution->first_rows)
										: scan_next_batch(scan)))
				return NULL;
		}
		i = execution->next++;
	} while (!scan_row_passes(scan, i));

	input_fill_slot(&scan->batch->input, execution->output, i, reclaim_slot(execution->slot));
	return execution->slot;
}

/* LIMIT plus OFFSET plus one, since WITH TIES and an Incremental Sort look a row ahead. */
static uint64
expected_rows(const Execution *execution)
{
	uint64 rows = 1;
	ListCell *cell;

	foreach(cell, execution->limits)
	{
		bool isnull;
		Datum limit = ExecEvalExpr(lfirst(cell), execution->node->ps.ps_ExprContext, &isnull);

		/* The first is the count, for which null means all.  For an offset it means none. */
		if (isnull && foreach_current_index(cell) == 0)
			return MAX_ROWS;
		rows += isnull ? 0 : Min((uint64) DatumGetInt64(limit), MAX_ROWS);
	}
	return rows;
}

static TupleTableSlot *
next_ordered_row(Execution *execution)
{
	int scans = holders_in_query(&execution->holder);

	if (!ordered_has_started(execution->ordered))
		ordered_start(execution->ordered,
					  Min(expected_rows(execution),
						  scans > FEW_SCANS ? FIRST_ROWS_IN_ALL / scans : MAX_ROWS));
	return ordered_next(execution->ordered);
}

static TupleTableSlot *
feed_rows(Execution *execution)
{
	ScanState *node = execution->node;
	uint64 rows = feed_scan(execution->feed, execution->scan, execution->fed_columns);

	if (node->ps.instrument != NULL)
		InstrUpdateTupleCount(node->ps.instrument, (double) rows);
	return NULL;
}

TupleTableSlot *
execution_next(Execution *execution)
{
	BucketUsage before = bucket_usage;
	TupleTableSlot *slot;

	if (unlikely(execution->state == RUN_FINISHED))
		return NULL;
	if (unlikely(execution->state == RUN_NEW))
		holder_start_run(&execution->holder);
	execution->state = RUN_FETCHING;
	slot = execution->aggregate ? aggregate_next(execution->aggregate)
		   : execution->ordered ? next_ordered_row(execution)
		   : execution->feed	? feed_rows(execution)
								: next_row(execution);
	execution->state = slot != NULL ? RUN_PAUSED : RUN_FINISHED;

	/* An ordered scan that was made to free its buffers has gone to look for more rows. */
	if (unlikely(!execution->holder.has_buffers) && execution->scan->file != NULL)
		holder_start_run(&execution->holder);
	if (unlikely(execution->scan->counters != NULL))
		scan_count_requests(execution->scan, &before);
	return slot;
}

ZonedScan *
execution_scan(const Execution *execution)
{
	return execution->scan;
}

const ScanPlan *
execution_plan(const Execution *execution)
{
	return &execution->plan;
}

bool
execution_returns_each_row(const Execution *execution)
{
	return execution->plan.outputs == NIL && execution->plan.nkeys == 0 && execution->feed == NULL;
}

uint32
execution_place_in_batch(const Execution *execution)
{
	return execution->next - 1;
}

/* A domain's constraints are checked only when a value goes into a tuple. */
void
execution_divert(Execution *execution, Feed *feed)
{
	PlanState *node = &execution->node->ps;
	ListCell *cell;

	if (node->qual != NULL)
		return;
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
void
execution_restart(Execution *execution)
{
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

void
execution_end(Execution *execution)
{
	if (execution->scan->table->borrowed != NULL)
		scan_end(execution->scan);
}

Size
execution_shared_size(Execution *execution)
{
	BucketUsage before = bucket_usage;
	Size size = shared_size(execution->scan->table);

	table_vet_files(execution->scan->table);
	scan_count_requests(execution->scan, &before);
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
	{
		Counters of_workers = shared_counters(scan->shared);

		counters_add(scan->counters, &of_workers);
	}
	scan->shared = NULL;
}

void
execution_share(Execution *execution, ParallelContext *context, void *memory)
{
	ZonedScan *scan = execution->scan;

	/* Without a segment there can be no workers, and the leader scans alone. */
	if (context->seg == NULL)
		return;
	scan->shared = shared_create(scan->table, memory);
	on_dsm_detach(context->seg, collect_counters, PointerGetDatum(scan));
}

void
execution_rewind_shared(Execution *execution)
{
	shared_rewind(execution->scan->shared);
}

void
execution_attach(Execution *execution, void *memory)
{
	execution->scan->table->vet_file = NULL; /* the leader has seen to that */
	execution->scan->shared = shared_attach(execution->scan->table, memory);
}

void
execution_shut_down(Execution *execution)
{
	ZonedScan *scan = execution->scan;

	if (!IsParallelWorker() || scan->shared == NULL || scan->counters == NULL)
		return;
	scan_count_bytes(scan);
	shared_add_counters(scan->shared, scan->counters);
}
