/*
 * stored_node.c
 *	  The executor's callbacks for the Zoned Scan node, which reads a table that is USING zoned.
 *
 * It returns the archived rows and then the hot ones, which come from its child.  If it is to
 * return them in order, it merges the two.  plan/hot_rows.c plans it.
 *
 * hot_shortcuts.c says when the archive is not needed.  If that is likely, we do not even set up
 * its scan until it is.
 */
#include "postgres.h"

#include "compat.h"

#include "access/genam.h"
#include "access/relscan.h"
#include "access/xact.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "port/atomics.h"
#include "utils/memutils.h"
#include "utils/sortsupport.h"

#include "catalog/archives.h"
#include "fdw/explain.h"
#include "fdw/hot_shortcuts.h"
#include "fdw/scrolling.h"
#include "fdw/stored_node.h"
#include "plan/hot_rows.h"
#include "settings.h"
#include "table/open_archive.h"
#include "table/serializable.h"
#include "table/table_scan.h"

/* In shared memory, the scan of the files follows the flag. */
#define FLAG_BYTES MAXALIGN(sizeof(pg_atomic_flag))

#define LARGE_PLAN_TABLES 100

typedef struct StoredNode
{
	CustomScanState base;
	ForeignScan of_files;
	int flags;
	Execution *execution;	   /* see execution_of() */
	TupleTableSlot *heap_slot; /* NULL unless the plan needs xmin or its kin */
	Scrolling *scrolling;	   /* NULL unless a cursor may move backward */
	bool has_started;
	bool has_ended_archive;
	bool tries_hot_first; /* and skips the archive if that finds a row */
	uint64 skipped_runs;
	bool locks_rows; /* for SERIALIZABLE, one by one */

	PlanState *hot;
	ScanState *hot_scan;			/* at the bottom of that */
	List *hot_outputs;				/* see STORED_HOT_OUTPUTS */
	ProjectionInfo *hot_projection; /* from those to our own */
	pg_atomic_flag *hot_is_taken;	/* NULL unless only one of several processes is to run it */
	bool has_found_only_row;		/* so the child is not run: see with_system_columns() */
	bool has_started_hot;
	bool has_ended_hot;
	bool has_run_hot; /* to its end, in any run */

	/* In a merge: the keys, and each side's next row, which is NULL if it has not been fetched. */
	SortSupport order;
	TupleTableSlot *next_archived;
	TupleTableSlot *next_hot;
	ArchiveFront front; /* known only until the first archived row has been fetched */
	bool has_looked_for_front;
} StoredNode;

static const CustomExecMethods exec_methods;

static TupleTableSlot *next_row(ScanState *base);
static void restart_run(ScanState *base);

static Execution *
execution_of(StoredNode *node)
{
	if (unlikely(node->execution == NULL))
	{
		MemoryContext caller = MemoryContextSwitchTo(node->base.ss.ps.state->es_query_cxt);

		node->execution = execution_begin(&node->base.ss, &node->of_files, node->flags);
		MemoryContextSwitchTo(caller);
	}
	return node->execution;
}

static bool
is_stored_node(const PlanState *node)
{
	return IsA(node, CustomScanState) && ((CustomScanState *) node)->methods == &exec_methods;
}

Execution *
stored_execution(PlanState *node)
{
	return is_stored_node(node) ? execution_of((StoredNode *) node) : NULL;
}

ScanState *
stored_hot_scan(PlanState *node)
{
	return is_stored_node(node) ? ((StoredNode *) node)->hot_scan : NULL;
}

static AttrNumber
hot_output_of(const StoredNode *node, int number)
{
	ListCell *cell;

	foreach(cell, node->hot_outputs)
		if (lfirst_int(cell) == number)
			return (AttrNumber) (foreach_current_index(cell) + 1);
	elog(ERROR, "column %d is not among the outputs of the scan of hot rows", number);
}

static Node *
refer_to_child(Node *expr, StoredNode *node)
{
	Var *var;

	if (expr == NULL || !IsA(expr, Var))
		return expression_tree_mutator(expr, refer_to_child, node);
	var = copyObject((Var *) expr);
	var->varno = OUTER_VAR;
	var->varattno = hot_output_of(node, var->varattno);
	return (Node *) var;
}

