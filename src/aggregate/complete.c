/*
 * complete.c
 *	  Groups and aggregates to the end, so that no Finalize step is needed.
 *
 * Partial states do not suit every query.  DISTINCT and percentiles have none, PostgreSQL cannot
 * finalize grouping sets, and it finalizes millions of groups slowly and in one process.
 *
 * The work is a list of "tasks", each for one share of the groups of one grouping set.  A hash of
 * the keys decides a group's share.  A task reads all of the input and drops the rows of other
 * shares.  That repeats the decoding, which is cheap, but no process ever has to send a row to
 * another, and the hash tables, which are dear, are divided among them.
 *
 * If a task's groups outgrow their memory, it starts again and only deals its rows out to temporary
 * files, by another hash.  Each of those is then a task like the first.
 *
 * It can also stop short of the end, and give partial states.  That is for a heap that is
 * aggregated before a join, since an Agg node could not defer its errors: see deferral.c.
 */
#include "postgres.h"

#include "compat.h"

#include "catalog/pg_aggregate.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "executor/nodeHash.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/tuplestore.h"

#include "aggregate/accumulator.h"
#include "aggregate/complete.h"
#include "aggregate/key_hash.h"
#include "scan/row_reader.h"

#define LEAST_SPILL_FILES 8
#define MOST_SPILL_FILES 128
#define SPILL_FILE_KB 64

/* Each level divides the groups by eight at least, so only equal hashes lead as deep as this. */
#define MAX_DEPTH 10

typedef struct Task
{
	List *set;
	uint32 share;
	int depth;
	double groups;		   /* as estimated */
	Tuplestorestate *rows; /* NULL for those of the input */
} Task;

struct Complete
{
	CompletePlan plan;
	PlanState *input;
	bool has_run_input;
	Feed *feed;
	EvalContext *context;
	List *all_keys;		/* of VectorExpr */
	List *accumulators; /* by output; NULL for a GroupingFunc, and for most keys */
	Deferral *deferral; /* only with partial states */
	pg_atomic_uint32 own_next_task;
	pg_atomic_uint32 *next_task;
	List *waiting; /* of Task, for spilled rows */

	/* Of the present task. */
	Task task;
	MemoryContext group_memory;
	List *keys;
	Grouper *grouper;
	bool is_full;
	uint32 next_group;
	uint32 group_limit;
	NullableDatum *key_values;
	bool has_key_values; /* those of the present group */

	List *spills; /* of Task, while the present one deals its rows out to them */
	ColumnSet *all_columns;
	TupleTableSlot *written_slot;
	TupleTableSlot *read_slot;
	uint64 rows_spilled;

	/* For a batch.  Made on first need, since a plan may have a node for each partition. */
	uint64 *hashes;
	uint16 *own_rows;
};

/* The other half is for arrays that are growing, and for aggregates that hold on to values. */
static Size
most_group_bytes(void)
{
	return get_hash_memory_limit() / 2;
}

static const uint64 *
hash_keys(Complete *complete, int seed)
{
	if (complete->hashes == NULL)
		complete->hashes =
			MemoryContextAlloc(complete->context->memory, BATCH_ROWS * sizeof(uint64));

	/* A key that fails is null here, and fails again when its row is added. */
	if (complete->deferral != NULL)
		deferral_begin_batch(complete->deferral);
	hash_group_keys(complete->keys, complete->context->input->count, seed, complete->hashes);
	if (complete->deferral != NULL)
		deferral_end_batch(complete->deferral);
	return complete->hashes;
}

/* Returns whether any rows are left. */
static bool
keep_own_share(Complete *complete)
{
	uint32 count = complete->context->input->count;
	uint32 kept = 0;
	const uint64 *hashes;
	uint16 *own_rows;

	if (complete->plan.shares == 1 || complete->task.depth > 0)
		return true;
	hashes = hash_keys(complete, 0);
	if (complete->own_rows == NULL)
		complete->own_rows =
			MemoryContextAlloc(complete->context->memory, BATCH_ROWS * sizeof(uint16));
	own_rows = complete->own_rows;
	for (uint32 row = 0; row < count; row++)
	{
		own_rows[kept] = row;
		kept += part_of_hash(hashes[row], complete->plan.shares) == complete->task.share;
	}
	if (kept > 0)
		feed_narrow(complete->feed, own_rows, kept);
	return kept > 0;
}