static ScanState *
find_scan(PlanState *node)
{
	if (IsA(node, CustomScanState))
		return find_scan(linitial(((CustomScanState *) node)->custom_ps));
	return outerPlanState(node) == NULL || IsA(node, BitmapHeapScanState)
			   ? (ScanState *) node
			   : find_scan(outerPlanState(node));
}

static void
set_up_child(StoredNode *node, int flags)
{
	PlanState *state = &node->base.ss.ps;
	const CustomScan *plan = (CustomScan *) state->plan;

	node->hot = ExecInitNode(linitial(plan->custom_plans), state->state,
							 flags & ~(EXEC_FLAG_REWIND | EXEC_FLAG_BACKWARD));
	node->base.custom_ps = list_make1(node->hot);
	node->hot_scan = find_scan(node->hot);
	node->hot_outputs = list_nth(plan->custom_private, STORED_HOT_OUTPUTS);
}

static void
set_up_merge(StoredNode *node)
{
	const ScanPlan *plan = execution_plan(node->execution);

	node->order = palloc0(plan->nkeys * sizeof(SortSupportData));
	for (int i = 0; i < plan->nkeys; i++)
	{
		node->order[i].ssup_cxt = CurrentMemoryContext;
		node->order[i].ssup_collation = plan->keys[i].collation;
		node->order[i].ssup_nulls_first = plan->keys[i].nulls_first;
		node->order[i].ssup_attno = hot_output_of(node, plan->keys[i].column + 1);
		PrepareSortSupportFromOrderingOp(plan->keys[i].sort_operator, &node->order[i]);
	}
}

/* A virtual slot has a ctid and a tableoid, but not the system columns between those. */
static bool
needs_heap_tuples(const Scan *plan)
{
	Bitmapset *attributes = NULL;
	int first;

	pull_varattnos((Node *) list_make2(plan->plan.targetlist, plan->plan.qual), plan->scanrelid,
				   &attributes);
	first =
		bms_next_member(attributes, TableOidAttributeNumber - FirstLowInvalidHeapAttributeNumber);
	return first >= 0 &&
		   first + FirstLowInvalidHeapAttributeNumber < SelfItemPointerAttributeNumber;
}

/* Each takes 8 kB from the start, which saves time for wide rows but adds up over many nodes. */
static void
shrink_context(ExprContext *context)
{
	MemoryContext parent = MemoryContextGetParent(context->ecxt_per_tuple_memory);

	MemoryContextDelete(context->ecxt_per_tuple_memory);
	context->ecxt_per_tuple_memory =
		AllocSetContextCreate(parent, "zoned row", ALLOCSET_START_SMALL_SIZES);
}

/* The scans of partitions are linked to each other as they are set up: see siblings.c. */
static bool
may_never_need_archive(const StoredNode *node)
{
	const EState *estate = node->base.ss.ps.state;

	return plan_is_plain(&node->of_files) && has_index_keys(node->hot_scan) &&
		   !estate->es_plannedstmt->parallelModeNeeded && !node->base.ss.ps.plan->parallel_aware &&
		   !estate->es_instrument && !IsolationIsSerializable() &&
		   estate->es_plannedstmt->appendRelations == NIL;
}

static void
begin_node(CustomScanState *base, EState *estate, int flags)
{
	StoredNode *node = (StoredNode *) base;
	const CustomScan *plan = (CustomScan *) base->ss.ps.plan;
	bool is_in_large_plan = estate->es_range_table_size > LARGE_PLAN_TABLES;

	node->flags = flags;
	node->of_files = (ForeignScan){.scan = plan->scan,
								   .fdw_exprs = plan->custom_exprs,
								   .fdw_private = list_nth(plan->custom_private, STORED_PRIVATE),
								   .fdw_scan_tlist = plan->custom_scan_tlist,
								   .fsSystemCol = needs_heap_tuples(&plan->scan)};
	if (is_in_large_plan)
		shrink_context(base->ss.ps.ps_ExprContext);

	/* The executor has compiled our expressions for a virtual slot. */
	base->ss.ps.scanopsfixed = false;
	if (node->of_files.fsSystemCol)
	{
		node->heap_slot = ExecInitExtraTupleSlot(
			estate, RelationGetDescr(base->ss.ss_currentRelation), &TTSOpsHeapTuple);
		base->ss.ps.qual = ExecInitQual(plan->scan.plan.qual, &base->ss.ps);
		ExecAssignScanProjectionInfo(&base->ss);
	}
	set_up_child(node, flags);
	node->hot_projection = ExecBuildProjectionInfo(
		(List *) refer_to_child((Node *) plan->scan.plan.targetlist, node),
		CreateExprContext(estate),
		ExecInitExtraTupleSlot(estate, ExecGetResultType(&base->ss.ps), &TTSOpsVirtual),
		&base->ss.ps, NULL);
	if (is_in_large_plan)
		shrink_context(node->hot_projection->pi_exprContext);
	if (flags & EXEC_FLAG_BACKWARD)
		node->scrolling = scrolling_create(&base->ss, next_row, restart_run);
	if (may_never_need_archive(node))
		return;

	if (execution_plan(execution_of(node))->nkeys > 0 &&
		execution_plan(node->execution)->first_of == NIL)
		set_up_merge(node);

	/* So WHERE CURRENT OF knows that we cannot tell it the row. */
	if (!execution_returns_each_row(node->execution))
		base->ss.ss_currentRelation = NULL;
}

static Relation
relation_of(const StoredNode *node)
{
	return node->hot_scan->ss_currentRelation;
}

/*
 * A snapshot that lasts can see two rows with one key: its own, and one that has been deleted
 * since. EXPLAIN is to count the rows that bounds prune, so for that we leave those to the scan.
 */
static void
look_for_shortcuts(StoredNode *node)
{
	if (node->base.ss.ps.plan->parallel_aware)
		return;
	node->has_ended_archive = node->base.ss.ps.instrument == NULL &&
							  has_index_keys(node->hot_scan) &&
							  hot_keys_miss_archive(node->hot_scan);
	node->tries_hot_first = !node->has_ended_archive && node->order == NULL &&
							node->hot == &node->hot_scan->ps && zoned_enable_archive_skipping &&
							!IsolationUsesXactSnapshot() && seeks_one_row(node->hot_scan);
}

/* As on a heap, a plan that uses an index locks only the rows that it finds. */
static void
start_run(StoredNode *node)
{
	node->has_started = true;
	node->locks_rows = IsolationIsSerializable() &&
					   execution_returns_each_row(execution_of(node)) &&
					   !IsA(node->hot_scan, SeqScanState);
	if (!node->locks_rows)
		note_table_read(relation_of(node), node->base.ss.ps.state->es_snapshot);
	look_for_shortcuts(node);
}

/* WHERE CURRENT OF looks for it in our scan slot. */
static inline void
publish_ctid(StoredNode *node, ItemPointerData tid)
{
	TupleTableSlot *slot = node->base.ss.ss_ScanTupleSlot;

	if (TTS_EMPTY(slot))
		ExecStoreAllNullTuple(slot)->tts_tableOid = RelationGetRelid(relation_of(node));
	slot->tts_tid = tid;
}

static TupleTableSlot *
with_system_columns(StoredNode *node, TupleTableSlot *slot)
{
	const ZonedScan *scan = execution_scan(node->execution);
	ArchivedRow row = {scan->file->file->entry.stored,
					   batch_row(scan->batch, execution_place_in_batch(node->execution))};

	publish_ctid(node, slot->tts_tid = tid_of(row));

	/*
	 * An index scan locks the page that it reads, and the few hot rows may all be on one.  Each
	 * update of an archived row inserts there.  So if we ran it, any two such updates would
	 * conflict.
	 */
	if (unlikely(node->locks_rows))
		node->has_found_only_row =
			note_row_read(relation_of(node), row, node->base.ss.ps.state->es_snapshot) &&
			seeks_one_row(node->hot_scan);
	if (likely(node->heap_slot == NULL))
		return slot;
	store_row(node->heap_slot, slot, row);
	return node->heap_slot;
}