static void
spill_batch(Complete *complete)
{
	VectorInput *input = complete->context->input;
	const uint64 *hashes = hash_keys(complete, complete->task.depth + 1);

	for (uint32 row = 0; row < input->count; row++)
	{
		Task *spill = list_nth(complete->spills,
							   (int) part_of_hash(hashes[row], list_length(complete->spills)));

		input_fill_slot(input, complete->all_columns, row, complete->written_slot);
		tuplestore_puttupleslot(spill->rows, complete->written_slot);
	}
	complete->rows_spilled += input->count;
}

static void
add_batch(Complete *complete)
{
	accumulate_batch(complete->grouper, complete->accumulators, complete->deferral,
					 complete->context->input->count);
	complete->is_full = grouper_limit(complete->grouper) > 2 && complete->task.depth < MAX_DEPTH &&
						grouper_outgrows(complete->grouper, most_group_bytes());
}

static bool
consume_batch(void *arg)
{
	Complete *complete = arg;

	CHECK_FOR_INTERRUPTS();
	if (keep_own_share(complete))
		(complete->spills != NIL ? spill_batch : add_batch)(complete);
	return !complete->is_full;
}

/*
 * A float's two zeros are one group.  So we group by the key plus zero, which makes them alike, and
 * return min() of the key, which is one of the two that the group really has.
 */
static Accumulator *
compile_key(Complete *complete, Expr *key)
{
	Oid type = exprType((Node *) key);
	Aggref *least = NULL;

	if (type == FLOAT8OID || type == FLOAT4OID)
	{
		Const *zero = makeConst(type, -1, InvalidOid, get_typlen(type), 0, false, true);

		least = makeNode(Aggref);
		least->aggfnoid = type == FLOAT8OID ? F_MIN_FLOAT8 : F_MIN_FLOAT4;
		least->aggtype = least->aggtranstype = type;
		least->aggkind = AGGKIND_NORMAL;
		least->args = list_make1(makeTargetEntry(key, 1, NULL, false));
		key = (Expr *) makeFuncExpr(type == FLOAT8OID ? F_FLOAT8PL : F_FLOAT4PL, type,
									list_make2(key, zero), InvalidOid, InvalidOid,
									COERCE_EXPLICIT_CALL);
	}
	complete->all_keys = lappend(complete->all_keys, compile_value(complete->context, key));
	return least != NULL ? accumulator_create_complete(complete->context, least, true, 0) : NULL;
}

static Accumulator *
compile_aggregate(Complete *complete, Aggref *aggref, List *holders)
{
	Accumulator *accumulator =
		accumulator_create_complete(complete->context, aggref, complete->plan.key_refs != NIL,
									most_group_bytes() / Max(list_length(holders), 1));
	ListCell *output;
	ListCell *earlier;

	forboth(output, complete->plan.outputs, earlier, complete->accumulators)
		if (list_member_ptr(holders, lfirst(output)) &&
			aggregates_share_values(lfirst(output), aggref))
			accumulator->states.holder = &((Accumulator *) lfirst(earlier))->states;
	return accumulator;
}

static Accumulator *
compile_partial_aggregate(Complete *complete, Aggref *aggref)
{
	SharedState state = state_shared_among(complete->plan.outputs, aggref);

	return accumulator_create(complete->context, state.maker, state.needs_count, NULL);
}

static bool
is_partial(const Node *output)
{
	return IsA(output, Aggref) && DO_AGGSPLIT_SKIPFINAL(((const Aggref *) output)->aggsplit);
}

static void
compile_outputs(Complete *complete)
{
	int nkeys = list_length(complete->plan.key_refs);
	List *holders = aggregates_that_hold(complete->plan.outputs);
	ListCell *cell;

	foreach(cell, complete->plan.outputs)
	{
		Accumulator *accumulator = NULL;

		if (foreach_current_index(cell) < nkeys)
			accumulator = compile_key(complete, lfirst(cell));
		else if (is_partial(lfirst(cell)))
			accumulator = compile_partial_aggregate(complete, lfirst(cell));
		else if (IsA(lfirst(cell), Aggref))
			accumulator = compile_aggregate(complete, lfirst(cell), holders);
		complete->accumulators = lappend(complete->accumulators, accumulator);
	}
	complete->deferral = accumulators_share_deferral(complete->accumulators);
	complete->key_values = palloc(nkeys * sizeof(NullableDatum));
}