static TupleTableSlot *
fetch_archived(StoredNode *node)
{
	PlanState *state = &node->base.ss.ps;
	ExprContext *context = state->ps_ExprContext;

	while (!node->has_ended_archive)
	{
		Execution *execution = execution_of(node);
		MemoryContext caller;
		TupleTableSlot *slot;

		CHECK_FOR_INTERRUPTS();
		ResetExprContext(context);
		caller = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);
		slot = execution_next(execution);
		if (slot != NULL && node->base.ss.ss_currentRelation != NULL)
			slot = with_system_columns(node, slot);
		MemoryContextSwitchTo(caller);
		context->ecxt_scantuple = slot;
		node->has_ended_archive = slot == NULL;
		if (slot == NULL || ExecQual(state->qual, context))
			return slot;
		node->has_found_only_row = false;
		InstrCountFiltered1(state, 1);
	}
	return NULL;
}

static TupleTableSlot *
project_archived(StoredNode *node, TupleTableSlot *slot)
{
	return node->base.ss.ps.ps_ProjInfo != NULL ? ExecProject(node->base.ss.ps.ps_ProjInfo) : slot;
}

/* By itself, a sequential scan would return the archived rows too. */
static void
start_hot_rows(StoredNode *node)
{
	ScanState *scan = node->hot_scan;

	node->has_started_hot = true;
	node->has_ended_hot =
		node->has_found_only_row ||
		(node->hot_is_taken != NULL && !pg_atomic_test_set_flag(node->hot_is_taken));
	if (node->has_ended_hot || !IsA(scan, SeqScanState))
		return;
	if (scan->ss_currentScanDesc == NULL)
		scan->ss_currentScanDesc =
			table_beginscan(scan->ss_currentRelation, scan->ps.state->es_snapshot, 0, NULL);
	as_table_scan(scan->ss_currentScanDesc)->is_hot_only = true;
}

/* It keeps 27 kB.  The node begins another if it is run again, and we let it keep that one. */
static void
end_first_index_scan(StoredNode *node)
{
	IndexScanState *scan = (IndexScanState *) node->hot_scan;

	if (node->has_run_hot || !IsA(scan, IndexScanState) || scan->iss_ScanDesc == NULL ||
		scan->ss.ps.plan->parallel_aware)
		return;
	index_endscan(scan->iss_ScanDesc);
	scan->iss_ScanDesc = NULL;
	node->has_run_hot = true;
}

static TupleTableSlot *
fetch_hot(StoredNode *node)
{
	TupleTableSlot *slot;

	if (unlikely(!node->has_started_hot))
		start_hot_rows(node);
	slot = node->has_ended_hot ? NULL : ExecProcNode(node->hot);
	node->has_ended_hot = TupIsNull(slot);
	if (node->has_ended_hot)
		end_first_index_scan(node);
	return node->has_ended_hot ? NULL : slot;
}

static TupleTableSlot *
project_hot(StoredNode *node, TupleTableSlot *slot)
{
	ExprContext *context = node->hot_projection->pi_exprContext;

	if (TupIsNull(slot))
		return ExecClearTuple(node->base.ss.ss_ScanTupleSlot);
	ResetExprContext(context);
	context->ecxt_outertuple = slot;
	return ExecProject(node->hot_projection);
}

static int
compare_next_rows(const StoredNode *node)
{
	const ScanPlan *plan = execution_plan(node->execution);
	MemoryContext caller =
		MemoryContextSwitchTo(node->hot_projection->pi_exprContext->ecxt_per_tuple_memory);
	int order = 0;

	MemoryContextReset(CurrentMemoryContext);
	for (int i = 0; order == 0 && i < plan->nkeys; i++)
	{
		NullableDatum archived;
		NullableDatum hot;

		archived.value =
			slot_getattr(node->next_archived, plan->keys[i].column + 1, &archived.isnull);
		hot.value = slot_getattr(node->next_hot, node->order[i].ssup_attno, &hot.isnull);
		order = ApplySortComparator(archived.value, archived.isnull, hot.value, hot.isnull,
									&node->order[i]);
	}
	MemoryContextSwitchTo(caller);
	return order;
}