Complete *
complete_create(const CompletePlan *plan, PlanState *parent, PlanState *input)
{
	Complete *complete = palloc0(sizeof(Complete));
	TupleDesc descriptor = ExecGetResultType(input);
	VectorInput *vectors;

	complete->plan = *plan;
	complete->input = input;
	complete->feed = feed_create(descriptor, consume_batch, complete);
	vectors = feed_input(complete->feed);
	complete->context = eval_context_create((Scope){INPUT_VARNO, vectors->schema}, vectors, parent);
	compile_outputs(complete);

	complete->group_memory =
		AllocSetContextCreate(CurrentMemoryContext, "zoned groups", ALLOCSET_DEFAULT_SIZES);
	complete->all_columns = column_set_create(vectors->schema, ALL_COLUMNS);
	complete->written_slot = make_row_slot(vectors->schema);
	complete->read_slot = ExecInitExtraTupleSlot(parent->state, descriptor, &TTSOpsMinimalTuple);
	complete->next_task = &complete->own_next_task;
	pg_atomic_init_u32(complete->next_task, 0);
	return complete;
}

Feed *
complete_feed(const Complete *complete)
{
	return complete->feed;
}

void
complete_share_tasks(Complete *complete, pg_atomic_uint32 *next_task)
{
	complete->next_task = next_task;
}

uint64
complete_rows_spilled(const Complete *complete)
{
	return complete->rows_spilled;
}

static TupleTableSlot *
next_tuple(Complete *complete)
{
	TupleTableSlot *slot = complete->read_slot;

	if (complete->task.rows == NULL)
		slot = ExecProcNode(complete->input);
	else
		(void) tuplestore_gettupleslot(complete->task.rows, true, false, slot);
	return TupIsNull(slot) ? NULL : slot;
}

static void
read_rows(Complete *complete)
{
	TupleTableSlot *slot;

	if (complete->task.rows != NULL)
		tuplestore_rescan(complete->task.rows);
	else if (complete->has_run_input)
		ExecReScan(complete->input);
	complete->has_run_input = true;
	complete->is_full = false;

	feed_start(complete->feed);
	while ((slot = next_tuple(complete)) != NULL && feed_tuple(complete->feed, slot))
		continue;
	feed_flush(complete->feed);
	ExecClearTuple(complete->read_slot);
}

static void
forget_groups(Complete *complete)
{
	ListCell *cell;

	foreach(cell, complete->accumulators)
		if (lfirst(cell) != NULL)
			accumulator_end(lfirst(cell));
	MemoryContextReset(complete->group_memory);
	complete->next_group = complete->group_limit = 0;
}

static void
end_task(Complete *complete)
{
	forget_groups(complete);
	if (complete->task.rows != NULL)
		tuplestore_end(complete->task.rows);
	complete->task.rows = NULL;
}

static void
spill_task(Complete *complete)
{
	Task *task = &complete->task;
	double fitting = grouper_limit(complete->grouper);
	int files = (int) Min(Max(2 * task->groups / fitting, LEAST_SPILL_FILES), MOST_SPILL_FILES);

	forget_groups(complete);
	for (int i = 0; i < files; i++)
	{
		Task *spill = palloc(sizeof(Task));

		*spill = (Task){.set = task->set,
						.depth = task->depth + 1,
						.groups = task->groups / files,
						.rows = tuplestore_begin_heap(false, false, SPILL_FILE_KB)};
		complete->spills = lappend(complete->spills, spill);
	}
	read_rows(complete);
	complete->waiting = list_concat(complete->waiting, complete->spills);
	list_free(complete->spills);
	complete->spills = NIL;
}