static bool
hot_row_comes_first(StoredNode *node)
{
	Table *table = execution_scan(node->execution)->table;
	const SortKey *key = execution_plan(node->execution)->keys;
	NullableDatum value;

	if (!node->has_looked_for_front && node->next_hot != NULL &&
		execution_plan(node->execution)->outputs == NIL && !node->base.ss.ps.plan->parallel_aware &&
		!node->has_ended_archive && execution_scan(node->execution)->file == NULL)
	{
		node->front = find_archive_front(table, key);
		node->skipped_runs += node->front.is_known;
	}
	node->has_looked_for_front = true;
	if (!node->front.is_known)
		return false;
	if (node->next_hot != NULL)
	{
		value.value = slot_getattr(node->next_hot, node->order[0].ssup_attno, &value.isnull);
		if (precedes_front(node->front, table, key, value))
			return true;
	}
	node->front.is_known = false;
	node->skipped_runs--;
	return false;
}

static TupleTableSlot *
next_in_order(StoredNode *node)
{
	TupleTableSlot *slot;

	if (node->next_hot == NULL)
		node->next_hot = fetch_hot(node);
	if (node->next_archived == NULL && !hot_row_comes_first(node))
		node->next_archived = fetch_archived(node);
	if (node->next_archived != NULL && (node->next_hot == NULL || compare_next_rows(node) <= 0))
	{
		slot = project_archived(node, node->next_archived);
		node->next_archived = NULL;
		return slot;
	}
	slot = project_hot(node, node->next_hot);
	node->next_hot = NULL;
	return slot;
}

static TupleTableSlot *
return_hot_row(StoredNode *node, TupleTableSlot *slot)
{
	if (slot != NULL && node->base.ss.ss_currentRelation != NULL)
		publish_ctid(node, IsA(node->hot_scan, IndexOnlyScanState)
							   ? ((IndexOnlyScanState *) node->hot_scan)->ioss_ScanDesc->xs_heaptid
							   : node->hot_scan->ss_ScanTupleSlot->tts_tid);
	return project_hot(node, slot);
}

/* Is the plan being run again for one row of our table, after a concurrent update? */
static bool
is_rechecking(const StoredNode *node)
{
	const EPQState *recheck = node->base.ss.ps.state->es_epq_active;
	Index i = ((Scan *) node->base.ss.ps.plan)->scanrelid - 1;

	return recheck != NULL && (recheck->relsubs_done[i] || recheck->relsubs_slot[i] != NULL ||
							   recheck->relsubs_rowmark[i] != NULL);
}

static TupleTableSlot *
next_row(ScanState *base)
{
	StoredNode *node = (StoredNode *) base;
	TupleTableSlot *slot;

	/* The child gets that row from the executor, even if it is an archived one. */
	if (unlikely(is_rechecking(node)))
		return project_hot(node, ExecProcNode(node->hot));
	if (unlikely(!node->has_started))
		start_run(node);
	if (node->order != NULL)
		return next_in_order(node);
	if (unlikely(node->tries_hot_first))
	{
		node->tries_hot_first = false;
		if ((slot = fetch_hot(node)) != NULL)
		{
			node->has_ended_archive = true;
			node->skipped_runs++;
			return return_hot_row(node, slot);
		}
	}
	if ((slot = fetch_archived(node)) != NULL)
		return project_archived(node, slot);
	return return_hot_row(node, fetch_hot(node));
}

static TupleTableSlot *
execute_node(CustomScanState *base)
{
	Scrolling *scrolling = ((StoredNode *) base)->scrolling;

	return unlikely(scrolling != NULL) ? scrolling_fetch(scrolling) : next_row(&base->ss);
}

static void
end_run(StoredNode *node)
{
	if (node->has_started && node->locks_rows)
		note_moves(relation_of(node), node->base.ss.ps.state->es_snapshot);
	if (node->execution != NULL)
		execution_restart(node->execution);
	ExecClearTuple(node->base.ss.ss_ScanTupleSlot);
	node->has_started = node->has_started_hot = node->has_ended_hot = false;
	node->has_ended_archive = node->has_found_only_row = false;
	node->has_looked_for_front = node->front.is_known = false;
	node->next_archived = node->next_hot = NULL;
}

static void
restart_run(ScanState *base)
{
	StoredNode *node = (StoredNode *) base;

	end_run(node);
	if (base->ps.chgParam != NULL)
		UpdateChangedParamSet(node->hot, base->ps.chgParam);
	if (node->hot->chgParam == NULL)
		ExecReScan(node->hot);
}

static void
stop_scrolling(const StoredNode *node)
{
	if (node->scrolling != NULL)
		scrolling_reset(node->scrolling);
}

static void
rescan_node(CustomScanState *base)
{
	stop_scrolling((StoredNode *) base);
	restart_run(&base->ss);
}

static void
end_node(CustomScanState *base)
{
	stop_scrolling((StoredNode *) base);
	end_run((StoredNode *) base);
	if (((StoredNode *) base)->execution != NULL)
		execution_end(((StoredNode *) base)->execution);
	ExecEndNode(((StoredNode *) base)->hot);
}

static Size
estimate_shared(CustomScanState *base, ParallelContext *context)
{
	return FLAG_BYTES + execution_shared_size(((StoredNode *) base)->execution);
}

static void
find_flag(StoredNode *node, void *memory)
{
	if (!boolVal(
			list_nth(((CustomScan *) node->base.ss.ps.plan)->custom_private, STORED_HOT_IS_SHARED)))
		node->hot_is_taken = memory;
}

static void
initialize_shared(CustomScanState *base, ParallelContext *context, void *memory)
{
	pg_atomic_init_flag(memory);
	find_flag((StoredNode *) base, memory);
	execution_share(((StoredNode *) base)->execution, context, (char *) memory + FLAG_BYTES);
}

static void
reinitialize_shared(CustomScanState *base, ParallelContext *context, void *memory)
{
	pg_atomic_clear_flag(memory);
	execution_rewind_shared(((StoredNode *) base)->execution);
}

static void
initialize_worker(CustomScanState *base, shm_toc *contents, void *memory)
{
	find_flag((StoredNode *) base, memory);
	execution_attach(((StoredNode *) base)->execution, (char *) memory + FLAG_BYTES);
}

static void
shut_down(CustomScanState *base)
{
	if (((StoredNode *) base)->execution != NULL)
		execution_shut_down(((StoredNode *) base)->execution);
}

static void
explain_node(CustomScanState *base, List *ancestors, ExplainState *es)
{
	StoredNode *node = (StoredNode *) base;
	const Execution *execution = execution_of(node);

	explain_scan(&base->ss, execution_scan(execution), execution_plan(execution), es);
	if (es->analyze && node->skipped_runs > 0)
		ExplainPropertyUInteger("Archive Skipped", NULL, node->skipped_runs, es);
}

static const CustomExecMethods exec_methods = {.CustomName = "Zoned Scan",
											   .BeginCustomScan = begin_node,
											   .ExecCustomScan = execute_node,
											   .EndCustomScan = end_node,
											   .ReScanCustomScan = rescan_node,
											   .EstimateDSMCustomScan = estimate_shared,
											   .InitializeDSMCustomScan = initialize_shared,
											   .ReInitializeDSMCustomScan = reinitialize_shared,
											   .InitializeWorkerCustomScan = initialize_worker,
											   .ShutdownCustomScan = shut_down,
											   .ExplainCustomScan = explain_node};

static Node *
create_node(CustomScan *plan)
{
	CustomScanState *node = (CustomScanState *) newNode(sizeof(StoredNode), T_CustomScanState);

	node->methods = &exec_methods;
	return (Node *) node;
}

void
stored_node_init(void)
{
	static const CustomScanMethods methods = {"Zoned Scan", create_node};

	RegisterCustomScanMethods(&methods);
	hot_rows_init(&methods);
}