static void
run_task(Complete *complete)
{
	MemoryContext caller;
	ListCell *cell;

	list_free(complete->keys);
	complete->keys = NIL;
	foreach(cell, complete->task.set)
		complete->keys = lappend(complete->keys, list_nth(complete->all_keys, lfirst_int(cell)));

	caller = MemoryContextSwitchTo(complete->group_memory);
	complete->grouper = grouper_create(complete->keys);
	MemoryContextSwitchTo(caller);
	foreach(cell, complete->accumulators)
		if (lfirst(cell) != NULL)
		{
			states_reset(&((Accumulator *) lfirst(cell))->states, complete->group_memory);
			accumulator_grow(lfirst(cell), grouper_limit(complete->grouper));
		}

	read_rows(complete);
	if (complete->is_full)
	{
		spill_task(complete);
		return;
	}
	foreach(cell, complete->accumulators)
		if (lfirst(cell) != NULL)
			accumulator_finish(lfirst(cell));
	complete->group_limit = grouper_limit(complete->grouper);
}

/* The latest spill comes first, so that few files are open at once. */
static bool
take_task(Complete *complete)
{
	uint32 shares = complete->plan.shares;
	uint32 number;

	end_task(complete);
	if (complete->waiting != NIL)
	{
		complete->task = *(Task *) llast(complete->waiting);
		pfree(llast(complete->waiting));
		complete->waiting = list_delete_last(complete->waiting);
		return true;
	}
	number = pg_atomic_fetch_add_u32(complete->next_task, 1);
	if (number / shares >= (uint32) list_length(complete->plan.sets))
		return false;
	complete->task = (Task){.set = list_nth(complete->plan.sets, (int) (number / shares)),
							.share = number % shares,
							.groups = complete->plan.groups};
	return true;
}

/* A bit for each argument, which is set if the present grouping set lacks it. */
static Datum
grouping_bits(const Complete *complete, const GroupingFunc *call)
{
	int bits = 0;
	ListCell *ref;
	ListCell *key;

	foreach(ref, call->refs)
	{
		bits = bits << 1 | 1;
		foreach(key, complete->task.set)
			if (list_nth_int(complete->plan.key_refs, lfirst_int(key)) == lfirst_int(ref))
				bits &= ~1;
	}
	return Int32GetDatum(bits);
}

static NullableDatum
key_output(Complete *complete, int output)
{
	Accumulator *accumulator = list_nth(complete->accumulators, output);
	ListCell *cell;

	if (accumulator != NULL && list_member_int(complete->task.set, output))
		return accumulator_final_value(accumulator, complete->next_group - 1);
	if (!complete->has_key_values)
		complete->has_key_values =
			grouper_keys(complete->grouper, complete->next_group - 1, complete->key_values);
	foreach(cell, complete->task.set)
		if (lfirst_int(cell) == output)
			return complete->key_values[foreach_current_index(cell)];
	return (NullableDatum){0, true};
}

NullableDatum
complete_output(Complete *complete, int output)
{
	const Node *expr = list_nth(complete->plan.outputs, output);

	if (output < list_length(complete->all_keys))
		return key_output(complete, output);
	if (IsA(expr, GroupingFunc))
		return (NullableDatum){grouping_bits(complete, (GroupingFunc *) expr)};
	return (is_partial(expr) ? accumulator_result : accumulator_final_value)(
		list_nth(complete->accumulators, output), complete->next_group - 1);
}

bool
complete_next(Complete *complete)
{
	do
	{
		while (complete->next_group == complete->group_limit)
		{
			MemoryContext caller = MemoryContextSwitchTo(complete->context->memory);
			bool has_task = take_task(complete);

			if (has_task)
				run_task(complete);
			MemoryContextSwitchTo(caller);
			if (!has_task)
			{
				feed_release(complete->feed);
				eval_context_release(complete->context);
				return false;
			}
		}
	} while (!grouper_has_group(complete->grouper, complete->next_group++));

	complete->has_key_values = false;
	return true;
}

void
complete_restart(Complete *complete)
{
	ListCell *cell;

	end_task(complete);
	foreach(cell, complete->waiting)
		tuplestore_end(((Task *) lfirst(cell))->rows);
	list_free_deep(complete->waiting);
	complete->waiting = NIL;
	eval_context_restart(complete->context);
	pg_atomic_write_u32(&complete->own_next_task, 0);
}
